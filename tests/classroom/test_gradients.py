"""Rules and sweeps that differ from the model solutions get the grade that they deserve."""

from functools import reduce

import pytest

import mlirlab
from mlirlab.extend import stablehlo as hlo


def _from_operands(op, g, build):
    def power(x, exponent):
        return build(hlo.Pow, x, hlo.constant(build, exponent, x.type))

    def share(*factors):
        return reduce(lambda a, b: build(hlo.Mul, a, b), factors, g)

    match op:
        case hlo.Log(operand=x):
            return (share(power(x, -1)),)
        case hlo.Sqrt(operand=x):
            return (share(hlo.constant(build, 0.5, x.type), build(hlo.Rsqrt, x)),)
    return share(power(op.rhs, -1)), share(build(hlo.Neg, op.lhs), power(op.rhs, -2))


def _recursive_sweep(remembers):
    """It pulls each adjoint from the value's users, and so never asks about an op that is not active."""

    def sweep(ops, result, g, wanted, rule, build):
        shares = {}

        def adjoint(value):
            parts = [g] if value is result else []
            for op in ops:
                if value in op.operands and (above := adjoint(op.result)):
                    if op not in shares or not remembers:
                        shares[op] = rule(op, above, build)
                    parts += [share for operand, share in zip(op.operands, shares[op]) if operand is value]
            return reduce(lambda a, b: build(hlo.Add, a, b), parts) if parts else None

        return [adjoint(value) or hlo.constant(build, 0, value.type) for value in wanted]

    return sweep


@pytest.mark.parametrize(
    ("name", "answer"), [("quotient-rule", _from_operands), ("lean-sweep", _recursive_sweep(remembers=True))]
)
def test_another_right_answer_passes(name, answer):
    grade = mlirlab.grade(name, answer)
    assert grade, grade


@pytest.mark.parametrize(
    ("name", "answer", "feedback"),
    [
        ("lean-sweep", _recursive_sweep(remembers=False), "calls `rule` twice"),
        ("quotient-rule", "x", "expected the function `elementwise_rule` itself"),
        ("quotient-rule", lambda op, g, build: g, "returns `%g`, and not a list with a value for each of `[%x]`"),
        ("quotient-rule", lambda op, g, build: [build(hlo.Mul, g, 2)], "build a constant first"),
        ("quotient-rule", lambda op, g, build: [g] * len(op.operands), "the result is 2.0, not"),
    ],
)
def test_a_wrong_answer_is_explained(name, answer, feedback):
    grade = mlirlab.grade(name, answer)
    assert not grade and feedback in str(grade)
