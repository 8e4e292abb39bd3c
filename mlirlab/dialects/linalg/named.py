"""Named ops: structured ops whose maps and body follow from their name."""

from collections.abc import Sequence
from typing import ClassVar

from mlirlab.diagnostics import plural
from mlirlab.dialects.linalg.loop_nest import generalize
from mlirlab.dialects.linalg.structured import INS_OUTS, Structured, Yield
from mlirlab.ir import AffineMap, Block, Maps, Value, element_of
from mlirlab.rewrite import Builder, Tile
from mlirlab.syntax import OpState, Parser, Printer
from mlirlab.syntax.formats import Directive


class Named(Structured):
    """A subclass supplies `maps` and `compute`. The body is built when the op is, and is not printed."""

    syntax = f"attr-dict {INS_OUTS} Arrow($results)"
    other_syntax: ClassVar[tuple[str, ...]] = (f"{INS_OUTS} attr-dict Arrow($results)",)
    input_count: ClassVar[int] = 1

    def compute(self, build: Builder, *elements: Value) -> Value:
        """Build the new output element from one element of each operand."""
        raise NotImplementedError

    def expected_inputs(self) -> int:
        return self.input_count

    def complete(self) -> None:
        count = self.expected_inputs()
        self.attributes.pop("linalg.memoized_indexing_maps", None)  # a cache that MLIR keeps on the op
        if self.segments != (count, 1):
            found = f"{len(self.inputs)} and {len(self.inits)}"
            raise self.error(f"expected {plural(count, 'value')} in ins and 1 in outs, found {found}")
        if not self.body.blocks:
            block = self.body.append(Block(element_of(operand.type) for operand in self.operands))
            for arg in block.args:
                arg.name = "in" if arg.index < count else "out"
            build = Builder(block, location=self.location)
            build.op(Yield, [self.compute(build, *block.args)])

    def verify(self) -> None:
        for position, (map, operand) in enumerate(zip(self.maps, self.operands)):
            if len(map.results) != self.operand_rank(position):
                raise self.error(f"expected {operand} to have rank {len(map.results)}, but it is {operand.type}")
        if self.body.yielded[0].type != element_of(self.inits[0].type):
            raise self.error(f"it computes {self.body.yielded[0].type}, but its output is {self.inits[0].type}")
        super().verify()

    def build_tile(self, build: Builder, tile: Tile, slices: Sequence[Value]) -> Structured:
        if not self.index_ops():
            return super().build_tile(build, tile, slices)
        # Shifting the indices changes the body, which only a generic prints.
        spelled_out = generalize(Builder(build.block, build.anchor, self.location), self)
        tiled = spelled_out.build_tile(build, tile, slices)
        spelled_out.erase()
        return tiled


class Remappable(Named):
    """A named op whose maps can be overridden, to transpose or broadcast an operand."""

    indexing_maps: Maps = ()

    def default_maps(self) -> tuple[AffineMap, ...]:
        raise NotImplementedError

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return self.indexing_maps

    def complete(self) -> None:
        super().complete()
        self.indexing_maps = self.indexing_maps or self.default_maps()
        self.require(self.indexing_maps, "it needs indexing_maps")

    def verify(self) -> None:
        for map in self.maps:
            self.require(map.is_projected_permutation, f"each result of {map} must be a different loop")
        super().verify()


class OwnMaps(Directive[Remappable]):
    """`indexing_maps = [...]`, where they are not the op's usual ones."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.accept("indexing_maps"):
            parser.expect("=")
            state.attributes["indexing_maps"] = parser.attribute()

    def print(self, printer: Printer, op: Remappable) -> None:
        if op.indexing_maps != op.default_maps():
            printer.write(f"indexing_maps = {printer.attribute_text(op.indexing_maps)}")
