"""Whole logs of the real iree-compile and iree-opt."""

import re
import shlex
import subprocess
from itertools import groupby

import numpy as np
import pytest
from oracles import iree_tool
from paths import ROOT

import mlirlab
from mlirlab.api.log import PassLog, model_of
from mlirlab.cli import main
from mlirlab.logs.tool import run_tool

WEIGHTS = np.linspace(1, 2, 8 * 16, dtype=np.float32).reshape(8, 16)
MODEL = f"""func.func @main(%x: tensor<2x8xf32>) -> tensor<2x16xf32> {{
  %v = stablehlo.constant dense<"0x{WEIGHTS.tobytes().hex()}"> : tensor<8x16xf32>
  %w = stablehlo.rsqrt %v : tensor<8x16xf32>
  %y = stablehlo.dot %x, %w : (tensor<2x8xf32>, tensor<8x16xf32>) -> tensor<2x16xf32>
  return %y : tensor<2x16xf32>
}}
"""
X = np.arange(16, dtype=np.float32).reshape(2, 8)


@pytest.fixture(scope="module")
def whole():
    return PassLog(run_tool(iree_tool("iree-compile"), "", MODEL))


def test_a_whole_compilation_is_grouped_by_stage_and_dispatch(whole):
    titles = [title for title, _ in groupby(snapshot.group.title for snapshot in model_of(whole))]
    assert titles[:6] == ["Input", "Linalg", "Evaluating constants", "Linalg", "Flow", "Stream"]
    assert titles[6].startswith("@main_dispatch_0_matmul") and titles[7:] == ["HAL host code", "VM"]


def test_evaluated_constants_come_back_into_the_program(whole):
    index = next(k for k, snapshot in enumerate(whole) if snapshot.pass_name.startswith("JitGlobals"))
    assert "jit_eval" not in str(whole.diff(index)) and "-     %" in str(whole.diff(index))
    np.testing.assert_allclose(whole[index].module.run("main", X), X @ WEIGHTS**-0.5, rtol=1e-5)


def test_one_dispatch_can_be_checked_alone(whole):
    marks = whole.check("main", X, function="main_dispatch_0").marks
    in_kernel = [mark.status for mark, snapshot in zip(marks, model_of(whole)) if snapshot.group.dispatch]
    assert set(in_kernel) == {"same"} and marks[0].status == "skipped"


def test_the_commands_of_the_readme_check_a_whole_compilation(tmp_path, monkeypatch, capsys):
    section = (ROOT / "README.md").read_text().split("## A wrong number in a pass log")[1]
    commands = section.split("```")[1].removeprefix("sh").replace("\\\n", "").strip().split("\n")
    compiling, checking = (shlex.split(command, comments=True) for command in commands[:2])
    assert compiling[0] == "iree-compile" and compiling[-2:] == ["2>", "passes.log"] and "compile-to" not in commands[0]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.mlir").write_text(MODEL)
    with open("passes.log", "w") as file:
        subprocess.run([iree_tool("iree-compile"), *compiling[1:-2]], stderr=file, check=True)
    assert main(checking[1:]) == 0
    verdict = capsys.readouterr().out
    assert verdict.startswith("No pass changed the answer, through every kernel") and "not runnable" not in verdict
    assert "HAL host code and the VM need not run, and were not checked" in verdict

    dumps = re.split(r"(?m)^(?=// -----// IR Dump )", (tmp_path / "passes.log").read_text())[1:]
    at = next(k for k, text in enumerate(dumps) if "@main_dispatch_0" in text and "vector.transfer_read" in text)
    dumps[at] = dumps[at].replace("dense<0.000000e+00>", "dense<1.000000e+00>")
    assert mlirlab.parse_log("".join(dumps)).check("main", X, snapshots=range(at - 9, at + 9)).first_divergence == at


def test_a_log_with_elided_constants_is_checked_on_both_sides_of_their_evaluation():
    log = PassLog(run_tool(iree_tool("iree-compile"), "stream --mlir-elide-elementsattrs-if-larger=8", MODEL))
    check = log.check("main", X)
    assert check.verdict == "same" and check.marks[-1].status == "same"
    assert re.search(r"JitGlobals\w* \(snapshot \d+\) folded", str(check))


@pytest.mark.parametrize(
    "pipeline", ["iree-stablehlo-to-iree-input,canonicalize", "--iree-stablehlo-input-transformation-pipeline"]
)
def test_iree_opt_is_run(pipeline):
    log = PassLog(run_tool(iree_tool("iree-opt"), pipeline, MODEL))
    assert "linalg.matmul" in log[-1].text and {mark.status for mark in log.check().marks} == {"same"}


def test_what_iree_compile_refuses_is_an_error_at_its_line():
    with pytest.raises(mlirlab.MLIRError, match="undeclared SSA value") as refusal:
        run_tool(iree_tool("iree-compile"), "flow", MODEL.replace("rsqrt %v", "rsqrt %u"))
    assert refusal.value.line == 3
