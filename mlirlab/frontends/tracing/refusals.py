"""What a tracer cannot follow, and why. `trace_function` adds the user's line to each of these errors."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from inspect import signature
from typing import NoReturn

import numpy as np

from mlirlab.diagnostics import MLIRError

_NO_ELEMENTS = "a tracer has a shape and a dtype, and no elements"
_FIX_IT = "If it never changes, fix it before tracing, with a lambda or functools.partial"
_SHAPED_BY_DATA = {np.nonzero, np.flatnonzero, np.argwhere, np.unique, np.bincount, np.extract, np.compress}
_WRITING = {np.put, np.putmask, np.place, np.copyto, np.fill_diagonal, np.put_along_axis}
_signature = cache(signature)


def branch() -> NoReturn:
    raise MLIRError(
        f"this branch depends on the data. While the function is traced, {_NO_ELEMENTS}, so Python cannot choose",
        hint=f"compute both sides and choose with np.where, np.maximum or np.minimum. {_FIX_IT}",
    )


def python_number() -> NoReturn:
    raise MLIRError(
        f"Python needs this value as a number now, but {_NO_ELEMENTS}",
        hint="use np.sqrt for math.sqrt, np.round for round, x.astype(...) for float(x), and x[i + np.arange(n)] for "
        f"x[i : i + n]. A size or a loop's length cannot depend on the data. {_FIX_IT}",
    )


def real_array() -> NoReturn:
    raise MLIRError(
        f"this needs a real array, to convert, to store into one or to index one, but {_NO_ELEMENTS}",
        hint="leave np.asarray out, and use np.stack for np.array([...]) and x.astype(...) for np.float32(x). "
        "To index a table with traced values, make the table an argument too, and for np.eye(n)[y] write "
        "y[:, None] == np.arange(n). Do not fill an np.zeros: collect the parts in a list, and np.stack it",
    )


def write() -> NoReturn:
    raise MLIRError(
        "this writes to an array in place. A tensor is a value that never changes, "
        "and a tracer cannot tell which other names and views would see the write",
        hint="make a new array: x = x + y for x += y, np.where(mask, y, x) for x[mask] = y, np.pad or np.concatenate "
        "for x[1:-1] = y, and p - (y[:, None] == np.arange(n)) for p[rows, y] -= 1",
    )


def shape_from_data(what: str) -> NoReturn:
    raise MLIRError(
        f"the shape that {what} gives depends on the data, and a tracer must know every shape",
        hint="keep the shape, and blank what you do not want with np.where(mask, x, 0)",
    )


def outlived() -> NoReturn:
    raise MLIRError(
        "this array is a tracer from another trace", hint="do not keep a traced value in a global or a cache"
    )


def attribute(name: str) -> NoReturn:
    if name in ("item", "tolist"):
        python_number()
    if name in ("fill", "sort", "put", "resize", "partition"):
        write()
    if name == "nonzero":
        shape_from_data(".nonzero()")
    raise MLIRError(f"the tracer has no rule that turns an array's .{name} into ops")


def unknown(function: Callable[..., object]) -> NoReturn:
    name = _name_of(function)
    if function in _SHAPED_BY_DATA:
        shape_from_data(name)
    if function in _WRITING or name.endswith(".at"):
        write()
    raise MLIRError(
        f"the tracer has no rule that turns {name} into ops, and cannot run it, since {_NO_ELEMENTS}",
        hint="write it with simpler functions; docs/tracing.md lists those that are traced",
    )


def require_traced_options(
    function: Callable[..., object],
    rule: Callable[..., object],
    arguments: Sequence[object],
    options: Mapping[str, object],
) -> None:
    """An option that a rule passed over would give a wrong number."""
    try:
        _signature(rule).bind(*arguments, **options)
    except TypeError as error:
        name = _name_of(function)
        raise MLIRError(f"the tracer's rule for {name} does not take these arguments ({error})") from None


def _name_of(function: Callable[..., object]) -> str:
    if isinstance(owner := getattr(function, "__self__", None), np.ufunc):
        return f"{_name_of(owner)}.{function.__name__}"
    module = getattr(function, "__module__", "")
    return f"{module.replace('numpy', 'np')}.{function.__name__}" if module else function.__name__
