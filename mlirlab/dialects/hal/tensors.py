"""Where tensors enter and leave a program."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.dims import dimmed_types_text, parse_dims, require_dims, require_shape_with, shape_with
from mlirlab.dialects.families.reinterpret import reinterpreted
from mlirlab.dialects.families.shapes import dimension
from mlirlab.dialects.hal.buffers import BufferType, BufferViewType, as_tensor, shaped_span
from mlirlab.dialects.hal.dialect import hal
from mlirlab.dialects.tensor.elements import MATRIX
from mlirlab.ir import (
    MAY_FAIL,
    MOVES_DATA,
    PURE,
    READS,
    WRITES,
    AnyAttr,
    Array,
    DenseArray,
    Evaluator,
    Flag,
    IndexInt,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    Results,
    Str,
    TensorType,
    Type,
    Value,
    index,
    scalar_of,
)
from mlirlab.ir.kinds import InstanceKind
from mlirlab.runtime.interfaces import ImportsArgument
from mlirlab.runtime.numerics import wrap
from mlirlab.syntax import OpState, Parser, Printer, Upgradable
from mlirlab.syntax.formats import Directive
from mlirlab.syntax.state import SEGMENT_NAMES

_VIEW = f"""{MATRIX}
%view = hal.tensor.export %t "output0" : tensor<2x3xi32> -> !hal.buffer_view
"""


def _recoded(array: Array, source: TensorType, target: TensorType, shape: tuple[int, ...]) -> Array:
    """Between what the caller sees, such as ui8 or i1, and what the program computes on."""
    if source.element == target.element and np.shape(array) == shape:
        return array
    if np.shape(array) == shape and isinstance(source.element, IntegerType) and isinstance(target.element, IntegerType):
        return wrap(target.element)(array)
    return reinterpreted(array, scalar_of(source), scalar_of(target), shape)


class Encoded(Directive):
    """`Encoded($encoding, $tensor, $dims)`: the tensor's type, after `T as` if the caller sees it as another."""

    def parse(self, parser: Parser, state: OpState) -> None:
        encoding, tensor, dims = self.names
        type = state.fields[encoding] = parser.type()
        if parser.accept("as"):
            type = parser.type()
        if tensor in state.fields:
            parser.check_type(state.fields[tensor], type)
        else:
            state.types = [type]
        state.fields[dims] = parse_dims(parser, type)

    def print(self, printer: Printer, op: Op) -> None:
        fields = [op.schema.fields[name] for name in self.names]
        encoding, (tensor,), dims = fields[0].value_in(op), fields[1].values_in(op), fields[2].values_in(op)
        printer.write("" if encoding == tensor.type else f"{encoding} as ")
        printer.write(dimmed_types_text(printer, [tensor], dims))


_Encoding = Annotated[TensorType, InstanceKind(TensorType, "a tensor type")]
_ON = "{? on($affinity) ?}"
_WAIT = "{? wait($wait_fence) => ?}"


@hal.op("tensor.import", PURE | MAY_FAIL, spellings=["iree_input.tensor.import"])
class TensorImport(ImportsArgument, Upgradable):
    """The contents of a caller's buffer view, as a tensor."""

    syntax = (
        f"{_ON} {_WAIT} {{? consume $consume ?}} $source {{? offset($byte_offset) ?}} {{? $label ?}} : type($source)"
        " -> Encoded($target_encoding, $result, $target_dims) attr-dict-with-keyword"
    )
    example = _VIEW + '%again = hal.tensor.import %view "input0" : !hal.buffer_view -> tensor<2x3xi32>'
    ir_names = {"label": "name"}
    source: Operand[BufferViewType | BufferType]
    target_dims: Operands[IndexType]
    wait_fence: OptionalOperand
    byte_offset: OptionalOperand[IndexType]
    target_encoding: _Encoding
    consume: Flag = False
    label: Str | None = None
    affinity: AnyAttr | None = None
    result: Result[TensorType]

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        _pad_segments(state, 4)

    def imported_type(self, argument: Value) -> Type | None:
        if argument is not self.source:
            return None
        return self.source.type if self._reads_bytes else self.target_encoding

    @property
    def _reads_bytes(self) -> bool:
        return isinstance(self.source.type, BufferType) or self.byte_offset is not None

    def own_effects(self) -> int:
        return READS if isinstance(self.source.type, BufferType) else 0

    def verify(self) -> None:
        self.require(isinstance(self.target_encoding, TensorType), "its encoding must be a tensor type")
        require_dims(self, self.results, self.target_dims)

    def semantics(self) -> Evaluator:
        encoding, type, reads_bytes = self.target_encoding, self.result.type, self._reads_bytes

        def import_tensor(source: Array | None, dims: Sequence[int], fence: None, offset: int | None) -> Array:
            if source is None:
                raise self.error("its buffer is null")
            shape = shape_with(type, dims)
            if reads_bytes:
                return shaped_span(np.ascontiguousarray(source), offset or 0, type.dtype, shape).copy()
            array = as_tensor(source, encoding)
            return require_shape_with(array, type, dims) if encoding == type else _recoded(array, encoding, type, shape)

        return import_tensor


def _pad_segments(state: OpState, count: int) -> None:
    """The optional operands were added one by one over the years."""
    for name in SEGMENT_NAMES:
        if isinstance(sizes := state.attributes.get(name), DenseArray):
            state.segments = (*map(int, sizes.values), *[0] * count)[:count]


