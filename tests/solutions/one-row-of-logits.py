def next_logits(x, head, last):
    return head @ x[last]
