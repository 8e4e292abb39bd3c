"""`TilingExplorer`: one linalg op, tiled as the user chooses, beside a picture of it."""

import warnings
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mlirlab.analysis import cache
from mlirlab.analysis.graph.formula import formula
from mlirlab.analysis.tiling import ASSUMED_EXTENT, Nest, Tiling
from mlirlab.diagnostics import MLIRError, MLIRWarning
from mlirlab.dialects import func, linalg
from mlirlab.ir import CONSTANT, DYNAMIC, Block, Function, FunctionType, Op, Region, Value
from mlirlab.logs.tolerance import compare
from mlirlab.passes.canonicalize import canonicalize
from mlirlab.passes.tile.nests import tile_op
from mlirlab.rewrite import Builder, Journal
from mlirlab.runtime.launch import launch
from mlirlab.runtime.random_inputs import random_value
from mlirlab.runtime.run import Program
from mlirlab.syntax import Printer
from mlirlab.views import highlight, style, tile_pictures

DEFAULT_CACHE_BYTES, DEFAULT_WORKGROUPS = 2048, 4
QUICK_CHECK_TILES, QUICK_CHECK_POINTS = 256, 1 << 24


class Tiled(NamedTuple):
    function: Function
    text: str
    loop_lines: dict[int, int]  # for each tiled loop of the op, the line of its scf.for
    remarks: list[str]


class Subject:
    """One op, lifted into a function of its own, so that it can be tiled and run alone."""

    def __init__(self, op: linalg.Structured) -> None:
        self.op = op
        self.inputs = list(dict.fromkeys([*op.operands, *op.body.captured()]))
        self.nest = Nest.of(op, [f"%{operand.name or f'operand{k}'}" for k, operand in enumerate(op.operands)])
        self.tiled = lru_cache(maxsize=64)(self._tiled)
        self.verdict = lru_cache(maxsize=64)(self._verdict)

    @property
    def title(self) -> str:
        line = f"line {self.op.location.line}: " if self.op.location else ""
        return f"{line}{self.op.name}  {formula(self.op)}"

    def _isolated(self) -> tuple[Function, Any]:
        block, mapping = Block(), {}
        build = Builder(block, location=self.op.location)
        for value in self.inputs:
            name = None if (value.name or "0")[0].isdigit() else value.name
            mapping[value] = build.clone(value.owner).result if _is_number(value) else block.add_arg(value.type, name)
        op = build.clone(self.op, mapping)
        build.op(func.Return, op.results)
        signature = FunctionType(*(tuple(value.type for value in values) for values in (block.args, op.results)))
        return func.Func(
            {"sym_name": "tiled", "function_type": signature, "body": Region([block])}, location=op.location
        ), op

    def _tiled(self, tiling: Tiling) -> Tiled:
        (function, op), journal = self._isolated(), Journal()
        sizes = [size if count > 1 else 0 for size, count in zip(tiling.sizes, tiling.counts)]
        tile_op(op, sizes, tiling.order, journal=journal)
        canonicalize(function, Journal())  # type: ignore[arg-type]
        printer = Printer(aliases=False)
        text = printer.file(function)
        lines = [printer.lines[loop][0] for loop in function.walk() if loop.name == "scf.for"]
        loop_lines = dict(zip(tiling.tiled_loops, lines)) if len(lines) == len(tiling.tiled_loops) else {}
        return Tiled(function, text, loop_lines, [remark.message for remark in journal.remarks])

    def _outputs(self, function: Function) -> list[Any]:
        rng = np.random.default_rng(0)
        arguments = [random_value(self._sized(value), rng) for value in self.inputs if not _is_number(value)]
        return [*launch(Program(), function, arguments), *arguments]

    def _sized(self, value: Value) -> Any:
        type = value.type
        if value not in self.op.operands or getattr(type, "is_static", True):
            return type
        corner = self.op.maps[self.op.operands.index(value)].evaluate([extent - 1 for extent in self.nest.extents])
        return type.with_shape(last + 1 if size == DYNAMIC else size for size, last in zip(type.shape, corner))

    def _verdict(self, tiling: Tiling) -> str:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", MLIRWarning)
                before, after = self._outputs(self._isolated()[0]), self._outputs(self.tiled(tiling).function)
        except MLIRError as error:
            return style.badge(f"not checked: on random inputs, {error.message}"[:120], style.WARN)
        if any(compare("", np.asarray(a), np.asarray(b), 0, None, None, lambda *_: 0) for a, b in zip(before, after)):
            return style.badge("✗ the answer changed", style.BAD)
        return style.badge("✓ same answer on random inputs", style.GOOD)

    def is_quick_to_check(self, tiling: Tiling) -> bool:
        return tiling.tile_count <= QUICK_CHECK_TILES and self.nest.points <= QUICK_CHECK_POINTS


