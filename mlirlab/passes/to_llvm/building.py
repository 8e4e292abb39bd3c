"""Building llvm ops: constants, the members of aggregates, and what a module must declare."""

from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np

from mlirlab.dialects import llvm
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.llvm.types import ArrayType, LLVMFunctionType, ptr
from mlirlab.ir import Array, Function, Op, SymbolRef, Type, Value, i8, i64, scalar_of, shape_of
from mlirlab.ir.attributes import Attribute, constant_attribute
from mlirlab.ir.symbols import symbol_in
from mlirlab.ir.types import like
from mlirlab.passes.common.outlining import unused_name
from mlirlab.passes.to_llvm.types import lowered
from mlirlab.rewrite import Builder
from mlirlab.runtime.numerics import wrap

Position = tuple[int, ...]
_FARTHEST_LOOK = 64  # along a chain of insertions, which keeps long ones linear


def constant(build: Builder, numbers: Array | float, type: Type = i64) -> Value:
    """`type` may be one that is yet to be lowered, such as index or bf16."""
    element = scalar_of(type)
    target = scalar_of(lowered(element))
    if element.dtype != target.dtype and element.dtype.itemsize == target.dtype.itemsize:
        numbers = wrap(target)(np.asarray(numbers, element.dtype).view(target.dtype))
    written = like(type, target) if shape_of(type) else lowered(type)
    value: Attribute = constant_attribute(numbers, written)
    return build(llvm.Constant, value=value, type=lowered(type))


def member(build: Builder, aggregate: Value, position: Position) -> Value:
    """If the aggregate was put together nearby, this is the value that went in."""
    for _ in range(_FARTHEST_LOOK):
        insertion = aggregate.owner
        if not position or not isinstance(insertion, llvm.InsertValue):
            break
        there = tuple(insertion.position)
        if position[: len(there)] == there:
            aggregate, position = insertion.value, position[len(there) :]
        elif there[: len(position)] == position:  # it changes a part of what is asked for
            break
        else:
            aggregate = insertion.container
    return build(llvm.ExtractValue, aggregate, position=position) if position else aggregate


def assembled(build: Builder, type: Type, members: Iterable[tuple[Position, Value]]) -> Value:
    """An aggregate of these members. One with an empty position is the whole."""
    whole = None
    for position, value in members:
        if position:
            value = build(llvm.InsertValue, whole or build(llvm.Poison, type=type), value, position=position)
        whole = value
    return whole or build(llvm.Poison, type=type)


def _top_of_module(build: Builder) -> Builder:
    inside = build.block.parent_op
    module = next(op for op in (inside, *inside.ancestors()) if isinstance(op, ModuleOp))
    return Builder(module.body.entry, module.body.entry.first, build.location)


def call_library(build: Builder, name: str, arguments: Sequence[Value], results: Sequence[Type] = ()) -> Op:
    """Calls a function of C's or mlir-runner's library. If the program has its own @erf, C's is declared as @erf.1."""
    top = _top_of_module(build)
    signature = LLVMFunctionType(tuple(value.type for value in arguments), tuple(results))
    for number in count():
        symbol = f"{name}.{number}" if number else name
        found = symbol_in(top.block.parent_op, symbol) or top.op(llvm.Func, sym_name=symbol, function_type=signature)
        if isinstance(found, Function) and found.is_external:
            declared = found.function_type
            if (declared.inputs, declared.results) == (signature.inputs, signature.results):
                break
    return build.op(llvm.Call, arguments, callee=SymbolRef.to(symbol), types=results)


def c_string(build: Builder, text: str, purpose: str) -> Value:
    """A pointer to a new global that holds the text."""
    top, ended = _top_of_module(build), text + "\0"
    name, type = unused_name(top.block.parent_op, purpose), ArrayType(len(ended.encode(errors="surrogateescape")), i8)
    top.op(llvm.Global, sym_name=name, global_type=type, linkage="private", constant=True, value=ended)
    return build(llvm.AddressOf, global_name=SymbolRef.to(name), type=ptr)
