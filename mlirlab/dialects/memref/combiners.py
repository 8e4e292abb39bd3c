"""The ways in which an atomic update, or a reduction of `affine.parallel`, combines two values."""

from typing import Any

import numpy as np

from mlirlab.dialects import arith
from mlirlab.ir import Attribute, Enum, Kernel, Op, Type, Value, element_of, shape_of

COMBINERS: dict[str, Any] = {
    "addf": arith.AddF,
    "addi": arith.AddI,
    "andi": arith.AndI,
    "assign": None,
    "maximumf": arith.MaximumF,
    "maxnumf": arith.MaxNumF,
    "maxs": arith.MaxSI,
    "maxu": arith.MaxUI,
    "minimumf": arith.MinimumF,
    "minnumf": arith.MinNumF,
    "mins": arith.MinSI,
    "minu": arith.MinUI,
    "mulf": arith.MulF,
    "muli": arith.MulI,
    "ori": arith.OrI,
    "xori": arith.XOrI,
}
"""The op behind each kind of atomic update or `affine.parallel` reduction, in the order that MLIR numbers them."""


class CombinerKind(Enum):
    OLD_WORDS = {"maxf": "maximumf", "minf": "minimumf"}

    def __init__(self) -> None:
        super().__init__(" ".join(COMBINERS))

    def read(self, attribute: Attribute) -> str:
        return super().read(self.OLD_WORDS.get(attribute, attribute))

    def parse(self, parser: Any) -> str:
        return self.read(parser.advance()) if parser.token in self.OLD_WORDS else super().parse(parser)


def require_combinable(op: Op, kind: str, type: Type) -> None:
    combiner = COMBINERS[kind]
    op.require(not combiner or isinstance(element_of(type), combiner.elements), f"{kind} cannot combine {type}")


def combiner(kind: str, type: Type) -> Kernel:
    """The function from the old value and the new one to their combination."""
    if kind == "assign":
        return lambda old, new: new
    return COMBINERS[kind]({"lhs": Value(type), "rhs": Value(type)}).kernel()


def neutral(kind: str, type: Type) -> Any:
    """Where a reduction of `affine.parallel` starts. A sum of nothing is +0.0."""
    value = type.dtype.type(0) if kind == "addf" else COMBINERS[kind].monoid.neutral(element_of(type))
    return np.broadcast_to(value, shape_of(type))[()]
