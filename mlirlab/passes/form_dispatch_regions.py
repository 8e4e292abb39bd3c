"""Moves each group of ops that analysis/dispatches.py chose into a `flow.dispatch.workgroups`."""

from collections.abc import Iterator, Sequence

from mlirlab.analysis.dispatches import Group, computes_tensors, group_ops, is_copied, is_kernel, why_no_kernel
from mlirlab.dialects import flow, linalg, tensor
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.families.dims import UNTIED
from mlirlab.dialects.families.slices import Windowed
from mlirlab.dialects.iree_tensor_ext import (
    DispatchTensorLoad,
    DispatchTensorStore,
    DispatchTensorType,
    DispatchWorkgroupCountFromSlice,
)
from mlirlab.ir import (
    DEVICE_CODE,
    DYNAMIC,
    Block,
    DestinationStyle,
    Function,
    LoopLike,
    Op,
    OpaqueOp,
    Region,
    TensorType,
    Value,
    element_of,
    index,
    reads_contents,
    rewriter,
    shape_of,
)
from mlirlab.passes.canonicalize.sizes import shaped_like, size_from_maker
from mlirlab.passes.common.scopes import values_used_by
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Decline, Journal, erase_dead_ops, is_dead
from mlirlab.rewrite.builder import OperandField
from mlirlab.rewrite.constants import integer_of


@compiler_pass("form-dispatch-regions")
def form_dispatch_regions(module: ModuleOp, journal: Journal) -> None:
    """Makes a flow.dispatch.workgroups for each root op, with the fills, producers and consumers that share its tiles.

    Control flow, scalar arithmetic and reshapes stay on the host.
    """
    erase_dead_ops(module)
    blocks = list(_host_blocks(module))
    # Users go first, so that an op which only dispatches needed is dead by the time that it is reached.
    for block in reversed(blocks):
        position = {op: place for place, op in enumerate(block.ops)}
        for group in group_ops(block.ops):
            _form(group, sorted(group.ops, key=position.__getitem__), journal)
    for op in reversed([op for block in blocks for op in block.ops]):
        if is_dead(op):
            op.erase()
        elif isinstance(op, linalg.Fill) and is_copied(op) and op.inputs[0].type == element_of(op.result.type):
            _splat(op, journal)
        elif is_copied(op) and is_kernel(op):
            _form(Group(op, {op}), [op], journal)
        elif computes_tensors(op) and (reason := why_no_kernel(op)):
            journal.remark(op, reason)
    erase_dead_ops(module)


def _host_blocks(op: Op) -> Iterator[Block]:
    """Those that are not already inside a kernel."""
    if isinstance(op, flow.Dispatching | flow.Executable | linalg.Structured | OpaqueOp) or computes_tensors(op):
        return
    if isinstance(op, Function) and any(inner.has(DEVICE_CODE) for inner in _outside_dispatches(op)):
        return
    for block in (block for region in op.regions for block in region.blocks):
        yield block
        for inner in block:
            if inner.regions:
                yield from _host_blocks(inner)


def _outside_dispatches(op: Op) -> Iterator[Op]:
    for inner in (inner for region in op.regions for block in region.blocks for inner in block):
        if not isinstance(inner, flow.Dispatching):
            yield inner
            yield from _outside_dispatches(inner)


def _splat(fill: linalg.Fill, journal: Journal) -> None:
    build = Builder.before(fill)
    dims = [size for size in tensor.sizes_of(build, fill.inits[0]) if isinstance(size, Value)]
    journal.match(fill, "fill_to_splat", "A fill that no kernel absorbs needs no kernel of its own.")
    rewriter.replace(fill, [build(flow.TensorSplat, fill.inputs[0], dims, type=fill.result.type)])


def _form(group: Group, members: list[Op], journal: Journal) -> None:
    try:
        _Formation(group, members).replace_members()
    except Decline as decline:
        journal.remark(group.root, str(decline))
    else:
        others = ", ".join(op.name for op in members if op is not group.root)
        journal.match(group.root, "form_dispatch", f"One kernel, with {others}." if others else "A kernel of its own.")


