"""Makes ops and puts them in place."""

from collections.abc import Callable, Iterable, Sequence
from typing import overload

from mlirlab.diagnostics import Location, MLIRError, did_you_mean
from mlirlab.ir import Block, Op, Region, Type, Value, exits_of, rewriter
from mlirlab.ir.operation import SomeOp
from mlirlab.ir.registry import all_ops, find_op
from mlirlab.ir.values import Copies

OperandField = Value | Sequence[Value | int] | None
"""What one operand field is given: a value, several, or none."""


class Builder:
    """Inserts before `anchor`, or at the end of `block`. New ops get `location`, so errors still point at the text."""

    def __init__(
        self, block: Block, anchor: Op | None = None, location: Location | None = None, built: list[Op] | None = None
    ) -> None:
        self.block, self.anchor, self.location = block, anchor, location
        self.built: list[Op] = [] if built is None else built

    @staticmethod
    def before(op: Op) -> "Builder":
        return Builder(op.parent_block, op, op.location)

    @staticmethod
    def after(op: Op) -> "Builder":
        return Builder(op.parent_block, op.next, op.location)

    def at(self, block: Block, anchor: Op | None = None) -> "Builder":
        """A builder for another place, whose ops count as built by this one."""
        return Builder(block, anchor, self.location, self.built)

    def __call__(
        self, cls: type[Op] | str, *operands: OperandField, type: Type | None = None, **fields: object
    ) -> Value:
        """Like `op`, but returns the op's one result."""
        types = fields.pop("types", None)
        op = self._make(cls, operands, types if type is None else [type], fields)
        if not op.results:
            raise op.error("it has no result", hint="build it with build.op(...)")
        return op.results[0]

    @overload
    def op(
        self,
        cls: type[SomeOp],
        *operands: OperandField,
        type: Type | None = None,
        types: Sequence[Type] | None = None,
        **fields: object,
    ) -> SomeOp: ...
    @overload
    def op(
        self,
        cls: str,
        *operands: OperandField,
        type: Type | None = None,
        types: Sequence[Type] | None = None,
        **fields: object,
    ) -> Op: ...
    def op(
        self,
        cls: type[Op] | str,
        *operands: OperandField,
        type: Type | None = None,
        types: Sequence[Type] | None = None,
        **fields: object,
    ) -> Op:
        """`operands` go to the operand fields in order. Result types that are not given are inferred."""
        return self._make(cls, operands, types if type is None else [type], fields)

    def _make(
        self, kind: type[Op] | str, operands: Sequence[OperandField], types: object, fields: dict[str, object]
    ) -> Op:
        cls = self._class_of(kind)
        schema = cls.schema
        if len(operands) > len(schema.operands) or not fields.keys() <= schema.fields.keys():
            message = f"cannot build {cls.name} like this: its fields are {', '.join(schema.fields)}"
            raise MLIRError(message, self.location)
        fields.update(zip((field.name for field in schema.operands), operands))
        return self.insert(cls(fields, self._checked_types(types), location=self.location))

    def _class_of(self, kind: type[Op] | str) -> type[Op]:
        cls = find_op(kind) if isinstance(kind, str) else kind
        if isinstance(cls, type) and issubclass(cls, Op):
            return cls
        hint = did_you_mean(kind, all_ops()) if isinstance(kind, str) else "give its class, as in arith.AddI"
        raise MLIRError(f"there is no op named {kind} to build", self.location, hint=hint)

    def _checked_types(self, types: object) -> list[Type] | None:
        if types is None:
            return None
        listed = types if isinstance(types, list | tuple) else [types]
        return [require_type(type, self.location) for type in listed]

    def insert(self, op: SomeOp) -> SomeOp:
        rewriter.insert(op, self.block, self.anchor)
        self.built.append(op)
        return op

    def undo(self) -> None:
        """Erase all that it has built."""
        while self.built:
            self.built.pop().erase()

    def clone(self, op: SomeOp, copies: Copies | None = None) -> SomeOp:
        return self.insert(op.clone(copies))

    def inline(self, region: Region, arguments: Sequence[Value], copies: Copies | None = None) -> list[Value]:
        """Copy the ops of a one-block region here, and return what it yields."""
        copies = {} if copies is None else copies
        copies.update(zip(region.args, arguments))
        for op in region.entry.ops[:-1]:
            self.clone(op, copies)
        return [copies.get(value, value) for value in region.yielded]

    def region(
        self,
        types: Iterable[Type],
        fill: Callable[..., Value | Sequence[Value] | None],
        terminator: type[Op] | None = None,
    ) -> Region:
        """A region of one block. `fill(build, *args)` builds its ops; `terminator` then yields what that returns."""
        region = Region([Block(types)])
        inside = self.at(region.entry)
        yielded = fill(inside, *region.args)
        if terminator:
            inside.op(terminator, [yielded] if isinstance(yielded, Value) else yielded or ())
        return region

    def take_region(self, region: Region, terminator: type[Op] | None = None) -> Region:
        """Move its blocks into a region for a new op. `terminator` takes the place of each op that leaves it.

        This cannot be undone, so a pattern must decline before it, or not at all.
        """
        if terminator:
            for end in exits_of(region):
                Builder.before(end).op(terminator, end.operands)
                end.erase()
        taken = Region()
        rewriter.insert_blocks(region.blocks, taken)
        return taken


def require_type(given: object, location: Location | None) -> Type:
    """Patterns are often a student's first, and a type's name is easily taken for the type."""
    if not isinstance(given, Type):
        hint = "use the type of a value, as in op.result.type, or import one such as i32 from mlirlab.extend"
        raise MLIRError(f"expected a type, found the {type(given).__name__} {given!r}", location, hint=hint)
    return given
