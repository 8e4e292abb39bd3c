"""From a compiler's bug to a report. The commands that a report lists are run here as a reader would, in a shell."""

import os
import re
import subprocess
import sys
from pathlib import Path

import buggy_programs
import numpy as np
import pytest
from oracles import LLVM, iree_tool, tool

import mlirlab
from mlirlab.api.log import model_of
from mlirlab.cli import main
from mlirlab.logs.tool import run_tool
from mlirlab.reduction.bugs import Call, find_bug
from mlirlab.reduction.case import Case
from mlirlab.reduction.compilers import compiler_named
from mlirlab.reduction.pipelines import flags_of, stages_of_flags
from mlirlab.reduction.report import report_of
from mlirlab.reduction.symptoms import Tolerances
from mlirlab.views.bug_report import report_html, report_markdown
from mlirlab.widgets.pass_viewer import PassViewer

buggy_programs.plant_faults()
SUBTRACT = """func.func @f(%x: f32, %y: f32) -> f32 {
  %sum = arith.addf %x, %y : f32
  %difference = arith.subf %sum, %y : f32
  return %difference : f32
}"""

UNWRITTEN = SUBTRACT.replace(
    "%sum = arith.addf %x, %y : f32", "%m = memref.alloca() : memref<f32>\n%sum = memref.load %m[] : memref<f32>"
)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), f"{LLVM}/bin", os.environ["PATH"]]))


def blocks(markdown, language):
    return [body for _, body in re.findall(rf"^(`{{3,}}){language}\n(.*?)\n\1$", markdown, re.DOTALL | re.MULTILINE)]


def follow(markdown):
    """Saves the program, and gives how each command ended."""
    (program,) = blocks(markdown, "mlir")
    assert len(program.splitlines()) < 30
    Path("bug.mlir").write_text(program)
    commands = (["bash", "-o", "pipefail", "-c", command] for command in blocks(markdown, "sh"))
    return [subprocess.run(command, capture_output=True, text=True) for command in commands]


def numbers(finished):
    assert finished.returncode == 0, finished.stderr
    return [float(word) for word in re.findall(r"-?[\d.]+", finished.stdout.rpartition("=")[2])]


def printed_by_interpreter(capsys):
    capsys.readouterr()
    mlirlab.load("bug.mlir").main()
    return [float(word) for word in re.findall(r"-?[\d.]+", capsys.readouterr().out.rpartition("=")[2])]


def test_a_miscompile_of_mlir_opt_goes_from_300_lines_to_a_report_in_one_command(capsys):
    Path("solver.mlir").write_text(buggy_programs.solver())
    passes = "canonicalize,cse,affine-loop-fusion,lower-affine"
    assert len(buggy_programs.solver().splitlines()) > 300
    assert main(["reduce", "solver.mlir", "--tool", tool("mlir-opt"), "--passes", passes, "-o", "bug.md"]) == 0
    markdown = Path("bug.md").read_text()
    assert markdown.startswith("# mlir-opt: affine-loop-fusion changes the answer\n") and "version 22" in markdown
    assert not any("mlirlab" in command for command in blocks(markdown, "sh"))
    wrong, right = follow(markdown)
    assert numbers(wrong) != numbers(right) == printed_by_interpreter(capsys)


def test_a_lowering_that_is_at_fault_is_not_offered_as_the_right_answer(capsys):
    passes = "func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith)"
    report = mlirlab.bug_report(mlirlab.parse(buggy_programs.upscaler(6)), passes, tool=tool("mlir-opt"))
    assert report.module.op_counts()["tosa.resize"] == 1 and "tosa-to-arith" not in report.passes
    (wrong,) = follow(str(report))
    expected = printed_by_interpreter(capsys)
    assert numbers(wrong) != expected and len(numbers(wrong)) == len(expected) <= 32


def test_a_crash_of_mlir_opt():
    module = mlirlab.parse(buggy_programs.solver(2))
    report = mlirlab.bug_report(module, "cse,affine-loop-tile{tile-sizes=0},canonicalize", tool=tool("mlir-opt"))
    assert report.passes == "--affine-loop-tile=tile-sizes=0" and "tilePerfectlyNested" in str(report)
    (crashed,) = follow(str(report))
    assert "Stack dump" in crashed.stderr


