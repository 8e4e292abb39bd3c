"""The tensor phase: each op still says which tensor its resources hold."""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError, plural
from mlirlab.dialects.families.dims import dynamic_count, require_shape_with, shape_with
from mlirlab.dialects.hal.buffers import BufferType, as_tensor
from mlirlab.dialects.stream import memory
from mlirlab.dialects.stream.dialect import EXTRAS, ON, VALUE, Placed, stream
from mlirlab.dialects.stream.examples import example
from mlirlab.dialects.stream.syntax import Encoding
from mlirlab.dialects.stream.types import ResourceType
from mlirlab.ir import (
    READS,
    USES_RUN,
    AnyAttr,
    Array,
    DialectAttr,
    Evaluator,
    Flag,
    IndexType,
    Op,
    Operand,
    Operands,
    Result,
    ScalarType,
    TensorType,
    Type,
    Value,
    index,
)
from mlirlab.ir.attributes import attribute_data
from mlirlab.runtime.interfaces import AllocatesUnwritten, ImportsArgument
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.numerics import slices
from mlirlab.runtime.run import Run

_SOURCE = "Holding($source_encoding, $source_dims) in Sized($source, $source_size)"
_TARGET = "Holding($target_encoding, $target_dims) in SizedTarget($target, $target_size)"
_RESULT = "Holding($result_encoding, $result_dims) in Sized($result, $result_size)"
_SIX = "tensor<6xi32> in !external{%size}"
_MATRIX = "tensor<3x2xi32> in !external{%size}"
_INTO_MATRIX = "tensor<3x2xi32> in %in as !external{%size}"
_MOVING_A_ROW = example(f"""
    %row = stream.tensor.slice %in[%c2, %c0 for %c1, %c2] : {_MATRIX} -> tensor<1x2xi32> in !external{{%c8}}
    %out = stream.tensor.update %row, %in[%c1, %c0] : tensor<1x2xi32> in !external{{%c8}} -> {_INTO_MATRIX}
""")
_MOVING_AN_ELEMENT = example("""
    %staged = stream.async.transfer %in : !external{%size} -> !staging{%size}
    %five = stream.tensor.load %staged[%c2, %c0] : tensor<3x2xi32> in !staging{%size} -> i32
    %changed = stream.tensor.store %five, %staged[%c0, %c1] : i32 -> tensor<3x2xi32> in %staged as !staging{%size}
    %out = stream.async.transfer %changed : !staging{%size} -> !external{%size}
""")

Dims = Sequence[int]


def _require_dims(op: Op, encoding: TensorType, dims: Sequence[Value], *positions: Sequence[Value]) -> None:
    op.require(isinstance(encoding, TensorType), f"a resource holds a tensor, not {encoding}")
    wanted = dynamic_count(encoding)
    op.require(len(dims) == wanted, f"expected {plural(wanted, 'size')} for {encoding}, found {len(dims)}")
    for indices in positions:
        op.require(len(indices) == encoding.rank, f"{encoding} needs {plural(encoding.rank, 'index', 'indices')}")


def _window(array: np.ndarray, starts: Dims, lengths: Dims) -> np.ndarray:
    part: np.ndarray = array[slices(starts, lengths, [1] * array.ndim, array.shape)]
    return part


class _Reading(Op):
    source: Operand[ResourceType]
    source_dims: Operands[IndexType]
    source_size: Operand[IndexType]
    source_encoding: Encoding

    def verify(self) -> None:
        super().verify()
        _require_dims(self, self.source_encoding, self.source_dims)


class _Making(Placed):
    traits = VALUE
    result_dims: Operands[IndexType]
    result_size: Operand[IndexType]
    result_encoding: Encoding
    result: Result[ResourceType]

    def verify(self) -> None:
        super().verify()
        _require_dims(self, self.result_encoding, self.result_dims)


class _Updating(Op):
    traits = VALUE
    target: Operand[ResourceType]
    target_dims: Operands[IndexType]
    target_size: Operand[IndexType]
    starts: Operands[IndexType]
    target_encoding: Encoding
    result: Result[ResourceType]

    def infer(self) -> Type:
        return self.target.type

    def verify(self) -> None:
        _require_dims(self, self.target_encoding, self.target_dims, self.starts)

    def updated(self, target: MemRef, dims: Dims, starts: Dims, lengths: Dims, values: Array) -> MemRef:
        array = memory.read_tensor(target, self.target_encoding, dims)
        _window(array, starts, lengths)[...] = values
        result = memory.to_update(target)
        memory.write_tensor(result, array, self.target_encoding)
        return result


