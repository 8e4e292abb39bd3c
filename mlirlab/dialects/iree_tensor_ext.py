"""IREE's iree_tensor_ext dialect: how a dispatch reads and writes its tensors. Until 2025 it was part of `flow`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.dims import WrapsShape, require_dims, shape_with
from mlirlab.dialects.families.reinterpret import reinterpreted
from mlirlab.dialects.families.shapes import filled_in
from mlirlab.dialects.families.slices import Windowed, kept_dims, static
from mlirlab.dialects.tensor.slices import put_slice, take_slice
from mlirlab.ir import (
    DEVICE_CODE,
    DYNAMIC,
    MAY_FAIL,
    PURE,
    READS,
    STAYS_ON_HOST,
    WRITES,
    Array,
    Dialect,
    Evaluator,
    IndexInt,
    IndexType,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    Shape,
    TensorType,
    Type,
    Value,
    index,
    scalar_of,
)
from mlirlab.ir.registry import PartReader
from mlirlab.ir.types import shapes_agree
from mlirlab.rewrite.constants import integer_of
from mlirlab.runtime.arguments import Mismatch, as_buffer, to_runtime
from mlirlab.runtime.footprints import Footprint, MemoryAccess, OperandValues, ViewLike
from mlirlab.runtime.numerics import same
from mlirlab.runtime.random_inputs import random_value
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import OpState, Upgradable

iree_tensor_ext = Dialect("iree_tensor_ext", traits=STAYS_ON_HOST)
iree_tensor_ext.not_modelled("cast_to_ragged_shape linearize_ragged_dims")

DOUBLING = """
    %x = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
    %c3 = arith.constant 3 : index
    %doubled = flow.dispatch.workgroups[%c3](%x) : (tensor<3xf32>) -> tensor<3xf32> =
        (%in: !flow.dispatch.tensor<readonly:tensor<3xf32>>, %out: !flow.dispatch.tensor<writeonly:tensor<3xf32>>) {
      %a = flow.dispatch.tensor.load %in, offsets = [0], sizes = [3], strides = [1]
          : !flow.dispatch.tensor<readonly:tensor<3xf32>> -> tensor<3xf32>
      %b = arith.addf %a, %a : tensor<3xf32>
      flow.dispatch.tensor.store %b, %out, offsets = [0], sizes = [3], strides = [1]
          : tensor<3xf32> -> !flow.dispatch.tensor<writeonly:tensor<3xf32>>
      flow.return
    } count(%n: index) -> (index, index, index) {
      %nx, %ny, %nz = iree_tensor_ext.dispatch.workgroup_count_from_slice(%n)
      flow.return %nx, %ny, %nz : index, index, index
    }
""".replace("flow.dispatch.tensor", "iree_tensor_ext.dispatch.tensor")


@dataclass(frozen=True, repr=False)
class DispatchTensorType(WrapsShape):
    """A tensor's storage, as a dispatch sees it. At run time it is an array that stores write in place."""

    noun = "a dispatch tensor"
    access: str
    tensor: TensorType

    def __str__(self) -> str:
        return f"!iree_tensor_ext.dispatch.tensor<{self.access}:{self.tensor}>"

    @property
    def shape(self) -> Shape:
        return self.tensor.shape

    @property
    def element(self) -> Type:
        return self.tensor.element

    @property
    def dtype(self) -> np.dtype:
        return self.tensor.dtype


@iree_tensor_ext.type("dispatch.tensor", spellings=["flow.dispatch.tensor"])
def _read_type(body: str | None, parts: PartReader) -> Type:
    access, _, bound = (part.strip() for part in (body or "").partition(":"))
    if access not in ("readonly", "writeonly", "readwrite"):
        raise MLIRError(f"expected readonly, writeonly or readwrite in a dispatch tensor, found '{access}'")
    tensor = parts.type(bound if bound.startswith(("tensor", "!")) else f"tensor<{bound}>")
    return DispatchTensorType(access, tensor if isinstance(tensor, TensorType) else TensorType((), tensor))


@to_runtime.register
def _from_python(type: DispatchTensorType, value: object, run: Run) -> RuntimeValue:
    if type.access == "readonly":
        return to_runtime(type.tensor, value, run)
    array = as_buffer(value, scalar_of(type.tensor), run)
    if not type.tensor.admits(array.shape):
        raise Mismatch("")
    return array


@random_value.register
def _random(type: DispatchTensorType, rng: np.random.Generator) -> object:
    return random_value(type.tensor, rng)