def test_iree_compile_is_reported_for_iree_run_module():
    """Without the search, in which each test would compile to machine code."""
    compiler, case = compiler_named(iree_tool("iree-compile")), Case(buggy_programs.PRECISE_SUM)
    bug = find_bug(compiler, "", case, Call(inputs=[[1, 2, 3, 4], [2, 2, 2, 2]]), Tolerances())
    markdown = report_markdown(report_of(bug, case.lines, True))
    (wrong,) = follow(markdown)
    assert "iree-run-module" in wrong.args[-1] and numbers(wrong) == [0, 0, 0, 0] and "[2., 4., 6., 8.]" in markdown


@pytest.mark.parametrize(
    ("passes", "kept", "left"),
    [
        ("cse,merge-transposes-backwards,to-linalg", {"stablehlo.reshape", "stablehlo.transpose"}, 1),
        ("cse,overflow-on-batches", {"stablehlo.dot_general"}, 1),  # with no product it crashes too, in another way
    ],
)
def test_a_fault_planted_in_a_pass(passes, kept, left):
    report = mlirlab.bug_report(buggy_programs.gpt(1), passes)
    assert {name for name in report.module.op_counts() if name.startswith("stablehlo")} == kept
    assert report.passes == passes.split(",")[left] and "declared in Python" in str(report)


def test_passes_that_only_prepare_the_program_are_run_on_it():
    module = mlirlab.from_numpy(lambda x, y: np.tanh(x - y), np.ones(3, np.float32), np.ones(3, np.float32))
    report = mlirlab.bug_report(module, "to-linalg,swap-a-subtraction")
    assert report.passes == "swap-a-subtraction" and "arith.subf" in report.module.op_counts()
    before, after = (each.main(*report.inputs) for each in (report.module, report.module.apply(report.passes)))
    assert np.all(before == -after) and np.any(before != after)


def fake_opt(script):
    path = Path("my `opt`; x")
    path.write_text(
        f"#!{sys.executable} -S\nimport os, sys\ntext = sys.stdin.read() if '-' in sys.argv else ''\n{script}"
    )
    path.chmod(0o755)
    return str(path.resolve())


@pytest.mark.parametrize(
    ("type", "given"),
    [("memref<?x2xf16>", [[1, 2]]), ("tensor<?xi8>", [33, 7]), ("vector<2xf64>", [1, 2]), ("index", 4)],
)
def test_main_prints_any_plain_type(type, given):
    kind = "f" if "xf" in type else "i"
    if type.startswith("memref"):
        body = f"linalg.add ins(%x, %x : {type}, {type}) outs(%x : {type})\nreturn %x : {type}"
    else:
        body = f"%y = arith.add{kind} %x, %x : {type}\nreturn %y : {type}"
    case = Case(f"func.func @main(%x: {type}) -> {type} {{ {body} }}")
    tool("mlir-runner")
    script = "print((open(sys.argv[1]).read() if 'bug.mlir' in sys.argv else text).replace('.add', '.sub'))"
    bug = find_bug(compiler_named(fake_opt(script)), "", case, Call(inputs=[given]), Tolerances())
    wrong, right = follow(report_markdown(report_of(bug, case.lines, True)))
    assert numbers(right) == [2 * number for number in np.ravel(given)] and not any(numbers(wrong))


def test_a_crash_does_not_slip_into_another():
    script = """if '--go' in sys.argv:
    print('LLVM ERROR:', 'first' if 'addf' in text and 'subf' in text else 'second', file=sys.stderr, flush=True)
    os.abort()
print(text)"""
    report = mlirlab.bug_report(mlirlab.parse(SUBTRACT), "--go", tool=fake_opt(script))
    assert "arith.addf" in str(report.module) and "arith.subf" in str(report.module) and "ERROR: first" in str(report)


def test_a_tool_that_hangs_is_ended(monkeypatch):
    monkeypatch.setattr(mlirlab.limits, "tool_seconds", 1)
    with pytest.raises(mlirlab.MLIRError, match="does not end.*tool_seconds"):
        mlirlab.bug_report(mlirlab.parse(SUBTRACT), "--go", tool=fake_opt("import time; time.sleep(60)"))


