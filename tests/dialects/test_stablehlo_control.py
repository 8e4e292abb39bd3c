"""What StableHLO's loops, conditionals and calls tell passes, compared with what they do when run."""

import itertools

import numpy as np
import pytest

import mlirlab
from mlirlab.api.module import ir_of
from mlirlab.dialects import stablehlo
from mlirlab.ir import CallLike, LoopLike, RegionBranch
from mlirlab.rewrite import constant_of

I8, F = "tensor<i8>", "tensor<f32>"


def first(module, interface):
    return next(op for op in ir_of(module).walk() if isinstance(op, interface))


def counting(start, limit, step, direction="LT", update="add %i, %step"):
    """@main returns how often the body ran."""
    return mlirlab.parse(f"""
        func.func @main() -> {F} {{
          %start = stablehlo.constant dense<{start}> : {I8}
          %zero = stablehlo.constant dense<0.0> : {F}
          %r:2 = stablehlo.while(%count = %zero, %i = %start) : {F}, {I8}
          cond {{
            %limit = stablehlo.constant dense<{limit}> : {I8}
            %goes_on = stablehlo.compare {direction}, %i, %limit : ({I8}, {I8}) -> tensor<i1>
            stablehlo.return %goes_on : tensor<i1>
          }} do {{
            %step = stablehlo.constant dense<{step}> : {I8}
            %one = stablehlo.constant dense<1.0> : {F}
            %next = stablehlo.{update} : {I8}
            %more = stablehlo.add %count, %one : {F}
            stablehlo.return %more, %next : {F}, {I8}
          }}
          return %r#0 : {F}
        }}""")


@pytest.mark.parametrize("update", ["add %i, %step", "add %step, %i"])
def test_a_loop_that_counts_knows_its_trips(update):
    for start, limit, step in itertools.product([-128, 0, 9], [-3, 9, 100], [1, 7]):
        module = counting(start, limit, step, update=update)
        assert first(module, LoopLike).trip_count(constant_of) == module.main() == len(range(start, limit, step))


@pytest.mark.parametrize(
    "loop",
    [
        (0, 127, 5),
        (0, 9, 0),
        (0, 9, -1),
        (0, 9, 1, "LE"),
        (1, 9, 2, "LT", "multiply %i, %step"),
        (1, 9, 2, "LT", "add %i, %i"),
    ],
    ids=["wraps around", "stands still", "goes down", "other test", "other update", "doubles"],
)
def test_any_other_loop_does_not_guess(loop):
    assert first(counting(*loop), LoopLike).trip_count(constant_of) is None


def test_while_carries_each_value_around():
    loop = first(counting(0, 3, 1), LoopLike)
    assert [(str(init), str(inside)) for init, inside, _ in loop.carried()] == [("%zero", "%count"), ("%start", "%i")]
    assert [carried.result for carried in loop.carried()] == loop.results


@pytest.mark.parametrize("index", [-1, 0, 1, 2, 3])
def test_case_can_take_only_the_branch_that_runs(index):
    branches = ", ".join(
        f"{{ %k = stablehlo.constant dense<{k}.0> : {F}\n stablehlo.return %k : {F} }}" for k in range(3)
    )
    module = mlirlab.parse(f"""
        func.func @main() -> {F} {{
          %index = stablehlo.constant dense<{index}> : tensor<i32>
          %r = "stablehlo.case"(%index) ({branches}) : (tensor<i32>) -> {F}
          return %r : {F}
        }}""")
    case, expected = first(module, RegionBranch), index if 0 <= index < 3 else 2
    entries = [edge for edge in case.edges() if edge.source is None]
    assert [edge.target for edge in entries if case.can_take(edge, constant_of)] == [case.regions[expected]]
    assert all(case.can_take(edge, lambda value: None) for edge in entries)
    assert module.main() == module.apply("sccp,canonicalize").main() == expected


def test_scan_is_a_loop_whose_slices_are_not_its_results():
    module = mlirlab.parse(f"""
        func.func @main(%x: tensor<3xf32>, %zero: {F}) -> (tensor<3xf32>, {F}) {{
          %ones, %total = chlo.scan(%x) inits(%zero) dimension = 0 {{
          ^bb0(%term: {F}, %so_far: {F}):
            %one = stablehlo.constant dense<1.0> : {F}
            %sum = stablehlo.add %term, %so_far : {F}
            stablehlo.return %one, %sum : {F}, {F}
          }} : (tensor<3xf32>, {F}) -> (tensor<3xf32>, {F})
          return %ones, %total : tensor<3xf32>, {F}
        }}""")
    scan = first(module, LoopLike)
    assert [tuple(map(str, carried)) for carried in scan.carried()] == [("%zero", "%so_far", "%total")]
    assert scan.trip_count(constant_of) == 3
    ones, total = module.apply("sccp,loop-invariant-code-motion,canonicalize").main(np.float32([1, 2, 4]), 0)
    assert ones.tolist() == [1, 1, 1] and total == 7


def test_a_constant_of_a_static_shape_may_leave_a_branch_as_a_dynamic_one():
    module = mlirlab.parse("""
        func.func @main() -> tensor<?xf32> {
          %x = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf32>
          %true = stablehlo.constant dense<true> : tensor<i1>
          %r = "stablehlo.if"(%true) ({
            stablehlo.return %x : tensor<2xf32>
          }, {
            stablehlo.return %x : tensor<2xf32>
          }) : (tensor<i1>) -> tensor<?xf32>
          return %r : tensor<?xf32>
        }""")
    assert module.apply("sccp,canonicalize").main().tolist() == [1, 2]


def test_a_composite_is_a_call():
    module = mlirlab.parse(stablehlo.Composite.example)
    assert first(module, CallLike).target.sym_name == "double"
    assert module.apply("symbol-dce").main() == 2
    inlined = module.apply("inline")
    assert "stablehlo.composite" not in inlined.op_counts() and inlined.main() == 2


@pytest.mark.parametrize("attributes", ["", "called_computations = 3", "called_computations = [@declared]"])
def test_a_custom_call_without_its_function_says_so(attributes):
    module = mlirlab.parse(f"""
        func.func private @declared()
        func.func @main(%x: {F}) -> {F} {{
          %r = stablehlo.custom_call @stablehlo.dynamic_reduce_window(%x) {{{attributes}}} : ({F}) -> {F}
          return %r : {F}
        }}""")
    with pytest.raises(mlirlab.MLIRError, match="needs called_computations"):
        module.main(1)
