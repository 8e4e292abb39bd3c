"""Reads ops, blocks and regions, as MLIR's own parser does. Each op's own syntax comes from its declaration."""

import re
from collections.abc import Sequence
from typing import Any

from mlirlab.caps import limits, require_room
from mlirlab.diagnostics import MLIRError, Note, Source, as_mlir_error, plural
from mlirlab.ir.affine import AffineMap
from mlirlab.ir.attributes import Attribute, Dictionary
from mlirlab.ir.collector import collector_paused
from mlirlab.ir.opaque import OpaqueOp
from mlirlab.ir.operation import Op, defined_here
from mlirlab.ir.registry import find_op
from mlirlab.ir.traits import ISOLATED
from mlirlab.ir.types import UNKNOWN, FunctionType, Type
from mlirlab.ir.values import Block, Region, Value
from mlirlab.syntax import literals
from mlirlab.syntax.attributes import AttributeReader, symbol_name
from mlirlab.syntax.formats import formats_of
from mlirlab.syntax.opaque import read_opaque
from mlirlab.syntax.paste import code_of, normalize_newlines
from mlirlab.syntax.scanner import Scanner, describe, hint_for
from mlirlab.syntax.scopes import Scopes
from mlirlab.syntax.state import OpState
from mlirlab.syntax.typos import likely_meant

_RESOURCE = re.compile(r'("[^"\n]*"|(?<![\w$.-])[\w$.-]++)\s*:\s*"0x([0-9a-fA-F]*)"')
_RESOURCE_SECTION = re.compile(r"\{-#(?=\s)")
_BYTES_PER_OP = 1000  # roughly
_TYPED_ELEMENTS = ("dense", "dense_resource", "sparse", "opaque")


@collector_paused()
def read_ops(text: str, filename: str | None = None, *, first_line: int = 1, catch_typos: bool = True) -> Block:
    """The top-level ops of a text, not yet verified."""
    if len(text) > limits.text_bytes:
        raise limits.exceeded("text_bytes", f"the text has {len(text):,} characters")
    return Parser(Source(normalize_newlines(text), filename, first_line), catch_typos).file()


