"""Bufferization and the lowerings after it keep the answer, and copy only where they must."""

import numpy as np
import pytest
from aliasing_programs import random_program
from oracles import mlir_opt, runner_results

import mlirlab

BUFFERIZE = "one-shot-bufferize"
BOUNDARIES = "one-shot-bufferize{bufferize-function-boundaries}"
PIPELINES = [BUFFERIZE, BOUNDARIES, f"convert-scf-to-cf,{BOUNDARIES}", "to-loops,lower-affine,convert-scf-to-cf"]


def as_lists(values):
    return [np.asarray(value).tolist() for value in values]


def aliasing_case(seed):
    rng = np.random.default_rng(seed)
    tensors = [rng.integers(-99, 99, shape, np.int32) for shape in [(4, 4), (4, 4), (2, 2)]]
    return mlirlab.parse(random_program(seed)), [*tensors, True, False]


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_random_aliasing_never_changes_an_answer_or_an_argument(pipeline):
    for seed in range(PIPELINES.index(pipeline), 100, len(PIPELINES)):
        module, arguments = aliasing_case(seed)
        before = as_lists(arguments), as_lists(module.run("f", *arguments))
        results = module.apply(pipeline).run("f", *arguments)
        assert (as_lists(arguments), as_lists(results)) == before, f"seed {seed}"


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_mlir_runner_gets_our_answers(pipeline):
    module, arguments = aliasing_case(PIPELINES.index(pipeline))
    assert as_lists(runner_results(module.apply(pipeline), "f", *arguments)) == as_lists(module.run("f", *arguments))


MATMUL = """
func.func @f(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}"""


@pytest.mark.parametrize(
    "tiling", ["tile{sizes=2,3,4},tile{sizes=1,2},scf-for-loop-peeling", "tile{sizes=2,3,4 forall=true}"]
)
def test_tiles_are_written_in_place(tiling):
    module = mlirlab.parse(MATMUL).apply(tiling).apply(BUFFERIZE)
    assert (module.op_counts()["memref.alloc"], module.op_counts()["memref.copy"]) == (1, 1)
    assert ["arguments are never written" in remark for remark in module.remarks] == [True]
    a, b, c = (np.random.default_rng(0).integers(0, 9, shape) for shape in [(5, 9), (9, 7), (5, 7)])
    assert module.run("f", a, b, c).tolist() == (a @ b + c).tolist()


def test_a_remark_names_the_op_that_forces_a_copy():
    module = mlirlab.parse("""func.func @f(%x: f32, %y: f32, %i: index) -> (f32, tensor<4xf32>) {
      %old = tensor.splat %x : tensor<4xf32>
      %new = tensor.insert %y into %old[%i] : tensor<4xf32>
      %was = tensor.extract %old[%i] : tensor<4xf32>
      %again = tensor.insert %was into %new[%i] : tensor<4xf32>
      return %was, %again : f32, tensor<4xf32>
    }""").apply(BUFFERIZE)
    (remark,) = module.remarks
    assert "line 3: tensor.insert: it copies %old, because the tensor.extract on line 4 still reads" in remark
    assert module.op_counts()["memref.copy"] == 1


def test_an_op_with_no_form_on_memrefs_stays_on_tensors():
    module = mlirlab.parse("""func.func @f(%x: f32) -> tensor<2xf32> {
      %t = tensor.splat %x : tensor<2xf32>
      %u = stablehlo.add %t, %t : tensor<2xf32>
      %c0 = arith.constant 0 : index
      %v = tensor.insert %x into %u[%c0] : tensor<2xf32>
      return %v : tensor<2xf32>
    }""").apply(BUFFERIZE)
    assert module.run("f", 3).tolist() == [3, 6]
    assert "stablehlo.add: it has no form on memrefs" in module.remarks[0]


