"""Ops that threads take part in together: barriers, exchanges between lanes, and reductions."""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.gpu.dialect import gpu, in_kernel
from mlirlab.dialects.gpu.simt.control import run_region
from mlirlab.dialects.gpu.simt.frames import DeviceOp, Frame, Step
from mlirlab.dialects.gpu.simt.memory import GLOBAL, WORKGROUP, address_space
from mlirlab.dialects.gpu.simt.threads import SUBGROUP_SIZE, Threads
from mlirlab.dialects.gpu.simt.values import Held, PerThread, Rows, bare, ranks, spread
from mlirlab.dialects.memref.combiners import combiner, require_combinable
from mlirlab.dialects.tt import Synchronization
from mlirlab.ir import (
    ISOLATED,
    MANY_BLOCKS,
    AnyAttr,
    Array,
    Enum,
    Flag,
    FloatType,
    Int32,
    IntegerType,
    Operand,
    OptionalOperand,
    Region,
    Result,
    ScalarType,
    Type,
    VectorType,
    element_of,
    i1,
    i32,
)
from mlirlab.runtime.interfaces import PartlyDefined, UndefinedCase

_SHARED = "memref<4xi32, #gpu.address_space<workgroup>>"


@gpu.op("barrier")
class Barrier(Synchronization, DeviceOp):
    """Waits for all threads of the block, which then see each other's writes. `memfence` lists the memory it orders.

    Outside a launch, as in a Triton program, there is one thread and nothing to wait for.
    """

    other_syntax = ("memfence $address_spaces attr-dict",)
    example = in_kernel(
        f"""
        memref.store %x, %shared[%tx] : {_SHARED}
        gpu.barrier
        %neighbour = arith.xori %tx, %c1 : index
        %y = memref.load %shared[%neighbour] : {_SHARED}
        """,
        type="i32",
        attributions=f"workgroup(%shared : {_SHARED}) ",
    )
    address_spaces: AnyAttr | None = None

    def step(self) -> Step:
        spaces = [GLOBAL, WORKGROUP]
        if isinstance(self.address_spaces, tuple):
            spaces = [space for space in spaces if address_space(space) in self.address_spaces]

        def barrier(frame: Frame) -> Sequence[Held]:
            frame.threads.require_whole_blocks(self)
            frame.execution.races.barrier(frame.threads, spaces)
            return ()

        return barrier


class Exchange(DeviceOp, PartlyDefined):
    """Each lane gets the value of another lane of its subgroup."""

    value: Operand[ScalarType | VectorType]
    result: Result

    def undefined_cases(self) -> Sequence[UndefinedCase]:
        return [UndefinedCase("a lane reads from one that does not take part", lambda is_missing: is_missing)]

    def fetch(self, frame: Frame, lanes: np.ndarray, is_valid: np.ndarray) -> PerThread:
        """Where there is no such lane, the value is undefined. Its stand-in is the thread's own, as on hardware."""
        threads, values = frame.threads, spread(frame[self.value], len(frame))
        wanted = threads.numbers - threads.lane + lanes
        rows = np.minimum(np.searchsorted(threads.numbers, wanted), len(threads) - 1)
        is_there = is_valid & (threads.numbers[rows] == wanted) & (threads.subgroup[rows] == threads.subgroup)
        fetched = values[np.where(is_there, rows, np.arange(len(threads)))]
        is_missing = ~is_there.reshape(-1, *[1] * (values.ndim - 1))
        (case,) = self.undefined_cases()
        return PerThread(bare(frame.execution.run.undefined.checked(self, case, fetched, is_missing)))


class Permuting(Exchange):
    """Only the first `width` lanes take part."""

    valid: Result

    def infer(self) -> list[Type]:
        return [self.value.type, i1]

    def permute(self, frame: Frame, lanes: np.ndarray, width: np.ndarray) -> Sequence[Held]:
        threads = frame.threads
        if not _is_uniform(width, threads) or (width < 1).any() or (width > SUBGROUP_SIZE).any():
            raise MLIRError(f"the width must be from 1 to {SUBGROUP_SIZE}, and the same in all lanes of a subgroup")
        threads.require_lanes(self, width)
        is_valid = (threads.lane < width) & (lanes >= 0) & (lanes < width)
        return [self.fetch(frame, lanes, is_valid), PerThread(is_valid)]


def _first_rows(threads: Threads) -> Rows:
    """For each thread, the first active one of its subgroup."""
    return np.searchsorted(threads.subgroup, threads.subgroup)


