"""Our layouts, against the tables that Triton itself prints of them."""

import re
from base64 import b64decode

import numpy as np
import pytest
from oracles import package

import mlirlab
from mlirlab import MLIRError


def _split(rng, total, rank):
    """Powers of two whose product is `total`."""
    return (2 ** np.bincount(rng.integers(rank, size=total.bit_length() - 1), minlength=rank)).tolist()


def blocked(gl, rng, rank):
    counts = [_split(rng, total, rank) for total in (2 ** int(rng.integers(4)), 32, 2 ** int(rng.integers(4)))]
    order = rng.permutation(rank).tolist()
    text = "#ttg.blocked<{{sizePerThread = {}, threadsPerWarp = {}, warpsPerCTA = {}, order = {}}}>"
    return gl.BlockedLayout(*counts, order), text.format(*counts, order)


def mma(gl, rng, rank):
    version = 2 if rank == 3 else int(rng.integers(2, 4))
    warps, instruction = _split(rng, 2 ** int(rng.integers(4)), rank), [1, 16, 8][-rank:]
    if version == 3:
        warps, instruction = [4 << int(rng.integers(2)), 1 << int(rng.integers(2))], [16, 8 << int(rng.integers(4)), 16]
    fields = f"versionMajor = {version}, versionMinor = 0, warpsPerCTA = {warps}, instrShape = {instruction}"
    return gl.NVMMADistributedLayout([version, 0], warps, instruction), f"#ttg.nvidia_mma<{{{fields}}}>"


def dot_operand(gl, rng, rank):
    make = mma if rng.random() < 0.7 else blocked
    parent, text = make(gl, rng, rank)
    position = 0 if "versionMajor = 3" in text else int(rng.integers(2))
    width = 1 << int(rng.integers(4)) if make is mma else 0
    fields = f"opIdx = {position}, parent = {text}" + (f", kWidth = {width}" if width else "")
    return gl.DotOperandLayout(position, parent, width), f"#ttg.dot_op<{{{fields}}}>"


def sliced(gl, rng, rank):
    parent, text = [blocked, mma, dot_operand][rng.integers(3)](gl, rng, rank + 1)
    dim = int(rng.integers(rank + 1))
    return gl.SliceLayout(dim, parent), f"#ttg.slice<{{dim = {dim}, parent = {text}}}>"


def ours(type):
    return mlirlab.parse(f"func.func @f(%x: {type}) {{ return }}")["f"].layouts()


def _shape(rng, rank):
    return (2 ** rng.integers(0, [0, 9, 8, 5][rank], rank)).tolist()


@pytest.mark.parametrize(
    "make, ranks", [(blocked, [1, 2, 3]), (mma, [2, 2, 3]), (dot_operand, [2, 2, 3]), (sliced, [1, 2])]
)
def test_threads_hold_what_triton_says(make, ranks):
    gl, rng = package("triton.experimental.gluon.language"), np.random.default_rng(0)
    for rank in ranks * 12:
        (layout, text), shape = make(gl, rng, rank), _shape(rng, rank)
        type = f"tensor<{'x'.join(map(str, shape))}xf32, {text}>"
        held = ours(type).elements_held("%x")
        cells = re.findall(r"(?:T\d+:\d+[| ]*)+", layout.format_tensor_view(shape))
        theirs = {
            (int(thread), int(register)): position
            for position, cell in enumerate(cells)
            for thread, register in re.findall(r"T(\d+):(\d+)", cell)
        }
        assert dict(np.ndenumerate(held)) == theirs, type


def test_swizzles_are_what_triton_says():
    gl, rng = package("triton.experimental.gluon.language"), np.random.default_rng(0)
    for rank in [1, 2, 2, 2, 3] * 12:
        numbers, order, shape = (2 ** rng.integers(0, 4, 3)).tolist(), rng.permutation(rank).tolist(), _shape(rng, rank)
        text = "#ttg.swizzled_shared<{{vec = {}, perPhase = {}, maxPhase = {}, order = {}}}>".format(*numbers, order)
        type = f"!ttg.memdesc<{'x'.join(map(str, shape))}xf16, {text}, #ttg.shared_memory>"
        table = gl.SwizzledSharedLayout(*numbers, order).format_tensor_view(shape)
        in_order = [tuple(map(int, cell.split(":"))) for cell in re.findall(r"\(([\d: ]+)\)", table)]
        offsets = ours(type).offsets("%x")
        assert [offsets[element] for element in in_order] == list(range(offsets.size)), type


BLOCKED = "#ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [2], order = [0]}>"


def test_the_picture_has_each_elements_thread():
    view = ours(f"tensor<256xf32, {BLOCKED}>")._live_view()
    assert _labels(view.html) == [str(element // 2 % 64) for element in range(256)]


def _labels(html):
    pictures = [b64decode(data).decode() for data in re.findall(r"svg\+xml;base64,([^\"]*)", html)]
    return re.findall(r'class="cell"[^>]*>(\d+)<', max(pictures, key=len))


@pytest.mark.parametrize(
    "type, words",
    [
        ("tensor<8xf32>", "has no value with a layout"),
        (f"tensor<12xf32, {BLOCKED}>", "power of two"),
        (f"tensor<8x8xf32, {BLOCKED}>", "rank 2"),
        ("tensor<8x8xf32, #ttg.amd_mfma<{version = 3}>>", "is not drawn"),
        (f"tensor<1073741824xf32, {BLOCKED}>", "at most"),
        ("tensor<8xf32, #ttg.slice<{dim = 0}>>", "not a layout"),
    ],
)
def test_what_cannot_be_drawn_says_why(type, words):
    with pytest.raises(MLIRError, match=words):
        ours(type).elements_held("%x")
