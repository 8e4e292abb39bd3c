"""What the ops of this dialect share: they compute new contents for their `outs`, which are tensors or memrefs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.families.destinations import OnTensorsOrBuffers
from mlirlab.dialects.families.shapes import shape_text
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.iree_linalg_ext.dialect import iree_linalg_ext
from mlirlab.ir import (
    Array,
    Evaluator,
    MayIgnoreContents,
    MemRefType,
    Op,
    Operands,
    Results,
    ScalarType,
    ShapedType,
    TensorType,
    Type,
    Value,
    element_of,
    scalar_of,
    shape_of,
)
from mlirlab.ir.kinds import IntsKind
from mlirlab.ir.types import shapes_agree
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.whole_array import ScalarFunction
from mlirlab.syntax import OpState, Parser, Printer, Upgradable
from mlirlab.syntax.formats import Directive
from mlirlab.syntax.state import SEGMENT_NAMES

INS_OUTS = "{? ins(Typed($inputs)) ?} outs(Typed($inits))"
RESULTS = "{? -> type($outputs) ?}"
Arrays = Sequence[Array]


class Properties(Directive):
    """`Properties($a, $b)`: `<a = 1, b = 2>`, then the other attributes. Until 2026 all stood in braces."""

    def parse(self, parser: Parser, state: OpState) -> None:
        state.attributes.update(parser.dictionary())

    def print(self, printer: Printer, op: Op) -> None:
        others = [name for name in op.schema.fields if name not in self.names]
        printer.write(printer.properties(op, others))
        printer.words(printer.dictionary(op, op.schema.fields))


def require_agree(found: Sequence[int], expected: Sequence[int], what: str) -> None:
    if not shapes_agree(found, expected):
        raise MLIRError(f"expected {what} to have the shape {shape_text(expected)}, found {shape_text(found)}")


def _contents(operand: Array | MemRef) -> Array:
    return operand.array if isinstance(operand, MemRef) else np.asarray(operand)


class Updating(OnTensorsOrBuffers, Upgradable):
    """On memrefs it writes its outs in place. On tensors it returns their new contents."""

    input_counts: ClassVar[Sequence[int] | None] = None  # how many ins it may have; None for any number
    init_counts: ClassVar[Sequence[int] | None] = (1,)
    input_groups: ClassVar[int] = 1  # of operandSegmentSizes, where IREE counts each operand on its own
    # The new contents of the outs, from the ins, the outs, any other operand fields, and the body if it has one.
    compute: ClassVar[Callable[..., Arrays]]
    inputs: Operands
    inits: Operands[TensorType | MemRefType]
    outputs: Results[TensorType]

    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        """For the types, and again for the arrays."""

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if not state.is_generic or len(cls.schema.operands) > 2:
            return
        written = next((state.attributes[name] for name in SEGMENT_NAMES if name in state.attributes), None)
        sizes = IntsKind(tuple).read(written) if written else ()
        if len(sizes) != 2:
            inits = sum(sizes[cls.input_groups :]) if sizes else max(cls.init_counts or [len(state.types or ())])
            state.segments = (len(state.operands) - inits, inits)

    @property
    def elements(self) -> list[Type]:
        """The element type of each of its ins, then of its outs."""
        return [element_of(operand.type) for operand in (*self.inputs, *self.inits)]

    @property
    def scalars(self) -> list[ScalarType]:
        """`elements`, for an op that has verified that they are scalars."""
        return list(map(scalar_of, self.elements))

    def infer(self) -> list[Type]:
        return [init.type for init in self.inits if isinstance(init.type, TensorType)]

    def verify(self) -> None:
        for word, values, counts in (("ins", self.inputs, self.input_counts), ("outs", self.inits, self.init_counts)):
            if counts is not None and len(values) not in counts:
                raise self.error(f"expected {' or '.join(map(str, counts))} {word}, found {len(values)}")
        self.require(
            self.inits and len(self.results) in (0, len(self.inits)), "its outs must be all tensors or all memrefs"
        )
        shaped = [value.type for value in self.operands if isinstance(value.type, ShapedType)]
        self.require(all(type.ranked for type in shaped), "its operands must have a rank")
        self.check_shapes(*([shape_of(value.type) for value in values] for values in (self.inputs, self.inits)))

    def require_body(self, arguments: Sequence[Type], yields: Sequence[Type]) -> None:
        body = self.regions[0]
        self.require(body.blocks, "it needs a body")
        self.require_types(body.args, arguments, "the body's arguments")
        require_yields(body, yields)

    def require_dimension(self, dimension: int, rank: int) -> None:
        self.require(0 <= dimension < rank, f"there is no dimension {dimension} in {plural(rank, 'dimension')}")

    def body_caller(self) -> Evaluator:
        """The function that calls its body, given that and then arrays."""
        return ScalarFunction(self.regions[0])

    def semantics(self) -> Evaluator:
        call = self.body_caller() if self.regions and self.regions[0].blocks else None

        def evaluate(ins: Sequence[Array | MemRef], outs: Sequence[Array | MemRef], *more: object) -> Arrays:
            inputs, inits = list(map(_contents, ins)), list(map(_contents, outs))
            self.check_shapes([array.shape for array in inputs], [array.shape for array in inits])
            if call:
                more = (*more[:-1], partial(call, more[-1]))
            contents = [np.asarray(new, old.dtype) for new, old in zip(self.compute(inputs, inits, *more), inits)]
            if self.is_on_tensors:
                return contents
            contents = [new.copy() for new in contents]  # they may be views of memory that will change
            if self.results:
                return contents
            for init, new in zip(inits, contents):
                init[...] = new
            return ()

        return evaluate


CUSTOM_EXAMPLE = """
    %x = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
    %doubled = iree_linalg_ext.custom_op {indexing_maps = [affine_map<(i) -> (i)>],
        iterator_types = [#iree_linalg_ext.iterator_type<parallel>]} outs(%x : tensor<2xf32>) {
    ^bb0(%tile: tensor<?xf32>):
      %start = iree_linalg_ext.index 0 : index
      %sum = arith.addf %tile, %tile : tensor<?xf32>
      iree_linalg_ext.yield %sum : tensor<?xf32>
    } -> tensor<2xf32>
"""


@iree_linalg_ext.op("yield")
class Yield(Yielding):
    """Gives the result of an op's body."""

    example = CUSTOM_EXAMPLE


class Overwriting(Updating, MayIgnoreContents):
    """It sets every element of its outs, so only their shapes matter."""

    input_counts: ClassVar[Sequence[int]] = (1,)

    def ignores_contents(self, value: Value) -> bool:
        return value not in self.inputs
