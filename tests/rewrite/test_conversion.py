"""The conversion driver, on a lowering that turns i8 into i32 and wraps by hand."""

import numpy as np
import pytest

import mlirlab
from mlirlab.extend import (
    ConversionTarget,
    Decline,
    IntegerType,
    MLIRError,
    Op,
    TypeConverter,
    apply_conversion,
    arith,
    compiler_pass,
    conversion_pattern,
    convert_signatures,
    i32,
    scf,
    walk,
)

i8 = IntegerType(8)

PROGRAM = """
func.func private @triple(%x: i8) -> i8 {
  %three = arith.constant 3 : i8
  %y = arith.muli %x, %three : i8
  return %y : i8
}
func.func @main(%x: i8, %n: index, %flag: i1) -> i8 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%partial = %x) -> i8 {
    %tripled = func.call @triple(%partial) : (i8) -> i8
    %next = arith.addi %tripled, %x : i8
    scf.yield %next : i8
  }
  cf.cond_br %flag, ^later, ^done(%sum : i8)
^done(%result: i8):
  return %result : i8
^use:
  %twice = arith.addi %late, %late : i8
  cf.br ^done(%twice : i8)
^later:
  %late = arith.xori %sum, %x : i8
  cf.br ^use
}"""


def widen(type):
    return i32 if type == i8 else None


def resize(build, value, type):
    return build(arith.ExtSI if type == i32 else arith.TruncI, value, type=type)


@conversion_pattern
def widen_constant(op: arith.Constant, build):
    return arith.constant(build, op.value.value, i32)


@conversion_pattern
def widen_arithmetic(op: arith.AddI | arith.MulI | arith.XOrI, build):
    wide = build(type(op), build.converted(op.lhs), build.converted(op.rhs))
    spare_bits = arith.constant(build, 24, i32)
    return build(arith.ShRSI, build(arith.ShLI, wide, spare_bits), spare_bits)


def converted(target_of, patterns, cast=None, required=True):
    @compiler_pass("widen")
    def run(module, journal):
        types = TypeConverter(widen, cast=cast)
        apply_conversion(module, target_of(types), patterns, journal, types=types, required=required)

    return mlirlab.parse(PROGRAM).apply("widen")


def everything(types):
    return ConversionTarget(legal_if={Op: types.is_legal})


def assert_same_answers(module):
    for x, n, flag in [(100, 5, True), (-77, 3, False), (5, 0, True)]:
        total = x
        for _ in range(n):
            total = total * 3 + x
        expected = np.int64((total ^ x) * 2 if flag else total).astype(np.int8)
        assert mlirlab.parse(str(module)).main(x, n, flag) == expected


def test_signatures_regions_and_branches_convert_and_no_cast_is_left():
    module = converted(everything, [widen_constant, widen_arithmetic, convert_signatures])
    assert "i8" not in str(module).replace("_i8", "") and "cast" not in str(module)
    assert_same_answers(module)


def test_casts_are_materialized_only_where_converted_ops_meet_the_rest():
    def arithmetic(types):
        return ConversionTarget(legal=[Op], legal_if={arith: types.is_legal})

    module = converted(arithmetic, [widen_constant, widen_arithmetic], cast=resize)
    assert module.main(1, 1, True).dtype == np.int8
    assert_same_answers(module)
    extended = [op.operand.owner for op in walk(module) if isinstance(op, arith.ExtSI)]
    assert len(extended) == 4  # each %x, the result of the call, and that of the loop
    assert not any(isinstance(op, arith.TruncI) for op in extended)
    unrealized = converted(arithmetic, [widen_constant, widen_arithmetic]).op_counts()
    assert unrealized["builtin.unrealized_conversion_cast"] == 4 + module.op_counts()["arith.trunci"]


@conversion_pattern
def shy(op: arith.MulI, build):
    build(arith.AddI, build.converted(op.lhs), build.converted(op.rhs))
    raise Decline("products are too hard")


@conversion_pattern
def silent(op: arith.MulI, build):
    return None


def test_a_failure_names_the_op_and_each_patterns_reason():
    with pytest.raises(MLIRError) as caught:
        converted(everything, [widen_constant, shy, silent, convert_signatures])
    assert caught.value.line == 4 and caught.value.message.startswith("arith.muli")
    for part in ("shy declined: products are too hard", "silent declined: it returned None", "arith.addi, arith.xori"):
        assert part in str(caught.value)


def test_what_is_not_required_becomes_a_remark_and_leaves_nothing_behind():
    module = converted(lambda types: ConversionTarget(legal=[Op], illegal=[arith.MulI]), [shy], required=False)
    assert len(module.remarks) == 1 and module.remarks[0].endswith("arith.muli: products are too hard")
    assert str(module) == str(mlirlab.parse(PROGRAM))


def test_what_a_pattern_builds_is_converted_in_turn():
    @conversion_pattern
    def by_adding(op: arith.MulI, build):
        return build(arith.AddI, build(arith.AddI, op.lhs, op.lhs), op.lhs)

    module = converted(everything, [by_adding, widen_constant, widen_arithmetic, convert_signatures])
    assert "arith.muli" not in module.op_counts()
    assert_same_answers(module)


def test_a_region_is_taken_with_its_arguments_and_what_it_yields_converted():
    @conversion_pattern
    def widen_loop(op: scf.For, build):
        body = build.take_region(op.body, scf.Yield)
        return build.op(scf.For, op.lower, op.upper, op.step, build.converted(op.inits), body=body)

    module = converted(everything, [widen_loop, widen_constant, widen_arithmetic, convert_signatures])
    assert "i8" not in str(module).replace("_i8", "") and "cast" not in str(module)
    assert_same_answers(module)


def test_no_pattern_is_shown_an_op_whose_operand_has_no_known_type():
    @compiler_pass("drop-sinks")
    def drop_sinks(module, journal):
        apply_conversion(module, ConversionTarget(legal=[Op], illegal=["sink"]), [conversion_pattern(lambda op, _: ())])

    with pytest.raises(MLIRError, match="its type is unknown"):
        mlirlab.parse("func.func @f() {\n %x = source.make\n sink.take %x\n return\n}").apply("drop-sinks")


def test_a_pattern_that_rebuilds_its_op_is_stopped():
    @conversion_pattern
    def again(op: arith.MulI, build):
        return build(arith.MulI, op.lhs, op.rhs)

    with pytest.raises(MLIRError, match="does not converge: again"):
        converted(lambda types: ConversionTarget(illegal=[arith.MulI]), [again])
