"""IREE's companions to linalg: ops with `ins` and `outs` that no single `linalg.generic` can express."""

from mlirlab.dialects.iree_linalg_ext import convolutions, layouts, quantized
from mlirlab.dialects.iree_linalg_ext.attention import Attention, OnlineAttention
from mlirlab.dialects.iree_linalg_ext.base import CustomOp, Updating, Yield
from mlirlab.dialects.iree_linalg_ext.indexing import Gather, MapLoad, MapStore, Scatter
from mlirlab.dialects.iree_linalg_ext.ordering import ArgCompare, Sort, Topk, TopkV2
from mlirlab.dialects.iree_linalg_ext.sequences import Fft, Reverse, Scan

__all__ = [
    "ArgCompare",
    "Attention",
    "CustomOp",
    "Fft",
    "Gather",
    "MapLoad",
    "MapStore",
    "OnlineAttention",
    "Reverse",
    "Scan",
    "Scatter",
    "Sort",
    "Topk",
    "TopkV2",
    "Updating",
    "Yield",
    "convolutions",
    "layouts",
    "quantized",
]