def _is_uniform(numbers: np.ndarray, threads: Threads) -> bool:
    return numbers.ndim == 0 or bool((numbers == numbers[_first_rows(threads)]).all())


_SOURCE_LANES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "xor": np.bitwise_xor,
    "down": np.add,
    "up": np.subtract,
    "idx": lambda lane, offset: np.broadcast_to(offset, lane.shape),
}


@gpu.op("shuffle")
class Shuffle(Permuting):
    """Lane `k` gets the value of lane `k ^ offset`, `k + offset`, `k - offset` or `offset`, and whether that exists."""

    syntax = "$mode $value, $offset, $width attr-dict : type($value)"
    example = in_kernel(
        """
        %offset = arith.constant 2 : i32
        %width = arith.constant 4 : i32
        %y, %valid = gpu.shuffle xor %x, %offset, %width : i32
        """,
        type="i32",
    )
    offset: Operand[IntegerType]
    width: Operand[IntegerType]
    mode: Annotated[str, Enum("xor down up idx", "#gpu<shuffle_mode {}>")]

    def verify(self) -> None:
        self.require_types([self.offset, self.width], [i32, i32], "the offset and the width")

    def step(self) -> Step:
        source_lanes = _SOURCE_LANES[self.mode]

        def shuffle(frame: Frame) -> Sequence[Held]:
            lanes = source_lanes(frame.threads.lane, bare(frame[self.offset]))
            return self.permute(frame, lanes, bare(frame[self.width]))

        return shuffle


@gpu.op("rotate")
class Rotate(Permuting):
    """Lane `k` gets the value of lane `(k + offset) mod width`, and whether `k` is below the width."""

    syntax = "$value, $offset, $width attr-dict : type($value)"
    example = in_kernel("%y, %valid = gpu.rotate %x, 1, 4 : i32", type="i32")
    offset: Int32
    width: Int32

    def verify(self) -> None:
        self.require(_is_power_of_two(self.width), "the width must be a power of two")
        self.require(0 <= self.offset < self.width, f"the offset must be from 0 to {self.width - 1}")

    def step(self) -> Step:
        return lambda frame: self.permute(frame, (frame.threads.lane + self.offset) % self.width, np.array(self.width))


@gpu.op("subgroup_broadcast")
class SubgroupBroadcast(Exchange):
    """Each lane gets the value of one lane of its subgroup: the first that is active, or the one given."""

    syntax = "$value, $broadcast_type {? $lane ?} attr-dict : type($result)"
    example = in_kernel(
        "%lane = arith.constant 2 : i32\n%y = gpu.subgroup_broadcast %x, specific_lane %lane : i32", type="i32"
    )
    lane: OptionalOperand[IntegerType]
    broadcast_type: Annotated[str, Enum("first_active_lane specific_lane", "#gpu<broadcast {}>")]

    def infer(self) -> Type:
        return self.value.type

    def verify(self) -> None:
        names_lane = self.broadcast_type == "specific_lane"
        self.require((self.lane is not None) == names_lane, "it takes a lane just if it is specific_lane")

    def step(self) -> Step:
        def broadcast(frame: Frame) -> Sequence[Held]:
            threads = frame.threads
            lanes = bare(frame[self.lane]) if self.lane else threads.lane[_first_rows(threads)]
            if not _is_uniform(lanes, threads):
                raise MLIRError("all lanes of a subgroup must name the same lane")
            return [self.fetch(frame, lanes, (lanes >= 0) & (lanes < SUBGROUP_SIZE))]

        return broadcast


def _is_power_of_two(number: int) -> bool:
    return number > 0 and number.bit_count() == 1


_INTEGER_KINDS = {"add": "addi", "mul": "muli", "and": "andi", "or": "ori", "xor": "xori"}
_INTEGER_KINDS |= {"minui": "minu", "minsi": "mins", "maxui": "maxu", "maxsi": "maxs"}
_FLOAT_KINDS = {"add": "addf", "mul": "mulf"}
_OPERATIONS = Enum(
    "add mul minui minsi minnumf maxui maxsi maxnumf and or xor minimumf maximumf", "#gpu<all_reduce_op {}>"
)


