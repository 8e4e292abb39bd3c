"""From values to memory."""

from collections.abc import Iterator

import numpy as np

from mlirlab.api.module import Module
from mlirlab.classroom import FindPipeline, FixIR, Rule, WriteFunction, no, sample, uses
from mlirlab.classroom.catalogue.structure import ops_of
from mlirlab.classroom.inputs import SIZES
from mlirlab.classroom.rules import is_named, none_of
from mlirlab.ir import CONSTANT, Op, TensorType


def _running_sum(x: np.ndarray) -> None:
    x[:] = np.cumsum(x)


def _shift_right(x: np.ndarray) -> None:
    x[1:] = x[:-1].copy()


def _makes_a_tensor(op: Op) -> bool:
    return any(isinstance(result.type, TensorType) for result in op.results) and not op.has(CONSTANT)


def _allocators(module: Module) -> Iterator[Op]:
    allocators = ("memref.alloc", "memref.alloca", "memref.realloc", "bufferization.clone")
    return (op for op in ops_of(module) if is_named(op.name, allocators) or _makes_a_tensor(op))


def _buffers(module: Module) -> int:
    """A tensor that bufferization leaves behind would need a buffer too."""
    bufferized = module.apply("to-linalg,one-shot-bufferize")
    return sum(not is_named(op.name, ["bufferization.to_tensor"]) for op in _allocators(bufferized))


_IN_PLACE = (none_of("Allocates nothing", _allocators), no("memref.copy", "linalg.*"))

EXERCISES = [
    WriteFunction(
        "running-sum",
        title="Write in place",
        difficulty="easy",
        task="Replace each element of the buffer by the sum of itself and all before it. Use loads and stores, and "
        "allocate nothing.",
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
        inputs=sample("Nxi32", sizes=(*SIZES, 70), extremes=True),
        rules=_IN_PLACE,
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
        "That rules out `linalg`, `tensor`, `vector`, `scf` and `affine` ops. The function may still take and return "
        "tensors.",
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
        "and an output buffer it was right. Then someone made them the same buffer. Fix its loads and stores, "
        "and allocate nothing.",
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
        inputs=sample("Nxf32", sizes=(*SIZES, 70), extremes=True),
        rules=_IN_PLACE,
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
            Rule("Bufferizes with one buffer", lambda m: _buffers(m) <= 1, lambda m: f"it takes {_buffers(m)}"),
            no("memref.*", "bufferization.to_*"),
        ],
        hints=[
            "An op writes into its destination's buffer only if nothing reads the old value afterwards.",
            "One buffer goes when both `tensor.extract` come before the first `tensor.insert`.",
            "The `outs` of an op chooses its buffer. An elementwise op may name its own input there.",
        ],
    ),
]
