"""Which layer of the model an op came from, and which lines of its Python, as far as its `loc(...)` tells."""

import linecache
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple

from mlirlab.analysis.launches import Launch
from mlirlab.frontends.python_lines import LAYER_MARK, Frame, frames_in, is_users, python_lines
from mlirlab.ir import CONSTANT, TERMINATOR, Op
from mlirlab.syntax.attributes import expand_location

_JAX_SCOPES = re.compile(r'"p?jit\([^"/]*\)/([^"]*)"')
_JAX_CALL = re.compile(r"p?jit\(.*|while|body|cond|branch_\d+_fun|closed_call|checkpoint")
_FUNCTION = re.compile(r'"(\w+)[^"]*"\("([^"]*)":\d')
_TORCH_MODULE = re.compile(r"torch[/\\]nn[/\\]modules[/\\](?!container|module)(\w+)\.py")


class Line(NamedTuple):
    filename: str
    number: int
    text: str  # empty if the file is not at hand

    def __str__(self) -> str:
        return f"{PurePath(self.filename).name}:{self.number}" if self.filename else f"line {self.number}"


def _origin(op: Op) -> str:
    location = op.location
    return expand_location(location.origin, location.source.location_aliases) if location and location.origin else ""


def layer_of(op: Op) -> str:
    """JAX's named scopes or PyTorch's submodule. Failing those, the user's function or the kind of torch.nn module."""
    origin = _origin(op)
    for scopes in _JAX_SCOPES.findall(origin):
        if named := [scope for scope in scopes.split("/")[:-1] if not _JAX_CALL.fullmatch(scope)]:
            return "/".join(named)
    for frame in frames_in(origin):
        if frame.filename.startswith(LAYER_MARK):
            return frame.filename.removeprefix(LAYER_MARK)
    functions = [name for name, filename in _FUNCTION.findall(origin) if _is_users(filename)]
    return next(iter(functions + _TORCH_MODULE.findall(origin)), "")


def line_of(op: Op) -> Line | None:
    """The innermost that is the user's."""
    if lines := python_lines(op):
        source, number = lines[0]
        return Line(source.filename or "", number, source.text.split("\n")[number - 1].strip())
    frame = next((frame for frame in frames_in(_origin(op)) if _is_users(frame.filename)), None)
    return Line(frame.filename, frame.line, _text_of(frame)) if frame else None


def _is_users(filename: str) -> bool:
    """The IR may come from another machine, whose libraries lie elsewhere."""
    return filename.endswith(".py") and is_users(filename) and not re.search(r"(site|dist)-packages", filename)


def _text_of(frame: Frame) -> str:
    linecache.checkcache(frame.filename)
    return linecache.getline(frame.filename, frame.line).strip()


def layers_of(launch: Launch) -> list[str]:
    """That of its root first."""
    return list(dict.fromkeys(filter(None, map(layer_of, _witnesses(launch)))))


def lines_of(launch: Launch) -> list[Line]:
    return list(dict.fromkeys(filter(None, map(line_of, _witnesses(launch)))))


def _witnesses(launch: Launch) -> list[Op]:
    """IREE merges equal kernels and keeps the locs of one, so of a shared kernel only the launch can be believed."""
    if launch.is_shared or launch.root is None:
        return [launch.op]
    inside = (op for worker in launch.workers for op in worker.walk())
    return [launch.root, *(op for op in inside if not op.has(CONSTANT | TERMINATOR))]


def commonest_layer(ops: Iterable[Op]) -> str:
    counts = Counter(filter(None, map(layer_of, ops)))
    return max(counts, key=counts.__getitem__, default="")
