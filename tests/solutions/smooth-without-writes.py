import numpy as np


def smooth(x):
    middle = (x[:-2] + 2 * x[1:-1] + x[2:]) / 4
    return np.concatenate([x[:1], middle, x[-1:]])
