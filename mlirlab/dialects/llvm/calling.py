"""Calling a function that `to-llvm` has lowered, with the arguments that it took before."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects.families.formulas import make_complex
from mlirlab.dialects.llvm import encoding
from mlirlab.dialects.llvm.descriptors import Descriptor, described_memref, descriptor_type
from mlirlab.dialects.llvm.memory import allocate
from mlirlab.dialects.llvm.types import StructType
from mlirlab.dialects.llvm.values import array_shape, nested
from mlirlab.ir import (
    Array,
    ComplexType,
    Function,
    FunctionType,
    IntegerType,
    MemRefType,
    ScalarType,
    TensorType,
    Type,
    VectorType,
    element_of,
    scalar_of,
    shape_of,
)
from mlirlab.runtime import numerics
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.launch import Adapter
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue

SIGNATURE = "mlirlab.signature"
"""The attribute in which a function keeps the type that it had."""


class Lowered(Adapter):
    """Each tensor or memref is passed as the fields of a descriptor, whose allocated pointer is null."""

    def __init__(self, function: Function) -> None:
        signature = function.attributes.get(SIGNATURE, function.function_type)
        if not (isinstance(signature, FunctionType) and _fits(signature, function.function_type)):
            raise function.error(f"its {SIGNATURE} is not the type that @{function.sym_name} was lowered from")
        super().__init__(function, signature)

    def call(self, run: Run, arguments: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]:
        return self.raised(run, run.call(self.function, self.lowered(run, self.as_buffers(arguments))))

    # Where memory is. Machine code has other answers to these.

    def address_of(self, run: Run, memref: MemRef) -> int:
        memref.report_unwritten()
        return run.state(AddressSpace).address_of(memref)

    def placed(self, run: Run, data: np.ndarray) -> int:
        address = allocate(run, data.size)
        run.state(AddressSpace).bytes_to_write(address, data.size)[:] = data
        return address

    def memref_at(self, run: Run, descriptor: Descriptor, dtype: np.dtype) -> MemRef:
        return described_memref(run, descriptor, dtype)

    # Values, there and back.

    def as_buffers(self, arguments: Sequence[RuntimeValue]) -> list[RuntimeValue]:
        """With a memref in place of each tensor."""
        values = list(arguments)
        for position, type in enumerate(self.signature.inputs):
            if isinstance(type, TensorType | MemRefType):
                _require_plain(type)
            if isinstance(type, TensorType):
                values[position] = MemRef.of(np.asarray(values[position], order="C")).read_only()
        return values

    def lowered(self, run: Run, arguments: Sequence[RuntimeValue]) -> list[RuntimeValue]:
        passed: list[RuntimeValue] = []
        for type, value in zip(self.signature.inputs, arguments):
            if not isinstance(value, MemRef):
                passed.append(_lowered(value, type, self.function.function_type.inputs[len(passed)]))
                continue
            head = 0, self.address_of(run, value), np.int64(value.offset)
            sizes, strides = tuple(map(np.int64, value.shape)), tuple(map(np.int64, value.strides))
            if _is_ranked(type):
                passed += [*head, *sizes, *strides]
            else:
                ranked = encoding.encoder(descriptor_type(len(sizes)))((*head, sizes, strides) if sizes else head)
                passed += [np.int64(len(sizes)), self.placed(run, ranked)]
        return passed

    def raised(self, run: Run, results: Sequence[RuntimeValue]) -> list[RuntimeValue]:
        types: Sequence[Type] = self.function.function_type.results
        if len(self.signature.results) > 1:
            types, results = cast(StructType, types[0]).members, cast(Sequence[RuntimeValue], results[0])
        values: list[RuntimeValue] = []
        for value, lowered, type in zip(results, types, self.signature.results):
            if isinstance(type, TensorType | MemRefType):
                _require_plain(type)
                memref = self.memref_at(run, Descriptor(*cast(Descriptor, value)), type.dtype)
                values.append(memref if isinstance(type, MemRefType) else memref.array)
            else:
                values.append(_raised(value, lowered, type))
        return values


def _is_ranked(type: Type) -> bool:
    return not isinstance(type, TensorType | MemRefType) or type.ranked


def _fits(old: FunctionType, new: FunctionType) -> bool:
    def count(type: Type) -> int:
        if not isinstance(type, TensorType | MemRefType):
            return 1
        return 3 + 2 * type.rank if type.ranked else 2

    results = new.results
    if len(old.results) > 1:
        results = results[0].members if results and isinstance(results[0], StructType) else ()
    return sum(map(count, old.inputs)) == len(new.inputs) and len(results) == len(old.results)


def _require_plain(type: TensorType | MemRefType) -> None:
    if type.dtype.hasobject:
        raise CannotRun(f"NumPy does not hold the elements of {type} as lowered code does, so Python cannot pass it")


def _same_bits(numbers: Array, source: ScalarType, target: ScalarType) -> Array:
    """As from ui8 or bf16 to the signless integer that stands for it, or back."""
    if source == target:
        return numbers
    if isinstance(source, IntegerType) and isinstance(target, IntegerType):
        return numerics.wrap(target)(numbers)
    return numerics.bitcast(source, target)(numbers)


def _lowered(value: RuntimeValue, old: Type, new: Type) -> RuntimeValue:
    number = cast(Array, value)
    if isinstance(old, ComplexType):
        return number.real, number.imag
    if old == new or not isinstance(old, ScalarType | VectorType):
        return value
    shape, element = array_shape(new)
    return nested(np.reshape(_same_bits(number, scalar_of(old), scalar_of(element)), shape)[()], new)


def _raised(value: RuntimeValue, new: Type, old: Type) -> RuntimeValue:
    if isinstance(old, ComplexType):
        return make_complex(*cast(tuple[Array, Array], value))
    if old == new or not isinstance(old, ScalarType | VectorType):
        return value
    element = scalar_of(array_shape(new)[1])
    return _same_bits(np.array(value, element.dtype).reshape(shape_of(old)), element, scalar_of(element_of(old)))
