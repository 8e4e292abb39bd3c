"""Ops that are no single loop nest, but come apart into several simpler ops."""

from collections.abc import Callable, Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import arith, tensor
from mlirlab.dialects.families.destinations import OnTensorsOrBuffers
from mlirlab.dialects.linalg.building import filled, generic
from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.primitives import Transpose
from mlirlab.ir import (
    AffineMap,
    Array,
    Evaluator,
    FloatType,
    Int,
    MayIgnoreContents,
    MemRefType,
    Op,
    Operand,
    Results,
    TensorType,
    Type,
    Value,
    element_of,
    scalar_of,
)
from mlirlab.ir.types import shapes_agree
from mlirlab.rewrite import Bufferizable, Builder, Tile, Tileable, Window
from mlirlab.runtime import numerics
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.values import RuntimeValue


class Composite(OnTensorsOrBuffers, MayIgnoreContents):
    """It replaces all the contents of `dest`: in place if that is a memref, or else in its result."""

    source: Operand[TensorType | MemRefType]
    dest: Operand[TensorType | MemRefType]
    destination_field = "dest"
    outputs: Results[TensorType]

    def decompose(self, build: Builder) -> Value:
        """On tensors: build the same result from simpler ops."""
        raise NotImplementedError

    def infer(self) -> list[Type]:
        return [self.dest.type] if isinstance(self.dest.type, TensorType) else []

    def verify(self) -> None:
        source, dest = self.source.type, self.dest.type
        self.require(source.ranked and dest.ranked, "its operands must have a rank")
        self.require(source.element == dest.element, f"{source} and {dest} must have the same element type")

    def ignores_contents(self, value: Value) -> bool:
        return value is self.dest and value is not self.source

    def evaluator_for(self, compute: Callable[..., Array]) -> Evaluator:
        """`compute(source, shape, ...)` gives the contents of a destination of that shape, from the other operands."""

        def evaluate(source: Array | MemRef, dest: Array | MemRef, *others: RuntimeValue) -> Sequence[Array]:
            contents = compute(source.array if isinstance(source, MemRef) else source, dest.shape, *others)
            if contents.shape != dest.shape:
                raise MLIRError(f"the result has the shape {list(contents.shape)}, but outs has {list(dest.shape)}")
            if isinstance(dest, MemRef):
                dest.part_to_write(...)[...] = contents
                return ()
            return [np.array(contents) if isinstance(source, MemRef) else contents]

        return evaluate


def transposed(build: Builder, source: Value, permutation: Sequence[int], dest: Value | None = None) -> Value:
    """Build a `linalg.transpose`, into a new tensor unless `dest` is given."""
    if dest is None:
        sizes = [tensor.size_of(build, source, axis) for axis in permutation]
        dest = tensor.empty(build, sizes, element_of(source.type))
    return build(Transpose, [source], [dest], permutation=permutation)


@linalg.op("softmax")
class Softmax(Composite, Tileable, Bufferizable):
    """Along one dimension, `exp(x - max(x))` divided by its sum."""

    syntax = "attr-dict dimension($dimension) ins($source : type($source)) outs($dest : type($dest)) Arrow($results)"
    example = """
        %x = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
        %empty = tensor.empty() : tensor<2x3xf32>
        %shares = linalg.softmax dimension(1) ins(%x : tensor<2x3xf32>)
            outs(%empty : tensor<2x3xf32>) -> tensor<2x3xf32>
    """
    dimension: Int

    def verify(self) -> None:
        super().verify()
        source, dest = self.source.type, self.dest.type
        self.require(shapes_agree(source.shape, dest.shape), f"{source} and {dest} must have the same shape")
        self.require(0 <= self.dimension < source.rank, f"{source} has no dimension {self.dimension}")
        self.require(isinstance(source.element, FloatType), f"expected floats, found {source}")

    def semantics(self) -> Evaluator:
        return self.evaluator_for(self._shares)

    def _shares(self, source: Array, shape: tuple[int, ...]) -> Array:
        if not source.size:
            return source
        axis, exp = self.dimension, numerics.widened(np.exp, scalar_of(self.source.type))
        powers = exp(source - np.fmax.reduce(source, axis, keepdims=True))
        return powers / np.add.accumulate(powers, axis, powers.dtype).take([-1], axis)  # added in order

    def iteration_domain(self, build: Builder) -> Sequence[int | Value]:
        return tensor.sizes_of(build, self.dest)

    def iterator_kinds(self) -> list[str]:
        return ["reduction" if axis == self.dimension else "parallel" for axis in range(self.dest.type.rank)]

    def operand_window(self, build: Builder, position: int, tile: Tile) -> Window:
        return tile

    def tile_producing(self, result: Value, window: Window) -> Tile:
        return window

    def tiling_obstacle(self, loop: int) -> str | None:
        if loop == self.dimension:
            return "each element of a softmax depends on its whole row"
        return super().tiling_obstacle(loop)

    def decompose(self, build: Builder) -> Value:
        source, element = self.source, self.source.type.element
        rank = source.type.rank
        others = [axis for axis in range(rank) if axis != self.dimension]
        whole, row = AffineMap.identity(rank), AffineMap.projection(rank, others)
        row_sizes = [tensor.size_of(build, source, axis) for axis in others]

        def reduced(values: Value, combiner: type[Op], start: float) -> Value:
            init = filled(build, row_sizes, arith.constant(build, start, element))
            return generic(build, [values], [init], [whole, row], lambda b, x, total: b(combiner, x, total)).result

        def combined(values: Value, per_row: Value, body: Callable[..., Value]) -> Value:
            return generic(build, [values, per_row], [self.dest], [whole, row, whole], body).result

        greatest = reduced(source, arith.MaxNumF, -np.inf)
        powers = combined(source, greatest, lambda b, x, most, _: b("math.exp", b(arith.SubF, x, most)))
        return combined(powers, reduced(powers, arith.AddF, 0), lambda b, x, total, _: b(arith.DivF, x, total))
