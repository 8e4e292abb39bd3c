"""Ops that order work. Here all is done in the order of the text, so none waits, and a missing wait is not noticed."""

from mlirlab.dialects.stream.dialect import EXTRAS, ON, Placed, stream
from mlirlab.dialects.stream.examples import example
from mlirlab.dialects.stream.syntax import require_sizes
from mlirlab.dialects.stream.types import ResourceType, TimepointType
from mlirlab.ir import (
    NEVER_FOLDED,
    PURE,
    WRITES,
    Evaluator,
    Flag,
    IndexType,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    Type,
)

_WAITING = example("""
    %now = stream.timepoint.immediate => !stream.timepoint
    %same, %ready = stream.timepoint.barrier %in : !external{%size} => !stream.timepoint
    %both = stream.timepoint.join max(%now, %ready) => !stream.timepoint
    %out = stream.timepoint.await %both => %same : !external{%size}
""")
_FENCING = example("""
    %same, %ready = stream.timepoint.barrier %in : !external{%size} => !stream.timepoint
    %fence = stream.timepoint.export %ready => (!hal.fence)
    %again = stream.timepoint.import %fence : (!hal.fence) => !stream.timepoint
    %nobody = util.null : !hal.fence
    stream.timepoint.chain_external %again => (%nobody : !hal.fence)
    %out = stream.timepoint.await %again => %same : !external{%size}
""")


class _Timing(Op):
    traits = PURE | NEVER_FOLDED
    example = _WAITING
    result: Result[TimepointType]

    def semantics(self) -> Evaluator:
        return lambda *operands: None


@stream.op("timepoint.immediate")
class TimepointImmediate(_Timing):
    """A time that has already come."""

    syntax = "attr-dict => type($result)"


@stream.op("timepoint.join")
class TimepointJoin(_Timing):
    """The latest of some times."""

    syntax = f"max($timepoints) => type($result) {EXTRAS}"
    timepoints: Operands[TimepointType]


@stream.op("timepoint.import")
class TimepointImport(_Timing, Placed):
    """The time at which the caller's fences are signalled."""

    syntax = f"{ON} $fences : (type($fences)) => type($result) {EXTRAS}"
    example = _FENCING
    fences: Operands


@stream.op("timepoint.export", PURE | NEVER_FOLDED)
class TimepointExport(Placed):
    """Fences that are signalled at a time."""

    syntax = f"{ON} $await_timepoint => (type($fences)) {EXTRAS}"
    example = _FENCING
    await_timepoint: Operand[TimepointType]
    fences: Results

    def semantics(self) -> Evaluator:
        return lambda timepoint: [None] * len(self.results)


@stream.op("timepoint.chain_external", WRITES)
class TimepointChainExternal(Placed):
    """Has the caller's fences signalled at a time."""

    syntax = f"{ON} $await_timepoint => ($fences : type($fences)) {EXTRAS}"
    example = _FENCING
    await_timepoint: Operand[TimepointType]
    fences: Operands

    def semantics(self) -> Evaluator:
        return lambda timepoint, fences: None


@stream.op("timepoint.barrier", PURE | NEVER_FOLDED)
class TimepointBarrier(Placed):
    """A resource, and the time at which it is ready."""

    syntax = f"{ON} $resource : Sized($resource, $size) => Timepoint() {EXTRAS}"
    example = _WAITING
    resource: Operand[ResourceType]
    size: Operand[IndexType]
    result: Result[ResourceType]
    result_timepoint: Result[TimepointType]

    def infer(self) -> list[Type]:
        return [self.resource.type, TimepointType()]

    def semantics(self) -> Evaluator:
        return lambda resource, size: (resource, None)


@stream.op("timepoint.await", PURE | NEVER_FOLDED)
class TimepointAwait(Placed):
    """The same resources, once a time has come."""

    syntax = f"{ON} {{? sync $sync ?}} $await_timepoint => SizedList($resources, $sizes) {EXTRAS}"
    example = _WAITING
    resources: Operands[ResourceType]
    sizes: Operands[IndexType]
    await_timepoint: Operand[TimepointType]
    sync: Flag = False
    outputs: Results[ResourceType]

    def infer(self) -> list[Type]:
        return [resource.type for resource in self.resources]

    def verify(self) -> None:
        require_sizes(self, self.resources, self.sizes)

    def semantics(self) -> Evaluator:
        return lambda resources, sizes, timepoint: resources
