"""The two HLO legalizations as conversions. Their numbers are tested in dialects/test_stablehlo.py."""

import numpy as np
import pytest

import mlirlab
from mlirlab.api.module import ir_of
from mlirlab.dialects import chlo, func
from mlirlab.extend import (
    PURE,
    Decline,
    Dialect,
    Op,
    Operand,
    Result,
    TensorType,
    compiler_pass,
    conversion_pattern,
    legalize_to_linalg,
    stablehlo,
)
from mlirlab.ir.examples import example_program
from mlirlab.ir.registry import all_ops
from mlirlab.rewrite import Builder, Journal

T = "tensor<3xf32>"
X = np.float32([-1, 0.5, 2])
HLO = ("stablehlo", "mhlo", "chlo", "sdy")


def main(*lines, result=T):
    body = "\n".join(lines)
    return mlirlab.parse(f"func.func @main(%x: {T}) -> {result} {{\n{body}\nreturn %r : {result}\n}}")


@pytest.mark.parametrize(
    ("module", "name", "reason"),
    [
        (f"%r = stablehlo.custom_call @mine(%x) : ({T}) -> {T}", "custom_call", "the code that it calls is not in"),
        (f"%r = chlo.erf %x : {T} -> {T}", "chlo.erf", "run chlo-legalize-to-stablehlo first"),
        (f'%r = "stablehlo.all_reduce"(%x) : ({T}) -> {T}', "all_reduce", "no pattern convert"),
    ],
)
def test_an_op_that_is_left_is_a_remark_or_an_error(module, name, reason):
    (remark,) = main(module).apply("stablehlo-legalize-to-linalg").remarks
    assert remark.count("line 2") == 1 and name in remark and reason in remark
    with pytest.raises(mlirlab.MLIRError, match=name) as raised:
        main(module).apply("stablehlo-legalize-to-linalg{full=true}")
    assert raised.value.location.line == 2 and reason in str(raised.value)


def test_a_failure_names_each_pattern_that_declined():
    module = main("%r = stablehlo.abs %x : (tensor<3xf32>) -> tensor<*xf32>", result="tensor<*xf32>")
    with pytest.raises(mlirlab.MLIRError, match=r"lower_elementwise declined: tensor<\*xf32> is not a ranked"):
        module.apply("stablehlo-legalize-to-linalg{full=true}")


def test_what_dies_is_not_reported():
    pair = f"tuple<{T}, {T}>"
    module = main(
        f"%unused = stablehlo.custom_call @mine(%x) : ({T}) -> {T}",
        f"%y = stablehlo.negate %x : {T}",
        f"%pair = stablehlo.tuple %x, %y : {pair}",
        f"%same = stablehlo.optimization_barrier %pair : {pair}",
        f"%r = stablehlo.get_tuple_element %same[1] : ({pair}) -> {T}",
    )
    lowered = module.apply("stablehlo-legalize-to-linalg{full=true}")
    assert "stablehlo" not in str(lowered) and not lowered.remarks
    np.testing.assert_array_equal(lowered.main(X), -X)


def test_a_function_may_end_with_the_return_of_stablehlo():
    module = mlirlab.parse(f"func.func @main(%x: {T}) -> {T} {{ stablehlo.return %x : {T} }}")
    assert "stablehlo" not in str(module.apply("stablehlo-legalize-to-linalg{full=true}"))


def test_every_op_is_lowered_or_says_why_not():
    """Its example is run through the pass with each result kept alive."""
    classes = {cls for cls in all_ops().values() if cls.name.partition(".")[0] in HLO}
    left = {}
    for cls in classes:
        module = mlirlab.parse(example_program(cls))
        function = ir_of(module).regions[0].entry.last
        results = [result for op in function.body.entry for result in op.results]
        Builder.before(function.body.entry.terminator).op(func.Return, results)
        function.body.entry.terminator.erase()
        function.change_signature(results=[result.type for result in results])
        for remark in module.apply("chlo-legalize-to-stablehlo,stablehlo-legalize-to-linalg").remarks:
            left[cls.name] = remark
    assert len(classes) > 140 and not [remark for remark in left.values() if "no pattern" in remark]
    without_lowering = "rng rng_bit_generator tuple get_tuple_element after_all add_dependency ragged_dot"
    assert {name.partition(".")[2] for name in left} == set(without_lowering.split())


