"""Every exercise of the catalogue can be passed, and is not passed by its starter, a likely mistake or a dodge."""

from collections import Counter

import pytest
from answers import MISTAKES, SOLUTIONS, as_answer, solution
from oracles import packages_needed_by

import mlirlab
from mlirlab.classroom import catalogue
from mlirlab.classroom.exercises import DIFFICULTIES

EXERCISES = catalogue.everything()
each = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda exercise: exercise.name)


def test_each_tutorial_has_a_few_from_easy_to_hard():
    for number in catalogue.TUTORIALS:
        levels = [DIFFICULTIES.index(exercise.difficulty) for exercise in catalogue.for_tutorial(number)]
        assert len(levels) >= (4 if number > 12 else 3) and levels == sorted(levels) and levels[0] == 0
    names = sorted(exercise.name for exercise in EXERCISES)
    assert names == sorted(MISTAKES) == sorted(path.stem for path in SOLUTIONS.glob("*.*"))
    assert len(names) >= 100 and len(Counter(map(type, EXERCISES))) >= 5


@each
def test_the_model_solution_passes(exercise):
    grade = mlirlab.grade(exercise.name, as_answer(exercise, solution(exercise.name)))
    assert grade.passed, grade


@each
def test_the_starter_cell_shows_feedback_and_does_not_raise(exercise, cell):
    packages_needed_by(exercise.cell)
    result = cell(exercise.cell)
    assert result.error is None
    assert f"Not yet: {exercise.title}" in result.text and "Can be graded" not in result.text
    assert "Hint 2 of" in mlirlab.grade(exercise.name)._repr_html_()
    assert solution(exercise.name).strip() not in exercise.cell + exercise.prompt + result.text


@each
def test_a_plausible_mistake_fails_and_is_explained(exercise):
    right, wrong, explanation = MISTAKES[exercise.name]
    assert right in solution(exercise.name)
    grade = mlirlab.grade(exercise.name, as_answer(exercise, solution(exercise.name).replace(right, wrong)))
    assert not grade.passed and explanation in str(grade)


def test_a_constant_that_suits_the_reported_input_fails_on_the_next():
    def returning(number):
        head = "func.func @multiply_add(%a: f32, %x: f32, %b: f32) -> f32"
        return mlirlab.grade("multiply-add", f"{head} {{\n%y = arith.constant {number} : f32\nreturn %y : f32\n}}")

    expected = returning(1234.5)._findings[-1].difference.expected.value
    assert not returning(float(expected))


def test_a_rule_is_not_met_by_dead_code_or_by_a_function_that_is_never_called():
    loop = "%unused = scf.for %i = %zero to %n step %one iter_args(%s = %zero) -> (i32) : i32 { scf.yield %i : i32 }"
    constants = "%zero = arith.constant 0 : i32\n%one = arith.constant 1 : i32"
    closed_form = f"""
    func.func @decoy(%n: i32) -> i32 {{ {constants}\n{loop}\nreturn %unused : i32 }}
    func.func @sum_of_squares(%n: i32) -> i32 {{
      {constants}
      {loop}
      %six = arith.constant 6 : i32
      %m = arith.maxsi %n, %zero : i32
      %next = arith.addi %m, %one : i32
      %odd = arith.addi %m, %next : i32
      %pair = arith.muli %m, %next : i32
      %triple = arith.muli %pair, %odd : i32
      %y = arith.divsi %triple, %six : i32
      return %y : i32
    }}"""
    feedback = str(mlirlab.grade("sum-of-squares", closed_form))
    assert "ok   Gives the right answers" in feedback and "FAIL Uses `scf.for`" in feedback


def test_a_count_is_not_dodged_by_calling_a_helper_twice():
    squares = "".join(f"%x{2 * n} = call @times(%x{n}, %x{n}) : (f64, f64) -> f64\n" for n in (1, 2, 4))
    products = "".join(
        f"%x{n + k} = call @times(%x{n}, %x{k}) : (f64, f64) -> f64\n" for n, k in ((8, 4), (12, 2), (14, 1))
    )
    text = "func.func @times(%a: f64, %b: f64) -> f64 {\n%y = arith.mulf %a, %b : f64\nreturn %y : f64\n}\n"
    text += f"func.func @power15(%x1: f64) -> f64 {{\n{squares}{products}return %x15 : f64\n}}"
    assert "found 6 `arith.mulf`" in str(mlirlab.grade("fifteenth-power", text))


def test_the_signature_and_the_name_must_stay():
    assert "FAIL Keeps the signature" in str(mlirlab.grade("clamp", solution("clamp").replace("i32", "i64")))
    assert "no function @clamp" in str(mlirlab.grade("clamp", solution("clamp").replace("@clamp", "@mine")))


def test_a_kernel_may_not_write_to_its_input():
    scribbling = solution("mask-the-tail").replace(
        "tt.return", "tt.store %from, %y, %mask : tensor<4x!tt.ptr<f32>>\ntt.return"
    )
    assert "%x after the call" in str(mlirlab.grade("mask-the-tail", scribbling))


@pytest.mark.parametrize("guard", ["", " and right.broadcast_dimensions"], ids=["scalar", "matrix"])
def test_a_pattern_may_not_take_every_broadcast_for_a_bias(guard):
    careless = solution("sink-through-add").replace(
        "in right.broadcast_dimensions", "in [right.broadcast_dimensions[0]]"
    )
    careless = careless.replace("BroadcastInDim):", f"BroadcastInDim){guard}:")
    grade = mlirlab.grade("sink-through-add", as_answer(mlirlab.exercise("sink-through-add"), careless))
    assert "FAIL Keeps the meaning of other sums" in str(grade)
