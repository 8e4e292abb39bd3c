"""What the access map says was touched, against what a plain run shows to have been read and written."""

import numpy as np
import pytest
from nests import matmul, one_op

import mlirlab
from mlirlab.analysis import accesses
from mlirlab.analysis.owners import programs_of, usage_of

pytestmark = pytest.mark.filterwarnings("ignore::mlirlab.MLIRWarning")
A, B = "memref<5x7xf32>", "memref<3x6xf32>"
PRELUDE = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %pad = arith.constant -1.0 : f32
  %pads = arith.constant dense<-1.0> : vector<4xf32>
  %mask = arith.constant dense<[true, false, true, true]> : vector<4xi1>
  %steps = arith.constant dense<[5, 100, 0, 2]> : vector<4xi32>
"""
V, M = "vector<4xf32>", "vector<4xi1>"
PART_OF_A, PART_OF_B = "memref<2x3xf32, strided<[14, 2], offset: 8>>", "memref<2x3xf32, strided<[6, 1], offset: 8>>"
PARTS = f"""%from = memref.subview %a[1, 1] [2, 3] [2, 2] : {A} to {PART_OF_A}
  %to = memref.subview %b[1, 2] [2, 3] [1, 1] : {B} to {PART_OF_B}"""

# Each moves some elements of %a to some of %b.
MOVES = {
    "copy": f"{PARTS}\n memref.copy %from, %to : {PART_OF_A} to {PART_OF_B}",
    "linalg": f"{PARTS}\n linalg.copy ins(%from : {PART_OF_A}) outs(%to : {PART_OF_B})",
    "through a tensor": f"""{PARTS}
      %t = bufferization.to_tensor %from : {PART_OF_A} to tensor<2x3xf32>
      bufferization.materialize_in_destination %t in writable %to : (tensor<2x3xf32>, {PART_OF_B}) -> ()""",
    "affine": f"%x = affine.load %a[%c1 + 2, 3] : {A}\n affine.store %x, %b[%c1, %c1 * 5] : {B}",
    "into the next row": f"""%v = vector.load %a[%c1, %c4] : {A}, {V}
      affine.vector_store %v, %b[%c0, %c4] : {B}, {V}""",
    "masked": f"""%v = vector.maskedload %a[%c1, %c1], %mask, %pads : {A}, {M}, {V} into {V}
      vector.maskedstore %b[%c1, %c0], %mask, %v : {B}, {M}, {V}""",
    "packed": f"""%v = vector.expandload %a[%c1, %c1], %mask, %pads : {A}, {M}, {V} into {V}
      vector.compressstore %b[%c1, %c0], %mask, %v : {B}, {M}, {V}""",
    "gathered": f"""%v = vector.gather %a[%c1, %c1] [%steps], %mask, %pads : {A}, vector<4xi32>, {M}, {V} into {V}
      vector.scatter %b[%c1, %c0] [%steps], %mask, %v : {B}, vector<4xi32>, {M}, {V}""",
    "transfers, down a column and past the end": f"""
      %v = vector.transfer_read %a[%c1, %c4], %pad, %mask {{permutation_map = affine_map<(i, j) -> (i)>}} : {A}, {V}
      vector.transfer_write %v, %b[%c1, %c1], %mask : {V}, {B}
      %w = vector.transfer_read %a[%c0, %c4], %pad : {A}, {V}
      vector.transfer_write %w, %b[%c0, %c0] : {V}, {B}""",
    "under vector.mask": f"""
      %v = vector.mask %mask {{ vector.transfer_read %a[%c1, %c1], %pad : {A}, {V} }} : {M} -> {V}
      vector.mask %mask {{ vector.transfer_write %v, %b[%c1, %c1] : {V}, {B} }} : {M}""",
    "reshaped and selected": f"""%flat = memref.collapse_shape %a [[0, 1]] : {A} into memref<35xf32>
      %true = arith.constant true
      %same = arith.select %true, %b, %b : {B}
      %v = vector.load %flat[%c4] : memref<35xf32>, {V}
      vector.store %v, %same[%c1, %c1] : {B}, {V}""",
    "reinterpreted": f"""%any = memref.cast %a : {A} to memref<*xf32>
      %d = memref.reinterpret_cast %any to offset: [1], sizes: [4], strides: [8]
          : memref<*xf32> to memref<4xf32, strided<[8], offset: 1>>
      %v = vector.transfer_read %d[%c0], %pad : memref<4xf32, strided<[8], offset: 1>>, {V}
      vector.store %v, %b[%c0, %c0] : {B}, {V}""",
}


def touches_of(module, *arguments, **launch):
    return module.tiles("f", *arguments, **launch)._pictures.touches


def touched(touches, name, is_write):
    chosen = [t for t in touches if t.root.name == name and (t.is_write if is_write else t.is_read)]
    return sorted({int(position) for touch in chosen for position in touch.positions.ravel()})


@pytest.mark.parametrize("move", MOVES)
def test_the_elements_that_really_move(move):
    module = mlirlab.parse(f"func.func @f(%a: {A}, %b: {B}) {{ {PRELUDE} {MOVES[move]}\n return }}")
    a, b = np.arange(35, dtype=np.float32).reshape(5, 7), np.full((3, 6), -2, np.float32)
    touches = touches_of(module, a, b, grid=1)
    assert (b == -2).all()
    module.f(a, b)
    assert touched(touches, "%a", is_write=False) == sorted(b[b >= 0]) != []
    assert touched(touches, "%b", is_write=True) == np.flatnonzero(b != -2).tolist()


@pytest.mark.parametrize("then", ["", ",vectorize", ",one-shot-bufferize", ",to-loops"])
def test_each_tile_of_a_matmul_lies_in_the_arguments(then):
    touches = touches_of(matmul(10, 20, 7).apply("tile{sizes=4,16}" + then))
    first, second, *_ = dict.fromkeys(touch.root for touch in touches if touch.root.is_argument)
    assert {first.shape, second.shape} <= {(10, 7), (7, 20), (10, 20)}
    written = [touch.positions for touch in touches if touch.is_write and touch.root.shape == (10, 20)]
    assert set(np.concatenate(written, axis=None)) == set(range(200))
    if not then:
        whole = np.arange(200).reshape(10, 20)
        tiles = [whole[i : i + 4, j : j + 16].tolist() for i in range(0, 10, 4) for j in range(0, 20, 16)]
        assert [positions.tolist() for positions in written] == tiles


def test_the_iterations_of_a_forall_write_their_own_slices():
    module = mlirlab.parse("""func.func @f(%a: tensor<2xf32>, %b: tensor<3x2xf32>) -> tensor<3x2xf32> {
      %r = scf.forall (%i) in (3) shared_outs(%out = %b) -> tensor<3x2xf32> {
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %a into %out[%i, 0] [1, 2] [1, 1] : tensor<2xf32> into tensor<3x2xf32>
        }
      }
      return %r : tensor<3x2xf32>
    }""")
    writes = [(t.root.name, t.positions.ravel().tolist()) for t in touches_of(module) if t.is_write]
    assert writes == [("%b", [0, 1]), ("%b", [2, 3]), ("%b", [4, 5])]


def test_a_memref_of_vectors_is_drawn_as_its_scalars():
    module = mlirlab.parse("""func.func @f(%a: memref<2x4xf32>) {
      %rows = vector.type_cast %a : memref<2x4xf32> to memref<2xvector<4xf32>>
      %second = affine.load %rows[1] : memref<2xvector<4xf32>>
      return
    }""")
    assert touched(touches_of(module), "%a", is_write=False) == [4, 5, 6, 7]


def test_a_strided_convolution_skips_elements():
    module = one_op("conv_1d_nwc_wcf", "1x8x1", "2x1x1", "1x3x1", attributes="{strides = dense<3> : tensor<1xi64>}")
    image, *_ = touches_of(mlirlab.parse(str(module)), grid=1)
    assert image.positions.ravel().tolist() == [0, 1, 3, 4, 6, 7]


def test_tensors_are_followed_through_calls_reshapes_and_a_loop_that_swaps_them():
    module = mlirlab.parse("""
    func.func private @row(%t: tensor<2x3xf32>) -> tensor<3xf32> {
      %r = tensor.extract_slice %t[1, 0] [1, 3] [1, 1] : tensor<2x3xf32> to tensor<3xf32>
      return %r : tensor<3xf32>
    }
    func.func @f(%a: tensor<6xf32>, %b: tensor<6xf32>) -> f32 {
      %zero = arith.constant 0.0 : f32
      %r:3 = affine.for %i = 0 to 3 iter_args(%x = %a, %y = %b, %s = %zero) -> (tensor<6xf32>, tensor<6xf32>, f32) {
        %deep = tensor.expand_shape %x [[0, 1]] output_shape [2, 3] : tensor<6xf32> into tensor<2x3xf32>
        %row = func.call @row(%deep) : (tensor<2x3xf32>) -> tensor<3xf32>
        %e = tensor.extract %row[%i] : tensor<3xf32>
        affine.yield %y, %x, %e : tensor<6xf32>, tensor<6xf32>, f32
      }
      return %r#2 : f32
    }""")
    assert [(t.root.name, int(t.positions)) for t in touches_of(module)] == [("%a", 3), ("%b", 4), ("%a", 5)]


def test_a_lookup_in_a_scalar_body_reads_only_its_rows():
    module = mlirlab.parse("""func.func @f(%table: tensor<9xf32>, %at: tensor<3xindex>) -> tensor<3xf32> {
      %empty = tensor.empty() : tensor<3xf32>
      %r = linalg.map ins(%at : tensor<3xindex>) outs(%empty : tensor<3xf32>) (%i: index, %unused: f32) {
        %x = tensor.extract %table[%i] : tensor<9xf32>
        linalg.yield %x : f32
      }
      return %r : tensor<3xf32>
    }""")
    assert touched(touches_of(module, np.ones(9), np.array([7, 2, 7]), grid=1), "%table", False) == [2, 7]


def test_a_read_out_of_bounds_touches_nothing():
    module = mlirlab.parse(f"func.func @f(%a: {A}) {{\n%x = affine.load %a[0, 9] : {A}\n return }}")
    [touch] = touches_of(module)
    assert touch.positions.size == 0 and touch.out_of_bounds == 1


def test_a_column_major_argument_is_drawn_by_its_indices():
    type = "memref<3x4xf32, strided<[?, ?], offset: ?>>"
    module = mlirlab.parse(f"func.func @f(%a: {type}) {{\n%x = affine.load %a[1, 2] : {type}\n return }}")
    [touch] = touches_of(module, np.asfortranarray(np.ones((3, 4), np.float32)))
    assert np.unravel_index(int(touch.positions), touch.root.shape) == (1, 2)


def test_workgroups_own_their_tiles_and_share_what_they_all_read():
    module = matmul(10, 20, 7).apply("to-dispatch,distribute-workgroups{sizes=4,16}")
    touches = touches_of(module)
    programs = programs_of(touches)
    usages = {touch.root.shape: usage_of(touch.root, touches, programs) for touch in touches if touch.root.is_argument}
    result = usages[10, 20]
    rows, columns = np.indices((10, 20)).reshape(2, -1)
    tiles = rows // 4 * 2 + columns // 16
    assert len(set(zip(tiles, result.owner))) == len(set(result.owner)) == 6 and not result.is_shared.any()
    assert usages[10, 7].is_shared.all() and not usages[10, 7].is_written.any()


@pytest.mark.parametrize("limit", ["MOST_ACCESSES", "MOST_OPS", "MOST_ELEMENTS"])
def test_each_limit_stops_the_run_and_says_so(monkeypatch, limit):
    monkeypatch.setattr(accesses, limit, 12)
    page = matmul(40, 40, 2).apply("tile{sizes=2,2}").tiles()._repr_html_()
    assert "The run was stopped after" in page and "not reached" in page and "untouched" not in page
