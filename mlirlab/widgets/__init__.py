"""Live views. This is the only package that imports ipywidgets, and this file does so only on demand."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ipywidgets import Widget


def is_static() -> bool:
    """With MLIRLAB_STATIC=1 every view is plain HTML, for readers with no Jupyter kernel."""
    return os.environ.get("MLIRLAB_STATIC", "0") not in ("", "0") or find_spec("ipywidgets") is None


def mimebundle(static: Callable[[], str], live: Callable[[], "Widget"]) -> dict[str, object]:
    """The output of a view whose widget is not a `LiveView`. For one that is, see api/display.py."""
    bundle: dict[str, object] = {"text/html": static()}
    if not is_static():
        reference = {"version_major": 2, "version_minor": 0, "model_id": live().model_id}
        bundle["application/vnd.jupyter.widget-view+json"] = reference
    return bundle
