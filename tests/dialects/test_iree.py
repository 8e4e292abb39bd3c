"""IREE's flow, hal and util dialects, and the later ones that stay opaque."""

import numpy as np
import pytest

import mlirlab
from mlirlab import MLIRError

ROW = "!flow.dispatch.tensor<readwrite:tensor<4xi32>>"


def stable(text):
    """The module, once it has survived printing in both forms."""
    module = mlirlab.parse(text)
    assert str(mlirlab.parse(str(module))) == str(mlirlab.parse(module.to_text(generic=True))) == str(module)
    return mlirlab.parse(str(module))


def incrementing(window, count="", type=ROW):
    """Adds one to a window of a tied operand, and returns that operand too."""
    return f"""
    func.func @main(%input: tensor<4xi32>, %n: index) -> (tensor<4xi32>, tensor<4xi32>) {{
      %x = arith.addi %input, %input : tensor<4xi32>
      %y = flow.dispatch.workgroups[%n](%x) : (tensor<4xi32>) -> %x = (%row: {type}) {{
        %at = {window} : index
        %old = flow.dispatch.tensor.load %row, offsets = [%at], sizes = [1], strides = [1] : {type} -> tensor<1xi32>
        %one = arith.constant dense<1> : tensor<1xi32>
        %new = arith.addi %old, %one : tensor<1xi32>
        flow.dispatch.tensor.store %new, %row, offsets = [%at], sizes = [1], strides = [1] : tensor<1xi32> -> {type}
        flow.return
      }} {count}
      return %x, %y : tensor<4xi32>, tensor<4xi32>
    }}"""


@pytest.mark.parametrize(
    "type", [ROW, "!flow.dispatch.tensor<readwrite:4xi32>", ROW.replace("flow", "iree_tensor_ext")]
)
def test_an_undistributed_body_runs_once_and_leaves_its_tied_operand_alone(type):
    before, after = stable(incrementing("arith.constant 1", type=type)).main([1, 2, 3, 4], 40)
    assert before.tolist() == [2, 4, 6, 8]
    assert after.tolist() == [2, 5, 6, 8]


def test_a_body_that_reads_its_id_runs_once_per_workgroup():
    own = "flow.dispatch.workgroup.id[0]"
    assert stable(incrementing(own)).main([0] * 4, 3)[1].tolist() == [1, 1, 1, 0]
    halved = """count(%w: index) -> (index, index, index) {
        %c1 = arith.constant 1 : index
        %half = arith.shrui %w, %c1 : index
        flow.return %half, %c1, %c1 : index, index, index
    }"""
    module = stable(incrementing(own, halved))
    for form in (module, stable(str(module.apply("outline-dispatch-regions")))):
        assert form.main([0] * 4, 4)[1].tolist() == [1, 1, 0, 0]
        with pytest.raises(MLIRError, match=r"slice at \[4\]"):
            form.main([0] * 4, 10)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("readwrite", "readonly", "is readonly"),
        ("-> %x =", "-> tensor<4xi32> =", "its kernel takes"),
        ("-> %x =", "-> %input =", "only be tied to an operand"),
        ("-> %x =", "-> tensor<?xi32> =", "expected 1 size"),
    ],
)
def test_mistakes_in_a_dispatch(old, new, message):
    text = incrementing("arith.constant 1").replace(old, new).replace("return %x, %y", "return %x, %x")
    with pytest.raises(MLIRError, match=message):
        mlirlab.parse(text)


def test_buffer_views_convert_and_check_their_arguments():
    module = stable("""
    util.global private @bias = dense<[1.0, 2.0]> : tensor<2xf32>
    util.global private mutable @calls : i32
    util.func public @main(%view: !hal.buffer_view) -> (!hal.buffer_view, i32) {
      %dim = hal.buffer_view.dim<%view : !hal.buffer_view>[0] : index
      %n = util.assume.int %dim<umin = 1, umax = 3> : index
      %x = hal.tensor.import %view "x" : !hal.buffer_view -> tensor<?x2xf32>{%n}
      %c0 = arith.constant 0 : index
      %bias = util.global.load immutable @bias : tensor<2xf32>
      %row = flow.tensor.reshape %bias : tensor<2xf32> -> tensor<1x2xf32>
      %y = flow.tensor.update %row, %x[%c0, %c0] : tensor<1x2xf32> -> %x as tensor<?x2xf32>{%n}
      %out = hal.tensor.export %y : tensor<?x2xf32>{%n} -> !hal.buffer_view
      %calls = util.global.load @calls : i32
      %one = arith.constant 1 : i32
      %more = arith.addi %calls, %one : i32
      util.global.store %more, @calls : i32
      util.return %out, %more : !hal.buffer_view, i32
    }""")
    x = np.zeros((2, 2), np.float32)
    for argument in (x, x.tolist()):
        result, calls = module.main(argument)
        assert (result.tolist(), result.dtype, calls) == ([[1, 2], [0, 0]], np.float32, 1)
    assert not x.any()
    with pytest.raises(MLIRError, match=r"is tensor<\?x2xf32>"):
        module.main(np.zeros((2, 3)))
    with pytest.raises(MLIRError, match="is 5, but the program was compiled for"):
        module.main(np.zeros((5, 2)))


