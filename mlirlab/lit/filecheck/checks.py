"""Finds the CHECK lines of a test."""

import re
import warnings
from enum import Enum
from typing import NamedTuple

from mlirlab.diagnostics import Location, MLIRError, MLIRWarning, Source
from mlirlab.lit.filecheck.options import Options
from mlirlab.lit.filecheck.patterns import Pattern, Piece, Regex, read_pieces


class Kind(Enum):
    """Each is spelled as the suffix that asks for it."""

    PLAIN = ""
    NEXT = "-NEXT"
    SAME = "-SAME"
    EMPTY = "-EMPTY"
    NOT = "-NOT"
    DAG = "-DAG"
    LABEL = "-LABEL"


class Check(NamedTuple):
    kind: Kind
    pattern: Pattern
    text: str  # as written, such as "CHECK-NEXT: return"
    location: Location | None
    repeats: int = 1


_KINDS = "NEXT|SAME|EMPTY|NOT|DAG|LABEL"
_SUFFIX = rf"[-_](?:{_KINDS}|COUNT-\w*|NOT-(?:{_KINDS})|(?:{_KINDS})-NOT)"


def read_checks(source: Source, options: Options, run_line: Location | None = None) -> list[Check]:
    """A suffix that FileCheck does not know, as in CHECK-NXT, makes no check: it may be another run's prefix."""
    prefixes = options.prefixes or ["CHECK"]
    if not all(re.fullmatch(r"[\w-]+", prefix) for prefix in prefixes + options.comment_prefixes):
        raise MLIRError("a prefix is made of letters, digits, hyphens and underscores", run_line)
    directive = re.compile(
        rf"(?<![\w-])(?:(?:{'|'.join(options.comment_prefixes)}):.*"
        rf"|(?P<prefix>{'|'.join(prefixes)})(?P<suffix>{_SUFFIX})?(?P<literal>\{{ *LITERAL *\}})?:(?P<pattern>.*))"
    )
    checks: list[Check] = []
    used = set()
    for found in directive.finditer(source.text.replace("\xa0", " ")):
        if not found["prefix"]:
            continue
        used.add(found["prefix"])
        location = Location(source, found.start())
        try:
            check = _read_check(found, location, options)
        except MLIRError as error:
            raise MLIRError(error.message, location, hint=error.hint) from None
        if check.kind in (Kind.NEXT, Kind.SAME, Kind.EMPTY) and all(c.kind in (Kind.NOT, Kind.DAG) for c in checks):
            raise MLIRError(f"a {found['prefix']}: line must come before this one", location)
        checks.append(check)
    if not checks and (options.prefixes or not options.implicit_nots):
        raise MLIRError(f"there is no // {prefixes[0]}: line to match", run_line)
    for prefix in options.prefixes:
        if prefix not in used and not options.allow_unused_prefixes:
            hint = "LLVM's FileCheck refuses this, unless it is given --allow-unused-prefixes"
            warnings.warn(MLIRWarning(f"there is no // {prefix}: line to match", run_line, hint=hint), stacklevel=2)
    return checks


def implicit_checks(options: Options, run_line: Location | None) -> list[Check]:
    """Those of --implicit-check-not."""
    checks = []
    for text in options.implicit_nots:
        try:
            pattern = Pattern(list(read_pieces(text.rstrip(" \t"))), 0, options.ignore_case)
        except MLIRError as error:
            raise MLIRError(error.message, run_line, hint=error.hint) from None
        checks.append(Check(Kind.NOT, pattern, f"--implicit-check-not={text}", run_line))
    return checks


def _read_check(found: re.Match[str], location: Location, options: Options) -> Check:
    kind, repeats = _read_suffix(found["suffix"] or "")
    text = options.canonical(found["pattern"])
    if not (options.strict_whitespace and options.match_full_lines):
        text = text.strip(" \t")
    if kind is Kind.EMPTY and text:
        raise MLIRError("this check matches an empty line, so it takes no pattern")
    if kind is not Kind.EMPTY and not text:
        raise MLIRError("this check has no pattern")
    pieces: list[Piece]
    if kind is Kind.EMPTY:
        pieces = [Regex(r"\n$")]
    elif found["literal"]:
        pieces = [text]
    elif options.match_full_lines and kind is not Kind.NOT:
        margin = "" if options.strict_whitespace else " *"
        pieces = [Regex(f"^{margin}"), *read_pieces(text), Regex(f"{margin}$")]
    else:
        pieces = list(read_pieces(text))
    pattern = Pattern(pieces, location.line, options.ignore_case)
    if kind is Kind.LABEL and pattern.has_variables():
        raise MLIRError("a label can neither define nor use a variable")
    return Check(kind, pattern, found[0].rstrip(), location, repeats)


def _read_suffix(suffix: str) -> tuple[Kind, int]:
    """The kind of check, and how many times it must match."""
    if count := re.fullmatch(r"-COUNT-0*([1-9]\d{0,8})", suffix):
        return Kind.PLAIN, int(count[1])
    try:
        return Kind(suffix), 1
    except ValueError:
        hint = "the suffixes are -NEXT, -SAME, -EMPTY, -NOT, -DAG, -LABEL and -COUNT-3, one at a time"
        raise MLIRError(f"there is no check that ends in {suffix}", hint=hint) from None
