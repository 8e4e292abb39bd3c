"""The facts of an analysis form a lattice. A value starts with no fact, and its fact only ever gets vaguer."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from typing import Generic

from typing_extensions import TypeVar

from mlirlab.ir import Block, Op, Value

Fact = TypeVar("Fact", default=object)

CHANGES_BEFORE_WIDENING = 16
"""A range that grows by one on each trip around a loop would take 2**64 trips to settle."""


@dataclass
class Solution(Generic[Fact]):
    facts: dict[Value, Fact] = field(default_factory=dict)
    unreachable: set[Block] = field(default_factory=set)
    changes: Counter[Value] = field(default_factory=Counter)  # how often each fact got vaguer on the way


class Analysis(ABC, Generic[Fact]):
    """Facts must compare with `==`."""

    @abstractmethod
    def unknown(self, value: Value) -> Fact:
        """The top of the lattice: what is safe to say of this value, whatever the program does."""

    @abstractmethod
    def join(self, first: Fact, second: Fact) -> Fact:
        """What holds where either may."""

    def describe(self, fact: Fact, value: Value) -> str:
        """A few words to show beside the IR, or none."""
        return str(fact)

    @abstractmethod
    def solve(self, root: Op) -> Solution[Fact]:
        """The facts about all the values inside `root`."""

    def merge(self, solution: Solution[Fact], value: Value, fact: Fact, may_widen: bool = False) -> bool:
        """Join `fact` into what is known of `value`. Returns whether that changed.

        It is enough to widen where values are handed on, since every cycle passes through such a place.
        """
        if value not in solution.facts:
            solution.facts[value] = fact
            return True
        before = solution.facts[value]
        after = self.join(before, fact)
        if after != before and may_widen:
            solution.changes[value] += 1
            if solution.changes[value] > CHANGES_BEFORE_WIDENING:
                after = self.unknown(value)
        solution.facts[value] = after
        return after != before