def test_each_new_op_has_the_location_of_the_op_in_the_model():
    module = mlirlab.parse(f"""
        #erf = loc("model.py":7:3)
        func.func @main(%x: {T}, %zero: tensor<f32>) -> tensor<f32> {{
          %y = chlo.erf %x : {T} -> {T} loc(#erf)
          %r = stablehlo.reduce(%y init: %zero) applies stablehlo.add across dimensions = [0]
            : ({T}, tensor<f32>) -> tensor<f32> loc("model.py":8:5)
          return %r : tensor<f32> loc("model.py":9:1)
        }}""")
    lines = module.apply("to-linalg").to_text(locations=True).splitlines()
    origins = {
        name: {line.rpartition("loc(")[2] for line in lines if name in line}
        for name in ("math.exp", "linalg.fill", "linalg.yield")
    }
    erf, reduce = '"model.py":7:3)', '"model.py":8:5)'
    assert origins == {"math.exp": {erf}, "linalg.fill": {reduce}, "linalg.yield": {erf, reduce}}


activations = Dialect("activations")


@activations.op("silu", PURE)
class Silu(Op):
    syntax = "$input attr-dict : type($input)"
    input: Operand[TensorType]
    result: Result[TensorType]

    def infer(self):
        return self.input.type


@conversion_pattern
def expand_silu(op: Silu, build):
    if not op.input.type.is_static:
        raise Decline("only static shapes, for now")
    return build(stablehlo.Mul, op.input, build(stablehlo.Logistic, op.input))


@conversion_pattern
def expand_my_call(op: stablehlo.CustomCall, build):
    return build(stablehlo.Neg, op.inputs[0]) if op.call_target_name == "my_negate" else None


@conversion_pattern
def expand_my_composite(op: stablehlo.Composite, build):
    return build(stablehlo.Mul, op.arguments[0], op.arguments[0]) if op.composite_name == "my.square" else None


@compiler_pass("activations-to-linalg")
def activations_to_linalg(module, journal):
    legalize_to_linalg(module, journal, [expand_silu, expand_my_call, expand_my_composite], full=True)


def test_a_users_patterns_join_ours():
    module = main(f"%y = activations.silu %x : {T}", f"%r = stablehlo.custom_call @my_negate(%y) : ({T}) -> {T}")
    lowered = module.apply("activations-to-linalg")
    assert "stablehlo" not in str(lowered) and lowered.op_counts()["linalg.generic"] == 3
    np.testing.assert_allclose(lowered.main(X), -X / (1 + np.exp(-X)), 1e-6)


@pytest.mark.parametrize(("name", "calls"), [("my.square", 0), ("my.other", 1)])
def test_a_users_pattern_goes_before_ours(name, calls):
    module = mlirlab.parse(stablehlo.Composite.example.replace("my.double", name))
    assert module.apply("activations-to-linalg").op_counts()["func.call"] == calls


def test_a_users_pattern_is_heard_when_it_declines():
    with pytest.raises(mlirlab.MLIRError, match="expand_silu declined: only static shapes"):
        mlirlab.parse(str(main(f"%r = activations.silu %x : {T}")).replace("3x", "?x")).apply("activations-to-linalg")


def test_a_plain_function_is_no_pattern():
    with pytest.raises(mlirlab.MLIRError, match="expected a pattern"):
        legalize_to_linalg(ir_of(main(f"%r = stablehlo.abs %x : {T}")), Journal(), [print])


def test_the_chlo_pass_can_insist_too():
    example = example_program(chlo.RaggedDot).replace("main()", "main() -> tensor<2x1xf32>")
    module = mlirlab.parse(example.replace("  return", "  return %r : tensor<2x1xf32>"))
    with pytest.raises(mlirlab.MLIRError, match="keep_ragged_dot declined"):
        module.apply("chlo-legalize-to-stablehlo{full=true}")
