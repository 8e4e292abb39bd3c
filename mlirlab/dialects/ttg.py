"""The ops of Triton's GPU dialect that need no shared memory. The rest stay opaque."""

from typing import Annotated

from mlirlab.dialects.tt import Synchronization
from mlirlab.dialects.tt.shapes import Reshaping
from mlirlab.ir import MOVES_DATA, Attribute, Dialect, IntegerAttr
from mlirlab.ir.kinds import Kind, KindParser, KindPrinter

ttg = Dialect("ttg")
ttg.not_modelled("local_barrier")


def _address_space(parser: KindParser) -> str:
    if not (parser.token.isidentifier() or parser.token.isdigit()):
        raise parser.expected("an address space")
    return parser.advance()


class _AddressSpaces(Kind[str]):
    """`local|global_read`, kept as text."""

    def read(self, attribute: Attribute) -> str:
        return str(attribute.value) if isinstance(attribute, IntegerAttr) else str(attribute)

    def parse(self, parser: KindParser) -> str:
        words = [_address_space(parser)]
        while parser.token == "|":
            parser.advance()
            words.append(_address_space(parser))
        return "|".join(words)

    def show(self, value: str, printer: KindPrinter) -> str:
        return value


@ttg.op("barrier")
class Barrier(Synchronization):
    """Waits for all the threads of a program, and for their accesses to some kinds of memory."""

    syntax = "$addrSpace attr-dict"
    example = "ttg.barrier all"
    addrSpace: Annotated[str, _AddressSpaces()]


@ttg.op("convert_layout", MOVES_DATA)
class ConvertLayout(Reshaping):
    """The same tensor, with its elements dealt out to the threads in another way."""

    example = """
        %r = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi32>
        %same = ttg.convert_layout %r : tensor<4xi32> -> tensor<4xi32>
    """

    def verify(self) -> None:
        super().verify()
        self.require(self.source.type.shape == self.result.type.shape, "the shape must stay the same")
