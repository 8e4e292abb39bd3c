"""No pipeline changes the answer of a random linalg program. To cover a new pass, add it to PASSES."""

import os
import random
import warnings

import numpy as np
import pytest
from oracles import mlir_opt
from random_programs import RandomProgram

import mlirlab

PASSES = [
    "canonicalize",
    "cse",
    "loop-invariant-code-motion",
    "convert-elementwise-to-linalg",
    "linalg-generalize-named-ops",
    "linalg-fold-unit-extent-dims",
    "linalg-fuse-elementwise-ops",
    "form-dispatch-regions",
    "form-dispatch-regions,outline-dispatch-regions",
    "linalg-interchange{order=1,0}",
    "linalg-interchange{order=2,0,1}",
]
ROUNDS = int(os.environ.get("MLIRLAB_RANDOM_ROUNDS", 1))  # raise it to search for longer


def answers(module, arguments):
    results = module.run("main", *arguments)
    return [np.asarray(result).tolist() for result in (results if isinstance(results, tuple) else [results])]


def transformed(seed, pipeline):
    """The program after the pipeline, which must give the same answers without a warning."""
    program = RandomProgram(seed)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", mlirlab.MLIRWarning)
            module = mlirlab.parse(program.text)
            after = module.apply(pipeline)
            assert answers(after, program.arguments) == answers(module, program.arguments)
    except Exception as error:
        error.add_note(f"seed {seed}, pipeline {pipeline}\n{program.text}")
        raise
    return after


@pytest.mark.parametrize("name", PASSES)
def test_each_pass_keeps_the_answer(name):
    for seed in range(20 * ROUNDS):
        transformed(seed, name)


def test_random_pipelines_keep_the_answer():
    for seed in range(80 * ROUNDS):
        choose = random.Random(seed)
        transformed(seed, ",".join(choose.choices(PASSES, k=choose.randint(2, 6))))


def test_fusion_keeps_the_answer_and_mlir_opt_accepts_it():
    pipelines = ["linalg-fuse-elementwise-ops", "linalg-fold-unit-extent-dims,linalg-fuse-elementwise-ops"]
    modules = [transformed(seed, pipelines[seed % 2]) for seed in range(150 * ROUNDS)]
    mlir_opt("// -----\n".join(map(str, modules)), "--split-input-file")
