"""Loads and stores whose subscripts are affine, so that a compiler can tell which of them touch the same element."""

from collections.abc import Sequence

from mlirlab.diagnostics import plural
from mlirlab.dialects.affine.dialect import affine, evaluator, require_affine_inputs
from mlirlab.dialects.families.subscripts import ArrayReference, LoadOrStore, is_used_at_once
from mlirlab.dialects.memref.accesses import Prefetching
from mlirlab.dialects.memref.dialect import MATRIX
from mlirlab.dialects.vector.loads import lane_addresses, lane_indices
from mlirlab.ir import (
    DYNAMIC,
    LANEWISE,
    MAY_FAIL,
    READS,
    USES_RUN,
    WRITES,
    Array,
    Evaluator,
    IndexType,
    Map,
    MemRefType,
    Operand,
    Operands,
    Result,
    Type,
    Value,
    VectorType,
    shape_of,
)
from mlirlab.runtime import access
from mlirlab.runtime.footprints import Footprint, MemoryAccess, OperandValues
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.poison import Poisoned
from mlirlab.runtime.run import Run

_ELEMENT = "$memref~Subscripts($map, $inputs)"


class AffineAccess(MemoryAccess):
    memref: Operand[MemRefType]
    inputs: Operands[IndexType]
    map: Map

    def verify(self) -> None:
        type, count = self.memref.type, len(self.map.results)
        require_affine_inputs(self, self.map, self.inputs)
        if not type.ranked or count != type.rank:
            raise self.error(f"{type} needs {plural(type.rank, 'subscript')}, but found {count}")

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        return [Footprint(operand, self.map.evaluate(given.indices(self.inputs)))]


class PlainAccess(AffineAccess, LoadOrStore):
    def reference(self) -> ArrayReference:
        return ArrayReference(self.memref, self.map, self.inputs)


@affine.op("load", READS | MAY_FAIL | LANEWISE | USES_RUN)
class Load(PlainAccess):
    """Reads one element."""

    syntax = f"{_ELEMENT} attr-dict : type($memref)"
    example = f"{MATRIX}\n%x = affine.load %m[%c1 + 1, 2 * %c1] : memref<4x6xf32>"
    result: Result

    def infer(self) -> Type:
        return self.memref.type.element

    def semantics(self) -> Evaluator:
        subscripts, may_be_view = evaluator(self.map), is_used_at_once(self)
        return lambda run, source, inputs: access.read(run, self, source, subscripts(inputs), may_be_view)


@affine.op("store", WRITES | LANEWISE)
class Store(PlainAccess):
    """Writes one element."""

    syntax = f"$value, {_ELEMENT} attr-dict : type($memref)"
    example = f"{MATRIX}\n%one = arith.constant 1.0 : f32\naffine.store %one, %m[%c1 + 1, 0] : memref<4x6xf32>"
    operand_order = ("value",)
    value: Operand

    def verify(self) -> None:
        super().verify()
        self.require_types([self.value], [self.memref.type.element], "the value")

    def semantics(self) -> Evaluator:
        subscripts = evaluator(self.map)
        return lambda value, target, inputs: access.write(target, subscripts(inputs), value)


@affine.op("prefetch")
class Prefetch(Prefetching, AffineAccess):
    """Asks the cache for an element that will be needed soon. It changes no value."""

    syntax = f"{_ELEMENT}, {Prefetching.HINTS}"
    example = f"{MATRIX}\naffine.prefetch %m[%c1 + 1, 0], read, locality<3>, data : memref<4x6xf32>"


class VectorAccess(AffineAccess):
    """The vector's dimensions run along the last ones of the memref."""

    def verify_vector(self, vector: VectorType) -> None:
        whole = self.memref.type
        fits = vector.element == whole.element and 0 < vector.rank <= max(whole.rank, 1)
        self.require(fits, f"{vector} cannot be a part of {whole}")
        self.require(whole.strided.strides[-1:] in ((), (1,), (DYNAMIC,)), f"the last stride of {whole} must be 1")

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        vector = self.results[0] if self.results else self.operands[0]
        first = self.map.evaluate(given.indices(self.inputs))
        return [Footprint(operand, lane_indices(self.memref.type, first, shape_of(vector.type)), crosses_rows=True)]


@affine.op("vector_load", READS | MAY_FAIL | USES_RUN)
class VectorLoad(VectorAccess):
    """Reads neighbouring elements as a vector."""

    syntax = f"{_ELEMENT} attr-dict : type($memref), type($result)"
    example = f"{MATRIX}\n%v = affine.vector_load %m[%c1, 2] : memref<4x6xf32>, vector<4xf32>"
    result: Result[VectorType]

    def verify(self) -> None:
        super().verify()
        self.verify_vector(self.result.type)

    def semantics(self) -> Evaluator:
        locate, subscripts = lane_addresses(self.result.type.shape), evaluator(self.map)

        def load(run: Run, source: MemRef, inputs: tuple[Array, ...]) -> Array | Poisoned:
            buffer, addresses = locate(source, subscripts(inputs))
            return access.read(run, self, buffer, (addresses,))

        return load


@affine.op("vector_store", WRITES)
class VectorStore(VectorAccess):
    """Writes a vector to neighbouring elements."""

    syntax = f"$value, {_ELEMENT} attr-dict : type($memref), type($value)"
    example = f"{VectorLoad.example}\naffine.vector_store %v, %m[%c1 + 1, 0] : memref<4x6xf32>, vector<4xf32>"
    operand_order = ("value",)
    value: Operand[VectorType]

    def verify(self) -> None:
        super().verify()
        self.verify_vector(self.value.type)

    def semantics(self) -> Evaluator:
        locate, subscripts = lane_addresses(self.value.type.shape), evaluator(self.map)

        def store(value: Array, target: MemRef, inputs: tuple[Array, ...]) -> None:
            buffer, addresses = locate(target, subscripts(inputs))
            access.write(buffer, (addresses,), value)

        return store
