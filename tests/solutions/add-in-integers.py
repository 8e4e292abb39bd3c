import numpy as np

SHIFT = 20


def add(a, b):
    a_multiplier, b_multiplier = (round(scale / 0.07 * 2**SHIFT) for scale in (0.02, 0.06))
    total = (a.astype(np.int32) + 100) * a_multiplier + (b.astype(np.int32) - 3) * b_multiplier
    scaled = (total + 2 ** (SHIFT - 1)) >> SHIFT
    return np.clip(scaled + 10, -128, 127).astype(np.int8)