class _Access(Windowed, Upgradable):
    """A window on a dispatch tensor. Its sizes and its tensor type may differ in which of them are static."""

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """Until 2022, an empty window meant the whole tensor."""
        name = "target" if "target" in state.fields else "source"
        if not state.is_generic and not state.fields["sizes"]:
            type, dims = state.fields[name].type, list(state.fields[f"{name}_dims"])
            shape = type.shape if isinstance(type, DispatchTensorType) else ()
            if len(dims) == shape.count(DYNAMIC):
                sizes = [dims.pop(0) if size == DYNAMIC else size for size in shape]
                state.fields.update(offsets=[0] * len(shape), sizes=sizes, strides=[1] * len(shape))

    def verify_access(self, whole: Value[DispatchTensorType], dims: tuple[Value, ...], part: TensorType) -> None:
        tensor = whole.type.tensor
        if dims:
            require_dims(self, [whole], dims)
        fits = shapes_agree(static(self.sizes), part.shape)
        self.verify_window(tensor, part.with_shape(static(self.sizes)) if fits else part)
        self.verify_bounds(tensor)

    def covers(self, whole: DispatchTensorType, dims: Sequence[Value]) -> bool:
        """Whether the window is all of the tensor. Older IR gives no dims, and then any dynamic size may be."""
        has_all = list(self.sizes) == filled_in(whole.shape, dims) if dims else static(self.sizes) == whole.shape
        starts = all(integer_of(offset) == 0 for offset in self.offsets)
        return has_all and starts and all(integer_of(stride) == 1 for stride in self.strides)

    def kept(self, part: TensorType) -> list[int]:
        return kept_dims(static(self.sizes), part.shape) or list(range(part.rank))


_WINDOW = "offsets = [$offsets], sizes = [$sizes], strides = [$strides] attr-dict"


@iree_tensor_ext.op("dispatch.tensor.load", READS | DEVICE_CODE, spellings=["flow.dispatch.tensor.load"])
class DispatchTensorLoad(_Access, ViewLike):
    """Reads a window of one of a dispatch's tensors."""

    syntax = f"$source, {_WINDOW} : Dimmed($source, $source_dims) -> type($result)"
    example = DOUBLING
    operand_order = ("source", "source_dims")
    source: Operand[DispatchTensorType]
    source_dims: Operands[IndexType]
    result: Result[TensorType]

    @property
    def is_whole(self) -> bool:
        return self.covers(self.source.type, self.source_dims)

    def verify(self) -> None:
        self.verify_access(self.source, self.source_dims, self.result.type)

    def viewed_box(self, given: OperandValues) -> Sequence[range] | None:
        return given.box(self.offsets, self.sizes, self.strides)

    def is_read_only(self) -> bool:
        return self.source.type.access == "readonly"

    def semantics(self) -> Evaluator:
        type, kept, may_change = self.result.type, self.kept(self.result.type), self.source.type.access != "readonly"

        def load(
            source: np.ndarray,
            dims: Sequence[int],
            offsets: Sequence[int],
            sizes: Sequence[int],
            strides: Sequence[int],
        ) -> np.ndarray:
            window = take_slice(source, offsets, sizes, strides, kept)
            if not type.admits(window.shape):
                raise MLIRError(f"the window has the shape {list(window.shape)}, so it is not a {type}")
            return window.copy() if may_change else window

        return load


@iree_tensor_ext.op("dispatch.tensor.store", WRITES | DEVICE_CODE, spellings=["flow.dispatch.tensor.store"])
class DispatchTensorStore(_Access, MemoryAccess):
    """Writes a window of one of a dispatch's results."""

    syntax = f"$value, $target, {_WINDOW} : type($value) -> Dimmed($target, $target_dims)"
    example = DOUBLING
    operand_order = ("value", "target", "target_dims")
    value: Operand[TensorType]
    target: Operand[DispatchTensorType]
    target_dims: Operands[IndexType]

    @property
    def is_whole(self) -> bool:
        return self.covers(self.target.type, self.target_dims)

    def verify(self) -> None:
        self.require(self.target.type.access != "readonly", f"{self.target} is readonly, so it cannot be written")
        self.verify_access(self.target, self.target_dims, self.value.type)

    def read_operands(self) -> Sequence[Value]:
        return [self.value]

    def written_operands(self) -> Sequence[Value]:
        return [self.target]

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        return [
            Footprint(operand, given.box(self.offsets, self.sizes, self.strides) if operand is self.target else None)
        ]

    def semantics(self) -> Evaluator:
        kept = self.kept(self.value.type)

        def store(
            value: Array,
            target: np.ndarray,
            dims: Sequence[int],
            offsets: Sequence[int],
            sizes: Sequence[int],
            strides: Sequence[int],
        ) -> None:
            if not target.flags.writeable:
                raise MLIRError("the array that it writes to is read-only")
            put_slice(value, target, offsets, sizes, strides, kept)

        return store