@stream.op("tensor.import")
class TensorImport(_Making, ImportsArgument):
    """The bytes of a caller's buffer view, which the program gets a copy of, or of a buffer, which it may write."""

    syntax = f"{ON} {{? consume $consume ?}} $source : type($source) -> {_RESULT} {EXTRAS}"
    example = _MOVING_A_ROW
    operand_order = ("source",)
    source: Operand
    consume: Flag = False

    def imported_type(self, argument: Value) -> Type | None:
        is_view = argument is self.source and not isinstance(argument.type, BufferType)
        return self.result_encoding if is_view else None

    def own_effects(self) -> int:
        return READS

    def semantics(self) -> Evaluator:
        type, is_buffer = self.result_encoding, isinstance(self.source.type, BufferType)

        def import_tensor(source: np.ndarray | None, dims: Dims, size: int) -> MemRef:
            if source is None:
                raise MLIRError("its buffer is null")
            if is_buffer:
                whole = memory.resource_of(source.reshape(-1).view(np.uint8))
                return memory.resource_of(memory.part(whole, 0, size), memory.CallersBuffer())
            return memory.holding(require_shape_with(as_tensor(source, type), type, dims), type, size)

        return import_tensor


@stream.op("tensor.export", READS | USES_RUN)
class TensorExport(_Reading, Placed):
    """A resource as a buffer view for the caller."""

    syntax = f"{ON} $source : {_SOURCE} -> type($result) {EXTRAS}"
    example = _MOVING_A_ROW
    result: Result

    def semantics(self) -> Evaluator:
        def export(run: Run, source: MemRef, dims: Dims, size: int) -> Array:
            memory.observed(run, memory.part(source, 0, size))
            return memory.read_tensor(source, self.source_encoding, dims)

        return export


@stream.op("tensor.sizeof", VALUE)
class TensorSizeOf(Placed):
    """How many bytes a tensor takes, with the padding of its layout."""

    syntax = f"{ON} Holding($encoding, $dims) {EXTRAS} : type($result)"
    example = """
        %c3 = arith.constant 3 : index
        %thirty = stream.tensor.sizeof tensor<?x5xf16>{%c3} : index
    """
    dims: Operands[IndexType]
    encoding: Encoding
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def verify(self) -> None:
        _require_dims(self, self.encoding, self.dims)

    def semantics(self) -> Evaluator:
        return lambda dims: np.int64(memory.storage_of(self.encoding, dims).byte_count)


@stream.op("tensor.empty", USES_RUN)
class TensorEmpty(_Making, AllocatesUnwritten):
    """A tensor whose elements are undefined."""

    syntax = f"{ON} : {_RESULT} {EXTRAS}"
    example = example(f"""
        %empty = stream.tensor.empty : {_SIX}
        %out = stream.tensor.update %in, %empty[%c0] : {_SIX} -> tensor<6xi32> in %empty as !external{{%size}}
    """)

    def semantics(self) -> Evaluator:
        return lambda run, dims, size: memory.unwritten(run, self, size)


@stream.op("tensor.constant", VALUE | USES_RUN)
class TensorConstant(Placed, AllocatesUnwritten):
    """A constant tensor. Its size is known only to `stream.resource.size`."""

    syntax = f"{ON} : Holding($result_encoding, $result_dims) in type($result) {EXTRAS} = $value"
    example = example("""
        %fixed = stream.tensor.constant : tensor<6xi32> in !constant = dense<[3, 1, 4, 1, 5, 9]> : tensor<6xi32>
        %bytes = stream.resource.size %fixed : !constant
        %out = stream.async.transfer %fixed : !constant{%bytes} -> !external{%bytes}
    """)
    result_dims: Operands[IndexType]
    value: AnyAttr
    result_encoding: Encoding
    result: Result[ResourceType]

    def verify(self) -> None:
        _require_dims(self, self.result_encoding, self.result_dims)

    def semantics(self) -> Evaluator:
        type, value = self.result_encoding, self.value
        if isinstance(value, DialectAttr) and value.name == "#util.uninitialized":
            return lambda run, dims: memory.unwritten(run, self, memory.storage_of(type, dims).byte_count)
        array = attribute_data(value)
        if array.dtype.itemsize != type.dtype.itemsize:
            raise CannotRun(f"its value is not a {type}")

        def constant(run: Run, dims: Dims) -> MemRef:
            storage = memory.storage_of(type, dims)
            return memory.resource_of(storage.bytes_of(array.view(type.dtype).reshape(storage.shape)))

        return constant


@stream.op("tensor.splat")
class TensorSplat(_Making):
    """A tensor with one value everywhere."""

    syntax = f"{ON} $value : type($value) -> {_RESULT} {EXTRAS}"
    example = example(f"%out = stream.tensor.splat %nine : i32 -> {_SIX}")
    operand_order = ("value",)
    value: Operand[ScalarType]

    def semantics(self) -> Evaluator:
        type, pattern = self.result_encoding, self.value.type

        def splat(value: Array, dims: Dims, size: int) -> MemRef:
            if pattern == type.element:
                return memory.holding(np.broadcast_to(value, shape_with(type, dims)), type, size)
            result = memory.zeros(size)  # IREE narrows a pattern whose bytes repeat
            memory.fill(memory.part(result), value, pattern)
            return result

        return splat


class _Converting(_Making, _Reading):
    syntax = f"{ON} $source : {_SOURCE} -> {_RESULT} {EXTRAS}"


