"""Reads a program or a log from a file, which may be gzipped."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from os import PathLike

import webencodings

from mlirlab.caps import limits, require_room
from mlirlab.diagnostics import MLIRError

_GZIP, _BYTECODE = b"\x1f\x8b", b"ML\xefR"


def read_text(path: str | PathLike[str]) -> str:
    with _opened(path) as file:
        return read_stream(file, str(path))


def read_stream(file: BufferedReader, name: str) -> str:
    """UTF-8, or UTF-16 with its byte-order mark. A stray byte, such as an older editor's accent, becomes U+FFFD."""
    data = bytearray()
    for chunk in _chunks(file, name):
        data += chunk
        if len(data) > limits.text_bytes:
            raise limits.exceeded("text_bytes", f"the text of {name} is too large")
    require_room(len(data) * (1 if data.isascii() else 4))  # one emoji makes Python store four bytes a character
    text: str = webencodings.decode(data, "utf-8")[0]
    _require_text(text, name)
    return text


def read_blocks(path: str | PathLike[str]) -> Iterator[str]:
    """The text of a log in pieces, so that it need never be in memory as a whole."""
    with _opened(path) as file:
        yield from stream_blocks(file, str(path))


def stream_blocks(file: BufferedReader, name: str) -> Iterator[str]:
    require_log_size(os.fstat(file.fileno()).st_size, name)
    blocks, _ = webencodings.iter_decode(_chunks(file, name), "utf-8")
    size = 0
    for block in blocks:
        if size == 0:
            _require_text(block, name)
        size += len(block)
        require_log_size(size, name)
        yield block


def require_log_size(size: int, name: str) -> None:
    if size > max(limits.log_bytes, limits.text_bytes):
        raise limits.exceeded("log_bytes", f"{name} is too large")


@contextmanager
def _opened(path: str | PathLike[str]) -> Iterator[BufferedReader]:
    try:
        with open(path, "rb") as file:
            yield file
    except OSError as error:
        raise MLIRError(f"cannot read {path}: {error.strerror or error}") from None


def _chunks(file: BufferedReader, name: str) -> Iterator[bytes]:
    source = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == _GZIP else file
    try:
        if source.peek(len(_BYTECODE)).startswith(_BYTECODE):
            raise MLIRError(f"cannot read {name}: it is MLIR bytecode", hint="print it as text first, as with mlir-opt")
        while chunk := source.read1(2**20):
            yield chunk
    except EOFError:  # an archive that was cut off holds a text that was cut off
        pass
    except (zlib.error, gzip.BadGzipFile) as error:
        raise MLIRError(f"cannot read {name}: {error}") from None


def _require_text(start: str, name: str) -> None:
    if "\0" in start[:8]:
        raise MLIRError(f"cannot read {name}: it is not text", hint="save it as UTF-8")
