"""Turns a function into Python: a line per op, and a nested `def` per region.

    %sum = scf.for %i = %a to %b step %c iter_args(%x = %a) -> (index) {     def r5(v6, v7):
      %y = arith.addi %x, %i : index                                          v8 = f9(v7, v6)
      scf.yield %y : index                                                    return (v8, )
    }                                                                        (v3, ) = f4(v0, v1, v2, (v0, ), r5)

Each `v` is an SSA value, each `r` a region, and each `f` an op's evaluator, which lives in the function's globals.
The source holds only names that are made here and integers, never text from the IR.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from types import FrameType
from typing import NamedTuple

import numpy as np

from mlirlab.caps import require_room
from mlirlab.ir import Block, BranchLike, Evaluator, Op, Region, Value, scalar_of, successor_operands
from mlirlab.ir.fields import MANY, MIXED
from mlirlab.ir.natural_loops import NaturalLoop, natural_loops
from mlirlab.ir.traits import DECLARATION, TERMINATOR, USES_RUN
from mlirlab.ir.types import TensorType, VectorType, element_of
from mlirlab.runtime.evaluators import evaluator_of, hands_back_operands
from mlirlab.runtime.interfaces import BatchedLoop, InterpretsRegions, MayHeadLoop, UpdatesDestination, undefined_cases
from mlirlab.runtime.ownership import Ownership
from mlirlab.runtime.poison import Poisoned
from mlirlab.runtime.undefined import watched_values
from mlirlab.runtime.values import Body, RuntimeValue

Instrument = Callable[[Op, Evaluator], Evaluator]
"""Gives the evaluator to call in place of an op's own, so as to watch it run."""

_FILE_NAME = "<mlirlab>"
_WORTH_FREEING = 1 << 14  # elements
_MOST_NESTED_WHILES = 12  # Python allows 20
_MOST_NESTED_DEFS = 50  # for each one, Python's compiler copies the names of the function around it


class Line(NamedTuple):
    text: str
    op: Op  # to blame for an error here


