"""Finds the modules and functions of a dump without parsing it.

MLIR's printer ends a line with `{` to open a region and starts one with `}` to close it. That holds
when indentation is lost, for any dialect, and for IR that is invalid.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from mlirlab.diagnostics import Location, Source
from mlirlab.logs.aliases import resolve_aliases
from mlirlab.syntax.paste import might_be_ir, on_one_line

_CONTAINERS = {"module", "executable", "variant"}
_BRACE = re.compile(r"[{\n](?:(?<=\{)[^\S\n]*+(?://.*)?$|(?<=\n)[^\S\n]*+\})", re.MULTILINE)
_OP = re.compile(r'[^\S\n]*(?:%[^=\n]*= )?"?(module|func|[a-z_]\w*(?:\.\w+)+)(?:"\(|[^\S\n]|\()')
_NAME = re.compile(r'(?:\w+ )*@("[^"\n]*"|[\w$.-]+)')
_GENERIC_NAME = re.compile(r'\bsym_name = "([^"\n]*)"')
_RENAMEABLE = re.compile(r'[%^@](?:"[^"\n]*"|[\w$.-]+)|sym_name = "[^"\n]*"| loc\(.*')
_ALIAS = re.compile(r"\s*([#!][\w$.-]+) = (?:type )?(.*)")
_REST_OF_LIST = re.compile(r"(?:.*,[^\S\n]*\n)*+[^\S\n]*\]")
_DIAGNOSTIC = re.compile(
    r"^(?:\S+: (?:error|warning|remark|note): |PLEASE submit|Please report|Stack dump|LLVM ERROR|Traceback|"
    r"Segmentation fault|Aborted|.*: Assertion .* failed)",
    re.MULTILINE,
)


@dataclass(frozen=True, eq=False)
class Unit:
    """A module, a function or another op that a module holds, as a range of whole lines of a dump."""

    dump: Dump
    role: str  # the last word of the op's name, so that func.func and util.func are alike
    name: str | None
    start: int
    end: int
    children: tuple[Unit, ...] = ()
    inside: tuple[int, int] | None = None  # for a container, the range between its first and last lines
    original: Unit | None = None  # this container as it was dumped, if later dumps were spliced in

    @property
    def text(self) -> str:
        return self.dump.raw[self.start : self.end]

    @property
    def label(self) -> str:
        return f"@{self.name}" if self.name else self.role

    @property
    def op_name(self) -> str:
        found = _OP.match(self.dump.raw, self.start)
        return found[1] if found else ""

    @cached_property
    def members(self) -> frozenset[tuple[str, str]]:
        """The role and the name of all that has a name inside it, at any depth."""
        named = frozenset((child.role, child.name) for child in self.children if child.name)
        return named.union(*(child.members for child in self.children if child.children))

    def holds(self, label: str) -> bool:
        """Whether it, or something inside it, has this label."""
        return label == self.label or any(label == f"@{name}" for _, name in self.members)

    @property
    def is_one_line(self) -> bool:
        return self.dump.raw.find("\n", self.start, self.end - 1) < 0

    @property
    def is_stand_in(self) -> bool:
        """Whether it only gathers functions that were dumped before any module was."""
        return self.start == self.end

    @property
    def nameless_text(self) -> str:
        """What stays the same when it, its values or the functions that it calls are renamed."""
        return "".join(_RENAMEABLE.sub("", self.text).split())

    def walk(self) -> Iterator[Unit]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass
class Contents:
    aliases: dict[str, str]
    op: Unit | None = None
    resources: Unit | None = None
    start: int = 0  # the IR is the range from here to `end`; the rest is messages
    end: int = 0
    truncated: bool = True


class Dump:
    """The text between two headers. Identical dumps of a log share one of these."""

    def __init__(self, raw: str, first_line: int = 1, filename: str | None = None) -> None:
        self.raw = raw
        self.source = Source(raw, filename, first_line)

    @property
    def text(self) -> str:
        return self.raw[self.contents.start : self.contents.end]

    @property
    def messages(self) -> str:
        return (self.raw[: self.contents.start] + self.raw[self.contents.end :]).strip("\n").rstrip()

    def line_at(self, offset: int) -> int:
        return Location(self.source, offset).line

    @cached_property
    def resolved_aliases(self) -> dict[str, str]:
        return resolve_aliases(self.contents.aliases)

    @cached_property
    def contents(self) -> Contents:
        """Aliases, one op, more aliases and resources, in that order."""
        found, raw, start = Contents({}), self.raw, 0
        while start < len(raw):
            end = self._line_end(start)
            line = raw[start:end].strip()
            if alias := _ALIAS.match(line):
                end = self._end_of_alias(start)
                found.aliases[alias[1]] = on_one_line(raw[start:end].strip()[alias.start(2) :])
            elif line.startswith("{-#") and found.op:
                close = raw.find("#-}", start)
                found.truncated = close < 0
                end = len(raw) if found.truncated else self._line_end(close)
                found.resources = Unit(self, "resources", None, start, end)
                found.op = replace(found.op, children=(*found.op.children, found.resources))
            elif found.op is None and _OP.match(raw, start):
                found.op, closed = self._unit(start, len(raw), depth=0)
                found.truncated = not closed or _is_cut_line(found.op.text)
                if not closed:
                    found.op, _ = self._unit(start, self._end_of_cut_ir(start), depth=0)
                end = found.op.end
            elif found.op and line:
                break
            else:
                start = end
                continue
            if not found.end:
                found.start = start
            found.end = start = end
        return found

    def _line_end(self, offset: int) -> int:
        return self.raw.find("\n", offset) + 1 or len(self.raw)

    def _end_of_alias(self, start: int) -> int:
        """IREE gives each item of a list of constants a line."""
        end = self._line_end(start)
        rest = _REST_OF_LIST.match(self.raw, end) if self.raw[start:end].rstrip().endswith("[") else None
        return self._line_end(rest.end()) if rest else end

    def _unit(self, start: int, limit: int, depth: int) -> tuple[Unit, bool]:
        """The op that starts at `start`, and whether it closes before `limit`."""
        raw, head_end = self.raw, min(self._line_end(start), limit)
        op = _OP.match(raw, start)
        role = op[1].rpartition(".")[2] if op else "text"
        children, inside = [], None
        end, closed = self._close(start, limit)
        if role in _CONTAINERS and end > head_end and depth < 16:
            inside = head_end, raw.rfind("\n", start, end - 1) + 1 if closed else end
            position = head_end
            while position < inside[1]:
                children.append(self._unit(position, inside[1], depth + 1)[0])
                position = children[-1].end
        return Unit(self, role, self._name(op, end) if op else None, start, end, tuple(children), inside), closed

    def _close(self, start: int, limit: int) -> tuple[int, bool]:
        """The end of the first line, from `start` on, after which no region is open."""
        end, depth = min(self._line_end(start), limit), 0
        if "{" not in self.raw[start:end]:
            return end, True
        for brace in _BRACE.finditer(self.raw, start, limit):
            is_on_later_line = brace.end() > end if end == limit else brace.end() >= end
            if depth == 0 and is_on_later_line:
                break
            depth += 1 if brace[0][0] == "{" else -1
            end = min(self._line_end(brace.end()), limit)
        return (end, True) if depth <= 0 else (limit, False)

    def _name(self, op: re.Match[str], end: int) -> str | None:
        if not op[0].endswith('"('):
            name = _NAME.match(self.raw, op.end())
            return name[1].strip('"') if name else None
        last_line = self.raw.rfind("\n", op.start(), end - 1) + 1 or op.start()
        name = _GENERIC_NAME.search(self.raw, op.end(), self._line_end(op.end()))
        name = name or _GENERIC_NAME.search(self.raw, last_line, end)
        return name[1] if name else None

    def _end_of_cut_ir(self, start: int) -> int:
        """A dump that was cut off runs straight into a crash trace or the rest of a web page."""
        diagnostic = _DIAGNOSTIC.search(self.raw, self._line_end(start))
        lines = self.raw[start : diagnostic.start() if diagnostic else None].split("\n")
        while len(lines) > 1 and not might_be_ir(lines[-1]):
            lines.pop()
        return self._line_end(start + len("\n".join(lines)))


def _is_cut_line(text: str) -> bool:
    """Only a private declaration fits on one line with no braces."""
    if "\n" in text.rstrip():
        return False
    return text.count("(") != text.count(")") or text.count("{") != text.count("}") or not re.search("private|}", text)