@stream.op("tensor.clone")
class TensorClone(_Converting):
    """The same bytes, perhaps as a tensor of another shape or element type."""

    example = example(f"%out = stream.tensor.clone %in : {_SIX} -> {_MATRIX}")

    def semantics(self) -> Evaluator:
        return lambda source, source_dims, source_size, dims, size: memory.copied(memory.part(source, 0, size))


@stream.op("tensor.encode")
class TensorEncode(_Converting):
    """The same elements in another layout."""

    example = example(f"""
        %out = stream.tensor.encode %in : {_SIX}
            -> tensor<6xi32, #iree_encoding.identity> in !external{{%size}}
    """)

    def semantics(self) -> Evaluator:
        def encode(source: MemRef, source_dims: Dims, source_size: int, dims: Dims, size: int) -> MemRef:
            array = memory.read_tensor(source, self.source_encoding, source_dims)
            return memory.holding(require_shape_with(array, self.result_encoding, dims), self.result_encoding, size)

        return encode


@stream.op("tensor.slice")
class TensorSlice(_Converting):
    """A window of a tensor."""

    syntax = f"{ON} $source[$starts for $lengths] : {_SOURCE} -> {_RESULT} {EXTRAS}"
    example = _MOVING_A_ROW
    operand_order = ("source", "source_dims", "source_size", "starts", "lengths")
    starts: Operands[IndexType]
    lengths: Operands[IndexType]

    def verify(self) -> None:
        super().verify()
        _require_dims(self, self.source_encoding, self.source_dims, self.starts, self.lengths)

    def semantics(self) -> Evaluator:
        def take(
            source: MemRef, source_dims: Dims, _: int, starts: Dims, lengths: Dims, dims: Dims, size: int
        ) -> MemRef:
            array = memory.storage_of(self.source_encoding, source_dims).read(memory.part(source))
            return memory.holding(_window(array, starts, lengths), self.result_encoding, size)

        return take


@stream.op("tensor.fill")
class TensorFill(_Updating, Placed):
    """The target, with one value in a window."""

    syntax = f"{ON} $value, $target[$starts for $lengths] : type($value) -> {_TARGET} {EXTRAS}"
    example = example("""
        %out = stream.tensor.fill %nine, %in[%c1 for %c2] : i32 -> tensor<6xi32> in %in as !external{%size}
    """)
    lengths: Operands[IndexType]
    value: Operand[ScalarType]

    def verify(self) -> None:
        _require_dims(self, self.target_encoding, self.target_dims, self.starts, self.lengths)

    def semantics(self) -> Evaluator:
        return lambda target, dims, size, starts, lengths, value: self.updated(target, dims, starts, lengths, value)


@stream.op("tensor.update")
class TensorUpdate(_Updating, Placed):
    """The target, with another tensor in a window."""

    syntax = (
        f"{ON} $source, $target[$starts] : Holding($update_encoding, $source_dims) in Sized($source, $source_size)"
        f" -> {_TARGET} {EXTRAS}"
    )
    example = _MOVING_A_ROW
    source: Operand[ResourceType]
    source_dims: Operands[IndexType]
    source_size: Operand[IndexType]
    update_encoding: Encoding

    def verify(self) -> None:
        super().verify()
        _require_dims(self, self.update_encoding, self.source_dims)

    def semantics(self) -> Evaluator:
        def update(target: MemRef, dims: Dims, _: int, starts: Dims, source: MemRef, own: Dims, size: int) -> MemRef:
            values = memory.read_tensor(source, self.update_encoding, own)
            lengths = (1,) * (len(starts) - values.ndim) + values.shape
            return self.updated(target, dims, starts, lengths, values)

        return update


@stream.op("tensor.load", READS | USES_RUN)
class TensorLoad(_Reading):
    """One element, for the host."""

    syntax = f"$source{{? [$indices] ?}} : {_SOURCE} -> type($result) {EXTRAS}"
    example = _MOVING_AN_ELEMENT
    indices: Operands[IndexType]
    result: Result[ScalarType]

    def verify(self) -> None:
        _require_dims(self, self.source_encoding, self.source_dims, self.indices)

    def semantics(self) -> Evaluator:
        def load(run: Run, source: MemRef, dims: Dims, size: int, indices: Dims) -> Array:
            memory.observed(run, memory.part(source))
            array = memory.read_tensor(source, self.source_encoding, dims)
            return _window(array, indices, [1] * array.ndim).astype(self.result.type.dtype).reshape(())[()]

        return load


@stream.op("tensor.store")
class TensorStore(_Updating):
    """The target, with one element changed."""

    syntax = f"$value, $target{{? [$starts] ?}} : type($value) -> {_TARGET} {EXTRAS}"
    example = _MOVING_AN_ELEMENT
    value: Operand[ScalarType]

    def semantics(self) -> Evaluator:
        return lambda target, dims, size, starts, value: self.updated(target, dims, starts, [1] * len(starts), value)
