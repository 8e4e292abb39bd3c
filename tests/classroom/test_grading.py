"""The grader itself: kinds of answer, feedback, budgets, and exercises that an instructor defines."""

import os
import re
import signal
import threading
import time
from _thread import interrupt_main
from importlib import import_module

import numpy as np
import pytest
from answers import solution
from paths import ROOT

import mlirlab
from mlirlab import MLIRError, grade
from mlirlab.classroom import FindPipeline, Trial, WriteFunction, WritePattern, no, sample
from mlirlab.classroom.catalogue.trials import with_arguments
from mlirlab.extend import arith

IDENTITY = "func.func @same(%n: index) -> index {\n  return %n : index\n}"
WriteFunction("same", task="", starter=IDENTITY, reference=lambda n: n, seconds=1, megabytes=200)
WritePattern(
    "no-subi",
    task="",
    starter="",
    trials=[Trial("Rewrites", with_arguments("arith.subi", "i32", "%a, %a"), no("arith.subi"))],
    seconds=1,
    megabytes=200,
)


def test_an_answer_comes_in_several_forms():
    module = mlirlab.parse(solution("clamp"))
    assert grade("clamp", module) and grade("clamp", module.clamp)
    assert grade("lower-a-gate", ["inline", "cse", "to-linalg"])
    assert grade("fit-the-cache", np.array([16, 16, 16])) and grade("fit-the-cache", "16x16x16")


@pytest.mark.parametrize(
    "name, answer",
    [
        ("clamp", None),
        ("lower-a-gate", 3),
        ("fit-the-cache", [16, 16]),
        ("fit-the-cache", [16, -1, 16]),
        ("fit-the-cache", [16.5, 16, 16]),
        ("fit-the-cache", "big"),
        ("subtract-self", "x - x"),
    ],
)
def test_the_wrong_kind_of_answer_fails_without_raising(name, answer):
    assert "FAIL Is the right kind of answer: expected" in str(grade(name, answer))


def test_a_misspelled_exercise_is_an_error():
    with pytest.raises(MLIRError, match="did you mean clamp"):
        grade("clmap", "")


def test_the_magic_grades_and_a_later_test_cell_asserts(cell):
    check = "import mlirlab\nresult = mlirlab.grade('clamp')\nassert result.passed, result"
    assert "Passed" in cell("%%mlir --exercise clamp\n" + solution("clamp")).text
    assert cell(check).error is None
    broken = cell("%%mlir --exercise clamp\n" + solution("clamp").replace("%below, %low", "%belw, %low"))
    assert broken.error is None and "line 4, column" in broken.text
    assert "%belw" in str(cell(check).error)


def test_the_magic_takes_a_pipeline_or_sizes_from_its_flags_or_its_body(cell):
    program = str(mlirlab.exercise("fuse-softplus").program)
    assert "Passed" in cell(f"%%mlir --exercise fuse-softplus --passes {solution('fuse-softplus')}{program}").text
    assert "Passed" in cell("%%mlir --exercise fit-the-cache\n16, 16, 16 // a cube").text


def test_feedback_has_the_smallest_failing_input_and_both_answers():
    failed = grade("pairwise-distances", solution("pairwise-distances").replace("yield %next", "yield %square"))
    finding = failed._findings[1]
    a, b = (given.value for given in finding.inputs)
    assert a.shape == b.shape == (1, 2)
    assert finding.difference.expected.value == ((a - b) ** 2).sum()
    assert finding.difference.actual.value == (a - b)[0, 1] ** 2
    assert re.search("Smallest failing input.*Expected.*Actual", failed._repr_html_(), re.DOTALL)


def test_samples_are_seeded_and_awkward():
    first, second = (list(sample("MxNxf32", "Nxi8", extremes=True)(np.random.default_rng(0))) for _ in range(2))
    np.testing.assert_equal(first, second)
    assert all(x.shape[1:] == v.shape for x, v in first)
    assert {(0, 2), (2, 0), (1, 1)} <= {x.shape for x, _ in first} and any(13 in x.shape for x, _ in first)
    assert any(np.isnan(x).any() for x, _ in first) and any(-128 in v for _, v in first)


def test_hints_come_one_at_a_time(capsys):
    exercise = WriteFunction("hinted", task="", starter=IDENTITY, reference=abs, hints=["first", "<second>"])
    exercise.hint()
    assert capsys.readouterr().out == "Hint 1 of 2: first\n"
    exercise.hint()
    assert "<second>" in capsys.readouterr().out
    failed = grade("hinted", IDENTITY)
    html = failed._repr_html_()
    assert "<second>" not in html and "<details open" not in html and "first" not in str(failed)
    assert html.index("&lt;second&gt;") < html.index("</details>"), "the second hint is inside the first"


