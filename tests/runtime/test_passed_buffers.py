"""However an array lies in memory, a program that writes to it gives what a Python loop does, or is refused."""

from itertools import product

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import mlirlab
from mlirlab.runtime.random_inputs import random_value

ANY_LAYOUT = ", strided<[?], offset: ?>"


def neighbour_sums(layout="", element="i32"):
    """b[i] = a[i - 1] + a[i]"""
    type = f"memref<?x{element}{layout}>"
    return mlirlab.parse(f"""
    func.func @f(%a: {type}, %b: {type}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = memref.dim %a, %c0 : {type}
      scf.for %i = %c1 to %n step %c1 {{
        %p = arith.subi %i, %c1 : index
        %x = memref.load %a[%p] : {type}
        %y = memref.load %a[%i] : {type}
        %s = arith.add{element[0]} %x, %y : {element}
        memref.store %s, %b[%i] : {type}
      }}
      return
    }}""").f


def by_python(a, b):
    for i in range(1, len(a)):
        b[i] = a[i - 1] + a[i]


VIEWS = {
    "start": lambda memory: memory[:20],
    "shifted": lambda memory: memory[3:23],
    "end": lambda memory: memory[40:],
    "even": lambda memory: memory[:40:2],
    "odd": lambda memory: memory[1:41:2],
    "reversed": lambda memory: memory[19::-1],
    "one element": lambda memory: as_strided(memory[4:], [20], [0]),
}


@pytest.mark.parametrize("layout", ["", ANY_LAYOUT])
@pytest.mark.parametrize("dtype, element", [("<i4", "i32"), (">i4", "i32"), (">u2", "i16"), (">f8", "f64")])
def test_any_two_views_of_one_array(layout, dtype, element):
    function = neighbour_sums(layout, element)
    for (first, view_a), (second, view_b) in product(VIEWS.items(), repeat=2):
        start = (np.arange(60) % 7 + 1).astype(dtype)
        expected, found = start.copy(), start.copy()
        with np.errstate(over="ignore"):
            by_python(view_a(expected), view_b(expected))
        try:
            function(view_a(found), view_b(found))
        except mlirlab.MLIRError as error:
            assert "share memory" in error.message
            is_shared = first != second and np.shares_memory(view_a(found), view_b(found))
            assert is_shared or second == "one element", (first, second)
            assert not (layout and start.dtype.isnative), "a memref of any layout can express every view"
            expected = start
        np.testing.assert_array_equal(found, expected, f"{first}, {second}")


def test_a_transposed_matrix_is_written_in_place():
    module = mlirlab.parse("""
    func.func @f(%a: memref<2x3xf32>, %b: memref<2x3xf32>) {
      linalg.add ins(%a, %b : memref<2x3xf32>, memref<2x3xf32>) outs(%b : memref<2x3xf32>)
      return
    }""")
    row, columns = np.array([1, 2, 3], np.float32), np.arange(6, dtype=np.float32).reshape(3, 2)
    module.f(np.broadcast_to(row, (2, 3)), columns.T)
    assert columns.tolist() == [[1, 2], [4, 5], [7, 8]]


def test_a_read_only_array_is_not_written():
    for target in (np.broadcast_to(np.int32(1), [4]), np.frombuffer(bytes(16), np.int32)):
        with pytest.raises(mlirlab.MLIRError, match="read-only"):
            neighbour_sums()(np.ones(4, np.int32), target)


@pytest.mark.parametrize("dtype, element", [(">i4", "i32"), (">u8", "i64"), (">f4", "f32"), (">f2", "f16")])
def test_a_big_endian_tensor_keeps_its_numbers(dtype, element):
    type = f"tensor<3x{element}>"
    module = mlirlab.parse(
        f"func.func @f(%a: {type}) -> {type} {{\n%r = arith.add{element[0]} %a, %a : {type}\nreturn %r : {type}\n}}"
    )
    assert module.f(np.array([1, 2, 300], dtype)).tolist() == [2, 4, 600]


