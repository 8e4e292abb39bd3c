"""A kernel whose workgroups run at once must do just what it does when they run in turn, faults included."""

import numpy as np
import pytest

import mlirlab
from mlirlab import MLIRError
from mlirlab.analysis.entry_points import find_function
from mlirlab.api.module import ir_of
from mlirlab.dialects.families.lockstep import Lanes
from mlirlab.dialects.stream import kernels, memo
from mlirlab.dialects.stream.lockstep import workgroups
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


# Kernels on tensors, with linalg ops, and with temporaries on the stack.

WHOLE = "tensor<32x24xf32>"


def on_tensors(compute, start="%j", rows="%i", end="%c24"):
    """Workgroup 0 does it all. `compute` makes %new from %x and %old, tiles of 2x5 but for a last one of 2x4."""
    return f"""%is_first = arith.cmpi eq, %id, %c0 : index
    %c5 = arith.constant 5 : index
    scf.if %is_first {{
      %t = iree_codegen.load_from_buffer %in : {BUFFER} -> {WHOLE}
      %all = scf.forall (%i) = (0) to (32) step (2) shared_outs(%shared = %t) -> {WHOLE} {{
        %rows = tensor.extract_slice %shared[{rows}, 0] [2, 24] [1, 1] : {WHOLE} to tensor<2x24xf32>
        %done = scf.for %j = %c0 to {end} step %c5 iter_args(%so_far = %rows) -> tensor<2x24xf32> {{
          %n = affine.min affine_map<(j) -> (24 - j, 5)>(%j)
          %x = tensor.extract_slice %t[%i, %j] [2, %n] [1, 1] : {WHOLE} to tensor<2x?xf32>
          %old = tensor.extract_slice %so_far[0, {start}] [2, %n] [1, 1] : tensor<2x24xf32> to tensor<2x?xf32>
          {compute}
          %next = tensor.insert_slice %new into %so_far[0, %j] [2, %n] [1, 1] : tensor<2x?xf32> into tensor<2x24xf32>
          scf.yield %next : tensor<2x24xf32>
        }}
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice %done into %shared[%i, 0] [2, 24] [1, 1] : tensor<2x24xf32> into {WHOLE}
        }}
      }}
      iree_codegen.store_to_buffer %all, %out : {WHOLE} into {BUFFER}
    }}"""


def with_scratch(body, before="", after=""):
    """`body` runs for each piece %v of the workgroup's first row, and makes %w."""
    return f"""%s = memref.alloca() : memref<4xf32>
    %pads = vector.broadcast %pad : f32 to vector<4xf32>
    {before}
    scf.for %j = %c0 to %c24 step %c4 {{
      %v = vector.load %in[%row, %j] : {BUFFER}, vector<4xf32>
      {body}
      vector.store %w, %tile[%c0, %j] : {TILE}, vector<4xf32>
    }}
    {after}"""


def saved(name):
    return f"vector.store {name}, %s[%c0] : memref<4xf32>, vector<4xf32>\n"


def loaded(name):
    return f"{name} = vector.load %s[%c0] : memref<4xf32>, vector<4xf32>\n"


TILES = "tensor<2x?xf32>"
ADD = f"%new = linalg.add ins(%x, %old : {TILES}, {TILES}) outs(%old : {TILES}) -> {TILES}"
SLIDING = f"""%nine = affine.apply affine_map<(n) -> (2 * n + 1)>(%n)
    %half = affine.apply affine_map<(j) -> (j floordiv 2)>(%j)
    %wide = tensor.extract_slice %t[%i, %half] [2, %nine] [1, 1] : {WHOLE} to {TILES}
    %taps = tensor.extract_slice %t[%j, 1] [1, 3] [1, 2] : {WHOLE} to tensor<3xf32>
    %new = linalg.generic {{iterator_types = ["reduction", "parallel", "parallel"], indexing_maps = [
        affine_map<(k, c, r) -> (r, 2 * c + k)>, affine_map<(k, c, r) -> (k)>, affine_map<(k, c, r) -> (r, c)>]}}
        ins(%wide, %taps : {TILES}, tensor<3xf32>) outs(%old : {TILES}) {{
    ^bb0(%a: f32, %b: f32, %sum: f32):
      %k = linalg.index 0 : index
      %c = linalg.index 1 : index
      %at = arith.addi %k, %j : index
      %far = tensor.extract %x[%c1, %c] : {TILES}
      %other = tensor.extract %t[%i, %at] : {WHOLE}
      %p = arith.mulf %a, %b : f32
      %q = arith.mulf %far, %other : f32
      %r = arith.subf %p, %sum : f32
      %u = arith.addf %r, %q : f32
      linalg.yield %u : f32
    }} -> {TILES}"""
