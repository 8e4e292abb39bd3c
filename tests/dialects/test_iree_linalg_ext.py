"""iree_linalg_ext and tm_tensor, against NumPy."""

import numpy as np
import pytest

import mlirlab
from mlirlab import MLIRError

NAMES = {"float32": "f32", "int32": "i32", "int8": "i8", "bool": "i1"}
GREATER = "{ ^bb0(%a: f32, %b: f32): %c = arith.cmpf ogt, %a, %b : f32 iree_linalg_ext.yield %c : i1 }"
MINUS = "{ ^bb0(%a: f32, %b: f32): %c = arith.subf %a, %b : f32 iree_linalg_ext.yield %c : f32 }"


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def run(op, ins, outs, body=""):
    """The op's results on tensors, which must also be what it writes into memrefs. Floats are passed as scalars."""

    def program(kind):
        types = ["f32" if isinstance(a, float) else f"{kind}<{'?x' * a.ndim}{NAMES[a.dtype.name]}>" for a in ins + outs]
        names, count = [f"%a{k}" for k in range(len(types))], len(ins)
        typed = [f"{', '.join(names[part])} : {', '.join(types[part])}" for part in (slice(count), slice(count, None))]
        results, values = ", ".join(types[count:]), ", ".join(f"%r{k}" for k in range(len(outs)))
        line = op if op.startswith("tm_tensor") else f"iree_linalg_ext.{op}"
        line += f" ins({typed[0]}) outs({typed[1]}) {body}"
        head = f"func.func @main({', '.join(map(': '.join, zip(names, types)))})"
        if kind == "memref":
            return mlirlab.parse(f"{head} {{ {line}\nreturn }}")
        return mlirlab.parse(f"{head} -> ({results}) {{ {values} = {line} -> {results}\nreturn {values} : {results} }}")

    results = mlirlab.parse(program("tensor").to_text(generic=True)).main(*ins, *outs)
    buffers = [out.copy() for out in outs]
    program("memref").main(*ins, *buffers)
    np.testing.assert_equal(buffers, list(results) if len(outs) > 1 else [results])
    return results


@pytest.mark.parametrize("length", [0, 1, 2, 13, 32])
def test_sort_is_stable_under_any_comparator(length):
    keys, ids = floats(length, 3).round(), np.indices((length, 3), np.int32)[0]
    by_magnitude = """{ ^bb0(%a: f32, %b: f32, %i: i32, %j: i32):
        %x = math.absf %a : f32  %y = math.absf %b : f32  %c = arith.cmpf ole, %x, %y : f32
        iree_linalg_ext.yield %c : i1 }"""
    _, order = run("sort dimension(0)", [keys, ids], [keys, ids], by_magnitude)
    np.testing.assert_array_equal(order, np.argsort(abs(keys), 0, kind="stable"))


def test_topk_and_arg_compare_prefer_the_first_of_equals_and_skip_nan():
    x = floats(4, 11).round()
    x[0, 0] = np.nan
    order = np.argsort(-x, kind="stable")
    lowest, zeros = np.full((4, 3), -np.inf, np.float32), np.zeros((4, 3), np.int32)
    values, indices = run("topk dimension(1)", [x], [lowest, zeros], GREATER)
    np.testing.assert_equal((values, indices), (np.take_along_axis(x, order, 1)[:, :3], order[:, :3]))
    _, best = run("arg_compare dimension(1)", [x], [lowest[:, 0], zeros[:, 0]], GREATER)
    np.testing.assert_array_equal(best, order[:, 0])


def test_scans():
    x, start = floats(5, 2), floats(2)
    totals, last = run("scan dimension(0) inclusive(true)", [x], [x, start], MINUS)
    np.testing.assert_equal((totals, last), (np.subtract.accumulate(x), totals[-1]))
    totals, _ = run("scan dimension(0) inclusive(false)", [x], [x, start], MINUS)
    np.testing.assert_array_equal(totals, np.subtract.accumulate([start, *x[:-1]]))


def test_scatter_applies_repeated_updates_in_order_and_gather_reads_them():
    table, updates = floats(2, 3, 4), floats(9, 4)
    indices, mask = np.int32([[k % 3, k % 2] for k in range(9)]), np.arange(9) != 4
    expected = table.copy()
    for (column, row), update in zip(indices[mask], updates[mask]):
        expected[row, column] = update - expected[row, column]
    scatter = "scatter dimension_map = [1, 0] unique_indices(false)"
    np.testing.assert_array_equal(run(scatter, [updates, indices, mask], [table], MINUS), expected)
    gathered = run("gather dimension_map = [1, 0]", [table, indices], [updates])
    np.testing.assert_array_equal(gathered, table[indices[:, 1], indices[:, 0]])
    with pytest.raises(MLIRError, match=r"index \[-1, -1, 0\] is out of bounds"):
        run(scatter, [updates, indices - 1], [table], MINUS)


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum(-1, keepdims=True)


