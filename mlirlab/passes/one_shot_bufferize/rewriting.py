"""Swaps each op on tensors for its twin on memrefs, as the analysis has decided."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from mlirlab.dialects import arith, bufferization, func, linalg, memref, tensor, vector
from mlirlab.dialects.bufferization import buffer_type
from mlirlab.dialects.memref.layouts import Layout, any_layout
from mlirlab.dialects.memref.reshapes import is_collapsible
from mlirlab.dialects.memref.views import subview_type
from mlirlab.ir import CONSTANT, TERMINATOR, FunctionType, Op, Region, Value, index
from mlirlab.passes.common.edits import keep_only
from mlirlab.passes.one_shot_bufferize.analysis import Analysis
from mlirlab.passes.one_shot_bufferize.buffers import Buffers, allocate, allocate_like, builder_for, copy_of
from mlirlab.passes.one_shot_bufferize.roles import (
    Role,
    alternatives,
    blocks_in_order,
    destinations,
    exits,
    has_plain_branches,
    is_plain,
    is_tensor,
    reads,
    tensor_positions,
)
from mlirlab.rewrite import Builder, Journal

_TWINS: dict[type[Op], type[Op]] = {tensor.Extract: memref.Load, tensor.Dim: memref.Dim, tensor.Rank: memref.Rank}
_UNREMARKABLE = CONSTANT | TERMINATOR
_BORDERS = (func.Call, bufferization.ToTensor, bufferization.ToBuffer)


def _parameter_type(type: Any) -> Any:
    return any_layout(buffer_type(type)) if is_plain(type) else type


def _returned_type(type: Any) -> Any:
    return buffer_type(type) if is_plain(type) else type


def _subview(build: Builder, whole: Value, op: Any, part: Value) -> Value:
    window = op.offsets, op.sizes, op.strides
    view = build(memref.SubView, whole, *window, type=subview_type(whole.type, *window, op.kept_dims(part.type)))
    view.name = "subview"
    return view


class Rewriter:
    """Ops that are valid on both kinds change in place. An old tensor is then known only by its entry in `buffers`."""

    def __init__(self, analysis: Analysis, journal: Journal) -> None:
        self.analysis, self.roles, self.journal = analysis, analysis.roles, journal
        self.buffers = Buffers(journal)

    def rewrite(self, region: Region) -> None:
        if len(region.blocks) > 1 and has_plain_branches(region):
            for block in region.blocks[1:]:
                self._retype(block.args, map(_returned_type, [arg.type for arg in block.args]))
        for op in [op for block in blocks_in_order(region) for op in block.ops]:
            role, uses_tensors = self.roles[op], tensor_positions([*op.operands, *op.results])
            if role is Role.YIELD:
                continue
            if role is Role.FOREIGN or not uses_tensors:
                self._foreign(op)
            else:
                self.journal.match(op, f"bufferize_{role.name.lower()}", "Works on memrefs in place of tensors.")
                getattr(self, f"_{role.name.lower()}")(op)

    # The steps that all ops are made of.

    def _operand(self, op: Op, position: int) -> Value:
        """The buffer of an operand: a new one, if the analysis found that it must be."""
        value, reason = op.operands[position], self.analysis.copies.get((op, position))
        buffer = self.buffers[value]
        if reason is None:
            return buffer
        if buffer.type.ranked and (value in self.analysis.undefined or not reads(op, position)):
            return allocate_like(builder_for(op), buffer)
        self.journal.remark(op, f"it copies {value if value.name else f'operand {position}'}, because {reason}")
        return copy_of(builder_for(op), buffer)

    def _swap_operands(self, op: Op, types: Sequence[Any] = ()) -> None:
        """With `types`, each buffer is made to have the type at its position."""
        for position, buffer in [(k, self._operand(op, k)) for k in tensor_positions(op.operands)]:
            op.set_operand(position, self.buffers.conformed(op, buffer, types[position]) if types else buffer)

    def _retype(self, values: list[Value], types: Iterable[Any]) -> None:
        """Put memrefs in place of the tensors in a list of results or block arguments."""
        for old, type in zip(list(values), types):
            if is_plain(old.type):
                values[old.index] = self.buffers[old] = Value(type, old.owner, old.index, old.name)

    def _drop(self, values: list[Value], buffers: dict[int, Value]) -> None:
        """Take tensors out of a list of results or block arguments. They lie in these buffers, by position."""
        for position, buffer in buffers.items():
            self.buffers[values[position]] = buffer
        keep_only(values, set(range(len(values))) - buffers.keys())

    def _finish(self, op: Op, *buffers: Value) -> None:
        for result, buffer in zip(op.results, buffers):
            self.buffers[result] = buffer
        op.erase()

    def _regions(self, op: Op) -> None:
        for region in op.regions:
            self.rewrite(region)

    # A method for each `Role`, found by its name.

    def _new(self, op: Any) -> None:
        if isinstance(op, func.Call):
            self._swap_operands(op, [_parameter_type(value.type) for value in op.operands])
            self._retype(op.results, [_returned_type(result.type) for result in op.results])
        elif op.result in self.analysis.undefined:
            self._finish(op, allocate(builder_for(op), op.sizes, op.result.type))
        else:
            self.journal.remark(op, f"it copies {op.source}, because the program asks for that")
            self._finish(op, copy_of(builder_for(op), self.buffers[op.source]))

    def _view(self, op: Any) -> None:
        build, source, result = builder_for(op), self.buffers[op.source], op.result.type
        match op:
            case tensor.ExtractSlice():
                view = _subview(build, source, op, op.result)
            case tensor.Cast() if source.type.ranked and result.ranked:
                view = memref.cast(build, source, replace(source.type, shape=result.shape))
            case tensor.Cast():
                view = memref.cast(build, source, any_layout(buffer_type(result)))
            case tensor.ExpandShape():
                view = build(memref.ExpandShape, source, op.output_shape, reassociation=op.reassociation)
                view.type = view.owner.type_with(result.shape)
            case tensor.CollapseShape():
                if source.type.layout and not is_collapsible(Layout.of_type(source.type), op.reassociation, True):
                    source = self.buffers.conformed(op, source, buffer_type(source.type))
                view = build(memref.CollapseShape, source, reassociation=op.reassociation)
                view = memref.cast(build, view, replace(view.type, shape=result.shape))
            case _:
                source, shape = (self._row_major(op, operand) for operand in op.operands)
                view = build(memref.Reshape, source, shape, type=buffer_type(result))
        self._finish(op, view)

    def _row_major(self, op: Op, value: Value) -> Value:
        return self.buffers.conformed(op, self.buffers[value], buffer_type(value.type))

    def _read(self, op: Any) -> None:
        if isinstance(op, vector.Gather):  # its offsets count through the whole tensor in row-major order
            op.set_operand(0, self._row_major(op, op.base))
            return
        self._swap_operands(op)
        if type(op) in _TWINS:
            twin = builder_for(op)(_TWINS[type(op)], *(getattr(op, field.name) for field in op.schema.operands))
            twin.name = op.result.name
            op.result.replace_with(twin)
        if not isinstance(op, vector.TransferRead):
            op.erase()

    def _write(self, op: Any) -> None:
        if op in self.analysis.idle:
            self._finish(op, self.buffers[op.dest])
            return
        build, positions = builder_for(op), destinations(op)
        self._swap_operands(op)
        written = [op.operands[position] for position in positions]
        match op:
            case linalg.Structured() | linalg.Softmax() | vector.TransferWrite():
                self._regions(op)
                self._drop(op.results, dict(enumerate(written)))
                return
            case tensor.Insert():
                build.op(memref.Store, op.scalar, op.dest, op.indices)
            case tensor.InsertSlice():
                build.op(memref.Copy, op.source, _subview(build, op.dest, op, op.source))
            case _ if op.source is not op.dest:
                build.op(memref.Copy, op.source, op.dest)
        self._finish(op, *written)

    def _choice(self, op: Any) -> None:
        self._regions(op)
        if isinstance(op, vector.Mask):
            self._drop(op.results, {0: self.buffers[op.body.yielded[0]]})
            op.body.entry.last.update(values=())
            return
        types = [result.type for result in op.results]
        for position in tensor_positions(op.results):
            found = {self.buffers[values[position]].type for values in alternatives(op)}
            types[position] = found.pop() if len(found) == 1 else _parameter_type(types[position])
        if isinstance(op, arith.Select):
            self._swap_operands(op, [op.condition.type, *types, *types])
        for end in exits(op):
            self._swap_operands(end, types)
        self._retype(op.results, types)

    def _for(self, op: Any) -> None:
        """What stays in one buffer need not be carried around the loop. The rest may be in any buffer next time."""
        end, tensors = op.body.entry.last, tensor_positions(op.inits)
        self._swap_operands(op)
        staying = {k: op.inits[k] for k in tensors if op.iter_args[k] in self.analysis.stationary}
        carried = [k for k in range(len(op.inits)) if k not in staying]
        inits = list(op.inits)
        for k in carried:
            if k in tensors and inits[k].type.layout:
                inits[k] = memref.cast(builder_for(op), inits[k], any_layout(inits[k].type))
        op.update(inits=[inits[k] for k in carried])
        self._drop(op.results, staying)
        self._drop(op.body.args, {1 + k: buffer for k, buffer in staying.items()})
        self._retype(op.results, op.infer())
        self._retype(op.body.args, [index, *op.infer()])
        self._regions(op)
        for k in set(carried).intersection(tensors):
            end.set_operand(k, self.buffers.conformed(end, self._operand(end, k), inits[k].type))
        end.update(values=[end.operands[k] for k in carried])

    def _while(self, op: Any) -> None:
        self._handover(op)
        for values in (op.before.args, op.after.args, op.results):
            self._retype(values, [_returned_type(value.type) for value in values])
        for region in op.regions:
            self.rewrite(region)
            self._handover(region.entry.last)

    def _forall(self, op: Any) -> None:
        self._swap_operands(op)
        self._drop(op.results, dict(enumerate(op.inits)))
        self._drop(op.body.args, dict(enumerate(op.inits, len(op.upper))))
        op.update(inits=())
        self._regions(op)
        inserts = op.body.entry.last.body.entry.ops
        # All sources are read before any output is written.
        sources = {insert: self._operand(insert, 0) for insert in inserts if insert not in self.analysis.idle}
        for insert, source in sources.items():
            build = builder_for(insert)
            build.op(memref.Copy, source, _subview(build, self.buffers[insert.dest], insert, source))
        for insert in inserts:
            insert.erase()

    def _handover(self, op: Op) -> None:
        self._swap_operands(op, [_returned_type(value.type) for value in op.operands])

    def _foreign(self, op: Any) -> None:
        if op in self.roles.functions:
            inputs, results = op.function_type.inputs, op.function_type.results
            op.function_type = FunctionType(tuple(map(_parameter_type, inputs)), tuple(map(_returned_type, results)))
            self._retype(op.body.args if op.body.blocks else [], op.function_type.inputs)
        if any(map(is_tensor, (*op.operands, *op.results))) and not (isinstance(op, _BORDERS) or op.has(_UNREMARKABLE)):
            self.journal.remark(op, "it has no form on memrefs, so it stays on tensors")
        tensors = {value: self.buffers.as_tensor(op, value) for value in dict.fromkeys(op.operands)}
        for position, value in enumerate(op.operands):
            op.set_operand(position, tensors[value])
        self._regions(op)
