"""The race detector against the definition of a race, applied to each pair of accesses of each pair of threads."""

import random
import re
from itertools import combinations, product

import numpy as np
import pytest

import mlirlab
from benchmarks.gpu_kernels import SHARED, launching
from mlirlab.dialects.gpu.simt import running

SIZE = 64
TYPES = {"%global": f"memref<{SIZE}xi32>", "%shared": f"memref<{SIZE}xi32, {SHARED}>"}


class Kernel:
    """Statements are "barrier", ("for", trips, statements), or (kind, buffer, index, guard, width, number)."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.blocks, self.threads, self.count = rng.choice([1, 1, 2, 3]), rng.choice([2, 5, 7]), 0
        self.statements = [self.statement(True) for _ in range(rng.randint(2, 6))]

    def statement(self, may_loop):
        rng, chance = self.rng, self.rng.random()
        if chance < 0.3:
            return "barrier"
        if chance < 0.42 and may_loop:
            return "for", rng.randint(1, 3), [self.statement(False) for _ in range(rng.randint(1, 4))]
        self.count += 1
        kind = rng.choice(["load", "load", "store", "store", "atomic"])
        index = f"(t * {rng.choice([0, 1, 1, 2, 2])} + b * {rng.choice([0, 20, 20, 20])} + k + {rng.randint(0, 2)})"
        guard = rng.choice(["0", "0", "-t", "t - 1", "-b", f"t - {self.threads - 1}"])
        return kind, rng.choice(list(TYPES)), index, guard, 1 if kind == "atomic" else rng.choice([1, 1, 2]), self.count

    def lines(self, statements, k):
        for statement in statements:
            if statement == "barrier":
                yield "gpu.barrier"
            elif statement[0] == "for":
                yield from [f"affine.for %k = 0 to {statement[1]} {{", *self.lines(statement[2], "%k"), "}"]
            else:
                kind, buffer, index, guard, width, number = statement
                at, type, ids = f"{buffer}[%at]", TYPES[buffer], f"(%tx, %bx, {k})"
                yield f"affine.if affine_set<(t, b, k) : ({guard} >= 0)>{ids} {{"
                yield f"%at = affine.apply affine_map<(t, b, k) -> {index}>{ids}"
                # No two writes have the same value, which would make their race harmless.
                yield f"%n = affine.apply affine_map<(t, b, k) -> (t + b * 8 + k * 32 + {number * 128})>{ids}"
                yield "%x = arith.index_cast %n : index to i32\n%v = vector.broadcast %x : i32 to vector<2xi32>"
                yield {
                    ("load", 1): f"%y = memref.load {at} : {type}",
                    ("load", 2): f"%y = vector.load {at} : {type}, vector<2xi32>",
                    ("store", 1): f"memref.store %x, {at} : {type}",
                    ("store", 2): f"vector.store %v, {at} : {type}, vector<2xi32>",
                    ("atomic", 1): f"%y = memref.atomic_rmw addi %x, {at} : (i32, {type}) -> i32",
                }[kind, width] + f" // access {number}\n}}"

    def text(self):
        body, shared = "\n".join(self.lines(self.statements, "%c0")), f"workgroup(%shared : {TYPES['%shared']})"
        return launching(f"%global: {TYPES['%global']}", body, (self.blocks,), (self.threads,), shared)

    def races(self):
        """Each as the two (block, thread, access number)."""
        by_element = {}
        for b, t in product(range(self.blocks), range(self.threads)):
            phase = 0
            for statement, k in self.unrolled():
                ids = {"t": t, "b": b, "k": k}
                if statement == "barrier":
                    phase += 1
                elif eval(statement[3], ids) >= 0:
                    kind, buffer, index, _, width, number = statement
                    for lane in range(width):
                        element = buffer, b if buffer == "%shared" else None, eval(index, ids) + lane
                        by_element.setdefault(element, []).append((b, t, number, phase, kind))
        found = set()
        for accesses in by_element.values():
            for (b, t, m, phase, kind), (c, u, n, other_phase, other_kind) in combinations(accesses, 2):
                is_unordered = b != c or (t != u and phase == other_phase)
                if is_unordered and (kind != other_kind or kind == "store"):
                    found.add(frozenset([(b, t, m), (c, u, n)]))
        return found

    def unrolled(self):
        for statement in self.statements:
            if statement[0] == "for":
                yield from ((inner, k) for k in range(statement[1]) for inner in statement[2])
            else:
                yield statement, 0


@pytest.mark.filterwarnings("ignore:(?s).*unwritten")
@pytest.mark.parametrize("threads_at_once", [1, 1 << 14])
def test_a_race_is_reported_just_if_there_is_one(threads_at_once, monkeypatch):
    monkeypatch.setattr(running, "THREADS_AT_ONCE", threads_at_once)
    racy = 0
    for seed in range(300):
        kernel = Kernel(seed + 300 * threads_at_once)
        text, races = kernel.text(), kernel.races()
        try:
            mlirlab.parse(text).f(np.zeros(SIZE, np.int32))
        except mlirlab.MLIRError as error:
            threads = re.findall(r"thread (\d+) of block (\d+)", error.message)
            lines = [text.splitlines()[place.line - 1] for place in (error, error.notes[0].location)]
            named = {(int(b), int(t), int(line.split()[-1])) for (t, b), line in zip(threads, lines)}
            assert named in races, f"{error}\n{text}"
            racy += 1
        else:
            assert not races, text
    assert 75 < racy < 225
