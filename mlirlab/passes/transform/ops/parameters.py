"""Parameters, and steps that report on the payload."""

import operator
from collections.abc import Sequence
from typing import Annotated

from mlirlab.diagnostics import plural
from mlirlab.ir import (
    UNIT,
    AnyAttr,
    Enum,
    Flag,
    IntegerAttr,
    Op,
    Operand,
    OptionalOperand,
    Result,
    Str,
    Value,
    element_of,
    i32,
    i64,
    rewriter,
    verify,
)
from mlirlab.ir.attributes import attribute_text
from mlirlab.passes.transform.base import Made, OnEach
from mlirlab.passes.transform.dialect import OpHandle, Parameter, Payload, TransformType, ValueHandle, transform
from mlirlab.passes.transform.examples import on_matmul
from mlirlab.passes.transform.state import State, Step, holder_of
from mlirlab.rewrite import Decline
from mlirlab.syntax import Printer

_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def integers(result: Value[Parameter], numbers: Sequence[int]) -> Payload:
    """The numbers, as attributes of the type that this parameter holds."""
    return [IntegerAttr(number, result.type.integer or i64) for number in numbers]


@transform.op("param.constant")
class ParamConstant(Step):
    """A parameter that holds one attribute."""

    syntax = "$value attr-dict -> type($result)"
    example = on_matmul("""
        %size = transform.param.constant 2 : i64 -> !transform.param<i64>
        %tile, %i = transform.structured.tile_using_for %mm tile_sizes [%size]
            : (!op, !transform.param<i64>) -> (!op, !op)
    """)
    value: AnyAttr
    result: Result[Parameter]

    def apply(self, state: State) -> Sequence[Payload]:
        return [[self.value]]


@transform.op("num_associations")
class NumAssociations(Step):
    """How many ops, values or attributes a handle or a parameter stands for."""

    syntax = "$handle attr-dict : functional-type"
    example = on_matmul("""
        %count = transform.num_associations %mm : (!op) -> !transform.param<i64>
        %one = transform.param.constant 1 : i64 -> !transform.param<i64>
        transform.match.param.cmpi eq %count, %one : !transform.param<i64>
    """)
    handle: Operand[TransformType]
    result: Result[Parameter]

    def apply(self, state: State) -> Sequence[Payload]:
        return [integers(self.result, [len(state.payload(self.handle))])]


@transform.op("match.param.cmpi")
class MatchParamCmpI(Step):
    """Fails unless each number of the first parameter compares so with that of the second."""

    syntax = "$predicate $param, $reference attr-dict : type($param, $reference)"
    example = NumAssociations.example
    param: Operand[Parameter]
    reference: Operand[Parameter]
    predicate: Annotated[str, Enum(" ".join(_COMPARISONS), i32)]

    def apply(self, state: State) -> Sequence[Payload]:
        found, wanted = state.params(self.param), state.params(self.reference)
        if len(found) != len(wanted):
            raise Decline(f"it compares {plural(len(found), 'number')} with {len(wanted)}")
        for left, right in zip(found, wanted):
            if not (isinstance(left, IntegerAttr) and isinstance(right, IntegerAttr)):
                raise self.error("it compares only integers")
            if not _COMPARISONS[self.predicate](left.value, right.value):
                raise Decline(f"{left.value} {self.predicate} {right.value} does not hold")
        return ()


@transform.op("get_type")
class GetType(Step):
    """The type of each value, or with `elemental` that of its elements."""

    syntax = "{? elemental $elemental ?} $value attr-dict : functional-type"
    example = on_matmul("""
        %product = transform.get_result %mm[0] : (!op) -> !transform.any_value
        %type = transform.get_type elemental %product : (!transform.any_value) -> !transform.type
    """)
    value: Operand[ValueHandle]
    elemental: Flag = False
    result: Result[Parameter]

    def apply(self, state: State) -> Sequence[Payload]:
        return [[element_of(value.type) if self.elemental else value.type for value in state.values(self.value)]]


