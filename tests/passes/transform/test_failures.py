"""What a schedule is told when it uses a handle that is gone, or asks for what would change the answer."""

import numpy as np
import pytest
from schedule_cases import LAYER, SOFTMAX, matmul, reduction, schedule, sliding

import mlirlab
from mlirlab import MLIRError

TILE = "%tile, %i = S.tile_using_for %mm tile_sizes [4] :: 1 2\n"


def run(payload, steps, **matched):
    return mlirlab.parse(schedule(payload, steps, **(matched or {"mm": "linalg.matmul"}))).apply(
        "transform-interpreter"
    )


def failure(payload, steps, **matched):
    with pytest.raises(MLIRError) as raised:
        run(payload, steps, **matched)
    return raised.value


def line_at(location):
    return location.source.text.splitlines()[location.line - 1]


@pytest.mark.parametrize(
    "steps, message, consumer",
    [
        (f"{TILE}%g = S.generalize %mm :: 1 1", "%mm has been consumed", "tile_using_for"),
        (
            f"%same = T.merge_handles %mm : !op\n{TILE}%g = S.generalize %same :: 1 1",
            "%same points to an op",
            "tile_using_for",
        ),
        (f"{TILE}T.loop.unroll %i {{factor = 2}} : !op\n%g = S.generalize %tile :: 1 1", "stood inside one", "unroll"),
    ],
)
def test_a_consumed_handle_points_at_its_consumer(steps, message, consumer):
    error = failure(matmul(), steps)
    assert message in error.message and "generalize" in line_at(error.location)
    assert consumer in line_at(error.notes[0].location)


def test_a_handle_to_a_value_goes_with_its_op():
    steps = (
        f"%v = T.get_result %mm[0] : (!op) -> !T.any_value\n{TILE}%op = T.get_defining_op %v : (!T.any_value) -> !op"
    )
    assert "%v points to an op that was consumed" in failure(matmul(), steps).message


def test_suppress_does_not_hide_a_consumed_handle():
    steps = f"T.sequence %mm : !op failures(suppress) {{\n^bb0(%op: !op):\n{TILE}%g = S.generalize %op :: 1 1\n}}"
    assert "consumed" in failure(matmul(), steps).message


def test_a_handle_that_repeats_an_op_cannot_be_consumed():
    assert (
        "the same op twice"
        in failure(matmul(), "%two = T.merge_handles %mm, %mm : !op\n%g = S.generalize %two :: 1 1").message
    )


def test_an_argument_that_is_only_read_cannot_be_consumed():
    with pytest.raises(MLIRError, match="says it only reads"):
        mlirlab.parse(schedule(matmul(), "%g = S.generalize %root :: 1 1"))


def test_a_handle_follows_its_op_through_patterns():
    steps = f"""{TILE}
        %main, %rest = T.loop.peel %i :: 1 2
        %full = S.match ops{{["linalg.matmul"]}} in %main :: 1 1
        T.apply_patterns to %f {{ T.apply_patterns.canonicalization }} : !op
        T.annotate %full "full" : !op
    """
    (marked,) = [
        line for line in str(run(matmul(9), steps, mm="linalg.matmul", f="func.func")).splitlines() if "{full}" in line
    ]
    assert marked.endswith("-> tensor<4x10xf32>")


def test_a_handle_outlives_a_loop_around_its_op_that_runs_once():
    s = mlirlab.Schedule()
    *_, k = s.tile_using_for(s.match("linalg.matmul"), [7, 0, 1])
    s.apply_patterns(s.match("func.func"), "canonicalization")
    s.unroll(k, 2)
    counts = s.apply(mlirlab.parse(matmul())).op_counts()
    assert (counts["scf.for"], counts["linalg.matmul"]) == (1, 2)


def test_a_handle_whose_op_became_something_else_says_so():
    steps = f"{TILE}T.apply_patterns to %f {{ T.apply_patterns.canonicalization }} : !op\nT.apply_licm to %i : !op"
    error = failure(matmul(4), steps, mm="linalg.matmul", f="func.func")
    assert "%i pointed to scf.for" in error.message and "apply_patterns" in line_at(error.notes[0].location)


