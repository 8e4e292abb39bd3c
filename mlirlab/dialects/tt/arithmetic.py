"""Triton's own elementwise ops. Each is defined by the arith and math ops that it stands for."""

from typing import Annotated

from mlirlab.dialects import arith, math
from mlirlab.dialects.families.elementwise import FLOATS, Binary, Elementwise, Like, Unary
from mlirlab.dialects.families.formulas import float_info
from mlirlab.dialects.tt.dialect import CONVERSION, FUNCTIONAL, kernel_example, tt
from mlirlab.dialects.tt.programs import Return
from mlirlab.dialects.tt.types import PointerType
from mlirlab.ir import (
    Attribute,
    Block,
    Enum,
    Evaluator,
    IntegerAttr,
    IntegerType,
    Operand,
    Region,
    Result,
    ScalarType,
    Type,
    Value,
    element_of,
    f32,
    i32,
    scalar_of,
)
from mlirlab.rewrite import Builder
from mlirlab.runtime import numerics
from mlirlab.runtime.compile import CompiledRegion
from mlirlab.runtime.run import Run

_TWO_FLOATS = """
        %a = arith.constant 2.0 : f32
        %b = arith.constant 3.0 : f32"""


class Expanding(Elementwise):
    """Running it runs its expansion, and `triton-to-linalg` puts the same expansion in its place."""

    def expand(self, build: Builder, *scalars: Value) -> Value:
        raise NotImplementedError

    def evaluator(self) -> Evaluator:
        body = Region([Block(element_of(operand.type) for operand in self.operands)])
        body.parent = self
        build = Builder(body.entry, location=self.location)
        build.op(Return, [self.expand(build, *body.args)])
        call, run = CompiledRegion(body).call, Run()
        return lambda *operands: call(run, *operands)[0]


@tt.op("bitcast")
class Bitcast(Expanding):
    """Reads the same bits as another type, or makes a pointer point to another type."""

    syntax = f"$source {CONVERSION}"
    other_syntax = (FUNCTIONAL,)
    example = kernel_example("%bits = tt.bitcast %x : !tt.ptr<f32> -> !tt.ptr<i32>")
    source: Operand[Like]
    result: Result[Like]

    def verify(self) -> None:
        source, target = self.element, scalar_of(self.result.type)
        self.require_same_shape(self.source, self.result)
        alike = isinstance(source, PointerType) == isinstance(target, PointerType)
        self.require(alike, f"{source} cannot become {target}", "use tt.ptr_to_int or tt.int_to_ptr")
        self.require(source.width == target.width, f"{source} and {target} differ in width")

    def expand(self, build: Builder, *scalars: Value) -> Value:
        return build(arith.Bitcast, *scalars, type=element_of(self.result.type))

    def evaluator(self) -> Evaluator:
        return numerics.same if isinstance(self.element, PointerType) else super().evaluator()


@tt.op("fp_to_fp")
class FpToFp(Expanding):
    """Converts between floats, rounding to nearest (`rtne`) or toward zero. 8-bit floats saturate, as on a GPU."""

    syntax = "$source attr-dict{? , rounding = $rounding ?} : type($source) -> type($result)"
    other_syntax = (FUNCTIONAL,)
    example = """
        %third = arith.constant 0.333 : f32
        %small = tt.fp_to_fp %third, rounding = rtne : f32 -> f8E4M3FN
    """
    elements = FLOATS
    source: Operand[Like]
    result: Result[Like]
    rounding: Annotated[str, Enum("rtz rtne", i32)] | None = None

    def verify(self) -> None:
        super().verify()
        self.require_elements(self.result, FLOATS)
        self.require_same_shape(self.source, self.result)

    def expand(self, build: Builder, *scalars: Value) -> Value:
        target = scalar_of(self.result.type)
        if target.width > self.element.width or (target.width > 16 and self.rounding != "rtz"):
            return arith.convert(build, scalars[0], target)
        value = arith.convert(build, scalars[0], f32) if self.element.width < 32 else scalars[0]
        if target.width <= 8:
            value = _saturated(build, value, target)
        if value.type == target:
            return value
        return build(arith.TruncF, value, type=target, roundingmode="toward_zero" if self.rounding == "rtz" else None)


def _saturated(build: Builder, value: Value, target: ScalarType) -> Value:
    largest = float(float_info(target).max)
    low, high = (arith.constant(build, bound, value.type) for bound in (-largest, largest))
    return build(arith.MinimumF, build(arith.MaximumF, value, low), high)


class _PropagateNan(Enum):
    """Triton stores `all` as 0xFFFF."""

    def read(self, attribute: Attribute) -> str:
        return "all" if isinstance(attribute, IntegerAttr) and attribute.value == 0xFFFF else super().read(attribute)

    def write(self, value: str) -> Attribute:
        return IntegerAttr(0xFFFF if value == "all" else 0, i32)


@tt.op("clampf")
class ClampF(Expanding):
    """Limits a float to a range. A NaN stays one only with `propagateNan = all`."""

    syntax = "$source, $low, $high, propagateNan = $propagateNan attr-dict : type($source, $low, $high)"
    example = f"""{_TWO_FLOATS}
        %x = arith.constant 7.0 : f32
        %three = tt.clampf %x, %a, %b, propagateNan = none : f32
    """
    elements = FLOATS
    source: Operand[Like]
    low: Operand[Like]
    high: Operand[Like]
    result: Result[Like]
    propagateNan: Annotated[str, _PropagateNan("none all", i32)]

    def infer(self) -> Type:
        return self.source.type

    def expand(self, build: Builder, *scalars: Value) -> Value:
        value, low, high = scalars
        keeps_nan = self.propagateNan == "all"
        above = build(arith.MaximumF if keeps_nan else arith.MaxNumF, value, low)
        return build(arith.MinimumF if keeps_nan else arith.MinNumF, above, high)


@tt.op("precise_sqrt")
class PreciseSqrt(Expanding, Unary):
    """The square root, correctly rounded."""

    example = """
        %two = arith.constant 2.0 : f32
        %root = tt.precise_sqrt %two : f32
    """
    elements = FLOATS

    def expand(self, build: Builder, *scalars: Value) -> Value:
        return build(math.Sqrt, *scalars)


class Division(Expanding, Binary):
    elements = FLOATS
    formula = "{} / {}"

    def expand(self, build: Builder, *scalars: Value) -> Value:
        return build(arith.DivF, *scalars)


@tt.op("precise_divf")
class PreciseDivF(Division):
    """Divides floats, correctly rounded."""

    example = f"{_TWO_FLOATS}\n        %c = tt.precise_divf %a, %b : f32"


@tt.op("approx_divf")
class ApproxDivF(Division):
    """Divides floats. A GPU may be off in the last bits; here it is exact."""

    example = f"{_TWO_FLOATS}\n        %c = tt.approx_divf %a, %b : f32"


@tt.op("mulhiui")
class MulhiUI(Expanding, Binary):
    """The high half of the unsigned product."""

    example = """
        %big = arith.constant -1 : i32
        %high = tt.mulhiui %big, %big : i32
    """
    elements = (IntegerType,)

    def expand(self, build: Builder, *scalars: Value) -> Value:
        return build.op(arith.MulUIExtended, *scalars).results[1]
