"""The types of Triton's GPU dialect, and what its examples share."""

import re
from dataclasses import dataclass

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.tt.types import ShortType
from mlirlab.ir import DEVICE_CODE, Attribute, Dialect, Op, ScalarType, TensorType, Type, Value
from mlirlab.ir.attributes import attribute_text
from mlirlab.ir.registry import PartReader

ttg = Dialect("ttg", also=["triton_gpu"], traits=DEVICE_CODE)

_MEMDESC = re.compile(
    r"(?P<block>[^#]+?)(?:,\s*(?P<layout>#.*?))?(?P<mutable>,\s*mutable)?(?:,\s*(?P<whole>\d+(?:x\d+)*))?", re.DOTALL
)


@dataclass(frozen=True, repr=False)
class MemDescType(Type):
    """A view of shared memory. Its layout says where each element lies, which changes no result."""

    noun = "a memory descriptor"
    block: TensorType
    layout: tuple[Attribute, ...] = ()  # the encoding and the memory space
    is_mutable: bool = False
    whole_shape: str | None = None  # of the allocation that it is a slice of

    def __str__(self) -> str:
        parts = [str(self.block).removeprefix("tensor<").removesuffix(">"), *map(attribute_text, self.layout)]
        if self.is_mutable:
            parts.append("mutable")
        if self.whole_shape:
            parts.append(self.whole_shape)
        return f"!ttg.memdesc<{', '.join(parts)}>"


@ttg.type("memdesc", spellings=["triton_gpu.memdesc", "tt.memdesc"])
def _read_memdesc(body: str | None, parts: PartReader) -> Type:
    found = _MEMDESC.fullmatch((body or "").strip())
    if not found:
        raise MLIRError("!ttg.memdesc needs a shape and a layout, as in !ttg.memdesc<16x16xf32, #shared, #smem>")
    block, layout = parts.type(f"tensor<{found['block']}>"), parts.attribute(f"[{found['layout'] or ''}]")
    assert isinstance(block, TensorType) and isinstance(layout, tuple)
    if not (block.size > 0 and isinstance(block.element, ScalarType)):
        raise MLIRError(f"shared memory holds numbers, in a static shape, but this is {block}")
    return MemDescType(block, layout, bool(found["mutable"]), found["whole"])


@dataclass(frozen=True, repr=False)
class TokenType(ScalarType):
    """At run time it is the number of a group of asynchronous copies."""

    noun = "a token"
    width = 64

    def __str__(self) -> str:
        return "!ttg.async.token"

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.int64)


TOKEN = TokenType()


@ttg.type("async.token", spellings=["triton_gpu.async.token"])
def _read_token(body: str | None, parts: PartReader) -> Type:
    return TOKEN


class ShortMemDescType(ShortType):
    name = "!ttg.memdesc"
    is_printed_short = False  # Triton reads the whole name everywhere, and the short form only in some ops


def block_of(value: Value) -> TensorType:
    """The shape and the elements of a tensor or a memory descriptor."""
    block = value.type.block if isinstance(value.type, MemDescType) else value.type_as(TensorType)
    return TensorType(block.shape, block.element)


def require_same_block(op: Op, first: TensorType, second: TensorType) -> None:
    is_same = (first.shape, first.element) == (second.shape, second.element)
    op.require(is_same, f"it moves {first} to or from {second}, but the two must be alike")


def require_mutable(op: Op, destination: Value[MemDescType]) -> None:
    op.require(destination.type.is_mutable, f"it writes to {destination}, whose type does not say mutable")


def shared(block: str) -> str:
    """The type of a mutable descriptor, for the examples."""
    order = list(reversed(range(block.count("x"))))
    layout = f"#ttg.swizzled_shared<{{vec = 1, perPhase = 1, maxPhase = 1, order = {order}}}>"
    return f"!ttg.memdesc<{block}, {layout}, #ttg.shared_memory, mutable>"
