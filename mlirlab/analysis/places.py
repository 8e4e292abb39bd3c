"""Follows where each array of a run lies within the array that it came from, its *root*.

A memref knows its buffer, so every view of one is found by that. A tensor is followed through the IR: a slice of a
slice of an argument is still a part of that argument, and so is the tensor that replaces it.
"""

import math
import weakref
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlirlab.dialects.flow.dispatches import Launching
from mlirlab.ir import (
    TERMINATOR,
    Array,
    BranchLike,
    CallLike,
    DestinationStyle,
    Function,
    LoopLike,
    Op,
    RegionBranch,
    TensorType,
    Value,
)
from mlirlab.ir.types import row_major_strides
from mlirlab.runtime.footprints import Footprint, OperandValues, ViewLike
from mlirlab.runtime.interfaces import FetchesBinding, ImportsArgument
from mlirlab.runtime.launch import KernelInputs, parameters
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.reaching import Reached, reached
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue

ProgramId = tuple[int, ...]
_NOWHERE = -1  # the position of what lies in a root's buffer, but between its elements


@dataclass(eq=False)
class Root:
    name: str
    shape: tuple[int, ...]
    number: int  # they count up as the run meets them, so the function's arguments come first
    is_argument: bool  # of the function or of a dispatch
    dispatch: int | None = None  # which one sees it, from 1
    makers: set[ProgramId] = field(default_factory=set)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_private(self) -> bool:
        """Whether programs each make one of their own, so that they share nothing in it."""
        return not self.is_argument and len(self.makers) > 1

    @cached_property
    def positions(self) -> Array:
        """The row-major position of each element."""
        return np.arange(self.size, dtype=np.int32 if self.size < 2**31 else np.int64).reshape(self.shape)


class Place(NamedTuple):
    """`positions` is laid out as the value is, but holds each element's position in the root."""

    root: Root
    positions: Array | MemRef
    is_read_only: bool = False


