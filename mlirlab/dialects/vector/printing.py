"""`vector.print`, which prints what mlir-runner does."""

import sys
from typing import Annotated

import numpy as np

from mlirlab.dialects.func.runner_utils import float_text
from mlirlab.dialects.vector.dialect import MATRIX, vector
from mlirlab.ir import (
    WRITES,
    Array,
    ComplexType,
    Enum,
    Evaluator,
    FloatType,
    IndexType,
    IntegerType,
    OptionalOperand,
    ScalarType,
    Str,
    VectorType,
    element_of,
    scalar_of,
)
from mlirlab.ir.bits import is_unsigned
from mlirlab.runtime import numerics
from mlirlab.syntax import CustomSyntax, Printer

_PUNCTUATION = {"no_punctuation": "", "newline": "\n", "comma": ", ", "open": "( ", "close": " )"}
_SOURCE = "{? $source : type($source) ?}"
_STRING, _MARK = "{? str $stringLiteral ?}", "{? punctuation <$punctuation> ?}"


@vector.op("print", WRITES)
class Print(CustomSyntax):
    """Prints a scalar or a vector on a line, or prints a string as it is."""

    syntax = f"{_SOURCE} {_STRING} {_MARK} attr-dict"
    other_syntax = (f"{_SOURCE} {_MARK} {_STRING} attr-dict",)
    example = f"""
        {MATRIX}
        vector.print %m : vector<2x3xf32>
    """
    source: OptionalOperand[ScalarType | VectorType]
    punctuation: Annotated[str, Enum(" ".join(_PUNCTUATION), "#vector.punctuation<{}>")] = "newline"
    stringLiteral: Str | None = None

    def print(self, printer: Printer) -> None:
        if self.source is None and self.stringLiteral is None and self.punctuation == "newline":
            printer.words("punctuation <newline>")  # left bare, MLIR would take the next op's result for its operand
        super().print(printer)

    def verify(self) -> None:
        if self.source:
            self.require(not isinstance(element_of(self.source.type), ComplexType), "it cannot print a complex number")

    def semantics(self) -> Evaluator:
        end = _PUNCTUATION[self.punctuation] if self.stringLiteral is None else self.stringLiteral
        if self.source is None:
            return lambda _: sys.stdout.write(end)
        type = self.source.type
        element = scalar_of(type)
        shows_unsigned = isinstance(element, IndexType) or is_unsigned(element) or element == IntegerType(1, "s")
        read = numerics.unsigned(element) if shows_unsigned else numerics.same
        number = float_text if isinstance(element, FloatType) else str

        def text(value: Array) -> str:
            return f"( {', '.join(map(text, value))} )" if np.ndim(value) else number(value)

        shaped = np.atleast_1d if isinstance(type, VectorType) else numerics.same
        return lambda source: sys.stdout.write(text(shaped(read(source))) + end)
