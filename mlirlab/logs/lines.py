"""Reads lines of IR for comparison, in any dialect: what a line says apart from its names, and what the names mean."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from sys import intern
from typing import NamedTuple

from mlirlab.logs.aliases import STRING, expand_aliases
from mlirlab.logs.outline import Dump

_NAME = re.compile(rf"{STRING}|([%^][\w$.-]+)")
_NOISE = re.compile(rf"{STRING}|(//.*)|(?<![\w.])(loc\()")
_PARENTHESIS = re.compile(rf"{STRING}|[()]")
_RESULTS = re.compile(r"(?:%[\w$.-]+(?::\d+)?(?:, | = ))+(?<= = )")
_OP_NAME = re.compile(
    r'^[^\S\n]*+(?:%[^=\n]*+= )?"?([a-z_]\w*+(?:\.\w++)++|(?:module|func|return|call)\b)(?! =|:)', re.MULTILINE
)
_FULL_NAMES = {"module": "builtin.module", "func": "func.func", "return": "func.return", "call": "func.call"}
_OPTIONAL_PREFIXES = {
    "builtin.": re.compile(r"builtin\.(?<![^\s]builtin\.)(?=module)"),
    "func.": re.compile(r"func\.(?<![^\s]func\.)(?=return|call)"),
    "#hal.": re.compile(r"#hal\.(?:executable\.target|pipeline\.layout)(?=<)"),
}


class Piece(NamedTuple):
    """Whole lines of a dump."""

    dump: Dump
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.dump.raw[self.start : self.end]


@dataclass(slots=True, eq=False)
class Local:
    """One value or block. Sibling regions reuse names, so a name does not identify it."""

    name: str
    site: "Line"  # where it is defined
    position: int


@dataclass(slots=True, eq=False)
class Line:
    text: str
    number: int  # in the log
    dump: Dump
    shape: str  # no names, locations, aliases or indentation
    depth: int = 0
    locals: list[Local] = field(default_factory=list)  # what each name on the line refers to
    index: int = 0  # among the lines that count
    layout: int = 0  # a hash of its shape and how far back the lines that it uses are
    context: int = 0  # a hash of its shape and the shapes of the lines that it uses
    history: int = 0  # a hash of its shape and of all that it depends on

    @property
    def op_name(self) -> str:
        found = _OP_NAME.match(self.text)
        return found[1] if found else self.shape[:1]

    @property
    def defined(self) -> list[Local]:
        return [local for k, local in enumerate(self.locals) if local.site is self and local.position == k]


def op_counts(text: str) -> Counter[str]:
    """By the names that the text uses, so that mhlo counts as mhlo."""
    return Counter(intern(_FULL_NAMES.get(name, name)) for name in _OP_NAME.findall(text))


def without_optional_prefixes(text: str) -> str:
    """Less what the printer leaves out or not, according to where the dump starts."""
    for prefix, pattern in _OPTIONAL_PREFIXES.items():
        if prefix in text:
            text = pattern.sub("", text)
    return text


def without_noise(text: str) -> str:
    """One line less its comment and locations."""
    if "loc(" not in text and "//" not in text:
        return text
    kept, copied_to, position = [], 0, 0
    while found := _NOISE.search(text, position):
        position = _closing(text, found.end() - 1) if found[2] else found.end()
        if found[1] or found[2]:
            kept.append(text[copied_to : found.start()].rstrip())
            copied_to = position
    return "".join(kept) + text[copied_to:]


def _closing(text: str, start: int) -> int:
    depth = 0
    for found in _PARENTHESIS.finditer(text, start):
        if found[0] == "(":
            depth += 1
        elif found[0] == ")":
            depth -= 1
        if depth == 0:
            return found.end()
    return len(text)


@lru_cache(maxsize=4)  # the new side of one diff is the old side of the next
def read_lines(pieces: tuple[Piece, ...]) -> list[Line]:
    reader = _Reader()
    for piece in pieces:
        aliases, first = piece.dump.resolved_aliases, piece.dump.line_at(piece.start)
        for number, text in enumerate(piece.text.split("\n"), first):
            if code := " ".join(without_noise(text).split()):
                reader.read(Line(text.strip(), number, piece.dump, ""), code, aliases)
    return reader.lines


class _Scope(NamedTuple):
    opener: Line | None
    names: dict[str, Local]
    arguments: dict[str, Local]  # those of `names` that also hold in the op's next region


class _Reader:
    """A name that is not in scope is being defined: MLIR's printer never lets one name shadow another."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._scopes = [_Scope(None, {}, {})]

    def read(self, line: Line, code: str, aliases: Mapping[str, str]) -> None:
        closed = self._scopes.pop() if code[0] == "}" and len(self._scopes) > 1 else None
        outer = inner = self._scopes[-1]
        line.depth = len(self._scopes) - 1
        if code[0] == "^" and line.depth:  # a label stands out to the left of its block
            line.depth -= 1
        if code[-1] == "{":
            arguments = closed.arguments if closed else {}
            inner = _Scope(closed.opener if closed else line, dict(arguments), arguments)
            self._scopes.append(inner)
        results = _RESULTS.match(code)
        results_end = results.end() if results else 0
        is_entry_label = code[0] == "^" and bool(self.lines) and self.lines[-1].shape.endswith("{")

        def blank(found: re.Match[str]) -> str:
            name = found[1]
            if name is None:
                return found[0]
            is_result = found.start() < results_end
            is_argument = is_entry_label or (not is_result and code.startswith(" = %", found.end()))
            local = None if is_argument else self._find(name)
            if local is None:
                local = Local(name, line, len(line.locals))
                (outer if is_result else inner).names[name] = local
                if inner is not outer and not is_result:
                    inner.arguments[name] = local
            elif code[0] == "^" or (is_result and local.site.shape[:1] != "%" and local.site.depth >= line.depth):
                local.site, local.position = line, len(line.locals)  # it was used before its definition
            line.locals.append(local)
            return name[0]

        line.shape = without_optional_prefixes(expand_aliases(_NAME.sub(blank, code), aliases))
        self._hash(line, (closed or outer).opener)
        self.lines.append(line)

    def _find(self, name: str) -> Local | None:
        for scope in reversed(self._scopes):
            if name in scope.names or name[0] == "^":  # a block is known only in its own region
                return scope.names.get(name)
        return None

    def _hash(self, line: Line, opener: Line | None) -> None:
        used = [local for local in line.locals if local.site is not line]
        # Labels, yields and braces look alike everywhere, so they go by the op that they belong to.
        owner = opener if opener and line.shape[:1] != "%" and opener is not self.lines[0] else None
        sites = [(local.position, local.site if local.site is not self.lines[0] else None) for local in used]
        line.index = len(self.lines)
        line.layout = hash((line.shape, *[(k, site and line.index - site.index) for k, site in sites]))
        line.context = hash((line.shape, owner and owner.context, *[(k, site and site.shape) for k, site in sites]))
        line.history = hash((line.shape, owner and owner.history, *[(k, site and site.history) for k, site in sites]))
