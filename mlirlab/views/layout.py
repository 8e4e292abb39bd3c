"""Graphviz lays a graph out in a process of its own, so that a hard one can be given up."""

import shutil
import subprocess
import sys
from importlib.util import find_spec

from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRError

# The pygraphviz wheel holds Graphviz as a library, for machines with no `dot`.
_WITH_PYGRAPHVIZ = (
    "import sys, pygraphviz;"
    "graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode());"
    "sys.stdout.buffer.write(graph.draw(format='svg', prog='dot'))"
)


def svg_of(source: str) -> str:
    if dot := shutil.which("dot"):
        command = [dot, "-Tsvg"]
    elif find_spec("pygraphviz"):
        command = [sys.executable, "-c", _WITH_PYGRAPHVIZ]
    else:
        raise MLIRError("drawing a graph needs Graphviz", hint="pip install pygraphviz, or put Graphviz's dot on PATH")
    try:
        done = subprocess.run(
            command, input=source.encode(errors="replace"), capture_output=True, timeout=limits.layout_seconds
        )
    except subprocess.TimeoutExpired:
        error = limits.exceeded("layout_seconds", "Graphviz is still laying this graph out")
        error.hint = 'draw less of it, with collapse=True or focus="%x"'
        raise error from None
    text = done.stdout.decode()
    if "</svg>" not in text:
        raise MLIRError(f"Graphviz could not draw this graph: {done.stderr.decode(errors='replace').strip()[-200:]}")
    return text[text.index("<svg") :]
