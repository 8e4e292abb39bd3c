"""The check dialect, with which IR tests itself. StableHLO and IREE each have one; both spellings are read."""

from typing import Annotated, ClassVar

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import WRITES, AnyAttr, Array, Dialect, Evaluator, Float, Int, Op, Operand, Type, f64
from mlirlab.ir.attributes import attribute_data, attribute_type
from mlirlab.ir.kinds import FloatKind
from mlirlab.ir.types import types_agree
from mlirlab.syntax import Directive, OpState, Parser

check = Dialect("check")
check.not_modelled("expect_serialized_eq")

Float64 = Annotated[float, FloatKind(f64)]
DEFAULT_TOLERANCE = 1e-4


class IreeTolerances(Directive):
    """`, atol 0.1, rtol 0.01`, either or both. It is only read: they print as attributes."""

    def parse(self, parser: Parser, state: OpState) -> None:
        while parser.token == "," and parser.peek() in self.names:
            parser.advance()
            name = parser.advance()
            state.fields[name] = parser.number()
        if parser.accept(","):  # for a while, a bare number stood for atol
            state.fields["atol"] = parser.number()


class Expectation(Op):
    """Compares a tensor with what it should be, and stops the program at the first element that differs."""

    traits = WRITES
    lhs: Operand

    def accepts(self, found: Array, expected: Array) -> Array | bool:
        """Where two unequal parts are close enough."""
        return False

    def allowance(self) -> str:
        return ""

    def require_comparable(self, expected: Type | None) -> None:
        self.require(
            expected and types_agree(self.lhs.type, expected), f"{self.lhs} is {self.lhs.type}, not {expected}"
        )

    def compare(self, found: Array, expected: Array) -> None:
        found, expected = np.asarray(found), np.asarray(expected)
        if found.shape != expected.shape:
            raise MLIRError(f"expected the shape {list(expected.shape)}, found {list(found.shape)}")
        wrong = np.zeros(found.shape, bool)
        for a, b in zip(_parts(found), _parts(expected)):
            both_nan = (a != a) & (b != b)
            wrong |= ~((a == b) | both_nan | self.accepts(a, b))
        if wrong.any():
            at = tuple(np.argwhere(wrong)[0].tolist())
            place = f" at {list(at)}" if at else ""
            raise MLIRError(
                f"expected {expected[at]!s}{self.allowance()}{place}, found {found[at]!s}"
                f" ({wrong.sum()} of {wrong.size} elements differ)"
            )


def _parts(array: np.ndarray) -> list[np.ndarray]:
    return [array.real, array.imag] if array.dtype.kind == "c" else [array]


class AgainstValue(Expectation):
    rhs: Operand

    def verify(self) -> None:
        self.require_comparable(self.rhs.type)

    def semantics(self) -> Evaluator:
        return self.compare


class AgainstConstant(Expectation):
    value: AnyAttr

    def verify(self) -> None:
        self.require_comparable(attribute_type(self.value))

    def semantics(self) -> Evaluator:
        expected = attribute_data(self.value)
        return lambda found: self.compare(found, expected)


class Approximate(Expectation):
    tolerance: Float64 | None = None  # StableHLO's name for `atol`
    atol: Float | None = None
    rtol: Float = 0.0

    @property
    def absolute(self) -> float:
        return next(given for given in (self.tolerance, self.atol, DEFAULT_TOLERANCE) if given is not None)

    def accepts(self, found: Array, expected: Array) -> Array | bool:
        found, expected = found.astype(np.float64), expected.astype(np.float64)
        return np.isfinite(expected) & (np.abs(found - expected) <= self.absolute + self.rtol * np.abs(expected))

    def allowance(self) -> str:
        return f" to within {self.absolute:g}" + (f" plus {self.rtol:g} of its size" if self.rtol else "")


def _example(line: str) -> str:
    return f"%x = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>\ncheck.{line}"


@check.op("expect_eq")
class ExpectEq(AgainstValue):
    """Fails unless two tensors are equal. A NaN counts as equal to a NaN."""

    syntax = "$lhs, $rhs attr-dict : type($lhs, $rhs)"
    other_syntax = ("($lhs, $rhs) attr-dict : type($lhs, $rhs)",)
    example = _example("expect_eq %x, %x : tensor<2xf32>")


