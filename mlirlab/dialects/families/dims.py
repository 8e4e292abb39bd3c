"""How IREE writes shapes and in-place results.

A value follows each type for every `?` in it, as in `tensor<?x4xf32>{%n}`. A result that reuses an operand's storage
is *tied* to it, and is written as that operand: `-> %x`, or `-> %x as tensor<8xf32>`.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.families.shapes import Item, filled_in, grouped, reshaped
from mlirlab.ir import DYNAMIC, Array, IntegerAttr, Op, Shape, ShapedType, Type, Value, index
from mlirlab.ir.kinds import IntsKind
from mlirlab.ir.types import type_list
from mlirlab.runtime.numerics import check_shape
from mlirlab.syntax import OpState, Parser, Printer
from mlirlab.syntax.formats import Directive

UNTIED = -1
Ties = Annotated[tuple[int, ...], IntsKind(lambda ties: tuple(IntegerAttr(tie, index) for tie in ties))]
"""For each result, the position of the argument that it is tied to."""


class WrapsShape(Type):
    """A dialect's type that stands for a tensor, and so is followed by dims too."""

    @property
    def shape(self) -> Shape:
        raise NotImplementedError


def _declared_shape(type: Type) -> Shape:
    return type.shape if isinstance(type, ShapedType | WrapsShape) else ()


def dynamic_count(type: Type) -> int:
    return _declared_shape(type).count(DYNAMIC)


def dims_of_each(types: Iterable[Type], dims: Sequence[Item]) -> list[Sequence[Item]]:
    """Deals a flat list of dims out to the types that they belong to."""
    return grouped(dims, map(dynamic_count, types))


def shape_with(type: Type, dims: Sequence[int]) -> tuple[int, ...]:
    """The shape at run time."""
    return check_shape(filled_in(_declared_shape(type), dims), type.dtype)


def reshaped_with(array: Array, type: Type, dims: Sequence[int]) -> np.ndarray:
    return reshaped(array, shape_with(type, dims))


def require_shape_with(array: Array, type: Type, dims: Sequence[int]) -> Array:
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
    is_there = dynamic_count(type) > 0 and parser.token == "{" and parser.peek().startswith("%")
    return parser.bracketed("{", parser.operand, "}") if is_there else []


def dims_text(printer: Printer, dims: Sequence[Value]) -> str:
    return f"{{{printer.values(dims)}}}" if dims else ""


def parse_dimmed_types(parser: Parser) -> tuple[list[Type], list[Value]]:
    """`(tensor<?xf32>{%n}, i32)`"""

    def dimmed_type() -> tuple[Type, list[Value]]:
        type = parser.type()
        return type, parse_dims(parser, type)

    pairs = parser.bracketed("(", dimmed_type, ")")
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

    def print(self, printer: Printer, op: Op) -> None:
        values, dims = (op.schema.fields[name].values_in(op) for name in self.names)
        printer.write(dimmed_types_text(printer, values, dims))


class TiedFunctionType(Directive):
    """`TiedFunctionType($arguments, $tied_operands)`, perhaps followed by `$argument_dims, $result_dims`."""

    @property
    def has_dims(self) -> bool:
        return len(self.names) > 2

    def parse(self, parser: Parser, state: OpState) -> None:
        def result() -> tuple[Type, int, list[Value]]:
            type, tie = parse_tied_type(parser, arguments)
            return type, tie, parse_dims(parser, type) if self.has_dims else []

        arguments = state.fields.get("arguments", ())
        types, argument_dims = parse_dimmed_types(parser)
        parser.check_types(arguments, types)
        parser.expect("->")
        results = parser.bracketed("(", result, ")") if parser.token == "(" else [result()]
        state.types = [type for type, _, _ in results]
        state.fields["tied_operands"] = [tie for _, tie, _ in results]
        state.fields.update(zip(self.names[2:], (argument_dims, [dim for *_, dims in results for dim in dims])))

    def print(self, printer: Printer, op: Op) -> None:
        fields = [op.schema.fields[name] for name in self.names]
        arguments, ties = fields[0].values_in(op), fields[1].value_in(op)
        argument_dims, result_dims = [field.values_in(op) for field in fields[2:]] if self.has_dims else ([], [])
        types = [result.type for result in op.results]
        if not isinstance(ties, tuple) or not ties:
            ties = (UNTIED,) * len(types)
        results = []
        for type, tie, dims in zip(types, ties, dims_of_each(types, result_dims)):
            tied = None if tie == UNTIED else arguments[tie]
            text = tied_type_text(type, printer.value(tied), tied.type) if tied else str(type)
            results.append(text + dims_text(printer, dims))
        listed = results[0] if len(results) == 1 else f"({', '.join(results)})"
        printer.write(f"({dimmed_types_text(printer, arguments, argument_dims)}) -> {listed}")
