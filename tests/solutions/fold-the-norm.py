def fold(gain, shift, w, b):
    return gain[:, None] * w, shift @ w + b
