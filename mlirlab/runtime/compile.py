"""Turns a function into Python: a line such as `v3 = f3(v1, v2)` per op, and a nested `def` per region.

The source holds only names that are made here and integers, never text from the IR. Each `f` is the op's
kernel, and lives in the function's globals.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from mlirlab.caps import require_room
from mlirlab.diagnostics import CannotRun, MLIRError, as_mlir_error
from mlirlab.ir import Type, successor_operands
from mlirlab.ir.fields import MANY, MIXED
from mlirlab.ir.operation import Evaluator, Op
from mlirlab.ir.traits import DECLARATION, TERMINATOR, USES_RUN
from mlirlab.ir.types import ComplexType, ScalarType, ShapedType, TensorType, VectorType
from mlirlab.ir.values import Block, Region, Value
from mlirlab.runtime.interfaces import BatchedLoop, ClaimsSizes, UpdatesDestination
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.ownership import Ownership
from mlirlab.runtime.poison import Poisoned, data_of

Instrument = Callable[[Op, Evaluator], Evaluator]
OPS_BY_LINE, NAMES = "ops_by_line", "names"  # in its globals, to tell where a frame is
_WORTH_FREEING = 1 << 14  # elements


def evaluator_of(op: Op) -> Evaluator:
    """The op's kernel, or one that raises why there is none: an op that is never reached does no harm."""
    try:
        return _checked_kernel(op)
    except MLIRError:
        return lambda *arguments: _checked_kernel(op)(*arguments)  # by then a limit may have been raised


def _checked_kernel(op: Op) -> Evaluator:
    try:
        if reason := op.refusal():
            raise op.error(reason)
        for result in op.results:
            type = result.type
            if isinstance(type, ComplexType):
                check_shape((), type.dtype)  # NumPy has none with parts narrower than f32
            elif isinstance(type, TensorType | VectorType) and type.is_static and isinstance(type.element, ScalarType):
                check_shape(type.shape, type.dtype)
        return _checking_shapes(op, op.semantics()) if _claims_sizes(op) else op.semantics()
    except Exception as error:
        failure = as_mlir_error(error, op.name, op.location)
    if isinstance(failure, CannotRun):
        raise failure
    raise CannotRun(failure.message, failure.location, notes=failure.notes, hint=failure.hint)


def _claims_sizes(op: Op) -> bool:
    """Whether a result's type may state a size that its operands' types leave open."""
    if isinstance(op, ClaimsSizes):
        return op.claims_sizes()
    if all(operand.type.is_static for operand in op.operands):
        return False
    inferred = op.infer()
    implied = [inferred] if isinstance(inferred, Type) else inferred or ()
    return any(result.type != type for result, type in zip(op.results, implied))


def _checking_shapes(op: Op, kernel: Evaluator) -> Evaluator:
    """Later kernels trust a static size, and would broadcast an array of another."""

    def checked(*arguments: Any) -> Any:
        outcome = kernel(*arguments)
        for value, result in zip([outcome] if op.schema.has_one_result else outcome, op.results):
            if isinstance(result.type, ShapedType) and not result.type.admits(shape := data_of(value).shape):
                raise MLIRError(f"the result has the shape {list(shape)}, but its type is {result.type}")
        return outcome

    return checked


def hands_back_operands(op: Op) -> bool:
    """True of a return or a yield, which needs no kernel."""
    return op.has(TERMINATOR) and type(op).semantics is Op.semantics and not op.refusal()


def _weigh(value: Any) -> None:
    """Tensors that each fit may not fit together, so stop once there is no room for another like this one."""
    require_room(getattr(value, "nbytes", 0))


def _copy(value: Any) -> Any:
    _weigh(value)
    return value if isinstance(value, Poisoned) else np.array(value, order="C")


def _detach(result: Any, source: Any) -> Any:
    return result.copy() if isinstance(result, np.ndarray) and np.may_share_memory(result, source) else result


