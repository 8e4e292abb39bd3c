"""A Module that was pickled in format version 1 names `mlirlab.module.parse`, so that name must stay."""

from mlirlab.api.module import Module, ModuleFunction, load, parse

__all__ = ["Module", "ModuleFunction", "load", "parse"]
