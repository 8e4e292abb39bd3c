"""What makes a real compiler's log manageable: shared constants, side modules, groups, and checks of what changed."""

import gzip
import re
import tracemalloc

import numpy as np
import pytest
from pass_logs import CALLER, dump, function, log_of

import mlirlab
from mlirlab import MLIRError, parse_log
from mlirlab.api.log import model_of
from mlirlab.cli import main
from mlirlab.ir import attributes
from mlirlab.logs import assemble
from mlirlab.logs import log as logs
from mlirlab.views.logs.static import static_html

ADD, SUBTRACT = function("f", "arith.addf"), function("f", "arith.subf")
WEIGHTS = np.arange(5000, dtype=np.float32)


def weighted(weights=WEIGHTS, dead=0):
    type = f"tensor<{weights.size}xf32>"
    return f"""func.func @main(%x: {type}) -> {type} {{
  %unused = arith.constant {dead} : i32
  %w = arith.constant dense<"0x{weights.tobytes().hex().upper()}"> : {type}
  %y = arith.mulf %x, %w : {type}
  return %y : {type}
}}
"""


def module(*members):
    return f"module {{\n{''.join(members)}}}\n"


def test_a_long_constant_is_whole_for_users_and_decoded_once(monkeypatch):
    decoded, from_bytes = [], attributes.from_bytes
    monkeypatch.setattr(attributes, "from_bytes", lambda *given: decoded.append(1) or from_bytes(*given))
    log = log_of(*(weighted(dead=k) for k in range(5)))
    assert log.check().verdict == "same" and len(decoded) == 1
    assert log[3].text == weighted(dead=3)
    assert np.array_equal(mlirlab.parse(str(log[3].module)).run("main", np.ones(5000)), WEIGHTS)


def test_one_byte_in_the_middle_of_a_constant_is_a_change(tmp_path):
    log = log_of(weighted(), weighted(np.where(WEIGHTS == 2500, -WEIGHTS, WEIGHTS)))
    check = log.check("main", np.ones(5000), reproducer=tmp_path)
    assert (log.diff(1).added, check.worst.index) == (1, (2500,))
    assert mlirlab.load(tmp_path / "after.mlir").run("main", np.ones(5000))[2500] == -2500


def test_a_constant_in_an_unknown_op_or_a_string_is_printed_whole():
    digits = '"0x' + "AB" * 300 + '"'
    text = f"module attributes {{a.b = {digits}}} {{\n  my.data @d = #my.blob<{digits}>\n}}\n"
    assert str(log_of(text)[0].module).count(digits) == 2


@pytest.mark.parametrize("block", [7, 64, 1000])
def test_where_blocks_end_does_not_matter(monkeypatch, block):
    text = "preamble\n" + dump("A", weighted()) + dump("B", ADD.replace("%a, %b :", "%a, %c :"))
    monkeypatch.setattr(logs, "_BLOCK", block)
    log = parse_log(text.replace("\n", "\r\n"))
    assert [snapshot.text for snapshot in log] == [weighted(), ADD.replace("%a, %b :", "%a, %c :")]
    assert "%c" in text.split("\n")[log[1].error.line - 1]


