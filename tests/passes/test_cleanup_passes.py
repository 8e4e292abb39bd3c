"""canonicalize, cse, inline, symbol-dce, loop-invariant-code-motion, the demotions, and the pipeline syntax."""

import numpy as np
import pytest

import mlirlab
from mlirlab.ir.examples import example_program
from mlirlab.ir.registry import all_ops
from mlirlab.runtime.random_inputs import random_arguments


def function(signature, body):
    return mlirlab.parse(f"func.func @f{signature} {{\n{body}\n}}")


def names(module):
    return set(module.op_counts()) - {"builtin.module", "func.func", "func.return"}


def test_constants_fold_with_wraparound():
    module = function(
        "() -> i8",
        """%a = arith.constant 100 : i8
        %b = arith.addi %a, %a : i8
        return %b : i8""",
    ).apply("canonicalize")
    assert "arith.constant -56 : i8" in str(module) and names(module) == {"arith.constant"}


@pytest.mark.parametrize(
    "op, constant, folds",
    [
        ("addf", "0.0", False),
        ("addf", "-0.0", True),
        ("subf", "0.0", True),
        ("mulf", "1.0", True),
        ("mulf", "0.0", False),
    ],
)
def test_only_exact_float_identities_apply(op, constant, folds):
    module = function(
        "(%x: f32) -> f32",
        f"""%c = arith.constant {constant} : f32
        %y = arith.{op} %x, %c : f32
        return %y : f32""",
    )
    simpler = module.apply("canonicalize")
    assert (f"arith.{op}" not in names(simpler)) == folds
    for x in (-0.0, 0.0, np.inf, np.nan):
        assert simpler.f(x).tobytes() == module.f(x).tobytes()


def test_division_by_zero_is_left_to_fail_when_reached():
    module = function(
        "() -> i32",
        """%zero = arith.constant 0 : i32
        %q = arith.divsi %zero, %zero : i32
        return %q : i32""",
    ).apply("canonicalize")
    with pytest.raises(mlirlab.MLIRError, match="by zero"):
        module.f()


def test_dim_is_resolved_so_that_the_tensor_can_die():
    module = function(
        "(%n: index, %v: f32) -> index",
        """%c0 = arith.constant 0 : index
        %e = tensor.empty(%n) : tensor<?xf32>
        %t = linalg.fill ins(%v : f32) outs(%e : tensor<?xf32>) -> tensor<?xf32>
        %d = tensor.dim %t, %c0 : tensor<?xf32>
        return %d : index""",
    ).apply("canonicalize")
    assert names(module) == set() and module.f(7, 0.0) == 7


def test_dead_and_redundant_block_arguments_go():
    module = function(
        "(%n: i32, %step: i32) -> i32",
        """%zero = arith.constant 0 : i32
        cf.br ^loop(%zero, %step, %zero : i32, i32, i32)
      ^loop(%i: i32, %same: i32, %unread: i32):
        %next = arith.addi %i, %same : i32
        %junk = arith.muli %unread, %next : i32
        %more = arith.cmpi slt, %next, %n : i32
        cf.cond_br %more, ^loop(%next, %same, %junk : i32, i32, i32), ^done
      ^done:
        return %next : i32""",
    ).apply("canonicalize")
    assert "^loop(%i: i32):" in str(module) and "arith.muli" not in names(module)
    assert module.f(10, 4) == 12


def test_idle_loop_arguments_go():
    module = function(
        "(%n: index, %k: index) -> index",
        """%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %r:3 = scf.for %i = %c0 to %n step %c1
            iter_args(%sum = %c0, %same = %k, %unread = %c1) -> (index, index, index) {
          %next = arith.addi %sum, %same : index
          %junk = arith.muli %unread, %i : index
          scf.yield %next, %same, %junk : index, index, index
        }
        return %r#0 : index""",
    ).apply("canonicalize")
    assert "iter_args(%sum = %c0) -> (index)" in str(module) and module.f(3, 5) == 15


def test_cse_reuses_a_load_only_until_a_store():
    module = function(
        "(%m: memref<i32>) -> i32",
        """%a = memref.load %m[] : memref<i32>
        %b = memref.load %m[] : memref<i32>
        %s = arith.addi %a, %b : i32
        memref.store %s, %m[] : memref<i32>
        %c = memref.load %m[] : memref<i32>
        return %c : i32""",
    ).apply("cse")
    assert module.op_counts()["memref.load"] == 2 and module.f(np.array(4, np.int32)) == 8


BRANCHING_CALLEE = """
func.func private @magnitude(%n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %negative = arith.cmpi slt, %n, %zero : i32
  cf.cond_br %negative, ^flip, ^keep
^flip:
  %flipped = arith.subi %zero, %n : i32
  return %flipped : i32
^keep:
  return %n : i32
}
func.func private @unused() { return }
func.func @f(%n: i32, %inner: i1) -> i32 {
  %a = call @magnitude(%n) : (i32) -> i32
  %r = scf.if %inner -> i32 {
    %b = func.call @magnitude(%n) : (i32) -> i32
    %c = arith.addi %a, %b : i32
    scf.yield %c : i32
  } else {
    scf.yield %a : i32
  }
  return %r : i32
}"""


