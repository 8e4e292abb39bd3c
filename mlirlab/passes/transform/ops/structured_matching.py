"""`match.structured`, and the predicates that may stand in it. Each fails unless the op is as it says."""

from collections.abc import Sequence
from typing import ClassVar

from mlirlab.analysis.dependences import is_elementwise
from mlirlab.dialects import linalg
from mlirlab.dialects.families.terminators import require_yields
from mlirlab.dialects.linalg.reductions import combiners
from mlirlab.ir import (
    ELEMENTWISE,
    AffineMap,
    Flag,
    Int,
    Op,
    Operand,
    Region,
    Result,
    Results,
    ScalarType,
    Value,
    element_of,
)
from mlirlab.ir.types import result_list
from mlirlab.passes.restructure.packing import contraction_loops
from mlirlab.passes.transform.base import Yield, expect
from mlirlab.passes.transform.dialect import Item, OpHandle, Parameter, Payload, TransformType, ValueHandle, transform
from mlirlab.passes.transform.examples import on_matmul
from mlirlab.passes.transform.ops.control import Failures
from mlirlab.passes.transform.ops.handles import POSITIONS, WithPositions, maker_of
from mlirlab.passes.transform.ops.matching import Names
from mlirlab.passes.transform.ops.parameters import integers
from mlirlab.passes.transform.state import Silenceable, State, Step
from mlirlab.rewrite import Decline
from mlirlab.syntax import Directive, OpState, Parser, Printer

_EXAMPLE = on_matmul("""
    %same = transform.match.structured %mm : (!op) -> !op {
    ^bb0(%op: !op):
      %rank = transform.match.structured.rank %op : (!op) -> !transform.param<i64>
      %inputs = transform.match.structured.num_inputs %op : (!op) -> !transform.param<i64>
      %inits = transform.match.structured.num_inits %op : (!op) -> !transform.param<i64>
      transform.match.structured.input %op[all] {projected_permutation} : !op
      %init = transform.match.structured.init %op[0] : (!op) -> !transform.any_value
      %bits = transform.match.structured.elemental_bitwidth %init : (!transform.any_value) -> !transform.param<i64>
      transform.match.structured.dim %op[-1] {reduction} : !op
      transform.match.structured.body %op {contraction = ["arith.mulf", "arith.addf"]} : !op
      %user = transform.match.structured.result %op[0] {single} : (!op) -> !op
      %loops:4 = transform.match.structured.classify_contraction_dims %op : (!op)
          -> (!transform.param<i64>, !transform.param<i64>, !transform.param<i64>, !transform.param<i64>)
      transform.match.structured.yield %op : !op
    }
""")


class TypeOrSignature(Directive):
    """The type of its one operand, or a function type if it has results."""

    def parse(self, parser: Parser, state: OpState) -> None:
        operand = state.fields[self.names[0]]
        if parser.token == "(":
            signature = parser.function_type()
            parser.check_types([operand], signature.inputs)
            state.types = list(signature.results)
        else:
            parser.check_type(operand, parser.type())

    def print(self, printer: Printer, op: Op) -> None:
        results = result_list([result.type for result in op.results])
        printer.write(f"({op.operands[0].type}) -> {results}" if op.results else str(op.operands[0].type))


@transform.op("match.structured.yield")
class MatchYield(Yield):
    """Ends the body of `match.structured`."""

    example = _EXAMPLE


@transform.op("match.structured")
class MatchStructured(Step):
    """Fails unless the one op of the handle is a linalg op that passes the predicates in the body."""

    syntax = (
        "{? failures($failure_propagation_mode) ?} $current : TypeOrSignature($current) attr-dict-with-keyword $body"
    )
    example = _EXAMPLE
    terminator, implicit_terminator = MatchYield, True
    current: Operand[OpHandle]
    failure_propagation_mode: Failures | None = None
    outputs: Results[TransformType]
    body: Region

    def verify(self) -> None:
        self.require(len(self.body.blocks) == 1 and len(self.body.args) == 1, "its body must take one handle")
        require_yields(self.body, [result.type for result in self.results])

    def apply(self, state: State) -> Sequence[Payload]:
        try:
            op = expect(state.one_op(self.current), linalg.Structured, "a linalg op")
            return state.run_block(self.body.entry, [[op]])
        except (Decline, Silenceable):
            if self.failure_propagation_mode != "suppress":
                raise
            return [()] * len(self.results)


class _Predicate(Step):
    syntax = "$operand_handle attr-dict : TypeOrSignature($operand_handle)"
    example = _EXAMPLE
    operand_handle: Operand[OpHandle]

    def structured(self, state: State) -> linalg.Structured:
        return expect(state.one_op(self.operand_handle), linalg.Structured, "a linalg op")


@transform.op("match.structured.rank")
class Rank(_Predicate):
    """How many loops the op has."""

    result: Result[Parameter]

    def apply(self, state: State) -> Sequence[Payload]:
        return [integers(self.result, [self.structured(state).loop_count])]


@transform.op("match.structured.num_inputs")
class NumInputs(_Predicate):
    """How many inputs the op has."""

    result: Result[Parameter]

    def apply(self, state: State) -> Sequence[Payload]:
        return [integers(self.result, [len(self.structured(state).inputs)])]


@transform.op("match.structured.num_inits")
class NumInits(_Predicate):
    """How many outputs the op has."""

    result: Result[Parameter]

    def apply(self, state: State) -> Sequence[Payload]:
        return [integers(self.result, [len(self.structured(state).inits)])]


class _OnSome(WithPositions, _Predicate):
    syntax = f"$operand_handle{POSITIONS} attr-dict : TypeOrSignature($operand_handle)"


