def headroom(flops, moved, seconds, peak, bandwidth):
    computing, moving = flops / peak, moved / bandwidth
    if moving > computing:
        return "memory", seconds / moving
    return "compute", seconds / computing
