"""The controls of the tiling explorer."""

from collections.abc import Sequence
from itertools import combinations, permutations
from pathlib import Path

from mlirlab.analysis.tiling import Tiling
from mlirlab.explorer.choices import Choices
from mlirlab.explorer.subject import Outcome
from mlirlab.views import style, tile_costs, tile_pictures
from mlirlab.views.tile_pictures import SPACE, Axes
from mlirlab.views.tiling import DEFAULT_CACHE_BYTES, DEFAULT_WORKGROUPS, Controls, Scene, explorer_html, op_title
from mlirlab.widgets.inputs import Button, Player, Select, Slider, live_only, row
from mlirlab.widgets.live import Json, LiveView

_MOST_PERMUTED = 4  # loops
_CACHE_SIZES = [2**exponent for exponent in range(8, 25)]  # bytes


class TilingWidget(LiveView):
    script = Path(__file__).with_suffix(".js")
    stylesheet = Path(__file__).with_suffix(".css")

    def __init__(self, choices: Choices) -> None:
        super().__init__()
        self._choices = choices
        ops = [(op_title(subject), subject) for subject in choices.subjects]
        self.op = self.add(Select("op", ops, choices.first, self._choose_op))
        self.workgroups = self.add(Slider("workgroups", DEFAULT_WORKGROUPS, 1, 8))
        default = _CACHE_SIZES.index(DEFAULT_CACHE_BYTES)
        self.cache = self.add(
            Slider("cache size", default, 0, len(_CACHE_SIZES) - 1, self._empty_chart, _cache_size_text)
        )
        self.player = self.add(Player("tile", 0, 0, 0, readout=lambda step: f"{step + 1:,}"))
        self.check = self.add(Button("Check the answer", self._insist_on_check))
        self._choose_op()
        self._bars_ready = len(self._bars())  # so that what is saved is whole, even if no browser ever shows it

    def _choose_op(self) -> None:
        subject = self.op.value
        requested = Tiling.of(subject.nest, self._choices.starting_sizes(subject))
        self.sizes = [self.add(_size_slider(requested, loop), f"size{loop}") for loop in range(subject.op.loop_count)]
        orders = [(", ".join(f"d{loop}" for loop in order), order) for order in _orders(len(self.sizes))]
        self.order = self.add(Select("loop order", orders, requested.order, self._empty_chart), "order")
        tiling = self.outcome().tiling
        self.axes: dict[int, Select[Axes]] = {}
        self._offer_axes(SPACE, [slider.label for slider in self.sizes], tile_pictures.space_axes(tiling))
        for position, access in enumerate(subject.nest.accesses):
            indices = [str(index) for index in access.map.results]
            self._offer_axes(position, indices, tile_pictures.operand_axes(tiling, access))
        self._checked: Tiling | None = None
        self.player.set(0)
        self._empty_chart()

    def _offer_axes(self, picture: int, names: Sequence[str], chosen: Axes) -> None:
        if len(names) > 2:
            pairs = combinations(range(len(names)), 2)
            options = [(f"{names[rows]} by {names[columns]}", (rows, columns)) for rows, columns in pairs]
            self.axes[picture] = self.add(Select[Axes]("draw", options, chosen), f"axes{picture}")

    def outcome(self) -> Outcome:
        return self.op.value.outcome([slider.value for slider in self.sizes], self.order.value)

    def _bars(self) -> list[tile_costs.Bar]:
        return tile_costs.bars(self.op.value, self.order.value, _CACHE_SIZES[self.cache.value])

    def _empty_chart(self) -> None:
        self._bars_ready = 0

    def _insist_on_check(self) -> None:
        self._checked = self.outcome().tiling

    def draw(self) -> str:
        outcome = self.outcome()
        self.player.high = outcome.tiling.tile_count - 1
        self.player.set(self.player.value)
        scene = Scene(
            self.op.value,
            outcome,
            step=self.player.value,
            workgroups=self.workgroups.value,
            cache_bytes=_CACHE_SIZES[self.cache.value],
            axes={picture: choice.value for picture, choice in self.axes.items()},
            insists_on_check=outcome.tiling == self._checked,
            bars_ready=self._bars_ready,
        )
        controls = Controls(
            op=row(self.op) if len(self.op.options) > 1 else "",
            sizes=[str(slider) for slider in self.sizes],
            order=row(self.order),
            cache=row(self.cache),
            player=row(live_only(str(self.player)), self.workgroups),
            axes={picture: live_only(str(choice)) for picture, choice in self.axes.items()},
            check=str(self.check),
        )
        missing = "<span data-bars-missing></span>" if self._bars_ready < len(self._bars()) else ""
        return f'<div class="ml-tiling">{explorer_html(scene, controls)}{live_only(missing)}</div>'

    def answer(self, question: str, argument: Json) -> Json:
        """The script asks for the chart's next bar."""
        self._bars_ready += 1
        self.refresh()
        return None


def _size_slider(tiling: Tiling, loop: int) -> Slider:
    extent, longest = tiling.nest.extents[loop], max(tiling.nest.extents)
    width = len(f"{longest}/{longest}")  # so that what follows the sliders lines up
    return Slider(f"d{loop}", tiling.sizes[loop], 1, extent, readout=lambda size: f"{size}/{extent}".ljust(width))


def _cache_size_text(position: int) -> str:
    return style.bytes_text(_CACHE_SIZES[position])


def _orders(count: int) -> list[tuple[int, ...]]:
    """Every order, or of many loops those that move one loop to the outside or the inside."""
    loops = range(count)
    if count <= _MOST_PERMUTED:
        return list(permutations(loops))
    orders = []
    for moving in loops:
        rest = [loop for loop in loops if loop != moving]
        orders += [(moving, *rest), (*rest, moving)]
    return list(dict.fromkeys(orders))
