"""Reading and writing what a memref holds."""

from typing import Annotated, Any

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import arith
from mlirlab.dialects.families.terminators import require_yields
from mlirlab.dialects.memref.dialect import MATRIX, memref
from mlirlab.dialects.tensor.elements import require_indices
from mlirlab.ir import (
    LANEWISE,
    MAY_FAIL,
    PURE,
    READS,
    TERMINATOR,
    USES_RUN,
    WRITES,
    Attribute,
    Bool,
    Enum,
    FloatType,
    IndexType,
    Int,
    Int32,
    IntegerType,
    Kernel,
    MemRefType,
    Op,
    Operand,
    Operands,
    Region,
    Result,
    Type,
    Value,
    element_of,
)
from mlirlab.ir.types import types_agree
from mlirlab.runtime import access
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.poison import require_clean
from mlirlab.runtime.run import Run
from mlirlab.syntax import Directive, OpState, Parser, Printer

_ONE = f"{MATRIX}\n%one = arith.constant 1.0 : f32"
_HINTS = "{? alignment($alignment) ?} {? nontemporal($nontemporal) ?} attr-dict"  # as written after LLVM 22

COMBINERS: dict[str, Any] = {
    "addf": arith.AddF,
    "addi": arith.AddI,
    "andi": arith.AndI,
    "assign": None,
    "maximumf": arith.MaximumF,
    "maxnumf": arith.MaxNumF,
    "maxs": arith.MaxSI,
    "maxu": arith.MaxUI,
    "minimumf": arith.MinimumF,
    "minnumf": arith.MinNumF,
    "mins": arith.MinSI,
    "minu": arith.MinUI,
    "mulf": arith.MulF,
    "muli": arith.MulI,
    "ori": arith.OrI,
    "xori": arith.XOrI,
}
"""The op behind each kind of atomic update or `affine.parallel` reduction, in the order that MLIR numbers them."""


class CombinerKind(Enum):
    OLD_WORDS = {"maxf": "maximumf", "minf": "minimumf"}

    def __init__(self) -> None:
        super().__init__(" ".join(COMBINERS))

    def read(self, attribute: Attribute) -> str:
        return super().read(self.OLD_WORDS.get(attribute, attribute))

    def parse(self, parser: Any) -> str:
        return self.read(parser.advance()) if parser.token in self.OLD_WORDS else super().parse(parser)


def require_combinable(op: Op, kind: str, type: Type) -> None:
    combiner = COMBINERS[kind]
    op.require(not combiner or isinstance(element_of(type), combiner.elements), f"{kind} cannot combine {type}")


def combiner(kind: str, type: Type) -> Kernel:
    """The function from the old value and the new one to their combination."""
    if kind == "assign":
        return lambda old, new: new
    return COMBINERS[kind]({"lhs": Value(type), "rhs": Value(type)}).kernel()


class ElementAccess(Op):
    memref: Operand[MemRefType]
    indices: Operands[IndexType]

    def verify(self) -> None:
        require_indices(self, self.memref.type, self.indices)


@memref.op("load", READS | MAY_FAIL | LANEWISE | USES_RUN)
class Load(ElementAccess):
    """Reads one element."""

    syntax = "$memref[$indices] attr-dict : type($memref)"
    other_syntax = (syntax.replace("attr-dict", _HINTS),)
    example = f"{MATRIX}\n%x = memref.load %m[%c1, %c1] : memref<4x6xf32>"
    result: Result
    nontemporal: Bool = False
    alignment: Int | None = None

    def infer(self) -> Type:
        return self.memref.type.element

    def semantics(self) -> Kernel:
        return lambda run, source, indices: access.read(run, self, source, indices)


@memref.op("store", WRITES | LANEWISE)
class Store(ElementAccess):
    """Writes one element. Every view of the buffer sees the change."""

    syntax = "$value, $memref[$indices] attr-dict : type($memref)"
    other_syntax = (syntax.replace("attr-dict", _HINTS),)
    example = f"{_ONE}\nmemref.store %one, %m[%c1, %c1] : memref<4x6xf32>"
    operand_order = ("value",)
    value: Operand
    nontemporal: Bool = False
    alignment: Int | None = None

    def verify(self) -> None:
        super().verify()
        self.require_types([self.value], [self.memref.type.element], "the value")

    def semantics(self) -> Kernel:
        return lambda value, target, indices: access.write(target, indices, value)


def copy_into(target: MemRef, contents: Any) -> None:
    if contents.shape != target.array.shape:
        raise MLIRError(f"the source has the shape {list(contents.shape)}, but the target has {list(target.shape)}")
    target.array[...] = contents


