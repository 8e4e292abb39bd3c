"""What the ops of Triton's dialect share.

Every evaluator here also takes values with one more axis in front, which holds many programs (see batch.py). So
they count axes from the end, and never assume that a scalar is one number.
"""

from textwrap import dedent, indent

import numpy as np

from mlirlab.ir import DEVICE_CODE, Array, Dialect, Op, Type, shape_of

tt = Dialect("tt", traits=DEVICE_CODE)
tt.not_modelled("elementwise_inline_asm atomic_poll reinterpret_tensor_descriptor")

CONVERSION = "attr-dict : type($source) -> type($result)"
FUNCTIONAL = "$source attr-dict : functional-type"  # the form of most ops until 2024


class TakesBatches(Op):
    """An op of a dialect built on this one, whose evaluator takes such values too."""


def lifted(scalar: Array | int, rank: int) -> np.ndarray:
    """A scalar, ready to broadcast against a tensor of this rank."""
    return np.asarray(scalar)[(..., *[None] * rank)]


def batch_of(value: Array, type: Type) -> tuple[int, ...]:
    """The axes that a value has in front of those of its type."""
    return value.shape[: value.ndim - len(shape_of(type))]


def kernel_example(body: str, parameters: str = "%x: !tt.ptr<f32>") -> str:
    return f"tt.func @main({parameters}) {{\n{indent(dedent(body).strip(), '  ')}\n  tt.return\n}}"
