"""What one pass did, and what it left undone and why. The pass viewer shows both."""

from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.ir import Op


class Match(NamedTuple):
    pattern: str
    doc: str
    op_name: str
    line: int | None


class Remark(NamedTuple):
    message: str
    op_name: str
    line: int | None

    def __str__(self) -> str:
        return f"{f'line {self.line}: ' if self.line else ''}{self.op_name}: {self.message}"


class Journal:
    """What one pass did, and what it left undone and why."""

    wants_stages = False

    def __init__(self) -> None:
        self.matches: list[Match] = []
        self.remarks: list[Remark] = []
        self.notes: list[str] = []  # for the reader of one stage; `backticks` mark code

    def match(self, op: Op, name: str, doc: str = "") -> None:
        self.matches.append(Match(name, doc, op.name, op.location.line if op.location else None))

    def remark(self, op: Op, message: str) -> None:
        self.remarks.append(Remark(message, op.name, op.location.line if op.location else None))

    def end_stage(self, name: str, notes: Sequence[str]) -> None:
        """A pass of several steps calls this after each, if `wants_stages`, so that each gets a snapshot."""
