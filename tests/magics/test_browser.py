"""The magics in real JupyterLab."""

import re

import nbformat
from answers import solution
from playwright.sync_api import expect
from samples import MISTAKE, SCALE, TOTAL

import mlirlab

expect.set_options(timeout=60_000)


def test_define_call_step_and_make_a_mistake(lab):
    cells = ["%load_ext mlirlab", "%%mlir\n" + SCALE, "import numpy as np\nprint(scale(np.eye(2), 3).tolist())"]
    notebook = lab.open([*cells, "%%mlir\n" + MISTAKE, '%%mlir --step "total(3)"\n' + TOTAL])
    notebook.run_all()
    expect(notebook.output(1)).to_contain_text("@scale(%a: tensor<?x?xf32>, %s: f32)")
    expect(notebook.output(2)).to_contain_text("[[3.0, 0.0], [0.0, 3.0]]")
    expect(notebook.output(3)).to_contain_text("line 3, column 23: error:")
    expect(notebook.output(3)).not_to_contain_text("Traceback")
    stepper = notebook.output(4)
    expect(stepper).to_contain_text("step 1 of 10")
    stepper.get_by_role("button", name="Step").click()
    expect(stepper).to_contain_text("step 2 of 10")
    notebook.close()


def test_a_long_run_shows_progress_and_stops_at_an_interrupt(lab):
    notebook = lab.open(["%load_ext mlirlab", "%%mlir\n" + TOTAL, "total(10**15)", "print(total(5))"])
    notebook.run(0)
    notebook.run(1)
    notebook.run(2, wait=False)
    expect(notebook.output(2)).to_contain_text("scf.for at line 5")
    notebook.command("notebook:interrupt-kernel")
    expect(notebook.output(2)).to_contain_text("interrupted in")
    expect(notebook.output(2)).not_to_contain_text("Traceback")
    expect(notebook.output(2)).not_to_contain_text("running for")
    notebook.run(3)
    expect(notebook.output(3)).to_contain_text("10")
    notebook.close()


def test_a_saved_view_follows_a_dark_theme_in_an_untrusted_notebook(lab):
    output = nbformat.v4.new_output("display_data", {"text/html": mlirlab.parse(TOTAL)._repr_html_()})
    notebook = lab.open(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("m", outputs=[output])]))
    notebook.theme("dark")
    expect(notebook.output(0).locator("pre")).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    expect(notebook.output(0).locator("pre")).to_have_css("color", re.compile(r"255, 255, 255"))
    notebook.theme("light")  # the theme is the server's, and other tests share it
    notebook.close()


def test_fail_an_exercise_open_its_hints_and_pass(lab):
    starter = mlirlab.exercise("clamp").cell
    notebook = lab.open(["%load_ext mlirlab", starter, "%%mlir --exercise clamp\n" + solution("clamp")])
    notebook.command("notebook:run-all-cells")
    expect(notebook.output(2)).to_contain_text("Passed")
    failed = notebook.output(1)
    expect(failed).to_contain_text("Smallest failing input")
    expect(failed.get_by_text("Hint 2 of 3")).to_be_hidden()
    failed.get_by_text("Hint 1 of 3").click()
    expect(failed.get_by_text("chooses by it")).to_be_visible()
    expect(failed.get_by_text("the predicate decides")).to_be_hidden()
    notebook.close()
