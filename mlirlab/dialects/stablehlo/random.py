"""Random numbers. The bit generators are the counter-based ones of Salmon et al. (2011), laid out as XLA does."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.dialects.stablehlo.arithmetic import BOOLEAN, COMPLEX, FLOAT, INTEGER, kind_of
from mlirlab.dialects.stablehlo.attributes import enum
from mlirlab.dialects.stablehlo.dialect import TYPES, TensorOp, ceil_division, replaced, stablehlo
from mlirlab.dialects.stablehlo.examples import with_samples
from mlirlab.ir import (
    USES_RUN,
    WRITES,
    Array,
    Evaluator,
    FloatType,
    IntegerType,
    Op,
    Operand,
    Result,
    Shape,
    TensorType,
    Type,
)
from mlirlab.ir.types import scalar_of
from mlirlab.runtime import numerics
from mlirlab.runtime.run import Run, RunState


class _Generators(RunState):
    """Each op draws from a stream of its own, which starts afresh with every run."""

    def __init__(self) -> None:
        self._by_op: dict[Op, np.random.Generator] = {}

    def of(self, op: Op) -> np.random.Generator:
        if op not in self._by_op:
            self._by_op[op] = np.random.default_rng(len(self._by_op))
        return self._by_op[op]


@stablehlo.op("rng", WRITES | USES_RUN)
class Rng(Op):
    """Uniform numbers from `a` up to `b`, or normal ones with mean `a` and deviation `b`. Each run draws the same."""

    syntax = f"$a, $b, $shape, distribution = $rng_distribution {TYPES}"
    example = with_samples("""
        %r = stablehlo.rng %zero, %one, %shape, distribution = UNIFORM
          : (tensor<f32>, tensor<f32>, tensor<2xi32>) -> tensor<3x2xf32>
    """)
    a: Operand[TensorType]
    b: Operand[TensorType]
    shape: Operand[TensorType]
    rng_distribution: Annotated[str, enum("rng_distribution", "UNIFORM NORMAL")]
    result: Result[TensorType]

    def verify(self) -> None:
        element = self.result.type.element
        self.require_types([self.a, self.b], [TensorType((), element)] * 2, "the two parameters")
        allowed = (FLOAT, INTEGER, BOOLEAN) if self.rng_distribution == "UNIFORM" else (FLOAT,)
        self.require(kind_of(element) in allowed, f"expected {' or '.join(allowed)} elements, found {element}")

    def semantics(self) -> Evaluator:
        element = self.result.type.element

        def draw(run: Run, a: Array, b: Array, sizes: Array) -> Array:
            generator = run.state(_Generators).of(self)
            shape = numerics.check_shape(list(sizes), element.dtype)
            self.require(self.result.type.admits(shape), f"the shape is {list(shape)}, but the type {self.result.type}")
            is_normal = self.rng_distribution == "NORMAL"
            self.require(is_normal or a < b, f"the lower bound {a} must be less than the upper bound {b}")
            if not isinstance(element, FloatType):
                return generator.integers(int(a), int(b), shape, element.dtype)
            if is_normal:
                return numerics.to_float(float(a) + float(b) * generator.standard_normal(shape), element)
            values = numerics.to_float(float(a) + (float(b) - float(a)) * generator.random(shape), element)
            return np.where(values < b, values, a)  # rounding may reach the upper bound

        return draw


def _halves(words: Array) -> list[Array]:
    return [words.astype(np.uint32), (words >> 32).astype(np.uint32)]


def _joined(low: Array, high: Array) -> Array:
    return low.astype(np.uint64) | (high.astype(np.uint64) << 32)


def three_fry(key: Array, counters: Array) -> list[Array]:
    """Two 32-bit words for each counter."""
    keys = _halves(key)
    keys.append(keys[0] ^ keys[1] ^ 0x1BD11BDA)
    low, high = _halves(counters)
    x, y = low + keys[0], high + keys[1]
    for group in range(1, 6):
        rotations = (13, 15, 26, 6) if group % 2 else (17, 29, 16, 24)
        for bits in rotations:
            x = x + y
            y = x ^ ((y << bits) | (y >> (32 - bits)))
        x, y = x + keys[group % 3], y + keys[(group + 1) % 3] + group
    return [x, y]


def philox(key: Array, low: Array, high: Array) -> list[Array]:
    """Four 32-bit words for each 128-bit counter."""
    first, second = _halves(key)
    words = [*_halves(low), *_halves(high)]
    for _ in range(10):
        a_low, a_high = _halves(words[0].astype(np.uint64) * 0xD2511F53)
        b_low, b_high = _halves(words[2].astype(np.uint64) * 0xCD9E8D57)
        words = [b_high ^ words[1] ^ first, b_low, a_high ^ words[3] ^ second, a_low]
        first, second = first + 0x9E3779B9, second + 0xBB67AE85
    return words


def _three_fry_bits(state: Array, shape: Shape, width: int) -> Array:
    def draw(count: int) -> list[Array]:
        counters = state[1] + np.arange(count, dtype=np.uint64)
        state[1] += count
        return three_fry(state[0], counters)

    if width == 64:
        return _joined(*draw(math.prod(shape))).reshape(shape)
    sizes = shape or (1,)  # the two words are neighbours along the first even dimension, or else the longest
    dim = next((dim for dim, size in enumerate(sizes) if size % 2 == 0), sizes.index(max(sizes)))
    half = replaced(sizes, dim, (sizes[dim] + 1) // 2)
    pairs = np.stack([words.reshape(half) for words in draw(math.prod(half))], dim + 1)
    return pairs.reshape(replaced(half, dim, 2 * half[dim])).take(range(sizes[dim]), dim).reshape(shape)


def _philox_bits(state: Array, shape: Shape, width: int) -> Array:
    size = math.prod(shape)
    draws = ceil_division(size, 2 if width == 64 else 4)
    has_high_word = len(state) > 2  # or else the key serves as the counter's
    low = state[1] + np.arange(draws + 1, dtype=np.uint64)  # the one to spare is the next state
    carry = low < state[1]
    high = (state[2] if has_high_word else state[0]) + carry
    state[1] = low[-1]
    if has_high_word:
        state[2] = high[-1]
    words = np.stack(philox(state[0], low[:-1], high[:-1]), -1).ravel()
    return (_joined(words[::2], words[1::2]) if width == 64 else words)[:size].reshape(shape)


ALGORITHM = enum("rng_algorithm", "DEFAULT THREE_FRY PHILOX")
_STATES = [((2,), 64), ((3,), 64), ((4,), 32)]  # the shapes and widths that a state may have


@stablehlo.op("rng_bit_generator")
class RngBitGenerator(TensorOp):
    """Random bits from a state of a key and a counter, and the state to use next. DEFAULT means PHILOX."""

    syntax = f"$initial_state, algorithm = $rng_algorithm {TYPES}"
    example = """
        %state = stablehlo.constant dense<[1, 2]> : tensor<2xui64>
        %next, %bits = stablehlo.rng_bit_generator %state, algorithm = THREE_FRY
          : (tensor<2xui64>) -> (tensor<2xui64>, tensor<2x2xui32>)
    """
    initial_state: Operand[TensorType]
    rng_algorithm: Annotated[str, ALGORITHM]
    output_state: Result[TensorType]
    output: Result[TensorType]

    def shape_rule(self, state: Shape) -> list[Shape]:
        self.require(len(self.results) == 2 and self.output.type.is_static, "its output needs a static shape")
        return [state, self.output.type.shape]

    def result_elements(self) -> Sequence[Type]:
        return [self.element, self.output.type.element]

    def evaluator(self) -> Evaluator:
        return lambda state: self.generate(state, self.output.type.shape)

    def generate(self, state: Array, shape: Shape) -> tuple[Array, Array]:
        element = scalar_of(self.output.type)
        is_known = kind_of(self.element) == INTEGER and (state.shape, 8 * state.itemsize) in _STATES
        self.require(
            is_known, f"expected a state of 2 or 3 64-bit integers or 4 32-bit ones, found {self.operands[0].type}"
        )
        self.require(kind_of(element) != COMPLEX, "it cannot make complex numbers")
        # Only IREE takes 32-bit words, and it reads the counter's high word first.
        words = np.array(state[[0, 1, 3, 2]] if state.itemsize == 4 else state).view(np.uint64)
        draw_bits = _three_fry_bits if self.rng_algorithm == "THREE_FRY" else _philox_bits
        bits = draw_bits(words, shape, element.width)
        raw = IntegerType(element.width, "u")
        return words.view(state.dtype), numerics.bitcast(raw, element)(numerics.wrap(raw)(bits))