class CompiledRegion:
    """`call(run, *captured, *arguments)` runs the region, which must use no other value from outside.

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
        self._root = region
        self._instrument = instrument
        self._batches = batches and not instrument
        self._counts_blocks = counts_blocks
        self._ownership = Ownership()
        self._watched = watched_values(region)
        self._numbers = count()
        self._nested_defs = 0
        self._loop_entries: dict[Block, tuple[NaturalLoop, str]] = {}  # by header: what to run on the way in
        self._lines: list[Line] = []
        self._outer_lines: list[Line] = []  # of the regions that are defined outside the function
        self._evaluators: dict[str, tuple[Op, Evaluator]] = {}
        self._globals: dict[str, object] = {"copy": _copy, "weigh": _weigh, "detach": _detach, "compiled": self}
        self.names: dict[Value, str] = {}

        self._define("function", region, "", ["run", *map(self._name, captured)])
        self._lines += self._outer_lines
        self.source = "\n".join(line.text for line in self._lines)
        defined: dict[str, Body] = {}
        exec(compile(self.source, _FILE_NAME, "exec"), self._globals, defined)
        self._globals.update(defined)
        self.call = defined["function"]

    @staticmethod
    def running_in(frame: FrameType) -> "CompiledRegion | None":
        return frame.f_globals["compiled"] if frame.f_code.co_filename == _FILE_NAME else None

    def op_at(self, line_number: int | None) -> Op:
        return self._lines[(line_number or 1) - 1].op

    def wrap_evaluators(self, wrap: Instrument) -> None:
        """Evaluators are looked up at each call, so this also takes effect in code that is running."""
        for name, (op, evaluator) in self._evaluators.items():
            self._globals[name] = wrap(op, evaluator)

    # Names and lines.

    def _emit(self, text: str, op: Op) -> None:
        self._lines.append(Line(text, op))

    def _name(self, value: Value | int) -> str:
        if not isinstance(value, Value):
            return str(int(value))
        if value not in self.names:
            self.names[value] = f"v{next(self._numbers)}"
        return self.names[value]

    def _global(self, prefix: str, thing: object) -> str:
        """A new name by which the source can refer to a Python object."""
        name = f"{prefix}{next(self._numbers)}"
        self._globals[name] = thing
        return name

    # Regions and blocks.

    def _define(self, name: str, region: Region, indent: str, leading: Sequence[str] = ()) -> None:
        owner = region.entry.parent_op
        parameters = [*leading, *map(self._name, region.args)]
        self._emit(f"{indent}def {name}({', '.join(parameters)}):", owner)
        indent += " "
        if len(region.blocks) == 1:
            self._block(region.entry, indent, {})
            return
        # Python has no goto, so a variable says which block is next.
        numbers = {block: number for number, block in enumerate(region.blocks)}
        loops = natural_loops(region)
        self._prepare_loop_runners(loops)
        self._emit(f"{indent}block = 0", owner)
        self._emit(f"{indent}while True:", owner)
        ends = [len(numbers)]  # of the open `while`s, each of which spares its loop the tests for all other blocks
        for block, number in numbers.items():
            while ends[-1] < number:
                ends.pop()
            end = max(map(numbers.__getitem__, loops[block].latches)) if block in loops else number
            if number < end <= ends[-1] and len(ends) < _MOST_NESTED_WHILES:
                self._emit(f"{indent}{' ' * len(ends)}while {number} <= block <= {end}:", owner)
                ends.append(end)
            inner = indent + " " * len(ends)
            self._emit(f"{inner}if block == {number}:", owner)
            self._block(block, inner + " ", numbers)

    def _prepare_loop_runners(self, loops: dict[Block, NaturalLoop]) -> None:
        for header, loop in loops.items() if self._batches else ():
            is_watched = any(value.block in loop.blocks for value in self._watched)
            if isinstance(header.last, MayHeadLoop) and not is_watched and (runner := header.last.loop_runner(loops)):
                evaluator, captured = runner
                counter = self._name(header.args[0])
                call = f"{self._global('loop', evaluator)}(run, {', '.join([counter, *map(self._name, captured)])})"
                self._loop_entries[header] = loop, f"{counter} = {call}"

    def _region(self, op: Op, region: Region, indent: str) -> str:
        """Defines the region, and returns the expression that passes it to the op's evaluator."""
        if not region.blocks or op.refusal():
            return "None"
        if isinstance(op, InterpretsRegions):
            return _tuple(map(self._name, region.captured()))
        name = f"r{next(self._numbers)}"
        if self._nested_defs < _MOST_NESTED_DEFS:
            self._nested_defs += 1
            self._define(name, region, indent)
            return name
        # Many nested defs take quadratic time to compile. So the rest stand outside, and are given their values.
        used = ["run", *map(self._name, region.captured())]
        lines_so_far = self._lines
        self._lines = []
        self._define(name, region, "", used)
        self._outer_lines += self._lines
        self._lines = lines_so_far
        self._globals["partial"] = partial
        return f"partial({name}, {', '.join(used)})"

    def _block(self, block: Block, indent: str, numbers: dict[Block, int]) -> None:
        owner = block.parent_op
        if self._counts_blocks:
            self._emit(f"{indent}run.program.on_block(run, {self._global('b', block)})", owner)
        self._look_for_sentinels(block.args, indent, owner)
        last_used_by: dict[Op | None, list[str]] = {}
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
                self._mind_memory(op, indent, last_used_by)
        if not (block.last and block.last.has(TERMINATOR)):
            self._emit(f"{indent}return ()", owner)

    def _branch(self, op: Op, indent: str, numbers: dict[Block, int]) -> None:
        is_choice = len(op.successors) > 1 or self._instrument or not isinstance(op, BranchLike)
        if is_choice:
            self._emit(f"{indent}taken = {self._call(op, indent)}", op)
        for position, successor in enumerate(op.successors):
            targets = _tuple(["block", *map(self._name, successor.args)])
            sources = _tuple([str(numbers[successor]), *map(self._name, successor_operands(op, position))])
            jump = f"{targets} = {sources}"
            if successor in self._loop_entries:
                loop, entry = self._loop_entries[successor]
                jump += "" if op.block in loop.blocks else f"; {entry}"
            self._emit(f"{indent}if taken == {position}: {jump}" if is_choice else indent + jump, op)

    # One op.

    def _statement(self, op: Op, indent: str) -> None:
        names = list(map(self._name, op.results))
        call = self._call(op, indent)
        if op.schema.has_one_result:
            self._emit(f"{indent}{names[0]} = {call}", op)
        elif names:
            self._emit(f"{indent}{_tuple(names)} = {call}", op)
        else:
            self._emit(f"{indent}{call}", op)
        self._check_defined(op, indent)
        self._look_for_sentinels(op.results, indent, op)
        self._detach_results(op, indent)

    def _call(self, op: Op, indent: str) -> str:
        """The expression that runs the op. Its regions are defined first."""
        evaluator: Evaluator
        if hands_back_operands(op):
            evaluator = _hand_back
            arguments = self._operands(op)
        else:
            evaluator = evaluator_of(op)
            arguments = [*self._operand_arguments(op), *self._region_arguments(op, indent)]
        if self._batches and isinstance(op, BatchedLoop) and (batched := op.batched()):
            evaluator, buffers = batched
            arguments = ["run", _tuple(map(self._name, buffers)), *arguments]
        if op.has(USES_RUN):
            arguments = ["run", *arguments]
        if self._instrument:
            evaluator = self._instrument(op, evaluator)
        name = self._global("f", evaluator)
        self._evaluators[name] = op, evaluator
        return f"{name}({', '.join(arguments)})"

    def _operand_arguments(self, op: Op) -> Iterator[str]:
        """One for each operand field."""
        operands = self._operands(op)
        if not op.schema.varying_operands:
            yield from operands
            return
        for field in op.schema.operands:
            names = operands[field.span(op)]
            if field.arity == MIXED:
                yield _tuple(map(self._name, getattr(op, field.name)))
            elif field.arity == MANY:
                yield _tuple(names)
            else:
                yield names[0] if names else "None"

    def _region_arguments(self, op: Op, indent: str) -> Iterator[str]:
        """One for each region field."""
        for field in op.schema.regions:
            bodies = [self._region(op, region, indent) for region in op.regions[field.span(op)]]
            yield _tuple(bodies) if field.arity == MANY else bodies[0]

    # Values that MLIR leaves undefined; see undefined.py.

    def _check_defined(self, op: Op, indent: str) -> None:
        if self._instrument:
            return
        for case in undefined_cases(op):
            result = self._name(op.result)
            arguments = [self._global("op", op), self._global("case", case), result, *map(self._name, op.operands)]
            self._emit(f"{indent}{result} = run.undefined.checked({', '.join(arguments)})", op)

    def _look_for_sentinels(self, values: Iterable[Value], indent: str, op: Op) -> None:
        for value in values:
            if value in self._watched:
                element = self._global("t", scalar_of(element_of(value.type)))
                self._emit(f"{indent}run.undefined.look_for_sentinel({element}, {self._name(value)})", op)

    # Tensors are values, but NumPy's arrays are memory; see ownership.py.

    def _is_own_array(self, value: Value) -> bool:
        return isinstance(value.type, TensorType | VectorType) and self._root.defines(value)

    def _operands(self, op: Op) -> list[str]:
        """An op that overwrites an operand gets a copy of it, unless nobody could tell."""
        names = list(map(self._name, op.operands))
        for position in self._ownership.overwritten_by(op):
            operand = op.operands[position]
            if self._instrument or not (self._is_own_array(operand) and self._ownership.can_take(operand, op)):
                names[position] = f"copy({names[position]})"
        return names

    def _detach_results(self, op: Op, indent: str) -> None:
        """A result must not be a view of an operand that will be overwritten."""
        arrays = [self._name(result) for result in op.results if isinstance(result.type, TensorType | VectorType)]
        if not arrays:
            return
        for operand in op.operands:
            if self._is_own_array(operand) and self._ownership.will_change(operand, after=op):
                for name in arrays:
                    self._emit(f"{indent}{name} = detach({name}, {self._name(operand)})", op)

    def _mind_memory(self, op: Op, indent: str, last_used_by: dict[Op | None, list[str]]) -> None:
        """Lets go of each big array after its last use, or a long function would hold them all."""
        for result in filter(_is_large, op.results):
            last_used_by.setdefault(self._ownership.last_user(result), []).append(self._name(result))
            if not isinstance(op, UpdatesDestination):
                self._emit(f"{indent}weigh({self._name(result)})", op)
        for name in last_used_by.get(op, ()):
            self._emit(f"{indent}{name} = None", op)


def _is_large(value: Value) -> bool:
    type = value.type
    return isinstance(type, TensorType) and (not type.is_static or type.size >= _WORTH_FREEING)


def _tuple(items: Iterable[str]) -> str:
    return "(" + "".join(f"{item}, " for item in items) + ")"


# What the generated source calls, besides evaluators.


def _hand_back(*values: RuntimeValue) -> tuple[RuntimeValue, ...]:
    return values


def _weigh(value: RuntimeValue) -> None:
    """Tensors that each fit may not fit together, so stop once there is no room for another like this one."""
    if isinstance(value, np.ndarray):
        require_room(value.nbytes)


def _copy(value: RuntimeValue) -> RuntimeValue:
    _weigh(value)
    return value if isinstance(value, Poisoned) else np.array(value, order="C")


def _detach(result: RuntimeValue, source: np.ndarray) -> RuntimeValue:
    if isinstance(result, np.ndarray) and np.may_share_memory(result, source):
        return result.copy()
    return result
