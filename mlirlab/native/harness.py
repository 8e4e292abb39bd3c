"""What machine code needs around a lowered function. Both parts are built in the llvm dialect."""

from collections.abc import Callable, Sequence

from mlirlab.dialects import llvm
from mlirlab.dialects.llvm.accesses import element_pointer
from mlirlab.dialects.llvm.layout import field_offsets
from mlirlab.dialects.llvm.types import LLVMFunctionType, StructType, ptr
from mlirlab.ir import Op, SymbolRef, Type, Value, i8, i64
from mlirlab.passes.common.outlining import unused_name
from mlirlab.passes.outline_parallel_loops import PARALLEL
from mlirlab.passes.to_llvm.building import call_library, constant
from mlirlab.rewrite import Builder

SHARE_OUT = "mlirlab_share_out"
"""In threads.ll."""


def packed(types: Sequence[Type]) -> StructType:
    """How Python lays out a function's arguments, and finds its results."""
    return StructType(tuple(types), is_packed=True)


def add_entry(function: llvm.Func) -> llvm.Func:
    """A function that loads the arguments from one address, calls, and stores the result at another."""
    signature = function.function_type

    def body(build: Builder, arguments: Value, results: Value) -> None:
        loaded = _loaded(build, arguments, signature.inputs)
        call = build.op(llvm.Call, loaded, callee=SymbolRef.to(function.sym_name), types=signature.results)
        _store(build, call.results, results)

    return _function(Builder.after(function), "entry", [ptr, ptr], body)


def share_among_cores(module: Op) -> None:
    """Each parallel call goes through the pool of threads, with its other arguments in a struct on the stack."""
    for call in [op for op in module.walk() if isinstance(op, llvm.Call) and PARALLEL in op.attributes]:
        _share(call)


def _share(call: llvm.Call) -> None:
    caller, (first, end, *others) = call.parent_op, call.arguments
    types = [value.type for value in others]

    def run_part(build: Builder, context: Value, *bounds: Value) -> None:
        build.op(llvm.Call, [*bounds, *_loaded(build, context, types)], callee=call.callee, types=[])

    part = _function(Builder.before(caller), f"{call.target.sym_name}_part", [ptr, i64, i64], run_part)
    entry, build = caller.regions[0].entry, Builder.before(call)
    top = Builder(entry, entry.first, call.location)
    context = top(llvm.Alloca, constant(top, 1), elem_type=packed(types), type=ptr)
    _store(build, others, context)
    address = build(llvm.AddressOf, global_name=SymbolRef.to(part.sym_name), type=ptr)
    call_library(build, SHARE_OUT, [address, context, first, end])
    call.erase()


def _function(build: Builder, stem: str, inputs: Sequence[Type], fill: Callable[..., None]) -> llvm.Func:
    name, body = unused_name(build.block.parent_op, stem), build.region(inputs, fill, llvm.Return)
    return build.op(llvm.Func, sym_name=name, function_type=LLVMFunctionType(tuple(inputs), ()), body=body)


def _members(build: Builder, address: Value, types: Sequence[Type]) -> list[Value]:
    return [element_pointer(build, address, i8, [offset]) for offset in field_offsets(packed(types))]


def _loaded(build: Builder, address: Value, types: Sequence[Type]) -> list[Value]:
    return [build(llvm.Load, at, type=type, alignment=1) for at, type in zip(_members(build, address, types), types)]


def _store(build: Builder, values: Sequence[Value], address: Value) -> None:
    for at, value in zip(_members(build, address, [value.type for value in values]), values):
        build.op(llvm.Store, value, at, alignment=1)
