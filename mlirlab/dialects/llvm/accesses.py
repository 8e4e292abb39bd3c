"""Stack slots, address arithmetic, loads and stores."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.lockstep import Lanes, NotInLockstep, RunsInLockstep
from mlirlab.dialects.llvm.dialect import SYNCSCOPE, NoWrap, Ordering, constants, llvm
from mlirlab.dialects.llvm.encoding import decoder, encoder, is_held_as_bytes, member_types
from mlirlab.dialects.llvm.layout import field_offsets, size_of, stored_size
from mlirlab.dialects.llvm.memory import Stack
from mlirlab.dialects.llvm.types import ArrayType, PointerType, StructType, member_type, ptr, void
from mlirlab.ir import (
    ALLOCATES,
    PURE,
    READS,
    USES_RUN,
    WRITES,
    Array,
    Evaluator,
    Flag,
    FloatType,
    Int,
    IntegerType,
    Ints32,
    Op,
    Operand,
    Operands,
    Result,
    ScalarType,
    Str,
    Type,
    TypeAttr,
    Value,
    VectorType,
    element_of,
    i1,
    i64,
    scalar_of,
)
from mlirlab.rewrite import Builder
from mlirlab.runtime import numerics
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import Directive, OpState, Parser, Printer, Upgradable

DYNAMIC_INDEX = -(2**31)
"""Stands among the constant indices of a getelementptr for the next of its operands."""

BUFFER = (
    constants("i64", four="4")
    + constants("4xi32", numbers="10, 20, 30, 40")
    + "%buffer = llvm.alloca %four x i32 {alignment = 16} : (i64) -> !llvm.ptr\n"
    + "llvm.store %numbers, %buffer : vector<4xi32>, !llvm.ptr\n"
)
"""The first lines of many examples."""
RELOAD = "\n%after = llvm.load %buffer : !llvm.ptr -> vector<4xi32>"
_THIRD = BUFFER + (
    "%pointer = llvm.getelementptr %buffer[2] : (!llvm.ptr) -> !llvm.ptr, i32\n"
    "%third = llvm.load %pointer : !llvm.ptr -> i32"
)


def pointee_of(type: Type) -> Type:
    """What a typed pointer of LLVM 17 or before points at."""
    pointer = element_of(type)
    if not isinstance(pointer, PointerType) or pointer.pointee == void:
        raise MLIRError(f"it must say what type {type} points at")
    return pointer.pointee


@llvm.op("alloca", ALLOCATES | USES_RUN)
class Alloca(Upgradable):
    """Room on the stack for some values of a type. It lives until the function returns."""

    syntax = "{? inalloca$inalloca ?} $count x $elem_type attr-dict : functional-type"
    example = _THIRD
    count: Operand[IntegerType]
    result: Result[PointerType]
    elem_type: TypeAttr
    alignment: Int | None = None
    inalloca: Flag = False

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if state.is_generic and state.types and "elem_type" not in state.attributes:
            state.attributes["elem_type"] = pointee_of(state.types[0])

    def semantics(self) -> Evaluator:
        size = size_of(self.elem_type)
        return lambda run, count: run.state(Stack).push(run, int(count) * size)


class GEPIndices(Directive["GEP"]):
    """`%i, 0, %j`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        indices = [] if parser.token == "]" else parser.separated(parser.index_or_operand)
        state.fields["dynamic_indices"] = [index for index in indices if isinstance(index, Value)]
        state.fields["rawConstantIndices"] = _constant_indices(indices)

    def print(self, printer: Printer, op: "GEP") -> None:
        printer.write(printer.values(op.indices))


def _constant_indices(indices: Sequence[int | Value]) -> list[int]:
    return [DYNAMIC_INDEX if isinstance(index, Value) else index for index in indices]


class Offset(NamedTuple):
    """In bytes: `constant`, plus each dynamic index times its scale."""

    constant: int
    scales: list[int]


