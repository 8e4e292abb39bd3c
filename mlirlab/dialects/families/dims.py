"""How IREE writes shapes and in-place results.

A value follows each type for every `?` in it, as in `tensor<?x4xf32>{%n}`. A result that reuses an operand's storage
is *tied* to it, and is written as that operand: `-> %x`, or `-> %x as tensor<8xf32>`.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.families.shapes import filled_in, grouped, reshaped
from mlirlab.ir import DYNAMIC, IntegerAttr, Op, ShapedType, Type, Value, index
from mlirlab.ir.kinds import IntsKind
from mlirlab.ir.types import type_list
from mlirlab.runtime.numerics import check_shape
from mlirlab.syntax import OpState, Parser, Printer
from mlirlab.syntax.formats import Directive

UNTIED = -1
Ties = Annotated[tuple[int, ...], IntsKind(lambda ties: tuple(IntegerAttr(tie, index) for tie in ties))]
"""For each result, the position of the argument that it is tied to."""


def dynamic_count(type: Type) -> int:
    return getattr(type, "shape", ()).count(DYNAMIC)


def dims_of_each(types: Iterable[Type], dims: Sequence[Any]) -> list[Sequence[Any]]:
    """Deals a flat list of dims out to the types that they belong to."""
    return grouped(dims, map(dynamic_count, types))


def shape_with(type: Any, dims: Sequence[Any]) -> tuple[int, ...]:
    """The shape at run time."""
    return check_shape(filled_in(type.shape, dims), type.dtype)


def reshaped_with(array: Any, type: Any, dims: Sequence[Any]) -> np.ndarray:
    return reshaped(array, shape_with(type, dims))


def require_shape_with(array: Any, type: ShapedType, dims: Sequence[Any]) -> Any:
    """`array`, if it has the shape that the text claims."""
    if np.shape(array) != (shape := shape_with(type, dims)):
        raise MLIRError(f"expected the shape {list(shape)}, found {list(np.shape(array))}")
    return array


def require_dims(op: Op, values: Sequence[Value], dims: Sequence[Value]) -> None:
    wanted = sum(dynamic_count(value.type) for value in values)
    if len(dims) != wanted:
        types = type_list(value.type for value in values)
        hint = "give the size of each ? in braces after the type, as in tensor<?x4xf32>{%n}"
        raise op.error(f"expected {plural(wanted, 'size')} for {types or 'no type'}, found {len(dims)}", hint=hint)


def require_ties(op: Op, ties: Sequence[int] | None, arguments: int, results: int) -> None:
    fits = not ties or (len(ties) == results and all(UNTIED <= tie < arguments for tie in ties))
    op.require(fits, f"tied_operands must hold, for each of {plural(results, 'result')}, an operand's position or -1")


def parse_dims(parser: Parser, type: Type) -> list[Value]:
    is_there = dynamic_count(type) and parser.token == "{" and parser.peek()[:1] == "%"
    return parser.bracketed("{", parser.operand, "}") if is_there else []


def dims_text(printer: Printer, dims: Sequence[Value]) -> str:
    return f"{{{printer.values(dims)}}}" if dims else ""


def parse_dimmed_types(parser: Parser) -> tuple[list[Type], list[Value]]:
    """`(tensor<?xf32>{%n}, i32)`"""
    pairs = parser.bracketed("(", lambda: (type := parser.type(), parse_dims(parser, type)), ")")
    return [type for type, _ in pairs], [dim for _, dims in pairs for dim in dims]


def dimmed_types_text(printer: Printer, values: Sequence[Value], dims: Sequence[Value]) -> str:
    types = [value.type for value in values]
    return ", ".join(f"{type}{dims_text(printer, part)}" for type, part in zip(types, dims_of_each(types, dims)))


def parse_tied_type(parser: Parser, candidates: Sequence[Value]) -> tuple[Type, int]:
    if parser.token[:1] != "%":
        return parser.type(), UNTIED
    known = parser.scopes.values.get(parser.token)
    matches = (k for k, value in enumerate(candidates) if value is known or repr(value) == parser.token)
    position = next(matches, None)
    if position is None:
        raise parser.error(f"a result can only be tied to an operand, and {parser.token} is not one")
    parser.advance()
    return parser.type() if parser.accept("as") else candidates[position].type, position


def tied_type_text(type: Type, name: str, operand_type: Type) -> str:
    return name if type == operand_type else f"{name} as {type}"


class Dimmed(Directive):
    """`Dimmed($value, $dims)`: the type of one operand or result, with its dims."""

    def parse(self, parser: Parser, state: OpState) -> None:
        name, dims = self.names
        type = parser.type()
        if name in state.fields:
            parser.check_type(state.fields[name], type)
        else:
            state.types = [type]
        state.fields[dims] = parse_dims(parser, type)

    def print(self, printer: Printer, op: Any) -> None:
        value, dims = (getattr(op, name) for name in self.names)
        printer.write(dimmed_types_text(printer, [value], dims))


class TiedFunctionType(Directive):
    """`TiedFunctionType($arguments, $tied_operands)`, perhaps followed by `$argument_dims, $result_dims`."""

    def parse(self, parser: Parser, state: OpState) -> None:
        def result() -> tuple[Type, int, list[Value]]:
            type, tie = parse_tied_type(parser, arguments)
            return type, tie, parse_dims(parser, type) if self.names[2:] else []

        arguments = state.fields.get("arguments", ())
        types, argument_dims = parse_dimmed_types(parser)
        parser.check_types(arguments, types)
        parser.expect("->")
        results = parser.bracketed("(", result, ")") if parser.token == "(" else [result()]
        state.types = [type for type, _, _ in results]
        state.fields["tied_operands"] = [tie for _, tie, _ in results]
        state.fields.update(zip(self.names[2:], (argument_dims, [dim for *_, dims in results for dim in dims])))

    def print(self, printer: Printer, op: Any) -> None:
        argument_dims, result_dims = [getattr(op, name) for name in self.names[2:]] or [(), ()]
        types = [result.type for result in op.results]
        results = []
        for type, tie, dims in zip(types, op.tied_operands or [UNTIED] * len(types), dims_of_each(types, result_dims)):
            tied = None if tie == UNTIED else op.arguments[tie]
            text = tied_type_text(type, printer.value(tied), tied.type) if tied else str(type)
            results.append(text + dims_text(printer, dims))
        listed = results[0] if len(results) == 1 else f"({', '.join(results)})"
        printer.write(f"({dimmed_types_text(printer, op.arguments, argument_dims)}) -> {listed}")
