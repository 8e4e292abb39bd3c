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

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from inspect import get_annotations
from types import UnionType
from typing import TYPE_CHECKING, Annotated, NamedTuple, Union, cast, get_args, get_origin

from mlirlab.ir.kinds import Kind
from mlirlab.ir.types import DYNAMIC, IndexType, Type
from mlirlab.ir.values import Block, Region, SomeType, Value, defined_here

if TYPE_CHECKING:
    from mlirlab.ir.operation import Op

ONE, OPTIONAL, MANY, MIXED = "one", "optional", "many", "mixed"
REQUIRED = object()
"""The default of an attribute that has none."""


class Role(NamedTuple):
    group: str  # the list of the op that holds it, or "properties"
    arity: str


Operand = Annotated[Value[SomeType], Role("operands", ONE)]
OptionalOperand = Annotated[Value[SomeType] | None, Role("operands", OPTIONAL)]
Operands = Annotated[tuple[Value[SomeType], ...], Role("operands", MANY)]
Mixed = Annotated[tuple[int | Value, ...], Role("operands", MIXED)]
Result = Annotated[Value[SomeType], Role("results", ONE)]
Results = Annotated[tuple[Value[SomeType], ...], Role("results", MANY)]
Regions = Annotated[tuple[Region, ...], Role("regions", MANY)]
Successors = Annotated[tuple[Block, ...], Role("successors", MANY)]


class Field:
    """One declared field. On an op it is a descriptor that finds its part of the op's flat list."""

    kind: Kind  # only an attribute has one

    def __init__(self, name: str, role: Role, allowed: tuple[type[Type], ...] = ()) -> None:
        self.name = name
        self.group, self.arity = role
        self.allowed = allowed
        self.default: object = REQUIRED
        self.ir_name = f"static_{name}" if self.arity == MIXED else name
        self.position = 0
        self.is_fixed = True  # no field of varying length comes before it

    def __get__(self, op: Op | None, owner: type | None = None) -> object:
        if op is None:
            return self
        items = op.__dict__[self.group]
        if self.is_fixed and self.arity == ONE:
            return items[self.position]
        part = items[self.span(op)]
        if self.arity == MIXED:
            dynamic = iter(part)
            return tuple([next(dynamic) if item == DYNAMIC else item for item in op.static_parts[self.name]])
        if self.arity == MANY:
            return tuple(part)
        return part[0] if part else None

    def __set__(self, op: Op, value: object) -> None:
        raise AttributeError(f"{self.name} cannot be assigned: use op.update({self.name}=...)")

    def value_in(self, op: Op) -> object:
        """`op.<name>`, for code that does not know the op's class."""
        return getattr(op, self.name)

    def values_in(self, op: Op) -> list[Value]:
        """The values of an operand field or a result field, whatever its arity."""
        return (op.operands if self.group == "operands" else op.results)[self.span(op)]

    def span(self, op: Op) -> slice:
        """Where this field's items stand in the op's flat list."""
        if self.group == "operands":
            start = sum(op.segments[: self.position])
            return slice(start, start + op.segments[self.position])
        spare = len(op.__dict__[self.group]) - len(op.schema.groups[self.group])
        start = self.position if self.is_fixed else self.position + spare
        length = 1 + spare if self.arity == MANY else 1
        return slice(start, start + length)


