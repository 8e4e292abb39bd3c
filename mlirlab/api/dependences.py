"""What `ModuleFunction.dependences` returns, and its verdicts on transformations."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from numbers import Integral
from typing import overload

from mlirlab.analysis.polyhedral.accesses import Loop, accesses_in, loops_in
from mlirlab.analysis.polyhedral.bands import band_from, bands_in
from mlirlab.analysis.polyhedral.dependences import Dependence, dependences_among
from mlirlab.analysis.polyhedral.legality import (
    Transformation,
    carried_values,
    interchanging,
    running_in_parallel,
    tiling,
)
from mlirlab.analysis.polyhedral.planes import Plane, plane_through, planes_of
from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects import affine
from mlirlab.ir import Function, Op
from mlirlab.ir.types import is_permutation
from mlirlab.rewrite import Decline
from mlirlab.views import dependences as views
from mlirlab.views.numbering import NumberedIR

_MOST_PLANES = 3


@contextmanager
def _refusing_at(op: Op) -> Iterator[None]:
    try:
        yield
    except Decline as reason:
        raise op.error(str(reason)) from None


class Legality:
    """Whether a transformation keeps every dependence. It displays the iteration space before and after."""

    def __init__(self, transformation: Transformation, loops: Sequence[Op], after: str, ir: NumberedIR) -> None:
        self._transformation = transformation._replace(dependences=list(transformation.dependences))
        self._after, self._ir = after, ir
        self._violation = self._transformation.violation()
        self._carried = carried_values(loops)
        self.dependence: Dependence | None = self._violation.dependence if self._violation else None
        """One that it would break."""

    @property
    def verdict(self) -> str:
        """One of "legal", "illegal", and "unproven" if the dependence in the way is only possible."""
        if self._carried or (self.dependence and self.dependence.is_exact):
            return "illegal"
        return "unproven" if self.dependence else "legal"

    def __bool__(self) -> bool:
        return self.verdict == "legal"

    def _sentence(self) -> str:
        action = self._transformation.action[:1].upper() + self._transformation.action[1:]
        if self._carried:
            return f"{action} is not allowed: {self._carried}."
        if self.dependence:
            return f"{action} would break {'this' if self.dependence.is_exact else 'this possible'} dependence."
        count = len(list(self._transformation.dependences))
        if not count:
            return f"{action} breaks nothing, since no dependence is carried there."
        return f"{action} keeps the order of the {plural(count, 'dependence')} carried there."

    def _planes(self) -> list[Plane]:
        dependences, schedule = self._transformation.dependences, self._transformation.schedule
        if self._violation is None:
            return planes_of(dependences, 1, schedule)
        plane = plane_through(*self._violation, schedule)
        return [plane] if plane else []

    def __repr__(self) -> str:
        row = f"\n{'  '.join(views.table_row(self.dependence, self._ir))}" if self.dependence else ""
        return f"{self.verdict}: {self._sentence()}{row}"

    def _repr_html_(self) -> str:
        culprits = [self.dependence] if self.dependence else []
        return views.judgement(self.verdict, self._sentence(), culprits, self._planes(), self._after, self._ir)


class Dependences(Sequence[Dependence]):
    """The dependences through memory in a function. A loop is named by its counter, as "%i", or by its line."""

    def __init__(self, function: Function, is_as_written: bool) -> None:
        function.require(len(function.body.blocks) == 1, "dependences are found only in a body of one block")
        self._function, self._is_as_written = function, is_as_written
        with _refusing_at(function):
            self._found = list(dependences_among(accesses_in(function.body.entry)))

    @overload
    def __getitem__(self, position: int) -> Dependence: ...
    @overload
    def __getitem__(self, position: slice) -> Sequence[Dependence]: ...
    def __getitem__(self, position: int | slice) -> Dependence | Sequence[Dependence]:
        return self._found[position]

    def __len__(self) -> int:
        return len(self._found)

    def parallel(self, loop: str | int) -> Legality:
        """May the iterations of this loop run at the same time?"""
        return self._parallel(self._loop(loop))

    def interchange(self, order: Sequence[int] = (1, 0), at: str | int | None = None) -> Legality:
        """May the new loop `i` be the old loop `order[i]`? `at` is the outermost of them."""
        if not (_are_counts(order, 0) and is_permutation(order, len(order))):
            raise MLIRError(f"the order must name each loop once, counting from 0, but is {order!r}")
        band = self._band(at, len(order))
        return Legality(interchanging(band, order), band, "interchanged", self._ir)

    def tile(self, sizes: Sequence[int], at: str | int | None = None) -> Legality:
        """May the loops, from `at` inward, run in tiles of these sizes?"""
        if not _are_counts(sizes, 1):
            raise MLIRError(f"expected a positive tile size for each loop, as in [4, 4], found {sizes!r}")
        band = self._band(at, len(sizes))
        with _refusing_at(band[0]):
            return Legality(tiling(band, [int(size) for size in sizes]), band, "tiled", self._ir)

    @cached_property
    def _ir(self) -> NumberedIR:
        return NumberedIR([self._function, *self._function.ancestors()][-1], self._is_as_written)

    def _parallel(self, loop: Loop) -> Legality:
        with _refusing_at(loop.op):
            return Legality(running_in_parallel(loop), [loop.op], "parallel", self._ir)

    def _loop(self, wanted: str | int) -> Loop:
        name, loops = f"%{str(wanted).removeprefix('%')}", loops_in(self._function)
        if isinstance(wanted, str):
            found = [loop for loop in loops if self._ir.names.get(loop.counter) == name]
        else:
            found = [loop for loop in loops if self._ir.line_of(loop.op) == wanted][:1]
        if len(found) == 1:
            return found[0]
        choices = ", ".join(
            f"{self._ir.names.get(loop.counter)} on line {self._ir.line_of(loop.op)}" for loop in found or loops
        )
        if found:
            raise MLIRError(f"{len(found)} loops count with {name}", hint=f"give the line of one: {choices}")
        raise MLIRError(f"there is no loop {wanted!r}", hint=f"there are {choices}" if loops else None)

    def _band(self, at: str | int | None, depth: int) -> list[affine.For]:
        if at is None:
            bands = bands_in(self._function)
        else:
            op = self._loop(at).op
            bands = [band_from(op)] if isinstance(op, affine.For) else []
        for band in bands:
            if len(band) >= depth:
                return band[:depth]
        hint = "in a perfect nest, each affine.for is the only op in the one around it"
        raise MLIRError(
            f"there is no perfect nest of {plural(depth, 'loop')}{'' if at is None else ' there'}", hint=hint
        )

    def __repr__(self) -> str:
        return "\n".join("  ".join(views.table_row(dependence, self._ir)) for dependence in self) or "no dependences"

    def _repr_html_(self) -> str:
        loops = {loop.counter: self._parallel(loop).verdict for loop in loops_in(self._function)}
        planes = planes_of(self._found[: views.MOST_ROWS], _MOST_PLANES)
        return views.overview(self._function.sym_name, self._found, planes, loops, self._ir)


def _are_counts(numbers: object, least: int) -> bool:
    if not isinstance(numbers, Sequence) or not numbers:
        return False
    return all(isinstance(number, Integral) and int(number) >= least for number in numbers)
