"""Combining the elements of a vector. Where the order shows in the result, it is ascending."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Annotated, cast

import numpy as np

from mlirlab.dialects import arith
from mlirlab.dialects.families.elementwise import FASTMATH, FastMath
from mlirlab.dialects.vector.dialect import MATRIX, ROW, vector, vector_or_scalar
from mlirlab.dialects.vector.masks import Maskable
from mlirlab.ir import (
    PURE,
    REDUCES,
    Array,
    Attribute,
    Bool,
    Combiner,
    DialectAttr,
    Enum,
    Evaluator,
    FloatType,
    Int,
    Ints,
    Monoid,
    Op,
    Operand,
    OptionalOperand,
    Result,
    ScalarType,
    Shape,
    Type,
    Value,
    VectorType,
    element_of,
    scalar_of,
    shape_of,
)
from mlirlab.ir.kinds import KindParser, KindPrinter
from mlirlab.rewrite import Builder
from mlirlab.runtime import fast_paths
from mlirlab.runtime.evaluators import evaluator_of
from mlirlab.syntax import Directive, OpState, Parser, Upgradable

_FLOAT_OPS = (arith.AddF, arith.MulF, arith.MinNumF, arith.MaxNumF, arith.MinimumF, arith.MaximumF)
_INTEGER_OPS = (arith.AddI, arith.MulI, arith.MinUI, arith.MinSI, arith.MaxUI, arith.MaxSI)
_BITWISE_OPS = (arith.AndI, arith.OrI, arith.XOrI)
_RENAMED = {"minf": "minimumf", "maxf": "maximumf"}  # as arith.minf and arith.maxf were


class _CombiningKind(Enum):
    """`<add>`. It has also been written `"add"` and `#vector.kind<add>`."""

    def read(self, attribute: Attribute) -> str:
        word = super().read(attribute)
        return _RENAMED.get(word, word)

    def parse(self, parser: KindParser) -> str:
        if parser.token == "<":
            return self.read(DialectAttr("#vector.kind", parser.enclosed("<")[1:-1]))
        return self.read(super().parse(parser))

    def show(self, value: str, printer: KindPrinter) -> str:
        return f"<{value}>"


_KINDS = "add mul minui minsi minnumf maxui maxsi maxnumf and or xor minimumf maximumf minf maxf"
CombiningKind = Annotated[str, _CombiningKind(_KINDS, "#vector.kind<{}>")]


def _combiner_classes(element: Type) -> dict[str, type[Combiner]]:
    classes: Sequence[type[Combiner]] = _FLOAT_OPS if isinstance(element, FloatType) else _INTEGER_OPS + _BITWISE_OPS
    return {cls.monoid.kind: cls for cls in classes if cls.monoid}


def combiner_class(kind: str, element: Type) -> type[Combiner]:
    """The arith op that combines two elements in this way."""
    return _combiner_classes(element)[kind]


def neutral_element(kind: str, element: Type) -> Array:
    return cast(Monoid, combiner_class(kind, element).monoid).neutral(scalar_of(element))


def combiner(op: Op, kind: str, element: Type) -> Combiner:
    """A lone op of that class."""
    by_kind = _combiner_classes(element)
    op.require(kind in by_kind, f"<{kind}> does not apply to {element}", hint=f"use one of {', '.join(by_kind)}")
    return by_kind[kind]({"lhs": Value(element), "rhs": Value(element)}, location=op.location)


def combining(op: Op, kind: str, element: Type) -> Callable[[Array, Array], Array]:
    """The function that does so."""
    return cast(Callable[[Array, Array], Array], evaluator_of(combiner(op, kind, element)))


def folder(
    op: Op, kind: str, shape: Shape, dims: Sequence[int]
) -> Callable[[Array | None, Array, Array | None], Array]:
    """`fold(mask, terms, start)` for an op that reduces `dims` of `shape`. With no start, it is neutral."""
    result = op.result.type
    reduce = fast_paths.Reduction(combiner(op, kind, element_of(result)))
    kept = [1 if axis in dims else size for axis, size in enumerate(shape)]
    neutral = np.zeros((), result.dtype) if kind == "add" else reduce.neutral

    def fold(mask: Array | None, terms: Array, start: Array | None) -> Array:
        terms = terms if mask is None else np.where(mask, terms, reduce.neutral)
        start = np.full(kept, neutral) if start is None else start.reshape(kept)
        return reduce(start, terms).reshape(shape_of(result))[()]

    return fold


@vector.op("reduction", REDUCES)
class Reduction(Maskable):
    """Combines all elements of a 1-D vector, and `acc` if there is one, into a scalar."""

    syntax = f"$kind, $source{{? , $acc ?}} {FASTMATH} attr-dict : type($source) into type($result)"
    example = f"""
        {ROW}
        %ten = vector.reduction <add>, %row : vector<4xf32> into f32
    """
    kind: CombiningKind
    source: Operand[VectorType]
    acc: OptionalOperand[ScalarType]
    fastmath: FastMath = "none"
    result: Result[ScalarType]

    @property
    def mask_shape(self) -> Shape:
        return self.source.type.shape

    def infer(self) -> Type:
        return self.source.type.element

    def verify(self) -> None:
        type = self.source.type
        self.require(type.rank <= 1, f"expected a 1-D vector, found {type}", hint="use vector.multi_reduction")
        combiner(self, self.kind, type.element)
        if self.acc:
            self.require_types([self.acc], [type.element], "the accumulator")

    def evaluator(self) -> Evaluator:
        fold = folder(self, self.kind, self.mask_shape, [0])
        return lambda run, mask, source, acc: fold(mask, source, acc)


class LaterFastMath(Directive):
    """`fastmath<...>`, which came after LLVM 22. It only permits shortcuts, so it is safe to drop."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.accept("fastmath"):
            parser.enclosed("<")


