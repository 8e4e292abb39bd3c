"""Irregular syntax that several dialects share."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from mlirlab.ir import Function, Op, Region, Value
from mlirlab.ir.attributes import Dictionary, attribute_type
from mlirlab.ir.types import UNKNOWN, FunctionType, Type, result_list
from mlirlab.syntax.formats import Directive
from mlirlab.syntax.state import OpState

if TYPE_CHECKING:
    from mlirlab.syntax.parser import Parser
    from mlirlab.syntax.printer import Printer


class Typed(Directive):
    """`%a, %b : f32, i32` for a variadic operand field, or nothing if it is empty."""

    def starts(self, parser: Parser) -> bool:
        return parser.token[:1] == "%" and not parser.at_op_boundary()

    def parse(self, parser: Parser, state: OpState) -> None:
        state.fields[self.names[0]] = parser.typed_operands() if self.starts(parser) else ()

    def print(self, printer: Printer, op: Op) -> None:
        printer.write(printer.typed_values(getattr(op, self.names[0])))


class Arrow(Directive):
    """`Arrow($results)`: `-> f32` or `-> (f32, i32)`, or nothing if there are no results."""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.types = parser.result_types() if parser.accept("->") else []

    def print(self, printer: Printer, op: Op) -> None:
        if op.results:
            printer.write(f"-> {result_list([result.type for result in op.results])}")


class Subscripts(Directive):
    """`Subscripts($map, $indices)`: `[%i + 1, symbol(%n)]`."""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.fields.update(zip(self.names, parser.subscripts()))

    def print(self, printer: Printer, op: Op) -> None:
        printer.write(f"[{printer.subscripts(*(getattr(op, name) for name in self.names))}]")


class TypedConstant(Directive):
    """An attribute whose type is also that of the result."""

    def parse(self, parser: Parser, state: OpState) -> None:
        value = state.fields[self.names[0]] = parser.attribute()
        type = attribute_type(value)
        if type is None:
            raise parser.expected("a constant with a type, such as 1.0 : f32")
        state.types = [type]

    def print(self, printer: Printer, op: Op) -> None:
        printer.write(printer.attribute_text(getattr(op, self.names[0])))


class Visibility(Directive):
    """`public`, `private` or `nested`, if the field is set."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.token in ("public", "private", "nested"):
            state.fields[self.names[0]] = parser.advance()

    def print(self, printer: Printer, op: Op) -> None:
        printer.write(getattr(op, self.names[0]) or "")


class Parameter(NamedTuple):
    value: Value
    attributes: Dictionary


class _Result(NamedTuple):
    type: Type
    attributes: Dictionary


class Signature(Directive):
    """`Signature($function_type, $arg_attrs, $res_attrs, $body)`: all of a function after its name.

    A dialect whose results may be more than a type overrides `parse_result` and `texts`.
    """

    shown_before: tuple[str, ...] = ("sym_name", "sym_visibility")

    def parse(self, parser: Parser, state: OpState) -> None:
        parameters = self.parse_parameters(parser, state)
        arguments = [parameter.value for parameter in parameters]
        results = self._parse_results(parser, state, arguments) if parser.accept("->") else []
        if parser.accept("attributes"):
            state.attributes.update(parser.dictionary())
        inputs = tuple(argument.type for argument in arguments)
        state.fields["function_type"] = FunctionType(inputs, tuple(result.type for result in results))
        if any(parameter.attributes for parameter in parameters):
            state.fields["arg_attrs"] = tuple(parameter.attributes for parameter in parameters)
        if any(result.attributes for result in results):
            state.fields["res_attrs"] = tuple(result.attributes for result in results)
        if parser.token == "{":
            state.fields["body"] = _parse_body(parser, arguments)
        elif not parser.at_op_boundary() or parser.token[:1] == "%":
            raise parser.expected("'{'" if results else "'->' or '{'")

    def parse_parameters(self, parser: Parser, state: OpState) -> list[Parameter]:
        return parser.bracketed("(", lambda: parse_parameter(parser), ")")

    def _parse_results(self, parser: Parser, state: OpState, arguments: list[Value]) -> list[_Result]:
        def result() -> _Result:
            return _Result(self.parse_result(parser, state, arguments), parser.dictionary())

        if parser.token == "(":
            return parser.bracketed("(", result, ")")
        return [_Result(self.parse_result(parser, state, arguments), Dictionary())]

    def parse_result(self, parser: Parser, state: OpState, arguments: list[Value]) -> Type:
        return parser.type()

    def texts(self, printer: Printer, op: Function) -> tuple[list[str], list[str]]:
        """How the parameters and the results are written."""
        signature = op.function_type
        inputs = map(printer.argument, op.body.args) if op.body.blocks else map(str, signature.inputs)
        return list(inputs), list(map(str, signature.results))

    def print(self, printer: Printer, op: Function) -> None:
        def decorated(texts: list[str], dictionaries: Sequence[Dictionary] | None) -> str:
            pairs = zip_longest(texts, dictionaries or ())
            return ", ".join(f"{text} {printer.attribute_text(extra)}" if extra else text for text, extra in pairs)

        inputs, results = self.texts(printer, op)
        printer.write(f"({decorated(inputs, op.arg_attrs)})")
        if len(results) == 1 and not results[0].startswith("(") and not any(op.res_attrs or ()):
            printer.words(f"-> {results[0]}")
        elif results:
            printer.words(f"-> ({decorated(results, op.res_attrs)})")
        if attributes := printer.dictionary(op, {*self.shown_before, *self.names}):
            printer.words(f"attributes {attributes}")
        if op.body.blocks:
            printer.region(op.body)


def parse_parameter(parser: Parser) -> Parameter:
    value: Value = Value(UNKNOWN)
    if parser.token[:1] == "%":
        value = parser.argument()
        parser.expect(":")
    value.type = parser.type()
    attributes = parser.dictionary()
    if (origin := parser.origin()) and value.written_at:  # JAX and Triton put its Python name there
        value.written_at = value.written_at._replace(origin=origin)
    return Parameter(value, attributes)


def _parse_body(parser: Parser, arguments: list[Value]) -> Region:
    """The arguments are named in the signature, or else by the label of the first block."""
    if all(argument.name for argument in arguments):
        return parser.region(arguments)
    if any(argument.name for argument in arguments) or parser.peek()[:1] != "^":
        raise parser.error("a function with a body must name its arguments, as in %x: f32")
    return parser.region()
