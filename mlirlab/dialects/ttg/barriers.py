"""Barriers between the threads of a program."""

from typing import Annotated

from mlirlab.dialects.tt import Synchronization
from mlirlab.dialects.ttg.dialect import ttg
from mlirlab.ir import Attribute, IntegerAttr
from mlirlab.ir.kinds import Kind, KindParser, KindPrinter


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


@ttg.op("local_barrier")
class LocalBarrier(Synchronization):
    """The older spelling of `ttg.barrier local`."""

    example = "ttg.local_barrier"
