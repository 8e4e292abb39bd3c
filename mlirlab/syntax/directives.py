"""Irregular syntax that several dialects share."""

from typing import Any

from mlirlab.ir.attributes import Dictionary, attribute_type
from mlirlab.ir.types import FunctionType, Type, result_list
from mlirlab.ir.values import Value
from mlirlab.syntax.formats import Directive
from mlirlab.syntax.state import OpState


class Typed(Directive):
    """`%a, %b : f32, i32` for a variadic operand field, or nothing if it is empty."""

    def starts(self, parser: Any) -> bool:
        return parser.token[:1] == "%" and not parser.at_op_boundary()

    def parse(self, parser: Any, state: OpState) -> None:
        state.fields[self.names[0]] = parser.typed_operands() if self.starts(parser) else ()

    def print(self, printer: Any, op: Any) -> None:
        printer.write(printer.typed_values(getattr(op, self.names[0])))


class Arrow(Directive):
    """`Arrow($results)`: `-> f32` or `-> (f32, i32)`, or nothing if there are no results."""

    def parse(self, parser: Any, state: OpState) -> None:
        state.types = parser.result_types() if parser.accept("->") else []

    def print(self, printer: Any, op: Any) -> None:
        if op.results:
            printer.write(f"-> {result_list([result.type for result in op.results])}")


class Subscripts(Directive):
    """`Subscripts($map, $indices)`: `[%i + 1, symbol(%n)]`."""

    def parse(self, parser: Any, state: OpState) -> None:
        state.fields.update(zip(self.names, parser.subscripts()))

    def print(self, printer: Any, op: Any) -> None:
        printer.write(f"[{printer.subscripts(*(getattr(op, name) for name in self.names))}]")


class TypedConstant(Directive):
    """An attribute whose type is also that of the result."""

    def parse(self, parser: Any, state: OpState) -> None:
        value = state.fields[self.names[0]] = parser.attribute()
        type = attribute_type(value)
        if type is None:
            raise parser.expected("a constant with a type, such as 1.0 : f32")
        state.types = [type]

    def print(self, printer: Any, op: Any) -> None:
        printer.write(printer.attribute_text(getattr(op, self.names[0])))


class Visibility(Directive):
    """`public`, `private` or `nested`, if the field is set."""

    def parse(self, parser: Any, state: OpState) -> None:
        if parser.token in ("public", "private", "nested"):
            state.fields[self.names[0]] = parser.advance()

    def print(self, printer: Any, op: Any) -> None:
        printer.write(getattr(op, self.names[0]) or "")


class Signature(Directive):
    """`Signature($function_type, $arg_attrs, $res_attrs, $body)`: all of a function after its name.

    A dialect whose results may be more than a type overrides `parse_result` and `texts`.
    """

    def parse(self, parser: Any, state: OpState) -> None:
        def parameter() -> tuple[Value, Dictionary]:
            is_named = parser.token[:1] == "%"
            value = parser.argument() if is_named else Value(None)
            if is_named:
                parser.expect(":")
            value.type, attributes = parser.type(), parser.dictionary()
            parser.origin()
            return value, attributes

        parameters = parser.bracketed("(", parameter, ")")
        arguments = [value for value, _ in parameters]
        results = []
        if parser.accept("->"):
            if parser.token == "(":
                results = parser.bracketed(
                    "(", lambda: (self.parse_result(parser, state, arguments), parser.dictionary()), ")"
                )
            else:
                results = [(self.parse_result(parser, state, arguments), Dictionary())]
        if parser.accept("attributes"):
            state.attributes.update(parser.dictionary())
        state.fields["function_type"] = FunctionType(tuple(a.type for a in arguments), tuple(t for t, _ in results))
        for name, pairs in (("arg_attrs", parameters), ("res_attrs", results)):
            if any(attributes for _, attributes in pairs):
                state.fields[name] = tuple(attributes for _, attributes in pairs)
        if parser.token == "{":
            if not all(argument.name for argument in arguments):
                raise parser.error("a function with a body must name its arguments, as in %x: f32")
            state.fields["body"] = parser.region(arguments)
        elif not parser.at_op_boundary() or parser.token[:1] == "%":
            raise parser.expected("'{'" if results else "'->' or '{'")

    def parse_result(self, parser: Any, state: OpState, arguments: list[Value]) -> Type:
        return parser.type()

    def texts(self, printer: Any, op: Any) -> tuple[list[str], list[str]]:
        """How the parameters and the results are written."""
        signature = op.function_type
        inputs = map(printer.argument, op.body.args) if op.body.blocks else map(str, signature.inputs)
        return list(inputs), list(map(str, signature.results))

    def print(self, printer: Any, op: Any) -> None:
        def decorated(texts: list[str], dictionaries: Any) -> str:
            pairs = zip(texts, dictionaries or [None] * len(texts))
            return ", ".join(f"{text} {printer.attribute_text(extra)}" if extra else text for text, extra in pairs)

        inputs, results = self.texts(printer, op)
        printer.write(f"({decorated(inputs, op.arg_attrs)})")
        if len(results) == 1 and not results[0].startswith("(") and not any(op.res_attrs or ()):
            printer.words(f"-> {results[0]}")
        elif results:
            printer.words(f"-> ({decorated(results, op.res_attrs)})")
        attributes = printer.dictionary(op, {"sym_name", "sym_visibility", *self.names})
        printer.words(attributes and f"attributes {attributes}")
        if op.body.blocks:
            printer.region(op.body)
