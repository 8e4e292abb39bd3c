"""Live views. This is the only package that imports ipywidgets, and this file does so only on demand."""

import os
from importlib.util import find_spec


def is_static() -> bool:
    """With MLIRLAB_STATIC=1 every view is plain HTML, for readers with no Jupyter kernel."""
    return os.environ.get("MLIRLAB_STATIC", "0") not in ("", "0") or find_spec("ipywidgets") is None
