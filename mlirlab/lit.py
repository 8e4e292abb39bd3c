"""Compiler tests as LLVM writes them: `// RUN:` lines name passes, and `// CHECK:` lines match what comes out.

A RUN line is only read. No shell sees it, and no program or file that it names is touched.
"""

import io
import re
import shlex
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mlirlab.api.module import parse
from mlirlab.diagnostics import Location, MLIRError, Note, Source
from mlirlab.passes.pipeline import parse_pipeline
from mlirlab.syntax import Printer
from mlirlab.syntax.paste import normalize_newlines

_RUN = re.compile(r"^[^\S\n]*(?://+[^\S\n]*)?(RUN:)(.*)", re.MULTILINE)
_SPLIT = re.compile(r"^[^\S\n]*// -----[^\S\n]*$", re.MULTILINE)
_USAGE = "write // RUN: mlir-opt %s --canonicalize | FileCheck %s"
_HARMLESS_FLAGS = ("allow-unregistered-dialect", "verify-each", "mlir-disable-threading", "dump-input")
_OPT_SWITCHES = ("split-input-file", "mlir-print-op-generic", "mlir-print-debuginfo", "mlir-print-local-scope")
_CHECK_SWITCHES = ("strict-whitespace", "enable-var-scope", "match-full-lines", "allow-empty")


@dataclass
class RunLine:
    location: Location | None
    passes: list[str] = field(default_factory=list)
    switches: set[str] = field(default_factory=set)
    prefixes: list[str] = field(default_factory=list)


class Outcome(NamedTuple):
    pipeline: str
    output: str
    checks: int
    failure: MLIRError | None
    stopped_at: int  # the line of the output that matching had reached


def run_test(text: str, filename: str | None = None, pipeline: str = "") -> Iterator[Outcome]:
    """One outcome for each RUN line. With none, the CHECK lines match what `pipeline` gives."""
    source = Source(normalize_newlines(text), filename)
    for run in list(_run_lines(source)) or [RunLine(None, [pipeline])]:
        output = "// -----\n".join(_output(piece, filename, run) for piece in _pieces(source.text, run))
        yield Outcome(",".join(run.passes), output, *_match(source, output, run))


def _run_lines(source: Source) -> Iterator[RunLine]:
    command, start = "", 0
    for found in _RUN.finditer(source.text):
        start = start if command else found.start(1)
        command += found[2].strip()
        if command.endswith("\\"):
            command = command[:-1] + " "
            continue
        location = Location(source, start)
        try:
            yield _read_command(command, RunLine(location))
        except MLIRError as error:
            raise MLIRError(error.message, location, hint=error.hint or _USAGE) from None
        command = ""
    if command:
        raise MLIRError("this RUN line ends with a backslash, but none continues it", Location(source, start))


def _read_command(command: str, run: RunLine) -> RunLine:
    lexer = shlex.shlex(command.replace("2>&1", ""), posix=True, punctuation_chars="|")
    lexer.whitespace_split, lexer.commenters = True, ""
    stages: list[list[str]] = [[]]
    try:
        for word in lexer:
            stages.append([]) if word == "|" else stages[-1].append(word)
    except ValueError:
        raise MLIRError("a quote in this RUN line is never closed") from None
    *tools, checker = stages
    if not (tools and checker and checker[0].lower().startswith("filecheck")):
        raise MLIRError("a RUN line must end with | FileCheck %s")
    for words in tools:
        name, *flags = words[1:] if words[:2] == ["mlirlab", "opt"] else words or ["nothing"]
        if not name.endswith("opt"):
            raise MLIRError(f"a RUN line is never given to a shell, so it cannot run {name}")
        _read_opt_flags(flags, run)
    parse_pipeline(",".join(run.passes))
    for flag, value in _flags(checker[1:], ("check-prefix", "check-prefixes")):
        if flag in ("check-prefix", "check-prefixes"):
            run.prefixes += value.split(",")
        elif flag in _CHECK_SWITCHES:
            run.switches.add(flag)
        else:
            raise MLIRError(f"FileCheck's --{flag} is not supported")
    return run


