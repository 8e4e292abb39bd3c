"""What stands in `[[#...]]`: a format, a variable to define, and an expression, each optional."""

import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import NamedTuple

from mlirlab.caps import limits
from mlirlab.diagnostics import MLIRError

NAME = r"\$?[A-Za-z_]\w*"
_BLOCK = re.compile(
    r"\s*(?:%(?P<prefixed>#)?(?:\.(?P<digits>\d{1,3}))?(?P<letter>[udxX])?\s*,)?"
    rf"\s*(?:(?P<name>{NAME})\s*:)?\s*(?:==)?(?P<expression>.*)"
)
_TOKEN = re.compile(rf"0x[0-9a-fA-F]+|\d+|@LINE|{NAME}|\S")
_DIGITS = {"u": "0-9", "d": "0-9", "x": "0-9a-f", "X": "0-9A-F"}
_FUNCTIONS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda a, b: int(Fraction(a, b)),  # rounds toward zero
    "min": min,
    "max": max,
}


class Format(NamedTuple):
    """As in printf: `%#.8x`."""

    letter: str = "u"
    least_digits: int = 0
    prefix: str = ""

    def regex(self) -> str:
        sign = "-?" if self.letter == "d" else ""
        digit = f"[{_DIGITS[self.letter]}]"
        if self.least_digits:
            return f"{sign}{self.prefix}(?:(?!0){digit}+)?{digit}{{{self.least_digits}}}"
        return f"{sign}{self.prefix}{digit}+"

    def write(self, value: int) -> str:
        if value < 0 and self.letter != "d":
            raise MLIRError(f"{value} is negative, so it needs the format %d")
        sign = "-" if value < 0 else ""
        digits = format(abs(value), self.letter.replace("u", "d"))
        return sign + self.prefix + digits.zfill(self.least_digits)

    def read(self, text: str) -> int:
        return int(text, 16 if self.letter in "xX" else 10)


class Number(NamedTuple):
    value: int
    format: Format


Variables = Mapping[str, str | Number]


class NumericBlock(NamedTuple):
    format: Format | None
    name: str | None
    expression: list[str]  # its tokens

    @classmethod
    def read(cls, text: str) -> "NumericBlock":
        found = _BLOCK.fullmatch(text)
        assert found, "every part is optional"
        format = None
        if found["letter"] or found["digits"]:
            format = Format(found["letter"] or "u", int(found["digits"] or 0), "0x" if found["prefixed"] else "")
        if len(found["expression"]) > limits.nesting * 4:
            raise MLIRError("this numeric expression is too long")
        return cls(format, found["name"], _TOKEN.findall(found["expression"]))

    def resolve(self, variables: Variables, line: int) -> tuple[str, Format]:
        """The regex that it matches now, and the format of the number."""
        if not self.expression:
            format = self.format or Format()
            return format.regex(), format
        number = self.evaluate(variables, line)
        return number.format.write(number.value), number.format

    def evaluate(self, variables: Variables, line: int) -> Number:
        evaluation = _Evaluation(self.expression, {**variables, "@LINE": Number(line, Format())})
        value = evaluation.sum()
        evaluation.expect("")
        if self.format is None and len(evaluation.formats) > 1:
            raise MLIRError("its variables have different formats, so give one, as in [[#%u, A + B]]")
        return Number(value, self.format or next(iter(evaluation.formats), Format()))


class _Evaluation:
    def __init__(self, tokens: list[str], variables: Variables) -> None:
        self._tokens = ["", *reversed(tokens)]  # the next one is last
        self._variables = variables
        self.formats: set[Format] = set()  # of the variables that were used

    def expect(self, token: str) -> None:
        if self._tokens[-1] != token:
            raise MLIRError(f"expected '{token or ']]'}' in this expression, found '{self._tokens[-1] or ']]'}'")
        self._tokens.pop()

    def sum(self) -> int:
        total = self._operand()
        while self._tokens[-1] in ("+", "-"):
            if self._tokens.pop() == "+":
                total += self._operand()
            else:
                total -= self._operand()
        return total

    def _operand(self) -> int:
        token = self._tokens.pop()
        if token == "(":
            value = self.sum()
            self.expect(")")
            return value
        if token == "-":
            return -self._operand()
        if token[:1].isdecimal():
            return int(token, 16 if token.startswith("0x") else 10)
        if token in _FUNCTIONS and self._tokens[-1] == "(":
            return self._call(token)
        number = self._variables.get(token)
        if not isinstance(number, Number):
            raise MLIRError(f"expected a number or a numeric variable that is defined, found '{token or ']]'}'")
        self.formats.add(number.format)
        return number.value

    def _call(self, name: str) -> int:
        self.expect("(")
        first = self.sum()
        self.expect(",")
        second = self.sum()
        self.expect(")")
        if name == "div" and second == 0:
            raise MLIRError("this expression divides by zero")
        return _FUNCTIONS[name](first, second)
