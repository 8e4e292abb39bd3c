"""IREE's stream dialect: memory, layouts, grids, and the memo of what kernels did."""

import numpy as np
import pytest

import mlirlab
from mlirlab import MLIRError, MLIRWarning
from mlirlab.analysis.entry_points import find_function
from mlirlab.api.module import ir_of
from mlirlab.dialects.iree_encoding import Storage
from mlirlab.dialects.stream.memo import KernelMemo
from mlirlab.ir import DialectAttr, IntegerType, TensorType, f32
from mlirlab.logs.answers import Runner

FILL = "stream.cmd.fill %lowest, %b[%c0 for %size] : i32 -> !r{%size}"
COUNT = "hal.return %n, %c1, %c1 : index, index, index"
MAXIMUM = """
!r = !stream.resource<external>
#layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>,
    #hal.pipeline.binding<storage_buffer>]>
hal.executable private @e {
  hal.executable.variant public @cpu target(<"llvm-cpu", "embedded-elf-x86_64">) {
    hal.executable.export public @k ordinal(0) layout(#layout)
        count(%d: !hal.device, %n: index) -> (index, index, index) {
      %c1 = arith.constant 1 : index
      hal.return %n, %c1, %c1 : index, index, index
    }
    builtin.module {
      memref.global "private" constant @scale : memref<f32> = dense<1.0>
      func.func @k() {
        %in = hal.interface.binding.subspan layout(#layout) binding(0) : memref<4xf32>
        %out = hal.interface.binding.subspan layout(#layout) binding(1) : !flow.dispatch.tensor<readwrite:tensor<4xf32>>
        %id = hal.interface.workgroup.id[0] : index
        %global = memref.get_global @scale : memref<f32>
        %scale = memref.load %global[] : memref<f32>
        %x = memref.load %in[%id] : memref<4xf32>
        %scaled = arith.mulf %x, %scale : f32
        %new = tensor.splat %scaled : tensor<1xf32>
        %old = flow.dispatch.tensor.load %out, offsets = [%id], sizes = [1], strides = [1]
            : !flow.dispatch.tensor<readwrite:tensor<4xf32>> -> tensor<1xf32>
        %most = arith.maxnumf %old, %new : tensor<1xf32>
        flow.dispatch.tensor.store %most, %out, offsets = [%id], sizes = [1], strides = [1]
            : tensor<1xf32> -> !flow.dispatch.tensor<readwrite:tensor<4xf32>>
        return
      }
    }
  }
}
util.func public @main(%view: !hal.buffer_view) -> !hal.buffer_view {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %size = arith.constant 16 : index
  %lowest = arith.constant 0xFF800000 : i32
  %x = stream.tensor.import %view : !hal.buffer_view -> tensor<4xf32> in !r{%size}
  %y, %ready = stream.resource.alloca uninitialized : !r{%size} => !stream.timepoint
  %done = stream.cmd.execute with(%x as %a: !r{%size}, %y as %b: !r{%size}) {
    stream.cmd.fill %lowest, %b[%c0 for %size] : i32 -> !r{%size}
    stream.cmd.dispatch @e::@cpu::@k[%c4] {
      ro %a[%c0 for %size] : !r{%size},
      rw %b[%c0 for %size] : !r{%size}
    }
  } => !stream.timepoint
  %result = stream.tensor.export %y : tensor<4xf32> in !r{%size} -> !hal.buffer_view
  util.return %result : !hal.buffer_view
}"""
X = np.array([3, -1, 4, 1.5], np.float32)


def changed(old, new):
    assert old in MAXIMUM
    return MAXIMUM.replace(old, new)


def answer(text, memo, x=X):
    return Runner(find_function(ir_of(mlirlab.parse(text)), "main"), None, None).run([x], memo=memo)


def test_a_dispatch_runs_its_kernel_on_the_grid_that_the_export_counts():
    module = mlirlab.parse(MAXIMUM)
    assert module.main(X).tolist() == X.tolist()
    assert str(mlirlab.parse(module.to_text(generic=True))) == str(module)
    one_workgroup = mlirlab.parse(changed(COUNT, COUNT.replace("%n", "%c1")))
    assert one_workgroup.main(X).tolist() == [3, -np.inf, -np.inf, -np.inf]


@pytest.mark.parametrize(
    "old, new, message, blamed",
    [
        ("ro %a[%c0 for %size]", "ro %a[%c4 for %size]", "16 bytes at offset 4 of an allocation of 16", "cmd.dispatch"),
        ("rw %b", "ro %b", "read-only", "dispatch.tensor.store"),
        ("@k[%c4]", "@k[%size]", "out of bounds|outside", "load"),
        (
            "  %result =",
            "  %freed = stream.resource.dealloca %y : !r{%size} => !stream.timepoint\n  %result =",
            "already been freed",
            "tensor.export",
        ),
    ],
)
def test_a_fault_names_its_line(old, new, message, blamed):
    text = changed(old, new)
    with pytest.raises(MLIRError, match=message) as caught:
        mlirlab.parse(text).main(X)
    assert blamed in text.split("\n")[caught.value.line - 1]