def test_text_stays_text():
    name = "```\\0A# <img src=x> $(touch hacked) '"
    module = mlirlab.parse(SUBTRACT.replace("@f", f'@"{name}"'))
    case = Case(str(module))
    bug = find_bug(compiler_named(None), "swap-a-subtraction", case, Call(), Tolerances())
    report = report_of(bug._replace(stages=bug.compiler.stages("cse")), case.lines, True)
    report.title = "<b>[x](y)\n# @you"
    markdown = report_markdown(report)
    assert markdown.startswith(r"# \<b\>\[x\](y) \# \@you" + "\n") and "<img" not in report_html(report)
    assert [finished.returncode for finished in follow(markdown)] == [0, 0] and not Path("hacked").exists()


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (SUBTRACT, ["--passes", "cse"], "keeps the answer of @f"),
        (SUBTRACT, ["--passes", "swap-a-subtraction", "--input", "0", "--input", "0"], "on these inputs"),
        (SUBTRACT, ["--passes", "csee"], "no pass named csee"),
        (SUBTRACT, ["--passes", "cse", "--tool", "no-such-opt"], "cannot find the program"),
        (SUBTRACT, ["--passes", "swap-a-subtraction", "-o", "no/bug.md"], "cannot write"),
        (SUBTRACT, ["--passes", "swap-a-subtraction", "-o", "p.mlir"], "would overwrite"),
        (UNWRITTEN, ["--passes", "swap-a-subtraction"], "undefined"),
    ],
)
def test_where_there_is_no_report(text, flags, message, capsys):
    Path("p.mlir").write_text(text)
    assert main(["reduce", "p.mlir", *flags]) == 1 and message in capsys.readouterr().err


def test_a_nested_pipeline_comes_apart_and_back_together():
    pipeline = "--pass-pipeline=builtin.module(a{x=1,2 y={p,q}},func.func(b,c{z=f(g)}),d)"
    stages = stages_of_flags(["--flag", "value", pipeline])
    assert len(stages) == 5 and flags_of(stages) == ["--flag=value", pipeline]
    assert flags_of(stages[3:4]) == ["--pass-pipeline=builtin.module(func.func(c{z=f(g)}))"]


# From a failed check.


def test_a_check_of_our_own_passes_knows_them():
    check = mlirlab.parse(SUBTRACT).trace("cse,swap-a-subtraction,canonicalize").check()
    assert check.bug_report().passes == "swap-a-subtraction"
    with pytest.raises(mlirlab.MLIRError, match="no bug to report"):
        mlirlab.parse(SUBTRACT).trace("cse").check().bug_report()


@pytest.fixture(scope="module")
def fusion_log():
    flags = ["--cse", "--affine-loop-fusion", "--mlir-print-ir-before-all", "--mlir-print-ir-after-all"]
    command = [tool("mlir-opt"), *flags]
    return subprocess.run(command, input=buggy_programs.solver(0), capture_output=True, text=True).stderr


def test_a_log_from_a_file_needs_the_name_of_its_tool(fusion_log):
    with pytest.raises(mlirlab.MLIRError, match="does not say which compiler"):
        mlirlab.parse_log(fusion_log).check().bug_report()
    Path("passes.log").write_text(fusion_log)
    assert main(["log", "passes.log", "--check", "--bug-report", "bug.md", "--tool", "mlir-opt"]) == 1
    assert "mlir-opt bug.mlir --affine-loop-fusion" in Path("bug.md").read_text()


def test_the_viewer_reduces_in_turns_and_can_be_stopped():
    log = mlirlab.PassLog(run_tool(tool("mlir-opt"), "affine-loop-fusion", buggy_programs.solver(0)))
    viewer = PassViewer(model_of(log))
    assert "bug report" not in viewer.html
    log.check()
    viewer.change(viewer.reporter.button)
    assert viewer.answer("check", None) and "Stop and report" in viewer.html
    viewer.change(viewer.reporter.button)
    while viewer.answer("check", None):
        pass
    assert "affine-loop-fusion changes the answer" in viewer.html and "until it was interrupted" in viewer.html
    viewer.change(viewer.reporter.button)
    assert "mlir-runner" not in viewer.html and "Show the bug report" in viewer.html
    assert "mlir-runner" in viewer.saved_html
