"""The cf dialect: branches between blocks."""

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.branches import Arm, ConditionalJump, Jump, Switching, parse_arm, parse_target
from mlirlab.ir import Array, Block, Dialect, Evaluator, IntegerType, Op, Operand, Str, Value, i1
from mlirlab.syntax import Parser

cf = Dialect("cf")


@cf.op("br")
class Branch(Jump):
    """Jumps to a block, passing values for its arguments."""

    example = """
          %one = arith.constant 1 : i32
          cf.br ^next(%one : i32)
        ^next(%n: i32):
          %two = arith.addi %n, %n : i32
    """


@cf.op("cond_br")
class CondBranch(ConditionalJump):
    """Jumps to the first block if the condition holds, and otherwise to the second."""

    example = """
          %true = arith.constant true
          %one = arith.constant 1 : i32
          %two = arith.constant 2 : i32
          cf.cond_br %true, ^next(%one : i32), ^next(%two : i32)
        ^next(%n: i32):
          %twice = arith.addi %n, %n : i32
    """


@cf.op("switch")
class Switch(Switching):
    """Jumps to the block whose case equals the flag, or else to the default."""

    example = """
          %flag = arith.constant 7 : i32
          %zero = arith.constant 0 : i32
          cf.switch %flag : i32, [default: ^next(%zero : i32), 7: ^next(%flag : i32)]
        ^next(%n: i32):
          %twice = arith.addi %n, %n : i32
    """

    @classmethod
    def parse_targets(cls, parser: Parser) -> tuple[tuple[Block, list[Value]], list[Arm]]:
        parser.expect("[", "default", ":")
        default, arms = parse_target(parser), []
        while parser.accept(","):
            arms.append(parse_arm(parser))
        parser.expect("]")
        return default, arms

    def targets_text(self, default: str, arms: list[str]) -> str:
        return f"[{', '.join([f'default: {default}', *arms])}]"


@cf.op("assert")
class Assert(Op):
    """Stops the program with a message unless the condition holds."""

    syntax = "$condition, $msg attr-dict"
    example = """
        %true = arith.constant true
        cf.assert %true, "this never fails"
    """
    condition: Operand[IntegerType]
    msg: Str

    def verify(self) -> None:
        self.require_types([self.condition], [i1], "the condition")

    def semantics(self) -> Evaluator:
        def check(condition: Array) -> None:
            if not condition:
                raise MLIRError(f"the assertion failed: {self.msg}")

        return check
