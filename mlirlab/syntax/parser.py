"""Reads ops, blocks and regions, as MLIR's own parser does. Each op's own syntax comes from its declaration."""

from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.caps import limits, require_room
from mlirlab.diagnostics import MLIRError, Note, Source, as_mlir_error, plural
from mlirlab.ir import ISOLATED, TERMINATOR, Block, Op, OpaqueOp, Region, Value
from mlirlab.ir.collector import collector_paused
from mlirlab.ir.registry import find_op
from mlirlab.syntax import literals, scalable
from mlirlab.syntax.formats import formats_of
from mlirlab.syntax.interfaces import CustomSyntax, Upgradable
from mlirlab.syntax.old_forms import old_forms
from mlirlab.syntax.opaque import read_opaque
from mlirlab.syntax.paste import normalize_newlines
from mlirlab.syntax.pool import Pool
from mlirlab.syntax.preamble import PreambleReader
from mlirlab.syntax.scanner import describe, hint_for
from mlirlab.syntax.scopes import Conflict
from mlirlab.syntax.state import OpState
from mlirlab.syntax.typos import likely_meant

_BYTES_PER_OP = 1000  # roughly
_MOST_RESULTS = 2**16 - 1


@collector_paused()
def read_ops(
    text: str,
    filename: str | None = None,
    *,
    first_line: int = 1,
    from_compiler: bool = False,
    pool: Pool | None = None,
) -> Block:
    """The top-level ops of a text, not yet verified.

    A compiler makes no typos. In its text, an op whose name or syntax we do not know is newer than we are, and stays
    opaque.
    """
    if len(text) > limits.text_bytes:
        raise limits.exceeded("text_bytes", f"the text has {len(text):,} characters")
    return Parser(Source(normalize_newlines(text), filename, first_line), from_compiler, pool).file()


class _ResultName(NamedTuple):
    """`%x`, or `%x:2` for two results."""

    name: str
    size: int
    offset: int


