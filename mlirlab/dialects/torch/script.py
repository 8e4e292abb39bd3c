"""TorchScript's operators on numbers, strings and lists. They mean what they do in Python, and need no PyTorch."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np

from mlirlab.diagnostics import MLIRError

Function = Callable[..., object]


def _size(tensor: np.ndarray, dim: int | None = None) -> object:
    return list(tensor.shape) if dim is None else tensor.shape[dim]


def _append(items: list[object], item: object) -> list[object]:
    items.append(item)
    return items


def _set_item(items: list[object], index: int, item: object) -> list[object]:
    items[index] = item
    return items


def _sort(numbers: list[int], reverse: bool) -> None:
    numbers.sort(reverse=reverse)


def _format(template: str, *values: object) -> str:
    """Only `{}` is special, unlike in Python, where a template can reach into its arguments."""
    first, *pieces = template.split("{}")
    return first + "".join(f"{value}{piece}" for value, piece in zip(values, pieces))


def _raise(message: str, kind: str | None = None) -> NoReturn:
    raise MLIRError(f"the program raised an exception: {message}")


def _slice(items: Sequence[object], start: int | None, end: int | None, step: int) -> object:
    return items[start:end:step]


def _same(value: object) -> object:
    return value


def _overloads(name: str, overloads: str, function: Function) -> dict[str, Function]:
    """`-` stands for the overload that has no name."""
    return {f"{name}.{overload}".removesuffix(".-"): function for overload in overloads.split()}


_ON_NUMBERS = "- int float int_float float_int"
_COMPARED = f"{_ON_NUMBERS} bool str int_list device"

CHANGE_LISTS: dict[str, Function] = {
    "aten.append.t": _append,
    "aten.insert.t": list.insert,
    "aten._set_item.t": _set_item,
    "aten.sort.int": _sort,
}
ACT: dict[str, Function] = {"prim.RaiseException": _raise, "prim.Print": print, "aten.warn": lambda *message: None}
SCRIPT_OPERATORS: dict[str, Function] = {
    **CHANGE_LISTS,
    **ACT,
    **_overloads("aten.add", f"{_ON_NUMBERS} str t", operator.add),
    **_overloads("aten.sub", _ON_NUMBERS, operator.sub),
    **_overloads("aten.mul", _ON_NUMBERS, operator.mul),
    **_overloads("aten.div", "- int float", operator.truediv),
    **_overloads("aten.floordiv", "int float", operator.floordiv),
    **_overloads("aten.remainder", "int float", operator.mod),
    **_overloads("aten.pow", "int float int_float float_int", math.pow),
    **_overloads("aten.neg", "int float", operator.neg),
    **_overloads("aten.sqrt", "int float", math.sqrt),
    **_overloads("aten.log", "int float", math.log),
    **_overloads("aten.ceil", "float Scalar", math.ceil),
    **_overloads("aten.floor", "float Scalar", math.floor),
    **_overloads("aten.eq", _COMPARED, operator.eq),
    **_overloads("aten.ne", _COMPARED, operator.ne),
    **_overloads("aten.lt", _ON_NUMBERS, operator.lt),
    **_overloads("aten.le", _ON_NUMBERS, operator.le),
    **_overloads("aten.gt", _ON_NUMBERS, operator.gt),
    **_overloads("aten.ge", _ON_NUMBERS, operator.ge),
    **_overloads("aten.Int", "bool float Scalar", int),
    **_overloads("aten.Float", "bool int str Scalar", float),
    **_overloads("aten.Bool", "int float", bool),
    **_overloads("aten.len", "t str Tensor", len),
    **_overloads("aten.size", "- int", _size),
    **_overloads("aten.__contains__", "int_list str_list", operator.contains),
    **_overloads("prim.max", "int self_int", max),
    **_overloads("prim.min", "int self_int", min),
    "prim.abs.Scalar": abs,
    "aten.__and__.bool": operator.and_,
    "aten.__or__.bool": operator.or_,
    "aten.__not__": operator.not_,
    "aten.__is__": operator.is_,
    "aten.__isnot__": operator.is_not,
    "aten.all.bool": all,
    "aten.any.bool": any,
    "aten.__range_length": lambda start, stop, step: len(range(start, stop, step)),
    "aten.__derive_index": lambda index, start, step: start + index * step,
    "aten.__getitem__.t": operator.getitem,
    "prim.TupleIndex": operator.getitem,
    "aten.slice.t": _slice,
    "aten.mul.left_t": operator.mul,
    "aten.list.t": list,
    "aten.format": _format,
    "aten.join": str.join,
    "aten.str": str,
    "aten.dim": lambda tensor: len(tensor.shape),
    "aten.numel": lambda tensor: math.prod(tensor.shape),
    "aten.cuda": _same,
    "aten.device.with_index": lambda kind, index: f"{kind}:{index}",
    "prim.device": lambda tensor: "cpu",
    "prim.tolist": lambda tensor, *types: tensor.tolist(),
    "prim.unchecked_cast": _same,
    "prim.Uninitialized": lambda: None,
}
