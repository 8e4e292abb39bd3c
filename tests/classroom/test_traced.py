"""Exercises whose answer is traced: what they say of each way to go wrong, and that other right answers pass."""

import numpy as np
import pytest

import mlirlab
from mlirlab.classroom import WriteNumPy, at_most, exactly, sample
from mlirlab.classroom.exercises import REGISTERED


@pytest.fixture
def define():
    def define(**options):
        defaults = {"reference": lambda x: x + x, "inputs": sample("Nxf32", sizes=(1, 2, 9), calls=1)}
        WriteNumPy("twice", task="Double it.", starter="def twice(x):\n    return x", **defaults | options)
        return lambda answer: mlirlab.grade("twice", answer)

    yield define
    del REGISTERED["twice"]


def test_a_refusal_quotes_the_line_of_the_cell(cell):
    shown = cell(mlirlab.exercise("trace-a-branch").cell).text
    assert "given `float32[1]`, it fails" in shown and "line 6, column 8" in shown
    assert "if np.abs(e) <= 1:" in shown and "ipython-input" not in shown


def test_a_slip_in_a_helper_quotes_the_cell_that_defined_it(cell):
    cell("def helper(e):\n    return e * scael")
    shown = cell('import mlirlab\nmlirlab.grade("trace-a-branch", lambda e: helper(e))').text
    assert "NameError" in shown and "2 |     return e * scael" in shown


@pytest.mark.parametrize(
    ("answer", "feedback"),
    [
        (3, "expected the function `twice` itself"),
        (lambda x: None, "does the function lack a return?"),
        (lambda: 1, "takes 0 positional arguments"),
        (lambda x: exit(), "SystemExit"),
        (lambda x: x.reshape(1) * 2, "given `float32[2]`, it fails"),
        (lambda x: x * np.float64(2), "it returns float64, not float32"),
        (lambda x: (x + x, x), "it returns (float32, float32), not float32"),
        (lambda x: {"y": x + x}, "it returns {y: float32}, not float32"),
        (lambda x: (x + x).sum(), "has shape [], not [1]"),
        (lambda x: (x + x)[::-1], "tensor<2xf32>"),
    ],
)
def test_a_wrong_answer_is_explained(define, answer, feedback):
    grade = define()(answer)
    assert not grade and feedback in str(grade)


def test_several_results_may_come_in_a_list(define):
    grade = define(reference=lambda x: (x + x, x > 0))
    assert grade(lambda x: [2 * x, x > 0])
    assert "result 1" in str(grade(lambda x: (2 * x, x < 0)))


def test_rules_see_the_largest_input_after_the_passes(define):
    def by_loop(x):
        return np.stack([each + each for each in x])

    assert "found 9 `stablehlo.add`" in str(define(rules=[at_most(1, "stablehlo.add")])(by_loop))
    assert define(rules=[exactly(1, "linalg.generic")], then="to-linalg")(lambda x: x + x)


def test_no_inputs_is_not_a_pass(define):
    assert "every answer would pass" in str(define(inputs=lambda rng: [])(lambda x: x))


def _softmax_by_masking_twice(x, lengths):
    real = lengths.reshape(-1, 1) > np.arange(x.shape[-1])
    top = np.where(real, x, x[:, :1]).max(-1)[:, None]
    e = np.where(real, np.exp(x - top), 0)
    return e / e.sum(-1)[:, None]


def _smooth_by_rolling(x):
    is_end = np.isin(np.arange(len(x)), [0, len(x) - 1])
    return np.where(is_end, x, 0.25 * np.roll(x, 1) + 0.5 * x + 0.25 * np.roll(x, -1))


def _smooth_by_padding(x):
    return x + np.pad(x[2:] - 2 * x[1:-1] + x[:-2], 1) / 4


def _scores_by_einsum(q, k):
    distance = np.abs(np.subtract.outer(np.arange(len(q), dtype=q.dtype), np.arange(len(k), dtype=q.dtype)))
    return np.einsum("id,jd->ij", q / np.float32(np.sqrt(q.shape[1])), k) - 0.25 * distance


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("trace-a-branch", lambda e: np.clip(e, -1, 1) ** 2 / 2 + np.maximum(abs(e) - 1, 0)),
        ("stay-in-float32", _scores_by_einsum),
        ("smooth-without-writes", _smooth_by_rolling),
        ("smooth-without-writes", _smooth_by_padding),
        ("padded-softmax", _softmax_by_masking_twice),
    ],
)
def test_another_right_answer_passes(name, answer):
    grade = mlirlab.grade(name, answer)
    assert grade, grade


def test_the_expected_result_is_labelled_with_its_own_shape(define):
    shown = define()(lambda x: (x + x).sum())._repr_html_()
    expected, actual = shown.split("Expected")[1].split("Actual")
    assert "1xf32" in expected and "1xf32" not in actual
