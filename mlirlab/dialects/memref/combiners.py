"""The ways in which an atomic update, or a reduction of `affine.parallel`, combines two values."""

import warnings

import numpy as np

from mlirlab.diagnostics import MLIRError, MLIRWarning
from mlirlab.dialects import arith
from mlirlab.dialects.families.elementwise import Binary
from mlirlab.ir import Array, Attribute, Enum, IntegerAttr, Op, Type, Value, element_of, scalar_of, shape_of
from mlirlab.ir.kinds import KindParser
from mlirlab.runtime.evaluators import array_function_of
from mlirlab.runtime.numerics import ArrayFunction
from mlirlab.syntax import OpState

COMBINERS: dict[str, type[Binary] | None] = {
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
        if isinstance(attribute, str):
            attribute = self.OLD_WORDS.get(attribute, attribute)
        return super().read(attribute)

    def parse(self, parser: KindParser) -> str:
        return self.read(parser.advance()) if parser.token in self.OLD_WORDS else super().parse(parser)


def _can_combine(kind: str, type: Type) -> bool:
    op_class = COMBINERS[kind]
    return op_class is None or isinstance(element_of(type), op_class.elements)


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


def combiner(kind: str, type: Type) -> ArrayFunction:
    """The function from the old value and the new one to their combination."""
    op_class = COMBINERS[kind]
    if op_class is None:
        return lambda old, new: new
    return array_function_of(op_class({"lhs": Value(type), "rhs": Value(type)}))


def neutral(kind: str, type: Type) -> Array:
    """Where a reduction of `affine.parallel` starts. A sum of nothing is +0.0."""
    op_class = COMBINERS[kind]
    if op_class is None or op_class.monoid is None:
        raise MLIRError(f"a reduction by {kind} has no value to start from")
    value = np.zeros((), type.dtype) if kind == "addf" else op_class.monoid.neutral(scalar_of(type))
    return np.broadcast_to(value, shape_of(type))[()]
