"""`bufferization.dealloc` as comparisons of addresses. Those whose outcome is plain from the text are left out."""

from collections.abc import Iterable

from mlirlab.analysis.buffer_flow import viewed
from mlirlab.dialects import arith, bufferization, memref, scf
from mlirlab.dialects.memref.allocation import Allocating
from mlirlab.ir import Function, Region, Value, i1, index
from mlirlab.rewrite import Builder, integer_of, pattern

Truth = bool | Value


def address_of(build: Builder, buffer: Value) -> Value:
    return build(memref.ExtractAlignedPointerAsIndex, buffer, type=index)


@pattern
def lower_dealloc(op: bufferization.Dealloc, build: Builder) -> list[Value]:
    """A buffer is freed if it is owned, is not retained, and has not just been freed under another name."""
    owned = [flag if (known := integer_of(flag)) is None else bool(known) for flag in op.conditions]

    def is_owned(buffer: Value, among: int) -> Truth:
        pairs = zip(op.buffers[:among], owned)
        return _any(build, (_both(build, flag, _same(build, buffer, other)) for other, flag in pairs))

    ownerships = [is_owned(kept, len(owned)) for kept in op.retained]
    verdicts = []
    for position, buffer in enumerate(op.buffers):
        stays = _any(build, [is_owned(buffer, position), *(_same(build, buffer, kept) for kept in op.retained)])
        verdicts.append(_both(build, owned[position], _not(build, stays)))
    for buffer, goes in zip(op.buffers, verdicts):
        _free_if(build, goes, buffer)
    return [arith.constant(build, flag, i1) if isinstance(flag, bool) else flag for flag in ownerships]


def _free_if(build: Builder, condition: Truth, buffer: Value) -> None:
    if isinstance(condition, Value):
        body = build.region([], lambda inside: inside.op(memref.Dealloc, buffer).results, scf.Yield)
        build.op(scf.If, condition, types=[], then_region=body, else_region=Region())
    elif condition:
        build.op(memref.Dealloc, buffer)


def _same(build: Builder, first: Value, second: Value) -> Truth:
    one, other = viewed(first), viewed(second)
    if one is other:
        return True
    if any(isinstance(each.owner, Allocating) for each in (one, other)) and _is_fixed(one) and _is_fixed(other):
        return False
    return build(arith.CmpI, address_of(build, first), address_of(build, second), predicate="eq")


def _is_fixed(buffer: Value) -> bool:
    """Whether it cannot be another name for an allocation of this function."""
    function = buffer.parent_block.parent
    is_parameter = isinstance(function, Function) and buffer.owner is function.body.entry
    return is_parameter or isinstance(buffer.owner, Allocating | memref.GetGlobal)


def _both(build: Builder, first: Truth, second: Truth) -> Truth:
    if isinstance(first, bool):
        return first and second
    if isinstance(second, bool):
        return second and first
    return build(arith.AndI, first, second)


def _any(build: Builder, truths: Iterable[Truth]) -> Truth:
    total: Truth = False
    for truth in truths:
        if truth is True:
            return True
        if isinstance(truth, Value):
            total = build(arith.OrI, total, truth) if isinstance(total, Value) else truth
    return total


def _not(build: Builder, truth: Truth) -> Truth:
    return not truth if isinstance(truth, bool) else build(arith.XOrI, truth, arith.constant(build, True, i1))
