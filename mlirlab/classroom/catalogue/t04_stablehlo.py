"""StableHLO, and its way to linalg."""

import numpy as np

from mlirlab.classroom import FindPipeline, FixIR, WriteFunction, exactly, no, only
from mlirlab.classroom.catalogue.structure import work_outside
from mlirlab.classroom.rules import none_of


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


EXERCISES = [
    WriteFunction(
        "cell-state",
        title="An LSTM's memory",
        difficulty="easy",
        task="Return the new cell state, `sigmoid(f) * c + sigmoid(i) * tanh(g)`, in StableHLO.",
        starter="""
            func.func @cell_state(%c: tensor<4xf32>, %f: tensor<4xf32>, %i: tensor<4xf32>, %g: tensor<4xf32>)
                -> tensor<4xf32> {
              %kept = stablehlo.multiply %f, %c : tensor<4xf32>
              return %kept : tensor<4xf32>
            }""",
        reference=lambda c, f, i, g: _sigmoid(f) * c + _sigmoid(i) * np.tanh(g),
        rules=[only("stablehlo.*")],
        hints=[
            "StableHLO calls the sigmoid `stablehlo.logistic`.",
            "You need two `logistic`, one `tanh`, two `multiply` and one `add`, each on whole tensors.",
        ],
    ),
    FixIR(
        "square-shapes",
        title="Square shapes hide mistakes",
        difficulty="medium",
        task="This should return `tanh(x @ w + bias)`, as NumPy means it. Every size is 3, so the verifier cannot "
        "see that two lists of dimensions are wrong.",
        starter="""
            func.func @layer(%x: tensor<3x3xf32>, %w: tensor<3x3xf32>, %bias: tensor<3xf32>) -> tensor<3x3xf32> {
              %product = stablehlo.dot_general %x, %w, contracting_dims = [1] x [1]
                  : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
              %wide = stablehlo.broadcast_in_dim %bias, dims = [0] : (tensor<3xf32>) -> tensor<3x3xf32>
              %sum = stablehlo.add %product, %wide : tensor<3x3xf32>
              %y = stablehlo.tanh %sum : tensor<3x3xf32>
              return %y : tensor<3x3xf32>
            }""",
        reference=lambda x, w, bias: np.tanh(x @ w + bias),
        hints=[
            "`contracting_dims` names the dimension that is summed over, first in `%x` and then in `%w`.",
            "`dims` says which dimension of the result the operand's dimension becomes. NumPy aligns it with the last.",
        ],
    ),
    FindPipeline(
        "lower-a-gate",
        title="Lower it, and multiply once",
        difficulty="medium",
        task="A framework traced `@project` twice on the same arguments. Find a pipeline that leaves no StableHLO "
        "and no call, and only one `linalg.matmul`.",
        source="""
            func.func private @project(%x: tensor<2x4xf32>, %w: tensor<4x3xf32>) -> tensor<2x3xf32> {
              %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
                  : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
              return %y : tensor<2x3xf32>
            }
            func.func @gate(%x: tensor<2x4xf32>, %w: tensor<4x3xf32>) -> tensor<2x3xf32> {
              %a = call @project(%x, %w) : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
              %b = call @project(%x, %w) : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
              %open = stablehlo.logistic %a : tensor<2x3xf32>
              %y = stablehlo.multiply %open, %b : tensor<2x3xf32>
              return %y : tensor<2x3xf32>
            }""",
        starter="stablehlo-legalize-to-linalg",
        rules=[no("stablehlo.*"), no("func.call"), exactly(1, "linalg.matmul")],
        hints=[
            "`mlirlab.explain()` lists the passes. One replaces calls, and one removes repeated work.",
            "`cse` cannot see into a call, so the order matters.",
        ],
    ),
    WriteFunction(
        "lower-by-hand",
        title="Be the lowering",
        difficulty="hard",
        task="Rewrite this function in linalg, with no StableHLO left. Do the transpose, the broadcast, the product "
        "and the sum in a single `linalg.generic`.",
        starter="""
            func.func @weighted_columns(%x: tensor<3x5xf32>, %w: tensor<3xf32>) -> tensor<5xf32> {
              %t = stablehlo.transpose %x, dims = [1, 0] : (tensor<3x5xf32>) -> tensor<5x3xf32>
              %wide = stablehlo.broadcast_in_dim %w, dims = [1] : (tensor<3xf32>) -> tensor<5x3xf32>
              %product = stablehlo.multiply %t, %wide : tensor<5x3xf32>
              %one = stablehlo.constant dense<1.0> : tensor<f32>
              %y = stablehlo.reduce(%product init: %one) applies stablehlo.add across dimensions = [1]
                  : (tensor<5x3xf32>, tensor<f32>) -> tensor<5xf32>
              return %y : tensor<5xf32>
            }""",
        reference=lambda x, w: w @ x + 1,
        rules=[
            no("stablehlo.*"),
            exactly(1, "linalg.generic"),
            # The initial value of the sum may be added afterwards.
            none_of(
                "The generic does the work", lambda m: work_outside(m, "linalg.generic", "arith.addf", "linalg.add")
            ),
        ],
        hints=[
            "Write the formula for `y[j]` first. A transpose and a broadcast only change subscripts, which are maps.",
            "The `init` of the reduce becomes the contents of `outs`. Look at its value.",
        ],
    ),
]
