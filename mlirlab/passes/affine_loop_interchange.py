"""Reorders perfectly nested affine loops."""

from collections.abc import Sequence

from mlirlab.analysis.polyhedral.bands import BandBounds, bands_in
from mlirlab.analysis.polyhedral.legality import carried_values, interchanging
from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects import affine
from mlirlab.ir import Op
from mlirlab.ir.types import is_permutation
from mlirlab.passes.common.bands import Header, rebuild_band
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import Decline, Journal


@compiler_pass("affine-loop-interchange")
def interchange_loops(root: Op, journal: Journal, order: tuple[int, ...] = (1, 0)) -> None:
    """Reorders the outer loops of each perfect nest of `affine.for`, unless that would reverse a dependence.

    The new loop `i` is the old loop `order[i]`: `order=0,2,1` turns `i, j, k` into `i, k, j`. Triangular bounds are
    rewritten to suit.
    """
    if not order or not is_permutation(order, len(order)):
        message = f"affine-loop-interchange: order must name each loop once, counting from 0, but is {list(order)}"
        raise MLIRError(message, hint="for example, affine-loop-interchange{order=0,2,1}")
    for band in bands_in(root):
        try:
            if len(band) < len(order):
                raise Decline(
                    f"it starts a perfect nest of {plural(len(band), 'loop')}, but the order names {len(order)}"
                )
            _interchange(band[: len(order)], order, journal)
        except Decline as reason:
            journal.remark(band[0], str(reason))


def _interchange(band: Sequence[affine.For], order: Sequence[int], journal: Journal) -> None:
    if reason := carried_values(band) or interchanging(band, order).obstacle():
        raise Decline(reason)
    bounds = BandBounds(band)
    ranges = bounds.in_order(order)
    journal.match(band[0], "interchange", "No dependence is reversed, so the loops may nest in the new order.")
    headers = [Header(band[old].induction_variable, limits, band[old].step) for old, limits in zip(order, ranges)]
    rebuild_band(bounds, headers)