class CompiledRegion:
    """`call(run, *arguments)` runs the region, which must use no value from outside but those in `captured`.

    With an `instrument`, every op (terminators too) runs through it, and no tensor is updated in place.
    """

    def __init__(
        self,
        region: Region,
        instrument: Instrument | None = None,
        captured: Sequence[Value] = (),
        batches: bool = False,
        counts_blocks: bool = False,
    ) -> None:
        self._counts_blocks = counts_blocks
        self._batches = batches and not instrument
        self.kernels: dict[str, Op] = {}
        self._instrument = instrument
        self._ownership = Ownership()
        self._names: dict[Value, str] = {}
        self._numbers = count()
        self._lines: list[str] = []
        self._ops_by_line: list[Op] = []
        self.globals: dict[str, Any] = {
            "copy": _copy,
            "weigh": _weigh,
            "detach": _detach,
            OPS_BY_LINE: self._ops_by_line,
        }
        self.globals[NAMES] = self._names
        self._root = region
        self._define("function", region, "", ["run", *map(self._name, captured)])
        self.source = "\n".join(self._lines)
        exec(compile(self.source, "<mlirlab>", "exec"), self.globals)
        self.call: Evaluator = self.globals["function"]

    def _emit(self, line: str, op: Op) -> None:
        self._lines.append(line)
        self._ops_by_line.append(op)

    def _name(self, value: Value | int) -> str:
        if not isinstance(value, Value):
            return str(int(value))
        return self._names.get(value) or self._names.setdefault(value, f"v{next(self._numbers)}")

    def _define(self, name: str, region: Region, indent: str, leading: Sequence[str] = ()) -> None:
        self._emit(f"{indent}def {name}({', '.join([*leading, *map(self._name, region.args)])}):", region.parent)
        indent += " "
        if len(region.blocks) == 1:
            self._block(region.entry, indent, {})
            return
        numbers = {block: number for number, block in enumerate(region.blocks)}
        self._emit(f"{indent}block = 0", region.parent)
        self._emit(f"{indent}while True:", region.parent)
        for block, number in numbers.items():
            self._emit(f"{indent} if block == {number}:", region.parent)
            self._block(block, indent + "  ", numbers)

    def _block(self, block: Block, indent: str, numbers: dict[Block, int]) -> None:
        if self._counts_blocks:
            name = f"b{next(self._numbers)}"
            self.globals[name] = block
            self._emit(f"{indent}run.program.on_block(run, {name})", block.parent)
        dying: dict[Op | None, list[str]] = {}
        for op in block.ops:
            if op.has(DECLARATION):
                continue
            if hands_back_operands(op) and not self._instrument:
                self._emit(f"{indent}return {_tuple(self._operands(op))}", op)
            elif op.successors:
                self._branch(op, indent, numbers)
            elif op.has(TERMINATOR):
                self._emit(f"{indent}return {self._call(op, indent)}", op)
            else:
                self._statement(op, indent)
                for result in filter(_is_large, op.results):
                    dying.setdefault(self._ownership.last_user(result), []).append(self._name(result))
                    if not isinstance(op, UpdatesDestination):
                        self._emit(f"{indent}weigh({self._name(result)})", op)
                if op in dying:  # let go of big arrays, or a long function would hold them all
                    self._emit(f"{indent}{' = '.join(dying[op])} = None", op)
        if not (block.last and block.last.has(TERMINATOR)):
            self._emit(f"{indent}return ()", block.parent)

    def _statement(self, op: Op, indent: str) -> None:
        names = list(map(self._name, op.results))
        target = names[0] if op.schema.has_one_result else _tuple(names)
        call = self._call(op, indent)
        self._emit(f"{indent}{target} = {call}" if names else f"{indent}{call}", op)
        shaped = [self._name(result) for result in op.results if isinstance(result.type, TensorType | VectorType)]
        for operand in op.operands if shaped else ():
            if self._is_ours(operand) and self._ownership.will_change(operand, after=op):
                for name in shaped:
                    self._emit(f"{indent}{name} = detach({name}, {self._name(operand)})", op)

    def _branch(self, op: Op, indent: str, numbers: dict[Block, int]) -> None:
        self._emit(f"{indent}taken = {self._call(op, indent)}", op)
        for position, successor in enumerate(op.successors):
            targets = _tuple(["block", *map(self._name, successor.args)])
            sources = _tuple([str(numbers[successor]), *map(self._name, successor_operands(op, position))])
            self._emit(f"{indent}if taken == {position}: {targets} = {sources}", op)

    def _is_ours(self, value: Value) -> bool:
        return isinstance(value.type, TensorType | VectorType) and self._root.defines(value)

    def _operands(self, op: Op) -> list[str]:
        texts = list(map(self._name, op.operands))
        for position in self._ownership.overwritten_by(op):
            operand = op.operands[position]
            if self._instrument or not (self._is_ours(operand) and self._ownership.can_take(operand, op)):
                texts[position] = f"copy({texts[position]})"
        return texts

    def _call(self, op: Op, indent: str) -> str:
        name = f"f{next(self._numbers)}"
        self.kernels[name] = op
        if hands_back_operands(op):
            kernel, arguments = (lambda *values: values), self._operands(op)
        else:
            kernel, arguments = evaluator_of(op), [*self._operand_arguments(op), *self._region_arguments(op, indent)]
        if self._batches and isinstance(op, BatchedLoop) and (batched := op.batched()):
            kernel, arguments = batched[0], ["run", _tuple(map(self._name, batched[1])), *arguments]
        self.globals[name] = self._instrument(op, kernel) if self._instrument else kernel
        return f"{name}({', '.join(['run', *arguments] if op.has(USES_RUN) else arguments)})"

    def _operand_arguments(self, op: Op) -> Iterator[str]:
        texts = self._operands(op)
        for field in op.schema.operands:
            part = texts[field.span(op)]
            if field.arity == MIXED:
                yield _tuple(map(self._name, getattr(op, field.name)))
            else:
                yield _tuple(part) if field.arity == MANY else part[0] if part else "None"

    def _region_arguments(self, op: Op, indent: str) -> Iterator[str]:
        def define(region: Region) -> str:
            if not region.blocks or op.refusal():
                return "None"
            name = f"r{next(self._numbers)}"
            self._define(name, region, indent)
            return name

        for field in op.schema.regions:
            names = list(map(define, op.regions[field.span(op)]))
            yield _tuple(names) if field.arity == MANY else names[0]


def _is_large(value: Value) -> bool:
    return isinstance(value.type, TensorType) and not 0 <= value.type.size < _WORTH_FREEING


def _tuple(items: Iterable[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"
