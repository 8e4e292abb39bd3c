"""The functions that machine code may call without defining them. The notebook itself does those that print."""

import sys
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from mlirlab.caps import require_array
from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.dialects import llvm
from mlirlab.dialects.families.libm import math_function
from mlirlab.dialects.func import runner_utils
from mlirlab.dialects.llvm.descriptors import Descriptor, descriptor_type
from mlirlab.dialects.llvm.encoding import decoder
from mlirlab.dialects.llvm.layout import size_of
from mlirlab.dialects.llvm.types import ptr
from mlirlab.ir import FunctionType, f32, f64, i32, i64
from mlirlab.native.harness import SHARE_OUT
from mlirlab.native.process import Process
from mlirlab.native.translation import only_declared
from mlirlab.passes.to_llvm.from_cf import ASSERT_MESSAGE
from mlirlab.runtime.memory import MemRef

_LINKED = {"malloc", "calloc", "realloc", "aligned_alloc", "free", "memcpy", "memmove", "memset", "abort", SHARE_OUT}
_ENDS_OF_TEXT = {"puts": "\n", "printString": ""}


def is_callback(name: str, function: llvm.Func) -> bool:
    """False if the linker finds it. One that is neither is an error."""
    signature = function.function_type
    if name in _LINKED or math_function(name, signature):
        return False
    is_plain = set(signature.inputs) <= {i32, i64, f32, f64} and runner_utils.library_function(name, signature)
    is_on_text = name in _ENDS_OF_TEXT and signature.inputs == (ptr,)
    if is_plain or is_on_text or (runner_utils.printed_memref_type(name) and signature.inputs == (i64, ptr)):
        return True
    raise only_declared(function)


def copied_memref(process: Process, descriptor: Descriptor, dtype: np.dtype) -> MemRef:
    """What a descriptor of the worker's points at, up to its highest element."""
    _, aligned, offset, sizes, strides = descriptor
    require_array(tuple(map(int, sizes)), dtype.itemsize)
    if min(sizes, default=1) <= 0:
        return MemRef.allocate(sizes, dtype)
    reach = [(int(size) - 1) * int(stride) for size, stride in zip(sizes, strides)]
    below, above = -sum(step for step in reach if step < 0), sum(step for step in reach if step > 0)
    below = max(below, int(offset))  # so that it keeps its offset, which is printed
    data = process.read(aligned + (int(offset) - below) * dtype.itemsize, (below + above + 1) * dtype.itemsize)
    return MemRef(data.view(dtype.base).reshape(-1, *dtype.shape), below, sizes, strides)


class Callbacks:
    """`texts` has the global at each address that holds a string."""

    def __init__(self, process: Process, functions: dict[str, llvm.Func], texts: dict[int, llvm.Global]) -> None:
        self.process, self.functions, self.texts = process, functions, texts

    def __call__(self, name: str, arguments: Sequence[float]) -> object:
        if name in _ENDS_OF_TEXT:
            sys.stdout.write(self._text_at(int(arguments[0] or 0)) + _ENDS_OF_TEXT[name])
            return 0
        signature = self.functions[name].function_type
        values = [type.dtype.type(number) for type, number in zip(signature.inputs, arguments)]
        if type := runner_utils.printed_memref_type(name):
            signature, struct = FunctionType((type,), ()), descriptor_type(int(arguments[0]))
            members = decoder(struct)(self.process.read(int(arguments[1]), size_of(struct)))
            values = [copied_memref(self.process, Descriptor(*cast(Descriptor, members)), type.dtype)]
        function = cast(Callable[..., Sequence[np.generic]], runner_utils.library_function(name, signature))
        return next((result.item() for result in function(*values)), None)

    def _text_at(self, address: int) -> str:
        if address not in self.texts:
            raise CannotRun("machine code can print only a string that is a whole global")
        text = str(self.texts[address].value).partition("\0")[0]
        if self.texts[address].sym_name.startswith(ASSERT_MESSAGE):
            raise MLIRError(f"cf.assert: {text}", self.texts[address].location)
        return text
