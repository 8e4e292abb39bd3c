"""Triton's programs, pointers and masks."""

from collections.abc import Iterator

import numpy as np

from mlirlab.classroom import FindPipeline, FixIR, WriteFunction, no, uses
from mlirlab.classroom.catalogue.structure import NO_LOOP
from mlirlab.ir.affine import ceil_div

_UNTOUCHED = 99.0  # fills an output, so that a store too many or too few shows


def _vectors(rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """Each buffer comes once just long enough, and once with room to spare that must stay as it is."""
    for n in (0, 1, 2, 3, 4, 5, 6, 8, 11, 70):
        for spare in (0, 4):
            yield rng.integers(-4, 6, n + spare), np.full(n + spare, _UNTOUCHED), n
            yield rng.normal(0, 100, n + spare), np.full(n + spare, _UNTOUCHED), n
    yield np.array([np.nan, -np.inf, np.inf]), np.full(3, _UNTOUCHED), 3


def _rows(rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    for rows in (1, 2, 5):
        for n in range(1, 9):
            yield rng.integers(-4, 6, (rows, n)), np.full(rows, _UNTOUCHED), n
            yield rng.normal(1, 2, (rows, n)), np.full(rows, _UNTOUCHED), n


def _relu(x: np.ndarray, out: np.ndarray, n: int) -> None:
    out[:n] = np.maximum(x[:n], 0)


def _reverse(x: np.ndarray, out: np.ndarray, n: int) -> None:
    out[:n] = x[:n][::-1]


def _variance(x: np.ndarray, out: np.ndarray, n: int) -> None:
    out[:] = x.var(axis=1)


def _blocks_of_four(x: np.ndarray, out: np.ndarray, n: int) -> tuple[int]:
    return (ceil_div(n, 4),)


EXERCISES = [
    FixIR(
        "mask-the-tail",
        title="Mask the tail",
        difficulty="easy",
        task="Each program handles four of the first `n` elements. Make the kernel right when 4 does not divide `n`: "
        "it must neither read nor write past element `n - 1`.",
        starter="""
            tt.func @relu(%x: !tt.ptr<f32>, %out: !tt.ptr<f32>, %n: i32) {
              %c4 = arith.constant 4 : i32
              %zeros = arith.constant dense<0.0> : tensor<4xf32>
              %id = tt.get_program_id x : i32
              %start = arith.muli %id, %c4 : i32
              %starts = tt.splat %start : i32 -> tensor<4xi32>
              %lanes = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
              %offsets = arith.addi %starts, %lanes : tensor<4xi32>
              %xs = tt.splat %x : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
              %from = tt.addptr %xs, %offsets : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
              %a = tt.load %from : tensor<4x!tt.ptr<f32>>
              %y = arith.maximumf %a, %zeros : tensor<4xf32>
              %outs = tt.splat %out : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
              %to = tt.addptr %outs, %offsets : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
              tt.store %to, %y : tensor<4x!tt.ptr<f32>>
              tt.return
            }""",
        reference=_relu,
        inputs=_vectors,
        grid=_blocks_of_four,
        hints=[
            "A mask is a `tensor<4xi1>`: compare the offsets with a `tt.splat` of `%n`.",
            "Both accesses take it as one more operand: `tt.load %from, %mask` and `tt.store %to, %y, %mask`.",
        ],
    ),
    FindPipeline(
        "kernel-to-loops",
        title="From Triton to loops",
        difficulty="easy",
        task="Find a pipeline that turns this kernel into `scf.for` loops over memrefs, with no `tt` or linalg op.",
        source="""
            tt.func @square(%x: !tt.ptr<f32>) {
              %c4 = arith.constant 4 : i32
              %id = tt.get_program_id x : i32
              %start = arith.muli %id, %c4 : i32
              %block = tt.addptr %x, %start : !tt.ptr<f32>, i32
              %blocks = tt.splat %block : !tt.ptr<f32> -> tensor<4x!tt.ptr<f32>>
              %lanes = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
              %pointers = tt.addptr %blocks, %lanes : tensor<4x!tt.ptr<f32>>, tensor<4xi32>
              %a = tt.load %pointers : tensor<4x!tt.ptr<f32>>
              %y = arith.mulf %a, %a : tensor<4xf32>
              tt.store %pointers, %y : tensor<4x!tt.ptr<f32>>
              tt.return
            }""",
        starter="triton-to-linalg",
        inputs=lambda rng: [(rng.normal(size=n),) for n in (4, 8, 12)],
        grid=lambda x: (len(x) // 4,),
        rules=[no("tt.*"), no("linalg.*"), uses("scf.for")],
        hints=[
            "After `triton-to-linalg` the pointers are memrefs, but the arithmetic is still on tensors.",
            "From there on it is any other linalg program: give it buffers, and then loops.",
        ],
    ),
    WriteFunction(
        "reverse-kernel",
        title="Pointers that run backwards",
        difficulty="medium",
        task="Write a kernel that sets `out[i] = x[n - 1 - i]` for each `i` below `n`. It is launched with one "
        "program for every four elements, rounded up. Use no loop.",
        starter="""
            tt.func @reverse(%x: !tt.ptr<f32>, %out: !tt.ptr<f32>, %n: i32) {
              %c4 = arith.constant 4 : i32
              %id = tt.get_program_id x : i32
              %start = arith.muli %id, %c4 : i32
              %starts = tt.splat %start : i32 -> tensor<4xi32>
              %lanes = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
              %offsets = arith.addi %starts, %lanes : tensor<4xi32>
              tt.return
            }""",
        reference=_reverse,
        inputs=_vectors,
        grid=_blocks_of_four,
        rules=[NO_LOOP],
        hints=[
            "The pointers in a tensor need not be in order. Compute a second tensor of offsets for the load.",
            "One mask serves both accesses: `n - 1 - i` is negative just when `i >= n`.",
        ],
    ),
    FixIR(
        "masked-variance",
        title="What the masked lanes hold",
        difficulty="hard",
        task="Each program computes the variance of one row of `n` elements, as layer norm does, with `n` at most 8. "
        "Every access is in bounds, and the answer is right when `n` is 8. Make it right for the rest.",
        starter="""
            tt.func @variance(%x: !tt.ptr<f32>, %out: !tt.ptr<f32>, %n: i32) {
              %zeros = arith.constant dense<0.0> : tensor<8xf32>
              %row = tt.get_program_id x : i32
              %start = arith.muli %row, %n : i32
              %first = tt.addptr %x, %start : !tt.ptr<f32>, i32
              %firsts = tt.splat %first : !tt.ptr<f32> -> tensor<8x!tt.ptr<f32>>
              %lanes = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
              %pointers = tt.addptr %firsts, %lanes : tensor<8x!tt.ptr<f32>>, tensor<8xi32>
              %ns = tt.splat %n : i32 -> tensor<8xi32>
              %mask = arith.cmpi slt, %lanes, %ns : tensor<8xi32>
              %a = tt.load %pointers, %mask, %zeros : tensor<8x!tt.ptr<f32>>
              %count = arith.sitofp %n : i32 to f32
              %sum = tt.call @add_up(%a) : (tensor<8xf32>) -> f32
              %mean = arith.divf %sum, %count : f32
              %means = tt.splat %mean : f32 -> tensor<8xf32>
              %centred = arith.subf %a, %means : tensor<8xf32>
              %squares = arith.mulf %centred, %centred : tensor<8xf32>
              %spread = tt.call @add_up(%squares) : (tensor<8xf32>) -> f32
              %variance = arith.divf %spread, %count : f32
              %to = tt.addptr %out, %row : !tt.ptr<f32>, i32
              tt.store %to, %variance : !tt.ptr<f32>
              tt.return
            }
            tt.func private @add_up(%lanes: tensor<8xf32>) -> f32 {
              %sum = "tt.reduce"(%lanes) <{axis = 0 : i32}> ({
              ^bb0(%p: f32, %q: f32):
                %r = arith.addf %p, %q : f32
                tt.reduce.return %r : f32
              }) : (tensor<8xf32>) -> f32
              tt.return %sum : f32
            }""",
        reference=_variance,
        inputs=_rows,
        grid=lambda x, out, n: (len(x),),
        hints=[
            "A mask guards an access, not the arithmetic after it. Follow lane 7 through the kernel when `n` is 1.",
            "The masked lanes load as 0, which suits the first sum. Are they still 0 at the second?",
            "`arith.select %mask, %p, %q : tensor<8xi1>, tensor<8xf32>` chooses lane by lane.",
        ],
    ),
]
