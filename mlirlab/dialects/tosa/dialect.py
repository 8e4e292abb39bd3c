"""The dialect's types and enums, and how its ops are written."""

import re
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import PURE, Array, Dialect, Enum, FunctionType, ScalarType, Type, Value, i8, index
from mlirlab.ir.registry import PartReader
from mlirlab.ir.types import EncodedType, scalar_of, stored_type
from mlirlab.runtime.arguments import Mismatch, as_array, to_runtime
from mlirlab.runtime.run import Run
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer, Upgradable

tosa = Dialect("tosa", constant="tosa.const")
tosa.not_modelled("""
    custom argmin assert_equal_shape avg_pool2d_adaptive conv2d_block_scaled matmul_t max_pool2d_adaptive
    reshape_block_scaled row_gather row_gather_block_scaled div_shape reluN identityn placeholder
""")

NanMode = Annotated[str, Enum("PROPAGATE IGNORE", "#tosa.nan_mode<{}>")]
RoundingMode = Annotated[str, Enum("SINGLE_ROUND INEXACT_ROUND DOUBLE_ROUND", "#tosa.rounding_mode<{}>")]
ResizeMode = Annotated[str, Enum("NEAREST_NEIGHBOR BILINEAR", "#tosa.resize_mode<{}>")]
BlockSize = Annotated[str, Enum("BLOCK_SIZE_32", "#tosa.block_size<{}>")]

# LLVM 22 writes an enum in a dictionary as a bare word, which is no attribute. Both patterns step over strings.
_STRING = r'"(?:[^"\\]|\\.)*"'
_BARE_ENUM = re.compile(rf"{_STRING}|(?<==)\s*(?P<word>[A-Z][A-Z_0-9]+)\b")
_FULL_ENUM = re.compile(rf"{_STRING}|#tosa\.\w+<(?P<word>[A-Z][A-Z_0-9]+)>")


@dataclass(frozen=True, repr=False)
class ShapeType(Type):
    """`!tosa.shape<4>`: a list of four sizes, or of offsets or counts. At run time it is an array of i64."""

    noun = "a !tosa.shape"
    length: int

    def __str__(self) -> str:
        return f"!tosa.shape<{self.length}>"


@tosa.type("shape")
def _read_shape(body: str | None, parts: PartReader) -> Type:
    if not re.fullmatch(r"\s*[0-9]{1,4}\s*", body or ""):
        raise MLIRError("expected the number of sizes, as in !tosa.shape<4>")
    return ShapeType(int(body or ""))


@to_runtime.register
def _shape_argument(type: ShapeType, value: object, run: Run) -> Array:
    sizes = as_array(value, index)
    if np.shape(sizes) != (type.length,):
        raise Mismatch("")
    return sizes


@dataclass(frozen=True, repr=False)
class MxInt8Type(EncodedType):
    """An i8 that counts in 64ths."""

    noun = "!tosa.mxint8"
    storage = i8

    def __str__(self) -> str:
        return "!tosa.mxint8"


@tosa.type("mxint8")
def _read_mxint8(body: str | None, parts: PartReader) -> Type:
    return MxInt8Type()


def stored_element(value: Value) -> ScalarType:
    """What TOSA computes with: for a quantized tensor, the integers that store it."""
    return scalar_of(stored_type(value.type))


class TosaOp(CustomSyntax, Upgradable):
    """Is written `tosa.name %a, %b {attributes} : (types) -> types`.

    That is the generic form in another order, and it is read as that, so `upgrade` sees one list of operands.
    """

    traits = PURE

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        state.is_generic = True
        state.operands = parser.operands()
        _parse_clauses(parser, state)
        _parse_dictionary(parser, state)
        parser.expect(":")
        signature = parser.function_type()
        parser.check_types(state.operands, signature.inputs)
        state.types = list(signature.results)

    def print(self, printer: Printer) -> None:
        attributes = _FULL_ENUM.sub(lambda found: found["word"] or found[0], printer.dictionary(self))
        signature = FunctionType(*(tuple(value.type for value in values) for values in (self.operands, self.results)))
        printer.words(printer.values(self.operands), attributes, f": {signature}")


def _parse_clauses(parser: Parser, state: OpState) -> None:
    """Since LLVM 23: `axis(1) nan_mode<IGNORE>`."""
    while parser.token[:1].isalpha() and parser.peek() in ("(", "<"):
        name = parser.advance()
        if parser.accept("<"):
            state.attributes[name] = parser.word()
            parser.expect(">")
        else:
            parser.expect("(")
            state.attributes[name] = parser.attribute()
            parser.expect(")")


def _parse_dictionary(parser: Parser, state: OpState) -> None:
    if parser.token == "{":
        location = parser.at(parser.start)
        text = _BARE_ENUM.sub(lambda found: f'"{found["word"]}"' if found["word"] else found[0], parser.enclosed("{"))
        state.attributes.update(parser.attributes.entries(text[1:-1], location))
    else:
        state.attributes.update(parser.dictionary())
