"""The linalg dialect: loop nests described by indexing maps and a scalar body."""

from mlirlab.dialects.linalg.generic import Generic
from mlirlab.dialects.linalg.named import Fill, Named
from mlirlab.dialects.linalg.structured import Index, Structured, Yield
