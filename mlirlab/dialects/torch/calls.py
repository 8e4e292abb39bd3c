"""Where an op of torch-mlir means something other than a plain call of its PyTorch operator."""

from collections.abc import Sequence

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError, plural
from mlirlab.dialects.torch.casts import checked_against
from mlirlab.dialects.torch.pytorch import Operator, RandomNumbers
from mlirlab.dialects.torch.types import CompoundType, ListType, MutableTensorType, ValueTensorType, holds
from mlirlab.ir import Op, ScalarType, ShapedType, Type
from mlirlab.runtime.run import Run
from mlirlab.runtime.undefined import undefined

_EMPTY = ("empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided")
_CHANGE_SHAPE = ("as_strided_", "resize_", "resize_as_", "set_", "squeeze_", "t_", "transpose_", "unsqueeze_")


class OperatorCall:
    """The evaluator of an op that calls the operator of this name."""

    def __init__(self, op: Op, name: str) -> None:
        if name.startswith("valsem."):  # `valsem.aten.bernoulli.float` is `aten.bernoulli_.float` on a copy
            namespace, base, *overload = name.split(".")[1:]
            name = ".".join([namespace, f"{base}_", *overload])
        self._op, self._operator = op, Operator(name)
        base = name.split(".")[1]
        if base in _CHANGE_SHAPE and holds(op.operands[0].type, MutableTensorType) and len(op.operands[0].users) > 1:
            raise CannotRun("it changes the shape of a tensor that other ops use too, so it can be read but not run")
        self._is_embedding_bag = name == "aten.embedding_bag.padding_idx"
        self._is_empty = base in _EMPTY
        self._takes_mutable = any(holds(value.type, MutableTensorType) for value in op.operands)

    def __call__(self, run: Run, inputs: Sequence[object]) -> list[object]:
        if self._is_embedding_bag and inputs[-1] == -1:  # the importer's word for no padding; to PyTorch, the last row
            inputs = [*inputs[:-1], None]
        if self._operator.writes:
            inputs = [_copy_of_values(value, operand.type) for value, operand in zip(inputs, self._op.operands)]
        results = self._results(run, inputs)
        if not (self._operator.writes or self._takes_mutable) and (widened := self._widened(inputs, results)):
            results = self._results(run, widened)
        # The types of unused by-products, such as those of embedding_bag, often differ from what PyTorch gives.
        pairs = zip(results, self._op.results)
        return [self._conformed(value, result.type) if result.users else value for value, result in pairs]

    def _results(self, run: Run, inputs: Sequence[object]) -> list[object]:
        op, drew = self._op, False
        try:
            if self._operator.is_random:
                results, drew = self._operator.call_seeded(inputs, run.state(RandomNumbers))
            else:
                results = self._operator.call(inputs)
        except NotImplementedError as error:
            raise CannotRun(f"PyTorch cannot run it on the CPU: {_first_line(error)}") from None
        except (RuntimeError, IndexError, TypeError, ValueError, AssertionError) as error:
            raise MLIRError(f"PyTorch says: {_first_line(error)}") from None
        if drew:
            message = "it draws random numbers, so its values are undefined: compiled code draws others"
            run.warnings.setdefault(op, op.warning(message, hint="a model in training mode needs model.eval()"))
        wants_list = len(op.results) == 1 and holds(op.result.type, ListType)
        if len(results) == 1 and isinstance(results[0], list) and not wants_list:
            results = results[0]  # the importer gives each tensor of a list a result of its own
        if op.results and len(results) != len(op.results):
            raise MLIRError(f"it has {plural(len(op.results), 'result')}, but PyTorch gives {len(results)}")
        return results

    def _widened(self, inputs: Sequence[object], results: Sequence[object]) -> list[object] | None:
        """torch-mlir computes in the dtype of the result's type, as in a product of si8 that gives si32."""
        if not self._op.results or not isinstance(results[0], np.ndarray):
            return None
        found, wanted = results[0].dtype, _dtype_of(self._op.result.type)
        if wanted is None or found in (wanted, np.dtype(bool)) or not np.can_cast(found, wanted):
            return None
        return [x.astype(wanted) if isinstance(x, np.ndarray) and x.dtype == found else x for x in inputs]

    def _conformed(self, value: object, type: Type) -> object:
        if isinstance(value, list) and isinstance(type, ListType):
            return [self._conformed(item, type.members[0]) for item in value]
        if not (isinstance(value, np.ndarray) and isinstance(type, ShapedType)):
            return value
        array = value if _dtype_of(type) is None else value.astype(type.dtype, copy=False)
        if array.ndim == 0 and not type.admits(()) and type.admits((1,)):
            array = array.reshape(1)  # the importer of ONNX types an element of a vector so
        if self._is_empty and isinstance(type.element, ScalarType):
            array = np.full(array.shape, undefined(type.element))
        if isinstance(type, MutableTensorType) != self._takes_mutable:  # a value must share no memory that can change
            array = np.array(array, order="C")
        elif isinstance(type, ValueTensorType):  # a value has no strides, so `aten.view` must work on any
            array = np.asarray(array, order="C")
        return checked_against(type, array)


def _dtype_of(type: Type) -> np.dtype | None:
    return type.dtype if isinstance(type, ShapedType) and isinstance(type.element, ScalarType) else None


def _copy_of_values(value: object, type: Type) -> object:
    """An in-place operator must leave a value tensor as it is."""
    if isinstance(value, list) and isinstance(type, CompoundType):
        return [_copy_of_values(item, type.members[0]) for item in value]
    return value.copy() if isinstance(value, np.ndarray) and not holds(type, MutableTensorType) else value


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300]
