"""Decides, before a function runs, which tensors may be updated in place.

Tensors are values, so an insert must copy its destination, unless nobody could tell. Nobody can if the array is
*owned* (made by an insert or a loop), the insert is its last use in the block that defines it, and no earlier
user keeps a view of it. Earlier users that might return a view have their results copied instead.
"""

from functools import cache

from mlirlab.ir.operation import Op
from mlirlab.ir.traits import MUTATES_ARGUMENTS, TERMINATOR
from mlirlab.ir.types import ScalarType, TensorType, VectorType
from mlirlab.ir.values import Block, Value
from mlirlab.runtime.interfaces import UpdatesInPlace, overwritten_by


class Ownership:
    def __init__(self) -> None:
        self._positions = cache(lambda block: {op: position for position, op in enumerate(block.ops)})
        self.last_user = cache(self._last_user)
        self.is_overwritten = cache(self._is_overwritten)
        self.is_owned = cache(self._is_owned)
        self.overwritten_by = cache(lambda op: overwritten_by(op, self.is_overwritten))

    def _last_user(self, value: Value) -> Op | None:
        """The last op of the value's block that uses it or holds a user. None if other blocks use it too."""
        block = value.parent_block
        users = [block.ancestor_of(user) for user in value.users]
        return None if None in users else max(users, key=self._positions(block).__getitem__, default=None)

    def _is_overwritten(self, value: Value) -> bool:
        """Whether the value ends its life in an op that could overwrite it unseen."""
        last = self.last_user(value)
        if last is None or (last.has(TERMINATOR) and isinstance(value.owner, Block)):
            return False
        if value.users.get(last) != 1 or last.operands.index(value) not in self.overwritten_by(last):
            return False
        others = (user for user in value.users if user is not last)
        return all(value.parent_block.ancestor_of(user) is not last and _lets_go(user) for user in others)

    def _is_owned(self, value: Value) -> bool:
        maker = value.owner.parent if isinstance(value.owner, Block) else value.owner
        return isinstance(maker, UpdatesInPlace) and maker.owns(value, self.is_overwritten)

    def can_take(self, value: Value, op: Op) -> bool:
        return self.is_owned(value) and self.last_user(value) is op and self.is_overwritten(value)

    def will_change(self, value: Value, after: Op) -> bool:
        """Whether the array may be written once `after` has read it."""
        if isinstance(value.owner, Block) and value.owner.parent_op.has(MUTATES_ARGUMENTS):
            return True
        return self.is_owned(value) and self.is_overwritten(value) and self.last_user(value) is not after


def _lets_go(user: Op) -> bool:
    """Whether the only way for `user` to keep a view is through results that can be copied."""
    plain_results = all(isinstance(result.type, ScalarType | TensorType | VectorType) for result in user.results)
    return plain_results and not user.has(TERMINATOR) and not user.effects()
