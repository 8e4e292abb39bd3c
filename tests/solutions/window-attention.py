import triton
import triton.language as tl


@triton.jit
def window_attention(q_ptr, k_ptr, v_ptr, out_ptr, n, window, D: tl.constexpr, BLOCK: tl.constexpr):
    first = tl.program_id(0) * BLOCK
    i = first + tl.arange(0, BLOCK)
    features = tl.arange(0, D)
    q = tl.load(q_ptr + i[:, None] * D + features, mask=i[:, None] < n, other=0.0)
    top = tl.full([BLOCK, 1], -float("inf"), tl.float32)
    total = tl.zeros([BLOCK, 1], tl.float32)
    mix = tl.zeros([BLOCK, D], tl.float32)
    earliest = tl.maximum(0, first - window + 1)
    for start in range(earliest, first + BLOCK, BLOCK):
        j = start + tl.arange(0, BLOCK)
        k = tl.load(k_ptr + j[:, None] * D + features, mask=j[:, None] < n, other=0.0)
        v = tl.load(v_ptr + j[:, None] * D + features, mask=j[:, None] < n, other=0.0)
        sees = (i[:, None] - window < j[None, :]) & (j[None, :] <= i[:, None])
        scores = tl.where(sees, tl.dot(q, tl.trans(k)) * D**-0.5, -float("inf"))
        new_top = tl.maximum(top, tl.max(scores, 1, keep_dims=True))
        shrink, weights = tl.exp(top - new_top), tl.exp(scores - new_top)
        total = total * shrink + tl.sum(weights, 1, keep_dims=True)
        mix = mix * shrink + tl.dot(weights, v)
        top = new_top
    tl.store(out_ptr + i[:, None] * D + features, mix / total, mask=i[:, None] < n)
