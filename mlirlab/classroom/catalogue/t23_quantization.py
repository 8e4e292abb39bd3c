"""Quantization."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

import numpy as np

from mlirlab.api.module import Module, definition_of, entry_of
from mlirlab.classroom import FixIR, Trial, WriteNumPy, WritePattern, exactly, no
from mlirlab.classroom.catalogue.structure import ops_of
from mlirlab.classroom.rules import none_of
from mlirlab.dialects import stablehlo
from mlirlab.ir import FloatType, IntegerType, Op, Value, element_of, i8, shape_of

_GROUP = 4
_TOO_MANY_TERMS = 2**17


def _bytes(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.integers(-128, 128, shape, np.int8)


def _channels(rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
    for rows, columns in [(1, 1), (1, 2), (2, 2), (3, 3), (5, 2), (4, 9), (0, 2)] * 3:
        scales = rng.choice([0.25, 0.5, 2, 0.1], columns)
        yield [_bytes(rng, rows, columns), scales, _bytes(rng, columns)]
    for q, zero_point in product((-128, 127), repeat=2):
        yield [np.array([[q]]), np.ones(1), np.array([zero_point])]


def _in_groups(w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    largest = np.abs(w).reshape(len(w), -1, _GROUP).max(axis=2)
    scales = np.where(largest == 0, 1, largest / 7)
    return np.round(w / scales.repeat(_GROUP, axis=1)).astype(np.int8), scales


def _grouped_weights(rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
    """No weight is near halfway between two steps, where right answers could round either way."""
    for rows, groups in [(1, 1), (2, 3), (4, 5)]:
        for sizes in ([0.5, 1, 2], [0], [0, 1e-20, 1e-9, 0.003, 1, 7, 40, 1e9]) * 3:
            steps = rng.integers(-6, 7, (rows, groups, _GROUP)) + rng.choice([-0.4, 0, 0.4], (rows, groups, _GROUP))
            steps[..., 0] = rng.choice([-7, 7], (rows, groups))
            w = rng.permuted(steps, axis=2) * rng.choice(sizes, (rows, groups, 1))
            yield [w.reshape(rows, -1).astype(np.float32)]


def _floats_made(module: Module) -> Iterator[Op]:
    return (op for op in ops_of(module) if any(isinstance(element_of(one.type), FloatType) for one in op.results))


_NO_FLOATS = none_of("Computes with integers alone", _floats_made)


def _quantized_sum(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    total = 0.02 * (a + 100.0) + 0.06 * (b - 3.0)
    return np.clip(np.round(total / 0.07) + 10, -128, 127).astype(np.int8)


def _pairs_of_bytes(rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
    """A few alone, for a short message, and then all that there are."""
    for pair in [(-100, 3), (0, 0), (0, 5), (-128, -128), (127, 127), (-120, -7)]:
        yield [np.array([number], np.int8) for number in pair]
    every = np.arange(-128, 128).astype(np.int8)
    yield [every.repeat(256), np.tile(every, 256)]


def _subtracting_first(x: np.ndarray, w: np.ndarray, x_zero: np.ndarray, w_zeros: np.ndarray) -> np.ndarray:
    return (x.astype(np.int32) - x_zero) @ (w.astype(np.int32) - w_zeros)


def _layers_with_zero_points(rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
    for m, k, n in [(1, 1, 1), (2, 2, 2), (3, 300, 5)]:
        shapes = [(m, k), (k, n), (), (n,)]
        yield [rng.integers(1, 5, shape, np.int8) for shape in shapes]
        yield [_bytes(rng, *shape) for shape in shapes]
        yield [np.full(shape, extreme, np.int8) for shape, extreme in zip(shapes, (127, -128, -128, 127))]


def _consumers(value: Value) -> Iterator[Op]:
    """The ops that compute with its elements, which a conversion or a change of shape leaves as they are."""
    for user in value.users:
        is_sum_of_one = isinstance(user, stablehlo.Reduce) and _size(user.results[0]) == _size(value)
        if is_sum_of_one or isinstance(user, stablehlo.Convert | stablehlo.Reshape | stablehlo.Transpose):
            yield from _consumers(user.results[0])
        else:
            yield user


def _size(value: Value) -> int:
    return prod(shape_of(value.type))


def _other_work_on_the_matrices(module: Module) -> Iterator[Op]:
    x, w, *_ = definition_of(entry_of(module)).body.args
    allowed = (stablehlo.DotGeneral, stablehlo.Reduce)
    return (op for op in (*_consumers(x), *_consumers(w)) if not isinstance(op, allowed))


def _scaled_product(sizes: Sequence[int], axes: Sequence[int] = (0, 1), elements: Sequence[str] = ("i8", "i8")) -> str:
    """A matmul of `sizes` m, k and n, whose operands are stored as `elements` and have scales along `axes`."""
    m, k, n = sizes
    parameters, lines = [], []
    for name, shape, axis, element, least in zip("ab", [(m, k), (k, n)], axes, elements, (0.5, 0.125)):
        stored, floats = (f"tensor<{shape[0]}x{shape[1]}x{type}>" for type in (element, "f32"))
        vector = f"tensor<{shape[axis]}xf32>"
        # Powers of two keep the floats exact, so that no right answer fails by rounding.
        scales = [least * 2**position for position in range(shape[axis])]
        parameters.append(f"%{name}: {stored}")
        lines += [
            f"%{name}_floats = stablehlo.convert %{name} : ({stored}) -> {floats}",
            f"%{name}_scales = stablehlo.constant dense<{scales}> : {vector}",
            f"%{name}_spread = stablehlo.broadcast_in_dim %{name}_scales, dims = [{axis}] : ({vector}) -> {floats}",
            f"%{name}_real = stablehlo.multiply %{name}_floats, %{name}_spread : {floats}",
        ]
    result = f"tensor<{m}x{n}xf32>"
    types = f"(tensor<{m}x{k}xf32>, tensor<{k}x{n}xf32>) -> {result}"
    lines += [f"%y = stablehlo.dot_general %a_real, %b_real, contracting_dims = [1] x [0]\n      : {types}"]
    body = "\n  ".join([*lines, f"return %y : {result}"])
    return f"func.func @f({', '.join(parameters)}) -> {result} {{\n  {body}\n}}"


def _other_products(rng: np.random.Generator) -> Iterator[str]:
    for elements in [("f16", "i8"), ("i8", "f16"), ("i32", "i32")]:
        yield _scaled_product((2, 2, 2), elements=elements)
    usual = _scaled_product((2, 2, 2))
    yield usual.replace("multiply %a_floats", "add %a_floats")
    yield usual.replace("multiply %b_floats", "add %b_floats")
    yield usual.replace("%a_real, %b_real", "%a_floats, %b_real")
    yield usual.replace("%b_floats, %b_spread", "%b_floats, %b_floats")
    yield usual.replace("%a_floats, %a_spread", "%a_spread, %a_spread")


def _wider_products(module: Module) -> Iterator[Op]:
    for op in ops_of(module):
        if isinstance(op, stablehlo.DotGeneral):
            has_bytes = all(element_of(operand.type) == i8 for operand in op.operands)
            if not has_bytes or not isinstance(element_of(op.result.type), IntegerType):
                yield op


_ON_BYTES = (
    exactly(1, "stablehlo.dot_general"),
    none_of("The matmul takes `i8` and gives integers", _wider_products),
)

EXERCISES = [
    FixIR(
        "dequantize-channels",
        title="Dequantize each channel",
        difficulty="easy",
        task="This should dequantize a matrix in which each *column* has its own scale and zero point. All the "
        "integers are signed, and may be any `i8`. It has two mistakes. "
        "`arith.extsi %n : i8 to i32` widens an integer.",
        starter="""
            #element = affine_map<(i, j) -> (i, j)>
            #channel = affine_map<(i, j) -> (i)>
            func.func @to_floats(%q: tensor<?x?xi8>, %scales: tensor<?xf32>, %zeros: tensor<?xi8>) -> tensor<?x?xf32> {
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %rows = tensor.dim %q, %c0 : tensor<?x?xi8>
              %columns = tensor.dim %q, %c1 : tensor<?x?xi8>
              %empty = tensor.empty(%rows, %columns) : tensor<?x?xf32>
              %x = linalg.generic {indexing_maps = [#element, #channel, #channel, #element],
                                   iterator_types = ["parallel", "parallel"]}
                  ins(%q, %scales, %zeros : tensor<?x?xi8>, tensor<?xf32>, tensor<?xi8>)
                  outs(%empty : tensor<?x?xf32>) {
              ^bb0(%stored: i8, %scale: f32, %zero: i8, %out: f32):
                %steps = arith.subi %stored, %zero : i8
                %float = arith.sitofp %steps : i8 to f32
                %real = arith.mulf %float, %scale : f32
                linalg.yield %real : f32
              } -> tensor<?x?xf32>
              return %x : tensor<?x?xf32>
            }""",
        reference=lambda q, scales, zeros: (q.astype(np.float32) - zeros) * scales,
        inputs=_channels,
        hints=[
            "Which of `i` and `j` counts the columns?",
            "What is 127 - (-128), and does that fit in an `i8`? Widen both numbers before you subtract.",
        ],
    ),
    WriteNumPy(
        "four-bit-groups",
        title="A scale for each group",
        difficulty="medium",
        task="Large language models are often stored in four bits, with a scale for each small *group* of weights. "
        "Cut each row of the `float32` matrix `w` into groups of 4 neighbours; its length is a multiple of 4. Quantize "
        "each group symmetrically to -7 ... 7, with the smallest scale that clamps nothing. A group of zeros gets the "
        "scale 1. Return the integers, as `int8` in the shape of `w`, and the scales, as `float32` with a row for each "
        "row of `w` and a column for each group. The function is traced, so it cannot assign to a part of an array.",
        starter="""
            import numpy as np


            def quantize_groups(w):
                scale = np.abs(w).max() / 7
                return np.round(w / scale).astype(np.int8), scale""",
        reference=_in_groups,
        inputs=_grouped_weights,
        hints=[
            "Reshape to `(rows, groups, 4)`. A scale then comes from a maximum over the last axis.",
            "`keepdims=True` lets the scales broadcast against the groups. `np.where` can put 1 in place of 0.",
        ],
    ),
    WriteNumPy(
        "zero-points-out",
        title="Both zero points",
        difficulty="medium",
        task="Now the weights are asymmetric too. `x` is an `int8` matrix with the zero point `x_zero`, and `w` one "
        "with a zero point for each column, in the vector `w_zeros`. Those are `int8` as well. Return the same `int32` "
        "sums as the starter does, in integers alone and with just one matmul. `x` and `w` may be widened, multiplied "
        "with each other by `@`, and added up by `.sum`; do no other arithmetic on them. Note that `.sum` gives "
        "`int64`, unless you pass a `dtype`.",
        starter="""
            import numpy as np


            def integer_matmul(x, w, x_zero, w_zeros):
                x, w, x_zero, w_zeros = (array.astype(np.int32) for array in (x, w, x_zero, w_zeros))
                return (x - x_zero) @ (w - w_zeros)""",
        reference=_subtracting_first,
        inputs=_layers_with_zero_points,
        rules=[
            _NO_FLOATS,
            exactly(1, "stablehlo.dot_general"),
            none_of("`x` and `w` go only into the matmul and into sums", _other_work_on_the_matrices),
        ],
        hints=[
            "Multiply out `(x[i, k] - x_zero) * (w[k, j] - w_zeros[j])`, and sum each of the four terms over `k`.",
            "One term needs the sums of the rows of `x`, and one the sums of the columns of `w`.",
            "The fourth does not depend on `k`, but it is still added once for each `k`.",
        ],
    ),
    WriteNumPy(
        "add-in-integers",
        title="A residual connection",
        difficulty="hard",
        task="Add two quantized vectors of `int8`. `a` has the scale 0.02 and the zero point -100, and `b` has 0.06 "
        "and 3. Return the `int8` that is nearest to their sum, with the scale 0.07 and the zero point 10, clamped. "
        "The starter does that in floats. Get the same bits, for every pair, with no float and no division in the "
        "traced IR. Arithmetic on Python's own numbers happens at compile time, and may use both.",
        starter="""
            import numpy as np


            def add(a, b):
                total = 0.02 * (a.astype(np.float32) + 100) + 0.06 * (b.astype(np.float32) - 3)
                return np.clip(np.round(total / 0.07) + 10, -128, 127).astype(np.int8)""",
        reference=_quantized_sum,
        inputs=_pairs_of_bytes,
        rules=[_NO_FLOATS, no("stablehlo.divide", "stablehlo.remainder")],
        hints=[
            "Each operand has a ratio of its own to the scale of the result, and so a multiplier of its own.",
            "To rescale each and then add would round twice. Give both multipliers the same shift, and add first.",
            "Widen before anything else, and see that the products fit.",
        ],
    ),
    WritePattern(
        "scales-out",
        title="Scales for rows and columns",
        difficulty="hard",
        task="Write the tutorial's rewrite for vectors of scales. Look for operands of the form `convert(q) * "
        "broadcast_in_dim(scales)`, in that order. Where both `q` are `i8` and both scales can come out of the sum, "
        "leave one `dot_general`, from `i8` to integers, and scale its result. That goes for every sum too short "
        "to overflow `i32`. Any other function must keep its meaning. You may take every `dot_general` to be a "
        "plain product of two matrices, and every broadcast to be of a vector.\n\n"
        "A `stablehlo.BroadcastInDim` has an `operand`, and `broadcast_dimensions`: the axes of its result along which "
        "that lies. `build(stablehlo.BroadcastInDim, vector, broadcast_dimensions=[axis], type=...)` makes one.",
        starter="""
            from mlirlab.extend import IntegerType, TensorType, i32, pattern, stablehlo


            @pattern
            def scales_out(dot: stablehlo.DotGeneral, build):
                return None""",
        trials=[
            Trial(
                "Rewrites products with scales for rows and columns",
                lambda rng: map(_scaled_product, [(2, 3, 4), (3, 3, 3), (1, 1, 1)]),
                *_ON_BYTES,
            ),
            Trial(
                "Keeps the meaning where scales vary along the sum",
                lambda rng: [_scaled_product((2, 2, 2), axes) for axes in [(0, 0), (1, 1), (1, 0)]],
            ),
            Trial("Keeps the meaning of what only looks like it", _other_products),
            Trial(
                "Rewrites the longest safe sum", lambda rng: [_scaled_product((1, _TOO_MANY_TERMS - 1, 1))], *_ON_BYTES
            ),
            Trial("Keeps the meaning of a very long sum", lambda rng: [_scaled_product((1, _TOO_MANY_TERMS, 1))]),
        ],
        extremes=True,
        seconds=15,
        hints=[
            "In `a[i, k] * b[k, j]`, along which axis of `a`, and of `b`, may the scales lie?",
            "Write a helper that takes a value and that axis, and returns `(q, scales)` or `None`.",
            "Broadcast each vector anew, to the type of the result, and multiply the converted sums by both.",
        ],
    ),
]
