"""The options of `%%mlir`, one to a file. A file is found by being here, and imports its view when it is used."""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
