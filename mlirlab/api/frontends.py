"""From a Python function to a `Module`. Only the shapes and dtypes of the examples matter."""

from collections.abc import Callable

from mlirlab.api.module import Module


def from_numpy(function: Callable[..., object], *examples: object) -> Module:
    """Trace a function of NumPy arrays, or of lists and dicts of them, into StableHLO. It becomes `@main`."""
    from mlirlab.frontends.tracing import trace_function

    return Module(trace_function(function, examples))


def from_jax(function: Callable[..., object], *examples: object) -> Module:
    """The StableHLO that `jax.jit` makes of a function. It becomes `@main`."""
    from mlirlab.frontends.exporters import export_jax

    return Module(export_jax(function, examples))


def from_torch(model: Callable[..., object], *examples: object, dialect: str = "linalg") -> Module:
    """What torch-mlir makes of a model or a function, as `@main`: "linalg", "torch", "tosa" or "stablehlo"."""
    from mlirlab.frontends.exporters import export_torch

    return Module(export_torch(model, examples, dialect))


def from_triton(kernel: object, /, *args: object, **constexprs: object) -> Module:
    """The Triton IR of a `@triton.jit` function, which keeps its name. An array stands for a pointer.

    With `num_warps=` or `num_stages=`, Triton goes on to its GPU dialect, in which tensors have layouts.
    """
    from mlirlab.frontends.exporters import export_triton

    return Module(export_triton(kernel, args, constexprs))
