"""From the text of numbers, strings and `dense<...>` payloads to their values."""

import json
import re
from collections.abc import Sequence

import numpy as np

from mlirlab.caps import require_array
from mlirlab.diagnostics import MLIRError
from mlirlab.ir.attributes import DenseElements
from mlirlab.ir.bits import check_byte_count, from_integers
from mlirlab.ir.types import ComplexType, FloatType, ScalarType, ShapedType, Type, i1

_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)")
_ESCAPED = {b"n": b"\n", b"t": b"\t"}
_HEX_STRING = re.compile(r'"0x([0-9a-fA-F]*)"')
_PUNCTUATION_TO_SPACE = str.maketrans("[](),", "     ")
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[],"))


def unquote(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1]

    def unescape(match: re.Match[bytes]) -> bytes:
        return bytes.fromhex(match[1].decode()) if len(match[1]) == 2 else _ESCAPED.get(match[1], match[1])

    return _ESCAPE.sub(unescape, literal[1:-1].encode(errors="replace")).decode(errors="surrogateescape")


def integer(word: str) -> int:
    try:
        return int(word, 16 if "x" in word else 10)
    except ValueError:
        raise MLIRError(f"expected an integer, found {word[:40]}") from None


def numbers(words: Sequence[str], type: Type) -> np.ndarray:
    """Literals, as a flat array of `type`."""
    if not isinstance(type, ScalarType):
        raise MLIRError(
            f"a number cannot have the type {type}", hint="a tensor or vector constant is written dense<...>"
        )
    if isinstance(type, ComplexType):
        if len(words) % 2:
            raise MLIRError(
                f"a number of type {type} has two parts", hint="write dense<(1.0, 2.0)>, or use complex.constant"
            )
        return numbers(words, type.part).view(type.dtype)
    return _floats(words, type) if isinstance(type, FloatType) else _integers(words, type)


def _floats(words: Sequence[str], type: FloatType) -> np.ndarray:
    bit_patterns = {position: word for position, word in enumerate(words) if "." not in word}
    decimals = ["0" if "." not in word else word for word in words] if bit_patterns else words
    try:
        with np.errstate(over="ignore"):
            array = np.array(decimals, np.float64).astype(type.dtype)
    except ValueError as error:
        raise MLIRError(f"expected a float: {str(error)[-40:].rpartition(': ')[2]}") from None
    for position, word in bit_patterns.items():
        if not word.startswith("0x"):
            hint = (
                f"write {word}.0" if word.lstrip("-").isdigit() else "write 1.0e-5, or a bit pattern such as 0x7F800000"
            )
            raise MLIRError(f"expected a float with a decimal point for {type}, found {word[:40]}", hint=hint)
        if integer(word) >> 8 * array.itemsize:
            raise MLIRError(f"the bit pattern {word[:40]} is too wide for {type}")
        array.view(f"u{array.itemsize}")[position] = integer(word)
    return array


def _integers(words: Sequence[str], type: ScalarType) -> np.ndarray:
    if type.width == 1:
        words = [{"true": "1", "false": "0"}.get(word, word) for word in words]
    values = list(map(integer, words))
    sign, half = getattr(type, "sign", ""), 1 << type.width >> 1
    lowest, highest = 0 if sign == "u" else -half, (half if sign == "s" else 2 * half) - 1
    for value in (min(values, default=0), max(values, default=0)):
        if not lowest <= value <= highest:
            raise MLIRError(f"{value} does not fit in {type}, whose literals go from {lowest} to {highest}")
    return from_integers(values, type)


def dense_elements(payload: str, type: Type) -> DenseElements:
    if not isinstance(type, ShapedType) or not type.is_static or not isinstance(type.element, ScalarType):
        raise MLIRError(f"dense<...> needs a tensor or vector of numbers with a static shape, found {type}")
    payload = payload.strip()
    if payload.startswith('"'):
        digits = _HEX_STRING.fullmatch(payload)
        if not digits or len(digits[1]) % 2:
            raise MLIRError('expected a string of hex bytes, such as "0x0000803F"')
        check_byte_count(len(digits[1]) // 2, type)
        return DenseElements(type, digits[1])
    words = payload.translate(_PUNCTUATION_TO_SPACE).split()
    if not words and type.size == 0:
        return DenseElements(type, np.empty(type.shape, type.dtype))
    shape = type.shape if payload.startswith("[") else ()
    _check_nesting(payload, len(words), shape, type)
    return DenseElements(type, numbers(words, type.element).reshape(shape))


def _check_nesting(payload: str, word_count: int, shape: tuple[int, ...], type: ShapedType) -> None:
    """The brackets and commas alone show the shape, and comparing them is far quicker than parsing."""
    found = payload.encode(errors="replace").translate(None, _ALL_BUT_BRACKETS)
    words_each = 2 if isinstance(type.element, ComplexType) else 1
    if word_count == words_each * (type.size if shape else 1):
        expected = b"," * (words_each - 1)
        for size in reversed(shape):
            expected = b"[" + b",".join([expected] * size) + b"]"
        if found == expected:
            return
    try:
        written = np.shape(json.loads(re.sub(r"\([^()]*\)|[^\s\[\],]+", "0", payload)))
    except (ValueError, RecursionError):
        raise MLIRError(f"these elements do not form a regular array, as {type} needs") from None
    if written == shape:
        raise MLIRError(f"these are not elements of type {type.element}")
    raise MLIRError(f"the elements have the shape {list(written)}, but {type} has the shape {list(type.shape)}")


def sparse_elements(payload: str, type: ShapedType) -> DenseElements:
    """`sparse<indices, values>`: zero, but at the indices."""
    split = payload.rfind("[") if payload.rstrip().endswith("]") else payload.rfind(",")
    coordinates, values = (part.translate(_PUNCTUATION_TO_SPACE).split() for part in (payload[:split], payload[split:]))
    require_array(type.shape, type.dtype.itemsize)
    array = np.zeros(type.shape, type.dtype)
    if values:
        positions = np.array(list(map(integer, coordinates))).reshape(-1, type.rank)
        array.flat[np.ravel_multi_index(tuple(positions.T), type.shape)] = numbers(values, type.element)
    return DenseElements(type, array)


def dense_array_values(payload: str, element: Type) -> tuple[int | float | bool, ...]:
    words = payload.replace(",", " ").split()
    return tuple(map(bool, _integers(words, i1))) if element == i1 else tuple(numbers(words, element).tolist())
