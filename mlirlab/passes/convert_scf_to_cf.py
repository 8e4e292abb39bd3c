"""From loops and conditionals, which nest, to blocks and branches, which are flat."""

from collections.abc import Sequence
from typing import Any

from mlirlab.dialects import arith, cf, scf
from mlirlab.ir import MANY_BLOCKS, Block, DenseElements, Op, OpaqueOp, Region, Value, VectorType, i64
from mlirlab.ir.bits import from_integers
from mlirlab.passes.common.loops import loop_nest
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Builder, Decline, Journal, apply_patterns, constant_of, pattern, replace

_FLATTENED = (scf.For, scf.While, scf.If, scf.IndexSwitch, scf.ExecuteRegion)


@compiler_pass("convert-scf-to-cf")
def convert_scf_to_cf(module: Op, journal: Journal) -> None:
    """Turns loops and conditionals into blocks and branches. Values that a loop carries become block arguments."""
    apply_patterns(module, [parallel_to_for, forall_to_for], journal)
    for op in module.walk():
        if op.has(MANY_BLOCKS) and not isinstance(op, OpaqueOp):
            for region in op.regions:
                _Flattener(region, journal).flatten()
    for op in module.walk():
        if isinstance(op, _FLATTENED) and not isinstance(op.parent, _FLATTENED):
            journal.remark(op, f"it stays, because the region of the {op.parent.name} around it must be one block")


@pattern
def parallel_to_for(op: scf.Parallel, build: Builder) -> Sequence[Value]:
    """scf.parallel -> a nest of scf.for that carries the reductions"""

    def iteration(inside: Builder, indices: list[Value], totals: Sequence[Value]) -> list[Value]:
        terms = zip(op.body.entry.last.combiners, totals, inside.inline(op.body, indices))
        return [inside.inline(combiner, [total, term])[0] for combiner, total, term in terms]

    return loop_nest(build, list(zip(op.lower, op.upper, op.step)), iteration, op.inits)


@pattern
def forall_to_for(op: scf.Forall, build: Builder) -> Sequence[Value]:
    """scf.forall -> a nest of scf.for"""
    if op.inits:
        raise Decline("its iterations share tensors: run one-shot-bufferize first")
    return loop_nest(build, list(zip(op.lower, op.upper, op.step)), lambda b, indices, _: b.inline(op.body, indices))


class _Flattener:
    """Lays the blocks of a region out again, in order. `current` is the block that the next op joins."""

    def __init__(self, region: Region, journal: Journal) -> None:
        self.region, self.journal = region, journal

    def flatten(self) -> None:
        blocks, self.region.blocks = self.region.blocks, []
        for block in blocks:
            self._flatten(block)

    def _start(self, block: Block) -> None:
        block.name = block.name if block.region is self.region else None  # two regions may have used one name
        self.current = self.region.append(block)

    def _flatten(self, block: Block) -> Op:
        """Returns the block's terminator, which is now that of `current`."""
        self._start(block)
        ops = block.ops
        for op in ops:
            block.remove(op)
        for op in ops:
            if isinstance(op, _FLATTENED):
                self._lower(op)
            else:
                self.current.insert(op)
        return self.current.last

    def _lower(self, op: Any) -> None:
        self.journal.match(op, f"{op.name.removeprefix('scf.')}_to_branches", "Becomes blocks and branches.")
        build = Builder(self.current, location=op.location)
        lower: Any = {scf.For: self._for, scf.While: self._while}.get(type(op), self._choice)
        after, results = lower(op, build)
        for region in op.regions:
            region.blocks = []
        replace(op, results)
        self._start(after)

    def _redirect(self, end: Op) -> Builder:
        """Erase a terminator, and return a builder for what is to take its place."""
        build = Builder(end.block, location=end.location)
        end.erase()
        return build

    def _for(self, op: scf.For, build: Builder) -> tuple[Block, Sequence[Value]]:
        body, header, after = op.body.entry, Block(), Block()
        for arg in body.args:  # they belong to the test, which every iteration passes through
            arg.owner = header
        header.args, body.args = body.args, []
        variable, *carried = header.args
        build.op(cf.Branch, [op.lower, *op.inits], target=header)
        self._start(header)
        test = build.at(header)
        go_on = test(arith.CmpI, variable, op.upper, predicate="ult" if op.unsignedCmp else "slt")
        test.op(cf.CondBranch, go_on, if_true=body, if_false=after)
        end = self._flatten(body)
        latch, step = self._redirect(end), op.step
        if step.type.width < 64 and constant_of(step) != 1:  # a narrow counter must not wrap around past its bound
            step = latch(arith.MinUI, step, latch(arith.SubI, op.upper, variable))
        latch.op(cf.Branch, [latch(arith.AddI, variable, step), *end.operands], target=header)
        return after, carried

    def _while(self, op: scf.While, build: Builder) -> tuple[Block, Sequence[Value]]:
        before, body, after = op.before.entry, op.after.entry, Block()
        build.op(cf.Branch, op.inits, target=before)
        test = self._flatten(before)
        condition, *forwarded = test.operands
        self._redirect(test).op(cf.CondBranch, condition, forwarded, if_true=body, if_false=after)
        end = self._flatten(body)
        self._redirect(end).op(cf.Branch, end.operands, target=before)
        return after, forwarded

    def _choice(self, op: Any, build: Builder) -> tuple[Block, Sequence[Value]]:
        after = Block(result.type for result in op.results)
        first, *others = (region.entry if region.blocks else after for region in op.regions)
        if isinstance(op, scf.If):
            build.op(cf.CondBranch, op.condition, if_true=first, if_false=others[0])
        elif others:
            cases = DenseElements(VectorType((len(others),), i64), from_integers(op.cases, i64))
            flag, no_values = build(arith.IndexCast, op.selector, type=i64), [0] * len(others)
            build.op(cf.Switch, flag, default=first, targets=others, case_values=cases, case_operand_segments=no_values)
        else:
            build.op(cf.Branch, target=first)
        for block in [block for region in op.regions for block in region.blocks]:
            end = self._flatten(block)
            if isinstance(end, scf.Yield):
                self._redirect(end).op(cf.Branch, end.operands, target=after)
        return after, after.args
