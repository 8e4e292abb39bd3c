"""The editor in real JupyterLab and Notebook 7."""

import pytest
from playwright.sync_api import expect
from samples import MISTAKE, TOTAL

expect.set_options(timeout=60_000)

BOTH_APPS = pytest.mark.parametrize("app", ["lab", "notebook"])
EDITOR = "(jupyterapp.shell.currentWidget.content.activeCell ?? jupyterapp.shell.currentWidget.content).editor"
OTHER = "func.func @other(%never: f32) {\n  return\n}\n"


def put_cursor(page, line, column=None):
    """In the active cell or the file, by default at the end of the line. Lines count from 1."""
    page.evaluate(
        f"""([line, column]) => {{
            const editor = {EDITOR};
            editor.focus();
            editor.setCursorPosition({{ line, column: column ?? editor.getLine(line).length }});
        }}""",
        [line - 1, column],
    )


def line_of(page, line):
    return page.evaluate(f"line => {EDITOR}.getLine(line)", line - 1)


def offered(page):
    return page.locator(".jp-Completer:visible .jp-Completer-item")


def complete(page, typed):
    """The first answer can outlast JupyterLab's patience, while the dialects are imported."""
    page.keyboard.type(typed)
    for _ in range(20):
        page.keyboard.press("Tab")
        page.wait_for_timeout(1500)
        if offered(page).count():
            return offered(page)
    raise AssertionError(f"nothing was offered for {typed}")


def type_an_op_with_a_mistake(page):
    """Under line 6 of TOTAL, with one line above it and OTHER below."""
    put_cursor(page, 6)
    page.keyboard.press("Enter")
    ops = complete(page, "%twice = arith.mul")
    expect(ops.filter(has_text="arith.mulf")).to_contain_text("%a, %b : ")
    ops.filter(has_text="arith.muli").click()
    values = complete(page, " %n")
    expect(values.locator(".jp-Completer-match")).to_have_text(["%n", "%next"])
    expect(values.first).to_contain_text("index")
    values.filter(has_text="%next").click()
    page.keyboard.type(", %oops : index")
    assert line_of(page, 7) == "    %twice = arith.muli %next, %oops : index"
    expect(page.locator(".mlirlab-error-underline")).to_have_text(["%oops"])
    expect(page.locator(".cm-lineNumbers .mlirlab-error-line")).to_have_text(["7"])

    page.locator(".mlirlab-error-underline").hover()
    expect(page.locator(".mlirlab-tooltip")).to_contain_text("%oops is not defined")
    page.keyboard.press("Control+/")
    assert line_of(page, 7) == "    // %twice = arith.muli %next, %oops : index"
    expect(page.locator(".mlirlab-error-underline")).to_have_count(0)


@BOTH_APPS
def test_typing_in_a_cell(lab, app):
    notebook = lab.open(["%%mlir\n" + TOTAL + OTHER], app=app)
    page = notebook.page
    notebook.cell(0).locator(".cm-content").click()
    type_an_op_with_a_mistake(page)

    put_cursor(page, 6, column=8)
    expect(page.locator(".mlirlab-definition, .mlirlab-use")).to_have_text(["%next", "%next"])
    page.keyboard.press("Shift+Tab")
    expect(page.locator(".mlirlab-tooltip")).to_contain_text("%next : index")
    page.keyboard.press("Escape")
    page.get_by_text("scf.for", exact=True).hover()
    expect(page.locator(".mlirlab-tooltip .mlirlab-quote")).to_contain_text("scf.for")

    put_cursor(page, 1)
    expect(complete(page, " --").locator(".jp-Completer-match", has_text="--passes")).to_have_count(1)
    expect(notebook.cell(0).locator(".jp-InputPrompt")).to_have_text("[ ]:")
    notebook.close()


@BOTH_APPS
def test_typing_in_a_file(lab, app):
    (lab.folder / f"{app}.mlir").write_text("// 𝑥 takes two of JavaScript's characters\n" + TOTAL + OTHER)
    page = lab.visit(f"{app}.mlir", app=app)
    page.locator(".mlirlab-editor .cm-content").click()
    type_an_op_with_a_mistake(page)
    page.close()


def test_the_first_line_switches_the_language_while_the_kernel_is_busy(lab):
    notebook = lab.open(["import time; time.sleep(600)", "\n" + MISTAKE])
    page, cell = notebook.page, notebook.cell(1)
    notebook.run(0, wait=False)
    cell.locator(".cm-content").click()
    put_cursor(page, 1)
    page.keyboard.type("%%mlir")
    expect(cell.locator(".mlirlab-error-underline")).to_have_text(["%missing"])
    cell.get_by_title("Fold line").last.click()
    expect(cell).not_to_contain_text("arith.addf")

    put_cursor(page, 1)
    page.keyboard.press("Backspace")
    expect(cell.locator(".cm-lineNumbers")).to_have_count(0)
    page.keyboard.press("Control+/")
    assert line_of(page, 1) == "# %%mli"
    notebook.close()


def test_a_cell_runs_before_load_ext_and_its_error_leads_to_its_line(lab):
    load = "%%mlir\nfunc.func @f(%m: memref<2xf32>, %i: index) -> f32 {\n  %x = memref.load %m[%i] : memref<2xf32>\n"
    call = "import numpy as np\nf(np.zeros(2, 'f'), 5)"
    notebook = lab.open(["\n%%mlir\n" + MISTAKE, "%load_ext mlirlab", load + "  return %x : f32\n}", call])
    notebook.run_all()
    expect(notebook.output(1)).to_have_text("")
    where = f"[jupyterapp.shell.currentWidget.content.activeCellIndex, {EDITOR}.getCursorPosition().line + 1].join()"
    for output, cell_and_line in [(0, "0,4"), (3, "2,3")]:
        notebook.output(output).locator(".mlirlab-line-link").first.click()
        notebook.page.wait_for_function(f"{where} === '{cell_and_line}' && {EDITOR}.hasFocus()")
    notebook.close()
