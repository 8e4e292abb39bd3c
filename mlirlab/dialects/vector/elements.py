"""Taking elements and slices out of a vector, and putting them in."""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import plural
from mlirlab.dialects.vector.dialect import MATRIX, ROW, vector, vector_or_scalar
from mlirlab.ir import (
    MAY_FAIL,
    PURE,
    USES_RUN,
    Array,
    Evaluator,
    IndexType,
    IntegerType,
    IntList,
    Mixed,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    ScalarType,
    Type,
    Value,
    VectorType,
    scalar_of,
    shape_of,
)
from mlirlab.runtime import access
from mlirlab.runtime.interfaces import MovesElements, UpdatesDestination
from mlirlab.runtime.memory import Index
from mlirlab.runtime.numerics import wrap
from mlirlab.syntax import OpState, Upgradable


class AtPosition(Upgradable):
    """The position indexes the leading dimensions of a vector."""

    position: Mixed

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.rename("position", "static_position")

    def part_of(self, whole: VectorType) -> Type:
        count = len(self.position)
        self.require(count <= whole.rank, f"{whole} takes at most {plural(whole.rank, 'index', 'indices')}")
        for axis, (at, size) in enumerate(zip(self.position, whole.shape)):
            # -1 asks for poison.
            inside = isinstance(at, Value) or -1 <= at < size
            self.require(inside, f"the index {at} is out of bounds for dimension {axis} of {whole}")
        return vector_or_scalar(whole.shape[count:], whole.element)


@vector.op("extract", PURE | MAY_FAIL | USES_RUN)
class Extract(AtPosition, MovesElements):
    """The element, or the smaller vector, at a position."""

    syntax = "$source[$position] attr-dict : type($result) from type($source)"
    other_syntax = ("$source[$position] attr-dict : type($source)",)
    example = f"""
        {MATRIX}
        %second_row = vector.extract %m[1] : vector<3xf32> from vector<2x3xf32>
    """
    operand_order = ("source",)
    source: Operand[VectorType]
    result: Result

    def infer(self) -> Type:
        return self.part_of(self.source.type)

    def semantics(self) -> Evaluator:
        return lambda run, source, position: access.read(run, self, source, position)


@vector.op("insert", PURE | MAY_FAIL)
class Insert(AtPosition, UpdatesDestination):
    """A copy of the destination with the element, or the smaller vector, at a position replaced."""

    syntax = "$source, $dest [$position] attr-dict : type($source) into type($dest)"
    example = f"""
        {MATRIX}
        %zero = arith.constant 0.0 : f32
        %changed = vector.insert %zero, %m [1, 2] : f32 into vector<2x3xf32>
    """
    operand_order = ("source", "dest")
    source: Operand
    dest: Operand[VectorType]
    result: Result[VectorType]

    def infer(self) -> Type:
        return self.dest.type

    def verify(self) -> None:
        self.require_types([self.source], [self.part_of(self.dest.type)], "what it inserts at this position")

    def semantics(self) -> Evaluator:
        def insert(source: Array, dest: Array, position: tuple[Index, ...]) -> Array:
            access.write(dest, position, source)
            return dest

        return insert


class StridedSlice(Op):
    traits = PURE
    offsets: IntList
    strides: IntList

    def verify_window(self, sizes: Sequence[int], whole: VectorType) -> None:
        self.require(set(self.strides) <= {1}, f"every stride must be 1, found {list(self.strides)}")
        for axis, (offset, size, extent) in enumerate(zip(self.offsets, sizes, whole.shape)):
            message = f"along dimension {axis}, {size} elements from {offset} on do not fit in {whole}"
            self.require(size > 0 and 0 <= offset <= extent - size, message)


@vector.op("extract_strided_slice")
class ExtractStridedSlice(StridedSlice, MovesElements):
    """The window with these offsets and sizes. Dimensions that the lists leave out are taken whole."""

    syntax = "$source attr-dict : type($source) to type($result)"
    other_syntax = (
        "$source offsets = $offsets, sizes = $sizes, strides = $strides attr-dict : type($source) to type($result)",
    )
    example = f"""
        {MATRIX}
        %right = vector.extract_strided_slice %m {{offsets = [0, 1], sizes = [2, 2], strides = [1, 1]}}
            : vector<2x3xf32> to vector<2x2xf32>
    """
    source: Operand[VectorType]
    sizes: IntList
    result: Result[VectorType]

    def infer(self) -> Type:
        whole = self.source.type
        fit = len(self.offsets) == len(self.sizes) == len(self.strides) <= whole.rank
        self.require(fit, f"offsets, sizes and strides must have one length, of at most {whole.rank}")
        self.verify_window(self.sizes, whole)
        return whole.with_shape(self.sizes + whole.shape[len(self.sizes) :])

    def semantics(self) -> Evaluator:
        window = tuple(slice(offset, offset + size) for offset, size in zip(self.offsets, self.sizes))
        return lambda source: source[window]


