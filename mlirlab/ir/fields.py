"""Annotations for an op's operands, results, regions and successors, and the schema that they add up to.

source: Operand[TensorType]        one value, whose type must be a TensorType
mask: OptionalOperand              a value or None
indices: Operands[IndexType]       a tuple of values
offsets: Mixed                     a tuple of ints and index values, as in [%i, 0]
result: Result[TensorType]         `Results` for any number
body: Region                       `Regions` for any number
target: Block                      a successor; `Successors` for any number
axis: Int = 0                      an attribute (see kinds.py); one with a default may be left out
"""

from inspect import get_annotations
from types import UnionType
from typing import Annotated, Any, NamedTuple, TypeVar, Union, get_args, get_origin

from mlirlab.ir.kinds import Kind
from mlirlab.ir.types import DYNAMIC, IndexType, Type
from mlirlab.ir.values import Block, Region, Value

T = TypeVar("T")
ONE, OPTIONAL, MANY, MIXED = "one", "optional", "many", "mixed"
REQUIRED: Any = object()


class Role(NamedTuple):
    group: str  # the list of the op that holds it, or "properties"
    arity: str


Operand = Annotated[Value[T], Role("operands", ONE)]
OptionalOperand = Annotated[Value[T] | None, Role("operands", OPTIONAL)]
Operands = Annotated[tuple[Value[T], ...], Role("operands", MANY)]
Mixed = Annotated[tuple[Any, ...], Role("operands", MIXED)]
Result = Annotated[Value[T], Role("results", ONE)]
Results = Annotated[tuple[Value[T], ...], Role("results", MANY)]
Regions = Annotated[tuple[Region, ...], Role("regions", MANY)]
Successors = Annotated[tuple[Block, ...], Role("successors", MANY)]

_BARE = {Region: Role("regions", ONE), Block: Role("successors", ONE)}


class Field:
    """One declared field. On an op it is a descriptor that finds its part of the op's flat list."""

    def __init__(self, name: str, role: Role, allowed: tuple[type[Type], ...] = (), kind: Any = None) -> None:
        self.name = name
        self.group, self.arity = role
        self.allowed = allowed
        self.kind: Kind = kind
        self.default: Any = REQUIRED
        self.ir_name = f"static_{name}" if self.arity == MIXED else name
        self.position = 0
        self.is_fixed = True  # no field of varying length comes before it

    def __get__(self, op: Any, owner: type | None = None) -> Any:
        if op is None:
            return self
        items = getattr(op, self.group)
        if self.is_fixed and self.arity == ONE:
            return items[self.position]
        part = items[self.span(op)]
        if self.arity == MIXED:
            dynamic = iter(part)
            return tuple([next(dynamic) if item == DYNAMIC else item for item in op.static_parts[self.name]])
        return tuple(part) if self.arity == MANY else part[0] if part else None

    def __set__(self, op: Any, value: Any) -> None:
        raise AttributeError(f"{self.name} cannot be assigned: use op.set_operand or op.update")

    def span(self, op: Any) -> slice:
        """Where this field's items stand in the op's flat list."""
        if self.group == "operands":
            start = sum(op.segments[: self.position])
            return slice(start, start + op.segments[self.position])
        spare = len(getattr(op, self.group)) - len(getattr(op.schema, self.group))
        start = self.position + (0 if self.is_fixed else spare)
        return slice(start, start + 1 + (spare if self.arity == MANY else 0))


def _type_classes(annotation: Any) -> tuple[type[Type], ...]:
    """The subclasses of Type that an annotation mentions."""
    if isinstance(annotation, type) and issubclass(annotation, Type):
        return (annotation,)
    return tuple(cls for part in get_args(annotation) for cls in _type_classes(part))


def _field(name: str, annotation: Any) -> Field | None:
    if get_origin(annotation) in (Union, UnionType):  # `Ints | None`
        annotation = get_args(annotation)[0]
    if annotation in (Region, Block):
        return Field(name, _BARE[annotation])
    match getattr(annotation, "__metadata__", ()):
        case (*_, Kind() as kind):
            return Field(name, Role("properties", ONE), kind=kind)
        case (*_, Role() as role):
            return Field(name, role, (IndexType,) if role.arity == MIXED else _type_classes(annotation.__origin__))
    return None


class Schema:
    """The fields of one op class, in the order of their declaration, base classes first."""

    def __init__(self, cls: Any) -> None:
        annotations: dict[str, Any] = {}
        for base in reversed(cls.__mro__):
            annotations.update(get_annotations(base))
        found = (_field(name, annotation) for name, annotation in annotations.items())
        self.fields = {field.name: field for field in found if field}
        if cls.operand_order:
            self.fields = {name: self.fields[name] for name in (*cls.operand_order, *self.fields)}
        self.operands, self.results, self.regions, self.successors, self.properties = (
            self._group(group) for group in ("operands", "results", "regions", "successors", "properties")
        )
        for field in self.fields.values():
            field.ir_name = cls.ir_names.get(field.name, field.ir_name)
        for field in self.properties:
            field.default = getattr(cls, field.name, REQUIRED)
        self.varying_operands = [field for field in self.operands if field.arity != ONE]
        self.mixed = [field for field in self.operands if field.arity == MIXED]
        self.has_one_result = [field.arity for field in self.results] == [ONE]

    def _group(self, group: str) -> list[Field]:
        members = [field for field in self.fields.values() if field.group == group]
        for position, field in enumerate(members):
            field.position = position
            field.is_fixed = all(earlier.arity == ONE for earlier in members[:position])
        return members
