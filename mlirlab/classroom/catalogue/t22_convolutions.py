"""Convolutions, layouts and packing."""

from collections.abc import Callable, Iterator, Sequence
from itertools import permutations, product
from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mlirlab.api.module import Module, definition_of, entry_of
from mlirlab.classroom import (
    Requirement,
    Rule,
    Trial,
    WriteFunction,
    WriteNumPy,
    WritePattern,
    WritePython,
    at_most,
    exactly,
    measures_at_most,
    no,
)
from mlirlab.classroom.catalogue.structure import GENERIC_DOES_THE_WORK, NO_LOOP, largest_tensor, ops_of
from mlirlab.dialects import linalg, stablehlo

_Layer = tuple[int, int, int]
"""A filter's size, its stride and its dilation."""


def _whole_numbers(rng: np.random.Generator, *shapes: Sequence[int]) -> list[np.ndarray]:
    """Their sums of products are exact in any order."""
    return [rng.integers(-4, 6, shape).astype(np.float32) for shape in shapes]


def _depthwise(x: np.ndarray, w: np.ndarray, init: np.ndarray) -> np.ndarray:
    windows = sliding_window_view(x, w.shape[:2], axis=(0, 1))[::2, ::2]
    return init + np.einsum("hwcij,ijc->hwc", windows, w)


