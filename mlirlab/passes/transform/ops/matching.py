"""Steps that find ops in the payload."""

from collections.abc import Sequence
from typing import Annotated

from mlirlab.diagnostics import did_you_mean
from mlirlab.dialects import linalg
from mlirlab.ir import Dictionary, Enum, LoopLike, Op, Operand, Result, Type, TypeAttr, i32
from mlirlab.ir.kinds import InstanceKind, ListKind
from mlirlab.passes.transform.base import Entries, is_named, post_order
from mlirlab.passes.transform.dialect import OpHandle, Payload, transform
from mlirlab.passes.transform.examples import MATMUL, scheduling
from mlirlab.passes.transform.state import State, Step
from mlirlab.rewrite import Decline, Tileable

Names = Annotated[tuple[str, ...], ListKind(InstanceKind(str, "a string", '"'))]
Types = Annotated[tuple[Type, ...], ListKind(InstanceKind(Type, "a type"))]

_INTERFACES: dict[str, tuple[type[Op], ...]] = {
    "LinalgOp": (linalg.Structured,),
    "TilingInterface": (Tileable, linalg.Composite),
    "LoopLikeInterface": (LoopLike,),
}


def has_attributes(op: Op, wanted: Dictionary) -> bool:
    fields = {field.ir_name: field for field in op.schema.properties}
    for name, attribute in wanted.items():
        if name in fields:
            is_equal = fields[name].value_in(op) == fields[name].kind.read(attribute)
        else:
            is_equal = name in op.attributes and op.attributes[name] == attribute
        if not is_equal:
            return False
    return True


@transform.op("structured.match")
class Match(Step):
    """Finds the ops in the target, itself included, that pass all the filters given. Inner ops come first."""

    syntax = (
        "{? ops{$ops} ?} {? interface{$interface} ?} {? attributes $op_attrs ?} "
        "{? filter_result_type = $filter_result_type ?} {? filter_operand_types = $filter_operand_types ?} "
        "in $target attr-dict : functional-type"
    )
    example = scheduling(MATMUL, "", mm="linalg.matmul")
    target: Operand[OpHandle]
    ops: Names | None = None
    interface: Annotated[str, Enum(" ".join(_INTERFACES), i32)] | None = None
    op_attrs: Entries | None = None
    filter_result_type: TypeAttr | None = None
    filter_operand_types: Types | None = None
    result: Result[OpHandle]

    def apply(self, state: State) -> Sequence[Payload]:
        inside = list(post_order(state.one_op(self.target)))
        found = list(filter(self._accepts, inside))
        if not found:
            hint = did_you_mean(self.ops[0], {op.name for op in inside} - set(self.ops)) if self.ops else None
            state.journal.remark(self, f"no op matches{f'; {hint}' if hint else ''}")
        return [found]

    def _accepts(self, op: Op) -> bool:
        if self.ops is not None and not is_named(op, self.ops):
            return False
        if self.interface and not isinstance(op, _INTERFACES[self.interface]):
            return False
        if self.filter_result_type and [result.type for result in op.results] != [self.filter_result_type]:
            return False
        if self.filter_operand_types is not None:
            wanted = self.filter_operand_types
            wanted = wanted * len(op.operands) if len(wanted) == 1 else wanted
            if tuple(operand.type for operand in op.operands) != wanted:
                return False
        return self.op_attrs is None or has_attributes(op, self.op_attrs)


@transform.op("match.operation_name")
class MatchOperationName(Step):
    """Fails unless the one op of the handle has one of these names."""

    syntax = "$operand_handle $op_names attr-dict : type($operand_handle)"
    example = scheduling(MATMUL, 'transform.match.operation_name %mm ["linalg.matmul"] : !op', mm="linalg.matmul")
    operand_handle: Operand[OpHandle]
    op_names: Names

    def apply(self, state: State) -> Sequence[Payload]:
        op = state.one_op(self.operand_handle)
        if not is_named(op, self.op_names):
            raise Decline(f"expected {' or '.join(self.op_names)}, found {op.name}")
        return ()


@transform.op("match.operation_empty")
class MatchOperationEmpty(Step):
    """Fails unless the handle points to no op."""

    syntax = "$operand_handle attr-dict : type($operand_handle)"
    example = scheduling(MATMUL, "transform.match.operation_empty %loops : !op", loops="scf.for")
    operand_handle: Operand[OpHandle]

    def apply(self, state: State) -> Sequence[Payload]:
        if ops := state.ops(self.operand_handle):
            raise Decline(f"{self.operand_handle} points to {ops[0].name}")
        return ()
