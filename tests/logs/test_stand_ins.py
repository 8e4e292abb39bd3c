"""Checks of logs whose constants were elided."""

import subprocess

import numpy as np
import pytest
from oracles import tool
from pass_logs import log_of

import mlirlab

T = "tensor<4x4xf32>"
ELIDED = "dense_resource<__elided__>"
SPELLINGS = [ELIDED, 'opaque<"elided_large_const", "0xDEADBEEF">', 'opaque<"_", "0xDEADBEEF">', "dense_resource<w>"]


def program(*lines):
    return "\n".join(["module {", f"func.func @main(%x: {T}) -> {T} {{", *lines, f"return %r : {T}", "}", "}", ""])


def constant(name="%w", data=ELIDED, type=T):
    return f"{name} = stablehlo.constant {data} : {type}"


def dot(result="%y", along=0):
    return f"{result} = stablehlo.dot_general %x, %w, contracting_dims = [1] x [{along}] : ({T}, {T}) -> {T}"


def last(op="add"):
    return f"%r = stablehlo.{op} %y, %x : {T}"


@pytest.mark.parametrize("data", SPELLINGS)
def test_a_fault_is_found_and_the_verdict_tells_of_the_stand_ins(data, tmp_path):
    right, moved = (
        program(constant(data=data), dot(), last()),
        program(constant("%v", data), dot().replace("%w", "%v"), last()),
    )
    clean = log_of(right, moved).check()
    assert clean.verdict == "same" and "stand-ins" in str(clean) and "stand-ins" in clean._repr_html_()
    check = log_of(right, moved, program(constant(data=data), dot(), last("subtract"))).check(reproducer=tmp_path)
    assert check.first_divergence == 2
    after = mlirlab.load(tmp_path / "after.mlir").run("main", np.load(tmp_path / "arg0.npy"))
    assert after[check.worst.index] == check.worst.found


def test_the_seed_chooses_the_stand_ins_and_the_snapshots_never_have_them():
    log = log_of(program(constant(), dot(), last()), program(constant(), dot(), last("subtract")))
    found = [log.check("main", np.eye(4), seed=seed).worst.found for seed in (0, 0, 1)]
    assert found[0] == found[1] != found[2]
    with pytest.raises(mlirlab.MLIRError, match="not in the text"):
        log[0].module.run("main", np.eye(4))


def test_a_stand_in_follows_a_reshape():
    flat = [constant("%v", type="tensor<16xf32>"), f"%w = stablehlo.reshape %v : (tensor<16xf32>) -> {T}"]
    check = log_of(program(*flat, dot(), last()), program(constant(), dot(), last())).check()
    assert [mark.status for mark in check.marks] == ["same", "same"]


@pytest.mark.parametrize(
    "unfolded",
    [
        [constant("%v"), f"%w = stablehlo.transpose %v, dims = [1, 0] : ({T}) -> {T}"],
        [constant("%u"), constant("%v"), f"%w = stablehlo.multiply %u, %v : {T}"],
    ],
)
def test_a_pass_that_folds_is_not_blamed_and_later_ones_are_still_checked(unfolded):
    folded = program(constant(), dot(), last())
    texts = [program(*unfolded, dot(), last()), folded, folded.replace("%y", "%z")]
    check = log_of(*texts).check()
    assert check.verdict == "same" and "P1 (snapshot 1) folded, transposed or packed" in str(check)
    assert log_of(*texts[:2], program(constant(), dot(), last("subtract"))).check().first_divergence == 2


@pytest.mark.parametrize(
    "before",
    [
        [constant(), dot(along=1)],
        [constant(), constant("%two", "dense<2.0>"), dot("%z"), f"%y = stablehlo.multiply %z, %two : {T}"],
    ],
)
def test_a_pass_that_may_have_changed_the_data_leaves_a_doubt(before):
    check = log_of(program(*before, last()), program(constant(), dot(), last())).check()
    assert (check.verdict, check.first_divergence) == ("inconclusive", None) and "--mlir-elide" in str(check)


def test_a_pass_that_keeps_each_named_constant_is_blamed_though_it_rewrites_their_users():
    named, transpose = constant("%v", "dense_resource<w>"), f"stablehlo.transpose %v, dims = [1, 0] : ({T}) -> {T}"
    before = program(named, f"%w = {transpose}", dot(), last())
    assert log_of(before, program(named, dot().replace("%w", "%v"), last())).check().first_divergence == 1

    # Here one of two uses was folded, from data that we do not have.
    uses_again = f"%r = stablehlo.add %y, %v : {T}"
    texts = (program(named, line, dot(), uses_again) for line in (f"%w = {transpose}", constant(data="dense<3.0>")))
    assert log_of(*texts).check().first_divergence is None


def test_a_stand_in_follows_its_constant_into_a_global_of_mlir_opt():
    text = program(
        f"%w = arith.constant dense<{np.arange(16.0).reshape(4, 4).tolist()}> : {T}", f"%r = arith.mulf %x, %w : {T}"
    )
    passes = "canonicalize convert-elementwise-to-linalg one-shot-bufferize convert-linalg-to-loops".split()
    flags = ["--mlir-print-ir-after-all", "--mlir-elide-elementsattrs-if-larger=4", *(f"--{name}" for name in passes)]
    printed = subprocess.run([tool("mlir-opt"), *flags], input=text, capture_output=True, text=True, check=True).stderr
    assert "memref.global" in printed and ELIDED in printed
    assert [mark.status for mark in mlirlab.parse_log(printed).check().marks] == ["same"] * 4
