"""How the iterations of a structured op depend on one another, and so whether they may run in another order."""

from typing import Any

from mlirlab.analysis.aliasing import may_alias, may_repeat_elements
from mlirlab.dialects import linalg
from mlirlab.ir import WRITES, MemRefType, Op, Value
from mlirlab.runtime.fast_paths import combiner_of, match_contraction


def is_elementwise(op: Op) -> bool:
    """Whether it is a structured op in which each iteration writes its own element of every result."""
    return isinstance(op, linalg.Structured) and all(map.is_permutation for map in op.output_maps)


def combiners(op: linalg.Structured) -> list[Any]:
    """For each output, the one op that combines it with a term, or None."""
    return list(map(combiner_of, op.body.args[len(op.inputs) :], op.body.yielded))


def is_exactly_associative(op: linalg.Structured) -> bool:
    """True of a maximum or an integer sum, but not of a float sum, which rounds at each step."""
    return all(combiner and not combiner.monoid.rounds for combiner in combiners(op))


def is_sum_of_products(op: linalg.Structured) -> bool:
    """A matmul or a convolution promises no order of additions: untiled, it runs through BLAS."""
    return all(combiners(op)) and match_contraction(op.body, len(op.inputs)) is not None


def body_writes(op: linalg.Structured) -> bool:
    return any(inner.own_effects() & WRITES for inner in op.body.walk())


def has_overlap(op: linalg.Structured) -> bool:
    """Whether one iteration may read or write memory that another writes, other than by accumulating."""
    accesses: list[tuple[Value, Any]] = [*zip(op.operands, op.maps), *((value, None) for value in op.body.captured())]
    buffers = [(k, value, map) for k, (value, map) in enumerate(accesses) if isinstance(value.type, MemRefType)]
    for position, written, map in buffers:
        if len(op.inputs) <= position < len(op.operands):
            if may_repeat_elements(written):
                return True
            for other, value, other_map in buffers:
                in_step = value is written and other_map == map and map.is_permutation
                if other != position and not in_step and may_alias(value, written):
                    return True
    return False