@vector.op("insert_strided_slice")
class InsertStridedSlice(StridedSlice, UpdatesDestination):
    """A copy of the destination with one window replaced. A source of lower rank fills its last dimensions."""

    syntax = "$source, $dest attr-dict : type($source) into type($dest)"
    other_syntax = ("$source, $dest offsets = $offsets, strides = $strides attr-dict : type($source) into type($dest)",)
    example = f"""
        {MATRIX}
        %zeros = arith.constant dense<0.0> : vector<2xf32>
        %changed = vector.insert_strided_slice %zeros, %m {{offsets = [1, 1], strides = [1]}}
            : vector<2xf32> into vector<2x3xf32>
    """
    source: Operand[VectorType]
    dest: Operand[VectorType]
    result: Result[VectorType]

    @property
    def sizes(self) -> tuple[int, ...]:
        return (1,) * (self.dest.type.rank - self.source.type.rank) + self.source.type.shape

    def infer(self) -> Type:
        return self.dest.type

    def verify(self) -> None:
        part, whole = self.source.type, self.dest.type
        self.require(part.element == whole.element and part.rank <= whole.rank, f"{part} cannot be part of {whole}")
        self.require(len(self.offsets) == whole.rank, f"expected {plural(whole.rank, 'offset')} for {whole}")
        self.require(len(self.strides) == part.rank, f"expected {plural(part.rank, 'stride')} for {part}")
        self.verify_window(self.sizes, whole)

    def semantics(self) -> Evaluator:
        window = tuple(slice(offset, offset + size) for offset, size in zip(self.offsets, self.sizes))

        def insert(source: np.ndarray, dest: np.ndarray) -> np.ndarray:
            dest[window] = source
            return dest

        return insert


@vector.op("from_elements", PURE)
class FromElements(Op):
    """A vector of these scalars, in row-major order."""

    syntax = "$elements attr-dict : type($result)"
    example = """
        %a = arith.constant 1 : i32
        %b = arith.constant 2 : i32
        %v = vector.from_elements %a, %b, %b, %a : vector<2x2xi32>
    """
    elements: Operands[ScalarType]
    result: Result[VectorType]

    def verify(self) -> None:
        type, count = self.result.type, len(self.elements)
        self.require(count == type.size, f"{type} needs {plural(type.size, 'element')}, found {count}")
        self.require_types(self.elements, [type.element] * count, "the elements")

    def semantics(self) -> Evaluator:
        type = self.result.type
        return lambda elements: np.array(elements, type.dtype).reshape(type.shape)


@vector.op("to_elements", PURE)
class ToElements(Op):
    """Each element of a vector as a scalar, in row-major order."""

    syntax = "$source attr-dict : type($source)"
    example = f"""
        {ROW}
        %elements:4 = vector.to_elements %row : vector<4xf32>
    """
    source: Operand[VectorType]
    elements: Results[ScalarType]

    def infer(self) -> list[Type]:
        self.require(self.source.type.size < 1 << 16, f"{self.source.type} has too many elements to name")
        return [self.source.type.element] * self.source.type.size

    def semantics(self) -> Evaluator:
        return lambda source: tuple(np.ravel(source))


@vector.op("step", PURE)
class Step(Op):
    """The vector 0, 1, 2 and so on."""

    syntax = "attr-dict : type($result)"
    example = "%lanes = vector.step : vector<4xindex>"
    result: Result[VectorType]

    def verify(self) -> None:
        type = self.result.type
        counts = len(shape_of(type)) == 1 and isinstance(type.element, IndexType | IntegerType)
        self.require(counts, f"expected a 1-D vector of index, found {type}")

    def semantics(self) -> Evaluator:
        lanes = wrap(scalar_of(self.result.type))(np.arange(self.result.type.size))
        lanes.flags.writeable = False
        return lambda: lanes
