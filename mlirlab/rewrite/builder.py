"""Makes ops and puts them in place."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from mlirlab.diagnostics import Location, MLIRError
from mlirlab.ir.operation import Op
from mlirlab.ir.registry import find_op
from mlirlab.ir.types import Type
from mlirlab.ir.values import Block, Mapping, Region, Value

SomeOp = TypeVar("SomeOp", bound=Op)


class Builder:
    """Inserts before `anchor`, or at the end of `block`. New ops get `location`, so errors still point at the text."""

    def __init__(
        self, block: Block, anchor: Op | None = None, location: Location | None = None, built: list[Op] | None = None
    ) -> None:
        self.block, self.anchor, self.location = block, anchor, location
        self.built: list[Op] = [] if built is None else built

    @staticmethod
    def before(op: Op) -> "Builder":
        return Builder(op.block, op, op.location)

    @staticmethod
    def after(op: Op) -> "Builder":
        return Builder(op.block, op.next, op.location)

    def at(self, block: Block, anchor: Op | None = None) -> "Builder":
        """A builder for another place, whose ops count as built by this one."""
        return Builder(block, anchor, self.location, self.built)

    def __call__(self, cls: type[Op] | str, *operands: Any, **fields: Any) -> Value:
        """Like `op`, but returns the op's one result."""
        return self.op(cls, *operands, **fields).result

    def op(
        self,
        cls: type[SomeOp] | str,
        *operands: Any,
        type: Type | None = None,
        types: Sequence[Type] | None = None,
        **fields: Any,
    ) -> SomeOp:
        """`operands` go to the operand fields in order. Result types that are not given are inferred."""
        found: Any = find_op(cls) if isinstance(cls, str) else cls
        if found is None:
            raise MLIRError(f"there is no op named {cls} to build", self.location)
        schema = found.schema
        if len(operands) > len(schema.operands) or not fields.keys() <= schema.fields.keys():
            raise MLIRError(
                f"cannot build {found.name} like this: its fields are {', '.join(schema.fields)}", self.location
            )
        fields.update(zip((field.name for field in schema.operands), operands))
        return self.insert(found(fields, [type] if type else types, location=self.location))

    def insert(self, op: SomeOp) -> SomeOp:
        self.block.insert(op, self.anchor)
        self.built.append(op)
        return op

    def clone(self, op: SomeOp, mapping: Mapping | None = None) -> SomeOp:
        return self.insert(op.clone(mapping))

    def inline(self, region: Region, arguments: Sequence[Value], mapping: Mapping | None = None) -> list[Value]:
        """Copy the ops of a one-block region here, and return what it yields."""
        mapping = {} if mapping is None else mapping
        mapping.update(zip(region.args, arguments))
        for op in region.entry.ops[:-1]:
            self.clone(op, mapping)
        return [mapping.get(value, value) for value in region.yielded]

    def region(self, types: Iterable[Type], fill: Callable[..., Any], terminator: type[Op] | None = None) -> Region:
        """A region of one block. `fill(build, *args)` builds its ops; `terminator` then yields what that returns."""
        region = Region([Block(types)])
        inside = self.at(region.entry)
        yielded = fill(inside, *region.args)
        if terminator:
            inside.op(terminator, [yielded] if isinstance(yielded, Value) else yielded or ())
        return region
