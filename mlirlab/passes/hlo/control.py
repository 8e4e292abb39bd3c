"""Lowering control flow to scf, and the ops that only stand for others."""

from collections.abc import Sequence

from mlirlab.dialects import cf, func, scf, sdy, tensor
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.custom_calls import IDENTITIES
from mlirlab.ir import Op, Region, Type, Value, index
from mlirlab.passes.hlo.emitter import Emitter
from mlirlab.passes.hlo.lowering import lowering
from mlirlab.rewrite import Builder, Decline, pattern


def _cast(emit: Emitter, values: Sequence[Value], types: Sequence[Type]) -> list[Value]:
    """scf wants equal types where StableHLO lets one side know more sizes."""
    return [tensor.cast(emit.build, value, type) for value, type in zip(values, types)]


def _inline(emit: Emitter, region: Region, arguments: Sequence[Value]) -> list[Value]:
    return emit.build.inline(region, _cast(emit, arguments, [arg.type for arg in region.args]))


def _branch(op: Op, emit: Emitter, region: Region) -> Region:
    return emit.region([], lambda: _cast(emit, _inline(emit, region, []), [result.type for result in op.results]))


@lowering
def lower_if(op: hlo.If, emit: Emitter) -> list[Value]:
    """stablehlo.if -> scf.if"""
    condition, types = emit.extract(op.pred).value, [result.type for result in op.results]
    first, second = (_branch(op, emit, region) for region in op.regions)
    return emit.build.op(scf.If, condition, then_region=first, else_region=second, types=types).results


@lowering
def lower_case(op: hlo.Case, emit: Emitter) -> list[Value]:
    """stablehlo.case -> scf.index_switch, with the last branch as the default"""
    selector, types = emit.extract(op.index).cast(index).value, [result.type for result in op.results]
    *cases, default = (_branch(op, emit, region) for region in op.regions)
    regions = {"cases": range(len(cases)), "case_regions": cases, "default_region": default}
    return emit.build.op(scf.IndexSwitch, selector, types=types, **regions).results  # type: ignore[arg-type]


@lowering
def lower_while(op: hlo.While, emit: Emitter) -> list[Value]:
    """stablehlo.while -> scf.while"""
    types = [value.type for value in op.inits]

    def test(*carried: Value) -> None:
        emit.build.op(scf.Condition, emit.extract(_inline(emit, op.cond, carried)[0]).value, carried)

    before = emit.region(types, test, terminator=None)
    after = emit.region(types, lambda *carried: _cast(emit, _inline(emit, op.body, carried), types))
    return emit.build.op(scf.While, op.inits, before=before, after=after, types=types).results


@lowering
def drop_annotation(
    op: hlo.OptimizationBarrier | hlo.Copy | sdy.Annotation | hlo.CustomCall, emit: Emitter
) -> list[Value] | None:
    """A barrier, a copy or a sharding annotation is its operands."""
    is_identity = not isinstance(op, hlo.CustomCall) or op.call_target_name in IDENTITIES
    return op.operands[: len(op.results)] if is_identity else None


@lowering
def lower_process_id(op: hlo.ProcessId, emit: Emitter) -> Value:
    """There is one process, and its number is 0."""
    return emit.filled([], emit.constant(0, op.result.type.element))


@lowering
def forward_tuple_member(op: hlo.GetTupleElement, emit: Emitter) -> Value | None:
    """get_tuple_element(tuple(a, b), 1) -> b"""
    return op.operand.owner.operands[op.index] if isinstance(op.operand.owner, hlo.Tuple) else None


@pattern
def call_decomposition(op: hlo.Composite, build: Builder) -> Op:
    """stablehlo.composite -> func.call"""
    return build.op(func.Call, op.arguments, callee=op.callee, types=[result.type for result in op.results])


@pattern
def name_custom_call(op: hlo.CustomCall, build: Builder) -> Op | None:
    """A custom call that stands for an op, such as @mhlo.erf or @check.expect_eq, becomes that op."""
    if equivalent := op.equivalent():
        return build.op(equivalent[0], *op.inputs, types=[result.type for result in op.results], **equivalent[1])
    return None


@lowering
def lower_shape_assertion(op: hlo.CustomCall, emit: Emitter) -> list[Value] | None:
    """@shape_assertion -> cf.assert"""
    if op.call_target_name != "shape_assertion" or op.inputs[0].type.rank:
        return None
    emit.build.op(cf.Assert, emit.extract(op.inputs[0]).value, msg=op.setting("error_message") or "shapes must match")
    return []


_REASONS = {
    hlo.CustomCall: "the code that it calls is not in the IR",
    hlo.Rng: "linalg has no source of random numbers",
    hlo.RngBitGenerator: "its generators are not spelled out as arithmetic",
    hlo.Tuple: "linalg has no tuples, and this one is not just taken apart again",
    hlo.GetTupleElement: "linalg has no tuples, and this one is not made nearby",
    hlo.AfterAll: "linalg has no tokens",
}


@pattern
def explain_leftover(op: Op, build: Builder) -> None:
    if type(op) in _REASONS:
        raise Decline(_REASONS[type(op)])
    if op.name.startswith("chlo."):
        raise Decline("run chlo-legalize-to-stablehlo first")
