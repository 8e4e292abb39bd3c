"""How the dialect writes types. A resource is followed by its size in bytes: `!stream.resource<*>{%size}`."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from mlirlab.dialects.families.dims import UNTIED, dims_text, dynamic_count, parse_dims, parse_tied_type, tied_type_text
from mlirlab.dialects.stream.types import ResourceType
from mlirlab.ir import Op, TensorType, Type, Value
from mlirlab.ir.kinds import InstanceKind
from mlirlab.syntax import OpState, Parser, Printer
from mlirlab.syntax.formats import Directive

Encoding = Annotated[TensorType, InstanceKind(TensorType, "a tensor type")]
"""The tensor that a resource holds."""


class Entry(NamedTuple):
    """One type of a list: `tensor<?xf32>{%n} in %tied as !stream.resource<*>{%size}`, or any part of that."""

    type: Type
    size: Sequence[Value] = ()  # one, if it is a resource
    tie: int = UNTIED
    encoding: Type | None = None
    dims: Sequence[Value] = ()


def parse_entry(parser: Parser, operands: Sequence[Value] = ()) -> Entry:
    """It may be tied to one of the operands."""
    encoding, dims = None, []
    if parser.token == "tensor":
        encoding = parser.type()
        dims = parse_dims(parser, encoding)
        parser.expect("in")
    type, tie = parse_tied_type(parser, operands)
    return Entry(type, parse_size(parser) if isinstance(type, ResourceType) else (), tie, encoding, dims)


def parse_size(parser: Parser) -> list[Value]:
    parser.expect("{")
    size = parser.operand()
    parser.expect("}")
    return [size]


def parse_results(parser: Parser, operands: Sequence[Value]) -> list[Entry]:
    if parser.token == "(":
        return parser.bracketed("(", lambda: parse_entry(parser, operands), ")")
    return [parse_entry(parser, operands)]


def sizes_in(entries: Sequence[Entry]) -> list[Value]:
    return [size for entry in entries for size in entry.size]


def entry_texts(
    printer: Printer,
    values: Sequence[Value],
    sizes: Sequence[Value],
    ties: Sequence[int] | None = None,
    operands: Sequence[Value] = (),
) -> Iterator[str]:
    remaining = iter(sizes)
    for value, tie in zip(values, ties or [UNTIED] * len(values)):
        tied = None if tie == UNTIED else operands[tie]
        text = tied_type_text(value.type, printer.value(tied), tied.type) if tied else str(value.type)
        yield text + dims_text(printer, [next(remaining)]) if isinstance(value.type, ResourceType) else text


def with_encodings(
    printer: Printer, texts: Iterator[str], encodings: Sequence[Type], dims: Sequence[Value]
) -> Iterator[str]:
    remaining = iter(dims)
    for text, encoding in zip(texts, encodings):
        own = [next(remaining) for _ in range(dynamic_count(encoding))]
        yield f"{encoding}{dims_text(printer, own)} in {text}" if isinstance(encoding, TensorType) else text


def results_text(texts: Iterator[str]) -> str:
    listed = list(texts)
    return listed[0] if len(listed) == 1 else f"({', '.join(listed)})"


def require_sizes(op: Op, values: Sequence[Value], sizes: Sequence[Value]) -> None:
    count = sum(isinstance(value.type, ResourceType) for value in values)
    op.require(len(sizes) == count, f"expected a size for each of {count} resources, found {len(sizes)}")


def _values(op: Op, name: str) -> list[Value]:
    return op.schema.fields[name].values_in(op)


class Sized(Directive):
    """`Sized($value, $size)`: the type of one operand or result, and its size."""

    def parse(self, parser: Parser, state: OpState) -> None:
        name, size = self.names
        type = parser.type()
        if name in state.fields:
            parser.check_type(state.fields[name], type)
        else:
            state.types = [*(state.types or ()), type]
        (state.fields[size],) = parse_size(parser)

    def print(self, printer: Printer, op: Op) -> None:
        (value,), size = (_values(op, name) for name in self.names)
        printer.write(f"{value.type}{dims_text(printer, size)}")


class SizedTarget(Directive):
    """`SizedTarget($target, $size)`: a result that is tied to that operand."""

    def parse(self, parser: Parser, state: OpState) -> None:
        target, size = self.names
        entry = parse_entry(parser, [state.fields[target]])
        parser.check_type(state.fields[target], entry.type)
        state.types = [entry.type]
        (state.fields[size],) = entry.size

    def print(self, printer: Printer, op: Op) -> None:
        (target,), size = (_values(op, name) for name in self.names)
        printer.write(f"{printer.value(target)} as {target.type}{dims_text(printer, size)}")


class SizedList(Directive):
    """`SizedList($values, $sizes)`: `%a, %b : !stream.resource<*>{%m}, !stream.resource<*>{%n}`, or nothing."""

    def parse(self, parser: Parser, state: OpState) -> None:
        values = parser.operands()
        entries = []
        if values:
            parser.expect(":")
            entries = parser.separated(lambda: parse_entry(parser))
            parser.check_types(values, [entry.type for entry in entries])
        state.fields.update(zip(self.names, (values, sizes_in(entries))))

    def print(self, printer: Printer, op: Op) -> None:
        values, sizes = (_values(op, name) for name in self.names)
        if values:
            printer.write(f"{printer.values(values)} : {', '.join(entry_texts(printer, values, sizes))}")


class Holding(Directive):
    """`Holding($encoding, $dims)`: the type of the tensor in a resource, with its dims."""

    def parse(self, parser: Parser, state: OpState) -> None:
        encoding = parser.type()
        state.fields.update(zip(self.names, (encoding, parse_dims(parser, encoding))))

    def print(self, printer: Printer, op: Op) -> None:
        encoding, dims = self.names
        printer.write(f"{getattr(op, encoding)}{dims_text(printer, _values(op, dims))}")


class Timepoint(Directive):
    """`!stream.timepoint`, for an op that infers its result types."""

    def parse(self, parser: Parser, state: OpState) -> None:
        parser.expect("!stream.timepoint")

    def print(self, printer: Printer, op: Op) -> None:
        printer.write("!stream.timepoint")
