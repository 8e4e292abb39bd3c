"""Graphviz lays a graph out in a process of its own, so that a hard one can be given up."""

import html
import json
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRError
from mlirlab.views.style import PICTURE_PAPER

# The pygraphviz wheel holds Graphviz as a library, for machines with no `dot`.
_WITH_PYGRAPHVIZ = (
    "import sys, pygraphviz;"
    "graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode());"
    "graph.layout(prog='dot');"
    "sys.stdout.buffer.write(graph.draw(format='svg') + graph.draw(format='json'))"
)
_TEXT = re.compile(r'<text (?P<attributes>[^>]*font-size="(?P<size>[\d.]+)"[^>]*)>(?P<words>[^<]*)</text>')
_BOX_OR_EDGE = re.compile(r'<g id="[^"]*" class="(?P<kind>cluster|edge)">.*?</g>', re.DOTALL)
_HALO = f'stroke="{PICTURE_PAPER}" stroke-width="3" stroke-linejoin="round" paint-order="stroke"'


def svg_of(source: str) -> str:
    if dot := shutil.which("dot"):
        command = [dot, "-Tsvg", "-Tjson"]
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
    picture, end, measurements = text[text.index("<svg") :].partition("</svg>")
    return _with_labels_on_top(_with_fixed_widths(picture + end, _text_widths(measurements))) + "\n"


def _text_widths(measurements: str) -> dict[tuple[str, float], float]:
    """The room that Graphviz left for each text at each font size, from its JSON."""
    widths: dict[tuple[str, float], float] = {}
    graph = json.loads(measurements, strict=False)
    for labelled in [graph, *graph.get("objects", ()), *graph.get("edges", ())]:
        size = 0.0
        for step in labelled.get("_ldraw_", ()):
            if step["op"] == "F":
                size = step["size"]
            elif step["op"] == "T":
                key = (step["text"].strip(), size)
                widths[key] = min(step["width"], widths.get(key, step["width"]))
    return widths


def _with_fixed_widths(svg: str, widths: dict[tuple[str, float], float]) -> str:
    """The browser seldom has the font that Graphviz measured. So tell it how wide each text has to be."""

    def fixed(text: re.Match[str]) -> str:
        width = widths.get((html.unescape(text["words"]).strip(), float(text["size"])))
        if not width:
            return text[0]
        return (
            f'<text {text["attributes"]} textLength="{width:g}" lengthAdjust="spacingAndGlyphs">{text["words"]}</text>'
        )

    return _TEXT.sub(fixed, svg)


def _with_labels_on_top(svg: str) -> str:
    """Graphviz runs edges through the headings of boxes, and boxes through the labels of edges: let them go behind."""
    labels: list[str] = []

    def without_labels(group: re.Match[str]) -> str:
        if texts := "".join(text[0] for text in _TEXT.finditer(group[0])):
            labels.append(f'<g class="{group["kind"]}-label">{texts}</g>')
        return _TEXT.sub("", group[0])

    drawing, end, rest = _BOX_OR_EDGE.sub(without_labels, svg).rpartition("</g>")
    return f"{drawing}<g {_HALO}>{''.join(labels)}</g>{end}{rest}"
