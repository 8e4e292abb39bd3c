"""The view of machine code and the autotuner. No test here depends on which of two times is the shorter."""

import re

import numpy as np
import pytest
from paths import ROOT

import mlirlab
from mlirlab.api.native import NativeFunction, code_of
from mlirlab.api.racing import Referee
from mlirlab.cli import main
from mlirlab.magics.completion import complete_cell
from mlirlab.native import roofs
from mlirlab.native.hot_loop import HotLoop, hot_loop
from mlirlab.views import speed as view
from mlirlab.views.machine_code import Code, code_html
from mlirlab.views.roofline import Roofline
from mlirlab.views.verdicts import Verdict

MATMUL = """
!m = tensor<24x24xf32>
func.func @f(%a: !m, %b: !m, %c: !m) -> !m {
  %r = linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m) -> !m
  return %r : !m
}"""
SWAPPED = MATMUL.replace("ins(%a, %b", "ins(%b, %a")

TWO_LOOPS = """
func.func @f(%x: f32, %roots: index, %quotients: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 300 : index
  %z = scf.for %round = %c0 to %c3 step %c1 iter_args(%start = %x) -> f32 {
    %y = scf.for %i = %c0 to %roots step %c1 iter_args(%v = %start) -> f32 {
      %next = math.sqrt %v : f32
      scf.yield %next : f32
    }
    %end = scf.for %i = %c0 to %quotients step %c1 iter_args(%v = %y) -> f32 {
      %next = arith.divf %x, %v : f32
      scf.yield %next : f32
    }
    scf.yield %end : f32
  }
  return %z : f32
}"""


@pytest.fixture(autouse=True)
def _a_short_stream(monkeypatch):
    monkeypatch.setattr(roofs, "STREAMED_BYTES", 2**20)
    yield
    roofs._bandwidth.cache_clear()


def tiling(rows, columns=8):
    schedule = mlirlab.Schedule()
    schedule.tile_using_for(schedule.match("linalg.matmul"), [rows, columns, 4])
    return schedule


def words(html):
    return re.sub(r"<[^>]*>", "", html)


def test_versions_stand_side_by_side_and_a_wrong_one_stands_out():
    versions = {"tiled": tiling(4), "<b>swapped": mlirlab.parse(SWAPPED)["f"], "typo": "no-such-pass"}
    speed = mlirlab.parse(MATMUL)["f"].speed(versions=versions)
    expected = {"as written": "agrees", "tiled": "agrees", "<b>swapped": "differs", "typo": "does not apply"}
    assert speed.verdicts == expected and speed.is_wrong and list(speed.seconds) == ["as written", "tiled"]
    html = speed._repr_html_()
    assert "<b>swapped" not in html and html.index("WRONG ANSWER") < html.index("<table")
    assert "but NumPy gives" in repr(speed) and "27,648 FLOPs" in html and "NumPy engine running" in html


def test_a_python_baseline_is_named_and_checked():
    function = mlirlab.parse(MATMUL)["f"]
    assert re.search(r"your NumPy function.*agrees", repr(function.speed(numpy=lambda a, b, c: a @ b + c)))
    assert re.search(r"your NumPy function.*WRONG", repr(function.speed(numpy=lambda a, b, c: a @ b)))


def test_a_python_baseline_gets_its_arguments_nested_as_they_were():
    def layer(parameters, x):
        return {"y": x @ parameters["w"] + parameters["b"], "x": x + x}

    example = {"w": np.eye(3, dtype="f4") * 2, "b": np.ones(3, "f4")}, np.ones((2, 3), "f4")
    speed = mlirlab.from_numpy(layer, *example)["main"].speed(*example, numpy=layer)
    assert re.search(r"your NumPy function.*agrees", repr(speed))


def test_the_manual_runs():
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "speed.md").read_text(encoding="utf-8"), re.DOTALL)
    exec(program, {})


def test_buffers_are_compared_and_left_as_they_are():
    text = MATMUL.replace("tensor", "memref").replace(" -> !m", "").replace("%r = ", "").replace(" %r : !m", "")
    arguments = list(np.random.default_rng(0).standard_normal((3, 24, 24), np.float32))
    before = np.array(arguments)
    swapped = mlirlab.parse(text.replace("ins(%a, %b", "ins(%b, %a"))["f"]
    speed = mlirlab.parse(text)["f"].speed(*arguments, versions={"swapped": swapped})
    assert "argument 2[" in speed._repr_html_() and speed.verdicts == {"as written": "agrees", "swapped": "differs"}
    np.testing.assert_array_equal(arguments, before)


def test_a_call_with_no_answer_is_not_said_to_agree():
    assert mlirlab.parse("func.func @f() { return }")["f"].speed().verdicts == {"as written": "not compared"}
    assert mlirlab.parse(MATMUL)["f"].speed(*np.zeros((3, 24, 24), "f4")).verdicts == {"as written": "not compared"}


