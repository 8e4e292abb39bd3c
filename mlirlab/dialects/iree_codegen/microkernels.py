"""A call of one of IREE's microkernels, before it is lowered to a call of a C function."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.hal.microkernels import MICROKERNELS
from mlirlab.dialects.iree_codegen.dialect import iree_codegen
from mlirlab.ir import (
    USES_RUN,
    WRITES,
    AnyAttr,
    Array,
    Evaluator,
    IntLists,
    MemRefType,
    Op,
    Operands,
    Results,
    Str,
    TensorType,
)
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue


@iree_codegen.op("ukernel.generic", USES_RUN)
class UKernelGeneric(Op):
    """Calls a microkernel by name. It gets each shaped operand as a buffer, an offset and the listed strides."""

    syntax = (
        "attr-dict $u_kernel_fn_name {? ins(Typed($inputs)) ?} {? outs(Typed($outputs)) ?} {? (Typed($others)) ?}"
        " {? fn_def_attrs $fn_def_attrs ?} {? strided_dims($strided_dims) ?} {? -> type($returned) ?}"
    )
    example = """
        %lhs = arith.constant dense<[[[[1.0], [2.0]], [[3.0], [4.0]]]]> : tensor<1x2x2x1xf32>
        %rhs = arith.constant dense<[[[[5.0], [6.0]], [[7.0], [8.0]]]]> : tensor<1x2x2x1xf32>
        %start = arith.constant dense<[[[[0.5, 0.0], [0.0, 0.25]]]]> : tensor<1x1x2x2xf32>
        %c1 = arith.constant 1 : index
        %c2 = arith.constant 2 : index
        %one = arith.constant 1 : i32
        %two = arith.constant 2 : i32
        %add_f32 = arith.constant 257 : i32
        %sum, %status = iree_codegen.ukernel.generic "iree_uk_mmt4d"
            ins(%lhs, %rhs : tensor<1x2x2x1xf32>, tensor<1x2x2x1xf32>) outs(%start : tensor<1x1x2x2xf32>)
            (%c1, %c1, %c2, %two, %two, %one, %add_f32 : index, index, index, i32, i32, i32, i32)
            strided_dims([[0], [0], [0]]) -> tensor<1x1x2x2xf32>, i32
    """
    inputs: Operands
    outputs: Operands
    others: Operands
    u_kernel_fn_name: Str
    fn_def_attrs: AnyAttr | None = None
    strided_dims: IntLists | None = None
    returned: Results

    def own_effects(self) -> int:
        return WRITES if any(isinstance(value.type, MemRefType) for value in self.operands) else 0

    def refusal(self) -> str | None:
        return None if self.u_kernel_fn_name in MICROKERNELS else f"mlirlab has no microkernel {self.u_kernel_fn_name}"

    def semantics(self) -> Evaluator:
        microkernel, count = MICROKERNELS[self.u_kernel_fn_name], len(self.results)
        tensors = [position for position, value in enumerate(self.operands) if isinstance(value.type, TensorType)]
        made = [len(self.inputs) + k for k, value in enumerate(self.outputs) if isinstance(value.type, TensorType)]

        def call(run: Run, inputs: Sequence[Array], outputs: Sequence[Array], others: Sequence[Array]) -> object:
            given = [*inputs, *outputs, *others]
            copies = {position: np.array(given[position], order="C") for position in tensors}
            operands = [MemRef.of(copies[k]) if k in copies else value for k, value in enumerate(given)]
            status = microkernel(run, *self._flattened(operands))
            return [*(copies[position] for position in made), *status][:count]

        return call

    def _flattened(self, operands: Sequence[RuntimeValue]) -> list[RuntimeValue]:
        arguments: list[RuntimeValue] = []
        listed = iter(self.strided_dims or ())
        for operand in operands:
            if isinstance(operand, MemRef):
                axes = next(listed, range(len(operand.shape)))
                arguments += [operand, operand.offset, *(operand.strides[axis] for axis in axes)]
            else:
                arguments.append(operand)
        return arguments
