"""The chlo dialect's name."""

from mlirlab.ir import Dialect

chlo = Dialect("chlo")
chlo.not_modelled("_asin_acos_kernel minimum_broadcast_shapes rank_specialization_cluster dynamic_reshape")
