"""Masks: vectors of i1 that say which lanes take part in an op."""

from collections.abc import Hashable, Sequence

import numpy as np

from mlirlab.diagnostics import plural
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.vector.dialect import ROW, require_mask, vector
from mlirlab.ir import (
    PASSES_POISON,
    PURE,
    READS,
    TERMINATOR,
    USES_RUN,
    Array,
    Evaluator,
    IndexType,
    Ints,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Region,
    Result,
    Results,
    Shape,
    Value,
    VectorType,
    i1,
    shape_of,
)
from mlirlab.ir.types import result_list
from mlirlab.rewrite import Bufferizable
from mlirlab.runtime.poison import Poisoned, merge_lanes, require_clean
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import ArrayBody, RuntimeValue
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer


def corner_mask(shape: Shape, counts: Sequence[int]) -> Array | np.bool_:
    if not shape:
        return np.bool_(counts[0] > 0)
    mask = np.zeros(shape, bool)
    mask[tuple([slice(max(count, 0)) for count in counts])] = True
    return mask


class CornerMask(Op):
    traits = PURE
    result: Result[VectorType]

    def verify_counts(self, counts: Sequence[int | Value]) -> None:
        type = self.result.type
        wanted = max(type.rank, 1)
        self.require(type.element == i1, f"a mask holds i1, but this is {type}")
        self.require(len(counts) == wanted, f"{type} needs {plural(wanted, 'size')}, found {len(counts)}")


@vector.op("constant_mask")
class ConstantMask(CornerMask):
    """A mask that is true for the first so many positions of each dimension."""

    syntax = "$mask_dim_sizes attr-dict : type($result)"
    example = "%corner = vector.constant_mask [2, 3] : vector<4x4xi1>"
    mask_dim_sizes: Ints

    def verify(self) -> None:
        self.verify_counts(self.mask_dim_sizes)
        for count, size in zip(self.mask_dim_sizes, self.result.type.shape or (1,)):
            self.require(0 <= count <= size, f"expected a size from 0 to {size}, found {count}")

    def semantics(self) -> Evaluator:
        return lambda: corner_mask(self.result.type.shape, self.mask_dim_sizes)


@vector.op("create_mask")
class CreateMask(CornerMask):
    """Like `constant_mask`, with sizes that are known only at run time. They are clamped to the vector's."""

    syntax = "$sizes attr-dict : type($result)"
    example = """
        %c3 = arith.constant 3 : index
        %first_three = vector.create_mask %c3 : vector<4xi1>
    """
    sizes: Operands[IndexType]

    def verify(self) -> None:
        self.verify_counts(self.sizes)

    def semantics(self) -> Evaluator:
        shape = self.result.type.shape
        return lambda sizes: corner_mask(shape, sizes)


class Maskable(Op):
    """An op that can stand in a `vector.mask`. Subclasses define `mask_shape` and `evaluator`."""

    traits = PURE | USES_RUN

    @property
    def is_masked(self) -> bool:
        return isinstance(self.parent, Mask)

    @property
    def mask_shape(self) -> Shape:
        raise NotImplementedError

    def evaluator(self) -> Evaluator:
        """Takes the run, then the mask or None, then the operands."""
        raise NotImplementedError

    # The mask is an operand that the op does not list, so it must not be folded, nor merged with its like.

    def own_effects(self) -> int:
        return READS if self.is_masked else 0

    def signature(self) -> tuple[Hashable, ...]:
        return *super().signature(), self.parent if self.is_masked else None

    def semantics(self) -> Evaluator:
        evaluate = self.evaluator()
        if not self.is_masked:
            return lambda run, *operands: evaluate(run, None, *operands)

        def masked(run: Run, *operands: RuntimeValue) -> object:
            mask, run.active = run.active, np.True_
            return evaluate(run, mask, *operands)

        return masked


@vector.op("yield")
class Yield(Yielding):
    """Hands the results of the masked op to `vector.mask`. The custom form leaves it out."""

    example = f"""
        {ROW}
        %first_three = vector.constant_mask [3] : vector<4xi1>
        %six = vector.mask %first_three {{ vector.reduction <add>, %row : vector<4xf32> into f32 }}
            : vector<4xi1> -> f32
    """


@vector.op("mask", PURE | USES_RUN | PASSES_POISON)
class Mask(CustomSyntax, Bufferizable):
    """Runs one op on only the lanes where the mask is true. The other lanes of the result come from `passthru`."""

    example = Yield.example
    terminator = Yield
    mask: Operand[VectorType]
    passthru: OptionalOperand
    outputs: Results
    body: Region

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        state.fields["mask"] = parser.operand()
        if parser.accept(","):
            state.fields["passthru"] = parser.operand()
        body = state.fields["body"] = parser.region()
        last = body.entry.last
        if not (last and last.has(TERMINATOR)):
            body.entry.insert(Yield({"values": last.results if last else ()}, location=state.location))
        state.attributes.update(parser.dictionary())
        parser.expect(":")
        parser.check_type(state.fields["mask"], parser.type())
        state.types = parser.result_types() if parser.accept("->") else []

    def print(self, printer: Printer) -> None:
        first = self.body.entry.ops[0]
        printer.words(printer.values(self.operands), "{")
        printer.space()
        printer.op(first, name_results=False)
        printer.words("}", printer.dictionary(self), f": {self.mask.type}")
        printer.words(f"-> {result_list([result.type for result in self.results])}" if self.results else "")

    def verify(self) -> None:
        self.require(self.body.blocks, "it needs a body")
        *inside, end = self.body.entry.ops
        self.require(len(inside) <= 1, f"it masks one op, but holds {len(inside)}")
        for op in inside:
            if not isinstance(op, Maskable):
                raise op.error("this op cannot stand in a vector.mask")
            self.require(end.operands == op.results, f"it must yield the results of its {op.name}")
            require_mask(self, self.mask, op.mask_shape)
        require_yields(self.body, [result.type for result in self.results])
        if self.passthru:
            self.require_types(self.results, [self.passthru.type], "its results, like the passthru,")
            self.require(isinstance(self.passthru.type, VectorType), "the passthru must be a vector")
            require_mask(self, self.mask, shape_of(self.passthru.type))

    def semantics(self) -> Evaluator:
        def masked(run: Run, mask: Array, passthru: Array | None, body: ArrayBody) -> Sequence[Array | Poisoned]:
            require_clean([mask], "is used as a mask", self)
            outer, run.active = run.active, mask
            results = body()
            run.active = outer
            return results if passthru is None else [merge_lanes(mask, results[0], passthru)]

        return masked
