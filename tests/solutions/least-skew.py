def least_skew(distances):
    factor = 0
    for di, dj in distances:
        if dj < 0:
            factor = max(factor, (di - dj - 1) // di)
    return factor
