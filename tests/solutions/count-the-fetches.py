from math import ceil


def fetches(m, n, k, rows, columns, depth):
    passes_of_a = ceil(n / columns) if depth < k else 1
    passes_of_b = ceil(m / rows) if depth < k or columns < n else 1
    return m * k * passes_of_a + k * n * passes_of_b + m * n
