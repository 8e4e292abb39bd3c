"""How a kernel gets at its buffers, its push constants and its place in the grid."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError, plural
from mlirlab.dialects.families.dims import dimmed_types_text, parse_dims, require_dims, shape_with
from mlirlab.dialects.families.workgroups import CountQuery, IdQuery, SizeQuery
from mlirlab.dialects.hal.dialect import hal
from mlirlab.dialects.hal.windows import Windows, strides_of, why_no_window
from mlirlab.dialects.iree_tensor_ext import DispatchTensorType
from mlirlab.ir import (
    DEVICE_CODE,
    ISOLATED,
    READS,
    USES_RUN,
    AnyAttr,
    Array,
    Attribute,
    DialectAttr,
    Evaluator,
    IndexInt,
    IndexType,
    Int32,
    MemRefType,
    Operands,
    OptionalOperand,
    Result,
    ScalarType,
    TensorType,
    Type,
    scalar_of,
)
from mlirlab.ir.attributes import quote
from mlirlab.ir.types import row_major_strides
from mlirlab.rewrite import constant_of
from mlirlab.runtime.arguments import Mismatch, as_buffer, to_runtime
from mlirlab.runtime.interfaces import FetchesBinding
from mlirlab.runtime.launch import KernelInputs
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.random_inputs import random_value
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer, Upgradable

_FLAG_BITS = {"ReadOnly": 1, "Indirect": 2}
_ROOM_FOR_UNKNOWN = 2**20  # bytes, for an offset or a size that only a run would tell
_KERNEL = """
    func.func @kernel() {
      %scale = hal.interface.constant.load layout(<constants = 1, bindings = [<storage_buffer>]>) ordinal(0) : i32
      %out = hal.interface.binding.subspan layout(<constants = 1, bindings = [<storage_buffer>]>) binding(0)
          : memref<4xi32>
      %id = hal.interface.workgroup.id[0] : index
      memref.store %scale, %out[%id] : memref<4xi32>
      return
    }
    func.func @main() { return }  // From Python: module.kernel(array, grid=4, constants=[7])
""".replace("[<storage_buffer>]", "[#hal.pipeline.binding<storage_buffer>]")


@dataclass(frozen=True, repr=False)
class BindingType(Type):
    """What Python passes for a binding: an array of any shape, since the kernel may see only a part of it."""

    seen_as: DispatchTensorType | MemRefType
    least_size: int = 0  # in elements, if the kernel needs more than an array of that type

    def __str__(self) -> str:
        return str(self.seen_as)


@to_runtime.register
def _binding(type: BindingType, value: object, run: Run) -> Array:
    return as_buffer(value, scalar_of(type.seen_as.element), run)


@random_value.register
def _random(type: BindingType, rng: np.random.Generator) -> object:
    if type.least_size:
        return random_value(TensorType((type.least_size,), type.seen_as.element), rng)
    return random_value(type.seen_as, rng)


def _parse_clauses(parser: Parser, readers: Mapping[str, tuple[str, Callable[[], object]]], state: OpState) -> None:
    """`word(value)` in any order, which has changed between releases."""
    while parser.token in readers:
        field, read = readers[parser.advance()]
        parser.expect("(")
        state.fields[field] = read()
        parser.expect(")")


def _print_clauses(printer: Printer, **clauses: object) -> None:
    printer.words(*(f"{word}({text})" for word, text in clauses.items() if text is not None))


def parse_short(parser: Parser, name: str) -> Attribute:
    """An attribute that may be written without its name."""
    if parser.token[:1] == "#":
        return parser.attribute()
    body = parser.enclosed("<")[1:-1] if parser.token == "<" else parser.word()
    return DialectAttr(name, " ".join(parser.attributes.expand(body).split()))


def _parse_flags(parser: Parser) -> int:
    words = parser.string() if parser.token[:1] == '"' else parser.word()
    return sum(_FLAG_BITS.get(word.strip(), 0) for word in words.split("|"))


@hal.op("interface.binding.subspan", USES_RUN | DEVICE_CODE)
class InterfaceBindingSubspan(FetchesBinding, CustomSyntax):
    """One of the kernel's buffers, from a byte offset on. Python passes the buffers in the order of their bindings."""

    example = _KERNEL
    ir_names = {"ordinal": "binding"}
    byte_offset: OptionalOperand[IndexType]
    dynamic_dims: Operands[IndexType]
    ordinal: IndexInt
    layout: AnyAttr | None = None
    set: IndexInt | None = None
    descriptor_type: AnyAttr | None = None
    alignment: IndexInt | None = None
    descriptor_flags: Int32 | None = None
    result: Result

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        readers = {
            "layout": ("layout", lambda: parse_short(parser, "#hal.pipeline.layout")),
            "set": ("set", parser.integer),
            "binding": ("ordinal", parser.integer),
            "type": ("descriptor_type", lambda: parse_short(parser, "#hal.descriptor_type")),
            "alignment": ("alignment", parser.integer),
            "offset": ("byte_offset", parser.operand),
            "flags": ("descriptor_flags", lambda: _parse_flags(parser)),
        }
        _parse_clauses(parser, readers, state)
        state.attributes.update(parser.dictionary())
        parser.expect(":")
        state.types = [parser.type()]
        state.fields["dynamic_dims"] = parse_dims(parser, state.types[0])

    def print(self, printer: Printer) -> None:
        flags = "|".join(word for word, bit in _FLAG_BITS.items() if (self.descriptor_flags or 0) & bit)
        _print_clauses(
            printer,
            layout=self.layout,
            set=self.set,
            binding=self.ordinal,
            type=self._descriptor_word,
            alignment=self.alignment,
            offset=self.byte_offset and printer.value(self.byte_offset),
            flags=None if self.descriptor_flags is None else quote(flags or "None"),
        )
        printer.words(printer.dictionary(self, self.schema.fields), ":")
        printer.words(dimmed_types_text(printer, self.results, self.dynamic_dims))

    @property
    def _descriptor_word(self) -> str | None:
        if isinstance(self.descriptor_type, DialectAttr):
            return self.descriptor_type.body
        return "storage_buffer" if self.descriptor_type else None

    def binding_key(self) -> tuple[int, int]:
        return self.set or 0, self.ordinal

    def binding_type(self) -> Type:
        type = self.result.type
        if self.refusal() or not isinstance(type, DispatchTensorType | MemRefType):
            return type
        kernel = next(op for op in self.ancestors() if op.has(ISOLATED))
        key = self.binding_key()
        views = (op for op in kernel.walk() if isinstance(op, InterfaceBindingSubspan) and op.binding_key() == key)
        end = max(view._end() for view in views if not view.refusal())
        size = math.ceil(end / type.dtype.itemsize)
        return BindingType(type) if size == math.prod(type.shape) else BindingType(type, size)

    def _end(self) -> int:
        """How many bytes of its buffer this needs."""
        type = self.result.type
        offset = 0 if self.byte_offset is None else constant_of(self.byte_offset)
        start = _ROOM_FOR_UNKNOWN if offset is None else int(offset)
        dims = [int(size) for size in map(constant_of, self.dynamic_dims) if size is not None]
        if len(dims) < len(self.dynamic_dims):
            return start + _ROOM_FOR_UNKNOWN
        shape = shape_with(type, dims)
        strides = strides_of(type, shape) if isinstance(type, MemRefType) else row_major_strides(shape)
        last = sum((int(size) - 1) * int(stride) for size, stride in zip(shape, strides))
        return start + (last + 1) * type.dtype.itemsize

    def verify(self) -> None:
        require_dims(self, self.results, self.dynamic_dims)

    def refusal(self) -> str | None:
        return why_no_window(self.result.type)

    def semantics(self) -> Evaluator:
        type, key = self.result.type, self.binding_key()
        kernel = next(op for op in self.ancestors() if op.has(ISOLATED))
        is_only_view = sum(isinstance(op, FetchesBinding) and op.binding_key() == key for op in kernel.walk()) == 1
        is_read_only = bool((self.descriptor_flags or 0) & _FLAG_BITS["ReadOnly"])

        def subspan(run: Run, offset: int | None, dims: Sequence[int]) -> Array | MemRef:
            bindings = run.state(KernelInputs).bindings
            self.require(key in bindings, f"its kernel was not given binding {key[1]}")
            buffer, shape, offset = bindings[key], shape_with(type, dims), offset or 0
            if is_only_view and not offset and buffer.ndim == len(shape) > 1 and buffer.shape[1:] != shape[1:]:
                raise MLIRError(f"it sees the shape {list(shape)}, but binding {key[1]} has {list(buffer.shape)}")
            return run.state(Windows).open(self, buffer, int(offset), shape, is_read_only)

        return subspan


