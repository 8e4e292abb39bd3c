"""Online softmax, and attention as one kernel."""

import math
import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from itertools import product

import numpy as np

from mlirlab.classroom import Requirement, WriteNumPy, WritePython, WriteTriton, measures_at_most
from mlirlab.classroom.catalogue.structure import largest_tensor
from mlirlab.ir.affine import ceil_div

_UNTOUCHED = 99  # fills an output, so that an element that is never stored shows
_BLOCK = _FEATURES = 16
_MOST_BYTES_HELD = 300_000
_NEEDS_TRITON = "This one needs Triton."

_Calls = Iterator[list[np.ndarray]]


def _softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(-1, keepdims=True), dtype=np.float64)
    return weights / weights.sum(-1, keepdims=True)


def _floats(*arrays: object) -> list[np.ndarray]:
    return [np.array(array, np.float32) for array in arrays]


def _two_halves(rng: np.random.Generator) -> _Calls:
    yield _floats([[0]], [[1]], [[4]], [[0]], [[3]], [[8]])
    yield _floats([[0]], [[1]], [[4]], [[1]], [[1]], [[8]])
    for centre, spread in ((0, 2), (200, 2), (-200, 2), (0, 150)):
        tops, totals = rng.normal(centre, spread, (2, 5, 1)), rng.uniform(1, 9, (2, 5, 1))
        outs = rng.normal(0, 3, (2, 5, 3))
        yield _floats(tops[0], totals[0], outs[0], tops[1], totals[1], outs[1])


def _merged(*halves: np.ndarray) -> np.ndarray:
    top_a, total_a, out_a, top_b, total_b, out_b = (array.astype(np.float64) for array in halves)
    shares = _softmax(np.hstack([top_a + np.log(total_a), top_b + np.log(total_b)]))
    return (shares[:, :1] * out_a + shares[:, 1:] * out_b).astype(np.float32)


def _wrong_blocks(key_blocks: Callable[..., Iterable[int]], rng: np.random.Generator) -> str | None:
    for block, n, window in product((2, 1, 4, 5), (1, 2, 3, 8, 13, 21), (1, 2, 3, 4, 5, 6, 7, 9, 10, 30)):
        for first in range(0, n, block):
            queries = range(first, min(first + block, n))
            expected = sorted({j - j % block for i in queries for j in range(n) if i - window < j <= i})
            found = key_blocks(first, block, window, n)
            found = list(found) if isinstance(found, Iterable) else found
            if found != expected:
                return f"`key_blocks({first=}, {block=}, {window=}, {n=})` gives {found}, not {expected}"
    return None


def _wrong_entropy(entropy: Callable[..., float], streams: Iterable[list[np.ndarray]]) -> str | None:
    for blocks in streams:
        weights = _softmax(np.concatenate(blocks))
        expected = sum(-weight * math.log(weight) for weight in weights if weight)
        found = entropy(block.copy() for block in blocks)
        if np.shape(found) != () or found is None or not math.isclose(found, expected, abs_tol=1e-6):
            return f"for the blocks {[block.tolist() for block in blocks]} it gives {found}, not {expected:.6f}"
    return None


def _streams(rng: np.random.Generator, centre: int, spread: int) -> Iterator[list[np.ndarray]]:
    for sizes in [(1,), (2,), (1, 1), (2, 1), (1, 3, 2), (3, 1, 2, 4)]:
        for _ in range(4):
            yield [rng.normal(centre, spread, size).round(1) for size in sizes]


def _wrong_on_small_scores(entropy: Callable[..., float], rng: np.random.Generator) -> str | None:
    return _wrong_entropy(entropy, _streams(rng, 0, 2))


def _wrong_on_huge_scores(entropy: Callable[..., float], rng: np.random.Generator) -> str | None:
    return _wrong_entropy(entropy, [*_streams(rng, 2000, 2), *_streams(rng, -2000, 2), *_streams(rng, 0, 1000)])


def _keeps_the_scores(entropy: Callable[..., float], rng: np.random.Generator) -> str | None:
    entropy(iter([np.zeros(1)]))  # so that what it imports is not counted
    tracemalloc.start()
    try:
        entropy(rng.normal(size=1000) for _ in range(100))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return f"for 100 blocks of 1,000 scores, it holds {peak / 1e6:.1f} MB" if peak > _MOST_BYTES_HELD else None


