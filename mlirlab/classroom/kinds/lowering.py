"""Exercises whose answer is the patterns of a conversion."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mlirlab.classroom.kinds.pattern import WritePattern
from mlirlab.classroom.rules import is_named
from mlirlab.ir import Op
from mlirlab.rewrite import ConversionTarget, Pattern, TypeConverter, apply_conversion
from mlirlab.rewrite.conversion.casts import PLACEHOLDER

_WHY_A_CAST = "a pattern must take its operands from `build.converted`, and return a value of the converted type"


@dataclass(eq=False, repr=False, kw_only=True)
class WriteLowering(WritePattern):
    """The answer is a conversion pattern, or a list of them. It must convert each trial fully, and keep its meaning.

    An op is illegal if `illegal` names it, as in "toy.*", or if `types` would change one of its types.
    """

    illegal: Sequence[str]
    types: TypeConverter = field(default_factory=TypeConverter)

    def __post_init__(self) -> None:
        self.illegal = (self.illegal,) if isinstance(self.illegal, str) else tuple(self.illegal)
        super().__post_init__()

    def rewrite(self, root: Op, patterns: list[Pattern]) -> None:
        if all(map(self._is_legal, root.walk())):
            raise root.error("this trial has no illegal op, so it tests nothing", hint="tell whoever set the exercise")
        apply_conversion(root, ConversionTarget(legal_if={Op: self._is_legal}), patterns, types=self.types)
        for op in root.walk():
            if op.name == PLACEHOLDER:
                given, wanted = (", ".join(str(value.type) for value in side) for side in (op.operands, op.results))
                raise op.error(f"a cast from {given} to {wanted} is left", hint=_WHY_A_CAST)

    def _is_legal(self, op: Op) -> bool:
        # Casts are judged at the end, since most of them cancel.
        return op.name == PLACEHOLDER or (not is_named(op.name, self.illegal) and self.types.is_legal(op))
