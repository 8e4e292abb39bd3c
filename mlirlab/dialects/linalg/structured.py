"""What every structured op is: operands, a map from the loops to each one's elements, and a scalar body."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mlirlab.diagnostics import MLIRWarning, Note, plural
from mlirlab.dialects.families.destinations import OnTensorsOrBuffers
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.ir import (
    LANEWISE,
    PURE,
    USES_RUN,
    AffineMap,
    Evaluator,
    IndexType,
    Int,
    MayIgnoreContents,
    Op,
    Operands,
    Region,
    Result,
    Results,
    ShapedType,
    TensorType,
    Type,
    Value,
    element_of,
    index,
    shape_of,
)
from mlirlab.ir.iteration import carried_loops, check_reach, loop_extents, reached_indices
from mlirlab.runtime.footprints import Footprint, OperandValues
from mlirlab.runtime.structured import LoopIndices, LoopNest

INS_OUTS = "{? ins(Typed($inputs)) ?} {? outs(Typed($inits)) ?}"
IOTA = """
    %empty = tensor.empty() : tensor<4xindex>
    %iota = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
        outs(%empty : tensor<4xindex>) {
    ^bb0(%unused: index):
      %i = linalg.index 0 : index
      linalg.yield %i : index
    } -> tensor<4xindex>
"""


@linalg.op("yield")
class Yield(Yielding):
    """Gives the new value of each output element."""

    example = IOTA


class Structured(OnTensorsOrBuffers, MayIgnoreContents):
    """Subclasses supply `maps` (one per operand) and `iterators` ("parallel" or "reduction", one per loop)."""

    traits = USES_RUN
    terminator = Yield
    inputs: Operands
    inits: Operands[ShapedType]
    outputs: Results[TensorType]
    body: Region

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        raise NotImplementedError

    @property
    def iterators(self) -> tuple[str, ...]:
        carried = self.carried_loops
        return tuple("reduction" if loop in carried else "parallel" for loop in range(self.loop_count))

    @property
    def loop_count(self) -> int:
        return self.maps[0].dim_count

    @property
    def output_maps(self) -> tuple[AffineMap, ...]:
        return self.maps[len(self.inputs) :]

    @property
    def carried_loops(self) -> list[int]:
        """The loops that really are reductions, whatever `iterators` claims."""
        return carried_loops(self.output_maps)

    @property
    def extents(self) -> list[int]:
        """How far each loop runs, as far as the types tell."""
        return loop_extents(self.maps, [shape_of(operand.type) for operand in self.operands])

    def reads(self, position: int) -> bool:
        """Whether the body uses the elements of this operand."""
        return bool(self.body.args[position].users)

    def index_ops(self) -> list["Index"]:
        """The `linalg.index` ops that ask for its loops, rather than for those of an op inside its body."""
        return [op for op in self.body.walk() if isinstance(op, Index) and op.loop_nest is self]

    def ignores_contents(self, value: Value) -> bool:
        positions = [position for position, operand in enumerate(self.operands) if operand is value]
        covered = (k < len(self.inputs) or self.maps[k].is_projected_permutation for k in positions)
        return all(covered) and not any(map(self.reads, positions))

    def infer(self) -> list[Type]:
        return [init.type for init in self.inits if isinstance(init.type, TensorType)]

    def verify(self) -> None:
        maps, operands = self.maps, self.operands
        self.require(operands, "it needs an operand")
        self.require(len(self.results) in (0, len(self.inits)), "its outs must be all tensors or all memrefs")
        if len(maps) != len(operands):
            raise self.error(f"expected an indexing map for each of its {len(operands)} operands, found {len(maps)}")
        loops = len(self.iterators)
        for position, (map, operand) in enumerate(zip(maps, operands)):
            if map.dim_count != loops or map.symbol_count:
                raise self.error(
                    f"it has {plural(loops, 'iterator')}, so each map takes as many dimensions; found {map}"
                )
            if len(map.results) != len(shape_of(operand.type)) or not getattr(operand.type, "ranked", True):
                raise self.error(
                    f"operand {position} is {operand.type}, but {map} has {plural(len(map.results), 'result')}"
                )
        extents = self.extents
        for position, (map, operand) in enumerate(zip(maps, operands)):
            if not map.is_projected_permutation:
                check_reach(map, extents, shape_of(operand.type), position)
        self.require(self.body.blocks, "it needs a body")
        elements = [element_of(operand.type) for operand in operands]
        self.require_types(self.body.args, elements, "the body's arguments, an element of each of ins and outs,")
        require_yields(self.body, elements[len(self.inputs) :])

    def suspicions(self) -> Iterator[MLIRWarning]:
        kinds = sorted({operand.type.noun for operand in self.operands if isinstance(operand.type, ShapedType)})
        if len(kinds) > 1:
            yield self.warning(
                f"it mixes {' and '.join(kinds)}", hint="today's MLIR takes only tensors, or only memrefs, in one op"
            )
        for loop in self.carried_loops:
            if self.iterators[loop] == "parallel" and self.extents[loop] != 1:
                yield self.warning(
                    f'loop d{loop} is called "parallel", but it is a reduction: an output is not indexed by it',
                    hint='it runs here in ascending order, but a compiler may reorder it; call it "reduction"',
                )
        for position, init in enumerate(self.inits, len(self.inputs)):
            if getattr(init.owner, "name", None) == "tensor.empty" and self.reads(position):
                yield self.warning(
                    f"it reads its outs {init}, which holds the undefined contents of tensor.empty",
                    Note(f"{init} is made here", init.location),
                    hint="set its elements with linalg.fill first",
                )

    def footprints(self, operand: Value, given: OperandValues) -> Sequence[Footprint]:
        extents = loop_extents(self.maps, [given.shape(value) for value in self.operands])
        maps = dict.fromkeys(map for map, value in zip(self.maps, self.operands) if value is operand)
        return [Footprint(operand, reached_indices(map, extents)) for map in maps]

    def semantics(self) -> Evaluator:
        nest, in_place = LoopNest(self.maps, len(self.inputs), self.body), not self.results
        if self.is_on_tensors:
            return lambda run, inputs, inits, body: nest(run, inputs + inits, body)

        def on_buffers(run: Any, inputs: tuple[Any, ...], inits: tuple[Any, ...], body: Evaluator) -> Sequence[Any]:
            arrays = nest.arrays_of(inputs + inits)
            outputs = nest(run, arrays, body, in_place)
            return () if in_place else [np.array(output) for output in outputs]

        return on_buffers


@linalg.op("index", PURE | LANEWISE | USES_RUN)
class Index(Op):
    """The current value of one loop of the structured op around it."""

    syntax = "$dim attr-dict : type($result)"
    example = IOTA
    dim: Int
    result: Result[IndexType]

    def infer(self) -> Type:
        return index

    @property
    def loop_nest(self) -> Structured | None:
        return next((op for op in self.ancestors() if isinstance(op, Structured)), None)

    def verify(self) -> None:
        loops = self.loop_nest.loop_count if self.loop_nest else 0
        self.require(0 <= self.dim < loops, f"no linalg op around it has a loop d{self.dim}")

    def semantics(self) -> Evaluator:
        return lambda run: run.state(LoopIndices).current(self.dim)
