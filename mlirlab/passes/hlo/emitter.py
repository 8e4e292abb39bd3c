"""Building scalar arithmetic, and the linalg and scf ops that hold it."""

from collections.abc import Callable, Sequence
from typing import Any

from mlirlab.dialects import arith, linalg, scf, tensor
from mlirlab.dialects.builtin import UnrealizedConversionCast
from mlirlab.dialects.families.slices import static
from mlirlab.dialects.stablehlo.arithmetic import BOOLEAN, COMPLEX, FLOAT, INTEGER, kind_of
from mlirlab.ir import AffineMap, FloatAttr, IntegerType, Region, TensorType, Type, Value, index
from mlirlab.ir.bits import from_integers, is_unsigned
from mlirlab.passes.hlo.operators import Operators
from mlirlab.rewrite import Builder, constant_of

Size = Any
"""An int, or a Number of type index. Python's operators work on both."""

# The op for floats, signed integers, unsigned integers and complex numbers.
_BINARY = {
    "add": ("arith.addf", "arith.addi", "arith.addi", "complex.add"),
    "subtract": ("arith.subf", "arith.subi", "arith.subi", "complex.sub"),
    "multiply": ("arith.mulf", "arith.muli", "arith.muli", "complex.mul"),
    "divide": ("arith.divf", "arith.divsi", "arith.divui", "complex.div"),
    "remainder": ("arith.remf", "arith.remsi", "arith.remui"),
    "maximum": ("arith.maximumf", "arith.maxsi", "arith.maxui"),
    "minimum": ("arith.minimumf", "arith.minsi", "arith.minui"),
    **{name: ("", f"arith.{name}i", f"arith.{name}i") for name in ("and", "or", "xor")},
}
_FOR_BOOLEANS = {"add": "or", "multiply": "and"}


def signless(element: Any) -> Any:
    return IntegerType(element.width) if isinstance(element, IntegerType) else element


class Number(Operators):
    """A scalar. arith takes only signless integers, so `value` is signless, and `element` says how to read it.

    Tensors keep their `ui32`: the casts stand inside the bodies, where they change no signature and hinder no fusion.
    """

    def __init__(self, emit: "Emitter", value: Value, element: Any) -> None:
        self.emit, self.value, self.element, self.kind = emit, value, element, kind_of(element)

    @property
    def stored(self) -> Value:
        """The value as an element of a tensor."""
        return self.emit.recast(self.value, self.element)

    def like(self, number: Any) -> "Number":
        return number if isinstance(number, Number) else self.emit.constant(number, self.element)

    def apply(self, name: str, *others: Any, element: Any = None, **fields: Any) -> "Number":
        """An op on this and other numbers. `element` is the type of the result, if that is not the op's to infer."""
        operands = [self.like(other).value for other in others]
        value = self.emit.build(name, self.value, *operands, type=element and signless(element), **fields)
        return Number(self.emit, value, element or (self.element if value.type == self.value.type else value.type))

    def binary(self, name: str, lhs: Any, rhs: Any) -> Any:
        neutral = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}.get(name)
        if self.kind == INTEGER and isinstance(rhs, int) and rhs == neutral:
            return lhs
        if self.kind == INTEGER and isinstance(lhs, int) and lhs == neutral and name in ("add", "multiply"):
            return rhs
        column = {FLOAT: 0, COMPLEX: 3}.get(self.kind, 2 if is_unsigned(self.element) else 1)
        name = _FOR_BOOLEANS.get(name, name) if self.kind == BOOLEAN else name
        return self.like(lhs).apply(_BINARY[name][column], rhs)

    def compare(self, direction: str, other: Any) -> Any:
        relation = direction.lower()
        if self.kind == FLOAT:
            return self.apply("arith.cmpf", other, predicate="une" if relation == "ne" else f"o{relation}")
        reading = "" if relation in ("eq", "ne") else "u" if is_unsigned(self.element) else "s"
        return self.apply("arith.cmpi", other, predicate=reading + relation)

    def choose(self, if_true: Any, if_false: Any) -> "Number":
        model = if_true if isinstance(if_true, Number) else if_false
        return self.apply("arith.select", model.like(if_true), model.like(if_false), element=model.element)

    def cast(self, element: Type) -> "Number":
        """arith's conversion between real types."""
        reads_unsigned = is_unsigned(element if self.kind == FLOAT else self.element)  # type: ignore[arg-type]
        return Number(self.emit, arith.convert(self.emit.build, self.value, signless(element), reads_unsigned), element)

    def read_as(self, element: Type) -> "Number":
        """The same bits."""
        if signless(element) == self.value.type:
            return Number(self.emit, self.value, element)
        return self.apply("arith.bitcast", element=element)

    def __floordiv__(self, other: Any) -> "Number":
        """For sizes, which are never negative."""
        return self / other

    def __mod__(self, other: Any) -> "Number":
        return self.binary("remainder", self, other)


def _extreme(name: str, on_ints: Callable[[int, int], int]) -> Callable[[Any, Any], Any]:
    def extreme(a: Any, b: Any) -> Any:
        model = a if isinstance(a, Number) else b
        return model.binary(name, a, b) if isinstance(model, Number) else on_ints(a, b)

    return extreme


greater, lesser = _extreme("maximum", max), _extreme("minimum", min)


def plain(sizes: Sequence[Size]) -> list[tensor.Size]:
    return [size.value if isinstance(size, Number) else size for size in sizes]


