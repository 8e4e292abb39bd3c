"""`Schedule`, the snapshots of its steps, and modules that still hold one."""

import re

import numpy as np
import pytest
from oracles import mlir_opt
from paths import ROOT
from schedule_cases import CASES, LAYER, matmul
from structures import structure

import mlirlab
from mlirlab import MLIRError
from mlirlab.ir.registry import all_ops
from mlirlab.logs import tracing

MATMUL = mlirlab.parse(matmul(12, 16, 8))
A, B, C = (np.random.default_rng(0).integers(-5, 6, shape).astype(np.float32) for shape in ((12, 8), (8, 16), (12, 16)))


def micro_kernel(rows, columns):
    s = mlirlab.Schedule()
    s.tile_using_for(s.match("linalg.matmul"), [rows, columns, 1])
    function = s.vectorize_children_and_apply_patterns(s.match("func.func"))
    s.apply_patterns(function, "canonicalization")
    s.apply_cse(function)
    loops = s.match("scf.for", within=function)
    s.apply_licm(loops)
    s.hoist_loop_invariant_subsets(loops)
    s.apply_patterns(function, "vector.lower_contraction", lowering_strategy="outerproduct")
    return s


def packed_and_peeled():
    s = mlirlab.Schedule()
    packed = s.pack(s.match("linalg.matmul"), np.array([5, 4, 2]))
    packed, pack, _ = s.pack_transpose(s.get_producer_of_operand(packed, 1), packed, outer=[1, 0])
    s.lower_pack(pack)
    s.lower_unpack(s.get_consumers_of_result(packed))
    _, loop = s.tile_using_for(packed, [2])
    s.peel(loop)
    return s


def on_buffers():
    s = mlirlab.Schedule()
    tile, _ = s.tile_using_forall(s.match("linalg.matmul"), [6, 8], mapping=["#gpu.block<y>", "#gpu.block<x>"])
    s.pad(tile, [2], values=["0.0 : f32"] * 3, multiples=[3])
    s.one_shot_bufferize()
    s.apply_registered_pass(s.match("func.func", sym_name="f"), "convert-linalg-to-loops")
    return s


@pytest.mark.parametrize("schedule", [micro_kernel(4, 8), micro_kernel(6, 2), packed_and_peeled(), on_buffers()])
def test_mlir_opt_does_the_same_with_its_text(schedule):
    mlir_opt(str(schedule))
    holding = schedule.attach(MATMUL)
    theirs = mlirlab.parse(mlir_opt(str(holding), "--transform-interpreter", "--canonicalize", "--cse"))
    found, expected = structure(holding.apply("transform-interpreter,canonicalize,cse")), structure(theirs)
    if "one_shot_bufferize" in str(schedule):  # mlir-opt fills the padding with loops of its own
        found, expected = found["scf.forall"], expected["scf.forall"]
    assert found == expected


@pytest.mark.parametrize("schedule", [micro_kernel(4, 8), packed_and_peeled(), on_buffers()])
def test_apply_gives_a_module_without_the_schedule(schedule):
    before = str(MATMUL)
    done = schedule.apply(MATMUL)
    np.testing.assert_equal(done.f(A, B, C), A @ B + C)
    assert "transform" not in str(done) and before == str(MATMUL) != str(done)


def test_a_consumed_handle_is_shown_in_the_text_of_the_schedule():
    s = mlirlab.Schedule()
    found = s.match("linalg.matmul")
    s.generalize(found)
    s.tile_using_for(found, [2])
    with pytest.raises(MLIRError, match="%matmul has been consumed") as raised:
        s.apply(MATMUL)
    assert "generalize" in str(s).splitlines()[raised.value.notes[0].location.line - 1]


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda s: s.tile_using_for("linalg.matmul", [2]), "expected a handle"),
        (lambda s: s.generalize(s.tile_using_for(s.root, [2])), "gives several"),
        (lambda s: s.generalize(mlirlab.Schedule().root), "another schedule"),
        (lambda s: s.tile_using_for(s.root, 8), "a list of integers"),
        (lambda s: s.tile_using_for(s.root, [2.5]), "expected an integer"),
        (lambda s: s.unroll(s.root, 0), "from 1 to"),
        (lambda s: s.match(4), "expected a string"),
        (lambda s: s.apply_patterns(s.root, "vector.lower_contractions"), "did you mean vector.lower_contraction"),
        (lambda s: s.apply_patterns(s.root, "vector.lower_contraction", lowering_strategy="outer"), "one of dot"),
        (lambda s: s.apply_patterns(s.root, "canonicalization", full_unroll=True), "has the option full_unroll"),
        (lambda s: s.promote(s.root, use_aloca=True), "did you mean use_alloca"),
        (lambda s: s.pad(s.root, [0], values=[0.0]), "as text"),
        (lambda s: s.apply(matmul()), "not to a str"),
    ],
)
def test_a_mistake_is_named_at_the_call(mistake, message):
    schedule = mlirlab.Schedule()
    with pytest.raises(MLIRError) as raised:
        mistake(schedule)
    assert message in str(raised.value)
    mlirlab.parse(str(schedule).replace("readonly", "consumed"))


