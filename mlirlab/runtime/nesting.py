"""Lists and dicts of arrays, as a Python function takes and returns them, around the flat signature of its IR.

A function that came from Python says in an attribute how its arguments were nested: `[{b, w}, unit]` stands for a dict
of two arrays and then an array. A dict's arrays go in the order of their keys. A dataclass counts as a dict of
its fields, and `None`, as for a bias that is left out, holds no array.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import fields, is_dataclass

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Function, OpaqueType
from mlirlab.ir.attributes import UNIT, Attribute, Dictionary
from mlirlab.runtime.arguments import Mismatch, describe_value

_ARGUMENTS, _RESULTS = "python.arguments", "python.results"
_NONE = OpaqueType("none")  # in an outline


def _is_none(nest: object) -> bool:
    return nest is None or (isinstance(nest, OpaqueType) and nest == _NONE)


def _is_record(nest: object) -> bool:
    return is_dataclass(nest) and not isinstance(nest, type | Mapping)


def _fields_of(record: object) -> dict[str, object]:
    return {field.name: getattr(record, field.name) for field in fields(record)}  # type: ignore[arg-type]


def _members(nest: object) -> dict[str, object] | None:
    """By key or position. None for a leaf."""
    if _is_none(nest):
        return {}
    if _is_record(nest):
        nest = _fields_of(nest)
    if isinstance(nest, Mapping):
        return {str(key): nest[key] for key in sorted(nest, key=str)}
    if isinstance(nest, list | tuple):
        return {str(position): member for position, member in enumerate(nest)}
    return None


def leaves(nest: object, path: str) -> Iterator[tuple[str, object]]:
    """Each with its path, such as `params.layers.0.w`."""
    members = _members(nest)
    if members is None:
        yield path, nest
    for key, member in (members or {}).items():
        yield from leaves(member, f"{path}.{key}")


def refilled(nest: object, new_leaves: Iterator[object]) -> object:
    """The same nesting around other leaves."""
    if _is_none(nest):
        return None
    if _is_record(nest):
        record = copy(nest)  # its `__post_init__` has run, and it may be frozen
        for name, member in sorted(_fields_of(nest).items()):
            object.__setattr__(record, name, refilled(member, new_leaves))
        return record
    if isinstance(nest, Mapping):
        members = {key: refilled(nest[key], new_leaves) for key in sorted(nest, key=str)}
        return {key: members[key] for key in nest}
    if isinstance(nest, list | tuple):
        items = [refilled(member, new_leaves) for member in nest]
        return getattr(nest, "_make", type(nest))(items)  # a named tuple is made differently
    return next(new_leaves)


def _outline(nest: object) -> Attribute:
    members = _members(nest)
    if members is None:
        return UNIT
    if nest is None:
        return _NONE
    outlines = {key: _outline(member) for key, member in members.items()}
    if isinstance(nest, Mapping) and (len(outlines) < len(nest) or "" in outlines):
        raise MLIRError(f"the keys of a dict must differ as text, and not be empty, but they are {list(nest)}")
    return Dictionary(outlines) if isinstance(nest, Mapping) or _is_record(nest) else tuple(outlines.values())


def describe_arguments(function: Function, arguments: Sequence[object]) -> None:
    """Write down how these are nested, unless the signature says it all."""
    if (given := _outline(arguments)) != (UNIT,) * len(arguments):
        function.attributes[_ARGUMENTS] = given


def describe(function: Function, arguments: Sequence[object], results: object) -> None:
    describe_arguments(function, arguments)
    returned, count = _outline(results), len(function.function_type.results)
    if returned != (UNIT if count == 1 else (UNIT,) * count):
        function.attributes[_RESULTS] = returned


def flat_arguments(function: Function, arguments: Sequence[object]) -> Sequence[object]:
    """They may also be given flat, one for each argument in the IR."""
    outline = function.attributes.get(_ARGUMENTS)
    if outline is None or all(_members(argument) is None for argument in arguments):
        return arguments
    return list(_flattened(outline, arguments, "the arguments", function))


def _flattened(outline: object, nest: object, path: str, function: Function) -> Iterator[object]:
    wanted, given = _members(outline), _members(nest)
    if wanted is None:
        yield nest
        return
    if _is_none(outline) and nest is not None:
        found = describe_value(nest)
        raise Mismatch(f"@{function.sym_name} was traced with None for {path}, but got {found}", function.location)
    if given is None or given.keys() != wanted.keys():
        found = f"the keys {list(given)}" if isinstance(nest, Mapping) and given else describe_value(nest)
        traced = f"the keys {list(wanted)}" if isinstance(outline, Mapping) else f"{len(wanted)} items"
        raise Mismatch(f"@{function.sym_name} was traced with {traced} for {path}, but got {found}", function.location)
    for key, member in wanted.items():
        yield from _flattened(member, given[key], f"{path}[{key}]", function)


def nested_results(function: Function, results: Sequence[object]) -> object:
    """What Python gets: None, one value or a tuple, or the nesting that the function was traced with."""
    outline = function.attributes.get(_RESULTS)
    if outline is not None and len(list(leaves(outline, ""))) == len(results):
        return refilled(outline, iter(results))
    return tuple(results) if len(results) > 1 else results[0] if results else None
