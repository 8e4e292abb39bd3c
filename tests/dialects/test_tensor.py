"""The tensor dialect against NumPy, on dynamic shapes, where only the runtime can check."""

import numpy as np
import pytest
from oracles import mlir_opt

import mlirlab

M = "tensor<?x?xi32>"
X = np.arange(12, dtype=np.int32).reshape(3, 4)
SUM_OF_INDICES = """{
    ^bb0(%i: index, %j: index):
      %sum = arith.addi %i, %j : index
      %element = arith.index_cast %sum : index to i32
      tensor.yield %element : i32
    }"""


def function_of(lines, result):
    """A function of a matrix %x, an index %n and coordinates %at, which returns %r."""
    return mlirlab.parse(f"""
        func.func @main(%x: {M}, %n: index, %at: tensor<2x1xindex>) -> {result} {{
          {lines}
          return %r : {result}
        }}""")


def framed(x, n):
    frame = np.add.outer(range(x.shape[0] + n + 1), range(x.shape[1] + 2))
    frame[n:-1, :-2] = x
    return frame


GENERATE = f"%r = tensor.generate %n, %n {SUM_OF_INDICES} : {M}"
PAD = f"%r = tensor.pad %x low[%n, 0] high[1, 2] {SUM_OF_INDICES} : {M} to {M}"
EXPAND = f"""
    %rows = arith.constant 3 : index
    %r = tensor.expand_shape %x [[0], [1, 2]] output_shape [%rows, %n, 2] : {M} into tensor<?x?x2xi32>
"""
GATHER = f"%r = tensor.gather %x[%at] gather_dims([1]) : ({M}, tensor<2x1xindex>) -> tensor<2x?xi32>"
SCATTER = f"""
    {GATHER.replace("%r", "%columns")}
    %twice = arith.addi %columns, %columns : tensor<2x?xi32>
    %r = tensor.scatter %twice into %x[%at] scatter_dims([1]) unique : (tensor<2x?xi32>, {M}, tensor<2x1xindex>) -> {M}
"""
RESHAPE = f"""
    %six = arith.constant 6 : index
    %shape = tensor.from_elements %n, %six : tensor<2xindex>
    %r = tensor.reshape %x(%shape) : ({M}, tensor<2xindex>) -> {M}
"""
WITH_EFFECTS = f"""
    %count = memref.alloca() : memref<i32>
    %one = arith.constant 1 : i32
    memref.store %one, %count[] : memref<i32>
    %r = tensor.generate %n, %n {{
    ^bb0(%i: index, %j: index):
      %old = memref.load %count[] : memref<i32>
      %new = arith.addi %old, %one : i32
      memref.store %new, %count[] : memref<i32>
      tensor.yield %old : i32
    }} : {M}
"""


@pytest.mark.parametrize(
    ("lines", "result", "expected"),
    [
        (GENERATE, M, [[0, 1], [1, 2]]),
        (WITH_EFFECTS, M, [[1, 2], [3, 4]]),
        (PAD, M, framed(X, 2)),
        (EXPAND, "tensor<?x?x2xi32>", X.reshape(3, 2, 2)),
        (EXPAND.replace("output_shape [%rows, %n, 2]", ""), "tensor<?x?x2xi32>", X.reshape(3, 2, 2)),
        (f"%r = tensor.collapse_shape %x [[0, 1]] : {M} into tensor<?xi32>", "tensor<?xi32>", X.ravel()),
        (f"%r = tensor.concat dim(1) %x, %x : ({M}, {M}) -> {M}", M, np.hstack([X, X])),
        (f"%r = tensor.bitcast %x : {M} to tensor<?x?xf32>", "tensor<?x?xf32>", X.view(np.float32)),
        (f"%u = tensor.cast %x : {M} to tensor<*xi32> %r = tensor.rank %u : tensor<*xi32>", "index", 2),
        ("%r = tensor.splat %n[%n] : tensor<?xindex>", "tensor<?xindex>", [2, 2]),
        (GATHER, "tensor<2x?xi32>", X[:, [3, 1]].T),
        (SCATTER, M, X * [1, 2, 1, 2]),
        (RESHAPE, M, X.reshape(2, 6)),
    ],
)
def test_result_before_and_after_mlir_opt(lines, result, expected):
    module = function_of(lines, result)
    for version in (module, mlirlab.parse(mlir_opt(str(module), "--mlir-print-op-generic"))):
        np.testing.assert_array_equal(version.main(X, 2, [[3], [1]]), expected)


@pytest.mark.parametrize(
    ("lines", "result", "n", "at", "message"),
    [
        (GENERATE, M, -1, 0, "cannot be negative"),
        (PAD, M, -1, 0, "cannot be negative"),
        (EXPAND, "tensor<?x?x2xi32>", 3, 0, r"\[3, 4\] cannot be split into \[3, 3, 2\]"),
        (RESHAPE, M, 3, 0, "12 elements"),
        (RESHAPE, M, -1, 0, "cannot be negative"),
        (GATHER, "tensor<2x?xi32>", 0, -1, r"index \[-1\] is out of bounds"),
        (SCATTER, M, 0, 1, "some repeat"),
        (f"%r = tensor.cast %x : {M} to tensor<4x3xi32>", "tensor<4x3xi32>", 0, 0, "does not fit the type"),
    ],
)
def test_what_numpy_would_let_through_is_an_error(lines, result, n, at, message):
    with pytest.raises(mlirlab.MLIRError, match=message):
        function_of(lines, result).main(X, n, [[at], [1]])
