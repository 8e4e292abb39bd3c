"""The map of what a real run touches."""

import numpy as np

import mlirlab

MATMUL = mlirlab.parse("""
func.func @f(%a: tensor<10x7xf32>, %b: tensor<7x20xf32>, %c: tensor<10x20xf32>) -> tensor<10x20xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<10x7xf32>, tensor<7x20xf32>) outs(%c : tensor<10x20xf32>) -> tensor<10x20xf32>
  return %r : tensor<10x20xf32>
}""")


def test_a_real_run_shows_where_each_tile_lies():
    tiled = MATMUL.apply("tile{sizes=4,16}")
    touches = [touch for touch in tiled.tiles()._touches if touch.root.name == "%c"]
    assert [touch.shape for touch in touches] == [(4, 16), (4, 4)] * 2 + [(2, 16), (2, 4)]
    assert sorted(np.concatenate([touch.elements() for touch in touches])) == list(range(200))


def test_a_triton_kernel_shows_its_masked_lanes():
    kernel = mlirlab.parse("""tt.func @clear(%x: !tt.ptr<i32>, %n: i32) {
      %c8 = arith.constant 8 : i32
      %id = tt.get_program_id x : i32
      %first = arith.muli %id, %c8 : i32
      %firsts = tt.splat %first : i32 -> tensor<8xi32>
      %lanes = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
      %at = arith.addi %firsts, %lanes : tensor<8xi32>
      %ns = tt.splat %n : i32 -> tensor<8xi32>
      %live = arith.cmpi slt, %at, %ns : tensor<8xi32>
      %xs = tt.splat %x : !tt.ptr<i32> -> tensor<8x!tt.ptr<i32>>
      %places = tt.addptr %xs, %at : tensor<8x!tt.ptr<i32>>, tensor<8xi32>
      tt.store %places, %at, %live : tensor<8x!tt.ptr<i32>>
      tt.return
    }""")
    x = np.zeros(11, np.int32)
    view = kernel.tiles("clear", x, 11, grid=(2,))
    assert [(t.program_id[0], t.elements().tolist()) for t in view._touches] == [(0, list(range(8))), (1, [8, 9, 10])]
    assert "masked off" in view._repr_html_() and not x.any()
