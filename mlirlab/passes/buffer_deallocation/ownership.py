"""Places the deallocations. A block never frees what it only borrows from around it, or from its caller."""

from collections.abc import Sequence

from mlirlab.analysis.buffer_flow import BufferFlow, buffers_among
from mlirlab.dialects import arith, bufferization, memref, scf
from mlirlab.ir import ALLOCATES, Block, BranchLike, CallLike, Function, Op, Region, Value, i1, rewriter
from mlirlab.passes.buffer_deallocation.branches import branch_for_each_edge, pass_as_arguments
from mlirlab.passes.buffer_deallocation.lowering import address_of
from mlirlab.passes.common.edits import rebuilt
from mlirlab.rewrite import Builder, Journal, integer_of

Owned = dict[Value, Value | None]
"""Buffers that may be one and the same, each with the i1 that says whether it is ours. None says that it surely is."""

_PASSES_BUFFERS = (scf.For, scf.While, scf.If, scf.IndexSwitch, scf.ExecuteRegion)


class Ownership:
    def __init__(self, module: Op, journal: Journal) -> None:
        self.module, self.journal = module, journal
        flow = BufferFlow(module)
        made = [(op, result) for op in module.walk() for result in buffers_among(op.results)]
        allocated = {result for op, result in made if isinstance(op, memref.Alloc)} - flow.given_away
        # Globals, stack buffers and those that the program frees itself: a call that may return one owns nothing.
        foreign = flow.downstream(result for _, result in made if flow.is_source(result) and result not in allocated)
        returned = {result for op, result in made if isinstance(op, CallLike)} - foreign - flow.given_away
        self.new_buffers = allocated | returned
        self.tracked = flow.downstream(self.new_buffers)

    def free_all(self) -> None:
        for function in [op for op in self.module.walk() if isinstance(op, Function)]:
            self._region(function.body, takes_flags=False, yields_flags=False)

    def _region(self, region: Region, takes_flags: bool, yields_flags: bool) -> None:
        if len(region.blocks) > 1:
            pass_as_arguments(region, self.tracked)
        for block in list(region.blocks):
            arguments = buffers_among(block.args) if takes_flags or block is not region.entry else []
            owned: Owned = {buffer: rewriter.add_argument(block, i1, "owned") for buffer in arguments}
            self._block(block, owned, yields_flags)

    def _block(self, block: Block, arguments: Owned, yields_flags: bool) -> None:
        groups = [group for group in [arguments, *map(self._owned_results, block.ops)] if group]
        if not groups and not yields_flags and not block.successors:
            return
        order = {op: position for position, op in enumerate(block)}
        last_users = [_last_user(block, group, order) for group in groups]
        until_the_end: Owned = {}
        for group, last in zip(groups, last_users):
            if last is block.last:
                until_the_end |= group
            else:
                self._free(Builder.after(last) if last else Builder.before(block.ops[0]), group, ())
        end = block.terminator
        if isinstance(end, BranchLike):
            for branch in branch_for_each_edge(end):
                flags = self._free(Builder.before(branch), until_the_end, buffers_among(branch.operands))
                branch.set_successor_operands([[*branch.operands, *flags]])
        elif until_the_end or yields_flags:
            flags = self._free(Builder.before(end), until_the_end, buffers_among(end.operands))
            if yields_flags and isinstance(end, scf.Yield | scf.Condition):
                end.update(values=[*end.values, *flags])

    def _owned_results(self, op: Op) -> Owned:
        """Deals with the op's regions too."""
        if isinstance(op, _PASSES_BUFFERS) and self._passes_tracked_buffers(op):
            return self._with_flags(op)
        for region in op.regions:
            self._region(region, takes_flags=False, yields_flags=False)
        new = [result for result in op.results if result in self.new_buffers]
        return {result: _is_new(result, op) for result in new}

    def _passes_tracked_buffers(self, op: Op) -> bool:
        arguments = [argument for region in op.regions if region.blocks for argument in region.args]
        return not self.tracked.isdisjoint([*op.results, *arguments])

    def _with_flags(self, op: Op) -> Owned:
        """After its other values, the op passes on an i1 for each buffer. What a loop starts with is only lent."""
        count, flags = len(op.results), [i1 for _ in buffers_among(op.results)]
        new = rebuilt(op, [*(result.type for result in op.results), *flags])
        if isinstance(new, scf.For | scf.While):
            lent = arith.constant(Builder.before(new), False, i1)
            new.update(inits=[*new.inits, *(lent for _ in buffers_among(new.inits))])
        self.tracked.update(result for old, result in zip(op.results, new.results) if old in self.tracked)
        rewriter.replace(op, new.results[:count])
        for region in new.regions:
            self._region(region, takes_flags=True, yields_flags=True)
        return dict(zip(buffers_among(new.results), new.results[count:]))

    def _free(self, build: Builder, owned: Owned, retained: Sequence[Value]) -> Sequence[Value]:
        """Free all that is not retained, and return for each retained buffer whether it is ours to pass on."""
        dropped = [buffer for buffer in owned if buffer not in retained]
        if len(dropped) == 1 and owned[dropped[0]] is None and not retained:
            self._note(build.op(memref.Dealloc, *dropped))
            return []
        flags = {buffer: flag or arith.constant(build, True, i1) for buffer, flag in owned.items()}
        if not dropped:
            return [flags.get(buffer) or arith.constant(build, False, i1) for buffer in retained]
        op = build.op(bufferization.Dealloc, dropped, [flags[buffer] for buffer in dropped], retained)
        self._note(op)
        inherited = zip(retained, op.results)  # a buffer that is dropped under one name may live on under another
        return [build(arith.OrI, flags[buffer], flag) if buffer in flags else flag for buffer, flag in inherited]

    def _note(self, op: Op) -> None:
        self.journal.match(op, "free_after_last_use", "The block that owns a buffer frees it.")


def _is_new(result: Value, maker: Op) -> Value | None:
    """A function may return a buffer that it was given."""
    given = buffers_among(maker.operands)
    if not given:
        return None
    build = Builder.after(maker)
    flag, address = arith.constant(build, True, i1), address_of(build, result)
    for buffer in given:
        differs = build(arith.CmpI, address, address_of(build, buffer), predicate="ne")
        flag = differs if integer_of(flag) else build(arith.AndI, flag, differs)
    return flag


def _last_user(block: Block, owned: Owned, order: dict[Op, int]) -> Op | None:
    """The last op of the block that needs one of these buffers, under any name, or that says who owns it."""
    users = {value.defining_op for value in (*owned, *owned.values()) if value}
    aliases = list(owned)
    for buffer in aliases:  # the list grows meanwhile
        for user in map(block.ancestor_of, buffer.users):
            if user and user not in users:
                users.add(user)
                aliases += [] if user.has(ALLOCATES) else buffers_among(user.results)
    return max(filter(None, users), key=order.__getitem__, default=None)
