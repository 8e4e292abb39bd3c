"""Reads `// RUN:` lines. They are only read: no shell sees one, and no program or file that it names is touched."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from mlirlab.diagnostics import Location, MLIRError, Source
from mlirlab.lit.filecheck import Options
from mlirlab.passes.pipeline import parse_pipeline

_RUN = re.compile(r"^[^\S\n]*(?://+[^\S\n]*)?(RUN:)(.*)", re.MULTILINE)
_USAGE = "write // RUN: mlir-opt %s --canonicalize | FileCheck %s"
_HARMLESS_FLAGS = (
    "allow-unregistered-dialect",
    "verify-each",
    "mlir-disable-threading",
    "dump-input",
    "dump-input-context",
    "dump-input-filter",
)
_PIPELINE_FLAGS = ("pass-pipeline", "passes", "p")
_PREFIX_FLAGS = ("check-prefix", "check-prefixes")


@dataclass
class RunLine:
    location: Location | None
    passes: list[str] = field(default_factory=list)
    split_input: bool = False
    verify_diagnostics: bool = False
    print_generic: bool = False
    print_locations: bool = False
    print_aliases: bool = True
    filecheck: Options | None = None  # None if the output goes nowhere

    @property
    def pipeline(self) -> str:
        return ",".join(self.passes)


def read_run_lines(source: Source) -> Iterator[RunLine]:
    command, start = "", 0
    for found in _RUN.finditer(source.text):
        if not command:
            start = found.start(1)
        command += found[2].strip()
        if command.endswith("\\"):
            command = command[:-1] + " "
            continue
        location = Location(source, start)
        try:
            yield _read_command(command, location)
        except MLIRError as error:
            raise MLIRError(error.message, location, hint=error.hint or _USAGE) from None
        command = ""
    if command:
        raise MLIRError("this RUN line ends with a backslash, but none continues it", Location(source, start))


def _read_command(command: str, location: Location) -> RunLine:
    run = RunLine(location)
    stages = _stages(command)
    if len(stages) > 1 and stages[-1][0].lower().startswith("filecheck"):
        run.filecheck = _read_filecheck_flags(stages.pop()[1:])
    for words in stages:
        if words[:2] == ["mlirlab", "opt"]:
            words = words[1:]
        if not words[0].endswith("opt"):
            raise MLIRError(f"a RUN line is never given to a shell, so it cannot run {words[0]}")
        _read_opt_flags(words[1:], run)
    if run.filecheck is None and not run.verify_diagnostics:
        raise MLIRError("a RUN line must end with | FileCheck %s, unless it has --verify-diagnostics")
    parse_pipeline(run.pipeline)
    return run


def _stages(command: str) -> list[list[str]]:
    """The words of each program in a pipe."""
    lexer = shlex.shlex(command.replace("2>&1", ""), posix=True, punctuation_chars="|")
    lexer.whitespace_split = True
    lexer.commenters = ""
    stages: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word == "|":
                stages.append([])
            else:
                stages[-1].append(word)
    except ValueError:
        raise MLIRError("a quote in this RUN line is never closed") from None
    if not all(stages):
        raise MLIRError("a program is missing from this RUN line")
    return stages


def _read_opt_flags(words: list[str], run: RunLine) -> None:
    for flag, value in _flags(words, with_value=(*_PIPELINE_FLAGS, "o")):
        if flag in _PIPELINE_FLAGS:
            run.passes.append(value)
        elif flag == "split-input-file":
            run.split_input = True
        elif flag == "verify-diagnostics":
            run.verify_diagnostics = True
        elif flag == "mlir-print-op-generic":
            run.print_generic = True
        elif flag == "mlir-print-debuginfo":
            run.print_locations = True
        elif flag == "mlir-print-local-scope":
            run.print_aliases = False
        elif flag == "o" and value == "-":
            continue
        else:
            run.passes.append(f"{flag}{{{value}}}" if value else flag)


def _read_filecheck_flags(words: list[str]) -> Options:
    options = Options()
    for flag, value in _flags(words, with_value=(*_PREFIX_FLAGS, "comment-prefixes", "implicit-check-not")):
        is_on = value.lower() not in ("false", "0")
        if flag in _PREFIX_FLAGS:
            options.prefixes += value.split(",")
        elif flag == "comment-prefixes":
            options.comment_prefixes = value.split(",")
        elif flag == "implicit-check-not":
            options.implicit_nots.append(value)
        elif flag == "strict-whitespace":
            options.strict_whitespace = is_on
        elif flag == "match-full-lines":
            options.match_full_lines = is_on
        elif flag == "ignore-case":
            options.ignore_case = is_on
        elif flag == "enable-var-scope":
            options.enable_var_scope = is_on
        elif flag == "allow-empty":
            options.allow_empty = is_on
        elif flag == "allow-unused-prefixes":
            options.allow_unused_prefixes = is_on
        elif flag.startswith("D"):
            options.definitions[flag[1:]] = value
        else:
            raise MLIRError(f"FileCheck's --{flag} is not supported")
    return options


def _flags(words: list[str], with_value: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    for word in remaining:
        flag, equals, value = word.lstrip("-").partition("=")
        if word in ("%s", "-", "<") or flag in _HARMLESS_FLAGS:
            continue
        if not word.startswith("-"):
            raise MLIRError(f"expected a flag or %s in this RUN line, found {word}")
        if flag in with_value and not equals:
            value = next(remaining, "")
        yield flag, value
