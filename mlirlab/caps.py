"""Caps that keep a bad input from taking the process down. Assign to `mlirlab.limits.NAME` to change one."""

import math
import mmap
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from mlirlab.diagnostics import LimitExceeded, Location, MLIRError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_HIGHEST_RANK = 64
_BYTES_BETWEEN_LOOKS = 32 * 2**20


def _usable_memory() -> int:
    """Four fifths of what the machine, the container or `ulimit` allows. The rest is for temporaries."""
    if sys.platform != "linux":
        return sys.maxsize
    import resource

    allowed = [os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE, resource.getrlimit(resource.RLIMIT_AS)[0]]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            allowed.append(int(Path(path).read_text()))
    return min(size for size in allowed if size > 0) * 4 // 5


def _memory_in_use() -> int:
    """Only Linux is asked: it kills a process that goes over, where other systems swap or refuse."""
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
    return 0


@dataclass(slots=True)
class Limits:
    """docs/limits.md says what each one means."""

    text_bytes: int = 256 * 2**20
    log_bytes: int = 2 * 2**30
    alias_bytes: int = 256 * 2**10
    nesting: int = 64
    call_depth: int = 3000
    tensor_bytes: int = 512 * 2**20
    memory_bytes: int = field(default_factory=_usable_memory)
    rewrites_per_op: int = 200
    grown_ops: int = 200_000
    record_steps: int = 100_000
    record_bytes: int = 256 * 2**20
    layout_seconds: int = 20
    culprit_seconds: int = 60
    tool_seconds: int = 600
    tool_bytes: int = 4 * 2**30

    def exceeded(self, name: str, what: str, location: Location | None = None) -> MLIRError:
        error = LimitExceeded(
            f"{what}, over the limit {name} = {getattr(self, name):,}",
            location,
            hint=f"assign to mlirlab.limits.{name} to raise it",
        )
        error.limit = name
        return error


limits = Limits()
_bytes_since_look = 0


def require_room(size: int) -> None:
    """Refuse `size` bytes that the process has no room for. Looking is slow, so small requests add up first."""
    global _bytes_since_look
    _bytes_since_look += size
    if _bytes_since_look > _BYTES_BETWEEN_LOOKS:
        _bytes_since_look, used = 0, _memory_in_use()
        if used + size > limits.memory_bytes:
            raise limits.exceeded("memory_bytes", f"{used:,} bytes are in use and {size:,} more are needed")


def require_array(shape: tuple[int, ...], item_size: int) -> None:
    """Refuse an array that is too large, in itself or on top of those that exist."""
    if len(shape) > _HIGHEST_RANK:
        raise MLIRError(f"an array of rank {len(shape)} is over NumPy's limit of {_HIGHEST_RANK} dimensions")
    size = math.prod(shape) * item_size
    if size == 0 and math.prod(filter(None, shape)) * item_size > sys.maxsize:
        raise MLIRError(f"the shape {list(shape)} is over NumPy's limit, though it holds no element")
    if size > limits.tensor_bytes:
        raise limits.exceeded("tensor_bytes", f"an array of shape {list(shape)} takes {size:,} bytes")
    require_room(size)
