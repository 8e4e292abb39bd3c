"""Patterns, passes and ops that a user declares."""

import re
import subprocess
import sys

import pytest
from paths import ROOT

import mlirlab
from mlirlab.extend import arith, compiler_pass, number_of, pattern
from mlirlab.passes import registry

SUM = "func.func @f(%a: f32, %b: f32) -> f32 {\n  %c = arith.addf %a, %b : f32\n  return %c : f32\n}"


@pytest.fixture(autouse=True)
def forget_users_passes(monkeypatch):
    monkeypatch.setattr(registry, "_passes", dict(registry.all_passes()))


def test_the_examples_of_the_manual_run():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "extending.md").read_text(), re.DOTALL)
    assert len(blocks) >= 6
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], check=True, cwd=ROOT)


def test_a_rewrite_that_never_converges_names_the_limit():
    @pattern
    def swap(op: arith.AddF, build):
        return build(arith.AddF, op.rhs, op.lhs)

    with pytest.raises(mlirlab.MLIRError, match="swap still fires.*rewrites_per_op"):
        mlirlab.parse(SUM).apply("swap")


def test_a_mistake_in_a_pattern_shows_its_line():
    @pattern
    def careless(op: arith.AddF, build):
        return op.left

    with pytest.raises(mlirlab.MLIRError, match=r"(?s)raised AttributeError.*return op\.left"):
        mlirlab.parse(SUM).apply("careless")


def test_the_verifier_runs_after_a_users_pass():
    @pattern
    def wrong_type(op: arith.AddF, build):
        return arith.constant(build, 1)

    with pytest.raises(mlirlab.MLIRError, match="wrong-type left invalid IR"):
        mlirlab.parse(SUM).apply("wrong_type")


def test_our_passes_cannot_be_replaced():
    with pytest.raises(mlirlab.MLIRError, match="already has a pass named cse"):
        compiler_pass("cse")


def test_a_built_integer_constant_wraps_to_its_type():
    @pattern
    def overflow(op: arith.AddI, build):
        if number_of(op.rhs) == 1:
            return build(arith.AddI, op.lhs, arith.constant(build, 256 + 5, op.result.type))

    text = "func.func @f(%x: i8) -> i8 { %c = arith.constant 1 : i8 %y = arith.addi %x, %c : i8 return %y : i8 }"
    assert mlirlab.parse(str(mlirlab.parse(text).apply("overflow"))).f(1) == 6
