"""Transformations of one op, which the steps of a schedule call.

Each raises `Decline`, if it must, before it changes anything.

bounds.py         how large a tile can be
harmless.py       whether iterations on padding leave an op's answer alone
padding.py        operands padded to a static size
hoisting.py       a pad, moved out of loops
packing.py        operands laid out tile by tile
promotion.py      operands copied into buffers of their own
convolutions.py   a convolution as a matmul, or with one dimension less
naming.py         the named op that a generic is
loops.py          coalescing, outlining, and sequential loops for parallel ones
subsets.py        patterns on slices, subviews and empty tensors
buffers.py        preparing for bufferization, and tidying after it
dead_stores.py    stores and buffers that nothing reads
"""
