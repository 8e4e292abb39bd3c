"""What a user's evaluator returns is held to the op's result types."""

import numpy as np
import pytest

from mlirlab.extend import PURE, Dialect, MLIRError, Op, Operand, Result, Results, parse

loose = Dialect("loose")


def program(evaluator, literal, of_type, result_field=Result):
    members = {"__annotations__": {"input": Operand, "output": result_field}, "semantics": lambda self: evaluator}
    loose.op("it", PURE)(type("It", (Op,), members))
    return parse(f"""
        func.func @f() -> {of_type} {{
          %c = arith.constant {literal} : {of_type}
          %r = "loose.it"(%c) : ({of_type}) -> {of_type}
          return %r : {of_type}
        }}""")


@pytest.mark.parametrize(
    ("evaluator", "literal", "of_type", "expected"),
    [
        (lambda x: int(x) * 3, "100", "i8", np.int8(44)),
        (lambda x: x * 3, "3", "i4", np.int8(-7)),
        (lambda x: int(x) << 64, "1", "i128", 2**64),
        (lambda x: float(x) / 3, "1.0", "f32", np.float32(1 / 3)),
        (np.cumsum, "dense<100>", "tensor<2xi8>", np.int8([100, -56])),
    ],
)
def test_a_run_and_a_fold_agree_on_the_result_type(evaluator, literal, of_type, expected):
    module = program(evaluator, literal, of_type)
    for found in (module.f(), module.apply("canonicalize").f()):
        assert type(found) is type(expected) and np.array_equal(found, expected)


@pytest.mark.parametrize(
    ("evaluator", "field", "complaint"),
    [
        (lambda x: None, Result, "returned None, which is no tensor<2xf32>"),
        (lambda x: np.zeros(3), Result, r"returned the shape \[3\]"),
        (lambda x: x, Results, "a list of 1 value"),
        (3, Result, "must return the function"),
    ],
)
def test_what_cannot_be_the_result_is_an_error_at_the_op(evaluator, field, complaint):
    with pytest.raises(MLIRError, match=f"loose.it: .*{complaint}") as caught:
        program(evaluator, "dense<1.0>", "tensor<2xf32>", field).f()
    assert caught.value.line == 4
