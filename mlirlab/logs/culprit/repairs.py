"""Undoes one thing that a pass did, in a copy of the function that it was done to."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mlirlab.ir import (
    CONSTANT,
    DECLARATION,
    SYMBOL_TABLE,
    WRITES,
    DenseElements,
    FloatAttr,
    IntegerAttr,
    Op,
    Type,
    Value,
    rewriter,
    scalar_of,
    shape_of,
)
from mlirlab.ir.attributes import constant_attribute
from mlirlab.ir.values import Copies
from mlirlab.rewrite.constants import constant_of

_DEEPEST = 4  # how far back the ops that an old operand came from are brought along


class CannotRepair(Exception):
    pass


class Literal(NamedTuple):
    """The one number that a constant or a global holds, in all its elements."""

    field: str
    type: Type
    number: float


def literal_of(op: Op) -> Literal | None:
    for name, held in op.schema.contents(op).items() if op.has(CONSTANT | DECLARATION) else ():
        if isinstance(held, DenseElements):
            type: Type = held.type
            number = held.splat
        elif isinstance(held, FloatAttr | IntegerAttr) and op.has(CONSTANT):
            type, number = op.result.type, constant_of(op.result)
        else:
            continue
        if isinstance(number, np.ndarray | np.generic) and number.size == 1 and number.dtype.kind not in "cO":
            return Literal(name, type, float(number))
    return None


@dataclass(eq=False)
class Repair:
    """`new` is an op of the wrong program, and `old` the op that belongs in its place. A pass may add or drop one."""

    new: Op | None
    old: Op | None
    counterparts: Mapping[Value, Value] = field(default_factory=dict)  # from old values to new ones
    anchor: Op | None = None  # the op before which `old` belongs, if not where `new` stands
    number: float | None = None  # in place of `old`: what the constant `new` should hold

    @property
    def site(self) -> Op:
        site = self.anchor or self.new
        assert site is not None
        return site

    @property
    def bypassed(self) -> list[Value]:
        """The operands of the new op that the old one does without."""
        if self.new is None or self.old is None or self.number is not None:
            return []
        kept = [self.counterparts.get(operand) for operand in self.old.operands]
        return [operand for operand in self.new.operands if operand not in kept]

    def apply(self, clones: Mapping[Op, Op], copies: Copies) -> Op | None:
        """Changes the clones of the ops. Gives the op that it put in."""
        site, new = clones[self.site], clones[self.new] if self.new else None
        if site.block is None or (new and new.block is None):
            raise CannotRepair
        if self.number is not None:
            literal = literal_of(site)
            assert literal is not None
            data = np.full(shape_of(literal.type), self.number).astype(scalar_of(literal.type).dtype)[()]
            site.update(**{literal.field: constant_attribute(data, literal.type)})
            return site
        put = self._old_op(site, new, copies)
        if put:
            site.parent_block.insert(put, before=site)
        if self.new and put:
            copies.update(zip(self.new.results, put.results))
        if new:
            rewriter.replace(new, put.results if put else ())
        return put

    def _old_op(self, site: Op, new: Op | None, copies: Copies) -> Op | None:
        """It takes the body and the result types of the new op, so that nothing else is undone."""
        if self.old is None:
            return None
        if new is None:
            return self._brought(self.old, site, copies, 0)
        shell = copy(self.old)
        shell.operands = [self._value_for(operand, site, copies, 0) for operand in self.old.operands]
        shell.results, shell.successors, shell.regions = new.results, new.successors, []
        put = shell.clone()
        put.regions, new.regions = new.regions, []
        for region in put.regions:
            region.parent = put
        return put

    def _value_for(self, old: Value, site: Op, copies: Copies, depth: int) -> Value:
        if self.counterparts.get(old) in copies:
            return copies[self.counterparts[old]]
        maker = old.defining_op
        if maker is None or maker.effects() & WRITES or depth == _DEEPEST:
            raise CannotRepair
        brought = self._brought(maker, site, copies, depth + 1)
        site.parent_block.insert(brought, before=site)
        return brought.results[old.index]

    def _brought(self, old: Op, site: Op, copies: Copies, depth: int) -> Op:
        used = [*old.operands, *(value for region in old.regions for value in region.captured())]
        return old.clone({value: self._value_for(value, site, copies, depth) for value in dict.fromkeys(used)})


def unit_of(op: Op) -> Op:
    """The function, or other member of a module, that it stands in."""
    return next(outer for outer in (op, *op.ancestors()) if outer.parent is None or outer.parent.has(SYMBOL_TABLE))


@contextmanager
def repaired(repairs: Sequence[Repair]) -> Iterator[dict[Op, Op]]:
    """Inside this, the module holds repaired copies of its functions. It gives the original of each copied op."""
    clones: dict[Op, Op] = {}
    copies: Copies = {}
    blocks = {unit: unit.parent_block for unit in map(unit_of, (repair.site for repair in repairs))}
    for unit, block in blocks.items():
        clones.update(zip(unit.walk(), unit.clone(copies).walk()))
        block.insert(clones[unit], before=unit)
        block.remove(unit)
    try:
        for repair in repairs:
            put = repair.apply(clones, copies)
            if put and repair.new:
                clones[repair.new] = put
        yield {clone: original for original, clone in clones.items()}
    finally:
        for unit, block in blocks.items():
            block.insert(unit, before=clones[unit])
            block.remove(clones[unit])