def test_the_figures_follow_from_the_times():
    agrees, roofline = Verdict("agrees"), Roofline([roofs.Roof(1, "f32", 100e9, 10e9)], 2 * 10**8, 4 * 10**7)
    rows = [view.Row("slow", agrees, 0.2), view.Row("fast", agrees, 0.005)]
    text = view.speed_text(view.Report("f", view.Row(view.ENGINE, agrees, 0.01), rows, 2 * 10**8, roofline, 0, False))
    slow, fast = (" ".join(line.split()) for line in text.split("\n")[1:3])
    assert slow == "slow 200 ms 1 2.0% 1.0× 20× slower agrees with NumPy"
    assert fast == "fast 5 ms 40 80% 40× 2.0× faster agrees with NumPy"  # 5 FLOPs a byte allow 50 GFLOP/s


@pytest.mark.parametrize("trips, hot, cold", [((4001, 50), "sqrt", "div"), ((50, 4001), "div", "sqrt")])
def test_the_hot_loop_is_the_one_that_ran_most(trips, hot, cold):
    compiled = mlirlab.parse(TWO_LOOPS)["f"].native()
    loop = hot_loop(code_of(compiled), (2.0, *trips), None)
    for text, numbers in ((compiled.optimized_llvm_ir, loop.ir_lines), (compiled.assembly, loop.assembly_lines)):
        marked = [text.split("\n")[number - 1] for number in numbers]
        assert not any(cold in line for line in marked)
        unrolled = sum(hot in line for line in marked)
        assert 300 * (4001 - unrolled) < loop.trips * unrolled <= 300 * 4001
    assert loop.share > 0.9


def test_the_trips_of_all_cores_are_counted():
    schedule = mlirlab.Schedule()
    schedule.tile_using_forall(schedule.match("linalg.matmul"), sizes=[1, 1])
    compiled = schedule.apply(mlirlab.parse(MATMUL.replace("24x24", "200x200")))["f"].native()
    loop = hot_loop(code_of(compiled), list(np.ones((3, 200, 200), np.float32)), None)
    lines = compiled.optimized_llvm_ir.split("\n")
    assert loop.trips * sum("fmul float" in lines[number - 1] for number in loop.ir_lines) == 200**3


def test_displaying_needs_no_arguments():
    assert "agrees with NumPy" in mlirlab.parse(MATMUL)["f"].native()._repr_html_()
    dynamic = words(mlirlab.parse(MATMUL.replace("24x24", "?x?"))["f"].native()._repr_html_())
    assert "not timed" in dynamic and "f_mlir:" in dynamic


def test_the_magic_binds_machine_code_and_a_later_cell_takes_it_back(cell):
    cell("import numpy as np; x = np.ones((24, 24), np.float32)")
    ran = cell('%%mlir --native --passes tile{sizes=4,4} --run "f(x, x, x)"' + MATMUL)
    assert re.search(r"tile\{sizes=4,4\}.*agrees", ran.text) and "25" in ran.text.rpartition("result")[2]
    assert isinstance(ran.variables["f"], NativeFunction) and "icmp" in ran.variables["f"].llvm_ir
    assert "seed 3" in cell("%%mlir --native --seed 3" + MATMUL).html
    assert not isinstance(cell("%%mlir" + MATMUL).variables["f"], NativeFunction)
    assert "--native" in str(complete_cell("%%mlir --nat", 12))


def test_the_magic_names_a_function_that_stays_on_numpy(cell):
    declared = "func.func private @other()\nfunc.func @g() { call @other() : () -> ()\n return }"
    ran = cell(f"%%mlir --native --run f{MATMUL}\n{declared}")
    assert not ran.error and "g stays on NumPy" in ran.text and not isinstance(ran.variables["g"], NativeFunction)


def test_the_command_fails_on_a_wrong_answer(tmp_path, capsys, monkeypatch):
    (path := tmp_path / "f.mlir").write_text(MATMUL)
    assert not main(["run", "--native", str(path), "--passes", "optimize-for-cpu"])
    assert re.search(r"optimize-for-cpu.*agrees", capsys.readouterr().out)
    monkeypatch.setattr(Referee, "as_machine_code", lambda self, compiled: lambda arguments: (arguments[0],))
    assert main(["run", "--native", str(path)]) == 1
    assert "WRONG ANSWER" in capsys.readouterr().out


# The autotuner.


