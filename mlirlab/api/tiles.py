"""What `Module.tiles` returns: the tiling explorer, or the access map of a function that is tiled already."""

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING

from mlirlab.analysis import cache
from mlirlab.analysis.warps import launches_kernel
from mlirlab.api.accesses import AccessMap
from mlirlab.api.display import Displayable
from mlirlab.api.schedule import Schedule
from mlirlab.api.threads import ThreadMap
from mlirlab.diagnostics import MLIRError
from mlirlab.explorer.choices import Choices, checked_sizes, explorable_ops
from mlirlab.ir import Function, LoopLike
from mlirlab.runtime.random_inputs import random_arguments
from mlirlab.views.tiling import still_html

if TYPE_CHECKING:
    from mlirlab.widgets.live import LiveView
    from mlirlab.widgets.tiling_explorer import TilingWidget


class TilingExplorer(Displayable):
    """Displays as sliders over the tile sizes of a linalg op."""

    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self._outcome = choices.first.outcome(choices.starting_sizes(choices.first))
        self._widget: TilingWidget | None = None

    def schedule(self) -> Schedule:
        """The tiling that its controls were last set to, as a schedule for the module."""
        subject = self._widget.op.value if self._widget else self._choices.first
        outcome = self._widget.outcome() if self._widget else self._outcome
        schedule = Schedule()
        subject.write_schedule(outcome.tiling, schedule)
        return schedule

    def misses(self, cache_bytes: int) -> int:
        """How often the tiling that the explorer opens with misses a cache of this many bytes."""
        if not isinstance(cache_bytes, Integral) or cache_bytes < cache.LINE_BYTES:
            raise MLIRError(
                f"the cache's size must be a whole number of bytes, at least {cache.LINE_BYTES} for one line, "
                f"but it is {cache_bytes!r}"
            )
        return cache.misses(self._outcome.tiling, int(cache_bytes)).total

    def __repr__(self) -> str:
        tiling = self._outcome.tiling
        return f"<{self._choices.first.op.name} in {tiling.tile_count:,} tiles of {'x'.join(map(str, tiling.sizes))}>"

    def _repr_html_(self) -> str:
        return still_html(self._choices.first, self._outcome)

    def _live_view(self) -> "LiveView":
        from mlirlab.widgets.tiling_explorer import TilingWidget

        self._widget = TilingWidget(self._choices)
        return self._widget


def tiles(
    function: Function,
    arguments: Sequence[object],
    sizes: Sequence[int] | None,
    grid: Sequence[int] | None,
    constants: Sequence[int] | None,
    is_as_written: bool,
) -> TilingExplorer | AccessMap | ThreadMap:
    if sizes is None and grid is None and launches_kernel(function):
        return ThreadMap(function, arguments, is_as_written)
    has_ops = bool(explorable_ops(function))
    is_tiled_already = grid is not None or any(isinstance(op, LoopLike) and op.bounds() for op in function.walk())
    if sizes is None and (is_tiled_already or not has_ops):
        return AccessMap(function, arguments or random_arguments(function), grid, constants, is_as_written)
    if not has_ops:
        raise MLIRError(
            f"@{function.sym_name} has no linalg op to tile",
            hint='leave the sizes out to see what it touches, or apply "to-linalg" first',
        )
    checked = None if sizes is None else checked_sizes(sizes)
    return TilingExplorer(Choices(function, checked, arguments, grid, constants))
