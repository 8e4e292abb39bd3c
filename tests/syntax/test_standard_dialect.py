"""IR of 2020 and 2021 gives the answers that LLVM 13 gives, and prints as LLVM 22 reads it."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from oracles import mlir_opt

import mlirlab
from mlirlab.ir.registry import find_op
from mlirlab.syntax.old_forms import old_forms

LLVM_13 = Path("/usr/lib/llvm-13/bin")
TO_LLVM = """
    -convert-linalg-to-loops -lower-affine -convert-scf-to-std -std-expand -convert-vector-to-llvm -convert-math-to-llvm
    -convert-memref-to-llvm -convert-std-to-llvm
""".split()
BUFFERIZE = """
    -tensor-constant-bufferize -linalg-bufferize -std-bufferize -tensor-bufferize -func-bufferize -finalizing-bufferize
""".split()
PROGRAMS = sorted((Path(__file__).parent / "llvm13").glob("*.mlir"))


def llvm_13(name, text, *flags):
    if not (LLVM_13 / name).exists():
        pytest.skip(f"{name} 13 is not installed (Debian: mlir-13-tools)")
    done = subprocess.run([LLVM_13 / name, *flags], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_every_stage_of_llvm_13_gives_its_answer(path):
    text = path.read_text()
    lowered = llvm_13("mlir-opt", text, *BUFFERIZE, *TO_LLVM)
    expected = float(llvm_13("mlir-cpu-runner", lowered, "-e", "main", "-entry-point-result=f32"))
    stages = [[], BUFFERIZE, [*BUFFERIZE, "-convert-linalg-to-affine-loops"], [*BUFFERIZE, *TO_LLVM[:3]]]
    forms = [[], ["-mlir-print-op-generic"]]
    modules = [mlirlab.parse(llvm_13("mlir-opt", text, *stage, *form)) for stage in stages for form in forms]
    assert [module.main() for module in modules] == pytest.approx([expected] * len(modules), rel=2e-6)  # %e's digits
    mlir_opt("// -----\n".join(map(str, modules)), "--split-input-file")


def test_every_old_form_is_read_as_an_op_that_exists():
    assert [name for name, form in old_forms().items() if find_op(form.today) is None] == []


def test_an_old_name_is_explained_by_todays_op():
    assert repr(mlirlab.explain("divi_signed")) == repr(mlirlab.explain("arith.divsi"))


OF_2020 = """
#id = affine_map<(i, j) -> (i, j)>
#trait = {args_in = 1, args_out = 1, indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}
func @print_memref_f32(memref<*xf32>)
func @buffers(%a: memref<?x?xf32>, %c: memref<?x?xf32>) {
  %c0 = constant 0 : index
  %c1 = std.constant 1 : index
  %one = constant 1.0 : f32
  %n = dim %a, 0 : memref<?x?xf32>
  %t = alloc(%n, %n) : memref<?x?xf32>
  linalg.indexed_generic #trait %a, %t {
  ^bb0(%i: index, %j: index, %x: f32, %old: f32):
    %k = index_cast %j : index to i32
    %f = sitofp %k : i32 to f32
    %y = addf %x, %f : f32
    linalg.yield %y : f32
  } : memref<?x?xf32>, memref<?x?xf32>
  linalg.fill(%c, %one) : memref<?x?xf32>, f32
  linalg.matmul(%a, %t, %c) : memref<?x?xf32>, memref<?x?xf32>, memref<?x?xf32>
  linalg.matmul %t, %a, %c : (memref<?x?xf32>, memref<?x?xf32>, memref<?x?xf32>)
  loop.for %i = %c0 to %n step %c1 {
    %x = load %c[%i, %i] : memref<?x?xf32>
    %is_first = cmpi "eq", %i, %c0 : index
    %root = sqrt %x : f32
    %y = select %is_first, %root, %x : f32
    store %y, %c[%i, %i] : memref<?x?xf32>
  }
  dealloc %t : memref<?x?xf32>
  return
}
func @tensors(%m: memref<?x?xf32>) -> (tensor<?xf32>, f32) {
  %t = tensor_load %m : memref<?x?xf32>
  %u = linalg.generic {indexing_maps = [#id, affine_map<(i, j) -> (j, i)>], iterator_types = ["parallel", "parallel"]}
      ins(%t : tensor<?x?xf32>) {
  ^bb0(%x: f32):
    %y = negf %x : f32
    linalg.yield %y : f32
  } -> tensor<?x?xf32>
  %p = linalg.matmul ins(%t, %t : tensor<?x?xf32>, tensor<?x?xf32>) init(%u : tensor<?x?xf32>) -> tensor<?x?xf32>
  %flat = linalg.tensor_reshape %p [#id] : tensor<?x?xf32> into tensor<?xf32>
  %part = subtensor %flat[2] [3] [2] : tensor<?xf32> to tensor<3xf32>
  %c1 = constant 1 : index
  %x = extract_element %part[%c1] : tensor<3xf32>
  return %flat, %x : tensor<?xf32>, f32
}
"""


def test_the_forms_that_llvm_13_had_already_dropped():
    module = mlirlab.parse(OF_2020)
    a = np.arange(1, 10, dtype=np.float32).reshape(3, 3)
    c = np.zeros_like(a)
    module.buffers(a, c)
    expected = 1 + a @ (a + np.arange(3)) + (a + np.arange(3)) @ a
    expected[0, 0] = np.sqrt(expected[0, 0])
    np.testing.assert_allclose(c, expected, rtol=1e-6)
    flat, element = module.tensors(a)
    assert flat.tolist() == (a @ a - a.T).ravel().tolist() and element == flat[4]
    mlir_opt(str(module))