def test_attention_whole_and_in_two_blocks():
    query, key, value, mask = floats(3, 8), floats(6, 8), floats(6, 2), np.tri(3, 6, 3, bool)
    expected = softmax(np.where(mask, query @ key.T * 0.3, -np.inf)) @ value

    def maps(*more):
        loops = ["m, k", "s, k", "s, n", "", "m, s", "m, n", *more]
        return f"<indexing_maps = [{', '.join(f'affine_map<(m, k, s, n) -> ({some})>' for some in loops)}]>"

    zeros = np.zeros((3, 2), np.float32)
    np.testing.assert_allclose(run(f"attention {maps()}", [query, key, value, 0.3, mask], [zeros]), expected, 1e-4)
    state = [zeros, np.full(3, -np.inf, np.float32), zeros[:, 0]]
    for block in (slice(0, 4), slice(4, 6)):
        ins = [query, key[block], value[block], 0.3, mask[:, block]]
        state = list(run(f"online_attention {maps('m', 'm')}", ins, state))
    np.testing.assert_allclose(state[0] / state[2][:, None], expected, 1e-4)
    torch = run("tm_tensor.attention", [query[None], key[None], value[None]], [zeros[None]])
    np.testing.assert_allclose(torch[0], softmax(query @ key.T / 8**0.5) @ value, 1e-4)


def test_fft_stages_make_a_transform():
    types = "tensor<8xf32>, tensor<8xf32>"
    module = mlirlab.parse(f"""func.func @main(%s: index, %re: tensor<8xf32>, %im: tensor<8xf32>) -> ({types}) {{
      %r:2 = iree_linalg_ext.fft ins(%s : index) outs(%re, %im : {types}) : {types}
      return %r#0, %r#1 : {types} }}""")
    x = floats(8)
    parts = x[[0, 4, 2, 6, 1, 5, 3, 7]], np.zeros(8)
    for stage in (1, 2, 3):
        parts = module.main(stage, *parts)
    np.testing.assert_allclose(parts[0] + 1j * parts[1], np.fft.fft(x), atol=1e-5)


def test_im2col_and_winograd_give_a_convolution():
    image, filter = floats(1, 14, 8, 2), floats(3, 3, 2, 5)
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (1, 2))
    expected = np.einsum("nhwcij,ijcf->nhwf", windows, filter)
    im2col = (
        "im2col strides = [1, 1] dilations = [1, 1] kernel_size = [3, 3] {} batch_pos = [0] m_pos = [1, 2] k_pos = [3]"
    )
    for form in (
        "offsets = [0, 0, 0] output_sizes = [[1], [12, 6], [3, 3, 2]]",
        "m_offset = [0] * [1] k_offset = [0] * [1]",
    ):
        rows = run(im2col.format(form), [image], [floats(1, 72, 18)])
        np.testing.assert_allclose(rows @ filter.reshape(18, 5), expected.reshape(1, 72, 5), atol=1e-4)

    step = "winograd.{}_transform output_tile_size(6) kernel_size(3) {}"
    tiles = run(step.format("input", "image_dimensions([1, 2])"), [image], [floats(8, 8, 1, 2, 1, 2)])
    weights = run(step.format("filter", "kernel_dimensions([0, 1])"), [filter], [floats(8, 8, 2, 5)])
    products = np.einsum("abnhwc,abcf->abnhwf", tiles, weights, order="C")
    result = run(step.format("output", "image_dimensions([1, 2])"), [products], [floats(1, 12, 6, 5)])
    np.testing.assert_allclose(result, expected, atol=1e-3)


def test_quantization_rounds_to_even_and_clamps():
    maps = f"indexing_maps = [{', '.join(f'affine_map<(i) -> ({i})>' for i in ('i', '', 'i', 'i'))}]"
    x, zero_points = np.float32([0.25, 0.75, -9, 200]), np.int8([3] * 4)
    quantize = f"quantize_affine <{maps}, quant_min = 0, quant_max = 255, storage_unsigned>"
    stored = run(quantize, [x, 0.5, zero_points], [zero_points])
    assert stored.view(np.uint8).tolist() == [3, 5, 0, 255]
    restored = run(f"dequantize_affine <{maps}, input_unsigned>", [stored, 0.5, zero_points], [x])
    assert restored.tolist() == [0, 1, -1.5, 126]
