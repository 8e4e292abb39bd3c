"""Most of LLVM's arithmetic means just what an op of `arith` or `math` means, under another name."""

from collections.abc import Sequence
from typing import ClassVar

from mlirlab.dialects.families.elementwise import Elementwise
from mlirlab.ir import Evaluator, Type, Value
from mlirlab.runtime.evaluators import array_function_of
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase, undefined_cases
from mlirlab.runtime.numerics import ArrayFunction


class Twinned(Elementwise, PartlyDefined):
    """Computes what its `twin` does. Promises such as `nsw` and `exact` are kept in the text, and not checked."""

    twin: ClassVar[type[Elementwise]]

    def twin_attributes(self) -> dict[str, object]:
        return {}

    def lone_twin(self) -> Elementwise:
        """Its operands are copies, which tell what defines ours and add no use to them."""
        copies = [Value(value.type, value.owner, value.index) for value in self.operands]
        operands = {field.name: copy for field, copy in zip(self.twin.schema.operands, copies)}
        return self.twin(operands | self.twin_attributes(), [self.result.type], location=self.location)

    def evaluator(self) -> Evaluator:
        return self.lone_twin().evaluator()

    def undefined_cases(self) -> Sequence[UndefinedCase]:
        return ()


class PartlyDefinedTwin(Twinned):
    def undefined_cases(self) -> Sequence[UndefinedCase]:
        return undefined_cases(self.lone_twin())


def function_of(cls: type[Elementwise], type: Type) -> ArrayFunction:
    """What an elementwise op computes when all its operands have this type."""
    return array_function_of(cls({field.name: Value(type) for field in cls.schema.operands}))
