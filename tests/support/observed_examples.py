"""Each op's example as a program that returns what the op does, so that we and real compilers run the same text."""

import contextlib
import hashlib
import io
import math
import re
from dataclasses import dataclass
from functools import cache

import numpy as np

import mlirlab
from mlirlab.api.module import ir_of
from mlirlab.ir import FloatType, IndexType, IntegerType, MemRefType, Op, TensorType, Type, element_of
from mlirlab.ir.examples import example_program
from mlirlab.ir.registry import all_ops
from mlirlab.ir.symbols import symbol_in
from mlirlab.ir.types import ComplexType

# A step of a schedule computes no values; tests/passes/transform checks what its example leaves.
OPS = {cls.name: cls for cls in all_ops().values() if cls.dialect.name != "transform"}

ALLOCATIONS = {"memref.alloc", "memref.alloca"}
DEALLOCATIONS = {"memref.dealloc", "memref.realloc", "bufferization.dealloc", "bufferization.dealloc_tensor"}
DEALLOCATIONS |= {"gpu.dealloc"}
INPUTS = {"tosa.const", "arith.constant", "stablehlo.constant", "index.constant", "complex.constant", "tensor.empty"}
INPUTS |= {"llvm.mlir.constant"}
CONVERSIONS = {  # from a type that holds numbers to one that can be returned
    "!shape.size": ("shape.size_to_index {} : !shape.size", "index"),
    "!shape.shape": ("shape.to_extent_tensor {} : !shape.shape -> tensor<?xindex>", "tensor<?xindex>"),
    "!hal.buffer_view": ("hal.buffer_view.rank<{} : !hal.buffer_view> : index", "index"),
}


@dataclass(frozen=True)
class Program:
    """`text` has a `@main` whose results have these `types`."""

    op_name: str
    text: str
    types: tuple[Type, ...]
    fingerprint: str


@dataclass(frozen=True)
class Outcome:
    """What `@main` returned, then the arrays that it was passed; and what it printed."""

    values: list[np.ndarray]
    printed: str = ""


@cache
def program_of(op_name):
    return observed(op_name, example_program(OPS[op_name]))


def observed(op_name, example):
    """`@main` also returns the op's own results and every live buffer. Without such results, all that it computes."""
    main = main_of(mlirlab.parse(example))
    if main is None:
        return Program(op_name, example, (), fingerprint(example))
    last = next(block for block in main.body.blocks if _is_return(block.last))
    ops = [op for block in dict.fromkeys([main.body.blocks[0], last]) for op in block.ops]
    values = [value for op in ops for value in op.results if _can_be_seen(value)]
    own = [value for value in values if op_name in (value.owner.name, value.owner.spelling)]
    computed = [value for value in values if not _is_made_by(value, INPUTS)]
    buffers = [value for value in values if isinstance(value.type, MemRefType)]
    seen = list(dict.fromkeys([*(own or computed), *buffers, *last.last.operands]))
    text = _returning(example, last.last, seen)
    for number, allocation in enumerate(op for op in ops if op.name in ALLOCATIONS):
        text = _filling(text, allocation.results[0], first=1 + 50 * number)
    types = main_of(mlirlab.parse(text)).function_type.results
    return Program(op_name, text, tuple(types), fingerprint(example))


def main_of(module):
    """`@main`, or None where it stands in a module of its own."""
    return symbol_in(ir_of(module), "main")


def fingerprint(example):
    """Changes with the example, but not with its layout, its comments or the names of its values."""
    numbers = {}
    text = re.sub(r"//.*", "", example)
    text = re.sub(r"[%^]\w+", lambda name: f"%{numbers.setdefault(name[0], len(numbers))}", text)
    return hashlib.sha256("".join(text.split()).encode()).hexdigest()[:8]


def run(text):
    """Our outcome of an observed program."""
    module = mlirlab.parse(text)
    main = main_of(module)
    arguments = [_argument(type) for type in main.function_type.inputs] if main else []
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        results = module.run("main", *arguments)
    count = len(main.function_type.results) if main else 0
    if count < 2:
        results = [results][:count]
    return Outcome([np.asarray(value) for value in [*results, *arguments]], printed.getvalue())


def _argument(type):
    """A Triton pointer points to 1 to 8, and a descriptor to two rows that hold 1 to 16."""
    dtype = np.float32 if "f32" in str(type) else np.int32
    if "tensordesc" in str(type):
        return np.arange(1, 17, dtype=dtype).reshape(2, 8)
    return np.arange(1, 9, dtype=dtype)


def _is_return(op):
    return op.name in ("func.return", "util.return", "tt.return")


def _is_made_by(value, op_names):
    return isinstance(value.owner, Op) and value.owner.name in op_names


def _can_be_seen(value):
    if value.name is None or any(user.name in DEALLOCATIONS for user in value.users):
        return False
    if isinstance(value.type, TensorType) and value.type.encoding is not None:
        return False
    holds_numbers = isinstance(element_of(value.type), IntegerType | IndexType | FloatType | ComplexType)
    return holds_numbers or str(value.type) in CONVERSIONS


def _returning(example, terminator, values):
    conversions, names, types = [], [], []
    for position, value in enumerate(values):
        name, type = str(value), str(value.type)
        if type in CONVERSIONS:
            conversion, type = CONVERSIONS[type]
            conversions.append(f"%seen{position} = {conversion.format(name)}")
            name = f"%seen{position}"
        elif _is_made_by(value, {"memref.alloca"}):  # which ends with the function
            conversions.append(f"%seen{position} = bufferization.clone {name} : {type} to {type}")
            name = f"%seen{position}"
        names.append(name)
        types.append(type)
    if not values:
        return example
    lines = example.splitlines()
    returned = f"{terminator.name} {', '.join(names)} : {', '.join(types)}"
    lines[terminator.location.line - 1] = "\n".join([*conversions, returned])
    return re.sub(r"(@main\([^)]*\))[^{]*", rf"\1 -> ({', '.join(types)}) ", "\n".join(lines), count=1) + "\n"


def _filling(text, buffer, first):
    """A new buffer holds anything. Number its elements, so that it shows which of them an op reads or writes."""
    type = buffer.type
    if not type.is_static:
        return text
    numbers = np.arange(first, first + math.prod(type.shape)).reshape(type.shape).astype(type.dtype)
    tensor = TensorType(type.shape, type.element)
    filling = (
        f"{buffer}.numbers = arith.constant dense<{numbers.tolist()}> : {tensor}\n"
        f"bufferization.materialize_in_destination {buffer}.numbers in writable {buffer} : ({tensor}, {type}) -> ()\n"
    )
    return re.sub(rf"{buffer} = memref\.alloc.*\n", lambda line: line[0] + filling, text, count=1)
