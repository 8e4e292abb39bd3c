"""Completion, asked for as ipykernel does. In a text, ¦ is the cursor."""

import pytest
from IPython.core.completer import provisionalcompleter, rectify_completions
from samples import MISTAKE, TOTAL


@pytest.fixture
def offered(cell, _shell):
    def ask(marked):
        """The text after each completion."""
        text = marked.replace("¦", "")
        with provisionalcompleter():
            found = rectify_completions(text, _shell.Completer.completions(text, marked.index("¦")))
            return [text[: one.start] + one.text + text[one.end :] for one in found]

    return ask


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("%%mlir m --pas", "%%mlir m --passes"),
        ("%%mlir --graph --pas", "%%mlir --graph --passes"),
        ("%mlir a.mlir --gr", "%mlir a.mlir --graph"),
        ("%%mlir --passes cse,canon", "%%mlir --passes cse,canonicalize"),
        ('%%mlir --passes="cse, canon', '%%mlir --passes="cse, canonicalize'),
        ("%%mlir --passes tile{sizes=4,4 fus", "%%mlir --passes tile{sizes=4,4 fuse="),
        ("%%mlir --passes tile{fuse=t", "%%mlir --passes tile{fuse=true"),
        ("%%mlir --passes tile{sizes=4} --gr", "%%mlir --passes tile{sizes=4} --graph"),
        ('%%mlir --run "to', '%%mlir --run "total'),
        ("%%mlir --exercise clam", "%%mlir --exercise clamp"),
    ],
)
def test_the_line_of_the_magic(offered, typed, completed):
    assert offered(f"{typed}¦\n{TOTAL}")[0] == f"{completed}\n{TOTAL}"


def test_a_cell_gets_nothing_of_pythons(offered):
    text = "\n%%mlir\nfunc.func @f(%tile: f32) {\n  return %t"
    assert offered(text + "¦") == [text + "ile"]  # and not %time


def test_python_keeps_its_completions(cell, offered):
    cell("weights = 1")
    assert offered("weig¦") == ["weights"]


def test_loading_again_adds_no_hooks(cell, _shell):
    before = len(_shell.events.callbacks["pre_run_cell"])
    cell("%reload_ext mlirlab")
    assert len(_shell.events.callbacks["pre_run_cell"]) == before
    assert cell("\n\n%%mlir\n" + MISTAKE).error.line == 5
