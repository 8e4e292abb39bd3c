"""What one call of a function gave: its results, and the buffers that it wrote."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirlab.api.module import ModuleFunction
from mlirlab.ir.types import TensorType, VectorType
from mlirlab.runtime.launch import parameters
from mlirlab.views import style
from mlirlab.views.values import Named, values_html, values_text


def call_view(function: ModuleFunction, arguments: Sequence[Any], seed: int | None = None, **launch: Any) -> style.View:
    """Make the call and show its outcome. Give the `seed` if the arguments are random, to show them too."""
    declared = function._function
    given = [Named(p.name, argument, p.type) for p, argument in zip(parameters(declared), arguments)]
    before = [named._replace(value=named.value.copy()) if _is_buffer(named) else named for named in given]
    returned = function(*arguments, **launch)
    types = declared.function_type.results
    results = returned if len(types) > 1 else (returned,) * len(types)
    shown = [Named(f"result {k}" if len(types) > 1 else "result", results[k], type) for k, type in enumerate(types)]
    shown += [
        now._replace(label=f"{now.label} (written)")
        for now, then in zip(given, before)
        if now is not then and now.value.tobytes() != then.value.tobytes()
    ]
    nothing = f"@{function.__name__} ran, and returned nothing"
    body, aside = values_html(shown), "" if shown else "ran, and returned nothing"
    if seed is not None and given:
        body += style.details(f"on random inputs, seed {seed}", values_html(before))
    return style.View(style.panel(body, f"@{function.__name__}", aside), values_text(shown) or nothing)


def _is_buffer(named: Named) -> bool:
    return isinstance(named.value, np.ndarray) and not isinstance(named.type, TensorType | VectorType)
