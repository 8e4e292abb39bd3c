"""The statements of a text, and what each name in it refers to.

This goes by layout and by the few shapes that all ops share, so it also works on text that does not parse.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from mlirlab.caps import limits
from mlirlab.editor.tokens import Token, tokenize, without_magic
from mlirlab.ir import ISOLATED
from mlirlab.ir.registry import find_op

_OP_NAME = r'(?:[^\W\d][\w$]*\.[\w$.]*(?![\w$.]|\s*=)|"\w+\.[^"\n]*"\s*\(|(?:return|module|call|func)\b(?!\s*=))'
_RESULTS = r"%[\w$.-]+(?::\d+)?(?: *, *%[\w$.-]+(?::\d+)?){0,999} *="
_OP = re.compile(_OP_NAME)
_OP_WITH_RESULTS = re.compile(rf"{_RESULTS}\s*{_OP_NAME}")
_RESULTS_ONLY = re.compile(_RESULTS)
_LONE_WORD = re.compile(r"[\w$.%]+[^\S\n]*$", re.MULTILINE)
_ALIAS_DEFINITION = re.compile(r"[#!][\w$.]+\s*=")
_DICTIONARY = re.compile(r'\{\s*(?:[\w.$]+|"[^"\n]*")\s*[=,]|\{[^\S\n]*[\w.$]+[^\S\n]*\}|\{-#')
_AWAITS_MORE = (",", "=", ":", "->")
_OPENERS = {")": "(", "]": "[", "}": "{"}


@dataclass(eq=False)
class Statement:
    """An op with its regions, a block's label, or the definition of an alias."""

    first: Token
    last: Token
    scope: Scope
    op: Token | None = None
    equals: Token | None = None  # after the results
    results: list[Token] = field(default_factory=list)
    arguments: list[Token] = field(default_factory=list)  # of its regions, or of the block that it labels
    symbol: Token | None = None  # that it defines
    has_regions: bool = False
    brackets: list[str] = field(default_factory=list)  # those that are open

    @property
    def op_name(self) -> str:
        return self.op.text.strip('"') if self.op else ""

    @property
    def is_isolated(self) -> bool:
        op_class = find_op(self.op_name)
        if op_class is None:
            return self.symbol is not None or self.op_name == "module"
        return bool(op_class.traits & ISOLATED)


@dataclass(eq=False)
class Scope:
    """A region, or the whole text."""

    start: int
    end: int
    owner: Statement | None = None
    is_isolated: bool = True
    definitions: dict[str, Definition] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)

    def outward(self, name: str) -> Iterator[Scope]:
        """The scopes in which a name is looked for: values stop at an isolated region, and blocks at any."""
        scope = self
        yield scope
        while scope.owner and not name.startswith("^") and not (name.startswith("%") and scope.is_isolated):
            scope = scope.owner.scope
            yield scope

    def lookup(self, name: str) -> Definition | None:
        return next((scope.definitions[name] for scope in self.outward(name) if name in scope.definitions), None)


@dataclass(eq=False)
class Definition:
    token: Token
    statement: Statement
    uses: list[Token] = field(default_factory=list)


