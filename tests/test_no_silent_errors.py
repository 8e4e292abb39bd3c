"""Programs that a careless reading would run to a wrong number. Each gets the right one, or an error."""

import warnings

import numpy as np
import pytest

import mlirlab
from mlirlab.diagnostics import MLIRWarning


def run(signature, body, *arguments):
    return mlirlab.parse(f"func.func @f{signature} {{\n{body}\n}}").run("f", *arguments)


def floats(*values):
    return np.array(values, np.float32)


def updated(attributes, type, old, new):
    cell = np.array(old, np.float32 if type == "f32" else np.int32)
    body = f'%old = "memref.atomic_rmw"(%v, %m) {attributes} : ({type}, memref<{type}>) -> {type}\nreturn'
    run(f"(%m: memref<{type}>, %v: {type})", body, cell, new)
    return cell


@pytest.mark.parametrize(
    "attributes, type, expected",
    [("<{kind = 12 : i64}>", "f32", 15), ("<{kind = 12 : i64}>", "i32", 1), ("{kind = 4 : i64}", "i32", 5)],
)
def test_the_type_tells_which_release_numbered_an_atomic_kind(attributes, type, expected):
    with warnings.catch_warnings(action="error"):
        assert updated(attributes, type, 3, 5) == expected


@pytest.mark.parametrize("attributes, expected", [("{kind = 9 : i64}", 15), ("<{kind = 9 : i64}>", 3)])
def test_an_atomic_kind_with_two_readings_warns(attributes, expected):
    with pytest.warns(MLIRWarning, match="minnumf in LLVM 22, but was mulf"):
        assert updated(attributes, "f32", 3, 5) == expected


def test_an_old_affine_parallel_multiplies():
    body = """
    %two = arith.constant 2 : i32
    %r = "affine.parallel"() ({
    ^bb0(%i: index):
      "affine.yield"(%two) : (i32) -> ()
    }) {lowerBoundsGroups = dense<1> : tensor<1xi32>, lowerBoundsMap = affine_map<() -> (0)>, reductions = [10],
        steps = [1], upperBoundsGroups = dense<1> : tensor<1xi32>, upperBoundsMap = affine_map<() -> (3)>} : () -> i32
    return %r : i32"""
    with pytest.warns(MLIRWarning, match="read as muli"):
        assert run("() -> i32", body) == 8


def test_a_number_is_no_word_of_an_enum_that_mlir_stores_as_words():
    body = '%r = "vector.reduction"(%v) {kind = 1 : i32} : (vector<2xf32>) -> f32\nreturn %r : f32'
    with pytest.raises(mlirlab.MLIRError, match="expected one of add"):
        run("(%v: vector<2xf32>) -> f32", body, floats(3, 5))
