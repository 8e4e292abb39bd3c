"""Rules that several exercises share. Each asks what a program does, so that any way of writing it passes."""

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mlirlab.api.module import Module, definition_of, entry_of, ir_of
from mlirlab.classroom.rules import Rule, is_named, measures_at_most, none_of
from mlirlab.diagnostics import plural
from mlirlab.dialects import linalg
from mlirlab.ir import ELEMENTWISE, Block, Op, ShapedType, TensorType, Value, VectorType, shape_of
from mlirlab.runtime.keeping import contents
from mlirlab.runtime.launch import launch
from mlirlab.runtime.poison import data_of
from mlirlab.runtime.record import Recorder
from mlirlab.runtime.run import Program

VIEWS = ("tensor.cast", "tensor.*_shape", "tensor.reshape", "tensor.extract_slice", "flow.tensor.reshape")
_COMPUTES_NOTHING = ("tensor.dim", "linalg.fill", "func.return")
_LOOPS = ("scf.for", "scf.while", "scf.parallel", "scf.forall", "affine.for", "affine.parallel")


def ops_of(module: Module) -> Iterator[Op]:
    return ir_of(module).walk()


def is_array(value: Value) -> bool:
    return isinstance(value.type, ShapedType) and value.type.rank != 0


def widest_vector(module: Module) -> int:
    types = (result.type for op in ops_of(module) for result in op.results)
    return max((type.size for type in types if isinstance(type, VectorType)), default=0)


def largest_tensor(module: Module) -> int:
    return max((prod(shape_of(result.type)) for op in ops_of(module) for result in op.results), default=0)


def flops_at_most(most: int) -> Rule:
    return measures_at_most(most, "FLOPs", lambda module: entry_of(module).cost().flops)


def bytes_at_most(most: int) -> Rule:
    return measures_at_most(most, "bytes read and written", lambda module: entry_of(module).cost().bytes)


def work_outside(module: Module, *workers: str) -> Iterator[Op]:
    """The ops that compute with the function's tensors, other than the `workers` and what is inside those."""
    function = definition_of(entry_of(module))
    tensors = {argument for argument in function.body.args if isinstance(argument.type, TensorType)}
    for op in function.walk():
        if any(is_named(outer.name, workers) for outer in op.ancestors()):
            continue
        if is_named(op.name, workers):
            tensors.update(op.results)
        elif tensors.intersection(op.operands):
            if is_named(op.name, (*VIEWS, "linalg.copy")):
                tensors.update(op.results)
            elif not is_named(op.name, _COMPUTES_NOTHING):
                yield op


GENERIC_DOES_THE_WORK = none_of("The generic does all the work", lambda m: work_outside(m, "linalg.generic"))


def _loops(module: Module) -> Iterator[Op]:
    for op in ops_of(module):
        if is_named(op.name, _LOOPS) or op.block in _reachable(op.successors):
            yield op


def _reachable(blocks: Sequence[Block]) -> set[Block]:
    found: set[Block] = set()
    pending = list(blocks)
    while pending:
        block = pending.pop()
        if block not in found:
            found.add(block)
            pending += block.ops[-1].successors
    return found


NO_LOOP = none_of("No loop", _loops)


class Made(NamedTuple):
    op: Op
    value: np.ndarray


def values_made(module: Module, *arguments: ArrayLike) -> list[Made]:
    """Runs the function, and lists the result of each step that has one and holds no region."""
    made = []

    def watched(op: Op, evaluator: Callable[..., object]) -> Callable[..., object]:
        def evaluate(*operands: object) -> object:
            result = evaluator(*operands)
            made.append(Made(op, np.array(data_of(result))))
            return result

        return evaluate if op.schema.has_one_result and not op.regions else evaluator

    launch(Program(watched, fast_paths=False), definition_of(entry_of(module)), arguments)
    return made


def tiles_of(size: int, rows: Sequence[int] = ()) -> Rule:
    """The function cuts its argument into tiles of `size` along the last axis, and computes on nothing uncut."""
    whole_tiles = 5
    length = whole_tiles * size + size - 1
    # No sum or product of these is among them, so a value that holds only these is a piece of the argument.
    columns = -np.arange(100, 100 + length, dtype=np.float32)
    argument = np.tile(columns, (*rows, 1))

    def count(module: Module) -> int:
        pieces = set()
        for _, value in values_made(module, argument):
            if value.dtype == columns.dtype and np.isin(value, columns).all():
                pieces.add(frozenset(value.flat))
        return sum(len(piece) == size for piece in pieces)

    def fault(module: Module) -> str:
        found = count(module)
        if found not in (whole_tiles, whole_tiles + 1):  # the last may be moved back to be whole
            return f"of a length of {length} it takes {plural(found, 'such tile')}, not {whole_tiles}"
        if op := next(_untiled_work(module, argument), None):
            return f"`{op.name}` computes on the whole length at once"
        return ""

    return Rule(f"Works in tiles of {size}", lambda module: not fault(module), fault)


def _computes_on_arrays(op: Op) -> bool:
    """A `select` between whole tensors, on one condition, computes nothing."""
    if isinstance(op, linalg.Structured):
        return not isinstance(op, linalg.Fill | linalg.Copy)
    return op.has(ELEMENTWISE) and all(map(is_array, op.operands))


def _untiled_work(module: Module, argument: np.ndarray) -> Iterator[Op]:
    """The ops that compute on an array like the argument. A loop that only copies tiles leaves the work to one."""
    recorder = Recorder(definition_of(entry_of(module)), is_shown=lambda op: False)
    recorder.record([argument], None, None)
    for event in recorder.events:
        op = event.op
        if _computes_on_arrays(op):
            arrays = (held for held in map(contents, event.operands) if isinstance(held, np.ndarray))
            if any((array.size, array.dtype) == (argument.size, argument.dtype) for array in arrays):
                yield op
