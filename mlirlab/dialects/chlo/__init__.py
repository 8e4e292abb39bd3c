"""CHLO: the conveniences that frameworks emit beside StableHLO, such as broadcasting and special functions."""

from mlirlab.dialects.chlo.broadcasting import BroadcastCompare, Broadcasting, BroadcastSelect
from mlirlab.dialects.chlo.composites import Constant, ConstantLike, RaggedDot, Scan, TopK
from mlirlab.dialects.chlo.functions import (
    Acos,
    Acosh,
    Asin,
    Asinh,
    Atan,
    Atanh,
    BesselI1e,
    BinaryFunction,
    Conj,
    Cosh,
    Digamma,
    Erf,
    Erfc,
    ErfInv,
    IsInf,
    IsNegInf,
    IsPosInf,
    Lgamma,
    MulHi,
    NextAfter,
    Polygamma,
    Sinh,
    Square,
    Tan,
    UnaryFunction,
    Zeta,
)
