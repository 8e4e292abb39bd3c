"""The forerunners of `linalg.pack` and `linalg.unpack`."""

from mlirlab.dialects import linalg
from mlirlab.dialects.iree_linalg_ext.base import RESULTS
from mlirlab.dialects.iree_linalg_ext.dialect import iree_linalg_ext
from mlirlab.ir import Evaluator

_LAYOUT = (
    "{? outer_dims_perm = $outer_dims_perm ?} inner_dims_pos = $inner_dims_pos inner_tiles = [$inner_tiles]"
    f" into $dest : (type($source) type($dest)) {RESULTS}"
)
_EXAMPLE = """
    %x = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
    %padding = arith.constant -1 : i32
    %empty = tensor.empty() : tensor<2x2xi32>
    %tiles = iree_linalg_ext.pack %x padding_value(%padding : i32) inner_dims_pos = [0] inner_tiles = [2]
        into %empty : (tensor<3xi32> tensor<2x2xi32>) -> tensor<2x2xi32>
    %plain = tensor.empty() : tensor<3xi32>
    %again = iree_linalg_ext.unpack %tiles inner_dims_pos = [0] inner_tiles = [2]
        into %plain : (tensor<2x2xi32> tensor<3xi32>) -> tensor<3xi32>
"""


@iree_linalg_ext.op("pack")
class Pack(linalg.Pack):
    """Cuts the dimensions in `inner_dims_pos` into tiles, as `linalg.pack` does."""

    syntax = f"attr-dict $source {{? padding_value($padding_value : type($padding_value)) ?}} {_LAYOUT}"
    example = _EXAMPLE
    operand_order = ("source", "dest", "inner_tiles")

    def semantics(self) -> Evaluator:
        pack = super().semantics()
        return lambda source, dest, tiles, padding_value: pack(source, dest, padding_value, tiles)


@iree_linalg_ext.op("unpack")
class UnPack(linalg.UnPack):
    """Undoes `iree_linalg_ext.pack`, and drops the padding."""

    syntax = f"attr-dict $source {_LAYOUT}"
    example = _EXAMPLE
