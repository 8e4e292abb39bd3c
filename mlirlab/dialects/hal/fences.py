"""What a synchronous function needs to call its asynchronous twin. Here all work is done at once, so nothing waits."""

from dataclasses import dataclass

import numpy as np

from mlirlab.dialects.hal.dialect import hal
from mlirlab.ir import (
    ALLOCATES,
    READS,
    WRITES,
    AnyAttr,
    Evaluator,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Operands,
    Result,
    Type,
)
from mlirlab.runtime.arguments import to_runtime
from mlirlab.runtime.random_inputs import random_value

_FLAGS = "{? flags($flags) ?}"


@dataclass(frozen=True, repr=False)
class FenceType(Type):
    """Python passes None for one."""

    noun = "a fence"

    def __str__(self) -> str:
        return "!hal.fence"


hal.type("fence")(lambda body, attributes: FenceType())
to_runtime.register(FenceType, lambda type, value, run: None)
random_value.register(FenceType, lambda type, rng: None)


class _Synchronizing(Op):
    example = """
        %c0 = arith.constant 0 : index
        %forever = arith.constant -1 : i32
        %device = hal.devices.get %c0 : !hal.device
        %fence = hal.fence.create device(%device : !hal.device) flags("None") : !hal.fence
        hal.fence.signal<%fence : !hal.fence>
        %status = hal.fence.await until([%fence]) timeout_millis(%forever) flags("None") : i32
    """

    def semantics(self) -> Evaluator:
        return lambda *operands: None


@hal.op("devices.get", READS)
class DevicesGet(_Synchronizing):
    """One of the machine's devices."""

    syntax = "$position : type($result) attr-dict"
    position: Operand[IndexType]
    result: Result


@hal.op("fence.create", ALLOCATES)
class FenceCreate(_Synchronizing):
    """A fence, which a device signals when some work is done."""

    syntax = f"device($device : type($device)) {_FLAGS} : type($result) attr-dict-with-keyword"
    device: Operand
    flags: AnyAttr | None = None
    result: Result[FenceType]


@hal.op("fence.signal", WRITES)
class FenceSignal(_Synchronizing):
    """Signals a fence."""

    syntax = "<$fence : type($fence)> attr-dict-with-keyword"
    fence: Operand[FenceType]


@hal.op("fence.await", WRITES)
class FenceAwait(_Synchronizing):
    """Waits for fences, and gives the status 0."""

    syntax = f"until([$fences]) timeout_millis($timeout) {_FLAGS} : type($result) attr-dict-with-keyword"
    timeout: Operand[IntegerType]
    fences: Operands[FenceType]
    flags: AnyAttr | None = None
    result: Result[IntegerType]

    def semantics(self) -> Evaluator:
        status = np.zeros((), self.result.type.dtype)[()]
        return lambda timeout, fences: status
