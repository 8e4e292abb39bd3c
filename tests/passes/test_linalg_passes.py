"""What the linalg passes and the fusion plan decide. test_random_pipelines.py checks their answers more widely."""

import numpy as np
import pytest

import mlirlab
from mlirlab.analysis.fusion import Cost, plan_fusion
from mlirlab.api.module import ir_of

T, ROW = "tensor<4x6xf32>", "tensor<4xf32>"
X = np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32)
FUSE = "linalg-fuse-elementwise-ops"


def function_of(*lines, result=T):
    body = "\n".join(lines)
    return mlirlab.parse(f"""
        func.func @main(%x: {T}) -> {result} {{
          %empty = tensor.empty() : {T}
          {body}
          return %r : {result}
        }}""")


def unary(result, name, source, type=T):
    return f"{result} = linalg.{name} ins({source} : {type}) outs({source} : {type}) -> {type}"


def add(result, lhs, rhs):
    return f"{result} = linalg.add ins({lhs}, {rhs} : {T}, {T}) outs(%empty : {T}) -> {T}"


def row_sums(result, source):
    return f"""
        {result}_zeros = arith.constant dense<0.0> : {ROW}
        {result} = linalg.reduce {{ arith.addf }} ins({source} : {T}) outs({result}_zeros : {ROW}) dimensions = [1]"""


def applied(module, pipeline):
    after = module.apply(pipeline)
    np.testing.assert_array_equal(after.main(X), module.main(X))
    return after


def group_names(module):
    return [[op.name.removeprefix("linalg.") for op in group] for group in plan_fusion(module._root).groups]


def test_a_diamond_is_one_kernel_that_computes_its_top_once():
    module = function_of(unary("%a", "exp", "%x"), unary("%b", "sqrt", "%a"), add("%r", "%a", "%b"))
    text, plan = str(module), plan_fusion(module._root)
    assert str(module) == text
    assert group_names(module) == [["exp", "sqrt", "add"]]
    assert (plan.before, plan.after, plan.unfused) == (Cost(3, 192, 0), Cost(1, 0, 0), [])
    counts = applied(module, FUSE).op_counts()
    assert (counts["linalg.generic"], counts["math.exp"]) == (1, 1)


def test_a_reduction_takes_its_producer_and_ends_the_kernel():
    module = function_of(unary("%a", "exp", "%x"), row_sums("%s", "%a"), unary("%r", "log", "%s", ROW), result=ROW)
    assert group_names(module) == [["exp", "reduce"], ["log"]]
    (edge,) = plan_fusion(module._root).unfused
    assert (edge.producer.name, edge.consumer.name) == ("linalg.reduce", "linalg.log")
    assert "is a reduction" in edge.reason
    assert edge.reason in applied(module, FUSE).remarks[0]


def test_a_result_that_a_later_kernel_needs_becomes_a_second_output():
    module = function_of(
        unary("%a", "exp", "%x"),
        unary("%b", "sqrt", "%a"),
        row_sums("%s", "%b"),
        f"%wide = linalg.broadcast ins(%s : {ROW}) outs(%empty : {T}) dimensions = [1]",
        add("%c", "%wide", "%b"),
        add("%r", "%c", "%a"),
    )
    assert group_names(module) == [["exp", "sqrt"], ["reduce"], ["broadcast", "add", "add"]]
    assert applied(module, FUSE).op_counts()["math.exp"] == 1


@pytest.mark.parametrize(("shape", "kernels"), [("2x2x6", 1), ("2x12", 1), ("8x3", 1), ("6x4", 2)])
def test_fusion_follows_reshapes_that_loops_can(shape, kernels):
    type, sizes = f"tensor<{shape}xf32>", list(map(int, shape.split("x")))
    groups = [list(range(len(sizes)))]
    module = function_of(
        unary("%a", "exp", "%x"),
        f"%flat = tensor.collapse_shape %a [[0, 1]] : {T} into tensor<24xf32>",
        f"%b = tensor.expand_shape %flat {groups} output_shape {sizes} : tensor<24xf32> into {type}",
        unary("%r", "sqrt", "%b", type),
        result=type,
    )
    assert len(group_names(module)) == kernels
    assert applied(module, f"{FUSE},linalg-generalize-named-ops").op_counts()["linalg.generic"] == kernels


def test_a_long_chain_fuses_without_recursion():
    steps = [unary(f"%v{k + 1}", "negf", f"%v{k}") for k in range(1200)]
    module = function_of(unary("%v0", "abs", "%x"), *steps, unary("%r", "exp", "%v1200"))
    assert applied(module, FUSE).op_counts()["linalg.generic"] == 1


def test_ops_on_tensors_become_generics():
    module = function_of(
        "%yes = arith.constant true", f"%e = math.exp %x : {T}", f"%r = arith.select %yes, %e, %x : {T}"
    )
    assert applied(module, "convert-elementwise-to-linalg").op_counts()["linalg.generic"] == 2


