"""Calls a function on tracers, and makes a module of what it did."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from inspect import Parameter, signature
from traceback import walk_tb

import numpy as np

from mlirlab.diagnostics import Location, MLIRError
from mlirlab.dialects import func
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.frontends.python_lines import Frame, PythonProgram
from mlirlab.frontends.tracing.dtypes import tensor_type
from mlirlab.frontends.tracing.promotion import PythonNumber, python_type
from mlirlab.frontends.tracing.trace import Trace
from mlirlab.frontends.tracing.tracer import Tracer
from mlirlab.ir import Block, FunctionType, Region, TensorType, Value, verify
from mlirlab.ir.attributes import DenseElements
from mlirlab.rewrite import Builder
from mlirlab.runtime import nesting


def trace_function(function: Callable[..., object], examples: Sequence[object]) -> ModuleOp:
    names = _parameter_names(function, len(examples))
    leaves = [leaf for name, example in zip(names, examples) for leaf in nesting.leaves(example, name)]
    block, program = Block(_argument_type(path, example) for path, example in leaves), PythonProgram()
    trace = Trace(block, program, sys._getframe())
    tracers = []
    for argument, (path, example) in zip(block.args, leaves):
        argument.name = re.sub(r"[^\w.]", "_", path, flags=re.ASCII)
        tracers.append((PythonNumber if python_type(example) else Tracer)(trace, argument))
    definition, unplaced = _definition(function, program), iter(tracers)
    with _errors_at_the_users_line(trace, definition):
        returned = function(*(nesting.refilled(example, unplaced) for example in examples))
        if returned is None:
            raise MLIRError("the result is None, and not an array or a number", hint="does the function lack a return?")
        results = [_result_value(trace, path, leaf) for path, leaf in nesting.leaves(returned, "the result")]
        trace.finish(func.Return, results)
    _erase_unused_ops(block)
    type = FunctionType(tuple(argument.type for argument in block.args), tuple(result.type for result in results))
    main = func.Func({"sym_name": "main", "function_type": type, "body": Region([block])}, location=definition)
    nesting.describe(main, examples, returned)
    root = ModuleOp({"body": Region([Block()])}, location=definition)
    Builder(root.body.entry).insert(main)
    verify(root)
    return root


def _parameter_names(function: Callable[..., object], count: int) -> list[str]:
    try:
        parameters = signature(function).parameters.values()
    except (TypeError, ValueError):  # a ufunc has no signature; what cannot be called will say so itself
        return [f"arg{position}" for position in range(count)]
    names = [each.name for each in parameters if each.kind <= Parameter.POSITIONAL_OR_KEYWORD]
    return names[:count] + [f"arg{position}" for position in range(len(names), count)]


def _argument_type(path: str, example: object) -> TensorType:
    if not isinstance(example, np.ndarray | np.generic) and not python_type(example):
        raise MLIRError(
            f"{path} is a {type(example).__name__}, and only NumPy arrays and numbers are traced",
            hint="convert it with np.asarray. If it is a setting, fix it with a lambda or functools.partial",
        )
    array = np.asarray(example)
    return tensor_type(array.shape, array.dtype)


def _definition(function: Callable[..., object], program: PythonProgram) -> Location | None:
    code = getattr(function, "__code__", None)
    return program.location([Frame(code.co_filename, code.co_firstlineno, 1)]) if code else None


@contextmanager
def _errors_at_the_users_line(trace: Trace, definition: Location | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        stack = reversed(list(walk_tb(error.__traceback__)))
        location = trace.location_of(stack) or definition
        refusal = error.__cause__ if isinstance(error.__cause__, MLIRError) else error  # NumPy wraps some
        if isinstance(refusal, MLIRError):
            raise MLIRError(refusal.message, location, hint=refusal.hint) from None
        raise MLIRError(f"the function failed with {type(error).__name__}: {error}", location) from error


def _result_value(trace: Trace, path: str, leaf: object) -> Value:
    if isinstance(leaf, Tracer):
        return leaf.value
    if not isinstance(leaf, np.ndarray | np.generic | int | float | complex):
        raise MLIRError(f"{path} is {leaf!r:.40}, and not an array or a number")
    data = np.array(leaf)
    return trace.add(hlo.Constant, [], {"value": DenseElements(tensor_type(data.shape, data.dtype), data)})


def _erase_unused_ops(block: Block) -> None:
    """A rule may work out more than its caller needs, as a quotient comes with its remainder."""
    for op in reversed(block.ops[:-1]):
        if not any(result.users for result in op.results):
            op.erase()
