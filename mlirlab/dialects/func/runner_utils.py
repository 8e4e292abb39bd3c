"""The functions of mlir-runner's libraries. A program declares them and calls them, mostly to print a result."""

import re
import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TextIO

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.libm import math_function
from mlirlab.ir import DYNAMIC, Array, FunctionType, MemRefType, ScalarType, TensorType, Type, f64, i64
from mlirlab.ir.types import row_major_strides
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax.attributes import AttributeReader

_PRINTS_MEMREF = re.compile(
    r"(?:_mlir_ciface_)?print_?memref_?(?P<shape>shape_?)?(?:(?P<rank>\d)d_?)?(?P<element>[fic]\d+|bf16|ind)",
    re.IGNORECASE,
)
_ELEMENTS = {"ind": "index", "c32": "complex<f32>", "c64": "complex<f64>"}
_PRINTS_NUMBER = re.compile(r"print_?(?P<element>[fiu]64|[fi]32|b?f16)", re.IGNORECASE)
_PUNCTUATION = {"printopen": "( ", "printclose": " )", "printcomma": ", ", "printnewline": "\n"}


prints_floats_in_full = ContextVar("prints_floats_in_full", default=False)
"""Set by whoever reads the output back, since %g drops digits and prints 3.0 as if it were an integer."""


def float_text(value: Array) -> str:
    """As C's %g."""
    if prints_floats_in_full.get():
        return repr(float(value))
    return "-nan" if value != value and np.signbit(value) else f"{float(value):g}"


def _number_text(value: Array, element: str) -> str:
    if "f" in element:
        return float_text(value)
    if element[0] == "c":
        return f"({float_text(value.real)},{float_text(value.imag)})"
    if element == "i8":  # to C++ it is a character
        return chr(int(value) % 256)
    return str(int(value) % 2**64 if element in ("ind", "u64") else int(value))


def _nested(array: Array, element: str, depth: int = 1) -> str:
    if not np.ndim(array):
        return _number_text(array, element)
    line_break = "\n" if array.ndim > 1 else ""
    separator = ", " + line_break + " " * depth
    return f"[{separator.join(_nested(part, element, depth + 1) for part in array)}]"


def _memref_printer(element: str, ranked: bool, shape_only: bool) -> Callable[[Array | MemRef], str]:
    def text(source: Array | MemRef) -> str:
        """A tensor prints as the new buffer that would hold it."""
        if isinstance(source, MemRef):
            array, address, offset, strides = source.array, source.buffer.ctypes.data, source.offset, source.strides
        else:
            array = np.asarray(source)
            address, offset, strides = array.ctypes.data, 0, row_major_strides(array.shape)
        header = (
            f"{'' if ranked else 'Unranked '}Memref base@ = {address:#x} rank = {array.ndim} offset = {offset} "
            f"sizes = {list(array.shape)} strides = {list(strides)}"
        )
        return f"{header}\n" if shape_only else f"{header} data = \n{_nested(np.atleast_1d(array), element)}\n"

    return text


def printed_memref_type(name: str) -> MemRefType | None:
    """What a function such as `printMemrefF32` or `printMemref2dF32` prints."""
    found = _PRINTS_MEMREF.fullmatch(name)
    if not found:
        return None
    element = found["element"].lower()
    try:
        type = AttributeReader().type(_ELEMENTS.get(element, element))
    except MLIRError:
        return None
    return MemRefType((DYNAMIC,) * int(found["rank"] or 0), type, ranked=bool(found["rank"]))


def _holds(type: Type, element: str) -> bool:
    """Whether C code that expects such elements reads these rightly."""
    found = str(type).removeprefix("s").removeprefix("u").replace("index", "i64")
    return found == _ELEMENTS.get(element, element).replace("index", "i64").replace("u", "i")


def _printer(name: str, inputs: tuple[Type, ...]) -> Callable[..., str] | None:
    if not inputs:
        mark = _PUNCTUATION.get(name.replace("_", "").lower())
        return None if mark is None else lambda: mark
    type, *others = inputs
    found = _PRINTS_MEMREF.fullmatch(name) or _PRINTS_NUMBER.fullmatch(name)
    if others or not found:
        return None
    element = found["element"].lower()
    if found.re is _PRINTS_NUMBER:
        return (lambda x: _number_text(x, element)) if isinstance(type, ScalarType) and _holds(type, element) else None
    if isinstance(type, MemRefType | TensorType) and _holds(type.element, element):
        return _memref_printer(element, type.ranked, bool(found["shape"]))
    return None


def library_function(name: str, signature: FunctionType) -> Callable[..., tuple[RuntimeValue, ...]] | None:
    """What the library does for a function of this name and type, or None if it has no such function."""
    if compute := math_function(name, signature):
        return lambda *operands: (compute(*operands),)
    if name == "rtclock" and signature == FunctionType((), (f64,)):
        return lambda: (np.float64(time.time()),)
    if name == "nanoTime" and signature == FunctionType((), (i64,)):
        return lambda: (np.int64(time.monotonic_ns()),)
    if name in ("printFlops", "print_flops") and signature == FunctionType((f64,), ()):
        return lambda flops: _write(sys.stderr, f"{flops / 1e9:f} GFLOPS\n")
    text = None if signature.results else _printer(name, signature.inputs)
    return None if text is None else lambda *arguments: _write(sys.stdout, text(*arguments))


def _write(stream: TextIO, text: str) -> tuple[()]:
    stream.write(text)
    return ()
