"""Results that are known from outside, such as a framework's own, under the names that a check gives outputs."""

from collections.abc import Mapping
from os import PathLike

import numpy as np

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.ir import Function
from mlirlab.logs.answers import Answer, Outputs
from mlirlab.runtime.array_files import expected_in, is_archive, read_archive, read_array, with_type_restored
from mlirlab.runtime.nesting import leaves


class Unfit(MLIRError):
    """They are not results of this function, so there is nothing to compare."""


def known_outputs(expected: object, function: Function, answer: Answer) -> Outputs:
    """`answer` is the function's own, which says what outputs there are."""
    if isinstance(expected, list) and len(expected) == 1 and is_archive(expected[0]):
        expected = expected[0]
    try:
        if is_archive(expected):
            known = _by_name(read_archive(expected), function, answer)
        elif isinstance(expected, Mapping) and all(isinstance(value, np.ndarray) for value in expected.values()):
            known = _by_name({str(name): array for name, array in expected.items()}, function, answer)
        else:
            known = _in_order([_as_array(leaf) for _, leaf in leaves(expected, "")], function, answer)
    except MLIRError as error:
        raise Unfit(f"the expected results: {error.message}", hint=error.hint) from None
    if not known:
        raise Unfit("the expected results hold no array")
    for name, array in known.items():
        own = answer.outputs.get(name)
        if own is None or own.shape != array.shape:
            found = "it is not a buffer" if own is None else f"it has the shape {list(own.shape)}"
            raise Unfit(f"{name} of @{function.sym_name} is expected with the shape {list(array.shape)}, but {found}")
        if array.dtype.kind in "OUS" or array.dtype.type is np.void:
            raise Unfit(f"what is expected as {name} of @{function.sym_name} is not an array of numbers of its type")
    return known


def _as_array(leaf: object) -> np.ndarray:
    return read_array(leaf) if isinstance(leaf, str | PathLike) else np.asarray(leaf)


def _by_name(arrays: Mapping[str, np.ndarray], function: Function, answer: Answer) -> Outputs:
    results, buffers = expected_in(arrays, function)
    known = {answer.results[position]: array for position, array in results.items()}
    return known | {f"argument {position}": array for position, array in buffers.items()}


def _in_order(arrays: list[np.ndarray], function: Function, answer: Answer) -> Outputs:
    """For a function with no results, they are the buffers that it changes."""
    if answer.results:
        names, what = answer.results, "result"
        typed = zip(arrays, function.function_type.results)
        arrays = [*(with_type_restored(*pair) for pair in typed), *arrays[len(function.function_type.results) :]]
    else:
        buffers = ((f"argument {position}", np.asarray(given)) for position, given in enumerate(answer.inputs))
        names = [name for name, given in buffers if answer.outputs.get(name, given).tobytes() != given.tobytes()]
        what = "changed buffer"
    if len(arrays) != len(names):
        raise MLIRError(
            f"found {plural(len(arrays), 'array')}, but @{function.sym_name} has {plural(len(names), what)}"
        )
    return dict(zip(names, arrays))
