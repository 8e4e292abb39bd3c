"""Scalable vectors, such as `vector<[4]xf32>`, are read and printed, but not run.

An op that computes with one is kept opaque. So no pass can fold it, and no run can go on, at a length that is wrong.
"""

import re

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import TERMINATOR, CallLike, Op, OpaqueOp
from mlirlab.ir.types import ScalableVectorType

REFUSAL = "it uses a scalable vector, whose length only the hardware knows, so it can be read but not run"
_TYPE = re.compile(r"vector\s*<[\dx\s]*\[")


def is_mentioned(text: str) -> bool:
    return _TYPE.search(text) is not None


def is_used_by(op: Op) -> bool:
    if any(isinstance(value.type, ScalableVectorType) for value in (*op.operands, *op.results)):
        return True
    template = op.template if isinstance(op, OpaqueOp) else None
    return any(isinstance(piece, str) and is_mentioned(piece) for piece in template or ())


def require_any_length_will_do(op: Op) -> None:
    """Loops, branches, calls and returns only hand values on."""
    if not is_used_by(op):
        return
    if not (op.regions or op.has(TERMINATOR) or isinstance(op, CallLike)):
        raise MLIRError(REFUSAL)
    op.schema.check_operand_types(op)
