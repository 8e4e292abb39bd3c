"""Random schedules on random programs keep their answers, bit for bit."""

import numpy as np
import pytest
from oracles import package
from random_schedules import RandomSchedule

import mlirlab


@pytest.mark.filterwarnings("ignore::mlirlab.MLIRWarning")
@pytest.mark.parametrize("seed", range(50))
def test_a_random_schedule_keeps_the_answer(seed):
    case = RandomSchedule(seed)
    expected = case.module.main(*case.arguments)
    whole = case.schedule.apply(case.module)
    assert case.steps and whole.op_counts() == case.scheduled.op_counts()
    for version in (whole, mlirlab.parse(str(whole)).apply("canonicalize,cse")):
        np.testing.assert_equal(version.main(*case.arguments), expected, str(case.schedule))


@pytest.mark.filterwarnings("ignore::mlirlab.MLIRWarning")
@pytest.mark.parametrize("seed", range(50, 80))
def test_a_random_schedule_keeps_the_answer_in_both_engines(seed):
    package("llvmlite")
    case = RandomSchedule(seed)
    expected = case.module.main(*case.arguments)
    for engine in (case.scheduled["main"], case.schedule.attach(case.module)["main"].native()):
        np.testing.assert_equal(engine(*case.arguments), expected, str(case.schedule))
