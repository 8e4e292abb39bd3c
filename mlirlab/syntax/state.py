"""What has been read of an op, before the op exists."""

from collections.abc import Sequence
from typing import Any, TypeVar

from mlirlab.diagnostics import Location, MLIRError, plural
from mlirlab.ir.attributes import Attribute
from mlirlab.ir.fields import MANY, MIXED, ONE, OPTIONAL, Field
from mlirlab.ir.kinds import IntsKind
from mlirlab.ir.opaque import OpaqueOp
from mlirlab.ir.operation import Op, SomeOp
from mlirlab.ir.traits import EVEN_OPERANDS, TERMINATOR
from mlirlab.ir.types import DYNAMIC, UNKNOWN, Type
from mlirlab.ir.values import Block, Region, Value
from mlirlab.syntax.interfaces import Upgradable

SEGMENT_NAMES = ("operandSegmentSizes", "operand_segment_sizes")
_INTS = IntsKind(tuple)
Item = TypeVar("Item")


class OpState:
    """`fields` holds Python values by field name; `attributes` holds attributes by their name in the text.

    The generic form fills `operands`, `regions` and `successors`, which are dealt out to the fields after
    `upgrade` has seen them. It may set `segments` where the text gives no operandSegmentSizes.
    """

    def __init__(
        self, spelling: str, location: Location, result_count: int, block: Block | None = None, is_generic: bool = False
    ) -> None:
        self.spelling = spelling
        self.location = location
        self.result_count = result_count  # how many names stand before the =
        self.block = block or Block()  # where the op will stand; `upgrade` may put ops there that it needs
        self.is_generic = is_generic
        self.regions_read: list[Region] = []
        self.has_properties = False  # the generic form has had `<{...}>` since LLVM 17
        self.reset()

    def reset(self) -> None:
        self.fields: dict[str, Any] = {}
        self.attributes: dict[str, Attribute] = {}
        self.types: list[Type] | None = None
        self.operands: list[Value] = []
        self.regions: list[Region] = []
        self.successors: list[Block] = []
        self.segments: Sequence[int] | None = None

    def rename(self, old: str, new: str) -> None:
        if old in self.attributes:
            self.attributes[new] = self.attributes.pop(old)

    def create(self, cls: type[SomeOp]) -> SomeOp:
        if issubclass(cls, Upgradable):
            cls.upgrade(self)
        if self.is_generic:
            self._deal_out(cls)
        elif cls.implicit_terminator and cls.terminator:
            self._add_terminators(cls, cls.terminator)
        if self.attributes:
            for field in cls.schema.properties:
                if field.ir_name in self.attributes:
                    self.fields[field.name] = _read(field, self.attributes.pop(field.ir_name))
        try:
            return cls(self.fields, self.types, self.attributes, self.location)
        except Exception:
            self._forget_unfinished_op()
            if self.types is not None or all(value.type is not UNKNOWN for value in self.values(cls.schema.operands)):
                raise
            return cls(self.fields, [UNKNOWN] * self.result_count, self.attributes, self.location)

    def values(self, fields: Sequence[Field]) -> list[Value]:
        """The operands that have been read for these fields."""
        return [item for field in fields for item in items_of(self.fields.get(field.name)) if isinstance(item, Value)]

    def discard(self, after: Op | None) -> None:
        """Take back all that was built for this op: its regions, and what follows `after` in its block."""
        while (op := self.block.last) is not None and op is not after:
            op.erase()
        for region in self.regions_read:
            for op in [op for block in region.blocks for op in block]:
                op.erase()

    def _forget_unfinished_op(self) -> None:
        """An op whose construction failed may already count as a user of its operands."""
        for item in (item for contents in self.fields.values() for item in items_of(contents)):
            if isinstance(item, Value):
                for user in [user for user in item.users if user.block is None]:
                    user.erase()

    def _add_terminators(self, cls: type[Op], terminator: type[Op]) -> None:
        for field in cls.schema.regions:
            for region in items_of(self.fields.get(field.name)):
                if len(region.blocks) == 1 and not (region.entry.last and region.entry.last.has(TERMINATOR)):
                    region.entry.insert(terminator({}, location=self.location))

    def _deal_out(self, cls: type[Op]) -> None:
        schema = cls.schema
        for name in () if cls is OpaqueOp else SEGMENT_NAMES:
            if name in self.attributes:
                written = _INTS.read(self.attributes.pop(name))
                # LLVM 22 leaves sizes that do not fit on linalg.unpack, which needs none.
                if len(written) == len(schema.operands) or len(schema.varying_operands) > 1:
                    self.segments = self.segments or written
        self._split(schema.operands, self.operands, "operand", self.segments, bool(cls.traits & EVEN_OPERANDS))
        self._split(schema.regions, self.regions, "region")
        self._split(schema.successors, self.successors, "successor")
        for field in schema.mixed:
            self.fields[field.name] = self._merge(field)

    def _merge(self, field: Field) -> tuple[int | Value, ...]:
        dynamic = list(self.fields[field.name])
        if field.ir_name not in self.attributes:
            return tuple(dynamic)
        static = _INTS.read(self.attributes.pop(field.ir_name))
        marker = DYNAMIC if static.count(DYNAMIC) == len(dynamic) else -1  # as it was for sizes in 2022
        if static.count(marker) != len(dynamic):
            raise MLIRError(f"{field.ir_name} does not leave room for {plural(len(dynamic), 'operand')}")
        return tuple(dynamic.pop(0) if item == marker else item for item in static)

    def _split(
        self,
        fields: list[Field],
        items: Sequence[object],
        noun: str,
        sizes: Sequence[int] | None = None,
        even: bool = False,
    ) -> None:
        if sizes is None:
            sizes = _default_sizes(fields, len(items), even)
        fits = len(sizes) == len(fields) and sum(sizes) == len(items)
        if not fits or not all(map(_has_room, fields, sizes)):
            wanted = ", ".join(field.name for field in fields) or "none"
            raise MLIRError(f"found {plural(len(items), noun)}, which does not match its {noun}s: {wanted}")
        start = 0
        for field, size in zip(fields, sizes):
            part = items[start : start + size]
            start += size
            if field.arity in (MANY, MIXED):
                self.fields[field.name] = part
            else:
                self.fields[field.name] = part[0] if part else None


def _has_room(field: Field, size: int) -> bool:
    if field.arity == ONE:
        return size == 1
    return size in (0, 1) if field.arity == OPTIONAL else size >= 0


def _default_sizes(fields: list[Field], count: int, even: bool) -> list[int]:
    """With no operandSegmentSizes, the spare items are shared evenly, or else go to the first fields with room."""
    varying = sum(field.arity != ONE for field in fields)
    spare = count - (len(fields) - varying)
    if even and varying:
        return [1 if field.arity == ONE else spare // varying for field in fields]
    sizes = []
    for field in fields:
        if field.arity == ONE:
            sizes.append(1)
            continue
        wanted = min(spare, 1) if field.arity == OPTIONAL else spare
        sizes.append(max(wanted, 0))
        spare -= sizes[-1]
    return sizes


def _read(field: Field, attribute: Attribute) -> object:
    try:
        return field.kind.read(attribute)
    except MLIRError as error:
        error.message = f"in {field.ir_name}, {error.message}"
        raise


def items_of(value: tuple[Item, ...] | list[Item] | Item | None) -> Sequence[Item]:
    """A field's value as a sequence, whatever its arity."""
    if value is None:
        return ()
    return value if isinstance(value, tuple | list) else (value,)
