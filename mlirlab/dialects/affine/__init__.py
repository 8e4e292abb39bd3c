"""The affine dialect: loops, conditions and subscripts that are linear, so that a compiler can reason about them."""

from mlirlab.dialects.affine.accesses import Load, Prefetch, Store, VectorLoad, VectorStore
from mlirlab.dialects.affine.building import apply, load, loop_nest, maximum, minimum, simplified, store
from mlirlab.dialects.affine.control import For, If, Yield
from mlirlab.dialects.affine.indices import Apply, DelinearizeIndex, LinearizeIndex, Max, Min
from mlirlab.dialects.affine.parallel import Parallel
