"""Prints ops in their custom or generic form, in LLVM 22's spelling."""

from collections.abc import Container, Iterable, Sequence

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import NO_SEGMENT_SIZES
from mlirlab.ir.affine import AffineMap, AffineSet, Variable, dim, symbol
from mlirlab.ir.attributes import (
    Attribute,
    DenseArray,
    IntegerAttr,
    Printed,
    ResourceElements,
    attribute_text,
    dictionary_text,
    name_text,
    quote,
)
from mlirlab.ir.collector import collector_paused
from mlirlab.ir.opaque import OpaqueOp, Slot, Template
from mlirlab.ir.operation import Op
from mlirlab.ir.traits import EVEN_OPERANDS, ISOLATED, SYMBOL_TABLE
from mlirlab.ir.types import FunctionType, i32, i64
from mlirlab.ir.values import Block, Region, Value
from mlirlab.syntax.attributes import expand_location
from mlirlab.syntax.formats import formats_of
from mlirlab.syntax.interfaces import CustomSyntax, printed_name
from mlirlab.syntax.names import Names


def to_text(op: Op, generic: bool = False, locations: bool = False) -> str:
    return Printer(generic, locations).file(op)


class Printer:
    """After `file`, `lines` holds the first and last line of each op in the text, from 1, and `printed` each name."""

    def __init__(self, generic: bool = False, locations: bool = False, aliases: bool = True) -> None:
        self.generic = generic
        self.locations = locations
        self.use_aliases = aliases
        self.lines: dict[Op, tuple[int, int]] = {}
        self.printed: dict[Value | Block, str] = {}
        self._pieces: list[str] = []
        self._line = 1
        self._indent = 0
        self._space_due = False
        self._aliases: dict[AffineMap | AffineSet, str] = {}
        self._resources: dict[str, str] = {}
        self._names: Names  # those of the isolated op that is being printed

    @collector_paused()
    def file(self, op: Op) -> str:
        self._enter_names(op)
        self.op(op)
        header = [f"{alias} = {attribute}\n" for attribute, alias in self._aliases.items()]
        self.lines = {op: (first + len(header), last + len(header)) for op, (first, last) in self.lines.items()}
        return "".join([*header, *self._pieces, "\n", self._resource_section()])

    # The pieces that an op's syntax is made of. Those that return text write nothing.

    def write(self, text: str) -> None:
        if text:
            # No space is due before a closer, even if an empty element left one pending.
            self._pieces.append(f" {text}" if self._space_due and text[0] not in " ,)]" else text)
            self._space_due = False

    def space(self) -> None:
        """A space, if anything follows on this line."""
        self._space_due = True

    def words(self, *texts: str) -> None:
        """Write each text that is not empty, after a space."""
        for text in texts:
            self.space()
            self.write(text)

    def newline(self) -> None:
        self._pieces.append("\n" + "  " * self._indent)
        self._line += 1
        self._space_due = False

    def value(self, value: Value | int) -> str:
        return self._names.value(value) if isinstance(value, Value) else str(value)

    def values(self, values: Iterable[Value | int]) -> str:
        return ", ".join(map(self.value, values))

    def types(self, values: Iterable[Value]) -> str:
        return ", ".join([str(value.type) for value in values])

    def typed_values(self, values: Sequence[Value]) -> str:
        return f"{self.values(values)} : {self.types(values)}" if values else ""

    def argument(self, value: Value) -> str:
        return f"{self.value(value)}: {value.type}"

    def assignments(self, arguments: Sequence[Value], values: Sequence[Value]) -> str:
        return f"({', '.join(f'{self.value(a)} = {self.value(v)}' for a, v in zip(arguments, values))})"

    def block(self, block: Block) -> str:
        return self.printed.get(block, "^unknown")

    def subscripts(self, map: AffineMap, operands: Sequence[Value]) -> str:
        map, operands = _in_reading_order(map, operands)

        def name(variable: Variable) -> str:
            if variable.kind == "d":
                return self.value(operands[variable.position])
            return f"symbol({self.value(operands[map.dim_count + variable.position])})"

        return ", ".join(result.text(name) for result in map.results)

    def attribute_text(self, attribute: Attribute) -> str:
        self._note_resource(attribute)
        return attribute_text(attribute, self._alias)

    def dictionary(self, op: Op, shown: Container[str] = ()) -> str:
        """The op's attributes in braces, less those in `shown` and the fields at their default."""
        extras = {name: attribute for name, attribute in op.attributes.items() if name not in shown}
        return self._dictionary_text(self._properties(op, shown) | extras)

    def properties(self, op: Op, shown: Container[str] = ()) -> str:
        """The op's fields as `<a = 1>`, less those in `shown` and those at their default."""
        bare = {name: _without_type(attribute) for name, attribute in self._properties(op, shown).items()}
        return f"<{self._dictionary_text(bare)[1:-1]}>" if bare else ""

    def region(self, region: Region, label: bool = False) -> None:
        """With `label`, the arguments of the first block are declared inside the braces."""
        self.words("{")
        with self._names.region(region):
            for block in region.blocks:
                entry_needs_label = block.args or (self.generic and not block.first)
                if block is not region.entry or (label and entry_needs_label):
                    self.newline()
                    arguments = ", ".join(map(self.argument, block.args))
                    self.write(f"{self.block(block)}({arguments}):" if arguments else f"{self.block(block)}:")
                self._indent += 1
                for op in block.ops:
                    if not self._is_implicit(op):
                        self.newline()
                        self.op(op)
                self._indent -= 1
        self.newline()
        self.write("}")

    def follow_format(self, op: Op) -> None:
        formats_of(type(op))[0].print(self, op)

    # Ops.

    def op(self, op: Op, name_results: bool = True) -> None:
        first_line = self._line
        outer_names = self._names
        if op.results and name_results:
            self.write(f"{self._names.results(op)} = ")
        if op.has(ISOLATED) and not op.operands and op.parent and op.parent.has(SYMBOL_TABLE):
            self._enter_names(op)
        if isinstance(op, OpaqueOp) and op.template is not None:
            self._opaque(op, op.template)
        elif self._prints_generic(op):
            self._generic(op)
        else:
            self.write(printed_name(op))
            if isinstance(op, CustomSyntax):
                op.print(self)
            else:
                self.follow_format(op)
        if self.locations:
            self.words(f"loc({_origin(op)})")
        self._names = outer_names
        self.lines[op] = first_line, self._line

    def _enter_names(self, op: Op) -> None:
        self._names = Names(op, self.printed)

    def _prints_generic(self, op: Op) -> bool:
        return self.generic or (op.syntax is None and not _prints_itself(op))

    def _is_implicit(self, op: Op) -> bool:
        if op.next or op.operands or op.regions or op.attributes:
            return False
        region = op.parent_block.parent_region
        parent = region.parent_op
        may_be_left_out = parent.implicit_terminator and type(op) is parent.terminator and len(region.blocks) == 1
        return may_be_left_out and not self._prints_generic(parent)

    def _generic(self, op: Op) -> None:
        self.write(f"{quote(op.name)}({self.values(op.operands)})")
        if op.successors:
            self.write(f"[{', '.join(map(self.block, op.successors))}]")
        properties = self._properties(op, ())
        extras = {name: properties.pop(name) for name in op.not_properties if name in properties} | op.attributes
        properties.update((field.ir_name, DenseArray(i64, op.static_parts[field.name])) for field in op.schema.mixed)
        if len(op.schema.varying_operands) > 1 and not op.has(EVEN_OPERANDS | NO_SEGMENT_SIZES):
            properties["operandSegmentSizes"] = DenseArray(i32, op.segments)
        if properties:
            self.words(f"<{self._dictionary_text(properties)}>")
        for position, region in enumerate(op.regions):
            self.write(", " if position else " (")
            self._region_without_space(region)
        self.write(")" if op.regions else "")
        signature = FunctionType(tuple(v.type for v in op.operands), tuple(v.type for v in op.results))
        self.words(self._dictionary_text(extras), f": {signature}")

    def _region_without_space(self, region: Region, label: bool = True) -> None:
        brace = len(self._pieces)
        self.region(region, label)
        self._pieces[brace] = "{"

    def _opaque(self, op: OpaqueOp, template: Template) -> None:
        self.write(op.name)
        declared = {piece.position for piece in template if isinstance(piece, Slot) and piece.kind == "arguments"}
        for piece in template:
            match piece:
                case Slot("operands", position):
                    self.write(self.value(op.operands[position]))
                case Slot("successors", position):
                    self.write(self.block(op.successors[position]))
                case Slot("arguments", region, position):
                    self.write(self.value(op.regions[region].args[position]))
                case Slot("regions", position):
                    self._region_without_space(op.regions[position], label=position not in declared)
                case str():
                    self.write(piece)

    def _properties(self, op: Op, shown: Container[str]) -> dict[str, Attribute]:
        values = ((field, field.value_in(op)) for field in op.schema.properties if field.name not in shown)
        return {field.ir_name: field.kind.write(value) for field, value in values if value != field.default}

    def _dictionary_text(self, entries: dict[str, Attribute]) -> str:
        for attribute in entries.values():
            self._note_resource(attribute)
        return dictionary_text(entries, self._alias) if entries else ""

    def _alias(self, attribute: AffineMap | AffineSet) -> str:
        if not self.use_aliases:
            return str(attribute)
        if attribute not in self._aliases:
            stem = "#map" if isinstance(attribute, AffineMap) else "#set"
            self._aliases[attribute] = f"{stem}{len(self._aliases) or ''}"
        return self._aliases[attribute]

    def _note_resource(self, attribute: Attribute) -> None:
        if isinstance(attribute, ResourceElements) and attribute.blob is not None:
            self._resources[attribute.name] = attribute.blob

    def _resource_section(self) -> str:
        if not self._resources:
            return ""
        blobs = ",\n".join(f'      {name_text(name)}: "0x{blob}"' for name, blob in self._resources.items())
        return f"\n{{-#\n  dialect_resources: {{\n    builtin: {{\n{blobs}\n    }}\n  }}\n#-}}\n"