class _Formation:
    """One dispatch in the making. The members stay as they are until it is complete."""

    def __init__(self, group: Group, members: list[Op]) -> None:
        self.root, self.members = group.root, members
        self.host = Builder.after(members[-1])
        self.ops: dict[Op, None] = {}  # the members and the copied ops, each after those that it uses
        self.captured: dict[Value, None] = {}
        for member in members:
            self._include(member)
        inside = {inner for op in members for inner in op.walk()}
        self.results = [result for op in members for result in op.results if not inside.issuperset(result.users)]
        self.sizes: dict[Value, list[tensor.Size]] = {}  # of each tensor that goes in or out, as the host knows them
        self.storage: dict[Value, Value] = {}  # the kernel's argument for each such tensor
        self.local: dict[Value, Value] = {}  # the kernel's own copy of each value

    def _include(self, op: Op) -> None:
        pending = [(op, iter(values_used_by(op)))]
        while pending:
            value = next(pending[-1][1], None)
            if value is None:
                self.ops[pending.pop()[0]] = None
            elif value.owner not in self.ops:
                if isinstance(value.owner, Op) and is_copied(value.owner):
                    pending.append((value.owner, iter(values_used_by(value.owner))))
                else:
                    self.captured[value] = None

    def replace_members(self) -> None:
        tensors = [value for value in self.captured if isinstance(value.type, TensorType)]
        for value in (*tensors, *self.results):
            type = value.type_as(TensorType)
            if not type.ranked:
                raise Decline(f"a dispatch cannot take or give {value.type}, which has no rank")
            self.sizes[value] = [self._size(self.host, value, axis) for axis in range(type.rank)]
        arguments = list(dict.fromkeys([*self.captured, *self._dims([*tensors, *self.results])]))
        ties = self._ties()
        workload = [tensor.size_value(self.host, size) for size in self._extents() or [1]]
        dispatch = self.host.op(
            flow.DispatchWorkgroups,
            workload,
            arguments,
            self._dims(tensors),
            self._dims(self.results),
            types=[result.type for result in self.results],
            tied_operands=[arguments.index(ties[result]) if result in ties else UNTIED for result in self.results],
            body=self._kernel(arguments, ties),
            workgroup_count=self.host.region([index] * len(workload), _count_placeholder, flow.Return),
        )
        dispatch.location = self.root.location
        for old, new in zip(self.results, dispatch.results):
            new.name = old.name if len(self.results) == 1 and "#" not in (old.name or "") else None
            old.replace_with(new)
        for member in reversed(self.members):
            member.erase()

    def _dims(self, tensors: Sequence[Value]) -> list[Value]:
        """The sizes that their types leave open. The others are plain numbers."""
        return [size for value in tensors for size in self.sizes[value] if isinstance(size, Value)]

    def _size(self, build: Builder, value: Value, axis: int) -> tensor.Size:
        """The host must allocate a result before the kernel runs, so its size cannot be read off the result."""
        if shape_of(value.type)[axis] != DYNAMIC or value.owner not in self.ops:
            return tensor.size_of(build, value, axis)
        while (earlier := shaped_like(value)) and earlier.type == value.type and earlier.owner in self.ops:
            value = earlier  # not by recursion: a chain of updates may be long
        first_new = len(build.built)
        size = size_from_maker(build, value, axis)
        if size is None:
            raise Decline(f"the shape of {value} is not known until it has been computed")
        for dim in build.built[first_new:]:
            if isinstance(dim, tensor.Dim) and dim.source.owner in self.ops:
                before, asked = build.at(dim.parent_block, dim), integer_of(dim.index)
                assert asked is not None, "size_from_maker asks for constant axes"
                found = tensor.size_value(before, self._size(before, dim.source, asked))
                dim.result.replace_with(found)
                size = found if size is dim.result else size
                dim.erase()
        return tensor.size_value(build, size)

    def _extents(self) -> list[tensor.Size]:
        """The root's parallel loops, which workgroups can share out."""
        root = self.root
        if isinstance(root, LoopLike):
            return []
        tiled = root.source if isinstance(root, tensor.InsertSlice) else root.results[0]
        return self.sizes.get(tiled) or [
            self._size(self.host, tiled, axis) for axis in range(len(shape_of(tiled.type)))
        ]

    def _ties(self) -> dict[Value, Value]:
        """A result that is an update of an operand takes over its storage."""
        ties: dict[Value, Value] = {}
        for result in self.results:
            op = result.defining_op
            if not isinstance(op, DestinationStyle | LoopLike):
                continue
            init = op.destination_of(result) if isinstance(op, DestinationStyle) else op.carried()[result.index].init
            is_update = init in self.captured and init.type == result.type and reads_contents(op, init)
            if is_update and init not in ties.values():
                ties[result] = init
        return ties

    def _kernel(self, arguments: list[Value], ties: dict[Value, Value]) -> Region:
        block = Block()
        for value in (*arguments, *(result for result in self.results if result not in ties)):
            if value in self.sizes:
                self.storage[value] = block.add_arg(
                    DispatchTensorType(self._access(value, ties), value.type_as(TensorType))
                )
            else:
                self.local[value] = block.add_arg(value.type)
        build = Builder(block, location=self.root.location)
        windows = {result: result.owner for result in ties if isinstance(result.owner, tensor.InsertSlice)}
        for op in self.ops:
            if isinstance(op, tensor.ExtractSlice) and op.source in self.captured:
                self.local[op.result] = build(DispatchTensorLoad, *self._window(op.source, op), type=op.result.type)
            elif op not in windows.values():
                self._load(build, values_used_by(op))
                build.clone(op, self.local)
        self._load(build, [insert.source for insert in windows.values()])
        # Every load comes before every store, so a tied operand is never read half-updated.
        for result in self.results:
            value = windows[result].source if result in windows else result
            place = self._window(ties.get(result, result), windows.get(result))
            build.op(DispatchTensorStore, self.local[value], *place)
        build.op(flow.Return)
        return Region([block])

    def _access(self, value: Value, ties: dict[Value, Value]) -> str:
        if value in self.results:
            return "writeonly"
        return "readwrite" if value in ties.values() else "readonly"

    def _load(self, build: Builder, values: Sequence[Value]) -> None:
        for value in values:
            if value not in self.local:
                self.local[value] = build(DispatchTensorLoad, *self._window(value), type=value.type)

    def _window(self, whole: Value, slice: Windowed | None = None) -> list[OperandField]:
        """The operands of a load or a store: for the window of a slicing op, or else for the whole tensor."""
        rank = len(self.sizes[whole])
        window = (slice.offsets, slice.sizes, slice.strides) if slice else ([0] * rank, self.sizes[whole], [1] * rank)
        return [self.storage[whole], *map(self._inside, (self._dims([whole]), *window))]

    def _inside(self, sizes: Sequence[tensor.Size]) -> list[tensor.Size]:
        return [self.local[size] if isinstance(size, Value) else size for size in sizes]


def _count_placeholder(build: Builder, *workload: Value) -> list[Value]:
    return build.op(DispatchWorkgroupCountFromSlice, workload).results
