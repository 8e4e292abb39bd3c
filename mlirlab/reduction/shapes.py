"""Edits that make arrays smaller.

No op is asked how its sizes relate. One size is changed wherever it stands, in types, attributes, loop bounds and
index constants, along with the numbers that seem to follow from it. The verifier and the run tell if that was right.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import (
    CONSTANT,
    DECLARATION,
    DYNAMIC,
    AffineMap,
    AffineSet,
    DenseElements,
    Function,
    FunctionType,
    IntegerAttr,
    MemRefType,
    Op,
    ResourceElements,
    ShapedType,
    Type,
    Value,
    index,
    rewriter,
    verify,
)
from mlirlab.ir.operation import defined_by
from mlirlab.ir.types import StridedLayout
from mlirlab.reduction.case import Case
from mlirlab.reduction.draft import Draft, Edit

_HALO = 2  # how far from a multiple of a size the sizes and bounds of a stencil or a convolution are taken to lie
_MOST_FIELDS = 4  # of one op, among which every choice is tried
_MOST_AXES = 16  # of a function whose axes are cropped one by one


def smaller_numbers(number: int) -> list[int]:
    """The smallest first. The last few close in on a threshold, such as the size of a tile."""
    choices = {1, 2, 3, 4, number // 4, number // 2, number // 2 + 1, number * 3 // 4, number - 1}
    return sorted(choice for choice in choices if 0 < choice < number)


@dataclass(frozen=True)
class Rule:
    """`old` becomes `new`. So 8 -> 2 may take a flattened 3 * 8 to 3 * 2, and a padded 8 + 2 to 2 + 2."""

    old: int
    new: int
    has_multiples: bool = False
    halo: int = 0
    has_constants: bool = True  # an index constant may be a bound or a size, or equal one by chance

    def __call__(self, number: int) -> int:
        if number < 0:
            return number if number == DYNAMIC else -self(-number)
        times = round(number / self.old) if self.has_multiples else 1
        rest = number - times * self.old
        if times == 0 or abs(rest) > self.halo:
            return number
        return max((self(times) if times >= self.old else times) * self.new + rest, 1)


class Axis(NamedTuple):
    argument: Value
    position: int
    size: int


def resizings(case: Case) -> Iterator[Edit]:
    inputs = [np.asarray(given) for inputs in case.calls.values() for given in inputs]
    types = [value.type for op in case.ops for value in defined_by(op)]
    shapes = [*(type.shape for type in types if isinstance(type, ShapedType)), *(array.shape for array in inputs)]
    for old in sorted({size for shape in shapes for size in shape if size > 1}, reverse=True):
        for new in smaller_numbers(old):
            yield partial(_resize, Rule(old, new))
            yield partial(_resize, Rule(old, new, has_multiples=True))
            yield partial(_resize, Rule(old, new, has_multiples=True, has_constants=False))
            if old > 2 * _HALO:
                yield partial(_resize, Rule(old, new, halo=_HALO))
                yield partial(_resize, Rule(old, new, has_multiples=True, halo=_HALO))


def _resize(rule: Rule, draft: Draft) -> None:
    ops = list(draft.root.walk())
    for op in ops:
        for value in defined_by(op):
            rewriter.set_type(value, _resized_type(value.type, rule))
    for op in ops:
        _resize_fields(op, rule)
    for inputs in draft.calls.values():
        inputs[:] = [_resized_input(np.asarray(given), rule) for given in inputs]


def _resized_type(type: Type, rule: Rule) -> Type:
    if isinstance(type, FunctionType):
        return FunctionType(
            *(tuple(_resized_type(part, rule) for part in side) for side in (type.inputs, type.results))
        )
    if not isinstance(type, ShapedType) or not type.ranked:
        return type
    type = type.with_shape(map(rule, type.shape))
    if isinstance(type, MemRefType) and isinstance(layout := type.layout, StridedLayout):
        strides = tuple(stride if stride == 1 else rule(stride) for stride in layout.strides)
        return replace(type, layout=StridedLayout(strides, rule(layout.offset)))
    return type


def _resized_input(array: np.ndarray, rule: Rule) -> np.ndarray:
    """A lone integer may be a length."""
    if array.dtype.kind in "iu" and array.ndim == 0:
        return np.asarray(rule(int(array)), array.dtype)
    return _cropped(array, [rule(size) for size in array.shape])


def _cropped(array: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    return np.array(array[tuple(slice(size) for size in shape)])


def _resize_fields(op: Op, rule: Rule) -> None:
    """A list of integers may hold sizes, or axes that happen to equal one. As few change as let the op verify."""
    sure, unsure = {}, {}
    for field in (*op.schema.properties, *op.schema.mixed):
        old = field.value_in(op)
        if isinstance(old, DenseElements) and not op.has(CONSTANT | DECLARATION):
            continue  # strides or the like, which are as many as the op has dimensions
        new = _resized_attribute(old, rule, op.has(CONSTANT) and rule.has_constants)
        if new is not old and new != old:
            if isinstance(old, tuple | int) and field not in op.schema.mixed:
                unsure[field.name] = new
            else:
                sure[field.name] = new
    if sure:
        op.update(**sure)
    names = list(unsure)[:_MOST_FIELDS]
    before = {name: op.schema.fields[name].value_in(op) for name in names}
    for count in range(len(names) + 1 if names else 0):
        for chosen in combinations(names, count):
            op.update(**before | {name: unsure[name] for name in chosen})
            if _verifies(op):
                return


def _verifies(op: Op) -> bool:
    try:
        verify(op, symbols=False)
    except MLIRError:
        return False
    return True


def _resized_attribute(attribute: object, rule: Rule, is_constant: bool = False) -> object:
    if type(attribute) is int:
        return rule(attribute)
    if type(attribute) is tuple:
        return tuple(_resized_attribute(item, rule) for item in attribute)
    if isinstance(attribute, Type):
        return _resized_type(attribute, rule)
    if isinstance(attribute, AffineMap):
        return _resized_map(attribute, rule)
    if isinstance(attribute, AffineSet):
        return replace(attribute, constraints=_resized_map(attribute.constraints, rule))
    if isinstance(attribute, IntegerAttr) and is_constant and attribute.type == index:
        return IntegerAttr(rule(attribute.value), index)
    if isinstance(attribute, DenseElements | ResourceElements):
        return _resized_elements(attribute, rule, is_constant)
    return attribute


def _resized_map(map: AffineMap, rule: Rule) -> AffineMap:
    return replace(map, results=tuple(replace(result, constant=rule(result.constant)) for result in map.results))


def _resized_elements(elements: DenseElements | ResourceElements, rule: Rule, is_constant: bool) -> object:
    type = elements.type
    if type.element == index and type.rank == 1:  # a shape, as in tosa.const_shape
        sizes = [rule(int(size)) if is_constant else size for size in elements.data]
        return DenseElements(type, np.array(sizes, type.dtype))
    shape = tuple(map(rule, type.shape))
    if shape == type.shape:
        return elements
    return DenseElements(type.with_shape(shape), _cropped(elements.data, shape))


def croppings(case: Case) -> Iterator[Edit]:
    """One or two axes of the arguments get shorter, and each op infers its new type.

    This tells apart axes that happen to have one size, and follows an op whose sizes obey a formula of its own.
    """
    for function in (op for op in case.root.body.entry if isinstance(op, Function) and not op.is_external):
        axes = [
            Axis(argument, position, size)
            for argument in function.body.args
            if isinstance(argument.type, ShapedType)
            for position, size in enumerate(argument.type.shape)
            if size > 1
        ]
        if len(axes) > _MOST_AXES:
            continue
        pairs = [pair for pair in combinations(axes, 2) if pair[0].size == pair[1].size]
        for group in (*([axis] for axis in axes), *pairs):
            for size in smaller_numbers(group[0].size):
                yield partial(_crop, function.sym_name, group, size)


def _crop(name: str, axes: Sequence[Axis], size: int, draft: Draft) -> None:
    function = draft.functions[name]
    if not draft.is_open(function):
        return
    for axis in axes:
        argument = draft.values[axis.argument]
        type = argument.type_as(ShapedType)
        shape = [size if position == axis.position else old for position, old in enumerate(type.shape)]
        rewriter.set_type(argument, type.with_shape(shape))
        if inputs := draft.calls.get(name):
            inputs[argument.index] = np.take(np.asarray(inputs[argument.index]), range(size), axis.position)
    for op in function.body.walk():
        _infer_types(op)
    function.change_signature(
        [value.type for value in function.body.args], [value.type for value in function.returned()]
    )


def _infer_types(op: Op) -> None:
    inferred = op.infer() or ()
    for result, type in zip(op.results, [inferred] if isinstance(inferred, Type) else inferred):
        rewriter.set_type(result, type)
