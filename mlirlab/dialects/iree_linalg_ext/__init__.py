"""IREE's companions to linalg: ops with `ins` and `outs` that no single `linalg.generic` can express."""

from mlirlab.dialects.iree_linalg_ext.attention import Attention, OnlineAttention
from mlirlab.dialects.iree_linalg_ext.base import Updating, Yield
from mlirlab.dialects.iree_linalg_ext.custom import CustomOp, Index
from mlirlab.dialects.iree_linalg_ext.group_matmul import GroupMatmul
from mlirlab.dialects.iree_linalg_ext.im2col import Im2col
from mlirlab.dialects.iree_linalg_ext.indexing import Gather, MapLoad, MapStore, Scatter
from mlirlab.dialects.iree_linalg_ext.layouts import Pack, UnPack
from mlirlab.dialects.iree_linalg_ext.ordering import ArgCompare, Sort, Topk, TopkV2
from mlirlab.dialects.iree_linalg_ext.quantized import DequantizeAffine, QuantizeAffine
from mlirlab.dialects.iree_linalg_ext.sequences import Fft, Reverse, Scan
from mlirlab.dialects.iree_linalg_ext.winograd import (
    WinogradFilterTransform,
    WinogradInputTransform,
    WinogradOutputTransform,
)
