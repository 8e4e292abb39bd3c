"""What a check is asked to do, and which snapshots that leaves out."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from os import PathLike
from typing import NamedTuple

from mlirlab.analysis.entry_points import find_function
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.logs.log import Log
from mlirlab.logs.snapshot import Snapshot
from mlirlab.runtime.array_files import is_archive, with_archives_read


class Scope(NamedTuple):
    """Some of a log's snapshots."""

    snapshots: range | None = None
    function: str | None = None  # or a dispatch

    def holds(self, snapshot: Snapshot) -> bool:
        if self.snapshots is not None and snapshot.index not in self.snapshots:
            return False
        return not self.function or snapshot.concerns(str(self.function))

    def validate(self, log: Log) -> None:
        wanted = self.snapshots
        if wanted is not None:
            if not isinstance(wanted, range) or wanted.step != 1 or wanted.start < 0:
                raise MLIRError(f"snapshots must be a range such as range(100, 200), but it is {wanted!r}")
            if not range(len(log))[wanted.start : max(wanted.stop, 0)]:
                raise MLIRError(f"that range holds no snapshot: this log has {len(log)}")
        if self.function and not any(map(self.holds, log)):
            place = "of this log" if wanted is None else "in that range"
            hint = "`mlirlab log FILE` lists the functions and dispatches"
            raise MLIRError(f"no dump {place} is about {self.function}", hint=hint)


def read_range(text: str, count: int) -> range:
    """`100:200`, which stops before 200 as in Python. Either end may be left out."""
    first, colon, last = (word.strip() for word in text.partition(":"))
    if not colon or not all(word.isdecimal() and len(word) < 12 for word in (first or "0", last or "0")):
        raise MLIRError(f"expected a range of snapshots such as 100:200, found '{text}'")
    return range(int(first or 0), int(last or count))


class Request(NamedTuple):
    """What to check. `Log.entry_candidates` lists the likely entries."""

    entry: str | None = None
    arguments: Sequence[object] = ()  # none: random ones
    grid: Sequence[int] | None = None
    constants: Sequence[int] | None = None
    rtol: float | None = None
    atol: float | None = None
    seed: int = 0
    reproducer: str | PathLike[str] | None = None
    scope: Scope = Scope()
    stop_at_first: bool = False
    source: ModuleOp | None = None  # what the compiler was given
    expected: object = None  # the right results; see expected.py

    def validate(self, log: Log) -> None:
        validate_numbers(self.rtol, self.atol, self.seed)
        self.scope.validate(log)

    def with_files_read(self, log: Log) -> "Request":
        """With arrays in place of the .npz and .safetensors files among its arguments."""
        if not any(map(is_archive, self.arguments)):
            return self
        function = find_function(self.source, self.entry or None) if self.source else log.entry(self.entry)
        return self._replace(arguments=with_archives_read(function, self.arguments))


def validate_numbers(rtol: float | None, atol: float | None, seed: int) -> None:
    for name, value in (("rtol", rtol), ("atol", atol)):
        if value is not None and not (isinstance(value, Real) and 0 <= value < math.inf):  # NaN would let all pass
            raise MLIRError(f"{name} must be a finite number from 0 up, but it is {value!r}")
    if not isinstance(seed, Integral) or seed < 0:
        raise MLIRError(f"seed must be an integer from 0 up, but it is {seed!r}")
