"""Functions, and the ops that call them."""

from collections.abc import Sequence

from mlirlab.ir import rewriter
from mlirlab.ir.fields import Operands
from mlirlab.ir.interfaces.control import exits_of
from mlirlab.ir.kinds import Dictionaries, FunctionTypeAttr, Str, Symbol, SymbolName
from mlirlab.ir.operation import Op
from mlirlab.ir.symbols import lookup
from mlirlab.ir.traits import DECLARATION, ISOLATED, MANY_BLOCKS
from mlirlab.ir.types import FunctionType, Type
from mlirlab.ir.values import Region, Value


class Function(Op):
    """What can be called. Python can call it too, and it is inlined, drawn and recorded like `func.func`."""

    traits = DECLARATION | ISOLATED | MANY_BLOCKS
    sym_name: SymbolName
    function_type: FunctionTypeAttr
    sym_visibility: Str | None = None
    arg_attrs: Dictionaries | None = None
    res_attrs: Dictionaries | None = None
    body: Region

    @property
    def is_public(self) -> bool:
        return self.sym_visibility in (None, "public")

    @property
    def is_external(self) -> bool:
        return not self.body.blocks

    def returned(self) -> Sequence[Value]:
        """The operands of one of its returns."""
        exits = exits_of(self.body)
        return exits[0].operands if exits else ()

    def change_signature(self, inputs: Sequence[Type] | None = None, results: Sequence[Type] | None = None) -> None:
        """Retype its arguments, adding or dropping some at the end. Its calls and returns are left to the caller."""
        old = self.function_type
        new = FunctionType(
            old.inputs if inputs is None else tuple(inputs), old.results if results is None else tuple(results)
        )
        if not self.is_external:
            self._retype_arguments(new.inputs)
        self.update(
            function_type=new,
            arg_attrs=self.arg_attrs if len(new.inputs) == len(old.inputs) else None,
            res_attrs=self.res_attrs if len(new.results) == len(old.results) else None,
        )

    def _retype_arguments(self, types: Sequence[Type]) -> None:
        entry = self.body.entry
        for argument in entry.args[len(types) :]:
            self.require(not argument.users, f"its argument {argument} is still used, so it cannot be dropped")
        rewriter.keep_arguments(entry, range(len(types)))
        for argument, type in zip(entry.args, types):
            rewriter.set_type(argument, type)
        for type in types[len(entry.args) :]:
            rewriter.add_argument(entry, type)


class CallLike(Op):
    """Calls a function by name. Its results are what that function returns."""

    callee: Symbol
    arguments: Operands

    @property
    def target(self) -> Function:
        function = lookup(self, self.callee)
        if not isinstance(function, Function):
            raise self.error(f"{self.callee} is not a function that can be called")
        return function
