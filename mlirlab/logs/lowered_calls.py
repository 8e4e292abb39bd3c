"""Calls a function that has been lowered to the llvm dialect with the arguments that it took before.

Its own type no longer tells which of its pointers and integers once were one memref. The earlier signature does.
"""

from collections.abc import Iterator, Sequence
from typing import cast

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects import builtin, llvm
from mlirlab.dialects.llvm.descriptors import UNRANKED, descriptor_type
from mlirlab.dialects.llvm.memory import allocate
from mlirlab.ir import Function, FunctionType, MemRefType, TensorType, Type, i64
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.launch import Adapter
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue


def adapter_for(function: Function, earlier: Function) -> Adapter | None:
    """None if it needs none. Raises CannotRun if it follows none of MLIR's conventions."""
    if not isinstance(function, llvm.Func) or isinstance(earlier, llvm.Func) or function.adapter():
        return None
    old = earlier.function_type
    signature = FunctionType(tuple(map(_bufferized, old.inputs)), tuple(map(_bufferized, old.results)))
    is_wrapper = function.sym_name.startswith("_mlir_ciface_")
    for convention in (_CInterface,) if is_wrapper else (_Unpacked, _BarePointers):
        try:
            return convention(function, signature)
        except _DoesNotFit:
            continue
    raise CannotRun(f"it cannot be told how the lowered @{function.sym_name} takes {old}", function.location)


class _DoesNotFit(Exception):
    pass


def _bufferized(type: Type) -> Type:
    return MemRefType(type.shape, type.element, type.ranked) if isinstance(type, TensorType) else type


def _casts(sources: Sequence[Type], targets: Sequence[Type]) -> list[builtin.Cast]:
    casts = [found for pair in zip(sources, targets) if (found := builtin.cast_between(*pair))]
    if not len(sources) == len(targets) == len(casts):
        raise _DoesNotFit
    return casts


def _members(value: RuntimeValue) -> Sequence[RuntimeValue]:
    return cast(Sequence[RuntimeValue], value)


class _Convention(Adapter):
    """Each argument and each result is lowered by itself. Several results come in one struct."""

    def __init__(self, function: Function, signature: FunctionType) -> None:
        super().__init__(function, signature)
        self._lowerings = _casts(signature.inputs, self.lowered_inputs())
        results = self.lowered_results()
        if len(signature.results) > 1 and len(results) == 1 and isinstance(results[0], llvm.StructType):
            results = results[0].members
        self._raisings = _casts(results, signature.results)

    def lowered_inputs(self) -> Sequence[Type]:
        """One for each earlier input."""
        return self.function.function_type.inputs

    def lowered_results(self) -> Sequence[Type]:
        return self.function.function_type.results

    def call_lowered(self, run: Run, arguments: list[RuntimeValue]) -> Sequence[RuntimeValue]:
        return run.call(self.function, arguments)

    def call(self, run: Run, arguments: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]:
        results = self.call_lowered(run, [lower(run, value) for lower, value in zip(self._lowerings, arguments)])
        if len(results) != len(self._raisings):
            results = _members(results[0])
        return [bring_back(run, value) for bring_back, value in zip(self._raisings, results)]


class _BarePointers(_Convention):
    """A memref is a pointer to its first element."""


class _Unpacked(_Convention):
    """The default: each number and pointer in a memref's descriptor is an argument of its own."""

    def lowered_inputs(self) -> Sequence[Type]:
        left, packed = list(self.function.function_type.inputs), []
        for type in self.signature.inputs:
            if not left:
                raise _DoesNotFit
            if not isinstance(type, MemRefType):
                packed.append(left.pop(0))
                continue
            if type.ranked:
                descriptor = descriptor_type(type.rank, left[2] if len(left) > 2 else i64, left[0])
            else:
                descriptor = llvm.StructType((left[0], llvm.ptr))
            leaves = list(_leaf_types(descriptor))
            if left[: len(leaves)] != leaves:
                raise _DoesNotFit
            del left[: len(leaves)]
            packed.append(descriptor)
        return packed + left

    def call_lowered(self, run: Run, arguments: list[RuntimeValue]) -> Sequence[RuntimeValue]:
        unpacked: list[RuntimeValue] = []
        for type, value in zip(self.signature.inputs, arguments):
            unpacked += _leaves(value) if isinstance(type, MemRefType) else [value]
        return run.call(self.function, unpacked)


def _leaf_types(type: Type) -> Iterator[Type]:
    if isinstance(type, llvm.AggregateType):
        for position in range(type.member_count()):
            yield from _leaf_types(type.member(position))
    else:
        yield type


def _leaves(value: RuntimeValue) -> list[RuntimeValue]:
    return [leaf for member in value for leaf in _leaves(member)] if isinstance(value, tuple) else [value]


class _CInterface(_Convention):
    """That of a `_mlir_ciface_` wrapper: descriptors go by pointer, and a first pointer takes a struct of results."""

    def lowered_inputs(self) -> Sequence[Type]:
        written = self.function.function_type.inputs[1 if self._returns_in_memory() else 0 :]
        if len(written) != len(self.signature.inputs):
            raise _DoesNotFit
        return [_descriptor(old) if new == llvm.ptr else new for old, new in zip(self.signature.inputs, written)]

    def lowered_results(self) -> Sequence[Type]:
        if not self._returns_in_memory():
            return self.function.function_type.results
        members = tuple(map(_descriptor, self.signature.results))
        return members if len(members) == 1 else [llvm.StructType(members)]

    def _returns_in_memory(self) -> bool:
        return bool(self.signature.results) and not self.function.function_type.results

    def call_lowered(self, run: Run, arguments: list[RuntimeValue]) -> Sequence[RuntimeValue]:
        memory, passed = run.state(AddressSpace), list(arguments)
        for position, type in enumerate(self.signature.inputs):
            if isinstance(type, MemRefType):
                passed[position] = address = allocate(run, llvm.size_of(_descriptor(type)))
                llvm.write(memory, address, _descriptor(type), arguments[position])
        if not self._returns_in_memory():
            return run.call(self.function, passed)
        (result_type,) = self.lowered_results()
        address = allocate(run, llvm.size_of(result_type))
        run.call(self.function, [address, *passed])
        return [llvm.read(memory, address, result_type)]


def _descriptor(type: Type) -> Type:
    """What a memref is in memory. Any other type is left as it is."""
    if not isinstance(type, MemRefType):
        return type
    return descriptor_type(type.rank) if type.ranked else UNRANKED
