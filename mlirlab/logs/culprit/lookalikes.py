"""Pairs ops by their values: a new op that is given what an old one was, and yet gives something else.

It needs no likeness of structure, so it finds an op that has been fused, tiled, vectorized or lowered.
"""

from collections.abc import Iterator

from mlirlab.ir import FloatType, Op, Type, element_of
from mlirlab.logs.culprit.repairs import Repair, literal_of
from mlirlab.logs.culprit.samples import Sample, SampleIndex
from mlirlab.logs.culprit.trace import Seen, Trace

_MOST_FOR_ONE_OP = 3


class Lookalikes:
    def __init__(self, before: Trace) -> None:
        self._seen = before.seen
        samples = {(op, k): sample for op, seen in before.seen.items() for k, sample in enumerate(seen.operands)}
        self._operands = SampleIndex(samples)
        self._results = SampleIndex({op: seen.result for op, seen in before.seen.items()})

    def repairs(self, after: Trace) -> Iterator[Repair]:
        """In the order in which the new ops first ran."""
        constants = {op: literal.number for op in after.seen if (literal := literal_of(op))}
        for new, seen in after.seen.items():
            if not seen.operands or not seen.result.numbers.size:
                continue
            givens = self._givens(new, seen)
            results = self._results.places_of(seen.result)
            if any(old in results and len(given) == len(seen.operands) for old, given in givens.items()):
                continue
            for old in sorted(givens, key=lambda old: (old in results, -len(givens[old])))[:_MOST_FOR_ONE_OP]:
                yield from self._repairs(new, seen, old, givens[old], constants)

    def _givens(self, new: Op, seen: Seen) -> dict[Op, dict[int, int]]:
        """The old ops that were given some of the same numbers. For each operand of theirs, which new one it is."""
        varied = [k for k, sample in enumerate(seen.operands) if sample.only_number is None]
        givens: dict[Op, dict[int, int]] = {}
        for position in varied or range(len(seen.operands)):
            for old, old_position in self._operands.places_of(seen.operands[position]):
                if _elements(old) == _elements(new) and (position == old_position or len(old.operands) == 2):
                    given = givens.setdefault(old, {})
                    if given.get(old_position) != old_position:
                        given[old_position] = position
        for old, given in givens.items():
            for old_position, old_sample in enumerate(self._seen[old].operands):
                alike = (k for k, sample in enumerate(seen.operands) if _are_one_number(sample, old_sample))
                if (same := next(alike, None)) is not None:
                    given.setdefault(old_position, same)
        return givens

    def _repairs(
        self, new: Op, seen: Seen, old: Op, given: dict[int, int], constants: dict[Op, float]
    ) -> Iterator[Repair]:
        """Operands that were not matched, such as a sum so far, are taken to stand for each other in order."""
        spare = [k for k in range(len(new.operands)) if k not in given.values()]
        unmatched = dict(zip((k for k in range(len(old.operands)) if k not in given), spare))
        for old_position, position in unmatched.items():
            right, wrong = self._seen[old].operands[old_position].first_number, seen.operands[position].first_number
            if right is not None and wrong is not None and right != wrong:
                yield from (Repair(op, old, number=right) for op in constants if constants[op] == wrong)
        places = given | unmatched
        is_reordered = any(old_position != position for old_position, position in places.items())
        if len(places) == len(old.operands) and (old.signature()[:2] != new.signature()[:2] or is_reordered):
            yield Repair(new, old, {old.operands[k]: new.operands[position] for k, position in places.items()})


def changed_constants(old_ops: list[Op], new_ops: list[Op]) -> Iterator[Repair]:
    """For each number that only the new ops have, the nearest old ones; first those that are gone."""
    old, new = _constants(old_ops), _constants(new_ops)
    for op, (element, wrong) in new.items():
        if (element, wrong) not in old.values():
            known = {right: source for source, (kind, right) in old.items() if kind == element}
            ranks = {right: ((element, right) in new.values(), abs(right - wrong)) for right in known}
            nearest = sorted(known, key=ranks.__getitem__)[:_MOST_FOR_ONE_OP]
            yield from (Repair(op, known[right], number=right) for right in nearest)


def _elements(op: Op) -> list[object]:
    return [element_of(value.type) for value in (*op.operands, *op.results)]


def _constants(ops: list[Op]) -> dict[Op, tuple[Type, float]]:
    """Of floats. A pass makes new integers all the time."""
    literals = {op: (element_of(literal.type), literal.number) for op in ops if (literal := literal_of(op))}
    return {op: literal for op, literal in literals.items() if isinstance(literal[0], FloatType)}


def _are_one_number(first: Sample, second: Sample) -> bool:
    return first.only_number is not None and first.only_number == second.only_number