def _depthwise_inputs(rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
    sizes = [(1, 1, 1, 1, 1), (1, 2, 1, 2, 1), (2, 1, 2, 1, 1), (2, 2, 2, 2, 2), (3, 4, 3, 2, 5), (5, 3, 1, 4, 3)]
    for (oh, ow, kh, kw, c), spare in product(sizes, (0, 1)):
        x_shape = (2 * (oh - 1) + kh + spare, 2 * (ow - 1) + kw + spare, c)
        yield _whole_numbers(rng, x_shape, (kh, kw, c), (oh, ow, c))


def _mislabelled_loops(module: Module) -> str:
    generics = (op for op in ops_of(module) if isinstance(op, linalg.Generic))
    loops = (loop for op in generics for loop in enumerate(zip(op.iterators, op.iterator_kinds())))
    wrong = [f"d{number}" for number, (said, real) in loops if said != real]
    return f"the iterator type of {' and '.join(wrong)} does not suit the output's map" if wrong else ""


def _pixels_read(layers: Sequence[_Layer], offset: int, size: int) -> set[int]:
    pixels = set(range(offset, offset + size))
    for length, stride, dilation in reversed(layers):
        pixels = {o * stride + k * dilation for o in pixels for k in range(length)}
    return pixels


def _finds_slices(text: str, depths: Sequence[int], strides: int, dilations: int) -> Requirement:
    """Through that many layers, whose strides and dilations go up to these."""

    def fault(answer: Callable[..., object], rng: np.random.Generator) -> str | None:
        calls = []
        for depth in list(depths) * 40:
            layers = [tuple(rng.integers(1, [6, strides + 1, dilations + 1]).tolist()) for _ in range(depth)]
            calls.append((layers, int(rng.integers(0, 9)), int(rng.integers(1, 9))))
        for layers, offset, size in sorted(calls, key=lambda call: np.sum(call[0]) + call[1] + call[2]):
            pixels = _pixels_read(layers, offset, size)
            first, last = min(pixels), max(pixels)
            found = answer(list(layers), offset, size)
            if not isinstance(found, tuple | list) or list(found) != [first, last - first + 1]:
                call = f"input_slice({layers}, {offset}, {size})"
                needed = f"a slice of size {last - first + 1}, from pixel {first} to pixel {last}"
                return f"`{call}` gives {found!r}, but that tile needs {needed}"
        return None

    return Requirement(text, fault)


def _panels(b: np.ndarray) -> np.ndarray:
    rows, columns = b.shape
    packed = np.zeros((-(-columns // 4), -(-rows // 2), 4, 2), b.dtype)
    k, j = np.indices(b.shape)
    packed[j // 4, k // 2, j % 4, k % 2] = b
    return packed


def _numbered_matrices(rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
    for shape in [(2, 4), (1, 1), (3, 4), (2, 5), (4, 8), (7, 10), (6, 15)]:
        yield [np.arange(1, 1 + prod(shape), dtype=np.float32).reshape(shape)]


def _same_size_convolution(x: np.ndarray, w: np.ndarray) -> np.ndarray:
    kh, kw = w.shape[:2]
    padded = np.pad(x, [(kh // 2, kh // 2), (kw // 2, kw // 2), (0, 0)])
    return np.einsum("hwcij,ijcf->hwf", sliding_window_view(padded, (kh, kw), axis=(0, 1)), w)


def _images_and_kernels(rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
    sizes = [(1, 2, 2, 1, 1, 1), (2, 3, 1, 1, 5, 1), (3, 2, 2, 3, 1, 3), (4, 3, 2, 5, 3, 1), (8, 10, 4, 3, 3, 4)]
    for height, width, c, kh, kw, f in sizes:
        yield _whole_numbers(rng, (height, width, c), (kh, kw, c, f))


def _sum_of(shape: Sequence[int], *terms: Sequence[int] | set[int] | None) -> str:
    """Adds two terms of this shape: each a transpose by a permutation, a bias along a set of axes, or a negation."""

    def tensor(sizes: Sequence[int]) -> str:
        return f"tensor<{'x'.join([*map(str, sizes), 'f32'])}>"

    result = tensor(shape)
    parameters, lines = [], []
    for name, term in zip("ab", terms):
        if term is None:
            source, op = result, f"stablehlo.negate %{name}"
        elif isinstance(term, set):
            source = tensor([shape[axis] for axis in sorted(term)])
            op = f"stablehlo.broadcast_in_dim %{name}, dims = {sorted(term)}"
        else:
            source = tensor([shape[axis] for axis in np.argsort(term)])
            op = f"stablehlo.transpose %{name}, dims = {list(term)}"
        parameters.append(f"%{name}: {source}")
        lines.append(f"%{name}1 = {op} : ({source}) -> {result}")
    body = "\n  ".join([*lines, f"%y = stablehlo.add %a1, %b1 : {result}", f"return %y : {result}"])
    return f"func.func @f({', '.join(parameters)}) -> {result} {{\n  {body}\n}}"


_TO_CHW, _TO_HWC, _TO_NCHW = (2, 0, 1), (1, 2, 0), (0, 3, 1, 2)


def _residual_sums(rng: np.random.Generator) -> Iterator[str]:
    for shape, order in [((2, 3, 4), _TO_CHW), ((2, 2, 2), _TO_HWC), ((3, 2), (1, 0)), ((1, 3, 2, 4), _TO_NCHW)]:
        yield _sum_of(shape, order, order)


def _biased_sums(rng: np.random.Generator) -> Iterator[str]:
    for order, axis in product((_TO_CHW, _TO_HWC), range(3)):
        yield _sum_of((2, 2, 2), order, {axis})
    yield _sum_of((1, 3, 2, 4), _TO_NCHW, {1})


def _other_sums(rng: np.random.Generator) -> Iterator[str]:
    for terms in [*permutations((_TO_CHW, _TO_HWC)), *permutations((_TO_CHW, None)), ({0}, {1}), ({0}, _TO_CHW)]:
        yield _sum_of((2, 2, 2), *terms)
    yield _sum_of((2, 2, 2), _TO_CHW, (2, 1, 0))
    yield _sum_of((2, 2, 2), _TO_CHW, set())
    yield _sum_of((2, 2, 2), _TO_CHW, {0, 1})


def _returns_a_transpose(module: Module) -> bool:
    (returned,) = definition_of(entry_of(module)).body.yielded
    return isinstance(returned.owner, stablehlo.Transpose)


_HAS_SUNK = (exactly(1, "stablehlo.transpose"), Rule("The transpose comes last", _returns_a_transpose))

EXERCISES = [
    WriteFunction(
        "depthwise",
        title="A depthwise convolution",
        difficulty="easy",
        task="In a *depthwise* convolution, each channel has one filter, and channels are never mixed. Correct the "
        "maps and the iterator types, so that this adds one with a stride of 2, down and across, to `%init`. `%x` and "
        "`%init` are laid out as height, width, channel, and `%w` as filter height, filter width, channel. Let the one "
        "generic do all the work, with no loop.",
        starter="""
            !t = tensor<?x?x?xf32>
            func.func @depthwise(%x: !t, %w: !t, %init: !t) -> !t {
              %y = linalg.generic {
                indexing_maps = [affine_map<(oh, ow, c, kh, kw) -> (oh, ow, c)>,
                                 affine_map<(oh, ow, c, kh, kw) -> (c, kh, kw)>,
                                 affine_map<(oh, ow, c, kh, kw) -> (oh, ow, c)>],
                iterator_types = ["parallel", "parallel", "reduction", "reduction", "reduction"]}
                ins(%x, %w : !t, !t) outs(%init : !t) {
              ^bb0(%pixel: f32, %weight: f32, %sum: f32):
                %product = arith.mulf %pixel, %weight : f32
                %next = arith.addf %sum, %product : f32
                linalg.yield %next : f32
              } -> !t
              return %y : !t
            }""",
        reference=_depthwise,
        inputs=_depthwise_inputs,
        rules=[
            Rule(
                "Calls a loop a reduction only if it sums over it",
                lambda module: not _mislabelled_loops(module),
                _mislabelled_loops,
            ),
            exactly(1, "linalg.generic"),
            GENERIC_DOES_THE_WORK,
            NO_LOOP,
        ],
        hints=[
            "Write the statement first: `y[oh, ow, c] += x[?, ?, c] * w[?, ?, ?]`.",
            "The window of output `oh` starts at row `oh * 2`. A loop that is in the output's map is parallel.",
        ],
    ),
    WritePython(
        "halo-of-a-tile",
        title="The halo, through many layers",
        difficulty="medium",
        task="To fuse a chain of convolutions, a compiler must work out which slice of the first input a tile of the "
        "last output needs. Do that in one dimension, with no padding. `layers` lists each `(length, stride, "
        "dilation)` in the order that they run, where `length` is the filter's. The tile is `size` outputs from "
        "`offset` on. Return the offset and the size of the smallest slice that holds every pixel that is read.",
        starter="""
            def input_slice(layers, offset, size):
                return offset, size""",
        requirements=[
            _finds_slices("Is right for one plain layer", [1], strides=1, dilations=1),
            _finds_slices("Is right with a stride and a dilation", [1], strides=4, dilations=4),
            _finds_slices("Is right through several layers", [2, 3, 4], strides=3, dilations=3),
        ],
        hints=[
            "Put the first and the last point of the tile through `o * stride + k * dilation`.",
            "The slice that the last layer reads is a tile of the output of the layer before it. Work backwards.",
        ],
    ),
    WriteNumPy(
        "pack-panels",
        title="Pack by hand",
        difficulty="medium",
        task="A matmul kernel walks down the columns of `b`, so it wants them packed like this: element `[k, j]` of "
        "the `float32` matrix `b` goes to `[j // 4, k // 2, j % 4, k % 2]`. Return that tensor, for a `b` of any "
        "shape. Fill the last tiles up with zeros, and add no more than that takes. The function is traced, so it "
        "cannot assign to a part of an array; `np.pad(b, [(0, below), (0, right)])` adds zeros.",
        starter="""
            import numpy as np


            def pack_panels(b):
                rows, columns = b.shape
                return b""",
        reference=_panels,
        inputs=_numbered_matrices,
        hints=[
            "Pad, reshape, transpose. `-n % 4` is how far `n` is from the next multiple of 4, and 0 if it is one.",
            "A reshape can split each axis in two, which gives `[k // 2, k % 2, j // 4, j % 4]`. Reorder those.",
        ],
    ),
    WriteNumPy(
        "shifted-matmuls",
        title="Matmuls without the big copy",
        difficulty="hard",
        task="Compute a convolution by matmuls, but without im2col's matrix. `x` is laid out as height, width, `c`, "
        "and `w` as `kh`, `kw`, `c`, `f`, where `kh` and `kw` are odd. The stride is 1. Pad evenly with zeros, so that "
        "the result, in height, width, `f`, is as high and as wide as `x`. Let `@` do all the multiplying, with at "
        "most one matmul for each place in the filter. We measure on a 3 by 3 filter and an 8 by 10 image, with 4 "
        "channels in and out: no tensor may be larger than the padded image. All arrays are `float32`, the "
        "result too. The function is traced, so write `y = y + ...`, and not `+=`.",
        starter="""
            import numpy as np
            from numpy.lib.stride_tricks import sliding_window_view


            def by_matmuls(x, w):
                kh, kw, c, f = w.shape
                padded = np.pad(x, [(kh // 2, kh // 2), (kw // 2, kw // 2), (0, 0)])
                windows = sliding_window_view(padded, (kh, kw), axis=(0, 1)).transpose(0, 1, 3, 4, 2)
                return windows.reshape(*x.shape[:2], kh * kw * c) @ w.reshape(kh * kw * c, f)""",
        reference=_same_size_convolution,
        inputs=_images_and_kernels,
        rules=[
            measures_at_most(10 * 12 * 4, "elements in any one tensor", largest_tensor),
            at_most(9, "stablehlo.dot_general"),
            no("stablehlo.multiply", "stablehlo.convolution"),
        ],
        hints=[
            "Make `kh` and `kw` the outermost loops, in Python. What is left inside is a 1 by 1 convolution.",
            "`w[i, j]` is a matrix from `c` to `f`. Which slice of the padded image, as large as `x`, does it meet?",
        ],
    ),
    WritePattern(
        "sink-through-add",
        title="Let a transpose through",
        difficulty="hard",
        task="Real networks have additions between their layers, and a transpose must sink through those too. Write "
        "a pattern for two cases, each of which should end as one transpose of a sum: `transpose(a) + transpose(b)` "
        "with equal permutations, and `transpose(a) + broadcast_in_dim(bias)`, in that order, where `bias` is a "
        "vector. Any other sum must keep its meaning. Dimension `i` of a transpose is dimension `permutation[i]` of "
        "its operand.\n\n"
        "A `stablehlo.BroadcastInDim` has an `operand`, and `broadcast_dimensions`: the axes of its result along which "
        "that lies. `build(stablehlo.BroadcastInDim, vector, broadcast_dimensions=[axis], type=...)` makes one.",
        starter="""
            from mlirlab.extend import pattern, stablehlo


            @pattern
            def sink_through_add(op: stablehlo.Add, build):
                left, right = op.lhs.owner, op.rhs.owner
                return None""",
        trials=[
            Trial("Sinks two equal transposes", _residual_sums, *_HAS_SUNK),
            Trial("Sinks a transpose past a bias", _biased_sums, *_HAS_SUNK),
            Trial("Keeps the meaning of other sums", _other_sums),
        ],
        hints=[
            "Either way, the answer is `transpose(left.operand + other)`. What is `other`, in the old layout?",
            "The bias lies along axis `d` of the transposed tensor. Which axis of `left.operand` was that?",
            "Broadcast the vector anew, to `left.operand.type`. Mind that not every broadcast is of a vector.",
        ],
    ),
]
