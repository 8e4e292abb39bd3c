"""The base class of all ops: what each op may declare, and how ops are made, copied and erased."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from mlirlab.diagnostics import Location, MLIRError, MLIRWarning, Note, did_you_mean
from mlirlab.ir.attributes import Attribute, SymbolRef
from mlirlab.ir.fields import MANY, MIXED, ONE, REQUIRED, Schema
from mlirlab.ir.traits import ALLOCATES, DECLARATION, PURE, READS, SYMBOL_TABLE, TERMINATOR, WRITES
from mlirlab.ir.types import DYNAMIC, Type, type_list
from mlirlab.ir.values import Block, Mapping, Region, Value

Kernel = Callable[..., Any]


class Monoid(NamedTuple):
    """Says that a binary op can combine the elements of a reduction."""

    kind: str  # as in `vector.kind`: "add", "mul", "maxsi", ...
    neutral: Callable[[Any], Any]  # from an element type to the value that changes nothing
    rounds: bool = False  # so the order of combining shows in the result


class _LazySchema:
    """Reads a class's annotations when its first op is met, so that importing a dialect stays quick."""

    def __get__(self, op: Any, cls: Any) -> Schema:
        schema = cls.schema = Schema(cls)
        for field in schema.fields.values():
            if field.group != "properties":
                setattr(cls, field.name, field)
        return schema


