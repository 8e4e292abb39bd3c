"""Workgroups, peeling and vectors."""

from typing import Any

from mlirlab.api.module import Module
from mlirlab.classroom import FindPipeline, FixIR, PickTiles, Rule, WriteFunction, no, sample, uses
from mlirlab.ir import VectorType


def _widest_vector(module: Module) -> int:
    types = (result.type for op in module._root.walk() for result in op.results)
    return max((type.size for type in types if isinstance(type, VectorType)), default=0)


def _one_workgroup(x: Any, id: int, count: int) -> None:
    for start in range(4 * id, len(x), 4 * count):
        x[start : start + 4] *= 2


_EIGHT_LANES = Rule(
    "The widest vector has 8 elements",
    lambda m: _widest_vector(m) == 8,
    lambda m: f"it has {_widest_vector(m)}" if _widest_vector(m) else "there is no vector",
)

EXERCISES = [
    PickTiles(
        "whole-vectors",
        title="Tiles that vectorize",
        difficulty="easy",
        task="`vectorize` needs static shapes, so every tile must be whole. Pick sizes for the two loops so that one "
        "tile fits in 256 bytes of registers, there are at most 15 tiles, and `vectorize` leaves no linalg op.",
        source="""
            func.func @add(%a: tensor<10x30xf32>, %b: tensor<10x30xf32>) -> tensor<10x30xf32> {
              %empty = tensor.empty() : tensor<10x30xf32>
              %y = linalg.add ins(%a, %b : tensor<10x30xf32>, tensor<10x30xf32>)
                  outs(%empty : tensor<10x30xf32>) -> tensor<10x30xf32>
              return %y : tensor<10x30xf32>
            }""",
        starter=[4, 4],
        cache_bytes=256,
        most_tiles=15,
        then="canonicalize,vectorize",
        rules=[no("linalg.*")],
        hints=[
            "A tile is whole when its size divides the loop's length.",
            "Three operands of four bytes leave room for 21 points, and 15 tiles must cover 300.",
        ],
    ),
    FixIR(
        "workgroup-stride",
        title="Deal out the tiles",
        difficulty="medium",
        task="`count` workgroups double a buffer together, in tiles of 4. Workgroup `id` must take the tiles `id`, "
        "`id + count`, `id + 2*count` and so on, and touch nothing else. This is right only for a single workgroup.",
        starter="""
            func.func @workgroup(%x: memref<?xf32>, %id: index, %count: index) {
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %c4 = arith.constant 4 : index
              %n = memref.dim %x, %c0 : memref<?xf32>
              scf.for %start = %id to %n step %c4 {
                %end = affine.min affine_map<(start)[n] -> (start + 4, n)>(%start)[%n]
                scf.for %i = %start to %end step %c1 {
                  %a = memref.load %x[%i] : memref<?xf32>
                  %twice = arith.addf %a, %a : f32
                  memref.store %twice, %x[%i] : memref<?xf32>
                }
              }
              return
            }""",
        reference=_one_workgroup,
        inputs=lambda rng: [
            (rng.integers(1, 9, n), id, count)
            for n in (0, 1, 4, 5, 9, 30)
            for count in (1, 2, 3)
            for id in range(count)
        ],
        hints=[
            "`%id` and `%count` count tiles, but the outer loop counts elements.",
            "Both the loop's start and its step need an `arith.muli`.",
        ],
    ),
    FindPipeline(
        "peel-and-vectorize",
        title="Eight lanes, and the rest",
        difficulty="medium",
        task="Eight does not divide 21. Find a pipeline that leaves no linalg op, and whose widest vector has 8 lanes.",
        source="""
            func.func @product(%a: tensor<21xf32>, %b: tensor<21xf32>) -> tensor<21xf32> {
              %empty = tensor.empty() : tensor<21xf32>
              %y = linalg.mul ins(%a, %b : tensor<21xf32>, tensor<21xf32>)
                  outs(%empty : tensor<21xf32>) -> tensor<21xf32>
              return %y : tensor<21xf32>
            }""",
        starter="tile{sizes=8},vectorize",
        rules=[no("linalg.*"), _EIGHT_LANES],
        hints=[
            "Open what the pipeline gives. The remark at the top says why `vectorize` left the op.",
            "`scf-for-loop-peeling` splits the partial tile off, and `canonicalize` then makes the shapes static.",
        ],
    ),
    WriteFunction(
        "vector-mean",
        title="A mean, eight at a time",
        difficulty="hard",
        task="Return the mean of a buffer of any length, NaN if it is empty. Add it up in a `vector<8xf32>` that a "
        "loop carries, and add the lanes together only once, after the loop. Use no scalar loads.",
        starter="""
            func.func @vector_mean(%x: memref<?xf32>) -> f32 {
              %c0 = arith.constant 0 : index
              %c8 = arith.constant 8 : index
              %zero = arith.constant 0.0 : f32
              %zeros = arith.constant dense<0.0> : vector<8xf32>
              %n = memref.dim %x, %c0 : memref<?xf32>
              return %zero : f32
            }""",
        reference=lambda x: x.sum() / x.dtype.type(len(x)),
        inputs=sample("Nxf32", sizes=(0, 1, 7, 8, 9, 16, 21, 67)),
        rules=[
            _EIGHT_LANES,
            no("memref.load", "affine.load", "tensor.extract", "linalg.*"),
            uses("vector.reduction", "vector.multi_reduction"),
            Rule(
                "No reduction inside a loop",
                lambda m: all(op.parent.name == "func.func" for op in m._root.walk() if op.name.endswith("reduction")),
            ),
        ],
        hints=[
            "`vector.transfer_read %x[%i], %padding : memref<?xf32>, vector<8xf32>` pads the lanes past the end.",
            "`vector.reduction <add>, %lanes : vector<8xf32> into f32` adds up the lanes.",
            "To divide by `%n`, take it through `arith.index_cast` to `i32`, and `arith.sitofp` to `f32`.",
        ],
    ),
]
