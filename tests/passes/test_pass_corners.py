"""Programs on which a careless rewrite changes the answer."""

import numpy as np
import pytest

import mlirlab
from mlirlab.passes.canonicalize import canonicalize
from mlirlab.rewrite import Journal


def assert_same_answer(text, pipeline, *arguments):
    module = mlirlab.parse(text)
    changed = module.apply(pipeline)
    np.testing.assert_equal(changed.f(*arguments), module.f(*arguments))
    return changed


def test_a_generic_that_yields_a_scalar_is_no_copy():
    text = """func.func @f(%x: f32, %o: tensor<f32>) -> tensor<f32> {
      %r = linalg.generic {indexing_maps = [affine_map<() -> ()>, affine_map<() -> ()>], iterator_types = []}
          ins(%x : f32) outs(%o : tensor<f32>) {
      ^bb0(%a: f32, %b: f32):
        linalg.yield %a : f32
      } -> tensor<f32>
      return %r : tensor<f32>
    }"""
    assert_same_answer(text, "canonicalize", 2.0, 1.0)


@pytest.mark.parametrize("op", ["maxnumf", "minnumf", "maximumf", "minimumf"])
@pytest.mark.parametrize("bits", ["0xFF800000", "0x7F800000", "0x7FC00000", "0.0", "-0.0"])
def test_extremes_with_a_constant_keep_nan_and_the_sign_of_zero(op, bits):
    text = f"""func.func @f(%x: f32) -> (f32, f32) {{
      %c = arith.constant {bits} : f32
      %r = arith.{op} %x, %c : f32
      %s = arith.{op} %c, %x : f32
      return %r, %s : f32, f32
    }}"""
    for x in (np.nan, 0.0, -0.0, np.inf):
        assert_same_answer(text, "cse,canonicalize", x)


def test_cse_tells_the_indices_of_nested_ops_apart():
    text = """func.func @f(%o: tensor<3xindex>) -> tensor<3xindex> {
      %r = linalg.map ins(%o : tensor<3xindex>) outs(%o : tensor<3xindex>) (%x: index, %y: index) {
        %i = linalg.index 0 : index
        %t = linalg.generic {indexing_maps = [affine_map<(j) -> (j)>], iterator_types = ["parallel"]}
            outs(%o : tensor<3xindex>) {
        ^bb0(%b: index):
          %j = linalg.index 0 : index
          linalg.yield %j : index
        } -> tensor<3xindex>
        %c1 = arith.constant 1 : index
        %e = tensor.extract %t[%c1] : tensor<3xindex>
        %s = arith.addi %e, %i : index
        linalg.yield %s : index
      }
      return %r : tensor<3xindex>
    }"""
    assert_same_answer(text, "cse", [0, 0, 0])


@pytest.mark.parametrize(
    "op",
    [
        "math.ctlz %x",
        "math.cttz %x",
        "math.ctpop %x",
        "stablehlo.count_leading_zeros %x",
        "stablehlo.popcnt %x",
        "stablehlo.shift_right_logical %x, %forty",
    ],
)
def test_counting_bits_keeps_a_module_wide(op):
    text = f"""func.func @f(%x: tensor<3xi64>) -> tensor<3xi64> {{
      %forty = stablehlo.constant dense<40> : tensor<3xi64>
      %r = {op} : tensor<3xi64>
      return %r : tensor<3xi64>
    }}"""
    assert "nothing is demoted" in str(assert_same_answer(text, "demote-i64-to-i32", [0, 1, -1]).remarks)


def test_a_unit_loop_stays_if_another_that_stays_shares_an_index_with_it():
    text = """func.func @f(%x: tensor<5x3xf32>, %w: tensor<1x1xf32>, %o: tensor<4xf32>) -> tensor<4xf32> {
      %r = linalg.generic {
          indexing_maps = [affine_map<(i, j, k) -> (i + j, j + k)>, affine_map<(i, j, k) -> (j, k)>,
                           affine_map<(i, j, k) -> (i)>],
          iterator_types = ["parallel", "reduction", "reduction"]}
          ins(%x, %w : tensor<5x3xf32>, tensor<1x1xf32>) outs(%o : tensor<4xf32>) {
      ^bb0(%a: f32, %b: f32, %c: f32):
        %s = arith.addf %a, %c : f32
        linalg.yield %s : f32
      } -> tensor<4xf32>
      return %r : tensor<4xf32>
    }"""
    assert_same_answer(text, "linalg-fold-unit-extent-dims", np.arange(15.0).reshape(5, 3), [[1.0]], np.ones(4))


def test_a_loop_that_may_not_end_is_not_hoisted_from_one_that_may_not_run():
    text = """func.func @f(%n: index, %go: i1, %x: i32) -> i32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> i32 {
        %w = scf.while (%b = %x) : (i32) -> i32 {
          scf.condition(%go) %b : i32
        } do {
        ^bb0(%b: i32):
          scf.yield %b : i32
        }
        scf.yield %w : i32
      }
      return %r : i32
    }"""
    hoisted = str(mlirlab.parse(text).apply("loop-invariant-code-motion"))
    assert hoisted.index("scf.for") < hoisted.index("scf.while")