def test_a_fault_in_an_exercise_passes_nobody():
    WriteFunction("faulty", task="", starter=IDENTITY, reference=lambda n: {}["missing"])
    assert "KeyError" in str(grade("faulty", IDENTITY)) and not grade("faulty")
    WriteFunction("faulty", task="", starter=IDENTITY, reference=abs, inputs=lambda rng: [])
    assert not grade("faulty")


def test_a_pattern_that_raises_gets_its_line_and_what_it_printed(cell):
    source = mlirlab.exercise("subtract-self").cell.replace("return None", "print('saw', op.name)\n    return op.left")
    text = cell(source).text
    assert "AttributeError" in text and "`return op.left`" in text and "saw arith.subi" in text


@pytest.mark.parametrize(
    "body, why",
    [
        ("cf.br ^again\n^again:\ncf.br ^again", "stopped after 1 s"),
        ("%y = call @same(%n) : (index) -> index\nreturn %y : index", "is the recursion endless"),
        ("%m = memref.alloc() : memref<99999x99999x99xf32>\nreturn %n : index", "over the limit"),
        ("%t = arith.constant dense<1> : tensor<99999x99999x99xi64>\nreturn %n : index", "over the limit"),
    ],
)
def test_runaway_ir_fails_and_the_next_answer_is_graded(body, why, cell):
    result = cell(f"%%mlir --exercise same\nfunc.func @same(%n: index) -> index {{\n{body}\n}}")
    assert result.error is None and why in result.text and "smallest failing input" in result.text
    assert grade("same", IDENTITY)


def _stubborn(op, build):
    while True:
        try:
            sum(range(10**15))  # one call into C, which no signal or trace function interrupts
        except BaseException:
            continue


def _hoarding(op, build):
    kept = []
    for _ in range(200):  # bounded, in case the budget should fail
        kept.append(b"x" * 10**7)
        time.sleep(0.005)


def _endless_rewrite(op: arith.SubI, build):
    return build(arith.SubI, op.lhs, op.rhs)


def _exiting(op, build):
    __import__("os")._exit(1)


@pytest.mark.parametrize(
    "pattern, why",
    [
        (_stubborn, "stopped after 1 s"),
        (_hoarding, "over 200 MiB"),
        (lambda op, build: np.ones(2**55), "MemoryError"),
        (lambda op, build: input(), "EOFError"),
        (_endless_rewrite, "does not converge"),
        (_exiting, "crashed"),
    ],
)
def test_a_runaway_pattern_fails_and_the_next_answer_is_graded(pattern, why, monkeypatch):
    monkeypatch.setattr(pattern, "__module__", "__main__")  # as in a notebook
    assert why in str(grade("no-subi", pattern))
    assert grade("same", IDENTITY)


@pytest.fixture
def interruptible():
    """A process that a shell starts in the background ignores interrupts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_an_interrupt_stops_grading_and_leaves_it_usable(interruptible):
    WriteFunction("patient", task="", starter=IDENTITY, reference=abs, seconds=100)
    threading.Timer(0.3, interrupt_main).start()
    with pytest.raises(KeyboardInterrupt) as interrupt:
        grade("patient", IDENTITY.replace("return %n : index", "cf.br ^again\n^again:\ncf.br ^again"))
    (shown,) = interrupt.value._render_traceback_()
    assert "patient was interrupted" in shown
    assert grade("same", IDENTITY)


def test_the_examples_in_the_manual_run():
    manual = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
    variables = {"__name__": "__main__"}
    exec(re.search(r"```python\n(# course\.py.*?)```", manual, re.DOTALL)[1], variables)
    assert grade("relu", re.search(r"```mlir\n%%mlir.*?\n(.*?)```", manual, re.DOTALL)[1])
    assert not grade("relu", mlirlab.exercise("relu").starter)


def test_a_pipeline_that_narrows_the_result_is_compared_with_the_wide_one():
    source = with_arguments("arith.muli", "i64")
    FindPipeline("narrow", task="", source=source, rules=[], inputs=lambda rng: [(2**20, 2**20)])
    assert grade("narrow", "cse") and not grade("narrow", "demote-i64-to-i32")


def test_importing_the_courses_module_is_not_charged_to_the_answer(tmp_path, monkeypatch):
    slow = f"import os, time\nif os.getpid() != {os.getpid()}:\n    time.sleep(3.5)\ndef same(n):\n    return n\n"
    (tmp_path / "slow_course.py").write_text(slow)
    monkeypatch.syspath_prepend(tmp_path)
    assert grade("same", IDENTITY)
    WriteFunction("brisk", task="", starter=IDENTITY, reference=import_module("slow_course").same, seconds=0.5)
    assert grade("brisk", IDENTITY)
