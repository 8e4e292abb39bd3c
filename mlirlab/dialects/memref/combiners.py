"""The ways in which an atomic update, or a reduction of `affine.parallel`, combines two values."""

import warnings
from typing import Any

import numpy as np

from mlirlab.diagnostics import MLIRWarning
from mlirlab.dialects import arith
from mlirlab.ir import Attribute, Enum, Evaluator, IntegerAttr, Op, Type, Value, element_of, shape_of
from mlirlab.syntax import OpState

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
"""The op behind each kind of atomic update or `affine.parallel` reduction, in the order that LLVM 22 numbers them."""

_OLD_ORDER = "addf addi assign maximumf maxs maxu minimumf mins minu mulf muli ori andi maxnumf minnumf".split()


class CombinerKind(Enum):
    OLD_WORDS = {"maxf": "maximumf", "minf": "minimumf"}

    def __init__(self) -> None:
        super().__init__(" ".join(COMBINERS))

    def read(self, attribute: Attribute) -> str:
        return super().read(self.OLD_WORDS.get(attribute, attribute))

    def parse(self, parser: Any) -> str:
        return self.read(parser.advance()) if parser.token in self.OLD_WORDS else super().parse(parser)


def _can_combine(kind: str, type: Type) -> bool:
    return kind == "assign" or isinstance(element_of(type), COMBINERS[kind].elements)


def require_combinable(op: Op, kind: str, type: Type) -> None:
    op.require(_can_combine(kind, type), f"{kind} cannot combine {type}")


def named_kind(state: OpState, kind: Attribute, type: Type) -> Attribute:
    """The generic form gives a kind as a number, and LLVM 22 renumbered them. Mostly only one reading fits the type."""
    if not (isinstance(kind, IntegerAttr) and 0 <= kind.value < len(_OLD_ORDER)):
        return kind
    new, old = list(COMBINERS)[kind.value], _OLD_ORDER[kind.value]
    if new == old or not _can_combine(old, type):
        return new
    if not _can_combine(new, type):
        return old
    chosen = new if state.has_properties else old
    message = f"{state.spelling}: kind {kind.value} is {new} in LLVM 22, but was {old} before; it is read as {chosen}"
    warnings.warn(MLIRWarning(message, state.location, hint="the custom form names the kind"), stacklevel=2)
    return chosen


def combiner(kind: str, type: Type) -> Evaluator:
    """The function from the old value and the new one to their combination."""
    if kind == "assign":
        return lambda old, new: new
    return COMBINERS[kind]({"lhs": Value(type), "rhs": Value(type)}).evaluator()


def neutral(kind: str, type: Type) -> Any:
    """Where a reduction of `affine.parallel` starts. A sum of nothing is +0.0."""
    value = type.dtype.type(0) if kind == "addf" else COMBINERS[kind].monoid.neutral(element_of(type))
    return np.broadcast_to(value, shape_of(type))[()]
