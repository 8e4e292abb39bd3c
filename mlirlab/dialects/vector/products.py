"""Multiplying and accumulating in one op."""

from typing import Annotated

import numpy as np

from mlirlab.diagnostics import plural
from mlirlab.dialects.families.elementwise import FLOATS, Elementwise
from mlirlab.dialects.families.formulas import fused_multiply_add
from mlirlab.dialects.families.headers import header_of
from mlirlab.dialects.vector.dialect import MATRIX, OTHER_ROW, ROW, vector
from mlirlab.dialects.vector.masks import Maskable
from mlirlab.dialects.vector.reductions import CombiningKind, combiner, combining, folder
from mlirlab.ir import (
    REDUCES,
    Array,
    Enum,
    Evaluator,
    FloatType,
    Maps,
    Operand,
    OptionalOperand,
    Result,
    ScalarType,
    Shape,
    Type,
    VectorType,
    element_of,
    i1,
    scalar_of,
    shape_of,
)
from mlirlab.ir.attributes import Dictionary
from mlirlab.ir.bits import is_unsigned
from mlirlab.ir.iteration import carried_loops, loop_extents
from mlirlab.ir.kinds import ListKind
from mlirlab.runtime import numerics
from mlirlab.runtime.run import Run
from mlirlab.runtime.structured import spread
from mlirlab.syntax import Directive, OpState, Parser, Printer, Upgradable

IteratorTypes = Annotated[tuple[str, ...], ListKind(Enum("parallel reduction", "#vector.iterator_type<{}>"))]


@vector.op("fma")
class FMA(Elementwise):
    """`lhs * rhs + acc`, rounded once."""

    syntax = "$lhs, $rhs, $acc attr-dict : type($lhs, $rhs, $acc)"
    example = f"""
        {ROW}
        %result = vector.fma %row, %row, %row : vector<4xf32>
    """
    elements = FLOATS
    function = staticmethod(fused_multiply_add)
    formula = "{} * {} + {}"
    lhs: Operand[VectorType]
    rhs: Operand[VectorType]
    acc: Operand[VectorType]
    result: Result[VectorType]

    def infer(self) -> Type:
        return self.lhs.type


@vector.op("outerproduct")
class OuterProduct(Maskable):
    """Each element of `lhs` times each of `rhs` (or times one scalar), combined into `acc` if there is one."""

    syntax = "$lhs, $rhs{? , $acc ?} attr-dict : type($lhs), type($rhs)"
    example = f"""
        {ROW}
        {OTHER_ROW}
        %table = vector.outerproduct %row, %other : vector<4xf32>, vector<4xf32>
    """
    lhs: Operand[VectorType]
    rhs: Operand[VectorType | ScalarType]
    acc: OptionalOperand[VectorType]
    kind: CombiningKind = "add"
    result: Result[VectorType]

    @property
    def mask_shape(self) -> Shape:
        return self.result.type.shape

    def infer(self) -> Type:
        lhs, rhs = self.lhs.type, self.rhs.type
        flat = lhs.rank == 1 and (isinstance(rhs, ScalarType) or rhs.rank == 1)
        self.require(flat, f"expected a 1-D vector, and another or a scalar; found {lhs} and {rhs}")
        self.require(lhs.element == element_of(rhs), f"{lhs} and {rhs} must hold the same type")
        return lhs.with_shape(lhs.shape + shape_of(rhs))

    def verify(self) -> None:
        combiner(self, self.kind, self.lhs.type.element)
        if self.acc:
            self.require_types([self.acc], [self.result.type], "the accumulator")

    def evaluator(self) -> Evaluator:
        type = self.result.type
        multiply, combine = (combining(self, kind, type.element) for kind in ("mul", self.kind))
        is_fused = self.kind == "add" and isinstance(type.element, FloatType)

        def outer(run: Run, mask: Array | None, lhs: Array, rhs: Array, acc: Array | None) -> Array:
            lhs = lhs[:, None] if type.rank == 2 else lhs
            if acc is None:
                return multiply(lhs, rhs)
            result = fused_multiply_add(lhs, rhs, acc) if is_fused else combine(multiply(lhs, rhs), acc)
            return result if mask is None else np.where(mask, result, acc)

        return outer


class ContractionHeader(Directive["Contraction"]):
    """The maps, iterators and kind, as a dictionary or an alias of one. Here iterators are plain strings."""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.attributes.update(header_of(parser))

    def print(self, printer: Printer, op: "Contraction") -> None:
        kind = op.schema.fields["kind"].kind.write(op.kind)
        header = Dictionary(indexing_maps=op.indexing_maps, iterator_types=op.iterator_types, kind=kind)
        printer.write(printer.attribute_text(header))


