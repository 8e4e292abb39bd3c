"""What the ops on tensors share: one rule for their shapes, which serves the verifier and the run alike."""

import typing
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from mlirlab.dialects.stablehlo.arithmetic import BOOLEAN, COMPLEX, FLOAT, INTEGER, integer_range, kind_of
from mlirlab.dialects.tosa.constants import known_sizes
from mlirlab.dialects.tosa.dialect import NanMode, ShapeType, TosaOp, stored_element
from mlirlab.ir import (
    DYNAMIC,
    Array,
    Captioned,
    Evaluator,
    Op,
    Operand,
    Result,
    ScalarType,
    Shape,
    TensorType,
    Value,
    element_of,
)
from mlirlab.ir.attributes import NumberAttr
from mlirlab.ir.bits import float_limits
from mlirlab.ir.types import size_text, stored_type
from mlirlab.rewrite import constant_of
from mlirlab.runtime import numerics
from mlirlab.runtime.interfaces import ClaimsSizes, UndefinedCase
from mlirlab.runtime.numerics import ArrayFunction, cast, check_shape

Tensor = Operand[TensorType]
Sizes = Operand[ShapeType]
NUMBERS: tuple[str, ...] = (INTEGER, FLOAT)
_NEUTRAL = {"stride": 1, "dilation": 1, "pad": 0, "out_pad": 0}
_IMPLIED_BY_TYPES = ("acc_type", "scale32")


def shape_text(shape: Sequence[int]) -> str:
    return f"[{', '.join(map(size_text, shape))}]"


def _is_worth_showing(name: str, value: object) -> bool:
    if isinstance(value, tuple) and name in _NEUTRAL:
        return set(value) != {_NEUTRAL[name]}
    return value is not False and name not in _IMPLIED_BY_TYPES


def _setting_text(name: str, value: object) -> str:
    if isinstance(value, NumberAttr):
        value = value.data
    if isinstance(value, tuple):
        value = list(value)
    return name if value is True else f"{name} {value!s}"


class TensorOp(TosaOp, ClaimsSizes, Captioned):
    """A subclass defines `shape_rule` and `evaluator`, which both take an argument for each operand.

    The rule is given the shape of each tensor and the entries of each `!tosa.shape`, any of which may be DYNAMIC.
    It checks them, and returns the shape of the result, or a list of shapes.
    """

    shape_rule: ClassVar[Callable[..., Shape | list[Shape]]]
    ranks: ClassVar[tuple[int, ...]] = ()  # of its first operands
    kinds: ClassVar[tuple[str, ...]] = (BOOLEAN, INTEGER, FLOAT)  # what its first operand may hold for it to run
    data_count: ClassVar[int | None] = None  # any operand after so many is a setting, such as a zero point

    def evaluator(self) -> Evaluator:
        raise NotImplementedError

    def verify_elements(self) -> None:
        self.require_alike(self.operands[0], *self.results)

    @property
    def element(self) -> ScalarType:
        """Of the first operand."""
        return stored_element(self.operands[0])

    @property
    def result_element(self) -> ScalarType:
        return stored_element(self.results[0])

    @property
    def tensors(self) -> list[Value[TensorType]]:
        values = [value for value in (*self.operands, *self.results) if isinstance(value.type, TensorType)]
        return typing.cast(list[Value[TensorType]], values)

    @property
    def holds_numbers(self) -> bool:
        elements = [element_of(stored_type(value.type)) for value in self.tensors]
        return all(isinstance(element, ScalarType) and kind_of(element) != COMPLEX for element in elements)

    def known_shapes(self) -> list[Shape] | None:
        """What the text tells of the arguments of `shape_rule`. None if a rank is open."""
        if not all(value.type.ranked for value in self.tensors if value.owner is not self):
            return None
        types = [value.type for value in self.operands]
        return [
            type.shape if isinstance(type, TensorType) else known_sizes(value)
            for value, type in zip(self.operands, types)
        ]

    def verify(self) -> None:
        for value in self.tensors:
            self.require(0 not in value.type.shape, f"TOSA has no empty tensors, but {value} is {value.type}")
        if self.holds_numbers:
            self.verify_elements()
        if (shapes := self.known_shapes()) is not None:
            self._check_shapes(shapes)

    def _check_shapes(self, shapes: Sequence[Shape]) -> list[Shape]:
        for value, shape, rank in zip(self.operands, shapes, self.ranks):
            self.require(len(shape) == rank, f"expected {value} to have rank {rank}, found {len(shape)}")
        ruled = self.shape_rule(*shapes)
        expected = ruled if isinstance(ruled, list) else [ruled] * len(self.results)
        for result, shape in zip(self.results, expected):
            if not result.type_as(TensorType).admits(shape):
                raise self.error(f"the result has the shape {shape_text(shape)}, but its type is {result.type}")
        return expected

    def refusal(self) -> str | None:
        if not self.holds_numbers:
            return "it runs only on tensors of integers and floats"
        if kind_of(self.element) not in self.kinds:
            return f"it is defined for {' and '.join(self.kinds)} elements, not for {self.element}"
        return None

    def claims_sizes(self) -> bool:
        return False  # `semantics` checks them before anything is allocated

    def semantics(self) -> Evaluator:
        compute, known = self.evaluator(), self.known_shapes()
        is_static = all(value.type.is_static for value in self.tensors)
        if is_static and known is not None and not any(DYNAMIC in shape for shape in known):
            return compute
        are_shapes = [isinstance(value.type, ShapeType) for value in self.operands]

        def checked(*arrays: Array) -> object:
            shapes = [tuple(array.tolist()) if is_shape else array.shape for array, is_shape in zip(arrays, are_shapes)]
            empties = [shape for shape, is_shape in zip(shapes, are_shapes) if 0 in shape and not is_shape]
            self.require(not empties, "TOSA has no empty tensors, but it is given one")
            for shape, result in zip(self._check_shapes(shapes), self.results):
                self.require(DYNAMIC not in shape, "a -1 among its operands leaves a size of the result open")
                check_shape(shape, result.type.dtype)
            return compute(*arrays)

        return checked

    def data_operands(self) -> list[Value]:
        return self.operands[: self.data_count]

    def caption(self) -> list[str]:
        """Leaves out what changes nothing: zeros, steps of 1, and defaults."""
        settings: dict[str, object] = {}
        for field in self.schema.operands[len(self.data_operands()) :]:
            known = constant_of(self.operands[field.position])
            if known is not None and known.any():
                settings[field.name] = known[0] if known.size == 1 else known.tolist()
        for field in self.schema.properties:
            value = field.value_in(self)
            if value != field.default and _is_worth_showing(field.name, value):
                settings[field.name] = value
        return [_setting_text(name, value) for name, value in settings.items()]

    # Checks for subclasses.

    def require_alike(self, first: Value, *others: Value) -> None:
        for other in others:
            if stored_element(other) != stored_element(first):
                message = f"{first} and {other} must hold one element type, but are {first.type} and {other.type}"
                raise self.error(message, hint="use tosa.cast")

    def require_kind(self, kind: str, *values: Value) -> None:
        for value in values:
            self.require(
                kind_of(stored_element(value)) == kind, f"expected {kind} elements, but {value} is {value.type}"
            )

    def require_axis(self, axis: int, shape: Shape) -> None:
        self.require(0 <= axis < len(shape), f"there is no axis {axis} in a tensor of rank {len(shape)}")

    def require_length(self, length: int, **lists: Sequence[int]) -> None:
        for name, items in lists.items():
            self.require(len(items) == length, f"expected {name} to have {length} entries, found {len(items)}")

    def common_size(self, what: str, *sizes: int) -> int:
        """The one size that all these stand for."""
        known = list(dict.fromkeys(size for size in sizes if size != DYNAMIC))
        self.require(len(known) <= 1, f"{what} must match, but are {' and '.join(map(str, known))}")
        return known[0] if known else DYNAMIC

    def require_single(self, value: Value[TensorType]) -> None:
        is_single = value.type.admits((1,))
        self.require(is_single, f"expected {value} to have the shape [1], but it is {value.type}")

    def require_zero_point(self, zero_point: Value[TensorType], of: Value, may_be: Sequence[int] = (0,)) -> None:
        """That of 8-bit integers can be any. Those of other types must be one of `may_be`."""
        self.require_single(zero_point)
        own, element = stored_element(zero_point), stored_element(of)
        is_alike = own == element or (kind_of(own) == kind_of(element) == INTEGER and own.width == element.width)
        self.require(is_alike, f"the zero point of {of} must hold {element}, but {zero_point} is {zero_point.type}")
        known = constant_of(zero_point)
        if known is not None and not (kind_of(element) == INTEGER and element.width == 8):
            self.require(known.item() in may_be, f"the zero point of {element} elements must be 0, not {known.item()}")


