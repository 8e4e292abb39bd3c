"""The builtin dialect."""

from mlirlab.ir import (
    DECLARATION,
    ISOLATED,
    LANEWISE,
    NO_TERMINATOR,
    PURE,
    STAYS_ON_HOST,
    SYMBOL_TABLE,
    Dialect,
    Evaluator,
    MemRefType,
    Operands,
    Region,
    Results,
    ScalarType,
    Str,
    SymbolName,
    Type,
    element_of,
    scalar_of,
    shape_of,
)
from mlirlab.ir.types import shapes_agree
from mlirlab.runtime.interfaces import ClaimsSizes
from mlirlab.runtime.numerics import Convert, bitcast, same
from mlirlab.syntax import ShortName

builtin = Dialect("builtin", traits=STAYS_ON_HOST)


@builtin.op("module", DECLARATION | ISOLATED | SYMBOL_TABLE | NO_TERMINATOR, spellings=["module"])
class ModuleOp(ShortName):
    """Holds functions, globals and other modules."""

    syntax = "{? $sym_name ?} attr-dict-with-keyword $body"
    example = "module @outer { func.func @main() { return } }"
    sym_name: SymbolName | None = None
    sym_visibility: Str | None = None
    body: Region

    def printed_name(self) -> str:
        return "builtin.module" if self.parent and not isinstance(self.parent, ModuleOp) else "module"

    def verify(self) -> None:
        self.require(len(self.body.blocks) == 1 and not self.body.args, "its body must be one block with no arguments")


@builtin.op("unrealized_conversion_cast", PURE | LANEWISE, spellings=["unrealized_conversion_cast"])
class UnrealizedConversionCast(ClaimsSizes):
    """Stands where a half-done conversion changed a type. It runs if both types hold the same bits."""

    syntax = "Typed($inputs) to type($outputs) attr-dict"
    example = """
        %a = arith.constant -1 : i8
        %b = builtin.unrealized_conversion_cast %a : i8 to ui8
    """
    inputs: Operands
    outputs: Results

    def refusal(self) -> str | None:
        pairs = zip(self.inputs, self.outputs)
        if len(self.inputs) == len(self.outputs) and all(_same_bits(a.type, b.type) for a, b in pairs):
            return None
        return "the two sides of this cast do not hold the same bits"

    def claims_sizes(self) -> bool:
        return not all(value.type.is_static for value in self.inputs)

    def semantics(self) -> Evaluator:
        converts = [_conversion(a.type, b.type) for a, b in zip(self.inputs, self.outputs)]
        return lambda values: [convert(value) for convert, value in zip(converts, values)]


def _conversion(source: Type, target: Type) -> Convert:
    return same if element_of(source) == element_of(target) else bitcast(scalar_of(source), scalar_of(target))


def _same_bits(source: Type, target: Type) -> bool:
    first, second = element_of(source), element_of(target)
    if not (isinstance(first, ScalarType) and isinstance(second, ScalarType)):
        return source == target
    alike = first == second or (first.width == second.width and {first.dtype.kind, second.dtype.kind} <= set("biu"))
    if isinstance(source, MemRefType) or isinstance(target, MemRefType):
        alike = first == second and type(source) is type(target)
    return alike and shapes_agree(shape_of(source), shape_of(target))
