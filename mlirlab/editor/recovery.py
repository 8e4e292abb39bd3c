"""Gets past a text's first error, by putting an unknown op in the place of the faulty one and reading again.

An unknown op may have any results and end any block, so what stands around it is judged on its own merits.
"""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from mlirlab.diagnostics import Location, MLIRError, Source
from mlirlab.editor.outline import Outline, Statement
from mlirlab.editor.tokens import LONGEST_TEXT, blanked
from mlirlab.syntax import read_ops

MOST_ERRORS = 20
_UNKNOWN_OP = "_._"
_CLOSERS = {"(": ")", "[": "]", "<": ">"}
_MOST_REREAD = 2 * LONGEST_TEXT  # characters, so that a long text gets fewer attempts

Result = TypeVar("Result")


class Fault(NamedTuple):
    error: MLIRError
    offset: int  # in the text as it was written


class Recovery(Generic[Result]):
    """`result` is what `read` returned in the end, or None if it never succeeded."""

    def __init__(self, outline: Outline, read: Callable[[str], Result]) -> None:
        self.faults: list[Fault] = []
        self.result: Result | None = None
        self._outline, self._read = outline, read
        self._line_starts = Source(outline.text).line_starts
        self._replaced: list[Statement] = []
        self._recover()

    def offset_of(self, location: Location | None) -> int:
        """A replacement keeps the lines, but may be longer than what it replaces."""
        if location is None:
            return self._outline.tokens[0].start if self._outline.tokens else 0
        if location.line > len(self._line_starts):
            return len(self._outline.text)
        return min(self._line_starts[location.line - 1] + location.column - 1, len(self._outline.text))

    def _recover(self) -> None:
        attempts = min(MOST_ERRORS, _MOST_REREAD // (len(self._outline.text) + 1))
        error = self._attempt()
        for _ in range(attempts):
            if error is None:
                return
            culprit, offset = self._blame(error)
            if culprit is None or culprit in self._replaced:
                if not self.faults:
                    self.faults.append(Fault(error, offset))
                return
            is_new = all(fault.offset != offset for fault in self.faults)
            if is_new and not self._follows_from_a_replacement(culprit):
                self.faults.append(Fault(error, offset))
            self._replaced.append(culprit)
            error = self._attempt()

    def _attempt(self) -> MLIRError | None:
        try:
            self.result = self._read(_with_unknown_ops(self._outline.text, self._replaced))
        except MLIRError as error:
            return error
        return None

    def _blame(self, error: MLIRError) -> tuple[Statement | None, int]:
        """An op that stops short reads on into what follows, and the parser objects only there."""
        for note in error.notes:
            offset = self.offset_of(note.location)
            statement = self._statement_at(offset)
            if note.location and statement and self._leaves_open(statement, offset):
                return statement, offset
        offset = self.offset_of(error.location)
        statement = self._statement_at(offset)
        if statement and (previous := self._runs_into(statement, error)):
            return previous, previous.last.start
        return statement, offset

    def _statement_at(self, offset: int) -> Statement | None:
        """At the brace that closes a region, the parser is still waiting for the rest of the last op."""
        scope = self._outline.scope_at(offset)
        statement = self._outline.statement_before(offset)
        if statement is None or (statement in self._replaced and offset >= statement.last.end):
            return scope.owner
        return statement

    def _leaves_open(self, statement: Statement, offset: int) -> bool:
        rest = self._outline.text[offset : statement.last.end].replace("->", "")
        closer = _CLOSERS.get(rest[:1])
        return closer is not None and rest.count(rest[0]) > rest.count(closer)

    def _runs_into(self, statement: Statement, error: MLIRError) -> Statement | None:
        """The statement before, if the parser was still reading that one."""
        offset = self.offset_of(error.location)
        if offset > (statement.equals or statement.first).start or statement.first.start == 0:
            return None
        previous = self._outline.statement_before(statement.first.start - 1)
        if previous is None or previous.scope is not statement.scope or previous in self._replaced:
            return None
        if self._syntax_error(self._replaced) is None:
            return None
        other = self._syntax_error([*self._replaced, previous])
        is_the_same = other is not None and self.offset_of(other.location) == offset and other.message == error.message
        return None if is_the_same else previous

    def _syntax_error(self, replaced: list[Statement]) -> MLIRError | None:
        try:
            read_ops(_with_unknown_ops(self._outline.text, replaced))
        except MLIRError as error:
            return error
        return None

    def _follows_from_a_replacement(self, statement: Statement) -> bool:
        """An unknown op can stand in for the definition of a value, but not for that of any other name."""
        for token, definition in self._outline.definitions.items():
            is_inside = statement.first.start <= token.start <= statement.last.start
            if is_inside and token.kind != "value" and definition.statement in self._replaced:
                return True
        return False


def _with_unknown_ops(text: str, statements: list[Statement]) -> str:
    pieces = []
    copied_to = 0
    for statement in sorted(statements, key=lambda statement: statement.first.start):
        if statement.first.start < copied_to:  # inside one that is replaced already
            continue
        start = statement.equals.end if statement.equals else statement.first.start
        blank = blanked(text[start : statement.last.end])
        if statement.first.kind != "alias":
            blank = _UNKNOWN_OP + blank.removeprefix(" " * len(_UNKNOWN_OP))
        pieces += [text[copied_to:start], blank]
        copied_to = statement.last.end
    return "".join(pieces) + text[copied_to:]
