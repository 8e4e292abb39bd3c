"""StableHLO's enums and dimension numbers, as Python values."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, NamedTuple, Protocol, TypeVar

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Attribute, DialectAttr, Enum
from mlirlab.ir.kinds import AngledKind, IntKind, IntsKind, Kind, KindParser, KindPrinter, ListKind
from mlirlab.syntax.attributes import read_entries

Dims = tuple[int, ...]


def enum(name: str, words: str, dialect: str = "stablehlo") -> Enum:
    return Enum(words, f"#{dialect}<{name} {{}}>")


DIRECTIONS = "EQ NE GE GT LE LT"
COMPARISON_TYPES = "NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED"
PRECISIONS = "DEFAULT HIGH HIGHEST PACKED_NIBBLE"
Precisions = Annotated[tuple[str, ...], ListKind(enum("precision", PRECISIONS))]


class AlgorithmKind(AngledKind):
    def parse(self, parser: KindParser) -> str:
        return " ".join(super().parse(parser).split())


Algorithm = Annotated[str, AlgorithmKind("#stablehlo.dot_algorithm")]


class Record(Protocol):
    """A named tuple of dimensions and lists of dimensions, each with a default."""

    @property
    def _fields(self) -> tuple[str, ...]: ...

    def __iter__(self) -> Iterator[int | Dims]: ...


SomeRecord = TypeVar("SomeRecord", bound=Record)


class StructKind(Kind[SomeRecord]):
    """`#name<a = [1], b = 2>` as a named tuple, whose fields have the names `keys` in the text."""

    def __init__(self, name: str, record: type[SomeRecord], keys: str = "") -> None:
        self.name, self.record, self.noun = name, record, f"{name}<...>"
        defaults = record()
        self.keys = dict(zip(keys.split() or defaults._fields, defaults._fields))
        self.lists = {key for key, default in zip(self.keys, defaults) if default == ()}

    def read(self, attribute: Attribute) -> SomeRecord:
        if isinstance(attribute, DialectAttr):
            body = (attribute.body or "").removeprefix("raw").strip().removesuffix(",")
            attribute = read_entries(DialectAttr(self.name, body))
        if not isinstance(attribute, Mapping):
            raise self.reject(attribute)
        fields = {}
        for key, entry in attribute.items():
            if key not in self.keys:
                raise MLIRError(f"{self.name} has no field {key}", hint=f"its fields are {', '.join(self.keys)}")
            kind = IntsKind(tuple) if key in self.lists else IntKind()
            fields[self.keys[key]] = kind.read(entry)
        return self.record(**fields)

    def write(self, value: SomeRecord) -> Attribute:
        entries = []
        for key, entry in zip(self.keys, value):
            if isinstance(entry, int):
                entries.append(f"{key} = {entry}")
            elif entry:
                entries.append(f"{key} = {list(entry)}")
        return DialectAttr(self.name, ", ".join(entries))


class DotDims(NamedTuple):
    lhs_batching_dimensions: Dims = ()
    rhs_batching_dimensions: Dims = ()
    lhs_contracting_dimensions: Dims = ()
    rhs_contracting_dimensions: Dims = ()


class IndexDims(NamedTuple):
    """How gather and scatter relate the operand, the indices, and the *slices*: the result, or the updates."""

    window: Dims = ()  # the dimensions of the slices that run within one slice; the others count the slices
    collapsed: Dims = ()  # the dimensions of the operand in which a slice is one element thick, and has no dimension
    operand_batching: Dims = ()
    indices_batching: Dims = ()
    index_map: Dims = ()  # the dimension of the operand that each component of an index vector is for
    index_vector_dim: int = 0


class ConvDims(NamedTuple):
    input_batch_dimension: int = 0
    input_feature_dimension: int = 0
    input_spatial_dimensions: Dims = ()
    kernel_input_feature_dimension: int = 0
    kernel_output_feature_dimension: int = 0
    kernel_spatial_dimensions: Dims = ()
    output_batch_dimension: int = 0
    output_feature_dimension: int = 0
    output_spatial_dimensions: Dims = ()

    @property
    def orders(self) -> tuple[Dims, Dims, Dims]:
        """The permutations that give [b, 0, 1, f] for the input and output, and [0, 1, i, o] for the kernel."""
        return (
            (self.input_batch_dimension, *self.input_spatial_dimensions, self.input_feature_dimension),
            (
                *self.kernel_spatial_dimensions,
                self.kernel_input_feature_dimension,
                self.kernel_output_feature_dimension,
            ),
            (self.output_batch_dimension, *self.output_spatial_dimensions, self.output_feature_dimension),
        )


class ConvKind(StructKind[ConvDims]):
    """Also has the short form `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`."""

    def read(self, attribute: Attribute) -> ConvDims:
        if isinstance(attribute, DialectAttr) and (attribute.body or "").startswith("["):
            return self._from_layouts(re.findall(r"\[[^]]*\]", attribute.body or ""))
        return super().read(attribute)

    def parse(self, parser: KindParser) -> ConvDims:
        layouts = [parser.enclosed("[")]
        for separator in ("x", "->"):
            parser.expect(separator)
            layouts.append(parser.enclosed("["))
        return self._from_layouts(layouts)

    def _from_layouts(self, layouts: list[str]) -> ConvDims:
        if len(layouts) != 3:
            raise MLIRError(f"expected the layouts of the input, the kernel and the output, found {len(layouts)}")
        input, kernel, output = layouts
        return ConvDims(*_read_layout(input, "bf"), *_read_layout(kernel, "io"), *_read_layout(output, "bf"))

    def show(self, value: ConvDims, printer: KindPrinter) -> str:
        return _layouts_text(value)

    def write(self, value: ConvDims) -> Attribute:
        return DialectAttr(self.name, _layouts_text(value))


def _read_layout(layout: str, letters: str) -> tuple[int, int, Dims]:
    """Where the two letters stand, and where the spatial dimensions do."""
    labels = re.findall(r"\w+", layout)
    wanted = [*letters, *map(str, range(len(labels) - 2))]
    if sorted(labels) != sorted(wanted):
        raise MLIRError(f"expected a layout that holds each of {', '.join(wanted)} once, found {layout}")
    first, second, *spatial = map(labels.index, wanted)
    return first, second, tuple(spatial)


def _layouts_text(dims: ConvDims) -> str:
    def layout(letters: str, first: int, second: int, spatial: Dims) -> str:
        labels = {first: letters[0], second: letters[1]} | {dim: str(k) for k, dim in enumerate(spatial)}
        return f"[{', '.join(labels[dim] for dim in sorted(labels))}]"

    return f"{layout('bf', *dims[:3])}x{layout('io', *dims[3:6])}->{layout('bf', *dims[6:])}"


DotNumbers = Annotated[DotDims, StructKind("#stablehlo.dot", DotDims)]
ConvNumbers = Annotated[ConvDims, ConvKind("#stablehlo.conv", ConvDims)]
GatherNumbers = Annotated[
    IndexDims,
    StructKind(
        "#stablehlo.gather",
        IndexDims,
        "offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims start_index_map"
        " index_vector_dim",
    ),
]
ScatterNumbers = Annotated[
    IndexDims,
    StructKind(
        "#stablehlo.scatter",
        IndexDims,
        "update_window_dims inserted_window_dims input_batching_dims scatter_indices_batching_dims"
        " scatter_dims_to_operand_dims index_vector_dim",
    ),
]
