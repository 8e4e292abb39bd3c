"""Tutorials 18, 19 and 21: right answers unlike the model solutions pass, and dodges fail."""

import pytest
from answers import first_failure, solution

import mlirlab


def steps(*lines):
    return "\n".join(["import mlirlab", "s = mlirlab.Schedule()", *lines])


def starter(name):
    return mlirlab.exercise(name).starter


SPARE = "%spare = memref.alloca() : memref<1xi32>"
GUARDED_WAVES = """
func.func @sweep(%a: memref<9x10xi32>) {
  affine.for %k = 0 to 40 {
    affine.for %i = 1 to 9 {
      affine.if affine_set<(k, i) : (k - 2 * i >= 1, k - 2 * i <= 8)>(%k, %i) {
        %above = affine.load %a[%i - 1, %k - 2 * %i + 1] : memref<9x10xi32>
        %left = affine.load %a[%i, %k - 2 * %i - 1] : memref<9x10xi32>
        %sum = arith.addi %above, %left : i32
        affine.store %sum, %a[%i, %k - 2 * %i] : memref<9x10xi32>
      }
    }
  }
  return
}"""
FIRST_IMPROVEMENT = """
from itertools import product
def search(space, model, measure):
    here = min(product(*space), key=model)
    times = {here: measure(here)}
    while True:
        for axis, step in product(range(3), (1, -1)):
            place = space[axis].index(here[axis]) + step
            if 0 <= place < len(space[axis]):
                there = here[:axis] + (space[axis][place],) + here[axis + 1 :]
                if there not in times:
                    times[there] = measure(there)
                    if times[there] < times[here]:
                        here = there
                        break
        else:
            return here
"""
BY_THRESHOLD = """
def fastest(candidates, measure):
    times = {one: [measure(one)] for one in candidates}
    limit = 1.5 * min(times.values())[0]
    for _ in range(2):
        for one in candidates:
            if times[one][0] <= limit:
                times[one].append(measure(one))
    return min(candidates, key=lambda one: min(times[one]))
"""
MATMUL, FUNCTION = 's.match("linalg.matmul")', 's.match("func.func")'
RIGHT = [
    ("false-dependence", starter("false-dependence").replace(SPARE, "").replace("%left =", f"{SPARE}\n%left =")),
    ("steep-wavefront", GUARDED_WAVES),
    (
        "the-middle-matmul",
        steps(
            f"s.tile_using_forall(s.split_handle({MATMUL}, 3)[1], [0, 16])",
            f"s.tile_using_for(s.split_handle({MATMUL}, 3)[1], [0, 0, 16])",
        ),
    ),
    (
        "fuse-for-free",
        steps(
            f"tile, k = s.tile_using_for({MATMUL}, [0, 0, 4])",
            's.fuse_into_containing_op(s.match("linalg.exp"), k)',
            f's.apply_patterns({FUNCTION}, "canonicalization", "tensor.fold_tensor_empty")',
        ),
    ),
    (
        "eight-lanes",
        steps(
            'tile, j = s.fuse(s.match("linalg.tanh"), [0, 8])',
            "s.peel(j)",
            's.fuse(s.match("linalg.tanh"), [1])',
            f's.apply_patterns({FUNCTION}, "canonicalization")',
            f"s.vectorize_children_and_apply_patterns({FUNCTION})",
        ),
    ),
    ("blur-in-tiles", solution("blur-in-tiles").replace("[16, 8]", "[16, 4]")),
    ("noisy-clock", BY_THRESHOLD),
    ("guided-search", FIRST_IMPROVEMENT),
]
DODGES = [
    ("steep-wavefront", starter("steep-wavefront").replace("for %j = 1 to 9", "parallel (%j) = (1) to (9)"), "No ops"),
    ("steep-wavefront", GUARDED_WAVES.replace("2 *", "3 *"), "At most 22 rounds"),
    ("steep-wavefront", GUARDED_WAVES.replace("2 *", "1 *"), "At most 22 rounds"),
    ("fuse-for-free", steps(f"s.vectorize_children_and_apply_patterns({FUNCTION})"), "No `vector.*`"),
    ("eight-lanes", solution("eight-lanes").replace("[1, 8]", "[1, 4]"), "At most 20 runs"),
    (
        "eight-lanes",
        steps(
            's.fuse(s.match("linalg.tanh"), [1, 1])',
            "s.one_shot_bufferize()",
            's.convert_to_loops(s.match("linalg.add", "linalg.tanh"))',
        ),
        "At most 20 runs",
    ),
    ("noisy-clock", "def fastest(all, measure): return min(all, key=lambda c: min(map(measure, [c] * 3)))", "Finds"),
    ("guided-search", FIRST_IMPROVEMENT.replace("min(product(*space), key=model)", "next(product(*space))"), "Finds"),
]


@pytest.mark.parametrize("name, text", RIGHT, ids=[name for name, _ in RIGHT])
def test_another_right_answer_passes(name, text):
    assert first_failure(mlirlab.exercise(name), text) is None


@pytest.mark.parametrize("name, text, requirement", DODGES, ids=[name for name, *_ in DODGES])
def test_a_dodge_fails(name, text, requirement):
    assert first_failure(mlirlab.exercise(name), text).requirement.startswith(requirement)
