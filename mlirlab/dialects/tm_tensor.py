"""torch-mlir's tm_tensor dialect, which began as a copy of `iree_linalg_ext`."""

from typing import Annotated

from mlirlab.dialects import iree_linalg_ext
from mlirlab.dialects.families.terminators import Yielding
from mlirlab.dialects.iree_linalg_ext.attention import Attending
from mlirlab.dialects.iree_linalg_ext.base import INS_OUTS, RESULTS
from mlirlab.dialects.iree_linalg_ext.indexing import Scattering
from mlirlab.dialects.iree_linalg_ext.ordering import GREATER, Sorting, TopSelecting
from mlirlab.dialects.iree_linalg_ext.sequences import Scanning
from mlirlab.ir import Dialect, Op, f64
from mlirlab.ir.kinds import FloatKind

tm_tensor = Dialect("tm_tensor")


def _example_of(twin: type[Op]) -> str:
    return twin.example.replace("iree_linalg_ext", "tm_tensor")


@tm_tensor.op("yield")
class Yield(Yielding):
    """Gives the result of an op's body."""

    example = _example_of(iree_linalg_ext.Scan)


@tm_tensor.op("scan")
class Scan(Scanning):
    """Running totals along a dimension, and the last of them."""

    example = _example_of(iree_linalg_ext.Scan)
    terminator = Yield


@tm_tensor.op("scatter")
class Scatter(Scattering):
    """Combines each update with the slice of its out that the indices name. The body takes the update first."""

    syntax = f"Properties($dimension_map) unique_indices($unique_indices) {INS_OUTS} $body {RESULTS}"
    example = _example_of(iree_linalg_ext.Scatter).replace("dimension_map = [0]", "{dimension_map = array<i64: 0>}")
    terminator = Yield


@tm_tensor.op("sort")
class Sort(Sorting):
    """Sorts its outs together along one dimension. Equal elements keep their order."""

    syntax = f"attr-dict dimension($dimension) {INS_OUTS} $body {RESULTS}"
    example = f"""
    %x = arith.constant dense<[2.0, 9.0, 4.0]> : tensor<3xf32>
    %descending = tm_tensor.sort dimension(0) outs(%x : tensor<3xf32>) {GREATER} -> tensor<3xf32>
    """.replace("iree_linalg_ext", "tm_tensor")
    terminator = Yield


@tm_tensor.op("topk")
class Topk(TopSelecting):
    """The first k elements along a dimension in the body's order, and their indices. The outs give k."""

    syntax = iree_linalg_ext.Topk.syntax
    example = _example_of(iree_linalg_ext.Topk)
    terminator = Yield


@tm_tensor.op("attention")
class Attention(Attending):
    """Scaled dot-product attention on a query, a key, a value and perhaps a mask."""

    syntax = f"Properties($scale, $is_causal) {INS_OUTS} {RESULTS}"
    example = """
        %q = arith.constant dense<[[[1.0, 0.0], [0.0, 1.0]]]> : tensor<1x2x2xf32>
        %k = arith.constant dense<[[[1.0, 2.0], [0.0, 1.0]]]> : tensor<1x2x2xf32>
        %v = arith.constant dense<[[[1.0, 2.0], [3.0, 5.0]]]> : tensor<1x2x2xf32>
        %empty = tensor.empty() : tensor<1x2x2xf32>
        %y = tm_tensor.attention ins(%q, %k, %v : tensor<1x2x2xf32>, tensor<1x2x2xf32>, tensor<1x2x2xf32>)
            outs(%empty : tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
    """
    input_counts = (3, 4)
    hidden_row_divisor = 1  # PyTorch gives zeros
    scale: Annotated[float, FloatKind(f64)] | None = None

    def default_scale(self, head_size: int) -> float:
        return super().default_scale(head_size) if self.scale is None else self.scale
