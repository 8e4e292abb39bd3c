"""Random numbers in place of the constants that a log left out, and whether a pass may have changed such a constant.

Nothing in a log tells two elided constants apart. So a stand-in depends only on the seed and on how many numbers it
has. It then follows its constant wherever that is moved, copied, reshaped, cast or packed beside others.
"""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cached_property

import numpy as np

from mlirlab.caps import require_array
from mlirlab.diagnostics import MLIRError
from mlirlab.ir import ComplexType, FloatType, Op, ScalarType, Value, element_of
from mlirlab.ir.attributes import DenseElements, FloatAttr, ResourceElements
from mlirlab.ir.bits import to_bytes
from mlirlab.ir.symbols import names_mentioned_by, symbol_name
from mlirlab.logs.aliases import expand_aliases
from mlirlab.logs.diff import parts
from mlirlab.logs.log import Log
from mlirlab.logs.outline import Unit
from mlirlab.logs.recipes import as_weights
from mlirlab.logs.snapshot import Snapshot
from mlirlab.syntax.attributes import AttributeReader

_DATA = r'dense_resource<(?P<name>"[^"\n]*"|[\w$.-]+)>|opaque<"(?:elided_large_const|_)", "0xDEADBEEF">'
_SIZES = r"<(?P<shape>(?:\d{1,18}x)*)(?P<element>complex<\w+>|\w+)"
_ELIDED = [
    re.compile(rf"(?P<data>{_DATA})(?= : (?:tensor|vector){_SIZES})"),
    re.compile(rf": memref{_SIZES}[^=\n]*= (?P<data>{_DATA})(?! :)"),  # memref.global states the type first
]
_BLOB_NAME = re.compile(r'(?m)^\s*("[^"\n]*"|[\w$.-]+): "0x')
_NAMELESS = "__elided__"


class StandIns:
    def __init__(self, log: Log, seed: int) -> None:
        self._log, self._seed = log, seed
        self._first_shapes: dict[int, tuple[int, ...]] = {}  # by size
        self._payloads: dict[tuple[str, int, ScalarType], str] = {}

    @property
    def were_used(self) -> bool:
        return bool(self._payloads)

    def put_in(self, text: str) -> str:
        """With a `dense<...>` for each constant whose data is not in the log. Every line keeps its number."""
        for found in sorted(self._elided(text), key=re.Match.start, reverse=True):
            if payload := self._payload(found):
                text = f"{text[: found.start('data')]}dense<{payload}>{text[found.end('data') :]}"
        return text

    def _elided(self, text: str) -> list[re.Match[str]]:
        if "dense_resource<" not in text and "opaque<" not in text:
            return []
        found = (match for pattern in _ELIDED for match in pattern.finditer(text))
        return [match for match in found if _name(match) == _NAMELESS or _name(match) not in self._names_with_data]

    @cached_property
    def _names_with_data(self) -> set[str]:
        dumps = {snapshot.dump for snapshot in self._log}
        sections = (dump.contents.resources for dump in dumps if "{-#" in dump.raw)
        return {name for section in sections if section for name in _BLOB_NAME.findall(section.text)}

    def _payload(self, found: re.Match[str]) -> str | None:
        """None if there can be none. Running the constant then says that its data is missing."""
        shape = tuple(map(int, found["shape"].split("x")[:-1]))
        try:
            element = AttributeReader(self._log.pool).type(found["element"])
            if not isinstance(element, ScalarType):
                return None
            require_array(shape, element.dtype.itemsize)
        except MLIRError:
            return None
        key = _name(found), math.prod(shape), element
        if key not in self._payloads:
            digits = to_bytes(self._numbers(_name(found), shape, element), element).hex()
            self._payloads[key] = f'"0x{self._log.pool.handle_of(digits)}"'
        return self._payloads[key]

    def _numbers(self, name: str, shape: tuple[int, ...], element: ScalarType) -> np.ndarray:
        size = math.prod(shape)
        rng = np.random.default_rng([self._seed, size, *name.encode(errors="replace")])
        if not isinstance(element, FloatType | ComplexType):
            is_weight = element.width == 8  # wider integers are mostly indices, and these fit any axis
            return rng.integers(0, 8 if is_weight else 2, size).astype(element.dtype)
        sizes = [length for length in self._first_shapes.setdefault(size, shape) if length != 1]
        if len(sizes) < 2:  # it may be a variance or a divisor
            return rng.uniform(0.5, 1.5, size).astype(element.dtype)
        return as_weights(rng.standard_normal(sizes, np.float32)).ravel().astype(element.dtype)

    def may_be_rewritten(self, before: Snapshot, after: Snapshot) -> bool:
        """A pass can change only what its dump shows, or took the place of."""
        placements = (snapshot.placement for snapshot in self._log[before.index + 1 : after.index + 1])
        are_in_view = any(self._inventory(placement.old) or self._inventory(placement.new) for placement in placements)
        return are_in_view and not self._are_kept_by_name(before, after)

    def _are_kept_by_name(self, before: Snapshot, after: Snapshot) -> bool:
        """New data gets a new name. So nothing was folded if each name is still there, and is used as often."""
        inventory = self._inventory(before.placement.root)
        if any(name == _NAMELESS for name, _, _ in inventory) or inventory != self._inventory(after.placement.root):
            return False
        return _uses_by_name(before) <= _uses_by_name(after)

    def were_rewritten(self, before: Snapshot, after: Snapshot) -> bool:
        """Whether constants came, went or changed their shapes, or an op on constants alone was folded."""
        if self._inventory(before.placement.root) != self._inventory(after.placement.root):
            return True
        return bool(_uses(before, only_foldable=True) - _uses(after, only_foldable=True))

    def _inventory(self, unit: Unit | None) -> Counter[tuple[str, str, str]]:
        pieces = [piece for _, part in parts(unit) for piece in part.pieces] if unit else []
        texts = (expand_aliases(piece.text, piece.dump.resolved_aliases) for piece in pieces)
        return Counter(
            (_name(found), found["shape"], found["element"]) for text in texts for found in self._elided(text)
        )


