"""Reductions, scans and maps: ops that run a scalar region over tensors. Elements combine in ascending order."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import arith
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.tt.dialect import tt
from mlirlab.dialects.tt.shapes import OnBlocks
from mlirlab.ir import (
    MANY_BLOCKS,
    REDUCES,
    USES_RUN,
    Array,
    Block,
    Bool,
    Enum,
    Evaluator,
    Int32,
    Op,
    Operands,
    Region,
    Results,
    ScalarType,
    TensorType,
    Type,
    element_of,
    i32,
    monoid_of,
    scalar_of,
    shape_of,
)
from mlirlab.rewrite import Builder
from mlirlab.runtime import numerics
from mlirlab.runtime.fast_paths import match_reductions
from mlirlab.runtime.lanes import runs_on_lanes
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import ArrayBody
from mlirlab.syntax import OpState, Upgradable

_SUM = """
    %r = tt.make_range {{start = 0 : i32, end = 4 : i32}} : tensor<4xi32>
    %sum = "tt.{0}"(%r) <{{axis = 0 : i32{1}}}> ({{
    ^bb0(%so_far: i32, %element: i32):
      %next = arith.addi %so_far, %element : i32
      tt.{0}.return %next : i32
    }}) : (tensor<4xi32>) -> {2}
"""
_MAP = """
    %r = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
    %squares = "tt.map_elementwise"(%r) <{pack = 1 : i32}> ({
    ^bb0(%x: i32):
      %square = arith.muli %x, %x : i32
      tt.map_elementwise.return %square : i32
    }) : (tensor<4xi32>) -> tensor<4xi32>
"""


@tt.op("reduce.return")
class ReduceReturn(Yielding):
    """Gives the combined values."""

    example = _SUM.format("reduce", "", "i32")


@tt.op("scan.return")
class ScanReturn(Yielding):
    """Gives the combined values."""

    example = _SUM.format("scan", ", reverse = false", "tensor<4xi32>")


@tt.op("map_elementwise.return")
class MapElementwiseReturn(Yielding):
    """Gives the results' elements."""

    example = _MAP


class WithScalarBody(OnBlocks):
    sources: Operands[TensorType]
    outputs: Results
    body: Region

    @property
    def elements(self) -> list[ScalarType]:
        return [scalar_of(source.type) for source in self.sources]

    def verify(self) -> None:
        super().verify()
        self.require(len({source.type.shape for source in self.sources}) == 1, "it needs operands of one shape")

    def verify_body(self, takes: Sequence[Type], gives: Sequence[Type]) -> None:
        self.require(self.body.blocks, "it needs a body")
        self.require_types(self.body.args, takes, "the arguments of the body")
        require_yields(self.body, gives)

    def on_arrays(self) -> ArrayBody:
        """A function that applies the compiled body to arrays of one shape: at once if it can, else lane by lane."""
        at_once = runs_on_lanes(self.body)

        def apply(body: ArrayBody, *arrays: Array) -> Sequence[Array]:
            shape = arrays[0].shape
            if not shape:
                return body(*(array[()] for array in arrays))
            if at_once:
                return [x if np.shape(x) == shape else np.broadcast_to(x, shape) for x in body(*arrays)]
            lanes = [body(*scalars) for scalars in zip(*(array.flat for array in arrays))]
            return [np.array(column).reshape(shape) for column in zip(*lanes)]

        return apply


