"""What a check notes of one snapshot."""

from typing import NamedTuple

from mlirlab.diagnostics import Diagnostic
from mlirlab.logs.snapshot import Snapshot
from mlirlab.logs.stages import Stage
from mlirlab.logs.verdict import Divergence, Mark


class Finding(NamedTuple):
    mark: Mark
    divergence: Divergence | None = None
    doubt: str = ""  # why the check as a whole cannot say "same"
    gap: str = ""  # what "same" does not cover
    unneeded: Stage | None = None  # its stage, if that is one which no check runs


def in_words(diagnostic: Diagnostic) -> str:
    return f"line {diagnostic.line}: {diagnostic.message}" if diagnostic.line else diagnostic.message


def pass_at(snapshot: Snapshot) -> str:
    return f"{snapshot.cause} (snapshot {snapshot.index})"
