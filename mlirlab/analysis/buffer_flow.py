"""Where buffers go: through views, loops, branches and calls, and to the ops that take charge of freeing them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from mlirlab.dialects import bufferization, func, memref
from mlirlab.dialects.builtin import UnrealizedConversionCast
from mlirlab.ir import (
    ALLOCATES,
    PURE,
    TERMINATOR,
    CallLike,
    Function,
    MemRefType,
    Op,
    RegionBranch,
    Value,
    exits_of,
    successor_operands,
)

_TAKES_CHARGE = (
    memref.Dealloc,
    memref.Realloc,
    bufferization.Dealloc,
    memref.ExtractAlignedPointerAsIndex,
    UnrealizedConversionCast,
    func.CallIndirect,
)
"""These free a buffer, or hand it to code that cannot be followed."""

_Graph = dict[Value, list[Value]]


def buffers_among(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if isinstance(value.type, MemRefType)]


def viewed(buffer: Value) -> Value:
    """What it is a view of, or itself."""
    while (view := buffer.defining_op) and view.has(PURE) and not view.regions:
        sources = buffers_among(view.operands)
        if len(sources) != 1:
            break
        buffer = sources[0]
    return buffer


class BufferFlow:
    """A graph with an edge from each memref to those that may be the same buffer, one step later."""

    def __init__(self, root: Op) -> None:
        self._later: _Graph = defaultdict(list)
        self._earlier: _Graph = defaultdict(list)
        ops = list(root.walk())
        for source, target in (edge for op in ops for edge in _edges(op)):
            if isinstance(source.type, MemRefType):
                self._later[source].append(target)
                self._earlier[target].append(source)
        self.given_away = _reached(self._earlier, (value for op in ops for value in self._given_to(op)))
        """The memrefs that the program may free itself, or put out of our sight."""

    def downstream(self, buffers: Iterable[Value]) -> set[Value]:
        """These memrefs, and all that they may become."""
        return _reached(self._later, buffers)

    def is_source(self, buffer: Value) -> bool:
        """Whether no other memref leads to it."""
        return not self._earlier.get(buffer)

    def is_passed_on(self, buffer: Value) -> bool:
        """Whether a yield, a branch or a return may carry it out of its block."""
        return any(user.has(TERMINATOR) for alias in self.downstream([buffer]) for user in alias.users)

    def _given_to(self, op: Op) -> list[Value]:
        if isinstance(op, memref.Store):
            return buffers_among([op.value])
        if isinstance(op, memref.View):  # it has an address of its own, by which its buffer cannot be recognised
            return [op.source] if self.is_passed_on(op.result) else []
        is_lost = op.has(TERMINATOR) and not op.successors and not isinstance(op.parent, RegionBranch | Function)
        return buffers_among(op.operands) if is_lost or isinstance(op, _TAKES_CHARGE) else []


def _edges(op: Op) -> Iterator[tuple[Value, Value]]:
    if isinstance(op, CallLike):
        if not op.target.is_external:
            yield from zip(op.arguments, op.target.body.args)
            yield from (pair for end in exits_of(op.target.body) for pair in zip(end.operands, op.results))
    elif isinstance(op, RegionBranch):
        yield from (pair for edge in op.edges() for pair in zip(edge.passed, edge.received))
    elif op.successors:
        for position, block in enumerate(op.successors):
            yield from zip(successor_operands(op, position), block.args)
    elif not op.has(ALLOCATES):
        yield from ((operand, result) for result in buffers_among(op.results) for operand in op.operands)


def _reached(graph: _Graph, starts: Iterable[Value]) -> set[Value]:
    seen = set(starts)
    pending = list(seen)
    while pending:
        new: Sequence[Value] = [value for value in graph.get(pending.pop(), ()) if value not in seen]
        seen.update(new)
        pending += new
    return seen
