"""Most of LLVM's arithmetic means just what an op of `arith` or `math` means, under another name."""

from collections.abc import Hashable, Sequence
from typing import ClassVar

from mlirlab.dialects.families.elementwise import Elementwise
from mlirlab.ir import MAY_FAIL, Evaluator, Type, Value
from mlirlab.runtime.evaluators import array_function_of
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase, undefined_cases
from mlirlab.runtime.numerics import ArrayFunction

_evaluators: dict[Hashable, Evaluator] = {}  # lowered code has thousands of ops that differ only in their operands


class Twinned(Elementwise, PartlyDefined):
    """Computes what its `twin` does. Promises such as `nsw` and `exact` are kept in the text, and not checked."""

    twin: ClassVar[type[Elementwise]]

    def twin_attributes(self) -> dict[str, object]:
        return {}

    def lone_twin(self) -> Elementwise:
        """Its operands are copies, which tell what defines ours and add no use to them."""
        copies = [Value(value.type, value.owner, value.index) for value in self.operands]
        operands = {field.name: copy for field, copy in zip(self.twin.schema.operands, copies)}
        twin = self.twin(operands | self.twin_attributes(), [self.result.type], location=self.location)
        twin.spelling = self.name  # for its messages
        return twin

    def evaluator(self) -> Evaluator:
        if self.has(MAY_FAIL):
            return self.lone_twin().evaluator()
        types = [value.type for value in (*self.operands, self.result)]
        key = self.twin, *types, *self.twin_attributes().values()
        if key not in _evaluators:
            _evaluators[key] = self.lone_twin().evaluator()
        return _evaluators[key]

    def undefined_cases(self) -> Sequence[UndefinedCase]:
        return ()


class PartlyDefinedTwin(Twinned):
    def undefined_cases(self) -> Sequence[UndefinedCase]:
        return undefined_cases(self.lone_twin())


def function_of(cls: type[Elementwise], type: Type) -> ArrayFunction:
    """What an elementwise op computes when all its operands have this type."""
    return array_function_of(cls({field.name: Value(type) for field in cls.schema.operands}))
