"""torch-mlir's dialect. Its operators are PyTorch's, so PyTorch runs them; all the rest works without it."""

from mlirlab.dialects.torch import arguments
from mlirlab.dialects.torch.casts import (
    CopyToMutableTensor,
    CopyToValueTensor,
    Derefine,
    OverwriteTensorContents,
    TensorStaticInfoCast,
)
from mlirlab.dialects.torch.constants import (
    ConstantBool,
    ConstantDevice,
    ConstantFloat,
    ConstantInt,
    ConstantNone,
    ConstantNumber,
    ConstantStr,
    MutableTensorLiteral,
    ValueTensorLiteral,
)
from mlirlab.dialects.torch.containers import ListConstruct, ListUnpack, TupleConstruct, TupleUnpack
from mlirlab.dialects.torch.control import (
    DtypeCalculate,
    DtypeCalculateYield,
    DtypeCalculateYieldDtypes,
    If,
    IfYield,
    Loop,
    LoopCondition,
    RuntimeAssert,
    ShapeCalculate,
    ShapeCalculateYield,
    ShapeCalculateYieldShapes,
)
from mlirlab.dialects.torch.operators import NamedOperator, Operator
from mlirlab.dialects.torch.symbols import BindSymbolicShape, SymbolicInt
from mlirlab.dialects.torch.types import ListType, MutableTensorType, OptionalType, TupleType, ValueTensorType
