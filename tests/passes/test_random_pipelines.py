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
    "one-shot-bufferize",
    "to-loops",
    "lower-affine",
    "convert-scf-to-cf",
    "linalg-interchange{order=2,0,1}",
    "tile{sizes=2,3,2,2 order=2,1}",
    "tile{sizes=4,1,2 fuse=true}",
    "tile{sizes=0,2,3 fuse=true forall=true}",
    "tile{sizes=2,2 fuse=true},scf-for-loop-peeling,canonicalize,vectorize,canonicalize",
    "scf-for-loop-peeling",
    "loop-unroll{factor=2}",
    "vectorize",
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


def test_tiled_kernels_keep_the_answer_and_mlir_opt_accepts_the_tiles():
    tiling = "tile{sizes=2,3,2 fuse=true},scf-for-loop-peeling,canonicalize,vectorize,canonicalize"
    for seed in range(30 * ROUNDS):
        outlining = "outline-dispatch-regions," * (seed % 2)
        transformed(seed, f"form-dispatch-regions,{outlining}distribute-workgroups{{sizes=3,2,2,1}},{tiling}")
    # As generics, since mlir-opt 22 crashes on a linalg.transpose of rank 0.
    modules = [transformed(seed, f"{tiling},linalg-generalize-named-ops") for seed in range(30 * ROUNDS)]
    mlir_opt("// -----\n".join(map(str, modules)), "--split-input-file")
