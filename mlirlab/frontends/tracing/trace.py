"""A trace is the block that ops are added to. It gives each the line of Python that is running."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import takewhile
from traceback import walk_stack
from types import CodeType, FrameType

from mlirlab.diagnostics import Location
from mlirlab.frontends.python_lines import Frame, PythonProgram, is_users
from mlirlab.frontends.tracing import refusals
from mlirlab.ir import Block, Op, Value
from mlirlab.rewrite import Builder


class Trace:
    def __init__(self, block: Block, program: PythonProgram, caller: FrameType) -> None:
        """`caller` is the frame that calls the traced function."""
        self._block, self._program, self._caller = block, program, caller
        self._is_finished = False

    def inside(self, block: Block) -> Trace:
        return Trace(block, self._program, self._caller)

    def add(self, op: type[Op], operands: Sequence[Value | list[Value]], fields: Mapping[str, object]) -> Value:
        for operand in operands:
            self.require_own([operand] if isinstance(operand, Value) else operand)
        if self._is_finished:
            refusals.outlived()
        frames = takewhile(lambda entry: entry[0] is not self._caller, walk_stack(sys._getframe()))
        build = Builder(self._block, location=self.location_of(frames))
        return build.op(op, *operands, **fields).results[-1]  # type: ignore[call-overload]  # `fields` may hold `type`

    def finish(self, terminator: type[Op], values: Sequence[Value]) -> None:
        self.require_own(values)
        Builder(self._block).op(terminator, values)
        self._is_finished = True

    def require_own(self, values: Iterable[Value]) -> None:
        if any(value.block is not self._block for value in values):
            refusals.outlived()

    def location_of(self, stack: Iterable[tuple[FrameType, int]]) -> Location | None:
        """`stack` has frames and their lines, from the innermost outward."""
        return self._program.location(
            [_frame(frame, line) for frame, line in stack if is_users(frame.f_code.co_filename)]
        )


def _frame(frame: FrameType, line: int) -> Frame:
    code = frame.f_code
    column = _columns(code)[frame.f_lasti // 2]  # an instruction takes two bytes
    return Frame(code.co_filename, line, column, code.co_name)


@lru_cache(256)
def _columns(code: CodeType) -> list[int]:
    return [(start or 0) + 1 for _, _, start, _ in code.co_positions()]
