"""The IPython extension. Each module here that defines `register(shell)` adds its part."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any


def load(shell: Any) -> None:
    for found in iter_modules(__path__):
        module = import_module(f"{__name__}.{found.name}")
        if hasattr(module, "register"):
            module.register(shell)
