def tiles(m, n, lanes, registers):
    heights = [rows for rows in range(1, m + 1) if m % rows == 0]
    widths = [columns for columns in range(lanes, n + 1, lanes) if n % columns == 0]
    return [(rows, columns) for rows in heights for columns in widths if (rows + 1) * (columns // lanes) < registers]
