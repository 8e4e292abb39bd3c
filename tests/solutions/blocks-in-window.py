def key_blocks(first, block, window, n):
    earliest = max(0, first - window + 1)
    return range(earliest - earliest % block, first + 1, block)
