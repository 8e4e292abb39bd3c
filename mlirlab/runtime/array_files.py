"""Reads .npz and .safetensors files, and decides which array is which argument or result. It never guesses."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import NamedTuple, TypeGuard

import numpy as np

from mlirlab.caps import require_room
from mlirlab.diagnostics import MLIRError, plural
from mlirlab.ir import FloatType, Function, ScalarType, ShapedType, Type
from mlirlab.runtime.arguments import passed_element
from mlirlab.runtime.launch import parameters

Arrays = dict[str, np.ndarray]

_ARGUMENT = re.compile(r"(?:args?|arr|inputs?|in|)[_.]?(\d+)")
_RESULT = re.compile(r"(?:results?|arr|outputs?|out|expected|)[_.]?(\d+)")
_WRITTEN = re.compile(r"after(\d+)")
_LOCATION_NAME = re.compile(r'"((?:[^"\\]|\\.)*)"(?!:)')
_MOST_LISTED = 6
_SAFETENSORS_FLOATS = {
    "F64": "f64",
    "F32": "f32",
    "F16": "f16",
    "BF16": "bf16",
    "F8_E4M3": "f8E4M3FN",
    "F8_E5M2": "f8E5M2",
}
_SAFETENSORS_OTHERS = {"BOOL": "?", "C64": "c8"} | {
    f"{kind.upper()}{8 * size}": f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)
}


def is_archive(path: object) -> TypeGuard[str | PathLike[str]]:
    return isinstance(path, str | PathLike) and str(fspath(path)).endswith((".npz", ".safetensors"))


def read_array(path: str | PathLike[str]) -> np.ndarray:
    """From a .npy file."""
    try:
        array = np.load(path, allow_pickle=False)
    except OSError as error:
        raise MLIRError(error.strerror or "it cannot be read") from None
    except (ValueError, EOFError, zipfile.BadZipFile):
        array = None
    if not isinstance(array, np.ndarray):
        raise MLIRError("it is not a NumPy file of numbers")
    return array


def read_archive(path: str | PathLike[str]) -> Arrays:
    try:
        return _read_npz(path) if fspath(path).endswith(".npz") else _read_safetensors(Path(path))
    except OSError as error:
        raise MLIRError(f"cannot read {path}: {error.strerror}") from None


def _read_npz(path: str | PathLike[str]) -> Arrays:
    try:
        with zipfile.ZipFile(path) as archive:
            require_room(sum(member.file_size for member in archive.infolist()))
            read = np.lib.format.read_array
            return {name.removesuffix(".npy"): read(archive.open(name)) for name in archive.namelist()}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise MLIRError(f"{path} is not a file of arrays of numbers, as numpy.savez writes") from None


def _read_safetensors(path: Path) -> Arrays:
    try:
        from safetensors import SafetensorError, deserialize
    except ImportError:
        raise MLIRError(f"reading {path} needs the safetensors library", hint="pip install safetensors") from None
    require_room(2 * path.stat().st_size)
    try:
        tensors = deserialize(path.read_bytes())  # its NumPy loader knows no bf16
    except SafetensorError as error:
        raise MLIRError(f"{path} is not a safetensors file ({error})") from None
    return {name: np.frombuffer(each["data"], _dtype(each["dtype"])).reshape(each["shape"]) for name, each in tensors}


def _dtype(name: str) -> np.dtype:
    if name in _SAFETENSORS_FLOATS:
        return FloatType(_SAFETENSORS_FLOATS[name]).dtype
    if name not in _SAFETENSORS_OTHERS:
        raise MLIRError(f"safetensors of the type {name} cannot be read")
    return np.dtype(_SAFETENSORS_OTHERS[name])


class _Slot(NamedTuple):
    """An argument or a result."""

    names: Sequence[str]  # the best one last
    type: Type


def with_archives_read(function: Function, given: Sequence[object]) -> Sequence[object]:
    """The arrays of each archive among `given` go to their arguments. The rest of `given` fills the others in order."""
    if not any(map(is_archive, given)):
        return given
    arrays: Arrays = {}
    for path in filter(is_archive, given):
        read = read_archive(path)
        if twice := [name for name in read if name in arrays]:
            raise MLIRError(f"two of the files hold an array named {twice[0]}")
        arrays |= read
    loose = [value for value in given if not is_archive(value)]
    if any(_ARGUMENT.fullmatch(name) for name in arrays):  # the same file may hold the results
        arrays = {name: array for name, array in arrays.items() if _ARGUMENT.fullmatch(name) or not _is_result(name)}
    slots = _argument_slots(function)
    placed = _placed(arrays, slots, _ARGUMENT, f"argument of @{function.sym_name}")
    missing = [slot.names[-1] for position, slot in enumerate(slots) if position not in placed]
    if len(missing) != len(loose):
        lack = f"the files leave {plural(len(missing), 'argument')} of @{function.sym_name} open"
        raise MLIRError(f"{lack} ({_some(missing)}), but {plural(len(loose), 'other input')} came with them")
    rest = iter(loose)
    return [placed[position] if position in placed else next(rest) for position in range(len(slots))]


def expected_in(arrays: Mapping[str, np.ndarray], function: Function) -> tuple[dict[int, np.ndarray], ...]:
    """By position: the results, and the buffer arguments as the call leaves them."""
    arguments, results = _argument_slots(function), _result_slots(function)
    written = {name: array for name, array in arrays.items() if _WRITTEN.fullmatch(name)}
    others = {name: array for name, array in arrays.items() if name not in written}
    if written or any(map(_is_result, others)):  # the same file may hold the inputs
        others = {name: array for name, array in others.items() if _is_result(name) or not _ARGUMENT.fullmatch(name)}
    if not results and not written:
        others, written = {}, others
    return (
        _placed(others, results, _RESULT, f"result of @{function.sym_name}"),
        _placed(written, arguments, _WRITTEN, f"argument of @{function.sym_name}"),
    )


def _is_result(name: str) -> bool:
    return bool(_RESULT.fullmatch(name) or _WRITTEN.fullmatch(name))


def _argument_slots(function: Function) -> list[_Slot]:
    """JAX and Triton put the Python name of an argument in its loc(...)."""
    slots = []
    for parameter in parameters(function):
        names, location = [parameter.name.removeprefix("%")], parameter.location
        if location and location.origin:
            origin = location.source.location_aliases.get(location.origin, location.origin)
            names += _LOCATION_NAME.findall(origin)[:1]
        slots.append(_Slot(names, parameter.type))
    return slots


def _result_slots(function: Function) -> list[_Slot]:
    """JAX puts the Python name of a result in its attributes."""
    slots = [_Slot([f"result{position}"], type) for position, type in enumerate(function.function_type.results)]
    described = re.findall(r'jax\.result_info = "([^"]*)"', str(function.schema.contents(function).get("res_attrs")))
    if len(described) != len(slots):
        return slots
    return [_Slot([*slot.names, name], slot.type) for slot, name in zip(slots, described)]


def _placed(arrays: Arrays, slots: Sequence[_Slot], numbered: re.Pattern[str], what: str) -> dict[int, np.ndarray]:
    """By name, or else by the number in a name such as arg10, or else by the only shape that fits."""
    places = {name: _by_name(name, slots) or _by_number(name, numbered, len(slots)) for name in arrays}
    taken = {found[0] for found in places.values() if len(found) == 1}
    for name in [name for name, found in places.items() if not found and not numbered.fullmatch(name)]:
        places[name] = [k for k, slot in enumerate(slots) if k not in taken and _has_shape(slot.type, arrays[name])]
    placed: dict[int, np.ndarray] = {}
    for name, found in places.items():
        if len(found) != 1 or found[0] in placed:
            reason = f"there is no {what} for" if not found else f"it cannot be told which {what} is"
            hint = f"name the arrays as they are named there: {_some(slot.names[-1] for slot in slots)}"
            raise MLIRError(f"{reason} the array {name}, of shape {list(arrays[name].shape)}", hint=hint)
        placed[found[0]] = with_type_restored(arrays[name], slots[found[0]].type)
    return placed


def _by_name(name: str, slots: Sequence[_Slot]) -> list[int]:
    """`blocks.0.w` names `params['blocks'][0]['w']`, if no other has just that name."""
    words = _words(name)
    paths = [(position, _words(known)) for position, slot in enumerate(slots) for known in slot.names]
    whole = [position for position, path in paths if path == words]
    tails = [position for position, path in paths if path[1:] == words and not name.isdecimal()]
    return list(dict.fromkeys(whole or tails))


def _words(name: str) -> list[str]:
    return re.findall(r"\w+", name)


def _by_number(name: str, numbered: re.Pattern[str], count: int) -> list[int]:
    match = numbered.fullmatch(name)
    return [int(match[1])] if match and int(match[1]) < count else []


def _has_shape(type: Type, array: np.ndarray) -> bool:
    """A pointer takes an array of any shape."""
    if isinstance(type, ShapedType):
        return type.admits(array.shape)
    return array.ndim == 0 if isinstance(type, ScalarType) else array.ndim > 0


def with_type_restored(array: np.ndarray, type: Type) -> np.ndarray:
    """NumPy saves bf16 and the 8-bit floats as bare bytes."""
    element = passed_element(type)
    if array.dtype.type is not np.void or array.dtype.names or not isinstance(element, FloatType):
        return array
    is_numpys_own = element.dtype.name in ("float16", "float32", "float64")
    return array if is_numpys_own or element.dtype.itemsize != array.itemsize else array.view(element.dtype)


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:_MOST_LISTED]) + (", ..." if len(listed) > _MOST_LISTED else "") or "none"
