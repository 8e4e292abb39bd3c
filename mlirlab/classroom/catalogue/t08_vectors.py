"""Workgroups, peeling and vectors."""

from collections.abc import Iterator

import numpy as np

from mlirlab.api.module import Module
from mlirlab.classroom import FindPipeline, FixIR, PickTiles, Rule, WriteFunction, no, sample
from mlirlab.classroom.catalogue.structure import ops_of, values_made, widest_vector
from mlirlab.classroom.rules import is_named, none_of
from mlirlab.ir import READS, FloatType, Op, VectorType


def _one_workgroup(x: np.ndarray, id: int, count: int) -> None:
    for start in range(4 * id, len(x), 4 * count):
        x[start : start + 4] *= 2


def _shares(rng: np.random.Generator) -> Iterator[tuple[np.ndarray, int, int]]:
    for length in (0, 1, 4, 5, 9, 30, 71):
        for count in (1, 2, 3, 5):
            for id in range(count):
                yield rng.choice([-7, -1.5, 0.25, 1, 3, 8], length), id, count


def _reads_memory(op: Op) -> bool:
    return bool(op.own_effects() & READS)


def _readers_of_other_tiles(module: Module) -> set[Op]:
    """Storing an element unchanged leaves no trace in the buffer, but would race with the workgroup that owns it."""
    x = np.arange(1, 60, 2, dtype=np.float32)  # odd, so that no doubled element is taken for another
    others = x[np.arange(len(x)) // 4 % 3 != 1]
    made = values_made(module, x, 1, 3)
    return {op for op, value in made if _reads_memory(op) and value.dtype == x.dtype and np.isin(value, others).any()}


def _carries_eight_lanes(module: Module) -> bool:
    blocks = (block for op in ops_of(module) for region in op.regions for block in region.blocks)
    return any(str(argument.type) == "vector<8xf32>" for block in blocks for argument in block.args)


def _adds_lanes_only_once(module: Module) -> bool:
    """Whatever op takes a vector apart must not run more often for a longer buffer."""

    def takes_lanes(op: Op) -> bool:
        from_vector = any(isinstance(operand.type, VectorType) for operand in op.operands)
        return from_vector and isinstance(op.result.type, FloatType)

    def steps(length: int) -> int:
        return sum(takes_lanes(op) for op, _ in values_made(module, np.ones(length, np.float32)))

    return steps(67) <= steps(19)


def _reads_eight_at_a_time(module: Module) -> bool:
    """Eight more vectors' worth of elements may take eight more reads. The tail is the same."""

    def reads(length: int) -> int:
        return sum(_reads_memory(op) for op, _ in values_made(module, np.ones(length, np.float32)))

    return reads(19 + 8 * 8) - reads(19) <= 8


def _scalar_loads(module: Module) -> Iterator[Op]:
    """A linalg op loads its operands one element at a time."""
    return (
        op for op in ops_of(module) if is_named(op.name, ("memref.load", "affine.load", "tensor.extract", "linalg.*"))
    )


_EIGHT_LANES = Rule(
    "The widest vector has 8 elements",
    lambda m: widest_vector(m) == 8,
    lambda m: f"it has {widest_vector(m)}" if widest_vector(m) else "there is no vector",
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
        inputs=_shares,
        rules=[none_of("Touches no tile of another workgroup", _readers_of_other_tiles)],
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
        task="Return the mean of a buffer of any length, NaN if it is empty. Read eight elements at a time, add them "
        "up in a `vector<8xf32>` that a loop carries, and add the lanes together only once, after the loop. Use no "
        "scalar loads.",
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
        inputs=sample("Nxf32", sizes=(0, 1, 7, 8, 9, 16, 21, 67, 300)),
        rules=[
            Rule("A loop carries a `vector<8xf32>`", _carries_eight_lanes),
            Rule("The lanes are added together only once", _adds_lanes_only_once),
            none_of("No scalar loads", _scalar_loads),
            Rule("Reads eight elements at a time", _reads_eight_at_a_time),
        ],
        hints=[
            "`vector.transfer_read %x[%i], %padding : memref<?xf32>, vector<8xf32>` pads the lanes past the end.",
            "`vector.reduction <add>, %lanes : vector<8xf32> into f32` adds up the lanes.",
            "To divide by `%n`, take it through `arith.index_cast` to `i32`, and `arith.sitofp` to `f32`.",
        ],
    ),
]
