import numpy as np

from mlirlab.extend import PURE, Dialect, Float, Op, Operand, Result, TensorType

layer = Dialect("layer")


@layer.op("shrink", PURE)
class Shrink(Op):
    syntax = "$input by $amount attr-dict : type($input)"
    input: Operand[TensorType]
    amount: Float
    result: Result[TensorType]

    def infer(self):
        return self.input.type

    def semantics(self):
        return lambda x: np.sign(x) * np.maximum(np.abs(x) - self.amount, 0)
