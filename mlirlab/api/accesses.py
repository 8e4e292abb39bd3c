"""`AccessMap`, what `Module.tiles` returns for a function that is tiled already."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mlirlab.analysis.accesses import trace_accesses
from mlirlab.api.display import Displayable
from mlirlab.ir import Function
from mlirlab.runtime.launch import Grid
from mlirlab.views.accesses import AccessPictures
from mlirlab.views.numbering import NumberedIR

if TYPE_CHECKING:
    from mlirlab.widgets.live import LiveView


class AccessMap(Displayable):
    """Displays what one run touched, and plays its accesses in turn."""

    def __init__(
        self,
        function: Function,
        arguments: Sequence[object],
        grid: Grid,
        constants: Sequence[int] | None,
        is_as_written: bool,
    ) -> None:
        *_, root = function, *function.ancestors()
        code = NumberedIR(root, is_as_written)
        self._name = function.sym_name
        self._pictures = AccessPictures(trace_accesses(function, arguments, grid, constants, code.names), code)

    def __repr__(self) -> str:
        return f"<the accesses of @{self._name}: {self._pictures.summary}>"

    def _repr_html_(self) -> str:
        pictures = self._pictures
        return pictures.overview_html + (pictures.step_html(pictures.first_step) if pictures.touches else "")

    def _live_view(self) -> "LiveView":
        from mlirlab.widgets.access_player import AccessPlayer

        return AccessPlayer(self._pictures)
