import numpy as np


def pack_panels(b):
    rows, columns = b.shape
    padded = np.pad(b, [(0, -rows % 2), (0, -columns % 4)])
    return padded.reshape(padded.shape[0] // 2, 2, padded.shape[1] // 4, 4).transpose(2, 0, 3, 1)
