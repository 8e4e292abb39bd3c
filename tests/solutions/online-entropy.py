import numpy as np


def entropy(blocks):
    top, total, mix = -np.inf, 0.0, 0.0
    for s in blocks:
        new_top = max(top, s.max())
        shrink, weights = np.exp(top - new_top), np.exp(s - new_top)
        total = total * shrink + weights.sum()
        mix = mix * shrink + weights @ s
        top = new_top
    return top + np.log(total) - mix / total
