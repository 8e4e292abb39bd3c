"""`linalg.generic`: a structured op with everything spelled out."""

from typing import Annotated

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.families.headers import header_of
from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.functions import ARITY, BINARY, CAST, UNARY, apply, converted
from mlirlab.dialects.linalg.structured import Structured, Yield, pointwise_maps
from mlirlab.ir import SHARES_SCOPE, AffineMap, Enum, Maps, Str, Value, element_of, rewriter
from mlirlab.ir.attributes import Dictionary
from mlirlab.ir.kinds import ListKind
from mlirlab.ir.types import result_list
from mlirlab.rewrite import Builder
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer, Upgradable

IteratorTypes = Annotated[tuple[str, ...], ListKind(Enum("parallel reduction window", "#linalg.iterator_type<{}>"))]


@linalg.op("generic", SHARES_SCOPE, spellings=["linalg.elemwise_unary", "linalg.elemwise_binary"])
class Generic(Structured, CustomSyntax, Upgradable):
    """A loop nest. Each map says which element of its operand an iteration sees; the body computes the new outputs."""

    example = """
        %x = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
        %zeros = arith.constant dense<0.0> : tensor<2xf32>
        %row_sums = linalg.generic {
            indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
            iterator_types = ["parallel", "reduction"]}
            ins(%x : tensor<2x3xf32>) outs(%zeros : tensor<2xf32>) {
        ^bb0(%element: f32, %sum: f32):
          %next = arith.addf %sum, %element : f32
          linalg.yield %next : f32
        } -> tensor<2xf32>
    """
    indexing_maps: Maps
    iterator_types: IteratorTypes
    doc: Str | None = None
    library_call: Str | None = None

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return self.indexing_maps

    @property
    def iterators(self) -> tuple[str, ...]:
        return self.iterator_types

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        is_spelled_out = state.spelling == cls.name
        if is_spelled_out or parser.token[:1] in ("{", "#"):
            state.attributes.update(header_of(parser))
        for keyword, name in (("ins", "inputs"), ("outs", "inits")):
            if parser.accept(keyword):
                parser.expect("(")
                state.fields[name] = parser.typed_operands()
                parser.expect(")")
        if parser.accept("attrs"):
            parser.expect("=")
            state.attributes.update(parser.dictionary())
        if is_spelled_out:
            state.fields["body"] = parser.region()
        state.types = parser.result_types() if parser.accept("->") else []

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if state.spelling != cls.name:
            _spell_out_elemwise(state)

    def complete(self) -> None:
        if "window" in self.iterator_types:  # a kind of reduction, until late 2022
            self.iterator_types = tuple("reduction" if kind == "window" else kind for kind in self.iterator_types)

    def print(self, printer: Printer) -> None:
        own = zip(_HEADER, (self.indexing_maps, self.iterator_types, self.doc, self.library_call))
        printer.words(printer.attribute_text(Dictionary({name: value for name, value in own if value is not None})))
        for keyword, values in (("ins", self.inputs), ("outs", self.inits)):
            printer.words(f"{keyword}({printer.typed_values(values)})" if values else "")
        printer.words(f"attrs = {printer.dictionary(self, _HEADER)}" if self.attributes else "")
        printer.region(self.body, label=True)
        printer.words(f"-> {result_list([result.type for result in self.results])}" if self.results else "")


_HEADER = ("indexing_maps", "iterator_types", "doc", "library_call")


def generalize(build: Builder, op: Structured) -> Generic:
    """Build the `linalg.generic` that a structured op stands for."""
    spelled_out = build.op(
        Generic,
        op.inputs,
        op.inits,
        types=[result.type for result in op.results],
        indexing_maps=op.maps,
        iterator_types=op.iterators,
        body=op.body.clone(),
    )
    copy_attributes(op, spelled_out)
    return spelled_out


def copy_attributes(source: Structured, target: Structured) -> None:
    """Those that no field declares, such as a lowering's configuration."""
    for name, attribute in source.attributes.items():
        rewriter.set_attribute(target, name, attribute)


def _spell_out_elemwise(state: OpState) -> None:
    """`elemwise_unary` and `elemwise_binary` converted their inputs, which no named op of LLVM 22 does."""
    is_unary = state.spelling.endswith("unary")
    function = Enum(" ".join(UNARY if is_unary else BINARY)).read(
        state.attributes.pop("fun", "exp" if is_unary else "add")
    )
    cast = CAST.read(state.attributes.pop("cast", "cast_signed"))
    state.attributes.pop("linalg.memoized_indexing_maps", None)
    operands = state.operands or [*state.fields.get("inputs", ()), *state.fields.get("inits", ())]
    if len(operands) != ARITY[function] + 1:
        raise MLIRError(f"expected {plural(ARITY[function], 'value')} in ins and 1 in outs")

    def compute(build: Builder, *elements: Value) -> Value:
        return apply(build, function, *(converted(build, value, elements[-1].type, cast) for value in elements[:-1]))

    maps = pointwise_maps(operands)
    body = Builder(state.block, location=state.location).region([element_of(v.type) for v in operands], compute, Yield)
    state.fields.update(indexing_maps=maps, iterator_types=["parallel"] * maps[0].dim_count, body=body)