class Schema:
    """The fields of one op class, in the order of their declaration, base classes first."""

    def __init__(self, cls: type[Op]) -> None:
        found = (field_from(name, annotation) for name, annotation in annotations_of(cls).items())
        self.fields = {field.name: field for field in found if field}
        if cls.operand_order:
            self.fields = {name: self.fields[name] for name in (*cls.operand_order, *self.fields)}
        self.groups: dict[str, list[Field]] = {}
        self.operands = self._group("operands")
        self.results = self._group("results")
        self.regions = self._group("regions")
        self.successors = self._group("successors")
        self.properties = self._group("properties")
        for field in self.fields.values():
            field.ir_name = cls.ir_names.get(field.name, field.ir_name)
        for field in self.properties:
            field.default = getattr(cls, field.name, REQUIRED)
        self.varying_operands = [field for field in self.operands if field.arity != ONE]
        self.mixed = [field for field in self.operands if field.arity == MIXED]
        self.single_results = sum(field.arity == ONE for field in self.results)
        self.has_one_result = [field.arity for field in self.results] == [ONE]

    def _group(self, group: str) -> list[Field]:
        members = self.groups[group] = [field for field in self.fields.values() if field.group == group]
        for position, field in enumerate(members):
            field.position = position
            field.is_fixed = all(earlier.arity == ONE for earlier in members[:position])
        return members

    def contents(self, op: Op) -> dict[str, object]:
        """All that an op was made from, by field name."""
        return {name: field.value_in(op) for name, field in self.fields.items() if field.group != "results"}

    def assign(self, op: Op, fields: Mapping[str, object]) -> None:
        """Set the operands and the attributes. Keeping track of uses is left to the caller."""
        self._assign_operands(op, fields)
        for field in self.properties:
            value = fields.get(field.name, field.default)
            if value is REQUIRED:
                raise op.error(f"the attribute {field.ir_name} is missing")
            op.__dict__[field.name] = _frozen(value)

    def _assign_operands(self, op: Op, fields: Mapping[str, object]) -> None:
        operands: list[Value] = []
        segments, static_parts = [], {}
        for field in self.operands:
            given = fields.get(field.name)
            before = len(operands)
            if field.arity == MIXED:
                items = cast("Sequence[int | Value]", given or ())
                static_parts[field.name] = tuple([DYNAMIC if isinstance(x, Value) else int(x) for x in items])
                operands += [item for item in items if isinstance(item, Value)]
            elif given is None:
                op.require(field.arity != ONE, f"the operand {field.name} is missing")
            elif field.arity == MANY:
                operands += cast("Sequence[Value]", given)
            elif isinstance(given, Value):
                operands.append(given)
            else:
                raise op.error(f"expected a value for its {field.name}, found {given!r}", hint=_CONSTANT_HINT)
            segments.append(len(operands) - before)
        op.operands, op.segments = operands, tuple(segments)
        if static_parts:
            op.static_parts = static_parts

    def regions_from(self, fields: Mapping[str, object]) -> list[Region]:
        """A region that is not given is empty."""
        regions: list[Region] = []
        for field in self.regions:
            given = fields.get(field.name)
            if field.arity == MANY:
                regions += cast("Sequence[Region]", given or ())
            else:
                regions.append(given if isinstance(given, Region) else Region())
        return regions

    def successors_from(self, fields: Mapping[str, object]) -> list[Block]:
        blocks: list[Block] = []
        for field in self.successors:
            given = fields.get(field.name)
            if field.arity == MANY:
                blocks += cast("Sequence[Block]", given or ())
            else:
                blocks.append(given if isinstance(given, Block) else Block())
        return blocks

    def check_operand_types(self, op: Op) -> None:
        _check_types(op, self.operands)

    def check_result_types(self, op: Op) -> None:
        _check_types(op, self.results)


class LazySchema:
    """Reads a class's annotations when its first op is met, so that importing a dialect stays quick."""

    def __get__(self, op: Op | None, cls: type[Op]) -> Schema:
        schema = Schema(cls)
        setattr(cls, "schema", schema)  # noqa: B010  (to a type checker it stays this descriptor)
        for field in schema.fields.values():
            if field.group != "properties":
                setattr(cls, field.name, field)
        return schema


_CONSTANT_HINT = "an operand is the result of another op; for a number, build a constant first"


def annotations_of(cls: type[Op]) -> dict[str, object]:
    """Those of the class and its bases, less `Op` itself and `object`."""
    annotations: dict[str, object] = {}
    for base in reversed(cls.__mro__):
        if base.__module__ not in ("builtins", "mlirlab.ir.operation"):
            annotations.update(get_annotations(base, eval_str=base.__module__ in sys.modules))
    return annotations


def field_from(name: str, annotation: object) -> Field | None:
    """None if the annotation declares no field, as a ClassVar does not."""
    if get_origin(annotation) in (Union, UnionType):  # `Ints | None`
        annotation = get_args(annotation)[0]
    if annotation is Region:
        return Field(name, Role("regions", ONE))
    if annotation is Block:
        return Field(name, Role("successors", ONE))
    if get_origin(annotation) is not Annotated:
        return None
    python_type, *_, meaning = get_args(annotation)
    if isinstance(meaning, Kind):
        field = Field(name, Role("properties", ONE))
        field.kind = meaning
        return field
    if isinstance(meaning, Role):
        allowed = _type_classes(python_type)
        return Field(name, meaning, (IndexType,) if meaning.arity == MIXED and not allowed else allowed)
    return None


def _type_classes(annotation: object) -> tuple[type[Type], ...]:
    """The subclasses of Type that an annotation mentions."""
    if isinstance(annotation, type) and issubclass(annotation, Type):
        return (annotation,)
    return tuple(cls for part in get_args(annotation) for cls in _type_classes(part))


def _check_types(op: Op, fields: Sequence[Field]) -> None:
    for field in fields:
        if not field.allowed:
            continue
        for value in field.values_in(op):
            if not isinstance(value.type, field.allowed):
                expected = " or ".join(cls.noun for cls in field.allowed)
                notes = [defined_here(value)] if field.group == "operands" else []
                raise op.error(f"expected {expected} for its {field.name}, but {value} is {value.type}", *notes)


def _frozen(value: object) -> object:
    return tuple(map(_frozen, value)) if isinstance(value, list | range) else value