def _rows(rng: np.random.Generator) -> Iterator[tuple[np.ndarray | int, ...]]:
    for rows, n in ((1, 1), (1, 2), (2, 3), (1, 16), (2, 17), (3, 40)):
        for centre, spread in ((0, 2), (200, 2), (-200, 2), (0, 150)):
            yield *_floats(rng.normal(centre, spread, (rows, n)).round(), np.full(rows, _UNTOUCHED)), n
    yield *_floats(rng.normal(0, 2, (4, 100)), np.full(4, _UNTOUCHED)), 100


def _log_sum_exp(x: np.ndarray, out: np.ndarray, n: int) -> None:
    out[:] = np.logaddexp.reduce(x.astype(np.float64), axis=1)


def _sequences(rng: np.random.Generator) -> Iterator[tuple[np.ndarray | int, ...]]:
    """Windows end just before, at and just after a block's edge. A shift moves all scores far from zero."""
    cases = [(1, 1, 0), (2, 1, 0), (3, 2, 0), (5, 99, 0), (33, 2, 0), (35, 16, 0), (35, 17, 0), (50, 18, 0)]
    for n, window, shift in [*cases, (37, 5, 30), (37, 5, -30), (160, 20, 0)]:
        q, k, v = rng.normal(0, 1, (3, n, _FEATURES)).round(1)
        q[:, 0], k[:, 0] = q[:, 0] + abs(shift), k[:, 0] + shift
        yield *_floats(q, k, v, np.full_like(q, _UNTOUCHED)), n, window


def _window_attention(q: np.ndarray, k: np.ndarray, v: np.ndarray, out: np.ndarray, n: int, window: int) -> None:
    i, j = np.indices((n, n))
    scores = q.astype(np.float64) @ k.T / math.sqrt(_FEATURES)
    out[:] = _softmax(np.where((i - window < j) & (j <= i), scores, -np.inf)) @ v