def are_used_otherwise(before: Snapshot, after: Snapshot) -> bool:
    """A pass may transpose a square constant, or multiply a factor into it, and leave only such a trace."""
    return _uses(before) != _uses(after) or bool(_floats_beside(before) - _floats_beside(after))


def _name(found: re.Match[str]) -> str:
    return found["name"] or _NAMELESS


def _attributes(op: Op) -> Iterator[object]:
    yield from op.attributes.values()
    yield from (field.value_in(op) for field in op.schema.properties)


def _holders(root: Op) -> dict[Op, str]:
    """The constants and globals whose data was elided, with the names of that data."""
    return {
        op: found.name
        for op in root.walk()
        for found in _attributes(op)
        if isinstance(found, ResourceElements) and found.blob is None
    }


def _elided_values(root: Op) -> dict[Value, str]:
    """With the names of their data."""
    holders = _holders(root)
    by_symbol = {symbol_name(op): name for op, name in holders.items()}
    mentions = ((op, symbol) for op in root.walk() if not op.operands for symbol in names_mentioned_by(op))
    loads = {op: by_symbol[symbol] for op, symbol in mentions if symbol in by_symbol}
    return {result: name for op, name in (holders | loads).items() for result in op.results}


def _uses_by_name(snapshot: Snapshot) -> Counter[str]:
    return Counter(name for value, name in _elided_values(snapshot.require_ir()).items() for _ in value.users)


def _uses(snapshot: Snapshot, only_foldable: bool = False) -> Counter[Hashable]:
    return Counter(
        (user.signature(), user.operands.index(value))
        for value in _elided_values(snapshot.require_ir())
        for user in value.users
        if not only_foldable
        or all(operand.defining_op and not operand.defining_op.operands for operand in user.operands)
    )


def _floats_beside(snapshot: Snapshot) -> set[object]:
    """The float constants that can be seen, in the functions that use an elided one."""
    owners = {value.parent_block.parent_op for value in _elided_values(snapshot.require_ir())}
    found = (attribute for owner in owners for op in owner.walk() for attribute in _attributes(op))
    numbers = (attribute for attribute in found if isinstance(attribute, FloatAttr | DenseElements))
    return {attribute for attribute in numbers if isinstance(element_of(attribute.type), FloatType)}
