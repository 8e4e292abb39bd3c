"""The pass viewer in JupyterLab, and its report. test_saved_work.py saves it and opens it again."""

import pytest
from pass_logs import dump, function
from playwright.sync_api import expect

from mlirlab.cli import main

expect.set_options(timeout=60_000)
ADD, SUBTRACT, MULTIPLY = (function("f", f"arith.{op}") for op in ("addf", "subf", "mulf"))
LOG = dump("Start", ADD) + dump("CSE (cse)", SUBTRACT) + dump("Idle", SUBTRACT) + dump("Last", MULTIPLY)
MARKUP = "<img src=x onerror=alert(1)></script>"
LONG = f"import mlirlab\nmlirlab.parse_log({LOG!r} * 500)"


@pytest.fixture(scope="module")
def notebook(lab):
    opened = lab.open(["%load_ext mlirlab", f"%%mlir_log log\n{LOG}", LONG], width=1280)
    opened.run(0)
    yield opened
    opened.close()


@pytest.fixture
def viewer(notebook):
    notebook.run(1)
    expect(notebook.output(1).locator(".ml-page")).to_contain_text("arith.addf 1 → 0")
    return notebook.output(1).locator(".ml-live")


def expect_pass(viewer, name):
    expect(viewer.locator(".ml-pass[aria-selected] .ml-name")).to_have_text(name)
    expect(viewer.locator(".ml-page b").first).to_contain_text(name)


def test_the_pointer_moves_compares_and_checks(notebook, viewer):
    shown, listed = viewer.locator(".ml-page"), viewer.locator(".ml-pass:visible")
    expect(listed).to_have_count(3)
    slider = viewer.get_by_role("slider")
    slider.hover()
    box = slider.bounding_box()
    notebook.page.mouse.down()
    notebook.page.mouse.move(box["x"] + box["width"], box["y"] + 10, steps=5)
    notebook.page.mouse.up()
    expect_pass(viewer, "Last")
    expect(shown).not_to_contain_text("arith.addf")

    viewer.get_by_label("Compare with").select_option("0")
    expect(shown).to_contain_text("arith.addf 1 → 0")
    viewer.get_by_label("Add 1 unchanged").check()
    expect(listed).to_have_count(4)
    viewer.get_by_label("Search").fill("mulf")
    expect(listed).to_have_count(1)

    viewer.get_by_role("button", name="Check answers").click()
    expect(viewer.locator(".ml-verdict")).to_contain_text("CSE changed the answer")
    expect_pass(viewer, "CSE")
    expect(listed).to_have_count(3)
    expect(viewer.get_by_label("Search")).to_have_value("")
    expect(viewer.get_by_label("Compare with")).to_have_value("")


def test_side_by_side_takes_the_room_of_the_list(notebook, viewer):
    notebook.page.evaluate("jupyterapp.shell.activateById('filebrowser')")
    viewer.get_by_label("Side by side").check()
    expect(viewer.locator(".ml-beside:visible").first).to_be_attached()
    expect(viewer.get_by_role("listbox")).to_be_hidden()
    viewer.get_by_role("tab", name="Program").click()
    expect(viewer.get_by_role("listbox")).to_be_visible()
    notebook.page.evaluate("jupyterapp.shell.collapseLeft()")


def test_the_keyboard_works_it_and_never_the_notebook(notebook, viewer):
    keys = notebook.page.keyboard
    viewer.get_by_label("Search").press_sequentially("subf")
    expect(viewer.locator(".ml-pass:visible")).to_have_count(2)
    expect(viewer).to_have_attribute("aria-busy", "false")
    for name in ("Last", "CSE"):  # it wraps round
        keys.press("Enter")
        expect_pass(viewer, name)
    keys.press("Tab")
    keys.press("Tab")
    expect(viewer.get_by_role("listbox")).to_have_css("outline-style", "solid")
    keys.type("ddb")
    keys.press("ArrowDown")
    expect_pass(viewer, "Last")
    keys.press("Tab")
    keys.press("ArrowRight")
    expect(viewer.get_by_role("tab", selected=True)).to_have_text("Program")
    expect(viewer.get_by_role("tab", selected=True)).to_be_focused()
    viewer.get_by_label("Previous pass").press("Enter")
    expect_pass(viewer, "CSE")
    keys.type("ddb")  # on a button that has nowhere left to go
    assert notebook.page.locator(".jp-Notebook .jp-Cell").count() == 3


