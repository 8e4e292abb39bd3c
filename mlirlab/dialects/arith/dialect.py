"""The arith dialect's name."""

from mlirlab.ir import Dialect

arith = Dialect("arith", constant="arith.constant")
