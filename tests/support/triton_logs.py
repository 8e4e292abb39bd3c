"""Has real Triton print the pass log of a pipelined kernel: `python triton_logs.py KERNEL TARGET STAGES WARPS`.

The log goes to the standard error stream. No GPU is needed, as compiling stops where the LLVM stage begins.
"""

import os
import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

TARGETS = {
    "sm80": GPUTarget("cuda", 80, 32),
    "sm90": GPUTarget("cuda", 90, 32),
    "gfx950": GPUTarget("hip", "gfx950", 64),
}


@triton.jit
def pointers(a, b, c, m, n, k):
    rows, columns = tl.program_id(0) * 64 + tl.arange(0, 64), tl.program_id(1) * 64 + tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, k, 32):
        inner = start + tl.arange(0, 32)
        x = tl.load(a + rows[:, None] * k + inner[None, :], (rows[:, None] < m) & (inner[None, :] < k), 0.0)
        y = tl.load(b + inner[:, None] * n + columns[None, :], (inner[:, None] < k) & (columns[None, :] < n), 0.0)
        total = tl.dot(x, y, total)
    tl.store(c + rows[:, None] * n + columns[None, :], total, (rows[:, None] < m) & (columns[None, :] < n))


@triton.jit
def descriptors(a, b, c, m, n, k):
    lhs = tl.make_tensor_descriptor(a, [m, k], [k, 1], [64, 32])
    rhs = tl.make_tensor_descriptor(b, [k, n], [n, 1], [32, 64])
    row, column = tl.program_id(0) * 64, tl.program_id(1) * 64
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, k, 32):
        total = tl.dot(lhs.load([row, start]), rhs.load([start, column]), total)
    tl.make_tensor_descriptor(c, [m, n], [n, 1], [64, 64]).store([row, column], total)


def stop_before_llvm(backend=None, stages=None, *others):
    if stages is None:
        return "", ""  # what the hook adds to the cache's key
    stages["llir"] = lambda *arguments: os._exit(0)


if __name__ == "__main__":
    kernel, target, stages, warps = sys.argv[1:]
    os.environ["MLIR_ENABLE_DUMP"] = "1"
    triton.knobs.runtime.add_stages_inspection_hook = stop_before_llvm
    signature = {"a": "*fp16", "b": "*fp16", "c": "*fp32", "m": "i32", "n": "i32", "k": "i32"}
    hints = {(position,): [["tt.divisibility", 16], ["tt.pointer_range", 32]] for position in range(6)}
    source = triton.compiler.ASTSource(globals()[kernel], signature, attrs=hints)
    triton.compile(source, target=TARGETS[target], options={"num_stages": int(stages), "num_warps": int(warps)})
