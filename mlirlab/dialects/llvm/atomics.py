"""Atomic updates. A run has one thread, so each is a load and then a store."""

from typing import Annotated

import numpy as np

from mlirlab.dialects import arith
from mlirlab.dialects.families.elementwise import Binary
from mlirlab.dialects.llvm import encoding
from mlirlab.dialects.llvm.accesses import BUFFER, RELOAD, Access
from mlirlab.dialects.llvm.dialect import SYNCSCOPE, Ordering, both_members, constants, llvm
from mlirlab.dialects.llvm.twins import function_of
from mlirlab.dialects.llvm.types import PointerType, StructType
from mlirlab.ir import (
    READS,
    USES_RUN,
    WRITES,
    Enum,
    Evaluator,
    Flag,
    IntegerType,
    Op,
    Operand,
    Result,
    Str,
    Type,
    element_of,
    i1,
    scalar_of,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.numerics import ArrayFunction
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue

_KINDS = """
    xchg add sub _and nand _or _xor max min umax umin fadd fsub fmax fmin
    uinc_wrap udec_wrap usub_cond usub_sat fmaximum fminimum
"""
_LIKE_ARITH: dict[str, type[Binary]] = {
    "add": arith.AddI,
    "sub": arith.SubI,
    "_and": arith.AndI,
    "_or": arith.OrI,
    "_xor": arith.XOrI,
    "max": arith.MaxSI,
    "min": arith.MinSI,
    "umax": arith.MaxUI,
    "umin": arith.MinUI,
    "fadd": arith.AddF,
    "fsub": arith.SubF,
    "fmax": arith.MaxNumF,
    "fmin": arith.MinNumF,
    "fmaximum": arith.MaximumF,
    "fminimum": arith.MinimumF,
}
_ON_UNSIGNED: dict[str, ArrayFunction] = {
    "nand": lambda old, value: ~(old & value),
    "uinc_wrap": lambda old, value: old * 0 if old >= value else old + 1,
    "udec_wrap": lambda old, value: value if old == 0 or old > value else old - 1,
    "usub_cond": lambda old, value: old - value if old >= value else old,
    "usub_sat": lambda old, value: old - min(old, value),
}


@llvm.op("atomicrmw", READS | WRITES | USES_RUN)
class AtomicRMW(Access):
    """Combines the value at an address with another, stores that, and gives the old value."""

    syntax = (
        f"{{? volatile$volatile_ ?}} $bin_op $address, $value {SYNCSCOPE} $ordering attr-dict"
        " : type($address), type($value)"
    )
    example = (
        BUFFER
        + constants("i32", three="3")
        + "llvm.atomicrmw sub %buffer, %three monotonic : !llvm.ptr, i32\n"
        + "%old = llvm.atomicrmw xchg %buffer, %three monotonic : !llvm.ptr, i32"
    )
    address: Operand[PointerType]
    value: Operand
    result: Result
    bin_op: Annotated[str, Enum(_KINDS)]
    ordering: Ordering

    def infer(self) -> Type:
        return self.value.type

    def verify(self) -> None:
        allowed = _LIKE_ARITH[self.bin_op].elements if self.bin_op in _LIKE_ARITH else (IntegerType,)
        fits = self.bin_op == "xchg" or isinstance(element_of(self.value.type), allowed)
        self.require(fits, f"{self.bin_op} cannot combine {self.value.type}")

    def combiner(self) -> ArrayFunction:
        if self.bin_op in _LIKE_ARITH:
            return function_of(_LIKE_ARITH[self.bin_op], self.value.type)
        if self.bin_op in _ON_UNSIGNED:
            return numerics.integer_function(_ON_UNSIGNED[self.bin_op], scalar_of(self.value.type), numerics.unsigned)
        return lambda old, value: value

    def semantics(self) -> Evaluator:
        type, combine = self.value.type, self.combiner()

        def update(run: Run, address: int, value: RuntimeValue) -> RuntimeValue:
            memory = run.state(AddressSpace)
            old = encoding.read(memory, address, type)
            encoding.write(memory, address, type, combine(old, value))
            return old

        return update


@llvm.op("cmpxchg", READS | WRITES | USES_RUN)
class AtomicCmpXchg(Access):
    """Stores a value if the old one is as expected. It gives a struct of the old value and whether it was."""

    syntax = (
        f"{{? weak$weak ?}} {{? volatile$volatile_ ?}} $address, $expected, $value {SYNCSCOPE}"
        " $success_ordering $failure_ordering attr-dict : type($address), type($expected, $value)"
    )
    example = both_members(
        BUFFER
        + constants("i32", ten="10", three="3")
        + "%result = llvm.cmpxchg %buffer, %ten, %three acq_rel monotonic : !llvm.ptr, i32"
        + RELOAD,
        "!llvm.struct<(i32, i1)>",
    )
    address: Operand[PointerType]
    expected: Operand[IntegerType | PointerType]
    value: Operand[IntegerType | PointerType]
    result: Result
    success_ordering: Ordering
    failure_ordering: Ordering
    weak: Flag = False

    def infer(self) -> Type:
        return StructType((self.value.type, i1))

    def semantics(self) -> Evaluator:
        type = self.value.type

        def exchange(run: Run, address: int, expected: RuntimeValue, value: RuntimeValue) -> RuntimeValue:
            memory = run.state(AddressSpace)
            old = encoding.read(memory, address, type)
            if old == expected:
                encoding.write(memory, address, type, value)
            return old, np.bool_(old == expected)

        return exchange


@llvm.op("fence")
class Fence(Op):
    """Orders accesses between threads. With one thread it does nothing."""

    syntax = f"{SYNCSCOPE} $ordering attr-dict"
    example = "llvm.fence seq_cst"
    ordering: Ordering
    syncscope: Str | None = None

    def semantics(self) -> Evaluator:
        return lambda: None
