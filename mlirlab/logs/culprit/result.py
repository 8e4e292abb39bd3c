"""What a search for the first wrong op found, and the words for it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mlirlab.analysis.launches import kernel_name
from mlirlab.dialects import flow
from mlirlab.dialects.families.executables import KernelHolder
from mlirlab.ir import Function, Op
from mlirlab.logs import tolerance

_LONGEST_TEXT = 400


class Quote(NamedTuple):
    """The line on which an op starts."""

    line: int | None
    text: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.text}" if self.line else self.text


def quote(op: Op) -> Quote:
    if op.location is None:
        return Quote(None, op.name)
    source, line = op.location.source, op.location.line
    start = source.start_of_line(line).offset
    text = source.text[start : start + _LONGEST_TEXT + 1].partition("\n")[0].rstrip()
    return Quote(line, text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}...")


def dispatch_of(op: Op) -> str | None:
    """The kernel that the op launches or stands in. One that is not outlined yet has no name."""
    if launched := kernel_name(op):
        return launched
    outward = [op, *op.ancestors()]
    if any(isinstance(outer, KernelHolder) for outer in outward):
        return next((outer.sym_name for outer in outward if isinstance(outer, Function)), None)
    inline = next((outer for outer in outward if isinstance(outer, flow.Dispatching)), None)
    return f"the dispatch at line {quote(inline).line}" if inline else None


class Contrast(NamedTuple):
    """One value as it should be, and as it is."""

    title: str
    expected: np.ndarray
    found: np.ndarray

    @property
    def wrong(self) -> np.ndarray:
        """Where the two differ by more than rounding or, if that is nowhere, where they differ at all."""
        beyond = tolerance.differing(self.expected, self.found)
        return beyond if beyond.any() else tolerance.differing(self.expected, self.found, rtol=0.0)

    def pattern(self) -> str:
        """Where the wrong elements lie, in words."""
        expected, found, wrong = self.expected, self.found, self.wrong
        if expected.size == 1:
            return f"it is {found.flat[0]!s}, but was {expected.flat[0]!s}"
        words = f"{np.count_nonzero(wrong):,} of {wrong.size:,} elements differ"
        spans = [(int(places.min()), int(places.max()) + 1) for places in np.nonzero(wrong) if places.size]
        if any(span != (0, size) for span, size in zip(spans, wrong.shape)):
            box = (":" if span == (0, size) else "{}:{}".format(*span) for span, size in zip(spans, wrong.shape))
            words += f", all in [{', '.join(box)}]"
        for first, second in zip(*np.triu_indices(expected.ndim, 1)):
            if not tolerance.differing(expected.swapaxes(first, second).reshape(found.shape), found).any():
                return f"{words}; axes {first} and {second} are transposed"
        return words


@dataclass(frozen=True)
class Culprit:
    """The first op whose result differs though its inputs agree."""

    text: str
    line: int | None  # of the log
    dispatch: str | None
    expected: np.ndarray = field(repr=False)
    found: np.ndarray = field(repr=False)


@dataclass
class Diagnosis:
    culprit: Culprit | None
    explanation: str  # the evidence against the culprit, or why there is none
    contrasts: list[Contrast] = field(default_factory=list)
    related: list[tuple[str, Quote]] = field(default_factory=list)  # other ops, each under a label such as "it was"

    @property
    def headline(self) -> str:
        if self.culprit is None:
            return "No op can be named"
        place = f", in {self.culprit.dispatch}" if self.culprit.dispatch else ""
        return f"The first wrong op is at line {self.culprit.line}{place}"

    def __str__(self) -> str:
        lines = [self.culprit.text] if self.culprit else []
        lines += [f"{label} {other}" for label, other in self.related]
        lines += [self.explanation, *(f"{contrast.title}: {contrast.pattern()}" for contrast in self.contrasts)]
        return "\n  ".join([self.headline, *lines])
