import pytest

import mlirlab
from mlirlab.lit import require_file_passes, run_test

PROGRAM = """func.func @f(%a: i32) -> i32 {
  %x = arith.muli %a, %a : i32
  %y = arith.muli %a, %a : i32
  %z = arith.addi %x, %y : i32
  return %z : i32
}
"""
CHECKS = """// CHECK-LABEL: func.func @f
// CHECK: %[[X:.*]] = arith.muli
// CHECK-NOT: arith.muli
// CHECK: arith.addi %[[X]], %[[X]]
"""


@pytest.mark.parametrize(
    "command",
    [
        "mlir-opt %s --cse | FileCheck %s",
        'mlir-opt %s -tile="sizes=2,2 fuse=true" -cse 2>&1 | filecheck %s',
        "mlir-opt --pass-pipeline='builtin.module(func.func(cse))' %s | mlir-opt | FileCheck %s",
        "iree-opt %s \\\n// RUN:   --cse -o - |FileCheck %s --enable-var-scope",
    ],
)
def test_run_lines(cell, command):
    done = cell(f"%%mlir --check\n// RUN: {command}\n{CHECKS}{PROGRAM}")
    assert done.error is None and done.text.startswith("✓ PASS: 4 checks") and done.text.count("\n") == 0


def test_a_failed_check_fails_the_cell_at_its_line(cell):
    done = cell(f"%%mlir --check\n// RUN: mlir-opt %s | FileCheck %s\n{CHECKS}{PROGRAM}")
    assert done.error.line == 6 and "FAIL" in done.html


def test_an_excluded_line_is_pointed_at():
    (outcome,) = run_test(f"// CHECK-NOT: arith.addi\n{PROGRAM}")
    assert outcome.failure.line == 1 and "arith.addi" in outcome.output.split("\n")[outcome.stopped_at - 1]


def test_each_run_line_has_its_own_prefixes():
    text = """// RUN: mlir-opt %s | FileCheck %s --check-prefix=BEFORE
    // RUN: mlir-opt %s --cse | FileCheck %s --check-prefixes BEFORE,OTHER --allow-unused-prefixes
    // BEFORE-COUNT-2: arith.muli
    """
    assert [outcome.failure is None for outcome in run_test(text + PROGRAM)] == [True, False]


def test_split_input():
    text = "// RUN: mlir-opt %s --split-input-file --cse | FileCheck %s\n" + f"{CHECKS}{PROGRAM}// -----\n" * 2
    assert [outcome[2:4] for outcome in run_test(text)] == [(8, None)]
    with pytest.raises(mlirlab.MLIRError) as caught:
        list(run_test(text + "func.func @g() { return %none : i32 }"))
    assert caught.value.line == text.count("\n") + 1


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("touch made | FileCheck %s", "never given to a shell"),
        ("mlir-opt %s > made | FileCheck %s", "expected a flag"),
        ("mlir-opt %s -o made | FileCheck %s", "no pass named o"),
        ("mlir-opt %s --csee | FileCheck %s", "did you mean cse"),
        ("mlir-opt %s --cse", "must end with"),
        ("mlir-opt %s '--cse | FileCheck %s", "never closed"),
        ("mlir-opt %s | FileCheck %s --check-prefix=NONE", "no // NONE: line"),
    ],
)
def test_a_bad_run_line(command, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mlirlab.MLIRError, match=message) as caught:
        list(run_test(f"\n// RUN: {command}\n{CHECKS}{PROGRAM}"))
    assert caught.value.line == 2 and not list(tmp_path.iterdir())


@pytest.mark.parametrize("pattern", ["{{(}}", "[[UNSET]]", "{{never closed", ""])
def test_a_bad_pattern_fails_without_a_traceback(cell, pattern):
    assert isinstance(cell(f"%%mlir --check\n// CHECK: {pattern}\n{PROGRAM}").error, mlirlab.MLIRError)


def test_an_unused_prefix_is_a_warning():
    with pytest.warns(mlirlab.MLIRWarning, match="no // OTHER: line"):
        list(run_test(f"// RUN: mlir-opt %s --cse | FileCheck %s --check-prefixes=CHECK,OTHER\n{CHECKS}{PROGRAM}"))


def test_a_failure_says_what_the_variables_held_and_what_came_closest():
    (outcome,) = run_test(f"// CHECK: %[[X:.*]] = arith.muli\n// CHECK: arith.addi %[[X]], %[[X]]\n{PROGRAM}")
    assert outcome.failure.line == 2 and 'X is "x"' in str(outcome.failure)
    assert "arith.addi" in outcome.output.split("\n")[outcome.stopped_at - 1]


DIAGNOSED = """// RUN: mlir-opt %s -split-input-file -verify-diagnostics -inline
func.func @f() -> i32 {
  // expected-error @+1 {{%none is not defined}}
  return %none : i32
}
// -----
func.func @f() {
  // expected-remark-re @below {{@{{[a-z]+}} is recursive}}
  call @f() : () -> ()
  return
}
"""


def test_expected_diagnostics():
    assert [outcome[2:4] for outcome in run_test(DIAGNOSED)] == [(2, None)]


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("@+1", "@+2", 3, "was not reported at line 5"),
        ("%none is", "%some is", 3, "there was this error"),
        ("expected-error", "expected-warning", 3, "was not reported"),
        ("expected-error", "nothing", 4, "unexpected error"),
        ("expected-remark-re", "nothing", 9, "unexpected remark"),
        (" -inline", "", 8, "was not reported"),
    ],
)
def test_a_diagnostic_that_differs_fails(old, new, line, message):
    (outcome,) = run_test(DIAGNOSED.replace(old, new))
    assert outcome.failure.line == line and message in str(outcome.failure)


def test_a_file_that_fails_raises_with_its_output(tmp_path):
    (tmp_path / "t.mlir").write_text(CHECKS + PROGRAM)
    with pytest.raises(mlirlab.MLIRError, match=r"(?s)t\.mlir:4.*func\.func @f"):
        require_file_passes(tmp_path / "t.mlir")
