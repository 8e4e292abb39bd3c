"""`WriteAnalysis`, set as an instructor would."""

import pytest

import mlirlab
from mlirlab.classroom import WriteAnalysis
from mlirlab.classroom.catalogue.trials import with_constant
from mlirlab.extend import ForwardAnalysis, Liveness, arith, number_of

GOAL = """
func.func @clip(%x: i32) -> i32 {
  %five = arith.constant 5 : i32
  %y = arith.maxsi %x, %five : i32
  return %y : i32
}"""
BRANCH = """
func.func @f(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %negative = arith.cmpi slt, %x, %zero : i32
  cf.cond_br %negative, ^yes, ^no(%x : i32)
^yes:
  %one = arith.constant 1 : i32
  return %one : i32
^no(%rest: i32):
  return %rest : i32
}"""
LEAST = -(2**31)


def programs(rng):
    yield from (with_constant(f"arith.{op}", n, "i32") for op in ("maxsi", "addi") for n in rng.integers(1, 9, 2))
    yield BRANCH
    yield with_constant("arith.divsi", 0, "i32")


def define(name="at-least", **changes):
    """The fact n means "at least n"."""
    options = {"holds": lambda fact, value: value >= fact, "programs": programs, "goals": {GOAL: {"%y": 0}}}
    return WriteAnalysis(name, task="", starter="class AtLeast: ...", **options | changes)


class AtLeast(ForwardAnalysis):
    def unknown(self, value):
        return LEAST

    def join(self, first, second):
        return min(first, second)

    def transfer(self, op, operands):
        if isinstance(op, arith.Constant):
            return [int(number_of(op.result))]
        return [max(operands)] if isinstance(op, arith.MaxSI) else None


def feedback(**methods):
    define(implies=lambda found, wanted: found >= wanted)
    return str(mlirlab.grade("at-least", type("Changed", (AtLeast,), methods)))


def test_a_class_or_an_instance_passes_with_a_fact_that_implies_the_goal():
    assert feedback().startswith("Passed") and mlirlab.grade("at-least", AtLeast())


def test_without_implies_the_fact_must_be_the_very_one():
    define()
    assert "it finds `5` for `%y`, but should find `0`" in str(mlirlab.grade("at-least", AtLeast))


def test_knowing_nothing_is_sound_and_fails():
    text = feedback(transfer=lambda self, op, operands: None)
    assert "ok   Is sound" in text and "FAIL Is precise enough on `@clip`" in text


def test_a_constant_that_overflows_as_a_numpy_integer_gets_a_hint():
    def transfer(self, op, operands):
        return [number_of(op.result) % 2**32] if isinstance(op, arith.Constant) else None

    assert "with `int(...)` first" in feedback(transfer=transfer)


def test_a_rule_that_forgets_wrap_around_is_shown_the_run():
    def transfer(self, op, operands):
        return [sum(operands)] if isinstance(op, arith.AddI) else AtLeast.transfer(self, op, operands)

    text = feedback(transfer=transfer)
    assert "FAIL Is sound" in text and "smallest failing input" in text
    assert "`arith.addi`, where `%x` is 214748364" in text


def test_a_wrong_top_is_blamed_on_the_argument():
    assert "it finds `0` for `%x`, but in one run its value is -" in feedback(unknown=lambda self, value: 0)


def test_code_that_is_wrongly_found_never_to_run_is_unsound():
    assert "the code of `%one` never runs" in feedback(constant=lambda self, fact, value: False)


def test_a_goal_cannot_be_recognised_by_its_names():
    assert "FAIL Is precise" in feedback(
        transfer=lambda self, op, _: [0] if op.results and op.result.name == "y" else None
    )


def test_slips_are_explained():
    assert "none of the task's facts" in feedback(unknown=lambda self, value: "any", transfer=lambda *_: None)
    assert "ZeroDivisionError" in feedback(transfer=lambda *_: 1 / 0)
    assert "derives from `ForwardAnalysis`" in str(mlirlab.grade("at-least", Liveness))


def test_an_exercise_that_would_pass_anything_is_refused():
    with pytest.raises(ValueError, match="knows nothing would pass"):
        define(goals={})
    define(goals={GOAL: {"%z": 0}})
    assert "a goal has no value named %z" in str(mlirlab.grade("at-least", AtLeast))
    define(programs=lambda rng: [])
    assert "every answer would pass" in str(mlirlab.grade("at-least", AtLeast))


def test_the_prompt_states_the_goals():
    assert "Here it must find `0` for `%y`:" in define().prompt and "arith.maxsi" in define().prompt
