"""What a program or a log says is shown as text, and is never run or opened."""

import base64
import gzip
import json
import re
import shlex
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from ipywidgets import Widget

import mlirlab
from mlirlab.api.log import model_of
from mlirlab.runtime.compile import CompiledRegion
from mlirlab.widgets.live import LiveView
from mlirlab.widgets.pass_report import report_html

MARKUP = """</pre></script></title><blink a='b'>" onblink="c' onblink='d &lt; \\N $(touch e)\\"""


def quote(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


NAME = quote(MARKUP)
PROGRAM = f"""// {MARKUP}
!t = tensor<4x4xf32, {NAME}>
func.func private @{quote(MARKUP + "2")}(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {{
  %y = arith.addf %x, %x {{{NAME} = {NAME}}} : tensor<4x4xf32> loc({NAME}:1:2)
  return %y : tensor<4x4xf32>
}}
func.func @{NAME}(%a: tensor<4x4xf32>, %unused: !t) -> tensor<4x4xf32> attributes {{note = {NAME}}} {{
  %b = call @{quote(MARKUP + "2")}(%a) : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %r = linalg.matmul {{note = {NAME}}} ins(%a, %b : tensor<4x4xf32>, tensor<4x4xf32>)
         outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}}
"""
FAILING = f"func.func @main() {{\n  %no = arith.constant false\n  cf.assert %no, {NAME}\n  return\n}}\n"
UNKNOWN = f"func.func @main(%a: f32) {{\n  %b = {quote('a.' + MARKUP)}(%a) : (f32) -> f32\n  return\n}}\n"
WRONG = PROGRAM.replace("arith.addf", "arith.mulf")


def log_of(*programs):
    return f"{MARKUP}\n" + "".join(
        f"// -----// IR Dump After {MARKUP} (p{index}) ('func.func' operation: @{NAME}) //----- //\n"
        f"{mlirlab.parse(program)}\n{MARKUP}: error: {MARKUP}\n"
        for index, program in enumerate(programs)
    )


class Page(HTMLParser):
    """Pictures are read too, since an SVG can hold markup."""

    def __init__(self, html):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(html)
        for picture in re.findall(r"image/svg\+xml;base64,([\w+/=]+)", html):
            self.feed(base64.b64decode(picture).decode())

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


def assert_only_text(*pages):
    page = Page("".join(pages))
    assert not page.names & {"blink", "onblink"}
    assert "<blink" in page.text


def html_of_widgets():
    """That of every widget made since they were last closed."""
    from ipywidgets.widgets.widget import _instances

    for widget in _instances.values():
        if isinstance(widget, LiveView):
            yield from (widget.html, widget.saved_html)


@pytest.mark.parametrize("static", ["0", "1"])
@pytest.mark.parametrize(
    ("magic", "text"),
    [
        *((f"mlir {flags}", PROGRAM) for flags in ("", "--run --step --graph --tile 2,2", "--passes inline,to-loops")),
        ("mlir --passes tile{sizes=2,2},symbol-dce --graph", PROGRAM),
        ("mlir --step", FAILING),
        ("mlir --graph", UNKNOWN),
        ("mlir_log", log_of(PROGRAM, WRONG)),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_cells(cell, monkeypatch, static, magic, text):
    monkeypatch.setenv("MLIRLAB_STATIC", static)
    Widget.close_all()
    done = cell(f"%%{magic}\n{text}")
    assert done.error is None or text is FAILING
    assert_only_text(done.html, *html_of_widgets())


def test_module_graph_and_access_map():
    module = mlirlab.parse(PROGRAM, filename=MARKUP)
    assert_only_text(module._repr_html_())
    assert_only_text(module.graph(MARKUP).svg())
    assert_only_text(module.apply("tile{sizes=2,2}").tiles(MARKUP)._repr_mimebundle_()["text/html"])


def test_feedback():
    name = mlirlab.classroom.catalogue.everything()[0].name
    assert_only_text(mlirlab.grade(name, f"func.func @f() {{ {MARKUP} }}")._repr_html_())


def test_explain_shows_a_users_pass_as_text(monkeypatch):
    from mlirlab.passes.registry import Pass, all_passes

    monkeypatch.setitem(all_passes(), MARKUP, Pass(MARKUP, f"{MARKUP} `{MARKUP}`", "cse", is_builtin=False))
    assert_only_text(mlirlab.explain(MARKUP)._repr_html_())
    assert_only_text(mlirlab.explain()._repr_html_())


def test_check_report_and_reproducer(tmp_path):
    log = mlirlab.parse_log(log_of(PROGRAM, WRONG), filename=MARKUP)
    check = log.check(MARKUP, reproducer=tmp_path)
    assert check.first_divergence == 1
    assert_only_text(check._repr_html_(), log.diff(1)._repr_html_())
    report = report_html(model_of(log))
    data = json.loads(re.search(r'id="log">(.*?)</script>', report)[1])
    assert_only_text(*(gzip.decompress(base64.b64decode(page)).decode() for page in data["parts"]))
    assert_only_text(report, data["frame"])
    command = (tmp_path / "README.txt").read_text().splitlines()[-1]
    assert shlex.split(command)[:5] == ["mlirlab", "run", "after.mlir", "--entry", MARKUP]
    assert str(mlirlab.load(tmp_path / "after.mlir")) == str(mlirlab.parse(WRONG))


def test_generated_python_holds_no_text_of_the_program():
    module = mlirlab.parse(PROGRAM)
    source = CompiledRegion(module._function(MARKUP).body).source
    assert re.fullmatch(r"[\w\s(),=:]*", source) and "unused" not in source
    a = np.eye(4, dtype=np.float32)
    np.testing.assert_array_equal(module.run(MARKUP, a, a), 3 * a)


AUDITED = """
import contextlib, sys, mlirlab
from mlirlab.lit import run_test
from mlirlab.widgets.pass_report import report_html
from mlirlab.api.log import model_of

def audit(event, arguments):
    starts_something = event.startswith(("subprocess.", "os.system", "os.exec", "os.posix_spawn", "socket."))
    if starts_something or (event.startswith(("open", "os.", "ctypes.")) and "named_file" in repr(arguments)):
        print("touched:", event, arguments)

text = sys.stdin.read()
sys.addaudithook(audit)
module = mlirlab.parse(text)
module.to_text(locations=True), module._repr_html_()
log = mlirlab.parse_log(f"// -----// IR Dump After named_file //----- //\\n{text}Stack dump: @named_file")
assert log[0].module and report_html(model_of(log), most_graphs=0)  # a graph starts Graphviz
for action in (lambda: list(run_test(text)), module.main, lambda: module.apply("cse{file=named_file}")):
    with contextlib.suppress(mlirlab.MLIRError):
        action()
open("named_file", "w").close()
"""
NAMING = """// RUN: mlir-opt named_file --load-pass-plugin=named_file -o named_file; touch named_file
func.func private @system(i32) attributes {library = "named_file"}
func.func @main() {
  %c = arith.constant {path = #stream.parameter.named<"named_file">} 0 : i32 loc("named_file":1:1)
  call @system(%c) : (i32) -> ()
  return
}
{-# external_resources: { mlir_reproducer: { pipeline: "named_file" } } #-}
"""


def test_reading_runs_no_command_and_opens_no_file_that_the_text_names(tmp_path):
    start = f"import sys; sys.path.insert(0, {str(Path(mlirlab.__file__).parent.parent)!r})"
    said = subprocess.check_output([sys.executable, "-c", start + AUDITED], input=NAMING, text=True, cwd=tmp_path)
    assert [line[:33] for line in said.splitlines()] == ["touched: open ('named_file', 'w',"]  # the script's own
