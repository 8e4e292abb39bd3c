"""What `Module.tiles` returns: the tiling explorer, or the access map of a function that is tiled already."""

from collections.abc import Sequence

from mlirlab.analysis.accesses import AccessTrace
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import affine, linalg, scf
from mlirlab.ir import Function
from mlirlab.runtime.random_inputs import random_arguments
from mlirlab.views.accesses import AccessMap
from mlirlab.views.tiling import TilingExplorer

_LOOPS = (scf.For, scf.Forall, scf.Parallel, affine.For, affine.Parallel)


def tiles(
    function: Function,
    arguments: Sequence[object],
    sizes: Sequence[int] | None,
    grid: Sequence[int] | None,
    constants: Sequence[int] | None,
) -> TilingExplorer | AccessMap:
    ops = [op for op in function.walk() if isinstance(op, linalg.Structured) and op.loop_count and 0 not in op.extents]
    is_tiled_already = grid is not None or any(isinstance(op, _LOOPS) for op in function.walk())
    if sizes is None and (is_tiled_already or not ops):
        return AccessMap(AccessTrace(function, arguments or random_arguments(function), grid, constants))
    if not ops:
        raise MLIRError(
            f"@{function.sym_name} has no linalg op to tile",
            hint='leave the sizes out to see what it touches, or apply "to-linalg" first',
        )
    return TilingExplorer(ops, sizes)
