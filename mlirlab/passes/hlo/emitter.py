"""Building scalar arithmetic, and the linalg and scf ops that hold it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar, overload

from mlirlab.dialects import arith, linalg, scf, tensor
from mlirlab.dialects import complex as complex_ops
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.builtin import UnrealizedConversionCast
from mlirlab.dialects.families.slices import static
from mlirlab.dialects.stablehlo.arithmetic import BOOLEAN, FLOAT, INTEGER, kind_of
from mlirlab.dialects.stablehlo.elementwise import Binary
from mlirlab.ir import (
    COMMUTATIVE,
    DYNAMIC,
    AffineMap,
    Array,
    ComplexType,
    IntegerType,
    Op,
    Region,
    ScalarType,
    TensorType,
    Type,
    Value,
    index,
    like,
    shape_of,
)
from mlirlab.ir.attributes import constant_attribute
from mlirlab.ir.bits import from_integers, is_unsigned
from mlirlab.ir.types import scalar_of
from mlirlab.passes.hlo.operators import Operators
from mlirlab.rewrite import Builder, Decline, constant_of, integer_of


class _Instructions(NamedTuple):
    """What one StableHLO op is on each kind of number."""

    on_floats: type[Op] | None
    on_signed: type[Op]
    on_unsigned: type[Op]
    on_complex: type[Op] | None = None


_BINARY: dict[type[Binary], _Instructions] = {
    hlo.Add: _Instructions(arith.AddF, arith.AddI, arith.AddI, complex_ops.Add),
    hlo.Subtract: _Instructions(arith.SubF, arith.SubI, arith.SubI, complex_ops.Sub),
    hlo.Mul: _Instructions(arith.MulF, arith.MulI, arith.MulI, complex_ops.Mul),
    hlo.Div: _Instructions(arith.DivF, arith.DivSI, arith.DivUI, complex_ops.Div),
    hlo.Rem: _Instructions(arith.RemF, arith.RemSI, arith.RemUI),
    hlo.Max: _Instructions(arith.MaximumF, arith.MaxSI, arith.MaxUI),
    hlo.Min: _Instructions(arith.MinimumF, arith.MinSI, arith.MinUI),
    hlo.And: _Instructions(None, arith.AndI, arith.AndI),
    hlo.Or: _Instructions(None, arith.OrI, arith.OrI),
    hlo.Xor: _Instructions(None, arith.XOrI, arith.XOrI),
}
_ON_BOOLEANS: dict[type[Binary], type[Binary]] = {hlo.Add: hlo.Or, hlo.Mul: hlo.And}
_NEUTRAL: dict[type[Binary], int] = {hlo.Add: 0, hlo.Subtract: 0, hlo.Mul: 1, hlo.Div: 1}  # as the right operand


def _instruction(op: type[Binary], element: ScalarType) -> type[Op]:
    kind = kind_of(element)
    choices = _BINARY[_ON_BOOLEANS.get(op, op) if kind == BOOLEAN else op]
    if kind in (BOOLEAN, INTEGER):
        return choices.on_unsigned if is_unsigned(element) else choices.on_signed
    chosen = choices.on_floats if kind == FLOAT else choices.on_complex
    if chosen is None:
        raise Decline(f"no scalar op does what {op.name} does to {element}")
    return chosen


def signless(element: ScalarType) -> ScalarType:
    return IntegerType(element.width) if isinstance(element, IntegerType) else element


class Number(Operators):
    """A scalar. arith takes only signless integers, so `value` is signless, and `element` says how to read it.

    Tensors keep their `ui32`: the casts stand inside the bodies, where they change no signature and hinder no fusion.
    """

    def __init__(self, emit: Emitter, value: Value, element: ScalarType) -> None:
        self.emit, self.value, self.element, self.kind = emit, value, element, kind_of(element)

    @property
    def stored(self) -> Value:
        """The value as an element of a tensor."""
        return self.emit.recast(self.value, self.element)

    def like(self, number: Number | float) -> Number:
        return number if isinstance(number, Number) else self.emit.constant(number, self.element)

    def apply(
        self, op: type[Op], *others: Number | float, element: ScalarType | None = None, **fields: object
    ) -> Number:
        """An op on this and other numbers. `element` is the type of the result, if that is not the op's to infer."""
        operands = [self.like(other).value for other in others]
        value = self.emit.build(op, self.value, *operands, type=self.emit.typed(element) if element else None, **fields)
        if element is None:
            element = self.element if value.type == self.value.type else scalar_of(value.type)
        return Number(self.emit, value, element)

    def binary(self, op: type[Binary], lhs: Number | float, rhs: Number | float) -> Number:
        neutral = _NEUTRAL.get(op) if self.kind == INTEGER else None  # index arithmetic is full of `+ 0` and `* 1`
        if rhs == neutral or (lhs == neutral and op.traits & COMMUTATIVE):
            return self
        return self.like(lhs).apply(_instruction(op, self.element), rhs)

    def compare(self, direction: str, other: Number | float) -> Number:
        relation = direction.lower()
        if self.kind == FLOAT:
            return self.apply(arith.CmpF, other, predicate="une" if relation == "ne" else f"o{relation}")
        if relation not in ("eq", "ne"):
            relation = f"u{relation}" if is_unsigned(self.element) else f"s{relation}"
        return self.apply(arith.CmpI, other, predicate=relation)

    def choose(self, if_true: Number | float, if_false: Number | float) -> Number:
        """One of the two must be a `Number`, which gives the other its type."""
        model = next(choice for choice in (if_true, if_false) if isinstance(choice, Number))
        return self.apply(arith.Select, model.like(if_true), model.like(if_false), element=model.element)

    def cast(self, element: ScalarType) -> Number:
        """arith's conversion between real types."""
        reads_unsigned = is_unsigned(element if self.kind == FLOAT else self.element)
        return Number(self.emit, arith.convert(self.emit.build, self.value, signless(element), reads_unsigned), element)

    def read_as(self, element: ScalarType) -> Number:
        """The same bits."""
        if signless(element) == scalar_of(self.value.type):
            return Number(self.emit, self.value, element)
        return self.apply(arith.Bitcast, element=element)

    def __floordiv__(self, other: Size) -> Number:
        """For sizes, which are never negative."""
        return self / other

    def __rfloordiv__(self, other: int) -> Number:
        return other / self

    def __mod__(self, other: Size) -> Number:
        return self.binary(hlo.Rem, self, other)


