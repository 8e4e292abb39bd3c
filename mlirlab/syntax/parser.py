"""Reads ops, blocks and regions, as MLIR's own parser does. Each op's own syntax comes from its declaration."""

import re
from collections.abc import Sequence
from typing import Any

from mlirlab.caps import limits, require_room
from mlirlab.diagnostics import MLIRError, Note, Source, as_mlir_error, plural
from mlirlab.ir.collector import collector_paused
from mlirlab.ir.opaque import OpaqueOp
from mlirlab.ir.operation import Op
from mlirlab.ir.registry import find_op
from mlirlab.ir.traits import ISOLATED
from mlirlab.ir.values import Block, Region, Value
from mlirlab.syntax import literals
from mlirlab.syntax.formats import formats_of
from mlirlab.syntax.interfaces import CustomSyntax, Upgradable
from mlirlab.syntax.opaque import read_opaque
from mlirlab.syntax.paste import normalize_newlines
from mlirlab.syntax.pieces import PieceReader
from mlirlab.syntax.scanner import describe, hint_for
from mlirlab.syntax.state import OpState
from mlirlab.syntax.typos import likely_meant

_RESOURCE = re.compile(r'("[^"\n]*"|(?<![\w$.-])[\w$.-]++)\s*:\s*"0x([0-9a-fA-F]*)"')
_RESOURCE_SECTION = re.compile(r"\{-#(?=\s)")
_BYTES_PER_OP = 1000  # roughly


@collector_paused()
def read_ops(text: str, filename: str | None = None, *, first_line: int = 1, catch_typos: bool = True) -> Block:
    """The top-level ops of a text, not yet verified."""
    if len(text) > limits.text_bytes:
        raise limits.exceeded("text_bytes", f"the text has {len(text):,} characters")
    return Parser(Source(normalize_newlines(text), filename, first_line), catch_typos).file()


class Parser(PieceReader):
    def __init__(self, source: Source, catch_typos: bool = True) -> None:
        super().__init__(source)
        self._catch_typos = catch_typos
        self._harmless_names: set[str] = set()
        self._regions_read = 0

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
            elif issubclass(cls, CustomSyntax):
                cls.parse(self, state)
            else:
                self.follow_formats(cls, state)
            require_room(_BYTES_PER_OP)
            template = state.fields.pop("template", None)
            block.insert(op := state.create(cls))
            if isinstance(op, Upgradable):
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
