"""Says in plain words what went wrong when a student's Python raises."""

import re
import sysconfig
from pathlib import Path
from traceback import walk_tb
from types import FrameType

import numpy as np

from mlirlab.classroom.findings import Finding, PythonLine
from mlirlab.diagnostics import MLIRError, did_you_mean
from mlirlab.ir import Block, Op, ShapedType, Value
from mlirlab.rewrite import Builder

_PACKAGE = str(Path(__file__).parent.parent)
_LIBRARIES = (_PACKAGE, str(Path(np.__file__).parent), sysconfig.get_path("stdlib"))
_NUMBER_OF = "`number_of(value)` gives `None` unless the value is a constant, so test for that first"
_NOT_A_NUMBER = "a value is not a number: read a constant with `number_of(value)`, and compute with `build(...)`"
_NUMPY_NUMBER = "`number_of` gives a NumPy number, so make it Python's own with `int(...)` or `float(...)`"
_NARROW_INTEGER = "a NumPy integer keeps its width in arithmetic, so make it Python's own with `int(...)` first"
_HOW_TO_BUILD = (
    "`build(arith.AddI, a, b)` takes an op's class and values, `arith.constant(build, 3, value.type)` makes a value "
    "of a number, and a pattern returns a value or `None`"
)


def raised(requirement: str, error: BaseException) -> Finding:
    """The failure of any function, with the last line of the student's own Python that ran."""
    place = _last_own_line(error)
    if isinstance(error, MLIRError):
        return Finding(requirement, False, "it fails", error, python_line=place)
    hint = _NARROW_INTEGER if _is_numpy_overflow(error) else ""
    return Finding(requirement, False, f"it raises {type(error).__name__}: {error}", python_line=place, hint=hint)


def explained(requirement: str, error: BaseException) -> Finding:
    """The failure of a pattern, with a hint on the usual slips."""
    place = _last_own_line(error)
    if isinstance(error, MLIRError):
        hint = "" if error.hint else _HOW_TO_BUILD
        return Finding(requirement, False, "the rewrite fails", error, python_line=place, hint=hint)
    *_, (innermost, _) = walk_tb(error.__traceback__)
    if innermost.f_code.co_filename.startswith(_PACKAGE) and not isinstance(error, MemoryError):
        # The exception speaks of our variables, which would mean nothing to the student.
        detail = "mlirlab cannot use the arguments" if place else "mlirlab cannot use what it built or returned"
        return Finding(requirement, False, detail, python_line=place, hint=_HOW_TO_BUILD)
    detail = f"it raises {type(error).__name__}: {error}"
    return Finding(requirement, False, detail, python_line=place, hint=_hint(error))


def _last_own_line(error: BaseException) -> PythonLine | None:
    own = [(frame, line) for frame, line in walk_tb(error.__traceback__) if not _is_library(frame)]
    if not own:
        return None
    frame, line = own[-1]
    return PythonLine(frame.f_code.co_filename, line)


def _is_library(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_LIBRARIES)


def _is_numpy_overflow(error: BaseException) -> bool:
    return isinstance(error, OverflowError) and "out of bounds for" in str(error)


def _hint(error: BaseException) -> str:
    if _is_numpy_overflow(error):
        return _NARROW_INTEGER
    if isinstance(error, AttributeError) and error.name:
        return _attribute_hint(error.obj, error.name)
    if isinstance(error, NameError) and error.name in ("inf", "nan"):
        return f'Python writes it `float("{error.name}")`'
    if isinstance(error, NameError):
        return "import or define it first: dialects such as `arith` and types such as `i32` are in `mlirlab.extend`"
    if isinstance(error, TypeError) and re.search(r"\bNoneType\b", str(error)):
        return _NUMBER_OF
    if isinstance(error, TypeError) and re.search(r"\bValue\b", str(error)):
        return _NOT_A_NUMBER
    return ""


def _attribute_hint(owner: object, name: str) -> str:
    match owner:
        case None:
            return _NUMBER_OF
        case np.generic():
            return _NUMPY_NUMBER
        case Builder():
            return _HOW_TO_BUILD
        case Block():
            return "the `owner` of an argument is a block, not an op, so test it with `isinstance` first"
        case Value():
            return "this is a value: `value.owner` is the op that makes it, and `number_of(value)` reads a constant"
        case ShapedType():
            return f"this is {owner}, and the type of its elements is `.element`"
        case Op():
            fields = ", ".join(f"`{field}`" for field in owner.schema.fields)
            return f"this op is `{owner.name}`, with {fields}. An annotation, as in `op: arith.SubI`, picks the ops"
    return did_you_mean(name, (known for known in dir(owner) if not known.startswith("_"))) or ""
