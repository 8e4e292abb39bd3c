"""`WriteLowering`, set as an instructor would: on a dialect that is declared in a module of the course."""

import sys

import pytest
from answers import first_failure, solution

import mlirlab

COURSE = '''
from mlirlab.classroom import Trial, WriteLowering
from mlirlab.extend import PURE, Dialect, Op, Operand, Result, Type, TypeConverter, f32

turns = Dialect("turns")

@turns.dataclass_type("angle")
class Angle(Type):
    pass

@turns.op("from_degrees", PURE)
class FromDegrees(Op):
    syntax = "$input attr-dict : type($input)"
    input: Operand
    result: Result[Angle]

    def infer(self):
        return Angle()

    def semantics(self):
        return lambda degrees: {"degrees": degrees}

@turns.op("to_turns", PURE)
class ToTurns(Op):
    syntax = "$input attr-dict : type($input)"
    input: Operand[Angle]
    result: Result

    def infer(self):
        return f32

    def semantics(self):
        return lambda angle: angle["degrees"] / 360

SOURCE = """func.func @f(%x: f32) -> f32 {
  %angle = turns.from_degrees %x : f32
  %y = turns.to_turns %angle : !turns.angle
  return %y : f32
}"""
options = dict(task="", starter="patterns = []", variable="patterns", dialect=__name__)
types = TypeConverter(lambda type: f32 if isinstance(type, Angle) else None)
WriteLowering("angles", illegal="turns.*", types=types, trials=[Trial("Lowers it", SOURCE)], **options)
WriteLowering("misspelt", illegal="truns.*", trials=[Trial("Lowers it", SOURCE)], **options)
'''

ANSWER = """
import mlirlab
import turns_course
from mlirlab.extend import *

@conversion_pattern
def lower_from(op: turns_course.FromDegrees, build):
    return op.input

@conversion_pattern
def lower_to(op: turns_course.ToTurns, build):
    return build(arith.DivF, build.converted(op.input), arith.constant(build, 360, f32))

print(mlirlab.grade("angles", [lower_from, lower_to]))
"""


@pytest.fixture(scope="module", autouse=True)
def _course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    (folder / "turns_course.py").write_text(COURSE)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield
    del sys.modules["turns_course"]


def test_a_right_lowering_passes(cell):
    assert "Passed" in cell(ANSWER).text


@pytest.mark.parametrize(
    ("right", "wrong", "feedback"),
    [
        ("360", "180", "the result is"),
        ("[lower_from, lower_to]", "[lower_from]", "turns.to_turns: it is illegal"),
        ("[lower_from, lower_to]", "[lower_from]", "none of the patterns is for ToTurns"),
        ("return op.input", "return build(arith.ExtF, op.input, type=f64)", "a cast from f64 to !turns.angle is left"),
        ("return op.input", "return op", "that did not make it legal"),
        ("build.converted(op.input)", "op.input", "!turns.angle"),
        ("build.converted(op.input)", "op.input", "%angle still has its old type; build.converted"),
        ('grade("angles"', 'grade("misspelt"', "this trial has no illegal op"),
    ],
)
def test_a_wrong_one_is_explained(cell, right, wrong, feedback):
    text = cell(ANSWER.replace(right, wrong)).text
    assert "Not yet" in text and feedback in text


def test_a_signature_that_is_left_points_to_the_pattern_for_it():
    source = solution("lower-colours").replace(", convert_signatures]", "]")
    error = first_failure(mlirlab.exercise("lower-colours"), source).error
    assert "func.func" in error.message and "add convert_signatures" in error.hint


def test_a_cell_that_takes_the_name_of_an_op_does_not_change_what_the_trials_mean(cell):
    redeclared = """
@Dialect("turns").dataclass_type("angle")
class Other(Type):
    pass

@Dialect("turns").op("to_turns")
class Halved(turns_course.ToTurns):
    def semantics(self):
        return lambda angle: angle["degrees"] / 180
"""
    answer = ANSWER.replace("\nprint(", f"{redeclared}\nprint(")
    assert "Passed" in cell(answer).text
    assert "the result is" in cell(answer.replace("360", "180")).text


def test_the_prompt_speaks_of_other_trials_only_if_there_are_some(cell):
    cell("import turns_course")
    assert "It is tried on this function:" in mlirlab.exercise("angles").prompt
    assert "It is tried on this function, and others:" in mlirlab.exercise("lower-invert").prompt
