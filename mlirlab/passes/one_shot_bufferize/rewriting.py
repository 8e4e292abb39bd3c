"""Has each op on tensors build its form on memrefs, as the analysis has decided, and retypes the control flow."""

from collections.abc import Iterable, Sequence

from mlirlab.dialects import arith, bufferization, memref, scf, tensor, vector
from mlirlab.dialects.bufferization import buffer_type
from mlirlab.dialects.families.loops import CarryingLoop
from mlirlab.dialects.memref.layouts import any_layout
from mlirlab.dialects.tensor.slices import subview
from mlirlab.ir import (
    CONSTANT,
    TERMINATOR,
    WRITES,
    Block,
    CallLike,
    Function,
    FunctionType,
    MemRefType,
    Op,
    Region,
    RegionBranch,
    Type,
    Value,
    exits_of,
    rewriter,
)
from mlirlab.passes.one_shot_bufferize.analysis import Analysis
from mlirlab.passes.one_shot_bufferize.buffers import (
    Buffers,
    OpBuffers,
    allocate_like,
    builder_for,
    copy_of,
    is_last_use,
)
from mlirlab.passes.one_shot_bufferize.roles import (
    BORDERS,
    Role,
    alternatives,
    blocks_in_order,
    exits,
    has_plain_branches,
    is_choice,
    is_plain,
    is_tensor,
    reads,
    tensor_positions,
)
from mlirlab.rewrite import Bufferizable, Journal
from mlirlab.runtime.footprints import ViewLike

_UNREMARKABLE = CONSTANT | TERMINATOR
_BORDERS = (CallLike, *BORDERS)


def _any_buffer_type(type: Type) -> Type:
    return any_layout(buffer_type(type)) if is_plain(type) else type


def _returned_type(type: Type) -> Type:
    return buffer_type(type) if is_plain(type) else type


