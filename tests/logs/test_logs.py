"""Reading and splicing pass logs."""

import gzip
import random
import re
import subprocess
import sys

import pytest
from oracles import tool
from pass_logs import CALLER, dump, function, log_of

import mlirlab
from mlirlab import MLIRError, PassLog, parse_log
from mlirlab.logs import assemble
from mlirlab.logs.tool import run_tool

ADD, MULTIPLY = function("f", "arith.addf"), function("f", "arith.mulf")


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("// -----// IR Dump After Canonicalizer //----- //", "Canonicalizer"),
        ("// -----// IR Dump After Canonicalizer (canonicalize) //----- //", "Canonicalizer"),
        ("// -----// IR Dump Before CanonicalizerPass: canonicalize{a=1 b=m(x,y)} //----- //", "CanonicalizerPass"),
        ("// -----// IR Dump After CSE (cse) ('func.func' operation: @f) //----- //", "CSE"),
        ("// -----// IR Dump After mlir::Util::(anonymous namespace)::FoldPass //----- //", "FoldPass"),
        ("// -----// IR Dump After Tile Failed (tile) //----- //", "Tile"),
        ("// -----// IR Dump After TilePass Failed: tile{size=4} //----- //", "TilePass"),
        ("// *** IR Dump After CSE ***", "CSE"),
    ],
)
def test_header_forms(header, name):
    (snapshot,) = parse_log(f"{header}\n{ADD}")
    assert (snapshot.pass_name, snapshot.text) == (name, ADD)
    assert snapshot._snapshot.header.failed == ("Failed" in header)


def test_a_function_dump_is_spliced_into_the_module_as_last_seen():
    log = log_of(f"module {{\n{ADD}{CALLER}}}\n", MULTIPLY, CALLER)
    assert [snapshot.module.run("main", 3.0, 4.0) for snapshot in log] == [7, 12, 12]
    assert [snapshot.changed for snapshot in log] == [True, True, False]


def test_functions_seen_before_any_module_are_gathered():
    log = log_of(CALLER, ADD)
    with pytest.raises(MLIRError, match="nothing is named @f"):
        log[0].module.run("main", 3.0, 4.0)
    assert log[1].module.run("main", 3.0, 4.0) == 7


def test_a_nested_module_does_not_replace_the_program():
    inner = f"module {{\n{function('g', 'arith.subf')}}}\n"
    log = log_of(f"module {{\n{inner}{ADD}{CALLER}}}\n", inner.replace("subf", "divf"), function("g", "arith.mulf"))
    assert [snapshot.module.run("g", 8.0, 2.0) for snapshot in log] == [6, 4, 16]
    assert log[2].module.run("main", 8.0, 2.0) == 10


def test_a_module_compiled_on_the_side_is_kept_apart():
    program = f"module {{\n{ADD}{CALLER}}}\n"
    log = log_of(program, f"module {{\n{function('jit_eval', 'arith.subf')}}}\n", program)
    assert not log[2].changed


def test_initializers_are_told_apart_by_what_they_store():
    def initializer(name, value):
        body = f"%c = arith.constant {value} : i32\nutil.global.store %c, @{name} : i32\nutil.return"
        return f"util.initializer {{\n{body}\n}}\n"

    loads = "%a = util.global.load @a : i32\n%b = util.global.load @b : i32\nutil.return %a, %b : i32, i32"
    program = "util.global private @a : i32\nutil.global private @b : i32\n" + initializer("a", 1) + initializer("b", 2)
    log = log_of(f"module {{\n{program}util.func @main() -> (i32, i32) {{\n{loads}\n}}\n}}\n", initializer("b", 1))
    assert log[1].module.run("main") == (1, 1)


def test_a_function_dump_borrows_the_resources_of_the_module():
    body = "func.func @main() -> tensor<1xi32> {\n%c = arith.constant dense_resource<w> : tensor<1xi32>\n"
    body += "return %c : tensor<1xi32>\n}\n"
    resources = '{-#\ndialect_resources: {\nbuiltin: {\nw: "0x0400000007000000"\n}\n}\n#-}\n'
    log = log_of(f"module {{\n{body}}}\n{resources}", body, f"module {{\n{body}}}\n{resources.replace('07', '08')}")
    assert [int(snapshot.module.run("main")[0]) for snapshot in log] == [7, 7, 8]
    assert [snapshot.changed for snapshot in log] == [True, False, True]


def test_text_around_dumps_is_kept_and_a_cut_dump_is_marked():
    warning, crash = "x.mlir:1:2: warning: odd {\n  %0 = foo\n  ^", "Stack dump:\n0. Program arguments: opt @file"
    log = parse_log(f"Skip to content\n{dump('A', ADD + warning)}\n{dump('B', ADD[:64])}{crash}\n")
    assert [snapshot.messages for snapshot in log] == [warning, crash]
    assert [snapshot.truncated for snapshot in log] == [False, True]
    assert log[0].module.run("f", 1.0, 2.0) == 3
    assert log[1].module is None and not log[1].changed


def test_a_dump_that_does_not_parse_still_diffs_and_blames_its_line_in_the_log():
    text = dump("A", ADD) + dump("B", ADD.replace("%a, %b :", "%a, %nowhere :")) + dump("C", MULTIPLY)
    log = parse_log(text)
    assert log[1].module is None
    assert "%nowhere" in text.split("\n")[log[1].error.line - 1]
    assert (log.diff(1).added, log.diff(1).removed) == (1, 1)
    assert log[2].module.run("f", 2.0, 3.0) == 6