@vector.op("multi_reduction", REDUCES)
class MultiDimReduction(Maskable, Upgradable):
    """Combines the elements along some dimensions into `acc`, which has the other dimensions."""

    syntax = "$kind, $source{? , $acc ?} LaterFastMath() attr-dict $reduction_dims : type($source) to type($result)"
    example = f"""
        {MATRIX}
        %zeros = arith.constant dense<0.0> : vector<2xf32>
        %row_sums = vector.multi_reduction <add>, %m, %zeros [1] : vector<2x3xf32> to vector<2xf32>
    """
    kind: CombiningKind
    source: Operand[VectorType]
    acc: OptionalOperand
    reduction_dims: Ints
    result: Result

    @property
    def mask_shape(self) -> Shape:
        return self.source.type.shape

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.attributes.pop("fastmath", None)

    def superseded(self) -> Op:
        """Until mid-2022 it had no accumulator."""
        if self.acc is None and not self.is_masked:
            element = scalar_of(self.result.type)
            neutral = fast_paths.Reduction(combiner(self, self.kind, element)).neutral
            self.update(acc=arith.constant(Builder.before(self), neutral, self.result.type))
        return self

    def infer(self) -> Type:
        type, dims = self.source.type, self.reduction_dims
        valid = len(set(dims)) == len(dims) and set(dims) <= set(range(type.rank))
        self.require(valid, f"expected distinct dimensions of {type}, found {list(dims)}")
        return vector_or_scalar(tuple(size for axis, size in enumerate(type.shape) if axis not in dims), type.element)

    def verify(self) -> None:
        combiner(self, self.kind, self.source.type.element)
        self.require_types(self.operands[1:], [self.result.type], "the accumulator")

    def evaluator(self) -> Evaluator:
        fold = folder(self, self.kind, self.mask_shape, self.reduction_dims)
        return lambda run, mask, source, acc: fold(mask, source, acc)


@vector.op("scan", PURE)
class Scan(Op):
    """The running totals along one dimension, and the last of them. Only an exclusive scan uses `initial`."""

    syntax = "$kind, $source, $initial attr-dict : type($source), type($initial)"
    other_syntax = (
        "$kind, $source, $initial reduction_dim = $reduction_dim, inclusive = $inclusive attr-dict"
        " : type($source), type($initial)",
    )
    example = f"""
        {MATRIX}
        %zeros = arith.constant dense<0.0> : vector<2xf32>
        %running, %last = vector.scan <add>, %m, %zeros {{inclusive = true, reduction_dim = 1 : i64}}
            : vector<2x3xf32>, vector<2xf32>
    """
    kind: CombiningKind
    source: Operand[VectorType]
    initial: Operand[VectorType]
    reduction_dim: Int
    inclusive: Bool
    totals: Result[VectorType]
    last: Result[VectorType]

    def infer(self) -> list[Type]:
        return [self.source.type, self.initial.type]

    def verify(self) -> None:
        type, axis = self.source.type, self.reduction_dim
        self.require(0 <= axis < type.rank, f"{type} has no dimension {axis}")
        combiner(self, self.kind, type.element)
        others = type.with_shape(type.shape[:axis] + type.shape[axis + 1 :])
        self.require_types([self.initial], [others], "the initial value")

    def semantics(self) -> Evaluator:
        combine = combining(self, self.kind, self.source.type.element)

        def scan(source: Array, initial: Array) -> tuple[Array, Array]:
            steps = list(np.moveaxis(source, self.reduction_dim, 0))
            totals = list(accumulate(steps if self.inclusive else [initial, *steps[:-1]], combine))
            return np.stack(totals, self.reduction_dim), totals[-1]

        return scan