def test_unit_dimensions_leave_the_maps():
    type = "tensor<1x4x6x1xf32>"
    expand = f"%a = tensor.expand_shape %x [[0, 1], [2, 3]] output_shape [1, 4, 6, 1] : {T} into {type}"
    module = function_of(expand, unary("%r", "exp", "%a", type), result=type)
    text = str(applied(module, "linalg-generalize-named-ops,linalg-fold-unit-extent-dims"))
    assert f"ins(%x : {T})" in text and "d2" not in text


def test_interchange_permutes_the_maps():
    module = function_of(row_sums("%r", "%x"), result=ROW)
    text = str(applied(module, "linalg-interchange{order=1,0}"))
    assert "(d0, d1) -> (d1, d0)" in text and '["reduction", "parallel"]' in text


@pytest.mark.parametrize(("flags", "is_reordered"), [("", False), ("{fastmath = #arith.fastmath<reassoc>}", True)])
def test_interchange_reorders_a_float_sum_only_where_that_is_allowed(flags, is_reordered):
    module = function_of(
        "%zero = arith.constant dense<0.0> : tensor<f32>",
        f"%r = linalg.reduce {{ arith.addf {flags} }} ins(%x : {T}) outs(%zero : tensor<f32>) dimensions = [0, 1]",
        result="tensor<f32>",
    )
    after = module.apply("linalg-interchange{order=1,0}")
    assert ("linalg.generic" in after.op_counts(), bool(after.remarks)) == (is_reordered, not is_reordered)


def test_interchange_needs_a_permutation():
    with pytest.raises(mlirlab.MLIRError, match="each loop once"):
        function_of(unary("%r", "exp", "%x")).apply("linalg-interchange{order=1,1}")


@pytest.mark.parametrize(
    "pipeline", ["cse", "linalg-generalize-named-ops", "linalg-interchange{order=1,0}", "tile{sizes=2,2}"]
)
def test_a_memref_of_vectors_is_filled_and_computed_on(pipeline):
    vectors = "memref<3x5xvector<2xf32>>"
    module = mlirlab.parse(f"""func.func @f(%v: vector<2xf32>, %i: index, %j: index) -> vector<2xf32> {{
      %m = memref.alloc() : {vectors}
      linalg.fill ins(%v : vector<2xf32>) outs(%m : {vectors})
      linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}}
          outs(%m : {vectors}) {{
      ^bb0(%old: vector<2xf32>):
        %column = linalg.index 1 : index
        %whole = arith.index_cast %column : index to i32
        %number = arith.sitofp %whole : i32 to f32
        %factor = vector.broadcast %number : f32 to vector<2xf32>
        %new = arith.mulf %old, %factor : vector<2xf32>
        linalg.yield %new : vector<2xf32>
      }}
      %r = memref.load %m[%i, %j] : {vectors}
      return %r : vector<2xf32>
    }}""").apply(pipeline)
    assert module.f([1, 2], 2, 4).tolist() == [4, 8] and module.f([1, 2], 1, 3).tolist() == [3, 6]


LOCATED = """func.func @f(%x: tensor<1x7xf32>, %w: tensor<7x7xf32>, %bound: f64, %seed: i32) -> tensor<1x7xf32> {
  %noise = linalg.fill_rng_2d ins(%bound, %bound, %seed : f64, f64, i32)
      outs(%x : tensor<1x7xf32>) -> tensor<1x7xf32> loc("noise")
  %e = linalg.exp ins(%noise : tensor<1x7xf32>) outs(%x : tensor<1x7xf32>) -> tensor<1x7xf32> loc("exp")
  %s = linalg.softmax dimension(1) ins(%e : tensor<1x7xf32>) outs(%x : tensor<1x7xf32>) -> tensor<1x7xf32> loc("shares")
  %p = linalg.matmul ins(%s, %w : tensor<1x7xf32>, tensor<7x7xf32>)
      outs(%x : tensor<1x7xf32>) -> tensor<1x7xf32> loc("product")
  return %p : tensor<1x7xf32> loc("end")
}"""


@pytest.mark.parametrize(
    "pipeline",
    [
        "tile{sizes=1,3,2}",
        "tile{sizes=1 fuse=true forall=true}",
        "vectorize",
        "linalg-fuse-elementwise-ops",
        "linalg-generalize-named-ops,linalg-fold-unit-extent-dims",
        "linalg-interchange{order=1,0}",
    ],
)
def test_new_ops_keep_the_location_in_the_model(pipeline):
    (function,) = ir_of(mlirlab.parse(LOCATED).apply(pipeline)).body.entry
    ops = list(function.body.walk())
    assert all(op.location and op.location.origin for op in ops)
    assert {op.location.origin for op in ops if op.name == "arith.muli"} == {'"noise"'}
    assert {op.location.origin for op in ops if op.name == "math.exp"} <= {'"exp"', '"shares"'}
