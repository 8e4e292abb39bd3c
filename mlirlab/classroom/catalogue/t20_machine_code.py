"""Machine code and the roofline. The processors are imaginary, so that every machine gives the same grade."""

from collections.abc import Callable
from math import ceil, isclose, prod
from numbers import Real

import numpy as np

from mlirlab.api.module import Module
from mlirlab.classroom import Requirement, Rule, WritePython, WriteSchedule, measures_at_most, misses_at_most, no
from mlirlab.classroom.catalogue.structure import bytes_at_most, ops_of
from mlirlab.classroom.rules import none_of
from mlirlab.dialects import func, linalg, scf, tensor, vector
from mlirlab.ir import Op, Value, VectorType, shape_of


def _wrong_headroom(is_memory_bound: bool) -> Callable[[Callable[..., object], np.random.Generator], str | None]:
    def fault(headroom: Callable[..., object], rng: np.random.Generator) -> str | None:
        for _ in range(30):
            peak, bandwidth = int(rng.integers(2, 200)) * 1e9, int(rng.integers(2, 50)) * 1e9
            moved, off_ridge = int(rng.integers(1, 100)) * 10**6, rng.choice([1.1, 2, 30])
            flops = round(moved * peak / bandwidth * (1 / off_ridge if is_memory_bound else off_ridge))
            least = moved / bandwidth if is_memory_bound else flops / peak
            seconds = float(f"{least * rng.uniform(1.1, 50):.3g}")
            roof, factor = "memory" if is_memory_bound else "compute", seconds / least
            match found := headroom(flops, moved, seconds, peak, bandwidth):
                case (str(word), Real() as number) if word == roof and isclose(number, factor, rel_tol=1e-6):
                    continue
            call = f"headroom({flops}, {moved}, {seconds}, {peak:g}, {bandwidth:g})"
            return f"{call} gives {found!r}, not ({roof!r}, {factor:.7g})"
        return None

    return fault


def _without_fault(text: str, fault: Callable[[Module], str]) -> Rule:
    return Rule(text, lambda module: not fault(module), fault)


def _wrong_inner_loop(module: Module) -> str:
    for op in (op for op in ops_of(module) if isinstance(op, linalg.Structured)):
        inner = max((loop for loop, extent in enumerate(op.extents) if extent != 1), default=None)
        for name, map in zip(("%x", "%w", "the result"), op.maps):
            if inner in map.projected_dims[:-1]:
                return f"it jumps from row to row of {name}"
        if inner is None or op.extents[inner] != 32:
            return "it is cut short"
    return ""


def _moved(op: vector.TransferRead | vector.TransferWrite) -> list[int]:
    """The shape of what it moves, without the dimensions along which a read only repeats that."""
    sizes = dict(zip(op.permutation_map.plain_dims, op.vector_type.shape))
    return [sizes.get(axis, 1) for axis in range(op.base.type.rank)]


def _tiles_written(module: Module) -> list[list[int]]:
    return [_moved(op) for op in ops_of(module) if isinstance(op, vector.TransferWrite)]


def _registers(module: Module) -> int:
    return max(((rows + 1) * ceil(columns / 4) + 1 for rows, columns in _tiles_written(module)), default=0)


def _origin(value: Value) -> Value:
    while isinstance(value.owner, tensor.ExtractSlice):
        value = value.owner.source
    return value


def _reads_of(module: Module, position: int) -> list[vector.TransferRead]:
    """Those that read the function's argument itself, or a slice of it."""
    argument = next(op for op in ops_of(module) if isinstance(op, func.Func)).body.args[position]
    return [op for op in ops_of(module) if isinstance(op, vector.TransferRead) and _origin(op.base) is argument]


def _deep_read(module: Module) -> str:
    depths = [_moved(op)[1] for op in _reads_of(module, 0)] + [_moved(op)[0] for op in _reads_of(module, 1)]
    return f"it reads {max(depths)} at once" if max(depths, default=1) > 1 else ""


_ONE_K_AT_A_TIME = _without_fault("Reads the factors for one `k` at a time", _deep_read)


def _is_in_loop(op: Op) -> bool:
    return any(isinstance(outer, scf.For) for outer in op.ancestors())


def _wrong_sums(module: Module) -> str:
    carried = [result.type for op in ops_of(module) if isinstance(op, scf.For) for result in op.results]
    lanes = sum(type.size for type in carried if isinstance(type, VectorType))
    return "" if lanes == 64 else f"its loops carry {lanes} sums in vectors"


