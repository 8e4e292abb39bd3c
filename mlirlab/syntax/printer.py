"""Prints ops in their custom or generic form, in LLVM 22's spelling."""

from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from typing import Any

from mlirlab.caps import limits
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
from mlirlab.ir.opaque import OpaqueOp
from mlirlab.ir.operation import Op
from mlirlab.ir.traits import EVEN_OPERANDS, ISOLATED, SYMBOL_TABLE
from mlirlab.ir.types import FunctionType, i32, i64
from mlirlab.ir.values import Block, Region, Value
from mlirlab.syntax.attributes import expand_aliases
from mlirlab.syntax.formats import formats_of
from mlirlab.syntax.interfaces import CustomSyntax, printed_name
from mlirlab.syntax.names import Names


def to_text(op: Op, generic: bool = False, locations: bool = False) -> str:
    return Printer(generic, locations).file(op)


class Printer:
    """After `file`, `lines` holds the first and last line of each op in the text, from 1, and `printed` each name."""

    def __init__(self, generic: bool = False, locations: bool = False, aliases: bool = True) -> None:
        self.generic, self.locations, self.use_aliases = generic, locations, aliases
        self.lines: dict[Op, tuple[int, int]] = {}
        self.printed: dict[Value | Block, str] = {}
        self._pieces: list[str] = []
        self._line = 1
        self._indent = 0
        self._space_due = False
        self._aliases: dict[AffineMap | AffineSet, str] = {}
        self._resources: dict[str, str] = {}
        self._names: Any = None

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
        """The op's attributes in braces, less the fields in `shown` and those at their default."""
        return self._dictionary_text(self._properties(op, shown) | op.attributes)

    def properties(self, op: Op, shown: Container[str] = ()) -> str:
        """The op's fields as `<a = 1>`, less those in `shown` and those at their default."""
        bare = {name: _without_type(attribute) for name, attribute in self._properties(op, shown).items()}
        return f"<{self._dictionary_text(bare)[1:-1]}>" if bare else ""

    def region(self, region: Region, label: bool = False) -> None:
        """With `label`, the arguments of the first block are declared inside the braces."""
        self.words("{")
        with self._names.region(region):
            for block in region.blocks:
                if block is not region.entry or (label and (block.args or (self.generic and not block.first))):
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

    def follow_format(self, op: Any) -> None:
        formats_of(op.__class__)[0].print(self, op)

    # Ops.

    def op(self, op: Op, name_results: bool = True) -> None:
        first_line, outer_names = self._line, self._names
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
        parent = op.parent
        is_bare = not (op.next or op.operands or op.regions or op.attributes) and type(op) is parent.terminator
        return (
            is_bare
            and parent.implicit_terminator
            and len(op.block.region.blocks) == 1
            and not self._prints_generic(parent)
        )

    def _generic(self, op: Op) -> None:
        self.write(f"{quote(op.name)}({self.values(op.operands)})")
        if op.successors:
            self.write(f"[{', '.join(map(self.block, op.successors))}]")
        properties = self._properties(op, ())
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
        self.words(self._dictionary_text(op.attributes), f": {signature}")

    def _region_without_space(self, region: Region, label: bool = True) -> None:
        brace = len(self._pieces)
        self.region(region, label)
        self._pieces[brace] = "{"

    def _opaque(self, op: OpaqueOp, template: tuple[Any, ...]) -> None:
        self.write(op.name)
        declared = {piece[1] for piece in template if isinstance(piece, tuple) and piece[0] == "arguments"}
        for piece in template:
            match piece:
                case ("operands", position):
                    self.write(self.value(op.operands[position]))
                case ("successors", position):
                    self.write(self.block(op.successors[position]))
                case ("arguments", region, position):
                    self.write(self.value(op.regions[region].args[position]))
                case ("regions", position):
                    self._region_without_space(op.regions[position], label=position not in declared)
                case _:
                    self.write(piece)

    def _properties(self, op: Op, shown: Container[str]) -> dict[str, Attribute]:
        values = ((field, getattr(op, field.name)) for field in op.schema.properties if field.name not in shown)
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
        blobs = ",\n".join(f'      {name_text(name)}: "0x{blob}"' for name, blob in self._resources.items())
        return blobs and f"\n{{-#\n  dialect_resources: {{\n    builtin: {{\n{blobs}\n    }}\n  }}\n#-}}\n"


def _prints_itself(op: Op) -> bool:
    return isinstance(op, CustomSyntax) and type(op).print is not CustomSyntax.print


def _without_type(attribute: Attribute) -> Attribute:
    if isinstance(attribute, DenseArray):
        return Printed(str(list(attribute.values)))
    return Printed(str(attribute.value)) if isinstance(attribute, IntegerAttr) else attribute


def _in_reading_order(map: AffineMap, operands: Sequence[Value]) -> tuple[AffineMap, list[Value]]:
    """The parser numbers values by first appearance, and terms print by number. Do the same, so that text is stable."""
    groups = {"d": operands[: map.dim_count], "s": operands[map.dim_count :]}
    used = [variable for result in map.results for variable in result.variables()]
    order = {
        kind: list(dict.fromkeys(group[v.position] for v in used if v.kind == kind)) for kind, group in groups.items()
    }
    dims, symbols = (
        [make(order[kind].index(value)) if value in order[kind] else 0 for value in groups[kind]]
        for kind, make in (("d", dim), ("s", symbol))
    )
    results = (result.substitute(dims, symbols) for result in map.results)
    return AffineMap.of(len(order["d"]), results, len(order["s"])), order["d"] + order["s"]


def _origin(op: Op) -> str:
    """The op's own `loc`, or else its place in the text that it was read from."""
    if op.location is None:
        return "unknown"
    source, origin = op.location.source, op.origin
    with suppress(MLIRError):  # too long to spell out
        for _ in range(4 * limits.nesting if origin else 0):
            origin, before = expand_aliases(origin or "", source.location_aliases), origin
            if origin == before:
                break
    if origin and "#loc" not in origin:
        return origin
    return f"{quote(source.filename or '-')}:{op.location.line}:{op.location.column}"
