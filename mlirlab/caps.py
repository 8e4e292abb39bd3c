"""Caps that keep a bad input from taking the kernel down. Assign to `mlirlab.limits.NAME` to change one."""

from dataclasses import dataclass

from mlirlab.diagnostics import Location, MLIRError


@dataclass(slots=True)
class Limits:
    text_bytes: int = 512 * 2**20
    nesting: int = 64
    call_depth: int = 3000
    tensor_bytes: int = 512 * 2**20
    rewrites_per_op: int = 200
    record_steps: int = 100_000
    record_bytes: int = 256 * 2**20
    layout_seconds: int = 20

    def exceeded(self, name: str, what: str, location: Location | None = None) -> MLIRError:
        return MLIRError(
            f"{what}, over the limit {name} = {getattr(self, name):,}",
            location,
            hint=f"assign to mlirlab.limits.{name} to raise it",
        )


limits = Limits()
