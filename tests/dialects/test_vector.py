"""The vector dialect, against mlir-runner and against plain loops."""

import itertools

import numpy as np
import pytest
from oracles import mlir_opt, mlir_runner

import mlirlab

VALUES = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %pad = arith.constant -1.0 : f32
  %row = arith.constant dense<[1.5, -2.0, 1.0e+10, 0.1]> : vector<4xf32>
  %m = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : vector<2x3xf32>
  %pair = arith.constant dense<[10.0, 20.0]> : vector<2xf32>
  %bytes = arith.constant dense<[-128, 3, 100, -1]> : vector<4xi8>
  %mask = arith.constant dense<[true, false, true, true]> : vector<4xi1>
  %steps = arith.constant dense<[3, 100, -1, 1]> : vector<4xi32>
  %corner = vector.create_mask %c1, %c2 : vector<2x3xi1>
  %buffer = memref.alloc() : memref<2x4xf32>
  vector.store %row, %buffer[%c0, %c0] : memref<2x4xf32>, vector<4xf32>
  %negated = arith.negf %row : vector<4xf32>
  vector.store %negated, %buffer[%c1, %c0] : memref<2x4xf32>, vector<4xf32>
"""
MASKED = "%mask, %row : memref<2x4xf32>, vector<4xi1>, vector<4xf32>"
INDEXED = "[%steps], %mask, %row : memref<2x4xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>"
SHOW_BUFFER = "vector.transfer_read %buffer[%c0, %c0], %pad : memref<2x4xf32>, vector<2x4xf32>"
MATVEC = """{indexing_maps = [affine_map<(k, i) -> (k, i)>, affine_map<(k, i) -> (k)>, affine_map<(k, i) -> (i)>],
    iterator_types = ["reduction", "parallel"]}"""
DOT = """{indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
    iterator_types = ["reduction"]}"""
# Each ends with the type of its value. A pair is a write, and then a read of what it wrote.
EXPRESSIONS = [
    "arith.constant dense<[0, -1]> : vector<2xindex>",
    "arith.constant dense<[0x7FC00000, 0xFF800000, -0.0, 1.0e-7]> : vector<4xf32>",
    "arith.constant dense<2.5> : vector<f64>",
    "arith.constant -3 : i4",
    "vector.constant_mask [1, 2] : vector<2x3xi1>",
    "vector.step : vector<3xindex>",
    "vector.bitcast %row : vector<4xf32> to vector<16xi8>",
    "vector.bitcast %bytes : vector<4xi8> to vector<1xi32>",
    "vector.bitcast %bytes : vector<4xi8> to vector<32xi1>",
    "vector.broadcast %pair : vector<2xf32> to vector<3x2xf32>",
    "vector.interleave %m, %m : vector<2x3xf32> -> vector<2x6xf32>",
    "vector.from_elements %c2, %c0 : vector<2xindex>",
    "vector.insert %pad, %m [1, %c2] : f32 into vector<2x3xf32>",
    "vector.insert_strided_slice %pair, %m {offsets = [1, 1], strides = [1]} : vector<2xf32> into vector<2x3xf32>",
    "vector.extract_strided_slice %m {offsets = [1], sizes = [1], strides = [1]} : vector<2x3xf32> to vector<1x3xf32>",
    *(f"vector.reduction <{kind}>, %bytes : vector<4xi8> into i8" for kind in "add mul minui maxsi xor and".split()),
    *(f"vector.reduction <{kind}>, %row, %pad : vector<4xf32> into f32" for kind in "add mul minnumf maximumf".split()),
    "vector.mask %mask { vector.reduction <maxui>, %bytes : vector<4xi8> into i8 } : vector<4xi1> -> i8",
    "vector.multi_reduction <mul>, %m, %pair [1] : vector<2x3xf32> to vector<2xf32>",
    "vector.mask %corner { vector.multi_reduction <add>, %m, %pair [1] : vector<2x3xf32> to vector<2xf32> }"
    " : vector<2x3xi1> -> vector<2xf32>",
    f"vector.contract {DOT} %row, %row, %pad : vector<4xf32>, vector<4xf32> into f32",
    "vector.fma %row, %row, %negated : vector<4xf32>",
    "vector.load %buffer[%c0, %c2] : memref<2x4xf32>, vector<4xf32>",
    f"vector.maskedload %buffer[%c0, %c1], {MASKED} into vector<4xf32>",
    f"vector.expandload %buffer[%c0, %c1], {MASKED} into vector<4xf32>",
    f"vector.gather %buffer[%c0, %c2] {INDEXED} into vector<4xf32>",
    "vector.transfer_read %buffer[%c1, %c1], %pad, %mask : memref<2x4xf32>, vector<4xf32>",
    "vector.mask %corner { vector.transfer_read %buffer[%c0, %c1], %pad"
    " {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<2x4xf32>, vector<3x2xf32> }"
    " : vector<2x3xi1> -> vector<3x2xf32>",
    (f"vector.maskedstore %buffer[%c0, %c1], {MASKED}", SHOW_BUFFER),
    (f"vector.compressstore %buffer[%c0, %c2], {MASKED}", SHOW_BUFFER),
    (f"vector.scatter %buffer[%c0, %c2] {INDEXED}", SHOW_BUFFER),
    ("vector.transfer_write %m, %buffer[%c1, %c2] : vector<2x3xf32>, memref<2x4xf32>", SHOW_BUFFER),
]


def test_prints_what_mlir_runner_prints(capsys):
    lines = ['vector.print str "a b"', "vector.print %pad : f32 punctuation <comma>", "vector.print"]
    for number, item in enumerate(EXPRESSIONS):
        *write, read = item if isinstance(item, tuple) else (item,)
        lines += [*write, f"%v{number} = {read}", f"vector.print %v{number} : {read.split()[-1]}"]
    body = "\n".join(lines)
    module = mlirlab.parse(f"func.func @main() {{{VALUES}{body}\n return\n}}")
    module.run("main")
    assert capsys.readouterr().out == mlir_runner(str(module))


def function(arguments, line, type):
    return mlirlab.parse(f"func.func @f({arguments}) -> {type} {{\n {line}\n return %r : {type}\n}}")


def shaped(kind, shape, element):
    return f"{kind}<{''.join(f'{size}x' for size in shape)}{element}>"


@pytest.mark.parametrize("seed", range(40))
def test_transfers_agree_with_a_loop_over_lanes(seed):
    rng = np.random.default_rng(seed)
    source = rng.integers(1, 100, rng.integers(2, 6, 3)).astype(np.int32)
    start = [int(rng.integers(size)) // 2 for size in source.shape]
    dims = rng.permutation(3)[: rng.integers(1, 4)].tolist()
    shape = rng.integers(1, 4, len(dims)).tolist()
    order = np.argsort(dims)
    mask = rng.random([shape[axis] for axis in order]) < (0.7 if seed % 2 else 2)
    masked = ", %mask" * (seed % 2)
    read, written = np.full(shape, -1), source.copy()
    for lane in itertools.product(*map(range, shape)):
        at = tuple(first + (lane[dims.index(dim)] if dim in dims else 0) for dim, first in enumerate(start))
        if mask[tuple(lane[axis] for axis in order)] and all(np.less(at, source.shape)):
            read[lane], written[at] = source[at], 0

    tensor, results = shaped("tensor", source.shape, "i32"), ", ".join(f"d{dim}" for dim in dims)
    arguments = f"%t: {tensor}, %i: index, %j: index, %k: index, %mask: {shaped('vector', mask.shape, 'i1')}"
    wide, vector = shaped("vector", [2, *shape], "i32"), shaped("vector", shape, "i32")
    line = f"""%pad = arith.constant -1 : i32
        %r = vector.transfer_read %t[%i, %j, %k], %pad{masked}
            {{permutation_map = affine_map<(d0, d1, d2) -> (0, {results})>}} : {tensor}, {wide}"""
    np.testing.assert_array_equal(function(arguments, line, wide).f(source, *start, mask), [read, read])
    line = f"""%zeros = arith.constant dense<0> : {vector}
        %r = vector.transfer_write %zeros, %t[%i, %j, %k]{masked}
            {{permutation_map = affine_map<(d0, d1, d2) -> ({results})>}} : {vector}, {tensor}"""
    np.testing.assert_array_equal(function(arguments, line, tensor).f(source, *start, mask), written)


def test_a_broken_in_bounds_promise_is_an_error():
    line = "%r = vector.transfer_read %t[%i], %pad {in_bounds = [true]} : tensor<?xf32>, vector<4xf32>"
    module = function("%t: tensor<?xf32>, %i: index, %pad: f32", line, "vector<4xf32>")
    for start in (-1, 2):
        with pytest.raises(mlirlab.MLIRError, match="out of bounds"):
            module.f(np.ones(5), start, 0.0)


def test_a_memref_of_vectors_aliases_its_scalars_but_a_loaded_vector_does_not():
    line = """%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %rows = vector.type_cast %m : memref<2x4xf32> to memref<2xvector<4xf32>>
        %first = memref.load %rows[%c0] : memref<2xvector<4xf32>>
        %second = vector.load %rows[%c1] : memref<2xvector<4xf32>>, vector<4xf32>
        memref.store %second, %rows[%c0] : memref<2xvector<4xf32>>
        vector.store %first, %rows[%c1] : memref<2xvector<4xf32>>, vector<4xf32>
        %r = vector.transfer_read %rows[%c1], %second : memref<2xvector<4xf32>>, vector<2x4xf32>"""
    data = np.arange(8, dtype=np.float32).reshape(2, 4)
    before = data.copy()
    np.testing.assert_array_equal(function("%m: memref<2x4xf32>", line, "vector<2x4xf32>").f(data), before)
    np.testing.assert_array_equal(data, before[::-1])


def test_float_sums_go_in_ascending_order_and_fma_rounds_once():
    x = np.random.default_rng(0).standard_normal(300).astype(np.float32)
    line = "%r = vector.reduction <add>, %x : vector<300xf32> into f32"
    assert function("%x: vector<300xf32>", line, "f32").f(x) == np.cumsum(x)[-1]
    line = "%r = vector.fma %x, %x, %y : vector<1xf32>"
    fused = function("%x: vector<1xf32>, %y: vector<1xf32>", line, "vector<1xf32>")
    assert fused.f([1 + 2**-12], [-1 - 2**-11]) == 2**-24
    assert fused.f([1 + 2**-12], [2**-80]) == 1 + 2**-11 + 2**-23  # a hair above a tie


def test_contract_widens_its_factors_and_obeys_a_mask():
    line = f"""%r = vector.mask %mask {{
        vector.contract {MATVEC} %a, %x, %y : vector<3x2xi8>, vector<3xi8> into vector<2xi32>
    }} : vector<3x2xi1> -> vector<2xi32>"""
    arguments = "%a: vector<3x2xi8>, %x: vector<3xi8>, %y: vector<2xi32>, %mask: vector<3x2xi1>"
    a, x, y = np.array([[100, -100], [7, 8], [-128, 127]]), np.array([100, -3, 5]), np.array([1, 2])
    mask = np.array([[1, 1], [0, 1], [1, 0]], bool)
    np.testing.assert_array_equal(function(arguments, line, "vector<2xi32>").f(a, x, y, mask), x @ (a * mask) + y)


SIX = np.arange(6.0)
OLDER_AND_NEWER = {
    "vector.splat %s : vector<2xf32>": [9, 9],
    "vector.insertelement %s, %v[%i : i32] : vector<6xf32>": [0, 1, 9, 3, 4, 5],
    'vector.reduction "maxf", %v : vector<6xf32> into f32': 5,
    "vector.multi_reduction #vector.kind<add>, %v [0] : vector<6xf32> to f32": 15,
    "vector.multi_reduction <add>, %v, %s fastmath<fast> [0] : vector<6xf32> to f32": 24,
    '"vector.extract"(%v) {position = [4]} : (vector<6xf32>) -> f32': 4,
    "vector.extract_strided_slice %v offsets = [1], sizes = [2], strides = [1] : vector<6xf32> to vector<2xf32>": [
        1,
        2,
    ],
    "vector.flat_transpose %v {rows = 2 : i32, columns = 3 : i32} : vector<6xf32> -> vector<6xf32>": (
        SIX.reshape(2, 3, order="F").T.ravel("F")
    ),
    "vector.matrix_multiply %v, %v {lhs_rows = 3 : i32, lhs_columns = 2 : i32, rhs_columns = 3 : i32}"
    " : (vector<6xf32>, vector<6xf32>) -> vector<9xf32>": (
        (SIX.reshape(3, 2, order="F") @ SIX.reshape(2, 3, order="F")).ravel("F")
    ),
}


@pytest.mark.parametrize("line", OLDER_AND_NEWER)
def test_other_spellings_run_and_print_as_llvm_22(line):
    module = function("%v: vector<6xf32>, %s: f32, %i: i32", f"%r = {line}", line.split()[-1])
    np.testing.assert_array_equal(module.f(SIX, 9.0, 2), OLDER_AND_NEWER[line])
    mlir_opt(str(module))


def test_a_gather_counts_the_elements_of_a_strided_view_row_by_row():
    module = mlirlab.parse("""
    func.func @f(%m: memref<4x7xf32>, %steps: vector<5xindex>) -> vector<5xf32> {
      %c1 = arith.constant 1 : index
      %all = arith.constant dense<true> : vector<5xi1>
      %zeros = arith.constant dense<0.0> : vector<5xf32>
      %view = memref.subview %m[0, 1] [4, 3] [1, 2] : memref<4x7xf32> to memref<4x3xf32, strided<[7, 2], offset: 1>>
      %v = vector.gather %view[%c1, %c1] [%steps], %all, %zeros
          : memref<4x3xf32, strided<[7, 2], offset: 1>>, vector<5xindex>, vector<5xi1>, vector<5xf32> into vector<5xf32>
      return %v : vector<5xf32>
    }""")
    matrix, steps = np.arange(28, dtype=np.float32).reshape(4, 7), np.array([0, 1, 2, 7, -3])
    assert module.f(matrix, steps).tolist() == matrix[:, 1::2].ravel()[4 + steps].tolist()
