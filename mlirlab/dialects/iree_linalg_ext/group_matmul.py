"""Matrix products by groups of rows."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.iree_linalg_ext.base import INS_OUTS, RESULTS, Arrays, Overwriting, require_agree
from mlirlab.dialects.iree_linalg_ext.dialect import iree_linalg_ext


@iree_linalg_ext.op("group_matmul")
class GroupMatmul(Overwriting):
    """Multiplies each group of rows by a matrix of its own, as a mixture of experts does. Its ins are the rows,
    the matrices, where each group ends, and the number of the first row."""

    syntax = f"attr-dict {INS_OUTS} {RESULTS}"
    example = """
        %rows = arith.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
        %experts = arith.constant dense<[[[10.0]], [[100.0]]]> : tensor<2x1x1xf32>
        %ends = arith.constant dense<[1, 2]> : tensor<2xi64>
        %c0 = arith.constant 0 : index
        %y = iree_linalg_ext.group_matmul
            ins(%rows, %experts, %ends, %c0 : tensor<2x1xf32>, tensor<2x1x1xf32>, tensor<2xi64>, index)
            outs(%rows : tensor<2x1xf32>) -> tensor<2x1xf32>
    """
    input_counts = (4,)

    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        self.require(
            list(map(len, (*inputs, *inits))) == [2, 3, 1, 0, 2], "its operands must have the ranks 2, 3, 1, 0 and 2"
        )
        (rows, depth), matrices, (groups,), _ = inputs
        require_agree(matrices, [groups, depth, inits[0][1]], "the matrices")
        require_agree(inits[0], [rows, matrices[2]], "its out")

    def compute(self, inputs: Arrays, inits: Arrays) -> Arrays:
        rows, matrices, ends, first = inputs
        groups = np.searchsorted(ends, first + np.arange(len(rows)), side="right")
        self.require(np.all(groups < len(ends)) and np.all(np.diff(ends) >= 0), "every row must be in one group")
        result = np.empty_like(inits[0])
        for group, matrix in enumerate(matrices):
            result[groups == group] = rows[groups == group].astype(result.dtype) @ matrix.astype(result.dtype)
        return [result]
