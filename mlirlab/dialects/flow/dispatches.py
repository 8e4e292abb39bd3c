"""A dispatch is one kernel launch. It starts as a region, becomes isolated workgroups, and is then outlined."""

import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.families.dims import (
    UNTIED,
    Ties,
    dimmed_types_text,
    dims_of_each,
    parse_dimmed_types,
    require_dims,
    require_ties,
    reshaped_with,
    shape_with,
)
from mlirlab.dialects.families.executables import run_grid
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.families.workgroups import WORKGROUP_SIZE, CountQuery, IdQuery, SizeQuery
from mlirlab.dialects.flow.dialect import flow
from mlirlab.dialects.iree_tensor_ext import DOUBLING, CountPlaceholder, DispatchTensorStore, DispatchTensorType
from mlirlab.ir import (
    ISOLATED,
    MANY_BLOCKS,
    MAY_FAIL,
    PURE,
    READS,
    USES_RUN,
    WRITES,
    Array,
    Evaluator,
    IndexType,
    Op,
    Operand,
    Operands,
    Region,
    Result,
    Results,
    TensorType,
    Type,
    Value,
    index,
    scalar_of,
)
from mlirlab.ir.affine import ceil_div
from mlirlab.ir.types import type_list, types_agree
from mlirlab.runtime.footprints import ViewLike
from mlirlab.runtime.interfaces import UpdatesInPlace
from mlirlab.runtime.run import Run
from mlirlab.runtime.undefined import undefined
from mlirlab.syntax import OpState, Parser, Printer, Upgradable
from mlirlab.syntax.formats import Directive


@flow.op("return")
class Return(Yielding):
    """Ends the body of a dispatch, or gives its workgroup count."""

    example = DOUBLING


class Dispatching(Op):
    """What the three forms of a dispatch have in common."""

    workload: Operands[IndexType]

    @property
    def kernel(self) -> Region | None:
        """The region that holds its ops, or None if they are not in this module."""
        raise NotImplementedError

    def accesses(self) -> list[tuple[Value, str]]:
        """The values that it takes, each "read" or "read-write", then its untied results, each "write"."""
        raise NotImplementedError


