"""Tensor maps: descriptors as the hardware keeps them, in global memory."""

from collections.abc import Sequence

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.tt import Synchronization
from mlirlab.dialects.tt.addresses import Window
from mlirlab.dialects.tt.batch import agreed
from mlirlab.dialects.tt.dialect import TakesBatches, kernel_example
from mlirlab.dialects.tt.types import DescriptorType, PointerType
from mlirlab.dialects.ttg.memory import ProgramState
from mlirlab.dialects.ttng.dialect import ttng
from mlirlab.ir import READS, USES_RUN, WRITES, Array, Evaluator, Int32, IntegerType, Operand, Operands, Result
from mlirlab.runtime.run import Run

_TENSOR_MAP = kernel_example(
    """
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c2 = arith.constant 2 : i32
    %c3 = arith.constant 3 : i32
    %c4 = arith.constant 4 : i32
    %row_bytes = arith.constant 16 : i64
    %map = ttg.global_scratch_alloc {alignment = 128 : i32, nbytes = 128 : i32} : !tt.ptr<i8>
    ttng.tensormap_create %map, %x, [%c4, %c2], [%c3, %c2], [%row_bytes], [%c1, %c1]
        {elem_type = 7 : i32, fill_mode = 0 : i32, interleave_layout = 0 : i32, swizzle_mode = 0 : i32}
        : (!tt.ptr<i8>, !tt.ptr<f32>, i32, i32, i32, i32, i64, i32, i32) -> ()
    ttng.tensormap_fenceproxy_acquire %map : !tt.ptr<i8>
    %array = ttng.reinterpret_tensor_descriptor %map : !tt.ptr<i8> to !tt.tensordesc<2x4xf32>
    %block = tt.descriptor_load %array[%c0, %c0] : !tt.tensordesc<2x4xf32> -> tensor<2x4xf32>
    """
)
_FIRST_PACKED_TYPE = 13  # from here on, `elem_type` names elements of less than a byte


class _TensorMaps(ProgramState):
    def __init__(self) -> None:
        self.by_address: dict[int, Window] = {}


@ttng.op("tensormap_create", WRITES | USES_RUN)
class TensormapCreate(TakesBatches):
    """Writes a descriptor to `address`. Its lists start at the innermost dimension, and strides are in bytes."""

    syntax = "$address, $base, [$box], [$sizes], [$strides], [$steps] attr-dict : functional-type"
    example = _TENSOR_MAP
    address: Operand[PointerType]
    base: Operand[PointerType]
    box: Operands[IntegerType]
    sizes: Operands[IntegerType]
    strides: Operands[IntegerType]
    steps: Operands[IntegerType]
    elem_type: Int32
    fill_mode: Int32
    interleave_layout: Int32

    def verify(self) -> None:
        self.require(len(self.strides) == len(self.sizes) - 1, "each dimension but the innermost needs a stride")

    def refusal(self) -> str | None:
        is_plain = self.elem_type < _FIRST_PACKED_TYPE and not self.interleave_layout
        return None if is_plain else "a tensor map with packed or interleaved elements can be read, but not run"

    def semantics(self) -> Evaluator:
        itemsize, padding = self.base.type.pointee.dtype.itemsize, "nan" if self.fill_mode else "zero"

        def create(run: Run, address: Array, base: Array, *lists: Sequence[Array]) -> None:
            _, sizes, strides, steps = lists
            if any((step != 1).any() for step in steps):
                raise MLIRError("a tensor map that skips elements can be read, but not run")
            element_strides = [*(stride // itemsize for stride in reversed(strides)), 1]
            window = Window(base, sizes[::-1], element_strides, padding=padding)
            _TensorMaps.of(run).by_address[int(agreed(address))] = window

        return create


@ttng.op("tensormap_fenceproxy_acquire")
class TensormapFenceproxyAcquire(Synchronization):
    """Makes a new tensor map visible to the accelerator."""

    syntax = "$address attr-dict : type($address)"
    example = _TENSOR_MAP
    address: Operand[PointerType]


@ttng.op("reinterpret_tensor_descriptor", READS | USES_RUN)
class ReinterpretTensorDescriptor(TakesBatches):
    """The descriptor that `ttng.tensormap_create` wrote to this address."""

    syntax = "$address attr-dict : type($address) to type($result)"
    example = _TENSOR_MAP
    address: Operand[PointerType]
    result: Result[DescriptorType]

    def semantics(self) -> Evaluator:
        def descriptor_at(run: Run, address: Array) -> Window:
            window = _TensorMaps.of(run).by_address.get(int(agreed(address)))
            if window is None or len(window.shape) != self.result.type.block.rank:
                raise MLIRError("this program has created no tensor map of that rank at this address")
            return window

        return descriptor_at
