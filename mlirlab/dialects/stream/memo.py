"""Remembers what kernels did, so that a check of a log runs only those that have changed or get other inputs.

The key is all that a kernel's effect can depend on: the text of every op in its executable, its workload and
constants, every byte of its bindings, and how they overlap. A kernel that fails is not remembered.
"""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mlirlab.dialects import hal
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.dialects.families.executables import KernelHolder
from mlirlab.dialects.stream.executables import Executable
from mlirlab.dialects.stream.kernels import Kernel, Launch
from mlirlab.dialects.stream.nan_tracing import NegativeNans, nan_clears
from mlirlab.ir import Block, Op
from mlirlab.runtime.buffers import copies_of
from mlirlab.runtime.replay import Outputs, undefined_value_warnings
from mlirlab.runtime.run import Program, Run
from mlirlab.syntax import Printer

_MOST_BYTES = 256 * 2**20
_BYTES_PER_ENTRY = 1000  # roughly, besides the data

OnBlock = Callable[[Run, Block], None]


class _Change(NamedTuple):
    binding: int
    start: int
    data: np.ndarray


class _Effect(NamedTuple):
    changes: list[_Change]
    saw_unwritten: bool
    suspects: dict[int, str]  # by position in the executable: the ops whose undefined values may be in the changes

    @property
    def size(self) -> int:
        return _BYTES_PER_ENTRY + sum(change.data.size for change in self.changes)


class KernelMemo:
    """While it is kept, a function may be replaced by another, but must not be edited in place."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self.hits = self.misses = 0
        self._most_bytes, self._size = most_bytes, 0
        self._effects: OrderedDict[bytes, _Effect] = OrderedDict()
        self._digests: WeakKeyDictionary[Op, bytes] = WeakKeyDictionary()
        self._on_block: OnBlock | None = None
        self._programs: dict[tuple[Op, ...], Program] = {}  # by the contents of an executable
        self._exports_met: set[Op] = set()

    @contextmanager
    def in_use(self, on_block: OnBlock) -> Iterator[None]:
        """`on_block` is told of the blocks that kernels really enter."""
        self._on_block = on_block
        setting = memo_in_use.set(self)
        try:
            yield
        finally:
            memo_in_use.reset(setting)
            current = {tuple(_contents(export.parent_op)) for export in self._exports_met}
            self._programs = {parts: program for parts, program in self._programs.items() if parts in current}
            self._exports_met.clear()

    def run(self, host: Run, kernel: Kernel, launch: Launch) -> bool:
        """Has the effect of `kernel.run`, and gives its result."""
        self._exports_met.add(kernel.export)
        effect = self._effect(kernel, launch)
        ops = list(kernel.export.parent_op.walk()) if effect.suspects else []
        for position, reason in effect.suspects.items():
            host.undefined.suspect(ops[position], reason)
        if any(host.undefined.is_varied(ops[position]) for position in effect.suspects):
            device = self._device(kernel)
            device.undefined = host.undefined
            return kernel.run(device, launch)
        for binding, start, data in effect.changes:
            launch.bindings[binding][start : start + data.size] = data
        return effect.saw_unwritten

    def _effect(self, kernel: Kernel, launch: Launch) -> _Effect:
        key = self._key(kernel, launch)
        if key in self._effects:
            self.hits += 1
            self._effects.move_to_end(key)
            return self._effects[key]
        self.misses += 1
        effect = self._effects[key] = _observed(kernel, self._device(kernel), launch)
        self._size += effect.size
        while self._size > self._most_bytes:
            self._size -= self._effects.popitem(last=False)[1].size
        return effect

    def _device(self, kernel: Kernel) -> Run:
        """Not of the host's program, as a replay of that would take a skipped kernel for another path."""
        program = self._programs.setdefault(tuple(_contents(kernel.export.parent_op)), Program())
        program.on_block = self._on_block
        return program.new_run()

    def _key(self, kernel: Kernel, launch: Launch) -> bytes:
        parts = _contents(kernel.export.parent_op)
        scalars = launch.workload, launch.constants
        numbers = [[(value.dtype.str, value.tobytes()) for value in map(np.asarray, group)] for group in scalars]
        frame = kernel.export.sym_name, numbers, list(launch.places), _arrangement(launch.bindings)
        key = hashlib.sha256(repr((frame, list(map(self._digest, parts)))).encode())
        for binding in launch.bindings:
            key.update(binding.data)
        return key.digest()

    def _digest(self, op: Op) -> bytes:
        if op not in self._digests:
            text = Printer(aliases=False).file(op)
            self._digests[op] = hashlib.sha256(text.encode(errors="surrogateescape")).digest()
        return self._digests[op]


memo_in_use = ContextVar[KernelMemo | None]("kernel_memo", default=None)


def host_ops(module: ModuleOp) -> list[Op]:
    """While these stay, so does the code that is compiled for the host: a dispatch looks for its kernel as it runs."""
    ops = (op for op in module.body.entry if not isinstance(op, Executable | hal.Executable))
    return [inner for op in ops for inner in _contents(op)]


def _contents(op: Op) -> Sequence[Op]:
    """A log splices functions into modules and executables, so those do change in place."""
    if not isinstance(op, ModuleOp | KernelHolder):
        return [op]
    return [inner for child in op.body.entry for inner in _contents(child)]


def _arrangement(bindings: Sequence[np.ndarray]) -> list[object]:
    """The size of each, whether it can be written, and where it starts in each earlier one that it overlaps."""
    spans = [(binding.ctypes.data, binding.ctypes.data + binding.size) for binding in bindings]
    arrangement: list[object] = []
    for position, (start, end) in enumerate(spans):
        overlaps = [(k, start - low) for k, (low, high) in enumerate(spans[:position]) if low < end and start < high]
        arrangement.append((end - start, bindings[position].flags.writeable, overlaps))
    return arrangement


def _observed(kernel: Kernel, device: Run, launch: Launch) -> _Effect:
    """The launch's own bindings stay as they are."""

    def on_copies(run: Run) -> tuple[list[np.ndarray], bool]:
        copies = copies_of(launch.bindings)
        for copy, binding in zip(copies, launch.bindings):
            copy.flags.writeable = binding.flags.writeable
        return copies, kernel.run(run, launch._replace(bindings=copies))

    def replay(run: Run) -> Outputs:
        return {f"binding {position}": copy for position, copy in enumerate(on_copies(run)[0])}

    device.undefined = NegativeNans()
    written, saw_unwritten = on_copies(device)
    changes = []
    for position, (before, after) in enumerate(zip(launch.bindings, written)):
        if before.flags.writeable and (differs := before != after).any():
            start, end = int(differs.argmax()), differs.size - int(differs[::-1].argmax())
            changes.append(_Change(position, start, after[start:end].copy()))
    # Most suspects are innocent. Clearing them here spares each later snapshot a replay of the whole program.
    suspects = device.undefined.suspects()
    is_clear = not suspects or nan_clears(suspects, kernel.function, launch.bindings, written)
    if is_clear or not undefined_value_warnings(kernel.function, replay, suspects):
        return _Effect(changes, saw_unwritten, {})
    ops = enumerate(kernel.export.parent_op.walk())
    return _Effect(changes, saw_unwritten, {position: suspects[op] for position, op in ops if op in suspects})
