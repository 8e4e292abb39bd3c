"""The llvm dialect: LLVM's own IR, in MLIR's syntax. It runs on the byte-addressed memory of runtime/addresses.py."""

from mlirlab.dialects.llvm import arguments
from mlirlab.dialects.llvm.accesses import GEP, Alloca, Load, Store, element_pointer
from mlirlab.dialects.llvm.arithmetic import (
    Add,
    And,
    AShr,
    FAdd,
    FCmp,
    FDiv,
    FMul,
    FNeg,
    FRem,
    FSub,
    ICmp,
    LShr,
    Mul,
    Or,
    SDiv,
    Select,
    Shl,
    SRem,
    Sub,
    UDiv,
    URem,
    XOr,
)
from mlirlab.dialects.llvm.assembly import InlineAsm
from mlirlab.dialects.llvm.atomics import AtomicCmpXchg, AtomicRMW, Fence
from mlirlab.dialects.llvm.blocks import (
    LifetimeEnd,
    LifetimeStart,
    Memcpy,
    MemcpyInline,
    Memmove,
    Memset,
    MemsetInline,
    StackRestore,
    StackSave,
)
from mlirlab.dialects.llvm.branches import Br, CondBr, Switch, Trap, Unreachable
from mlirlab.dialects.llvm.casts import (
    AddrSpaceCast,
    Bitcast,
    FPExt,
    FPToSI,
    FPToUI,
    FPTrunc,
    IntToPtr,
    PtrToInt,
    SExt,
    SIToFP,
    Trunc,
    UIToFP,
    ZExt,
)
from mlirlab.dialects.llvm.compound_intrinsics import (
    FMA,
    Exp10,
    FMulAdd,
    FractionExp,
    IsFPClass,
    Llrint,
    Llround,
    LoadExp,
    Lrint,
    Lround,
    PowI,
    Sincos,
)
from mlirlab.dialects.llvm.descriptors import descriptor_type
from mlirlab.dialects.llvm.dialect import llvm
from mlirlab.dialects.llvm.encoding import read, write
from mlirlab.dialects.llvm.float_intrinsics import (
    ACos,
    ASin,
    ATan,
    ATan2,
    CopySign,
    Cos,
    Cosh,
    Exp,
    Exp2,
    FAbs,
    FCeil,
    FFloor,
    FTrunc,
    Log,
    Log2,
    Log10,
    Maximum,
    MaxNum,
    Minimum,
    MinNum,
    Nearbyint,
    Pow,
    Rint,
    Round,
    RoundEven,
    Sin,
    Sinh,
    Sqrt,
    Tan,
    Tanh,
)
from mlirlab.dialects.llvm.functions import Call, Func, IndirectCall, Return
from mlirlab.dialects.llvm.globals import AddressOf, Global
from mlirlab.dialects.llvm.hints import (
    Assume,
    DbgDeclare,
    DbgValue,
    Expect,
    ExpectWithProbability,
    NoAliasScopeDecl,
    Prefetch,
)
from mlirlab.dialects.llvm.integer_intrinsics import (
    Abs,
    BitReverse,
    ByteSwap,
    CountLeadingZeros,
    CountTrailingZeros,
    CtPop,
    Fshl,
    Fshr,
    SCmp,
    SMax,
    SMin,
    UCmp,
    UMax,
    UMin,
)
from mlirlab.dialects.llvm.layout import alignment_of, field_offsets, size_of, stored_size
from mlirlab.dialects.llvm.masked import CompressStore, ExpandLoad, MaskedGather, MaskedLoad, MaskedScatter, MaskedStore
from mlirlab.dialects.llvm.matrices import MatrixLoad, MatrixMultiply, MatrixStore, MatrixTranspose
from mlirlab.dialects.llvm.overflows import (
    SAddSat,
    SAddWithOverflow,
    SMulWithOverflow,
    SShlSat,
    SSubSat,
    SSubWithOverflow,
    UAddSat,
    UAddWithOverflow,
    UMulWithOverflow,
    UShlSat,
    USubSat,
    USubWithOverflow,
)
from mlirlab.dialects.llvm.predicated import (
    PredicatedReduceAdd,
    PredicatedReduceAnd,
    PredicatedReduceFAdd,
    PredicatedReduceFMax,
    PredicatedReduceFMin,
    PredicatedReduceFMul,
    PredicatedReduceMul,
    PredicatedReduceOr,
    PredicatedReduceSMax,
    PredicatedReduceSMin,
    PredicatedReduceUMax,
    PredicatedReduceUMin,
    PredicatedReduceXOr,
)
from mlirlab.dialects.llvm.reductions import (
    ReduceAdd,
    ReduceAnd,
    ReduceFAdd,
    ReduceFMax,
    ReduceFMaximum,
    ReduceFMin,
    ReduceFMinimum,
    ReduceFMul,
    ReduceMul,
    ReduceOr,
    ReduceSMax,
    ReduceSMin,
    ReduceUMax,
    ReduceUMin,
    ReduceXOr,
)
from mlirlab.dialects.llvm.types import (
    AggregateType,
    ArrayType,
    LLVMFunctionType,
    PointerType,
    StructType,
    VoidType,
    ptr,
    void,
)
from mlirlab.dialects.llvm.values import Constant, ExtractValue, Freeze, InsertValue, Poison, Undef, Zero
from mlirlab.dialects.llvm.vectors import (
    Deinterleave,
    ExtractElement,
    GetActiveLaneMask,
    InsertElement,
    Interleave,
    ShuffleVector,
    StepVector,
    VectorExtract,
    VectorInsert,
)