EXERCISES = [
    WriteNumPy(
        "merge-halves",
        title="Merge two halves",
        difficulty="easy",
        task="When a model generates text, it has few queries and many keys, so the *keys* are shared out among the "
        "programs. Say that two programs, `a` and `b`, took half each. For each query, each gives its greatest score "
        "`top`, its `total` of `exp(score - top)`, and its finished attention `out`, already divided by that total.\n\n"
        "Return the attention over all the keys. `top` and `total` have one column, and `out` a column for each "
        "feature. The scores may be in the hundreds, of either sign. The function is traced, as in tutorial 13, and "
        "must return `float32`.",
        starter="""
            import numpy as np


            def merge(top_a, total_a, out_a, top_b, total_b, out_b):
                return (out_a + out_b) / 2""",
        reference=_merged,
        inputs=_two_halves,
        tolerance=1e-3,
        hints=[
            "The result is a weighted mean of `out_a` and `out_b`. The totals would be the weights, if the tops were "
            "equal.",
            "Take `np.maximum` of the two tops, and shrink each total to what it would be with that top.",
        ],
    ),
    WritePython(
        "blocks-in-window",
        title="Which blocks matter?",
        difficulty="medium",
        task="In **sliding-window** attention, query `i` sees key `j` only if `i - window < j <= i`. There are `n` "
        "queries and `n` keys, in blocks of `block`, and `window` is at least 1. One program has the block of queries "
        "that starts at `first`, a multiple of `block`. Return the starts of just those blocks of keys in which it "
        "sees something, in order, as a `range` or a list.",
        starter="""
            def key_blocks(first, block, window, n):
                return range(0, n, block)""",
        requirements=[Requirement("Gives the blocks that are needed, and no others", _wrong_blocks)],
        hints=[
            "Which of the program's queries looks furthest back, and at which key? There is no key before 0.",
            "Round that key down to the start of its block. The last block is the one on the diagonal.",
        ],
    ),
    WritePython(
        "online-entropy",
        title="Entropy in one pass",
        difficulty="medium",
        task="The **entropy** of `p = softmax(s)` is `-sum(p * log(p))`, and tells how widely a query spreads its "
        "attention. Since `log(p) = s - top - log(total)`, it equals `top + log(total) - sum(p * s)`.\n\n"
        "Compute it from `blocks`, which yields the scores `s` as one or more arrays of `float64`, none of them empty. "
        "You can go through it only once, and may not keep the scores. They are finite, but may be in the thousands, "
        "of either sign.",
        starter="""
            import numpy as np


            def entropy(blocks):
                s = np.concatenate(list(blocks))
                p = np.exp(s) / np.exp(s).sum()
                return -(p * np.log(p)).sum()""",
        requirements=[
            Requirement("Gives the right answers", _wrong_on_small_scores),
            Requirement("Does so for huge scores too", _wrong_on_huge_scores),
            Requirement("Does not keep the scores", _keeps_the_scores),
        ],
        hints=[
            "`sum(p * s)` is an attention whose values are the scores themselves.",
            "Carry `top`, `total` and a sum of `exp(s - top) * s`. When `top` rises, both sums shrink.",
        ],
    ),
    WriteTriton(
        "log-sum-exp-kernel",
        title="A row of any length",
        difficulty="medium",
        task="Each program sets `out[row]` to `log(sum(exp(x[row])))`, for a row of `n` finite numbers that may be in "
        "the hundreds, of either sign. This kernel needs the row to fit in one block. Make it right for any `n` from "
        "1 up, in one pass over the row.\n\n"
        "`BLOCK` is 16, and no tensor may be larger. For 4 rows of 100, the kernel may load and store at most 2,100 "
        f"bytes, masked lanes included. {_NEEDS_TRITON}",
        starter="""
            import triton
            import triton.language as tl


            @triton.jit
            def log_sum_exp(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
                row = tl.program_id(0)
                columns = tl.arange(0, BLOCK)
                x = tl.load(x_ptr + row * n + columns, mask=columns < n, other=-float("inf"))
                top = tl.max(x)
                total = tl.sum(tl.exp(x - top))
                tl.store(out_ptr + row, top + tl.log(total))""",
        reference=_log_sum_exp,
        inputs=_rows,
        grid=lambda x, out, n: (len(x),),
        constexprs={"BLOCK": _BLOCK},
        most_bytes=2100,
        rules=[measures_at_most(_BLOCK, "elements in a tensor", largest_tensor)],
        hints=[
            "Loop with `for start in range(0, n, BLOCK)`, and carry a `top` and a `total` through it.",
            'They can be plain numbers: begin with `-float("inf")` and `0.0`. `tl.maximum` compares two of them.',
        ],
    ),
    WriteTriton(
        "window-attention",
        title="Sliding-window attention",
        difficulty="hard",
        task="This is the causal kernel, in one piece. Change it so that query `i` sees key `j` only if "
        "`i - window < j <= i`, for any `n` and `window` from 1 up. Scores may be in the hundreds, of either sign.\n\n"
        "Skip the blocks that no query of the program sees: `D` and `BLOCK` are 16, and for `n` = 160 and `window` = "
        f"20 the kernel may load and store at most 92,000 bytes, masked lanes included. {_NEEDS_TRITON}",
        starter="""
            import triton
            import triton.language as tl


            @triton.jit
            def window_attention(q_ptr, k_ptr, v_ptr, out_ptr, n, window, D: tl.constexpr, BLOCK: tl.constexpr):
                first = tl.program_id(0) * BLOCK
                i = first + tl.arange(0, BLOCK)
                features = tl.arange(0, D)
                q = tl.load(q_ptr + i[:, None] * D + features, mask=i[:, None] < n, other=0.0)
                top = tl.full([BLOCK, 1], -float("inf"), tl.float32)
                total = tl.zeros([BLOCK, 1], tl.float32)
                mix = tl.zeros([BLOCK, D], tl.float32)
                for start in range(0, first + BLOCK, BLOCK):
                    j = start + tl.arange(0, BLOCK)
                    k = tl.load(k_ptr + j[:, None] * D + features, mask=j[:, None] < n, other=0.0)
                    v = tl.load(v_ptr + j[:, None] * D + features, mask=j[:, None] < n, other=0.0)
                    sees = j[None, :] <= i[:, None]
                    scores = tl.where(sees, tl.dot(q, tl.trans(k)) * D**-0.5, -float("inf"))
                    new_top = tl.maximum(top, tl.max(scores, 1, keep_dims=True))
                    shrink, weights = tl.exp(top - new_top), tl.exp(scores - new_top)
                    total = total * shrink + tl.sum(weights, 1, keep_dims=True)
                    mix = mix * shrink + tl.dot(weights, v)
                    top = new_top
                tl.store(out_ptr + i[:, None] * D + features, mix / total, mask=i[:, None] < n)""",
        reference=_window_attention,
        inputs=_sequences,
        grid=lambda q, *others: (ceil_div(len(q), _BLOCK),),
        constexprs={"D": _FEATURES, "BLOCK": _BLOCK},
        tolerance=1e-3,
        most_bytes=92_000,
        hints=[
            "Join two conditions with `&`, each in parentheses. Then start the loop later: `tl.maximum` keeps it from "
            "starting before 0.",
            "NaN? A query may see nothing in the first block that its program visits. What is `top - new_top` then?",
            "Either keep `top` finite, by starting it at a very negative number, or start the loop at a key that "
            "gives every query something to see.",
        ],
    ),
]
