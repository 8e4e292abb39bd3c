"""Schedules."""

import numpy as np

from mlirlab.api.module import Module
from mlirlab.classroom import Rule, WriteSchedule, exactly, measures_at_most, misses_at_most, no
from mlirlab.classroom.catalogue.structure import bytes_at_most, flops_at_most, ops_of, values_made, widest_vector
from mlirlab.dialects import linalg, scf
from mlirlab.extend import number_of
from mlirlab.ir import Op

# To the cache model, a vector as large as a whole tensor would be one huge register.
_NO_VECTORS = no("vector.*")


def _matmuls(module: Module) -> list[linalg.Matmul]:
    return [op for op in ops_of(module) if isinstance(op, linalg.Matmul)]


def _steps_around(op: Op) -> list[int]:
    """Of the `scf.for` loops around it, from the outermost."""
    return [int(number_of(loop.step) or 0) for loop in op.ancestors() if isinstance(loop, scf.For)][::-1]


def _stays_whole(which: str, extents: list[int]) -> Rule:
    return Rule(
        f"The {which} matmul stays whole",
        lambda module: any(op.extents == extents for op in _matmuls(module)),
        lambda module: "no `linalg.matmul` has its shapes any more",
    )


def _is_small_tile(op: linalg.Matmul) -> bool:
    return op.extents == [4, 8, 32] and _steps_around(op)[:3] == [16, 16, 4]


def _describe_tiles(module: Module) -> str:
    found = (f"{op.inits[0].type} in loops with steps {_steps_around(op)}" for op in _matmuls(module))
    return "found " + (" and ".join(dict.fromkeys(found)) or "no matmul")


def _runs_of_tanh(module: Module) -> int:
    made = values_made(module, *np.zeros((3, 5, 29), np.float32))
    return sum(op.name == "math.tanh" for op, _ in made)


