"""C's format strings."""

import re
from collections.abc import Sequence

import numpy as np

from mlirlab.caps import require_room
from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.dialects.func.runner_utils import float_text, prints_floats_in_full
from mlirlab.dialects.llvm.memory import string_at
from mlirlab.ir import Array
from mlirlab.runtime.run import Run

_CONVERSION = re.compile(
    rb"%(?P<flags>[-+ #0]*)(?P<width>\*|\d+)?(?:\.(?P<precision>\*|\d*))?(?P<length>hh|h|ll|l|j|z|t|)(?P<letter>.)"
)
_BITS = {b"hh": 8, b"h": 16, b"": 32}


def formatted(run: Run, format: bytes, values: Sequence[Array]) -> bytes:
    left = list(values)

    def take(letter: bytes, is_float: bool = False) -> Array:
        if not left:
            raise MLIRError(f"printf has no argument left for its %{letter.decode()}")
        value = left.pop(0)
        if not isinstance(value, np.float64 if is_float else int | np.integer | np.bool_):
            raise MLIRError(f"printf's %{letter.decode()} needs {'an f64' if is_float else 'an integer or a pointer'}")
        return value

    def number(written: bytes) -> int:
        count = int(take(b"*")) if written == b"*" else int(written or 0)
        require_room(abs(count))
        return count

    def convert(found: re.Match[bytes]) -> bytes:
        letter = found["letter"]
        if letter == b"%":
            return letter
        style = b"%" + found["flags"]
        if found["width"]:
            style += b"%d" % number(found["width"])
        if found["precision"] is not None and (precision := number(found["precision"])) >= 0:
            style += b".%d" % precision
        if letter in b"eEfFgG":
            value = take(letter, is_float=True)
            return float_text(value).encode() if prints_floats_in_full.get() else (style + letter) % float(value)
        if letter in b"diuoxX":
            count = 2 ** _BITS.get(found["length"], 64)
            least = -count // 2 if letter in b"di" else 0
            return (style + letter) % ((int(take(letter)) - least) % count + least)
        if letter == b"c":
            return (style + letter) % (int(take(letter)) % 256)
        if letter == b"s":
            return (style + letter) % string_at(run, int(take(letter)))
        if letter == b"p":
            return (style + b"s") % hex(int(take(letter))).encode()
        raise CannotRun(f"printf's {found[0].decode(errors='replace')} is not supported")

    return _CONVERSION.sub(convert, format)
