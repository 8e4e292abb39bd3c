"""The memref that stands for each tensor, and the few ways in which new ones are made."""

import re
from collections.abc import Sequence
from itertools import count

from mlirlab.analysis.buffer_flow import buffers_among, viewed
from mlirlab.dialects import arith, bufferization, memref, scf, tensor, vector
from mlirlab.dialects.memref.layouts import Layout, any_layout
from mlirlab.dialects.memref.reshapes import BufferRegrouping
from mlirlab.dialects.memref.views import Viewing
from mlirlab.ir import (
    SYMBOL_TABLE,
    TERMINATOR,
    MemRefType,
    Op,
    ShapedType,
    SymbolRef,
    TensorType,
    Type,
    Value,
    rewriter,
)
from mlirlab.ir.attributes import Attribute
from mlirlab.ir.symbols import symbols_in
from mlirlab.rewrite import BufferBuilder, Builder, Journal


def builder_for(op: Op) -> Builder:
    """Builds before the op, or before the op around it where that one may hold nothing else."""
    return Builder.before(op.parent_op if isinstance(op.parent, vector.Mask | scf.InParallel) else op)


def allocate_like(build: Builder, buffer: Value) -> Value:
    sizes = [size for size in tensor.sizes_of(build, buffer) if isinstance(size, Value)]
    return allocate(build, sizes, buffer.type_as(MemRefType))


def allocate(build: Builder, sizes: Sequence[Value], like: ShapedType) -> Value:
    buffer = build(memref.Alloc, sizes, type=bufferization.buffer_type(like))
    buffer.name = "alloc"
    return buffer


def copy_of(build: Builder, buffer: Value) -> Value:
    if not buffer.type_as(MemRefType).ranked:
        return build(bufferization.Clone, buffer, type=buffer.type)
    copy = allocate_like(build, buffer)
    build.op(memref.Copy, buffer, copy)
    return copy


def is_last_use(op: Op, buffer: Value) -> bool:
    """Whether it is a buffer of the op's own block, or a view of one, which no later op can reach by any name."""
    buffer = viewed(buffer)
    block, names, later = op.parent_block, [buffer], op.next
    if not isinstance(buffer.owner, memref.Alloc) or buffer.block is not block:
        return False
    for name in names:  # the list grows meanwhile
        for user in name.users:
            if isinstance(user, Viewing | BufferRegrouping | memref.Cast):
                names.append(user.result)
            elif _may_keep(user, name):
                return False
    users = {block.ancestor_of(user) for name in names for user in name.users}
    while later and later not in users:
        later = later.next
    return later is None


def _may_keep(user: Op, buffer: Value) -> bool:
    is_stored = isinstance(user, memref.Store) and user.value is buffer
    return is_stored or user.has(TERMINATOR) or bool(buffers_among(user.results))


class Buffers:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.replaced: dict[Value, Value] = {}  # for the tensors that are gone
        self._borrowed: dict[Value, Value] = {}  # for those that stay
        self._globals: dict[tuple[Op, Attribute], SymbolRef] = {}
        self._symbols: dict[Op, set[str]] = {}
        self._numbers = count()

    def __getitem__(self, value: Value) -> Value:
        if value not in self.replaced and value not in self._borrowed:
            self._borrowed[value] = self._borrow(value)
        return self.replaced.get(value) or self._borrowed[value]

    def __setitem__(self, value: Value, buffer: Value) -> None:
        self.replaced[value] = buffer

    def _borrow(self, value: Value) -> Value:
        owner, type = value.owner, bufferization.buffer_type(value.type_as(TensorType))
        anchor = owner.next if isinstance(owner, Op) else value.parent_block.first
        while isinstance(anchor, bufferization.ToBuffer):
            anchor = anchor.next
        build = Builder(value.parent_block, anchor, (value.defining_op or value.parent_block.parent_op).location)
        if isinstance(owner, arith.Constant) and (table := _nearest_symbol_table(owner)):
            return build(memref.GetGlobal, variable=self._global(table, owner.value, type), type=type)
        return build(bufferization.ToBuffer, value, read_only=True)

    def _global(self, table: Op, contents: Attribute, type: MemRefType) -> SymbolRef:
        if (table, contents) not in self._globals:
            if table not in self._symbols:
                self._symbols[table] = set(symbols_in(table))
            shape = "x".join(map(str, (*type.shape, type.element)))
            name = stem = "__constant_" + re.sub(r"[<>]", "", shape)
            while name in self._symbols[table]:
                name = f"{stem}_{next(self._numbers)}"
            self._symbols[table].add(name)
            block = table.regions[0].entry
            fields = {
                "sym_name": name,
                "sym_visibility": "private",
                "type": type,
                "initial_value": contents,
                "constant": True,
            }
            rewriter.insert(memref.Global(fields, location=table.location), block, before=block.first)
            self._globals[table, contents] = SymbolRef.to(name)
        return self._globals[table, contents]

    def as_tensor(self, user: Op, value: Value) -> Value:
        if value not in self.replaced:
            return value
        return builder_for(user)(bufferization.ToTensor, self.replaced[value], restrict=True, type=value.type)

    def conformed(self, user: Op, buffer: Value, type: MemRefType) -> Value:
        """`buffer` as a memref of this type: cast if its layout is sure to fit, and otherwise copied."""
        build, found = builder_for(user), buffer.type_as(MemRefType)
        if type.ranked and type not in (found, any_layout(type)) and not _is_row_major(found):
            self.journal.remark(user, "it copies a view, because it needs the elements in row-major order with no gaps")
            buffer = copy_of(build, buffer)
        return memref.cast(build, buffer, type)


class OpBuffers(BufferBuilder):
    """What one op is given to bufferize itself with."""

    def __init__(self, op: Op, buffers: Buffers, destinations: Sequence[Value]) -> None:
        place = builder_for(op)
        super().__init__(place.block, place.anchor, place.location)
        self._op, self._buffers, self.destinations = op, buffers, destinations

    def buffer(self, tensor: Value) -> Value:
        return self._buffers[tensor]

    def row_major(self, tensor: Value) -> Value:
        type = bufferization.buffer_type(tensor.type_as(TensorType))
        return self._buffers.conformed(self._op, self.buffer(tensor), type)

    def allocate(self, like: Type, dynamic_sizes: Sequence[Value] = ()) -> Value:
        if not isinstance(like, ShapedType):
            raise self._op.error(f"a buffer is allocated for a tensor type, not for {like}")
        return allocate(self, dynamic_sizes, like)

    def copy_of(self, tensor: Value, why: str) -> Value:
        self._buffers.journal.remark(self._op, f"it copies {tensor}, because {why}")
        return copy_of(self, self.buffer(tensor))


def _is_row_major(type: MemRefType) -> bool:
    return type.layout is None or (type.is_static and Layout.of_type(type) == Layout.packed(type.shape))


def _nearest_symbol_table(op: Op) -> Op | None:
    return next((ancestor for ancestor in op.ancestors() if ancestor.has(SYMBOL_TABLE)), None)