def test_the_model_picks_the_fewest_misses():
    module, space = mlirlab.parse(MATMUL), {"rows": [1, 8], "columns": [2, 16]}
    tuning = module["f"].autotune(tiling, space, model=lambda cost: cost.misses(1024))
    misses = {(r, c): tiling(r, c).apply(module)["f"].cost().misses(1024) for r in (1, 8) for c in (2, 16)}
    assert {tuple(each.parameters.values()): each.score for each in tuning.candidates} == misses
    assert tuple(tuning.best.values()) == min(misses, key=misses.get) and tuning.module.op_counts()["scf.for"] == 3
    assert tuning._repr_html_().count("<img") == 2


def test_a_candidate_that_is_wrong_or_does_not_apply_never_wins():
    from mlirlab.extend import linalg, pattern

    @pattern
    def skip_matmuls(op: linalg.Matmul, build):
        return op.inits[0]

    pipelines = ["skip-matmuls", "no-such-pass", "tile{sizes=1,1,1}"]
    for by in ("model", "clock"):
        tuning = mlirlab.parse(MATMUL)["f"].autotune(lambda passes: passes, {"passes": pipelines}, by=by)
        verdicts = {each.parameters["passes"]: each.verdict.kind for each in tuning.candidates}
        assert [verdicts[passes] for passes in pipelines] == ["differs", "does not apply", "agrees"]
        assert tuning.best == {"passes": pipelines[2]} and "WRONG ANSWER" in tuning._repr_html_()
    with pytest.raises(mlirlab.MLIRError, match="no candidate"):
        _ = mlirlab.parse(MATMUL)["f"].autotune(lambda passes: passes, {"passes": pipelines[:2]}).best


def test_a_list_of_candidates_is_tried_from_its_start():
    listed = [{"rows": 8, "columns": 2}, {"columns": 16, "rows": 1}, {"rows": 2, "columns": 2}]
    tuning = mlirlab.parse(MATMUL)["f"].autotune(tiling, listed, tries=2)
    assert list(map(str, tuning.candidates)) == ["rows=8, columns=2", "rows=1, columns=16"]
    assert "2 of 3 candidates tried" in repr(tuning)


@pytest.mark.parametrize("figure", [None, float("nan"), float("inf"), "few"])
def test_a_figure_that_is_no_number_never_wins(figure):
    figures = iter([figure, 7])
    tuning = mlirlab.parse(MATMUL)["f"].autotune(tiling, [{"rows": 1}, {"rows": 2}], model=lambda cost: next(figures))
    assert tuning.best == {"rows": 2} and "must return a finite number" in tuning._repr_html_()


@pytest.mark.parametrize("space", [[], None, "rows", [{"rows": 1}, {"columns": 1}], [{"row": 1}]])
def test_a_bad_list_is_refused(space):
    with pytest.raises(mlirlab.MLIRError, match="must"):
        mlirlab.parse(MATMUL)["f"].autotune(tiling, space)


@pytest.mark.parametrize("load", [0, 10_000])
def test_a_tuning_on_a_busy_machine_says_so(load, monkeypatch):
    monkeypatch.setattr("os.getloadavg", lambda: (load, load, load))
    tuning = mlirlab.parse(MATMUL)["f"].autotune(tiling, {"rows": [2]}, by="clock")
    assert ("busy with other work" in tuning._repr_html_()) == bool(load)


def test_an_interrupt_keeps_the_best_so_far():
    tried = []

    def impatient(rows):
        if len(tried) == 2:
            raise KeyboardInterrupt
        tried.append(rows)
        return tiling(rows)

    tuning = mlirlab.parse(MATMUL)["f"].autotune(impatient, {"rows": range(1, 20)}, by="clock")
    assert tuning.best["rows"] in tried and "2 of 19 candidates tried, then interrupted" in repr(tuning)


@pytest.mark.parametrize(
    "space, options",
    [({"rows": []}, {}), ({"rows": 4}, {}), ([4], {}), ({}, {"by": "luck"}), ({}, {"tries": 0}), ({"row": [1]}, {})],
)
def test_a_bad_search_is_refused(space, options):
    with pytest.raises(mlirlab.MLIRError, match="must"):
        mlirlab.parse(MATMUL)["f"].autotune(tiling, space, **options)


def test_the_view_counts_the_instructions_of_the_hot_loop():
    lines = [".LBB0_1:  # a label", "\t.p2align 4", "\tvmovups (%r9), %ymm1", "\tvfmadd231ps %ymm1, %ymm2, %ymm3"]
    lines += ["\taddq $4, %r9", "\t# a comment", "\tfmla v0.4s, v1.4s, v2.4s", "\tvmulss %xmm0, %xmm1", "\tjne .LBB0_1"]
    hot = HotLoop(trips=1, share=1.0, ir_lines=[1], assembly_lines=range(1, len(lines) + 1))
    html = code_html(Code("%fadd = fmul float %a, %b", "\n".join(lines), hot, was_run=True))
    assert "6 instructions, 3 of them" in html
    assert ">fmul</" in html and ">fadd</" not in html