@llvm.op("getelementptr", PURE)
class GEP(Upgradable, RunsInLockstep):
    """Adds to a pointer, and reads no memory. The first index counts whole `elem_type`s; the rest go inside one."""

    syntax = (
        "{? $noWrapFlags ?} $base[GEPIndices($dynamic_indices, $rawConstantIndices)] attr-dict"
        " : functional-type{? , $elem_type ?}"
    )
    example = _THIRD
    base: Operand[PointerType | VectorType]
    dynamic_indices: Operands[IntegerType | VectorType]
    result: Result[PointerType | VectorType]
    rawConstantIndices: Ints32
    elem_type: TypeAttr
    noWrapFlags: NoWrap = "none"

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if state.attributes.pop("inbounds", None):
            state.fields["noWrapFlags"] = "inbounds"
        base = state.operands[0] if state.operands else state.fields.get("base")
        if base and "elem_type" not in state.fields | state.attributes:
            state.fields["elem_type"] = pointee_of(base.type)

    @property
    def indices(self) -> list[int | Value]:
        dynamic = iter(self.dynamic_indices)
        return [next(dynamic) if index == DYNAMIC_INDEX else index for index in self.rawConstantIndices]

    def verify(self) -> None:
        wanted = self.rawConstantIndices.count(DYNAMIC_INDEX)
        self.require(wanted == len(self.dynamic_indices), "rawConstantIndices must leave room for each of its operands")
        self.require(isinstance(element_of(self.base.type), PointerType), f"{self.base} must hold pointers")
        self.offset()

    def offset(self) -> Offset:
        constant, scales = 0, []
        type: Type = ArrayType(0, self.elem_type)
        for index in self.rawConstantIndices:
            if isinstance(type, StructType):
                self.require(index != DYNAMIC_INDEX, "an index into a struct must be a constant")
                member = member_type(type, [index])
                constant += field_offsets(type)[index]
            elif not isinstance(type, ArrayType | VectorType):
                raise self.error(f"it has too many indices: there is nothing inside {type}")
            elif index == DYNAMIC_INDEX:
                member = type.element
                scales.append(size_of(member))
            else:
                member = type.element
                constant += index * size_of(member) if index else 0
            type = member
        return Offset(constant, scales)

    def semantics(self) -> Evaluator:
        constant, scales = self.offset()
        if isinstance(self.result.type, PointerType) and not scales:
            return lambda base, indices: int(base) + constant
        if isinstance(self.result.type, PointerType) and len(scales) == 1 and self.dynamic_indices[0].type != i1:
            (scale,) = scales  # nearly all the others are like this
            return lambda base, indices: int(base) + int(indices[0]) * scale + constant
        advance = self._on_arrays()
        return lambda base, indices: advance(base, *indices)

    def lockstep_semantics(self) -> Evaluator:
        constant, scales = self.offset()
        if not constant and [value.type for value in self.operands] == [ptr, i64]:
            (scale,) = scales
            return lambda lanes, base, index: base + index * scale
        advance = self._on_arrays()
        return lambda lanes, *operands: advance(*operands)

    def _on_arrays(self) -> numerics.ArrayFunction:
        constant, scales = self.offset()
        gives_vector = isinstance(self.result.type, VectorType)

        def reading(type: Type) -> numerics.Convert:
            read = numerics.signed(scalar_of(type))
            if gives_vector and not isinstance(type, VectorType):
                return lambda value: np.asarray(read(value), np.int64)[..., None]
            return lambda value: np.asarray(read(value), np.int64)

        read_base, *readings = (reading(value.type) for value in self.operands)

        def advance(base: Array, *indices: Array) -> Array:
            address = read_base(base) + constant
            for read, index, scale in zip(readings, indices, scales):
                address = address + read(index) * scale
            return address

        return advance


def element_pointer(build: Builder, base: Value, elem_type: Type, indices: Sequence[int | Value]) -> Value:
    """Build a getelementptr. With a vector among its operands, it gives a vector of pointers."""
    values = [base, *(index for index in indices if isinstance(index, Value))]
    vectors = [value.type for value in values if isinstance(value.type, VectorType)]
    type = vectors[0].with_element(element_of(base.type)) if vectors else base.type
    constant = _constant_indices(indices)
    return build(GEP, base, values[1:], rawConstantIndices=constant, elem_type=elem_type, type=type)


class Access(Op):
    """Runs are sequential, and no access need be aligned, so these attributes change nothing."""

    alignment: Int | None = None
    volatile_: Flag = False
    syncscope: Str | None = None


_ATOMIC = f"{{? atomic {SYNCSCOPE} $ordering ?}}"


