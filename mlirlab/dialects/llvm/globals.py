"""Globals, and the addresses of globals and functions."""

import numpy as np

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects.families.terminators import require_yields
from mlirlab.dialects.llvm.dialect import llvm
from mlirlab.dialects.llvm.encoding import encoder, fills_its_dtype
from mlirlab.dialects.llvm.functions import Linkage, Return, SymbolVisibility, UnnamedAddress
from mlirlab.dialects.llvm.layout import size_of
from mlirlab.dialects.llvm.memory import Symbols
from mlirlab.dialects.llvm.types import ArrayType, PointerType
from mlirlab.dialects.llvm.values import array_shape, constant_value, numbers_in
from mlirlab.ir import (
    DECLARATION,
    ISOLATED,
    NEVER_FOLDED,
    PURE,
    USES_RUN,
    AnyAttr,
    Evaluator,
    Flag,
    Function,
    Int,
    Int32,
    Op,
    OpaqueOp,
    Region,
    Result,
    ScalarType,
    Symbol,
    SymbolName,
    TypeAttr,
    i8,
)
from mlirlab.ir.attributes import NumberAttr
from mlirlab.ir.symbols import lookup
from mlirlab.runtime.addresses import BYTE, AddressSpace
from mlirlab.runtime.run import Run
from mlirlab.syntax import OpState, Upgradable

_TABLE = """
    llvm.mlir.global private constant @primes(dense<[2, 3, 5]> : tensor<3xi32>) : !llvm.array<3 x i32>
    func.func @main() -> i32 {
      %table = llvm.mlir.addressof @primes : !llvm.ptr
      %pointer = llvm.getelementptr %table[0, 2] : (!llvm.ptr) -> !llvm.ptr, !llvm.array<3 x i32>
      %five = llvm.load %pointer : !llvm.ptr -> i32
      return %five : i32
    }
"""


@llvm.op("mlir.global", DECLARATION | ISOLATED)
class Global(Upgradable):
    """Memory that lasts a whole run. It starts with `value`, or with what its region returns, or else with zeros."""

    syntax = (
        "{? $linkage ?} {? $visibility_ ?} {? $unnamed_addr ?} {? thread_local$thread_local_ ?} {? constant$constant ?}"
        " $sym_name({? $value ?}) attr-dict {? : $global_type ?} {? $initializer ?}"
    )
    example = _TABLE
    terminator = Return
    sym_name: SymbolName
    global_type: TypeAttr
    linkage: Linkage
    value: AnyAttr | None = None
    initializer: Region
    constant: Flag = False
    alignment: Int | None = None
    addr_space: Int32 = 0
    visibility_: SymbolVisibility = "default"
    unnamed_addr: UnnamedAddress = "none"
    thread_local_: Flag = False

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.fields.setdefault("linkage", "external")
        if isinstance(text := state.fields.get("value"), str):
            state.fields.setdefault("global_type", ArrayType(len(numbers_in(text, i8)), i8))

    def verify(self) -> None:
        if self.initializer.blocks:
            self.require(self.value is None, "it cannot have both a value and a region")
            require_yields(self.initializer, [self.global_type])

    def address(self, run: Run) -> int:
        addresses, memory = run.state(Symbols).addresses, run.state(AddressSpace)
        if self not in addresses:
            addresses[self] = memory.allocate(size_of(self.global_type))  # first, as its region may ask for it
            data = self.initial_bytes(run)
            memory.bytes_to_write(addresses[self], len(data))[:] = data
            if self.constant:
                memory.protect(addresses[self])
        return addresses[self]

    def initial_bytes(self, run: Run) -> np.ndarray:
        type = self.global_type
        if self.initializer.blocks:
            return encoder(type)(*run.call(self, ()))
        if self.value is None:
            if self.linkage == "external":
                raise CannotRun(f"@{self.sym_name} is only declared: it has no value")
            return np.zeros(0, BYTE)
        _, element = array_shape(type)
        if isinstance(self.value, str | NumberAttr) and isinstance(element, ScalarType) and fills_its_dtype(element):
            numbers = np.ascontiguousarray(numbers_in(self.value, element))
            if numbers.nbytes == size_of(type):  # with no padding between them, even millions take no time
                return numbers.reshape(-1).view(BYTE)
        return encoder(type)(constant_value(self.value, type))


@llvm.op("mlir.addressof", PURE | NEVER_FOLDED | USES_RUN)
class AddressOf(Op):
    """A pointer to a global or to a function."""

    syntax = "$global_name attr-dict : type($result)"
    example = _TABLE
    global_name: Symbol
    result: Result[PointerType]

    def verify_symbols(self) -> None:
        lookup(self, self.global_name)

    def semantics(self) -> Evaluator:
        found = lookup(self, self.global_name)
        if isinstance(found, Function):
            return lambda run: run.state(Symbols).address_of_function(run, found)
        if any(isinstance(op, OpaqueOp) and op.name == "llvm.mlir.global_ctors" for op in found.parent_block):
            raise self.error("the module's llvm.mlir.global_ctors would have to run first, which is not supported")
        if not isinstance(found, Global):
            raise self.error(f"{self.global_name} is neither an llvm.mlir.global nor a function")
        return found.address