@transform.op("annotate")
class Annotate(Step):
    """Gives each op an attribute, by which `structured.match` can find it: that of a parameter, or a bare name."""

    syntax = "$target $label attr-dict {? = $param ?} : type($target){? , type($param) ?}"
    ir_names = {"label": "name"}
    example = on_matmul('transform.annotate %mm "hot" : !op')
    target: Operand[OpHandle]
    param: OptionalOperand[Parameter]
    label: Str

    def apply(self, state: State) -> Sequence[Payload]:
        ops = state.ops(self.target)
        attributes = state.params(self.param) if self.param else [UNIT]
        if len(attributes) not in (1, len(ops)):
            raise Decline(f"it has {plural(len(attributes), 'attribute')} for {plural(len(ops), 'op')}")
        for op, attribute in zip(ops, attributes * len(ops)):
            fields = {field.ir_name: field for field in op.schema.properties}
            if field := fields.get(self.label):
                op.update(**{field.name: field.kind.read(attribute)})
            else:
                rewriter.set_attribute(op, self.label, attribute)
        return ()


@transform.op("print")
class Print(Step):
    """Prints the ops of a handle, or else the whole module."""

    syntax = "$target attr-dict {? : type($target) ?}"
    ir_names = {"label": "name"}
    example = on_matmul('transform.print %mm {name = "the matmul"} : !op')
    target: OptionalOperand[OpHandle]
    label: Str | None = None
    assume_verified: Flag = False
    use_local_scope: Flag = False
    skip_regions: Flag = False

    def apply(self, state: State) -> Sequence[Payload]:
        words = ["[[[ IR printer:", self.label, None if self.target else "top-level", "]]]"]
        print(*filter(None, words))
        printer = Printer(aliases=False)
        lines = printer.file(state.root).splitlines()
        for op in state.ops(self.target) if self.target else [state.root]:
            first, last = printer.lines[op]
            indent = len(lines[first - 1]) - len(lines[first - 1].lstrip())
            shown = [line[indent:] for line in lines[first - 1 : last]]
            print(f"{shown[0]}...}}" if self.skip_regions and first < last else "\n".join(shown))
        return ()


@transform.op("verify")
class Verify(OnEach):
    """Runs the verifier now, rather than only at the end of the schedule."""

    syntax = "$target attr-dict : type($target)"
    example = on_matmul("transform.verify %root : !op")
    consumes_target = False

    def apply_to(self, op: Op, state: State) -> Made:
        verify(state.root)
        return ()


@transform.op("debug.emit_remark_at")
class EmitRemarkAt(Step):
    """Leaves a remark at each op or value of a handle."""

    syntax = "$at, $message attr-dict : type($at)"
    example = on_matmul('transform.debug.emit_remark_at %mm, "found" : !op')
    at: Operand[OpHandle | ValueHandle]
    message: Str

    def apply(self, state: State) -> Sequence[Payload]:
        for item in state.payload(self.at):
            state.journal.remark(holder_of(item) or self, self.message)
        return ()


@transform.op("debug.emit_param_as_remark")
class EmitParamAsRemark(Step):
    """Leaves a remark that shows a parameter."""

    syntax = "$param{? , $message ?} {? at $anchor ?} attr-dict : type($param){? , type($anchor) ?}"
    example = on_matmul("""
        %count = transform.num_associations %mm : (!op) -> !transform.param<i64>
        transform.debug.emit_param_as_remark %count, "matmuls:" : !transform.param<i64>
    """)
    param: Operand[Parameter]
    anchor: OptionalOperand[OpHandle]
    message: Str | None = None

    def apply(self, state: State) -> Sequence[Payload]:
        shown = ", ".join(map(attribute_text, state.params(self.param)))
        for op in state.ops(self.anchor) if self.anchor else [self]:
            state.journal.remark(op, f"{self.message} {shown}" if self.message else shown)
        return ()
