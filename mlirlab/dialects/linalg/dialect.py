"""The linalg dialect's name."""

from mlirlab.ir import Dialect

linalg = Dialect("linalg")
linalg.not_modelled("scaled_contract")