@check.op("expect_eq_const", spellings=["check.eq"])
class ExpectEqConst(AgainstConstant):
    """Fails unless a tensor equals a constant."""

    syntax = "$lhs, $value attr-dict"
    other_syntax = ("($lhs, $value) attr-dict : type($lhs)",)
    example = _example("expect_eq_const %x, dense<[1.0, 2.0]> : tensor<2xf32>")


@check.op("expect_almost_eq")
class ExpectAlmostEq(Approximate, AgainstValue):
    """Fails unless two tensors differ by at most a tolerance, 0.0001 unless one is given."""

    syntax = "$lhs, $rhs{? , tolerance = $tolerance ?} attr-dict : type($lhs, $rhs)"
    other_syntax = ("($lhs, $rhs IreeTolerances($atol, $rtol)) attr-dict : type($lhs, $rhs)",)
    example = _example("expect_almost_eq %x, %x, tolerance = 0.01 : tensor<2xf32>")


@check.op("expect_almost_eq_const", spellings=["check.almost_eq"])
class ExpectAlmostEqConst(Approximate, AgainstConstant):
    """Fails unless a tensor differs from a constant by at most a tolerance, 0.0001 unless one is given."""

    syntax = "$lhs, $value attr-dict"
    other_syntax = (
        "($lhs, $value IreeTolerances($atol, $rtol)) attr-dict : type($lhs)",
        "$lhs, $value, tolerance = $tolerance attr-dict",
    )
    example = _example("expect_almost_eq_const %x, dense<[1.00001, 2.0]> : tensor<2xf32>")


def _steps_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How many representable floats lie from one to the other."""
    a, b = (np.abs(part).view(f"u{part.itemsize}").astype(np.uint64) for part in (first, second))
    return np.where((first < 0) == (second < 0), np.maximum(a, b) - np.minimum(a, b), a + b)


@check.op("expect_close")
class ExpectClose(AgainstValue):
    """Fails unless the greatest difference of two tensors, in units in the last place (ULP), is within bounds."""

    syntax = (
        "$lhs, $rhs{? , max_ulp_difference = $max_ulp_difference ?}{? , min_ulp_difference = $min_ulp_difference ?}"
        " attr-dict : type($lhs), type($rhs)"
    )
    example = _example("expect_close %x, %x, max_ulp_difference = 3 : tensor<2xf32>, tensor<2xf32>")
    max_ulp_difference: Int = 1
    min_ulp_difference: Int = 0

    def accepts(self, found: Array, expected: Array) -> Array | bool:
        return np.isfinite(found) & np.isfinite(expected) & (_steps_between(found, expected) <= self.max_ulp_difference)

    def allowance(self) -> str:
        return f" to within {self.max_ulp_difference} ULP"

    def compare(self, found: Array, expected: Array) -> None:
        super().compare(found, expected)
        if least := self.min_ulp_difference:
            pairs = zip(_parts(np.asarray(found)), _parts(np.asarray(expected)))
            reached = any((np.isfinite(a) & (_steps_between(a, b) >= least)).any() for a, b in pairs)
            self.require(reached, f"expected some element to differ by at least {least} ULP, but none does")


class Truth(Op):
    traits = WRITES
    syntax = "($operand) attr-dict : type($operand)"
    example = "%x = arith.constant 1 : i32\n$OP(%x) : i32"
    wanted: ClassVar[str]
    operand: Operand

    def holds(self, value: Array) -> bool:
        return bool(np.all(value))

    def semantics(self) -> Evaluator:
        def test(value: Array) -> None:
            if not self.holds(value):
                raise MLIRError(f"expected {self.wanted}, found {value}")

        return test


@check.op("expect_true")
class ExpectTrue(Truth):
    """Fails unless it is given a value other than zero."""

    wanted = "a value other than zero"


@check.op("expect_false")
class ExpectFalse(Truth):
    """Fails unless it is given zero."""

    example = "%x = arith.constant 0 : i32\ncheck.expect_false(%x) : i32"
    wanted = "zero"

    def holds(self, value: Array) -> bool:
        return not np.any(value)


@check.op("expect_all_true")
class ExpectAllTrue(Truth):
    """Fails unless it is given a tensor with no zero."""

    example = "%x = arith.constant dense<[1, 2]> : tensor<2xi32>\ncheck.expect_all_true(%x) : tensor<2xi32>"
    wanted = "a tensor with no zero"
