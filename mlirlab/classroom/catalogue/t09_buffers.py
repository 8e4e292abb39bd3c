"""From values to memory."""

from typing import Any

import numpy as np

from mlirlab.api.module import Module
from mlirlab.classroom import FindPipeline, FixIR, Rule, WriteFunction, no, only, uses


def _running_sum(x: Any) -> None:
    x[:] = np.cumsum(x)


def _shift_right(x: Any) -> None:
    x[1:] = x[:-1].copy()


def _allocations(module: Module) -> int:
    return module.apply("one-shot-bufferize").op_counts()["memref.alloc"]


EXERCISES = [
    WriteFunction(
        "running-sum",
        title="Write in place",
        difficulty="easy",
        task="Replace each element of the buffer by the sum of itself and all before it. Allocate nothing.",
        starter="""
            func.func @running_sum(%x: memref<?xi32>) {
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %n = memref.dim %x, %c0 : memref<?xi32>
              scf.for %i = %c1 to %n step %c1 {
                %a = memref.load %x[%i] : memref<?xi32>
                memref.store %a, %x[%i] : memref<?xi32>
              }
              return
            }""",
        reference=_running_sum,
        rules=[only("scf.*", "affine.*", "arith.*", "memref.dim", "memref.load", "memref.store")],
        hints=[
            "A load sees every store before it. What does `x[i - 1]` hold by the time the loop reaches `i`?",
            "An index is an integer too: `arith.subi %i, %c1 : index`.",
        ],
    ),
    FindPipeline(
        "down-to-branches",
        title="All the way down",
        difficulty="medium",
        task="Find a pipeline that leaves only what a processor has: loads, stores, scalar arithmetic and branches. "
        "The function may still take and return tensors.",
        source="""
            func.func @matvec(%a: tensor<3x4xf32>, %x: tensor<4xf32>) -> tensor<3xf32> {
              %zero = arith.constant 0.0 : f32
              %empty = tensor.empty() : tensor<3xf32>
              %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<3xf32>) -> tensor<3xf32>
              %y = linalg.matvec ins(%a, %x : tensor<3x4xf32>, tensor<4xf32>)
                  outs(%init : tensor<3xf32>) -> tensor<3xf32>
              return %y : tensor<3xf32>
            }""",
        starter="convert-linalg-to-loops",
        rules=[no("linalg.*", "tensor.*", "vector.*"), no("scf.*", "affine.*"), uses("memref.store")],
        hints=[
            "A loop of loads and stores needs memory, and a tensor has none. `one-shot-bufferize` gives it some.",
            "Three steps, each making what the next one reads: buffers, then `scf` loops, then `cf` branches.",
        ],
    ),
    FixIR(
        "shift-in-place",
        title="Read before it is overwritten",
        difficulty="medium",
        task="This should move every element one place to the right, and leave the first as it is. With an input "
        "and an output buffer it was right. Then someone made them the same buffer. Fix it, and allocate nothing.",
        starter="""
            func.func @shift_right(%x: memref<?xf32>) {
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %n = memref.dim %x, %c0 : memref<?xf32>
              scf.for %i = %c1 to %n step %c1 {
                %before = arith.subi %i, %c1 : index
                %a = memref.load %x[%before] : memref<?xf32>
                memref.store %a, %x[%i] : memref<?xf32>
              }
              return
            }""",
        reference=_shift_right,
        rules=[only("scf.*", "affine.*", "arith.*", "memref.dim", "memref.load", "memref.store")],
        hints=[
            "Each iteration reads the element that the last one wrote. In which order would none do so?",
            "An `scf.for` only counts up, but `n - i` counts down.",
        ],
    ),
    WriteFunction(
        "avoid-the-copy",
        title="One buffer is enough",
        difficulty="hard",
        task="`one-shot-bufferize` needs three buffers for this function. Rewrite it, still on tensors, so that it "
        "returns the same and needs one. Add `--passes one-shot-bufferize` to the first line to read why it copies.",
        starter="""
            func.func @swap_ends(%x: tensor<6xf32>) -> tensor<6xf32> {
              %c0 = arith.constant 0 : index
              %c5 = arith.constant 5 : index
              %empty = tensor.empty() : tensor<6xf32>
              %exp = linalg.exp ins(%x : tensor<6xf32>) outs(%empty : tensor<6xf32>) -> tensor<6xf32>
              %last = tensor.extract %exp[%c5] : tensor<6xf32>
              %half_done = tensor.insert %last into %exp[%c0] : tensor<6xf32>
              %first = tensor.extract %exp[%c0] : tensor<6xf32>
              %swapped = tensor.insert %first into %half_done[%c5] : tensor<6xf32>
              %fresh = tensor.empty() : tensor<6xf32>
              %y = linalg.sqrt ins(%swapped : tensor<6xf32>) outs(%fresh : tensor<6xf32>) -> tensor<6xf32>
              return %y : tensor<6xf32>
            }""",
        reference=lambda x: np.sqrt(np.exp(x))[[5, 1, 2, 3, 4, 0]],
        rules=[
            Rule(
                "Bufferizes with one `memref.alloc`",
                lambda m: _allocations(m) == 1,
                lambda m: f"it takes {_allocations(m)}",
            ),
            no("memref.*", "bufferization.*"),
        ],
        hints=[
            "An op writes into its destination's buffer only if nothing reads the old value afterwards.",
            "One buffer goes when both `tensor.extract` come before the first `tensor.insert`.",
            "The `outs` of an op chooses its buffer. An elementwise op may name its own input there.",
        ],
    ),
]
