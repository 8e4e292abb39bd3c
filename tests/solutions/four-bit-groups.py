import numpy as np


def quantize_groups(w):
    groups = w.reshape(w.shape[0], -1, 4)
    largest = np.abs(groups).max(axis=2)
    scales = np.where(largest > 0, largest / 7, 1)
    return np.round(groups / scales[:, :, None]).astype(np.int8).reshape(w.shape), scales
