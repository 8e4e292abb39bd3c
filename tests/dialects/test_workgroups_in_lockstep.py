"""A kernel whose workgroups run at once must do just what it does when they run in turn, faults included."""

import numpy as np
import pytest

import mlirlab
from mlirlab import MLIRError
from mlirlab.analysis.entry_points import find_function
from mlirlab.api.module import ir_of
from mlirlab.dialects.stream import kernels, memo
from mlirlab.logs.answers import Runner

X = np.random.default_rng(0).normal(size=(32, 24)).astype(np.float32)
BUFFER, TILE = "memref<32x24xf32>", "memref<2x24xf32, strided<[24, 1], offset: ?>>"


def program(body):
    """16 workgroups, each with a %tile of two rows of %out that starts at %row."""
    return f"""
    !r = !stream.resource<external>
    #layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>,
        #hal.pipeline.binding<storage_buffer>]>
    hal.executable private @e {{
      hal.executable.variant public @cpu target(<"llvm-cpu", "embedded-elf-x86_64">) {{
        hal.executable.export public @k ordinal(0) layout(#layout) count(%d: !hal.device) -> (index, index, index) {{
          %c1 = arith.constant 1 : index
          %c16 = arith.constant 16 : index
          hal.return %c16, %c1, %c1 : index, index, index
        }}
        builtin.module {{
          func.func @k() {{
            %c0 = arith.constant 0 : index
            %c1 = arith.constant 1 : index
            %c4 = arith.constant 4 : index
            %c24 = arith.constant 24 : index
            %pad = arith.constant 7.0 : f32
            %in = hal.interface.binding.subspan layout(#layout) binding(0) : {BUFFER}
            %out = hal.interface.binding.subspan layout(#layout) binding(1) : {BUFFER}
            %id = hal.interface.workgroup.id[0] : index
            %row = arith.addi %id, %id : index
            %tile = memref.subview %out[%row, 0] [2, 24] [1, 1] : {BUFFER} to {TILE}
            {body}
            return
          }}
        }}
      }}
    }}
    util.func public @main(%view: !hal.buffer_view) -> !hal.buffer_view {{
      %c0 = arith.constant 0 : index
      %size = arith.constant {X.nbytes} : index
      %zero = arith.constant 0 : i32
      %x = stream.tensor.import %view : !hal.buffer_view -> tensor<32x24xf32> in !r{{%size}}
      %y, %ready = stream.resource.alloca uninitialized : !r{{%size}} => !stream.timepoint
      %done = stream.cmd.execute with(%x as %a: !r{{%size}}, %y as %b: !r{{%size}}) {{
        stream.cmd.fill %zero, %b[%c0 for %size] : i32 -> !r{{%size}}
        stream.cmd.dispatch @e::@cpu::@k {{
          ro %a[%c0 for %size] : !r{{%size}},
          rw %b[%c0 for %size] : !r{{%size}}
        }}
      }} => !stream.timepoint
      %result = stream.tensor.export %y : tensor<32x24xf32> in !r{{%size}} -> !hal.buffer_view
      util.return %result : !hal.buffer_view
    }}"""


def per_tile(compute, read="%in[%row, %j]", write="%tile[%c0, %j]", type=TILE):
    """`compute` makes %w from %v, for each piece of 2x4."""
    return f"""scf.for %j = %c0 to %c24 step %c4 {{
      %v = vector.transfer_read {read}, %pad {{in_bounds = [true, true]}} : {BUFFER}, vector<2x4xf32>
      {compute}
      vector.transfer_write %w, {write} {{in_bounds = [true, true]}} : vector<2x4xf32>, {type}
    }}"""


