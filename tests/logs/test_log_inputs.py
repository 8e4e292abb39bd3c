"""Logs as people bring them: from CI, terminals, web pages and other printing flags."""

import subprocess

import pytest
from oracles import tool
from pass_logs import CALLER, dump, function, log_of

from mlirlab import MLIRError, MLIRWarning, load_log, parse_log
from mlirlab.api.log import model_of
from mlirlab.cli import main

ADD, MULTIPLY = function("f", "arith.addf"), function("f", "arith.mulf")
LOG = dump("A", ADD) + dump("B", MULTIPLY)
LOCATED = """func.func private @h(%a: f32 loc("a")) -> f32 {
  %c = arith.constant 1.0 : f32 loc(unknown)
  %0 = arith.addf %a, %c : f32 loc("name"("x.py":3:4))
  %1 = arith.addf %0, %c : f32 loc(fused<"m">["x.py":1:2, "z"])
  %2 = arith.addf %1, %c : f32 loc("x.py":1:2 to 3:4)
  %3 = arith.addf %2, %c : f32 loc("jit(f)/add")
  %4 = arith.addf %3, %c : f32 loc(callsite("y.py":1:1 at "x.py":2:2))
  %yes = arith.cmpf oeq, %a, %a : f32
  cf.assert %yes, "a message"
  return %4 : f32
}
func.func @main(%a: f32, %t: tensor<4xf32>) -> (f32, tensor<4xf32>) {
  %0 = call @h(%a) : (f32) -> f32
  %1 = arith.addf %t, %t : tensor<4xf32>
  return %0, %1 : f32, tensor<4xf32>
}
"""


def mlir_opt(text, *flags):
    command = [tool("mlir-opt"), "--mlir-disable-threading", *flags]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stderr


@pytest.mark.parametrize(
    "form",
    [
        "2025-03-01T12:00:{n:02}.1234567Z {line}",
        "build\tRun tests\t2025-03-01T12:00:{n:02}Z {line}",
        "[{n:3}%] {line}",
        "#8 {n}.123 {line}",
        "1: {line}",
        "# | {line}",
        "> {line}",
        "\x1b[31m{line}\x1b[0m",
        "\x1b[36mweb_1  |\x1b[0m {line}",
    ],
)
def test_a_prefix_on_each_line_is_taken_off(form):
    text = "\n".join(form.format(n=n, line=line).rstrip() for n, line in enumerate(LOG.split("\n")))
    assert [(snapshot.text, snapshot.messages) for snapshot in parse_log(text)] == [(ADD, ""), (MULTIPLY, "")]


def test_other_output_before_one_header_is_no_prefix():
    assert [snapshot.text for snapshot in parse_log(dump("A", ADD) + "}" + dump("B", MULTIPLY))] == [ADD, MULTIPLY]


def test_spaces_from_a_web_page():
    assert [snapshot.text for snapshot in parse_log(LOG.replace(" ", "\u00a0"))] == [ADD, MULTIPLY]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_file_that_powershell_wrote(tmp_path, encoding):
    (tmp_path / "log").write_bytes(("\ufeff" + LOG.replace("\n", "\r\n")).encode(encoding))
    assert [snapshot.text for snapshot in load_log(tmp_path / "log")] == [ADD, MULTIPLY]


def test_a_header_that_cannot_be_read_is_not_lost_silently():
    with pytest.warns(MLIRWarning, match="damaged header") as caught:
        parse_log(LOG.replace("// -----// IR Dump After B", "IR Dump After B"))
    assert caught[0].message.line == 7


@pytest.mark.parametrize("flags", [[], ["--mlir-print-local-scope"], ["--mlir-print-op-generic"]])
def test_pretty_locations(flags):
    passes = "--inline", "--convert-elementwise-to-linalg", "--mlir-print-ir-after-all"
    text = mlir_opt(LOCATED, *passes, "--mlir-print-debuginfo", "--mlir-pretty-debuginfo", *flags)
    pretty, plain = parse_log(text), parse_log(mlir_opt(LOCATED, *passes, *flags))
    assert [(s.error, str(s.module), s.messages) for s in pretty] == [(None, str(s.module), "") for s in plain]


