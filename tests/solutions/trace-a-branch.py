import numpy as np


def huber(e):
    return np.where(np.abs(e) <= 1, e * e / 2, np.abs(e) - 0.5)
