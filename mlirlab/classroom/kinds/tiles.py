"""Exercises whose answer is tile sizes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mlirlab.analysis import cache
from mlirlab.analysis.tiling import Nest, Tiling
from mlirlab.api.module import ir_of
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.kinds.common import AboutProgram, not_an_answer, without_comments
from mlirlab.classroom.rules import Rule
from mlirlab.diagnostics import plural
from mlirlab.dialects import linalg


@dataclass(eq=False, repr=False, kw_only=True)
class PickTiles(AboutProgram[tuple[int, ...]]):
    """The answer is a tile size for each loop of the last linalg op in `source`, whose shapes are static.

    One tile `must_fit` in `cache_bytes`. The cache model may count `most_misses`, and there may be `most_tiles`.
    """

    starter: Sequence[int]
    cache_bytes: int
    must_fit: bool = True
    most_misses: int | None = None
    most_tiles: int | None = None
    rules: Sequence[Rule] = ()
    then: str = ""  # passes to run after tiling, before the rules are checked

    @property
    def cell(self) -> str:
        return self.python_cell("sizes", str(list(self.starter)), "program.tiles(sizes=sizes)")

    def accept(self, answer: object) -> tuple[int, ...]:
        given = _items(answer)
        sizes = tuple(int(size) for size in given if isinstance(size, int | np.integer) and size >= 0)
        if not len(sizes) == len(given) == len(self.starter):
            count = plural(len(self.starter), "size")
            raise not_an_answer(answer, f"{count}, none negative, as in {list(self.starter)}")
        return sizes

    def check(self, answer: tuple[int, ...]) -> Iterator[Finding]:
        before = self.program
        op = [op for op in ir_of(before).walk() if isinstance(op, linalg.Structured)][-1]
        tiling = Tiling.of(Nest.of(op, [""] * len(op.operands)), answer)
        if self.must_fit:
            requirement = f"A tile fits in {self.cache_bytes:,} bytes"
            yield _within(requirement, tiling.bytes_per_tile(), self.cache_bytes, "bytes")
        if self.most_tiles is not None:
            yield _within(f"At most {self.most_tiles:,} tiles", tiling.tile_count, self.most_tiles, "tiles")
        if self.most_misses is not None:
            misses = cache.misses(tiling, self.cache_bytes).total
            yield _within(f"At most {self.most_misses:,} cache misses", misses, self.most_misses, "misses")
        if self.rules:
            after = before.apply(f"tile{{sizes={','.join(map(str, answer))}}},{self.then}")
            for rule in self.rules:
                yield from rule.check(after)


def _items(answer: object) -> list[object]:
    """Those of a list, or of a text such as "4, 8" or "4x8"."""
    if isinstance(answer, str):
        words = re.split(r"[\s,x]+", without_comments(answer).strip("[]() "))
        return [int(word) if word.isdecimal() else word for word in words]
    if isinstance(answer, Iterable) and np.iterable(answer):  # an array of rank 0 is not
        return list(answer)
    return [answer]


def _within(requirement: str, found: int, most: int, unit: str) -> Finding:
    return Finding(requirement, found <= most, f"yours: {found:,} {unit}")
