"""Conversions between integers, floats and pointers."""

from typing import ClassVar

import numpy as np

from mlirlab.dialects import arith
from mlirlab.dialects.families.elementwise import Elementwise, Like
from mlirlab.dialects.families.lockstep import RunsInLockstep
from mlirlab.dialects.llvm.dialect import FLAGS, OVERFLOW, Overflow, constants, llvm
from mlirlab.dialects.llvm.encoding import decoder, encoder, is_held_as_bytes
from mlirlab.dialects.llvm.layout import bit_count
from mlirlab.dialects.llvm.twins import PartlyDefinedTwin, Twinned
from mlirlab.dialects.llvm.types import PointerType, ptr
from mlirlab.ir import (
    PURE,
    Evaluator,
    Flag,
    IntegerType,
    Operand,
    Result,
    Type,
    element_of,
    i64,
    scalar_of,
    shape_of,
)
from mlirlab.rewrite import constant_of
from mlirlab.runtime import numerics

_TYPES = f"{FLAGS} : type($operand) to type($result)"
_NON_NEGATIVE = f"{{? nneg$nonNeg ?}} $operand {_TYPES}"
_INTEGERS: tuple[type[Type], ...] = (IntegerType,)
_POINTERS: tuple[type[Type], ...] = (PointerType,)
_TO_POINTER = constants("i64", number="4096") + "%pointer = llvm.inttoptr %number : i64 to !llvm.ptr\n"


def _example(literal: str, source: str, target: str) -> str:
    return constants(source, a=literal) + f"%b = $OP %a : {source} to {target}"


class Cast(Elementwise):
    syntax = f"$operand {_TYPES}"
    targets: ClassVar[tuple[type[Type], ...]]
    operand: Operand[Like]
    result: Result[Like]

    def verify(self) -> None:
        self.require_elements(self.operand, self.elements)
        self.require_elements(self.result, self.targets)
        self.require_same_shape(self.operand, self.result)


class NumberCast(Twinned, Cast):
    twin: ClassVar[type[arith.casts.Cast]]

    def verify(self) -> None:
        twin, target = self.twin, scalar_of(self.result.type)
        self.require_elements(self.operand, twin.elements)
        self.require_elements(self.result, twin.targets)
        self.require_same_shape(self.operand, self.result)
        if twin.grows is not None:
            fits = target.width > self.element.width if twin.grows else target.width < self.element.width
            self.require(fits, f"{target} must be {'wider' if twin.grows else 'narrower'} than {self.element}")


@llvm.op("sext")
class SExt(NumberCast):
    """Widens, copying the sign bit."""

    example = _example("-1", "i8", "i32")
    twin = arith.ExtSI


@llvm.op("zext")
class ZExt(NumberCast):
    """Widens with zeros."""

    syntax = _NON_NEGATIVE
    example = _example("-1", "i8", "i32")
    twin = arith.ExtUI
    nonNeg: Flag = False


@llvm.op("trunc")
class Trunc(NumberCast):
    """Keeps the low bits."""

    syntax = f"$operand {OVERFLOW} {_TYPES}"
    example = _example("300", "i32", "i8")
    twin = arith.TruncI
    overflowFlags: Overflow = "none"


@llvm.op("sitofp")
class SIToFP(NumberCast):
    """From a signed integer to a float."""

    example = _example("-1", "i8", "f32")
    twin = arith.SIToFP


@llvm.op("uitofp")
class UIToFP(NumberCast):
    """From an unsigned integer to a float."""

    syntax = _NON_NEGATIVE
    example = _example("-1", "i8", "f32")
    twin = arith.UIToFP
    nonNeg: Flag = False


@llvm.op("fptosi")
class FPToSI(PartlyDefinedTwin, NumberCast):
    """To a signed integer, rounding toward zero."""

    example = _example("-2.7", "f32", "i32")
    twin = arith.FPToSI


@llvm.op("fptoui")
class FPToUI(PartlyDefinedTwin, NumberCast):
    """To an unsigned integer, rounding toward zero."""

    example = _example("2.7", "f32", "i32")
    twin = arith.FPToUI


@llvm.op("fpext")
class FPExt(NumberCast):
    """Widens a float, exactly."""

    example = _example("0.1", "f32", "f64")
    twin = arith.ExtF


@llvm.op("fptrunc")
class FPTrunc(NumberCast):
    """Rounds to a narrower float."""

    example = _example("0.1", "f64", "f32")
    twin = arith.TruncF


@llvm.op("ptrtoint")
class PtrToInt(Cast):
    """The address that a pointer holds."""

    example = _TO_POINTER + "%address = llvm.ptrtoint %pointer : !llvm.ptr to i64"
    elements, targets = _POINTERS, _INTEGERS

    def evaluator(self) -> Evaluator:
        narrow = numerics.wrap(scalar_of(self.result.type))
        return lambda pointer: narrow(np.int64(pointer).view(np.uint64))


@llvm.op("inttoptr")
class IntToPtr(Cast):
    """The pointer that holds an address."""

    example = PtrToInt.example
    elements, targets = _INTEGERS, _POINTERS

    def refusal(self) -> str | None:
        if self.element.width < ptr.width and constant_of(self.operand) is None:
            return f"an {self.element} has no room for an address, as pointers have 64 bits here"
        return None

    def evaluator(self) -> Evaluator:
        read, to_address = numerics.unsigned(self.element), numerics.wrap(i64)
        return lambda number: to_address(read(number))


@llvm.op("addrspacecast")
class AddrSpaceCast(Cast):
    """The same pointer in another address space. Here they all share one memory."""

    example = _TO_POINTER + (
        "%other = llvm.addrspacecast %pointer : !llvm.ptr to !llvm.ptr<1>\n"
        "%address = llvm.ptrtoint %other : !llvm.ptr<1> to i64"
    )
    elements = targets = _POINTERS

    def evaluator(self) -> Evaluator:
        return numerics.same


@llvm.op("bitcast", PURE)
class Bitcast(RunsInLockstep):
    """Reads the same bits as another type. The number of lanes may change; the first has the lowest bits."""

    syntax = f"$operand {_TYPES}"
    example = constants("2xi16", a="1, 2") + "%b = llvm.bitcast %a : vector<2xi16> to i32"
    operand: Operand[Like]
    result: Result[Like]

    def verify(self) -> None:
        source, target = self.operand.type, self.result.type
        self.require(bit_count(source) == bit_count(target), f"{source} and {target} differ in width")
        is_pointer = [isinstance(element_of(type), PointerType) for type in (source, target)]
        self.require(all(is_pointer) or not any(is_pointer), "use llvm.ptrtoint or llvm.inttoptr for a pointer")

    def _is_lane_by_lane(self) -> bool:
        source, target = self.operand.type, self.result.type
        return shape_of(source) == shape_of(target) and is_held_as_bytes(source) and is_held_as_bytes(target)

    def semantics(self) -> Evaluator:
        source, target = self.operand.type, self.result.type
        if source == target:
            return numerics.same
        if self._is_lane_by_lane():
            dtype = target.dtype
            return lambda value: value.view(dtype)
        encode, decode = encoder(source), decoder(target)
        return lambda value: decode(encode(value))

    def lockstep_semantics(self) -> Evaluator | None:
        reinterpret = self.semantics()
        return (lambda lanes, value: reinterpret(value)) if self._is_lane_by_lane() else None
