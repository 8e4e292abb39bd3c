"""Branches between blocks, which `cf` and `llvm` spell almost alike."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mlirlab.dialects.families.lockstep import lockstep_runner
from mlirlab.ir import (
    PASSES_POISON,
    PURE,
    TERMINATOR,
    Block,
    BranchLike,
    Dense,
    DenseElements,
    Evaluator,
    IntegerType,
    Ints32,
    KnownValues,
    Op,
    Operand,
    Operands,
    Successors,
    Value,
    VectorType,
    i1,
)
from mlirlab.ir.bits import from_integers
from mlirlab.ir.natural_loops import NaturalLoop
from mlirlab.runtime.interfaces import MayHeadLoop
from mlirlab.syntax import CustomSyntax, Directive, OpState, Parser, Printer

BRANCH = PURE | TERMINATOR | PASSES_POISON


def parse_target(parser: Parser) -> tuple[Block, list[Value]]:
    block, values = parser.successor(), []
    if parser.accept("("):
        values = parser.typed_operands()
        parser.expect(")")
    return block, values


class Arm(NamedTuple):
    case: int
    block: Block
    values: list[Value]


def parse_arm(parser: Parser) -> Arm:
    """`7: ^block(%a : f32)`"""
    case = parser.integer()
    parser.expect(":")
    return Arm(case, *parse_target(parser))


def _target_text(printer: Printer, block: Block, values: Sequence[Value]) -> str:
    return printer.block(block) + (f"({printer.typed_values(values)})" if values else "")


class Target(Directive):
    """`^block(%a : f32)`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.fields.update(zip(self.names, parse_target(parser)))

    def print(self, printer: Printer, op: Op) -> None:
        successor, values = (op.schema.fields[name] for name in self.names)
        printer.write(_target_text(printer, op.successors[successor.position], values.values_in(op)))


class Jump(BranchLike):
    traits = BRANCH
    syntax = "Target($target, $values) attr-dict"
    values: Operands
    target: Block

    def successor_operands(self, position: int) -> Sequence[Value]:
        return self.values

    def set_successor_operands(self, passed: Sequence[Sequence[Value]]) -> None:
        self.update(values=passed[0])

    def semantics(self) -> Evaluator:
        return lambda values: 0


class ConditionalJump(BranchLike, MayHeadLoop):
    traits = BRANCH
    syntax = (
        "$condition {? weights($branch_weights) ?}, "
        "Target($if_true, $true_values), Target($if_false, $false_values) attr-dict"
    )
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

    def loop_runner(self, loops: Mapping[Block, NaturalLoop]) -> tuple[Evaluator, Sequence[Value]] | None:
        return lockstep_runner(loops[self.parent_block], loops)


class Switching(BranchLike, CustomSyntax):
    traits = BRANCH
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
        parser.expect(",")
        (default, default_values), arms = cls.parse_targets(parser)
        state.attributes.update(parser.dictionary())
        state.fields.update(
            flag=flag,
            default=default,
            default_values=default_values,
            targets=[arm.block for arm in arms],
            case_operands=[value for arm in arms for value in arm.values],
            case_operand_segments=[len(arm.values) for arm in arms],
        )
        if arms and isinstance(flag.type, IntegerType):
            cases = from_integers([arm.case for arm in arms], flag.type)
            state.fields["case_values"] = DenseElements(VectorType((len(arms),), flag.type), cases)

    @classmethod
    @abstractmethod
    def parse_targets(cls, parser: Parser) -> tuple[tuple[Block, list[Value]], list[Arm]]:
        """The default, and the cases."""

    @abstractmethod
    def targets_text(self, default: str, arms: list[str]) -> str: ...

    def print(self, printer: Printer) -> None:
        default, *targets = (
            _target_text(printer, block, self.successor_operands(k)) for k, block in enumerate(self.successors)
        )
        arms = [f"{int(case)}: {target}" for case, target in zip(self.cases, targets)]
        extras = printer.dictionary(self, {"case_values", "case_operand_segments"})
        printer.words(printer.typed_values([self.flag]) + ",", self.targets_text(default, arms), extras)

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
