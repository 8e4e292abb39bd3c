"""The vector dialect's name, and what its ops share."""

from mlirlab.ir import Dialect, Op, Shape, Type, Value, VectorType, i1
from mlirlab.ir.values import defined_here

vector = Dialect("vector", constant="arith.constant")
vector.not_modelled("vscale scalable.insert scalable.extract warp_execute_on_lane_0 extract_map insert_map")

ROW = "%row = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf32>"
OTHER_ROW = "%other = arith.constant dense<[10.0, 20.0, 50.0, 70.0]> : vector<4xf32>"
MATRIX = "%m = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : vector<2x3xf32>"


def vector_or_scalar(shape: Shape, element: Type) -> Type:
    return VectorType(shape, element) if shape else element


def require_mask(op: Op, mask: Value, shape: Shape) -> None:
    wanted = VectorType(shape, i1)
    if mask.type != wanted:
        raise op.error(f"expected a mask of type {wanted}, but {mask} is {mask.type}", defined_here(mask))