def _read_opt_flags(words: list[str], run: RunLine) -> None:
    for flag, value in _flags(words, ("pass-pipeline", "passes", "p", "o")):
        if flag in ("pass-pipeline", "passes", "p"):
            run.passes.append(value)
        elif flag in _OPT_SWITCHES:
            run.switches.add(flag)
        elif flag == "verify-diagnostics":
            raise MLIRError("--verify-diagnostics is not supported: mlirlab words its errors in its own way")
        elif flag != "o" or value != "-":
            run.passes.append(f"{flag}{{{value}}}" if value else flag)


def _flags(words: list[str], with_value: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    for word in remaining:
        flag, equals, value = word.lstrip("-").partition("=")
        if word in ("%s", "-", "<") or flag in _HARMLESS_FLAGS:
            continue
        if not word.startswith("-"):
            raise MLIRError(f"expected a flag or %s in this RUN line, found {word}")
        yield flag, next(remaining, "") if flag in with_value and not equals else value


def _pieces(text: str, run: RunLine) -> Iterator[str]:
    """Each starts with blank lines, so that errors keep their line numbers."""
    lines_before = 0
    for piece in _SPLIT.split(text) if "split-input-file" in run.switches else [text]:
        yield "\n" * lines_before + piece
        lines_before += piece.count("\n")


def _output(text: str, filename: str | None, run: RunLine) -> str:
    _, generic, locations, local = (switch in run.switches for switch in _OPT_SWITCHES)
    return Printer(generic, locations, not local).file(parse(text, filename).apply(",".join(run.passes))._root)


def _match(source: Source, output: str, run: RunLine) -> tuple[int, MLIRError | None, int]:
    from filecheck.finput import FInput
    from filecheck.matcher import Matcher
    from filecheck.options import Options
    from filecheck.parser import Parser, pattern_for_opts

    switches: dict[str, Any] = {name.replace("-", "_"): name in run.switches for name in _CHECK_SWITCHES}
    options = Options("checks", check_prefixes=run.prefixes or ["CHECK"], **switches)
    patterns, scanned = pattern_for_opts(options), FInput("output", output)
    text = source.text.replace("\xa0", " ")
    count = sum(bool(patterns[0].search(line) and not patterns[1].search(line)) for line in text.split("\n"))
    if not count:
        raise MLIRError(f"there is no // {options.check_prefixes[0]}: line to match", run.location)
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as report:  # it only prints what it finds
        try:
            status = Matcher(options, scanned, Parser(options, io.StringIO(text), *patterns)).run()
        except Exception as error:
            raise MLIRError(f"a CHECK line cannot be used: {error}", run.location) from None
    position = min(scanned.range.start + output.startswith("\n", scanned.range.start), len(output) - 1)
    reached = Location(Source(output, "output"), position)
    if status == 0:
        return count, None, reached.line
    return count, *_failure(re.sub(r"\x1b\[\d+m", "", report.getvalue()), source, reached)


def _failure(report: str, source: Source, reached: Location) -> tuple[MLIRError, int]:
    found = re.search(r"^checks:(\d+):\d* (?:error: )?(.*)", report, re.MULTILINE)
    if found is None:
        return MLIRError(report.strip()), reached.line
    start = source.line_starts[int(found[1]) - 1]
    note = Note("the search began here", reached)
    if shown := re.search(r"^(Matching|Possible intended match) at:\s.*\n(.+)", report, re.MULTILINE):
        output = reached.source.text
        at = output.find(shown[2], output.rfind("\n", 0, reached.offset) + 1) if shown[1] != "Matching" else -1
        at = (at if at >= 0 else output.find(shown[2])) + len(shown[2]) - len(shown[2].lstrip())
        note = Note("it is here" if shown[1] == "Matching" else "this comes closest", Location(reached.source, at))
    directive = re.compile(r"[\w-]+:").search(source.text, start)
    assert note.location
    return MLIRError(
        found[2], Location(source, directive.start() if directive else start), notes=[note]
    ), note.location.line
