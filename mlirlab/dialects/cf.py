"""The cf dialect: branches between blocks."""

from collections.abc import Sequence

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import (
    PASSES_POISON,
    PURE,
    TERMINATOR,
    Array,
    Block,
    BranchLike,
    Dense,
    DenseElements,
    Dialect,
    Evaluator,
    IntegerType,
    Ints32,
    KnownValues,
    Op,
    Operand,
    Operands,
    Str,
    Successors,
    Value,
    VectorType,
    i1,
)
from mlirlab.ir.bits import from_integers
from mlirlab.syntax import CustomSyntax, Directive, OpState, Parser, Printer

cf = Dialect("cf")
BRANCH = PURE | TERMINATOR | PASSES_POISON


def _parse_target(parser: Parser) -> tuple[Block, list[Value]]:
    block, values = parser.successor(), []
    if parser.accept("("):
        values = parser.typed_operands()
        parser.expect(")")
    return block, values


def _target_text(printer: Printer, block: Block, values: Sequence[Value]) -> str:
    return printer.block(block) + (f"({printer.typed_values(values)})" if values else "")


class Target(Directive):
    """`^block(%a : f32)`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.fields.update(zip(self.names, _parse_target(parser)))

    def print(self, printer: Printer, op: Op) -> None:
        successor, values = (op.schema.fields[name] for name in self.names)
        printer.write(_target_text(printer, op.successors[successor.position], values.values_in(op)))


@cf.op("br", BRANCH)
class Branch(BranchLike):
    """Jumps to a block, passing values for its arguments."""

    syntax = "Target($target, $values) attr-dict"
    example = """
          %one = arith.constant 1 : i32
          cf.br ^next(%one : i32)
        ^next(%n: i32):
          %two = arith.addi %n, %n : i32
    """
    values: Operands
    target: Block

    def successor_operands(self, position: int) -> Sequence[Value]:
        return self.values

    def set_successor_operands(self, passed: Sequence[Sequence[Value]]) -> None:
        self.update(values=passed[0])

    def semantics(self) -> Evaluator:
        return lambda values: 0


@cf.op("cond_br", BRANCH)
class CondBranch(BranchLike):
    """Jumps to the first block if the condition holds, and otherwise to the second."""

    syntax = (
        "$condition {? weights($branch_weights) ?}, "
        "Target($if_true, $true_values), Target($if_false, $false_values) attr-dict"
    )
    example = """
          %true = arith.constant true
          %one = arith.constant 1 : i32
          %two = arith.constant 2 : i32
          cf.cond_br %true, ^next(%one : i32), ^next(%two : i32)
        ^next(%n: i32):
          %twice = arith.addi %n, %n : i32
    """
    condition: Operand[IntegerType]
    true_values: Operands
    false_values: Operands
    if_true: Block
    if_false: Block
    branch_weights: Ints32 | None = None

    def verify(self) -> None:
        self.require_types([self.condition], [i1], "the condition")

    def successor_operands(self, position: int) -> Sequence[Value]:
        return self.false_values if position else self.true_values

    def set_successor_operands(self, passed: Sequence[Sequence[Value]]) -> None:
        self.update(true_values=passed[0], false_values=passed[1])

    def taken_successor(self, known: KnownValues) -> int | None:
        holds = known(self.condition)
        if holds is None:
            return None
        return 0 if holds else 1

    def successor_label(self, position: int) -> str:
        return "false" if position else "true"

    def semantics(self) -> Evaluator:
        return lambda condition, true_values, false_values: 0 if condition else 1


@cf.op("switch", BRANCH)
class Switch(BranchLike, CustomSyntax):
    """Jumps to the block whose case equals the flag, or else to the default."""

    example = """
          %flag = arith.constant 7 : i32
          %zero = arith.constant 0 : i32
          cf.switch %flag : i32, [default: ^next(%zero : i32), 7: ^next(%flag : i32)]
        ^next(%n: i32):
          %twice = arith.addi %n, %n : i32
    """
    flag: Operand[IntegerType]
    default_values: Operands
    case_operands: Operands
    default: Block
    targets: Successors
    case_values: Dense | None = None
    case_operand_segments: Ints32

    @property
    def cases(self) -> list[int]:
        return self.case_values.data.tolist() if self.case_values else []

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        flag = parser.operand()
        parser.expect(":")
        parser.check_type(flag, parser.type())
        parser.expect(",", "[", "default", ":")
        default, default_values = _parse_target(parser)
        cases, targets = [], []
        while parser.accept(","):
            cases.append(parser.integer())
            parser.expect(":")
            targets.append(_parse_target(parser))
        parser.expect("]")
        state.attributes.update(parser.dictionary())
        state.fields.update(
            flag=flag,
            default=default,
            default_values=default_values,
            targets=[block for block, _ in targets],
            case_operands=[value for _, values in targets for value in values],
            case_operand_segments=[len(values) for _, values in targets],
        )
        if cases and isinstance(flag.type, IntegerType):
            state.fields["case_values"] = DenseElements(
                VectorType((len(cases),), flag.type), from_integers(cases, flag.type)
            )

    def print(self, printer: Printer) -> None:
        labels = ["default", *map(int, self.cases)]
        arms = (
            f"{label}: {_target_text(printer, self.successors[k], self.successor_operands(k))}"
            for k, label in enumerate(labels)
        )
        extras = printer.dictionary(self, {"case_values", "case_operand_segments"})
        printer.words(printer.typed_values([self.flag]) + ",", f"[{', '.join(arms)}]", extras)

    def verify(self) -> None:
        self.require(all(isinstance(case, int) for case in self.cases), "its cases must be a list of integers")
        self.require(
            len(self.cases) == len(self.targets) == len(self.case_operand_segments), "each case needs one block"
        )
        if self.case_values and self.case_values.type.element != self.flag.type:
            raise self.error(f"its flag is {self.flag.type}, but its cases are {self.case_values.type.element}")
        counts = self.case_operand_segments
        is_split = min(counts, default=0) >= 0 and sum(counts) == len(self.case_operands)
        self.require(is_split, "case_operand_segments must divide its operands among the cases")

    def successor_operands(self, position: int) -> Sequence[Value]:
        if position == 0:
            return self.default_values
        start = sum(self.case_operand_segments[: position - 1])
        return self.case_operands[start : start + self.case_operand_segments[position - 1]]

    def set_successor_operands(self, passed: Sequence[Sequence[Value]]) -> None:
        flat = [value for values in passed[1:] for value in values]
        self.update(default_values=passed[0], case_operands=flat, case_operand_segments=list(map(len, passed[1:])))

    def taken_successor(self, known: KnownValues) -> int | None:
        flag = known(self.flag)
        if flag is None:
            return None
        return 1 + self.cases.index(int(flag)) if int(flag) in self.cases else 0

    def successor_label(self, position: int) -> str:
        return str(int(self.cases[position - 1])) if position else "default"

    def semantics(self) -> Evaluator:
        positions: dict[int, int] = {}
        for position, case in enumerate(self.cases, 1):
            positions.setdefault(case, position)  # of equal cases, the first wins
        return lambda flag, default_values, case_operands: positions.get(int(flag), 0)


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
