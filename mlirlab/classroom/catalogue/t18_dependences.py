"""Dependences and loop transformations."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import permutations, product

import numpy as np

from mlirlab.analysis.polyhedral.accesses import Loop
from mlirlab.analysis.polyhedral.legality import carried_values, running_in_parallel
from mlirlab.api.module import Module, definition_of, entry_of
from mlirlab.classroom import FixIR, Requirement, Rule, WritePython, exactly, measures_at_most, only, sample
from mlirlab.classroom.catalogue.structure import ops_of
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import affine
from mlirlab.extend import number_of
from mlirlab.ir import Op, Value

Distance = tuple[int, ...]

# No `affine.parallel`: a loop is parallel if the analysis shows it, not because the answer says so.
_PLAIN_LOOPS = only(
    *("affine.for", "affine.if", "affine.apply", "affine.load", "affine.store"),
    *("memref.alloca", "memref.alloc", "memref.dealloc", "memref.dim", "arith.*"),
)
_WHICH_OPS = "Use only `arith` ops, `affine.for`, `if`, `apply`, `load` and `store`, and allocations."
_ROUNDS = (
    "The grader finds each loop that carries no dependence, and runs all its iterations at once. It counts **rounds**: "
    "how many stores must then still come one after another."
)


def _distances(depth: int, reach: int) -> list[Distance]:
    """Each that a nest could have, with the shortest first."""
    forward = [one for one in product(range(-reach, reach + 1), repeat=depth) if one >= (0,) * depth]
    return sorted(forward, key=lambda one: sum(map(abs, one)))


def _lists_of(distances: Sequence[Distance], rng: np.random.Generator) -> Iterator[list[Distance]]:
    yield []
    yield from ([one] for one in distances)
    for length in sorted([2, 3, 4] * 30):
        yield [distances[position] for position in rng.choice(len(distances), length, replace=False)]


def _judges_orders(depth: int) -> Callable[[Callable[..., object], np.random.Generator], str | None]:
    def fault(may_interchange: Callable[..., object], rng: np.random.Generator) -> str | None:
        for distances, order in product(_lists_of(_distances(depth, 2), rng), permutations(range(depth))):
            moved = {one: tuple(one[loop] for loop in order) for one in distances}
            broken = [one for one in distances if moved[one] < (0,) * depth]
            found = may_interchange(list(distances), list(order))
            if not isinstance(found, bool | np.bool_) or found == bool(broken):
                why = f"{broken[0]} becomes {moved[broken[0]]}" if broken else "no target would come before its source"
                return f"`may_interchange({distances}, {list(order)})` gives {found!r}, but {why}"
        return None

    return fault


def _finds_least_skew(least_skew: Callable[..., object], rng: np.random.Generator) -> str | None:
    steep: list[list[Distance]] = [[(1, -300)], [(7, -300), (1, -2)]]
    for distances in [*_lists_of(_distances(2, 7), rng), *steep]:
        found = least_skew(list(distances))
        call = f"`least_skew({distances})` gives {found!r}"
        if not isinstance(found, int | np.integer) or found < 0:
            return f"{call}, which is not an `int` from 0 up"
        for i, j in distances:
            if j + found * i < 0:
                return f"{call}, which turns {(i, j)} into {(i, int(j + found * i))}"
        if found > 0 and all(j + (found - 1) * i >= 0 for i, j in distances):
            return f"{call}, but a smaller factor would do"
    return None


def _rounds_at_most(most: int) -> Rule:
    def rounds(module: Module) -> int:
        folded = module.apply("canonicalize")
        loops = [op for op in ops_of(folded) if isinstance(op, affine.For)]
        return _rounds(definition_of(entry_of(folded)).body.entry, set(filter(_is_parallel, loops)), {})

    return measures_at_most(most, "rounds", rounds)


def _is_parallel(loop: affine.For) -> bool:
    return not carried_values([loop]) and not running_in_parallel(Loop(loop, 0)).violation()


def _rounds(ops: Iterable[Op], parallel: set[affine.For], counters: Mapping[Value, int]) -> int:
    """The longest chain of stores, with a processor for each iteration of the `parallel` loops."""
    total = 0
    for op in ops:
        if isinstance(op, affine.Store):
            total += 1
        elif isinstance(op, affine.If):
            is_met = op.condition.contains([np.asarray(_index(value, counters)) for value in op.inputs])
            total += sum(_rounds(block, parallel, counters) for block in op.regions[0 if is_met else 1].blocks)
        elif isinstance(op, affine.For):
            lower = max(op.lower_map.evaluate([_index(value, counters) for value in op.lower_inputs]))
            upper = min(op.upper_map.evaluate([_index(value, counters) for value in op.upper_inputs]))
            trips = ({**counters, op.induction_variable: number} for number in range(lower, upper, op.step))
            each = [_rounds(op.body.entry, parallel, trip) for trip in trips]
            total += max(each, default=0) if op in parallel else sum(each)
    return total


def _index(value: Value, counters: Mapping[Value, int]) -> int:
    if value in counters:
        return counters[value]
    if isinstance(value.owner, affine.Apply):
        return value.owner.map.evaluate([_index(operand, counters) for operand in value.owner.operands])[0]
    number = number_of(value)
    if number is None:
        raise MLIRError(f"rounds are counted only where bounds are made of constants and counters, unlike {value}")
    return int(number)


def _sums_and_products(x: np.ndarray, sums: np.ndarray, products: np.ndarray) -> None:
    sums[:] = np.cumsum(x)
    products[:-1] = sums[1:] * sums[:-1]


def _mirror(a: np.ndarray) -> None:
    a[:] = a[:, ::-1].copy()


def _sweep(a: np.ndarray) -> None:
    for i, j in product(range(1, 9), repeat=2):
        a[i, j] = a[i - 1, j + 1] + a[i, j - 1]


EXERCISES = [
    WritePython(
        "may-interchange",
        title="Be the legality test",
        difficulty="easy",
        task="`distances` has a tuple for each dependence of a loop nest of any depth. The new loop `n` is to be the "
        "old loop `order[n]`. Return `True` if that is legal, and otherwise `False`. A distance of all zeros is a "
        "dependence within one iteration.",
        starter="""
            def may_interchange(distances, order):
                return all(step >= 0 for distance in distances for step in distance)""",
        requirements=[
            Requirement("Judges nests of two loops", _judges_orders(2)),
            Requirement("Judges nests of three loops", _judges_orders(3)),
        ],
        hints=[
            "Put the entries of each distance in the new order. Which entry then decides?",
            "Python compares tuples lexicographically. Compare with a tuple of zeros.",
        ],
    ),
    FixIR(
        "false-dependence",
        title="A dependence that need not be",
        difficulty="easy",
        task="This mirrors each row of `%a`, and it is right. But no loop of it can run in parallel. Find out why, "
        f"and remove the cause. {_ROUNDS} Get from 72 rounds down to 3 or fewer. {_WHICH_OPS}",
        starter="""
            func.func @mirror(%a: memref<6x8xi32>) {
              %spare = memref.alloca() : memref<1xi32>
              affine.for %i = 0 to 6 {
                affine.for %j = 0 to 4 {
                  %left = affine.load %a[%i, %j] : memref<6x8xi32>
                  affine.store %left, %spare[0] : memref<1xi32>
                  %right = affine.load %a[%i, 7 - %j] : memref<6x8xi32>
                  affine.store %right, %a[%i, %j] : memref<6x8xi32>
                  %kept = affine.load %spare[0] : memref<1xi32>
                  affine.store %kept, %a[%i, 7 - %j] : memref<6x8xi32>
                }
              }
              return
            }""",
        reference=_mirror,
        inputs=sample("6x8xi32", calls=6),
        rules=[_PLAIN_LOOPS, _rounds_at_most(3)],
        hints=[
            "Copy it to a `%%mlir m` cell, and look at `m.mirror.dependences()`. Which buffer do the loops carry?",
            "No iteration needs what another one left in `%spare`. Give each its own, or do without.",
        ],
    ),
    FixIR(
        "fuse-with-a-shift",
        title="Fused too eagerly",
        difficulty="medium",
        task="There were two loops. The first set `sums[i] = x[0] + ... + x[i]` for every `i`. The second set "
        "`products[i] = sums[i] * sums[i + 1]` for every `i` but the last. Someone fused them, and broke a dependence. "
        f"Make it right, still with exactly one loop. The length is at least 1. {_WHICH_OPS}",
        starter="""
            func.func @neighbours(%x: memref<?xi32>, %sums: memref<?xi32>, %products: memref<?xi32>) {
              %c0 = arith.constant 0 : index
              %n = memref.dim %x, %c0 : memref<?xi32>
              %first = affine.load %x[0] : memref<?xi32>
              affine.store %first, %sums[0] : memref<?xi32>
              affine.for %i = 1 to %n {
                %before = affine.load %sums[%i - 1] : memref<?xi32>
                %new = affine.load %x[%i] : memref<?xi32>
                %sum = arith.addi %before, %new : i32
                affine.store %sum, %sums[%i] : memref<?xi32>
                affine.if affine_set<(i)[n] : (i + 2 <= n)>(%i)[%n] {
                  %next = affine.load %sums[%i + 1] : memref<?xi32>
                  %product = arith.muli %sum, %next : i32
                  affine.store %product, %products[%i] : memref<?xi32>
                }
              }
              return
            }""",
        reference=_sums_and_products,
        inputs=sample("Nxi32", "Nxi32", "Nxi32", sizes=(1, 2, 3, 4, 9, 40), calls=18),
        rules=[_PLAIN_LOOPS, exactly(1, "affine.for")],
        hints=[
            "Iteration `i` reads `sums[i + 1]`. Which iteration writes it?",
            "Let the second statement run one iteration behind the first. Does it still need its `affine.if`?",
        ],
    ),
    WritePython(
        "least-skew",
        title="Skew until it tiles",
        difficulty="medium",
        task="`distances` has a pair for each dependence of a nest of two loops, `i` and `j`. We replace `j` by "
        "`k = j + factor * i`. Return the least whole `factor`, from 0 up, after which the nest may be tiled at any "
        "size: no distance has a negative entry.",
        starter="""
            def least_skew(distances):
                return 1""",
        requirements=[Requirement("Finds the least factor", _finds_least_skew)],
        hints=[
            "The distance `(di, dj)` becomes `(di, dj + factor * di)`. Can `dj` be negative where `di` is 0?",
            "Each distance asks for a factor of its own. `(2, -3)` needs 2, not 1.",
        ],
    ),
    FixIR(
        "steep-wavefront",
        title="A steeper wavefront",
        difficulty="hard",
        task="Each element needs its left neighbour, and the one above and to the *right*. Reorder the iterations "
        f"into waves, and keep the answer. {_ROUNDS} Get from 64 rounds down to 22, the least possible. {_WHICH_OPS}"
        "\n\nSo leave out `affine.parallel`. You may let a pass work out the bounds, in another cell, and copy what it "
        "prints.",
        starter="""
            func.func @sweep(%a: memref<9x10xi32>) {
              affine.for %i = 1 to 9 {
                affine.for %j = 1 to 9 {
                  %above = affine.load %a[%i - 1, %j + 1] : memref<9x10xi32>
                  %left = affine.load %a[%i, %j - 1] : memref<9x10xi32>
                  %sum = arith.addi %above, %left : i32
                  affine.store %sum, %a[%i, %j] : memref<9x10xi32>
                }
              }
              return
            }""",
        reference=_sweep,
        inputs=sample("9x10xi32", calls=6),
        rules=[_PLAIN_LOOPS, _rounds_at_most(22)],
        hints=[
            "Write down the two distances. With waves `i + j`, one of them stays inside a wave.",
            "Find a factor for which `j + factor * i` grows along both distances, and skew by it.",
            "Let the compiler find the bounds: put your skewed nest in a `%%mlir m` cell, and copy what "
            '`print(m.apply("affine-loop-interchange{order=1,0}"))` gives.',
        ],
    ),
]
