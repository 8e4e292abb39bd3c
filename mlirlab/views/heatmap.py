"""A matrix as a small picture: blue below zero, orange above, and a white cross on magenta for NaN or infinity.

The nearer a value is to zero, the more the page shows through, so the picture suits a light theme and a dark one.
"""

import math
import struct
import zlib

import numpy as np

from mlirlab.views import style

SIDE = 160  # pixels
_LARGEST_CELL, _SMALLEST_CELL = 18, 2
_BELOW, _ABOVE = (40, 110, 220), (225, 105, 10)
_FAINTEST = 20  # the opacity of a zero, of 255
_ZERO = (128, 128, 128, _FAINTEST)
_BLANK = (128, 128, 128, 130)
_ODD, _CROSS = (230, 0, 160, 255), (255, 255, 255, 255)
_ROOMY = 6  # pixels; a cell of this size has space for a cross and a gap


def colors(values: np.ndarray, scale: float) -> np.ndarray:
    """Red, green, blue and opacity, along a new last axis, for values from -scale to scale."""
    shares = np.nan_to_num(values / (scale or 1.0), posinf=1.0, neginf=-1.0)
    hues = np.where(shares[..., np.newaxis] < 0, _BELOW, _ABOVE)
    opacities = np.interp(np.abs(shares), [0, 1], [_FAINTEST, 255])
    pixels = np.concatenate([hues, opacities[..., np.newaxis]], axis=-1).astype(np.uint8)
    pixels[shares == 0] = _ZERO
    return pixels


def heat_map(matrix: np.ndarray, side: int = SIDE, blank: np.ndarray | None = None) -> str:
    """`matrix` holds real numbers. Where it has more elements than fit, a cell shows the largest of a block.

    Elements where `blank` is set have no value, and are drawn grey.
    """
    blank = np.zeros(matrix.shape, bool) if blank is None else blank
    matrix = np.where(blank, 0, matrix) if blank.any() else matrix
    cells = _shrunk(matrix, side // _SMALLEST_CELL).astype(np.float64)
    odd = ~np.isfinite(cells)
    pixels = colors(cells, np.abs(cells[~odd]).max(initial=0.0))
    pixels[(_shrunk(blank, side // _SMALLEST_CELL) > 0) & (cells == 0)] = _BLANK
    pixels[odd] = _ODD
    height, width = (min(_LARGEST_CELL, side // count) for count in cells.shape)
    if min(cells.shape) > 8:
        height = width = min(height, width)
    pixels = pixels.repeat(height, 0).repeat(width, 1)
    if min(height, width) >= _ROOMY:
        y, x = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
        down = (y % height + 0.5) / height
        across = (x % width + 0.5) / width
        on_a_diagonal = np.minimum(abs(down - across), abs(down + across - 1)) < 0.12
        pixels[on_a_diagonal & odd[y // height, x // width]] = _CROSS
        pixels[(y % height == height - 1) | (x % width == width - 1)] = 0
    alt = f"heat map of {matrix.shape[0]} by {matrix.shape[1]} values"
    return style.image(png(pixels), "image/png", alt, f"border:1px solid {style.RULE}")


def _shrunk(matrix: np.ndarray, most: int) -> np.ndarray:
    """Sampling would hide a lone NaN or outlier, so each block is stood for by its most extreme element."""
    step = math.ceil(max(matrix.shape) / most)
    if step <= 1:
        return matrix
    for axis in (0, 1):
        if matrix.shape[axis] > most // 4:
            starts = np.arange(0, matrix.shape[axis], min(step, matrix.shape[axis] // (most // 4)))
            high, low = (ufunc.reduceat(matrix, starts, axis).astype(np.float64) for ufunc in (np.maximum, np.minimum))
            matrix = np.where(high >= -low, high, low)
    return matrix


def png(pixels: np.ndarray) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    height, width, _ = pixels.shape
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))  # each starts with filter type 0
    header = struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0)  # 8 bits a channel, RGBA
    body = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows.tobytes())) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + body