def chain_of_updates(length):
    type = "tensor<?xf32>"
    ops = (f"%v{k + 1} = linalg.negf ins(%v{k} : {type}) outs(%v{k} : {type}) -> {type}" for k in range(length))
    return f"func.func @f(%v0: {type}) -> {type} {{ {' '.join(ops)} return %v{length} : {type} }}"


def test_a_long_chain_of_updates_becomes_one_dispatch():
    formed = assert_same_answer(chain_of_updates(1201), "form-dispatch-regions", [1.0, 2.0])
    assert formed.op_counts()["flow.dispatch.workgroups"] == 1


def test_the_sizes_of_a_chain_of_updates_resolve_in_linear_work():
    def rewrites(length):
        journal = Journal()
        canonicalize(mlirlab.parse(chain_of_updates(length)).apply("tile{sizes=2}")._root, journal)
        return len(journal.matches)

    assert rewrites(40) <= 5 * rewrites(10)


@pytest.mark.parametrize("pipeline", ["linalg-interchange{order=1,0}", "tile{sizes=2,2 order=1,0}"])
def test_a_buffer_that_an_op_chose_may_be_the_one_that_is_written(pipeline):
    text = """func.func @f(%c: i1, %a: memref<4x4xf32>, %b: memref<4x4xf32>) {
      %either = arith.select %c, %a, %b : memref<4x4xf32>
      linalg.transpose ins(%either : memref<4x4xf32>) outs(%a : memref<4x4xf32>) permutation = [1, 0]
      return
    }"""
    module, answers = mlirlab.parse(text), []
    for program in (module, module.apply(pipeline)):
        answers.append(np.arange(16, dtype=np.float32).reshape(4, 4))
        program.apply("convert-linalg-to-loops").f(True, answers[-1], np.zeros((4, 4), np.float32))
    np.testing.assert_equal(*answers)


@pytest.mark.parametrize("pipeline", ["tile{sizes=1}", "tile{sizes=2,2 fuse=true}", "to-loops", "to-dispatch"])
def test_an_empty_dilated_window_leaves_the_output(pipeline):
    text = """func.func @f(%x: tensor<?xf32>, %w: tensor<?xf32>, %o: tensor<?xf32>) -> tensor<?xf32> {
      %r = linalg.generic {
          indexing_maps = [affine_map<(i, k) -> (i + k * 2)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
          iterator_types = ["parallel", "reduction"]}
          ins(%x, %w : tensor<?xf32>, tensor<?xf32>) outs(%o : tensor<?xf32>) {
      ^bb0(%a: f32, %b: f32, %c: f32):
        linalg.yield %a : f32
      } -> tensor<?xf32>
      return %r : tensor<?xf32>
    }"""
    assert_same_answer(text, pipeline, np.ones(3), np.ones(0), np.arange(3.0))


@pytest.mark.parametrize("step", [1 << 30, (1 << 30) + 1, 3])
def test_unrolling_a_dynamic_step_does_not_overflow(step):
    text = """func.func @f(%n: i32, %step: i32) -> i32 {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %r = scf.for %i = %c0 to %n step %step iter_args(%count = %c0) -> i32 : i32 {
        %next = arith.addi %count, %c1 : i32
        scf.yield %next : i32
      }
      return %r : i32
    }"""
    assert_same_answer(text, "loop-unroll", 20, step)


def test_a_narrow_counter_does_not_wrap_once_its_loop_is_branches():
    text = """func.func @f(%t: tensor<2xi32>) -> i32 {
      %low = arith.constant 0 : i8
      %high = arith.constant 127 : i8
      %step = arith.constant 100 : i8
      %c0 = arith.constant 0 : i32
      %r = scf.for %i = %low to %high step %step iter_args(%sum = %c0) -> i32 : i8 {
        %wide = arith.extsi %i : i8 to i32
        %next = arith.addi %sum, %wide : i32
        %ok = arith.cmpi sge, %i, %low : i8
        cf.assert %ok, "wrapped"
        scf.yield %next : i32
      }
      return %r : i32
    }"""
    assert_same_answer(text, "convert-scf-to-cf", [0, 0])


def test_a_generated_tensor_keeps_the_index_of_the_loop_around_it():
    text = """func.func @f(%o: tensor<3xindex>) -> tensor<3xindex> {
      %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          outs(%o : tensor<3xindex>) {
      ^bb0(%b: index):
        %g = tensor.generate {
        ^bb0(%k: index):
          %i = linalg.index 0 : index
          tensor.yield %i : index
        } : tensor<2xindex>
        %c1 = arith.constant 1 : index
        %e = tensor.extract %g[%c1] : tensor<2xindex>
        linalg.yield %e : index
      } -> tensor<3xindex>
      return %r : tensor<3xindex>
    }"""
    assert_same_answer(text, "to-loops", [0, 0, 0])


@pytest.mark.parametrize(
    "op, type, reason",
    [
        ("softmax dimension(0)", "tensor<?xf32>", "not static"),
        ("exp", "tensor<f32>", "no loop"),
        ("exp", "tensor<0xf32>", "no iterations"),
    ],
)
def test_vectorize_says_why_it_leaves_an_op(op, type, reason):
    module = mlirlab.parse(f"""func.func @f(%x: {type}) -> {type} {{
      %r = linalg.{op} ins(%x : {type}) outs(%x : {type}) -> {type}
      return %r : {type}
    }}""")
    assert reason in str(module.apply("vectorize").remarks)
