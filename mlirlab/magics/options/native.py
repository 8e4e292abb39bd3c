from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from IPython.display import display

from mlirlab.analysis.entry_points import functions_of
from mlirlab.api.module import ModuleFunction, definition_of, entry_of, ir_of
from mlirlab.diagnostics import MLIRError
from mlirlab.magics.binding import BOUND_NATIVELY, was_bound_here
from mlirlab.magics.cell import Cell, option
from mlirlab.magics.options.passes import final_module
from mlirlab.views import style

if TYPE_CHECKING:
    from mlirlab.api.native import NativeFunction

_COMPILED: WeakKeyDictionary[Cell, dict[str, "NativeFunction"]] = WeakKeyDictionary()  # once for all options


@option("--native", action="store_true")
def native(cell: Cell, _: bool) -> object:
    """Bind the functions as machine code, after the --passes, and show the speed of the --run call."""
    from mlirlab.api.speed import Speed, seeded_view, versions_of

    call = None if cell.options.run is None else cell.call(cell.options.run)
    entry = call.function if call else entry_of(cell.module)
    if call and "constants" in call.launch:
        raise MLIRError("machine code takes no constants=")
    _bind_all(cell, entry)
    compiled = compiled_in(cell, entry)
    versions = versions_of(compiled, cell.options.passes or cell.options.tool)
    if call:
        return Speed(definition_of(entry), versions, call.arguments, call.launch.get("grid"), None, call.seed)
    return seeded_view(definition_of(entry), versions, cell.options.seed)


def compiled_in(cell: Cell, function: ModuleFunction) -> "NativeFunction":
    name, compiled = function.__name__, _COMPILED.setdefault(cell, {})
    if name not in compiled:
        has_tool = cell.options.tool is not None
        compiled[name] = final_module(cell)[name].native("") if has_tool else function.native(cell.options.passes)
    return compiled[name]


def _bind_all(cell: Cell, entry: ModuleFunction) -> None:
    """In place of the functions that the cell has just bound. The entry must compile."""
    for name in functions_of(ir_of(cell.module)):
        if not was_bound_here(name, cell.variables.get(name)) or not definition_of(cell.module[name]).is_public:
            continue
        try:
            cell.variables[name] = BOUND_NATIVELY[name] = compiled_in(cell, cell.module[name])
        except MLIRError as error:
            if name == entry.__name__:
                raise
            note = f"{name} stays on NumPy: {error.message}"
            display(style.View(style.panel(style.callout(style.escape(note), style.WARN)), note))
