"""A check follows a function into the llvm dialect, whatever becomes of its arguments on the way."""

import re
import subprocess

import numpy as np
import pytest
from oracles import tool

import mlirlab
from mlirlab.analysis.entry_points import find_function
from mlirlab.api.module import ir_of
from mlirlab.logs.lowered_calls import adapter_for
from mlirlab.runtime.launch import launch
from mlirlab.runtime.run import Program

HEADER = re.compile(r"(?m)^(?=// -----// IR Dump )")
TENSORS = """
func.func @f(%x: tensor<3x5xf32>, %scale: f32, %n: index) -> (tensor<3x5xf32>, index) ATTRIBUTES {
  %empty = tensor.empty() : tensor<3x5xf32>
  %filled = linalg.fill ins(%scale : f32) outs(%empty : tensor<3x5xf32>) -> tensor<3x5xf32>
  %erf = math.erf %x : tensor<3x5xf32>
  %y = arith.addf %erf, %filled : tensor<3x5xf32>
  %m = arith.muli %n, %n : index
  return %y, %m : tensor<3x5xf32>, index
}"""
BUFFERS = """
func.func @f(%any: memref<*xf32>, %out: memref<?xf32, strided<[2], offset: 3>>, %v: vector<2x3xf32>, %z: complex<f32>)
    -> (vector<2x3xf32>, complex<f32>) {
  %c1 = arith.constant 1 : index
  %in = memref.cast %any : memref<*xf32> to memref<?x?xf32>
  %x = memref.load %in[%c1, %c1] : memref<?x?xf32>
  %real = complex.re %z : complex<f32>
  %y = arith.addf %x, %real : f32
  memref.store %y, %out[%c1] : memref<?xf32, strided<[2], offset: 3>>
  %w = arith.mulf %v, %v : vector<2x3xf32>
  return %w, %z : vector<2x3xf32>, complex<f32>
}"""
TO_BRANCHES = """convert-elementwise-to-linalg
    one-shot-bufferize=bufferize-function-boundaries,function-boundary-type-conversion=identity-layout-map
    convert-linalg-to-loops convert-scf-to-cf convert-math-to-libm convert-complex-to-llvm convert-arith-to-llvm"""
MATRIX = np.linspace(-1, 1, 15, dtype=np.float32).reshape(3, 5)


def dumps_of(text, passes):
    flags = [f"--{name.replace(',', ' ')}" for name in f"canonicalize {TO_BRANCHES} {passes}".split()]
    printing = ["--mlir-print-ir-after-all", "--mlir-print-ir-module-scope", "--mlir-disable-threading"]
    done = subprocess.run([tool("mlir-opt"), *flags, *printing], input=text, capture_output=True, text=True, check=True)
    return HEADER.split(done.stderr)[1:]


def assert_checks_to_the_end(dumps, *arguments):
    clean = mlirlab.parse_log("".join(dumps)).check("f", *arguments)
    assert [mark.reason for mark in clean.marks if mark.status != "same"] == []
    for at in range(len(dumps) - 5, len(dumps)):
        damaged = [*dumps[:at], dumps[at].replace("llvm.fadd", "llvm.fsub")]
        assert mlirlab.parse_log("".join(damaged)).check("f", *arguments).first_divergence == at


@pytest.mark.parametrize(
    "passes",
    [
        "finalize-memref-to-llvm convert-cf-to-llvm convert-func-to-llvm",
        "convert-func-to-llvm convert-cf-to-llvm finalize-memref-to-llvm",
        "finalize-memref-to-llvm convert-cf-to-llvm convert-func-to-llvm=use-bare-ptr-memref-call-conv",
    ],
)
def test_tensors_become_descriptors_or_bare_pointers(passes):
    dumps = dumps_of(TENSORS.replace("ATTRIBUTES", ""), f"{passes} reconcile-unrealized-casts")
    assert_checks_to_the_end(dumps, MATRIX, 0.5, 7)


def test_unranked_and_strided_memrefs_vectors_and_complex_numbers():
    dumps = dumps_of(BUFFERS, "finalize-memref-to-llvm convert-func-to-llvm reconcile-unrealized-casts cse")
    assert_checks_to_the_end(dumps, MATRIX, np.zeros(4, np.float32), MATRIX[:2, :3], 2 + 1j)


@pytest.mark.parametrize("arguments", [(MATRIX, 0.5, 7), ()])
@pytest.mark.parametrize("has_source", [False, True])
def test_a_range_may_start_after_the_lowering(arguments, has_source):
    text = TENSORS.replace("ATTRIBUTES", "")
    dumps = dumps_of(text, "convert-to-llvm reconcile-unrealized-casts canonicalize cse")
    options = {"snapshots": range(len(dumps) - 2, len(dumps)), "source": mlirlab.parse(text) if has_source else None}
    assert mlirlab.parse_log("".join(dumps)).check("f", *arguments, **options).verdict == "same"
    dumps[-1] = dumps[-1].replace("llvm.fadd", "llvm.fsub")
    check = mlirlab.parse_log("".join(dumps)).check("f", *arguments, **options)
    assert check.first_divergence == len(dumps) - 1 and "llvm.fsub" in check.culprit.text


def test_the_c_interface_wrapper():
    text = TENSORS.replace("ATTRIBUTES", "attributes {llvm.emit_c_interface}")
    source, lowered = mlirlab.parse(text), mlirlab.parse(dumps_of(text, "convert-to-llvm")[-1].partition("\n")[2])
    wrapper = find_function(ir_of(lowered), "_mlir_ciface_f")
    adapter = adapter_for(wrapper, find_function(ir_of(source), "f"))
    found, square = launch(Program(), wrapper, [MATRIX.copy(), 0.5, 7], adapter=adapter)
    assert np.array_equal(found, source.f(MATRIX, 0.5, 7)[0]) and square == 49


def test_a_dropped_store_shows_though_it_stored_zero():
    dumps = dumps_of(TENSORS.replace("ATTRIBUTES", ""), "convert-to-llvm reconcile-unrealized-casts")
    dumps[-1] = re.sub(r".*llvm\.store.*\n", "", dumps[-1], count=1)
    assert mlirlab.parse_log("".join(dumps)).check("f", MATRIX, 0.0, 7).first_divergence == len(dumps) - 1


def test_pointers_of_32_bits_are_refused_and_not_blamed():
    passes = "convert-func-to-llvm=index-bitwidth=32 convert-cf-to-llvm finalize-memref-to-llvm=index-bitwidth=32"
    check = mlirlab.parse_log("".join(dumps_of(TENSORS.replace("ATTRIBUTES", ""), passes))).check("f", MATRIX, 0.5, 7)
    assert check.first_divergence is None and check.marks[-2].status == "same" and "64 bits" in check.marks[-1].reason


def test_an_unknown_convention_is_not_blamed():
    dumps = dumps_of(TENSORS.replace("ATTRIBUTES", ""), "convert-to-llvm")
    dumps[-1] = dumps[-1].replace("@f(", "@f(%context: !llvm.ptr, ")
    check = mlirlab.parse_log("".join(dumps)).check("f", MATRIX, 0.5, 7)
    assert check.first_divergence is None and "how the lowered @f takes" in check.marks[-1].reason
