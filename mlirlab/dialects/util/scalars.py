"""Small computations on the host: sizes, references and statuses."""

import operator
from functools import reduce
from typing import ClassVar

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.dims import WrapsShape
from mlirlab.dialects.util.dialect import util
from mlirlab.ir import (
    NEVER_RETURNS,
    PURE,
    TERMINATOR,
    Evaluator,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Operands,
    Result,
    ScalarType,
    ShapedType,
    Str,
    Type,
    TypeAttr,
    i1,
    index,
    scalar_of,
)
from mlirlab.ir.types import ScalableVectorType
from mlirlab.runtime.numerics import integer_function, unsigned

_SIZES = "%c5 = arith.constant 5 : index\n%c4 = arith.constant 4 : index\n"
_NULL = "%none = util.null : !hal.buffer\n"


def _is_reference(type: Type) -> bool:
    return not isinstance(type, ScalarType | ShapedType | ScalableVectorType | WrapsShape)


@util.op("null", PURE, spellings=["iree_input.null"])
class Null(Op):
    """A reference to nothing."""

    syntax = "attr-dict : type($result)"
    example = _NULL
    result: Result

    def verify(self) -> None:
        self.require(_is_reference(self.result.type), "only a reference can be null")

    def semantics(self) -> Evaluator:
        return lambda: None


@util.op("cast", PURE)
class Cast(Op):
    """The same reference with another type."""

    syntax = "$operand attr-dict : type($operand) to type($result)"
    example = _NULL + "%object = util.cast %none : !hal.buffer to !util.object"
    operand: Operand
    result: Result

    def verify(self) -> None:
        self.require(_is_reference(self.operand.type) and _is_reference(self.result.type), "it casts only references")

    def semantics(self) -> Evaluator:
        return lambda operand: operand


class _Comparison(Op):
    traits = PURE
    syntax = "$lhs, $rhs attr-dict : type($lhs, $rhs)"
    example = _NULL + "%yes = util.cmp.eq %none, %none : !hal.buffer\n%no = util.cmp.ne %none, %none : !hal.buffer"
    lhs: Operand
    rhs: Operand
    result: Result
    answer_if_same = True

    def infer(self) -> Type:
        return i1

    def semantics(self) -> Evaluator:
        same = operator.eq if isinstance(self.lhs.type, ScalarType) else operator.is_
        return lambda lhs, rhs: np.bool_(same(lhs, rhs) == self.answer_if_same)


@util.op("cmp.eq")
class CmpEQ(_Comparison):
    """Whether two references are the same."""


@util.op("cmp.ne")
class CmpNE(_Comparison):
    """Whether two references differ."""

    answer_if_same = False


@util.op("align", PURE, spellings=["iree_input.align"])
class Align(Op):
    """Rounds up to a multiple of the alignment, which is a power of two."""

    syntax = "$value, $alignment attr-dict : type($value, $alignment)"
    example = """
        %c9 = arith.constant 9 : index
        %c4 = arith.constant 4 : index
        %twelve = util.align %c9, %c4 : index
    """
    value: Operand[IndexType | IntegerType]
    alignment: Operand[IndexType | IntegerType]
    result: Result

    def infer(self) -> Type:
        return self.value.type

    def semantics(self) -> Evaluator:
        return lambda value, alignment: (value + alignment - 1) & -alignment


@util.op("sizeof", PURE)
class SizeOf(Op):
    """How many bytes an element of this type takes."""

    syntax = "$sizedType attr-dict"
    example = "%four = util.sizeof f32"
    sizedType: TypeAttr
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def semantics(self) -> Evaluator:
        size = np.int64(self.sizedType.dtype.itemsize)
        return lambda: size


class _Extreme(Op):
    traits = PURE
    syntax = "$values attr-dict : type($result)"
    example = _SIZES + "%four = util.range.min %c5, %c4 : index\n%five = util.range.max %c5, %c4 : index"
    values: Operands[IndexType | IntegerType]
    result: Result
    function: ClassVar[np.ufunc]

    def verify(self) -> None:
        self.require_types(self.values, [self.result.type] * max(len(self.values), 1), "the operands")

    def semantics(self) -> Evaluator:
        pick = integer_function(type(self).function, scalar_of(self.result.type), unsigned)
        return lambda values: reduce(pick, values)


@util.op("range.min")
class RangeMin(_Extreme):
    """The least of its operands, read as unsigned."""

    function = np.minimum


@util.op("range.max")
class RangeMax(_Extreme):
    """The greatest of its operands, read as unsigned."""

    function = np.maximum


@util.op("switch", PURE)
class Switch(Op):
    """The listed value at an index, or the default if there is none."""

    syntax = "type($default) from [$values] at $position else $default attr-dict : type($result)"
    example = _SIZES + "%five = util.switch index from [%c4] at %c4 else %c5 : index"
    position: Operand[IndexType]
    default: Operand
    values: Operands
    result: Result

    def verify(self) -> None:
        self.require_types([self.default, *self.values], [self.result.type] * (1 + len(self.values)), "the choices")

    def semantics(self) -> Evaluator:
        return lambda position, default, values: values[position] if 0 <= position < len(values) else default


@util.op("status.check_ok")
class StatusCheckOk(Op):
    """Stops the program unless a status is zero."""

    syntax = "$status{? , $message ?} attr-dict"
    example = '%ok = arith.constant 0 : i32\nutil.status.check_ok %ok, "it failed"'
    status: Operand[IntegerType]
    message: Str | None = None

    def semantics(self) -> Evaluator:
        return lambda status: self.require(status == 0, f"{self.message or 'it failed'} (status {status})")


class _Unreachable(Op):
    syntax = "{? $message ?} attr-dict"
    message: Str | None = None

    def semantics(self) -> Evaluator:
        def fail() -> None:
            raise MLIRError(self.message or "this should never be reached")

        return fail


@util.op("unreachable", TERMINATOR | NEVER_RETURNS)
class Unreachable(_Unreachable):
    """Ends a block that must never run."""

    example = """
        util.func @main() {
          util.return
        ^never:
          util.unreachable "nothing branches here"
        }
    """


@util.op("scf.unreachable")
class SCFUnreachable(_Unreachable):
    """Marks a region that must never run."""

    example = """
        %false = arith.constant false
        scf.if %false {
          util.scf.unreachable "the condition is false"
        }
    """
