"""Barriers between the threads of a program."""

from typing import Annotated

from mlirlab.dialects.tt import Synchronization
from mlirlab.dialects.ttg.dialect import ttg
from mlirlab.ir import Attribute, IntegerAttr
from mlirlab.ir.kinds import Kind, KindParser, KindPrinter


def _flag(parser: KindParser) -> str:
    if not (parser.token.isidentifier() or parser.token.isdigit()):
        raise parser.expected("a name or a number")
    return parser.advance()


class _BitMask(Kind[str]):
    """`local|global_read`, kept as text."""

    def read(self, attribute: Attribute) -> str:
        return str(attribute.value) if isinstance(attribute, IntegerAttr) else str(attribute)

    def parse(self, parser: KindParser) -> str:
        words = [_flag(parser)]
        while parser.token == "|":
            parser.advance()
            words.append(_flag(parser))
        return "|".join(words)

    def show(self, value: str, printer: KindPrinter) -> str:
        return value


BitMask = Annotated[str, _BitMask()]


@ttg.op("barrier")
class Barrier(Synchronization):
    """Waits for all the threads of a program, and for their accesses to some kinds of memory."""

    syntax = "$addrSpace attr-dict"
    example = "ttg.barrier all"
    addrSpace: BitMask


@ttg.op("local_barrier")
class LocalBarrier(Synchronization):
    """The older spelling of `ttg.barrier local`."""

    example = "ttg.local_barrier"
