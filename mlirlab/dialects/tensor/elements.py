"""Making a tensor, and getting at its sizes and single elements."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects import memref
from mlirlab.dialects.families.empties import empty_maker
from mlirlab.dialects.families.shapes import dimension, require_dynamic_sizes, require_indices
from mlirlab.dialects.tensor.dialect import tensor
from mlirlab.ir import (
    LANEWISE,
    MAY_FAIL,
    NEVER_FOLDED,
    PURE,
    USES_RUN,
    Array,
    ConditionallySpeculatable,
    Evaluator,
    IndexType,
    KnownValues,
    MayIgnoreContents,
    Operand,
    Operands,
    Result,
    TensorType,
    Type,
    Value,
    VectorType,
    index,
)
from mlirlab.rewrite import BufferBuilder, Bufferizable
from mlirlab.runtime import access
from mlirlab.runtime.footprints import Footprint, MemoryAccess, OperandValues
from mlirlab.runtime.interfaces import MakesEmpty, TakesTensorsOfVectors, UpdatesDestination
from mlirlab.runtime.poison import Poisoned
from mlirlab.runtime.run import Run
from mlirlab.syntax import CustomSyntax, OpState, Parser, Upgradable

MATRIX = "%t = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>"


@tensor.op("empty", PURE | USES_RUN | NEVER_FOLDED, spellings=["linalg.init_tensor"])
class Empty(CustomSyntax, Upgradable, MakesEmpty, TakesTensorsOfVectors, Bufferizable):
    """A tensor that has a shape but no defined contents, to serve as the `outs` of another op."""

    syntax = "($sizes) attr-dict : type($result)"
    example = """
        %c3 = arith.constant 3 : index
        %empty = tensor.empty(%c3) : tensor<2x?xf32>
        %one = arith.constant 1.0 : f32
        %ones = linalg.fill ins(%one : f32) outs(%empty : tensor<2x?xf32>) -> tensor<2x?xf32>
    """
    sizes: Operands[IndexType]
    result: Result[TensorType]

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        if state.spelling == cls.name:
            return super().parse(parser, state)
        sizes = parser.bracketed("[", parser.index_or_operand, "]")
        state.attributes.update(parser.dictionary())
        parser.expect(":")
        state.fields["sizes"], state.types = [size for size in sizes if isinstance(size, Value)], [parser.type()]

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.attributes.pop("static_sizes", None)

    def verify(self) -> None:
        require_dynamic_sizes(self, self.result.type, self.sizes)

    def bufferize(self, build: BufferBuilder) -> Value:
        return build.allocate(self.result.type, self.sizes)

    def semantics(self) -> Evaluator:
        return empty_maker(self)


@tensor.op("dim", PURE | MAY_FAIL)
class Dim(MayIgnoreContents, ConditionallySpeculatable, TakesTensorsOfVectors, Bufferizable):
    """The size of one dimension."""

    syntax = "attr-dict $source, $index : type($source)"
    example = f"""
        {MATRIX}
        %c1 = arith.constant 1 : index
        %columns = tensor.dim %t, %c1 : tensor<2x3xi32>
    """
    source: Operand[TensorType]
    index: Operand[IndexType]
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def ignores_contents(self, value: Value) -> bool:
        return True

    def is_speculatable(self, known: KnownValues) -> bool:
        axis = known(self.index)
        return axis is not None and 0 <= int(axis) < self.source.type.rank

    def bufferize(self, build: BufferBuilder) -> Value:
        return build(memref.Dim, build.buffer(self.source), self.index)

    def semantics(self) -> Evaluator:
        type = self.source.type
        if isinstance(type.element, VectorType):
            first_lanes = (..., *[0] * type.element.rank)
            return lambda source, axis: dimension(source[first_lanes], axis)
        return dimension


@tensor.op("extract", PURE | MAY_FAIL | LANEWISE | USES_RUN)
class Extract(MemoryAccess, TakesTensorsOfVectors, Bufferizable):
    """Reads one element."""

    syntax = "$source[$indices] attr-dict : type($source)"
    example = f"""
        {MATRIX}
        %c1 = arith.constant 1 : index
        %five = tensor.extract %t[%c1, %c1] : tensor<2x3xi32>
    """
    source: Operand[TensorType]
    indices: Operands[IndexType]
    result: Result

    def infer(self) -> Type:
        return self.source.type.element

    def verify(self) -> None:
        require_indices(self, self.source.type, self.indices)

    def read_operands(self) -> Sequence[Value]:
        return [self.source]

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        return [Footprint(operand, given.indices(self.indices), given.active)]

    def bufferize(self, build: BufferBuilder) -> Value:
        return build(memref.Load, build.buffer(self.source), self.indices)

    def semantics(self) -> Evaluator:
        def extract_vector(run: Run, source: Array, indices: tuple[Array, ...]) -> Array | Poisoned:
            vector = access.read(run, self, source, indices)
            return vector if isinstance(vector, Poisoned) else vector.copy()  # the tensor may be updated in place

        if isinstance(self.result.type, VectorType):
            return extract_vector
        return lambda run, source, indices: access.read(run, self, source, indices)


@tensor.op("insert", PURE | MAY_FAIL)
class Insert(UpdatesDestination, MemoryAccess, TakesTensorsOfVectors, Bufferizable):
    """A copy of the destination with one element replaced."""

    syntax = "$scalar into $dest[$indices] attr-dict : type($dest)"
    example = f"""
        {MATRIX}
        %c1 = arith.constant 1 : index
        %zero = arith.constant 0 : i32
        %changed = tensor.insert %zero into %t[%c1, %c1] : tensor<2x3xi32>
    """
    scalar: Operand
    dest: Operand[TensorType]
    indices: Operands[IndexType]
    result: Result[TensorType]

    def infer(self) -> Type:
        return self.dest.type

    def verify(self) -> None:
        self.require_types([self.scalar], [self.dest.type.element], "the element")
        require_indices(self, self.dest.type, self.indices)

    def written_operands(self) -> Sequence[Value]:
        return [self.dest]

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        return [Footprint(operand, given.indices(self.indices))]

    def bufferize(self, build: BufferBuilder) -> Sequence[Value]:
        build.op(memref.Store, self.scalar, build.destinations[0], self.indices)
        return build.destinations

    def semantics(self) -> Evaluator:
        def insert(scalar: Array, dest: np.ndarray, indices: tuple[Array, ...]) -> np.ndarray:
            access.write(dest, indices, scalar)
            return dest

        return insert
