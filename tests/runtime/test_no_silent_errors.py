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


TO_TENSOR = "\n%r = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>"
BRANCH = "{stablehlo.return %a : tensor<?xf32>}"


@pytest.mark.parametrize(
    "kind, claim",
    [
        ("tensor", "%r = builtin.unrealized_conversion_cast %a : tensor<?xf32> to tensor<4xf32>"),
        ("tensor", "%r = iree_encoding.unset_encoding %a : tensor<?xf32> -> tensor<4xf32>"),
        ("tensor", '%r = "arith.negf"(%a) : (tensor<?xf32>) -> tensor<4xf32>'),
        ("tensor", "%r = linalg.copy ins(%a : tensor<?xf32>) outs(%a : tensor<?xf32>) -> tensor<4xf32>"),
        ("tensor", f'%r = "stablehlo.if"(%true) ({BRANCH}, {BRANCH}) : (tensor<i1>) -> tensor<4xf32>'),
        ("tensor", "%m = bufferization.to_buffer %a : tensor<?xf32> to memref<4xf32>" + TO_TENSOR),
        ("memref", "%m = bufferization.clone %a : memref<?xf32> to memref<4xf32>" + TO_TENSOR),
        ("memref", "%m = memref.collapse_shape %a [[0]] : memref<?xf32> into memref<4xf32>" + TO_TENSOR),
        ("memref", "%r = bufferization.to_tensor %a : memref<?xf32> to tensor<4xf32>"),
    ],
)
def test_a_size_that_only_a_result_type_states_is_checked(kind, claim):
    signature = f"(%a: {kind}<?xf32>, %b: tensor<4xf32>, %true: tensor<i1>) -> tensor<4xf32>"
    body = f"{claim}\n%sum = arith.addf %r, %b : tensor<4xf32>\nreturn %sum : tensor<4xf32>"
    assert run(signature, body, floats(0, 0, 0, 0), floats(1, 2, 3, 4), True).tolist() == [1, 2, 3, 4]
    with pytest.raises(mlirlab.MLIRError, match=r"the result has the shape \[1\]"):
        run(signature, body, floats(0), floats(1, 2, 3, 4), True)


def test_unranked_tensors_do_not_broadcast():
    body = "%r = arith.addf %a, %b : tensor<*xf32>\nreturn"
    with pytest.raises(mlirlab.MLIRError, match="must have one shape"):
        run("(%a: tensor<*xf32>, %b: tensor<*xf32>)", body, np.float32(1), floats(1, 2))


def test_shapes_of_two_ranks_have_no_maximum():
    body = "%r = shape.max %a, %b : tensor<?xindex>, tensor<?xindex> -> tensor<?xindex>\nreturn"
    with pytest.raises(mlirlab.MLIRError, match="must have one rank"):
        run("(%a: tensor<?xindex>, %b: tensor<?xindex>)", body, [3], [1, 5])


def test_the_permutations_of_an_old_copy_are_not_ignored():
    body = "linalg.copy(%a, %a) {inputPermutation = affine_map<(i, j) -> (j, i)>} : memref<2x2xf32>, memref<2x2xf32>"
    with pytest.raises(mlirlab.MLIRError, match="inputPermutation"):
        run("(%a: memref<2x2xf32>)", f"{body}\nreturn", floats([1, 2], [3, 4]))


@pytest.mark.parametrize(
    "read",
    [
        "vector.load %m[%c0] : memref<4xf32>, vector<2xf32>",
        "vector.gather %m[%c0] [%steps], %mask, %pad"
        " : memref<4xf32>, vector<2xi32>, vector<2xi1>, vector<2xf32> into vector<2xf32>",
        "memref.load %whole[] : memref<vector<4xf32>>",
        "vector.transfer_read %whole[], %row : memref<vector<4xf32>>, vector<4xf32>",
    ],
)
def test_a_vector_is_not_read_from_a_freed_buffer(read):
    body = f"""
    %c0 = arith.constant 0 : index
    %steps = arith.constant dense<0> : vector<2xi32>
    %mask = arith.constant dense<true> : vector<2xi1>
    %pad = arith.constant dense<0.0> : vector<2xf32>
    %row = arith.constant dense<0.0> : vector<4xf32>
    %m = memref.alloc() : memref<4xf32>
    %whole = vector.type_cast %m : memref<4xf32> to memref<vector<4xf32>>
    memref.dealloc %m : memref<4xf32>
    %v = {read}
    return"""
    with pytest.raises(mlirlab.MLIRError, match="already been freed"):
        run("()", body)


