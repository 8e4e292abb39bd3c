"""Ops in destination-passing style: their `outs` are written in place if memrefs, and copied if tensors."""

from mlirlab.ir import READS, WRITES, DestinationStyle, MemRefType


class OnTensorsOrBuffers(DestinationStyle):
    @property
    def is_on_tensors(self) -> bool:
        return not any(isinstance(operand.type, MemRefType) for operand in self.operands)

    def own_effects(self) -> int:
        if self.is_on_tensors:
            return 0
        return READS if self.results else READS | WRITES
