def input_slice(layers, offset, size):
    for length, stride, dilation in reversed(layers):
        offset = offset * stride
        size = (size - 1) * stride + (length - 1) * dilation + 1
    return offset, size