class Emitter:
    """`build` follows the region being filled, so numbers from outside can be used inside."""

    def __init__(self, build: Builder) -> None:
        self.build = build

    # Scalars.

    def recast(self, value: Value, element: Type) -> Value:
        if value.type == element:
            return value
        if isinstance(value.owner, UnrealizedConversionCast) and value.owner.operands[0].type == element:
            return value.owner.operands[0]
        return self.build(UnrealizedConversionCast, [value], type=element)

    def number(self, value: Value) -> Number:
        return Number(self, self.recast(value, signless(value.type)), value.type)

    def constant(self, number: Any, element: Any = index) -> Number:
        if kind_of(element) == COMPLEX:
            parts = tuple(FloatAttr.of(part, element.part) for part in (number.real, number.imag))
            return Number(self, self.build("complex.constant", value=parts, type=element), element)
        if kind_of(element) != FLOAT:
            number = from_integers([int(number)], signless(element))[0]
        return Number(self, arith.constant(self.build, number, signless(element)), element)

    def index(self, size: Size) -> Number:
        return size if isinstance(size, Number) else self.constant(size)

    def extract(self, source: Value, indices: Sequence[Size] = ()) -> Number:
        if not indices and (known := constant_of(source)) is not None:
            return self.constant(known[()], source.type.element)
        return self.number(self.build(tensor.Extract, source, [self.index(at).value for at in indices]))

    def insert(self, number: Number, dest: Value, indices: Sequence[Size]) -> Value:
        return self.build(tensor.Insert, number.stored, dest, [self.index(at).value for at in indices])

    # Sizes.

    def sizes(self, source: Value) -> list[Size]:
        return [self.number(size) if isinstance(size, Value) else size for size in tensor.sizes_of(self.build, source)]

    def listed(self, source: Value, count: int) -> list[Size]:
        """The entries of a tensor of sizes."""
        if (known := constant_of(source)) is not None:
            return known.tolist()
        if isinstance(source.owner, tensor.FromElements):
            entries = [self.number(element) for element in source.owner.operands]
        else:
            entries = [self.extract(source, [position]) for position in range(count)]
        return [entry.cast(index) if (known := constant_of(entry.value)) is None else int(known) for entry in entries]

    # Tensors.

    def empty(self, sizes: Sequence[Size], element: Type) -> Value:
        return tensor.empty(self.build, plain(sizes), element)

    def filled(self, sizes: Sequence[Size], number: Number) -> Value:
        if number.value.type != number.element:  # linalg.fill takes only signless integers
            return self.tabulate(sizes, number.element, lambda at: number)
        return linalg.filled(self.build, plain(sizes), number.stored)

    def slice(self, source: Value, offsets: Sequence[Size], sizes: Sequence[Size], strides: Any = None) -> Value:
        if 0 in sizes:  # MLIR rejects an offset at the very end, even of an empty slice
            return self.empty(sizes, source.type.element)
        type = TensorType(static(plain(sizes)), source.type.element)
        window = map(plain, (offsets, sizes, strides or [1] * len(sizes)))
        return self.build(tensor.ExtractSlice, source, *window, type=type)

    def insert_slice(self, source: Value, dest: Value, offsets: Sequence[Size], strides: Any = None) -> Value:
        window = map(plain, (offsets, self.sizes(source), strides or [1] * len(offsets)))
        return self.build(tensor.InsertSlice, source, dest, *window)

    # Ops with regions.

    def inside(self, fill: Callable[..., Any]) -> Callable[..., Any]:
        """`fill(*args)` as a function that `Builder.region` can call."""

        def fill_region(build: Builder, *args: Value) -> Any:
            outer, self.build = self.build, build
            yielded = fill(*args)
            self.build = outer
            return yielded

        return fill_region

    def region(self, types: Sequence[Type], fill: Callable[..., Any], terminator: Any = scf.Yield) -> Region:
        return self.build.region(types, self.inside(fill), terminator)

    def generic(
        self, inputs: Sequence[Value], inits: Sequence[Value], maps: Sequence[AffineMap], body: Callable[..., Any]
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
        maps: Any = None,
    ) -> Value:
        """A new tensor. Unless `maps` says otherwise, each input is read at the same position, or is a scalar."""
        rank = len(sizes)
        maps = maps or [AffineMap.projection(rank, range(value.type.rank)) for value in inputs]
        init = self.empty(sizes, element)
        return self.generic(inputs, [init], [*maps, AffineMap.identity(rank)], lambda *args: body(*args[:-1]))[0]

    def position(self, rank: int) -> list[Number]:
        """Inside a generic: the current value of each loop."""
        return [self.number(self.build(linalg.Index, dim=dim)) for dim in range(rank)]

    def tabulate(self, sizes: Sequence[Size], element: Type, entry: Callable[[list[Number]], Number]) -> Value:
        """A new tensor, from a function of the position."""
        return self.map([], sizes, element, lambda: entry(self.position(len(sizes))))

    def loop(self, count: Size, inits: Sequence[Value], step: Callable[..., Any]) -> list[Value]:
        """`step(i, *carried)` returns what to carry on."""
        bounds = [self.index(bound).value for bound in (0, count, 1)]
        body = self.region([index, *(value.type for value in inits)], lambda i, *args: step(self.number(i), *args))
        return self.build.op(scf.For, *bounds, inits, body=body).results
