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

from collections.abc import Sequence
from functools import cache
from typing import Any

from mlirlab.ir.fields import MANY, MIXED, ONE, Field
from mlirlab.ir.types import FunctionType
from mlirlab.ir.values import Value
from mlirlab.syntax.grammar import format_grammar
from mlirlab.syntax.state import OpState, items_of


class Element:
    """One piece of a format. `names` are the fields that it shows."""

    names: Sequence[str] = ()

    def starts(self, parser: Any) -> bool:
        """Whether it is there, when it opens an optional group."""
        return True

    def parse(self, parser: Any, state: OpState) -> None:
        pass

    def print(self, printer: Any, op: Any) -> None:
        pass


class Directive(Element):
    """Subclass this, and formats can name the subclass. `parse` fills `state.fields[name]` for its `names`."""

    known: dict[str, type["Directive"]] = {}

    def __init_subclass__(cls) -> None:
        Directive.known[cls.__name__] = cls

    def __init__(self, *names: str) -> None:
        self.names = names


class _Space(Element):
    def print(self, printer: Any, op: Any) -> None:
        printer.space()


class _Literal(Element):
    def __init__(self, text: str) -> None:
        self.text = text

    def starts(self, parser: Any) -> bool:
        return parser.token == self.text

    def parse(self, parser: Any, state: OpState) -> None:
        if parser.token != self.text:
            raise parser.expected(f"'{self.text}'")
        parser.advance()

    def print(self, printer: Any, op: Any) -> None:
        printer.write(self.text)


class _Variable(Element):
    def __init__(self, field: Field) -> None:
        self.field, self.name, self.names = field, field.name, (field.name,)


class _Operands(_Variable):
    def starts(self, parser: Any) -> bool:
        if self.field.arity == MIXED:
            return parser.token.lstrip("-")[:1] in tuple("%0123456789")
        return parser.token[:1] == "%" and not (parser.starts_line and parser.at_op_boundary())

    def parse(self, parser: Any, state: OpState) -> None:
        if self.field.arity == ONE:
            state.fields[self.name] = parser.operand()
        elif self.field.arity == MIXED:
            state.fields[self.name] = parser.separated(parser.index_or_operand) if self.starts(parser) else ()
        elif self.starts(parser):
            state.fields[self.name] = parser.operands() if self.field.arity == MANY else parser.operand()
        elif parser.token[:1].isdigit():
            parser.operand()  # for its message about numbers

    def print(self, printer: Any, op: Any) -> None:
        printer.write(printer.values(items_of(getattr(op, self.name))))


class _Attribute(_Variable):
    def starts(self, parser: Any) -> bool:
        return self.field.kind.starts(parser.token)

    def parse(self, parser: Any, state: OpState) -> None:
        state.fields[self.name] = self.field.kind.parse(parser)

    def print(self, printer: Any, op: Any) -> None:
        printer.write(self.field.kind.show(getattr(op, self.name), printer))


class _Region(_Variable):
    def starts(self, parser: Any) -> bool:
        return parser.token == "{"

    def parse(self, parser: Any, state: OpState) -> None:
        state.fields[self.name] = parser.region()

    def print(self, printer: Any, op: Any) -> None:
        printer.region(getattr(op, self.name), label=True)


class _Successor(_Variable):
    def parse(self, parser: Any, state: OpState) -> None:
        state.fields[self.name] = parser.successor()

    def print(self, printer: Any, op: Any) -> None:
        printer.write(printer.block(getattr(op, self.name)))


class _TypeOf(Element):
    def __init__(self, operands: list[Field], results: list[Field], names: list[str]) -> None:
        self.operands, self.results, self.names = operands, results, names
        fields = operands + results
        self.is_list = len(names) == 1 and (names[0] in ("operands", "results") or fields[0].arity in (MANY, MIXED))

    def starts(self, parser: Any) -> bool:
        return (parser.token[:1].isalpha() or parser.token[:1] in ("!", "(")) and not parser.at_op_boundary()

    def parse(self, parser: Any, state: OpState) -> None:
        values = _operands_read(state, self.operands)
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

    def print(self, printer: Any, op: Any) -> None:
        values = _values_of(op, self.operands + self.results)
        printer.write(printer.types(values if self.is_list else values[:1]))


