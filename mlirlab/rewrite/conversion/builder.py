"""What a conversion pattern is given as `build`, and the one pattern that every conversion of types needs."""

from collections.abc import Sequence
from typing import overload

from mlirlab.ir import (
    TERMINATOR,
    Block,
    BranchLike,
    CallLike,
    Function,
    LoopLike,
    Op,
    Region,
    RegionBranch,
    Type,
    Value,
    exits_of,
)
from mlirlab.rewrite.builder import Builder
from mlirlab.rewrite.conversion.casts import Casts
from mlirlab.rewrite.patterns import pattern


class ConversionBuilder(Builder):
    """The op that a pattern is shown still has its old operands. The values that it returns may have new types."""

    def __init__(self, op: Op, casts: Casts) -> None:
        super().__init__(op.parent_block, op, op.location)
        self._casts = casts

    @overload
    def converted(self, operand: Value) -> Value: ...
    @overload
    def converted(self, operand: Sequence[Value]) -> list[Value]: ...
    def converted(self, operand: Value | Sequence[Value]) -> Value | list[Value]:
        """What has taken the place of an operand, or of each of several, in its new type."""
        if isinstance(operand, Value):
            return self._casts.converted(operand)
        return [self._casts.converted(value) for value in operand]

    def converted_type(self, type: Type) -> Type:
        return self._casts.types.convert(type)

    def convert_region(self, region: Region) -> None:
        """Give the arguments of its blocks their new types."""
        for block in region.blocks:
            self.convert_block(block)

    def convert_block(self, block: Block) -> None:
        for argument in block.args:
            self._casts.retype(argument)

    def take_region(self, region: Region, terminator: type[Op] | None = None) -> Region:
        """The arguments of its blocks get their new types on the way, and so does what `terminator` is given."""
        self.convert_region(region)
        if terminator:
            for end in exits_of(region):
                self._convert_operands(end)
        return super().take_region(region, terminator)

    def convert_in_place(self, op: Op) -> Op:
        """For an op that means the same on the new types: convert its operands, results, regions and signature."""
        self._convert_operands(op)
        for region in op.regions:
            self.convert_region(region)
        for result in op.results:
            self._casts.retype(result)
        if isinstance(op, Function):
            op.update(function_type=self._casts.types.convert_signature(op.function_type))
        return op

    def _convert_operands(self, op: Op) -> None:
        for position, operand in enumerate(self.converted(op.operands)):
            op.set_operand(position, operand)


@pattern
def convert_signatures(op: Op, build: ConversionBuilder) -> Op | None:
    """A function, call, return, branch, conditional or loop passes on values of the new types."""
    return build.convert_in_place(op) if passes_values_on(op) else None


def passes_values_on(op: Op) -> bool:
    return op.has(TERMINATOR) or isinstance(op, Function | CallLike | BranchLike | RegionBranch | LoopLike)
