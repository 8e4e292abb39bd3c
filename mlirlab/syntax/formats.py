"""Format strings, each of which drives both the parsing and the printing of an op.

    $name                a field: operands, an attribute, a region or a successor
    type($a, $b)         the type that these operand or result fields share
    type($values)        for one variadic field, a type each; `$operands` and `$results` mean all
    functional-type      `(operand types) -> result types`; `functional-type($a)` lists only those operands
    attr-dict            the attributes that the format does not show; also `attr-dict-with-keyword`
    Name($a, $b)         a directive: irregular syntax, written in Python
    {? , $mask ?}        optional: printed if a field in it is set, read if its first element is there
    anything else        a literal. Spaces are printed as they stand, and never required; `~` joins without one

Result types that the format leaves out come from the op's `infer`.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Generic

from lark import ParseTree, Token, Tree
from typing_extensions import TypeVar

from mlirlab.ir.fields import MANY, MIXED, ONE, Field
from mlirlab.ir.operation import Op
from mlirlab.ir.types import FunctionType
from mlirlab.ir.values import Region, Value
from mlirlab.syntax.grammar import format_grammar
from mlirlab.syntax.literals import is_number
from mlirlab.syntax.state import OpState, items_of

if TYPE_CHECKING:
    from mlirlab.syntax.parser import Parser
    from mlirlab.syntax.printer import Printer

ShownOp = TypeVar("ShownOp", bound=Op, default=Any)
"""The class of the ops that an element prints, as in `Directive["Select"]`."""


class Element(Generic[ShownOp]):
    """One piece of a format. `names` are the fields that it shows."""

    names: Sequence[str] = ()

    def starts(self, parser: Parser) -> bool:
        """Whether it is there, when it opens an optional group."""
        return True

    def parse(self, parser: Parser, state: OpState) -> None:
        pass

    def print(self, printer: Printer, op: ShownOp) -> None:
        pass


class Directive(Element[ShownOp]):
    """Subclass this, and formats can name the subclass. `parse` fills `state.fields[name]` for its `names`."""

    known: dict[str, type[Directive]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        Directive.known[cls.__name__] = cls

    def __init__(self, *names: str) -> None:
        self.names = names


class _Space(Element):
    def print(self, printer: Printer, op: Op) -> None:
        printer.space()


class _Literal(Element):
    def __init__(self, text: str) -> None:
        self.text = text

    def starts(self, parser: Parser) -> bool:
        return parser.token == self.text

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.token != self.text:
            raise parser.expected(f"'{self.text}'")
        parser.advance()

    def print(self, printer: Printer, op: Op) -> None:
        printer.write(self.text)


class _Variable(Element):
    def __init__(self, field: Field) -> None:
        self.field = field
        self.name = field.name
        self.names = (field.name,)


class _Operands(_Variable):
    def starts(self, parser: Parser) -> bool:
        if self.field.arity == MIXED:
            return parser.token[:1] == "%" or is_number(parser.token)
        return parser.token[:1] == "%" and not (parser.starts_line and parser.at_op_boundary())

    def parse(self, parser: Parser, state: OpState) -> None:
        if self.field.arity == ONE:
            state.fields[self.name] = parser.operand()
        elif self.field.arity == MIXED:
            state.fields[self.name] = parser.separated(parser.index_or_operand) if self.starts(parser) else ()
        elif self.starts(parser):
            state.fields[self.name] = parser.operands() if self.field.arity == MANY else parser.operand()
        elif parser.token[:1].isdigit():
            parser.operand()  # for its message about numbers

    def print(self, printer: Printer, op: Op) -> None:
        printer.write(printer.values(items_of(getattr(op, self.name))))


class _Attribute(_Variable):
    def starts(self, parser: Parser) -> bool:
        return self.field.kind.starts(parser.token)

    def parse(self, parser: Parser, state: OpState) -> None:
        state.fields[self.name] = self.field.kind.parse(parser)

    def print(self, printer: Printer, op: Op) -> None:
        printer.write(self.field.kind.show(getattr(op, self.name), printer))


class _Region(_Variable):
    def starts(self, parser: Parser) -> bool:
        return parser.token == "{"

    def parse(self, parser: Parser, state: OpState) -> None:
        state.fields[self.name] = parser.region()

    def print(self, printer: Printer, op: Op) -> None:
        printer.region(getattr(op, self.name), label=True)


class _Successor(_Variable):
    def parse(self, parser: Parser, state: OpState) -> None:
        state.fields[self.name] = parser.successor()

    def print(self, printer: Printer, op: Op) -> None:
        printer.write(printer.block(getattr(op, self.name)))


class _TypeOf(Element):
    def __init__(self, operands: list[Field], results: list[Field], names: list[str]) -> None:
        self.operands = operands
        self.results = results
        self.names = names
        fields = operands + results
        self.is_list = len(names) == 1 and (names[0] in ("operands", "results") or fields[0].arity in (MANY, MIXED))

    def starts(self, parser: Parser) -> bool:
        return (parser.token[:1].isalpha() or parser.token[:1] in ("!", "(")) and not parser.at_op_boundary()

    def parse(self, parser: Parser, state: OpState) -> None:
        values = state.values(self.operands)
        if not self.is_list:
            type = parser.type()
            for value in values:
                parser.check_type(value, type)
            types = [type] * len(self.results)
        elif self.results:
            types = parser.types() if self.starts(parser) else []
        elif values:
            parser.check_types(values, parser.types())
        if self.results:
            state.types = [*(state.types or ()), *types]

    def print(self, printer: Printer, op: Op) -> None:
        values = _values_of(op, self.operands + self.results)
        printer.write(printer.types(values if self.is_list else values[:1]))


class _FunctionalType(Element):
    def __init__(self, operands: list[Field]) -> None:
        self.operands = operands

    def starts(self, parser: Parser) -> bool:
        return parser.token == "("

    def parse(self, parser: Parser, state: OpState) -> None:
        signature = parser.function_type()
        parser.check_types(state.values(self.operands), signature.inputs)
        state.types = list(signature.results)

    def print(self, printer: Printer, op: Op) -> None:
        inputs = tuple(value.type for value in _values_of(op, self.operands))
        printer.write(str(FunctionType(inputs, tuple(result.type for result in op.results))))


class _AttrDict(Element):
    def __init__(self, keyword: bool, shown: set[str]) -> None:
        self.keyword = keyword
        self.shown = shown

    def parse(self, parser: Parser, state: OpState) -> None:
        is_there = parser.accept("attributes") if self.keyword else parser.token in ("{", "<")
        if is_there:
            state.attributes.update(parser.dictionary())

    def print(self, printer: Printer, op: Op) -> None:
        text = printer.dictionary(op, self.shown)
        printer.write(f"attributes {text}" if text and self.keyword else text)


class _Sequence(Element):
    def __init__(self, elements: list[Element]) -> None:
        self.elements = elements
        self.read = [element for element in elements if not isinstance(element, _Space)]
        self.names = [name for element in elements for name in element.names]

    def parse(self, parser: Parser, state: OpState) -> None:
        for element in self.read:
            element.parse(parser, state)

    def print(self, printer: Printer, op: Op) -> None:
        for element in self.elements:
            element.print(printer, op)


class _Optional(_Sequence):
    def starts(self, parser: Parser) -> bool:
        first, *rest = self.read
        if not first.starts(parser):
            return False
        if not rest or not isinstance(first, _Literal) or first.text not in (",", "{"):
            return True
        # A comma or a brace may belong to what follows the group, so look one further.
        start = parser.previous_end
        parser.advance()
        present = rest[0].starts(parser)
        parser.seek(start)
        return present

    def parse(self, parser: Parser, state: OpState) -> None:
        if self.starts(parser):
            super().parse(parser, state)

    def print(self, printer: Printer, op: Op) -> None:
        if any(_is_set(op, name) for name in self.names):
            super().print(printer, op)


def _is_set(op: Op, name: str) -> bool:
    value = getattr(op, name)
    field = op.schema.fields.get(name)  # none for `$operands` and `$results`
    if field and field.group == "properties":
        return value != field.default
    return bool(value.blocks if isinstance(value, Region) else value)


def _values_of(op: Op, fields: list[Field]) -> list[Value]:
    return [value for field in fields for value in field.values_in(op)]


_VARIABLES = {"operands": _Operands, "properties": _Attribute, "regions": _Region, "successors": _Successor}


def _compile(cls: type[Op], text: str) -> Element:
    schema = cls.schema
    shown: set[str] = set()

    def fields(names: list[str], group: str) -> list[Field]:
        named = (schema.groups[name] if name in ("operands", "results") else [schema.fields[name]] for name in names)
        return [field for some in named for field in some if field.group == group]

    def build(node: ParseTree) -> Element:
        elements = [build(child) for child in node.children if isinstance(child, Tree)]
        tokens = [child for child in node.children if isinstance(child, Token)]
        names = [token.removeprefix("$") for token in tokens if token.type == "VARIABLE"]
        shown.update(names)
        match node.data:
            case "start":
                return _Sequence(elements)
            case "optional":
                return _Optional(_without_outer_spaces(elements))
            case "literal":
                return _Literal(str(tokens[0]))
            case "variable":
                return _VARIABLES[schema.fields[names[0]].group](schema.fields[names[0]])
            case "type_of":
                return _TypeOf(fields(names, "operands"), fields(names, "results"), names)
            case "functional_type":
                return _FunctionalType(fields(names or ["operands"], "operands"))
            case "attr_dict":
                return _AttrDict(tokens[0] != "attr-dict", shown)
            case "directive":
                return Directive.known[tokens[0].removesuffix("(")](*names)
        return _Space()

    return build(_format_tree(text if text[:1] in ("(", "[", "<", "~") else f" {text}"))


def _without_outer_spaces(elements: list[Element]) -> list[Element]:
    """In `{? , $mask ?}` those only set off the `{?` and the `?}`."""
    if isinstance(elements[0], _Space):
        elements = elements[1:]
    if elements and isinstance(elements[-1], _Space):
        elements = elements[:-1]
    return elements


@cache
def _format_tree(text: str) -> ParseTree:
    return format_grammar().parse(text)


_formats: dict[type[Op], list[Element]] = {}


def formats_of(cls: type[Op]) -> list[Element]:
    """Today's format first, then the others that are read."""
    if cls not in _formats:
        _formats[cls] = [_compile(cls, text) for text in (cls.syntax, *cls.other_syntax) if text is not None]
    return _formats[cls]
