"""Reads a program or a log from a file, which may be gzipped."""

import gzip
import zlib
from io import BufferedIOBase, BufferedReader
from os import PathLike

import webencodings

from mlirlab.caps import limits, require_room
from mlirlab.diagnostics import MLIRError

_GZIP, _BYTECODE = b"\x1f\x8b", b"ML\xefR"


def read_text(path: str | PathLike[str]) -> str:
    try:
        with open(path, "rb") as file:
            return read_stream(file, str(path))
    except OSError as error:
        raise MLIRError(f"cannot read {path}: {error.strerror or error}") from None


def read_stream(file: BufferedReader, name: str) -> str:
    """UTF-8, or UTF-16 with its byte-order mark. A stray byte, such as an older editor's accent, becomes U+FFFD."""
    data = _read_capped(gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == _GZIP else file, name)
    if data.startswith(_BYTECODE):
        raise MLIRError(f"cannot read {name}: it is MLIR bytecode", hint="print it as text first, as with mlir-opt")
    require_room(len(data) * (1 if data.isascii() else 4))  # one emoji makes Python store four bytes a character
    text: str = webencodings.decode(data, "utf-8")[0]
    if "\0" in text[:8]:
        raise MLIRError(f"cannot read {name}: it is not text", hint="save it as UTF-8")
    return text


def _read_capped(file: BufferedIOBase, name: str) -> bytearray:
    data = bytearray()
    try:
        while chunk := file.read1(2**20):
            data += chunk
            if len(data) > limits.text_bytes:
                raise limits.exceeded("text_bytes", f"the text of {name} is too large")
    except EOFError:  # an archive that was cut off holds a text that was cut off
        pass
    except (zlib.error, gzip.BadGzipFile) as error:
        raise MLIRError(f"cannot read {name}: {error}") from None
    return data