def test_a_dropped_fill_is_noticed_although_the_numbers_are_right():
    """The maximum ignores the NaN that new memory holds."""
    text = changed(FILL, "")
    with pytest.warns(MLIRWarning, match="undefined contents of stream.resource.alloca"):
        assert mlirlab.parse(text).main(X).tolist() == X.tolist()
    memo = KernelMemo()
    assert answer(text, memo).undefined and answer(text, memo).undefined
    assert not answer(MAXIMUM, memo).undefined


def test_a_kernel_runs_only_once_on_the_same_bytes():
    memo = KernelMemo()
    for text in (MAXIMUM, "\n\n" + MAXIMUM, changed("%result", "%renamed")):
        assert answer(text, memo).outputs["result"].tolist() == X.tolist()
    assert (memo.misses, memo.hits) == (1, 2)


@pytest.mark.parametrize(
    "old, new",
    [
        ("arith.maxnumf", "arith.minnumf"),
        ("dense<1.0>", "dense<2.0>"),
        (COUNT, COUNT.replace("%n", "%c1")),
        ("@k[%c4]", "@k[%c0]"),
        ("0xFF800000", "0"),
        ("ro %a", "ro %b"),
    ],
)
def test_the_memo_hides_no_change(old, new):
    memo = KernelMemo()
    before = answer(MAXIMUM, memo).outputs["result"]
    after = answer(changed(old, new), memo).outputs["result"]
    assert after.tolist() == answer(changed(old, new), None).outputs["result"].tolist() != before.tolist()


def test_the_memo_forgets_the_oldest():
    memo = KernelMemo(most_bytes=2500)  # room for two
    for shift in (0, 1, 2, 2, 1, 0):
        assert answer(MAXIMUM, memo, X + shift).outputs["result"].tolist() == (X + shift).tolist()
    assert (memo.misses, memo.hits) == (4, 2)


def layout(info):
    return DialectAttr("#iree_encoding.layout", f"[#cpu.resolver<configuration = {{encoding_info = {{{info}}}}}>]")


def test_a_tiled_tensor_lies_as_linalg_pack_puts_it():
    packing = mlirlab.parse("""
    func.func @f(%x: tensor<5x7xf32>) -> tensor<2x3x4x2xf32> {
      %zero = arith.constant 0.0 : f32
      %empty = tensor.empty() : tensor<2x3x4x2xf32>
      %tiles = linalg.pack %x padding_value(%zero : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0]
          inner_tiles = [4, 2] into %empty : tensor<5x7xf32> -> tensor<2x3x4x2xf32>
      return %tiles : tensor<2x3x4x2xf32>
    }""")
    x = np.arange(1, 36, dtype=np.float32).reshape(5, 7)
    encoding = layout("innerDimsPos = [1, 0], innerTileSizes = [4, 2], outerDimsPerm = [1, 0]")
    storage = Storage.of(TensorType(x.shape, f32, encoding=encoding), x.shape)
    assert storage.bytes_of(x).tobytes() == packing.f(x).tobytes()
    assert storage.read(storage.bytes_of(x)).tolist() == x.tolist()
    with pytest.raises(MLIRError, match="does not know how"):
        Storage.of(TensorType(x.shape, f32, encoding=layout("innerDimsPos = [0], scalableTiles = [true]")), x.shape)


def test_two_elements_of_four_bits_share_a_byte():
    storage = Storage.of(TensorType((3,), IntegerType(4)), (3,))
    assert storage.bytes_of(np.array([1, -2, 7], np.int8)).tolist() == [0xE1, 0x07]
    assert storage.read(np.array([0xE1, 0x07], np.uint8)).tolist() == [1, -2, 7]


@pytest.mark.parametrize("seed", range(10))
def test_packed_slices_that_live_at_one_time_do_not_overlap(seed):
    rng = np.random.default_rng(seed)
    lives, sizes = np.sort(rng.integers(8, size=(9, 2))), rng.integers(1, 300, 9)
    arguments = ", ".join(f"%s{k}: index" for k in range(9))
    slices = ", ".join(f"[{first}, {last}] = %s{k}" for k, (first, last) in enumerate(lives))
    types = ", ".join(["index"] * 10)
    total, *offsets = mlirlab.parse(f"""
    func.func @f({arguments}) -> ({types}) {{
      %p:10 = stream.resource.pack slices({{{slices}}}) : index
      return {", ".join(f"%p#{k}" for k in range(10))} : {types}
    }}""").f(*sizes)
    holders = np.zeros((8, total), int)
    for (first, last), offset, size in zip(lives, offsets, sizes):
        holders[first : last + 1, offset : offset + size] += 1
    assert holders.max() == 1 and holders.sum() == ((lives[:, 1] - lives[:, 0] + 1) * sizes).sum()
