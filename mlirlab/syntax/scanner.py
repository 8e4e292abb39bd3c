"""A cursor over the tokens of a text. It scans on demand, so a type or a 20 MB constant can be taken whole."""

import re
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from mlirlab.caps import limits
from mlirlab.diagnostics import Location, MLIRError, Note, Source
from mlirlab.syntax.grammar import terminal

T = TypeVar("T")
CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_BRACKET = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*+"|->|<=|["(\[{<>}\])]')
_FLAT_BRACKETS = re.compile(r'<[^<>"(){}=]*(?<!-)>')
_HINTS = {
    "#": "comments in MLIR start with //",
    '"': "a string must close on the line where it opens",
    ";": "MLIR puts no semicolon after an op",
    "'": 'strings in MLIR take straight double quotes: "like this"',
    **dict.fromkeys("“”‘’", 'an editor has curled these quotes; use straight ones: "like this"'),
}


@cache
def _token_pattern() -> re.Pattern[str]:
    named = map(terminal, ("VALUE", "NAME", "NUMBER", "STRING", "SYMBOL", "HASH_NAME", "BANG_NAME"))
    return re.compile(rf"\s*+({'|'.join(named)}|\^[\w$.-]+|->|::|\{{-#|\S|)")


def hint_for(token: str) -> str | None:
    return _HINTS.get(token)


def describe(token: str) -> str:
    if not token:
        return "the end of the text"
    return f"'{token}'" if len(token) < 40 else f"'{token[:37]}...'"


class Scanner:
    """`token` is the next token ("" at the end) and `start` its offset."""

    def __init__(self, source: Source, code: str) -> None:
        self.source = source
        self.code = code
        self._match = _token_pattern().match
        self.token = ""
        self.start = self.end = self.previous_end = 0
        self.advance()

    def advance(self) -> str:
        """Return the current token and move to the next."""
        token = self.token
        self.previous_end = self.end
        match = self._match(self.code, self.end)
        assert match, "at the end of the text, the token is empty"
        self.token = match[1]
        self.start, self.end = match.span(1)
        return token

    def seek(self, offset: int) -> None:
        """Move to the first token at or after `offset`. Seeking to a saved `previous_end` backtracks."""
        self.end = offset
        self.advance()

    def peek(self) -> str:
        """The token after the current one."""
        match = self._match(self.code, self.end)
        return match[1] if match else ""

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.advance()
        return True

    def expect(self, *tokens: str) -> None:
        """Consume these tokens, one after another."""
        for token in tokens:
            if self.token != token:
                raise self.expected(f"'{token}'")
            self.advance()

    def separated(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def bracketed(self, opener: str, item: Callable[[], T], closer: str) -> list[T]:
        """A list between brackets, which may be empty."""
        self.expect(opener)
        items = [] if self.token == closer else self.separated(item)
        self.expect(closer)
        return items

    def enclosed(self, opener: str) -> str:
        """The text from the current bracket to its partner, both included."""
        if self.token != opener:
            raise self.expected(f"'{opener}'")
        start = self.start
        self.seek(self.closing(start))
        return self.code[start : self.previous_end]

    def closing(self, start: int) -> int:
        """The offset just past the partner of the bracket at `start`."""
        if flat := _FLAT_BRACKETS.match(self.code, start):
            return flat.end()
        open_at = [start]
        for match in _BRACKET.finditer(self.code, start + 1):
            bracket = match[0]
            if bracket in CLOSERS:
                open_at.append(match.start())
                if len(open_at) > limits.nesting:
                    raise limits.exceeded("nesting", "brackets are nested too deeply", self.at(match.start()))
            elif bracket == '"':
                raise MLIRError("this string is never closed", self.at(match.start()), hint=hint_for(bracket))
            elif bracket == (wanted := CLOSERS[self.code[open_at[-1]]]):
                open_at.pop()
                if not open_at:
                    return match.end()
            elif bracket in ")]}":
                opened = Note("to close this bracket", self.at(open_at[-1]))
                raise MLIRError(f"expected '{wanted}', found '{bracket}'", self.at(match.start()), notes=[opened])
        raise MLIRError(f"this '{self.code[start]}' is never closed", self.at(start))

    @property
    def starts_line(self) -> bool:
        return "\n" in self.code[self.previous_end : self.start]

    def at(self, offset: int) -> Location:
        return Location(self.source, offset)

    def error(self, message: str, *notes: Note, hint: str | None = None) -> MLIRError:
        return MLIRError(message, self.at(self.start), notes=notes, hint=hint)

    def expected(self, what: str, hint: str | None = None) -> MLIRError:
        """What is missing at the end of a line is blamed there, not on the innocent line after it."""
        moved_on = not self.token or (self.starts_line and self.token not in _HINTS)
        location = self.at(self.previous_end if moved_on else self.start)
        return MLIRError(f"expected {what}, found {describe(self.token)}", location, hint=hint_for(self.token) or hint)
