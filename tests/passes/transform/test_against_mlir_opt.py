"""Schedules of the kinds in MLIR's tutorial leave the structure that mlir-opt leaves, and keep their answers."""

import numpy as np
import pytest
from oracles import mlir_opt
from schedule_cases import CASES
from structures import structure

import mlirlab
from mlirlab.runtime.random_inputs import random_arguments

PIPELINE = "transform-interpreter,canonicalize,cse"


@pytest.fixture(scope="module")
def left_by_mlir_opt():
    flags = [f"--{name}" for name in PIPELINE.split(",")]
    printed = mlir_opt("\n// -----\n".join(CASES.values()), "--split-input-file", *flags)
    return dict(zip(CASES, printed.split("// -----"), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_the_structure_is_that_of_mlir_opt(name, left_by_mlir_opt):
    assert structure(mlirlab.parse(CASES[name]).apply(PIPELINE)) == structure(mlirlab.parse(left_by_mlir_opt[name]))


@pytest.mark.parametrize("name", CASES)
def test_the_answer_stays(name):
    module = mlirlab.parse(CASES[name])
    outcomes = []
    for version in (module, module.apply("transform-interpreter"), module.apply(PIPELINE)):
        arguments = random_arguments(module._function("f"), 1)
        results = mlirlab.parse(str(version)).f(*arguments)
        outcomes.append(arguments[-1] if results is None else results)
    for outcome in outcomes[1:]:
        np.testing.assert_allclose(outcome, outcomes[0], rtol=1e-4, atol=1e-5)


def test_mlir_opt_accepts_what_the_steps_leave():
    left = [str(mlirlab.parse(text).apply("transform-interpreter")) for text in CASES.values()]
    assert mlir_opt("\n// -----\n".join(left), "--split-input-file").count("func.func @f") == len(CASES)
