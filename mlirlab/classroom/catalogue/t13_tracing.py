"""NumPy code that a tracer can follow, and a tracer."""

import operator
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import cast

import numpy as np

from mlirlab.api.module import Module, ir_of
from mlirlab.classroom import Requirement, WriteNumPy, WritePython, at_most, sample
from mlirlab.classroom.rules import none_of
from mlirlab.ir import Op, element_of, f64


def _errors(rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
    yield from sample("Nxf32", sizes=(1, 2, 7), calls=12)(rng)
    yield [np.linspace(-3, 3, 120, dtype=np.float32).reshape(4, 30)]


def _huber(error: np.ndarray) -> np.ndarray:
    size = np.abs(error)
    capped = np.minimum(size, 1)
    return capped * (size - capped / 2)


def _scores(q: np.ndarray, k: np.ndarray) -> np.ndarray:
    rows, columns = np.indices((len(q), len(k)))
    return (q @ k.T / np.sqrt(q.shape[1]) - np.abs(rows - columns) / 4).astype(np.float32)


def _in_float64(module: Module) -> list[Op]:
    return [op for op in ir_of(module).walk() if any(element_of(result.type) == f64 for result in op.results)]


def _smooth(x: np.ndarray) -> np.ndarray:
    y = x.copy()
    for i in range(1, len(x) - 1):
        y[i] = (x[i - 1] + 2 * x[i] + x[i + 1]) / 4
    return y


def _padded_rows(rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
    for rows, width in ((1, 1), (1, 3), (3, 3), (4, 9)):
        for padding in (0, 3000, np.nan, np.inf):
            for centre in (0, 1000, -1000, -1e30):
                lengths = rng.integers(1, width + 1, rows)
                x = rng.integers(-3, 4, (rows, width)) + centre * (1 + np.arange(rows))[:, None]
                yield [np.where(np.arange(width) < lengths[:, None], x, padding).astype(np.float32), lengths]


def _padded_softmax(x: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    y = np.zeros_like(x)
    for row, length in enumerate(lengths):
        e = np.exp(x[row, :length] - x[row, :length].max())
        y[row, :length] = e / e.sum()
    return y


_Trace = Callable[..., object]
_Ops = Sequence[tuple[str, object, object]]
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


class _WrongTrace(Exception):
    """Its message tells the student why."""


def _traced(trace: _Trace, formula: str) -> tuple[_Ops, str]:
    match returned := trace(eval(f"lambda x, y: {formula}"), "x", "y"):
        case [[*ops], str(result)] if all(isinstance(op, tuple) and len(op) == 3 for op in ops):
            return cast(_Ops, ops), result
    raise _WrongTrace(f"`trace` returns `{returned!r:.80}`, and not a list of ops and a name")


def _replayed(ops: _Ops, result: str, arguments: dict[str, Fraction]) -> Fraction:
    values = dict(arguments)

    def value_of(operand: object) -> Fraction:
        if isinstance(operand, int | float):
            return Fraction(operand)
        if not isinstance(operand, str):
            raise _WrongTrace(f"an operand is a {type(operand).__name__}, and not a name or a number")
        if operand not in values:
            raise _WrongTrace(f"`{operand}` is used, but is not defined before that in `{ops}`")
        return values[operand]

    for position, (symbol, lhs, rhs) in enumerate(ops):
        if symbol not in _OPERATORS:
            raise _WrongTrace(f"`{symbol!r}` is none of `+`, `-`, `*` and `/`")
        values[f"%{position}"] = _OPERATORS[symbol](value_of(lhs), value_of(rhs))
    return value_of(result)


def _records(text: str, most_ops: dict[str, int]) -> Requirement[_Trace]:
    """Each formula is replayed on fractions, so that the comparison is exact."""

    def fault(trace: _Trace, rng: np.random.Generator) -> str | None:
        arguments = {name: Fraction(int(rng.integers(100, 999)), 1009) for name in "xy"}
        for formula, most in most_ops.items():
            try:
                ops, result = _traced(trace, formula)
                if _replayed(ops, result, arguments) != eval(formula, dict(arguments)):
                    raise _WrongTrace(f"it records `{ops}` with the result `{result}`, which computes something else")
                if len(ops) > most:
                    raise _WrongTrace(f"it records `{ops}`, which is {len(ops)} ops where {most} will do")
            except _WrongTrace as wrong:
                return f"for `{formula}`, {wrong}"
        return None

    return Requirement(text, fault)


def _follows_a_branch(trace: _Trace, rng: np.random.Generator) -> str | None:
    for condition in ("x", "x - y", "x == 0", "1 != x", "x == y", "x * y > 0", "x <= y"):
        formula = f"x + y if {condition} else x * y"
        try:
            trace(eval(f"lambda x, y: {formula}"), "x", "y")
        except TypeError:
            continue
        return f"`{formula}` is traced with no TypeError, so one side of it is lost"
    return None


EXERCISES = [
    WriteNumPy(
        "trace-a-branch",
        title="A branch on the data",
        difficulty="easy",
        task="The Huber loss of an error `e` is `e * e / 2` where `abs(e) <= 1`, and `abs(e) - 0.5` elsewhere. Rewrite "
        "this function so that it can be traced, and gives the loss of each element of a float32 array.",
        starter="""
            import numpy as np


            def huber(e):
                if np.abs(e) <= 1:
                    return e * e / 2
                return np.abs(e) - 0.5""",
        reference=_huber,
        inputs=_errors,
        hints=[
            "A comparison can be traced: it gives a tensor of `i1`. Only Python's `if` cannot use it.",
            "Compute both sides, and let `np.where(condition, first, second)` choose for each element.",
        ],
    ),
    WriteNumPy(
        "stay-in-float32",
        title="Stay in float32",
        difficulty="easy",
        task="These attention scores favour positions that are near each other. `q` and `k` are float32, yet the "
        "result is float64. Make it float32, with the same values up to rounding, and with no `f64` anywhere in the "
        "IR.",
        starter="""
            import numpy as np


            def scores(q, k):
                distance = np.abs(np.arange(len(q))[:, None] - np.arange(len(k)))
                return q @ k.T / np.sqrt(q.shape[1]) - distance / 4""",
        reference=_scores,
        inputs=sample("MxDxf32", "NxDxf32", sizes=(2, 5), calls=1),
        rules=[none_of("No op gives `f64`", _in_float64)],
        hints=[
            "Look for `stablehlo.convert` in its IR. Two separate things bring in a float64.",
            "`np.sqrt(3)` is a NumPy float64, but `3 ** 0.5` is a Python number, which adapts to the array.",
            "`distance` is a plain array of integers. Give it the right dtype before it meets a tracer.",
        ],
    ),
    WriteNumPy(
        "smooth-without-writes",
        title="No loop, and no writes",
        difficulty="medium",
        task="This blurs a float32 vector of two or more elements, and leaves its two ends as they are. Rewrite it so "
        "that it can be traced, into at most 30 StableHLO ops even for 100 elements.",
        starter="""
            import numpy as np


            def smooth(x):
                y = x.copy()
                for i in range(1, len(x) - 1):
                    y[i] = (x[i - 1] + 2 * x[i] + x[i + 1]) / 4
                return y""",
        reference=_smooth,
        inputs=sample("Nxf32", sizes=(2, 3, 4, 7, 100), calls=1),
        rules=[at_most(30, "stablehlo.*")],
        hints=[
            "Over the whole loop, `x[i - 1]` goes through the slice `x[:-2]`. Which slices are the other two?",
            "Compute the middle all at once, and join the two ends to it with `np.concatenate`.",
        ],
    ),
    WriteNumPy(
        "padded-softmax",
        title="One trace for every length",
        difficulty="medium",
        task="Row `i` of the float32 matrix `x` holds `lengths[i]` scores, at least one, and then padding. Return a "
        "matrix of the same shape, with the softmax of each row's scores and then zeros. The scores are finite, but "
        "may be very large or very negative. The padding may be anything, even NaN.",
        starter="""
            import numpy as np


            def padded_softmax(x, lengths):
                rows = []
                for row, length in zip(x, lengths):
                    e = np.exp(row[:length] - row[:length].max())
                    rows.append(np.pad(e / e.sum(), (0, len(row) - length)))
                return np.stack(rows)""",
        reference=_padded_softmax,
        inputs=_padded_rows,
        hints=[
            "Make a mask of the shape of `x`, by comparing `np.arange` of its width with a column of the lengths.",
            "Multiplying by the mask does not remove a NaN, but `np.where` does.",
            "Which value, put in place of the padding, changes no maximum and has an exponential of 0?",
        ],
    ),
    WritePython(
        "tidy-tracer",
        title="A better tracer",
        difficulty="hard",
        task="""
            Finish this tracer. `trace(function, *names)` returns a list of ops, and the name of the result. An op is a
            tuple such as `("-", "x", 2)`: its operands are names or numbers, and the result of op number `i` is named
            `f"%{i}"`.

            1. It records `+`, `-`, `*` and `/`, with a tracer or a number on either side, as one op each.
            2. It does `cse` as it goes: an op with the same symbol and operands as an earlier one is not recorded
               again. For `+` and `*`, that holds whichever way round the operands are.
            3. A branch on a tracer, or on a comparison with one, raises `TypeError`.""",
        starter="""
            def trace(function, *names):
                ops = []

                def record(symbol, *operands):
                    lhs, rhs = (each.name if isinstance(each, Tracer) else each for each in operands)
                    ops.append((symbol, lhs, rhs))
                    return Tracer(f"%{len(ops) - 1}")

                class Tracer:
                    def __init__(self, name):
                        self.name = name

                    def __add__(self, other):
                        return record("+", self, other)

                result = function(*map(Tracer, names))
                return ops, result.name""",
        requirements=[
            _records(
                "Records the four operators",
                {"y": 0, "x + y": 1, "x - y": 1, "x * y": 1, "x / y": 1, "(x + 3) * (y - 2) / (x * 5 - y / 7)": 7},
            ),
            _records("Takes a number on the left", {"2 + x": 1, "2 - x": 1, "2 * x": 1, "2 / x": 1}),
            _records(
                "Records nothing twice",
                {
                    "(x + y) * (x + y)": 2,
                    "(x - y) * (x / 2) + (x - y) * (x / 2)": 4,
                    "(x + y) * (y + x)": 2,
                    "x * y + y / 3 + y * x": 4,
                    "(2 * x + 1) * (1 + x * 2)": 3,
                    "(x - y) / (y - x)": 3,
                    "x / y - y / x": 3,
                    "(x + y) / (x * y)": 3,
                    "(x - 2) * (2 - x) * (x - 3)": 5,
                },
            ),
            Requirement("Refuses a branch", _follows_a_branch),
        ],
        hints=[
            "`2 - x` calls `x.__rsub__(2)`, so there `self` is the right operand. Division is `__truediv__`.",
            "Before you append an op, look for it in `ops`. Its position there gives its name.",
            "`if x:` calls `__bool__`. Python already refuses `x > 0`, but `==` and `!=` need an `__eq__` that raises.",
        ],
    ),
]