class Places:
    """Call `before` and `after` around each op that runs. `names` says what to call the values."""

    def __init__(self, function: Function, names: Mapping[Value, str]) -> None:
        self._function, self._names = function, names
        self._tensors: dict[Value, Place] = {}
        self._buffers: dict[int, tuple[weakref.ref[Array], Root, Array]] = {}  # by id; with each address's position
        self._roots: dict[Hashable, Root] = {}
        self._dispatches: dict[Op, int] = {}
        self._hosts: dict[Value, tuple[Value, int]] = {}  # for a kernel's argument: what it stands for, and where
        self._calls: list[Op] = []
        self._accessed: set[Root] = set()
        self._bindings = {parameter.binding: parameter.name for parameter in parameters(function)}

    def enter(self, run: Run, passed: Sequence[object], values: Sequence[RuntimeValue]) -> None:
        """Takes what Python passed to the function, and what its arguments hold."""
        for argument, array, held in zip(self._function.body.args, passed, values):
            if isinstance(held, MemRef | np.ndarray):
                self.of(run, argument, held)
            elif isinstance(array, np.ndarray):  # it is a pointer
                root = self._root(run, argument, array.shape)
                self._tensors[argument] = Place(root, root.positions.reshape(-1))

    def knows(self, tensor: Value) -> bool:
        """Whether it is a part of an argument, or of an array that an op has accessed. Others are just values."""
        place = self._tensors.get(tensor)
        if place is None:
            return isinstance(tensor.owner, ImportsArgument)
        return place.root.is_argument or place.root in self._accessed

    def reach(self, footprint: Footprint, given: OperandValues) -> tuple[Root, Reached]:
        """The positions that a footprint names."""
        array = footprint.array
        is_pointer = footprint.buffer is not None
        place = self._tensors[array] if is_pointer else self.of(given.run, array, given.held[array])
        found = reached(footprint, place.positions)
        self._accessed.add(place.root)
        if found.elements.min(initial=0) == _NOWHERE:
            found = found._replace(elements=found.elements[found.elements != _NOWHERE])
        return place.root, found

    def of(self, run: Run, value: Value, held: RuntimeValue) -> Place:
        if isinstance(held, MemRef):
            return self._of_memref(run, value, held)
        shape = held.shape if isinstance(held, np.ndarray) else ()
        place = self._tensors.get(value)
        if place and isinstance(place.positions, np.ndarray) and place.positions.size == math.prod(shape):
            place = place._replace(positions=place.positions.reshape(shape))
        else:
            root = self._root(run, value, shape)
            place = Place(root, root.positions)
        self._tensors[value] = place
        return place

    # Into and out of ops.

    def before(self, op: Op, given: OperandValues) -> None:
        for region in op.regions:
            self._forget(region.args if region.blocks else ())
        if isinstance(op, Launching) and op.kernel:
            number = self._dispatches.setdefault(op, len(self._dispatches) + 1)
            self._forget(op.kernel.args)
            self._hosts.update((argument, (host, number)) for argument, host in zip(op.kernel.args, op.bound))
        elif isinstance(op, CallLike) and not op.target.is_external:
            self._calls.append(op)
            self._pass(op.arguments, op.target.body.args, given)
        elif isinstance(op, RegionBranch):
            for edge in op.edges():
                if edge.source is None:
                    self._pass(edge.passed, edge.received, given)
        elif isinstance(op, LoopLike):
            for init, argument, _ in op.carried():
                self._pass([init], [argument], given)
        elif isinstance(op, DestinationStyle):
            self._copy_read_only_destinations(op, given)

    def after(self, op: Op, given: OperandValues, results: Sequence[RuntimeValue]) -> None:
        if op.has(TERMINATOR):
            self._leave(op)
        elif isinstance(op, CallLike) and not op.target.is_external:
            self._calls.pop()
        elif isinstance(op, ViewLike):
            self._note_view(op, given, results[0])
        elif isinstance(op, DestinationStyle):
            self._pass(list(map(op.destination_of, op.results)), op.results, given)
        elif isinstance(op, FetchesBinding):
            self._note_binding(op, given.run, results[0])
        elif not isinstance(op, RegionBranch) and not _hands_on_results(op):
            self._forget(op.results)
        for value, held in zip(op.results, results):
            if isinstance(held, MemRef):  # so that a new buffer is named after the op that makes it
                self._of_memref(given.run, value, held)

    def branch(self, op: BranchLike, taken: int) -> None:
        self._pass(op.successor_operands(taken), op.successors[taken].args)

    def _leave(self, terminator: Op) -> None:
        owner = terminator.parent
        if isinstance(owner, RegionBranch):
            edges = [edge for edge in owner.edges() if edge.source and terminator.block in edge.source.blocks]
            pairs = [pair for edge in edges for pair in zip(edge.passed, edge.received)]
            pairs = [(passed, received) for passed, received in pairs if passed in terminator.operands]
            self._pass([passed for passed, _ in pairs], [received for _, received in pairs])
        elif isinstance(owner, Function) and self._calls:
            self._pass(terminator.operands, self._calls[-1].results)
        elif owner and _hands_on_results(owner):
            self._pass(terminator.operands, owner.results)

    def _pass(self, sources: Sequence[Value], targets: Sequence[Value], given: OperandValues | None = None) -> None:
        """All at once, since a loop may swap its values."""
        for source in sources:
            if given and source in given.held and isinstance(source.type, TensorType):
                self.of(given.run, source, given.held[source])
        for target, place in zip(targets, [self._tensors.get(source) for source in sources]):
            if place:
                self._tensors[target] = place
            else:
                self._forget([target])

    def _forget(self, values: Sequence[Value]) -> None:
        for value in values:
            self._tensors.pop(value, None)

    def _copy_read_only_destinations(self, op: DestinationStyle, given: OperandValues) -> None:
        for result in op.results:
            destination = op.destination_of(result)
            if destination in self._tensors and self._tensors[destination].is_read_only:
                root = self._root(given.run, result, given.shape(destination))
                self._tensors[destination] = Place(root, root.positions)

    def _note_view(self, op: ViewLike, given: OperandValues, result: RuntimeValue) -> None:
        source = op.operands[0]
        whole = self.of(given.run, source, given.held[source])
        positions = reached(Footprint(source, op.viewed_box(given)), whole.positions).elements
        if isinstance(result, MemRef):
            self._note_buffer(result, whole.root, positions)
        else:
            self._tensors[op.results[0]] = Place(whole.root, positions, whole.is_read_only or op.is_read_only())

    # Roots and buffers.

    def _root(self, run: Run, value: Value, shape: tuple[int, ...]) -> Root:
        """What an op makes each time that it runs is drawn as one array."""
        host, dispatch = self._hosts.get(value, (value, None))
        is_passed = dispatch is not None or value in self._function.body.args
        is_argument = is_passed or isinstance(value.owner, ImportsArgument | FetchesBinding)
        new = Root(self._names.get(host, "%?"), shape, len(self._roots), is_argument, dispatch)
        root = self._roots.setdefault((host, dispatch, shape), new)
        root.makers.add(tuple(map(int, run.program_id)))
        return root

    def _of_memref(self, run: Run, value: Value, memref: MemRef) -> Place:
        known = self._buffers.get(id(memref.buffer))
        if known is None or known[0]() is not memref.buffer:
            shape = memref.as_scalars().shape if memref.fits else (memref.buffer.size,)
            root = self._root(run, value, shape)
            known = self._note_buffer(memref, root, root.positions)
        _, root, positions = known
        scalars = memref.as_scalars()
        return Place(root, MemRef(positions, scalars.offset, scalars.shape, scalars.strides))

    def _note_buffer(self, memref: MemRef, root: Root, positions: Array) -> tuple[weakref.ref[Array], Root, Array]:
        scalars = memref.as_scalars()
        by_address = positions.reshape(-1)
        if memref.fits and not _fills_buffer_in_order(scalars):
            by_address = np.full(len(scalars.buffer), _NOWHERE, positions.dtype)
            MemRef(by_address, scalars.offset, scalars.shape, scalars.strides).unlogged[...] = positions.reshape(
                scalars.shape
            )
        self._buffers[id(memref.buffer)] = weakref.ref(memref.buffer), root, np.ascontiguousarray(by_address)
        return self._buffers[id(memref.buffer)]

    def _note_binding(self, op: FetchesBinding, run: Run, held: RuntimeValue) -> None:
        """It lies somewhere in the array that Python passed, unless it sees that as elements of another size."""
        key, result = op.binding_key(), op.results[0]
        passed = run.state(KernelInputs).bindings[key]
        span = held.buffer if isinstance(held, MemRef) else held
        self._forget([result])
        if not isinstance(span, np.ndarray) or span.itemsize != passed.itemsize:
            return
        if not passed.flags.c_contiguous or not np.may_share_memory(span, passed):
            return
        root = self._roots.setdefault(key, Root(self._bindings[key], passed.shape, len(self._roots), is_argument=True))
        start = (span.ctypes.data - passed.ctypes.data) // passed.itemsize
        positions = root.positions.reshape(-1)[start : start + span.size]
        if isinstance(held, MemRef):
            self._buffers[id(span)] = weakref.ref(span), root, positions
        else:
            self._tensors[result] = Place(root, positions)


def _fills_buffer_in_order(memref: MemRef) -> bool:
    is_whole = memref.offset == 0 and len(memref.buffer) == math.prod(memref.shape)
    return is_whole and memref.strides == row_major_strides(memref.shape)


def _hands_on_results(op: Op) -> bool:
    """True of an op such as `vector.mask`, whose one region takes no arguments and yields the op's results."""
    if len(op.regions) != 1 or len(op.regions[0].blocks) != 1 or op.regions[0].args:
        return False
    last = op.regions[0].entry.last
    yielded = last.operands if last and last.has(TERMINATOR) else ()
    return [value.type for value in yielded] == [result.type for result in op.results]
