import numpy as np


def scores(q, k):
    distance = np.abs(np.arange(len(q))[:, None] - np.arange(len(k))).astype(np.float32)
    return q @ k.T / q.shape[1] ** 0.5 - distance / 4
