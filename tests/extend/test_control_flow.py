"""A user's loop and conditional are verified and cleaned up like those of scf."""

import numpy as np
import pytest

from mlirlab.extend import (
    CONSTANT,
    PURE,
    WRITES,
    Bounds,
    Carried,
    Dense,
    Dialect,
    Edge,
    LoopLike,
    MLIRError,
    Op,
    Operand,
    Operands,
    Region,
    RegionBranch,
    Result,
    Results,
    TensorType,
    Yielding,
    parse,
)

steer = Dialect("steer", constant="steer.table")


@steer.op("table", PURE | CONSTANT)
class Table(Op):
    value: Dense
    result: Result[TensorType]


@steer.op("give")
class Give(Yielding):
    pass


@steer.op("when", PURE)
class When(RegionBranch):
    syntax = "$condition : type($condition) -> type($outputs) $yes $no"
    terminator = Give
    condition: Operand
    outputs: Results
    yes: Region
    no: Region

    def edges(self):
        return self.alternative_edges()

    def can_take(self, edge, known):
        holds = known(self.condition)
        return holds is None or edge.source is not None or bool(holds) == (edge.target is self.yes)


@steer.op("logged_when")
class LoggedWhen(When):
    traits = WRITES


@steer.op("count", PURE)
class Count(LoopLike, RegionBranch):
    syntax = "$times ($inits) : type($times) -> type($inits) $body"
    terminator = Give
    times: Operand
    inits: Operands
    outputs: Results
    body: Region

    def infer(self):
        return [value.type for value in self.inits]

    def bounds(self):
        return [Bounds(self.body.args[0], 0, self.times, 1)]

    def carried(self):
        return list(map(Carried, self.inits, self.body.args[1:], self.results))

    def edges(self):
        return [
            Edge(source, target, passed, received)
            for source, passed in [(None, self.inits), (self.body, self.body.yielded)]
            for target, received in [(self.body, self.body.args[1:]), (None, self.results)]
        ]

    def semantics(self):
        def count(times, values, body):
            for position in np.arange(times):
                values = body(position, *values)
            return values

        return count


CHOICE = """
    func.func @f(%x: i32, %wide: i64) -> i32 {
      %condition = arith.constant true
      %r = steer.when %condition : i1 -> i32 {
        %square = arith.muli %x, %x : i32
        steer.give %square : i32
      } {
        steer.give %x : i32
      }
      return %r : i32
    }"""

LOOP = """
    func.func @f(%x: index) -> (index, index) {
      %times = arith.constant TIMES : index
      %five = arith.constant 5 : index
      %r:2 = steer.count %times (%x, %five) : index -> index, index {
      ^bb0(%i: index, %sum: index, %same: index):
        %term = arith.addi %i, %same : index
        %next = arith.addi %sum, %term : index
        steer.give %next, %same : index, index
      }
      return %r#0, %r#1 : index, index
    }"""


@pytest.mark.parametrize(("condition", "answer"), [("true", 9), ("false", 3)])
def test_a_known_branch_is_taken(condition, answer):
    module = parse(CHOICE.replace("true", condition)).apply("canonicalize")
    assert "steer.when" not in module.op_counts() and module.f(3, 0) == answer


def test_a_conditional_with_an_effect_of_its_own_stays():
    module = parse(CHOICE.replace("steer.when", "steer.logged_when")).apply("canonicalize")
    assert "steer.logged_when" in module.op_counts()


@pytest.mark.parametrize(("times", "loops", "total"), [(0, 0, 1), (1, 0, 6), (3, 1, 19)])
def test_a_short_loop_is_unwrapped_and_an_unchanged_value_is_forwarded(times, loops, total):
    module = parse(LOOP.replace("TIMES", str(times))).apply("canonicalize")
    assert module.op_counts()["steer.count"] == loops and module.f(1) == (total, 5)
    assert "%r#1" not in str(module)


@pytest.mark.parametrize("pipeline", ["sccp", "int-range-optimizations"])
def test_a_number_that_the_dialects_constant_cannot_hold_becomes_one_of_arith(pipeline):
    module = parse(LOOP.replace("TIMES", "3")).apply(pipeline)
    assert module.f(1) == (19, 5) and "%r#1" not in str(module)


def test_the_verifier_checks_what_goes_along_each_edge():
    with pytest.raises(MLIRError, match=r"a region yields \(i64\), but its results are \(i32\)"):
        parse(CHOICE.replace("give %x : i32", "give %wide : i64"))


def test_an_unknown_terminator_may_hand_on_anything():
    module = parse(CHOICE.replace("steer.give %x : i32", '"elsewhere.stop"() : () -> ()'))
    assert "elsewhere.stop" in module.unsupported_ops()


def test_an_affine_loop_that_runs_once_stays_as_in_mlir():
    module = parse("func.func @f() { affine.for %i = 3 to 4 { vector.print %i : index } return }")
    assert "affine.for" in module.apply("canonicalize").op_counts()
