from mlirlab.api.calls import call_view
from mlirlab.magics.cell import Cell, option, setting
from mlirlab.magics.options.native import compiled_in
from mlirlab.runtime.buffers import with_arrays_copied
from mlirlab.views.style import View


@option("--run", metavar="CALL", nargs="?", const="")
def run(cell: Cell, text: str) -> View:
    """Show the results of "f(a, b)" on notebook variables, or of a bare f on seeded random inputs."""
    call = cell.call(text)
    # Beside --tile, the call is there to be looked at, so the user's buffers stay as they are.
    arguments = call.arguments if cell.options.tile is None else with_arrays_copied(call.arguments)
    compiled = compiled_in(cell, call.function) if cell.options.native else None
    return call_view(call.function, arguments, call.seed, **call.launch, compiled=compiled)


def seed(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(text)
    return int(text)


setting("--seed", type=seed, default=0, metavar="N", help="The seed of random inputs (default 0).")
