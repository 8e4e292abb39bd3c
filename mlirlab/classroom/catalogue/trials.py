"""The small functions that several exercises try a pattern on, and the types and constants that go in them."""

from collections.abc import Iterable, Iterator

import numpy as np

from mlirlab.ir import FloatType

INTEGER_WIDTHS = (8, 16, 32, 64)
FLOAT_TYPES = ("f16", "bf16", "f32", "f64")


def float_dtypes() -> dict[str, np.dtype]:
    return {name: FloatType(name).dtype for name in FLOAT_TYPES}


def with_constant(op: str, constant: object, type: str, constant_first: bool = False) -> str:
    """A function that applies `op` to its argument and a constant."""
    return f"""
        func.func @f(%x: {type}) -> {type} {{
          %c = arith.constant {constant} : {type}
          %y = {op} {"%c, %x" if constant_first else "%x, %c"} : {type}
          return %y : {type}
        }}"""


def with_arguments(op: str, type: str, operands: str = "%a, %b") -> str:
    return f"""
        func.func @f(%a: {type}, %b: {type}) -> {type} {{
          %y = {op} {operands} : {type}
          return %y : {type}
        }}"""


def with_computed(op: str, type: str, first: str, second: str) -> str:
    """A function that applies `op` to the results of two other ops, such as "arith.addi %a, %b"."""
    return f"""
        func.func @f(%a: {type}, %b: {type}) -> {type} {{
          %p = {first} : {type}
          %q = {second} : {type}
          %y = {op} %p, %q : {type}
          return %y : {type}
        }}"""


def shaped(element: str, rng: np.random.Generator) -> str:
    """A tensor or a vector of this element type, of a small static shape."""
    sizes = "x".join(map(str, rng.integers(1, 5, rng.integers(1, 4))))
    return f"{rng.choice(['tensor', 'vector'])}<{sizes}x{element}>"


def with_splat(op: str, constant: object, element: str, rng: np.random.Generator, constant_first: bool = False) -> str:
    """Like `with_constant`, on a tensor or a vector whose elements all equal the constant."""
    return with_constant(op, f"dense<{constant}>", shaped(element, rng), constant_first)


def float_literal(number: float, type: str) -> str:
    """The number, rounded to the type, as MLIR reads it."""
    rounded = np.array(number).astype(FloatType(type).dtype)
    if not np.isfinite(rounded):
        return f"0x{rounded.view(f'u{rounded.itemsize}'):X}"
    digits, _, exponent = repr(float(rounded)).partition("e")
    if "." not in digits:
        digits += ".0"
    return f"{digits}e{exponent}" if exponent else digits


def exponents(width: int, rng: np.random.Generator) -> list[int]:
    """Those of some positive powers of two in a signed integer of this width, the least and greatest among them."""
    greatest = width - 2
    return sorted({0, 1, 2, greatest - 1, greatest, *map(int, rng.integers(3, greatest, width // 8 + 1))})


def non_powers(width: int, rng: np.random.Generator) -> Iterator[int]:
    """Integers of this width that are no positive power of two, but are easily taken for one."""
    numbers = [0, -1, -(2 ** (width - 1)), 2 ** (width - 1) - 1, *map(int, rng.integers(3, 2 ** (width - 1) - 1, 3))]
    for exponent in exponents(width, rng):
        power = 2**exponent
        numbers += [-power, power - 1, power + 1, power + power // 2, power - power // 4]
    return _not_powers(numbers)


def small_non_powers() -> Iterator[int]:
    return _not_powers(range(-9, 50))


def _not_powers(numbers: Iterable[int]) -> Iterator[int]:
    return (number for number in numbers if number <= 0 or number.bit_count() != 1)
