"""The operands for which arith leaves a result undefined. MLIR calls most of these results poison."""

from collections.abc import Callable
from itertools import product
from typing import SupportsInt

import numpy as np

from mlirlab.ir import Array, ScalarType, Value
from mlirlab.rewrite import constant_of
from mlirlab.runtime.interfaces import UndefinedCase
from mlirlab.runtime.numerics import cast, signed, unsigned


def range_of(type: ScalarType, is_signed: bool) -> range:
    """The numbers that an integer type can stand for."""
    count = 2**type.width
    least = -(count // 2) if is_signed else 0
    return range(least, least + count)


def oversized_shift(amount: Value, type: ScalarType) -> list[UndefinedCase]:
    read, width = unsigned(type), type.width

    def is_oversized(value: Array | None, places: Array) -> Array:
        return read(places) >= width

    known = constant_of(amount)
    if known is not None and not np.any(is_oversized(None, known)):
        return []
    return [UndefinedCase(f"it shifts an {type} by {width} or more", is_oversized)]


def division_overflow(divisor: Value, type: ScalarType) -> list[UndefinedCase]:
    read, least = signed(type), range_of(type, is_signed=True).start
    known = constant_of(divisor)
    if known is not None and not np.any(read(known) == -1):
        return []
    return [UndefinedCase(f"it divides {least} by -1", lambda lhs, rhs: (read(lhs) == least) & (read(rhs) == -1))]


def inexact_division(type: ScalarType, is_signed: bool) -> UndefinedCase:
    read = signed(type) if is_signed else unsigned(type)

    def has_remainder(lhs: Array, rhs: Array) -> Array:
        dividend, divisor = read(lhs), read(rhs)
        return dividend % np.where(divisor == 0, 1, divisor) != 0

    return UndefinedCase("it is marked exact, but there is a remainder", has_remainder)


def inexact_shift(type: ScalarType) -> UndefinedCase:
    read = unsigned(type)

    def drops_ones(value: Array, amount: Array) -> Array:
        bits, places = read(value), read(amount) % type.width
        return (bits >> places) << places != bits

    return UndefinedCase("it is marked exact, but it shifts out a 1", drops_ones)


def broken_promises(
    flags: str, exact: Callable[..., SupportsInt], source: ScalarType, target: ScalarType
) -> list[UndefinedCase]:
    """For `nsw` and `nuw`. `exact` is the op on Python's integers, and has its extremes where its operands do."""
    return [_overflow(flag, exact, source, target) for flag in ("nsw", "nuw") if flag in flags]


def _overflow(flag: str, exact: Callable[..., SupportsInt], source: ScalarType, target: ScalarType) -> UndefinedCase:
    read = signed(source) if flag == "nsw" else unsigned(source)
    fitting = range_of(target, is_signed=flag == "nsw")

    def overflows_once(*numbers: SupportsInt) -> bool:
        return int(exact(*map(int, numbers))) not in fitting

    def overflows(*operands: Array) -> Array | bool:
        if np.ndarray not in map(type, operands):
            return overflows_once(*map(read, operands))
        arrays = [np.asarray(read(operand)) for operand in operands]
        if any(array.size == 0 for array in arrays):
            return False
        extremes = product(*[(array.min(), array.max()) for array in arrays])
        if not any(overflows_once(*numbers) for numbers in extremes):
            return False
        return np.asarray(np.vectorize(overflows_once, otypes=[bool])(*arrays))

    return UndefinedCase(f"it is marked {flag}, but it overflows {target}", overflows)


def float_out_of_range(target: ScalarType, is_signed: bool) -> UndefinedCase:
    fitting = range_of(target, is_signed)
    # Both ends are powers of two or zero, which floats hold exactly.
    start, stop = np.float64(fitting.start), np.float64(fitting.stop)

    def does_not_fit(value: Array) -> Array | bool:
        whole = np.trunc(value if value.itemsize >= 4 else cast(value, np.float32))
        if whole.size > 1 and start <= whole.min() and whole.max() < stop:
            return False
        return ~((start <= whole) & (whole < stop))

    kind = "a signed" if is_signed else "an unsigned"
    return UndefinedCase(f"its operand does not fit in {kind} {target}", does_not_fit)