class Rewriter:
    """Ops that are valid on both kinds change in place. An old tensor is then known only by its entry in `buffers`."""

    def __init__(self, analysis: Analysis, journal: Journal) -> None:
        self.analysis, self.roles, self.journal = analysis, analysis.roles, journal
        self.buffers = Buffers(journal)

    def rewrite(self, region: Region) -> None:
        if len(region.blocks) > 1 and has_plain_branches(region):
            for block in region.blocks[1:]:
                self._retype_as_row_major(block.args)
        for op in [op for block in blocks_in_order(region) for op in block.ops]:
            role, uses_tensors = self.roles[op], tensor_positions([*op.operands, *op.results])
            if role is Role.YIELD:
                continue
            if role is Role.FOREIGN or not (uses_tensors or self._passes_tensors_on(op)):
                self._foreign(op)
                continue
            self.journal.match(op, "bufferize", "Works on memrefs in place of tensors.")
            if role is Role.HANDOVER:
                self._handover(op)
            else:
                self._bufferize(op)

    def _passes_tensors_on(self, op: Op) -> bool:
        """From one of its regions to another, though none goes in or comes out."""
        return isinstance(op, RegionBranch) and any(tensor_positions(edge.passed) for edge in op.edges())

    def _bufferize(self, op: Op) -> None:
        match op:
            case CarryingLoop():
                self._for(op)
            case scf.Forall():
                self._forall(op)
            case vector.Mask():
                self._mask(op)
            case _ if is_choice(op):
                self._choice(op)
            case RegionBranch():
                self._any_control_flow(op)
            case CallLike():
                self._swap_operands(op, [self._parameter_type(value.type) for value in op.operands])
                self._retype_as_row_major(op.results)
            case tensor.InsertSlice() if op in self.analysis.idle:
                self._replace(op, [self.buffers[op.dest]])
            case bufferization.ToTensor():
                is_ours = is_last_use(op, op.source)
                self._replace(op, [op.source if is_ours else copy_of(builder_for(op), op.source)])
            case bufferization.ToBuffer():
                buffer = self.buffers[op.source] if op.read_only else copy_of(builder_for(op), self.buffers[op.source])
                self._replace(op, [self.buffers.conformed(op, buffer, op.result.type)])
            case Bufferizable():
                self._ask(op)

    def _parameter_type(self, type: Type) -> Type:
        return _returned_type(type) if self.roles.takes_row_major else _any_buffer_type(type)

    # The steps that all ops are made of.

    def _operand(self, op: Op, position: int) -> Value:
        """The buffer of an operand: a new one, if the analysis found that it must be."""
        value, reason = op.operands[position], self.analysis.copies.get((op, position))
        buffer = self.buffers[value]
        if reason is None:
            return buffer
        if buffer.type_as(MemRefType).ranked and (value in self.analysis.undefined or not reads(op, position)):
            return allocate_like(builder_for(op), buffer)
        self.journal.remark(op, f"it copies {value if value.name else f'operand {position}'}, because {reason}")
        return copy_of(builder_for(op), buffer)

    def _swap_operands(self, op: Op, types: Sequence[Type] = ()) -> None:
        """With `types`, each buffer is made to have the type at its position."""
        buffers = {position: self._operand(op, position) for position in tensor_positions(op.operands)}
        for position, buffer in buffers.items():
            wanted = types[position] if types else None
            if isinstance(wanted, MemRefType):
                buffer = self.buffers.conformed(op, buffer, wanted)
            op.set_operand(position, buffer)

    def _retype(self, values: Sequence[Value], types: Iterable[Type]) -> None:
        """Put memrefs in place of the tensors among some results or block arguments."""
        for old, type in zip(list(values), types):
            if is_plain(old.type):
                self.buffers[old] = rewriter.supersede(old, type)

    def _retype_as_row_major(self, values: Sequence[Value]) -> None:
        self._retype(values, [_returned_type(value.type) for value in values])

    def _drop(self, owner: Op | Block, buffers: dict[int, Value]) -> None:
        """Take tensors out of an op's results or a block's arguments. They lie in these buffers, by position."""
        values = owner.args if isinstance(owner, Block) else owner.results
        for position, buffer in buffers.items():
            self.buffers[values[position]] = buffer
        kept = set(range(len(values))) - buffers.keys()
        if isinstance(owner, Block):
            rewriter.keep_arguments(owner, kept)
        else:
            rewriter.keep_results(owner, kept)

    def _replace(self, op: Op, values: Sequence[Value]) -> None:
        for result, value in zip(op.results, values):
            if is_tensor(result):
                self.buffers[result] = value
            else:
                value.name = value.name or result.name
                result.replace_with(value)
        op.erase()

    def _regions(self, op: Op) -> None:
        for region in op.regions:
            self.rewrite(region)

    # Ops that compute.

    def _ask(self, op: Bufferizable) -> None:
        written = {position: self._operand(op, position) for position in op.written_positions()}
        self._regions(op)
        built = op.bufferize(OpBuffers(op, self.buffers, list(written.values())))
        if built is None:
            self._keep(op, written)
            return
        values = [built] if isinstance(built, Value) else list(built)
        self._require_sound(op, values, list(written.values()))
        self._replace(op, values)

    def _keep(self, op: Op, written: dict[int, Value]) -> None:
        for position in tensor_positions(op.operands):
            op.set_operand(position, written.get(position) or self.buffers[op.operands[position]])
        self._drop(op, dict(enumerate(written.values())))
        if tensor_positions(op.results) or (written and not op.own_effects() & WRITES):
            hint = "define bufferize, or give it destinations and an own_effects that says WRITES on memrefs"
            raise op.error("it is Bufferizable, but cannot stay as it is on memrefs", hint=hint)

    def _require_sound(self, op: Op, values: Sequence[Value], destinations: Sequence[Value]) -> None:
        """A result that lies elsewhere than the analysis took it to would be overwritten unnoticed."""
        are_values = len(values) == len(op.results) and all(isinstance(value, Value) for value in values)
        op.require(are_values, "its bufferize must return a value for each result")
        if destinations:
            op.require(list(values) == list(destinations), "its bufferize must return build.destinations")
        elif not isinstance(op, ViewLike):
            borrowed = {self.buffers[op.operands[position]] for position in tensor_positions(op.operands)}
            op.require(borrowed.isdisjoint(values), "its bufferize returns an operand's buffer, so it must be ViewLike")

    # Control flow.

    def _mask(self, op: vector.Mask) -> None:
        self._regions(op)
        self._drop(op, {0: self.buffers[op.body.yielded[0]]})
        op.body.entry.terminator.update(values=())

    def _choice(self, op: Op) -> None:
        self._regions(op)
        types = [result.type for result in op.results]
        for position in tensor_positions(op.results):
            found = {self.buffers[values[position]].type for values in alternatives(op)}
            types[position] = found.pop() if len(found) == 1 else _any_buffer_type(types[position])
        if isinstance(op, arith.Select):
            self._swap_operands(op, [op.condition.type, *types, *types])
        for end in exits(op):
            self._swap_operands(end, types)
        self._retype(op.results, types)

    def _for(self, op: CarryingLoop) -> None:
        """What stays in one buffer need not be carried around the loop. The rest may be in any buffer next time."""
        end, tensors = op.body.entry.terminator, tensor_positions(op.inits)
        self._swap_operands(op)
        staying = {k: op.inits[k] for k in tensors if op.iter_args[k] in self.analysis.stationary}
        moving = [k for k in tensors if k not in staying]
        carried = [k for k in range(len(op.inits)) if k not in staying]
        inits = list(op.inits)
        for k in moving:
            if (type := inits[k].type_as(MemRefType)).layout:
                inits[k] = memref.cast(builder_for(op), inits[k], any_layout(type))
        op.update(inits=[inits[k] for k in carried])
        self._drop(op, staying)
        self._drop(op.body.entry, {1 + k: buffer for k, buffer in staying.items()})
        for values in (op.results, op.iter_args):
            self._retype(values, [init.type for init in op.inits])
        self._regions(op)
        for k in moving:
            end.set_operand(k, self.buffers.conformed(end, self._operand(end, k), inits[k].type_as(MemRefType)))
        end.update(values=[end.operands[k] for k in carried])

    def _any_control_flow(self, op: Op) -> None:
        self._handover(op)
        self._retype_as_row_major(op.results)
        for region in (region for region in op.regions if region.blocks):
            self._retype_as_row_major(region.args)
            self.rewrite(region)
            for end in exits_of(region):
                self._handover(end)

    def _forall(self, op: scf.Forall) -> None:
        self._swap_operands(op)
        self._drop(op, dict(enumerate(op.inits)))
        self._drop(op.body.entry, dict(enumerate(op.inits, len(op.upper))))
        op.update(inits=())
        self._regions(op)
        inserts = [inner for inner in op.body.entry.terminator.walk() if isinstance(inner, tensor.ParallelInsertSlice)]
        # All sources are read before any output is written.
        sources = {insert: self._operand(insert, 0) for insert in inserts if insert not in self.analysis.idle}
        for insert, source in sources.items():
            build = builder_for(insert)
            build.op(memref.Copy, source, subview(build, self.buffers[insert.dest], insert, insert.source.type))
        for insert in inserts:
            insert.erase()

    def _handover(self, op: Op) -> None:
        self._swap_operands(op, [_returned_type(value.type) for value in op.operands])

    def _foreign(self, op: Op) -> None:
        if isinstance(op, Function) and op in self.roles.functions:
            inputs = tuple(map(self._parameter_type, op.function_type.inputs))
            op.update(function_type=FunctionType(inputs, tuple(map(_returned_type, op.function_type.results))))
            self._retype([] if op.is_external else op.body.args, inputs)
        if any(map(is_tensor, (*op.operands, *op.results))) and not (isinstance(op, _BORDERS) or op.has(_UNREMARKABLE)):
            self.journal.remark(op, "it has no form on memrefs, so it stays on tensors")
        tensors = {value: self.buffers.as_tensor(op, value) for value in dict.fromkeys(op.operands)}
        for position, value in enumerate(op.operands):
            if tensors[value] is not value:
                op.set_operand(position, tensors[value])
        self._regions(op)
