"""Each set of patterns, and each step around bufferization, on a program where it has something to do."""

import numpy as np
import pytest
from schedule_cases import schedule

import mlirlab
from mlirlab.runtime.random_inputs import random_arguments

VIEWS = """
    %m = bufferization.to_buffer %x read_only : !t to memref<4x6xf32>
    %a = memref.subview %m[1, 0] [3, 3] [1, 2] : memref<4x6xf32> to memref<3x3xf32, strided<[6, 2], offset: 6>>
    %b = memref.subview %a[1, 1] [1, 2] [1, 1]
        : memref<3x3xf32, strided<[6, 2], offset: 6>> to memref<2xf32, strided<[2], offset: 14>>
    %v = memref.load %b[%one] : memref<2xf32, strided<[2], offset: 14>>
    %r = tensor.insert %v into %x[%one, %one] : !t
"""
SCRATCH = """
    %r = scf.for %i = %one to %three step %one iter_args(%t = %x) -> !t {
      %m = memref.alloc() : memref<4xf32>
      %v = tensor.extract %t[%i, %one] : !t
      memref.store %v, %m[%i] : memref<4xf32>
      %w = memref.load %m[%i] : memref<4xf32>
      memref.dealloc %m : memref<4xf32>
      %u = tensor.insert %w into %t[%one, %i] : !t
      scf.yield %u : !t
    }
"""
ROW = "%row = tensor.extract_slice %x[1, 0] [1, 6] [1, 1] : !t to tensor<6xf32>\n"
WIDENED = f"""{ROW}%e = tensor.empty() : tensor<1x6xf32>
    %wide = tensor.insert_slice %row into %e[0, 0] [1, 6] [1, 1] : tensor<6xf32> into tensor<1x6xf32>
"""
PUT_BACK = "%r = tensor.insert_slice %wide into %x[3, 0] [1, 6] [1, 1] : tensor<1x6xf32> into !t"

# For each set: a body, an op, and how many of it are left.
CASES = {
    "tensor.merge_consecutive_insert_extract_slice": (
        """%a = tensor.extract_slice %x[1, 0] [3, 3] [1, 2] : !t to tensor<3x3xf32>
        %b = tensor.extract_slice %a[1, 1] [1, 2] [1, 1] : tensor<3x3xf32> to tensor<2xf32>
        %r = tensor.insert_slice %b into %x[0, 0] [2, 1] [1, 1] : tensor<2xf32> into !t""",
        "tensor.extract_slice",
        1,
    ),
    "tensor.fold_tensor_subset_ops": (WIDENED + PUT_BACK, "tensor.insert_slice", 1),
    "tensor.drop_redundant_insert_slice_rank_expansion": (
        f"""{WIDENED}%b = tensor.extract_slice %wide[0, 2] [1, 2] [1, 1] : tensor<1x6xf32> to tensor<2xf32>
        %r = tensor.insert_slice %b into %x[0, 0] [2, 1] [1, 1] : tensor<2xf32> into !t""",
        "tensor.empty",
        0,
    ),
    "tensor.reassociative_reshape_folding": (
        f"""{ROW}%wide = tensor.expand_shape %row [[0, 1]] output_shape [1, 6] : tensor<6xf32> into tensor<1x6xf32>
        {PUT_BACK}""",
        "tensor.expand_shape",
        0,
    ),
    "tensor.fold_tensor_empty": (
        """%e = tensor.empty() : tensor<9x9xf32>
        %part = tensor.extract_slice %e[1, 1] [4, 6] [1, 1] : tensor<9x9xf32> to !t
        %r = linalg.exp ins(%x : !t) outs(%part : !t) -> !t""",
        "tensor.extract_slice",
        0,
    ),
    "tensor.decompose_concat": (
        """%half = tensor.extract_slice %x[1, 0] [2, 6] [1, 1] : !t to tensor<2x6xf32>
        %r = tensor.concat dim(0) %half, %half : (tensor<2x6xf32>, tensor<2x6xf32>) -> !t""",
        "tensor.concat",
        0,
    ),
    "linalg.decompose_pack_unpack": (
        """%e = tensor.empty() : tensor<1x1x6x4xf32>
        %p = linalg.pack %x inner_dims_pos = [1, 0] inner_tiles = [6, 4] into %e : !t -> tensor<1x1x6x4xf32>
        %r = linalg.unpack %p inner_dims_pos = [1, 0] inner_tiles = [6, 4] into %x : tensor<1x1x6x4xf32> -> !t""",
        "linalg.pack",
        0,
    ),
    "scf.for_loop_canonicalization": (
        """%r = scf.for %i = %one to %three step %one iter_args(%t = %x) -> !t {
          %always = affine.min affine_map<(i) -> (4 - i, 2)>(%i)
          %sometimes = affine.min affine_map<(i) -> (2 * i, 3)>(%i)
          %v = tensor.extract %t[%always, %sometimes] : !t
          %u = tensor.insert %v into %t[%i, %three] : !t
          scf.yield %u : !t
        }""",
        "affine.min",
        1,
    ),
    "memref.fold_memref_alias_ops": (VIEWS, "memref.subview", 0),
    "memref.expand_strided_metadata": (VIEWS, "memref.subview", 0),
    "memref.alloc_to_alloca": (SCRATCH, "memref.alloc", 0),
}


def transformed(body, step):
    """Fails if the answer changes."""
    constants = "%one = arith.constant 1 : index\n%three = arith.constant 3 : index"
    payload = f"func.func @f(%x: !t) -> !t {{\n{constants}\n{body}\nreturn %r : !t\n}}".replace("!t", "tensor<4x6xf32>")
    module = mlirlab.parse(schedule(payload, step, f="func.func"))
    after = module.apply("transform-interpreter")
    arguments = random_arguments(module._function("f"))
    np.testing.assert_equal(after.f(*arguments), module.f(*arguments))
    return module, after


@pytest.mark.parametrize("name", CASES)
def test_a_set_of_patterns(name):
    body, op, count = CASES[name]
    before, after = transformed(body, f"T.apply_patterns to %f {{ T.apply_patterns.{name} }} : !op")
    assert before.op_counts()[op] > after.op_counts()[op] == count


def test_an_allocation_leaves_its_loop():
    text = str(transformed(SCRATCH, "T.bufferization.buffer_loop_hoisting %f : !op")[1])
    assert text.index("memref.alloc") < text.index("scf.for") < text.index("scf.yield") < text.index("memref.dealloc")


def test_a_result_is_computed_where_it_is_wanted():
    body = f"""{ROW}%e = tensor.empty() : tensor<6xf32>
        %new = linalg.exp ins(%row : tensor<6xf32>) outs(%e : tensor<6xf32>) -> tensor<6xf32>
        %r = tensor.insert_slice %new into %x[3, 0] [1, 6] [1, 1] : tensor<6xf32> into !t"""
    assert "tensor.empty" not in transformed(body, "T.bufferization.eliminate_empty_tensors %f : !op")[1].op_counts()