def _prints_itself(op: Op) -> bool:
    return isinstance(op, CustomSyntax) and type(op).print is not CustomSyntax.print


def _without_type(attribute: Attribute) -> Attribute:
    if isinstance(attribute, DenseArray):
        return Printed(str(list(attribute.values)))
    return Printed(str(attribute.value)) if isinstance(attribute, IntegerAttr) else attribute


def _in_reading_order(map: AffineMap, operands: Sequence[Value]) -> tuple[AffineMap, list[Value]]:
    """The parser numbers values by first appearance, and terms print by number. Do the same, so that text is stable."""
    dim_values, symbol_values = operands[: map.dim_count], operands[map.dim_count :]
    used = [variable for result in map.results for variable in result.variables()]
    dims = list(dict.fromkeys(dim_values[variable.position] for variable in used if variable.kind == "d"))
    symbols = list(dict.fromkeys(symbol_values[variable.position] for variable in used if variable.kind == "s"))
    new_dims = [dim(dims.index(value)) if value in dims else 0 for value in dim_values]
    new_symbols = [symbol(symbols.index(value)) if value in symbols else 0 for value in symbol_values]
    results = (result.substitute(new_dims, new_symbols) for result in map.results)
    return AffineMap.of(len(dims), results, len(symbols)), dims + symbols


def _origin(op: Op) -> str:
    """The op's own `loc`, or else its place in the text that it was read from."""
    if op.location is None:
        return "unknown"
    source = op.location.source
    try:
        origin = expand_location(op.location.origin or "", source.location_aliases)
    except MLIRError:  # too long to spell out
        origin = ""
    if origin and "#loc" not in origin:
        return origin
    return f"{quote(source.filename or '-')}:{op.location.line}:{op.location.column}"
