"""The op of Triton's GPU dialect that already appears beside `tt`. The rest stay opaque."""

from typing import Annotated

from mlirlab.dialects.tt import Synchronization
from mlirlab.ir import Attribute, Dialect, IntegerAttr
from mlirlab.ir.kinds import Kind
from mlirlab.syntax import Parser, Printer

ttg = Dialect("ttg")
ttg.not_modelled("local_barrier")


class _AddressSpaces(Kind):
    """`local|global_read`, kept as text."""

    def read(self, attribute: Attribute) -> str:
        return str(attribute.value) if isinstance(attribute, IntegerAttr) else str(attribute)

    def parse(self, parser: Parser) -> str:
        words = [str(parser.integer()) if parser.token.isdigit() else parser.word("an address space")]
        while parser.accept("|"):
            words.append(parser.word("an address space"))
        return "|".join(words)

    def show(self, value: str, printer: Printer) -> str:
        return value


@ttg.op("barrier")
class Barrier(Synchronization):
    """Waits for all the threads of a program, and for their accesses to some kinds of memory."""

    syntax = "$addrSpace attr-dict"
    example = "ttg.barrier all"
    addrSpace: Annotated[str, _AddressSpaces()]