def test_inline_handles_callees_with_several_blocks():
    module = mlirlab.parse(str(mlirlab.parse(BRANCHING_CALLEE).apply("inline")))
    assert "func.call" not in names(module) and "@magnitude" not in str(module)
    assert [module.f(n, inner) for n in (-3, 5) for inner in (False, True)] == [3, 6, 5, 10]


def test_symbol_dce_keeps_what_is_reached():
    text = str(mlirlab.parse(BRANCHING_CALLEE).apply("symbol-dce"))
    assert "@unused" not in text and "private @magnitude" in text


def test_recursion_is_left_with_a_remark():
    module = function("(%n: i32) -> i32", "%r = call @f(%n) : (i32) -> i32\nreturn %r : i32").apply("inline")
    assert "func.call" in names(module) and "recursive" in module.remarks[0]


def test_invariants_are_hoisted_unless_they_might_fail():
    module = function(
        "(%n: index, %a: index, %b: index) -> index",
        """%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> index {
          %p = arith.muli %a, %a : index
          %q = arith.divsi %p, %b : index
          %next = arith.addi %sum, %q : index
          scf.yield %next : index
        }
        return %r : index""",
    ).apply("loop-invariant-code-motion")
    text = str(module)
    assert text.index("arith.muli") < text.index("scf.for") < text.index("arith.divsi")
    assert module.f(0, 3, 0) == 0 and module.f(2, 4, 2) == 16


def test_demotion_narrows_signatures_constants_and_casts():
    module = function(
        "(%x: tensor<2xi32>) -> (tensor<2xi64>, tensor<2xf64>)",
        """%c = arith.constant dense<[1, 2]> : tensor<2xi64>
        %wide = arith.extsi %x : tensor<2xi32> to tensor<2xi64>
        %sum = arith.addi %wide, %c : tensor<2xi64>
        %real = arith.sitofp %sum : tensor<2xi64> to tensor<2xf64>
        return %sum, %real : tensor<2xi64>, tensor<2xf64>""",
    ).apply("demote-i64-to-i32,demote-f64-to-f32")
    integers, reals = module.f([10, 20])
    assert "64" not in str(module)
    assert (integers.dtype, reals.dtype, reals.tolist()) == (np.int32, np.float32, [11, 22])


def test_a_bitcast_stops_demotion_with_a_remark():
    module = function("(%x: f64) -> i64", "%b = arith.bitcast %x : f64 to i64\nreturn %b : i64")
    demoted = module.apply("demote-i64-to-i32")
    assert str(demoted) == str(module) and "arith.bitcast" in demoted.remarks[0]


def test_every_op_example_survives_the_cleanup_passes():
    for cls in set(all_ops().values()):
        module = mlirlab.parse(example_program(cls))
        cleaned = module.apply("inline,loop-invariant-code-motion,cse,canonicalize,symbol-dce")
        results = (m.run("main", *random_arguments(m._function("main"))) for m in (cleaned, module))
        np.testing.assert_equal(*results, cls.name)


@pytest.mark.parametrize(
    "pipeline", ["builtin.module(func.func(canonicalize, cse))", "--canonicalize --cse", " canonicalize{},cse "]
)
def test_pipeline_spellings(pipeline):
    assert [step.pass_name for step in mlirlab.parse(BRANCHING_CALLEE).trace(pipeline)][1:] == ["canonicalize", "cse"]


@pytest.mark.parametrize(
    "pipeline, message",
    [
        ("canonicalise", "did you mean canonicalize"),
        ("tile{size=4}", "did you mean sizes"),
        ("tile{sizes=four}", "expected a list"),
        ("tile(sizes=4)", "options go in braces"),
        ("tile{sizes=4", "never closed"),
        ("func.func(cse", "never closed"),
    ],
)
def test_pipeline_mistakes(pipeline, message):
    with pytest.raises(mlirlab.MLIRError, match=message) as caught:
        mlirlab.parse(BRANCHING_CALLEE).apply(pipeline)
    assert caught.value.line == 1


@pytest.mark.parametrize("lower, upper, step, stays", [(0, 1, 1, False), (8, 10, 4, False), (0, 4, 4, True)])
def test_a_loop_that_runs_once_is_unwrapped_unless_it_is_a_whole_tile(lower, upper, step, stays):
    module = function(
        "(%x: index) -> index",
        f"""%lower = arith.constant {lower} : index
        %upper = arith.constant {upper} : index
        %step = arith.constant {step} : index
        %r = scf.for %i = %lower to %upper step %step iter_args(%sum = %x) -> index {{
          %next = arith.addi %sum, %i : index
          scf.yield %next : index
        }}
        return %r : index""",
    ).apply("canonicalize")
    assert ("scf.for" in names(module)) == stays and module.f(5) == 5 + lower