MASKED = f"""%c2 = arith.constant 2 : index
    %mask = vector.create_mask %c2, %n : vector<2x5xi1>
    %v = vector.mask %mask {{ vector.transfer_read %x[%c0, %c0], %pad : {TILES}, vector<2x5xf32> }}
        : vector<2x5xi1> -> vector<2x5xf32>
    %low = arith.constant dense<-9.0> : vector<2xf32>
    %top = vector.mask %mask {{ vector.multi_reduction <maxnumf>, %v, %low [1] : vector<2x5xf32> to vector<2xf32> }}
        : vector<2x5xi1> -> vector<2xf32>
    %dots = vector.mask %mask {{ vector.contract {{iterator_types = ["parallel", "reduction"], indexing_maps = [
        affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (i)>]}}
        %v, %v, %top : vector<2x5xf32>, vector<2x5xf32> into vector<2xf32> }} : vector<2x5xi1> -> vector<2xf32>
    %total = vector.reduction <add>, %dots : vector<2xf32> into f32
    %totals = vector.broadcast %total : f32 to vector<2x5xf32>
    %w = arith.subf %v, %totals : vector<2x5xf32>
    %empty = tensor.empty(%n) : {TILES}
    %new = vector.transfer_write %w, %empty[%c0, %c0], %mask : vector<2x5xf32>, {TILES}"""
PIECE = "memref<2x4xf32, strided<[24, 1], offset: ?>>"


def copied(shift):
    """From each piece of the tile, once it is filled, to the piece this much further on."""
    return per_tile(DOUBLE) + f"""
    %c20 = arith.constant 20 : index
    %same = scf.for %j = %c0 to %c20 step %c4 iter_args(%m = %tile) -> {TILE} {{
      %k = affine.apply affine_map<(j) -> (j + {shift})>(%j)
      %from = memref.subview %m[0, %j] [2, 4] [1, 1] : {TILE} to {PIECE}
      %to = memref.subview %m[0, %k] [2, 4] [1, 1] : {TILE} to {PIECE}
      linalg.square ins(%from : {PIECE}) outs(%to : {PIECE})
      scf.yield %m : {TILE}
    }}"""  # fmt: skip


def mapped(column="%c", after=""):
    """As IREE stores a tile through a reshape: into the whole shared output, which is then inserted into itself."""
    return f"""%is_first = arith.cmpi eq, %id, %c0 : index
    scf.if %is_first {{
      %t = iree_codegen.load_from_buffer %in : {BUFFER} -> {WHOLE}
      %all = scf.forall (%i) = (0) to (32) step (2) shared_outs(%shared = %t) -> {WHOLE} {{
        %done = scf.for %j = %c0 to %c24 step %c4 iter_args(%so_far = %shared) -> {WHOLE} {{
          %x = tensor.extract_slice %t[%i, %j] [2, 4] [1, 1] : {WHOLE} to tensor<2x4xf32>
          %next = iree_linalg_ext.map_store %x into %so_far {{
          ^bb0(%a: index, %b: index):
            %r = affine.apply affine_map<(a, i) -> (31 - a - i)>(%a, %i)
            %c = arith.addi %b, %j : index
            %wanted = arith.cmpi ne, %c, %i : index
            iree_linalg_ext.yield %r, {column}, %wanted : index, index, i1
          }} : tensor<2x4xf32> into {WHOLE} -> {WHOLE}
          {after}
          scf.yield %{"last" if after else "next"} : {WHOLE}
        }}
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice %done into %shared[0, 0] [32, 24] [1, 1] : {WHOLE} into {WHOLE}
        }}
      }}
      iree_codegen.store_to_buffer %all, %out : {WHOLE} into {BUFFER}
    }}"""


OLD_VERSION = f"""%k = affine.apply affine_map<(i) -> (30 - i)>(%i)
    %stale = tensor.extract_slice %so_far[%k, %j] [1, 4] [1, 1] : {WHOLE} to tensor<4xf32>
    %last = tensor.insert_slice %stale into %next[%k, %j] [1, 4] [1, 1] : tensor<4xf32> into {WHOLE}"""
CONSTANT_UPDATE = """%zeros = arith.constant dense<0.0> : tensor<4xf32>
    %steps = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf32>
    %filled = vector.transfer_write %steps, %zeros[%c0] : vector<4xf32>, tensor<4xf32>
    %back = vector.transfer_read %filled[%c0], %pad : tensor<4xf32>, vector<4xf32>
    %pair = arith.constant dense<[1.0, 2.0]> : vector<2xf32>
    %w = vector.outerproduct %pair, %back : vector<2xf32>, vector<4xf32>"""
