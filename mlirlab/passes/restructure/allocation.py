"""Giving one op's result a buffer of its own, perhaps in another memory, ahead of bufferization."""

from dataclasses import replace as changed
from typing import NamedTuple

from mlirlab.dialects import bufferization, linalg, memref, tensor
from mlirlab.ir import DYNAMIC, Attribute, Op, TensorType, Value, rewriter
from mlirlab.passes.one_shot_bufferize.destinations import pad_to_insert
from mlirlab.rewrite import Builder, Decline, replace


class Allocation(NamedTuple):
    memory_space: Attribute | None
    allocates: type[Op]  # memref.alloc or memref.alloca
    copies: type[Op]  # materialize_in_destination, memref.copy or linalg.copy
    frees: bool

    def new_buffer(self, build: Builder, like: Value) -> Value:
        type = like.type_as(TensorType)
        sizes = [tensor.size_of(build, like, axis) for axis, size in enumerate(type.shape) if size == DYNAMIC]
        buffer_type = changed(bufferization.buffer_type(type), memory_space=self.memory_space)
        buffer = build(self.allocates, [tensor.size_value(build, size) for size in sizes], type=buffer_type)
        if self.frees and self.allocates is memref.Alloc:
            build.at(build.block, build.block.terminator).op(memref.Dealloc, buffer)
        return buffer

    def copy(self, build: Builder, source: Value, buffer: Value) -> None:
        if self.copies is linalg.Copy:
            build.op(linalg.Copy, [_for_reading(build, source)], [buffer])
        elif self.copies is memref.Copy:
            build.op(memref.Copy, _for_reading(build, source), buffer)
        else:
            build.op(self.copies, source, buffer, writable=True)


def _for_reading(build: Builder, value: Value) -> Value:
    return build(bufferization.ToBuffer, value, read_only=True) if isinstance(value.type, TensorType) else value


def _as_tensor(build: Builder, buffer: Value) -> Value:
    return build(bufferization.ToTensor, buffer, restrict=True, writable=True)


def allocate_pad(op: tensor.Pad, how: Allocation) -> tuple[Value, list[Op]]:
    """A buffer full of padding, into which the source is copied. Returns it, and the new ops."""
    build = Builder.before(op)
    pad_to_insert.rewrite(op, build)
    insert = build.built.pop()
    assert isinstance(insert, tensor.InsertSlice) and isinstance(insert.dest.owner, linalg.Structured)
    filling = insert.dest.owner
    buffer = how.new_buffer(build, filling.inits[0])
    _onto_buffers(build, filling, buffer)
    how.copy(build, insert.source, build(memref.SubView, buffer, insert.offsets, insert.sizes, insert.strides))
    replace(op, [_as_tensor(build, buffer)])
    insert.erase()
    filling.erase()
    return buffer, [made for made in build.built if made.block]


def allocate_output(op: linalg.Structured, how: Allocation, only_destination: bool) -> tuple[Value, list[Op]]:
    """A buffer that starts as the op's output, and that the op then writes. Returns it, and the new ops."""
    if len(op.results) != 1:
        raise Decline("it must have one output, which is a tensor")
    build, (init,) = Builder.before(op), op.inits
    buffer = how.new_buffer(build, init)
    if op.reads_position(len(op.inputs)):
        how.copy(build, init, buffer)
    if only_destination:
        op.update(inits=[_as_tensor(build, buffer)])
    else:
        _onto_buffers(build, op, buffer)
        replace(op, [_as_tensor(build, buffer)])
    return buffer, build.built


def _onto_buffers(build: Builder, op: linalg.Structured, output: Value) -> None:
    inputs = [_for_reading(build, value) for value in op.inputs]
    copy = build.clone(op)
    copy.update(inputs=inputs, inits=[output])
    rewriter.keep_results(copy, ())
