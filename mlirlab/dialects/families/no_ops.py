"""Reshapes, conversions, transposes and broadcasts, which may turn out to change nothing."""

from collections.abc import Sequence

from mlirlab.ir import Foldable, KnownValues, Value


class NoOpIfTypeStays(Foldable):
    """Its result is its first operand if the two have one static type, and no dimension moves."""

    def dimension_order(self) -> Sequence[int]:
        """For an op that can move dimensions: its list of them."""
        return ()

    def fold(self, splat_of: KnownValues) -> Value | None:
        source, order = self.operands[0], list(self.dimension_order())
        keeps_type = source.type == self.result.type and source.type.is_static
        return source if keeps_type and order == sorted(order) else None