MAXIMUM, DIFFERENCE = reduction("arith.maximumf"), reduction("arith.subf")
POOL = sliding("pooling_nhwc_sum", "1x5x5x2", "3x3", "1x3x3x2")
REFUSED = [
    (matmul(), "%r:2 = S.tile_using_forall %op tile_sizes [0, 0, 2] :: 1 2", "d2 is a reduction"),
    (matmul(), "%r:2 = S.tile_using_for %op tile_sizes [0, 0, 0, 2] :: 1 2", "has only 3 loops"),
    (matmul(), "%r:4 = S.tile_reduction_using_for %op by tile_sizes = [2, 0, 2] :: 1 4", "d0 indexes an output"),
    (matmul(), "%r = S.interchange %op iterator_interchange = [1, 0, 2] :: 1 1", "generalize"),
    (matmul("?"), "%r:3 = S.pad %op {padding_dimensions = [0]} :: 1 3", "tile it first"),
    (matmul(), "%r = S.convert_to_loops %op :: 1 1", "one-shot-bufferize first"),
    (matmul(), "%r = S.promote %op :: 1 1", "on memrefs"),
    (
        matmul(),
        "%r:3 = S.pad %op pad_to_multiple_of [4] "
        "{padding_dimensions = [2], padding_values = [1.0 : f32, 1.0 : f32]} :: 1 3",
        "the term 1.0",
    ),
    (MAXIMUM, "%r:3 = S.pad %op pad_to_multiple_of [8] {padding_dimensions = [1]} :: 1 3", "changes the answer"),
    (POOL, "%r:3 = S.pad %op pad_to_multiple_of [4] {padding_dimensions = [4]} :: 1 3", "depend on the data"),
    (DIFFERENCE, "%r:4 = S.tile_reduction_using_for %op by tile_sizes = [0, 4] :: 1 4", "whose order is free"),
    (DIFFERENCE, "%r = S.pack %op packed_sizes = [0, 5] :: 1 1", "no padding is sure"),
    (reduction("arith.subf", "4x4", ""), "%r:3 = S.tile_using_for %op tile_sizes [2, 2] :: 1 3", "order matters"),
    (SOFTMAX, "%r:2 = S.tile_using_for %op tile_sizes [0, 2] :: 1 2", "its whole row"),
    (POOL, "%r = S.decompose %op :: 1 1", "tile it by 1 first"),
]


@pytest.mark.parametrize("payload, step, reason", REFUSED, ids=[reason for _, _, reason in REFUSED])
def test_a_step_that_cannot_apply_says_why_and_changes_nothing(payload, step, reason):
    name = next(op for op in mlirlab.parse(payload).op_counts() if op.startswith("linalg."))
    error = failure(payload, step, op=name)
    assert reason in error.message and name in line_at(error.notes[0].location)
    skipped = run(payload, f"T.sequence %all : !op failures(suppress) {{\n^bb0(%op: !op):\n{step}\n}}", all=name)
    assert any(reason in remark for remark in skipped.remarks)
    assert str(mlirlab.Schedule().apply(skipped)) == str(mlirlab.parse(payload))


def test_fusion_leaves_a_fill_out_of_a_reduction_loop():
    """mlir-opt puts it inside, where it wipes out the sums."""
    fused = run(LAYER, "%t, %l:2 = S.fuse %mm tile_sizes [4, 0, 4] :: 1 3")
    arguments = np.random.default_rng(0).integers(-3, 4, (3, 12, 12)).astype(np.float32)
    np.testing.assert_equal(fused.f(*arguments), np.maximum(arguments[0] @ arguments[1] + arguments[2], 0))
    assert any("wipe out" in remark for remark in fused.remarks)


def test_a_maximum_is_packed_with_the_least_number():
    x = -1 - np.arange(60, dtype=np.float32).reshape(5, 12)
    packed = run(MAXIMUM, "%r = S.pack %op packed_sizes = [2, 5] :: 1 1", op="linalg.generic")
    np.testing.assert_equal(packed.f(x, np.full(5, -np.inf, np.float32)), x.max(1))