def test_dumps_are_parsed_on_demand_and_identical_ones_once(monkeypatch):
    calls, read_ops = [], assemble.read_ops
    monkeypatch.setattr(assemble, "read_ops", lambda *a, **k: calls.append(a) or read_ops(*a, **k))
    log = log_of(*[ADD, MULTIPLY] * 5)
    assert all(snapshot.changed for snapshot in log) and not calls
    assert all(snapshot.module for snapshot in log) and len(calls) == 2


@pytest.mark.parametrize(
    "encode", [gzip.compress, lambda data: data.decode().replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_files_as_people_save_them(tmp_path, encode):
    (tmp_path / "log").write_bytes(encode((dump("A", ADD) + dump("B", MULTIPLY)).encode()))
    assert [snapshot.text for snapshot in mlirlab.load_log(tmp_path / "log")] == [ADD, MULTIPLY]


def test_the_text_limit_holds_after_gunzip(tmp_path, monkeypatch):
    (tmp_path / "log.gz").write_bytes(gzip.compress(b" " * 100_000))
    monkeypatch.setattr(mlirlab.limits, "text_bytes", 10_000)
    with pytest.raises(MLIRError, match="text_bytes"):
        mlirlab.load_log(tmp_path / "log.gz")


def test_text_that_is_no_log_is_refused():
    with pytest.raises(MLIRError, match="--mlir-print-ir-after-all"):
        parse_log(ADD)


NESTED = f"""module {{
{function("f", "arith.addf", dead=True)}{CALLER}
module @a {{\n{function("f", "arith.subf", dead=True)}}}
module @b {{\n{function("f", "arith.divf", dead=True)}}}
}}"""


@pytest.mark.parametrize("flag", ["--mlir-print-debuginfo", "--mlir-print-op-generic", "--mlir-disable-threading"])
def test_splicing_ends_where_the_real_pass_manager_did(flag):
    pipeline = "--pass-pipeline=builtin.module(symbol-dce,func.func(cse),builtin.module(func.func(canonicalize,cse)))"
    command = [tool("mlir-opt"), pipeline, "--mlir-print-ir-after-all", flag]
    done = subprocess.run(command, input=NESTED, capture_output=True, text=True, check=True)
    spliced, printed = parse_log(done.stderr)[-1].module, mlirlab.parse(done.stdout)
    assert re.sub(r"%\w+", "%", str(spliced)) == re.sub(r"%\w+", "%", str(printed))


@pytest.mark.parametrize("pipeline", ["cse,canonicalize{top-down=false}", "func.func(cse,canonicalize)", "--cse"])
def test_a_real_compiler_is_run(pipeline):
    log = PassLog(run_tool(tool("mlir-opt"), pipeline, function("f", "arith.addf", dead=True)))
    assert log[0].pass_name == "input" and "CSE" in log[1].pass_name
    assert (log.diff(1).added, log.diff(1).removed) == (0, 1)


def test_what_a_real_compiler_refuses_is_an_error_at_its_line():
    with pytest.raises(MLIRError, match="undeclared SSA value") as refusal:
        run_tool(tool("mlir-opt"), "cse", ADD.replace("%a, %b :", "%a, %c :"))
    assert refusal.value.line == 2


def test_a_missing_tool_says_how_to_install_it(tmp_path):
    with pytest.raises(MLIRError, match="pip install iree-base-compiler"):
        run_tool(str(tmp_path / "iree-opt"), "cse", ADD)


@pytest.mark.skipif(sys.platform != "linux", reason="memory is bounded only on Linux")
@pytest.mark.parametrize(
    ("code", "message"),
    [("time.sleep(60)", "tool_seconds"), ("time.sleep(0.2); bytearray(2**29)", "MemoryError")],
)
def test_a_tool_is_bounded_in_time_and_memory(code, message, tmp_path, monkeypatch):
    script = tmp_path / "iree-compile"
    script.write_text(f"#!{sys.executable} -S\nimport time; {code}")
    script.chmod(0o755)
    monkeypatch.setattr(mlirlab.limits, "tool_seconds", 1 if message == "tool_seconds" else 60)
    monkeypatch.setattr(mlirlab.limits, "tool_bytes", 2**28)
    with pytest.raises(MLIRError, match=message):
        run_tool(str(script), "", ADD)


def test_a_trace_has_the_input_and_a_snapshot_for_each_pass():
    module = mlirlab.parse(function("f", "arith.addf", dead=True))
    log = module.trace("canonicalize,cse")
    assert [snapshot.pass_name for snapshot in log] == ["input", "canonicalize", "cse"]
    assert [snapshot.changed for snapshot in log[1:]] == [True, False]
    assert log[0].module is module and str(log[-1].module) == str(module.apply("canonicalize,cse"))
    assert log[1].module.run("f", 1.0, 2.0) == 3


@pytest.mark.filterwarnings("ignore::mlirlab.MLIRWarning")
def test_damaged_logs_work_or_raise_an_mlir_error(monkeypatch):
    monkeypatch.setenv("MLIRLAB_STATIC", "1")
    rng = random.Random(0)
    words = (dump("A", NESTED) + dump("B", MULTIPLY) + dump("C", CALLER, "Before")).replace("\n", " \n ").split(" ")
    opened = 0
    for _ in range(150):
        damaged = words[: rng.choice([None, rng.randrange(len(words))])]
        for _ in range(3 * bool(damaged)):
            at = rng.randrange(len(damaged))
            damaged[at : at + 1] = rng.choices(words, k=rng.randrange(3)) or [""]
        try:
            log = parse_log(" ".join(damaged).replace(" \n ", "\n"))
        except MLIRError as error:
            assert error.line
            continue
        opened += 1
        assert all(snapshot.module or snapshot.error.line for snapshot in log)
        assert log._repr_mimebundle_()["text/html"]
    assert opened > 100
