"""Matrix products that read their factors straight from shared memory."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.tt.dialect import TakesBatches, lifted
from mlirlab.dialects.tt.dot import Precision, Product
from mlirlab.dialects.ttg.dialect import MemDescType, block_of, shared
from mlirlab.dialects.ttg.memory import MemDesc, Queue
from mlirlab.dialects.ttng.dialect import ttng
from mlirlab.ir import (
    READS,
    REDUCES,
    USES_RUN,
    WRITES,
    Array,
    Bool,
    Evaluator,
    Int32,
    IntegerType,
    Operand,
    Operands,
    OptionalOperand,
    Results,
    TensorType,
    Type,
)
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue

_PRODUCT = f"""
    %a = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf16>
    %b = arith.constant dense<[[5.0, 6.0], [7.0, 8.0]]> : tensor<2x2xf16>
    %start = arith.constant dense<0.5> : tensor<2x2xf32>
    %b_shared = ttg.local_alloc %b : (tensor<2x2xf16>) -> {shared("2x2xf16")}
    %started = ttng.warp_group_dot %a, %b_shared, %start {{isAsync = true}}
        : tensor<2x2xf16> * {shared("2x2xf16")} -> tensor<2x2xf32>
    %c = ttng.warp_group_dot_wait %started {{pendings = 0 : i32}} : tensor<2x2xf32>
"""


class _Dots(Queue):
    pass


@ttng.op("warp_group_dot")
class WarpGroupDot(Product):
    """`lhs @ rhs`, plus the accumulator unless `use_accumulator` is false.

    If it is asynchronous, its factors in shared memory must stay as they are until the wait for it.
    """

    traits = READS | USES_RUN | REDUCES
    syntax = (
        "$lhs, $rhs, $accumulator{? , $use_accumulator ?} attr-dict : type($lhs) * type($rhs) -> type($accumulator)"
    )
    example = _PRODUCT
    lhs: Operand[TensorType | MemDescType]
    rhs: Operand[MemDescType]
    use_accumulator: OptionalOperand[IntegerType]
    inputPrecision: Precision = "ieee"
    isAsync: Bool = False

    def own_effects(self) -> int:
        return READS | WRITES if self.isAsync else READS  # each asynchronous one counts in the next wait

    def verify(self) -> None:
        super().verify()
        self.require_product(block_of(self.lhs).shape, block_of(self.rhs).shape)

    def semantics(self) -> Evaluator:
        def product(run: Run, lhs: Array | MemDesc, rhs: MemDesc, start: Array, is_used: Array | None) -> Array:
            factors = [np.asarray(x.read(run, self)) if isinstance(x, MemDesc) else x for x in (lhs, rhs)]
            if self.isAsync:
                dots = _Dots.of(run)
                for factor in (lhs, rhs):
                    if isinstance(factor, MemDesc):
                        dots.add(factor.start_read())
                dots.commit()
            if is_used is not None:
                start = np.where(lifted(is_used, self.result.type.rank), start, start.dtype.type(0))
            return self.accumulate(factors[0], factors[1], start)

        return product


@ttng.op("warp_group_dot_wait", WRITES | USES_RUN)
class WarpGroupDotWait(TakesBatches):
    """Waits until at most `pendings` asynchronous products are unfinished, and hands its operands on."""

    syntax = "$inputs attr-dict : type($inputs)"
    example = _PRODUCT
    inputs: Operands[TensorType | MemDescType]
    outputs: Results
    pendings: Int32

    def infer(self) -> Sequence[Type]:
        return [value.type for value in self.inputs]

    def semantics(self) -> Evaluator:
        def wait(run: Run, values: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]:
            _Dots.of(run).wait(self.pendings)
            return values

        return wait
