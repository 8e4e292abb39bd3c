"""`vector.print`, as calls of mlir-runner's library."""

from collections.abc import Sequence

from mlirlab.dialects import arith, vector
from mlirlab.ir import FloatType, IndexType, Value, VectorType, f64, i64, scalar_of
from mlirlab.ir.bits import is_unsigned
from mlirlab.passes.arith_expand.small_floats import widened_to_f32
from mlirlab.passes.to_llvm.building import c_string, call_library
from mlirlab.rewrite import ConversionBuilder, Decline, pattern

_PUNCTUATION = {"newline": "printNewline", "comma": "printComma", "open": "printOpen", "close": "printClose"}


@pattern
def lower_print(op: vector.Print, build: ConversionBuilder) -> Sequence[Value]:
    """A call for each number, and for each mark between them."""
    if op.source:
        _print(build, op.source)
    if op.stringLiteral is not None:
        call_library(build, "printString", [c_string(build, op.stringLiteral, "printed_text")])
    elif op.punctuation in _PUNCTUATION:
        call_library(build, _PUNCTUATION[op.punctuation], [])
    return ()


def _print(build: ConversionBuilder, value: Value) -> None:
    if not isinstance(value.type, VectorType):
        _print_number(build, value)
        return
    call_library(build, "printOpen", [])
    positions = [[position] for position in range(value.type.shape[0])] if value.type.rank else [[]]
    for position in positions:
        if position != positions[0]:
            call_library(build, "printComma", [])
        _print(build, build(vector.Extract, value, position))
    call_library(build, "printClose", [])


def _print_number(build: ConversionBuilder, value: Value) -> None:
    type = scalar_of(value.type)
    if type.width > 64:
        raise Decline("only numbers of up to 64 bits can be printed")
    if isinstance(type, FloatType):
        call_library(build, "printF64" if type == f64 else "printF32", [widened_to_f32(build, value)])
        return
    shows_unsigned = isinstance(type, IndexType) or is_unsigned(type) or type.width == 1
    wide = arith.convert(build, build.converted(value), i64, shows_unsigned)
    call_library(build, "printU64" if shows_unsigned else "printI64", [wide])
