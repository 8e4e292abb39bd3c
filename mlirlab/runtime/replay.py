"""Finds out whether undefined values matter, by running the call again with others in their place.

If a result, a buffer, the printed text or the path through the program changes, they do. This needs to know nothing
of the ops that the values pass through, and a value that is overwritten, or discarded by a `select`, changes nothing.
Only a run that has suspects (see undefined.py) is replayed, on copies of its arguments, and what it prints is hidden.
"""

import io
import re
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from itertools import islice, zip_longest
from typing import NamedTuple, TextIO

import numpy as np

from mlirlab.diagnostics import LimitExceeded, MLIRError, MLIRWarning, Note
from mlirlab.ir import Array, Block, Function, Op
from mlirlab.ir.bits import is_unsigned
from mlirlab.ir.types import ComplexType, FloatType, ScalarType
from mlirlab.runtime.interfaces import AllocatesUnwritten, MakesEmpty
from mlirlab.runtime.numerics import is_ml_dtype, to_float, wrap
from mlirlab.runtime.run import Program, Run
from mlirlab.runtime.undefined import Filling, UndefinedValues

UNTOLD = "whether that matters could not be told"
_MOST_WARNINGS = 4  # since each takes more replays
_ADDRESS = re.compile(r"@ = 0x[0-9a-f]+")  # of a printed buffer, which differs from run to run
_ONE_AT_A_TIME = threading.RLock()  # as there is only one sys.stdout

Outputs = dict[str, object]
"""The results and buffers of a call, under names such as "result 0 of @f"."""
Call = Callable[[Run], Outputs]


class Leak(NamedTuple):
    """Where a replay differs from the first."""

    place: str
    notes: Sequence[Note] = ()


def undefined_value_warnings(function: Function, call: Call, suspects: dict[Op, str]) -> list[MLIRWarning]:
    with _ONE_AT_A_TIME:
        try:
            culprits = list(islice(_Replays(function, call).culprits(list(suspects)), _MOST_WARNINGS))
        except MLIRError:  # not even the stand-ins ran again, as when there is no memory for a second run
            return [op.warning(f"{reason}; {UNTOLD}") for op, reason in suspects.items()]
    return [_warning(op, suspects[op], leak) for op, leak in culprits]


def _warning(op: Op, reason: str, leak: Leak) -> MLIRWarning:
    if isinstance(op, MakesEmpty):
        hint = "it has only a shape: set its elements, as with linalg.fill, before reading them"
    elif isinstance(op, AllocatesUnwritten):
        hint = "in compiled code a new buffer may hold anything"
    else:
        hint = "compiled code may give any value here"
    return op.warning(f"{reason}, and it reaches {leak.place}", *leak.notes, hint=hint)


class _Strayed(BaseException):
    """Ends a replay that takes another path, which might never end. As an Exception it would be blamed on an op."""

    def __init__(self, block: Block) -> None:
        self.block = block


class _Replays:
    def __init__(self, function: Function, call: Call) -> None:
        self._function, self._call = function, call
        self._program = Program()
        self._path: list[Block] = []
        self._program.on_block = lambda run, block: self._path.append(block)
        self._expected = self._observe(UndefinedValues(filling=_zeros))

    def culprits(self, suspects: Sequence[Op]) -> Iterator[tuple[Op, Leak]]:
        """By bisection, since there may be many suspects and mostly none is guilty."""
        leak = self._leak(suspects)
        if leak is None:
            return
        is_found = False
        if len(suspects) > 1:
            middle = len(suspects) // 2
            for half in (suspects[:middle], suspects[middle:]):
                for culprit in self.culprits(half):
                    is_found = True
                    yield culprit
        if not is_found:  # it is alone, or they matter only together
            yield suspects[0], leak

    def _leak(self, varied: Sequence[Op]) -> Leak | None:
        for filling in _fillings():
            leaks = self._differences(UndefinedValues(varied, filling))
            if leaks:
                # What differs with nothing varied, such as a printed time, proves nothing.
                unsteady = self._differences(UndefinedValues(filling=filling))
                for key in leaks:
                    if key not in unsteady:
                        return leaks[key]
        return None

    def _differences(self, undefined: UndefinedValues) -> dict[str, Leak]:
        path = iter(self._path)

        def follow(run: Run, block: Block) -> None:
            expected = next(path, None)
            if block is not expected:
                raise _Strayed(_deeper(block, expected))

        self._program.on_block = follow
        try:
            found = self._observe(undefined)
            if block := next(path, None):
                raise _Strayed(block)
        except _Strayed as strayed:
            location = strayed.block.first.location if strayed.block.first else None
            return {"path": Leak("a branch", [Note("whether this runs depends on it", location)])}
        except MLIRError as error:
            place = "a size" if isinstance(error, LimitExceeded) else "an op that it can make fail"
            return {"error": Leak(place, [Note(f"with another value: {error.message}", error.location)])}
        return {
            name: Leak("what is printed" if name.startswith("line") else name)
            for name in self._expected | found
            if not _are_same(self._expected.get(name), found.get(name))
        }

    def _observe(self, undefined: UndefinedValues) -> Outputs:
        run = Run(self._program)
        run.undefined = undefined
        printed = _Transcript(sys.stdout)
        with redirect_stdout(printed), redirect_stderr(_Transcript(sys.stderr)):
            outputs = self._call(run)
        lines = _ADDRESS.sub("", printed.getvalue()).splitlines()
        return outputs | {f"line {number}": line for number, line in enumerate(lines)}


