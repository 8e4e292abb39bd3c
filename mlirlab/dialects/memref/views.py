"""Views: new offsets, sizes and strides for the same buffer. No element moves."""

import math
from collections.abc import Sequence
from itertools import combinations

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.families.shapes import filled_in, require_dynamic_sizes
from mlirlab.dialects.families.slices import WINDOW, Windowed, static
from mlirlab.dialects.memref.dialect import MATRIX, memref
from mlirlab.dialects.memref.layouts import Layout, follows_from, is_strided, known_sizes
from mlirlab.ir import (
    MAY_FAIL,
    MOVES_DATA,
    PURE,
    READS,
    Evaluator,
    IndexType,
    IntegerType,
    Map,
    MemRefType,
    Mixed,
    Op,
    Operand,
    Operands,
    Result,
    Shape,
    Type,
    Value,
    i8,
    shape_of,
)
from mlirlab.ir.types import plus, times
from mlirlab.runtime.footprints import MemoryAccess
from mlirlab.runtime.memory import MemRef
from mlirlab.syntax import Directive, OpState, Parser, Printer

TYPES = "attr-dict : type($source) to type($result)"


def _window(whole: Layout, offsets: Sequence[int], sizes: Sequence[int], steps: Sequence[int]) -> Layout:
    start = whole.offset
    for offset, stride in zip(offsets, whole.strides):
        if offset and stride:
            start = plus(start, times(offset, stride))
    return Layout(start, tuple(sizes), tuple(map(times, steps, whole.strides)))


def subview_type(source: MemRefType, offsets: Mixed, sizes: Mixed, strides: Mixed, kept: Sequence[int]) -> MemRefType:
    """The type of a subview that has only the dimensions in `kept`."""
    return _window(Layout.of_type(source), *map(static, (offsets, sizes, strides))).only(kept).as_type(source)


class Viewing(Op):
    traits = PURE | MAY_FAIL
    operand_order = ("source",)
    source: Operand[MemRefType]
    result: Result[MemRefType]

    def require_same_elements(self) -> None:
        source, result = self.source.type, self.result.type
        self.require(source.element == result.element, f"{source} and {result} must hold the same element type")


@memref.op("subview")
class SubView(Viewing, Windowed):
    """The window with these offsets, sizes and strides. Its type records where in the buffer it lies."""

    syntax = f"$source{WINDOW} {TYPES}"
    example = f"""{MATRIX}
%corner = memref.subview %m[2, 3] [2, 3] [1, 1] : memref<4x6xf32> to memref<2x3xf32, strided<[6, 1], offset: 15>>"""

    def _type_with(self, kept: Sequence[int]) -> MemRefType:
        return subview_type(self.source.type, self.offsets, self.sizes, self.strides, kept)

    def infer(self) -> Type | None:
        return None if self.results else self._type_with(range(len(self.sizes)))

    @property
    def kept(self) -> Sequence[int] | None:
        """The dimensions that the result has. Where several have size 1, the strides tell which were dropped."""
        axes, written = range(len(self.sizes)), Layout.of_type(self.result.type)
        whole = Layout.of_type(self._type_with(axes))
        units = [axis for axis in axes if whole.sizes[axis] == 1]
        for dropped in combinations(units, len(axes) - len(written.sizes)):
            kept = [axis for axis in axes if axis not in dropped]
            if follows_from(written, whole.only(kept)):
                return kept
        return None

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        self.verify_window(source, result)
        self.verify_bounds(source)
        if self.kept is None:
            raise self.error(
                f"expected the result type {self._type_with(self.kept_dims(result))}, found {result}",
                hint="a view shares the buffer of its source, so its type must say where its elements lie there",
            )

    def semantics(self) -> Evaluator:
        kept = self.kept or ()

        def subview(source: MemRef, offsets: Shape, sizes: Shape, steps: Shape) -> MemRef:
            window = _window(Layout.of(source), [*map(int, offsets)], known_sizes(sizes), [*map(int, steps)])
            return source.window(*window.only(kept))

        return subview


@memref.op("reinterpret_cast")
class ReinterpretCast(Viewing, Windowed):
    """Any layout over the same buffer. The offset counts from the start of the buffer, not of the source."""

    syntax = f"$source to offset: [$offsets], sizes: [$sizes], strides: [$strides] {TYPES}"
    example = f"""{MATRIX}
%diagonal = memref.reinterpret_cast %m to offset: [0], sizes: [4], strides: [7]
    : memref<4x6xf32> to memref<4xf32, strided<[7]>>"""

    def _given(self) -> Layout:
        self.require(len(self.offsets) == 1, f"expected one offset, found {len(self.offsets)}")
        self.require(len(self.sizes) == len(self.strides), "there must be as many strides as sizes")
        return Layout(static(self.offsets)[0], static(self.sizes), static(self.strides))

    def infer(self) -> Type | None:
        return None if self.results else self._given().as_type(self.source.type)

    def verify(self) -> None:
        self.require_same_elements()
        given, result = self._given(), self.result.type
        if not (is_strided(result) and given.agrees_with(Layout.of_type(result))):
            raise self.error(f"expected the result type {given.as_type(result)}, found {result}")

    def semantics(self) -> Evaluator:
        type = self.result.type
        written = Layout.of_type(type)

        def reinterpret(source: MemRef, offsets: Shape, sizes: Shape, strides: Shape) -> MemRef:
            layout = Layout(int(offsets[0]), known_sizes(sizes), tuple(map(int, strides)))
            if not layout.agrees_with(written):
                layout.require_type(type)
            return source.window(*layout)

        return reinterpret