class LoadTypes(Directive["Load"]):
    """`!llvm.ptr -> f32`, which was `!llvm.ptr<f32>`."""

    def parse(self, parser: Parser, state: OpState) -> None:
        pointer = parser.type()
        parser.check_type(state.fields["address"], pointer)
        state.types = [parser.type() if parser.accept("->") else pointee_of(pointer)]

    def print(self, printer: Printer, op: "Load") -> None:
        printer.write(f"{op.address.type} -> {op.result.type}")


@llvm.op("load", READS | USES_RUN)
class Load(Access, RunsInLockstep):
    """The value at an address. It is an error if any of its bytes lies outside the allocation."""

    syntax = (
        f"{{? volatile$volatile_ ?}} $address {_ATOMIC} {{? invariant$invariant ?}}"
        " {? invariant_group$invariantGroup ?} attr-dict : LoadTypes($address)"
    )
    example = _THIRD
    address: Operand[PointerType]
    result: Result
    ordering: Ordering = "not_atomic"
    invariant: Flag = False
    invariantGroup: Flag = False

    def semantics(self) -> Evaluator:
        type = self.result.type
        size, decode = stored_size(type), decoder(type)
        if isinstance(type, FloatType | IntegerType) and is_held_as_bytes(type):
            dtype = type.dtype
            return lambda run, address: run.state(AddressSpace).element_at(address, dtype)
        return lambda run, address: decode(run.state(AddressSpace).bytes_at(address, size))

    def lockstep_semantics(self) -> Evaluator:
        return _lockstep_loader(self.result.type)


def _lockstep_loader(type: Type) -> Callable[[Lanes, Array], RuntimeValue]:
    size, decode, is_plain = stored_size(type), decoder(type), is_held_as_bytes(type)

    def load(lanes: Lanes, address: Array) -> RuntimeValue:
        if type == i1:
            return lanes.read(np.asarray(address)[..., None], size)[..., 0][()] & 1 == 1
        if isinstance(type, StructType) and np.ndim(address):
            fields = zip(map(_lockstep_loader, member_types(type)), field_offsets(type))
            return tuple([load_field(lanes, address + offset) for load_field, offset in fields])
        data = lanes.read(np.asarray(address if is_plain else lanes.common(address), np.int64)[..., None], size)
        if data.ndim == 1:  # even at one address, lanes may see their own copies of a stack slot
            return decode(data)
        if not is_plain:
            raise NotInLockstep
        numbers = data.view(type.dtype)
        return numbers if isinstance(type, VectorType) else numbers[..., 0]

    return load


class StoreTypes(Directive["Store"]):
    """`f32, !llvm.ptr`, which was `!llvm.ptr<f32>`."""

    def parse(self, parser: Parser, state: OpState) -> None:
        types = parser.types()
        written = [pointee_of(types[0]), *types] if len(types) == 1 else types
        parser.check_types([state.fields["value"], state.fields["address"]], written)

    def print(self, printer: Printer, op: "Store") -> None:
        printer.write(printer.types(op.operands))


@llvm.op("store", WRITES | USES_RUN)
class Store(Access, RunsInLockstep):
    """Writes a value at an address. It is an error if any of its bytes lies outside the allocation."""

    syntax = (
        f"{{? volatile$volatile_ ?}} $value, $address {_ATOMIC} {{? invariant_group$invariantGroup ?}}"
        " attr-dict : StoreTypes()"
    )
    example = _THIRD
    value: Operand
    address: Operand[PointerType]
    ordering: Ordering = "not_atomic"
    invariantGroup: Flag = False

    def semantics(self) -> Evaluator:
        type = self.value.type
        size, encode = stored_size(type), encoder(type)
        if isinstance(type, ScalarType) and is_held_as_bytes(type):
            dtype = type.dtype
            return lambda run, value, address: run.state(AddressSpace).set_element(address, dtype, value)

        def store(run: Run, value: RuntimeValue, address: int) -> None:
            run.state(AddressSpace).bytes_to_write(address, size)[:] = encode(value)

        return store

    def lockstep_semantics(self) -> Evaluator | None:
        type, size = self.value.type, stored_size(self.value.type)

        def store(lanes: Lanes, value: Array, address: Array) -> None:
            numbers = value if isinstance(type, VectorType) else np.asarray(value, type.dtype)[..., None]
            lanes.write(np.asarray(address)[..., None], numbers, size)

        return store if is_held_as_bytes(type) or type == i1 else None
