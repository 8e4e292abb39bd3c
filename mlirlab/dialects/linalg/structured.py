"""What every structured op is: operands, a map from the loops to each one's elements, and a scalar body."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from mlirlab.diagnostics import MLIRWarning, Note, plural
from mlirlab.dialects import arith, tensor
from mlirlab.dialects.families.destinations import OnTensorsOrBuffers
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.reductions import is_exactly_associative, is_sum_of_products
from mlirlab.dialects.linalg.vector_elements import on_vector_elements
from mlirlab.ir import (
    DYNAMIC,
    LANEWISE,
    PURE,
    USES_RUN,
    AffineMap,
    Array,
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
    VectorType,
    element_of,
    index,
    shape_of,
)
from mlirlab.ir.iteration import carried_loops, check_reach, loop_extents, reached_indices
from mlirlab.rewrite import Bufferizable, Builder, Reordering, Tile, Tileable, Window
from mlirlab.runtime.footprints import Footprint, OperandValues
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run
from mlirlab.runtime.structured import LoopIndices, LoopNest
from mlirlab.runtime.values import ArrayBody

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


class Structured(OnTensorsOrBuffers, Tileable, MayIgnoreContents, Bufferizable):
    """Subclasses supply `maps` (one per operand) and `iterators` ("parallel" or "reduction", one per loop)."""

    traits = USES_RUN
    terminator = Yield
    runs_point_by_point = True
    inputs: Operands
    inits: Operands[ShapedType]
    outputs: Results[TensorType]
    body: Region

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        raise NotImplementedError

    @property
    def iterators(self) -> tuple[str, ...]:
        return tuple(self.iterator_kinds())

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

    def loop_source(self, loop: int) -> tuple[Value, int]:
        """The first operand, and its dimension, that has the loop's length."""
        pairs = zip(self.operands, self.maps)
        return next((operand, map.plain_dims.index(loop)) for operand, map in pairs if loop in map.plain_dims)

    def loop_size(self, build: Builder, loop: int) -> int | Value:
        """How far it runs: an int where any operand's type says so, or else a value."""
        extent = self.extents[loop]
        return tensor.size_of(build, *self.loop_source(loop)) if extent == DYNAMIC else extent

    def is_one_element(self, position: int) -> bool:
        """Whether the body sees this operand whole: a scalar, or a vector that goes with a memref of vectors."""
        type = self.operands[position].type
        if isinstance(type, VectorType):
            arguments = self.body.args if self.body.blocks else []
            return position < len(arguments) and arguments[position].type == type
        return not isinstance(type, ShapedType)

    def operand_rank(self, position: int) -> int:
        return 0 if self.is_one_element(position) else len(shape_of(self.operands[position].type))

    def reads(self, position: int) -> bool:
        """Whether the body uses the elements of this operand."""
        return bool(self.body.args[position].users)

    def index_ops(self) -> list["Index"]:
        """The `linalg.index` ops that ask for its loops, rather than for those of an op inside its body."""
        return [op for op in self.body.walk() if isinstance(op, Index) and op.loop_nest is self]

    def ignores_contents(self, value: Value) -> bool:
        for position, operand in enumerate(self.operands):
            if operand is value:
                is_partly_kept = position >= len(self.inputs) and not self.maps[position].is_projected_permutation
                if is_partly_kept or self.reads(position):
                    return False
        return True

    def reads_position(self, position: int) -> bool:
        if self.reads(position) or position < len(self.inputs):
            return self.reads(position)
        # An element of an output that no iteration writes keeps its old value.
        output_map = self.maps[position]
        other_extents = [size for loop, size in enumerate(self.extents) if loop not in output_map.plain_dims]
        return 0 in other_extents or DYNAMIC in other_extents or not output_map.is_projected_permutation

    def reads_in_step(self, read: int, written: int) -> bool:
        return self.maps[read] == self.maps[written] and self.maps[written].is_permutation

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
            is_unranked = isinstance(operand.type, ShapedType) and not operand.type.ranked
            if is_unranked or len(map.results) != self.operand_rank(position):
                raise self.error(
                    f"operand {position} is {operand.type}, but {map} has {plural(len(map.results), 'result')}"
                )
        extents = self.extents
        for position, (map, operand) in enumerate(zip(maps, operands)):
            if not map.is_projected_permutation:
                check_reach(map, extents, shape_of(operand.type), position)
        self.require(self.body.blocks, "it needs a body")
        elements = [
            operand.type if self.is_one_element(position) else element_of(operand.type)
            for position, operand in enumerate(operands)
        ]
        self.require_types(self.body.args, elements, "the body's arguments, an element of each of ins and outs,")
        require_yields(self.body, elements[len(self.inputs) :])

    def suspicions(self) -> Iterator[MLIRWarning]:
        arrays = (operand for position, operand in enumerate(self.operands) if not self.is_one_element(position))
        kinds = sorted({array.type.noun for array in arrays})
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
            if isinstance(init.owner, tensor.Empty) and self.reads(position):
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
        if any(isinstance(argument.type, VectorType) for argument in self.body.args):
            self.require(not self.results, "a tensor of vectors can be read, but not run")
            return on_vector_elements(self)
        nest, in_place = LoopNest(self.maps, len(self.inputs), self.body), not self.results
        if self.is_on_tensors:
            return lambda run, inputs, inits, body: nest(run, inputs + inits, body)

        def on_buffers(
            run: Run, inputs: tuple[Array | MemRef, ...], inits: tuple[Array | MemRef, ...], body: ArrayBody
        ) -> Sequence[Array]:
            arrays = nest.arrays_of(inputs + inits)
            outputs = nest(run, arrays, body, in_place)
            return () if in_place else [np.array(output) for output in outputs]

        return on_buffers

    # Tileable: all of it follows from the maps.

    def iteration_domain(self, build: Builder) -> list[int | Value]:
        return [self.loop_size(build, loop) for loop in range(self.loop_count)]

    def static_domain(self) -> list[int]:
        return self.extents

    def iterator_kinds(self) -> list[str]:
        """What is true of the loops, where `iterators` is what the op claims."""
        carried = self.carried_loops
        return ["reduction" if loop in carried else "parallel" for loop in range(self.loop_count)]

    def operand_window(self, build: Builder, position: int, tile: Tile) -> Window:
        from mlirlab.dialects.linalg.windows import span_reached  # late, as it loads affine, vector and memref

        indices = enumerate(self.maps[position].results)
        return {axis: span_reached(build, self, expr, tile) for axis, expr in indices if expr.dims & tile.keys()}

    def tile_producing(self, result: Value, window: Window) -> Tile | None:
        map = self.output_maps[result.index]
        if not map.is_projected_permutation:
            return None
        return {loop: window[axis] for axis, loop in enumerate(map.projected_dims) if axis in window}

    def build_tile(self, build: Builder, tile: Tile, slices: Sequence[Value]) -> "Structured":
        """The tile's loops count from 0, so each `linalg.index` gets the tile's offset added."""
        copy = self.clone_onto(build, slices)
        for index_op in copy.index_ops():
            if index_op.dim in tile:
                after = Builder.after(index_op)
                shift = after.op(arith.AddI, index_op.result, tensor.size_value(after, tile[index_op.dim].offset))
                index_op.result.replace_with(shift.result)
                shift.set_operand(0, index_op.result)
        return copy

    def tiling_obstacle(self, loop: int) -> str | None:
        """Under an index such as `d0 mod 2` or `9 - d0`, the next tile is not simply a slice further on."""
        for map in self.maps:
            for expr in map.results:
                if loop in expr.dims and (not expr.is_linear or expr.coefficient(loop) < 0):
                    return f"the index {expr} does not climb steadily with it"
        return None

    def reordering(self) -> Reordering:
        if is_exactly_associative(self):
            return Reordering.HARMLESS
        return Reordering.MAY_ROUND if is_sum_of_products(self) else Reordering.FORBIDDEN


def pointwise_maps(operands: Sequence[Value]) -> tuple[AffineMap, ...]:
    """Each operand is read at the position of the last one, but a scalar or a 0-d tensor is read everywhere."""
    shapes = [shape_of(operand.type) for operand in operands]
    return _pointwise(len(shapes[-1]), tuple([not shape for shape in shapes]))


@cache
def _pointwise(rank: int, is_scalar: tuple[bool, ...]) -> tuple[AffineMap, ...]:
    return tuple(AffineMap.projection(rank, () if scalar else range(rank)) for scalar in is_scalar)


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
