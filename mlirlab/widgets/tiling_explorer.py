"""The sliders of the tiling explorer."""

from itertools import combinations, permutations
from typing import Any

from ipywidgets import HTML, Button, Dropdown, IntSlider, Layout, SelectionSlider, VBox

from mlirlab.analysis.tiling import Tiling
from mlirlab.views import style, tile_pictures
from mlirlab.views.tiling import DEFAULT_CACHE_BYTES, DEFAULT_WORKGROUPS, TilingExplorer, cost_panel, picture_panel
from mlirlab.widgets.controls import Player, row

_LABELLED: dict[str, Any] = {"style": {"description_width": "initial"}}
_MOST_PERMUTED = 4


def _orders(count: int) -> list[tuple[int, ...]]:
    """Every order, or of many loops those that move one loop to the outside or the inside."""
    loops = range(count)
    if count <= _MOST_PERMUTED:
        return list(permutations(loops))
    moved = ((moving, [loop for loop in loops if loop != moving]) for moving in loops)
    return list(dict.fromkeys(order for loop, rest in moved for order in ((loop, *rest), (*rest, loop))))


class TilingWidget(VBox):
    def __init__(self, explorer: TilingExplorer) -> None:
        self._explorer = explorer
        ops = [(subject.title, subject) for subject in explorer._subjects]
        self.op = Dropdown(
            options=ops, value=explorer._first, description="op", layout=Layout(width="auto"), **_LABELLED
        )
        self.op.layout.display = None if len(ops) > 1 else "none"
        self.workgroups = IntSlider(
            DEFAULT_WORKGROUPS, min=1, max=8, description="workgroups", layout=Layout(width="250px"), **_LABELLED
        )
        capacities = [(style.bytes_text(1 << power), 1 << power) for power in range(8, 25)]
        self.cache = SelectionSlider(
            options=capacities,
            value=DEFAULT_CACHE_BYTES,
            description="cache size",
            layout=Layout(width="420px"),
            **_LABELLED,
        )
        self.player = Player(1, "tile")
        self._check = Button(description="Check the answer", layout=Layout(width="auto"))
        self._settings, self._picture, self._costs = VBox(), HTML(), HTML()
        super().__init__([self.op, self._settings, self.player, self._picture, self.cache, self._costs])
        self.op.observe(self._choose_op, "value")
        self.workgroups.observe(self._draw, "value")
        self.player.slider.observe(self._draw, "value")
        self.cache.observe(self._draw_costs, "value")
        self._check.on_click(lambda button: self._draw(check=True))
        self._choose_op()

    def _choose_op(self, change: Any = None) -> None:
        nest, tiling = self.op.value.nest, self._explorer._initial(self.op.value)
        self.sizes = [
            IntSlider(
                size,
                min=1,
                max=extent,
                description=f"d{loop}" + " (reduction)" * (loop in nest.reductions),
                **_LABELLED,
            )
            for loop, (size, extent) in enumerate(zip(tiling.sizes, nest.extents))
        ]
        orders = [(", ".join(f"d{loop}" for loop in order), order) for order in _orders(len(nest.extents))]
        self.order = Dropdown(options=orders, description="loop order", layout=Layout(width="auto"), **_LABELLED)
        self._axes = {}
        if len(nest.extents) > 2:
            names = [f"d{loop}" for loop in range(len(nest.extents))]
            self._axes[tile_pictures.SPACE] = self._axis_choice("iterations", names, tile_pictures.space_axes(tiling))
        for position, access in enumerate(nest.accesses):
            if len(access.shape) > 2:
                names = list(map(str, access.map.results))
                self._axes[position] = self._axis_choice(access.name, names, tile_pictures.operand_axes(tiling, access))
        for control in (*self.sizes, self.order):
            control.observe(self._retile, "value")
        self._settings.children = [
            row(*self.sizes),
            row(self.order, self.workgroups, *self._axes.values(), self._check),
        ]
        self._retile()

    def _axis_choice(self, title: str, names: list[str], chosen: tuple[int, ...]) -> Dropdown:
        pairs = [(f"{names[a]} by {names[b]}", (a, b)) for a, b in combinations(range(len(names)), 2)]
        choice = Dropdown(
            options=pairs, value=chosen, description=f"draw {title} as", layout=Layout(width="auto"), **_LABELLED
        )
        choice.observe(self._draw, "value")
        return choice

    def _retile(self, change: Any = None) -> None:
        self._tiling = Tiling.of(self.op.value.nest, [slider.value for slider in self.sizes], self.order.value)
        self._check.layout.display = "none" if self.op.value.is_quick_to_check(self._tiling) else None
        self.player.resize(self._tiling.tile_count)
        self._draw()
        self._draw_costs()

    def _draw(self, change: Any = None, check: bool = False) -> None:
        axes = {position: choice.value for position, choice in self._axes.items()}
        step = min(self.player.slider.value, self._tiling.tile_count - 1)
        self._picture.value = picture_panel(self.op.value, self._tiling, step, self.workgroups.value, axes, check)

    def _draw_costs(self, change: Any = None) -> None:
        self._costs.value = cost_panel(self._tiling, self.cache.value)