class Op:
    """An operation. A subclass declares its fields (see fields.py), its syntax, its checks and its meaning."""

    name: ClassVar[str] = ""
    traits: ClassVar[int] = 0
    spellings: ClassVar[tuple[str, ...]] = ()  # other names that it has had
    syntax: ClassVar[str | None] = None  # see syntax/formats.py; with none it prints in generic form
    other_syntax: ClassVar[tuple[str, ...]] = ()  # formats that are read but not printed
    example: ClassVar[str] = ""  # a function body that uses it, for the manual and the tests
    ir_names: ClassVar[dict[str, str]] = {}  # for attributes whose name in the IR is not the field's
    operand_order: ClassVar[tuple[str, ...]] = ()  # where inheritance would give the wrong order
    terminator: ClassVar[type[Op] | None] = None  # what its blocks end with, unless they branch
    implicit_terminator: ClassVar[bool] = False  # one without operands may be left out
    never_returns: ClassVar[bool] = False  # a terminator that may end any block, as it only fails
    updates: ClassVar[str | None] = None  # the operand that its kernel overwrites and returns
    has_segment_sizes: ClassVar[bool] = True  # False where `upgrade` can tell its operand groups apart
    monoid: ClassVar[Monoid | None] = None
    schema: ClassVar[Any] = _LazySchema()

    spelling: str | None = None  # the name that the text used, if not `name`
    origin: str | None = None  # the text of its loc(...)
    block: Any = None
    previous: Any = None
    next: Any = None
    static_parts: dict[str, tuple[int, ...]] = {}

    if TYPE_CHECKING:
        result: Value
    else:
        result = property(lambda self: self.results[0])

    def __init_subclass__(cls) -> None:
        cls.schema = _LazySchema()

    def __init__(
        self,
        fields: dict[str, Any],
        types: Sequence[Type] | None = None,
        attributes: dict[str, Attribute] | None = None,
        location: Location | None = None,
    ) -> None:
        """An op that stands in no block yet. Result types that are not given come from `infer`."""
        schema = self.schema
        self.location = location
        self.attributes = attributes or {}  # those that no field declares
        self.results: list[Value] = []
        self.operands: list[Value] = []
        self._assign_operands(fields)
        for field in schema.properties:
            value = fields.get(field.name, field.default)
            if value is REQUIRED:
                raise self.error(f"the attribute {field.ir_name} is missing")
            self.__dict__[field.name] = _frozen(value)
        self.regions: list[Region] = _flatten(schema.regions, fields, Region) if schema.regions else []
        self.successors: list[Block] = _flatten(schema.successors, fields, Block) if schema.successors else []
        for region in self.regions:
            region.parent = self
        if types is None:
            types = self._inferred_types() if schema.results else ()
        self.results = [Value(type, self, position) for position, type in enumerate(types)]
        self._add_uses()
        self.complete()

    # What a subclass may define.

    def infer(self) -> Type | Sequence[Type] | None:
        """The result types that the operands and attributes imply, or None. The verifier compares them."""
        return None

    def complete(self) -> None:
        """Fill in what the text leaves implicit, such as the body of a named linalg op."""

    def verify(self) -> None:
        """Check what the field annotations cannot say."""

    def verify_symbols(self) -> None:
        """Check against the symbols that it names. A lone function from a pass log skips this."""

    def suspicions(self) -> Iterable[MLIRWarning]:
        return ()

    def semantics(self) -> Kernel:
        """Read the attributes and types once, and return the function that computes the op.

        It takes one argument per operand field (a tuple for a variadic one, None for an absent one), then
        one per region field: a function from block arguments to the tuple that the region yields. It
        returns the value of a lone `Result`, or else a sequence of all results. A branch returns the
        index of the successor. It must not write to a tensor, except the one that `updates` names.
        """
        raise NotImplementedError

    def refusal(self) -> str | None:
        """Why this op cannot run, or None."""
        runs = type(self).semantics is not Op.semantics or self.has(TERMINATOR | DECLARATION)
        return None if runs else "this op can be read, but not run"

    def claims_sizes(self) -> bool:
        """Whether a result's type may state a size that its operands' types leave open. The runtime checks those."""
        if all(getattr(operand.type, "is_static", True) for operand in self.operands):
            return False
        inferred = self.infer()
        implied = [inferred] if isinstance(inferred, Type) else inferred or ()
        return any(result.type != type for result, type in zip(self.results, implied))

    def can_end(self, parent: Any) -> bool:
        """Whether this terminator may end a block of an op that names its `terminator`."""
        return isinstance(self, parent.terminator)

    def successor_operands(self, position: int) -> Sequence[Value]:
        """What a branch passes to one of its successors."""
        return ()

    def overwritten(self, is_overwritten: Callable[[Value], bool]) -> Sequence[int]:
        """The positions of the operands that its kernel needs for itself; see runtime/ownership.py."""
        return (self.schema.fields[self.updates].span(self).start,) if self.updates else ()

    def owns(self, value: Value, is_overwritten: Callable[[Value], bool]) -> bool:
        """Whether this result or region argument is an array that nothing else refers to."""
        return self.updates is not None and value.owner is self

    def fully_overwrites(self, value: Value) -> bool:
        """Whether the contents of this operand can have no bearing on any result."""
        return False

    def runs_on_lanes(self, varies: Callable[[Value], bool]) -> bool | None:
        """For an op with regions: whether it can run many loop iterations at once; see runtime/lanes.py."""
        return None

    def batched(self) -> tuple[Kernel, Sequence[Value]] | None:
        """For a loop: a kernel that runs many iterations at once, and the values that it must see to know when."""
        return None

    def poisoned_lanes(self, values: Sequence[Any], masks: Sequence[Any]) -> Any:
        """Where the result is poison, given where each operand is."""
        combined = False
        for mask in masks:
            combined = combined | mask
        return combined

    @classmethod
    def parse(cls, parser: Any, state: Any) -> None:
        """Read the custom form into `state`. Override this and `print` where no format string will do."""
        parser.follow_formats(cls, state)

    def print(self, printer: Any) -> None:
        printer.follow_format(self)

    @classmethod
    def upgrade(cls, state: Any) -> None:
        """Bring what was read from an older spelling into today's shape."""

    def superseded(self) -> Op:
        """Where several of today's ops do what this old one did: put them in its place, and return the last."""
        return self

    def printed_name(self) -> str:
        return self.name

    # For use in those definitions.

    def has(self, traits: int) -> bool:
        """Whether it has any of these traits."""
        return self.traits & traits != 0

    def error(self, message: str, *notes: Note, hint: str | None = None) -> MLIRError:
        return MLIRError(f"{self.spelling or self.name}: {message}", self.location, notes=notes, hint=hint)

    def warning(self, message: str, *notes: Note, hint: str | None = None) -> MLIRWarning:
        return MLIRWarning(f"{self.spelling or self.name}: {message}", self.location, notes=notes, hint=hint)

    def require(self, condition: object, message: str, hint: str | None = None) -> None:
        if not condition:
            raise self.error(message, hint=hint)

    def require_types(self, values: Iterable[Value], types: Iterable[Type], what: str, *notes: Note) -> None:
        found, expected = [value.type for value in values], list(types)
        if found != expected:
            raise self.error(f"expected {what} to be ({type_list(expected)}), found ({type_list(found)})", *notes)

    def check_types(self, group: str) -> None:
        """Check the "operands" or the "results" against the annotations of their fields."""
        for field in getattr(self.schema, group):
            if field.allowed:
                for value in getattr(self, group)[field.span(self)]:
                    if not isinstance(value.type, field.allowed):
                        expected = " or ".join(cls.noun for cls in field.allowed)
                        notes = [defined_here(value)] if group == "operands" else []
                        raise self.error(
                            f"expected {expected} for its {field.name}, but {value} is {value.type}", *notes
                        )

    def lookup(self, reference: SymbolRef) -> Any:
        """The op that a symbol names, searching from the nearest symbol table outward."""
        tables = [op for op in self.ancestors() if op.has(SYMBOL_TABLE)]
        for table in tables:
            found: Any = table
            for name in reference.path:
                found = found and found.symbol(name)
            if found:
                return found
        known = [name for table in tables for name in table.symbols()]
        raise self.error(f"nothing is named {reference}", hint=did_you_mean(reference.path[0], known, "@"))

    def symbols(self) -> dict[str, Op]:
        """The named ops directly inside this one."""
        inside = (op for region in self.regions for block in region.blocks for op in block.ops)
        return {name: op for op in inside if (name := getattr(op, "sym_name", None))}

    def symbol(self, name: str) -> Op | None:
        found = self.__dict__.get("_symbols", {}).get(name)
        if found is None or found.parent is not self or found.sym_name != name:
            self._symbols = self.symbols()
            found = self._symbols.get(name)
        return found

    # Structure.

    def __repr__(self) -> str:
        return f"<{self.name}{f' at {self.location}' if self.location else ''}>"

    @property
    def parent(self) -> Any:
        return self.block.parent if self.block else None

    def ancestors(self) -> Iterator[Op]:
        op = self.parent
        while op is not None:
            yield op
            op = op.parent

    def walk(self) -> Iterator[Op]:
        """This op and every op inside, each before the ops that it holds."""
        yield self
        for region in self.regions:
            yield from region.walk()

    def own_effects(self) -> int:
        return 0 if self.has(PURE) else self.traits & (READS | ALLOCATES | WRITES) or WRITES

    def effects(self) -> int:
        """READS, ALLOCATES and WRITES, of this op and all inside it; 0 for a pure computation."""
        effects = 0
        for op in self.walk():
            effects |= op.own_effects()
        return effects

    def fields(self) -> dict[str, Any]:
        """All that it was made from, by field name."""
        return {name: getattr(self, name) for name, field in self.schema.fields.items() if field.group != "results"}

    def signature(self) -> tuple[Any, ...]:
        """Equal for two ops that differ at most in their operands, regions and successors."""
        properties = tuple([self.__dict__[field.name] for field in self.schema.properties])
        types = tuple([result.type for result in self.results])
        extras = frozenset(self.attributes.items())
        return self.name, properties, self.segments, tuple(self.static_parts.values()), extras, types

    def set_operand(self, position: int, value: Value) -> None:
        self._drop_use(self.operands[position])
        self.operands[position] = value
        value.users[self] = value.users.get(self, 0) + 1

    def update(self, **changes: Any) -> None:
        """Change operand fields or attribute fields in place."""
        fields = self.fields() | changes
        self._drop_uses()
        self._assign_operands(fields)
        self._add_uses()
        self.__dict__.update({field.name: _frozen(fields[field.name]) for field in self.schema.properties})

    def erase(self) -> None:
        """Take it out of the program. Its results must have no users left."""
        for op in self.walk():
            op._drop_uses()
        if self.block:
            self.block.remove(self)

    def clone(self, mapping: Mapping | None = None) -> Self:
        """A deep copy that uses `mapping[v]` in place of each `v`. Its own results are added to `mapping`."""
        mapping = {} if mapping is None else mapping
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, block=None, previous=None, next=None, attributes=dict(self.attributes))
        copy.operands = [mapping.get(operand, operand) for operand in self.operands]
        copy.successors = [mapping.get(block, block) for block in self.successors]
        copy.regions = [region.clone(mapping) for region in self.regions]
        for region in copy.regions:
            region.parent = copy
        copy.results = [Value(result.type, copy, result.index, result.name) for result in self.results]
        mapping.update(zip(self.results, copy.results))
        copy._add_uses()
        return copy

    def _assign_operands(self, fields: dict[str, Any]) -> None:
        operands: list[Value] = []
        segments, static_parts = [], {}
        for field in self.schema.operands:
            given: Any = fields.get(field.name)
            if field.arity == MIXED:
                static_parts[field.name] = tuple([DYNAMIC if isinstance(x, Value) else int(x) for x in given or ()])
                given = [item for item in given or () if isinstance(item, Value)]
            elif given is None:
                self.require(field.arity != ONE, f"the operand {field.name} is missing")
                given = ()
            elif field.arity != MANY:
                given = (given,)
            operands += given
            segments.append(len(given))
        self.operands, self.segments = operands, tuple(segments)
        if static_parts:
            self.static_parts = static_parts

    def _inferred_types(self) -> Sequence[Type]:
        self.check_types("operands")
        inferred = self.infer()
        if inferred is None and any(field.arity == ONE for field in self.schema.results):
            raise self.error("its result type must be given")
        return (inferred,) if isinstance(inferred, Type) else inferred or ()

    def _add_uses(self) -> None:
        for operand in self.operands:
            operand.users[self] = operand.users.get(self, 0) + 1

    def _drop_use(self, value: Value) -> None:
        value.users[self] -= 1
        if not value.users[self]:
            del value.users[self]

    def _drop_uses(self) -> None:
        for operand in self.operands:
            operand.users.pop(self, None)


def defined_here(value: Value) -> Note:
    return Note(f"{value} is defined here, as {value.type}", value.location)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | range) else value


def _flatten(declared: Sequence[Any], fields: dict[str, Any], empty: Callable[[], Any]) -> list[Any]:
    items: list[Any] = []
    for field in declared:
        items += fields.get(field.name, ()) if field.arity == MANY else [fields.get(field.name) or empty()]
    return items
