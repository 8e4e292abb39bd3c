"""What subcommands share: reading a program, and the flags that say how to call one of its functions."""

import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mlirlab import reading
from mlirlab.api.module import Module, parse
from mlirlab.diagnostics import MLIRError, Source, plural
from mlirlab.files import read_stream, read_text
from mlirlab.ir import Function
from mlirlab.ir.types import ComplexType, FloatType, ScalarType, TensorType
from mlirlab.runtime.arguments import as_array
from mlirlab.runtime.array_files import is_archive, read_array, with_archives_read
from mlirlab.runtime.numerics import check_shape
from mlirlab.runtime.random_inputs import random_arguments, random_value
from mlirlab.syntax.attributes import AttributeReader
from mlirlab.syntax.parts import split_parts

if TYPE_CHECKING:
    from mlirlab.api.reduction import BugReport

_FORMS = "an input is x.npy, a number, 2x3xf32=1,2,3,4,5,6, 2x3xf32=1 for all ones, or 2x3xf32 for random values"
_INPUT_HELP = f"once for each argument, or a .npz or .safetensors file for many; {_FORMS}"


def read_source(path: str) -> Source:
    """The path "-" is standard input."""
    if path == "-":
        stream = sys.stdin.buffer
        assert isinstance(stream, BufferedReader)
        return Source(read_stream(stream, "standard input"), "<stdin>")
    return Source(read_text(path), path)


def read_module(path: str) -> Module:
    source = read_source(path)
    return parse(source.text, source.filename)


def read_parts(path: str) -> list[Module]:
    """A Module for each `// -----` part."""
    parts = split_parts(read_source(path))
    return [Module(reading.read_module(part.text, part.filename, first_line=part.first_line)) for part in parts]


def write_text(path: str, text: str) -> None:
    """The path "-" is standard output."""
    if path == "-":
        sys.stdout.write(text)
        return
    try:
        Path(path).write_text(text, encoding="utf-8")
    except OSError as error:
        raise MLIRError(f"cannot write {path}: {error.strerror}") from None


def write_bug_report(report: "BugReport", path: str) -> None:
    """A file whose name ends in .mlir gets just the program."""
    write_text(path, str(report.module if path.endswith(".mlir") else report))
    if path != "-":
        print(f"{path}: {report.summary}")


def require_writable(path: str) -> None:
    """Before long work, whose result would otherwise be lost."""
    place = path if os.path.exists(path) else os.path.dirname(path) or "."
    if path != "-" and (os.path.isdir(path) or not os.access(place, os.W_OK)):
        raise MLIRError(f"cannot write {path}", hint="name a file in a folder that exists")


def protect_inputs(options: Namespace) -> None:
    """Refuse an -o that names a file which the command reads, under that name or another."""
    given = vars(options)  # not every command has every flag
    files = [given.get(flag) for flag in ("file", "other", "source")]
    for flag, output in ("-o", given.get("output")), ("--bug-report", given.get("bug_report")):
        if output in (None, "-") or not os.path.isfile(output):
            continue
        for name in [*files, *(given.get("input") or ()), *(given.get("expected") or ())]:
            if name and any(os.path.samestat(read, os.stat(output)) for read in _files_read(name)):
                raise MLIRError(f"{flag} {output} would overwrite an input of this command", hint="choose another name")


def _files_read(name: str) -> list[os.stat_result]:
    if name == "-":
        with suppress(OSError):  # standard input may be a redirected file, or have no descriptor
            return [os.fstat(sys.stdin.fileno())]
        return []
    path = Path(name.removeprefix("@") if name.endswith(".npy") or is_archive(name) else name)
    paths = path.rglob("*.mlir") if os.path.isdir(path) else [path]
    return [os.stat(file) for file in paths if os.path.isfile(file)]


def add_call_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--entry", metavar="F", help="the function to run (default: main, or the one that none calls)")
    parser.add_argument("--input", action="append", metavar="VALUE", help=_INPUT_HELP)
    parser.add_argument("--seed", type=_seed, default=0, help="of the random inputs, used without --input (default: 0)")
    parser.add_argument("--grid", type=_integers, metavar="X,Y,Z", help="run a kernel for each point of this grid")
    parser.add_argument("--constants", type=_integers, metavar="A,B,...", help="a HAL kernel's push constants")


def add_tolerances(parser: ArgumentParser) -> None:
    parser.add_argument("--rtol", type=float, help="relative tolerance (default: by the element type)")
    parser.add_argument("--atol", type=float, help="absolute tolerance (default: by the size of the results)")


def call_arguments(function: Function, options: Namespace) -> list[object]:
    if options.input is None:
        return random_arguments(function, options.seed)
    return list(with_archives_read(function, given_arguments(options)))


def given_arguments(options: Namespace) -> list[object]:
    """An archive stays a path, as it takes the function to tell which array is which."""
    rng = np.random.default_rng(options.seed)
    arguments = []
    for text in options.input:
        try:
            arguments.append(_read_input(text, rng))
        except MLIRError as error:
            message = f"--input {text[:60]}: {error.message or 'wrong kind of number'}"
            raise MLIRError(message, hint=error.hint or _FORMS) from None
    return arguments


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"expected a whole number from 0 up, found '{text}'")
    return int(text)


def _integers(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(part) for part in re.split("[,x]", text))
    except ValueError:
        raise ArgumentTypeError(f"expected integers such as 4,1,1, found '{text}'") from None


def _read_input(text: str, rng: np.random.Generator) -> object:
    if text.endswith(".npy"):
        return read_array(text.removeprefix("@"))
    if is_archive(text):
        return text.removeprefix("@")
    type_text, has_values, values = text.partition("=")
    if not re.fullmatch(r"(\d+x)*([a-z]+\d\w*|index|complex<\w+>)", type_text):
        return _number(text)
    type = AttributeReader().type(f"tensor<{type_text}>")
    if not (isinstance(type, TensorType) and isinstance(type.element, ScalarType)):
        raise MLIRError(f"{type_text} is not a shape and an element type")
    if not has_values:
        return random_value(type, rng)
    numbers = [_number(word) for word in re.findall(r"[^\s,\[\]]+", values)]
    if len(numbers) not in (1, type.size):
        raise MLIRError(f"expected {plural(type.size, 'value')}, found {len(numbers)}")
    if isinstance(type.element, FloatType | ComplexType):
        numbers = [number * 1.0 for number in numbers]
    return np.resize(as_array(numbers, type.element), check_shape(type.shape, type.dtype))


def _number(word: str) -> complex:
    if word in ("true", "false"):
        return word == "true"
    for read in (int, float, complex):
        with suppress(ValueError):
            return read(word)
    raise MLIRError(f"'{word[:40]}' is not a number")
