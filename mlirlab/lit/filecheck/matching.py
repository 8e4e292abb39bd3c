"""Where in the output each check may match."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from mlirlab.diagnostics import Location, MLIRError, Note, Source
from mlirlab.lit.filecheck.checks import Check, Kind, implicit_checks
from mlirlab.lit.filecheck.numbers import Number, NumericBlock
from mlirlab.lit.filecheck.options import Options
from mlirlab.lit.filecheck.patterns import Span

_LINES_TO_COMPARE = 200  # in looking for the line that a failed check may have meant
_LONGEST_COMPARED = 300


class Mismatch(MLIRError):
    """A check that does not hold. It stands at the CHECK line, and its notes point into the output."""

    output_line = 1


def match_checks(checks: Sequence[Check], output: str, options: Options, run_line: Location | None = None) -> None:
    """Raises Mismatch for the first check that does not hold."""
    if not output and not options.allow_empty:
        raise Mismatch("there is no output to check", run_line, hint="give FileCheck --allow-empty")
    _Matcher(output, options, run_line).match(checks)


class _Matcher:
    def __init__(self, output: str, options: Options, run_line: Location | None) -> None:
        self._output = Source(output, "output")
        self._text = options.canonical(output)
        self._options = options
        self._implicit = implicit_checks(options, run_line)
        self._variables: dict[str, str | Number] = {}
        for name, value in options.definitions.items():
            if not name.startswith("#"):
                self._variables[name] = value
                continue
            block = NumericBlock.read(f"{name[1:]}:{value}")
            self._variables[block.name or name] = block.evaluate(self._variables, line=0)

    def match(self, checks: Sequence[Check]) -> None:
        """Labels are found first. They cut the output into sections, and no other check looks past its own."""
        start = 0
        for section in _sections(checks):
            end = len(self._text)
            ends_with_label = bool(section) and section[-1].kind is Kind.LABEL
            if ends_with_label:
                end = self._find(section[-1], Span(start, end)).end
            self._match_section(section, Span(start, end), ends_with_label)
            if self._options.enable_var_scope:
                self._variables = {name: value for name, value in self._variables.items() if name.startswith("$")}
            start = end

    def _match_section(self, checks: list[Check], section: Span, ends_with_label: bool) -> None:
        position = section.start
        nots = list(self._implicit)  # these wait for the next match, which ends the text that they forbid
        for kind, group in groupby(checks, lambda check: check.kind):
            if kind is Kind.NOT:
                nots += group
            elif kind is Kind.DAG:
                found = self._find_in_any_order(list(group), Span(position, section.end))
                self._forbid(nots, Span(position, found.start))
                nots = []
                position = found.end
            else:
                for check in group:
                    found = self._find(check, Span(position, section.end))
                    self._require_line(check, position, found)
                    self._forbid(nots, Span(position, found.start))
                    nots = list(self._implicit)
                    position = found.end
        if not ends_with_label:
            self._forbid(nots, Span(position, section.end))

    def _search(self, check: Check, within: Span) -> Span | None:
        try:
            return check.pattern.search(self._text, within, self._variables)
        except MLIRError as error:
            raise self._mismatch(check, error.message, "the search began here", within.start, error.hint) from None

    def _find(self, check: Check, within: Span) -> Span:
        """From the start of its first match to the end of its last."""
        matches: list[Span] = []
        while len(matches) < check.repeats:
            found = self._search(check, within)
            if found is None:
                raise self._not_found(check, within, len(matches))
            matches.append(found)
            if found.end == within.start:  # it matched nothing, and would do so every time
                break
            within = Span(found.end, within.end)
        if check.kind is Kind.EMPTY:  # it matched the newline before the empty line
            return Span(matches[0].end, matches[0].end)
        return Span(matches[0].start, matches[-1].end)

    def _find_in_any_order(self, checks: list[Check], within: Span) -> Span:
        """No two matches may overlap."""
        taken: list[Span] = []
        for check in checks:
            found = self._find(check, within)
            for other in sorted(taken):
                if found.start < other.end and other.start < found.end:
                    found = self._find(check, Span(other.end, within.end))
            taken.append(found)
        return Span(min(span.start for span in taken), max(span.end for span in taken))

    def _require_line(self, check: Check, previous_end: int, found: Span) -> None:
        lines_later = self._text.count("\n", previous_end, found.start)
        if check.kind in (Kind.NEXT, Kind.EMPTY) and lines_later != 1:
            raise self._mismatch(check, "it is not on the line after the previous match", "it is here", found.start)
        if check.kind is Kind.SAME and lines_later != 0:
            raise self._mismatch(check, "it is not on the line of the previous match", "it is here", found.start)

    def _forbid(self, checks: list[Check], within: Span) -> None:
        for check in checks:
            if found := self._search(check, within):
                raise self._mismatch(check, "the output has what this forbids", "it is here", found.start)

    def _not_found(self, check: Check, within: Span, matches: int) -> Mismatch:
        problem = f"found {matches} of {check.repeats} matches" if matches else "found no match"
        error = self._mismatch(check, problem, "the search began here", within.start)
        for name in dict.fromkeys(check.pattern.variables_used()):
            if name in self._variables:
                error.notes.append(Note(f'{name} is "{self._variables[name]}"'))
        closest = self._closest_line(check, within)
        if closest is not None and not matches:
            error.notes.append(Note("this comes closest", self._output.start_of_line(closest)))
            error.output_line = closest
        return error

    def _closest_line(self, check: Check, within: Span) -> int | None:
        """The line that has the most of the check's plain text, if any has much of it."""
        wanted = "".join(piece for piece in check.pattern.pieces if isinstance(piece, str))[:_LONGEST_COMPARED]
        lines = self._text[within.start : within.end].split("\n")[:_LINES_TO_COMPARE]
        shared = []
        for line in lines:
            blocks = SequenceMatcher(None, wanted, line[:_LONGEST_COMPARED], autojunk=False).get_matching_blocks()
            shared.append(sum(block.size for block in blocks if block.size > 1))
        if max(shared) <= len(wanted) / 2:
            return None
        return self._line_at(within.start) + shared.index(max(shared))

    def _mismatch(self, check: Check, problem: str, note: str, offset: int, hint: str | None = None) -> Mismatch:
        line = self._line_at(offset)
        notes = [Note(note, self._output.start_of_line(line))]
        error = Mismatch(f"{check.text}: {problem}", check.location, notes=notes, hint=hint)
        error.output_line = line
        return error

    def _line_at(self, offset: int) -> int:
        return self._text.count("\n", 0, offset) + 1


def _sections(checks: Sequence[Check]) -> Iterator[list[Check]]:
    """Each but the last ends with a label."""
    section: list[Check] = []
    for check in checks:
        section.append(check)
        if check.kind is Kind.LABEL:
            yield section
            section = []
    yield section
