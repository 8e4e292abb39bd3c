"""Moving an op into a function of its own."""

from itertools import count

from mlirlab.dialects import func
from mlirlab.ir import Function, FunctionType, Op, SymbolRef, Value
from mlirlab.ir.symbols import symbol_in
from mlirlab.passes.common.scopes import values_used_by
from mlirlab.rewrite import Builder, is_constant


def unused_name(table: Op, stem: str) -> str:
    return next(name for number in count() if not symbol_in(table, name := f"{stem}_{number}" if number else stem))


def outline(op: Op, purpose: str, varying: int = 0) -> func.Call:
    """Put a call in the place of an op that has no results. Constants are copied, and other values are passed.

    The op's first `varying` operands get the first arguments, to themselves: nothing else in it sees them change.
    """
    caller = next(outer for outer in op.ancestors() if isinstance(outer, Function))
    used = dict.fromkeys(values_used_by(op)[varying:])
    passed = [value for value in used if not is_constant(value)]
    arguments = [*op.operands[:varying], *passed]

    def fill(inside: Builder, *parameters: Value) -> None:
        copies = dict(zip(passed, parameters[varying:]))
        for value, parameter in copies.items():
            parameter.name = value.name if value.name and value.name.isidentifier() else None
        for constant in (value.defining_op for value in used if is_constant(value)):
            assert constant, "a constant is made by an op"
            inside.clone(constant, copies)
        moved = inside.clone(op, copies)
        for position in range(varying):
            moved.set_operand(position, parameters[position])

    build = Builder(caller.parent_block, caller, op.location)
    signature = FunctionType(tuple(value.type for value in arguments), ())
    name = unused_name(caller.parent_op, f"{caller.sym_name}_{purpose}")
    body = build.region(signature.inputs, fill, func.Return)
    build.op(func.Func, sym_name=name, function_type=signature, sym_visibility="private", body=body)
    call = Builder.before(op).op(func.Call, arguments, callee=SymbolRef.to(name), types=[])
    op.erase()
    return call
