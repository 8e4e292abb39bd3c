"""Reading and writing what a memref holds."""

from collections.abc import Sequence

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.lockstep import Lanes, RunsInLockstep
from mlirlab.dialects.families.shapes import require_indices
from mlirlab.dialects.families.subscripts import ArrayReference, LoadOrStore, is_used_at_once
from mlirlab.dialects.memref.dialect import MATRIX, MATRIX_AND_ONE, memref
from mlirlab.ir import (
    LANEWISE,
    MAY_FAIL,
    READS,
    USES_RUN,
    WRITES,
    AffineMap,
    Array,
    Bool,
    Enum,
    Evaluator,
    IndexType,
    Int,
    Int32,
    MemRefType,
    Operand,
    Operands,
    Result,
    ScalarType,
    Type,
    Value,
)
from mlirlab.ir.types import types_agree
from mlirlab.runtime import access
from mlirlab.runtime.footprints import Footprint, MemoryAccess, OperandValues, TouchesNoElement
from mlirlab.runtime.memory import MemRef
from mlirlab.syntax import Directive, OpState, Parser, Printer

_HINTS = "{? alignment($alignment) ?} {? nontemporal($nontemporal) ?}"  # as written after LLVM 22


class ElementAccess(MemoryAccess):
    memref: Operand[MemRefType]
    indices: Operands[IndexType]

    def verify(self) -> None:
        require_indices(self, self.memref.type, self.indices)

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        return [Footprint(operand, given.indices(self.indices))]


class PlainAccess(ElementAccess, LoadOrStore, RunsInLockstep):
    def reference(self) -> ArrayReference:
        return ArrayReference(self.memref, AffineMap.identity(len(self.indices)), self.indices)


@memref.op("load", READS | MAY_FAIL | LANEWISE | USES_RUN)
class Load(PlainAccess):
    """Reads one element."""

    syntax = "$memref[$indices] attr-dict : type($memref)"
    other_syntax = (syntax.replace("attr-dict", _HINTS + " {? invariant($invariant) ?} attr-dict"),)
    example = f"{MATRIX}\n%x = memref.load %m[%c1, %c1] : memref<4x6xf32>"
    result: Result
    nontemporal: Bool = False
    invariant: Bool = False
    alignment: Int | None = None

    def infer(self) -> Type:
        return self.memref.type.element

    def semantics(self) -> Evaluator:
        may_be_view = is_used_at_once(self)
        return lambda run, source, indices: access.read(run, self, source, indices, may_be_view)

    def lockstep_semantics(self) -> Evaluator | None:
        def load(lanes: Lanes, source: MemRef, *indices: Array) -> object:
            lanes.touch(source, indices, writes=False)
            return access.read(lanes.run, self, source, indices)

        return load if isinstance(self.result.type, ScalarType) else None


@memref.op("store", WRITES | LANEWISE)
class Store(PlainAccess):
    """Writes one element. Every view of the buffer sees the change."""

    syntax = "$value, $memref[$indices] attr-dict : type($memref)"
    other_syntax = (syntax.replace("attr-dict", _HINTS + " attr-dict"),)
    example = f"{MATRIX_AND_ONE}\nmemref.store %one, %m[%c1, %c1] : memref<4x6xf32>"
    operand_order = ("value",)
    value: Operand
    nontemporal: Bool = False
    alignment: Int | None = None

    def verify(self) -> None:
        super().verify()
        self.require_types([self.value], [self.memref.type.element], "the value")

    def semantics(self) -> Evaluator:
        return lambda value, target, indices: access.write(target, indices, value)

    def lockstep_semantics(self) -> Evaluator | None:
        def store(lanes: Lanes, value: Array, target: MemRef, *indices: Array) -> None:
            lanes.touch(target, indices, writes=True)
            access.write(target, indices, value)

        return store if isinstance(self.value.type, ScalarType) else None


def copy_into(target: MemRef, contents: Array) -> None:
    if contents.shape != target.unlogged.shape:
        raise MLIRError(f"the source has the shape {list(contents.shape)}, but the target has {list(target.shape)}")
    target.part_to_write(...)[...] = contents


@memref.op("copy", READS | WRITES)
class Copy(MemoryAccess):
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

    def read_operands(self) -> Sequence[Value]:
        return [self.source]

    def written_operands(self) -> Sequence[Value]:
        return [self.target]

    def semantics(self) -> Evaluator:
        return lambda source, target: copy_into(target, source.array)


class PrefetchHints(Directive["Prefetching"]):
    """`read, locality<3>, data`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        is_write = Enum("read write").parse(parser) == "write"
        parser.expect(",", "locality", "<")
        locality = parser.integer()
        parser.expect(">", ",")
        is_data = Enum("data instr").parse(parser) == "data"
        state.fields.update(zip(self.names, (is_write, locality, is_data)))

    def print(self, printer: Printer, op: "Prefetching") -> None:
        direction, cache = "write" if op.isWrite else "read", "data" if op.isDataCache else "instr"
        printer.write(f"{direction}, locality<{op.localityHint}>, {cache}")


class Prefetching(TouchesNoElement):
    HINTS = "PrefetchHints($isWrite, $localityHint, $isDataCache) attr-dict : type($memref)"
    isWrite: Bool
    localityHint: Int32
    isDataCache: Bool

    def semantics(self) -> Evaluator:
        return lambda source, indices: None


@memref.op("prefetch")
class Prefetch(Prefetching, ElementAccess):
    """Asks the cache for an element that will be needed soon. It changes no value."""

    syntax = f"$memref[$indices], {Prefetching.HINTS}"
    example = f"{MATRIX}\nmemref.prefetch %m[%c1, %c1], read, locality<3>, data : memref<4x6xf32>"
