"""What one call of a function gave: its results, and the buffers that it wrote."""

from collections.abc import Sequence

from mlirlab.views import style
from mlirlab.views.values import Named, values_html, values_text


def outcome_view(name: str, outputs: Sequence[Named], inputs: Sequence[Named], seed: int | None) -> style.View:
    """The inputs are shown only if they were random, and so have a `seed`."""
    body = values_html(outputs)
    if seed is not None and inputs:
        body += style.details(f"on random inputs, seed {seed}", values_html(inputs))
    if outputs:
        return style.View(style.panel(body, f"@{name}"), values_text(outputs))
    nothing = "ran, and returned nothing"
    return style.View(style.panel(body, f"@{name}", nothing), f"@{name} {nothing}")