TENSOR_OPS = """
func.func @f(%a: tensor<?x4xf32>, %x: f32) -> (tensor<?x?xf32>, tensor<?xf32>, tensor<2x4xf32>, tensor<?x4xf32>,
    tensor<?x4xi32>, tensor<?x4xf32>, tensor<?x4xf32>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?x4xf32>
  %padded = tensor.pad %a low[1, %n] high[0, 1] {
  ^bb0(%i: index, %j: index):
    %k = arith.index_cast %j : index to i32
    %p = arith.sitofp %k : i32 to f32
    tensor.yield %p : f32
  } : tensor<?x4xf32> to tensor<?x?xf32>
  %row = tensor.from_elements %x, %x, %x, %x : tensor<1x4xf32>
  %taller = tensor.concat dim(0) %row, %a : (tensor<1x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  %left = tensor.extract_slice %taller[1, 0] [%n, 2] [1, 1] : tensor<?x4xf32> to tensor<?x2xf32>
  %flat = tensor.collapse_shape %left [[0, 1]] : tensor<?x2xf32> into tensor<?xf32>
  %at = arith.constant dense<[[2], [0]]> : tensor<2x1xi32>
  %rows = tensor.gather %a[%at] gather_dims([0]) : (tensor<?x4xf32>, tensor<2x1xi32>) -> tensor<2x4xf32>
  %moved = tensor.scatter %rows into %taller[%at] scatter_dims([0]) unique
      : (tensor<2x4xf32>, tensor<?x4xf32>, tensor<2x1xi32>) -> tensor<?x4xf32>
  %bits = tensor.bitcast %a : tensor<?x4xf32> to tensor<?x4xi32>
  %any = tensor.cast %a : tensor<?x4xf32> to tensor<*xf32>
  %c4 = arith.constant 4 : index
  %shape = tensor.from_elements %n, %c4 : tensor<2xindex>
  %same = tensor.reshape %any(%shape) : (tensor<*xf32>, tensor<2xindex>) -> tensor<?x4xf32>
  %shares = linalg.softmax dimension(1) ins(%same : tensor<?x4xf32>) outs(%a : tensor<?x4xf32>) -> tensor<?x4xf32>
  %e = tensor.empty() : tensor<2x2x2x2xf32>
  %tiles = linalg.pack %a padding_value(%x : f32) inner_dims_pos = [0, 1] inner_tiles = [2, 2]
      into %e : tensor<?x4xf32> -> tensor<2x2x2x2xf32>
  %mixed = linalg.unpack %tiles inner_dims_pos = [1, 0] inner_tiles = [2, 2]
      into %a : tensor<2x2x2x2xf32> -> tensor<?x4xf32>
  return %padded, %flat, %rows, %moved, %bits, %shares, %mixed : tensor<?x?xf32>, tensor<?xf32>, tensor<2x4xf32>,
    tensor<?x4xf32>, tensor<?x4xi32>, tensor<?x4xf32>, tensor<?x4xf32>
}"""


@pytest.mark.parametrize("pipeline", ["to-loops", f"{BOUNDARIES},convert-linalg-to-loops"])
def test_every_tensor_op_becomes_loops(pipeline):
    module, a = mlirlab.parse(TENSOR_OPS), np.random.default_rng(0).standard_normal((3, 4), np.float32)
    lowered = module.apply(pipeline)
    assert not [name for name in lowered.op_counts() if name.startswith(("tensor.", "linalg."))]
    for ours, theirs, expected in zip(
        lowered.run("f", a, 2), runner_results(lowered, "f", a, 2), module.run("f", a, 2)
    ):
        np.testing.assert_allclose(ours, expected, 1e-6)
        np.testing.assert_allclose(theirs, expected, 1e-5)


def test_linalg_on_tensors_is_left_with_a_remark():
    module = mlirlab.parse(MATMUL).apply("convert-linalg-to-loops")
    assert "linalg.matmul" in module.op_counts()
    assert "run one-shot-bufferize first" in module.remarks[0]


def test_all_structured_control_flow_becomes_branches():
    module = mlirlab.parse("""func.func @f(%n: index) -> index {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %sum = scf.parallel (%i, %j) = (%c0, %c1) to (%n, %n) step (%c1, %c1) init (%c1) -> index {
        %term = scf.index_switch %i -> index
        case 2 { scf.yield %j : index }
        case 0 {
          %r = scf.execute_region -> index {
            %small = arith.cmpi ult, %j, %i : index
            cf.cond_br %small, ^bb1, ^bb2
          ^bb1:
            scf.yield %c0 : index
          ^bb2:
            scf.yield %n : index
          }
          scf.yield %r : index
        }
        default { scf.yield %c1 : index }
        scf.reduce(%term : index) {
        ^bb0(%a: index, %b: index):
          %c = arith.addi %a, %b : index
          scf.reduce.return %c : index
        }
      }
      return %sum : index
    }""").apply("convert-scf-to-cf")
    assert not [name for name in module.op_counts() if name.startswith("scf.")]
    assert module.run("f", 4) == 1 + 3 * 4 + 3 + 6 + 3
    mlir_opt(str(module))
