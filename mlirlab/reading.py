"""From text to one verified module op."""

import warnings

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import DECLARATION, Block, OpaqueOp, Region, verify
from mlirlab.syntax import read_ops
from mlirlab.syntax.parts import join_parts


def read_module(text: str, filename: str | None = None, *, first_line: int = 1) -> ModuleOp:
    """Raises MLIRError if the text is wrong, and warns if it is suspect."""
    block = read_ops(text, filename, first_line=first_line)
    renamings = join_parts(block)
    for op in block:
        if not (op.has(DECLARATION) or isinstance(op, OpaqueOp)):
            raise op.error("this must stand inside a function", hint="wrap it in func.func @main() { ... return }")
    root = as_module(block)
    try:
        verify(root)
    except MLIRError as error:
        if "IR Dump" in text and error.message.endswith("defined twice"):
            error.hint = "this looks like a pass log: open it with %%mlir_log or mlirlab.parse_log"
        raise
    for warning in renamings:
        warnings.warn(warning, stacklevel=3)
    for op in root.walk():
        for warning in op.suspicions():
            warnings.warn(warning, stacklevel=3)
    return root


def as_module(block: Block) -> ModuleOp:
    """The one module in `block`, or a new module around its ops."""
    if isinstance(block.first, ModuleOp) and block.first is block.last:
        root = block.first
        block.remove(root)
        return root
    return ModuleOp({"body": Region([block])}, location=block.first.location if block.first else None)
