"""Runs many iterations of a loop that is made of branches at once, as a GPU runs the threads of a warp.

The counter becomes an array with a *lane* for each iteration, and the blocks run once for them all. A loop inside gets
an axis of its own, to the left; the lanes of a vector stay on the last axis. After lowering, nothing in the text shows
that iterations are independent, so we just try. If two lanes take different branches, or one touches what another
writes, or anything fails, all writes are undone and that loop runs one iteration at a time.
"""

from mlirlab.dialects.families.lockstep.lanes import Lanes, NotInLockstep, RunsInLockstep
from mlirlab.dialects.families.lockstep.running import lockstep_runner