class Body(Directive["DispatchWorkgroups"]):
    """`Body($body)`: `(%in: T) { ... }`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.fields[self.names[0]] = parser.region(parser.bracketed("(", parser.typed_argument, ")"))

    def print(self, printer: Printer, op: "DispatchWorkgroups") -> None:
        body = op.body
        printer.write(f"({', '.join(map(printer.argument, body.args))})")
        printer.region(body)


class DimmedResults(Directive["DispatchRegion"]):
    """`DimmedResults($result_dims)`: `-> (tensor<?xf32>{%n})`"""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.types, state.fields["result_dims"] = parse_dimmed_types(parser) if parser.accept("->") else ([], [])

    def print(self, printer: Printer, op: "DispatchRegion") -> None:
        printer.write(f"-> ({dimmed_types_text(printer, op.results, op.result_dims)})")


def _add_missing_count(state: OpState) -> None:
    """Older generic forms have only the body."""
    if len(state.regions) == 1:
        state.regions.append(Region())


def verify_count(op: Dispatching, count: Region) -> None:
    if count.blocks:
        wanted = plural(len(count.args), "value")
        op.require(
            len(count.args) == len(op.workload), f"its count takes {wanted}, not a workload of {len(op.workload)}"
        )
        require_yields(count, [index] * 3)


@flow.op("dispatch.region", PURE | MANY_BLOCKS)
class DispatchRegion(Dispatching, Upgradable):
    """Ops that will become one kernel. They still use the values around them directly."""

    syntax = (
        "{? [$workload] ?} DimmedResults($result_dims) attr-dict-with-keyword $body {? count~Count($workgroup_count) ?}"
    )
    example = """
        %x = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
        %doubled = flow.dispatch.region -> (tensor<3xf32>) {
          %sum = arith.addf %x, %x : tensor<3xf32>
          flow.return %sum : tensor<3xf32>
        }
    """
    terminator = Return
    operand_order = ("result_dims", "workload")
    result_dims: Operands[IndexType]
    outputs: Results
    body: Region
    workgroup_count: Region

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        _add_missing_count(state)

    @property
    def kernel(self) -> Region:
        return self.body

    def accesses(self) -> list[tuple[Value, str]]:
        return [(value, "read") for value in self.body.captured()] + [(result, "write") for result in self.results]

    def verify(self) -> None:
        self.require(self.body.blocks and not self.body.args, "it needs a body that takes no arguments")
        require_dims(self, self.results, self.result_dims)
        require_yields(self.body, [result.type for result in self.results])
        verify_count(self, self.workgroup_count)

    def semantics(self) -> Evaluator:
        return lambda result_dims, workload, body, count: body()


class Launching(Dispatching, UpdatesInPlace):
    """A dispatch whose kernel is handed storage: an argument for each operand, then one for each untied result."""

    traits = PURE | MAY_FAIL | USES_RUN
    arguments: Operands
    argument_dims: Operands[IndexType]
    result_dims: Operands[IndexType]
    tied_operands: Ties | None = None
    outputs: Results[TensorType]

    @property
    def count_region(self) -> Region | None:
        """The region that says how many workgroups a workload needs, or None if it is not in this module."""
        raise NotImplementedError

    @property
    def ties(self) -> Sequence[int]:
        return self.tied_operands or [UNTIED] * len(self.results)

    @property
    def bound(self) -> list[Value]:
        """What each argument of the kernel stands for."""
        return [*self.arguments, *(result for result, tie in zip(self.results, self.ties) if tie == UNTIED)]

    @property
    def result_places(self) -> list[int]:
        """For each result, the argument of the kernel to which it is stored."""
        untied = itertools.count(len(self.arguments))
        return [next(untied) if tie == UNTIED else tie for tie in self.ties]

    def accesses(self) -> list[tuple[Value, str]]:
        modes = ["read-write" if position in self.ties else "read" for position in range(len(self.arguments))]
        return list(zip(self.bound, modes + ["write"] * len(self.results)))

    def overwritten(self, is_overwritten: Callable[[Value], bool]) -> Sequence[int]:
        return [len(self.workload) + tie for tie in set(self.ties) - {UNTIED}]

    def owns(self, value: Value, is_overwritten: Callable[[Value], bool]) -> bool:
        if value.owner is not self:
            return False
        tie = self.ties[value.index]
        return tie == UNTIED or self.ties.count(tie) == 1

    def verify(self) -> None:
        require_dims(self, self.arguments, self.argument_dims)
        require_dims(self, self.results, self.result_dims)
        require_ties(self, self.tied_operands, len(self.arguments), len(self.results))

    def verify_parameters(self, parameters: Sequence[Type]) -> None:
        given = [value.type for value in self.bound]
        if len(given) != len(parameters) or not all(map(_can_bind, given, parameters)):
            raise self.error(
                f"its kernel takes ({type_list(parameters)}), but is given ({type_list(given)})",
                hint="a kernel takes each operand, then each result that is not tied; a tensor as a dispatch tensor",
            )

    def launcher(self, parameters: Sequence[Type], ops: Iterable[Op]) -> Evaluator:
        """The function that runs a kernel made of `ops`, given its body and its count as functions."""
        ops, ties = list(ops), self.ties
        types = [result.type for result in self.outputs]
        is_distributed = any(isinstance(op, IdQuery) for op in ops)
        if is_distributed and not any(isinstance(op, CountQuery) for op in ops):
            open_count = any(isinstance(op, CountPlaceholder) for op in ops)
            self.require(not open_count, "its kernel reads workgroup ids, but the workgroup count is a placeholder")
        sized = {op.dimension for op in ops if isinstance(op, SizeQuery)}
        # Such an operand is the caller's value all the same, so the kernel gets a copy to write on.
        scratch = [k for k in range(len(self.arguments)) if k not in ties and _is_writable(parameters[k])]

        def launch(
            run: Run,
            workload: Sequence[int],
            arguments: Sequence[Array],
            argument_dims: Sequence[int],
            result_dims: Sequence[int],
            body: Evaluator,
            count: Callable[..., Sequence[int]] | None,
        ) -> list[Array]:
            storage = list(arguments)
            for position in scratch:
                storage[position] = np.array(storage[position])
            results = []
            for type, tie, dims in zip(types, ties, dims_of_each(types, result_dims)):
                if tie == UNTIED:
                    storage.append(np.full(shape_with(type, dims), undefined(scalar_of(type)), type.dtype))
                    results.append(storage[-1])
                else:
                    results.append(reshaped_with(storage[tie], type, dims))
            grid: Sequence[int] = (1, 1, 1)
            if is_distributed:
                grid = count(*workload) if count else _default_grid(workload, sized)
            run_grid(run, grid, body, list(map(_as_parameter, storage, parameters)))
            return results

        return launch


def _can_bind(given: Type, parameter: Type) -> bool:
    if not isinstance(parameter, DispatchTensorType) or not isinstance(given, TensorType):
        return given == parameter
    same_storage = given.element == parameter.element and given.is_static and given.size == parameter.tensor.size
    return same_storage or types_agree(given, parameter.tensor)


def _is_writable(parameter: Type) -> bool:
    return isinstance(parameter, DispatchTensorType) and parameter.access != "readonly"


def _as_parameter(value: Array, parameter: Type) -> Array:
    if isinstance(parameter, DispatchTensorType) and not parameter.tensor.admits(np.shape(value)):
        if not parameter.tensor.is_static:
            raise MLIRError(f"its kernel takes {parameter}, but is given the shape {list(np.shape(value))}")
        return reshaped_with(value, parameter, ())
    return value


def _default_grid(workload: Sequence[int], sized: set[int]) -> tuple[int, ...]:
    """With no count region, the workload is the grid; in workgroups, if the kernel asks how big those are."""
    if len(workload) > 3:
        raise MLIRError("a workload of more than three values needs a count region")
    counts = [ceil_div(size, WORKGROUP_SIZE) if axis in sized else size for axis, size in enumerate(workload)]
    return (*counts, 1, 1, 1)[:3]


@flow.op("dispatch.workgroups", ISOLATED | MANY_BLOCKS)
class DispatchWorkgroups(Launching, Upgradable):
    """One kernel, which loads its operands and stores its results. It runs once, or else, if it reads workgroup
    ids, once for each workgroup."""

    syntax = (
        "~{? [$workload] ?}($arguments) : TiedFunctionType($arguments, $tied_operands, $argument_dims, $result_dims)"
        " attr-dict-with-keyword = Body($body) {? count~Count($workgroup_count) ?}"
    )
    example = DOUBLING
    terminator = Return
    body: Region
    workgroup_count: Region

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        _add_missing_count(state)

    @property
    def kernel(self) -> Region:
        return self.body

    @property
    def count_region(self) -> Region:
        return self.workgroup_count

    def effects(self) -> int:
        """Seen from outside, its loads and stores only make its results."""
        inside = (op for op in self.body.walk() if not isinstance(op, DispatchTensorStore))
        return READS | WRITES if any(op.own_effects() & WRITES for op in inside) else 0

    def verify(self) -> None:
        super().verify()
        self.require(self.body.blocks, "it needs a body")
        self.verify_parameters([argument.type for argument in self.body.args])
        require_yields(self.body, [])
        verify_count(self, self.workgroup_count)

    def semantics(self) -> Evaluator:
        return self.launcher([argument.type for argument in self.body.args], self.walk())


@flow.op("dispatch.tie_shape", PURE | MAY_FAIL)
class DispatchTieShape(ViewLike):
    """Its operand, with the sizes that its type leaves open."""

    syntax = "$operand attr-dict : Dimmed($operand, $dynamic_dims)"
    example = """
        %c2 = arith.constant 2 : index
        %empty = flow.dispatch.workgroups(%c2) : (index) -> tensor<?xf32>{%c2} =
            (%n: index, %out: !iree_tensor_ext.dispatch.tensor<writeonly:tensor<?xf32>>) {
          %sized = flow.dispatch.tie_shape %out : !iree_tensor_ext.dispatch.tensor<writeonly:tensor<?xf32>>{%n}
          flow.return
        }
    """
    operand: Operand[DispatchTensorType]
    dynamic_dims: Operands[IndexType]
    result: Result[DispatchTensorType]

    def infer(self) -> Type:
        return self.operand.type

    def verify(self) -> None:
        require_dims(self, [self.operand], self.dynamic_dims)

    def semantics(self) -> Evaluator:
        type = self.operand.type
        return lambda operand, dims: reshaped_with(operand, type, dims)


def storage_of(value: Value) -> Value:
    """The dispatch tensor behind any `flow.dispatch.tie_shape`."""
    while isinstance(value.owner, DispatchTieShape):
        value = value.owner.operand
    return value


@flow.op(
    "dispatch.workgroup_count_from_dag_root",
    spellings=["flow.dispatch.default_workgroup_count", "flow.dispatch.workgroup_count_from_set_encoding_op"],
)
class DispatchWorkgroupCountFromDagRoot(CountPlaceholder):
    """A placeholder for the number of workgroups, which will come from tiling the root op's loops."""

    syntax = "attr-dict $workload"
    other_syntax = ("($workload) attr-dict",)
    example = """
        %c8 = arith.constant 8 : index
        %x, %y, %z = flow.dispatch.workgroup_count_from_dag_root %c8
    """


_QUERY = "%x = $OP[0] : index"


@flow.op("dispatch.workgroup.id", spellings=["iree_input.dispatch.workgroup.id"])
class DispatchWorkgroupID(IdQuery):
    """Which workgroup this is, along one dimension of the grid."""

    example = _QUERY


@flow.op("dispatch.workgroup.count", spellings=["iree_input.dispatch.workgroup.count"])
class DispatchWorkgroupCount(CountQuery):
    """How many workgroups there are along one dimension of the grid."""

    example = _QUERY


@flow.op("dispatch.workgroup.size", spellings=["iree_input.dispatch.workgroup.size"])
class DispatchWorkgroupSize(SizeQuery):
    """How much of the workload one workgroup takes along a dimension."""

    example = _QUERY