def _is_number(value: Value) -> bool:
    return isinstance(value.owner, Op) and value.owner.has(CONSTANT) and not hasattr(value.type, "shape")


class TilingExplorer:
    """Displays as sliders over the tile sizes of a linalg op."""

    def __init__(self, ops: Sequence[linalg.Structured], sizes: Sequence[int] | None) -> None:
        self._subjects = list(map(Subject, ops))
        self._first = max(self._subjects, key=lambda subject: subject.nest.points * (subject.nest.operations + 1))
        self._sizes = sizes

    def _initial(self, subject: Subject) -> Tiling:
        """Unless told, about four tiles along each loop."""
        quarters = [1 << max((extent // 4).bit_length() - 1, 1) if extent > 3 else 0 for extent in subject.nest.extents]
        return Tiling.of(subject.nest, quarters if self._sizes is None else self._sizes)

    def misses(self, cache_bytes: int) -> int:
        return cache.misses(self._initial(self._first), cache_bytes).total

    def __repr__(self) -> str:
        tiling = self._initial(self._first)
        return f"<{self._first.op.name} in {tiling.tile_count:,} tiles of {'x'.join(map(str, tiling.sizes))}>"

    def _repr_html_(self) -> str:
        tiling = self._initial(self._first)
        step = min(tiling.tile_count // 2 + 1, tiling.tile_count - 1)
        return picture_panel(self._first, tiling, step, DEFAULT_WORKGROUPS, {}) + cost_panel(
            tiling, DEFAULT_CACHE_BYTES
        )

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from mlirlab.widgets import mimebundle

        def live() -> Any:
            from mlirlab.widgets.tiling_explorer import TilingWidget

            return TilingWidget(self)

        return mimebundle(self._repr_html_, live)


def picture_panel(
    subject: Subject, tiling: Tiling, step: int, workgroups: int, axes: Mapping[int, Any], check: bool = False
) -> str:
    tiled = subject.tiled(tiling)
    marked = {line: style.INFO for loop, line in tiled.loop_lines.items() if loop == tiling.stepped_loop(step)}
    is_checked = check or subject.is_quick_to_check(tiling)
    verdict = subject.verdict(tiling) if is_checked else style.badge("answer not checked: that would take a while")
    notes = [*tiled.remarks, *[f"Each ? is drawn as {ASSUMED_EXTENT}."] * (DYNAMIC in subject.op.extents)]
    code = style.paragraph(f"<b>Tiled IR</b>&nbsp; {verdict}") + highlight.listing(tiled.text, marked, max_height=520)
    picture = tile_pictures.tile_caption(tiling, step) + tile_pictures.pictures(tiling, step, workgroups, axes)
    callouts = "".join(style.callout(style.escape(note), style.WARN) for note in notes)
    sizes = f"in tiles of {'×'.join(map(str, tiling.sizes))}"
    return style.panel(
        callouts + style.columns(picture, code), subject.op.name, f"{style.code(formula(subject.op))} {sizes}"
    )


def cost_panel(tiling: Tiling, cache_bytes: int) -> str:
    return style.panel(tile_pictures.costs(tiling, cache_bytes), "Why tiling pays")
