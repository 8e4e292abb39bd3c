"""Resources, timepoints, bindings and files, and what each is at run time."""

from dataclasses import dataclass

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.hal.buffers import BufferType
from mlirlab.dialects.stream.dialect import stream
from mlirlab.ir import Type
from mlirlab.ir.registry import PartReader
from mlirlab.runtime.arguments import to_runtime
from mlirlab.runtime.run import Run

_LIFETIMES = ("*", "external", "staging", "transient", "variable", "constant")


@dataclass(frozen=True, repr=False)
class ResourceType(Type):
    """Bytes on a device. At run time it is a `MemRef` of bytes; see memory.py."""

    noun = "a resource"
    lifetime: str

    def __str__(self) -> str:
        return f"!stream.resource<{self.lifetime}>"


@dataclass(frozen=True, repr=False)
class TimepointType(Type):
    """When some work will be done. Ops run in the order of the text, so it always is, and the value is None."""

    noun = "a timepoint"

    def __str__(self) -> str:
        return "!stream.timepoint"


@dataclass(frozen=True, repr=False)
class BindingType(Type):
    """The part of a resource that a kernel is given, as an array of bytes. Python passes any array."""

    noun = "a binding"

    def __str__(self) -> str:
        return "!stream.binding"


@stream.type("resource")
def _read_resource(body: str | None, parts: PartReader) -> Type:
    lifetime = (body or "").strip()
    if lifetime not in _LIFETIMES:
        raise MLIRError(f"expected one of {', '.join(_LIFETIMES)} as a resource's lifetime, found '{lifetime}'")
    return ResourceType(lifetime)


stream.type("timepoint")(lambda body, parts: TimepointType())
stream.type("binding")(lambda body, parts: BindingType())
to_runtime.register(TimepointType, lambda type, value, run: None)


@to_runtime.register
def _binding(type: BindingType, value: object, run: Run) -> np.ndarray:
    return np.asarray(to_runtime(BufferType(), value, run)).reshape(-1).view(np.uint8)
