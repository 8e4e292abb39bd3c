import numpy as np


def integer_matmul(x, w, x_zero, w_zeros):
    x, w, x_zero, w_zeros = (array.astype(np.int32) for array in (x, w, x_zero, w_zeros))
    rows = x.sum(axis=1, keepdims=True, dtype=np.int32)
    columns = w.sum(axis=0, dtype=np.int32)
    return x @ w - x_zero * columns - rows * w_zeros + x.shape[1] * x_zero * w_zeros
