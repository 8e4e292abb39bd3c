"""The shape dialect: computing with shapes, and stating what must hold of them.

A shape is a vector of sizes at run time. An invalid one is an error at once, where MLIR lets it travel on.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.ir import (
    CONSTANT,
    MAY_FAIL,
    PURE,
    STAYS_ON_HOST,
    WRITES,
    Bool,
    Dialect,
    Evaluator,
    IndexInt,
    Op,
    OpaqueType,
    Operand,
    Operands,
    Region,
    Result,
    Results,
    Str,
    TensorType,
    Type,
    i1,
    index,
)
from mlirlab.ir.attributes import DenseElements
from mlirlab.ir.kinds import IntsKind
from mlirlab.runtime.numerics import same

shape = Dialect("shape", traits=STAYS_ON_HOST)
shape.not_modelled("function_library func return with_shape value_of debug_print")

SHAPE, SIZE, WITNESS = (OpaqueType(f"!shape.{name}") for name in ("shape", "size", "witness"))
_SAMPLES = {
    "%t": "arith.constant dense<1.0> : tensor<2x3xf32>",
    "%a": "shape.const_shape [2, 3] : tensor<2xindex>",
    "%b": "shape.const_shape [1, 3] : tensor<2xindex>",
    "%s": "shape.const_shape [2, 3] : !shape.shape",
    "%i": "arith.constant 1 : index",
    "%n": "shape.const_size 4",
    "%w": "shape.const_witness true",
    "%p": "arith.constant true",
}
_EXTENTS = "tensor<2xindex>"


def _example(line: str) -> str:
    return "".join(f"{name} = {definition}\n" for name, definition in _SAMPLES.items() if name in line) + line


def _sizes(values: Any) -> np.ndarray:
    return np.array(values, np.int64)


class Computation(Op):
    """`function` takes all operands. The result type is written, unless the op has a `fixed` one."""

    traits = PURE | MAY_FAIL
    function: ClassVar[Callable[..., Any]]
    arity: ClassVar[int | None] = None
    fixed: ClassVar[Type | None] = None
    inputs: Operands
    result: Result

    def infer(self) -> Type | None:
        return self.fixed

    def verify(self) -> None:
        self.require(
            self.arity in (None, len(self.inputs)), f"expected {self.arity} operands, found {len(self.inputs)}"
        )

    def semantics(self) -> Evaluator:
        function, declared = type(self).function, self.result.type

        def compute(inputs: Sequence[Any]) -> Any:
            value = function(*inputs)
            if isinstance(declared, TensorType) and not declared.admits(value.shape):
                raise MLIRError(f"the shape {value.tolist()} does not fit the type {declared}")
            return value

        return compute


def _op(name: str, doc: str, function: Any, arity: int | None, sample: str, fixed: Type | None = None) -> Any:
    types = " : type($inputs)" if ":" in sample else ""
    syntax = f"$inputs attr-dict{types}{'' if fixed else ' -> type($result)'}"
    example = _example(f"%r = shape.{name} {sample}")
    return shape.member(
        Computation, name, doc, function=function, arity=arity, fixed=fixed, example=example, syntax=syntax
    )


def _are_broadcastable(*shapes: np.ndarray) -> Any:
    return np.bool_(all(len(set(sizes) - {1}) < 2 for sizes in _aligned(shapes)))


def _aligned(shapes: Sequence[np.ndarray]) -> Any:
    rank = max(map(len, shapes), default=0)
    return zip(*([1] * (rank - len(sizes)) + sizes.tolist() for sizes in shapes))


def _are_equal(*shapes: Any) -> Any:
    return np.bool_(all(np.array_equal(shapes[0], other) for other in shapes))


def _requiring(holds: Callable[..., Any], what: str, then: Callable[..., Any] = lambda *_: np.True_) -> Evaluator:
    def checked(*shapes: Any) -> Any:
        if not holds(*shapes):
            raise MLIRError(f"{' and '.join(str(sizes.tolist()) for sizes in shapes)} must {what}")
        return then(*shapes)

    return checked


def _broadcast(*shapes: np.ndarray) -> np.ndarray:
    return _sizes([next((size for size in sizes if size != 1), 1) for sizes in _aligned(shapes)])


def _extent(sizes: Sequence[int], dim: Any) -> Any:
    if not 0 <= dim < len(sizes):
        raise MLIRError(f"the shape {list(map(int, sizes))} has no dimension {dim}")
    return np.int64(sizes[dim])


def _divide(lhs: Any, rhs: Any) -> Any:
    if rhs == 0:
        raise MLIRError(f"it divides {lhs} by zero")
    return lhs // rhs


def _pairwise(function: np.ufunc) -> Evaluator:
    return _requiring(lambda lhs, rhs: lhs.shape == rhs.shape, "have one rank", function)


def _arithmetic(name: str, doc: str, function: Any) -> Any:
    return _op(name, doc, function, 2, "%n, %n : !shape.size, !shape.size -> !shape.size")


_PAIR = f"%a, %b : {_EXTENTS}, {_EXTENTS}"
_TWINS = f"%a, %a : {_EXTENTS}, {_EXTENTS}"

ShapeOf = _op("shape_of", "The shape of a tensor.", lambda x: _sizes(x.shape), 1, f"%t : tensor<2x3xf32> -> {_EXTENTS}")
Broadcast = _op(
    "broadcast",
    "The shape to which all these broadcast.",
    _requiring(_are_broadcastable, "broadcast", _broadcast),
    None,
    f"{_PAIR} -> {_EXTENTS}",
)
AnyOf = _op(
    "any", "One of several shapes that are known to be equal.", lambda first, *_: first, None, f"{_TWINS} -> {_EXTENTS}"
)
Meet = _op(
    "meet",
    "The shape or size that both must be.",
    _requiring(_are_equal, "be equal", lambda first, _: first),
    2,
    f"{_TWINS} -> {_EXTENTS}",
)
Concat = _op("concat", "Joins two shapes.", lambda *both: np.concatenate(both), 2, f"{_PAIR} -> tensor<4xindex>")
Rank = _op(
    "rank", "How many dimensions a shape has.", lambda sizes: np.int64(len(sizes)), 1, f"%a : {_EXTENTS} -> index"
)
NumElements = _op("num_elements", "The product of the sizes.", np.prod, 1, f"%a : {_EXTENTS} -> index")
GetExtent = _op("get_extent", "One size of a shape.", _extent, 2, f"%a, %i : {_EXTENTS}, index -> index")
Dim = _op(
    "dim", "One size of a tensor.", lambda x, dim: _extent(x.shape, dim), 2, "%t, %i : tensor<2x3xf32>, index -> index"
)
Add = _arithmetic("add", "Adds sizes.", operator.add)
Mul = _arithmetic("mul", "Multiplies sizes.", operator.mul)
Div = _arithmetic("div", "Divides sizes, rounding down.", _divide)
Max = _arithmetic("max", "The greater size, or the greater of each pair of two shapes.", _pairwise(np.maximum))
Min = _arithmetic("min", "The lesser size, or the lesser of each pair of two shapes.", _pairwise(np.minimum))
FromExtents = _op(
    "from_extents", "A shape with these sizes.", lambda *sizes: _sizes(sizes), None, "%i, %i : index, index", SHAPE
)
FromExtentTensor = _op("from_extent_tensor", "A tensor of sizes as a shape.", same, 1, f"%a : {_EXTENTS}", SHAPE)
ToExtentTensor = _op("to_extent_tensor", "A shape as a tensor of sizes.", same, 1, f"%s : !shape.shape -> {_EXTENTS}")
ValueAsShape = _op("value_as_shape", "A tensor of integers as a shape.", _sizes, 1, f"%a : {_EXTENTS} -> !shape.shape")
IndexToSize = _op("index_to_size", "An index as a size.", same, 1, "%i", SIZE)
SizeToIndex = _op("size_to_index", "A size as an index.", same, 1, "%n : !shape.size", index)
ShapeEq = _op("shape_eq", "Whether shapes are equal.", _are_equal, None, _PAIR, i1)
IsBroadcastable = _op("is_broadcastable", "Whether shapes broadcast.", _are_broadcastable, None, _PAIR, i1)
CstrBroadcastable = _op(
    "cstr_broadcastable",
    "Fails unless shapes broadcast.",
    _requiring(_are_broadcastable, "broadcast"),
    None,
    _PAIR,
    WITNESS,
)
CstrEq = _op("cstr_eq", "Fails unless shapes are equal.", _requiring(_are_equal, "be equal"), None, _TWINS, WITNESS)
AssumingAll = _op("assuming_all", "A witness that all these hold.", lambda *all: np.all(all), None, "%w, %w", WITNESS)


@shape.op("const_shape", PURE | CONSTANT)
class ConstShape(Op):
    """A shape that is known."""

    syntax = "attr-dict $sizes : type($result)"
    example = "%a = shape.const_shape [2, 3] : tensor<2xindex>"
    ir_names = {"sizes": "shape"}
    sizes: Annotated[
        tuple[int, ...], IntsKind(lambda sizes: DenseElements(TensorType((len(sizes),), index), _sizes(sizes)))
    ]
    result: Result

    def semantics(self) -> Evaluator:
        return lambda: _sizes(self.sizes)


@shape.op("const_size", PURE)
class ConstSize(Op):
    """A size that is known."""

    syntax = "$value attr-dict"
    example = "%n = shape.const_size 4"
    value: IndexInt
    result: Result

    def infer(self) -> Type:
        return SIZE

    def semantics(self) -> Evaluator:
        return lambda: np.int64(self.value)


@shape.op("const_witness", PURE)
class ConstWitness(Op):
    """A witness whose outcome is known."""

    syntax = "$passing attr-dict"
    example = "%w = shape.const_witness true"
    passing: Bool
    result: Result

    def infer(self) -> Type:
        return WITNESS

    def semantics(self) -> Evaluator:
        return lambda: np.bool_(self.passing)


@shape.op("cstr_require", WRITES)
class CstrRequire(Op):
    """Fails with a message unless a condition holds."""

    syntax = "$pred, $msg attr-dict"
    example = _example('%r = shape.cstr_require %p, "the batch must not be empty"')
    pred: Operand
    msg: Str
    result: Result

    def infer(self) -> Type:
        return WITNESS

    def semantics(self) -> Evaluator:
        def require(holds: Any) -> Any:
            self.require(holds, self.msg)
            return holds

        return require


@shape.op("split_at", PURE | MAY_FAIL)
class SplitAt(Op):
    """The sizes before a position and those from it on. A negative position counts from the end."""

    example = _example(
        '%head, %rest = "shape.split_at"(%s, %i) : (!shape.shape, index) -> (!shape.shape, !shape.shape)'
    )
    operand: Operand
    position: Operand
    head: Result
    tail: Result

    def semantics(self) -> Evaluator:
        def split(sizes: np.ndarray, position: Any) -> tuple[np.ndarray, np.ndarray]:
            self.require(abs(position) <= len(sizes), f"the shape {sizes.tolist()} cannot be split at {position}")
            return sizes[:position], sizes[position:]

        return split


_ASSUMING = _example("""%r = shape.assuming %w -> (index) {
  shape.assuming_yield %i : index
}""")
_REDUCE = _example("""%r = shape.reduce(%a, %i) : tensor<2xindex> -> index {
^bb0(%dim: index, %extent: index, %count: index):
  %more = arith.muli %count, %extent : index
  shape.yield %more : index
}""")
AssumingYield = shape.member(Yielding, "assuming_yield", "Ends `shape.assuming`.", example=_ASSUMING)
Yield = shape.member(Yielding, "yield", "Ends the body of `shape.reduce`.", example=_REDUCE)


@shape.op("assuming", PURE | MAY_FAIL)
class Assuming(Op):
    """Runs code that relies on what a witness has checked."""

    syntax = "$witness Arrow($results) $body attr-dict"
    example = _ASSUMING
    terminator = AssumingYield
    implicit_terminator = True
    witness: Operand
    outputs: Results
    body: Region

    def verify(self) -> None:
        self.require(self.body.blocks, "it needs a body")
        require_yields(self.body, (result.type for result in self.results))

    def semantics(self) -> Evaluator:
        def assume(holds: Any, body: Evaluator) -> Any:
            self.require(holds, "what it assumes does not hold")
            return body()

        return assume


@shape.op("reduce", PURE)
class Reduce(Op):
    """Folds the sizes of a shape. The body takes a dimension, its size, and the values so far."""

    syntax = "($sizes{? , $inits ?}) : type($sizes) Arrow($results) $body attr-dict"
    example = _REDUCE
    terminator = Yield
    sizes: Operand
    inits: Operands
    outputs: Results
    body: Region

    def infer(self) -> list[Type]:
        return [value.type for value in self.inits]

    def verify(self) -> None:
        self.require(self.body.blocks, "it needs a body")
        self.require_types(self.body.args[2:], self.infer(), "the last arguments of the body")
        require_yields(self.body, self.infer())

    def semantics(self) -> Evaluator:
        def fold(sizes: np.ndarray, carried: Sequence[Any], body: Evaluator) -> Sequence[Any]:
            for dim, size in enumerate(sizes):
                carried = body(np.int64(dim), size, *carried)
            return carried

        return fold
