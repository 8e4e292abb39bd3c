"""Every kind of view is used and saved; then the server is restarted, and the notebook is opened again."""

import base64
from collections.abc import Callable
from typing import NamedTuple

import nbformat
import pytest
from nests import matmul
from pass_logs import dump, function
from playwright.sync_api import Locator, expect
from samples import FILL, TOTAL

expect.set_options(timeout=60_000)
NOTE = "A saved picture"
CHAIN = """func.func @chain(%x: tensor<4xf32>) -> tensor<4xf32> {
  %grown = math.exp %x : tensor<4xf32>
  %squashed = math.tanh %grown : tensor<4xf32>
  return %squashed : tensor<4xf32>
}"""

LOG = "".join(dump(op.title(), function("f", f"arith.{op}")) for op in ("addf", "subf", "mulf"))


class Kind(NamedTuple):
    cell: str
    use: Callable[[Locator], object]  # works the controls in the cell's output
    shows: str  # text that is in sight only after that


def pick_a_node(output):
    output.locator(".node", has_text="tanh").click()


def shrink_a_tile(output):
    output.get_by_role("slider", name="d0").press("ArrowLeft")


def step_by_keyboard(output):
    step = output.get_by_role("button", name="Step")
    step.focus()
    step.press("Enter")


def go_to_the_last_pass(output):
    output.get_by_role("listbox").press("End")


KINDS = {
    "pass viewer": Kind(f"%%mlir_log\n{LOG}", go_to_the_last_pass, "arith.mulf 0 → 1"),
    "access player": Kind("%%mlir --tile\n" + FILL, step_by_keyboard, "writes %m[1]"),
    "stepper": Kind('%%mlir --step "total(3)"\n' + TOTAL, step_by_keyboard, "step 2 of 10"),
    "tiling explorer": Kind(f"%%mlir --tile 4,8\n{matmul(10, 20, 7)}", shrink_a_tile, "Tile 1 of 12"),
    "graph": Kind("%%mlir --graph\n" + CHAIN, pick_a_node, "%squashed = math.tanh %grown"),
}

# As mlirlab 0.1 saved it: a widget and its HTML, but not our own type.
RELEASED_OUTPUT = {
    "application/vnd.jupyter.widget-view+json": {"model_id": "0" * 32, "version_major": 2, "version_minor": 0},
    "text/html": '<div class="mlirlab mathjax_ignore" style="background-color:#fcfcfd">an older picture</div>',
}
# Each snapshot is made to take long enough for the check to report its progress.
SLOW_CHECK = f"""import mlirlab, time
from unittest.mock import patch
from mlirlab.logs.check import Checker
examine = Checker.examine
with patch.object(Checker, "examine", lambda *given: time.sleep(0.4) or examine(*given)):
    display(mlirlab.parse_log({LOG!r}).check())"""
ZOOMED, RELEASED, CHECKED = range(len(KINDS) + 1, len(KINDS) + 4)  # the cells after those of the kinds


def cell_of(kind):
    return list(KINDS).index(kind) + 1


@pytest.fixture(scope="module")
def saved(lab):
    """The name of the notebook, after the restart."""
    released = f"display({RELEASED_OUTPUT!r}, raw=True)"
    cells = [kind.cell for kind in KINDS.values()]
    notebook = lab.open(["%load_ext mlirlab", *cells, "%%mlir --graph\n" + TOTAL, released, SLOW_CHECK], width=1280)
    notebook.run_all()
    notebook.output(ZOOMED).get_by_role("button", name="Zoom in").click()
    expect(notebook.output(ZOOMED).locator(".ml-output-saved details")).to_be_attached()
    for name, kind in KINDS.items():
        output = notebook.output(cell_of(name))
        expect(output.locator(".ml-live")).to_be_visible()
        expect(output).not_to_contain_text(kind.shows, use_inner_text=True)
        kind.use(output)
        expect(output).to_contain_text(kind.shows, use_inner_text=True)
        expect(output.get_by_text(NOTE)).to_be_hidden()
    notebook.save()
    lab.restart()
    return notebook.name


@pytest.fixture(scope="module", params=["trusted, in JupyterLab", "untrusted, in Notebook"])
def reopened(request, lab, saved):
    is_trusted = request.param.startswith("trusted")
    if is_trusted:
        notebook = lab.reopen(saved, width=1280)
    else:
        node = nbformat.read(lab.folder / saved, 4)
        node.cells[0].source += "  # changed by someone else, so its signature no longer fits"
        notebook = lab.open(node, width=1280, app="notebook")
    assert notebook.page.evaluate("jupyterapp.shell.currentWidget.model.cells.get(1).trusted") == is_trusted
    yield notebook
    notebook.close()


@pytest.mark.parametrize("kind", KINDS)
def test_a_view_is_as_it_was_left(reopened, kind):
    output = reopened.output(cell_of(kind))
    expect(output).to_contain_text(KINDS[kind].shows, use_inner_text=True)
    expect(output.get_by_text(NOTE)).to_be_visible()
    expect(output).not_to_contain_text("model not found", use_inner_text=True)


def test_a_graph_is_still_zoomed(reopened):
    def frame(image):
        svg = base64.b64decode(image.get_attribute("src").partition(",")[2]).decode()
        return [float(number) for number in svg.split('viewBox="')[1].split('"')[0].split()]

    zoomed, whole = reopened.output(ZOOMED).locator("img").all()
    assert frame(zoomed)[3] < 0.7 * frame(whole)[3]


def test_a_view_saved_by_the_first_release_shows_its_html(reopened):
    output = reopened.output(RELEASED)
    expect(output.get_by_text("an older picture")).to_be_visible()
    expect(output).not_to_contain_text("model not found", use_inner_text=True)


def test_a_check_leaves_nothing_of_its_progress(reopened):
    output = reopened.output(CHECKED)
    expect(output).to_contain_text("Subf changed the answer")
    expect(output).not_to_contain_text("widget", use_inner_text=True)
    expect(output).not_to_contain_text("Running snapshots", use_inner_text=True)
