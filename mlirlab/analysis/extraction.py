"""Takes one dispatch out of a program: as a module of its own, with the inputs that it gets in a run of the whole."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from mlirlab.analysis.launches import Launch
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import arith, flow, func, stream
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.families.dims import UNTIED
from mlirlab.dialects.families.workgroups import IdQuery
from mlirlab.dialects.iree_tensor_ext import DispatchTensorType
from mlirlab.ir import (
    DYNAMIC,
    Block,
    Evaluator,
    Function,
    FunctionType,
    Op,
    Operands,
    Region,
    ScalarType,
    Type,
    Value,
    verify,
)
from mlirlab.ir.values import Copies
from mlirlab.rewrite import Builder
from mlirlab.runtime.launch import launch as run_function
from mlirlab.runtime.run import Program
from mlirlab.runtime.values import RuntimeValue
from mlirlab.runtime.watching import Stop

Extracted = tuple[ModuleOp, list[np.ndarray]]


def extract(function: Function, launch: Launch, arguments: Sequence[object]) -> Extracted:
    """Its @main takes the dispatch's tensors. Numbers become constants. In a loop, it is the first launch."""
    if launch.kernel is None:
        raise launch.op.error("its kernel is not in this module")
    if isinstance(launch.op, flow.Dispatching):
        root, inputs = _from_flow(function, launch.op, arguments)
    else:
        root, inputs = _from_stream(function, launch.op, launch.kernel, arguments)
    verify(root)
    return root, inputs


class _Probe(Op):
    """Stands before the dispatch in a copy of the program, to be given the values that it uses."""

    name = "probe"
    values: Operands

    def semantics(self) -> Evaluator:
        return lambda values: None


def _true_values(
    function: Function, dispatch: Op, used: Sequence[Value], subspans: Sequence[Op], arguments: Sequence[object]
) -> list[np.ndarray]:
    """What `used` hold when the dispatch is reached, and then what the `subspans` of its kernel first give."""
    root = [function, *function.ancestors()][-1]
    copies: Copies = {}
    clones = dict(zip(root.walk(), root.clone(copies).walk()))
    probe = Builder.before(clones[dispatch]).op(_Probe, [copies[value] for value in used])
    watched = [probe, *(clones[op] for op in subspans)]
    seen: dict[Op, list[np.ndarray]] = {}

    def instrument(op: Op, evaluator: Evaluator) -> Evaluator:
        def hook(*given: RuntimeValue) -> object:
            outcome = evaluator(*given)
            if op is probe or probe in seen:
                held = given[0] if op is probe else (outcome,)
                assert isinstance(held, tuple)
                seen.setdefault(op, [np.array(value) for value in held])
            if len(seen) == len(watched):
                raise Stop
            return outcome

        return hook if op in watched else evaluator

    entry = clones[function]
    assert isinstance(entry, Function)
    with suppress(Stop):
        own = [value.copy() if isinstance(value, np.ndarray) else value for value in arguments]
        run_function(Program(instrument), entry, own)
        raise dispatch.error("it does not run on these inputs")
    return [value for op in watched for value in seen[op]]


def _module(types: Sequence[Type], fill: Callable[..., Sequence[Value]], beside: Sequence[Op] = ()) -> ModuleOp:
    body, members = Block(types), Block()
    results = fill(Builder(body), body.args)
    Builder(body).op(func.Return, results)
    build = Builder(members)
    for op in beside:
        build.clone(op)
    signature = FunctionType(tuple(arg.type for arg in body.args), tuple(result.type for result in results))
    build.op(func.Func, sym_name="main", function_type=signature, body=Region([body]))
    return Builder(Block()).op(ModuleOp, body=Region([members])).clone()


def _from_flow(function: Function, op: flow.Dispatching, arguments: Sequence[object]) -> Extracted:
    used = list(dict.fromkeys([*op.operands, *(value for region in op.regions for value in region.captured())]))
    held = dict(zip(used, _true_values(function, op, used, (), arguments)))
    tensors = [value for value in used if not isinstance(value.type, ScalarType)]

    def fill(build: Builder, parameters: Sequence[Value]) -> Sequence[Value]:
        numbers = {value: arith.constant(build, held[value][()], value.type) for value in used if value not in tensors}
        return build.clone(op, numbers | dict(zip(tensors, parameters))).results

    export = op.export if isinstance(op, flow.Dispatch) else None
    root = _module([value.type for value in tensors], fill, [export.parent_op] if export else [])
    return root, [held[value] for value in tensors]


def _from_stream(function: Function, op: Op, kernel: Region, arguments: Sequence[object]) -> Extracted:
    """The dispatch has only ranges of bytes. Its kernel knows their types, so that becomes a dispatch of flow again."""
    subspans = [inner for inner in kernel.entry if isinstance(inner, stream.BindingSubspan)]
    is_on_tensors = subspans and all(isinstance(each.result.type, DispatchTensorType) for each in subspans)
    if not is_on_tensors or len(kernel.blocks) > 1 or any(isinstance(inner, IdQuery) for inner in kernel.walk()):
        raise MLIRError("this kernel is being compiled already", op.location, hint="take it from an earlier snapshot")
    numbers = [parameter for parameter in kernel.args if isinstance(parameter.type, ScalarType)]
    given = op.constants if isinstance(op, stream.CmdDispatch) else _scalar_arguments(op)
    windows = [each.result.type_as(DispatchTensorType) for each in subspans]
    values = _true_values(function, op, given, subspans, arguments)
    constants, arrays = values[: len(given)], values[len(given) :]
    read = [k for k, window in enumerate(windows) if window.access != "writeonly"]
    written = [k for k, window in enumerate(windows) if window.access != "readonly"]
    order = [*read, *(k for k in written if k not in read)]  # of the new kernel's parameters

    def fill(build: Builder, parameters: Sequence[Value]) -> Sequence[Value]:
        def dims(places: Sequence[int]) -> list[Value]:
            sizes = (pair for k in places for pair in zip(windows[k].shape, arrays[k].shape))
            return [arith.constant(build, size) for declared, size in sizes if declared == DYNAMIC]

        body = Block(windows[k] for k in order)
        inside = Builder(body)
        copies: Copies = {subspans[k].result: parameter for k, parameter in zip(order, body.args)}
        copies |= {old: arith.constant(inside, value[()], old.type) for old, value in zip(numbers, constants)}
        for inner in kernel.entry.ops[:-1]:
            if inner not in subspans:
                inside.clone(inner, copies)
        inside.op(flow.Return)
        return build.op(
            flow.DispatchWorkgroups,
            [],
            parameters,
            dims(read),
            dims(written),
            types=[windows[k].tensor for k in written],
            tied_operands=[read.index(k) if k in read else UNTIED for k in written],
            body=Region([body]),
            workgroup_count=Region(),
        ).results

    return _module([windows[k].tensor for k in read], fill), [arrays[k] for k in read]


def _scalar_arguments(op: Op) -> list[Value]:
    assert isinstance(op, stream.AsyncDispatch | stream.TensorDispatch)
    return [value for value in op.arguments if isinstance(value.type, ScalarType)]
