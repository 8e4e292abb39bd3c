"""A tracer stands in for an array. It has a shape and a dtype but no elements, and writes down what is done to it.

NumPy lets any object take over a call in which it is an argument: `np.exp(x)` and `x + 1` come to `__array_ufunc__`,
and `np.reshape(x, ...)` comes to `__array_function__`. Both look up a *rule*, which builds ops and returns a tracer for
their result. Python itself runs as usual, so loops are unrolled and calls leave no mark.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NoReturn, TypeAlias, TypeVar, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike

from mlirlab.dialects import stablehlo as hlo
from mlirlab.frontends.tracing import refusals
from mlirlab.frontends.tracing.dtypes import tensor_type
from mlirlab.frontends.tracing.trace import Trace
from mlirlab.ir import Block, Op, Region, TensorType, Value
from mlirlab.ir.attributes import DenseElements

Rule = TypeVar("Rule", bound=Callable[..., object])
RULES: dict[object, Callable[..., object]] = {}

# `x.sum(0)` means `np.sum(x, 0)`, and so for each of these.
_METHODS = """all any argmax argmin argsort clip conj conjugate copy cumprod cumsum diagonal dot max mean min
    prod ravel repeat round squeeze std sum swapaxes take trace var""".split()
_PROPERTIES = {"T": "transpose", "mT": "matrix_transpose", "real": "real", "imag": "imag"}


def rule_for(*functions: object) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(functions, rule))
        return rule

    return register


class Tracer(NDArrayOperatorsMixin):  # the mixin turns `a + b` into `np.add(a, b)`, and so on
    def __init__(self, trace: Trace, value: Value) -> None:
        self._trace, self.value = trace, value
        type = value.type_as(TensorType)
        self.shape, self.dtype = type.shape, type.dtype
        self.ndim, self.size = len(type.shape), math.prod(type.shape)
        self.itemsize, self.nbytes = self.dtype.itemsize, self.size * self.dtype.itemsize

    def __repr__(self) -> str:
        return f"<a tracer for a {self.value.type}>"

    # What NumPy calls.

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Operand, **options: object) -> object:
        if self.ndim == 0 and isinstance(out := options.get("out"), tuple) and out[0] is self:
            del options["out"]  # a scalar cannot change, so `total += 1` only gives the name to a new one
        return _apply(ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **options)

    def __array_function__(
        self, function: Callable[..., object], types: object, arguments: Sequence[object], options: Mapping[str, object]
    ) -> object:
        return _apply(function, *arguments, **options)

    # What rules build with.

    def emit(self, op: type[Op], *operands: Tracer | Sequence[Tracer], **fields: object) -> Tracer:
        """Add an op to this tracer's trace, and return its last result."""
        values = [self._values_of(operand) for operand in operands]
        return Tracer(self._trace, self._trace.add(op, values, fields))

    def constant(self, array: ArrayLike, dtype: DTypeLike | None = None) -> Tracer:
        """An array that does not depend on the arguments is known now, so it goes into the IR as it is."""
        data = np.array(array, dtype)
        return self.emit(hlo.Constant, value=DenseElements(tensor_type(data.shape, data.dtype), data))

    def blank(self) -> np.ndarray:
        """An array of this shape whose elements take no room, so that NumPy can work out shapes and object to them."""
        return np.empty(self.shape, dtype=[])

    def region(self, dtypes: Sequence[np.dtype], function: Callable[..., Tracer]) -> Region:
        """The body of a reduction or a sort: `function`, traced on scalars."""
        region = Region([Block(tensor_type((), dtype) for dtype in dtypes)])
        inside = self._trace.inside(region.entry)
        result = function(*(Tracer(inside, argument) for argument in region.args))
        inside.finish(hlo.Return, [result.value])
        return region

    def _values_of(self, operand: Tracer | Sequence[Tracer]) -> Value | list[Value]:
        return operand.value if isinstance(operand, Tracer) else [each.value for each in operand]

    # The rest of an array's interface.

    def __getitem__(self, key: object) -> Tracer:
        return _apply(np.ndarray.__getitem__, self, key)

    def __getattr__(self, name: str) -> object:
        if name in _PROPERTIES:
            return getattr(np, _PROPERTIES[name])(self)
        if name in _METHODS:
            return partial(getattr(np, name), self)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        refusals.attribute(name)

    def reshape(self, *shape: int | Sequence[int], **options: object) -> Tracer:
        return _apply(np.reshape, self, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self, *axes: int | Sequence[int]) -> Tracer:
        return _apply(np.transpose, self, axes[0] if len(axes) == 1 else axes or None)

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Tracer:
        if self.dtype == np.dtype(dtype):
            return self
        return self.emit(hlo.Convert, self, type=tensor_type(self.shape, np.dtype(dtype)))

    def flatten(self, order: str = "C") -> Tracer:
        return self.reshape(-1, order=order)

    def __deepcopy__(self, memo: object) -> Tracer:
        return self

    def __format__(self, spec: str) -> str:
        return repr(self)  # so that printing a loss with `:.3f` does not stop the trace

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tracer]:
        return (self[row] for row in range(len(self)))

    # What a tracer cannot follow, since it needs the elements or changes them.

    def __bool__(self) -> NoReturn:
        refusals.branch()

    def __index__(self) -> NoReturn:
        refusals.python_number()

    __int__ = __float__ = __complex__ = __index__

    def __round__(self, digits: int | None = None) -> NoReturn:
        refusals.python_number()

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        refusals.real_array()

    def __setitem__(self, key: object, value: object) -> NoReturn:
        refusals.write()


Operand: TypeAlias = Tracer | np.ndarray | np.generic | complex
"""What a rule is given for an array."""


def _apply(function: Callable[..., object], /, *arguments: object, **options: object) -> Tracer:
    """Some rules give several tracers, as `np.split` does, or a plain fact, as `np.shape` does."""
    if options.pop("out", None) is not None:
        refusals.write()
    if function not in RULES:
        refusals.unknown(function)
    refusals.require_traced_options(function, RULES[function], arguments, options)
    return cast(Tracer, RULES[function](*arguments, **options))