class Reducing(DeviceOp):
    """Hardware may combine the values in any order. Here it is a balanced tree over the threads that are active."""

    value: Operand[ScalarType | VectorType]
    result: Result
    op: Annotated[str, _OPERATIONS] | None = None
    uniform: Flag = False

    def infer(self) -> Type:
        return self.value.type

    @property
    def kind(self) -> str:
        """As `memref.atomic_rmw` names it."""
        kinds = _INTEGER_KINDS | (_FLOAT_KINDS if isinstance(element_of(self.value.type), FloatType) else {})
        return kinds.get(self.op or "", self.op or "")

    def combining(self) -> Callable[[Frame, Array, Array], Array]:
        combine = combiner(self.kind, self.value.type)
        return lambda frame, first, second: combine(first, second)

    def reduce(self, frame: Frame, teams: np.ndarray) -> Sequence[Held]:
        """Over the threads that have the same number in `teams`."""
        combine, values = self.combining(), spread(frame[self.value], len(frame)).copy()
        order = np.argsort(teams, kind="stable")
        places, sizes = ranks(teams)[order], np.bincount(teams)[teams[order]]
        distance = 1
        while distance < sizes.max():
            takers = np.flatnonzero((places % (2 * distance) == 0) & (places + distance < sizes))
            rows, partners = order[takers], order[takers + distance]
            values[rows] = combine(frame.only(rows), values[rows], values[partners])
            distance *= 2
        values[order] = values[order[np.arange(len(frame)) - places]]
        return [PerThread(values)]


@gpu.op("yield")
class Yield(Yielding):
    """Gives the combination of two values in a `gpu.all_reduce`."""

    example = in_kernel(
        """
        %y = gpu.all_reduce %x uniform {
        ^bb0(%a: i32, %b: i32):
          %product = arith.muli %a, %b : i32
          gpu.yield %product : i32
        } : (i32) -> i32
        """,
        type="i32",
    )


@gpu.op("all_reduce", ISOLATED | MANY_BLOCKS)
class AllReduce(Reducing):
    """Combines a value over the threads of a block, by a named operation or by its region. It is no barrier."""

    syntax = "{? $op ?} $value {? uniform$uniform ?} $body attr-dict : functional-type"
    example = in_kernel("%y = gpu.all_reduce add %x uniform {} : (i32) -> i32", type="i32")
    terminator = Yield
    body: Region

    def complete(self) -> None:
        if self.op and len(self.body.blocks) == 1 and not (self.body.args or self.body.entry.first):
            self.body.blocks.clear()  # `{}` reads as a block with nothing in it

    def verify(self) -> None:
        self.require(bool(self.op) != bool(self.body.blocks), "it needs either an operation, such as add, or a region")
        if self.op:
            require_combinable(self, self.kind, self.value.type)
        else:
            self.require_types(self.body.args, [self.value.type] * 2, "the arguments of the region")
            require_yields(self.body, [self.value.type])

    def combining(self) -> Callable[[Frame, Array, Array], Array]:
        if self.op:
            return super().combining()
        return lambda frame, first, second: bare(*run_region(frame, self.body, [PerThread(first), PerThread(second)]))

    def step(self) -> Step:
        def all_reduce(frame: Frame) -> Sequence[Held]:
            if self.uniform:
                frame.threads.require_whole_blocks(self)
            return self.reduce(frame, frame.threads.slot)

        return all_reduce


@gpu.op("subgroup_reduce")
class SubgroupReduce(Reducing):
    """Combines a value over the lanes of a subgroup, or over each cluster of `size` lanes that lie `stride` apart."""

    syntax = (
        "$op $value {? uniform$uniform ?} {? cluster(size = $cluster_size{? , stride = $cluster_stride ?}) ?} "
        "attr-dict : functional-type"
    )
    example = in_kernel("%y = gpu.subgroup_reduce add %x cluster(size = 2, stride = 2) : (i32) -> i32", type="i32")
    cluster_size: Int32 | None = None
    cluster_stride: Int32 = 1

    def verify(self) -> None:
        self.require(self.op, "it needs an operation, such as add")
        require_combinable(self, self.kind, self.value.type)
        self.require(self.cluster_size is not None or self.cluster_stride == 1, "a stride needs a cluster size")
        for number in (self.cluster_size, self.cluster_stride):
            self.require(
                number is None or _is_power_of_two(number), "a cluster's size and stride must be powers of two"
            )

    def step(self) -> Step:
        size, stride = self.cluster_size or SUBGROUP_SIZE, self.cluster_stride
        self.require(size * stride <= SUBGROUP_SIZE, f"such a cluster does not fit in {SUBGROUP_SIZE} lanes")

        def subgroup_reduce(frame: Frame) -> Sequence[Held]:
            threads = frame.threads
            if self.uniform:
                threads.require_lanes(self)
            first_of_cluster = threads.lane & ~((size - 1) * stride)
            return self.reduce(frame, threads.subgroup * SUBGROUP_SIZE + first_of_cluster)

        return subgroup_reduce