def _writes_in_loops(module: Module) -> list[Op]:
    return [op for op in ops_of(module) if isinstance(op, vector.TransferWrite) and _is_in_loop(op)]


def _wrong_tile(module: Module) -> str:
    if not _tiles_written(module):
        return "it writes no vector"
    others = [shape for shape in _tiles_written(module) if shape != [4, 8]]
    return f"it writes a vector of {others[0][0]} by {others[0][1]}" if others else ""


def _wrong_packing(module: Module) -> str:
    if _reads_of(module, 1):
        return "the kernel reads %b where it lies"
    copies = (op.result.type for op in ops_of(module) if isinstance(op, tensor.Pad))
    largest = max((4 * prod(shape_of(type)) for type in copies), default=0)
    if not largest:
        return "there is no copy"
    return f"a copy takes {largest:,} bytes" if largest > 512 else ""


EXERCISES = [
    WritePython(
        "headroom",
        title="Is it worth more work?",
        difficulty="easy",
        task="A kernel does `flops` FLOPs, must move `moved` bytes, and takes `seconds`. The machine can do `peak` "
        "FLOPs a second, and move `bandwidth` bytes a second. Return two things: which roof is over the kernel, "
        '`"memory"` or `"compute"`, and how many times faster it would be if it reached that roof.',
        starter="""
            def headroom(flops, moved, seconds, peak, bandwidth):
                return "compute", peak / (flops / seconds)""",
        requirements=[
            Requirement("Is right for kernels to the right of the ridge", _wrong_headroom(is_memory_bound=False)),
            Requirement("Is right for kernels to the left of the ridge", _wrong_headroom(is_memory_bound=True)),
        ],
        hints=[
            "How long would the arithmetic alone take? How long would moving the bytes alone take?",
            "The two can overlap, so the least possible time is the longer of them, not their sum.",
        ],
    ),
    WriteSchedule(
        "order-four-loops",
        title="Four loops",
        difficulty="easy",
        task="This is `y[n, j, i] += x[n, k, i] * w[j, k]`, a layer on images whose pixels `i` lie side by side. "
        "Reorder its loops so that LLVM can vectorize it: the innermost must stay put or walk along a row in every "
        "operand, and keep its whole length. The function may miss a cache of 1,024 bytes at most 120 times. Use no "
        "vectors yourself.",
        source="""
            func.func @mix(%x: tensor<3x12x32xf32>, %w: tensor<4x12xf32>, %y: tensor<3x4x32xf32>)
                -> tensor<3x4x32xf32> {
              %r = linalg.generic {
                  indexing_maps = [affine_map<(n, i, j, k) -> (n, k, i)>, affine_map<(n, i, j, k) -> (j, k)>,
                                   affine_map<(n, i, j, k) -> (n, j, i)>],
                  iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
                  ins(%x, %w : tensor<3x12x32xf32>, tensor<4x12xf32>) outs(%y : tensor<3x4x32xf32>) {
              ^bb0(%pixel: f32, %weight: f32, %sum: f32):
                %product = arith.mulf %pixel, %weight : f32
                %next = arith.addf %sum, %product : f32
                linalg.yield %next : f32
              } -> tensor<3x4x32xf32>
              return %r : tensor<3x4x32xf32>
            }""",
        starter="""
            s = mlirlab.Schedule()
            s.interchange(s.match("linalg.generic"), [0, 1, 3, 2])""",
        rules=[
            no("vector.*"),
            _without_fault("The innermost loop walks along whole rows", _wrong_inner_loop),
            misses_at_most(120, 1024),
        ],
        hints=[
            "The list names the loops from the outermost: `n` is 0, `i` is 1, `j` is 2 and `k` is 3. Which of them "
            "is only ever a last subscript?",
            "One image of `%x` takes 1,536 bytes, and one of `%y` takes 512. Go through the larger only once.",
        ],
    ),
    WriteSchedule(
        "another-processor",
        title="A kernel for a phone",
        difficulty="medium",
        task="An ARM core has 32 vector registers of 4 floats. A register tile needs its accumulators, one row of "
        "`%b`, and one more register for a number from `%a`; a row takes a whole number of registers. Give this matmul "
        "a tile that fits, and take one `k` at a time. Leave no linalg op. `cost().bytes` may be at most 4,992.",
        source="""
            func.func @matmul(%a: tensor<16x6xf32>, %b: tensor<6x24xf32>, %c: tensor<16x24xf32>) -> tensor<16x24xf32> {
              %y = linalg.matmul ins(%a, %b : tensor<16x6xf32>, tensor<6x24xf32>)
                  outs(%c : tensor<16x24xf32>) -> tensor<16x24xf32>
              return %y : tensor<16x24xf32>
            }""",
        starter="""
            s = mlirlab.Schedule()
            tile, i, j, k = s.tile_using_for(s.match("linalg.matmul"), [4, 8, 1])
            s.vectorize(tile, create_named_contraction=True)""",
        rules=[no("linalg.*"), measures_at_most(32, "registers", _registers), _ONE_K_AT_A_TIME, bytes_at_most(4992)],
        hints=[
            "The starter reads and writes its tile of the result for every `k`. Which steps keep it in registers?",
            "For each `k`, a tile reads `rows + columns` numbers, and makes `rows * columns` products of them.",
            "Take sizes that divide 16 and 24. Of the tiles that fit, the best is large and nearly square.",
        ],
    ),
    WriteSchedule(
        "independent-sums",
        title="Hide the latency",
        difficulty="medium",
        task="A core can start 2 additions of vectors of 8 floats in each cycle, and each takes 4 cycles. Give this "
        "dot product just as many independent sums as keep it busy. One loop must carry them all, as a vector, and "
        "write nothing. Leave no linalg op. You need one new step: `s.tile_reduction_using_for(op, [n])` cuts a "
        "reduction into `n` partial sums, which a loop updates together, and adds those up after the loop. It "
        "returns the op that zeroes the sums, the one that updates them, the one that adds them up, and the loop.",
        source="""
            func.func @dot(%x: tensor<256xf32>, %y: tensor<256xf32>, %start: tensor<f32>) -> tensor<f32> {
              %sum = linalg.dot ins(%x, %y : tensor<256xf32>, tensor<256xf32>)
                  outs(%start : tensor<f32>) -> tensor<f32>
              return %sum : tensor<f32>
            }""",
        starter="""
            s = mlirlab.Schedule()
            fill, partial, merge, loop = s.tile_reduction_using_for(s.match("linalg.dot"), [8])""",
        rules=[
            no("linalg.*"),
            _without_fault("Carries just enough sums to keep the core busy", _wrong_sums),
            none_of("Writes nothing in a loop", _writes_in_loops),
        ],
        hints=[
            "How many additions are under way at once, if two start in each cycle? Each needs a vector of its own.",
            "The step makes three linalg ops. `vectorize_children_and_apply_patterns` takes them all.",
            "If the loop still carries a tensor, clean up as the tutorial's `register_tile` does.",
        ],
    ),
    WriteSchedule(
        "pack-a-panel",
        title="All together",
        difficulty="hard",
        task="Build a whole matmul for a tiny core. Its register tile is 4 by 8, for one `k` at a time. The kernel "
        "must read `%b` only from a packed copy of at most 512 bytes. Leave no linalg op, and vectorize the kernel "
        "alone, not the copy. Copies count too, and `cost().bytes` may be at most 13,000.",
        source="""
            func.func @matmul(%a: tensor<8x32xf32>, %b: tensor<32x16xf32>, %c: tensor<8x16xf32>) -> tensor<8x16xf32> {
              %y = linalg.matmul ins(%a, %b : tensor<8x32xf32>, tensor<32x16xf32>)
                  outs(%c : tensor<8x16xf32>) -> tensor<8x16xf32>
              return %y : tensor<8x16xf32>
            }""",
        starter="""
            s = mlirlab.Schedule()
            block, j, k = s.tile_using_for(s.match("linalg.matmul"), [0, 16, 8])""",
        rules=[
            no("linalg.*"),
            _without_fault("Writes only register tiles of 4 by 8", _wrong_tile),
            _without_fault("Reads `%b` from a copy of at most 512 bytes", _wrong_packing),
            _ONE_K_AT_A_TIME,
            bytes_at_most(13_000),
        ],
        hints=[
            "Tile for the cache, pad that block as the tutorial does, and then tile the padded op for registers.",
            "A block is copied each time that it is reached. If you cut the rows before you pad, that happens twice.",
            "The result is read and written once for each block of `k`. So is a wide block better, or a deep one?",
        ],
    ),
]
