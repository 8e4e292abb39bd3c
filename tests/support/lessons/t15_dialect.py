"""Tutorial 15. The proofs spell out each op's meaning again, and try every level of brightness."""

import re
from itertools import product

import numpy as np
from answers import as_answer
from mutants import Mutant, python_mutants

import mlirlab
from mlirlab.api.module import ir_of
from mlirlab.diagnostics import InternalError
from mlirlab.extend import COMMUTATIVE, PURE, READS, WRITES, apply_patterns

MISTAKES = {
    "op-semantics": ("np.sign(x) * ", "", "not [-2.0, 0.0"),
    "op-verifier": ("self.stride >= 1", "self.stride >= 0", "it should say that the stride is less than 1"),
    "op-traits": ('"peek", READS', '"peek", PURE', "gives [5.0, 5.0], not [5, 6]"),
    "merge-brightens": (" and inner.amount * outer.amount > 0", "", "FAIL Keeps the meaning of other chains"),
    "cancel-inverts": ("amount=-inner.amount", "amount=inner.amount", "the result is"),
}
ARGUED = {
    "op-traits": {
        '@layer.op("bump", COMMUTATIVE)': "An op that names no effect is taken to write, and one operand has one order."
    }
}


def with_swaps(*groups):
    """Python's mutants, and one for each word below the imports that is taken for another of its group."""

    def mutate(text):
        yield from python_mutants(text)
        lines = text.splitlines()
        for (number, line), group in product(enumerate(lines), map(str.split, groups)):
            for found, other in product(re.finditer(r"\w+", line), group):
                if found[0] in group and other != found[0] and "import" not in line:
                    changed = line[: found.start()] + other + line[found.end() :]
                    yield Mutant(changed.strip(), "\n".join([*lines[:number], changed, *lines[number + 1 :]]))

    return mutate


def _parsed(op, given, returned):
    return mlirlab.parse(f"func.func @f(%x: {given}) -> {returned} {{\n%y = {op}\nreturn %y : {returned}\n}}")


def _is_right_shrink(exercise, text):
    as_answer(exercise, text)
    x, type = np.linspace(-9, 9, 145), "tensor<145xf64>"
    for amount in (0.0, 0.5, 3.0):
        expected = [max(one - amount, 0) if one > 0 else min(one + amount, 0) for one in x]
        if _parsed(f"layer.shrink %x by {amount} : {type}", type, type).f(x).tolist() != expected:
            return False
    return True


def _is_right_pool(exercise, text):
    as_answer(exercise, text)
    x = np.array([3, -1, 4, 1, -5, 9])
    for shape, window, stride, count in product(
        ["1x", "6x", "?x", "", "3x3x"], (-1, 0, 1, 2, 6), (-1, 0, 1, 4), (0, 1, 2, 5, 6, 7)
    ):
        size = int(shape[0]) if re.fullmatch(r"\dx", shape) else 0
        starts = [start for start in range(size) if stride > 0 and start % stride == 0 and start + window <= size]
        expected = [max(x[start : start + window]) for start in starts if window > 0]
        given, returned = f"tensor<{shape}i64>", f"tensor<{count}xi64>"
        try:
            module = _parsed(f"layer.pool %x window {window} stride {stride} : {given} -> {returned}", given, returned)
        except mlirlab.MLIRError as error:
            if isinstance(error, InternalError) or 0 < count == len(expected):
                return False
        else:
            if not expected or module.f(x[:size]).tolist() != expected:
                return False
    return True


def _has_the_traits(exercise, text):
    """The task fixes the rest of the cell, so any other change must leave these numbers."""
    midpoint, excess, peek, bump = as_answer(exercise, text)
    if (midpoint.traits, excess.traits, peek.traits, bump.traits) != (PURE | COMMUTATIVE, PURE, READS, WRITES):
        return False
    pairs = list(product((-3.0, 0.0, 0.25, 8.0), repeat=2))
    return all(midpoint.semantics(None)(a, b) == (a + b) / 2 for a, b in pairs)


def after_steps(steps):
    """What becomes of each of the 256 levels. A step is an amount, or "invert"."""
    levels = np.arange(256)
    for step in steps:
        levels = 255 - levels if step == "invert" else np.clip(levels + step, 0, 255)
    return levels


def text_of_steps(steps):
    ops = [f"invert %v{k}" if step == "invert" else f"brighten %v{k} by {step}" for k, step in enumerate(steps)]
    lines = [f"%v{k + 1} = pixel.{op} : i8" for k, op in enumerate(ops)]
    return "\n".join(["func.func @f(%v0: i8) -> i8 {", *lines, f"return %v{len(steps)} : i8", "}"])


def _rewritten_steps(patterns, steps):
    root = ir_of(mlirlab.parse(text_of_steps(steps))).clone()
    apply_patterns(root, patterns)
    mlirlab.parse(str(mlirlab.Module(root)))
    (end,) = (op for op in root.walk() if op.name == "func.return")
    found, op = [], end.operands[0].defining_op
    while op:
        found.insert(0, {"pixel.invert": "invert", "pixel.brighten": getattr(op, "amount", None)}[op.name])
        op = op.input.defining_op
    return found


def _is_right_merging(exercise, text):
    for steps in product((-255, -254, -100, -2, -1, 0, 1, 2, 100, 254, 255, "invert"), repeat=2):
        found = _rewritten_steps([as_answer(exercise, text)], steps)
        must_merge = "invert" not in steps and steps[0] * steps[1] > 0
        if (must_merge and len(found) > 1) or (after_steps(found) != after_steps(steps)).any():
            return False
    return True


def _is_right_cancelling(exercise, text):
    for steps in product(("invert", 7, -250), repeat=4):
        found = _rewritten_steps(as_answer(exercise, text), steps)
        if found.count("invert") > 1 or (after_steps(found) != after_steps(steps)).any():
            return False
    return True


METHODS = {
    "op-semantics": (with_swaps("maximum minimum", "abs sign"), _is_right_shrink),
    "op-verifier": (with_swaps("window stride", "max min"), _is_right_pool),
    "op-traits": (with_swaps("PURE READS WRITES COMMUTATIVE"), _has_the_traits),
    "merge-brightens": (with_swaps("min max"), _is_right_merging),
    "cancel-inverts": (with_swaps("Invert Brighten"), _is_right_cancelling),
}
