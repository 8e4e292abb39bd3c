import numpy as np


def padded_softmax(x, lengths):
    scores = np.where(np.arange(x.shape[1]) < lengths[:, None], x, -np.inf)
    e = np.exp(scores - scores.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)
