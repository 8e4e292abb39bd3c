"""Aligns two long sequences that are much alike."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher

_MOST_EXACTLY_ALIGNED = 1500  # items; beyond it, the commonest ones no longer start a match


def aligned(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[bool, slice, slice]]:
    """Stretches of the two, in order, and whether each is equal."""
    shortest = min(len(old), len(new))
    head = next((k for k in range(shortest) if old[k] != new[k]), shortest)
    tail = next((k for k in range(shortest - head) if old[-1 - k] != new[-1 - k]), shortest - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    yield True, slice(head), slice(head)
    is_long = new_end - head > _MOST_EXACTLY_ALIGNED
    for tag, a, b, c, d in SequenceMatcher(None, old[head:old_end], new[head:new_end], is_long).get_opcodes():
        yield tag == "equal", slice(head + a, head + b), slice(head + c, head + d)
    yield True, slice(old_end, None), slice(new_end, None)
