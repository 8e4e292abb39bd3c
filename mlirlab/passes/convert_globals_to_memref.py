"""The variables of `ml_program` and `util` become buffers, since machine code has no other place for them."""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects import bufferization, memref
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.families.globals import Variable, VariableAccess
from mlirlab.ir import INITIALIZER, DenseElements, MemRefType, Op, ScalarType, TensorType, Value, element_of, shape_of
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, replace


@compiler_pass("convert-globals-to-memref", whole_module=True)
def convert_globals_to_memref(module: ModuleOp, journal: Journal) -> None:
    """Turns each global that holds a number, or a tensor of static shape, into a `memref.global`."""
    accesses: dict[Variable, list[VariableAccess]] = {op: [] for op in module.walk() if isinstance(op, Variable)}
    for access in (op for op in module.walk() if isinstance(op, VariableAccess)):
        accesses[access.target].append(access)
    for variable, users in accesses.items():
        try:
            contents = _initial_contents(variable, users)
        except CannotRun as error:
            journal.remark(variable, error.message)
            continue
        journal.match(variable, "global_to_memref", "The variable becomes a buffer.")
        type = bufferization.buffer_type(contents.type)
        for access in users:
            replace(access, _on_buffer(access, type))
        fields = {"sym_name": variable.sym_name, "sym_visibility": "private", "constant": not variable.is_mutable}
        Builder.before(variable).insert(
            memref.Global(fields | {"type": type, "initial_value": contents}, location=variable.location)
        )
        variable.erase()


def _initial_contents(variable: Variable, users: Sequence[Op]) -> DenseElements:
    type, element = variable.type, element_of(variable.type)
    if not (isinstance(type, ScalarType | TensorType) and isinstance(element, ScalarType) and type.is_static):
        raise CannotRun(f"no buffer of a fixed size holds {type}")
    if any(outer.has(INITIALIZER) for user in users for outer in user.ancestors()):
        raise CannotRun("an initializer uses it")
    if any([value.type for value in (*user.operands, *user.results)] != [type] for user in users):
        raise CannotRun("its address is taken")
    return DenseElements(TensorType(shape_of(type), element), np.asarray(variable.initial()))


def _on_buffer(access: VariableAccess, type: MemRefType) -> Sequence[Value]:
    build = Builder.before(access)
    buffer = build(memref.GetGlobal, variable=access.variable, type=type)
    if isinstance(access.target.type, ScalarType):
        plain = build.op(memref.Load, buffer) if access.results else build.op(memref.Store, *access.operands, buffer)
        return plain.results
    if access.results:
        return [build(bufferization.ToTensor, buffer)]
    return build.op(bufferization.MaterializeInDestination, *access.operands, buffer).results
