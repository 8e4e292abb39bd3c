"""Ops in destination-passing style: their `outs` are written in place if memrefs, and copied if tensors."""

from collections.abc import Sequence

from mlirlab.ir import READS, WRITES, DestinationStyle, MemRefType, ShapedType, Value, reads_contents
from mlirlab.runtime.footprints import MemoryAccess


class OnTensorsOrBuffers(DestinationStyle, MemoryAccess):
    @property
    def is_on_tensors(self) -> bool:
        return not any(isinstance(operand.type, MemRefType) for operand in self.operands)

    def own_effects(self) -> int:
        if self.is_on_tensors:
            return 0
        return READS if self.results else READS | WRITES

    def read_operands(self) -> Sequence[Value]:
        return [value for value in self.operands if isinstance(value.type, ShapedType) and reads_contents(self, value)]

    def written_operands(self) -> Sequence[Value]:
        return [self.operands[position] for position in self.destination_positions()]
