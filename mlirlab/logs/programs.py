"""The IR of one snapshot after another, at the cost of what differs between them."""

from contextlib import suppress

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.logs.assemble import Assembler
from mlirlab.logs.incremental import IncrementalModule
from mlirlab.logs.snapshot import Snapshot


class Programs:
    def __init__(self, assembler: Assembler) -> None:
        self._assembler = assembler
        self._incremental = IncrementalModule(self._assembler)

    def move_to(self, snapshot: Snapshot) -> bool:
        """Whether its program differs from that of the snapshot before which this was last called."""
        root = snapshot.placement.root
        return snapshot.truncated or root is None or self._incremental.move_to(root)

    def current(self, snapshot: Snapshot) -> ModuleOp:
        """After `move_to`, and good until the next."""
        root = snapshot.placement.root
        if root and root.role == "module" and not (root.is_stand_in or snapshot.truncated or snapshot.traced_ir):
            with suppress(MLIRError):  # it takes the dumps as they stand to tell what is wrong, and where
                return self._incremental.module()
        return self.lasting(snapshot)

    def error(self, snapshot: Snapshot) -> MLIRError | None:
        """Moves to the snapshot, and gives its `error`."""
        self.move_to(snapshot)
        try:
            self.current(snapshot)
        except MLIRError as error:
            return error
        return None

    def lasting(self, snapshot: Snapshot) -> ModuleOp:
        """A module that nothing changes later. Raises MLIRError if it does not parse or verify."""
        return snapshot.require_ir(self._assembler)

    def as_printed(self, snapshot: Snapshot) -> ModuleOp:
        """As `lasting`, but its ops have the lines of the dump even where mlirlab's own passes made them."""
        root = snapshot.placement.root
        return self._assembler.module(root) if root and snapshot.traced_ir else self.lasting(snapshot)
