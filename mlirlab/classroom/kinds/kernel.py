"""Exercises whose answer is IR that launches a GPU kernel."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mlirlab.analysis.warps import launches_kernel
from mlirlab.analysis.workload import accesses_by_thread, host_accesses
from mlirlab.api.module import ModuleFunction, definition_of
from mlirlab.classroom.behaviour import Behaviour, Reference
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.inputs import Inputs, sample, spelled_for_sample
from mlirlab.classroom.kinds.function import WriteFunction
from mlirlab.dialects.gpu import GLOBAL, WORKGROUP, Memset
from mlirlab.ir import ShapedType, Type

_VECTOR_SIZES = (1, 2, 33, 256, 1031)  # the last is more than one block can have threads
_MATRIX_SIZES = (1, 33, 70)
_FEWEST_ELEMENTS = 1024  # in less, one thread's fair share cannot be told from all the work
_LAUNCHES = "Leaves the work to a kernel"


@dataclass(eq=False, repr=False, kw_only=True)
class WriteKernel(WriteFunction):
    """Like WriteFunction, for a host function whose kernels do all the work, with many threads and no race.

    The targets are for the largest input. `most_per_thread` counts the elements of global and workgroup memory that
    one thread reads or writes, and is by default a quarter of the elements in that input. `most_threads` counts the
    threads that read or write any. `threads()` counts the rest.
    """

    most_transactions: int | None = None
    most_bank_conflicts: int | None = None
    most_divergent_branches: int | None = None
    most_per_thread: int | None = None
    most_threads: int | None = None

    def _check_behaviour(self, function: ModuleFunction, reference: Reference) -> Iterator[Finding]:
        types = definition_of(function).function_type.inputs
        behaviour = Behaviour(inputs=self.inputs or self._awkward_inputs(types), tolerance=self.tolerance)
        yield _work_is_left_to_kernels(function)
        for finding in behaviour.compare(function, reference, "Gives the right answers, with no race"):
            yield finding
        if finding.passed and launches_kernel(definition_of(function)):
            largest = behaviour.calls(types, None)[-1]
            yield from self._check_sharing(function, largest)
            yield from self._check_targets(function, largest)

    def _awkward_inputs(self, types: Sequence[Type]) -> Inputs:
        """The largest has every `?` at the greatest size, so that an instructor can tell what a target is for."""
        has_matrix = any(isinstance(type, ShapedType) and (type.rank or 0) > 1 for type in types)
        sizes = _MATRIX_SIZES if has_matrix else _VECTOR_SIZES
        return sample(*map(spelled_for_sample, types), sizes=sizes, extremes=self.extremes, wide=self.wide, calls=1)

    def _check_sharing(self, function: ModuleFunction, arguments: list[ArrayLike]) -> Iterator[Finding]:
        elements = sum(map(np.size, arguments))
        if self.most_per_thread is None and elements < _FEWEST_ELEMENTS:
            raise ValueError(f"give it an input of {_FEWEST_ELEMENTS:,} elements or more, or set most_per_thread")
        most = elements // 4 if self.most_per_thread is None else self.most_per_thread
        requirement = "Shares the work among threads"
        yield Finding(requirement, None)
        counts = accesses_by_thread(definition_of(function), arguments)
        fault = _unfair_share(counts, most)
        yield Finding(requirement, not fault, fault and f"{_described(arguments)}, {fault}")
        if self.most_threads is not None:
            detail = f"{_described(arguments)}, yours has {len(counts):,}"
            yield Finding(f"At most {self.most_threads:,} threads at work", len(counts) <= self.most_threads, detail)

    def _check_targets(self, function: ModuleFunction, arguments: list[ArrayLike]) -> Iterator[Finding]:
        if (self.most_transactions, self.most_bank_conflicts, self.most_divergent_branches) == (None, None, None):
            return
        yield Finding("Meets its targets", None)
        threads = function.threads(*arguments)
        waste: dict[str, Counter[int | None]] = {GLOBAL: Counter(), WORKGROUP: Counter()}
        for access in threads.accesses:
            waste[access.space][access.line] += access.transactions - access.fewest
        divergence: Counter[int | None] = Counter()
        for branch in threads.branches:
            divergence[branch.line] += branch.divergent
        for most, unit, found, waste_by_line in (
            (self.most_transactions, "global transactions", threads.transactions, waste[GLOBAL]),
            (self.most_bank_conflicts, "bank conflicts", threads.bank_conflicts, waste[WORKGROUP]),
            (self.most_divergent_branches, "divergent branches", threads.divergent_branches, divergence),
        ):
            if most is not None:
                detail = f"{_described(arguments)}, yours has {found:,}"
                if found > most and waste_by_line.total():
                    detail += f"; line {waste_by_line.most_common(1)[0][0]} wastes the most"
                yield Finding(f"At most {most:,} {unit}" if most else f"No {unit}", found <= most, detail)


def _work_is_left_to_kernels(function: ModuleFunction) -> Finding:
    host = definition_of(function)
    if not launches_kernel(host):
        return Finding(_LAUNCHES, False, "it has no `gpu.launch`")
    for op in host_accesses(host):
        if not isinstance(op, Memset):
            error = op.error("this is outside the kernel", hint="move it into a gpu.launch")
            return Finding(_LAUNCHES, False, "the host itself reads or writes a buffer", error)
    return Finding(_LAUNCHES, True)


def _unfair_share(counts: Counter[tuple[int, int]], most: int) -> str:
    """Empty if the work is shared. To give each block one busy thread is not to share it: the rest of a warp idles."""
    if not counts:
        return "no thread reads or writes anything"
    (((block, thread), count),) = counts.most_common(1)
    if count > most:
        return f"thread {thread} of block {block} reads or writes {count:,} elements, and the limit is {most:,}"
    by_place_in_block: Counter[int] = Counter()
    for (_, thread), count in counts.items():
        by_place_in_block[thread] += count
    ((thread, count),) = by_place_in_block.most_common(1)
    if 2 * count > counts.total():
        return (
            f"thread {thread} does {count / counts.total():.0%} of the blocks' work, while the rest of its warp waits"
        )
    return ""


def _described(arguments: Sequence[ArrayLike]) -> str:
    shape = np.shape(max(arguments, key=np.size))
    return f"for {' by '.join(f'{size:,}' for size in shape)} elements"
