"""What MLIR allows, though few compilers print it: tensors of vectors, `i0`, and a minus apart from its number."""

import numpy as np
import pytest

import mlirlab

VECTOR = "vector<3xf32>"
PAIR = f"tensor<2x{VECTOR}>"
VECTORS = f"""
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %a = arith.constant dense<[1.0, 2.0, 3.0]> : {VECTOR}
    %b = arith.constant dense<[4.0, 5.0, 6.0]> : {VECTOR}
    %t = tensor.from_elements %a, %b : {PAIR}
"""
A, B = [1, 2, 3], [4, 5, 6]


def result_of(lines, type):
    module = mlirlab.parse(f"func.func @main() -> {type} {{\n{lines}\nreturn %r : {type}\n}}")
    return np.asarray(mlirlab.parse(str(module)).main()).tolist()


@pytest.mark.parametrize(
    "lines, type, expected",
    [
        (f"%r = tensor.from_elements %b, %a : {PAIR}", PAIR, [B, A]),
        (f"%r = tensor.splat %b : {PAIR}", PAIR, [B, B]),
        (f"%r = tensor.extract %t[%c1] : {PAIR}", VECTOR, B),
        (f"%e = tensor.empty(%c1) : tensor<?x{VECTOR}>\n%r = tensor.dim %e, %c0 : tensor<?x{VECTOR}>", "index", 1),
        (
            f"""%e = tensor.empty() : {PAIR}
                %half = tensor.insert %b into %e[%c0] : {PAIR}
                %r = tensor.insert %a into %half[%c1] : {PAIR}""",
            PAIR,
            [B, A],
        ),
        (
            f"""%u = tensor.insert %b into %t[%c0] : {PAIR}
                %old = tensor.extract %u[%c1] : {PAIR}
                %v = tensor.insert %a into %u[%c1] : {PAIR}
                %r = tensor.insert %old into %v[%c0] : {PAIR}""",
            PAIR,
            [B, A],
        ),
    ],
)
def test_a_tensor_may_hold_vectors(lines, type, expected):
    assert result_of(VECTORS + lines, type) == expected


def test_an_empty_tensor_of_vectors_is_undefined():
    with pytest.warns(mlirlab.MLIRWarning, match="undefined"):
        assert np.shape(result_of(f"%r = tensor.empty() : {PAIR}", PAIR)) == (2, 3)


@pytest.mark.parametrize(
    "line, message",
    [
        (f"%r = tensor.rank %t : {PAIR}", "tensor.rank: it cannot run on .* whose elements are vectors"),
        (f"%r = tensor.dim %t, %c1 : {PAIR}", r"there is no dimension 1 in the shape \[2\]"),
    ],
)
def test_the_axes_of_the_vectors_are_never_taken_for_the_tensors(line, message):
    with pytest.raises(mlirlab.MLIRError, match=message):
        result_of(VECTORS + line, "index")


@pytest.mark.parametrize("extension", ["extsi", "extui"])
@pytest.mark.parametrize("op", ["addi", "muli", "xori", "maxsi", "minui"])
def test_an_integer_of_no_bits_is_zero(op, extension):
    lines = f"""
        %seven = arith.constant 7 : i8
        %a = arith.trunci %seven : i8 to i0
        %b = arith.constant 0 : i0
        %c = arith.{op} %a, %b : i0
        %r = arith.{extension} %c : i0 to i8"""
    assert result_of(lines, "i8") == 0


def test_one_does_not_fit_in_no_bits():
    with pytest.raises(mlirlab.MLIRError, match="1 does not fit in i0"):
        result_of("%r = arith.constant 1 : i0", "i0")


@pytest.mark.parametrize(
    "lines, type, expected",
    [
        ("%r = arith.constant - 1 : i32", "i32", -1),
        ("%r = arith.constant -  1.5 : f32", "f32", -1.5),
        ("%r = arith.constant dense<[- 1, 2]> : tensor<2xi32>", "tensor<2xi32>", [-1, 2]),
        ("%r = index.constant - 3", "index", -3),
        ("%c = index.constant 5\n%r = affine.apply affine_map<(d) -> (d - 1)>(%c)", "index", 4),
        (
            """%zero = index.constant 0
               %r = affine.for %i = - 3 to - 1 iter_args(%sum = %zero) -> index {
                 %next = index.add %sum, %i
                 affine.yield %next : index
               }""",
            "index",
            -5,
        ),
    ],
)
def test_a_minus_may_stand_apart_from_its_number(lines, type, expected):
    assert result_of(lines, type) == expected
