"""How to draw one set of random inputs: the size of each `?`, and the range of each argument."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from mlirlab.ir import DYNAMIC, IndexType, IntegerType, ScalarType, ShapedType, TensorType, Type
from mlirlab.ir.bits import is_unsigned
from mlirlab.logs.tolerance import is_inexact
from mlirlab.runtime.arguments import passed_element
from mlirlab.runtime.numerics import wrap
from mlirlab.runtime.random_inputs import RANDOM_SIZE, random_value

Axis = tuple[int, int]  # an argument's position, and one of its dimensions
_MODEST = 100


class Integers(Enum):
    EXTREME = auto()  # the whole range, and often 0, -1 or one of its ends
    LOWEST = auto()
    HIGHEST = auto()
    WHOLE = auto()  # the whole range less 0, for a divisor
    MODEST = auto()  # -100 to 100 less 0, where a large number would be a long loop
    SIGNS = auto()  # -3 to 3, for narrow arithmetic that may not overflow
    SHIFTS = auto()  # from 1 to below the width
    SMALL = auto()  # 0 to 3, which suit as indices
    COUNTS = auto()  # 1 to 3
    SIZE = auto()  # what every `?` is at first
    BITS = auto()
    ONE = auto()
    ZERO = auto()
    LANDMARKS = auto()  # those of the recipe


_FIXED_RANGES = {
    Integers.SMALL: (0, RANDOM_SIZE - 1),
    Integers.COUNTS: (1, RANDOM_SIZE - 1),
    Integers.SIZE: (RANDOM_SIZE, RANDOM_SIZE),
    Integers.BITS: (0, 1),
    Integers.ONE: (1, 1),
    Integers.ZERO: (0, 0),
}


@dataclass(frozen=True)
class Recipe:
    sizes: Mapping[Axis, int] = field(default_factory=dict)
    integers: Mapping[int, Integers] = field(default_factory=dict)  # by position; the rest are as `run` draws them
    floats: Callable[[np.ndarray], np.ndarray] | None = None  # applied to numbers from the normal distribution
    landmarks: Sequence[int] = ()

    def draw(self, types: Sequence[Type], rng: np.random.Generator) -> list[object]:
        inputs: list[object] = []
        for position, type in enumerate(types):
            value = random_value(self._sized(position, type), rng)
            if isinstance(value, np.ndarray | np.generic):
                array, element = np.asarray(value), passed_element(type)
                if self.integers.get(position) is Integers.LANDMARKS and isinstance(element, ScalarType):
                    array = np.asarray(wrap(element)(rng.choice(self.landmarks, array.shape)), element.dtype)
                elif position in self.integers and isinstance(element, ScalarType):
                    array = _draw_integers(self.integers[position], element, array.shape, rng)
                elif self.floats and is_inexact(array.dtype) and array.dtype.kind != "c":
                    array = np.asarray(self.floats(array), array.dtype)
                value = array
            inputs.append(value)
        return inputs

    def _sized(self, position: int, type: Type) -> Type:
        if not isinstance(type, ShapedType) or DYNAMIC not in type.shape:
            return type
        shape = (self.sizes.get((position, axis), size) for axis, size in enumerate(type.shape))
        return TensorType(tuple(shape), type.element)


def as_weights(numbers: np.ndarray) -> np.ndarray:
    """Scaled so that a layer with these weights roughly keeps the size of its input. A vector stays as it is."""
    sizes = [size for size in numbers.shape if size > 1]
    if len(sizes) < 2:
        return numbers
    terms = math.prod(sizes) / max(sizes[0], sizes[-1])  # in one sum of products
    return numbers / math.sqrt(terms)


def dynamic_axes(types: Sequence[Type]) -> list[Axis]:
    shaped = ((position, type) for position, type in enumerate(types) if isinstance(type, ShapedType))
    return [(position, axis) for position, type in shaped for axis, size in enumerate(type.shape) if size == DYNAMIC]


def integer_positions(types: Sequence[Type]) -> list[int]:
    """An i1 is left out, as every draw covers its whole range."""
    elements = enumerate(map(passed_element, types))
    return [k for k, element in elements if isinstance(element, IntegerType | IndexType) and element.width > 1]


def _draw_integers(kind: Integers, element: ScalarType, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    # An index has no fixed width, so a program may not count on more than 32 bits.
    width = 32 if isinstance(element, IndexType) else min(element.width, 64)
    lowest, highest = (0, 2**width - 1) if is_unsigned(element) else (-(2 ** (width - 1)), 2 ** (width - 1) - 1)
    ranges = _FIXED_RANGES | {
        Integers.LOWEST: (lowest, lowest),
        Integers.HIGHEST: (highest, highest),
        Integers.MODEST: (-_MODEST, _MODEST),
        Integers.SIGNS: (-3, 3),
        Integers.SHIFTS: (1, width - 1),
    }
    low, high = (min(max(end, lowest), highest) for end in ranges.get(kind, (lowest, highest)))
    dtype = np.uint64 if is_unsigned(element) else np.int64
    numbers = np.asarray(rng.integers(low, high, shape, dtype, endpoint=True))
    if kind is Integers.EXTREME:
        edges = np.array([lowest, max(-1, lowest), 0, 1, highest], dtype)
        numbers = np.where(rng.random(shape) < 0.4, rng.choice(edges, shape), numbers)
    elif kind in (Integers.WHOLE, Integers.MODEST):
        numbers[numbers == 0] = 1
    return np.asarray(wrap(element)(numbers), element.dtype)