@pytest.mark.parametrize("x, expected", [(3e9, 2**31 - 1), (-3e9, -(2**31)), (np.nan, 0), (2.5, 2), (-3.5, -4)])
def test_libdevice_saturates_a_float_that_becomes_an_integer(x, expected):
    body = '%y = tt.extern_elementwise %x {symbol = "__nv_float2int_rn"} : (f32) -> i32\nreturn %y : i32'
    assert run("(%x: f32) -> i32", body, x) == expected


def test_a_comparison_type_must_fit_the_elements():
    body = "%y = stablehlo.compare LT, %a, %b, UNSIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>\nreturn"
    with pytest.raises(mlirlab.MLIRError, match="UNSIGNED does not fit i32"):
        run("(%a: tensor<i32>, %b: tensor<i32>)", body, -1, 1)


def test_causal_attention_hides_later_keys():
    type = "tensor<1x3x2xf32>"
    body = f"""
    %y = tm_tensor.attention {{is_causal = true}} ins(%x, %x, %x : {type}, {type}, {type}) outs(%x : {type}) -> {type}
    return %y : {type}"""
    x = np.random.default_rng(0).normal(size=(1, 3, 2)).astype(np.float32)
    weights = np.tril(np.exp(x @ x.mT / np.sqrt(2)))
    expected = weights / weights.sum(-1, keepdims=True) @ x
    np.testing.assert_allclose(run(f"(%x: {type}) -> {type}", body, x), expected, rtol=1e-5)


def test_the_index_of_a_score_is_not_taken_for_zero():
    type = "tensor<1x2x2xf32>"
    body = f"""
    %y = iree_linalg_ext.attention ins(%x, %x, %x : {type}, {type}, {type}) outs(%x : {type}) {{
    ^bb0(%score: f32):
      %row = iree_linalg_ext.index 1 : index
      iree_linalg_ext.yield %score : f32
    }} -> {type}
    return"""
    with pytest.raises(mlirlab.MLIRError, match="only in the body of a custom_op"):
        run(f"(%x: {type})", body, floats([[1, 0], [0, 1]]))


def test_a_while_loop_checks_the_sizes_of_what_it_carries():
    body = """
    %r:2 = stablehlo.while(%x = %b, %again = %true) : tensor<2xf32>, tensor<i1>
    cond {
      stablehlo.return %again : tensor<i1>
    } do {
      %sum = stablehlo.add %x, %b : tensor<2xf32>
      %go = stablehlo.reduce(%sum init: %zero) applies stablehlo.add across dimensions = [0]
        : (tensor<2xf32>, tensor<f32>) -> tensor<f32>
      %positive = stablehlo.compare GT, %go, %zero : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %next = "stablehlo.if"(%positive) ({stablehlo.return %a : tensor<?xf32>}, {stablehlo.return %b : tensor<2xf32>})
        : (tensor<i1>) -> tensor<?xf32>
      stablehlo.return %next, %positive : tensor<?xf32>, tensor<i1>
    }
    return"""
    signature = "(%a: tensor<?xf32>, %b: tensor<2xf32>, %true: tensor<i1>, %zero: tensor<f32>)"
    with pytest.raises(mlirlab.MLIRError, match=r"the shape is \[1\]"):
        run(signature, body, floats(-9), floats(1, 2), True, 0)


def test_the_sizes_of_unset_encoding_are_not_ignored():
    body = "%r = iree_encoding.unset_encoding %a : tensor<?xf32> -> tensor<?xf32>{%n}\nreturn"
    with pytest.raises(mlirlab.MLIRError, match=r"expected the shape \[2\], found \[3\]"):
        run("(%a: tensor<?xf32>, %n: index)", body, floats(1, 2, 3), 2)


@pytest.mark.parametrize("type", ["i1", "si1", "ui1"])
def test_a_set_bit_prints_as_one_whatever_its_sign(type, capsys):
    """As mlir-runner 22 does."""
    body = f"""
    %bits = arith.constant dense<[true, false]> : vector<2xi1>
    %v = vector.bitcast %bits : vector<2xi1> to vector<2x{type}>
    vector.print %v : vector<2x{type}>
    %true = arith.constant true
    %x = builtin.unrealized_conversion_cast %true : i1 to {type}
    vector.print %x : {type}
    return"""
    run("()", body)
    assert capsys.readouterr().out == "( 1, 0 )\n1\n"
