"""What a conversion pattern is given as `build`, and the one pattern that every conversion of types needs."""

from mlirlab.ir import TERMINATOR, BranchLike, CallLike, Function, LoopLike, Op, Region, RegionBranch, Type, Value
from mlirlab.rewrite.builder import Builder
from mlirlab.rewrite.conversion.casts import Casts
from mlirlab.rewrite.patterns import pattern


class ConversionBuilder(Builder):
    """The op that a pattern is shown still has its old operands. The values that it returns may have new types."""

    def __init__(self, op: Op, casts: Casts) -> None:
        super().__init__(op.parent_block, op, op.location)
        self._casts = casts

    def converted(self, value: Value) -> Value:
        """What has taken the place of an operand, in its new type."""
        return self._casts.converted(value)

    def converted_type(self, type: Type) -> Type:
        return self._casts.types.convert(type)

    def convert_region(self, region: Region) -> None:
        """Give the arguments of its blocks their new types."""
        for block in region.blocks:
            for argument in block.args:
                self._casts.retype(argument)

    def convert_in_place(self, op: Op) -> Op:
        """For an op that means the same on the new types: convert its operands, results, regions and signature."""
        for position, operand in enumerate(op.operands):
            op.set_operand(position, self.converted(operand))
        for region in op.regions:
            self.convert_region(region)
        for result in op.results:
            self._casts.retype(result)
        if isinstance(op, Function):
            op.update(function_type=self._casts.types.convert_signature(op.function_type))
        return op


@pattern
def convert_signatures(op: Op, build: ConversionBuilder) -> Op | None:
    """A function, call, return, branch, conditional or loop passes on values of the new types."""
    if op.has(TERMINATOR) or isinstance(op, Function | CallLike | BranchLike | RegionBranch | LoopLike):
        return build.convert_in_place(op)
    return None
