import numpy as np


def by_matmuls(x, w):
    (height, width, _), (kh, kw, _, _) = x.shape, w.shape
    padded = np.pad(x, [(kh // 2, kh // 2), (kw // 2, kw // 2), (0, 0)])
    return sum(padded[i : i + height, j : j + width] @ w[i, j] for i, j in np.ndindex(kh, kw))
