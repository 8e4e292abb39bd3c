"""From the text of a log to its entries, a block at a time. What is repeated, a dump or a constant, is kept once."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from mlirlab.caps import require_room
from mlirlab.diagnostics import Location, MLIRError, MLIRWarning, Source
from mlirlab.logs.cleanup import cleaned, prefix_pattern
from mlirlab.logs.headers import Entry, header_prefixes, require_dump_size, split, stray_header
from mlirlab.logs.pretty_locations import has_pretty_locations, without_pretty_locations
from mlirlab.syntax.pool import Pool


class EntryReader:
    """The first entry of what it reads is the text before any header."""

    def __init__(self) -> None:
        self.pool = Pool()
        self._texts: dict[str, str] = {}

    def read_log(self, blocks: Iterable[str], filename: str | None) -> list[Entry]:
        """For text that must be a log, and that a person may have saved."""
        entries = self.read(blocks)
        if len(entries) == 1:
            hint = "run the compiler with --mlir-print-ir-after-all and save its standard error, as in 2> passes.log"
            message = "found no line such as '// -----// IR Dump After ... //----- //'"
            raise MLIRError(message, Location(Source(entries[0].text, filename), 0), hint=hint)
        if prefixes := prefix_pattern(header_prefixes(entries)):
            self._edit(entries, partial(prefixes.sub, ""))
        if is_pretty := has_pretty_locations([entry.text for entry in entries]):
            self._edit(entries, without_pretty_locations)
        _warn_of_damaged_header(entries, filename)
        return [entry._replace(filename=filename, had_pretty_locations=is_pretty) for entry in entries]

    def read(self, blocks: Iterable[str]) -> list[Entry]:
        short_blocks = (self.pool.shortened(cleaned(block)) for block in _whole_lines(blocks))
        return [entry._replace(text=self._kept(entry.text)) for entry in split(short_blocks)]

    def _kept(self, text: str) -> str:
        if text not in self._texts:
            require_room(len(text))
        return self._texts.setdefault(text, text)

    def _edit(self, entries: list[Entry], change: Callable[[str], str]) -> None:
        """In place, so that each old text is freed as the new one is made."""
        for position, entry in enumerate(entries):
            self._texts.pop(entry.text, None)
            entries[position] = entry._replace(text=self._kept(change(entry.text)))


def _whole_lines(blocks: Iterable[str]) -> Iterator[str]:
    unfinished: list[str] = []
    size = 0
    for block in blocks:
        lines, newline, rest = block.rpartition("\n")
        if newline:
            yield "".join([*unfinished, lines, newline])
            unfinished, size = [], 0
        unfinished.append(rest)
        size += len(rest)
        require_dump_size(size)
    yield "".join(unfinished)


def _warn_of_damaged_header(entries: list[Entry], filename: str | None) -> None:
    seen: set[str] = set()
    for entry in entries:
        if entry.text not in seen and (offset := stray_header(entry.text)) is not None:
            message = "this looks like a damaged header, so the dump under it is no snapshot"
            location = Location(Source(entry.text, filename, entry.line), offset)
            warnings.warn(MLIRWarning(message, location), stacklevel=6)
            return
        seen.add(entry.text)
