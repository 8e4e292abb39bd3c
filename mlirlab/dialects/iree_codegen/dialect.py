"""The iree_codegen dialect's name."""

from mlirlab.ir import Dialect

iree_codegen = Dialect("iree_codegen")
iree_codegen.not_modelled(
    """index_hint inner_tiled null_pointer query_tile_sizes swizzle_hint smt.assert smt.constraints smt.knob
    smt.lookup"""
)
