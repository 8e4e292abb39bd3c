"""What an analysis claims is compared with what runs of the program show."""

import random
import re

import numpy as np
import pytest
from integer_programs import IntegerProgram

import mlirlab
from mlirlab.analysis.dataflow import Constants, Liveness, Ranges
from mlirlab.api.facts import Facts
from mlirlab.api.module import Module, ir_of
from mlirlab.extend import Builder, Dialect, MLIRError, Op, Operand, arith, scf
from mlirlab.ir import Block, IntegerType

SEEDS = range(40)


def inputs(seed):
    numbers = random.Random(seed)
    return [(0, 0), (127, -128), (-1, 1), *((numbers.randint(-128, 127), numbers.randint(-9, 9)) for _ in range(5))]


@pytest.fixture(scope="module")
def seen():
    """The numbers that each probed value has held."""
    held = {}

    @Dialect("probe").op("see")
    class See(Op):
        syntax = "$value attr-dict : type($value)"
        value: Operand

        def semantics(self):
            return lambda number: held.setdefault(self.value, set()).add(int(number)) or ()

    return held


@pytest.mark.parametrize("seed", SEEDS)
def test_every_run_agrees_with_constants_and_ranges(seen, seed):
    seen.clear()
    module = mlirlab.parse(IntegerProgram(seed, probed=True).text)
    for arguments in inputs(seed):
        module.run("main", *arguments)
    constants, ranges = Constants().solve(ir_of(module)), Ranges().solve(ir_of(module))
    assert seen
    for value, numbers in seen.items():
        interval = ranges.facts[value]  # a value that was taken for unreachable has none
        assert interval.low <= min(numbers) and max(numbers) <= interval.high, value
        constant = Constants().constant(constants.facts[value], value)
        assert constant is None or numbers == {int(constant)}, value


@pytest.mark.parametrize("seed", SEEDS)
def test_the_passes_keep_the_answer(seed):
    module = mlirlab.parse(IntegerProgram(seed).text)
    for pipeline in ("sccp", "int-range-optimizations", "func.func(sccp,int-range-optimizations)"):
        changed = module.apply(pipeline)
        assert str(changed) != str(module)
        assert all(changed.run("main", *given) == module.run("main", *given) for given in inputs(seed)), pipeline


@pytest.mark.parametrize("seed", SEEDS)
def test_a_dead_value_may_be_anything(seed):
    module = mlirlab.parse(IntegerProgram(seed).text)
    root = ir_of(module).clone()
    dead = [value for value, is_live in Liveness().solve(root).facts.items() if not is_live]
    assert dead
    for value in (value for value in dead if value.type == IntegerType(8)):
        owner = value.owner
        build = Builder(owner, owner.first) if isinstance(owner, Block) else Builder.before(owner)
        value.replace_with(arith.constant(build, 5, value.type))
    assert all(Module(root).run("main", *given) == module.run("main", *given) for given in inputs(seed))


LOOP = """
func.func private @last_of(%n: index) -> index {
  %one = arith.constant 1 : index
  %last = arith.subi %n, %one : index
  return %last : index
}
func.func @f(%t: tensor<10x?xf32>, %flag: i1) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c100 = arith.constant 100 : index
  %rows = tensor.dim %t, %c0 : tensor<10x?xf32>
  %columns = tensor.dim %t, %c1 : tensor<10x?xf32>
  %end = call @last_of(%rows) : (index) -> index
  %total, %unused = scf.for %i = %c0 to %end step %c3 iter_args(%sum = %c0, %count = %c0) -> (index, index) {
    %next = arith.addi %sum, %i : index
    %more = arith.addi %count, %c1 : index
    %digits = arith.remui %more, %c100 : index
    %is_late = arith.cmpi sgt, %i, %rows : index
    scf.if %is_late {
      %never = arith.muli %i, %i : index
    }
    scf.yield %next, %more : index, index
  }
  return %total : index
}"""


def test_ranges_come_through_calls_and_survive_widening():
    facts = mlirlab.parse(LOOP)["f"].analyze("ranges")
    assert [facts[name] for name in ("%end", "%i", "%digits", "%is_late")] == [(9, 9), (0, 6), (0, 99), (0, 0)]
    assert facts["%columns"].low == 0 and facts["%count"] == (-(2**63), 2**63 - 1)
    with pytest.raises(MLIRError, match="never runs"):
        facts["%never"]


def test_a_counter_that_only_feeds_itself_is_dead():
    facts = mlirlab.parse(LOOP)["f"].analyze("liveness")
    assert not any(facts[name] for name in ("%count", "%more", "%unused", "%flag", "%columns"))
    assert all(facts[name] for name in ("%sum", "%next", "%end", "%rows", "%t"))


def test_facts_stand_beside_their_definitions():
    facts = mlirlab.parse(LOOP)["f"].analyze("ranges")
    text = str(facts)
    assert re.search(r"%end = .*call .* // %end = 9\n", text) and re.search(r"%never = .* // never runs\n", text)
    assert re.search(r"\{ +// %i in \[0, 6\]\n +// %sum is any index\n", text)
    assert "// %digits in [0, 99]" in facts._repr_html_()


def test_the_listing_is_still_the_program():
    module = mlirlab.parse(IntegerProgram(3).text)
    assert str(mlirlab.parse(str(Facts(ir_of(module), "constants")))) == str(module)


def test_a_call_from_an_initializer_counts():
    module = mlirlab.parse("""
        util.global private mutable @g : i32
        util.func private @same(%x: i32) -> i32 { util.return %x : i32 }
        util.initializer {
          %one = arith.constant 1 : i32
          %y = util.call @same(%one) : (i32) -> i32
          util.global.store %y, @g : i32
          util.return
        }
        util.func @f() -> (i32, i32) {
          %two = arith.constant 2 : i32
          %y = util.call @same(%two) : (i32) -> i32
          %g = util.global.load @g : i32
          util.return %y, %g : i32, i32
        }""")
    assert module["same"].analyze("ranges")["%x"] == (1, 2)
    assert module.apply("sccp").f() == (2, 1)


def test_zeros_of_either_sign_are_two_constants():
    module = mlirlab.parse("""
        func.func @f(%flag: i1) -> f32 {
          %plus = arith.constant 0.0 : f32
          %minus = arith.constant -0.0 : f32
          %zero = scf.if %flag -> f32 { scf.yield %plus : f32 } else { scf.yield %minus : f32 }
          return %zero : f32
        }""").apply("sccp")
    assert [np.signbit(module.f(flag)) for flag in (True, False)] == [False, True]
    assert module.op_counts()[scf.If.name] == 1


@pytest.mark.parametrize("wrong", ["range", Ranges, None])
def test_an_unknown_analysis_is_refused(wrong):
    with pytest.raises(MLIRError, match="there is no analysis"):
        mlirlab.parse(LOOP)["f"].analyze(wrong)