class Outline:
    def __init__(self, text: str) -> None:
        self.text = without_magic(text)
        self.tokens = tokenize(self.text)
        self.top = Scope(0, len(text))
        self.statements: list[Statement] = []  # in the order in which they start
        self.definitions: dict[Token, Definition] = {}  # for each mention of a name that is defined
        self._scopes = [self.top]
        self._scope = self.top
        self._statement: Statement | None = None
        self._unresolved: list[tuple[Token, Scope]] = []
        self._read()

    @property
    def open_regions(self) -> int:
        """How many closing braces are missing."""
        return sum(scope.end == len(self.text) for scope in self._scopes[1:])

    def token_at(self, offset: int) -> Token | None:
        """The token under a cursor. Between two, a name wins over punctuation."""
        after = bisect_right(self.tokens, offset, key=lambda token: token.start)
        touching = [token for token in self.tokens[max(after - 2, 0) : after] if token.end >= offset]
        names = [token for token in touching if token.kind != "mark"]
        return (names or touching)[-1] if touching else None

    def scope_at(self, offset: int) -> Scope:
        return next(scope for scope in reversed(self._scopes) if scope.start <= offset <= scope.end)

    def statement_before(self, offset: int) -> Statement | None:
        """The last one that starts at or before `offset`, in the innermost scope there."""
        statements = self.scope_at(offset).statements
        after = bisect_right(statements, offset, key=lambda statement: statement.first.start)
        return statements[after - 1] if after else None

    def visible_at(self, offset: int, sigil: str) -> list[Definition]:
        """What a name that starts with `sigil` may refer to there, nearest first."""
        visible: dict[str, Definition] = {}
        scopes = list(self.scope_at(offset).outward(sigil))
        unfinished = [self.statement_before(offset), *(scope.owner for scope in scopes)]
        for scope in scopes:
            for name, definition in reversed(scope.definitions.items()):
                is_ready = definition.token.end < offset
                if definition.token in definition.statement.results:
                    is_ready = definition.statement.last.end < offset and definition.statement not in unfinished
                if name.startswith(sigil) and (is_ready or sigil != "%"):
                    visible.setdefault(name, definition)
        return list(visible.values())

    def _read(self) -> None:
        code = [token for token in self.tokens if token.kind != "comment"]
        for position, token in enumerate(code):
            if token.text == "}" and self._closes_region():
                self._close_region(token)
                continue
            if self._statement is None or self._starts_statement(token, self._statement):
                self._end_statement()
                self._statement = Statement(token, token, self._scope)
                self._scope.statements.append(self._statement)
                self.statements.append(self._statement)
            following = code[position + 1].text if position + 1 < len(code) else ""
            self._add(token, following, self._statement)
        while self._scope.owner:
            self._close_region(None)
        self._end_statement()
        for token, scope in self._unresolved:  # blocks may stand in any order, and so may functions
            if definition := scope.lookup(token.name):
                self._link(token, definition)

    def _starts_statement(self, token: Token, current: Statement) -> bool:
        def is_next(pattern: re.Pattern[str]) -> bool:
            return bool(pattern.match(self.text, token.start))

        if current.first.kind == "block" and current.last.text == ":" and not current.brackets:
            return True
        if current.last is current.equals and token.kind != "value":
            return False
        in_results = current.first.kind == "value" and current.equals is None and not token.starts_line
        if token.kind == "value" and not in_results and is_next(_OP_WITH_RESULTS):
            return current.op is not None or current.last.text != ","
        if "{" in current.brackets:
            return False
        if not token.starts_line:
            return not current.brackets and current.op is not None and token.text in ("return", "func.func")
        if is_next(_OP) or is_next(_ALIAS_DEFINITION):
            return True
        if current.brackets or current.last.text in _AWAITS_MORE:
            return False
        return token.kind == "block" or is_next(_RESULTS_ONLY) or is_next(_LONE_WORD)

    def _add(self, token: Token, following: str, statement: Statement) -> None:
        previous, statement.last = statement.last, token
        is_first = token is statement.first
        in_results = statement.first.kind == "value" and statement.equals is None
        if token.kind in ("word", "string") and (is_first or previous is statement.equals):
            statement.op = token
        elif token.kind in ("block", "alias") and is_first:
            self._define(token, statement, self._scope)
        elif token.kind == "value" and in_results:
            statement.results.append(token)
        elif token.text == "=" and in_results:
            statement.equals = token
        elif token.kind == "value" and self._is_argument(token, following, statement):
            statement.arguments.append(token)
            if statement.first.kind == "block":
                self._define(token, statement, self._scope)
        elif token.kind == "symbol" and self._names_itself(statement, previous):
            statement.symbol = token
            self._define(token, statement, self._scope)
        elif token.kind in ("value", "symbol", "block", "alias"):
            self._use(token)
        elif token.text == "{" and not _DICTIONARY.match(self.text, token.start) and self._has_room():
            self._open_region(token, statement)
        elif token.text in _OPENERS.values():
            statement.brackets.append(token.text)
        elif token.text in _OPENERS and _OPENERS[token.text] in statement.brackets:
            while statement.brackets.pop() != _OPENERS[token.text]:
                pass

    def _is_argument(self, token: Token, following: str, statement: Statement) -> bool:
        """As in `^bb0(%x: f32)`, `@f(%x: f32)`, `iter_args(%x = %zero)` and `scf.forall (%i, %j)`."""
        if statement.first.kind == "block" or following == "=":
            return True
        if statement.brackets[-1:] != ["("]:
            return False
        if following == ":" and statement.is_isolated:
            return True
        return self._scope.lookup(token.name) is None and self._may_have_regions(statement)

    def _may_have_regions(self, statement: Statement) -> bool:
        op_class = find_op(statement.op_name)
        is_generic = statement.op is not None and statement.op.kind == "string"
        return not is_generic and (op_class is None or bool(op_class.schema.regions))

    def _names_itself(self, statement: Statement, previous: Token) -> bool:
        """Symbols are defined by the ops that stand directly in a module, or in something like one."""
        if statement.results or statement.symbol or previous.kind not in ("word", "string") or statement.brackets:
            return False
        op_class = find_op(statement.op_name)
        return op_class is None or "sym_name" in op_class.schema.fields

    def _has_room(self) -> bool:
        return sum(1 for _ in self._scope.outward("@")) <= limits.nesting

    def _open_region(self, brace: Token, owner: Statement) -> None:
        self._scope = Scope(brace.end, len(self.text), owner, owner.is_isolated)
        self._scopes.append(self._scope)
        owner.has_regions = True
        self._statement = None
        for argument in owner.arguments:
            self._define(argument, owner, self._scope)

    def _closes_region(self) -> bool:
        in_dictionary = self._statement is not None and "{" in self._statement.brackets
        return self._scope.owner is not None and not in_dictionary

    def _close_region(self, brace: Token | None) -> None:
        self._end_statement()
        region, owner = self._scope, self._scope.owner
        assert owner is not None
        if brace:
            region.end, owner.last = brace.start, brace
        elif region.statements:
            owner.last = region.statements[-1].last
        self._scope, self._statement = owner.scope, owner

    def _end_statement(self) -> None:
        if self._statement and self._statement.equals:
            for result in self._statement.results:
                self._define(result, self._statement, self._scope)

    def _define(self, token: Token, statement: Statement, scope: Scope) -> None:
        scope.definitions[token.name] = self.definitions.setdefault(token, Definition(token, statement))

    def _use(self, token: Token) -> None:
        if token.kind == "value" and (definition := self._scope.lookup(token.name)):
            self._link(token, definition)
        else:
            self._unresolved.append((token, self._scope))

    def _link(self, use: Token, definition: Definition) -> None:
        definition.uses.append(use)
        self.definitions[use] = definition


@lru_cache(maxsize=4)
def outline_of(text: str) -> Outline:
    """An editor asks several questions about each version of a text."""
    return Outline(text)
