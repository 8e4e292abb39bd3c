import numpy as np

from mlirlab.extend import PURE, Dialect, Int, Op, Operand, Result, TensorType

layer = Dialect("layer")


@layer.op("pool", PURE)
class Pool(Op):
    syntax = "$input window $window stride $stride attr-dict : type($input) -> type($result)"
    input: Operand[TensorType]
    window: Int
    stride: Int
    result: Result[TensorType]

    def infer(self):
        self.require(self.input.type.rank == 1, "the input must have one dimension")
        self.require(self.input.type.is_static, "the input's size must be known")
        self.require(self.stride >= 1, "the stride must be at least 1")
        count = (self.input.type.shape[0] - self.window) // self.stride + 1
        return TensorType((count,), self.input.type.element)

    def verify(self):
        self.require(self.window >= 1, "the window must be at least 1")
        self.require(self.window <= self.input.type.shape[0], "the window must fit in the input")

    def semantics(self):
        starts = range(0, self.input.type.shape[0] - self.window + 1, self.stride)
        return lambda x: np.array([x[start : start + self.window].max() for start in starts])