def test_a_name_stays_a_name():
    schedule = mlirlab.Schedule()
    schedule.match('"]} in %root\n<script>')
    assert "<script>" not in schedule._repr_html_()
    assert str(schedule.apply(MATMUL)) == str(MATMUL)


def test_each_step_has_a_snapshot():
    log = micro_kernel(4, 8).trace(MATMUL)
    assert [snapshot.pass_name for snapshot in log][:3] == ["input", "structured.match", "structured.tile_using_for"]
    assert len(log) == 11 and [snapshot.changed for snapshot in log[1:3]] == [False, True]
    assert (log[2].module.op_counts()["scf.for"], log[2].module.op_counts()["linalg.matmul"]) == (3, 1)
    assert log.check("f").verdict == "same"


def test_of_nested_steps_those_that_change_something_have_one():
    log = mlirlab.parse(CASES["matchers"]).trace("transform-interpreter,cse")
    assert [snapshot.pass_name for snapshot in log[1:]] == [
        "structured.match",
        "structured.tile_using_forall",
        "structured.fuse_into_containing_op",
        "foreach_match",
        "cse",
    ]


def test_steps_beyond_the_limit_share_a_snapshot(monkeypatch):
    monkeypatch.setattr(tracing, "MOST_STAGES", 2)
    holding = micro_kernel(4, 8).attach(MATMUL)
    log = holding.trace("transform-interpreter")
    assert len(log) == 4 and log[-1].module.op_counts() == holding.apply("transform-interpreter").op_counts()


@pytest.mark.parametrize(
    "pipeline", ["", "to-dispatch", "to-loops", "vectorize", "inline,sccp,symbol-dce", "tile{sizes=4}"]
)
def test_a_module_that_holds_a_schedule_is_a_module_like_any_other(pipeline):
    holding = micro_kernel(4, 8).attach(MATMUL)
    after = mlirlab.parse(str(holding.apply(pipeline)))
    np.testing.assert_equal(after.f(A, B, C), A @ B + C)
    assert str(micro_kernel(4, 8)).splitlines()[-4].strip() in str(after) and not after.unsupported_ops()
    assert after.graph().source.startswith("digraph") and "transform.named_sequence" in after._repr_html_()


def test_the_explorer_gives_its_state_as_a_schedule():
    module = mlirlab.parse(LAYER.replace("linalg.max", "linalg.add"))
    explorer = module.tiles("f", sizes=[4, 12, 3])
    assert "tile_sizes [4, 0, 3]" in str(explorer.schedule()) and "tile_using_for" in explorer._repr_html_()
    widget = explorer._live_view()
    widget.op.set(explorer._choices.subjects[-1])
    widget._choose_op()
    widget.sizes[0].set(5)
    widget.sizes[1].set(6)
    widget.order.set((1, 0))
    lines = str(explorer.schedule().apply(module).apply("canonicalize")).splitlines()
    outer, inner = (line for line in lines if "scf.for" in line)
    assert "step %c6" in outer and "step %c5" in inner
    assert "%active =" in outer and any("%sum = linalg.add" in line for line in lines)


def test_the_manual_runs():
    page = (ROOT / "docs" / "schedules.md").read_text(encoding="utf-8")
    (cell,), (program,) = (re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL) for language in ("mlir", "python"))
    exec(program, {})
    log = mlirlab.parse(cell).trace("transform-interpreter")
    assert log.check("layer").verdict == "same" and log[-1].module.op_counts()["linalg.matmul"] == 2
    steps = {
        name.rpartition(".")[2]
        for name in all_ops()
        if re.match(r"transform\.(?!apply_patterns\.|match\.structured\.)", name)
    }
    listed = {
        name.rpartition(".")[2] for name in re.findall(r"`([\w.]+)`", page.partition("## Steps")[2].split("\n\n")[2])
    }
    assert listed - {""} <= steps