class Combining(WithScalarBody):
    """The body takes the values so far, then the next element of each operand."""

    traits = OnBlocks.traits | USES_RUN
    axis: Int32

    def verify(self) -> None:
        super().verify()
        self.require_axis(self.axis, self.sources[0].type.rank)
        self.verify_body(self.elements * 2, self.elements)

    @property
    def combiner(self) -> Op | None:
        """The op that the body consists of, if it is an addition, a maximum or the like."""
        op, *rest = self.body.entry.ops
        is_plain = len(rest) == 1 and set(op.operands) == set(self.body.args) and rest[0].operands == op.results
        return op if is_plain and monoid_of(op) else None

    def rows(self, sources: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The operands, with the axis in front."""
        axis = self.axis - self.sources[0].type.rank
        return [np.moveaxis(source, axis, 0) for source in np.broadcast_arrays(*sources)]


# Until April 2023, an attribute named the reduction. Those that give an index have no body that could replace it.
_OLD_KINDS: dict[str, type[Op] | None] = {
    "add": arith.AddI,
    "fadd": arith.AddF,
    "min": arith.MinSI,
    "max": arith.MaxSI,
    "umin": arith.MinUI,
    "umax": arith.MaxUI,
    **dict.fromkeys(["argmin", "argmax", "argumin", "argumax"]),
    "fmin": arith.MinNumF,
    "fmax": arith.MaxNumF,
    **dict.fromkeys(["argfmin", "argfmax"]),
    "xor": arith.XOrI,
}
_OLD_KIND = Enum(" ".join(_OLD_KINDS), i32, first=1)


@tt.op("reduce", REDUCES)
class Reduce(Combining, Upgradable):
    """Combines the elements along one axis. Several operands, such as values and their indices, go together."""

    other_syntax = ("$sources attr-dict : type($sources) -> type($outputs)",)
    example = ReduceReturn.example
    terminator = ReduceReturn
    redOp: Annotated[str, _OLD_KIND] | None = None

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if "redOp" not in state.attributes:
            return
        sources = state.operands or state.fields.get("sources", ())
        if len(sources) != 1:
            raise MLIRError("with redOp, it takes one operand")
        body = Region()
        if combiner := _OLD_KINDS[_OLD_KIND.read(state.attributes["redOp"])]:
            del state.attributes["redOp"]
            build = Builder(body.append(Block([element_of(sources[0].type)] * 2)), location=state.location)
            build.op(ReduceReturn, [build(combiner, *body.args)])
        state.regions, state.fields["body"] = [body], body

    def infer(self) -> list[Type]:
        self.require(self.sources, "it needs an operand")
        shape = self.sources[0].type.shape
        self.require_axis(self.axis, len(shape))
        kept = shape[: self.axis] + shape[self.axis + 1 :]
        elements = [i32] if self.redOp else [source.type.element for source in self.sources]
        return [TensorType(kept, element) if kept else element for element in elements]

    def verify(self) -> None:
        if not self.redOp:
            super().verify()

    def semantics(self) -> Evaluator:
        if self.redOp:
            return self._position_of_extreme(self.redOp)
        apply, axis = self.on_arrays(), self.axis - self.sources[0].type.rank
        fast = match_reductions(self.body, 1) if self.combiner else None

        def reduce(run: Run, sources: Sequence[np.ndarray], body: ArrayBody) -> Sequence[Array]:
            if fast and run.program.fast_paths and sources[0].shape[axis] > 1:
                first, rest = np.split(sources[0], [1], axis)
                return [fast[0](first, rest).squeeze(axis)[()]]
            steps = zip(*self.rows(sources))
            so_far: Sequence[Array] = next(steps)
            for elements in steps:
                so_far = apply(body, *so_far, *elements)
            return so_far

        return reduce

    def _position_of_extreme(self, kind: str) -> Evaluator:
        find = np.argmin if kind.endswith("min") else np.argmax
        read = numerics.unsigned(self.elements[0]) if kind.startswith("argu") else numerics.same
        return lambda run, sources, body: [find(read(self.rows(sources)[0]), axis=0).astype(np.int32)]


@tt.op("scan")
class Scan(Combining):
    """Like `tt.reduce`, but keeps the value so far at every position, as a cumulative sum does."""

    example = ScanReturn.example
    terminator = ScanReturn
    reverse: Bool | None = None

    def infer(self) -> list[Type]:
        return [source.type for source in self.sources]

    def semantics(self) -> Evaluator:
        apply, axis = self.on_arrays(), self.axis - self.sources[0].type.rank
        direction = slice(None, None, -1 if self.reverse else 1)
        monoid = monoid_of(self.combiner)
        is_sum = monoid is not None and monoid.kind == "add"
        accumulates = is_sum and self.elements[0].width in (16, 32, 64)

        def scan(run: Run, sources: Sequence[np.ndarray], body: ArrayBody) -> Sequence[Array]:
            results = [np.array(row) for row in self.rows(sources)]
            rows = [result[direction] for result in results]
            if accumulates and run.program.fast_paths:
                rows[0][...] = np.add.accumulate(rows[0], dtype=rows[0].dtype)
            else:
                for step in range(1, len(rows[0])):
                    combined = apply(body, *(row[step - 1] for row in rows), *(row[step] for row in rows))
                    for row, value in zip(rows, combined):
                        row[step] = value
            return [np.moveaxis(result, 0, axis) for result in results]

        return scan


@tt.op("map_elementwise", MANY_BLOCKS)
class MapElementwise(WithScalarBody):
    """Runs a scalar region, which may branch, on each group of `pack` neighbouring elements."""

    example = _MAP
    terminator = MapElementwiseReturn
    pack: Int32

    def verify(self) -> None:
        super().verify()
        source = self.sources[0].type
        self.require(self.pack > 0 and source.size % self.pack == 0, f"pack must divide the size of {source}")
        self.require(all(shape_of(result.type) == source.shape for result in self.results), "the shape must stay")
        takes, gives = (
            [element_of(value.type) for value in values for _ in range(self.pack)]
            for values in (self.sources, self.results)
        )
        self.verify_body(takes, gives)

    def semantics(self) -> Evaluator:
        apply, pack = self.on_arrays(), self.pack

        def map_over(sources: Sequence[np.ndarray], body: ArrayBody) -> Sequence[Array]:
            arrays = np.broadcast_arrays(*sources)
            columns = apply(body, *(column for array in arrays for column in array.reshape(-1, pack).T))
            groups = (columns[start : start + pack] for start in range(0, len(columns), pack))
            return [np.stack(group, axis=-1).reshape(arrays[0].shape) for group in groups]

        return map_over
