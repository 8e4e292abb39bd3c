"""`map`, `reduce`, `transpose` and `broadcast`: the four things that a generic can do, one at a time."""

from typing import ClassVar

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.named import Named
from mlirlab.dialects.linalg.structured import INS_OUTS, Structured, Yield, pointwise_maps
from mlirlab.ir import EVEN_OPERANDS, NO_SEGMENT_SIZES, AffineMap, Ints, Op, Region, Value, element_of, shape_of
from mlirlab.ir.registry import find_op
from mlirlab.ir.types import is_permutation
from mlirlab.rewrite import Builder
from mlirlab.syntax import OpState, Parser, Printer, Upgradable
from mlirlab.syntax.formats import Directive

_MATRIX = "%m = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>"


class Payload(Directive):
    """`{ arith.addf }`: a body of one op, named ahead of the operands. It is printed in full."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.accept("{"):
            payload = OpState(parser.token, parser.at(parser.start), 1)
            payload_class = find_op(payload.spelling)
            if payload_class is None:
                raise parser.expected("an op such as arith.addf")
            parser.advance()
            payload.attributes.update(parser.dictionary())
            parser.expect("}")
            state.fields["payload"] = payload_class, payload


class ScalarBody(Directive[Structured]):
    """`(%a: f32, %b: f32) { ... }`."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if "payload" not in state.fields:
            state.fields["body"] = parser.region(parser.bracketed("(", parser.typed_argument, ")"))

    def print(self, printer: Printer, op: Structured) -> None:
        printer.write(f"({', '.join(map(printer.argument, op.body.args))})")
        printer.region(op.body)


class WithBody(Structured, Upgradable):
    accumulates: ClassVar[bool]  # whether a payload op takes the output element, ahead of the inputs

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if "payload" in state.fields:
            payload_class, payload = state.fields.pop("payload")
            state.fields["body"] = cls._body_of(payload_class, payload, state)

    @classmethod
    def _body_of(cls, payload_class: type[Op], payload: OpState, state: OpState) -> Region:
        def fill(build: Builder, *elements: Value) -> Value:
            payload.is_generic, payload.types = True, [elements[-1].type]
            *inputs, output = elements
            payload.operands = [output, *inputs] if cls.accumulates else inputs
            return build.insert(payload.create(payload_class)).result

        if not state.fields.get("inits"):
            raise MLIRError("it needs outs")
        types = [element_of(value.type) for value in (*state.fields.get("inputs", ()), *state.fields["inits"])]
        return Builder(state.block, location=state.location).region(types, fill, Yield)


@linalg.op("map", NO_SEGMENT_SIZES)
class Map(WithBody):
    """Applies the body to the elements at each position."""

    syntax = f"Payload() {INS_OUTS} attr-dict ScalarBody($body)"
    example = f"""
        {_MATRIX}
        %empty = tensor.empty() : tensor<2x3xf32>
        %tens = arith.constant dense<10.0> : tensor<2x3xf32>
        %less = linalg.map {{ arith.subf }} ins(%m, %tens : tensor<2x3xf32>, tensor<2x3xf32>)
            outs(%empty : tensor<2x3xf32>)
    """
    accumulates = False

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return pointwise_maps(self.inits * len(self.operands))

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        super().upgrade(state)
        state.segments = (len(state.operands) - 1, 1)

    def complete(self) -> None:
        self.require(len(self.inits) == 1, f"expected 1 value in outs, found {len(self.inits)}")
        if self.body.blocks and len(self.body.args) == len(self.inputs):  # as it was until LLVM 22
            self.body.entry.add_arg(element_of(self.inits[0].type), "init")


def _other_axes(op: Op, dimensions: tuple[int, ...], whole: Value) -> AffineMap:
    """The map from the dimensions of `whole` to those that are not listed."""
    rank = len(shape_of(whole.type))
    kept = [axis for axis in range(rank) if axis not in dimensions]
    if len(kept) + len(dimensions) != rank:
        raise op.error(f"expected different dimensions of {whole.type}, found {list(dimensions)}")
    return AffineMap.projection(rank, kept)


@linalg.op("reduce", EVEN_OPERANDS)
class Reduce(WithBody):
    """Folds the listed dimensions of each input into its output. The body takes the new elements, then the totals."""

    syntax = f"Payload() {INS_OUTS} dimensions = $dimensions attr-dict ScalarBody($body)"
    example = f"""
        {_MATRIX}
        %zeros = arith.constant dense<0.0> : tensor<2xf32>
        %sums = linalg.reduce {{ arith.addf }} ins(%m : tensor<2x3xf32>) outs(%zeros : tensor<2xf32>) dimensions = [1]
    """
    accumulates = True
    dimensions: Ints

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        kept = _other_axes(self, self.dimensions, self.inputs[0])
        return (AffineMap.identity(kept.dim_count),) * len(self.inputs) + (kept,) * len(self.inits)

    def verify(self) -> None:
        self.require(0 < len(self.inputs) == len(self.inits), "it needs one value in outs for each in ins")
        super().verify()


class Moving(Named):
    """Only moves elements."""

    traits = Named.traits | EVEN_OPERANDS

    def compute(self, build: Builder, *elements: Value) -> Value:
        return elements[0]


@linalg.op("transpose")
class Transpose(Moving):
    """Dimension `i` of the output is dimension `permutation[i]` of the input."""

    syntax = f"attr-dict {INS_OUTS} permutation = $permutation"
    other_syntax = (f"{syntax} attr-dict",)
    example = f"""
        {_MATRIX}
        %empty = tensor.empty() : tensor<3x2xf32>
        %turned = linalg.transpose ins(%m : tensor<2x3xf32>) outs(%empty : tensor<3x2xf32>) permutation = [1, 0]
    """
    permutation: Ints

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        rank = len(shape_of(self.inputs[0].type))
        if not is_permutation(self.permutation, rank):
            raise self.error(f"{list(self.permutation)} must name each dimension of {self.inputs[0].type} once")
        return AffineMap.projection(rank, map(self.permutation.index, range(rank))), AffineMap.identity(rank)


@linalg.op("broadcast")
class Broadcast(Moving):
    """Repeats the input along the listed dimensions of the output."""

    syntax = f"attr-dict {INS_OUTS} dimensions = $dimensions"
    other_syntax = (f"{syntax} attr-dict",)
    example = """
        %row = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
        %empty = tensor.empty() : tensor<2x3xf32>
        %rows = linalg.broadcast ins(%row : tensor<3xf32>) outs(%empty : tensor<2x3xf32>) dimensions = [0]
    """
    dimensions: Ints

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        kept = _other_axes(self, self.dimensions, self.inits[0])
        return kept, AffineMap.identity(kept.dim_count)
