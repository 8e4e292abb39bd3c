"""The general passes treat a user's op as they treat ours, if it has the trait or the interface."""

import numpy as np
import pytest

from mlirlab.extend import (
    CONSTANT,
    ELEMENTWISE,
    PURE,
    CallLike,
    Dialect,
    Float,
    Foldable,
    FunctionDefinition,
    LoopLike,
    Op,
    Operand,
    Region,
    Result,
    Results,
    Yielding,
    parse,
)

mine = Dialect("mine", cast="mine.cast")
bare = Dialect("bare", constant=None)


class Unary(Op):
    traits = PURE
    operand: Operand
    result: Result


@mine.op("triple", ELEMENTWISE)
class Triple(Unary):
    def semantics(self):
        return lambda x: x * np.int64(3)  # wider than its result


@bare.op("triple")
class BareTriple(Triple):
    pass


@mine.op("sums")
class Sums(Unary):
    def semantics(self):
        return lambda x: np.cumsum(x)


@mine.op("number", PURE | CONSTANT)
class Number(Op):
    number: Float
    result: Result

    def semantics(self):
        return lambda: self.number


@mine.op("cast")
class Cast(Unary, Foldable):
    def fold(self, splat_of):
        return self.operand if self.operand.type == self.result.type else None


@mine.op("end")
class End(Yielding):
    pass


@mine.op("func")
class Func(FunctionDefinition):
    terminator = End


@mine.op("call")
class Call(CallLike):
    outputs: Results


@bare.op("call")
class BareCall(Call):
    pass


@mine.op("forever")
class Forever(LoopLike):
    terminator = End
    body: Region


def applied_to_constant(name, literal, type, result_type=None):
    result_type = result_type or type
    return parse(f"""
        func.func @f() -> {result_type} {{
          %c = arith.constant {literal} : {type}
          %r = "{name}"(%c) : ({type}) -> {result_type}
          return %r : {result_type}
        }}""").apply("canonicalize")


@pytest.mark.parametrize(
    "name, literal, type, folded",
    [
        ("mine.triple", "100", "i8", "44"),
        ("mine.triple", "3", "i4", "-7"),
        ("mine.triple", "0.5", "f16", "1.500000e+00"),
        ("mine.triple", "dense<100>", "tensor<1000xi8>", "dense<44>"),
        ("mine.triple", "dense<[1, 3]>", "tensor<2xi4>", "dense<[3, -7]>"),
        ("mine.sums", "dense<100>", "tensor<2xi8>", "dense<[100, -56]>"),
    ],
)
def test_a_pure_op_folds_to_a_constant_of_its_result_type(name, literal, type, folded):
    text = str(applied_to_constant(name, literal, type))
    assert f"arith.constant {folded} : {type}" in text and name not in text


@pytest.mark.parametrize(
    "name, result_type",
    [
        ("bare.triple", "tensor<2xi8>"),
        ("mine.triple", "tensor<?xi8>"),
        ("mine.triple", "tensor<*xi8>"),
        ("mine.sums", "tensor<3xi8>"),
    ],
)
def test_what_does_not_fold(name, result_type):
    assert name in applied_to_constant(name, "dense<[1, 2]>", "tensor<2xi8>", result_type).op_counts()


def test_a_users_constant_is_a_constant_and_a_foldable_op_is_asked():
    module = parse("""
        func.func @f(%x: f32) -> f32 {
          %one = "mine.number"() {number = 1.0 : f64} : () -> f32
          %same = "mine.cast"(%x) : (f32) -> f32
          %r = arith.mulf %same, %one : f32
          return %r : f32
        }""")
    assert "return %x" in str(module.apply("canonicalize"))


CALL = """
    mine.func private @g(%x: tensor<?xf32>) -> tensor<?xf32> {
      BODY
      mine.end %x : tensor<?xf32>
    }
    mine.func @f(%x: tensor<2xf32>) -> tensor<*xf32> {
      %r = "mine.call"(%x) {callee = @g} : (tensor<2xf32>) -> tensor<*xf32>
      mine.end %r : tensor<*xf32>
    }"""


@pytest.mark.parametrize("body", ["", "cf.br ^next\n^next:"])
def test_inlining_casts_arguments_and_results(body):
    counts = parse(CALL.replace("BODY", body)).apply("inline").op_counts()
    assert (counts["mine.func"], counts["mine.cast"]) == (1, 2) and "mine.call" not in counts


def test_without_a_cast_the_call_stays_with_a_remark():
    module = parse(CALL.replace("BODY", "").replace("mine.call", "bare.call")).apply("inline")
    assert "bare.call" in module.op_counts() and "names no cast" in module.remarks[0]


@pytest.mark.parametrize("pipeline, products", [("cse", 1), ("loop-invariant-code-motion", 2)])
def test_passes_see_into_a_users_loop(pipeline, products):
    module = parse("""
        func.func @f(%x: f32) -> f32 {
          %outer = arith.mulf %x, %x : f32
          "mine.forever"() ({
            %inner = arith.mulf %x, %x : f32
            vector.print %inner : f32
            mine.end
          }) : () -> ()
          return %outer : f32
        }""")
    before, inside = str(module.apply(pipeline)).split("mine.forever")
    assert before.count("arith.mulf") == products and "arith.mulf" not in inside
