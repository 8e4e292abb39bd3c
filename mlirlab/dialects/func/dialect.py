"""The func dialect's name."""

from mlirlab.ir import Dialect

func = Dialect("func")
