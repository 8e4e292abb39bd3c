"""IREE's encodings: how a tensor lies in memory."""

from mlirlab.dialects.iree_encoding.ops import SetEncoding, UnsetEncoding
from mlirlab.dialects.iree_encoding.storage import Storage
