"""Inline assembly. MLIR's lowering of a transpose for AVX2 emits one instruction, and only that one runs."""

import re
from typing import Annotated

import numpy as np

from mlirlab.dialects.llvm.dialect import llvm
from mlirlab.ir import WRITES, Enum, Evaluator, Flag, Op, Operands, Results, Str, VectorType, f32

_BLEND = re.compile(r"vblendps \$0, \$1, \$2, 0x([0-9a-fA-F]{1,2})")
_REGISTER = VectorType((8,), f32)


@llvm.op("inline_asm")
class InlineAsm(Op):
    """Instructions for one processor. `vblendps` runs: each bit of its mask takes a lane from the second operand."""

    syntax = (
        "{? has_side_effects $has_side_effects ?} {? is_align_stack $is_align_stack ?} {? asm_dialect = $asm_dialect ?}"
        " attr-dict $asm_string, $constraints $inputs : functional-type"
    )
    example = """
        %a = arith.constant dense<[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]> : vector<8xf32>
        %b = arith.negf %a : vector<8xf32>
        %blend = llvm.inline_asm asm_dialect = intel "vblendps $0, $1, $2, 0xcc", "=x,x,x" %a, %b
            : (vector<8xf32>, vector<8xf32>) -> vector<8xf32>
    """
    inputs: Operands
    asm_string: Str
    constraints: Str
    has_side_effects: Flag = False
    is_align_stack: Flag = False
    asm_dialect: Annotated[str, Enum("att intel")] = "att"
    outputs: Results

    def own_effects(self) -> int:
        return WRITES if self.has_side_effects else 0

    def refusal(self) -> str | None:
        types = [value.type for value in self.inputs], [value.type for value in self.outputs]
        is_blend = self.asm_dialect == "intel" and self.constraints == "=x,x,x" and _BLEND.fullmatch(self.asm_string)
        return (
            None if is_blend and types == ([_REGISTER] * 2, [_REGISTER]) else "this assembly can be read, but not run"
        )

    def semantics(self) -> Evaluator:
        mask = int(self.asm_string.rpartition(" ")[2], 16)
        takes_second = np.array([mask >> lane & 1 for lane in range(8)], bool)
        return lambda inputs: [np.where(takes_second, inputs[1], inputs[0])]
