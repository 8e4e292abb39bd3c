"""Exercises whose answer is a schedule, targets on cost, and the counts that their proofs use."""

import pytest
from lessons.schedules import computes, counted_flops, counted_misses, schedule_mutants

from mlirlab import Schedule, grade
from mlirlab.classroom import WriteSchedule, measures_at_most, misses_at_most, no

EXERCISE = WriteSchedule(
    "doubled-product",
    task="",
    source="""
        !t = tensor<24x32xf32>
        !w = tensor<32x32xf32>
        func.func @f(%x: !t, %w: !w, %out: !t) -> !t {
          %empty = tensor.empty() : !t
          %twice = linalg.add ins(%x, %x : !t, !t) outs(%empty : !t) -> !t
          %y = linalg.matmul ins(%twice, %w : !t, !w) outs(%out : !t) -> !t
          return %y : !t
        }""",
    starter="s = mlirlab.Schedule()",
    rules=[
        no("vector.*"),
        measures_at_most(49_920, "FLOPs", lambda module: module["f"].cost().flops),
        misses_at_most(1000, 2048),
    ],
)


def fused(*sizes, name="linalg.matmul"):
    s = Schedule()
    s.fuse(s.match(name), sizes)
    return s


def test_a_schedule_that_meets_the_targets_passes():
    assert grade("doubled-product", fused(4, 0, 8))


def test_a_missed_target_gives_the_figure():
    untouched = EXERCISE.program
    feedback = str(grade("doubled-product", Schedule()))
    assert "FAIL At most 1,000 misses of a cache of 2,048 bytes" in feedback
    assert f"yours: {counted_misses(untouched, 2048):,}" in feedback
    feedback = str(grade("doubled-product", fused(8, 16, 8)))
    assert "FAIL At most 49,920 FLOPs" in feedback and "yours: 50,688" in feedback


def test_a_target_may_be_met_exactly():
    misses = counted_misses(EXERCISE.program, 2048)
    assert misses_at_most(misses, 2048).holds(EXERCISE.program)
    assert not misses_at_most(misses - 1, 2048).holds(EXERCISE.program)


def test_a_step_that_fails_is_quoted():
    s = Schedule()
    matmul = s.match("linalg.matmul")
    s.fuse(matmul, [4])
    s.fuse(matmul, [2])
    feedback = str(grade("doubled-product", s))
    assert "FAIL The schedule applies" in feedback and "%matmul has been consumed" in feedback


def test_a_step_that_found_nothing_is_pointed_out():
    assert "it did nothing" in grade("doubled-product", fused(4, name="linalg.generic"))._repr_html_()


def test_the_signature_must_stay():
    s = fused(4, 0, 8)
    s.one_shot_bufferize(function_boundaries=True)
    assert "FAIL Keeps the signature" in str(grade("doubled-product", s))


def test_a_long_schedule_reaches_the_grader():
    s = fused(4, 0, 8)
    for _ in range(150):
        s.match("func.func")
    assert grade("doubled-product", s)


@pytest.mark.parametrize("answer", ["tile{sizes=4}", Schedule, None])
def test_only_a_schedule_is_an_answer(answer):
    assert "expected a `mlirlab.Schedule`" in str(grade("doubled-product", answer))


@pytest.mark.parametrize("sizes", [(0,), (4,), (8, 16), (5, 0, 8), (7, 12, 20)])
def test_the_proofs_count_as_the_model_does(sizes):
    module = fused(*sizes).apply(EXERCISE.program)
    cost = module["f"].cost()
    assert (counted_flops(module), counted_misses(module, 2048)) == (cost.flops, cost.misses(2048))
    assert computes(module, lambda x, w, out: 2 * x @ w + out) and not computes(module, lambda x, w, out: 2 * x @ w)


def test_the_mutants_of_a_schedule():
    text = "import mlirlab\ns = mlirlab.Schedule()\ntile, i = s.fuse(s.match('a'), [8, 0])\ns.peel(i, front=True)"
    assert {mutant.change for mutant in schedule_mutants(text)} >= {
        "tile, i = s.fuse(s.match('a'), [0, 8])",
        "tile, i = s.fuse(s.match('a'), [9, 0])",
        "tile, i = s.tile_using_for(s.match('a'), [8, 0])",
        "s.peel(tile, front=True)",
        "s.peel(i, front=False)",
        "without s.peel(i, front=True)",
    }
