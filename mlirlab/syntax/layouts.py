"""The layouts of memrefs, as they were once written."""

from mlirlab.ir import DYNAMIC, AffineMap, StridedLayout
from mlirlab.ir.affine import Compound, Variable


def strided_if_possible(layout: AffineMap | StridedLayout) -> AffineMap | StridedLayout | None:
    """Until late 2022, strides were written as a map such as `(d0, d1)[s0, s1] -> (d0 * s1 + s0 + d1)`."""
    if isinstance(layout, StridedLayout):
        return layout
    if layout.is_identity:
        return None
    if len(layout.results) != 1:
        return layout
    strides = [0] * layout.dim_count
    offset = layout.results[0].constant
    for atom, factor in layout.results[0].terms:
        match atom:
            case Variable("d", position):
                strides[position] = factor
            case Variable():
                offset = DYNAMIC
            case Compound("*", lhs, rhs):
                for position in lhs.dims | rhs.dims:
                    strides[position] = DYNAMIC
            case _:
                return layout
    return StridedLayout(tuple(strides), offset)