class OneResult(TensorOp):
    result: Result[TensorType]


class ComparesFloats(Op):
    """With `nan_mode = IGNORE`, a number wins over a NaN."""

    nan_mode: NanMode = "PROPAGATE"

    @property
    def ignores_nans(self) -> bool:
        return self.nan_mode == "IGNORE" and kind_of(stored_element(self.operands[0])) == FLOAT

    def maximum(self) -> np.ufunc:
        return np.fmax if self.ignores_nans else np.maximum

    def minimum(self) -> np.ufunc:
        return np.fmin if self.ignores_nans else np.minimum

    def below_all(self) -> float:
        """What loses against every element in `maximum`."""
        return self._extremes()[0]

    def above_all(self) -> float:
        return self._extremes()[1]

    def _extremes(self) -> tuple[float, float]:
        element = stored_element(self.operands[0])
        if kind_of(element) != FLOAT:
            return integer_range(element)
        if self.ignores_nans:
            return np.nan, np.nan
        has_infinity = np.isinf(numerics.to_float(np.inf, element))
        greatest = np.inf if has_infinity else float(float_limits(element.dtype).max)
        return -greatest, greatest


def wide_dtype(element: ScalarType) -> np.dtype:
    """What sums of these are computed in: integers exactly, and floats in f32 or more."""
    if kind_of(element) != FLOAT:
        return np.dtype(np.int64)
    return np.dtype(np.float64 if element.width > 32 else np.float32)


def narrowing(element: ScalarType) -> ArrayFunction:
    """From `wide_dtype`: rounds a float, and keeps the low bits of an integer."""
    if kind_of(element) == FLOAT:
        return lambda value: numerics.to_float(value, element)
    return numerics.wrap(element)


def offset_by(zero_point: Array, element: ScalarType) -> Array:
    """A zero point as a wide number. Its bits are read as those of the elements are, signed or not."""
    number = np.ravel(zero_point)[0]
    return cast(number if kind_of(element) == FLOAT else numerics.wrap(element)(number), wide_dtype(element))


def outside(value: Array, element: ScalarType) -> Array:
    lowest, highest = integer_range(element)
    return (value < lowest) | (value > highest)


def overflow(exact: ArrayFunction, element: ScalarType, what: str) -> list[UndefinedCase]:
    """TOSA's integer sums do not wrap around. `exact` gives the op's result in i64."""
    if kind_of(element) != INTEGER or element.width >= 64:
        return []
    return [UndefinedCase(f"{what} overflows {element}", lambda *operands: outside(exact(*operands), element))]