@hal.op("interface.constant.load", READS | USES_RUN | DEVICE_CODE)
class InterfaceConstantLoad(CustomSyntax, Upgradable):
    """One of the kernel's push constants, which Python passes as `constants`."""

    example = _KERNEL
    ordinal: IndexInt
    layout: AnyAttr | None = None
    alignment: IndexInt | None = None
    values: AnyAttr | None = None
    result: Result[ScalarType]

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        if parser.accept("["):
            state.fields["ordinal"] = parser.integer()
            parser.expect("]")
        readers = {
            "layout": ("layout", lambda: parse_short(parser, "#hal.pipeline.layout")),
            "ordinal": ("ordinal", parser.integer),
            "alignment": ("alignment", parser.integer),
            "values": ("values", parser.attribute),
        }
        _parse_clauses(parser, readers, state)
        state.attributes.update(parser.dictionary())
        parser.expect(":")
        state.types = [parser.type()]

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.rename("index", "ordinal")

    def print(self, printer: Printer) -> None:
        if self.layout is None:
            printer.write(f"[{self.ordinal}]")
        else:
            _print_clauses(printer, layout=self.layout, ordinal=self.ordinal)
        values = None if self.values is None else printer.attribute_text(self.values)
        _print_clauses(printer, alignment=self.alignment, values=values)
        printer.words(printer.dictionary(self, self.schema.fields), f": {self.result.type}")

    def semantics(self) -> Evaluator:
        type = self.result.type

        def load(run: Run) -> RuntimeValue:
            constants = run.state(KernelInputs).constants
            if not 0 <= self.ordinal < len(constants):
                given = plural(len(constants), "constant")
                raise CannotRun(f"it reads constant {self.ordinal}, but got {given}", hint="pass constants=[...]")
            try:
                return to_runtime(type, constants[self.ordinal], run)
            except Mismatch:
                raise MLIRError(f"constant {self.ordinal} is {type}, but got {constants[self.ordinal]!r}") from None

        return load


_QUERY = "%x = $OP[0] : index"


@hal.op("interface.workgroup.id")
class InterfaceWorkgroupID(IdQuery):
    """Which workgroup this is, along one dimension of `grid`."""

    example = _QUERY


@hal.op("interface.workgroup.count")
class InterfaceWorkgroupCount(CountQuery):
    """The size of one dimension of `grid`."""

    example = _QUERY


@hal.op("interface.workgroup.size")
class InterfaceWorkgroupSize(SizeQuery):
    """How much of the workload one workgroup takes along a dimension."""

    example = _QUERY
