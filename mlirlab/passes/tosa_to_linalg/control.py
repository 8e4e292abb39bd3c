"""Lowering control flow to scf, and variables to the globals of ml_program."""

from mlirlab.dialects import ml_program, tensor, tosa
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.tosa.variables import VariableAccess
from mlirlab.ir import Op, SymbolRef, Value
from mlirlab.ir.types import stored_type
from mlirlab.passes.hlo.control import if_else, while_loop
from mlirlab.passes.hlo.emitter import Emitter
from mlirlab.passes.tosa_to_linalg.lowering import lowering
from mlirlab.rewrite import Builder, ConversionTarget, Decline, Journal, apply_conversion, pattern


@lowering
def lower_if(op: tosa.If, emit: Emitter) -> list[Value]:
    """tosa.cond_if -> scf.if"""
    return if_else(op, emit, op.condition, op.inputs)


@lowering
def lower_while(op: tosa.While, emit: Emitter) -> list[Value]:
    """tosa.while_loop -> scf.while"""
    return while_loop(op, emit)


@pattern
def keep_variable(op: tosa.Variable | VariableAccess, build: Builder) -> None:
    raise Decline("a variable is lowered only if it belongs to a module that the pass is run on")


def lower_variables(root: Op, journal: Journal) -> None:
    """A variable and all its uses go together, or not at all."""
    movable = [op for op in root.walk() if isinstance(op, tosa.Variable) and isinstance(op.parent, ModuleOp)]
    variable_of: dict[Op, tosa.Variable] = {op: op for op in movable}
    variable_of |= {op: op.target for op in root.walk() if isinstance(op, VariableAccess) and op.target in movable}

    @pattern
    def lower_variable(op: tosa.Variable | VariableAccess, build: Builder) -> Op | Value | None:
        """A variable becomes a global of ml_program, which is loaded and stored."""
        if op not in variable_of:
            return None
        variable = variable_of[op]
        type, symbol = stored_type(variable.tensor_type), SymbolRef.to(variable.sym_name)
        if isinstance(op, tosa.VariableRead):
            return tensor.cast(build, build(ml_program.GlobalLoad, variable=symbol, type=type), op.result.type)
        if isinstance(op, tosa.VariableWrite):
            return build.op(ml_program.GlobalStore, tensor.cast(build, op.value, type), variable=symbol)
        fields = {"sym_name": variable.sym_name, "type": type, "value": variable.initial_value, "is_mutable": True}
        return build.insert(ml_program.Global(fields, location=op.location))

    apply_conversion(root, ConversionTarget(), [lower_variable], journal)
