"""Models in plain NumPy, as a student writes them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def layer_norm(x, g, b):
    centred = x - x.mean(-1, keepdims=True)
    return g * centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) + b


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))


def attention(x, qkv, out, heads):
    tokens, width = x.shape
    q, k, v = (part.reshape(tokens, heads, -1).transpose(1, 0, 2) for part in np.split(x @ qkv, 3, axis=-1))
    scores = q @ k.swapaxes(-1, -2) / (width // heads) ** 0.5
    scores = np.where(np.tri(tokens, dtype=bool), scores, -1e9)
    return np.einsum("hts,hsd->thd", softmax(scores), v).reshape(tokens, width) @ out


def gpt(params, ids, heads=3):
    x = params["tokens"][ids] + params["positions"][: len(ids)]
    for block in params["blocks"]:
        x = x + attention(layer_norm(x, **block["norm1"]), block["qkv"], block["out"], heads)
        x = x + gelu(layer_norm(x, **block["norm2"]) @ block["up"]) @ block["down"]
    return layer_norm(x, **params["norm"]) @ params["tokens"].T


def gpt_example(layers=2, width=21, vocabulary=53, tokens=13, seed=0):
    rng = np.random.default_rng(seed)

    def weights(*shape):
        return (rng.standard_normal(shape) / np.sqrt(shape[0])).astype(np.float32)

    def norm():
        return {"g": 1 + weights(width), "b": weights(width)}

    def block():
        sizes = {"qkv": (width, 3 * width), "out": (width, width), "up": (width, 4 * width), "down": (4 * width, width)}
        return {"norm1": norm(), "norm2": norm()} | {name: weights(*shape) for name, shape in sizes.items()}

    params = {"tokens": weights(vocabulary, width), "positions": weights(2 * tokens, width), "norm": norm()}
    return params | {"blocks": [block() for _ in range(layers)]}, rng.integers(0, vocabulary, tokens)


def cnn(images, kernel, dense):
    windows = sliding_window_view(np.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), axis=(1, 2))
    features = np.maximum(np.einsum("nhwcij,ijcf->nhwf", windows, kernel, optimize=True), 0)
    pooled = sliding_window_view(features, (2, 2), axis=(1, 2))[:, ::2, ::2].max(axis=(-1, -2))
    return softmax(pooled.reshape(len(images), -1) @ dense)


def heat(grid, steps=3):
    for _ in range(steps):
        around = np.pad(grid, 1, mode="edge")
        grid = grid + 0.1 * (around[:-2, 1:-1] + around[2:, 1:-1] + around[1:-1, :-2] + around[1:-1, 2:] - 4 * grid)
    return grid
