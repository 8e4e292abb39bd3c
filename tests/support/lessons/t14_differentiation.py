"""A surviving rule or sweep must build ops that give what the model's give, on other ops and programs."""

import re
from functools import cache

import numpy as np
from answers import as_answer, solution
from mutants import Mutant, python_mutants

import mlirlab
from mlirlab.api.module import Module, ir_of
from mlirlab.extend import Builder
from mlirlab.extend import stablehlo as hlo

MISTAKES = {
    "quotient-rule": ("build(hlo.Add, op.result, op.result)", "op.result", "FAIL The rule for `sqrt`"),
    "stretch-rule": ("build(hlo.Reshape, summed, type=op.operand.type)", "summed", "`%x` is a `tensor<1xf64>`, but"),
    "moving-rules": ("op.permutation.index(d)", "op.permutation[d]", "FAIL The rule for `transpose`"),
    "maximum-rule": ("spread(each)", "spread(g)", "FAIL Ties"),
    "lean-sweep": ("op.result in active and ", "op.operands and ", "on no path from `[%x]` to the result"),
}

_SLIPS = [
    (r"hlo\.Add", "hlo.Mul"),
    (r"hlo\.Add", "hlo.Max"),
    (r"hlo\.Div", "hlo.Mul"),
    (r"hlo\.Mul", "hlo.Div"),
    (r"hlo\.Neg", "hlo.Abs"),
    (r"hlo\.Neg", "hlo.Copy"),
    (r"op\.result", "g"),
    (r"op\.operand\b", "op.result"),
    (r"op\.start_indices", "op.limit_indices"),
    (r"(?<=, )g(?=, )", "op.result"),
    (r"not in", "in"),
    (r'"EQ"', '"GE"'),
    (r'"EQ"', '"LE"'),
    (r"any\(", "all("),
    (r"(?<=for value in )wanted", "sorted(wanted, key=str)"),
]


def _mutants(text):
    yield from python_mutants(text)
    for right, wrong in _SLIPS:
        for found in re.finditer(right, text):
            yield Mutant(f"{found[0]} -> {wrong}", text[: found.start()] + wrong + text[found.end() :])


def _shape(rng):
    return tuple(rng.integers(2, 6, rng.integers(2, 5)))


def _elementwise(rng):
    function = rng.choice([lambda x, y: np.log(x), lambda x, y: np.sqrt(x), lambda x, y: x / y])
    return function, list(rng.normal(0, 3, (2, *_shape(rng))))


def _stretch(rng):
    shape = _shape(rng)
    return lambda x: np.broadcast_to(x, shape), [np.ones([rng.choice([1, size]) for size in shape[1:]])]


def _move(rng):
    shape = _shape(rng)
    window = tuple(slice(rng.integers(1, size), None, rng.integers(1, 4)) for size in shape)
    function = rng.choice([lambda x: x.ravel(), lambda x: np.moveaxis(x, 0, -1), lambda x: x[window]])
    return function, [np.ones(shape)]


def _maximum(rng):
    shape = _shape(rng)
    axes = tuple(rng.permutation(len(shape))[: rng.integers(1, 3)])
    return lambda x: x.max(axes), [rng.integers(-3, 3, shape).astype(float)]


def _program(rng):
    steps = [(rng.choice([np.add, np.multiply]), *rng.integers(3 + step, size=2)) for step in range(7)]

    def function(*values):
        for ufunc, first, second in steps:
            values += (ufunc(values[first], values[second]),)
        return values[-1]

    return function, list(rng.normal(0, 1, (3, 4)))


_DOMAINS = {
    "quotient-rule": _elementwise,
    "stretch-rule": _stretch,
    "moving-rules": _move,
    "maximum-rule": _maximum,
    "lean-sweep": _program,
}


@cache
def _corpus(name):
    rng = np.random.default_rng(2718)
    draws = [_DOMAINS[name](rng) for _ in range(25)]
    return [(mlirlab.from_numpy(function, *arguments), arguments) for function, arguments in draws]


def _gradients(exercise, answer, module, arguments):
    """With the positions of the ops that a sweep asks about, as its last array."""
    root = ir_of(module).clone()
    [function] = root.body.entry.ops
    *ops, end = function.body.entry.ops
    build, result, asked = Builder.before(end), end.operands[0], []
    g = hlo.constant(build, np.random.default_rng(2718).normal(size=result.type.shape), result.type)

    def rule(op, g, build):
        asked.append(ops.index(op))
        return [g, g] if isinstance(op, hlo.Add) else [build(hlo.Mul, g, op.rhs), build(hlo.Mul, g, op.lhs)]

    is_sweep = exercise.name == "lean-sweep"
    values = answer(ops, result, g, function.body.args[1::-1], rule, build) if is_sweep else answer(ops[-1], g, build)
    end.update(values=[g, *values])
    function.change_signature(results=[value.type for value in end.operands])
    return [*Module(root).main(*arguments), np.sort(asked)]


def _is_right(exercise, text):
    answers = [as_answer(exercise, written) for written in (text, solution(exercise.name))]
    for module, arguments in _corpus(exercise.name):
        for found, expected in zip(*(_gradients(exercise, each, module, arguments) for each in answers), strict=True):
            if np.shape(found) != np.shape(expected) or not np.allclose(found, expected, equal_nan=True):
                return False
    return True


METHODS = dict.fromkeys(_DOMAINS, (_mutants, _is_right))