DOUBLE = "%w = arith.addf %v, %v : vector<2x4xf32>"
ON_LANES = {
    "rearranged": per_tile("""
      %t = vector.transpose %v, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
      %s = vector.shape_cast %t : vector<4x2xf32> to vector<2x4xf32>
      %r = vector.extract %s[1] : vector<4xf32> from vector<2x4xf32>
      %e:4 = vector.to_elements %r : vector<4xf32>
      %f = vector.from_elements %e#3, %pad, %e#0, %e#1 : vector<4xf32>
      %b = vector.broadcast %e#2 : f32 to vector<4xf32>
      %g = vector.fma %f, %b, %r : vector<4xf32>
      %w = vector.insert %g, %s[0] : vector<4xf32> into vector<2x4xf32>"""),
    "contracted": per_tile(f"""
      %w = scf.for %k = %c0 to %c24 step %c4 iter_args(%sum = %v) -> vector<2x4xf32> {{
        %a = vector.transfer_read %in[%row, %k], %pad : {BUFFER}, vector<2x4xf32>
        %b = vector.transfer_read %in[%k, %j], %pad {{permutation_map = affine_map<(i, j) -> (j, i)>}}
            : {BUFFER}, vector<4x4xf32>
        %c = vector.contract {{iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
            affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]}}
            %a, %b, %sum : vector<2x4xf32>, vector<4x4xf32> into vector<2x4xf32>
        scf.yield %c : vector<2x4xf32>
      }}"""),
    "overhanging": per_tile(f"""
      %far = arith.addi %j, %id : index
      %w = vector.transfer_read %in[%row, %far], %pad : {BUFFER}, vector<2x4xf32>"""),
    "masked": f"""scf.forall (%j) = (0) to (24) step (4) {{
      %mask = vector.constant_mask [3] : vector<4xi1>
      %pads = vector.broadcast %pad : f32 to vector<4xf32>
      %v = vector.maskedload %in[%row, %j], %mask, %pads : {BUFFER}, vector<4xi1>, vector<4xf32> into vector<4xf32>
      vector.store %v, %tile[%c0, %j] : {TILE}, vector<4xf32>
      vector.maskedstore %tile[%c1, %j], %mask, %v : {TILE}, vector<4xi1>, vector<4xf32>
    }}""",
}
PARTLY_OR_NOT = {
    "reads what a neighbour wrote": per_tile(
        f"""%old = vector.transfer_read %out[%id, %j], %pad : {BUFFER}, vector<2x4xf32>
        %w = arith.addf %old, %v : vector<2x4xf32>"""
    ),
    "tiles overlap": per_tile(DOUBLE, write="%out[%id, %j]", type=BUFFER),
    "trips differ": per_tile(DOUBLE).replace("to %c24", "to %id"),
    "reads outside": per_tile(DOUBLE, read="%in[%row, %id]").replace("%id]", "%row]"),
    "writes its input": per_tile(DOUBLE, write="%in[%row, %j]", type=BUFFER),
    "leaves its tile": per_tile(DOUBLE, write="%tile[%c1, %j]"),
    "adds, then gives up": per_tile(DOUBLE.replace("%v, %v", "%v, %old").replace(
        "%w =", f"%old = vector.transfer_read %out[%row, %j], %pad : {BUFFER}, vector<2x4xf32>\n%w ="
    )) + f"\n%discarded = memref.load %in[%c0, %c24] : {BUFFER}",
}  # fmt: skip


def outcome(body, kernel_memo=None):
    try:
        answer = Runner(find_function(ir_of(mlirlab.parse(program(body))), "main"), None, None).run(
            [X], memo=kernel_memo
        )
    except MLIRError as error:
        return None, [str(error)]
    return answer.outputs["result"], [warning.message for warning in answer.warnings]


@pytest.fixture
def attempts(monkeypatch):
    """Whether each run in lockstep came through."""
    found, real = [], kernels.run_in_lockstep
    monkeypatch.setattr(kernels, "run_in_lockstep", lambda *arguments: found.append(real(*arguments)) or found[-1])
    return found


@pytest.mark.parametrize("name", ON_LANES | PARTLY_OR_NOT)
def test_the_outcome_is_that_of_a_plain_run(name, attempts, monkeypatch):
    body = (ON_LANES | PARTLY_OR_NOT)[name]
    numbers, messages = outcome(body)
    assert name not in ON_LANES or attempts == [True]
    monkeypatch.setattr(kernels, "run_in_lockstep", lambda *arguments: False)
    expected, expected_messages = outcome(body)
    assert messages == expected_messages
    assert (numbers is None) == (name in ("reads outside", "writes its input", "leaves its tile"))
    if numbers is not None:
        assert expected.any()
        np.testing.assert_allclose(numbers, expected, atol=1e-5 * (name == "contracted"), rtol=0)


def padded(use):
    """The last column of %p is poison."""
    return per_tile(f"""
      %poison = ub.poison : f32
      %mask = vector.constant_mask [2, 3] : vector<2x4xi1>
      %p = vector.transfer_read %in[%row, %j], %poison, %mask : {BUFFER}, vector<2x4xf32>
      {use}""")


DISCARDED = padded(
    "%q = arith.mulf %p, %p : vector<2x4xf32>\n%w = arith.select %mask, %q, %v : vector<2x4xi1>, vector<2x4xf32>"
)


def test_poison_that_is_discarded_needs_no_second_run(attempts):
    numbers, messages = outcome(DISCARDED, memo.KernelMemo())
    assert (attempts, messages) == ([True], [])
    np.testing.assert_array_equal(numbers, np.where(np.arange(24) % 4 < 3, X * X, X))


@pytest.mark.parametrize("op", ["addf", "maxnumf", "minnumf"])
@pytest.mark.parametrize("is_filled", [True, False])
def test_poison_that_matters_is_noticed(op, is_filled):
    text = program(padded(f"%w = arith.{op} %p, %v : vector<2x4xf32>"))
    if not is_filled:
        text = "\n".join(line for line in text.splitlines() if "stream.cmd.fill" not in line)
    answer = Runner(find_function(ir_of(mlirlab.parse(text)), "main"), None, None).run([X], memo=memo.KernelMemo())
    assert any("ub.poison" in warning.message for warning in answer.warnings)