@vector.op("contract", REDUCES)
class Contraction(Maskable, Upgradable):
    """Products of `lhs` and `rhs`, combined into `acc` along the reduction loops, as in a matmul. As in
    `linalg.generic`, a map per operand says which element an iteration sees."""

    syntax = (
        "ContractionHeader($indexing_maps, $iterator_types, $kind) $lhs, $rhs, $acc attr-dict"
        " : type($lhs), type($rhs) into type($acc, $result)"
    )
    example = f"""
        {MATRIX}
        %n = arith.constant dense<[[1.0, 0.0, -1.0], [2.0, 3.0, 0.0]]> : vector<2x3xf32>
        %zeros = arith.constant dense<0.0> : vector<2x2xf32>
        %products = vector.contract {{
            indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>,
                             affine_map<(i, j, k) -> (i, j)>],
            iterator_types = ["parallel", "parallel", "reduction"]}}
            %m, %n, %zeros : vector<2x3xf32>, vector<2x3xf32> into vector<2x2xf32>
    """
    lhs: Operand[VectorType]
    rhs: Operand[VectorType]
    acc: Operand[VectorType | ScalarType]
    indexing_maps: Maps
    iterator_types: IteratorTypes
    kind: CombiningKind = "add"
    result: Result

    @property
    def mask_shape(self) -> Shape:
        return tuple(loop_extents(self.indexing_maps, [shape_of(operand.type) for operand in self.operands]))

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.attributes.pop("fastmath", None)  # it came after LLVM 22, and only permits shortcuts

    def infer(self) -> Type:
        return self.acc.type

    def verify(self) -> None:
        maps, loops = self.indexing_maps, len(self.iterator_types)
        self.require(len(maps) == 3, f"expected an indexing map for each of its 3 operands, found {len(maps)}")
        for map, operand in zip(maps, self.operands):
            picks = map.dim_count == loops and not map.symbol_count and map.is_projected_permutation
            self.require(picks, f"each map must pick among its {plural(loops, 'iterator')}, found {map}")
            fits = len(map.results) == len(shape_of(operand.type))
            self.require(fits, f"{operand} is {operand.type}, but {map} has {plural(len(map.results), 'result')}")
        reduced = [loop for loop, kind in enumerate(self.iterator_types) if kind == "reduction"]
        self.require(reduced == carried_loops(maps[2:]), "the last map must hold just the parallel iterators")
        numerics.check_shape(self.mask_shape, np.dtype(bool))
        element = element_of(self.acc.type)
        combiner(self, self.kind, element)
        for factor in (self.lhs.type, self.rhs.type):
            alike = isinstance(factor.element, FloatType) == isinstance(element, FloatType)
            self.require(alike, f"products of {factor.element} cannot be accumulated in {element}")

    def evaluator(self) -> Evaluator:
        maps, element = self.indexing_maps, scalar_of(self.acc.type)
        extents = numerics.check_shape(self.mask_shape, element.dtype)
        widen_lhs, widen_rhs = (_widening(scalar_of(factor.type), element) for factor in (self.lhs, self.rhs))
        multiply = combining(self, "mul", element)
        # With the loops in this order, the parallel ones are laid out as `acc` is.
        parallel = list(maps[2].projected_dims)
        order = parallel + carried_loops(maps[2:])
        fold = folder(self, self.kind, tuple(extents[loop] for loop in order), range(len(parallel), len(order)))

        def contract(run: Run, mask: Array | None, lhs: Array, rhs: Array, acc: Array) -> Array:
            products = multiply(spread(widen_lhs(lhs), maps[0], extents), spread(widen_rhs(rhs), maps[1], extents))
            terms = np.broadcast_to(products, extents).transpose(order)
            return fold(None if mask is None else mask.transpose(order), terms, acc)

        return contract


def _widening(source: ScalarType, target: ScalarType) -> numerics.Convert:
    """Factors are brought to the accumulator's type before they are multiplied."""
    if source == target:
        return numerics.same
    if isinstance(target, FloatType):
        return lambda value: numerics.to_float(value, target)
    load = numerics.unsigned(source) if is_unsigned(source) and source != i1 else numerics.signed(source)
    store = numerics.wrap(target)
    return lambda value: store(load(value))