def test_a_pretty_location_that_cannot_be_told_from_code_names_the_flag():
    text = ADD.replace("f32\n", "f32 /my files/a.mlir:1:1\n").replace("}", "} a.mlir:1:1")
    assert "--mlir-pretty-debuginfo" in str(log_of(text.replace("my files", "my (files"))[0].error)
    assert "--mlir-pretty-debuginfo" in str(log_of(ADD, text).check())


@pytest.mark.parametrize("when", ["after", "before"])
def test_a_tree_folder_reads_as_the_log_of_the_same_run(tmp_path, when):
    pipeline = f"--pass-pipeline=builtin.module(func.func(cse),{'sccp,' * 10}func.func(canonicalize,cse),symbol-dce)"
    flags = pipeline, f"--mlir-print-ir-{when}-all"
    mlir_opt(ADD + CALLER, *flags, f"--mlir-print-ir-tree-dir={tmp_path}")
    logs = load_log(tmp_path), parse_log(mlir_opt(ADD + CALLER, *flags))
    from_folder, from_text = ([(s.pass_name, s.text) for s in log] for log in logs)
    assert from_folder == from_text


def test_a_folder_without_dumps_is_refused(tmp_path):
    with pytest.raises(MLIRError, match="--mlir-print-ir-tree-dir"):
        load_log(tmp_path)


@pytest.mark.filterwarnings("error")
def test_a_dump_from_inside_a_triton_pass_is_a_message_of_that_pass(tmp_path):
    inner = f"// -----// SoftwarePipeliner internal IR Dump After: LowerLoops\nmodule {{\n{ADD}}}\n\n\n"
    before, after = (f"module {{\n{text}}}\n" for text in (ADD, MULTIPLY))
    log = parse_log(dump("Pipeline", before, "Before") + inner + dump("Next", after, "Before"))
    assert [snapshot.pass_name for snapshot in log] == ["Pipeline", "Next"]
    assert log[0].text == before and log[0].messages == inner.strip()
    assert log.check(reproducer=tmp_path).pass_name == "Pipeline"


def test_the_reason_why_a_pass_failed_belongs_to_its_snapshot():
    reason = "a.mlir:2:8: error: failed to legalize operation 'arith.mulf'"
    log = parse_log(LOG + reason + "\n" + dump("Convert Failed", MULTIPLY))
    assert [snapshot.messages for snapshot in log] == ["", "", reason]
    assert model_of(log).opening_index(model_of(log)) == 2
    assert parse_log(reason + "\n" + dump("Convert Failed", ADD))[0].messages == reason


def test_a_renamed_function_diffs_as_a_rename_and_is_still_checked(tmp_path):
    log = log_of(ADD, function("g", "arith.addf"), function("g", "arith.mulf"))
    assert (log.diff(1).added, log.diff(1).removed) == (1, 1)
    assert log.check("f", reproducer=tmp_path).first_divergence == 2


def test_renamed_functions_are_paired_by_their_bodies():
    old = function("f", "arith.addf") + function("g", "arith.mulf")
    new = function("x", "arith.mulf") + function("y", "arith.addf")
    assert log_of(f"module {{\n{old}}}\n", f"module {{\n{new}}}\n").diff(1).added == 2


def test_a_twin_that_the_same_pass_meets_next_is_no_rename():
    log = parse_log(dump("A", ADD) + dump("A", function("g", "arith.addf")))
    assert log[1].module.f(1.0, 2.0) == log[1].module.g(1.0, 2.0) == 3


@pytest.mark.parametrize("command, text", [("log", LOG), ("opt", ADD), ("graph", ADD)])
def test_no_command_overwrites_its_input(tmp_path, capsys, command, text):
    (tmp_path / "x.dot").write_text(text)
    (tmp_path / "link.dot").symlink_to(tmp_path / "x.dot")
    for output in ("x.dot", "link.dot"):
        assert main([command, str(tmp_path / "x.dot"), "-o", str(tmp_path / output)]) == 1
        assert "would overwrite" in capsys.readouterr().err and (tmp_path / "x.dot").read_text() == text
