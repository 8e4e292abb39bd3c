"""The linalg dialect's name."""

from mlirlab.ir import Dialect

linalg = Dialect("linalg")
linalg.not_modelled("scaled_contract winograd_filter_transform winograd_input_transform winograd_output_transform")