RUNNING_SUM = loaded("%old") + "%w = arith.addf %old, %v : vector<4xf32>\n" + saved("%w")
LAST = loaded("%last") + f"vector.store %last, %tile[%c1, %c0] : {TILE}, vector<4xf32>"
COME_THROUGH = {
    "remainder tiles": on_tensors(ADD),
    "a strided window, indices and gathers": on_tensors(SLIDING),
    "masks and reductions": on_tensors(MASKED),
    "a tile reads the first": on_tensors(ADD, start="0"),
    "stores through a map": mapped(),
    "mapped stores that collide": mapped(column="%b"),
    "an old version is read after the update": mapped(after=OLD_VERSION),
    "in place on buffers": copied(0),
    "a temporary": with_scratch(saved("%v") + loaded("%w"), after=LAST),
    "a slot of the llvm dialect": with_scratch(
        """%x = vector.extract %v[1] : f32 from vector<4xf32>
        llvm.store %x, %slot : f32, !llvm.ptr
        %y = llvm.load %slot : !llvm.ptr -> f32
        %ys = vector.broadcast %y : f32 to vector<4xf32>
        %w = arith.mulf %v, %ys : vector<4xf32>""",
        before="%one = llvm.mlir.constant(1 : i32) : i32\n%slot = llvm.alloca %one x f32 : (i32) -> !llvm.ptr",
    ),
    "a temporary that is only read": with_scratch(RUNNING_SUM.replace(saved("%w"), ""), before=saved("%pads")),
    "a sum in a temporary": with_scratch(RUNNING_SUM, before=saved("%pads"), after=LAST),
    "a temporary that nothing wrote": with_scratch(RUNNING_SUM),
    "a part of a temporary is left over": with_scratch(
        "%m = vector.create_mask %j : vector<4xi1>\n%mask = arith.xori %m, %all : vector<4xi1>\n"
        "vector.maskedstore %s[%c0], %mask, %v : memref<4xf32>, vector<4xi1>, vector<4xf32>\n" + loaded("%w"),
        before="%all = arith.constant dense<true> : vector<4xi1>",
    ),
}
GIVE_WAY = {
    "all rows read the first": on_tensors(ADD, rows="0"),
    "a slice is outside": on_tensors(ADD, start="%i"),
    "each piece from the last": copied(4),
    "an update of a constant meets an op with no lanes": per_tile(CONSTANT_UPDATE),
    "an operand overlaps the output": copied(1),
}


@pytest.mark.parametrize("name", COME_THROUGH | GIVE_WAY)
def test_tensors_linalg_and_temporaries_give_what_a_plain_run_gives(name, attempts, monkeypatch):
    body = (COME_THROUGH | GIVE_WAY)[name]
    monkeypatch.setattr(workgroups._Workgroups, "fewest_lanes", 0)  # these are too small to pay
    numbers, messages = outcome(body)
    assert name in GIVE_WAY or attempts[0]
    monkeypatch.setattr(kernels, "run_in_lockstep", lambda *arguments: False)
    expected, expected_messages = outcome(body)
    assert messages == expected_messages
    assert bool(messages) == (name in ("a slice is outside", "a temporary that nothing wrote"))
    if name != "a slice is outside":
        assert expected.any()
        np.testing.assert_allclose(numbers, expected, atol=1e-5 * (name == "masks and reductions"), rtol=0)


def test_tiles_before_a_remainder_get_lanes(monkeypatch):
    shapes, strip = [], Lanes.strip
    monkeypatch.setattr(
        Lanes, "strip", lambda lanes, count: shapes.append((count, *lanes.shape)) or strip(lanes, count)
    )
    outcome(on_tensors(ADD))
    assert shapes[-2:] == [(5, 16), (4, 16)]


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


@pytest.mark.parametrize("op", ["addf", "maximumf", "maxnumf", "minnumf"])
@pytest.mark.parametrize("is_filled", [True, False])
def test_poison_that_matters_is_noticed(op, is_filled):
    text = program(padded(f"%w = arith.{op} %p, %v : vector<2x4xf32>"))
    if not is_filled:
        text = "\n".join(line for line in text.splitlines() if "stream.cmd.fill" not in line)
    answer = Runner(find_function(ir_of(mlirlab.parse(text)), "main"), None, None).run([X], memo=memo.KernelMemo())
    assert any("ub.poison" in warning.message for warning in answer.warnings)
