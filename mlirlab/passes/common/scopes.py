"""Which regions a pass may move values into and out of."""

from mlirlab.ir import ISOLATED, Op


def is_transparent(op: Op) -> bool:
    """Whether its regions may use any value from around it. A named op's body is not printed, so it must not."""
    return not op.has(ISOLATED) and (op.name.startswith(("scf.", "affine.", "tensor.")) or op.name == "linalg.generic")
