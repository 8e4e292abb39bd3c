"""The dispatches that a function launches, and what each computes and moves."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from mlirlab.analysis.dependences import is_elementwise
from mlirlab.analysis.graph.labels import node_kind, type_text
from mlirlab.analysis.work import element_bytes, has_scalar_body, static_work
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import flow, linalg, scf
from mlirlab.dialects.families.workgroups import IdQuery
from mlirlab.dialects.iree_tensor_ext import DispatchTensorLoad, DispatchTensorStore
from mlirlab.dialects.stream.dispatches import Dispatching as StreamDispatching
from mlirlab.ir import CONSTANT, CallLike, Function, LoopLike, Op, Region, TensorType, Value, shape_of
from mlirlab.runtime.footprints import ViewLike
from mlirlab.runtime.interfaces import MakesEmpty

Launcher = flow.Dispatching | StreamDispatching


@dataclass(eq=False)
class Launch:
    """One op that launches a kernel. Its figures are for one run of that op, and None where the types do not tell."""

    op: Launcher
    name: str
    kernel: Region | None  # None if it is not in this module
    is_shared: bool  # other ops launch the same kernel
    is_in_loop: bool

    @cached_property
    def ops(self) -> list[Op]:
        """Those of the kernel, less the ops of scalar bodies."""
        inside = self.kernel.walk() if self.kernel else ()
        return [op for op in inside if not any(map(has_scalar_body, op.ancestors()))]

    @cached_property
    def workers(self) -> list[Op]:
        """The ops that it is there for. Constants, fills and views are copied into whichever dispatch needs them."""
        makers = [op for op in self.ops if any(map(_is_tensor, op.results)) and not op.has(CONSTANT)]
        workers = [op for op in makers if not isinstance(op, MakesEmpty | ViewLike | linalg.Fill | LoopLike)]
        return workers or [op for op in makers if isinstance(op, linalg.Fill)]

    @cached_property
    def root(self) -> Op | None:
        """The op that sets its tiles: of those that are not elementwise, if any, the one with most work."""

        def weight(op: Op) -> tuple[bool, int]:
            work = static_work(op)
            return not is_elementwise(op), (work.flops or 0) if work else 0

        return max(reversed(self.workers), key=weight, default=None)

    @property
    def root_name(self) -> str:
        root = self.root
        if root is None:
            return "copy" if self._is_plain else "?"
        kinds = {"reduce": "reduction", "compute": "elementwise", "data": "moves data"}
        return f"{root.name} ({kinds[node_kind(root)]})" if isinstance(root, linalg.Generic) else root.name

    @cached_property
    def _is_plain(self) -> bool:
        """Whether each op of the kernel runs once, on whole tensors."""
        if self.kernel is None or len(self.kernel.blocks) > 1 or any(isinstance(op, IdQuery) for op in self.ops):
            return False
        return isinstance(self.op, flow.DispatchRegion) or any(isinstance(op, DispatchTensorStore) for op in self.ops)

    @cached_property
    def _boundary(self) -> tuple[list[Value], list[Value]] | None:
        """The tensors that enter, and those that leave."""
        if self.kernel and isinstance(self.op, flow.DispatchRegion):
            return list(filter(_is_tensor, self.kernel.captured())), list(self.op.results)
        if self._is_plain:
            loads: list[Value] = [op.result for op in self.ops if isinstance(op, DispatchTensorLoad)]
            return loads, [op.value for op in self.ops if isinstance(op, DispatchTensorStore)]
        if isinstance(self.op, flow.Launching):
            return list(filter(_is_tensor, self.op.arguments)), list(self.op.results)
        return None

    @property
    def shapes(self) -> str:
        if self._boundary is None:
            return "?"
        return " → ".join(", ".join(type_text(value.type) for value in side) or "()" for side in self._boundary)

    @cached_property
    def bytes(self) -> int | None:
        values = [value for side in self._boundary or () for value in side]
        if not values or not all(value.type.is_static for value in values):
            return None
        return sum(math.prod(shape_of(value.type)) * element_bytes(value) for value in values)

    @cached_property
    def flops(self) -> int | None:
        if not self._is_plain:
            return None
        total = 0
        for op in self.ops:
            work = static_work(op)
            runs_once = op.parent_block.region is self.kernel and not isinstance(op, CallLike)
            if work is None or work.flops is None or (work.flops and not runs_once):
                return None
            total += work.flops
        return total


def launches_of(function: Function) -> list[Launch]:
    """In the order of the text, through the functions that it calls."""
    found = list(_launchers(function, False, [function]))
    kernels = [kernel_of(op) for op, _ in found]
    launches = []
    for number, ((op, is_in_loop), kernel) in enumerate(zip(found, kernels)):
        launches.append(
            Launch(op, kernel_name(op) or f"dispatch {number}", kernel, kernels.count(kernel) > 1, is_in_loop)
        )
    return launches


def kernel_name(op: Op) -> str | None:
    """Of the outlined kernel that the op launches."""
    return op.entry_points[0].path[-1] if isinstance(op, flow.Dispatch | StreamDispatching) else None


def kernel_of(op: Launcher) -> Region | None:
    if isinstance(op, flow.Dispatching):
        return op.kernel
    try:
        return op.find_kernel().function.body
    except MLIRError:
        return None


def _launchers(function: Function, is_in_loop: bool, callers: list[Function]) -> Iterator[tuple[Launcher, bool]]:
    for op in function.walk():
        if not isinstance(op, Launcher | CallLike):
            continue
        may_repeat = is_in_loop or any(map(_is_control_flow, op.ancestors()))
        if isinstance(op, Launcher):
            yield op, may_repeat
        elif op.target not in callers:
            yield from _launchers(op.target, may_repeat, [*callers, op.target])


def _is_control_flow(op: Op) -> bool:
    return isinstance(op, LoopLike | scf.If | scf.While) or any(len(region.blocks) > 1 for region in op.regions)


def _is_tensor(value: Value) -> bool:
    return isinstance(value.type, TensorType)
