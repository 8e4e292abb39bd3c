"""One op, lifted into a function of its own, so that it can be tiled and run alone."""

import math
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.tiling import Nest, Tiling
from mlirlab.diagnostics import MLIRError, MLIRWarning
from mlirlab.dialects import func, linalg, scf
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import (
    CONSTANT,
    Block,
    Function,
    FunctionType,
    MemRefType,
    Op,
    Region,
    Shape,
    ShapedType,
    TensorType,
    Value,
)
from mlirlab.ir.iteration import loop_extents
from mlirlab.logs.tolerance import compare
from mlirlab.passes.canonicalize import canonicalize
from mlirlab.passes.tile.legality import plan_tiling
from mlirlab.passes.tile.nests import tile_op
from mlirlab.passes.transform.base import post_order
from mlirlab.passes.transform.writing import Writer
from mlirlab.rewrite import Builder, Journal
from mlirlab.runtime.launch import launch
from mlirlab.runtime.random_inputs import random_value
from mlirlab.runtime.run import Program
from mlirlab.syntax import Printer

QUICK_CHECK_TILES, QUICK_CHECK_POINTS = 256, 2**21


class Outcome(NamedTuple):
    """What the tile pass makes of a request."""

    tiling: Tiling
    refused: list[int]  # the loops that were to be cut, and stay whole
    remarks: list[str]


class TiledIR(NamedTuple):
    function: func.Func
    loops: dict[int, Op]  # for each loop of the op that is cut, the loop over its tiles


class Verdict(NamedTuple):
    is_same: bool | None  # None if the op could not be run
    reason: str = ""  # why not


class Subject:
    """`shapes` are those of the operands. `names` says what the text of the op's own function calls each value."""

    def __init__(
        self, op: linalg.Structured, shapes: Sequence[Shape], is_assumed: bool, names: Mapping[Value | Block, str]
    ) -> None:
        self.op = op
        self.shapes = shapes
        self.is_assumed = is_assumed
        """Whether a `?` has a size that we made up."""
        self._names = names
        self._inputs = list(dict.fromkeys([*op.operands, *op.body.captured()]))
        self.tiled = lru_cache(maxsize=64)(self._tiled)
        self.verdict = lru_cache(maxsize=64)(self._verdict)

    @property
    def work(self) -> int:
        return math.prod(loop_extents(self.op.maps, self.shapes)) * len(self.op.body.entry.ops)

    @property
    def output_names(self) -> list[str]:
        """Its results, or the buffers that it writes."""
        return [self._names[value] for value in self.op.results or self.op.inits]

    def name_of(self, value: Value) -> str:
        """What the tiled IR calls a value that the op takes from outside."""
        return f"%{_argument_name(self._names[value])}"

    @property
    def arrays_in_body(self) -> list[Value]:
        """Those that the body uses directly, as a gather does its table. No map says which elements."""
        return [value for value in self.op.body.captured() if isinstance(value.type, TensorType | MemRefType)]

    @cached_property
    def nest(self) -> Nest:
        """Its operands have the names that they have in the tiled IR."""
        function, op = self._isolated()
        printer = Printer(aliases=False)
        printer.file(function)
        return Nest.of(op, [printer.printed[operand] for operand in op.operands], self.shapes)

    def outcome(self, sizes: Sequence[int], order: Sequence[int] = ()) -> Outcome:
        requested = Tiling.of(self.nest, sizes, order)
        plan = plan_tiling(self.op, requested.pass_sizes, requested.order)
        applied = Tiling.of(self.nest, [plan.sizes.get(loop, 0) for loop in range(self.op.loop_count)], order)
        return Outcome(applied, [loop for loop in requested.tiled_loops if loop not in plan.sizes], plan.remarks)

    def write_schedule(self, tiling: Tiling, schedule: Writer) -> None:
        """Add the steps that find this op in its module, and tile it so."""
        scope = next(outer for outer in self.op.ancestors() if isinstance(outer, Function))
        alike = [op for op in post_order(scope) if op.name == self.op.name]
        found = schedule.match(self.op.name, within=schedule.match(scope.name, sym_name=scope.sym_name))
        target = schedule.split_handle(found, len(alike))[alike.index(self.op)] if len(alike) > 1 else found
        is_in_order = list(tiling.order) == sorted(tiling.order)
        schedule.tile_using_for(target, tiling.pass_sizes, interchange=() if is_in_order else tiling.order)

    def is_quick_to_check(self, tiling: Tiling) -> bool:
        return tiling.tile_count <= QUICK_CHECK_TILES and self.nest.points <= QUICK_CHECK_POINTS

    def _isolated(self) -> tuple[func.Func, linalg.Structured]:
        block = Block()
        build = Builder(block, location=self.op.location)
        mapping = {}
        for value in self._inputs:
            if constant := _scalar_constant(value):
                mapping[value] = build.clone(constant).result
            else:
                mapping[value] = block.add_arg(value.type, _argument_name(self._names[value]))
        op = build.clone(self.op, mapping)
        build.op(func.Return, op.results)
        signature = FunctionType(tuple(arg.type for arg in block.args), tuple(result.type for result in op.results))
        fields = {"sym_name": "tiled", "function_type": signature, "body": Region([block])}
        return func.Func(fields, location=op.location), op

    def _tiled(self, tiling: Tiling) -> TiledIR:
        function, op = self._isolated()
        made = tile_op(op, tiling.pass_sizes, tiling.order)
        for loop, over_tiles in zip(made.sizes, made.loops):
            over_tiles.regions[0].args[0].name = f"d{loop}"  # as in the pictures
        module = ModuleOp({"body": Region([Block()])})
        module.body.entry.insert(function)
        canonicalize(module, Journal())
        outermost_first = (found for found in function.walk() if isinstance(found, scf.For))
        return TiledIR(function, dict(zip(made.sizes, outermost_first)))

    def _verdict(self, tiling: Tiling) -> Verdict:
        try:
            pairs = zip(self._untiled_outputs, self._outputs(self.tiled(tiling).function))
        except MLIRError as error:
            return Verdict(None, error.message)
        return Verdict(not any(compare("", before, after, 0, None, None, lambda *_: 0) for before, after in pairs))

    @cached_property
    def _untiled_outputs(self) -> list[np.ndarray]:
        function, _ = self._isolated()
        return self._outputs(function)

    def _outputs(self, function: func.Func) -> list[np.ndarray]:
        """The results on seeded random inputs, or for an op on buffers those inputs afterwards."""
        rng = np.random.default_rng(0)
        shapes = dict(zip(self.op.operands, self.shapes))
        arguments = []
        for value in self._inputs:
            if isinstance(value.type, ShapedType) and value in shapes:
                arguments.append(random_value(value.type.with_shape(shapes[value]), rng))
            elif not _scalar_constant(value):
                arguments.append(random_value(value.type, rng))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", MLIRWarning)
            results = launch(Program(), function, arguments)
        return [np.asarray(output) for output in results or arguments]


def _scalar_constant(value: Value) -> Op | None:
    """The op that gives this value, if that is a plain number. It goes along into the function."""
    if isinstance(value.owner, Op) and value.owner.has(CONSTANT) and not isinstance(value.type, ShapedType):
        return value.owner
    return None


def _argument_name(printed: str) -> str:
    """One of several results, such as `%5#1`, needs a name that an argument can have."""
    name = printed.removeprefix("%")
    return f"result_{name.replace('#', '_')}" if "#" in name else name