def test_a_failed_alternative_is_undone():
    region = '{{\n^bb0(%g: !op):\n%mm = S.match ops{{["linalg.matmul"]}} in %g :: 1 1\n{}\n}}'
    failing, second = f"{TILE}T.match.operation_empty %i : !op", "%n = S.generalize %mm :: 1 1"
    done = run(matmul(), f"T.alternatives %f : !op {region.format(failing)}, {region.format(second)}", f="func.func")
    assert (done.op_counts()["scf.for"], done.op_counts()["linalg.generic"]) == (0, 1)
    error = failure(matmul(), f"T.alternatives %f : !op {region.format(failing)}", f="func.func")
    assert "every alternative failed" in error.message and "%i points to scf.for" in error.notes[0].message


@pytest.mark.parametrize(
    "steps, message",
    [
        ("%r:2 = S.tile_using_for %mm tile_sizes [2, 2] :: 1 2", "it makes 2 loops, but has results for 1"),
        ("%r:2 = S.tile_usin_for %mm tile_sizes [2] :: 1 2", "did you mean structured.tile_using_for"),
        ('%r = T.apply_registered_pass "canonicalise" to %mm :: 1 1', "did you mean canonicalize"),
        ("T.apply_cse to %root : !op", "holds the schedule itself"),
        ("%a, %b = T.split_handle %mm :: 1 2", "points to 1 op"),
        ('%r = T.cast %mm : !op to !T.op<"scf.for">', "cannot point to linalg.matmul"),
        ("T.include @__transform_main failures(propagate) (%root) :: 1 0", "nested too deeply"),
    ],
)
def test_mistakes_are_named(steps, message):
    assert message in str(failure(matmul(), steps))


def test_a_match_that_finds_nothing_leaves_a_remark():
    remarks = " ".join(run(matmul(), TILE, mm="linalg.matmull").remarks)
    assert "did you mean linalg.matmul" in remarks and "%mm points to no op" in remarks


def test_options_reach_a_registered_pass():
    steps = """
        %size = T.param.constant 5 : i64 -> !T.param<i64>
        %new = T.apply_registered_pass "tile" with options = {"sizes" = [2, %size], "forall" = true} to %f
            : (!op, !T.param<i64>) -> !op
    """
    assert "step (2, 5)" in str(run(matmul(), steps, f="func.func"))


@pytest.mark.parametrize("shape", [(5, 3, 8), (4, 4, 8), (4, 3, 9)])
def test_a_loop_that_is_longer_than_its_masked_vector_is_an_error(shape):
    masked = run(matmul("?", "?", "?"), "S.vectorize %mm vector_sizes [4, 8, 3] : !op")

    def product(m, k, n):
        return masked.f(np.ones((m, k)), np.ones((k, n)), np.ones((m, n)))

    np.testing.assert_equal(product(4, 3, 8), np.full((4, 8), 4))
    with pytest.raises(MLIRError, match="exceeds its vector size"):
        product(*shape)


def test_tiles_that_fit_their_vectors_need_no_assertion():
    steps = "%t, %l:3 = S.tile_using_for %mm tile_sizes [4, 8, 3] :: 1 4\nS.vectorize %t vector_sizes [4, 8, 3] : !op"
    assert "cf.assert" not in run(matmul("?", "?", "?"), steps).op_counts()


def test_an_image_may_be_wider_than_its_windows_reach():
    payload = sliding("conv_1d_nwc_wcf", "1x?x1", "2x1x1", "1x3x1", 2).replace("2xi64", "1xi64")
    vectorized = run(payload, "S.vectorize %op : !op", op="linalg.conv_1d_nwc_wcf")
    sums = vectorized.f(np.arange(7).reshape(1, 7, 1), np.ones((2, 1, 1)), np.zeros((1, 3, 1)))
    assert sums.ravel().tolist() == [1, 5, 9]


def test_a_plain_sum_is_reordered_with_a_remark():
    tiled = run(reduction(kept=""), "%r:3 = S.tile_using_for %op tile_sizes [2, 5] :: 1 3", op="linalg.generic")
    assert tiled.f(np.arange(60).reshape(5, 12), np.float32(0)) == 1770 and "last bits" in tiled.remarks[0]
