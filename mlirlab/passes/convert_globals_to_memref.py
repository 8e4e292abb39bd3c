"""The variables of `ml_program`, `util` and `tosa` become buffers, as machine code has no other place for them."""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.dialects import bufferization, memref
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.families.globals import Variable, VariableAccess
from mlirlab.dialects.tosa import variables as tosa
from mlirlab.ir import INITIALIZER, DenseElements, Op, ScalarType, SymbolRef, TensorType, Value, element_of, shape_of
from mlirlab.ir.symbols import referenced_names
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Journal, replace


@compiler_pass("convert-globals-to-memref", whole_module=True)
def convert_globals_to_memref(module: ModuleOp, journal: Journal) -> None:
    """Turns each variable that holds a number, or a tensor of static shape, into a `memref.global`, or erases it if
    nothing uses it."""
    accesses: dict[Variable, list[Op]] = {op: [] for op in module.body.entry if isinstance(op, Variable)}
    for access in (op for op in module.walk() if isinstance(op, VariableAccess | tosa.VariableAccess)):
        accesses.get(access.target, []).append(access)
    for variable, users in accesses.items():
        try:
            if users:
                _convert(variable, users)
            elif variable.sym_name in referenced_names(module):
                raise CannotRun("its address is taken")
        except MLIRError as error:
            journal.remark(variable, error.message)
        else:
            journal.match(variable, "global_to_memref", "The variable becomes a buffer, if it is used.")
            variable.erase()


def _convert(variable: Variable, users: Sequence[Op]) -> None:
    type, *other_types = {value.type for user in users for value in (*user.operands, *user.results)}
    element = element_of(type)
    if other_types or not (
        isinstance(type, ScalarType | TensorType) and isinstance(element, ScalarType) and type.is_static
    ):
        raise CannotRun("no buffer of one fixed size holds its values")
    if any(outer.has(INITIALIZER) for user in users for outer in user.ancestors()):
        raise CannotRun("an initializer uses it")
    contents = DenseElements(TensorType(shape_of(type), element), np.asarray(variable.initial()))
    fields = {"type": bufferization.buffer_type(contents.type), "constant": all(user.results for user in users)}
    fields |= {"sym_name": variable.sym_name, "sym_visibility": "private", "initial_value": contents}
    buffer = Builder.before(variable).insert(memref.Global(fields, location=variable.location))
    for user in users:
        replace(user, _on_buffer(user, buffer, isinstance(type, ScalarType)))


def _on_buffer(access: Op, variable: memref.Global, is_scalar: bool) -> Sequence[Value]:
    build = Builder.before(access)
    buffer = build(memref.GetGlobal, variable=SymbolRef.to(variable.sym_name), type=variable.type)
    if access.results:
        return [build(memref.Load if is_scalar else bufferization.ToTensor, buffer)]
    store = memref.Store if is_scalar else bufferization.MaterializeInDestination
    return build.op(store, *access.operands, buffer).results
