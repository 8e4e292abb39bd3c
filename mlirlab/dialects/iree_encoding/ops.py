"""IREE's encodings, which leave a tensor's layout in memory for a backend to choose. The elements do not change."""

from mlirlab.dialects.families import dims  # noqa: F401 (its directives)
from mlirlab.dialects.families.dims import require_shape_with
from mlirlab.ir import (
    MAY_FAIL,
    PURE,
    STAYS_ON_HOST,
    Dialect,
    Evaluator,
    IndexType,
    Operand,
    Operands,
    Result,
    TensorType,
)
from mlirlab.ir.types import types_agree
from mlirlab.runtime.interfaces import ClaimsSizes

iree_encoding = Dialect("iree_encoding", traits=STAYS_ON_HOST)


class _Recoding(ClaimsSizes):
    traits = PURE | MAY_FAIL
    example = """
        %x = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
        %set = iree_encoding.set_encoding %x : tensor<2xf32> -> tensor<2xf32, #iree_encoding.identity>
        %unset = iree_encoding.unset_encoding %set : tensor<2xf32, #iree_encoding.identity> -> tensor<2xf32>
    """
    source: Operand[TensorType]
    result: Result[TensorType]

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        self.require(types_agree(source, result), f"{source} and {result} differ in more than their encoding")

    def claims_sizes(self) -> bool:
        return not self.source.type.is_static

    def semantics(self) -> Evaluator:
        return lambda source, *sizes: source


_ENCODING_DIMS = "attr-dict $source {? encoding_dims{$encoding_dims} ?} : type($source)"


@iree_encoding.op("set_encoding", spellings=["iree_linalg_ext.set_encoding"])
class SetEncoding(_Recoding):
    """Its operand, in a layout that is still to be chosen."""

    syntax = f"{_ENCODING_DIMS} -> type($result)"
    encoding_dims: Operands[IndexType]


@iree_encoding.op("unset_encoding", spellings=["iree_linalg_ext.unset_encoding"])
class UnsetEncoding(_Recoding):
    """Its operand, back in row-major layout."""

    syntax = f"{_ENCODING_DIMS} -> Dimmed($result, $result_dims)"
    result_dims: Operands[IndexType]
    encoding_dims: Operands[IndexType]

    def semantics(self) -> Evaluator:
        if not self.result_dims:  # older releases gave none
            return super().semantics()
        type = self.result.type
        return lambda source, result_dims, encoding_dims: require_shape_with(source, type, result_dims)
