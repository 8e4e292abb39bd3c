"""Branches between blocks."""

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.branches import Arm, ConditionalJump, Jump, Switching, parse_arm, parse_target
from mlirlab.dialects.llvm.dialect import llvm
from mlirlab.ir import NEVER_RETURNS, TERMINATOR, Block, Evaluator, Op, Value
from mlirlab.syntax import Parser


def _example(branch: str, more_blocks: str = "") -> str:
    return f"""
          %true = llvm.mlir.constant(true) : i1
          %one = llvm.mlir.constant(1 : i32) : i32
          %seven = llvm.mlir.constant(7 : i32) : i32
          {branch}{more_blocks}
        ^next(%n: i32):
          %twice = llvm.add %n, %n : i32
    """


@llvm.op("br")
class Br(Jump):
    """Jumps to a block, passing values for its arguments. They stand for LLVM's phi nodes."""

    example = _example("llvm.br ^next(%one : i32)")


@llvm.op("cond_br")
class CondBr(ConditionalJump):
    """Jumps to the first block if the condition holds, and otherwise to the second."""

    example = _example("llvm.cond_br %true, ^next(%one : i32), ^next(%seven : i32)")


@llvm.op("switch")
class Switch(Switching):
    """Jumps to the block whose case equals the flag, or else to the default, which stands first."""

    example = _example("llvm.switch %seven : i32, ^next(%one : i32) [7: ^next(%seven : i32)]")

    @classmethod
    def parse_targets(cls, parser: Parser) -> tuple[tuple[Block, list[Value]], list[Arm]]:
        return parse_target(parser), parser.bracketed("[", lambda: parse_arm(parser), "]")

    def targets_text(self, default: str, arms: list[str]) -> str:
        return f"{default} [{', '.join(arms)}]"


@llvm.op("unreachable", TERMINATOR | NEVER_RETURNS)
class Unreachable(Op):
    """Ends a block that the program promises never to reach."""

    syntax = "attr-dict"
    example = _example("llvm.cond_br %true, ^next(%one : i32), ^never", "\n        ^never:\n          llvm.unreachable")

    def semantics(self) -> Evaluator:
        def fail() -> None:
            raise MLIRError("the program got here, though it promised not to")

        return fail


@llvm.op("intr.trap")
class Trap(Op):
    """Stops the program."""

    syntax = "attr-dict"
    other_syntax = (": () -> ()",)
    example = Unreachable.example.replace("llvm.unreachable", "llvm.intr.trap\n          llvm.unreachable")

    def semantics(self) -> Evaluator:
        def fail() -> None:
            raise MLIRError("the program has stopped itself")

        return fail
