"""Live views. This is the only package that imports ipywidgets, and this file does so only on demand."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any


def is_static() -> bool:
    """A saved widget shows nothing without its kernel, so set MLIRLAB_STATIC=1 for outputs that will be kept."""
    return os.environ.get("MLIRLAB_STATIC", "0") not in ("", "0") or find_spec("ipywidgets") is None


def mimebundle(static: Callable[[], str], live: Callable[[], Any]) -> dict[str, Any]:
    """What an object's `_repr_mimebundle_` returns: its HTML, and unless in static mode its widget too.

    `live` imports the widget's module and builds it. Viewers that know no widgets fall back on the HTML.
    """
    bundle = {"text/html": static()}
    if not is_static():
        widget = live()._repr_mimebundle_()
        bundle |= widget[0] if isinstance(widget, tuple) else widget  # anywidget adds metadata
        bundle.pop("text/plain", None)  # so that the object's own repr is used
    return bundle
