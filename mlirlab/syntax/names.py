"""Chooses the names to print: the user's where they are free, and fresh ones elsewhere."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from mlirlab.ir.operation import Op, defined_by
from mlirlab.ir.values import Block, Region, Value


class Names:
    """For the values under one isolated op. A name is free again once the region that held it has closed."""

    def __init__(self, root: Op, chosen: dict[Value | Block, str]) -> None:
        self.of = chosen
        self._taken: set[str] = set()
        self._taken_by: dict[Region | None, list[str]] = {}
        self._suffixes: Counter[str] = Counter()
        values = [value for op in root.walk() for value in defined_by(op)]
        self._wanted = {value.name.partition("#")[0] for value in values if value.name}
        self._numbers = (str(number) for number in count() if str(number) not in self._wanted)
        self._arguments = (f"arg{number}" for number in count() if f"arg{number}" not in self._wanted)

    def value(self, value: Value) -> str:
        if value not in self.of:
            if isinstance(value.owner, Op):
                self.results(value.owner)
            else:
                self.of[value] = self._claim(value, self._arguments)
        return self.of[value]

    def results(self, op: Op) -> str:
        """What stands before the `=`."""
        results = op.results
        grouped = len(results) > 1 and not all(result.name and "#" not in result.name for result in results)
        if results[0] not in self.of:
            if grouped:
                group = self._claim(results[0], self._numbers)
                self.of.update((result, f"{group}#{result.index}") for result in results)
            else:
                self.of.update((result, self._claim(result, self._numbers)) for result in results)
        if grouped:
            return f"{self.of[results[0]].partition('#')[0]}:{len(results)}"
        return ", ".join([self.of[result] for result in results])

    @contextmanager
    def region(self, region: Region) -> Iterator[None]:
        labels = Counter(block.name for block in region.blocks)
        fresh = (f"bb{number}" for number in count() if f"bb{number}" not in labels)
        for block in region.blocks:
            self.of[block] = f"^{block.name if block.name and labels[block.name] == 1 else next(fresh)}"
        yield
        self._taken.difference_update(self._taken_by.pop(region, ()))

    def _claim(self, value: Value, fresh: Iterator[str]) -> str:
        name = stem = (value.name or "").partition("#")[0]
        if not name or (name[0].isdigit() and name in self._taken):
            name = next(fresh)
        while name in self._taken or (name != stem and name in self._wanted):
            name = f"{stem}_{self._suffixes[stem]}"
            self._suffixes[stem] += 1
        self._taken.add(name)
        block = value.block if value.owner else None
        self._taken_by.setdefault(block.region if block else None, []).append(name)
        return f"%{name}"
