"""A student's slip gets a plain hint, and none of Python's words about mlirlab's own insides."""

import re

import pytest
from answers import first_failure, solution

import mlirlab
from mlirlab.classroom import Grade

INTERNALS = re.compile(r"Traceback|has no len|not iterable|object has no attribute|object is not|unhashable|\.py\b")


def feedback(line, annotation=": arith.SubI"):
    exercise = mlirlab.exercise("subtract-self")
    source = f"from mlirlab.extend import *\n@pattern\ndef answer(op{annotation}, build):\n    {line}"
    return str(Grade(exercise, [first_failure(exercise, source)]))


@pytest.mark.parametrize(
    "line, hint",
    [
        ("return 0", "arith.constant"),
        ("return True", "a value"),
        ("return False", "None"),
        ("return [0]", "a value"),
        ("return 'arith.constant 0 : i32'", "a value"),
        ("return arith.Constant", "a value"),
        ("return arith.constant(build, 0, 'i32')", "the type of a value"),
        ("return build(arith.ExtSI, op.lhs, type='i64')", "the type of a value"),
        ("return arith.constant(0, op.result.type)", "arith.constant(build, "),
        ("return arith.constant(build, 0, op.result)", ".type"),
        ("return arith.constant(build, 0)", "arith.constant(build, 3, value.type)"),
        ("return build(arith.Constant, 0)", "arith.constant(build, "),
        ("return build(arith.MulI, op.lhs, 0)", "build a constant first"),
    ],
)
def test_a_misuse_of_mlirlab(line, hint):
    said = feedback(line)
    assert hint in said and not INTERNALS.search(said), said


@pytest.mark.parametrize(
    "line, hint",
    [
        ("return number_of(op.rhs) > 0", "unless the value is a constant"),
        ("return op.lhs - op.rhs", "a value is not a number"),
        ("return build.constant(0)", "arith.constant(build, "),
        ("return op.left", "`lhs`, `rhs`"),
        ("return op.lhs.value", "`number_of(value)` reads a constant"),
        ("return op.lhs.owner.lhs", "is a block"),
        ("return build(arith.Subi, op.lhs, op.rhs)", "did you mean SubI"),
        ("return arith.constant(build, -inf, f32)", 'float("inf")'),
    ],
)
def test_a_mistake_in_the_students_own_python(line, hint):
    assert hint in feedback(line)


def test_a_pattern_that_does_not_say_which_ops_it_wants():
    assert "An annotation" in feedback("return op.lhs", annotation="")


@pytest.mark.parametrize("spelling", ["-inf", "-Infinity", "-INF"])
def test_minus_infinity_as_a_word(spelling):
    grade = mlirlab.grade("row-max", solution("row-max").replace("0xFF800000", spelling))
    assert not grade and "0xFF800000" in str(grade)