class Parser(PreambleReader):
    def __init__(self, source: Source, from_compiler: bool = False, pool: Pool | None = None) -> None:
        super().__init__(source, pool)
        self._from_compiler = from_compiler
        self._has_scalable_vectors = scalable.is_mentioned(self.code)
        self._old_forms = old_forms()
        self._harmless_names: set[str] = set()
        self._not_understood: dict[int, MLIRError] = {}  # by offset, so that no op is tried twice
        self._open_regions = 0

    def file(self) -> Block:
        block = Block()
        for end in self.parts():
            with self.scopes.region(isolated=True):
                while self.token and self.start < end:
                    if not self.accept_preamble():
                        self.op(block)
        return block

    def region(self, arguments: Sequence[Value] = ()) -> Region:
        """`{ ... }`. Its first block takes `arguments`, or else what its label declares."""
        cls, state = self._open_ops[-1]
        opened = self.at(self.start)
        if len(self._open_ops) > limits.nesting:
            raise limits.exceeded("nesting", "regions are nested too deeply", opened)
        self.expect("{")
        region = Region()
        state.regions_read.append(region)
        self._open_regions += 1
        with self.scopes.region(isolated=bool(cls.traits & ISOLATED)):
            has_no_block = self.token == "}" and state.is_generic
            if arguments or not (self.token[:1] == "^" or has_no_block):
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
        self._open_regions -= 1
        return region

    def op(self, block: Block) -> None:
        """Read one op onto the end of `block`."""
        names = self._result_names() if self.token[0] == "%" else []
        is_generic = self.token[:1] == '"' and len(self.token) > 1
        if not (is_generic or self.token[:1].isalpha() or self.token[:1] == "_"):
            hint = "name the number with arith.constant" if names and self.token[:1].isdigit() else None
            raise self.error(f"expected an op, found {describe(self.token)}", hint=hint_for(self.token) or hint)
        name = literals.unquote(self.token) if is_generic else self.token
        old = self._old_forms.get(name)
        cls = find_op(old.today if old else name)
        if cls is None:
            self._require_no_typo(name, is_generic)
        state = OpState(name, self.at(self.start), sum([result.size for result in names]), block, is_generic)
        self.advance()
        try:
            require_room(_BYTES_PER_OP)
            if cls is None:
                op: Op = self._read_opaque(state)
            elif self._from_compiler or self._has_scalable_vectors:
                op = self._read_known_or_opaque(cls, state)
            else:
                op = self._read_known(cls, state)
        except Exception as error:
            raise as_mlir_error(error, name, state.location) from error.__cause__
        if names:
            self._name_results(op, names, state.result_count)

    def custom_form(self, cls: type[Op], state: OpState) -> None:
        """Read what follows the name of an op, as it is written today."""
        if issubclass(cls, CustomSyntax):
            cls.parse(self, state)
        else:
            self.follow_formats(cls, state)

    def follow_formats(self, cls: type[Op], state: OpState) -> None:
        """Try each format that the op has had. If none fits, blame the one that got furthest."""
        start = self.previous_end
        failures: list[tuple[int, MLIRError]] = []
        for format in formats_of(cls):
            try:
                format.parse(self, state)
                if cls.other_syntax and not self.at_op_boundary():
                    raise self.expected("the end of the op")
                return
            except MLIRError as error:
                if state.regions_read:
                    raise
                failures.append((self.start, error))
                self.seek(start)
                state.reset()
        if not failures:
            raise MLIRError(f'it has only the generic form: "{cls.name}"(...) : (...) -> ...')
        _, furthest = max(failures, key=lambda failure: failure[0])
        raise furthest

    def _read_known(self, cls: type[Op], state: OpState) -> Op:
        written_name = state.spelling
        old = self._old_forms.get(written_name)
        if old:
            state.spelling = old.today
        self._open_ops.append((cls, state))
        if state.is_generic:
            self._generic_form(state)
        elif old:
            old.parse(self, state, cls)
        else:
            self.custom_form(cls, state)
        self._finish_text(state)
        if old and (today := old.upgrade(state)) != old.today:
            state.spelling = today
            cls = find_op(today) or cls
        op = state.create(cls)
        state.block.insert(op)
        if isinstance(op, Upgradable):
            op = op.superseded()
        if written_name != op.name:
            op.spelling = written_name
        return op

    def _read_opaque(self, state: OpState) -> OpaqueOp:
        self._open_ops.append((OpaqueOp, state))
        template = None
        if state.is_generic:
            self._generic_form(state)
        else:
            template = read_opaque(self, state)
        self._finish_text(state)
        sym_name = state.fields.get("sym_name") or state.attributes.get("sym_name")
        op = state.create(OpaqueOp)
        op.__dict__.update(name=state.spelling, template=template, sym_name=sym_name)
        state.block.insert(op)
        return op

    def _finish_text(self, state: OpState) -> None:
        """The `loc(...)` joins the location before the op is made, so that all that is built from the op has it."""
        if self.token == "loc":
            state.location = state.location._replace(origin=self.origin())
        self._open_ops.pop()

    def _read_known_or_opaque(self, cls: type[Op], state: OpState) -> Op:
        start = self.previous_end
        afresh = OpState(state.spelling, state.location, state.result_count, state.block, state.is_generic)
        if start not in self._not_understood and (known := self._try_known(cls, state)):
            return known
        error = self._not_understood[start]
        open_regions = self._open_regions
        self.seek(start)
        try:
            op = self._read_opaque(afresh)
        except MLIRError:
            if self._open_regions == open_regions:
                raise error from None
            raise
        if self._has_scalable_vectors and scalable.is_used_by(op):
            op.reason = scalable.REFUSAL
        elif self._from_compiler and not isinstance(error, Conflict):
            op.reason = f"mlirlab did not understand how it is written, so it cannot run: {error.message}"
        else:
            raise error
        op.__dict__["traits"] = op.traits | cls.traits & TERMINATOR
        return op

    def _try_known(self, cls: type[Op], state: OpState) -> Op | None:
        """If the op's own text does not fit, note why and leave no trace of it. An error in its regions is final."""
        start, name = self.previous_end, state.spelling
        open_ops, open_regions = len(self._open_ops), self._open_regions
        earlier_op = state.block.last
        try:
            op = self._read_known(cls, state)
            if not (self.starts_line or self.at_op_boundary()):
                raise self.expected("the end of the op")
            if self._has_scalable_vectors:
                scalable.require_any_length_will_do(op)
            return op
        except Exception as error:
            if self._open_regions != open_regions:
                raise
            self._not_understood[start] = error if isinstance(error, MLIRError) else as_mlir_error(error, name, None)
        del self._open_ops[open_ops:]
        state.discard(after=earlier_op)
        return None

    def _require_no_typo(self, name: str, is_generic: bool) -> None:
        if name in self._harmless_names:
            return
        meant = [] if self._from_compiler else likely_meant(name)
        if meant:
            raise self.error(f"there is no op named {describe(name)}", hint=f"did you mean {' or '.join(meant[:4])}?")
        if "." in name:
            self._harmless_names.add(name)
        elif not (is_generic and name):
            raise self.error(
                f"there is no op named {describe(name)}", hint="an op is named dialect.op, as in arith.addf"
            )

    def _generic_form(self, state: OpState) -> None:
        state.operands = self.bracketed("(", self.operand, ")")
        if self.token == "[":
            state.successors = self.bracketed("[", self.successor, "]")
        if self.token == "<":
            state.has_properties = True
            state.attributes.update(self.dictionary())
        if self.token == "(":
            state.regions = self.bracketed("(", self.region, ")")
        state.attributes.update(self.dictionary())
        self.expect(":")
        signature = self.function_type()
        self.check_types(state.operands, signature.inputs)
        state.types = list(signature.results)

    def _result_names(self) -> list[_ResultName]:
        names = self.separated(self._result_name)
        self.expect("=")
        return names

    def _result_name(self) -> _ResultName:
        offset = self.start
        if len(self.token) < 2 or self.token[0] != "%" or "#" in self.token:
            raise self.expected("a name such as %x")
        name = self.advance()
        size = self.integer() if self.accept(":") else 1
        if not 0 < size <= _MOST_RESULTS:
            raise MLIRError(f"{name} cannot name {size} results", self.at(offset))
        return _ResultName(name, size, offset)

    def _name_results(self, op: Op, names: list[_ResultName], count: int) -> None:
        if count != len(op.results):
            message = f"{op.name} has {plural(len(op.results), 'result')} here, but the text names {count}"
            raise MLIRError(message, self.at(names[0].offset))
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
        if self.token == "(":
            self._bind(block, self.bracketed("(", self.typed_argument, ")"))
        self.expect(":")
        return block

    def _bind(self, block: Block, arguments: Sequence[Value]) -> None:
        for value in arguments:
            value.owner = block
            value.index = len(block.args)
            block.args.append(value)
            self.scopes.define(f"%{value.name}", value, value.written_at)
