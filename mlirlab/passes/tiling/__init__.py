"""Tiling one structured op: what `tile`, `distribute-workgroups` and the tiling explorer share."""

from mlirlab.passes.tiling.legality import Plan, plan_tiling, require_options
from mlirlab.passes.tiling.nests import Tiled, tile_op
