"""The FLOPs and bytes of a whole call, op by op."""

from dataclasses import dataclass, field

from mlirlab.ir import Op


@dataclass
class Share:
    runs: int = 0
    flops: int = 0
    bytes: int = 0


@dataclass
class Tally:
    shares: dict[Op, Share] = field(default_factory=dict)
    uncounted: dict[Op, None] = field(default_factory=dict)  # ops whose FLOPs have no rule

    def add(self, op: Op, runs: int, flops: int | None, bytes: int) -> None:
        if flops is None and runs:
            self.uncounted[op] = None
        if flops or bytes:
            share = self.shares.setdefault(op, Share())
            share.runs += runs
            share.flops += flops or 0
            share.bytes += bytes

    @property
    def flops(self) -> int:
        return sum(share.flops for share in self.shares.values())

    @property
    def bytes(self) -> int:
        return sum(share.bytes for share in self.shares.values())
