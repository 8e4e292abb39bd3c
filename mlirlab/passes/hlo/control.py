"""Lowering control flow to scf."""

from collections.abc import Sequence

from mlirlab.dialects import cf, func, scf, tensor
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.control import TestedLoop
from mlirlab.ir import Op, Region, Type, Value, index, shape_of
from mlirlab.ir.types import scalar_of
from mlirlab.passes.hlo.emitter import Emitter
from mlirlab.passes.hlo.lowering import lowering
from mlirlab.rewrite import Builder, pattern


def _cast(emit: Emitter, values: Sequence[Value], types: Sequence[Type]) -> list[Value]:
    """scf wants equal types where StableHLO lets one side know more sizes."""
    return [tensor.cast(emit.build, value, type) for value, type in zip(values, types)]


def _inline(emit: Emitter, region: Region, arguments: Sequence[Value]) -> list[Value]:
    return emit.build.inline(region, _cast(emit, arguments, [arg.type for arg in region.args]))


def _branch(op: Op, emit: Emitter, region: Region, arguments: Sequence[Value] = ()) -> Region:
    types = [result.type for result in op.results]
    return emit.region([], lambda: _cast(emit, _inline(emit, region, arguments), types))


def if_else(op: Op, emit: Emitter, condition: Value, arguments: Sequence[Value] = ()) -> list[Value]:
    """An scf.if of the op's two regions, each of which is given the `arguments`."""
    holds, types = emit.only_element(condition).value, [result.type for result in op.results]
    first, second = (_branch(op, emit, region, arguments) for region in op.regions)
    return emit.build.op(scf.If, holds, then_region=first, else_region=second, types=types).results


@lowering
def lower_if(op: hlo.If, emit: Emitter) -> list[Value]:
    """stablehlo.if -> scf.if"""
    return if_else(op, emit, op.pred)


@lowering
def lower_case(op: hlo.Case, emit: Emitter) -> list[Value]:
    """stablehlo.case -> scf.index_switch, with the last branch as the default"""
    selector, types = emit.extract(op.index).cast(index).value, [result.type for result in op.results]
    *cases, default = (_branch(op, emit, region) for region in op.regions)
    numbers = range(len(cases))
    return emit.build.op(
        scf.IndexSwitch, selector, types=types, cases=numbers, case_regions=cases, default_region=default
    ).results


def while_loop(op: TestedLoop, emit: Emitter) -> list[Value]:
    types = [value.type for value in op.inits]

    def test(*carried: Value) -> None:
        emit.build.op(scf.Condition, emit.only_element(_inline(emit, op.cond, carried)[0]).value, carried)

    before = emit.region(types, test, terminator=None)
    after = emit.region(types, lambda *carried: _cast(emit, _inline(emit, op.body, carried), types))
    return emit.build.op(scf.While, op.inits, before=before, after=after, types=types).results


@lowering
def lower_while(op: hlo.While, emit: Emitter) -> list[Value]:
    """stablehlo.while -> scf.while"""
    return while_loop(op, emit)


@lowering
def lower_process_id(op: hlo.ProcessId, emit: Emitter) -> Value:
    """There is one process, and its number is 0."""
    return emit.filled([], emit.constant(0, scalar_of(op.result.type)))


@pattern
def lower_return(op: hlo.Return, build: Builder) -> Op:
    """At the end of a function, stablehlo.return -> func.return"""
    return build.op(func.Return, op.operands)


@lowering
def lower_shape_assertion(op: hlo.CustomCall, emit: Emitter) -> list[Value] | None:
    """@shape_assertion -> cf.assert"""
    if op.call_target_name != "shape_assertion" or shape_of(op.inputs[0].type):
        return None
    emit.build.op(cf.Assert, emit.extract(op.inputs[0]).value, msg=op.setting("error_message") or "shapes must match")
    return []
