"""From the text of numbers, strings and `dense<...>` payloads to their values."""

import json
import math
import re
from collections.abc import Sequence

import numpy as np

from mlirlab.caps import require_array
from mlirlab.diagnostics import MLIRError, plural
from mlirlab.ir.attributes import DenseElements
from mlirlab.ir.bits import check_byte_count, from_integers
from mlirlab.ir.types import (
    ComplexType,
    FloatType,
    IntegerType,
    ScalarType,
    ShapedType,
    TensorType,
    Type,
    i1,
    i64,
    row_major_strides,
)

_BRACKET_OR_COMMA = re.compile(r'"(?:[^"\\]|\\.)*"|[<>(),]')
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)")
_ESCAPED = {b"n": b"\n", b"t": b"\t"}
_HEX_STRING = re.compile(r'"0x([0-9a-fA-F]*)"')
_NON_FINITE = re.compile(r"(?P<sign>[-+]?)(?:\w+\.)?(?P<name>inf|infinity|nan)", re.IGNORECASE)
_LOOSE_SIGN = re.compile(r"-\s+")
_PUNCTUATION_TO_SPACE = str.maketrans("[](),", "     ")
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[],"))


def unquote(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1]

    def unescape(match: re.Match[bytes]) -> bytes:
        return bytes.fromhex(match[1].decode()) if len(match[1]) == 2 else _ESCAPED.get(match[1], match[1])

    return _ESCAPE.sub(unescape, literal[1:-1].encode(errors="replace")).decode(errors="surrogateescape")


def is_number(token: str) -> bool:
    return token.lstrip("-").lstrip()[:1].isdigit()


def with_signs_joined(text: str) -> str:
    """To MLIR a minus is a token of its own, so `- 1` is -1."""
    return _LOOSE_SIGN.sub("-", text)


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
        word = str(error)[-40:].rpartition(": ")[2]
        raise MLIRError(f"expected a float: {word}", hint=hint_for_non_finite(word.strip("'"), type)) from None
    for position, word in bit_patterns.items():
        if not word.startswith("0x"):
            if word.lstrip("-").isdigit():
                hint = f"write {word}.0"
            else:
                hint = hint_for_non_finite(word, type) or "write 1.0e-5, or a bit pattern such as 0x7F800000"
            raise MLIRError(f"expected a float with a decimal point for {type}, found {word[:40]}", hint=hint)
        if integer(word).bit_length() > 8 * array.itemsize:
            raise MLIRError(f"the bit pattern {word[:40]} is too wide for {type}")
        array.view(f"u{array.itemsize}")[position] = integer(word)
    return array


def hint_for_non_finite(word: str, type: FloatType) -> str | None:
    """MLIR has no word for infinity or NaN."""
    found = _NON_FINITE.fullmatch(word)
    if found is None or not can_hold(type):
        return None
    wanted = float(found["sign"] + found["name"])
    name = "NaN" if math.isnan(wanted) else f"{found['sign'].strip('+')}infinity"
    stored = np.array(wanted).astype(type.dtype)
    if not np.array_equal(stored.astype(float), wanted, equal_nan=True):
        return f"{type} has no {name}"
    bits = int(stored.view(f"u{stored.itemsize}"))
    return f"write {name} by its bits, which for {type} are 0x{bits:0{2 * stored.itemsize}X}"


def can_hold(type: Type) -> bool:
    """Whether NumPy has a dtype for it. It has none for f80, complex<i32> or strings."""
    try:
        return type.dtype is not None
    except MLIRError:
        return False


def _integers(words: Sequence[str], type: ScalarType) -> np.ndarray:
    if type.width == 1:
        words = [{"true": "1", "false": "0"}.get(word, word) for word in words]
    values = list(map(integer, words))
    sign = type.sign if isinstance(type, IntegerType) else ""
    count = 2**type.width
    lowest = 0 if sign == "u" else -(count // 2)
    highest = lowest + count - 1 if sign == "s" else count - 1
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
    payload = with_signs_joined(payload)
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
    """`sparse<indices, values>`: zero, but at the indices. One number may stand for all the indices, or all values."""
    require_array(type.shape, type.dtype.itemsize)
    array = np.zeros(type.shape, type.dtype)
    if not payload.strip():
        return DenseElements(type, array)
    indices, values = _split_at_outer_comma(payload)
    coordinates = _integers(indices.translate(_PUNCTUATION_TO_SPACE).split(), i64)
    if "[" not in indices:
        coordinates = np.repeat(coordinates, type.rank)
    count = len(coordinates) // type.rank if type.rank else 1
    if len(coordinates) != count * type.rank:
        raise MLIRError(f"each index into {type} must be {plural(type.rank, 'number')}")
    positions = coordinates.reshape(count, type.rank)
    if ((positions < 0) | (positions >= type.shape)).any():
        raise MLIRError(f"an index of this sparse constant is outside {type}")
    elements = dense_elements(values, TensorType((count,), type.element)).data
    flat_positions = positions @ np.array(row_major_strides(type.shape), np.int64)
    unique_positions, first_mentions = np.unique(flat_positions, return_index=True)
    array.flat[unique_positions] = elements[first_mentions]
    return DenseElements(type, array)


def split_outside_brackets(text: str, separator: str = ",") -> list[str]:
    """At each separator that stands in no brackets."""
    pieces, depth, start = [], 0, 0
    for mark in _BRACKET_OR_COMMA.finditer(text):
        if mark[0] == separator and depth == 0:
            pieces.append(text[start : mark.start()])
            start = mark.end()
        if mark[0] in ("<", "("):
            depth += 1
        elif mark[0] in (">", ")"):
            depth -= 1
    return [piece.strip() for piece in [*pieces, text[start:]]] if text.strip() else []


def _split_at_outer_comma(payload: str) -> tuple[str, str]:
    depth = 0
    for mark in re.finditer(r"[\[\],]", payload):
        if mark[0] == "[":
            depth += 1
        elif mark[0] == "]":
            depth -= 1
        elif depth == 0:
            return payload[: mark.start()], payload[mark.end() :]
    raise MLIRError("expected indices and values, as in sparse<[[0, 1]], [2.0]>")


def dense_array_values(payload: str, element: ScalarType) -> tuple[int | float | bool, ...]:
    words = with_signs_joined(payload).replace(",", " ").split()
    return tuple(map(bool, _integers(words, i1))) if element == i1 else tuple(numbers(words, element).tolist())