def test_a_kernel_writes_through_a_big_endian_column():
    module = mlirlab.parse("""
    tt.func @k(%p: !tt.ptr<i32>) {
      %i = tt.get_program_id x : i32
      %q = tt.addptr %p, %i : !tt.ptr<i32>, i32
      %x = tt.load %q : !tt.ptr<i32>
      %y = arith.addi %x, %i : i32
      tt.store %q, %y : !tt.ptr<i32>
      tt.return
    }""")
    matrix = np.full((3, 2), 300, ">i4")
    with pytest.warns(mlirlab.MLIRWarning, match="not contiguous"):
        module.k(matrix[:, 1], grid=3)
    assert matrix.tolist() == [[300, 300], [300, 301], [300, 302]]


@pytest.mark.parametrize("tensor_of", [lambda a: a, lambda a: a[::-1], memoryview])
def test_a_tensor_keeps_its_value_when_its_array_is_also_a_buffer(tensor_of):
    module = mlirlab.parse("""
    func.func @f(%t: tensor<4xi32>, %m: memref<4xi32>) -> tensor<4xi32> {
      %nine = arith.constant 9 : i32
      linalg.fill ins(%nine : i32) outs(%m : memref<4xi32>)
      return %t : tensor<4xi32>
    }""")
    array = np.arange(4, dtype=np.int32)
    expected = tensor_of(array).tolist()
    assert module.f(tensor_of(array), array).tolist() == expected
    assert array.tolist() == [9] * 4


@pytest.mark.parametrize("pipeline", ["cse", "tile{sizes=2,3}", "vectorize", "convert-linalg-to-loops"])
@pytest.mark.parametrize("strides", [[0, 0], [1, 0], [0, 1], [1, 1]])
def test_an_output_whose_elements_coincide_gets_every_update(strides, pipeline):
    view = f"memref<3x5xi32, strided<{strides}>>"
    module = mlirlab.parse(f"""
    func.func @f(%a: memref<3x5xi32>, %b: memref<8xi32>) {{
      %v = memref.reinterpret_cast %b to offset: [0], sizes: [3, 5], strides: {strides} : memref<8xi32> to {view}
      linalg.sub ins(%a, %v : memref<3x5xi32>, {view}) outs(%v : {view})
      return
    }}""")
    terms = np.arange(15, dtype=np.int32).reshape(3, 5) ** 2
    expected, found = np.zeros(8, np.int32), np.zeros(8, np.int32)
    for i, j in np.ndindex(3, 5):
        at = i * strides[0] + j * strides[1]
        expected[at] = terms[i, j] - expected[at]
    module.apply(pipeline).f(terms, found)
    np.testing.assert_array_equal(found, expected)


VECTORS = """
func.func @f(%m: memref<?xvector<2x3xf32>>, %i: index) -> memref<?xvector<2x3xf32>> {
  %v = memref.load %m[%i] : memref<?xvector<2x3xf32>>
  %w = arith.mulf %v, %v : vector<2x3xf32>
  memref.store %w, %m[%i] : memref<?xvector<2x3xf32>>
  return %m : memref<?xvector<2x3xf32>>
}"""


@pytest.mark.parametrize("order", "CF")
def test_a_memref_of_vectors_is_an_array_with_more_axes(order):
    expected = np.arange(24, dtype=np.float32).reshape(4, 2, 3)
    array = expected.copy(order)
    expected[2] **= 2
    np.testing.assert_array_equal(mlirlab.parse(VECTORS).f(array, 2), expected)
    np.testing.assert_array_equal(array, expected)


@pytest.mark.parametrize("shape", [(4, 3, 2), (2, 3), (24,), ()])
def test_a_memref_of_vectors_needs_their_axes(shape):
    with pytest.raises(mlirlab.MLIRError, match="followed by those of vector<2x3xf32>"):
        mlirlab.parse(VECTORS).f(np.zeros(shape, np.float32), 0)


def test_a_memref_of_vectors_has_random_values():
    type = mlirlab.ir.MemRefType((5,), mlirlab.ir.VectorType((2, 3), mlirlab.ir.f32))
    assert random_value(type, np.random.default_rng(0)).shape == (5, 2, 3)