Size = int | Number
"""A size or an index. Python's operators work on both kinds, and build IR only for one that is not known yet."""
Yielded = TypeVar("Yielded")
Filler = Callable[..., Value | Sequence[Value] | None]
"""Takes the arguments of a region, builds its ops, and returns what it yields."""


@overload
def greater(a: Number, b: Size) -> Number: ...
@overload
def greater(a: Size, b: Size) -> Size: ...
def greater(a: Size, b: Size) -> Size:
    if isinstance(a, Number):
        return a.binary(hlo.Max, a, b)
    return b.binary(hlo.Max, a, b) if isinstance(b, Number) else max(a, b)


@overload
def lesser(a: Number, b: Size) -> Number: ...
@overload
def lesser(a: Size, b: Size) -> Size: ...
def lesser(a: Size, b: Size) -> Size:
    if isinstance(a, Number):
        return a.binary(hlo.Min, a, b)
    return b.binary(hlo.Min, a, b) if isinstance(b, Number) else min(a, b)


def product(sizes: Iterable[Size]) -> Size:
    total: Size = 1
    for size in sizes:
        total = total * size
    return total


def rank_of(value: Value) -> int:
    return len(shape_of(value.type))


def plain(sizes: Sequence[Size]) -> list[tensor.Size]:
    return [size.value if isinstance(size, Number) else size for size in sizes]


def refined(sizes: Sequence[Size], type: Type) -> list[Size]:
    """With a number wherever the type has one."""
    return [size if known == DYNAMIC else known for size, known in zip(sizes, shape_of(type))]


