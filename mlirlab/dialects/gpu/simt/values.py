"""What an SSA value holds across the active threads. One that is the same for all of them is held once, as usual."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from mlirlab.ir import Array
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.values import RuntimeValue


class PerThread:
    """Scalars or vectors, with a row of `array` for each thread."""

    __slots__ = ("array",)

    def __init__(self, array: Array) -> None:
        self.array = np.asarray(array)


class Views:
    """Memrefs. That of thread `t` is `templates[choice[t]]`, moved along its buffer by `shift[t]` elements."""

    def __init__(self, templates: list[MemRef], choice: np.ndarray, shift: np.ndarray) -> None:
        self.templates, self.choice, self.shift = templates, choice, shift


Held: TypeAlias = RuntimeValue | PerThread | Views
Rows: TypeAlias = np.ndarray
"""Positions among the active threads, in ascending order."""


class Placed(NamedTuple):
    """The memrefs of threads that differ at most in where they start."""

    memref: MemRef
    shift: np.ndarray | int = 0


def varies(value: Held) -> bool:
    return isinstance(value, PerThread | Views)


def bare(value: Held) -> np.ndarray:
    """The numbers, with an axis for the threads only if they differ."""
    return value.array if isinstance(value, PerThread) else np.asarray(value)


def spread(value: Held, count: int) -> np.ndarray:
    """The numbers, with a row for each thread."""
    return value.array if isinstance(value, PerThread) else np.broadcast_to(bare(value), (count, *bare(value).shape))


def placed(value: Held) -> Placed:
    if isinstance(value, Views):
        (template,) = value.templates
        return Placed(template, value.shift)
    assert isinstance(value, MemRef)
    return Placed(value)


def take(value: Held, rows: Rows) -> Held:
    """What some of the threads hold."""
    if isinstance(value, PerThread):
        return PerThread(value.array[rows])
    if isinstance(value, Views):
        kept, choice = np.unique(value.choice[rows], return_inverse=True)
        return Views([value.templates[number] for number in kept], choice, value.shift[rows])
    return value


def held_by(value: Held, row: int) -> RuntimeValue:
    """What one thread holds."""
    if isinstance(value, PerThread):
        element: Array = value.array[row]
        return element
    if isinstance(value, Views):
        template = value.templates[value.choice[row]]
        return template.window(template.offset + value.shift[row], template.shape, template.strides)
    return value


def overlaid(old: Held, rows: Rows, new: Held, count: int) -> Held:
    """`old` for `count` threads, but `new` for those in `rows`. With no `old`, the others get whatever is cheapest."""
    if len(rows) == count or new is None or (not varies(new) and (old is None or old is new)):
        return new
    if isinstance(new, MemRef | Views):
        return _overlaid_views(old, rows, _as_views(new, len(rows)), count)
    numbers = spread(new, len(rows))
    merged = np.zeros((count, *numbers.shape[1:]), numbers.dtype) if old is None else spread(old, count).copy()
    merged[rows] = numbers
    return PerThread(merged)


def gathered(values: Sequence[RuntimeValue]) -> Held:
    """From the value of each thread."""
    memrefs = [value for value in values if isinstance(value, MemRef)]
    if memrefs:
        return _without_twins(Views(memrefs, np.arange(len(values)), np.zeros(len(values), np.int64)))
    return PerThread(np.array(values))


def groups(keys: np.ndarray) -> Iterator[Rows]:
    """The rows that have each distinct key, from the least key up. A key may be a row of numbers."""
    if (keys == keys[0]).all():
        yield np.arange(len(keys))
        return
    _, numbers, counts = np.unique(keys, axis=0 if keys.ndim > 1 else None, return_inverse=True, return_counts=True)
    yield from np.split(np.argsort(numbers.ravel(), kind="stable"), np.cumsum(counts[:-1]))


def ranks(keys: np.ndarray) -> np.ndarray:
    """For each key, how many equal ones come before it."""
    order = np.argsort(keys, kind="stable")
    in_order, found = keys[order], np.empty(len(keys), np.int64)
    found[order] = np.arange(len(keys)) - np.searchsorted(in_order, in_order)
    return found


def _as_views(value: Held, count: int) -> Views:
    if isinstance(value, Views):
        return value
    return Views([placed(value).memref], np.zeros(count, np.int64), np.zeros(count, np.int64))


def _overlaid_views(old: Held, rows: Rows, new: Views, count: int) -> Views:
    before = _as_views(new.templates[0] if old is None else old, count)
    choice, shift = before.choice.copy(), before.shift.copy()
    choice[rows], shift[rows] = new.choice + len(before.templates), new.shift
    return _without_twins(Views(before.templates + new.templates, choice, shift))


def _without_twins(views: Views) -> Views:
    """Templates that differ only in their offset become one."""
    numbers: dict[tuple[object, ...], int] = {}
    kept: list[MemRef] = []
    renumbered, moved = [], []
    for template in views.templates:
        buffer = template.buffer
        layout = buffer.ctypes.data, buffer.shape, buffer.dtype, template.shape, template.strides
        number = numbers.setdefault(layout, len(kept))
        if number == len(kept):
            kept.append(template)
        renumbered.append(number)
        moved.append(template.offset - kept[number].offset)
    return Views(kept, np.array(renumbered)[views.choice], views.shift + np.array(moved)[views.choice])
