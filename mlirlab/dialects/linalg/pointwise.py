"""Named ops that compute each output element from the input elements at its position."""

from functools import cache
from typing import Annotated

from mlirlab.dialects import arith
from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.examples import example_of
from mlirlab.dialects.linalg.functions import ARITY, CastKind, apply, converted
from mlirlab.dialects.linalg.named import Named, Remappable
from mlirlab.dialects.linalg.structured import INS_OUTS, Index, Yield, pointwise_maps
from mlirlab.ir import (
    AffineMap,
    Array,
    Block,
    Enum,
    Evaluator,
    ShapedType,
    Type,
    Value,
    VectorType,
    element_of,
    f64,
    i32,
    i64,
)
from mlirlab.rewrite import Builder
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer, Upgradable
from mlirlab.syntax.formats import Directive

_KIND = Enum(" ".join(ARITY), "#linalg.elementwise_kind<{}>")
ElementwiseKind = Annotated[str, _KIND]


@cache
def _no_loops(rank: int) -> AffineMap:
    return AffineMap.projection(rank, ())


class Pointwise(Named, CustomSyntax, Upgradable):
    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return pointwise_maps(self.operands)

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        if parser.token != "(":
            return super().parse(parser, state)
        # Until LLVM 15: `linalg.fill(%value, %out) : f32, tensor<4xf32> -> tensor<4xf32>`, and `linalg.copy` alike.
        operands = parser.bracketed("(", parser.operand, ")")
        state.attributes.update(parser.dictionary())
        parser.expect(":")
        parser.check_types(operands, parser.types())
        state.fields.update(inputs=operands[:-1], inits=operands[-1:])
        state.types = parser.result_types() if parser.accept("->") else []

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if state.is_generic:
            state.segments = (len(state.operands) - 1, 1)


@linalg.op("fill")
class Fill(Pointwise):
    """Sets every element to one value."""

    example = """
        %empty = tensor.empty() : tensor<2x3xf32>
        %value = arith.constant -1.5 : f32
        %filled = linalg.fill ins(%value : f32) outs(%empty : tensor<2x3xf32>) -> tensor<2x3xf32>
    """

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        """Until LLVM 22 the value was converted to the element type. Now it must have that type."""
        super().upgrade(state)
        inputs, inits = state.fields.get("inputs", ()), state.fields.get("inits", ())
        if len(inputs) == len(inits) == 1 and not isinstance(inputs[0].type, ShapedType):
            build = Builder(state.block, location=state.location)
            if isinstance(inits[0].type, ShapedType):
                state.fields["inputs"] = [converted(build, inputs[0], inits[0].type.element)]

    def verify(self) -> None:
        value = self.inputs[0].type
        self.require(self.operand_rank(0) == 0, f"expected a scalar to fill with, found {value}")
        super().verify()

    @property
    def _fills_with_vector(self) -> bool:
        """The vector then counts as one element."""
        value = self.inputs[0].type
        return isinstance(value, VectorType) and value == element_of(self.inits[0].type)

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        (output_map,) = pointwise_maps(self.inits)
        return _no_loops(output_map.dim_count), output_map

    def complete(self) -> None:
        if self.segments == (1, 1) and self._fills_with_vector and not self.body.blocks:
            block = self.body.append(Block([self.inputs[0].type] * 2))
            Builder(block, location=self.location).op(Yield, block.args[:1])
        super().complete()

    def semantics(self) -> Evaluator:
        if self.results or not self._fills_with_vector:
            return super().semantics()

        def fill(run: Run, inputs: tuple[Array], inits: tuple[MemRef], body: Evaluator) -> tuple[()]:
            inits[0].part_to_write(...)[...] = inputs[0]
            return ()

        return fill

    def compute(self, build: Builder, *elements: Value) -> Value:
        return converted(build, elements[0], elements[1].type)


@linalg.op("copy")
class Copy(Pointwise):
    """Copies the input to the output, converting each element to the output's type."""

    example = """
        %a = arith.constant dense<[-1.75, 0.25, 2.5]> : tensor<3xf32>
        %init = tensor.empty() : tensor<3xf64>
        %wider = linalg.copy ins(%a : tensor<3xf32>) outs(%init : tensor<3xf64>) -> tensor<3xf64>
    """
    cast: CastKind = "cast_signed"

    def verify(self) -> None:
        for name in ("inputPermutation", "outputPermutation"):  # until LLVM 15
            self.require(name not in self.attributes, f"{name} is not supported", hint="use linalg.transpose")
        super().verify()

    def compute(self, build: Builder, *elements: Value) -> Value:
        return converted(build, elements[0], elements[1].type, self.cast)


@linalg.op("fill_rng_2d")
class FillRng2D(Named):
    """Fills a matrix with pseudo-random numbers between a least and a greatest value, from a seed and the indices."""

    example = """
        %least = arith.constant -1.0 : f64
        %greatest = arith.constant 1.0 : f64
        %seed = arith.constant 42 : i32
        %empty = tensor.empty() : tensor<2x3xf32>
        %noise = linalg.fill_rng_2d ins(%least, %greatest, %seed : f64, f64, i32)
            outs(%empty : tensor<2x3xf32>) -> tensor<2x3xf32>
    """
    input_count = 3

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return *[AffineMap.of(2, ())] * 3, AffineMap.identity(2)

    def compute(self, build: Builder, *elements: Value) -> Value:
        def number(value: int, type: Type) -> Value:
            return converted(build, arith.constant(build, value, i64), type)

        least, greatest, state, out = elements
        for loop in range(2):  # a step of a linear congruential generator for each index
            state = apply(build, "add", converted(build, build(Index, dim=loop), i32), state)
            state = apply(build, "add", apply(build, "mul", state, number(1103515245, i32)), number(12345, i32))
        positive = apply(build, "add", number(2**31 - 1, f64), converted(build, state, f64))
        step = apply(build, "mul", apply(build, "sub", greatest, least), arith.constant(build, 2.3283064e-10, f64))
        return converted(build, apply(build, "add", apply(build, "mul", positive, step), least), out.type)


class FunctionKind(Directive["Elementwise"]):
    """`kind=#linalg.elementwise_kind<add>`, which later releases write `<add>`."""

    def parse(self, parser: Parser, state: OpState) -> None:
        is_short = parser.accept("<")
        if not is_short:
            parser.expect("kind")
            parser.expect("=")
        state.fields["kind"] = _KIND.parse(parser)
        if is_short:
            parser.expect(">")

    def print(self, printer: Printer, op: "Elementwise") -> None:
        printer.write(f"kind={printer.attribute_text(_KIND.write(op.kind))}")


@linalg.op("elementwise")
class Elementwise(Remappable):
    """Applies the function that `kind` names to each element. Its maps may transpose or broadcast the inputs."""

    syntax = f"FunctionKind($kind) OwnMaps($indexing_maps) attr-dict {INS_OUTS} Arrow($results)"
    other_syntax = ()
    example = example_of([(3,)] * 3, header="kind=#linalg.elementwise_kind<sub>")
    kind: ElementwiseKind

    def expected_inputs(self) -> int:
        return ARITY[self.kind]

    def default_maps(self) -> tuple[AffineMap, ...]:
        return pointwise_maps(self.inits * len(self.operands))

    def compute(self, build: Builder, *elements: Value) -> Value:
        return apply(build, self.kind, *elements[:-1])