def _deeper(entered: Block, expected: Block | None) -> Block:
    """Of two blocks that came next in two runs, the one that a branch decided on."""
    if expected is None:
        return entered
    return max(entered, expected, key=lambda block: len(list(block.parent_op.ancestors())))


class _Transcript(io.StringIO):
    """Keeps what this thread prints. What others print meanwhile goes where it would have gone."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream, self._thread = stream, threading.get_ident()

    def write(self, text: str) -> int:
        return super().write(text) if threading.get_ident() == self._thread else self._stream.write(text)


def _are_same(first: object, second: object) -> bool:
    if isinstance(first, tuple) and isinstance(second, tuple):
        return all(_are_same(*pair) for pair in zip_longest(first, second))
    if isinstance(first, np.ndarray | np.generic) and isinstance(second, np.ndarray | np.generic):
        if first.shape != second.shape:
            return False
        are_both_nan = (first != first) & (second != second)
        return bool(np.all((first == second) | are_both_nan))
    if isinstance(first, int | str | None):
        return first == second
    return True  # a dialect's own object, which we cannot look into


# What replays put in place of undefined values. A maximum or a comparison needs both extremes to show that it depends
# on them, and a difference needs elements that are not all equal.


def _fillings() -> list[Filling]:
    rng = np.random.default_rng(0)
    return [partial(_high, rng), partial(_low, rng), _zeros]


def _high(rng: np.random.Generator, type: ScalarType, shape: tuple[int, ...]) -> Array:
    if isinstance(type, ComplexType):
        return np.asarray(_high(rng, type.part, shape) * (1 + 1j), type.dtype)
    if isinstance(type, FloatType):
        return to_float(_largest(type) * rng.uniform(0.5, 1, shape), type)
    if type.width == 1:
        return wrap(type)(np.ones(shape, np.int64))
    largest = 2**type.width - 1 if is_unsigned(type) else 2 ** (type.width - 1) - 1
    jitter = np.asarray(rng.integers(2 ** min(type.width // 2, 32), size=shape))
    return wrap(type)(np.asarray(largest - jitter.astype(object if type.width > 64 else np.uint64)))


def _low(rng: np.random.Generator, type: ScalarType, shape: tuple[int, ...]) -> Array:
    if isinstance(type, ComplexType):
        return np.full(shape, complex(-np.inf, -np.inf), type.dtype)
    if isinstance(type, FloatType):
        return to_float(np.full(shape, -np.inf), type)  # not even a factor of zero gets rid of this
    return wrap(type)(np.asarray(~_high(rng, type, shape)))


def _zeros(type: ScalarType, shape: tuple[int, ...]) -> Array:
    return np.zeros(shape, type.dtype)


def _largest(type: FloatType) -> float:
    if not is_ml_dtype(type.dtype):
        return float(np.finfo(type.dtype).max)
    import ml_dtypes  # slow to import

    return float(ml_dtypes.finfo(type.dtype).max)
