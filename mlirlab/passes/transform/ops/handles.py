"""Steps that make handles from other handles, and change nothing."""

from collections.abc import Sequence
from typing import ClassVar

from mlirlab.diagnostics import plural
from mlirlab.ir import ISOLATED, Bool, Flag, Int, Ints, Op, Operand, Operands, Result, Results, Str, Type, Value
from mlirlab.passes.transform.base import Made, OnEach, is_named
from mlirlab.passes.transform.dialect import Item, OpHandle, Payload, TransformType, ValueHandle, transform
from mlirlab.passes.transform.examples import MATMUL, on_matmul, scheduling
from mlirlab.passes.transform.state import State, Step
from mlirlab.rewrite import Decline
from mlirlab.syntax import Directive, OpState, Parser, Printer


class Navigation(OnEach):
    consumes_target = False


@transform.op("cast")
class Cast(Navigation):
    """The same ops under another type of handle. It fails if the type does not allow them."""

    syntax = "$target attr-dict : type($target) to type($result)"
    example = on_matmul('%typed = transform.cast %mm : !op to !transform.op<"linalg.matmul">')
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        if objection := self.result.type.objection(op):
            raise Decline(objection)
        return [op]


@transform.op("select")
class Select(Navigation):
    """Those ops of a handle that have this name."""

    syntax = "$op_name in $target attr-dict : functional-type"
    example = on_matmul('%same = transform.select "linalg.matmul" in %mm : (!op) -> !op')
    op_name: Str
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        return [op if is_named(op, [self.op_name]) else None]


@transform.op("get_parent_op")
class GetParentOp(Navigation):
    """For each op, the nearest one around it that has the name or is isolated, as far as those are asked for."""

    example = on_matmul('%function = transform.get_parent_op %mm {op_name = "func.func"} : (!op) -> !op')
    isolated_from_above: Flag = False
    allow_empty_results: Flag = False
    op_name: Str | None = None
    deduplicate: Flag = False
    nth_parent: Int = 1
    result: Result[OpHandle]

    def verify(self) -> None:
        self.require(self.nth_parent > 0, "nth_parent counts from 1")

    def apply(self, state: State) -> Sequence[Payload]:
        (parents,) = super().apply(state)
        return [list(dict.fromkeys(parents)) if self.deduplicate else parents]

    def apply_to(self, op: Op, state: State) -> Made:
        around = [outer for outer in op.ancestors() if outer.has(ISOLATED) or not self.isolated_from_above]
        around = [outer for outer in around if self.op_name is None or is_named(outer, [self.op_name])]
        if len(around) >= self.nth_parent:
            return [around[self.nth_parent - 1]]
        if self.allow_empty_results:
            return [None]
        raise Decline(f"the target stands inside {plural(len(around), self.op_name or 'such op')}, which is too few")


def _at(values: Sequence[Value], position: int, noun: str) -> Value:
    if not 0 <= position < len(values):
        raise Decline(f"the target has {plural(len(values), noun)}, so none has the number {position}")
    return values[position]


def maker_of(value: Value) -> Op:
    if value.defining_op is None:
        raise Decline(f"{value} is the argument of a block, so no op produces it")
    return value.defining_op


@transform.op("get_producer_of_operand")
class GetProducerOfOperand(Navigation):
    """For each op, the one that defines its operand of this number."""

    syntax = "$target[$operand_number] attr-dict : functional-type"
    example = on_matmul("%lhs = transform.get_producer_of_operand %mm[0] : (!op) -> !op")
    operand_number: Int
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        return [maker_of(_at(op.operands, self.operand_number, "operand"))]


@transform.op("get_consumers_of_result")
class GetConsumersOfResult(Navigation):
    """The ops that use one result of an op."""

    syntax = "$target[$result_number] attr-dict : functional-type"
    example = on_matmul("%users = transform.get_consumers_of_result %mm[0] : (!op) -> !op")
    result_number: Int
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        return [list(reversed(_at(op.results, self.result_number, "result").users))]  # MLIR has the latest first


@transform.op("get_defining_op")
class GetDefiningOp(Step):
    """For each value, the op that defines it."""

    syntax = "$target attr-dict : functional-type"
    example = on_matmul("""
        %lhs = transform.get_operand %mm[0] : (!op) -> !transform.any_value
        %constant = transform.get_defining_op %lhs : (!transform.any_value) -> !op
    """)
    target: Operand[ValueHandle]
    result: Result[OpHandle]

    def apply(self, state: State) -> Sequence[Payload]:
        return [[maker_of(value) for value in state.values(self.target)]]