class Parser(Scanner):
    def __init__(self, source: Source, catch_typos: bool = True) -> None:
        super().__init__(source, code_of(source.text))
        self.attributes = AttributeReader()
        self.scopes = Scopes()
        self._catch_typos = catch_typos
        self._harmless_names: set[str] = set()
        self._open_ops: list[tuple[type[Op], OpState]] = []
        self._regions_read = 0

    # The pieces that an op's syntax is made of.

    def word(self, what: str = "a keyword") -> str:
        if not (self.token[:1].isalpha() or self.token[:1] == "_"):
            raise self.expected(what)
        return self.advance()

    def integer(self) -> int:
        if not self.token.lstrip("-")[:1].isdigit() or "." in self.token:
            raise self.expected("an integer")
        return literals.integer(self.advance())

    def number(self) -> float:
        return float(self.advance()) if re.match(r"-?\d+\.", self.token) else float(self.integer())

    def string(self) -> str:
        if len(self.token) < 2 or self.token[0] != '"':
            raise self.expected("a string")
        return literals.unquote(self.advance())

    def symbol_name(self) -> str:
        if len(self.token) < 2 or self.token[0] != "@":
            raise self.expected("a name such as @f")
        return symbol_name(self.advance())

    def type(self) -> Any:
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
        self._skip_attribute()
        return self.attributes.attribute(self.code[start : self.previous_end], self.at(start))

    def dictionary(self) -> Dictionary:
        """`{a = 1}`, if one is there, and before it any properties: `<{a = 1}>` or, since LLVM 23, `<a = 1>`."""
        if _PROPERTIES.match(self.code, self.start):
            location = self.at(self.start)
            properties = self.attributes.attribute(f"{{{self.enclosed('<')[1:-1]}}}", location)
            return Dictionary(properties | self.dictionary())
        if self.token == "<" and self.peek() == "{":
            self.advance()
            properties = self.attribute()
            self.expect(">")
            return Dictionary(properties | self.dictionary())
        return self.attribute() if self.token == "{" else Dictionary()

    def subscripts(self, opener: str = "[") -> tuple[AffineMap, list[Value]]:
        """`[%i + 1, symbol(%n)]` as a map and its operands."""
        location = self.at(self.start + 1)
        map, names = self.attributes.subscripts(self.enclosed(opener)[1:-1], location)
        return map, [self.scopes.values.get(name) or self.scopes.stand_in(name, location) for name in names]

    def operand(self) -> Value:
        value = self.scopes.values.get(self.token)
        if value is None:
            if len(self.token) < 2 or self.token[0] != "%":
                is_number = self.token.lstrip("-")[:1].isdigit()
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
            raise MLIRError(message, self.at(use.start() if use else start), notes=[defined_here(value)])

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

    def region(self, arguments: Sequence[Value] = ()) -> Region:
        """`{ ... }`. Its first block takes `arguments`, or else what its label declares."""
        cls, state = self._open_ops[-1]
        opened = self.at(self.start)
        if len(self._open_ops) > limits.nesting:
            raise limits.exceeded("nesting", "regions are nested too deeply", opened)
        self.expect("{")
        self._regions_read += 1
        region = Region()
        with self.scopes.region(isolated=bool(cls.traits & ISOLATED)):
            if arguments or not (self.token[:1] == "^" or (self.token == "}" and state.is_generic)):
                self._bind(region.append(Block()), arguments)
            while not self.accept("}"):
                if not self.token:
                    error = self.expected("'}'", "a closing brace is missing, or the text was cut off")
                    error.notes.append(Note("this region is still open", opened))
                    raise error
                if self.token[0] == "^":
                    region.append(self._label())
                else:
                    self.op(region.blocks[-1])
        return region

    def follow_formats(self, cls: Any, state: OpState) -> None:
        """Try each format that the op has had. If none fits, blame the one that got furthest."""
        start, regions_read = self.previous_end, self._regions_read
        failures: list[tuple[int, MLIRError]] = []
        for format in formats_of(cls):
            try:
                format.parse(self, state)
                if cls.other_syntax and not self.at_op_boundary():
                    raise self.expected("the end of the op")
                return
            except MLIRError as error:
                if self._regions_read != regions_read:
                    raise
                failures.append((self.start, error))
                self.seek(start)
                state.reset()
        if not failures:
            raise MLIRError(f'it has only the generic form: "{cls.name}"(...) : (...) -> ...')
        raise max(failures, key=lambda failure: failure[0])[1]

    def at_op_boundary(self) -> bool:
        """Whether the next token could be the first of an op or a block, or close a region."""
        token = self.token
        if token[:1] == "%":
            return _DEFINITIONS.match(self.code, self.start) is not None
        if token[:1] in ("#", "!"):
            return self.peek() == "="
        if token[:1] == '"':
            return self.peek() == "("
        is_op_name = token[:1].isalpha() and ("." in token or find_op(token) is not None) and self.peek() != "="
        return is_op_name or token in ("", "}", "loc", "{-#") or token[0] == "^"

    # Files, blocks and ops.

    def file(self) -> Block:
        self._read_resources()
        block = Block()
        with self.scopes.region(isolated=True):
            while self.token:
                if self.token[0] in "#!" and len(self.token) > 1:
                    self._alias()
                elif self.token == "{-#":
                    self.seek(self.code.index("#-}", self.start) + len("#-}"))
                else:
                    self.op(block)
        return block

    def op(self, block: Block) -> None:
        """Read one op onto the end of `block`."""
        names = self._result_names() if self.token[0] == "%" else []
        location, is_generic = self.at(self.start), self.token[:1] == '"' and len(self.token) > 1
        if not (is_generic or self.token[:1].isalpha() or self.token[:1] == "_"):
            hint = "name the number with arith.constant" if names and self.token[:1].isdigit() else None
            raise self.error(f"expected an op, found {describe(self.token)}", hint=hint_for(self.token) or hint)
        name = literals.unquote(self.token) if is_generic else self.token
        cls = find_op(name) or self._unknown(name)
        self.advance()
        state = OpState(name, location, sum([count for _, count, _ in names]), block)
        self._open_ops.append((cls, state))
        try:
            if is_generic:
                self._generic(state)
            elif cls is OpaqueOp:
                read_opaque(self, state)
            else:
                cls.parse(self, state)
            require_room(_BYTES_PER_OP)
            template = state.fields.pop("template", None)
            block.insert(op := state.create(cls))
            op = op.superseded()
        except Exception as error:
            raise as_mlir_error(error, name, location) from error.__cause__
        self._open_ops.pop()
        if cls is OpaqueOp:
            sym_name = state.fields.get("sym_name") or op.attributes.get("sym_name")
            op.__dict__.update(name=name, template=template, sym_name=sym_name)
        elif name != op.name:
            op.spelling = name
        if self.token == "loc":
            op.origin = self.origin()
        if names:
            self._name_results(op, names, state.result_count)

    def _unknown(self, name: str) -> Any:
        if name not in self._harmless_names:
            meant = likely_meant(name) if self._catch_typos else []
            if meant or "." not in name:
                hint = (
                    f"did you mean {' or '.join(meant[:4])}?"
                    if meant
                    else "an op is named dialect.op, as in arith.addf"
                )
                raise self.error(f"there is no op named {describe(name)}", hint=hint)
            self._harmless_names.add(name)
        return OpaqueOp

    def _generic(self, state: OpState) -> None:
        state.is_generic = True
        state.operands = self.bracketed("(", self.operand, ")")
        if self.token == "[":
            state.successors = self.bracketed("[", self.successor, "]")
        state.has_properties = self.token == "<"
        state.attributes.update(self.dictionary() if state.has_properties else {})
        if self.token == "(":
            state.regions = self.bracketed("(", self.region, ")")
        state.attributes.update(self.dictionary())
        self.expect(":")
        signature = self.function_type()
        self.check_types(state.operands, signature.inputs)
        state.types = list(signature.results)

    def _result_names(self) -> list[tuple[str, int, int]]:
        def name() -> tuple[str, int, int]:
            start = self.start
            if len(self.token) < 2 or self.token[0] != "%" or "#" in self.token:
                raise self.expected("a name such as %x")
            token, count = self.advance(), self.integer() if self.accept(":") else 1
            if not 0 < count < 1 << 16:
                raise MLIRError(f"{token} cannot name {count} results", self.at(start))
            return token, count, start

        names = self.separated(name)
        self.expect("=")
        return names

    def _name_results(self, op: Op, names: list[tuple[str, int, int]], count: int) -> None:
        if count != len(op.results):
            message = f"{op.name} has {plural(len(op.results), 'result')} here, but the text names {count}"
            raise MLIRError(message, self.at(names[0][2]))
        results = iter(op.results)
        for name, size, offset in names:
            for position in range(size):
                value = next(results)
                value.name = name[1:] if size == 1 else f"{name[1:]}#{position}"
                value.written_at = self.at(offset)
                if position == 0:
                    self.scopes.define(name, value, value.written_at)
                if size > 1:
                    self.scopes.define(f"%{value.name}", value, value.written_at)

    def _label(self) -> Block:
        location = self.at(self.start)
        block = self.scopes.define_block(self.advance(), location)
        self._bind(block, self.bracketed("(", self.typed_argument, ")") if self.token == "(" else ())
        self.expect(":")
        return block

    def _bind(self, block: Block, arguments: Sequence[Value]) -> None:
        for value in arguments:
            value.owner, value.index = block, len(block.args)
            block.args.append(value)
            self.scopes.define(f"%{value.name}", value, value.written_at)

    def _alias(self) -> None:
        location, name = self.at(self.start), self.advance()
        if not self.accept("="):
            raise MLIRError(f"expected '=' after the alias {name}", location, hint=hint_for("#"))
        if self.token == "loc":
            self.source.location_aliases[name] = self.origin() or "unknown"
            return
        if name in self.attributes.aliases and "// -----" not in self.source.text:
            raise MLIRError(f"the alias {name} is already defined", location)
        self.accept("type")  # as written until mid-2022
        start = self.start
        self._skip_attribute()
        try:
            self.attributes.define(name, self.code[start : self.previous_end], self.at(start))
        except MLIRError as error:
            raise error.blame(name, location) from None

    def _read_resources(self) -> None:
        """They stand at the end, but constants refer to them from the start."""
        end = 0
        while section := _RESOURCE_SECTION.search(self.code, end):
            end = self.code.find("#-}", section.end())
            if end < 0:
                raise MLIRError("this resource section is never closed by '#-}'", self.at(section.start()))
            for name, blob in _RESOURCE.findall(self.code, section.end(), end):
                self.attributes.resources[literals.unquote(name) if name[0] == '"' else name] = blob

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
        elif token in _TYPED_ELEMENTS or token[:1] == "#" or token.lstrip("-")[:1].isdigit():
            self._skip_name()
            is_alias = token[0] == "#" and "." not in token and self.code[self.previous_end - 1] != ">"
            if not is_alias and self.accept(":"):
                self._skip_type()
        elif token == "(" or token[:1].isalpha() or token[:1] == "!":
            self._skip_type()
        else:
            raise self.expected("an attribute")


_PROPERTIES = re.compile(r"<\s*\w+\s*[=,>]")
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
