"""The few ops of AMD's LLVM dialect with which Triton schedules a kernel's instructions. The rest stay opaque."""

from mlirlab.dialects import ub
from mlirlab.dialects.tt import Synchronization
from mlirlab.dialects.ttg.barriers import BitMask
from mlirlab.ir import DEVICE_CODE, Dialect, Int32

rocdl = Dialect("rocdl", traits=DEVICE_CODE)


@rocdl.op("s.barrier")
class Barrier(Synchronization):
    """Waits for all the threads of a program."""

    example = "rocdl.s.barrier"


@rocdl.op("s.setprio")
class SetPriority(Synchronization):
    """Tells the hardware how much to favour these threads."""

    syntax = "$priority attr-dict"
    example = "rocdl.s.setprio 1"
    priority: Int32


@rocdl.op("sched.barrier")
class SchedulingBarrier(Synchronization):
    """Lets the compiler move only these kinds of instruction past it."""

    syntax = "$mask attr-dict"
    example = "rocdl.sched.barrier none"
    mask: BitMask


@rocdl.op("sched.group.barrier")
class SchedulingGroupBarrier(Synchronization):
    """Asks the compiler to place `size` instructions of these kinds here."""

    syntax = "$mask, $size, $groupId attr-dict"
    example = "rocdl.sched.group.barrier salu, 3, 0"
    mask: BitMask
    size: Int32
    groupId: Int32


@rocdl.op("workitem.id.x")
class ThreadId(ub.Poison):
    """The thread's number. A program runs here as a whole, so it is undefined: it may pick a barrier, but no result."""

    syntax = "attr-dict : type($result)"
    example = "%thread = rocdl.workitem.id.x : i32"
