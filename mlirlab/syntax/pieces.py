"""The pieces that an op's syntax is made of: words, numbers, types, attributes, values and blocks."""

import re
from collections.abc import Sequence

from mlirlab.diagnostics import MLIRError, Source, plural
from mlirlab.ir.affine import AffineMap
from mlirlab.ir.attributes import Attribute, Dictionary
from mlirlab.ir.operation import Op
from mlirlab.ir.registry import find_op
from mlirlab.ir.types import FLOAT_NAMES, UNKNOWN, FloatType, FunctionType, Type, f32
from mlirlab.ir.values import Block, Value, defined_here
from mlirlab.syntax import literals
from mlirlab.syntax.attributes import AttributeReader, symbol_name
from mlirlab.syntax.old_forms import old_forms
from mlirlab.syntax.paste import code_of
from mlirlab.syntax.pool import Pool
from mlirlab.syntax.scanner import Scanner
from mlirlab.syntax.scopes import Conflict, Scopes
from mlirlab.syntax.state import OpState

_TYPED_ELEMENTS = ("dense", "dense_resource", "sparse", "opaque")
_PROPERTIES = re.compile(r"<\s*\w+\s*[=,>]")
_TYPED_WORD = re.compile(r"\s*(?P<word>[-+]?[\w.]+)(?:\s*:\s*(?P<type>\w+))?")
_DEFINITIONS = re.compile(r"%[\w$.-]+(?:\s*:\s*\d+)?(?:\s*,\s*%[\w$.-]+(?:\s*:\s*\d+)?)*\s*=")
_TAKES_BRACKETS = {
    "tensor",
    "memref",
    "vector",
    "complex",
    "tuple",
    "array",
    "strided",
    "affine_map",
    "affine_set",
    *_TYPED_ELEMENTS,
}