def test_a_long_log_is_read_to_its_end(notebook):
    notebook.run(2)
    viewer = notebook.output(2)
    expect(viewer.locator(".ml-facts")).to_contain_text("2,000 snapshots · 1499 with changes")
    viewer.get_by_role("listbox").press("End")
    expect_pass(viewer, "Last")
    expect(viewer.locator(".ml-page")).to_contain_text("1999 Last")


def test_after_a_restart_it_waits_and_keeps_each_diff_under_its_own_name(notebook, viewer):
    notebook.page.evaluate("async () => { await jupyterapp.shell.currentWidget.sessionContext.restartKernel() }")
    viewer.locator(".ml-pass", has_text="Last").click()
    expect(viewer).to_contain_text("Waiting for the Jupyter kernel")
    expect(viewer.locator(".ml-page")).to_have_css("opacity", "0.12")
    expect_pass(viewer, "CSE")


def test_groups_open_at_a_click_and_a_part_can_be_checked(lab):
    side = dump("Side", f"module {{\n{function('jit_eval', 'arith.divf')}}}\n") * 3
    lowered = dump("Lowered", MULTIPLY.replace("{\n", "{\n  %m = memref.alloc() : memref<f32>\n"))
    text = dump("Start", f"module {{\n{ADD}}}\n") + side + (dump("A", SUBTRACT) + dump("B", MULTIPLY)) * 25 + lowered
    notebook = lab.open([f"import mlirlab\nmlirlab.parse_log({text!r})"], width=1280)
    notebook.run(0)
    viewer, listed = notebook.output(0), notebook.output(0).locator(".ml-pass:visible")
    expect(viewer).to_contain_text("52 snapshots · 51 with changes · 3 side dumps folded")
    expect(listed).to_have_count(51)
    for heading, count in ("Input", 0), ("Evaluating constants", 3), ("Buffers and loops", 4):
        viewer.locator(".ml-heading", has_text=heading).click()
        expect(listed).to_have_count(count)
    listed.first.click()
    expect(viewer.locator(".ml-page")).to_contain_text("This is not the program")
    viewer.get_by_label("Only a part").check()
    viewer.get_by_label("Snapshots").fill("7:")
    viewer.get_by_label("Stop at the first divergence").check()
    viewer.get_by_role("button", name="Check answers").click()
    expect(viewer.locator(".ml-verdict")).to_contain_text("B changed the answer (snapshot 7)")
    expect(viewer.locator(".ml-verdict")).to_contain_text("1 same, 1 different, 50 skipped")
    notebook.close()


@pytest.fixture(scope="module")
def report(lab):
    (lab.folder / "passes.log").write_text(LOG + dump(MARKUP, ADD))
    assert main(["log", str(lab.folder / "passes.log"), "-o", str(lab.folder / "report.html")]) == 0
    return "report.html"


def test_the_report_says_how_to_open_it_and_then_has_every_tab(lab, report):
    page = lab.visit(report, width=1280)
    frame = page.frame_locator(".jp-HTMLViewer iframe")
    expect(frame.get_by_text("click Trust HTML")).to_be_visible()
    page.get_by_text("Trust HTML").click()
    shown = frame.locator(".ml-page")
    expect(shown).to_contain_text("arith.addf 1 → 0")
    expect(frame.get_by_text("click Trust HTML")).to_have_count(0)
    expect(frame.locator(".ml-pass").last).to_contain_text(MARKUP)
    frame.get_by_label("Search").fill("last")
    expect(shown).to_contain_text("arith.mulf 0 → 1")
    for tab, text in ("Program", "%0 = arith.mulf %a, %b"), ("Ops", "Ops in the whole program"), ("Graph", "Before"):
        frame.get_by_role("tab", name=tab).click()
        expect(shown).to_contain_text(text)
    expect(shown.locator("img")).to_have_count(2)
    page.close()


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_only_the_key_that_saves_leaves_a_view(lab, app):
    notebook = lab.open([f"%%mlir_log\n{LOG}", "1"], app=app)
    notebook.run(0)
    notebook.output(0).get_by_role("listbox").click()
    notebook.page.evaluate(
        "() => { window.ran = []; jupyterapp.commands.commandExecuted.connect((_, c) => ran.push(c.id)) }"
    )
    for key in ("d", "d", "Control+s", "x", "b"):
        notebook.page.keyboard.press(key)
    assert notebook.page.evaluate("ran.filter(id => /^(notebook|docmanager):/.test(id))") == ["docmanager:save"]
    notebook.close()
