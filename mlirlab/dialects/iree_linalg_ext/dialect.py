"""The iree_linalg_ext dialect's name."""

from mlirlab.ir import Dialect

iree_linalg_ext = Dialect("iree_linalg_ext")
iree_linalg_ext.not_modelled("exp_reduction group_mmt4d upper_bound_tile_size")
