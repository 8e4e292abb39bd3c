from IPython.display import display

from mlirlab.magics.cell import Cell, option


@option("--check", reads_text=True, action="store_true")
def check(cell: Cell, _: bool) -> None:
    """Run the passes of the // RUN: lines, and match the // CHECK: lines against what comes out."""
    from mlirlab.lit import run_test
    from mlirlab.views.lit import outcome_view

    for outcome in run_test(cell.text, cell.filename, getattr(cell.options, "passes", None) or ""):
        display(outcome_view(outcome))
        if outcome.failure:
            raise outcome.failure