@memref.op("copy", READS | WRITES)
class Copy(Op):
    """Copies every element to another memref of the same shape. The layouts may differ."""

    syntax = "$source, $target attr-dict : type($source) to type($target)"
    example = """
        %a = memref.alloc() : memref<4xf32>
        %b = memref.alloc() : memref<4xf32>
        memref.copy %a, %b : memref<4xf32> to memref<4xf32>
    """
    source: Operand[MemRefType]
    target: Operand[MemRefType]

    def verify(self) -> None:
        source, target = self.source.type, self.target.type
        self.require(types_agree(source, target), f"{source} and {target} must have one shape and element type")

    def semantics(self) -> Kernel:
        return lambda source, target: copy_into(target, source.array)


def _update(run: Run, op: Op, target: MemRef, indices: tuple[Any, ...], change: Kernel) -> Any:
    old = access.read(run, op, target, indices)
    require_clean([old], "is updated")
    new = change(old)
    require_clean([new], "is stored", op)
    access.write(target, indices, new)
    return old


@memref.op("atomic_rmw", READS | WRITES | USES_RUN)
class AtomicRMW(ElementAccess):
    """Combines one element with a value, with no other thread in between. The result is what the element was."""

    syntax = "$kind $value, $memref[$indices] attr-dict : (type($value), type($memref)) -> type($result)"
    example = f"{_ONE}\n%old = memref.atomic_rmw addf %one, %m[%c1, %c1] : (f32, memref<4x6xf32>) -> f32"
    operand_order = ("value",)
    value: Operand[IntegerType | FloatType]
    result: Result
    kind: Annotated[str, CombinerKind()]

    def infer(self) -> Type:
        return self.value.type

    def verify(self) -> None:
        super().verify()
        self.require_types([self.value], [self.memref.type.element], "the value")
        require_combinable(self, self.kind, self.value.type)

    def semantics(self) -> Kernel:
        combine = combiner(self.kind, self.value.type)
        return lambda run, value, target, at: _update(run, self, target, at, lambda old: combine(old, value))


@memref.op("atomic_yield", PURE | TERMINATOR)
class AtomicYield(Op):
    """Gives the new value of the element that `memref.generic_atomic_rmw` updates."""

    syntax = "$value attr-dict : type($value)"
    example = f"""{MATRIX}
%old = memref.generic_atomic_rmw %m[%c1, %c1] : memref<4x6xf32> {{
^bb0(%x: f32):
  %doubled = arith.addf %x, %x : f32
  memref.atomic_yield %doubled : f32
}}"""
    value: Operand


@memref.op("generic_atomic_rmw", READS | WRITES | USES_RUN)
class GenericAtomicRMW(ElementAccess):
    """Replaces one element with what the region makes of it, with no other thread in between."""

    syntax = "$memref[$indices] : type($memref) $body attr-dict"
    example = AtomicYield.example
    terminator = AtomicYield
    result: Result
    body: Region

    def infer(self) -> Type:
        return self.memref.type.element

    def verify(self) -> None:
        super().verify()
        self.require(self.body.blocks, "it needs a body")
        self.require_types(self.body.args, [self.result.type], "the argument of the body")
        require_yields(self.body, [self.result.type])

    def semantics(self) -> Kernel:
        return lambda run, target, at, body: _update(run, self, target, at, lambda old: body(old)[0])


class PrefetchHints(Directive):
    """`read, locality<3>, data`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        is_write = Enum("read write").parse(parser) == "write"
        parser.expect(",", "locality", "<")
        locality = parser.integer()
        parser.expect(">", ",")
        state.fields.update(zip(self.names, (is_write, locality, Enum("data instr").parse(parser) == "data")))

    def print(self, printer: Printer, op: Any) -> None:
        direction, cache = "write" if op.isWrite else "read", "data" if op.isDataCache else "instr"
        printer.write(f"{direction}, locality<{op.localityHint}>, {cache}")


class Prefetching(Op):
    HINTS = "PrefetchHints($isWrite, $localityHint, $isDataCache) attr-dict : type($memref)"
    isWrite: Bool
    localityHint: Int32
    isDataCache: Bool

    def semantics(self) -> Kernel:
        return lambda source, indices: None


@memref.op("prefetch")
class Prefetch(Prefetching, ElementAccess):
    """Asks the cache for an element that will be needed soon. It changes no value."""

    syntax = f"$memref[$indices], {Prefetching.HINTS}"
    example = f"{MATRIX}\nmemref.prefetch %m[%c1, %c1], read, locality<3>, data : memref<4x6xf32>"


memref.not_modelled("dma_start dma_wait")
