"""The ops of a function that can be explored, and the tile sizes that each starts with."""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects import linalg
from mlirlab.explorer.shapes import assumed_shapes, is_dynamic, shapes_in_run
from mlirlab.explorer.subject import Subject
from mlirlab.ir import Function
from mlirlab.ir.iteration import loop_extents
from mlirlab.syntax import Printer

_LARGEST_SIZE = 2**31 - 1  # as for the tile pass


def explorable_ops(function: Function) -> list[linalg.Structured]:
    structured = (op for op in function.walk() if isinstance(op, linalg.Structured))
    return [op for op in structured if op.loop_count and 0 not in op.extents]


def checked_sizes(sizes: object) -> tuple[int, ...]:
    """The user's `sizes=`, as plain ints."""
    items = sizes.tolist() if isinstance(sizes, np.ndarray) else sizes
    if not isinstance(items, Sequence) or isinstance(items, str | bytes):
        raise MLIRError(f"sizes must be a list with a tile size for each loop, such as [8, 8, 4], but it is {sizes!r}")
    for size in items:
        if isinstance(size, bool) or not isinstance(size, int | np.integer) or not 0 <= size <= _LARGEST_SIZE:
            raise MLIRError(
                f"a tile size must be a whole number from 0 to {_LARGEST_SIZE}, but one is {size!r}",
                hint="a size of 0 leaves its loop whole",
            )
    return tuple(map(int, items))


class Choices:
    """`subjects` are in the function's order. `first` is the one with the most work, of those that `sizes` suit."""

    def __init__(
        self,
        function: Function,
        sizes: tuple[int, ...] | None,
        arguments: Sequence[object] = (),
        grid: Sequence[int] | None = None,
        constants: Sequence[int] | None = None,
    ) -> None:
        self._sizes = sizes
        ops = explorable_ops(function)
        seen = shapes_in_run(function, filter(is_dynamic, ops), arguments, grid, constants) if arguments else {}
        printer = Printer(aliases=False)
        printer.file(function)
        self.subjects = []
        for op in ops:
            shapes = seen[op] if op in seen else assumed_shapes(op, sizes or ())
            if 0 not in loop_extents(op.maps, shapes):
                is_assumed = is_dynamic(op) and op not in seen
                self.subjects.append(Subject(op, shapes, is_assumed, printer.printed))
        if not self.subjects:
            raise MLIRError(f"with these arguments, no linalg op of @{function.sym_name} has an iteration to tile")
        self.first = max(self._suited(function), key=lambda subject: subject.work)

    def _suited(self, function: Function) -> list[Subject]:
        count = len(self._sizes or ())
        most = max(subject.op.loop_count for subject in self.subjects)
        if count > most:
            raise MLIRError(
                f"there are {count} tile sizes, but no op of @{function.sym_name} has more than {plural(most, 'loop')}",
                hint="give one size for each loop",
            )
        return [subject for subject in self.subjects if subject.op.loop_count >= count]

    def starting_sizes(self, subject: Subject) -> Sequence[int]:
        if self._sizes is not None:
            return self._sizes
        return [_about_a_quarter(extent) for extent in subject.nest.extents]


def _about_a_quarter(extent: int) -> int:
    """A power of two. A loop as short as a convolution's window is left whole."""
    if extent <= 3:
        return 0
    size = 2
    while size * 8 <= extent:
        size *= 2
    return size
