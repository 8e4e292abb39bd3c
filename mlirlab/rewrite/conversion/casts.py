"""The casts that keep a half-converted program valid.

When a value changes its type, the users that still expect the old one get a cast back to it. A pattern for such a
user looks through that cast, so once all are converted it dies. Only the casts that survive are made for real.
"""

from mlirlab.ir import Op, Type, Value, rewriter
from mlirlab.rewrite.builder import Builder
from mlirlab.rewrite.conversion.types import TypeConverter

PLACEHOLDER = "builtin.unrealized_conversion_cast"


class Casts:
    def __init__(self, types: TypeConverter) -> None:
        self.types = types
        self.ops: dict[Op, None] = {}
        self._stand_ins: set[Op] = set()  # the casts back to an old type

    def stand_in(self, value: Value, old_type: Type) -> Value:
        """`value`, for the users of one of the old type."""
        if value.type == old_type:
            return value
        cast = self._place(value, old_type)
        self._stand_ins.add(cast)
        return cast.result

    def converted(self, value: Value) -> Value:
        """`value` as converted ops want it."""
        wanted = self.types.convert(value.type)
        cast = value.defining_op
        if cast and cast in self._stand_ins and wanted in (cast.operands[0].type, value.type):
            return cast.operands[0]
        return value if wanted == value.type else self._place(value, wanted).result

    def retype(self, value: Value) -> None:
        """Convert the type of a result or an argument where it stands."""
        old_type, new_type = value.type, self.types.convert(value.type)
        if new_type != old_type:
            rewriter.set_type(value, new_type)
            stand_in = self.stand_in(value, old_type)
            value.replace_with(stand_in, where=lambda user: user is not stand_in.owner)

    def _place(self, value: Value, type: Type) -> Op:
        """Right after the value's definition, so that it serves every user."""
        maker, block = value.defining_op, value.parent_block
        build = Builder.after(maker) if maker else Builder(block, block.first, block.parent_op.location)
        cast = build.op(PLACEHOLDER, [value], type=type)
        self.ops[cast] = None
        return cast

    def settle(self) -> None:
        """Cancel the casts that undo each other, drop the unused, and materialize the rest."""
        for cast in self._standing():
            earlier = cast.operands[0].defining_op
            if cast.operands[0].type == cast.result.type:
                cast.result.replace_with(cast.operands[0])
            elif earlier and earlier in self.ops and earlier.operands[0].type == cast.result.type:
                cast.result.replace_with(earlier.operands[0])
        for cast in self._standing():
            self._erase_if_unused(cast)
        for cast in self._standing():
            self._merge_with_neighbour(cast)
        if self.types.cast:
            for cast in self._standing():
                rewriter.replace(cast, [self.types.cast(Builder.before(cast), cast.operands[0], cast.result.type)])

    def _merge_with_neighbour(self, cast: Op) -> None:
        """Each user asked for a cast of its own, and all stand in a row after the value."""
        earlier = cast.previous
        while earlier and earlier in self.ops:
            if earlier.operands == cast.operands and earlier.result.type == cast.result.type:
                rewriter.replace(cast, earlier.results)
                return
            earlier = earlier.previous

    def _standing(self) -> list[Op]:
        return [cast for cast in self.ops if cast.block and cast in cast.operands[0].users]

    def _erase_if_unused(self, cast: Op | None) -> None:
        while cast and cast in self.ops and cast.block and not cast.result.users:
            source = cast.operands[0]
            cast.erase()
            cast = source.defining_op
