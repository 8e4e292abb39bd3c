"""Runs a function and records which elements each op touches, in the coordinates of the array that it all came from.

A slice of a slice of an argument is still a part of that argument, and so is the tensor that replaces it. So each
value gets a *place*: a strided window on its root array.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mlirlab.dialects import flow, iree_tensor_ext, linalg, memref, scf, vector
from mlirlab.dialects.families.loops import CarryingLoop
from mlirlab.dialects.families.slices import Windowed
from mlirlab.dialects.tt.access import Access
from mlirlab.dialects.tt.addresses import buffers_of, pointer_arguments
from mlirlab.ir import USES_RUN, WRITES, Block, Evaluator, Function, Op, ShapedType, Value
from mlirlab.ir.types import row_major_strides
from mlirlab.runtime.footprints import OperandValues
from mlirlab.runtime.interfaces import FetchesBinding, UpdatesDestination
from mlirlab.runtime.launch import launch, parameters
from mlirlab.runtime.poison import data_of
from mlirlab.runtime.run import Program, Run

MOST_ACCESSES, MOST_OPS = 6000, 400_000
_MOST_SAMPLED = 1 << 14
_ELEMENT_ACCESSES = {
    "memref.load": "memref",
    "memref.store": "memref",
    "tensor.extract": "source",
    "tensor.insert": "dest",
}
_CASTS = ("tensor.cast", "memref.cast", "flow.dispatch.tie_shape", "bufferization.to_tensor", "bufferization.to_buffer")


@dataclass(eq=False)
class Root:
    name: str
    shape: tuple[int, ...]


class Place(NamedTuple):
    root: Root
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def window(
        self, offsets: Sequence[int], sizes: Sequence[int], steps: Sequence[int], kept: Sequence[int]
    ) -> "Place":
        offset = self.offset + sum(int(at) * stride for at, stride in zip(offsets, self.strides))
        return Place(
            self.root, offset, tuple(int(sizes[k]) for k in kept), tuple(self.strides[k] * int(steps[k]) for k in kept)
        )

    def elements(self) -> np.ndarray:
        """Their flat positions in the root. A huge window is sampled, finely enough to draw."""
        most = _MOST_SAMPLED if len(self.shape) < 2 else 256
        axes = (np.unique(np.linspace(0, size - 1, min(size, most)).astype(np.int64)) for size in self.shape)
        steps = (grid * stride for grid, stride in zip(np.ix_(*axes), self.strides))
        return np.asarray(sum(steps, self.offset)).ravel()


class Touch(NamedTuple):
    """One access. `mask` has the shape of the block that was asked for, and is set for its live lanes."""

    op: Op
    program_id: tuple[int, ...]
    root: Root
    is_write: bool
    shape: tuple[int, ...]
    place: Place | np.ndarray  # an array holds flat positions
    mask: np.ndarray | None = None

    def elements(self) -> np.ndarray:
        return self.place.elements() if isinstance(self.place, Place) else self.place


class _Enough(BaseException):
    """Not an Exception, which the runtime would blame on an op."""


class AccessTrace(Program):
    def __init__(self, function: Function, arguments: Sequence[Any], grid: Any, constants: Any) -> None:
        super().__init__(self._hooked)
        self.function = function
        self.touches: list[Touch] = []
        self.is_complete = False
        self._run = Run(self)
        self._ops_left = MOST_OPS
        self._places: dict[Value, Place] = {}
        self._roots: dict[Any, Root] = {}
        self._given = {
            parameter.name: np.shape(argument) for parameter, argument in zip(parameters(function), arguments)
        }
        self._binding_names = {parameter.binding: parameter.name for parameter in parameters(function)}
        copies = [argument.copy() if isinstance(argument, np.ndarray) else argument for argument in arguments]
        with suppress(_Enough):
            launch(self, function, copies, grid, constants)
            self.is_complete = True

    def compiled(self, region: Any, captured: Sequence[Value] = ()) -> Evaluator:
        body = super().compiled(region, captured)

        def call(run: Run, *arguments: Any) -> Any:
            self._run = run
            return body(run, *arguments)

        return call

    def _hooked(self, op: Op, kernel: Evaluator) -> Evaluator:
        if any(isinstance(outer, linalg.Structured) for outer in op.ancestors()):
            return kernel
        names = [field.name for field in op.schema.operands]
        has_arrays = any(isinstance(value.type, ShapedType) for value in (*op.operands, *op.results))

        def hook(*arguments: Any) -> Any:
            self._ops_left -= 1
            if self._ops_left < 0 or len(self.touches) >= MOST_ACCESSES:
                raise _Enough
            results = kernel(*arguments)
            if has_arrays or isinstance(op, Access):
                self._observe(op, dict(zip(names, data_of(arguments[op.has(USES_RUN) :]))))
            return results

        return hook

    def _place(self, value: Value, held: Any) -> Place:
        """Where a value lies. What updates a tensor, or carries it around a loop, lies where that tensor does."""
        while value not in self._places and (earlier := _predecessor(value)):
            value = earlier
        if value in self._places:
            return self._places[value]
        key = value.owner.binding_key() if isinstance(value.owner, FetchesBinding) else value
        name = self._binding_names.get(key) or _name_of(value)
        shape = tuple(getattr(held, "shape", ()))
        root = self._roots.setdefault((key, shape), Root(name, shape))
        return Place(root, 0, shape, row_major_strides(shape))

    def _touch(self, op: Op, place: Place, is_write: bool, shape: Sequence[int] | None = None) -> None:
        if 0 not in place.shape:
            program_id = tuple(map(int, self._run.program_id))
            self.touches.append(
                Touch(op, program_id, place.root, is_write, tuple(place.shape if shape is None else shape), place)
            )

    def _observe(self, op: Any, given: dict[str, Any]) -> None:
        if isinstance(op, Access):
            self._observe_pointers(op, given)
        elif isinstance(op, linalg.Structured):
            for position, (operand, held) in enumerate(zip(op.operands, given["inputs"] + given["inits"])):
                if isinstance(operand.type, ShapedType):
                    self._touch(op, self._place(operand, held), position >= len(op.inputs))
        elif isinstance(op, Windowed):
            self._observe_window(op, given)
        elif isinstance(op, vector.TransferRead | vector.TransferWrite | vector.Load | vector.Store):
            self._observe_vector(op, given)
        elif op.name in _ELEMENT_ACCESSES or op.name in ("affine.load", "affine.store"):
            field = _ELEMENT_ACCESSES.get(op.name, "memref")
            indices = op.map.evaluate(given["inputs"]) if "inputs" in given else given["indices"]
            if not any(map(np.ndim, indices)):
                element = self._place(getattr(op, field), given[field]).window(indices, (), (), ())
                self._touch(op, element, op.name.endswith(("store", "insert")))

    def _observe_window(self, op: Any, given: dict[str, Any]) -> None:
        field = next(name for name in ("dest", "target", "source") if name in given)
        whole = self._place(getattr(op, field), given[field])
        window = given["offsets"], given["sizes"], given["strides"]
        if isinstance(op, memref.ReinterpretCast):
            (offset,), sizes, strides = (tuple(map(int, part)) for part in window)
            self._places[op.result] = Place(whole.root, offset, sizes, strides)
        elif field == "source":
            kept = op.kept_dims(op.result.type) if op.sizes else range(len(whole.shape))
            self._places[op.result] = whole.window(*window, kept) if op.sizes else whole
        elif (
            isinstance(op, iree_tensor_ext.DispatchTensorStore)
            or self._place(op.source, given["source"]).root is not whole.root
        ):
            self._touch(op, whole.window(*window, range(len(op.sizes))) if op.sizes else whole, True)

    def _observe_vector(self, op: Any, given: dict[str, Any]) -> None:
        whole, is_write = self._place(op.base, given["base"]), "value" in given
        shape, rank = (op.value if is_write else op.result).type.shape, len(whole.shape)
        axes = op.permutation_map.plain_dims if hasattr(op, "permutation_map") else range(rank - len(shape), rank)
        lengths = dict(zip(axes, shape))
        sizes = [max(0, min(lengths.get(axis, 1), whole.shape[axis] - at)) for axis, at in enumerate(given["indices"])]
        self._touch(op, whole.window(given["indices"], sizes, [1] * rank, range(rank)), is_write, shape)

    def _observe_pointers(self, op: Any, given: dict[str, Any]) -> None:
        values = OperandValues(self._run, op, [self._run, *given.values()])
        for argument, (offsets,), mask, *_ in op.footprints(op.operands[0], values):
            name, buffer = _name_of(argument), buffers_of(self._run)[pointer_arguments(self._run).index(argument)]
            root = self._roots.setdefault(name, Root(name, self._given.get(name) or buffer.shape))
            program_id, is_write = tuple(map(int, self._run.program_id)), bool(op.own_effects() & WRITES)
            self.touches.append(Touch(op, program_id, root, is_write, mask.shape, offsets[mask], mask))


def _name_of(value: Value) -> str:
    """What to call an array. A kernel's argument goes by the name that the host has for it."""
    owner = value.owner
    if isinstance(owner, Block) and isinstance(host := owner.parent, flow.DispatchWorkgroups):
        value = host.bound[value.index]
    if value.name:
        return f"%{value.name}"
    return f"argument {value.index}" if isinstance(value.owner, Block) else value.owner.name


def _predecessor(value: Value) -> Value | None:
    op = value.owner
    if isinstance(op, Block):
        loop = op.parent
        is_carried = isinstance(loop, CarryingLoop | scf.Forall) and len(op.args) - value.index <= len(loop.inits)
        return loop.inits[value.index - len(op.args)] if is_carried else None
    if isinstance(op, CarryingLoop | scf.Forall | linalg.Structured):
        return op.inits[value.index]
    if isinstance(op, UpdatesDestination):
        return op.destination_of(value)
    return op.operands[0] if op.name in _CASTS else None