def _write_into(storage: Array | None, tensor: Array) -> None:
    if not isinstance(storage, np.ndarray) or not storage.flags.writeable:
        raise MLIRError("the buffer that it writes to is null or read-only")
    shaped_span(storage, 0, tensor.dtype, tensor.shape)[...] = tensor


@hal.op("tensor.export", PURE | MAY_FAIL | MOVES_DATA, spellings=["iree_input.tensor.export"])
class TensorExport(Op):
    """A tensor as a buffer view for the caller."""

    syntax = (
        f"{_ON} $source {{? $label ?}} {{? into($storage : type($storage)) ?}}"
        " : Encoded($source_encoding, $source, $source_dims) -> type($result) attr-dict-with-keyword"
    )
    example = _VIEW
    ir_names = {"label": "name"}
    source: Operand[TensorType]
    source_dims: Operands[IndexType]
    storage: OptionalOperand[BufferViewType | BufferType]  # until 2024, when hal.tensor.alias took its place
    source_encoding: _Encoding
    label: Str | None = None
    affinity: AnyAttr | None = None
    result: Result[BufferViewType | BufferType]

    def own_effects(self) -> int:
        return WRITES if self.storage else 0

    def verify(self) -> None:
        self.require(isinstance(self.source_encoding, TensorType), "its encoding must be a tensor type")
        require_dims(self, [self.source], self.source_dims)

    def semantics(self) -> Evaluator:
        type, encoding = self.source.type, self.source_encoding
        writes = self.storage is not None and isinstance(self.storage.type, BufferType)

        def export(source: Array, dims: Sequence[int], storage: Array | None) -> Array:
            source = require_shape_with(np.asarray(source), type, dims)
            if writes:
                _write_into(storage, source)
            return _recoded(source, type, encoding, shape_with(encoding, dims))

        return export


class _Stored(Op):
    traits = PURE
    source: Operand[TensorType]
    source_dims: Operands[IndexType]
    storage: Operand[BufferViewType | BufferType]
    affinity: AnyAttr | None = None
    result: Result[TensorType]

    def infer(self) -> Type:
        return self.source.type


@hal.op("tensor.alias")
class TensorAlias(_Stored):
    """Its operand, which is to be kept in the caller's storage. A buffer is written; a buffer view never is."""

    syntax = f"{_ON} {_WAIT} $source : Dimmed($source, $source_dims) to $storage : type($storage) attr-dict"
    example = _VIEW + "%kept = hal.tensor.alias %t : tensor<2x3xi32> to %view : !hal.buffer_view"
    wait_fence: OptionalOperand

    def own_effects(self) -> int:
        return WRITES if isinstance(self.storage.type, BufferType) else 0

    def semantics(self) -> Evaluator:
        writes = self.own_effects()

        def alias(source: Array, dims: Sequence[int], storage: Array | None, fence: None) -> Array:
            if writes:
                _write_into(storage, source)
            return source

        return alias


@hal.op("tensor.transients")
class TensorTransients(_Stored):
    """Its operand, whose temporaries are to be kept in the caller's storage."""

    syntax = f"{_ON} $source : Dimmed($source, $source_dims) from $storage : type($storage) attr-dict"
    example = _VIEW + "%same = hal.tensor.transients %t : tensor<2x3xi32> from %view : !hal.buffer_view"

    def semantics(self) -> Evaluator:
        return lambda source, dims, storage: source


@hal.op("tensor.barrier", WRITES)
class TensorBarrier(Op):
    """Its operands. It signals a fence once they are ready."""

    syntax = "join(Typed($sources)) => $signal_fence : type($signal_fence) attr-dict-with-keyword"
    example = f"""{MATRIX}
%fence = util.null : !hal.fence
%ready = hal.tensor.barrier join(%t : tensor<2x3xi32>) => %fence : !hal.fence"""
    sources: Operands[TensorType]
    signal_fence: Operand
    outputs: Results

    def infer(self) -> list[Type]:
        return [source.type for source in self.sources]

    def semantics(self) -> Evaluator:
        return lambda sources, fence: sources


@hal.op("buffer_view.dim", PURE | MAY_FAIL, spellings=["iree_input.buffer_view.dim"])
class BufferViewDim(Op):
    """The size of one dimension of a buffer view."""

    syntax = "<$view : type($view)>[$axis] : type($result) attr-dict-with-keyword"
    other_syntax = ("$view, $axis attr-dict : type($result)",)
    example = _VIEW + "%three = hal.buffer_view.dim<%view : !hal.buffer_view>[1] : index"
    ir_names = {"axis": "index"}
    view: Operand[BufferViewType]
    axis: IndexInt
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def semantics(self) -> Evaluator:
        return lambda view: dimension(view, self.axis)


@hal.op("buffer_view.rank", PURE, spellings=["iree_input.buffer_view.rank"])
class BufferViewRank(Op):
    """How many dimensions a buffer view has."""

    syntax = "<$view : type($view)> : type($result) attr-dict-with-keyword"
    other_syntax = ("$view attr-dict : type($result)",)
    example = _VIEW + "%two = hal.buffer_view.rank<%view : !hal.buffer_view> : index"
    view: Operand[BufferViewType]
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def semantics(self) -> Evaluator:
        return lambda view: np.int64(np.ndim(view))
