"""What the base of all live views promises, shown on a view that has one control of each kind."""

import pytest
from playwright.sync_api import expect

expect.set_options(timeout=60_000)
WAITING = "Waiting for the Jupyter kernel"
SAMPLER = """
import pathlib, time
from mlirlab import MLIRError
from mlirlab.api.display import Displayable
from mlirlab.views import highlight, style
from mlirlab.widgets.inputs import *
from mlirlab.widgets.live import LiveView

class Sampler(LiveView):
    def __init__(self):
        super().__init__()
        self.entered = []
        self.tile = self.add(Player("tile", 0, 0, 3))
        self.fruit = self.add(Select("fruit", [(name, name) for name in ("apple", "slow", "rotten")], "apple"))
        self.tab = self.add(Tabs("tab", [("One", 1), ("Two", 2)], 1))
        self.find = self.add(TextInput("Find", "", lambda: self.entered.append(self.find.value)))
        self.reset = self.add(Button("Reset", lambda: self.tile.set(0)))

    def draw(self):
        while self.fruit.value == "slow" and not pathlib.Path("go_on").exists():
            time.sleep(0.05)
        if self.fruit.value == "rotten":
            raise MLIRError("that one is rotten")
        self.reset.enabled = self.tile.value > 0
        state = f"tile={self.tile.value} fruit={self.fruit.value} tab={self.tab.value} entered={self.entered}"
        lines = highlight.listing(f"line of tile {self.tile.value}\\n" * 80, max_height=90)
        controls = row(self.tile, self.fruit, self.tab, self.find, self.reset)
        return style.panel(controls + style.paragraph(style.escape(state)) + lines, "Sampler")

class Shown(Displayable):
    _repr_html_ = lambda self: ""
    _live_view = lambda self: Sampler()

Shown()
"""


@pytest.fixture(scope="module")
def notebook(lab):
    opened = lab.open([SAMPLER, "1"], width=1280)
    yield opened
    opened.close()


@pytest.fixture
def view(notebook):
    notebook.run(0)
    return notebook.output(0).locator(".ml-live")


def test_the_keyboard_works_every_control_and_never_the_notebook(notebook, view):
    keys = notebook.page.keyboard
    view.get_by_role("slider").press("ArrowRight")
    keys.press("Tab")
    keys.press("Tab")
    keys.press("ArrowRight")
    keys.press("Tab")
    keys.type("dd\n\n")
    expect(view).to_contain_text("tile=1 fruit=apple tab=2 entered=['dd', 'dd']")
    keys.press("Tab")
    keys.press("Enter")
    expect(view).to_contain_text("tile=0 fruit=apple tab=2 entered=['dd', 'dd']")
    expect(view.get_by_role("button", name="Reset")).to_be_focused()
    expect(view.get_by_role("button", name="Reset")).to_have_css("outline-style", "solid")
    keys.type("ddb")
    view.get_by_text("Sampler").click()
    keys.type("ddb")
    view.get_by_role("button", name="Step").click()
    expect(view).to_contain_text("tile=1")
    assert notebook.page.locator(".jp-Notebook .jp-Cell").count() == 2


def test_playing_stops_at_the_end_and_keeps_the_scroll_position(view):
    view.locator("pre").evaluate("lines => { lines.scrollTop = 500 }")
    view.get_by_role("button", name="Play").click()
    expect(view).to_contain_text("line of tile 3")
    expect(view.get_by_role("button", name="Play")).to_be_visible()
    assert view.locator("pre").evaluate("lines => lines.scrollTop") == 500


def test_old_content_fades_until_the_answer_comes(lab, view):
    view.get_by_label("fruit").select_option("slow")
    view.get_by_role("tab", name="Two").click()
    expect(view).to_contain_text(WAITING)
    expect(view.get_by_text("fruit=apple")).to_have_css("opacity", "0.18")
    (lab.folder / "go_on").touch()
    expect(view.get_by_text("fruit=slow tab=2")).to_have_css("opacity", "1")
    expect(view).not_to_contain_text(WAITING)


def test_after_a_failure_the_control_again_names_what_is_shown(view):
    view.get_by_label("fruit").select_option("rotten")
    expect(view).to_contain_text("that one is rotten")
    expect(view).to_contain_text("fruit=apple")
    expect(view.get_by_label("fruit")).to_have_value("0")


def test_it_is_live_after_a_reload_and_waits_after_a_restart(notebook, view):
    view.get_by_role("button", name="Step").click()
    expect(view).to_contain_text("tile=1")
    is_dirty = "jupyterapp.shell.currentWidget.model.dirty"
    notebook.page.wait_for_function(is_dirty)
    notebook.page.keyboard.press("ControlOrMeta+s")
    notebook.page.wait_for_function(f"!{is_dirty}")
    notebook.page.reload()
    view.get_by_role("button", name="Step").click()
    expect(view).to_contain_text("tile=2")
    notebook.page.evaluate("async () => { await jupyterapp.shell.currentWidget.sessionContext.restartKernel() }")
    view.get_by_role("button", name="Step").click()
    expect(view).to_contain_text(WAITING)