class Emitter:
    """`build` follows the region being filled, so numbers from outside can be used inside.

    If `model` is a vector type, each number is a vector of that shape.
    """

    def __init__(self, build: Builder, model: Type = index) -> None:
        self.build, self.model = build, model

    # Scalars.

    def typed(self, element: ScalarType) -> Type:
        return like(self.model, signless(element))

    def recast(self, value: Value, element: Type) -> Value:
        if value.type == element:
            return value
        if isinstance(value.owner, UnrealizedConversionCast) and value.owner.operands[0].type == element:
            return value.owner.operands[0]
        return self.build(UnrealizedConversionCast, [value], type=element)

    def number(self, value: Value) -> Number:
        element = scalar_of(value.type)
        return Number(self, self.recast(value, like(value.type, signless(element))), element)

    def constant(self, number: Array | float, element: ScalarType = index) -> Number:
        if isinstance(element, ComplexType):
            parts = tuple(constant_attribute(part, element.part) for part in (number.real, number.imag))
            return Number(self, self.build(complex_ops.Constant, value=parts, type=element), element)
        if kind_of(element) != FLOAT:
            number = from_integers([int(number)], signless(element))[0]
        return Number(self, arith.constant(self.build, number, self.typed(element)), element)

    def index(self, size: Size) -> Number:
        return size if isinstance(size, Number) else self.constant(size)

    def extract(self, source: Value, indices: Sequence[Size] = ()) -> Number:
        if not indices and (known := constant_of(source)) is not None:
            return self.constant(known[()], scalar_of(source.type))
        return self.number(self.build(tensor.Extract, source, [self.index(at).value for at in indices]))

    def only_element(self, source: Value) -> Number:
        """Of a tensor of any rank that holds just one."""
        if (known := constant_of(source)) is not None:
            return self.constant(known.flat[0], scalar_of(source.type))
        return self.extract(source, [0] * rank_of(source))

    def insert(self, number: Number, dest: Value, indices: Sequence[Size]) -> Value:
        return self.build(tensor.Insert, number.stored, dest, [self.index(at).value for at in indices])

    # Sizes.

    def numbers(self, sizes: Sequence[tensor.Size]) -> list[Size]:
        return [self.number(size) if isinstance(size, Value) else size for size in sizes]

    def sizes(self, source: Value) -> list[Size]:
        return self.numbers(tensor.sizes_of(self.build, source))

    def listed(self, source: Value, count: int) -> list[Size]:
        """The entries of a tensor of sizes."""
        if (known := constant_of(source)) is not None:
            return known.tolist()
        if isinstance(source.owner, tensor.FromElements):
            entries = [self.number(element) for element in source.owner.operands]
        else:
            entries = [self.extract(source, [position]) for position in range(count)]
        knowns = [integer_of(entry.value) for entry in entries]
        return [entry.cast(index) if size is None else size for entry, size in zip(entries, knowns)]

    # Tensors.

    def empty(self, sizes: Sequence[Size], element: Type) -> Value:
        return tensor.empty(self.build, plain(sizes), element)

    def filled(self, sizes: Sequence[Size], number: Number) -> Value:
        if number.value.type != number.element:  # linalg.fill takes only signless integers
            return self.tabulate(sizes, number.element, lambda at: number)
        return linalg.filled(self.build, plain(sizes), number.stored)

    def slice(
        self, source: Value, offsets: Sequence[Size], sizes: Sequence[Size], strides: Sequence[Size] = ()
    ) -> Value:
        if 0 in sizes:  # MLIR rejects an offset at the very end, even of an empty slice
            return self.empty(sizes, scalar_of(source.type))
        type = TensorType(static(plain(sizes)), scalar_of(source.type))
        window = map(plain, (offsets, sizes, strides or [1] * len(sizes)))
        return self.build(tensor.ExtractSlice, source, *window, type=type)

    def insert_slice(self, source: Value, dest: Value, offsets: Sequence[Size], strides: Sequence[Size] = ()) -> Value:
        window = map(plain, (offsets, self.sizes(source), strides or [1] * len(offsets)))
        return self.build(tensor.InsertSlice, source, dest, *window)

    # Ops with regions.

    def inside(self, fill: Callable[..., Yielded]) -> Callable[..., Yielded]:
        """`fill(*args)` as a function that `Builder.region` can call."""

        def fill_region(build: Builder, *args: Value) -> Yielded:
            outer, self.build = self.build, build
            yielded = fill(*args)
            self.build = outer
            return yielded

        return fill_region

    def region(self, types: Sequence[Type], fill: Filler, terminator: type[Op] | None = scf.Yield) -> Region:
        return self.build.region(types, self.inside(fill), terminator)

    def generic(
        self,
        inputs: Sequence[Value],
        inits: Sequence[Value],
        maps: Sequence[AffineMap],
        body: Callable[..., Number | Sequence[Number]],
    ) -> list[Value]:
        """`body` takes a number for each operand, and returns one, or a list of one for each output."""

        def fill(*args: Value) -> list[Value]:
            numbers = body(*map(self.number, args))
            return [number.stored for number in ([numbers] if isinstance(numbers, Number) else numbers)]

        return linalg.generic(self.build, inputs, inits, maps, self.inside(fill)).results

    def map(
        self,
        inputs: Sequence[Value],
        sizes: Sequence[Size],
        element: Type,
        body: Callable[..., Number],
        maps: Sequence[AffineMap] = (),
    ) -> Value:
        """A new tensor. Unless `maps` says otherwise, each input is read at the same position, or is a scalar."""
        rank = len(sizes)
        maps = maps or [AffineMap.projection(rank, range(rank_of(value))) for value in inputs]
        init = self.empty(sizes, element)
        return self.generic(inputs, [init], [*maps, AffineMap.identity(rank)], lambda *args: body(*args[:-1]))[0]

    def position(self, rank: int) -> list[Number]:
        """Inside a generic: the current value of each loop."""
        return [self.number(self.build(linalg.Index, dim=dim)) for dim in range(rank)]

    def tabulate(self, sizes: Sequence[Size], element: Type, entry: Callable[[list[Number]], Number]) -> Value:
        """A new tensor, from a function of the position."""
        return self.map([], sizes, element, lambda: entry(self.position(len(sizes))))

    def loop(self, count: Size, inits: Sequence[Value], step: Filler) -> list[Value]:
        """`step(i, *carried)` returns what to carry on."""
        bounds = [self.index(bound).value for bound in (0, count, 1)]
        body = self.region([index, *(value.type for value in inits)], lambda i, *args: step(self.number(i), *args))
        return self.build.op(scf.For, *bounds, inits, body=body).results
