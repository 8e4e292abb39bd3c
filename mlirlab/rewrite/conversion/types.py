"""What each type becomes in a conversion."""

from collections.abc import Callable

from mlirlab.ir import Function, FunctionType, Op, Type, Value
from mlirlab.ir.operation import defined_by
from mlirlab.rewrite.builder import Builder, require_type

TypeRule = Callable[[Type], Type | None]
Materialize = Callable[[Builder, Value, Type], Value]


class TypeConverter:
    """The first rule that returns a type decides. A type that no rule takes stays as it is.

    Where a converted op meets one that is not, `cast(build, value, type)` builds what turns the one type into the
    other. Without it, an `unrealized_conversion_cast` stands there.
    """

    def __init__(self, *rules: TypeRule, cast: Materialize | None = None) -> None:
        self.rules = rules
        self.cast = cast

    def convert(self, type: Type) -> Type:
        for rule in self.rules:
            converted = rule(type)
            if converted is not None:
                return require_type(converted, None)
        return self.convert_signature(type) if isinstance(type, FunctionType) else type

    def convert_signature(self, signature: FunctionType) -> FunctionType:
        return FunctionType(tuple(map(self.convert, signature.inputs)), tuple(map(self.convert, signature.results)))

    def is_legal(self, op: Op) -> bool:
        """Whether none of its types would change: those of its operands, results, block arguments and signature."""
        types = [value.type for value in (*op.operands, *defined_by(op))]
        if isinstance(op, Function):
            types.append(op.function_type)
        return all(self.convert(type) == type for type in types)
