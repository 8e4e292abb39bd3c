"""A user's op that is Tileable is tiled and fused like ours, and a producer that is not fused gets a remark."""

import numpy as np
import pytest

import mlirlab
from mlirlab.api.module import ir_of
from mlirlab.extend import (
    WRITES,
    Dialect,
    Journal,
    MemRefType,
    Operand,
    Results,
    Span,
    TensorType,
    Tileable,
    affine,
    dim,
    scf,
    tensor,
    walk,
)
from mlirlab.passes.tile import tile

signal = Dialect("signal")


class OnRows(Tileable):
    syntax = "$input into $output attr-dict : type($input), type($output)"
    destination_field = "output"
    input: Operand
    output: Operand
    outputs: Results

    def infer(self):
        return [self.output.type] if isinstance(self.output.type, TensorType) else []

    def own_effects(self):
        return WRITES if isinstance(self.output.type, MemRefType) else 0

    def tile_producing(self, result, window):
        return window


@signal.op("slope")
class Slope(OnRows):
    """output[i, j] = input[i, j + 2] - input[i, j]"""

    def iteration_domain(self, build):
        return tensor.sizes_of(build, self.output)

    def iterator_kinds(self):
        return ["parallel", "parallel"]

    def operand_window(self, build, position, tile):
        if position == 1 or 1 not in tile:
            return tile
        return {**tile, 1: Span(tile[1].offset, affine.apply(build, dim(0) + 2, [tile[1].size]))}

    def semantics(self):
        def on_buffers(x, out):
            width = out.shape[1]
            out.part_to_write(...)[...] = x.array[:, 2 : width + 2] - x.array[:, :width]

        return (lambda x, out: [x[:, 2:] - x[:, :-2]]) if self.results else on_buffers


@signal.op("decay")
class Decay(OnRows):
    """For each j in order, output[i] = output[i] / 2 + input[i, j]."""

    def iteration_domain(self, build):
        return tensor.sizes_of(build, self.input)

    def iterator_kinds(self):
        return ["parallel", "reduction"]

    def operand_window(self, build, position, tile):
        return {loop: span for loop, span in tile.items() if position == 0 or loop == 0}

    def semantics(self):
        return lambda x, start: [decayed(x, start)]


def decayed(x, total):
    for column in x.T:
        total = total / 2 + column
    return total


def chain(rows, wide, narrow):
    x, y, z = f"tensor<{rows}x{wide}xf32>", f"tensor<{rows}x{narrow}xf32>", f"tensor<{rows}xf32>"
    return mlirlab.parse(f"""func.func @f(%x: {x}, %y: {y}, %z: {z}) -> {z} {{
      %one = arith.constant 1.0 : f32
      %squares = linalg.square ins(%x : {x}) outs(%x : {x}) -> {x}
      %slopes = signal.slope %squares into %y : {x}, {y}
      %sizes = linalg.abs ins(%slopes : {y}) outs(%y : {y}) -> {y}
      %ones = linalg.fill ins(%one : f32) outs(%z : {z}) -> {z}
      %levels = signal.decay %sizes into %ones : {y}, {z}
      return %levels : {z}
    }}""")


def floats(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32)


def loop_depths(module):
    tileable = [op for op in walk(module) if isinstance(op, Tileable)]
    return {op.name: sum(isinstance(outer, scf.For) for outer in op.ancestors()) for op in tileable}


def remarks(module, **options):
    journal = Journal()
    tile(ir_of(module).clone(), journal, **options)
    return [str(remark) for remark in journal.remarks]


@pytest.mark.parametrize("shape", [(7, 13, 11), ("?", "?", "?")])
@pytest.mark.parametrize(
    "options",
    [
        "sizes=3,4",
        "sizes=3,4 order=1,0",
        "sizes=3,4 fuse=true",
        "sizes=3,4 order=1,0 fuse=true",
        "sizes=0,5 fuse=true",
        "sizes=2,3 forall=true fuse=true",
        "sizes=4,4 fuse=true op=signal.slope",
    ],
)
def test_a_users_ops_keep_their_answer(shape, options):
    x, module = floats(7, 13), chain(*shape)
    tiled = module.apply(f"tile{{{options}}}")
    assert "scf.for" in tiled.op_counts()
    expected = decayed(np.abs((x * x)[:, 2:] - (x * x)[:, :-2]), np.ones(7, np.float32))
    for program in (module, tiled, tiled.apply("tile{sizes=2,2 fuse=true},canonicalize")):
        np.testing.assert_array_equal(program.f(x, floats(7, 11), floats(7)), expected)


def test_a_users_op_takes_in_producers_and_is_taken_in():
    fused = chain(7, 13, 11).apply("tile{sizes=3,4 fuse=true}")
    assert fused.op_counts()["scf.for"] == 2
    inside_both = dict.fromkeys(["linalg.square", "signal.slope", "linalg.abs", "signal.decay"], 2)
    assert loop_depths(fused) == {"linalg.fill": 1, **inside_both}


