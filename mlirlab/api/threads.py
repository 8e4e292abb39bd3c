"""`ThreadMap`, what `ModuleFunction.threads` returns."""

from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.analysis.warps import launches_kernel, profile
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.gpu import GLOBAL, WORKGROUP
from mlirlab.ir import Function
from mlirlab.runtime.random_inputs import random_arguments
from mlirlab.views.numbering import NumberedIR
from mlirlab.views.threads import buffer_name, threads_html


class AccessFigures(NamedTuple):
    line: int | None
    buffer: str
    kind: str  # "read", "write" or "atomic"
    space: str  # "global" or "workgroup"
    requests: int
    transactions: int
    fewest: int  # transactions, if the same bytes lay side by side


class BranchFigures(NamedTuple):
    line: int | None
    decisions: int  # one for each time that a warp gets there
    divergent: int


class ThreadMap:
    """Displays what the threads of each kernel touched in one run, and what that costs by the model that it states."""

    def __init__(self, function: Function, arguments: Sequence[object], is_as_written: bool) -> None:
        if not launches_kernel(function):
            hint = "it needs a gpu.launch or a gpu.launch_func; tiles() shows what loops and Triton programs touch"
            raise MLIRError(f"@{function.sym_name} launches no GPU kernel", function.location, hint=hint)
        *_, root = function, *function.ancestors()
        self._name, self._code = function.sym_name, NumberedIR(root, is_as_written)
        self._kernels = profile(function, arguments or random_arguments(function))
        self.accesses = [
            AccessFigures(
                self._code.line_of(access.op),
                buffer_name(access, self._code),
                access.kind.name.lower(),
                access.space,
                access.requests,
                access.transactions,
                access.fewest,
            )
            for kernel in self._kernels
            for access in kernel.accesses.values()
        ]
        """For each op and buffer, in the order in which they were first reached."""
        self.branches = [
            BranchFigures(self._code.line_of(branch.op), branch.decisions, branch.divergent)
            for kernel in self._kernels
            for branch in kernel.branches.values()
        ]
        """For each conditional, loop and branch that was reached."""

    @property
    def transactions(self) -> int:
        """Of global memory."""
        return sum(access.transactions for access in self.accesses if access.space == GLOBAL)

    @property
    def bank_conflicts(self) -> int:
        """The transactions of workgroup memory beyond the fewest possible."""
        return sum(access.transactions - access.fewest for access in self.accesses if access.space == WORKGROUP)

    @property
    def divergent_branches(self) -> int:
        """How often the threads of a warp went different ways."""
        return sum(branch.divergent for branch in self.branches)

    def __repr__(self) -> str:
        return (
            f"<the threads of @{self._name}: {self.transactions:,} global transactions, "
            f"{self.bank_conflicts:,} bank conflicts, {self.divergent_branches:,} divergent branches>"
        )

    def _repr_html_(self) -> str:
        return threads_html(self._name, self._kernels, self._code)
