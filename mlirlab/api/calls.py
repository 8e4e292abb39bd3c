"""Calls a function for a front end, and shows what came of it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mlirlab.api.module import ModuleFunction, definition_of
from mlirlab.ir.types import TensorType, VectorType
from mlirlab.runtime.launch import parameters
from mlirlab.views.calls import outcome_view
from mlirlab.views.style import View
from mlirlab.views.values import Named

if TYPE_CHECKING:
    from mlirlab.api.native import NativeFunction


def call_view(
    function: ModuleFunction,
    arguments: Sequence[object],
    seed: int | None = None,
    grid: Sequence[int] | None = None,
    constants: Sequence[int] | None = None,
    compiled: "NativeFunction | None" = None,
) -> View:
    """Make the call and show its outcome. Give the `seed` if the arguments are random, to show them too.

    With `compiled`, that is called in the function's place.
    """
    definition = definition_of(function)
    given = [Named(p.name, argument, p.type) for p, argument in zip(parameters(definition), arguments)]
    before = [_with_buffer_copied(named) for named in given]
    returned = compiled(*arguments, grid=grid) if compiled else function(*arguments, grid=grid, constants=constants)
    types = definition.function_type.results
    if len(types) > 1:
        outputs = [Named(f"result {k}", returned[k], type) for k, type in enumerate(types)]
    else:
        outputs = [Named("result", returned, type) for type in types]
    for now, then in zip(given, before):
        if now is not then and np.asarray(now.value).tobytes() != np.asarray(then.value).tobytes():
            outputs.append(now._replace(label=f"{now.label} (written)"))
    return outcome_view(function.__name__, outputs, before, seed)


def _with_buffer_copied(named: Named) -> Named:
    """A tensor or a vector is never written, and so needs no copy."""
    if isinstance(named.value, np.ndarray) and not isinstance(named.type, TensorType | VectorType):
        return named._replace(value=named.value.copy())
    return named