class CountPlaceholder(Op):
    """Stands for a workgroup count that code generation will choose. Until then, one workgroup does everything."""

    traits = READS
    workload: Operands[IndexType]
    counts: Results[IndexType]

    def infer(self) -> list[Type]:
        return [index] * 3

    def semantics(self) -> Evaluator:
        return lambda *operands: (np.int64(1),) * 3


@iree_tensor_ext.op("dispatch.workgroup_count_from_slice", spellings=["flow.dispatch.workgroup_count_from_slice"])
class DispatchWorkgroupCountFromSlice(CountPlaceholder):
    """A placeholder for the number of workgroups, which is known only once the dispatch has been tiled."""

    syntax = "($workload) attr-dict"
    other_syntax = ("attr-dict $workload",)
    example = DOUBLING


@iree_tensor_ext.op("dispatch.workgroup_count_split_reduction_modifier")
class DispatchWorkgroupCountSplitReductionModifier(CountPlaceholder):
    """A placeholder for the extra workgroups that a split reduction will need."""

    syntax = "workgroups($x, $y, $z) workload($workload) attr-dict"
    other_syntax = ("($x, $y, $z) {? , $workload ?} attr-dict", "($x, $y, $z), attr-dict")
    example = """
        %c4 = arith.constant 4 : index
        %c2 = arith.constant 2 : index
        %c1 = arith.constant 1 : index
        %x, %y, %z = iree_tensor_ext.dispatch.workgroup_count_split_reduction_modifier
            workgroups(%c4, %c2, %c1) workload()
    """
    operand_order = ("x", "y", "z")
    x: Operand[IndexType]
    y: Operand[IndexType]
    z: Operand[IndexType]

    def semantics(self) -> Evaluator:
        return lambda x, y, z, workload: (x, y, z)


@iree_tensor_ext.op("dispatch.workload.ordinal", PURE, spellings=["flow.dispatch.workload.ordinal"])
class DispatchWorkloadOrdinal(Op):
    """Marks a value inside a dispatch as equal to one entry of its workload."""

    syntax = "attr-dict $operand, $ordinal : type($operand)"
    example = """
        %c8 = arith.constant 8 : index
        %n = iree_tensor_ext.dispatch.workload.ordinal %c8, 0 : index
    """
    operand: Operand[IndexType]
    ordinal: IndexInt
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    def semantics(self) -> Evaluator:
        return same


class Reinterpreting(Op):
    """Gives a tensor's storage another type."""

    traits = PURE | MAY_FAIL
    syntax = "$source : Dimmed($source, $source_dims) -> Dimmed($result, $result_dims) attr-dict-with-keyword"
    source: Operand[TensorType]
    source_dims: Operands[IndexType]
    result_dims: Operands[IndexType]
    result: Result[TensorType]

    def verify(self) -> None:
        require_dims(self, [self.source], self.source_dims)
        require_dims(self, [self.result], self.result_dims)

    def semantics(self) -> Evaluator:
        element, type = self.source.type.element, self.result.type
        return lambda source, _, dims: reinterpreted(
            source, scalar_of(element), scalar_of(type), shape_with(type, dims)
        )


@iree_tensor_ext.op("bitcast")
class BitCast(Reinterpreting):
    """The same bits as a tensor of another element type and shape."""

    example = """
        %bytes = arith.constant dense<[1, 0, 2, 0]> : tensor<4xi8>
        %pair = iree_tensor_ext.bitcast %bytes : tensor<4xi8> -> tensor<2xi16>
    """


class ComputeBarrier(Op):
    traits = PURE
    syntax = "$value : Dimmed($value, $value_dims) attr-dict -> type($result)"
    example = """
        %x = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
        %y = iree_tensor_ext.compute_barrier.start %x : tensor<2xf32> -> tensor<2xf32>
        %z = iree_tensor_ext.compute_barrier.end %y : tensor<2xf32> -> tensor<2xf32>
    """
    value: Operand[TensorType]
    value_dims: Operands[IndexType]
    result: Result[TensorType]

    def infer(self) -> Type:
        return self.value.type

    def semantics(self) -> Evaluator:
        return lambda value, dims: value


@iree_tensor_ext.op("compute_barrier.start")
class ComputeBarrierStart(ComputeBarrier):
    """Its operand. IREE moves no reshape up past this."""


@iree_tensor_ext.op("compute_barrier.end")
class ComputeBarrierEnd(ComputeBarrier):
    """Its operand. IREE moves no reshape down past this."""