class PieceReader(Scanner):
    def __init__(self, source: Source, pool: Pool | None = None) -> None:
        super().__init__(source, code_of(source.text))
        self.attributes = AttributeReader(pool)
        self.scopes = Scopes()
        self._open_ops: list[tuple[type[Op], OpState]] = []

    def word(self, what: str = "a keyword") -> str:
        if not (self.token[:1].isalpha() or self.token[:1] == "_"):
            raise self.expected(what)
        return self.advance()

    def integer(self) -> int:
        if not literals.is_number(self.token) or "." in self.token:
            raise self.expected("an integer")
        return literals.integer(literals.with_signs_joined(self.advance()))

    def number(self) -> float:
        if literals.is_number(self.token) and "." in self.token:
            return float(literals.with_signs_joined(self.advance()))
        return float(self.integer())

    def string(self) -> str:
        if len(self.token) < 2 or self.token[0] != '"':
            raise self.expected("a string")
        return literals.unquote(self.attributes.pool.restored(self.advance()))

    def symbol_name(self) -> str:
        if len(self.token) < 2 or self.token[0] != "@":
            raise self.expected("a name such as @f")
        return symbol_name(self.advance())

    def type(self) -> Type:
        start = self.start
        self._skip_type()
        return self.attributes.type(self.code[start : self.previous_end], self.at(start))

    def types(self) -> list[Type]:
        return self.separated(self.type)

    def result_types(self) -> list[Type]:
        """What follows `->`: one type, or any number in parentheses."""
        return self.bracketed("(", self.type, ")") if self.token == "(" else [self.type()]

    def function_type(self) -> FunctionType:
        inputs = self.bracketed("(", self.type, ")")
        self.expect("->")
        return FunctionType(tuple(inputs), tuple(self.result_types()))

    def attribute(self) -> Attribute:
        start = self.start
        try:
            self._skip_attribute()
            return self.attributes.attribute(self.code[start : self.previous_end], self.at(start))
        except MLIRError as error:
            if error.location:
                error.hint = self._hint_for_non_finite(error.location.offset) or error.hint
            raise

    def _hint_for_non_finite(self, offset: int) -> str | None:
        """For `-inf : f32` and the like."""
        found = _TYPED_WORD.match(self.code, offset)
        if found is None:
            return None
        type = FloatType(found["type"]) if found["type"] in FLOAT_NAMES else f32
        return literals.hint_for_non_finite(found["word"], type)

    def dictionary(self) -> Dictionary:
        """`{a = 1}`, if one is there, and before it any properties: `<{a = 1}>` or, since LLVM 23, `<a = 1>`."""
        if _PROPERTIES.match(self.code, self.start):
            location = self.at(self.start)
            properties = self.attributes.entries(self.enclosed("<")[1:-1], location)
            return Dictionary(properties | self.dictionary())
        if self.token == "<" and self.peek() == "{":
            self.advance()
            properties = self.dictionary()
            self.expect(">")
            return Dictionary(properties | self.dictionary())
        found = self.attribute() if self.token == "{" else Dictionary()
        assert isinstance(found, Dictionary)
        return found

    def subscripts(self, opener: str = "[") -> tuple[AffineMap, list[Value]]:
        """`[%i + 1, symbol(%n)]` as a map and its operands."""
        location = self.at(self.start + 1)
        map, names = self.attributes.subscripts(self.enclosed(opener)[1:-1], location)
        return map, [self.scopes.values.get(name) or self.scopes.stand_in(name, location) for name in names]

    def operand(self) -> Value:
        value = self.scopes.values.get(self.token)
        if value is None:
            if len(self.token) < 2 or self.token[0] != "%":
                is_number = literals.is_number(self.token)
                hint = f"name the number first: %c = arith.constant {self.token} : ..." if is_number else None
                raise self.expected("a value such as %x", hint)
            value = self.scopes.stand_in(self.token, self.at(self.start))
        self.advance()
        return value

    def operands(self) -> list[Value]:
        """Any number of values. A comma that something else follows is left."""
        values = [self.operand()] if self.token[:1] == "%" else []
        while values and self.token == "," and self.peek()[:1] == "%":
            self.advance()
            values.append(self.operand())
        return values

    def typed_operands(self) -> list[Value]:
        """`%a, %b : f32, i32`, or nothing."""
        values = self.operands()
        if values:
            self.expect(":")
            self.check_types(values, self.types())
        return values

    def index_or_operand(self) -> int | Value:
        return self.operand() if self.token[:1] == "%" else self.integer()

    def check_type(self, value: Value, written: Type) -> None:
        """Compare the type that the text gives an operand with that of its definition."""
        if value.type is UNKNOWN:
            value.type = written
        elif value.type is not written and value.type != written:
            start = self._open_ops[-1][1].location.offset
            use = re.compile(rf"{re.escape(repr(value))}(?![\w$.-])").search(self.code, start, self.start)
            message = f"{value} is used as {written}, but it is {value.type}"
            raise Conflict(message, self.at(use.start() if use else start), notes=[defined_here(value)])

    def check_types(self, values: Sequence[Value], written: Sequence[Type]) -> None:
        if len(values) != len(written):
            raise MLIRError(f"found {plural(len(values), 'value')} but {plural(len(written), 'type')}")
        for value, type in zip(values, written):
            self.check_type(value, type)

    def argument(self, type: Type = UNKNOWN) -> Value:
        """A name for an argument of a region that is still to come. Set its type before reading the region."""
        if len(self.token) < 2 or self.token[0] != "%" or "#" in self.token:
            raise self.expected("a name such as %x")
        value = Value(type, name=self.token[1:])
        value.written_at = self.at(self.start)
        self.advance()
        return value

    def typed_argument(self) -> Value:
        value = self.argument()
        self.expect(":")
        value.type = self.type()
        self.origin()
        return value

    def assignments(self) -> tuple[list[Value], list[Value]]:
        """`(%a = %x, %b = %y)` as the region's arguments and the values that they start with."""

        def assignment() -> tuple[Value, Value]:
            argument = self.argument()
            self.expect("=")
            return argument, self.operand()

        pairs = self.bracketed("(", assignment, ")")
        return [argument for argument, _ in pairs], [value for _, value in pairs]

    def successor(self) -> Block:
        if len(self.token) < 2 or self.token[0] != "^":
            raise self.expected("a block such as ^bb1")
        location = self.at(self.start)
        return self.scopes.block(self.advance(), location)

    def origin(self) -> str | None:
        """The text inside a `loc(...)`, if one is there."""
        if self.token != "loc" or self.peek() != "(":
            return None
        self.advance()
        return self.enclosed("(")[1:-1]

    def at_op_boundary(self) -> bool:
        """Whether the next token could be the first of an op or a block, or close a region."""
        token = self.token
        if token[:1] == "%":
            return _DEFINITIONS.match(self.code, self.start) is not None
        if token[:1] in ("#", "!"):
            return self.peek() == "="
        if token[:1] == '"':
            return self.peek() == "("
        if token in ("", "}", "loc", "{-#") or token[0] == "^":
            return True
        if not token[0].isalpha():
            return False
        if "." in token or find_op(token) is not None:
            return self.peek() != "="
        # Old ops such as `store` and `dim` have names that could as well be keywords of today's ops.
        return token in old_forms() and self.starts_line and self.peek()[:1] in ("%", "^", '"', "@")

    # Finding where a type or an attribute ends, so that its text can be looked up whole.

    def _skip_type(self) -> None:
        while self.token == "(":
            self.enclosed("(")
            self.expect("->")
            if self.token == "(":
                self.enclosed("(")
                return
        if not (self.token[:1].isalpha() or self.token[:1] == "!"):
            raise self.expected("a type")
        self._skip_name()

    def _skip_name(self) -> None:
        if self.code.startswith("<", self.end):
            self.seek(self.closing(self.end))
        elif self.advance() in _TAKES_BRACKETS and self.token == "<":
            self.enclosed("<")

    def _skip_attribute(self) -> None:
        token = self.token
        if token in ("[", "{"):
            self.enclosed(token)
        elif token[:1] == "@":
            self.advance()
            while self.accept("::"):
                self.advance()
        elif token[:1] == '"':
            self.advance()
        elif token == "loc" and self.peek() == "(":
            self.origin()
        elif token == "distinct" and self.peek() == "[":
            self.advance()
            self.enclosed("[")
            self.enclosed("<")
        elif token in _TYPED_ELEMENTS or token[:1] == "#" or literals.is_number(token):
            self._skip_name()
            is_alias = token[0] == "#" and "." not in token and self.code[self.previous_end - 1] != ">"
            if not is_alias and self.accept(":"):
                self._skip_type()
        elif token == "(" or token[:1].isalpha() or token[:1] == "!":
            self._skip_type()
        else:
            raise self.expected("an attribute")