class WithPositions(Op):
    """Picks among operands, results or loops: `0, -1`, `all` or `except(0)`."""

    raw_position_list: Ints
    is_inverted: Flag = False
    is_all: Flag = False

    def positions(self, count: int) -> list[int]:
        if not all(-count <= position < count for position in self.raw_position_list):
            raise Decline(f"there are only {count}, but it asks for {list(self.raw_position_list)}")
        listed = [position % count for position in self.raw_position_list]
        if self.is_all or self.is_inverted:
            return [position for position in range(count) if position not in listed]
        return listed


class Positions(Directive[WithPositions]):
    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.accept("all"):
            state.fields.update(raw_position_list=(), is_all=True)
        elif parser.accept("except"):
            state.fields.update(raw_position_list=parser.bracketed("(", parser.integer, ")"), is_inverted=True)
        else:
            state.fields["raw_position_list"] = parser.separated(parser.integer)

    def print(self, printer: Printer, op: WithPositions) -> None:
        listed = printer.values(op.raw_position_list)
        printer.write("all" if op.is_all else f"except({listed})" if op.is_inverted else listed)


POSITIONS = "[Positions($raw_position_list, $is_inverted, $is_all)]"


class _GetValues(WithPositions, Step):
    syntax = f"$target{POSITIONS} attr-dict : functional-type"
    takes_results: ClassVar[bool]
    target: Operand[OpHandle]
    result: Result[ValueHandle]

    def apply(self, state: State) -> Sequence[Payload]:
        groups = [op.results if self.takes_results else op.operands for op in state.ops(self.target)]
        return [[values[position] for values in groups for position in self.positions(len(values))]]


@transform.op("get_operand")
class GetOperand(_GetValues):
    """A handle to some operands of each op."""

    example = GetDefiningOp.example
    takes_results = False


@transform.op("get_result")
class GetResult(_GetValues):
    """A handle to some results of each op."""

    example = on_matmul("%product = transform.get_result %mm[all] : (!op) -> !transform.any_value")
    takes_results = True


@transform.op("split_handle")
class SplitHandle(Step):
    """A handle for each op of a handle. Ops beyond the last go to the result that `overflow_result` names."""

    syntax = "$handle attr-dict : functional-type"
    example = scheduling(
        MATMUL, "%a, %b, %c = transform.split_handle %all : (!op) -> (!op, !op, !op)", all="arith.constant"
    )
    handle: Operand[TransformType]
    pass_through_empty_handle: Bool = True
    fail_on_payload_too_small: Bool = True
    overflow_result: Int | None = None
    outputs: Results[TransformType]

    def verify(self) -> None:
        self.require(self.overflow_result in (None, *range(len(self.results))), "overflow_result must name a result")
        self.require(all(type(r.type) is type(self.handle.type) for r in self.results), "its types must be of one kind")

    def apply(self, state: State) -> Sequence[Payload]:
        items, count = state.payload(self.handle), len(self.results)
        may_be_short = not self.fail_on_payload_too_small or (not items and self.pass_through_empty_handle)
        if (len(items) < count and not may_be_short) or (len(items) > count and self.overflow_result is None):
            raise Decline(f"it makes {plural(count, 'handle')}, but {self.handle} points to {plural(len(items), 'op')}")
        parts = [items[position : position + 1] for position in range(count)]
        if self.overflow_result is not None:
            parts[self.overflow_result] += items[count:]
        return parts


@transform.op("merge_handles")
class MergeHandles(Step):
    """One handle to the ops of several, in order."""

    syntax = "{? deduplicate $deduplicate ?} $handles attr-dict : type($handles, $result)"
    example = on_matmul("%once = transform.merge_handles deduplicate %mm, %mm : !op")
    handles: Operands[TransformType]
    deduplicate: Flag = False
    result: Result[TransformType]

    def apply(self, state: State) -> Sequence[Payload]:
        items: list[Item] = [item for handle in self.handles for item in state.payload(handle)]
        return [list(dict.fromkeys(items)) if self.deduplicate else items]


@transform.op("replicate")
class Replicate(Step):
    """Repeats each handle as many times as the first has ops."""

    syntax = "num($pattern) $handles attr-dict : type($pattern), type($handles)"
    example = on_matmul("%again = transform.replicate num(%mm) %root : !op, !op")
    pattern: Operand[OpHandle]
    handles: Operands[TransformType]
    outputs: Results[TransformType]

    def infer(self) -> list[Type]:
        return [handle.type for handle in self.handles]

    def apply(self, state: State) -> Sequence[Payload]:
        return [state.payload(handle) * len(state.ops(self.pattern)) for handle in self.handles]