class _FunctionalType(Element):
    def __init__(self, operands: list[Field]) -> None:
        self.operands = operands

    def starts(self, parser: Any) -> bool:
        return parser.token == "("

    def parse(self, parser: Any, state: OpState) -> None:
        signature = parser.function_type()
        parser.check_types(_operands_read(state, self.operands), signature.inputs)
        state.types = list(signature.results)

    def print(self, printer: Any, op: Any) -> None:
        inputs = tuple(value.type for value in _values_of(op, self.operands))
        printer.write(str(FunctionType(inputs, tuple(result.type for result in op.results))))


class _AttrDict(Element):
    def __init__(self, keyword: bool, shown: set[str]) -> None:
        self.keyword, self.shown = keyword, shown

    def parse(self, parser: Any, state: OpState) -> None:
        if parser.accept("attributes") if self.keyword else parser.token in ("{", "<"):
            state.attributes.update(parser.dictionary())

    def print(self, printer: Any, op: Any) -> None:
        text = printer.dictionary(op, self.shown)
        printer.write(f"attributes {text}" if text and self.keyword else text)


class _Sequence(Element):
    def __init__(self, elements: list[Element]) -> None:
        self.elements = elements
        self.read = [element for element in elements if not isinstance(element, _Space)]
        self.names = [name for element in elements for name in element.names]

    def parse(self, parser: Any, state: OpState) -> None:
        for element in self.read:
            element.parse(parser, state)

    def print(self, printer: Any, op: Any) -> None:
        for element in self.elements:
            element.print(printer, op)


class _Optional(_Sequence):
    def starts(self, parser: Any) -> bool:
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

    def parse(self, parser: Any, state: OpState) -> None:
        if self.starts(parser):
            super().parse(parser, state)

    def print(self, printer: Any, op: Any) -> None:
        if any(_is_set(op, name) for name in self.names):
            super().print(printer, op)


def _is_set(op: Any, name: str) -> bool:
    value, field = getattr(op, name), op.schema.fields.get(name)
    if field and field.group == "properties":
        return value != field.default
    return bool(getattr(value, "blocks", value))


def _operands_read(state: OpState, fields: list[Field]) -> list[Value]:
    return [item for field in fields for item in items_of(state.fields.get(field.name)) if isinstance(item, Value)]


def _values_of(op: Any, fields: list[Field]) -> list[Value]:
    return [value for field in fields for value in getattr(op, field.group)[field.span(op)]]


_VARIABLES = {"operands": _Operands, "properties": _Attribute, "regions": _Region, "successors": _Successor}


def _compile(cls: Any, text: str) -> Element:
    schema = cls.schema
    shown: set[str] = set()

    def fields(names: list[str], group: str) -> list[Field]:
        named = (getattr(schema, name) if name in ("operands", "results") else [schema.fields[name]] for name in names)
        return [field for some in named for field in some if field.group == group]

    def build(node: Any) -> Element:
        if node.data == "start":
            return _Sequence(list(map(build, node.children)))
        if node.data == "optional":  # less the spaces that only set off the {? and ?}
            inner = list(map(build, node.children))
            return _Optional(inner[isinstance(inner[0], _Space) : len(inner) - isinstance(inner[-1], _Space)])
        names = [str(token[1:]) for token in node.children if token.type == "VARIABLE"]
        shown.update(names)
        match node.data:
            case "literal":
                return _Literal(str(node.children[0]))
            case "variable":
                return _VARIABLES[schema.fields[names[0]].group](schema.fields[names[0]])
            case "type_of":
                return _TypeOf(fields(names, "operands"), fields(names, "results"), names)
            case "functional_type":
                return _FunctionalType(fields(names or ["operands"], "operands"))
            case "attr_dict":
                return _AttrDict(node.children[0] != "attr-dict", shown)
            case "directive":
                return Directive.known[node.children[0][:-1]](*names)
        return _Space()

    return build(_format_tree(text if text[:1] in ("(", "[", "<", "~") else f" {text}"))


@cache
def _format_tree(text: str) -> Any:
    return format_grammar().parse(text)


@cache
def formats_of(cls: Any) -> list[Element]:
    """Today's format first, then the others that are read."""
    return [_compile(cls, text) for text in (cls.syntax, *cls.other_syntax) if text is not None]