def on_buffers(output):
    view = "memref<5x7xf32, strided<[9, 1], offset: 2>>"
    return mlirlab.parse(f"""func.func @f(%x: memref<5x9xf32>, %y: memref<5x9xf32>) {{
      %out = memref.subview {output}[0, 2] [5, 7] [1, 1] : memref<5x9xf32> to {view}
      signal.slope %x into %out : memref<5x9xf32>, {view}
      return
    }}""")


@pytest.mark.parametrize("output, loops", [("%y", 2), ("%x", 0)])
def test_on_buffers_it_is_tiled_unless_it_overwrites_its_input(output, loops):
    tiled = on_buffers(output).apply("tile{sizes=2,3}")
    assert tiled.op_counts().get("scf.for", 0) == loops
    buffers = {"%x": floats(5, 9), "%y": floats(5, 9)}
    tiled.f(*buffers.values())
    np.testing.assert_array_equal(buffers[output][:, 2:], floats(5, 9)[:, 2:] - floats(5, 9)[:, :-2])


def attention(rows):
    q, scores = f"tensor<{rows}x8xf32>", f"tensor<{rows}x16xf32>"
    return mlirlab.parse(f"""func.func @f(%q: {q}, %k: tensor<8x16xf32>, %v: tensor<16x8xf32>) -> {q} {{
      %zero = arith.constant 0.0 : f32
      %room = tensor.empty() : {scores}
      %zeros = linalg.fill ins(%zero : f32) outs(%room : {scores}) -> {scores}
      %s = linalg.matmul ins(%q, %k : {q}, tensor<8x16xf32>) outs(%zeros : {scores}) -> {scores}
      %p = linalg.softmax dimension(1) ins(%s : {scores}) outs(%room : {scores}) -> {scores}
      %start = linalg.fill ins(%zero : f32) outs(%q : {q}) -> {q}
      %o = linalg.matmul ins(%p, %v : {scores}, tensor<16x8xf32>) outs(%start : {q}) -> {q}
      return %o : {q}
    }}""")


@pytest.mark.parametrize("rows", [16, 11])
@pytest.mark.parametrize("rest", ["", ",scf-for-loop-peeling,canonicalize,vectorize"])
def test_attention_fuses_through_its_softmax(rows, rest):
    fused = attention(rows).apply("tile{sizes=4,0,0 fuse=true}")
    assert fused.op_counts()["scf.for"] == 1 and f"tensor<{rows}x16xf32>" not in str(fused)
    if rest:
        fused = fused.apply(rest.lstrip(","))
        assert "linalg.softmax" not in fused.op_counts()
    q, k, v = floats(rows, 8), floats(8, 16), floats(16, 8)
    powers = np.exp(q.astype(float) @ k)
    np.testing.assert_allclose(fused.f(q, k, v), powers / powers.sum(axis=1, keepdims=True) @ v, atol=1e-5)


MATRIX = "tensor<6x6xf32>"
PRODUCT = f"%p = linalg.matmul ins(%x, %x : {MATRIX}, {MATRIX}) outs(%x : {MATRIX}) -> {MATRIX}"


@pytest.mark.parametrize(
    "producer, operands, sizes, reason",
    [
        (f"%p = arith.negf %x : {MATRIX}", "%p, %x, %x", (4,), "it cannot be computed a tile at a time"),
        (
            f"%p = linalg.softmax dimension(0) ins(%x : {MATRIX}) outs(%x : {MATRIX}) -> {MATRIX}",
            "%p, %x, %x",
            (4,),
            "depends on its whole row",
        ),
        (PRODUCT, "%x, %p, %x", (4,), "every tile reads all of its result"),
        (PRODUCT, "%x, %p, %x", (4, 4), "its reduction would be repeated"),
        (PRODUCT, "%p, %p, %x", (4,), "linalg.matmul needs its whole result"),
        (PRODUCT, "%p, %p, %x", (4, 4), "several slices"),
        (PRODUCT, "%x, %x, %p", (0, 0, 4), "exactly once"),
    ],
)
def test_a_producer_that_stays_out_says_why(producer, operands, sizes, reason):
    inputs, _, output = operands.rpartition(", ")
    module = mlirlab.parse(f"""func.func @f(%x: {MATRIX}) -> {MATRIX} {{
      {producer}
      %r = linalg.matmul ins({inputs} : {MATRIX}, {MATRIX}) outs({output} : {MATRIX}) -> {MATRIX}
      return %r : {MATRIX}
    }}""")
    (remark,) = remarks(module, sizes=sizes, fuse=True, op=("matmul",))
    assert remark.startswith("line 2") and "not fused into the loops of linalg.matmul on line 3" in remark
    assert reason in remark


def test_all_that_is_fused_leaves_no_remark():
    assert remarks(attention(16), sizes=(4, 0, 4), fuse=True) == []
    assert remarks(chain(7, 13, 11), sizes=(3, 4), fuse=True) == []


def test_a_destination_that_is_no_field_is_refused_at_the_declaration():
    with pytest.raises(mlirlab.MLIRError, match="destination_field is inits"):

        @signal.op("astray")
        class Astray(Slope):
            destination_field = "inits"
