"""Ops, types and passes that a notebook declares reach the process that grades."""

import pytest

from mlirlab.ir import registry as op_registry
from mlirlab.passes import registry as pass_registry

OP = '''
import mlirlab
from mlirlab.classroom import Trial, WriteFunction, WritePattern, no
from mlirlab.extend import PURE, Dialect, Float, Op, Operand, Result, TensorType, arith, pattern

course = Dialect("course")

@course.op("scale", PURE)
class Scale(Op):
    """x * factor"""

    syntax = "$input by $factor attr-dict : type($input)"
    input: Operand[TensorType]
    factor: Float
    result: Result[TensorType]

    def infer(self):
        return self.input.type

    def semantics(self):
        return lambda x: x * self.factor

SOURCE = """func.func @f(%x: tensor<2xf64>) -> tensor<2xf64> {
  %y = course.scale %x by 3.0 : tensor<2xf64>
  return %y : tensor<2xf64>
}"""
mlirlab.parse(SOURCE).f([1, 2])  # so that the class has been used before it is copied
WritePattern("lower-scale", task="", starter="", trials=[Trial("Lowers it", SOURCE, no("course.scale"))])
WriteFunction("triple", task="", starter=SOURCE, reference=lambda x: 3 * x)

@pattern
def lower_scale(op: Scale, build):
    return build(arith.MulF, op.input, arith.constant(build, op.factor, op.result.type))
'''

PASS = """
import mlirlab
from mlirlab.extend import apply_patterns, arith, compiler_pass, named_pipeline, pattern

@pattern
def commute_nothing(op: arith.MulF, build):
    return None

@compiler_pass("my-tidying")
def tidy(module, journal, times: int = 1):
    apply_patterns(module, [commute_nothing], journal)

named_pipeline("my-fusion", "convert-elementwise-to-linalg,my-tidying{times=2},linalg-fuse-elementwise-ops")
"""


@pytest.fixture
def run(cell):
    """Runs a cell that must not raise, and gives what it shows."""

    def run(source):
        result = cell(source)
        assert result.error is None, result.text
        return result.text

    passes = pass_registry.users_passes()
    yield run
    pass_registry.adopt_passes(passes)


def test_an_exercise_on_an_instructors_op(run):
    run(OP)
    assert "course.scale" in op_registry.users_declarations() and "arith.addf" not in op_registry.users_declarations()
    assert "Passed" in run('mlirlab.grade("lower-scale", lower_scale)')
    assert "Passed" in run('mlirlab.grade("triple", SOURCE)')
    assert "Not yet" in run('mlirlab.grade("triple", SOURCE.replace("3.0", "2.0"))')
    assert "factor" in run(
        'mlirlab.grade("lower-scale", lambda op, build: build(Scale, op.input) if isinstance(op, Scale) else None)'
    )

    run(OP.replace("x * self.factor", "x + self.factor"))
    assert "Not yet" in run('mlirlab.grade("lower-scale", lower_scale)'), "the op's new meaning counts"


def test_a_type_of_the_instructors(run):
    run("""
import mlirlab
from mlirlab.classroom import WriteFunction
from mlirlab.extend import Dialect, f32

Dialect("units").type("metres")(lambda body, attributes: f32)
SOURCE = "func.func @twice(%x: !units.metres) -> f32 {\\n%y = arith.addf %x, %x : f32\\nreturn %y : f32\\n}"
WriteFunction("twice", task="", starter=SOURCE, reference=lambda x: 2 * x)""")
    assert "Passed" in run('mlirlab.grade("twice", SOURCE)')


def test_a_pipeline_with_a_students_pass(run):
    run(PASS)
    assert "Passed" in run('mlirlab.grade("fuse-softplus", "commute-nothing,my-fusion")')
    run(PASS.replace("return None", "return op.lhs"))
    assert "FAIL The program gives the same answers" in run('mlirlab.grade("fuse-softplus")')


def test_a_pass_that_cannot_be_copied_troubles_only_the_answers_that_use_it(run):
    run(PASS)
    assert "Passed" in run('mlirlab.grade("fuse-softplus", "my-fusion")')
    run(
        "import threading\nlock = threading.Lock()\n"
        + PASS.replace("    apply_patterns(", "    lock\n    apply_patterns(")
    )
    assert "my-tidying cannot be copied" in run('mlirlab.grade("fuse-softplus", "my-fusion")')
    assert "Passed" in run('mlirlab.grade("fuse-softplus", "to-linalg,linalg-fuse-elementwise-ops")')
