import numpy as np


def attend(q, k, v, keys, values, position):
    rows = np.arange(len(keys))
    is_new = (rows == position)[:, None]
    keys, values = np.where(is_new, k, keys), np.where(is_new, v, values)
    scores = np.where(rows <= position, keys @ q / len(q) ** 0.5, -np.inf)
    e = np.exp(scores - scores.max())
    return e @ values / e.sum(), keys, values
