"""Named ops: structured ops whose maps and body follow from their name."""

from typing import Any

from mlirlab.dialects import arith
from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.structured import INS_OUTS, Structured, Yield
from mlirlab.ir import AffineMap, Block, Value, element_of, shape_of
from mlirlab.rewrite import Builder


class Named(Structured):
    """A subclass supplies `maps` and `compute`. The body is built when the op is, and is not printed."""

    syntax = f"attr-dict {INS_OUTS} Arrow($results)"

    def compute(self, build: Builder, *elements: Any) -> Value:
        """Build the new output element from one element of each operand."""
        raise NotImplementedError

    def complete(self) -> None:
        if not self.body.blocks:
            block = self.body.append(Block(element_of(operand.type) for operand in self.operands))
            build = Builder(block, location=self.location)
            build.op(Yield, [self.compute(build, *block.args)])


@linalg.op("fill")
class Fill(Named):
    """Sets every element to one value."""

    example = """
        %empty = tensor.empty() : tensor<2x3xf32>
        %zero = arith.constant 0.0 : f32
        %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x3xf32>) -> tensor<2x3xf32>
    """

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        rank = len(shape_of(self.inits[0].type))
        return AffineMap.of(rank, ()), AffineMap.identity(rank)

    def compute(self, build: Builder, *elements: Any) -> Value:
        self.require(len(elements) == 2, "it takes one value and one output")
        return arith.convert(build, elements[0], elements[1].type)