EXERCISES = [
    WriteSchedule(
        "the-middle-matmul",
        title="This one, and not those",
        difficulty="easy",
        task="Of these three matmuls, only the middle one has a matrix that overflows a cache of 2,048 bytes. Tile "
        "it so that the function misses that cache at most 300 times. Leave the other two whole, and use no vectors.",
        source="""
            !narrow = tensor<8x8xf32>
            !wide = tensor<8x32xf32>
            func.func @chain(%x: !narrow, %a: !wide, %b: tensor<32x32xf32>, %c: tensor<32x8xf32>,
                             %bias: !wide, %more: !wide, %out: !narrow) -> !narrow {
              %p = linalg.matmul ins(%x, %a : !narrow, !wide) outs(%bias : !wide) -> !wide
              %q = linalg.matmul ins(%p, %b : !wide, tensor<32x32xf32>) outs(%more : !wide) -> !wide
              %y = linalg.matmul ins(%q, %c : !wide, tensor<32x8xf32>) outs(%out : !narrow) -> !narrow
              return %y : !narrow
            }""",
        starter="""
            s = mlirlab.Schedule()
            s.tile_using_for(s.match("linalg.matmul"), [4, 0, 0])""",
        rules=[
            _stays_whole("first", [8, 32, 8]),
            _stays_whole("last", [8, 8, 32]),
            _NO_VECTORS,
            misses_at_most(300, 2048),
        ],
        hints=[
            "`match` gives one handle to all three. `split_handle` gives a handle to each, in the order of the text.",
            "`%b` takes 4,096 bytes, and is read once for each row. Cut the loops that index it: `j` and `k`.",
        ],
    ),
    WriteSchedule(
        "stale-handles",
        title="Tiles within tiles",
        difficulty="easy",
        task="This schedule should cut the result into tiles of 16 by 16, cut each of those into tiles of 4 by 8, and "
        "unroll the innermost loop, so that two matmuls of 4 by 8 stand side by side. `k` stays whole. Repair it.",
        source="""
            !t = tensor<32x32xf32>
            func.func @matmul(%a: !t, %b: !t, %c: !t) -> !t {
              %y = linalg.matmul ins(%a, %b : !t, !t) outs(%c : !t) -> !t
              return %y : !t
            }""",
        starter="""
            s = mlirlab.Schedule()
            matmul = s.match("linalg.matmul")
            tile, i, j = s.tile_using_for(matmul, [16, 16])
            s.tile_using_for(matmul, [4, 8])
            s.unroll(j, 2)""",
        rules=[
            Rule(
                "Each matmul is a tile of 4 by 8, in loops whose steps begin 16, 16, 4",
                lambda module: all(map(_is_small_tile, _matmuls(module))),
                _describe_tiles,
            ),
            exactly(2, "linalg.matmul"),
        ],
        hints=[
            "The first tiling replaces the op that `matmul` pointed to. Which handle points to the new one?",
            "`j` is a valid handle, but to which loop? The second tiling returns loops too.",
        ],
    ),
    WriteSchedule(
        "fuse-for-free",
        title="Fuse, and compute nothing twice",
        difficulty="medium",
        task="This is `exp(x) @ w`, as in the last step of attention. Make it miss a cache of 6,144 bytes at most 260 "
        "times, without one FLOP more than the 66,560 that it has now. Use no vectors.",
        source="""
            !x = tensor<16x64xf32>
            !w = tensor<64x32xf32>
            !y = tensor<16x32xf32>
            func.func @weighted(%x: !x, %w: !w, %out: !y) -> !y {
              %empty = tensor.empty() : !x
              %e = linalg.exp ins(%x : !x) outs(%empty : !x) -> !x
              %y = linalg.matmul ins(%e, %w : !x, !w) outs(%out : !y) -> !y
              return %y : !y
            }""",
        starter="""
            s = mlirlab.Schedule()
            s.fuse(s.match("linalg.matmul"), [8, 16, 0])""",
        rules=[_NO_VECTORS, flops_at_most(66_560), misses_at_most(260, 6144)],
        hints=[
            "The matmul reads `e[i, k]`. Tiles of which loop all need the same elements of `%e`?",
            "`%w` does not fit in the cache, so each tile of rows fetches it again. That leaves one loop to tile.",
            "The result stays in the cache throughout. Leave room beside it for a slice each of `%x`, `%e` and `%w`.",
        ],
    ),
    WriteSchedule(
        "eight-lanes",
        title="Vectors of eight",
        difficulty="medium",
        task="Schedule this for a processor whose vectors hold 8 numbers. Leave no linalg op, and no vector of more "
        "than 8 elements. `math.tanh` may run at most 20 times. The sum must never go to memory: `cost().bytes` may "
        "be at most 1,740, which is two reads and a write for each element.",
        source="""
            !t = tensor<5x29xf32>
            func.func @activate(%x: !t, %b: !t, %out: !t) -> !t {
              %empty = tensor.empty() : !t
              %sum = linalg.add ins(%x, %b : !t, !t) outs(%empty : !t) -> !t
              %y = linalg.tanh ins(%sum : !t) outs(%out : !t) -> !t
              return %y : !t
            }""",
        starter="""
            s = mlirlab.Schedule()
            s.vectorize_children_and_apply_patterns(s.match("func.func"))""",
        rules=[
            no("linalg.*"),
            measures_at_most(8, "elements in a vector", widest_vector),
            measures_at_most(20, "runs of `math.tanh`", _runs_of_tanh),
            bytes_at_most(1740),
        ],
        hints=[
            "A row of 29 is three whole vectors and a rest of 5. Five rows of four pieces make 20.",
            "Only an op of static shape is vectorized. Which of your two loops has a last tile that is smaller?",
            "Fuse, peel that loop, canonicalize, and only then vectorize.",
        ],
    ),
    WriteSchedule(
        "blur-in-tiles",
        title="Blur a picture",
        difficulty="hard",
        task="This blurs along the rows, and then down the columns. `linalg.conv_2d` is "
        "`out[i, j] += in[i + p, j + q] * weights[p, q]`, with its loops in the order `i`, `j`, `p`, `q`. As it is, "
        "it takes 64,000 FLOPs, and misses a cache of 4,096 bytes 1,039 times. Bring the misses down to 520, for at "
        "most 70,400 FLOPs: a tenth more. Use no vectors.",
        source="""
            !picture = tensor<52x68xf32>
            !half = tensor<52x64xf32>
            !done = tensor<48x64xf32>
            func.func @blur(%x: !picture, %across: tensor<1x5xf32>, %down: tensor<5x1xf32>, %out: !done) -> !done {
              %zero = arith.constant 0.0 : f32
              %empty = tensor.empty() : !half
              %zeros = linalg.fill ins(%zero : f32) outs(%empty : !half) -> !half
              %half = linalg.conv_2d ins(%x, %across : !picture, tensor<1x5xf32>) outs(%zeros : !half) -> !half
              %y = linalg.conv_2d ins(%half, %down : !half, tensor<5x1xf32>) outs(%out : !done) -> !done
              return %y : !done
            }""",
        starter="""
            s = mlirlab.Schedule()
            across, down = s.split_handle(s.match("linalg.conv_2d"), 2)""",
        rules=[_NO_VECTORS, flops_at_most(70_400), misses_at_most(520, 4096)],
        hints=[
            "Fuse into the second blur. How many rows of `%half` does a tile of `r` rows need? And how many columns?",
            "Each cut between rows computes 4 rows of `%half` twice, at 640 FLOPs a row. How many cuts can you afford?",
            "A cut between columns costs no FLOPs. Use those to make a tile's slices fit in the cache.",
            "The cache has 64 lines, and each row of a slice takes at least one, however narrow it is. So make the "
            "tiles as short as the FLOPs allow, and so narrow that several share a line of 16 numbers.",
        ],
    ),
]
