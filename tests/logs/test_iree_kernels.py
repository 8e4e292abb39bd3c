"""Whole logs that iree-compile prints now, with and without a planted fault."""

import re
import subprocess
from functools import cache

import numpy as np
import pytest
from oracles import iree_tool

import mlirlab

DENSE = """
func.func @main(%x: tensor<?x5xf32>, %w: tensor<5x3xf32>) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %half = arith.constant 0.5 : f32
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x5xf32>
  %empty = tensor.empty(%rows) : tensor<?x3xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x3xf32>) -> tensor<?x3xf32>
  %y = linalg.matmul ins(%x, %w : tensor<?x5xf32>, tensor<5x3xf32>) outs(%start : tensor<?x3xf32>) -> tensor<?x3xf32>
  %z = linalg.map ins(%y : tensor<?x3xf32>) outs(%empty : tensor<?x3xf32>) (%a: f32, %unused: f32) {
    %b = arith.addf %a, %half : f32
    linalg.yield %b : f32
  }
  return %z : tensor<?x3xf32>
}"""
TARGETS = {
    "plain": ("--iree-llvmcpu-target-cpu=generic",),
    "tiled": ("--iree-llvmcpu-target-cpu=x86-64-v4", "--iree-dispatch-creation-data-tiling"),
}
RNG = np.random.default_rng(0)
INPUTS = RNG.normal(size=(19, 5)).astype(np.float32), RNG.normal(size=(5, 3)).astype(np.float32)


@cache
def dumps_of(target):
    command = [iree_tool("iree-compile"), "-", "--compile-to=executable-targets", *TARGETS[target]]
    command += ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]
    command += ["--mlir-print-ir-after-all", "--mlir-print-ir-after-change", "--mlir-disable-threading"]
    log = subprocess.run(command, input=DENSE, capture_output=True, text=True, check=True).stderr
    return re.split(r"(?m)^(?=// -----// IR Dump )", log)[1:]


@pytest.mark.parametrize("target", TARGETS)
def test_every_snapshot_down_to_llvm_gives_the_same_answer(target):
    dumps = dumps_of(target)
    assert "llvm.func" in dumps[-1] and ("iree_uk_mmt4d" in "".join(dumps)) == (target == "tiled")
    check = mlirlab.parse_log("".join(dumps)).check("main", *INPUTS)
    assert {mark.reason for mark in check.marks if mark.status != "same"} == set()


@pytest.mark.parametrize(
    "stage, right, wrong",
    [
        ("stream.tensor.dispatch", r"arith\.addf", "arith.subf"),
        ("stream.cmd.dispatch", r"(?s)stream\.cmd\.dispatch .*?\n *\}\n", ""),
        ("iree_codegen.store_to_buffer", r"arith\.addf", "arith.subf"),
        ("llvm.func", r"llvm\.fadd", "llvm.fsub"),
    ],
)
def test_a_fault_is_found_in_its_dump(stage, right, wrong):
    dumps = dumps_of("plain")
    at = next(index for index, dump in enumerate(dumps) if stage in dump and re.search(right, dump))
    log = mlirlab.parse_log("".join([*dumps[:at], re.sub(right, wrong, dumps[at])]))
    assert log.check("main", *INPUTS).first_divergence == at
