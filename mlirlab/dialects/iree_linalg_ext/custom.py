"""`custom_op`: a group of ops that is tiled as one."""

import operator

import numpy as np

from mlirlab.dialects.iree_linalg_ext.base import CUSTOM_EXAMPLE, INS_OUTS, RESULTS, Arrays, Updating, Yield
from mlirlab.dialects.iree_linalg_ext.dialect import iree_linalg_ext
from mlirlab.ir import (
    READS,
    AnyAttr,
    Evaluator,
    IndexType,
    Int,
    Maps,
    Op,
    Region,
    Result,
    ShapedType,
    Type,
    index,
)
from mlirlab.ir.types import types_agree
from mlirlab.runtime.values import ArrayBody


@iree_linalg_ext.op("custom_op")
class CustomOp(Updating):
    """Ops that are to be tiled as one. The body works on tiles; here a tile is the whole of each operand."""

    syntax = (
        "{indexing_maps = $indexing_maps, iterator_types = $iterator_types} attr-dict-with-keyword"
        f" {INS_OUTS} $body {RESULTS}"
    )
    example = CUSTOM_EXAMPLE
    terminator = Yield
    init_counts = None
    indexing_maps: Maps
    iterator_types: AnyAttr
    body: Region

    def verify(self) -> None:
        super().verify()
        self.require(self.body.blocks, "it needs a body")
        for tiles, wholes in ((self.body.args, self.operands), (self.body.yielded, self.inits)):
            fits = len(tiles) == len(wholes) and all(types_agree(a.type, b.type) for a, b in zip(tiles, wholes))
            self.require(fits, "its body must take a tile of each operand, and yield one of each of its outs")

    def body_caller(self) -> Evaluator:
        return operator.call

    def compute(self, inputs: Arrays, inits: Arrays, body: ArrayBody) -> Arrays:
        return body(*(a if isinstance(v.type, ShapedType) else a[()] for a, v in zip([*inputs, *inits], self.operands)))


@iree_linalg_ext.op("index", READS)
class Index(Op):
    """Where the current tile of a `custom_op` starts along one loop."""

    syntax = "$dim attr-dict : type($result)"
    example = CUSTOM_EXAMPLE
    dim: Int
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def refusal(self) -> str | None:
        nearest = next((op for op in self.ancestors() if isinstance(op, Updating)), None)
        return None if isinstance(nearest, CustomOp) else "it runs only in the body of a custom_op"

    def semantics(self) -> Evaluator:
        return lambda: np.int64(0)
