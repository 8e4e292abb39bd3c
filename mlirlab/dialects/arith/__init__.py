"""The arith dialect: constants, integer and float arithmetic, comparisons and casts."""

from mlirlab.dialects.arith.casts import (
    Bitcast,
    Cast,
    ConvertF,
    ExtF,
    ExtSI,
    ExtUI,
    FPToSI,
    FPToUI,
    IndexCast,
    IndexCastUI,
    ScalingExtF,
    ScalingTruncF,
    SIToFP,
    TruncF,
    TruncI,
    UIToFP,
    convert,
)
from mlirlab.dialects.arith.choices import CmpF, CmpI, Select
from mlirlab.dialects.arith.constants import Constant, constant
from mlirlab.dialects.arith.extended import AddUIExtended, MulSIExtended, MulUIExtended, SubUIExtended
from mlirlab.dialects.arith.floats import AddF, DivF, MaximumF, MaxNumF, MinimumF, MinNumF, MulF, NegF, RemF, SubF
from mlirlab.dialects.arith.integers import (
    AddI,
    AndI,
    CeilDivSI,
    CeilDivUI,
    DivSI,
    DivUI,
    FloorDivSI,
    MaxSI,
    MaxUI,
    MinSI,
    MinUI,
    MulI,
    OrI,
    RemSI,
    RemUI,
    ShLI,
    ShRSI,
    ShRUI,
    SubI,
    XOrI,
)
