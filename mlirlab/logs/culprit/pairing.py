"""Pairs the ops of two programs by their structure, and lists what would have to be undone to make them alike."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator

from mlirlab.ir import CONSTANT, SYMBOL_TABLE, TERMINATOR, WRITES, Function, Op, Value
from mlirlab.ir.operation import defined_by
from mlirlab.logs.culprit.repairs import Repair, unit_of
from mlirlab.logs.sequences import aligned


class Pairing:
    def __init__(self, before: Op, after: Op) -> None:
        self.old_of: dict[Op, Op] = {}
        self._counterparts: dict[Value, Value] = {}  # from old values to new ones
        old_units, new_units = _units(before), _units(after)
        groups = [([old_units.pop(name)], [new_units.pop(name)]) for name in list(old_units) if name in new_units]
        groups.append((list(old_units.values()), list(new_units.values())))  # renamed, outlined or inlined
        self.old_ops: list[Op] = []  # of the functions that changed, as are `new_ops`
        self.new_ops: list[Op] = []
        for old_group, new_group in groups:
            old, new = ([op for unit in group for op in unit.walk()] for group in (old_group, new_group))
            self._align(old, new)
            if len(old) != len(new) or not all(map(self.is_kept, new)):
                self.old_ops += old
                self.new_ops += new

    def _align(self, old: list[Op], new: list[Op]) -> None:
        for old_gap, new_gap in self._match(old, new, Op.signature):
            self._match(old_gap, new_gap, _outline)
        constants = {op.signature(): op for op in new if op.has(CONSTANT)}  # passes merge and move them freely
        for op in old:
            if op.has(CONSTANT) and op.result not in self._counterparts and op.signature() in constants:
                self._counterparts[op.result] = constants[op.signature()].result

    def _match(self, old: list[Op], new: list[Op], key: Callable[[Op], Hashable]) -> list[tuple[list[Op], list[Op]]]:
        """Pairs those that it can, and gives the stretches between."""
        numbers: dict[Hashable, int] = {}
        old_keys, new_keys = ([numbers.setdefault(key(op), len(numbers)) for op in ops] for ops in (old, new))
        gaps = []
        for is_equal, old_part, new_part in aligned(old_keys, new_keys):
            if not is_equal:
                gaps.append((old[old_part], new[new_part]))
                continue
            for old_op, new_op in zip(old[old_part], new[new_part]):
                self.old_of[new_op] = old_op
                self._counterparts.update(zip(defined_by(old_op), defined_by(new_op)))
        return gaps

    def is_kept(self, new: Op) -> bool:
        """Whether it is just as it was, but for its name and its body."""
        old = self.old_of.get(new)
        if old is None or old.signature() != new.signature():
            return False
        return [self._counterparts.get(operand) for operand in old.operands] == new.operands

    def _constants_by_use(self) -> dict[Op, Op]:
        """From new to old: unequal constants in the same place of paired ops, wherever the pass has put them."""
        found = {}
        for user in filter(self.old_of.__contains__, self.new_ops):
            for old_value, new_value in zip(self.old_of[user].operands, user.operands):
                old, new = old_value.defining_op, new_value.defining_op
                if not (old and new and old.has(CONSTANT) and _outline(old) == _outline(new)):
                    continue
                if self.old_of.get(new) is not old and old.signature() != new.signature():
                    found[new] = old
        return found

    def repairs(self) -> Iterator[Repair]:
        new_of = {old: new for new, old in self.old_of.items()}
        added = [op for op in self.new_ops if op not in self.old_of and _is_statement(op)]
        for new, old in self._constants_by_use().items():
            yield Repair(new, old)
        for new in self.new_ops:
            if new in self.old_of and not self.is_kept(new) and not isinstance(new, Function):
                yield Repair(new, self.old_of[new], self._counterparts)
        for old in self.old_ops:
            if old not in new_of and _is_statement(old) and (anchor := _next_kept(old, new_of)):
                twins = (new for new in added if new.signature() == old.signature())
                if moved := next((new for new in twins if unit_of(new) is unit_of(anchor)), None):
                    yield Repair(moved, old, self._counterparts, anchor)
                yield Repair(None, old, self._counterparts, anchor)
        yield from (Repair(new, None) for new in added)


def _units(table: Op) -> dict[Hashable, Op]:
    """The functions and globals of a module and of the modules in it, by name."""
    units: dict[Hashable, Op] = {}
    namesakes = Counter[str]()
    for op in table.walk():
        if op.parent and op.parent.has(SYMBOL_TABLE) and not op.has(SYMBOL_TABLE | TERMINATOR):
            name = op.sym_name if isinstance(op, Function) else op.name
            namesakes[name] += 1
            units[name, namesakes[name]] = op
    return units


def _outline(op: Op) -> Hashable:
    """Equal for two ops of which one could stand in the other's place."""
    types = tuple(value.type for value in defined_by(op))
    return types, len(op.regions), len(op.successors), op.has(CONSTANT), op.has(TERMINATOR)


def _is_statement(op: Op) -> bool:
    """Whether it is there only for what it writes."""
    return not op.results and not op.has(TERMINATOR) and unit_of(op) is not op and bool(op.effects() & WRITES)


def _next_kept(old: Op, new_of: dict[Op, Op]) -> Op | None:
    later = old.next
    while later and later not in new_of:
        later = later.next
    return new_of[later] if later else None
