"""`linalg.generic`: a structured op with everything spelled out."""

from typing import Annotated

from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.structured import Structured
from mlirlab.ir import AffineMap, Enum, Maps, Str
from mlirlab.ir.kinds import ListKind
from mlirlab.ir.types import result_list
from mlirlab.syntax import OpState, Parser, Printer

IteratorTypes = Annotated[tuple[str, ...], ListKind(Enum("parallel reduction window", "#linalg.iterator_type<{}>"))]


@linalg.op("generic")
class Generic(Structured):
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
        if parser.token[:1] not in ("{", "#"):
            raise parser.expected("{indexing_maps = [...], iterator_types = [...]}")
        state.attributes.update(parser.attribute())
        for keyword, name in (("ins", "inputs"), ("outs", "inits")):
            if parser.accept(keyword):
                parser.expect("(")
                state.fields[name] = parser.typed_operands()
                parser.expect(")")
        if parser.accept("attrs"):
            parser.expect("=")
            state.attributes.update(parser.dictionary())
        state.fields["body"] = parser.region()
        state.types = parser.result_types() if parser.accept("->") else []

    def complete(self) -> None:
        if "window" in self.iterator_types:  # a kind of reduction, until late 2022
            self.iterator_types = tuple("reduction" if kind == "window" else kind for kind in self.iterator_types)

    def print(self, printer: Printer) -> None:
        own = {name: value for name in _HEADER if (value := getattr(self, name)) is not None}
        printer.words(printer.attribute_text(own))
        for keyword, values in (("ins", self.inputs), ("outs", self.inits)):
            printer.words(f"{keyword}({printer.typed_values(values)})" if values else "")
        printer.words(f"attrs = {printer.dictionary(self, _HEADER)}" if self.attributes else "")
        printer.region(self.body, label=True)
        printer.words(f"-> {result_list([result.type for result in self.results])}" if self.results else "")


_HEADER = ("indexing_maps", "iterator_types", "doc", "library_call")
