"""Loads and stores of some lanes of a vector. A lane that is masked off touches no memory."""

from abc import abstractmethod

import numpy as np

from mlirlab.dialects.families.lockstep import Lanes, RunsInLockstep
from mlirlab.dialects.llvm import encoding
from mlirlab.dialects.llvm.accesses import BUFFER, RELOAD
from mlirlab.dialects.llvm.dialect import constants, intrinsic_syntax, llvm
from mlirlab.dialects.llvm.types import PointerType
from mlirlab.ir import (
    READS,
    USES_RUN,
    WRITES,
    Array,
    Evaluator,
    Flag,
    Int32,
    Operand,
    OptionalOperand,
    Result,
    VectorType,
    i1,
    scalar_of,
)
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.run import Run
from mlirlab.runtime.undefined import undefined

_OPERANDS = BUFFER + constants("4xi1", mask="true, false, true, true") + constants("4xi32", other="1, 2, 3, 4")
_POINTERS = constants("4xi64", at="3, 99, 0, 1") + (
    "%pointers = llvm.getelementptr %buffer[%at] : (!llvm.ptr, vector<4xi64>) -> vector<4x!llvm.ptr>, i32\n"
)
_MASK_AND_OTHER = "vector<4xi1>, vector<4xi32>) -> vector<4xi32>"


class Masked(RunsInLockstep):
    address: Operand[PointerType | VectorType]
    mask: Operand[VectorType]

    @property
    @abstractmethod
    def vector_type(self) -> VectorType: ...

    def verify(self) -> None:
        self.require_types([self.mask], [self.vector_type.with_element(i1)], "the mask")

    def refusal(self) -> str | None:
        is_whole = encoding.fills_its_dtype(scalar_of(self.vector_type))
        return None if is_whole else f"the lanes of {self.vector_type} do not fill whole bytes"

    def addresses(self, address: Array, mask: Array) -> np.ndarray:
        """One for each lane of the vector. Only those that the mask marks mean anything."""
        return np.asarray(address)[..., None] + np.arange(self.vector_type.size) * self.vector_type.dtype.itemsize


class MaskedRead(Masked):
    traits = READS | USES_RUN
    pass_thru: OptionalOperand[VectorType]
    result: Result[VectorType]

    @property
    def vector_type(self) -> VectorType:
        return self.result.type

    def semantics(self) -> Evaluator:
        type = self.vector_type
        poison = np.full(type.shape, undefined(scalar_of(type)), type.dtype)

        def read(run: Run, address: Array, mask: Array, pass_thru: Array | None) -> Array:
            result = np.array(poison if pass_thru is None else pass_thru)
            result[mask] = run.state(AddressSpace).gather(self.addresses(address, mask)[mask], type.dtype)
            return result

        return read

    def lockstep_semantics(self) -> Evaluator | None:
        dtype = self.vector_type.dtype

        def read(lanes: Lanes, address: Array, mask: Array, pass_thru: Array) -> Array:
            if not mask.any():
                return pass_thru
            return np.where(
                mask, lanes.read(self.addresses(address, mask), dtype.itemsize, mask).view(dtype), pass_thru
            )

        return read if self.pass_thru else None


class MaskedWrite(Masked):
    traits = WRITES | USES_RUN
    operand_order = ("value", "address", "mask")
    value: Operand[VectorType]

    @property
    def vector_type(self) -> VectorType:
        return self.value.type

    def semantics(self) -> Evaluator:
        def write(run: Run, value: Array, address: Array, mask: Array) -> None:
            run.state(AddressSpace).scatter(self.addresses(address, mask)[mask], value[mask])

        return write

    def lockstep_semantics(self) -> Evaluator:
        def write(lanes: Lanes, value: Array, address: Array, mask: Array) -> None:
            if mask.any():
                lanes.write(self.addresses(address, mask), value, value.itemsize, mask)

        return write


class Scattered(Masked):
    def addresses(self, address: Array, mask: Array) -> np.ndarray:
        return address


class Packed(Masked):
    def addresses(self, address: Array, mask: Array) -> np.ndarray:
        return np.asarray(address)[..., None] + (np.cumsum(mask, axis=-1) - 1) * self.vector_type.dtype.itemsize


_READ = "$address, $mask{? , $pass_thru ?} attr-dict : functional-type"
_WRITE = "$value, $address, $mask attr-dict : type($value), type($mask) into type($address)"
# As they are written since LLVM 23.
_ALIGNED = ", alignment($alignment) attr-dict"
_NEWER_READ = (f"($address, $mask{{? , $pass_thru ?}}) {_ALIGNED} : functional-type",)
_NEWER_WRITE = (f"($value, $address, $mask) {_ALIGNED} : type($value), type($mask) into type($address)",)


@llvm.op("intr.masked.load")
class MaskedLoad(MaskedRead):
    """Loads the lanes that the mask marks, and takes the others from `pass_thru`."""

    syntax, other_syntax = _READ, _NEWER_READ
    example = _OPERANDS + f"%some = $OP %buffer, %mask, %other {{alignment = 4 : i32}} : (!llvm.ptr, {_MASK_AND_OTHER}"
    alignment: Int32
    nontemporal: Flag = False


@llvm.op("intr.masked.store")
class MaskedStore(MaskedWrite):
    """Stores the lanes that the mask marks."""

    syntax, other_syntax = _WRITE, _NEWER_WRITE
    example = _OPERANDS + (
        "$OP %other, %buffer, %mask {alignment = 4 : i32} : vector<4xi32>, vector<4xi1> into !llvm.ptr" + RELOAD
    )
    alignment: Int32


@llvm.op("intr.masked.gather")
class MaskedGather(Scattered, MaskedRead):
    """Loads each marked lane through a pointer of its own."""

    syntax, other_syntax = _READ, _NEWER_READ
    example = (
        _OPERANDS
        + _POINTERS
        + f"%some = $OP %pointers, %mask, %other {{alignment = 4 : i32}} : (vector<4x!llvm.ptr>, {_MASK_AND_OTHER}"
    )
    alignment: Int32


@llvm.op("intr.masked.scatter")
class MaskedScatter(Scattered, MaskedWrite):
    """Stores each marked lane through a pointer of its own. Where two are equal, the later lane wins."""

    syntax, other_syntax = _WRITE, _NEWER_WRITE
    example = (
        _OPERANDS
        + _POINTERS
        + "$OP %other, %pointers, %mask {alignment = 4 : i32} : vector<4xi32>, vector<4xi1> into vector<4x!llvm.ptr>"
        + RELOAD
    )
    alignment: Int32


@llvm.op("intr.masked.expandload")
class ExpandLoad(Packed, MaskedRead):
    """Loads adjacent elements into the lanes that the mask marks."""

    other_syntax = (intrinsic_syntax("address", "mask", "pass_thru"),)
    example = _OPERANDS + f'%some = "$OP"(%buffer, %mask, %other) : (!llvm.ptr, {_MASK_AND_OTHER}'


@llvm.op("intr.masked.compressstore")
class CompressStore(Packed, MaskedWrite):
    """Stores the lanes that the mask marks next to each other."""

    other_syntax = (intrinsic_syntax("value", "address", "mask"),)
    example = _OPERANDS + '"$OP"(%other, %buffer, %mask) : (vector<4xi32>, !llvm.ptr, vector<4xi1>) -> ()' + RELOAD
