"""A matrix as a small picture: blue below zero, orange above, and a black cross for NaN or infinity."""

import struct
import zlib

import numpy as np

from mlirlab.views import style

SIDE = 160  # pixels
_LARGEST_CELL, _SMALLEST_CELL = 18, 2
_GREY = 190
_STOPS = np.array([(29, 91, 184), (140, 182, 232), (240, 241, 243), (246, 178, 107), (190, 74, 0)])


def colors(values: np.ndarray, scale: float) -> np.ndarray:
    """Red, green and blue, along a new last axis, for values from -scale to scale."""
    shares = np.nan_to_num(values / (scale or 1.0), posinf=1.0, neginf=-1.0)
    channels = [np.interp(shares, np.linspace(-1, 1, len(_STOPS)), stops) for stops in _STOPS.T]
    return np.stack(channels, axis=-1).astype(np.uint8)


def heat_map(matrix: np.ndarray, side: int = SIDE, blank: np.ndarray | None = None) -> str:
    """`matrix` holds real numbers. Where it has more elements than fit, a cell shows the largest of a block.

    Elements where `blank` is set have no value, and are drawn grey.
    """
    blank = np.zeros(matrix.shape, bool) if blank is None else blank
    matrix = np.where(blank, 0, matrix) if blank.any() else matrix
    cells = _shrunk(matrix, side // _SMALLEST_CELL).astype(np.float64)
    odd = ~np.isfinite(cells)
    pixels = colors(cells, np.abs(cells[~odd]).max(initial=0.0))
    pixels[(_shrunk(blank, side // _SMALLEST_CELL) > 0) & (cells == 0)] = _GREY
    height, width = (min(_LARGEST_CELL, side // count) for count in cells.shape)
    if min(cells.shape) > 8:
        height = width = min(height, width)
    pixels = pixels.repeat(height, 0).repeat(width, 1)
    y, x = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
    down, across = (y % height + 0.5) / height, (x % width + 0.5) / width
    cross = np.minimum(abs(down - across), abs(down + across - 1)) < (0.12 if min(height, width) > 5 else 1)
    pixels[cross & odd[y // height, x // width]] = 0
    if min(height, width) > 5:
        pixels[(y % height == height - 1) | (x % width == width - 1)] = 252
    alt = f"heat map of {matrix.shape[0]} by {matrix.shape[1]} values"
    return style.image(_png(pixels), "image/png", alt, f"border:1px solid {style.RULE}")


def _shrunk(matrix: np.ndarray, most: int) -> np.ndarray:
    """Sampling would hide a lone NaN or outlier, so each block is stood for by its most extreme element."""
    step = -(-max(matrix.shape) // most)
    for axis in (0, 1) if step > 1 else ():
        if matrix.shape[axis] > most // 4:
            starts = np.arange(0, matrix.shape[axis], min(step, matrix.shape[axis] // (most // 4)))
            high, low = (ufunc.reduceat(matrix, starts, axis).astype(np.float64) for ufunc in (np.maximum, np.minimum))
            matrix = np.where(high >= -low, high, low)
    return matrix


def _png(pixels: np.ndarray) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    height, width, _ = pixels.shape
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))  # each starts with filter type 0
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)  # 8 bits a channel, RGB
    body = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows.tobytes())) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + body
