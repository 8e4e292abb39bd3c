"""A copy of a case that edits change. They name ops and values as the case has them, so that many can share a draft."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from mlirlab.analysis.entry_points import functions_of
from mlirlab.analysis.folding import can_be_constant
from mlirlab.dialects import affine, linalg, scf
from mlirlab.dialects.linalg.structured import Structured
from mlirlab.ir import (
    CONSTANT,
    ISOLATED,
    TERMINATOR,
    Function,
    LoopLike,
    MemRefType,
    Op,
    RegionBranch,
    ScalarType,
    ShapedType,
    TensorType,
    Type,
    Value,
    element_of,
    exits_of,
    index,
    rewriter,
    scalar_of,
    shape_of,
)
from mlirlab.ir.symbols import is_private, referenced_names
from mlirlab.ir.values import Copies
from mlirlab.passes.common.constants import can_materialize, materialize
from mlirlab.passes.pipeline import forget_numbers
from mlirlab.reduction.case import Case
from mlirlab.rewrite import Builder
from mlirlab.rewrite.dead_code import is_dead
from mlirlab.runtime.arguments import Pointer
from mlirlab.runtime.launch import parameters
from mlirlab.runtime.random_inputs import random_value
from mlirlab.runtime.undefined import is_undefined
from mlirlab.syntax import to_text

_PARALLEL = scf.Parallel, scf.Forall, affine.Parallel

Edit = Callable[["Draft"], None]
"""Changes a draft. It may raise an error, or leave IR that does not verify: then the draft is dropped."""


class Draft:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.values: Copies = {}
        self.root = case.root.clone(self.values)
        self._ops = dict(zip(case.root.walk(), self.root.walk()))
        self.functions = functions_of(self.root)
        self.calls = {name: list(inputs) for name, inputs in case.calls.items()}
        self._dead_already = {op for op in self._ops.values() if is_dead(op)}  # a crash may need one
        self._named_before = set(referenced_names(self.root))
        self._new_arguments: set[Value] = set()
        self._rng = np.random.default_rng(0)

    def op(self, original: Op) -> Op | None:
        """Its copy, unless another edit has erased that."""
        copy = self._ops[original]
        return copy if self.root in (copy, *copy.ancestors()) else None

    def held_by(self, original: Value) -> np.ndarray:
        """What it held first, with random numbers for what is unknown or undefined."""
        type, recorded = original.type, self.case.first_values.get(original)
        if recorded is not None and isinstance(type, ScalarType) and recorded.size:
            recorded = np.asarray(recorded.flat[0])  # a batch of iterations has an array in place of each scalar
        if recorded is None or (isinstance(type, ShapedType) and not type.admits(recorded.shape)):
            return np.asarray(random_value(type, self._rng))
        element = scalar_of(type)
        undefined = is_undefined(recorded, element)
        if np.any(undefined):
            return np.where(
                undefined, np.asarray(random_value(TensorType(recorded.shape, element), self._rng)), recorded
            )
        return recorded

    def constant(self, before: Op, data: np.ndarray, type: Type) -> Value | None:
        if not can_be_constant(type) or not can_materialize(before, type):
            return None
        return materialize(Builder.before(before), before, data[()], type)

    # The signatures of the functions that Python calls.

    def is_open(self, function: Op | None) -> bool:
        """Whether only Python calls it, with an input for each argument, so that its signature is free to change."""
        if not isinstance(function, Function) or function.is_external or function.sym_name in self._named_before:
            return False
        return len(parameters(function)) == len(function.body.args)

    def open_function_around(self, op: Op) -> Function | None:
        scope = next((outer for outer in op.ancestors() if outer.has(ISOLATED)), None)
        return scope if isinstance(scope, Function) and self.is_open(scope) else None

    def add_argument(self, function: Function, original: Value) -> Value:
        function.change_signature(inputs=[*function.function_type.inputs, original.type])
        if function.sym_name in self.calls:
            self.calls[function.sym_name].append(self.held_by(original))
        self._new_arguments.add(function.body.args[-1])
        return function.body.args[-1]

    def drop_arguments(self, function: Function, dropped: Iterable[Value]) -> None:
        gone = set(dropped)
        kept = [argument.index for argument in function.body.args if argument not in gone]
        if function.sym_name in self.calls:
            self.calls[function.sym_name] = [self.calls[function.sym_name][position] for position in kept]
        rewriter.keep_arguments(function.body.entry, set(kept))
        function.change_signature(inputs=[argument.type for argument in function.body.args])

    def set_results(self, function: Function, values: Sequence[Value]) -> None:
        """For a function that has one return."""
        (end,) = exits_of(function.body)
        Builder.before(end).op(type(end), values)
        end.erase()
        function.change_signature(results=[value.type for value in values])

    def finished(self) -> Case:
        """Less what the edits have left unused."""
        for op in reversed(list(self.root.walk())[1:]):
            if op not in self._dead_already and is_dead(op):
                op.erase()
        for function in self.functions.values():
            if not self._new_arguments.isdisjoint(function.body.args if function.body.blocks else ()):
                self.drop_arguments(function, [argument for argument in function.body.args if not argument.users])
        while orphans := self._orphans():
            for op in orphans:
                op.erase()
        for original, copy in self._ops.items():
            if _is_changed_number(original, copy):
                copy.result.name = None  # it may be %c64, and 64 no longer
        forget_numbers(self.root)
        return replace(self.case, text=to_text(self.root), calls=self.calls)

    def _orphans(self) -> list[Op]:
        forgotten = self._named_before - set(referenced_names(self.root)) - set(self.calls)
        return [op for op in self.root.body.entry if is_private(op) and vars(op)["sym_name"] in forgotten]


def _is_changed_number(original: Op, copy: Op) -> bool:
    return copy.has(CONSTANT) and isinstance(copy.result.type, ScalarType) and copy.signature() != original.signature()


def can_be_argument(type: Type) -> bool:
    """A buffer with a layout is left alone: no plain `@main` could make one."""
    if isinstance(type, MemRefType) and (type.layout is not None or type.memory_space is not None):
        return False
    if isinstance(type, ShapedType) and not type.ranked:
        return False
    return isinstance(element_of(type), ScalarType)


def editable_ops(case: Case) -> Iterator[Op]:
    """Those that an edit may take away or change without making the answer depend on an order of evaluation."""
    for op in case.ops:
        if not (op.has(TERMINATOR) or any(map(has_combiner, op.ancestors())) or _picks_place_of_iteration(op, case)):
            yield op


def has_combiner(op: Op) -> bool:
    """As a reduction, a sort or a scatter has. It must stay associative or a strict order, which no run can tell."""
    if isinstance(op, Function | LoopLike | RegionBranch | Structured):
        return isinstance(op, linalg.Reduce)
    arguments = [argument for region in op.regions if region.blocks for argument in region.args]
    yields = any(end.operands for region in op.regions for end in exits_of(region))
    return yields and len(arguments) > 1 and all(shape_of(argument.type) == () for argument in arguments)


def _picks_place_of_iteration(op: Op, case: Case) -> bool:
    """With a constant in its place, the iterations of a parallel loop or a grid might race for one element."""
    if case.grid is None and not any(isinstance(outer, _PARALLEL) for outer in op.ancestors()):
        return False
    pending, seen = list(op.results), set(op.results)
    while pending:
        value = pending.pop()
        if value.type == index or isinstance(value.type, MemRefType) or isinstance(element_of(value.type), Pointer):
            return True
        heirs = {result for user in value.users for result in user.results} - seen
        pending += heirs
        seen |= heirs
    return False
