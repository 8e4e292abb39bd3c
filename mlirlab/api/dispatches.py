"""`Dispatches`, which `ModuleFunction.dispatches` returns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, overload

import numpy as np

from mlirlab.analysis.extraction import extract
from mlirlab.analysis.launches import launches_of
from mlirlab.api.display import Displayable
from mlirlab.api.module import Module
from mlirlab.frontends.layers import Line
from mlirlab.ir import Function
from mlirlab.runtime.array_files import with_archives_read
from mlirlab.views.dispatches import Row, in_order, rows_of, table_panel, table_text

if TYPE_CHECKING:
    from mlirlab.widgets.live import LiveView


class Dispatch:
    """One launch of a kernel. `flops` and `bytes` are None where the types do not tell."""

    def __init__(self, function: Function, row: Row) -> None:
        self._function, self._launch = function, row.launch
        self.number, self.name = row.number, row.launch.name
        self.root, self.shapes = row.launch.root_name, row.launch.shapes
        self.flops, self.bytes = row.launch.flops, row.launch.bytes
        self.layers: list[str] = row.layers
        self.lines: list[Line] = row.lines
        """Of the user's Python: each has a `filename`, a `number` and a `text`."""

    def extract(self, *args: object) -> tuple[Module, list[np.ndarray]]:
        """A Module whose @main is this dispatch alone, and the inputs that it gets when the function gets `args`."""
        root, inputs = extract(self._function, self._launch, with_archives_read(self._function, args))
        return Module(root), inputs

    def __repr__(self) -> str:
        return f"<dispatch {self.number}: {self.root}, {self.shapes}>"


class Dispatches(Sequence[Dispatch], Displayable):
    """The dispatches that a function launches. It displays as a table."""

    def __init__(self, function: Function, sort: str) -> None:
        self._title, self._order = f"@{function.sym_name}", sort
        self._rows = in_order(rows_of(launches_of(function)), sort)
        self._dispatches = [Dispatch(function, row) for row in self._rows]

    def __len__(self) -> int:
        return len(self._dispatches)

    @overload
    def __getitem__(self, index: int) -> Dispatch: ...
    @overload
    def __getitem__(self, index: slice) -> list[Dispatch]: ...
    def __getitem__(self, index: int | slice) -> Dispatch | list[Dispatch]:
        return self._dispatches[index]

    def __repr__(self) -> str:
        return table_text(self._rows)

    def _repr_html_(self) -> str:
        return table_panel(self._title, self._rows, self._order)

    def _live_view(self) -> "LiveView":
        from mlirlab.widgets.dispatch_table import DispatchTable

        return DispatchTable(self._title, self._rows, self._order)
