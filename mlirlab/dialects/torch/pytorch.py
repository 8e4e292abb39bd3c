"""Calls PyTorch's operators on NumPy arrays. This is the only file that imports PyTorch, and only a run imports it.

The IR is someone else's text, so a name reaches only PyTorch's own tensor operators. None of those that it can
reach touches a file or runs other code.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

import ml_dtypes
import numpy as np
import torch

from mlirlab.diagnostics import CannotRun
from mlirlab.runtime.run import RunState
from mlirlab.runtime.values import DialectValue

_NAMESPACES = ("aten", "prims", "quantized_decomposed")
_REFUSED = ("from_file", "sparse", "_test_")  # parts of names. Sparse constructors trust their indices
# TorchScript's interpreter has operators of its own, `aten.save` among them. These are the ones that compute.
_FROM_TORCHSCRIPT = """
    aten.index.Tensor_hacked_twin aten.index_put.hacked_twin aten.index_put_.hacked_twin
    aten._index_put_impl_.hacked_twin aten._unsafe_index.Tensor_hacked_twin aten._unsafe_index_put.hacked_twin
    aten.__interpolate.size_list_scale_list aten.dequantize.tensor aten.to.prim_Device aten.cpu
    aten.tensor aten.tensor.bool aten.tensor.int aten.tensor.float aten.Bool.Tensor aten.Int.Tensor aten.Float.Tensor
    aten.IntImplicit aten.FloatImplicit aten.ScalarImplicit prim.NumToTensor.Scalar prim.dtype prim.layout
""".split()
_CHECKS = ("aten._assert_scalar", "aten.sym_constrain_range", "aten.sym_constrain_range_for_size")  # take no tensor
_UPDATE_STATISTICS = ("batch_norm", "instance_norm", "rrelu_with_noise")  # though their schemas do not say so


@dataclass(frozen=True)
class Quantized(DialectValue):
    """A tensor with a scale and a zero point, which NumPy cannot hold."""

    tensor: torch.Tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.shape)


class RandomNumbers(RunState):
    """Each run draws the same ones, and leaves the user's generator as it was."""

    def __init__(self) -> None:
        self.state = torch.Generator().manual_seed(0).get_state()


class Operator:
    """One overload, by a name such as `aten.add.Tensor`."""

    def __init__(self, name: str) -> None:
        self._function = _overload(name)
        schema = self._function._schema
        self._parameters = schema.arguments
        self._return_count = len(schema.returns)
        self.writes = schema.is_mutable or any(part in name for part in _UPDATE_STATISTICS)
        self.is_random = torch.Tag.nondeterministic_seeded in self._function.tags

    def call(self, arguments: Sequence[object]) -> list[object]:
        """The IR lists every argument in the schema's order, even those that Python must pass by keyword."""
        if len(arguments) > len(self._parameters):
            raise CannotRun(f"in PyTorch {torch.__version__} it takes only {len(self._parameters)} operands")
        positional, keywords = [], {}
        for parameter, argument in zip(self._parameters, arguments):
            value = _to_torch(argument)
            if value is not None and "Device" in str(parameter.type):
                value = torch.device("cpu")
            if parameter.kwarg_only:
                keywords[parameter.name] = value
            else:
                positional.append(value)
        outcome = self._function(*positional, **keywords)
        results = [outcome] if self._return_count == 1 else outcome or ()
        return list(map(_from_torch, results))

    def call_seeded(self, arguments: Sequence[object], numbers: RandomNumbers) -> tuple[list[object], bool]:
        """Also says whether it drew any numbers, which dropout does only in training."""
        with torch.random.fork_rng(devices=[]):
            torch.set_rng_state(numbers.state)
            results = self.call(arguments)
            before, numbers.state = numbers.state, torch.get_rng_state()
        return results, not torch.equal(before, numbers.state)


def _overload(name: str) -> torch._ops.OpOverload:
    namespace, _, rest = name.partition(".")
    base, _, overload = rest.partition(".")
    refusal = CannotRun("it can be read, but not run: mlirlab calls only PyTorch's own operators on dense tensors")
    if name not in _FROM_TORCHSCRIPT and (namespace not in _NAMESPACES or any(part in base for part in _REFUSED)):
        raise refusal
    if namespace == "quantized_decomposed":
        import_module("torch.ao.quantization.fx._decomposed")  # which registers them
    packet = getattr(getattr(torch.ops, namespace), base, None)
    if not isinstance(packet, torch._ops.OpOverloadPacket) or (overload or "default") not in packet.overloads():
        raise CannotRun(f"PyTorch {torch.__version__} has no operator {name}")
    function = getattr(packet, overload or "default")
    is_on_tensors = torch._C._dispatch_has_kernel(function.name()) and "Tensor" in str(function._schema)
    if not (is_on_tensors or name in _FROM_TORCHSCRIPT or name in _CHECKS):
        raise refusal
    return function


def _to_torch(value: object) -> object:
    """A tensor shares the memory of its array, if PyTorch can use that as it is."""
    if isinstance(value, list | tuple):
        return list(map(_to_torch, value))
    if isinstance(value, Quantized):
        return value.tensor
    if not isinstance(value, np.ndarray):
        return value
    if not value.flags.writeable or min(value.strides, default=0) < 0:
        value = np.array(value, order="C")
    if value.dtype.name.startswith(("bfloat", "float8")):
        return torch.from_numpy(value.view(f"i{value.itemsize}")).view(getattr(torch, value.dtype.name))
    return torch.from_numpy(value)


def _from_torch(value: object) -> object:
    if isinstance(value, list | tuple):
        return list(map(_from_torch, value))
    if not isinstance(value, torch.Tensor):
        return value
    if value.is_quantized:
        return Quantized(value)
    name = str(value.dtype).removeprefix("torch.")
    if name.startswith(("bfloat", "float8")):
        bits = torch.int8 if value.itemsize == 1 else torch.int16
        return value.view(bits).numpy().view(getattr(ml_dtypes, name))
    return value.numpy(force=True)
