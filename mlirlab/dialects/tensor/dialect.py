"""The tensor dialect's name."""

from mlirlab.ir import Dialect

tensor = Dialect("tensor", constant="arith.constant")
