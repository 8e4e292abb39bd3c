"""The IR that a check runs for each snapshot, with stand-ins for the constants that the log left out."""

from contextlib import suppress

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.logs.assemble import Assembler
from mlirlab.logs.incremental import IncrementalModule
from mlirlab.logs.log import Log
from mlirlab.logs.snapshot import Snapshot
from mlirlab.logs.stand_ins import StandIns


class Programs:
    def __init__(self, log: Log, seed: int) -> None:
        self.stand_ins = StandIns(log, seed)
        self._assembler = Assembler([snapshot.dump for snapshot in log], log.pool, self.stand_ins.put_in)
        self._incremental = IncrementalModule(self._assembler)

    def move_to(self, snapshot: Snapshot) -> bool:
        """Whether its program differs from that of the snapshot before which this was last called."""
        root = snapshot.placement.root
        return snapshot.truncated or root is None or self._incremental.move_to(root)

    def current(self, snapshot: Snapshot) -> ModuleOp:
        """After `move_to`, and good until the next. It costs only what has changed."""
        root = snapshot.placement.root
        if root and root.role == "module" and not (root.is_stand_in or snapshot.truncated or snapshot.traced_ir):
            with suppress(MLIRError):  # it takes the dumps as they stand to tell what is wrong, and where
                return self._incremental.module()
        return self.lasting(snapshot)

    def lasting(self, snapshot: Snapshot) -> ModuleOp:
        """A module that nothing changes later. Raises MLIRError if it does not parse or verify."""
        return snapshot.require_ir(self._assembler)
