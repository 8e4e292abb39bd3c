"""IREE's constants that stay out of the compiler's sight, so that tests really run their ops."""

from typing import ClassVar

from mlirlab.ir import READS, AnyAttr, Evaluator, Result
from mlirlab.ir.attributes import attribute_data, attribute_type
from mlirlab.ir.types import types_agree
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer


class HiddenConstant(CustomSyntax):
    """It claims to read memory, which keeps it from being folded. Its type may hide the sizes of its value."""

    traits = READS
    separator: ClassVar[str] = "->"  # before the result type, where that is not the value's
    always_shows_type: ClassVar[bool] = False
    value: AnyAttr
    result: Result

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        state.attributes.update(parser.dictionary())
        value = state.fields["value"] = parser.attribute()
        type = parser.type() if parser.accept(cls.separator) else attribute_type(value)
        if type is None:
            raise parser.expected("a constant with a type, such as 1.0 : f32")
        state.types = [type]

    def print(self, printer: Printer) -> None:
        printer.words(printer.dictionary(self, ["value"]), printer.attribute_text(self.value))
        if self.result.type != attribute_type(self.value) or self.always_shows_type:
            printer.words(f"{self.separator} {self.result.type}")

    def verify(self) -> None:
        given = attribute_type(self.value)
        self.require(given and types_agree(given, self.result.type), f"its value is not a {self.result.type}")

    def semantics(self) -> Evaluator:
        data = attribute_data(self.value)
        return lambda: data