def test_a_log_takes_far_less_memory_than_its_text(tmp_path):
    path = tmp_path / "passes.log"
    path.write_text("".join(dump("A", weighted(dead=k)) for k in range(1000)))
    tracemalloc.start()
    log = mlirlab.load_log(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(log) == 1000 and peak < path.stat().st_size / 4


def test_a_log_has_a_limit_of_its_own(tmp_path, monkeypatch):
    (tmp_path / "log.gz").write_bytes(gzip.compress(dump("A", ADD).encode() * 1000))
    monkeypatch.setattr(mlirlab.limits, "text_bytes", 10_000)
    assert len(mlirlab.load_log(tmp_path / "log.gz")) == 1000
    monkeypatch.setattr(mlirlab.limits, "log_bytes", 50_000)
    with pytest.raises(MLIRError, match="log_bytes"):
        mlirlab.load_log(tmp_path / "log.gz")


def test_a_check_parses_only_what_changed(monkeypatch):
    texts, read_ops = [], assemble.read_ops
    monkeypatch.setattr(assemble, "read_ops", lambda text, *a, **k: texts.append(text) or read_ops(text, *a, **k))
    versions = [ADD.replace("%0", f"%v{k}") for k in range(10)]
    log = log_of(*(module(CALLER, version) for version in versions), SUBTRACT)
    assert log.check().first_divergence == 10
    assert sum("@main" in text for text in texts) <= 3 and all(any(f"%v{k}" in t for t in texts) for k in range(10))


def test_a_caller_that_did_not_change_is_verified_against_its_new_callee():
    check = log_of(module(CALLER, ADD), module(CALLER, ADD.replace("%0", "%1")), ADD.replace("f32", "f64")).check()
    assert check.verdict == "inconclusive" and "does not parse or verify" in str(check)


def test_an_error_in_a_function_that_did_not_change_names_the_line_of_its_own_dump():
    failing = function("g", "my.op")
    calling = CALLER.replace("@f", "@g")
    text = "".join(dump("P", module(caller, ADD, failing)) for caller in (CALLER, CALLER.replace("%0", "%1"), calling))
    line = int(re.match(r"line (\d+)", parse_log(text).check().marks[2].reason)[1])
    assert line == max(number for number, found in enumerate(text.split("\n"), 1) if "my.op" in found)


DEVICE = "util.global private @device : i32\n"
SIDE = [
    module(function("jit_eval", "arith.mulf")),
    module(DEVICE, function("jit_eval", "arith.divf")),
    ADD.replace("@f", "@jit_eval"),
]


def with_side_module(last):
    return [module(DEVICE, CALLER, ADD), *SIDE, last]


@pytest.mark.parametrize("last", [module(DEVICE, CALLER, SUBTRACT), SUBTRACT])
def test_the_program_is_spliced_around_a_side_module(last):
    log = log_of(*with_side_module(last))
    assert (log.diff(4).added, log.diff(4).removed) == (1, 1)
    assert log[4].module.run("main", 5.0, 3.0) == 2 and log[3].module.run("jit_eval", 5.0, 3.0) == 8
    check = log.check()
    assert check.first_divergence == 4 and "1 same, 1 different" in str(check) and "may also lie" not in str(check)


def test_a_before_dump_blames_the_pass_that_compiled_the_side_module():
    assert log_of(*with_side_module(SUBTRACT), when="Before").check().pass_name == "P0"


def test_a_side_module_is_folded_until_it_is_asked_for(tmp_path, capsys):
    path = tmp_path / "log"
    path.write_text("".join(dump(f"P{k}", text) for k, text in enumerate(with_side_module(SUBTRACT))))
    main(["log", str(path)])
    listed = capsys.readouterr().out
    assert "2 snapshots, 1 with changes, and 3 dumps of side modules" in listed and "P2" not in listed
    main(["log", str(path), "--range", "1:4"])
    assert "P2" in capsys.readouterr().out
    assert "jit_eval" not in static_html(model_of(mlirlab.load_log(path)))


OTHER = function("g", "arith.addf")
BOTH = CALLER.replace("  return %0", "  %1 = call @g(%0, %b) : (f32, f32) -> f32\n  return %1")
TWO_FAULTS = [
    module(BOTH, ADD, OTHER),
    function("g", "arith.addf", dead=True),
    SUBTRACT,
    OTHER,
    function("g", "arith.mulf"),
]


def statuses(check):
    return [mark.status for mark in check.marks]


def test_a_check_stops_at_the_first_divergence_if_asked():
    assert statuses(log_of(*TWO_FAULTS).check(stop_at_first=True)) == [
        "same",
        "same",
        "different",
        "skipped",
        "skipped",
    ]


@pytest.mark.parametrize("start, stop, blamed", [(0, 2, None), (2, 3, 2), (3, 4, None), (3, 99, 4)])
def test_a_range_finds_only_the_faults_in_it(start, stop, blamed):
    check = log_of(*TWO_FAULTS).check(snapshots=range(start, stop))
    assert (check.first_divergence, check.verdict) == (blamed, "different" if blamed else "same")


def test_a_function_is_not_blamed_for_the_fault_of_another():
    assert log_of(*TWO_FAULTS).check(function="f").first_divergence == 2
    assert log_of(*TWO_FAULTS).check(function="@g").first_divergence == 4
    check = log_of(*TWO_FAULTS[:4]).check(function="g")
    assert check.verdict == "inconclusive" and "by snapshot 2, in a pass that was not asked for" in str(check)


@pytest.mark.parametrize("flags", [["--range=9:"], ["--range=3"], ["--range=a:b"], ["--range=3:1"], ["--function=h"]])
def test_a_part_that_is_not_there_is_an_error(tmp_path, capsys, flags):
    (tmp_path / "log").write_text("".join(dump("P", text) for text in TWO_FAULTS))
    assert main(["log", str(tmp_path / "log"), "--check", *flags]) == 2
    assert "error:" in capsys.readouterr().err


def test_the_snapshots_after_one_that_is_cut_off_are_checked():
    assert statuses(log_of(ADD, ADD[:50], ADD).check()) == ["same", "not runnable", "same"]
