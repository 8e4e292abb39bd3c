"""Indexing maps, reductions and `outs`."""

from collections.abc import Iterator

import numpy as np

from mlirlab.api.module import Module
from mlirlab.classroom import FixIR, Rule, WriteFunction, exactly, sample
from mlirlab.classroom.catalogue.structure import GENERIC_DOES_THE_WORK, ops_of
from mlirlab.dialects import linalg


def _has_a_map_of_its_own(module: Module) -> bool:
    generics = [op for op in ops_of(module) if isinstance(op, linalg.Generic)]
    return any(len(set(generic.indexing_maps)) > 1 for generic in generics)


def _bags(rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
    for table, weights in sample("VxDxf32", "BxLxf32", sizes=(0, 1, 2, 3, 5, 9))(rng):
        if len(table):
            yield table, rng.integers(0, len(table), weights.shape), weights
    yield rng.normal(size=(70_000, 1)), np.array([[200, 69_999]]), np.ones((1, 2))  # ids that need their 32 bits


EXERCISES = [
    WriteFunction(
        "add-bias",
        title="Broadcast with a map",
        difficulty="easy",
        task="Add `bias[j]` to every `x[i, j]`. Give the `linalg.generic` a second input, with a map of its own.",
        starter="""
            func.func @add_bias(%x: tensor<3x3xf32>, %bias: tensor<3xf32>) -> tensor<3x3xf32> {
              %empty = tensor.empty() : tensor<3x3xf32>
              %y = linalg.generic {
                  indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
                  iterator_types = ["parallel", "parallel"]}
                  ins(%x : tensor<3x3xf32>) outs(%empty : tensor<3x3xf32>) {
              ^bb0(%a: f32, %out: f32):
                linalg.yield %a : f32
              } -> tensor<3x3xf32>
              return %y : tensor<3x3xf32>
            }""",
        reference=lambda x, bias: x + bias,
        extremes=True,
        rules=[Rule("An input of a `linalg.generic` has a map of its own", _has_a_map_of_its_own)],
        hints=[
            "Three lists grow together: `indexing_maps`, `ins`, and the arguments of `^bb0`. Inputs come first.",
            "The bias has one dimension, so its map has one result. Which loop picks its element?",
        ],
    ),
    FixIR(
        "row-max",
        title="What `outs` starts from",
        difficulty="medium",
        task="This should return the greatest element of each row, as `np.max` does: NaN if the row holds one. "
        "A row with no elements gives minus infinity. It is right on most inputs.",
        starter="""
            func.func @row_max(%x: tensor<?x?xf32>) -> tensor<?xf32> {
              %c0 = arith.constant 0 : index
              %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
              %empty = tensor.empty(%rows) : tensor<?xf32>
              %start = arith.constant 0.0 : f32
              %init = linalg.fill ins(%start : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
              %max = linalg.generic {
                  indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
                  iterator_types = ["parallel", "reduction"]}
                  ins(%x : tensor<?x?xf32>) outs(%init : tensor<?xf32>) {
              ^bb0(%a: f32, %best: f32):
                %greater = arith.maxnumf %a, %best : f32
                linalg.yield %greater : f32
              } -> tensor<?xf32>
              return %max : tensor<?xf32>
            }""",
        reference=lambda x: np.max(x, axis=1, initial=-np.inf),
        extremes=True,
        wide=True,
        hints=[
            "A reduction starts from the contents of `outs`. Which number never wins a maximum?",
            "MLIR writes minus infinity as its bits: `0xFF800000 : f32`.",
            'There are two maximums for floats. Compare `mlirlab.explain("arith.maxnumf")` with `arith.maximumf`.',
        ],
    ),
    WriteFunction(
        "pairwise-distances",
        title="Like a matmul, but not one",
        difficulty="medium",
        task="Return `d[i, j]`, the sum over `k` of `(a[i, k] - b[j, k])**2`, with one `linalg.generic`.",
        starter="""
            func.func @distances(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
              %c0 = arith.constant 0 : index
              %m = tensor.dim %a, %c0 : tensor<?x?xf32>
              %n = tensor.dim %b, %c0 : tensor<?x?xf32>
              %empty = tensor.empty(%m, %n) : tensor<?x?xf32>
              %zero = arith.constant 0.0 : f32
              %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
              return %init : tensor<?x?xf32>
            }""",
        reference=lambda a, b: ((a[:, None] - b[None]) ** 2).sum(axis=2),
        inputs=sample("MxKxf32", "NxKxf32"),
        rules=[exactly(1, "linalg.generic"), GENERIC_DOES_THE_WORK],
        hints=[
            "There are three loops, `(i, j, k)`. The subscripts in the formula are the maps.",
            "`k` is missing from the result's map, so it is the reduction. Add each square to the `outs` argument.",
        ],
    ),
    WriteFunction(
        "weighted-bag",
        title="A weighted embedding bag",
        difficulty="hard",
        task="Return `out[b, d]`, the sum over `l` of `weights[b, l] * table[ids[b, l], d]`, with one "
        "`linalg.generic`. An id may occur twice in a bag.",
        starter="""
            func.func @weighted_bag(%table: tensor<?x?xf32>, %ids: tensor<?x?xi32>, %weights: tensor<?x?xf32>)
                -> tensor<?x?xf32> {
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %bags = tensor.dim %ids, %c0 : tensor<?x?xi32>
              %width = tensor.dim %table, %c1 : tensor<?x?xf32>
              %empty = tensor.empty(%bags, %width) : tensor<?x?xf32>
              return %empty : tensor<?x?xf32>
            }""",
        reference=lambda table, ids, weights: np.einsum("bl,bld->bd", weights, table[ids]),
        inputs=_bags,
        rules=[exactly(1, "linalg.generic"), GENERIC_DOES_THE_WORK],
        hints=[
            "A map cannot depend on data, so the table is not among the `ins`. The ids and the weights are.",
            "In the body, `tensor.extract` reads the table. `arith.index_cast` makes an index of the id.",
            "`linalg.index 1` is the current value of loop 1. And a sum must start from zeros.",
        ],
    ),
]
