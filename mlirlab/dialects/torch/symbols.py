"""What `torch.export` knew of dynamic sizes: which are equal, and in what range they lie."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.torch.dialect import LITERAL, VECTOR, torch
from mlirlab.dialects.torch.types import INT, ValueTensorType
from mlirlab.ir import PURE, Array, DrawnInline, Evaluator, Int, Map, Operand, Operands, Result, Str
from mlirlab.ir.affine import symbol
from mlirlab.runtime.values import DialectValue

_BINDING = f"""
    {LITERAL}
    %s0 = torch.symbolic_int "s0" {{min_val = 2, max_val = 10}} : !torch.int
    torch.bind_symbolic_shape %t, [%s0], affine_map<()[s0] -> (s0)> : {VECTOR}
"""


@dataclass
class _Unknown(DialectValue):
    """Gets its size from the first tensor that is bound to it."""

    name: str
    size: int | None = None


@torch.op("symbolic_int", PURE)
class SymbolicInt(DrawnInline):
    """A name for a size that is known only at run time."""

    syntax = "$symbol_name {min_val = $min_val, max_val = $max_val} attr-dict : type($result)"
    other_syntax = ("$symbol_name attr-dict : type($result)",)
    example = _BINDING
    symbol_name: Str
    min_val: Int
    max_val: Int
    result: Result

    def refusal(self) -> str | None:
        only_names = all(isinstance(user, BindSymbolicShape) for user in self.result.users)
        return None if only_names else "a symbol has no value, so only torch.bind_symbolic_shape can use it"

    def inline_text(self, operands: list[str]) -> str:
        return self.symbol_name

    def semantics(self) -> Evaluator:
        return lambda: _Unknown(self.symbol_name)


@torch.op("bind_symbolic_shape")
class BindSymbolicShape(DrawnInline):
    """Promises that a tensor's sizes are these expressions of symbols. Two sizes for one symbol are an error."""

    syntax = "$tensor, [$symbols], $shape_expressions attr-dict : type($tensor)"
    example = _BINDING
    tensor: Operand[ValueTensorType]
    symbols: Operands
    shape_expressions: Map

    def verify(self) -> None:
        self.require_types(self.symbols, [INT] * self.shape_expressions.symbol_count, "the symbols")

    def inline_text(self, operands: list[str]) -> str:
        return ""

    def semantics(self) -> Evaluator:
        positions = {symbol(position): position for position in range(len(self.symbols))}

        def bind(tensor: Array, symbols: Sequence[_Unknown | int]) -> None:
            for size, expression in zip(tensor.shape, self.shape_expressions.results):
                unknown = symbols[positions[expression]] if expression in positions else None
                if not isinstance(unknown, _Unknown):
                    continue
                if unknown.size is None:
                    unknown.size = size
                elif unknown.size != size:
                    raise MLIRError(f"the size {unknown.name} cannot be both {unknown.size} and {size}")

        return bind
