"""The base class of all ops. What only some ops can do stands in the interfaces, which they opt into."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar

from mlirlab.diagnostics import Location, MLIRError, MLIRWarning, Note
from mlirlab.ir import rewriter
from mlirlab.ir.attributes import Attribute
from mlirlab.ir.fields import ONE, LazySchema
from mlirlab.ir.traits import ALLOCATES, DECLARATION, PURE, READS, TERMINATOR, WRITES
from mlirlab.ir.types import Type, type_list
from mlirlab.ir.values import Block, Copies, Region, Value

if TYPE_CHECKING:
    from mlirlab.ir.registry import Dialect

Evaluator = Callable[..., object]
"""Computes one op; see `Op.semantics`."""
SomeOp = TypeVar("SomeOp", bound="Op")


class Op:
    """An operation. A subclass declares its fields (see fields.py), its syntax, its checks and its meaning."""

    name: ClassVar[str] = ""
    dialect: ClassVar[Dialect | None] = None
    traits: ClassVar[int] = 0
    spellings: ClassVar[tuple[str, ...]] = ()  # other names that it has had
    syntax: ClassVar[str | None] = None  # see syntax/formats.py; with none it prints in generic form
    other_syntax: ClassVar[tuple[str, ...]] = ()  # formats that are read but not printed
    example: ClassVar[str] = ""  # a use of it, for the manual and the tests; see examples.py
    ir_names: ClassVar[dict[str, str]] = {}  # for attributes whose name in the IR is not the field's
    not_properties: ClassVar[tuple[str, ...]] = ()  # attributes that the generic form has outside its <{...}>
    operand_order: ClassVar[tuple[str, ...]] = ()  # where inheritance would give the wrong order
    terminator: ClassVar[type[Op] | None] = None  # what its blocks end with, unless they branch
    implicit_terminator: ClassVar[bool] = False  # one without operands may be left out
    schema = LazySchema()

    spelling: str | None = None  # the name that the text used, if not `name`
    block: Block | None = None
    previous: Op | None = None
    next: Op | None = None
    segments: tuple[int, ...] = ()  # how many operands each operand field has
    static_parts: dict[str, tuple[int, ...]] = {}  # the numbers in each `Mixed` field

    if TYPE_CHECKING:
        result: Value  # a subclass may declare it as a field
    else:
        result = property(lambda self: self.results[0])

    def __init_subclass__(cls) -> None:
        cls.schema = LazySchema()

    def __init__(
        self,
        fields: Mapping[str, object],
        types: Sequence[Type] | None = None,
        attributes: dict[str, Attribute] | None = None,
        location: Location | None = None,
    ) -> None:
        """An op that stands in no block yet. Result types that are not given come from `infer`."""
        schema = self.schema
        self.location = location
        self.attributes = attributes or {}  # those that no field declares
        self.operands: list[Value] = []
        self.results: list[Value] = []
        schema.assign(self, fields)
        self.regions: list[Region] = schema.regions_from(fields)
        self.successors: list[Block] = schema.successors_from(fields)
        for region in self.regions:
            region.parent = self
        if types is None:
            types = self._inferred_types() if schema.results else ()
        self.results = [Value(type, self, position) for position, type in enumerate(types)]
        rewriter.add_uses(self)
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
        """Warnings about what is legal, but probably not meant."""
        return ()

    def semantics(self) -> Evaluator:
        """Read the attributes and types once, and return the function that computes the op.

        It takes one argument per operand field (a tuple for a variadic one, None for an absent one), then
        one per region field: a function from block arguments to the tuple that the region yields. It
        returns the value of a lone `Result`, or else a sequence of all results. A branch returns the
        index of the successor. It must not write to a tensor.
        """
        raise NotImplementedError

    def refusal(self) -> str | None:
        """Why this op cannot run, or None."""
        runs = type(self).semantics is not Op.semantics or self.has(TERMINATOR | DECLARATION)
        return None if runs else "this op can be read, but not run"

    def own_effects(self) -> int:
        """READS, ALLOCATES and WRITES, not counting its regions. An op that says nothing is taken to write."""
        if self.has(PURE):
            return 0
        return self.traits & (READS | ALLOCATES | WRITES) or WRITES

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

    # Structure. `block` and `parent` are None for an op that stands nowhere; `parent_block` and `parent_op` insist.

    def __repr__(self) -> str:
        return f"<{self.name} at {self.location}>" if self.location else f"<{self.name}>"

    @property
    def parent(self) -> Op | None:
        region = self.block.region if self.block else None
        return region.parent if region else None

    @property
    def parent_block(self) -> Block:
        if self.block is None:
            raise self.error("it stands in no block")
        return self.block

    @property
    def parent_op(self) -> Op:
        return self.parent_block.parent_op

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

    def effects(self) -> int:
        """Those of this op and all inside it; 0 for a pure computation."""
        effects = 0
        for op in self.walk():
            effects |= op.own_effects()
        return effects

    def signature(self) -> tuple[Hashable, ...]:
        """Equal for two ops that differ at most in their operands, regions and successors."""
        properties = tuple([self.__dict__[field.name] for field in self.schema.properties])
        types = tuple([result.type for result in self.results])
        extras = frozenset(self.attributes.items())
        return self.name, properties, self.segments, tuple(self.static_parts.values()), extras, types

    def clone(self, copies: Copies | None = None) -> Self:
        """A deep copy that uses `copies[v]` in place of each `v`. Its own results are added to `copies`."""
        copies = {} if copies is None else copies
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, block=None, previous=None, next=None, attributes=dict(self.attributes))
        copy.operands = [copies.get(operand, operand) for operand in self.operands]
        copy.successors = list(self.successors)
        copy.regions = [region.clone(copies) for region in self.regions]
        for region in copy.regions:
            region.parent = copy
        copy.results = [Value(result.type, copy, result.index, result.name) for result in self.results]
        copies.update(zip(self.results, copy.results))
        rewriter.add_uses(copy)
        return copy

    # The commonest changes, for short. Like all others they are made by rewriter.py.

    def set_operand(self, position: int, value: Value) -> None:
        rewriter.set_operand(self, position, value)

    def update(self, **changes: object) -> None:
        """Change operand fields or attribute fields in place."""
        rewriter.update(self, changes)

    def erase(self) -> None:
        """Take it out of the program. Its results must have no users left."""
        rewriter.erase(self)

    def _inferred_types(self) -> Sequence[Type]:
        self.schema.check_operand_types(self)
        inferred = self.infer()
        if inferred is None and any(field.arity == ONE for field in self.schema.results):
            raise self.error("its result type must be given")
        return (inferred,) if isinstance(inferred, Type) else inferred or ()


def defined_by(op: Op) -> list[Value]:
    """Its results, and then the arguments of its own blocks."""
    return [*op.results, *(argument for region in op.regions for block in region.blocks for argument in block.args)]
