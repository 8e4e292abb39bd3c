import numpy as np


def merge(top_a, total_a, out_a, top_b, total_b, out_b):
    top = np.maximum(top_a, top_b)
    share_a = total_a * np.exp(top_a - top)
    share_b = total_b * np.exp(top_b - top)
    return (share_a * out_a + share_b * out_b) / (share_a + share_b)