class BareMap(Directive["Transpose"]):
    """`(i, j) -> (j, i)`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        location, inputs = parser.at(parser.start), parser.enclosed("(")
        parser.expect("->")
        text = f"affine_map<{inputs} -> {parser.enclosed('(')}>"
        state.fields[self.names[0]] = parser.attributes.attribute(text, location)

    def print(self, printer: Printer, op: "Transpose") -> None:
        printer.write(str(op.permutation).removeprefix("affine_map<")[:-1])


@memref.op("transpose")
class Transpose(Viewing):
    """The same elements with the dimensions in another order. Only the sizes and strides move."""

    syntax = f"$source BareMap($permutation) {TYPES}"
    example = f"""{MATRIX}
%t = memref.transpose %m (i, j) -> (j, i) : memref<4x6xf32> to memref<6x4xf32, strided<[1, 6]>>"""
    permutation: Map

    @property
    def order(self) -> list[int]:
        return [axis for axis in self.permutation.plain_dims if axis is not None]

    def verify(self) -> None:
        source, result, map = self.source.type, self.result.type, self.permutation
        self.require_same_elements()
        self.require(map.is_permutation and map.dim_count == source.rank, f"{map} must name each dimension once")
        derived = Layout.of_type(source).only(self.order)
        if not follows_from(Layout.of_type(result), derived):
            raise self.error(f"expected the result type {derived.as_type(source)}, found {result}")

    def semantics(self) -> Evaluator:
        order = self.order
        return lambda source: source.window(*Layout.of(source).only(order))


@memref.op("reshape", MOVES_DATA)
class Reshape(Viewing, MemoryAccess):
    """The same elements in row-major order, under a shape that is read from another memref."""

    traits = READS | MAY_FAIL
    syntax = "$source($shape) attr-dict : functional-type"
    example = """
        memref.global "private" constant @shape : memref<2xindex> = dense<[3, 2]>
        memref.global "private" @flat : memref<6xf32> = dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]>
        func.func @main() -> memref<?x?xf32> {
          %flat = memref.get_global @flat : memref<6xf32>
          %shape = memref.get_global @shape : memref<2xindex>
          %m = memref.reshape %flat(%shape) : (memref<6xf32>, memref<2xindex>) -> memref<?x?xf32>
          return %m : memref<?x?xf32>
        }
    """
    shape: Operand[MemRefType]

    def verify(self) -> None:
        shape, result = self.shape.type, self.result.type
        self.require_same_elements()
        self.require(self.source.type.layout is result.layout is None, "neither memref may have a layout")
        is_list = shape.rank == 1 and isinstance(shape.element, IntegerType | IndexType)
        self.require(is_list, f"the shape must be a list of integers, but it is {shape}")
        if result.ranked:
            self.require(shape.shape == (result.rank,), f"{result} needs {plural(result.rank, 'size')}, found {shape}")

    def read_operands(self) -> Sequence[Value]:
        return [self.shape]

    def semantics(self) -> Evaluator:
        type = self.result.type

        def reshape(source: MemRef, shape: MemRef) -> MemRef:
            old = Layout.of(source)
            new = Layout.packed(known_sizes(shape.array.tolist()), old.offset)
            if math.prod(new.sizes) != math.prod(old.sizes) or not old.is_packed:
                raise MLIRError(f"{source} cannot be given the shape {list(new.sizes)}")
            new.require_type(type)
            return source.window(*new)

        return reshape


@memref.op("view")
class View(Viewing):
    """Reads part of a buffer of bytes as a memref of another element type."""

    syntax = f"$source[$byte_shift][$sizes] {TYPES}"
    example = """
        %bytes = memref.alloc() : memref<64xi8>
        %c16 = arith.constant 16 : index
        %floats = memref.view %bytes[%c16][] : memref<64xi8> to memref<3x4xf32>
    """
    byte_shift: Operand[IndexType]
    sizes: Operands[IndexType]

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        self.require(source.rank == 1 and source.element == i8, f"expected a list of i8, found {source}")
        self.require(source.layout is result.layout is None, "neither memref may have a layout")
        require_dynamic_sizes(self, result, self.sizes)

    def semantics(self) -> Evaluator:
        type = self.result.type

        def view(source: MemRef, shift: int, sizes: Shape) -> MemRef:
            shape = known_sizes(filled_in(type.shape, sizes))
            end = int(shift) + math.prod(shape) * type.dtype.itemsize
            if shift < 0 or end > source.shape[0]:
                raise MLIRError(f"it needs the bytes from {shift} to {end}, but there are {source.shape[0]}")
            elements = source.array[shift:end].view(type.dtype.base).reshape(-1, *shape_of(type.element))
            return MemRef(elements, *Layout.packed(shape), source.allocation)

        return view