def test_a_bitcast_unpacks_the_low_bits_first():
    module = stable("""func.func @main(%x: tensor<2xi8>) -> (tensor<4xi4>, tensor<16xi1>, tensor<i16>) {
      %nibbles = flow.tensor.bitcast %x : tensor<2xi8> -> tensor<4xi4>
      %bits = flow.tensor.bitcast %x : tensor<2xi8> -> tensor<16xi1>
      %whole = flow.tensor.bitcast %nibbles : tensor<4xi4> -> tensor<i16>
      return %nibbles, %bits, %whole : tensor<4xi4>, tensor<16xi1>, tensor<i16>
    }""")
    nibbles, bits, whole = module.main([0x21, 0x7F])
    assert nibbles.tolist() == [1, 2, -1, 7]
    assert np.packbits(bits, bitorder="little").tolist() == [0x21, 0x7F]
    assert whole == 0x7F21


def test_a_kernel_in_an_executable_takes_bindings_with_byte_offsets():
    module = mlirlab.parse("""
    #layout = #hal.pipeline.layout<constants = 1, bindings = [
      #hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>]>
    hal.executable private @e {
      hal.executable.variant public @cpu target(<"llvm-cpu", "embedded-elf-x86_64">) {
        hal.executable.export public @copy ordinal(0) layout(#layout)
        builtin.module {
          func.func @copy() {
            %c8 = arith.constant 8 : index
            %bytes = hal.interface.constant.load layout(#layout) ordinal(0) : i32
            %offset = arith.index_castui %bytes : i32 to index
            %out = hal.interface.binding.subspan layout(#layout) binding(1) alignment(64) offset(%offset)
                flags(Indirect) : memref<2xf32, strided<[1], offset: ?>>
            %in = hal.interface.binding.subspan layout(#layout) binding(0) offset(%c8) flags("ReadOnly|Indirect")
                : memref<2xf32>
            %id = hal.interface.workgroup.id[0] : index
            %x = memref.load %in[%id] : memref<2xf32>
            memref.store %x, %out[%id] : memref<2xf32, strided<[1], offset: ?>>
            return
          }
        }
      }
    }""")
    source, target = np.arange(4, dtype=np.float32), np.zeros(4, np.float32)
    mlirlab.parse(str(module)).copy(source, target, grid=2, constants=[4])
    assert target.tolist() == [0, 2, 3, 0]
    with pytest.raises(MLIRError, match="reads constant 0, but got 0 constants"):
        module.copy(source, target)
    with pytest.raises(MLIRError, match="outside its buffer"):
        module.copy(source, target, grid=2, constants=[12])


def test_the_vm_and_a_missing_kernel_are_read_whole_but_do_not_run():
    module = mlirlab.parse("""
    hal.executable private @e {}
    vm.import private @hal.buffer.length(%buffer : !vm.ref<!hal.buffer>) -> i64
    util.func public @main(%size: index) {
      %total:2 = stream.resource.pack slices({
        [0, 1] = %size
      }) : index
      %r, %ready = stream.resource.alloca uninitialized : !stream.resource<transient>{%total#0} => !stream.timepoint
      %done = stream.cmd.execute await(%ready) => with(%r as %inner: !stream.resource<transient>{%total#0}) {
        stream.cmd.dispatch @e::@kernel {
          wo %inner[%total#1 for %size] : !stream.resource<transient>{%total#0}
        }
      } => !stream.timepoint
      util.return
    }""")
    assert module.op_counts()["stream.cmd.dispatch"] == 1
    assert str(mlirlab.parse(str(module))) == str(module)
    with pytest.raises(MLIRError, match="stream.cmd.dispatch: @e::@kernel is not an export"):
        module.main(4)
