"""How a structured op's body combines terms into its outputs, and so whether their order matters."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mlirlab.ir import Op, monoid_of
from mlirlab.runtime.fast_paths import combiner_of, match_contraction

if TYPE_CHECKING:
    from mlirlab.dialects.linalg.structured import Structured


def combiners(op: Structured) -> list[Op | None]:
    """For each output, the one op that combines it with a term, or None."""
    return list(map(combiner_of, op.body.args[len(op.inputs) :], op.body.yielded))


def is_exactly_associative(op: Structured) -> bool:
    """True of a maximum or an integer sum, but not of a float sum, which rounds at each step."""
    return all(monoid and not monoid.rounds for monoid in map(monoid_of, combiners(op)))


def is_sum_of_products(op: Structured) -> bool:
    """A matmul or a convolution promises no order of additions: untiled, it runs through BLAS."""
    return all(combiners(op)) and match_contraction(op.body, len(op.inputs)) is not None