@transform.op("match.structured.dim")
class Dim(_OnSome):
    """Checks that these loops are `parallel`, or a `reduction`. It may give their lengths."""

    ir_names = {"raw_position_list": "raw_dim_list"}
    parallel: Flag = False
    reduction: Flag = False
    lengths: Results[Parameter]

    def apply(self, state: State) -> Sequence[Payload]:
        op = self.structured(state)
        loops = self.positions(op.loop_count)
        for loop in loops:
            is_parallel = op.iterators[loop] == "parallel"
            if (self.parallel and not is_parallel) or (self.reduction and is_parallel):
                raise Decline(f'its loop d{loop} is "{op.iterators[loop]}"')
        return [integers(result, [op.extents[loop] for loop in loops]) for result in self.lengths]


class _OnOperands(_OnSome):
    takes_inits: ClassVar[bool]
    permutation: Flag = False
    projected_permutation: Flag = False
    found: Results[TransformType]

    def apply(self, state: State) -> Sequence[Payload]:
        op = self.structured(state)
        pairs = list(zip(op.inits, op.output_maps) if self.takes_inits else zip(op.inputs, op.maps))
        chosen = [pairs[position] for position in self.positions(len(pairs))]
        for operand, map_ in chosen:
            fits = map_.is_permutation if self.permutation else map_.is_projected_permutation
            if not fits and (self.permutation or self.projected_permutation):
                raise Decline(f"{operand} is indexed by {map_}")
        return [[_seen_as(result.type, *pair) for pair in chosen] for result in self.found]


def _seen_as(type: TransformType, operand: Value, map_: AffineMap) -> Item:
    if isinstance(type, Parameter):
        return map_
    return operand if isinstance(type, ValueHandle) else maker_of(operand)


@transform.op("match.structured.input")
class Input(_OnOperands):
    """Checks the maps of these inputs. It may give them, their producers or their maps, by the type of its result."""

    takes_inits = False


@transform.op("match.structured.init")
class Init(_OnOperands):
    """The same for outputs."""

    takes_inits = True


@transform.op("match.structured.result")
class ResultOf(_Predicate):
    """One result of the op; or with `any` one of its users, and with `single` its only one."""

    syntax = "$operand_handle[$position] {? any $any ?} {? single $single ?} attr-dict : functional-type"
    position: Int
    any: Flag = False
    single: Flag = False
    result: Result[OpHandle | ValueHandle]

    def verify(self) -> None:
        self.require((self.any or self.single) == isinstance(self.result.type, OpHandle), "only a user is an op")

    def apply(self, state: State) -> Sequence[Payload]:
        results = self.structured(state).results
        if not -len(results) <= self.position < len(results):
            raise Decline(f"the op has no result {self.position}")
        value = results[self.position]
        if not (self.any or self.single):
            return [[value]]
        if not value.users or (self.single and value.use_count > 1):
            raise Decline(f"{value} has {value.use_count} uses")
        return [list(value.users)[-1:]]


@transform.op("match.structured.body")
class Body(_Predicate):
    """Checks that the body is a reduction, a copy, elementwise, or a contraction by these two ops."""

    reduction_position: Int | None = None
    passthrough: Flag = False
    elementwise: Flag = False
    contraction: Names | None = None

    def apply(self, state: State) -> Sequence[Payload]:
        op = self.structured(state)
        if self.reduction_position is not None:
            holds = dict(enumerate(combiners(op))).get(self.reduction_position) is not None
        elif self.passthrough:
            holds = op.body.yielded == op.body.args[: len(op.inputs)]
        elif self.elementwise:
            holds = is_elementwise(op) and all(map_.is_projected_permutation for map_ in op.maps)
        else:
            holds = _is_contraction(op, self.contraction or ())
        if not holds:
            raise Decline("its body is of another kind")
        return ()


def _is_contraction(op: linalg.Structured, names: Sequence[str]) -> bool:
    """Whether it is `total = second(total, first(a, b))`, with any casts of `a` and `b`."""
    if len(op.inputs) != 2 or len(op.inits) != 1 or (total := op.body.yielded[0].defining_op) is None:
        return False
    terms = [value.defining_op for value in total.operands if value is not op.body.args[-1]]
    if len(terms) != 1 or terms[0] is None or [terms[0].name, total.name] != list(names):
        return False
    return set(map(_before_casts, terms[0].operands)) == set(op.body.args[:2])


def _before_casts(value: Value) -> Value:
    while (maker := value.defining_op) and len(maker.operands) == 1 and maker.has(ELEMENTWISE):
        value = maker.operands[0]
    return value


@transform.op("match.structured.classify_contraction_dims")
class ClassifyContractionDims(_Predicate):
    """The op's loops in the four roles that they have in a batch of matmuls: batch, m, n and k."""

    roles: Results[Parameter]

    def apply(self, state: State) -> Sequence[Payload]:
        self.require(len(self.roles) == 4, "it has four results: batch, m, n and k")
        return list(map(integers, self.roles, contraction_loops(self.structured(state))))


@transform.op("match.structured.elemental_bitwidth")
class ElementalBitwidth(Step):
    """How many bits each element of a value has."""

    syntax = "$operand_handle attr-dict : functional-type"
    example = _EXAMPLE
    operand_handle: Operand[ValueHandle]
    result: Result[Parameter]

    def apply(self, state: State) -> Sequence[Payload]:
        elements = [element_of(value.type) for value in state.values(self.operand_handle)]
        if len(elements) != 1 or not isinstance(elements[0], ScalarType):
            raise Decline("it needs one value, whose elements are numbers")
        return [integers(self.result, [elements[0].width])]
