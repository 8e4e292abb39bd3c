"""Compiling GPT-2."""

from collections.abc import Iterator

import numpy as np

from mlirlab.classroom import WriteNumPy, WriteSchedule, measures_at_most, no, sample
from mlirlab.classroom.catalogue.structure import bytes_at_most, flops_at_most, widest_vector


def _floats(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.normal(0, 1, shape).round(1).astype(np.float32)


def _rows_and_head(rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
    for length, width, vocabulary in ((2, 2, 2), (16, 8, 50)):
        for last in (0, 1, length - 1):
            yield _floats(rng, length, width), _floats(rng, vocabulary, width), np.array(last)


def _norm_and_dense(rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
    for width, outputs in ((2, 2), (2, 2), (5, 3)):
        yield [_floats(rng, *shape) for shape in ([width], [width], [width, outputs], [outputs])]


def _steps(rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
    """With large scores too, which overflow an `exp`, and lie below any modest mask."""
    for length, width in ((2, 2), (7, 4)):
        for position in range(length):
            q, k, v = _floats(rng, 3, width)
            for scale in (1, 2000, -2000):
                yield q * scale, k, v, *_floats(rng, 2, length, width), np.array(position)


def _attend(
    q: np.ndarray, k: np.ndarray, v: np.ndarray, keys: np.ndarray, values: np.ndarray, position: np.ndarray
) -> tuple[np.ndarray, ...]:
    keys, values = keys.copy(), values.copy()
    keys[position], values[position] = k, v
    scores = keys[: position + 1] @ q / len(q) ** 0.5
    weights = np.exp(scores - scores.max())
    return weights @ values[: position + 1] / weights.sum(), keys, values


EXERCISES = [
    WriteNumPy(
        "one-row-of-logits",
        title="Only the row that is asked for",
        difficulty="easy",
        task="Many implementations end like this. It is right, but no pass of ours sees that most of the product is "
        "thrown away. Give the same logits for at most 800 FLOPs, where `x` is 16 by 8 and `head` is 50 by 8. "
        "`last` is traced too.",
        starter="""
            import numpy as np


            def next_logits(x, head, last):
                return (x @ head.T)[last]""",
        reference=lambda x, head, last: (x @ head.T)[last],
        inputs=_rows_and_head,
        rules=[flops_at_most(800)],
        hints=["Row `last` of a product depends on which part of `x`?", "Index first, and multiply afterwards."],
    ),
    WriteNumPy(
        "fold-the-norm",
        title="Fold the norm into the weights",
        difficulty="medium",
        task="After `layer_norm` has scaled a row to `n`, the model computes `(gain * n + shift) @ w + b`. All but "
        "`n` are weights, so part of that can be done once, before any token is seen. Return `w2` and `b2` such that "
        "`n @ w2 + b2` is the same for every `n`.",
        starter="""
            import numpy as np


            def fold(gain, shift, w, b):
                return w, b""",
        reference=lambda gain, shift, w, b: (np.diag(gain) @ w, shift @ w + b),
        inputs=_norm_and_dense,
        hints=[
            "Multiply out the brackets. Which terms hold `n`, and which do not?",
            "`n[i]` meets row `i` of `w`. A plain `gain * w` would scale the columns.",
        ],
    ),
    WriteNumPy(
        "key-value-cache",
        title="A key-value cache",
        difficulty="medium",
        task="Write one head of attention for one new token. `q`, `k` and `v` are its vectors. `keys` and `values` "
        "have a row for each position: those before `position` hold earlier tokens, and the others hold stale, "
        "finite numbers. Put `k` and `v` in row `position`, and attend to the rows up to and including it, with "
        "scores divided by the square root of `len(q)`. Return the result and both new caches. `position` is "
        "traced, so that one compiled function serves for every token.",
        starter="""
            import numpy as np


            def attend(q, k, v, keys, values, position):
                keys[position], values[position] = k, v
                scores = keys[: position + 1] @ q / len(q) ** 0.5
                e = np.exp(scores - scores.max())
                return e @ values[: position + 1] / e.sum(), keys, values""",
        reference=_attend,
        inputs=_steps,
        hints=[
            "A tensor never changes, and no shape may depend on `position`. Compare it with `np.arange(len(keys))`.",
            "`np.where` can choose between `k` and the old row. Its condition must be a column, to pick whole rows.",
            "Score all the rows, and give the stale ones `-np.inf` before you take the maximum.",
        ],
    ),
    WriteSchedule(
        "eleven-tokens",
        title="A prompt of eleven tokens",
        difficulty="hard",
        task="The tutorial's schedule counted on tiles that divide. This is a small `feed_forward` for 11 tokens. "
        "Leave no `linalg.matmul`, and no vector of more than 64 elements. `cost().bytes` may be at most 23,000, so "
        "the sums must stay in registers while `k` runs, and the register tile must be large. The `tanh` may stay.",
        source="""
            !x = tensor<11x16xf32>
            !h = tensor<11x32xf32>
            func.func @feed_forward(%x: !x, %up: tensor<16x32xf32>, %bias: !h, %down: tensor<32x16xf32>) -> !x {
              %h = linalg.matmul ins(%x, %up : !x, tensor<16x32xf32>) outs(%bias : !h) -> !h
              %a = linalg.tanh ins(%h : !h) outs(%h : !h) -> !h
              %y = linalg.matmul ins(%a, %down : !h, tensor<32x16xf32>) outs(%x : !x) -> !x
              return %y : !x
            }""",
        starter="""
            s = mlirlab.Schedule()
            kernel, i, j, k = s.tile_using_for(s.match("linalg.matmul"), [4, 16, 1])
            s.vectorize(kernel)""",
        inputs=sample("11x16xf32", "16x32xf32", "11x32xf32", "32x16xf32", calls=1),
        rules=[
            no("linalg.matmul"),
            measures_at_most(64, "elements in a vector", widest_vector),
            bytes_at_most(23_000),
        ],
        hints=[
            "The last tile has 3 rows, so the tile's shape is not static. Tutorials 8 and 19 had a cure.",
            "Each step of `k` reads a column of one operand and a row of the other. A tile near a square reads least.",
            "After peeling, canonicalize and match the matmuls again. End with the tutorial's clean-up and hoisting.",
        ],
    ),
]
