"""What the dumps of one log have in common, kept and read only once.

A model's weights stand in hundreds of dumps. Each long string of hex digits is therefore taken out of the text, and a
short handle put in its place, such as "0x2FF0A6BEDF3A84BD...32768 bytes, 9f2c61ab07d4e551". The parser looks it up.
"""

import hashlib
import re

from mlirlab.ir.attributes import Attribute, DenseElements, ResourceElements
from mlirlab.ir.bits import check_byte_count
from mlirlab.ir.types import ShapedType

HANDLE = r"[0-9a-fA-F]{0,16}\.\.\.\d+ bytes, [0-9a-f]{16}"
"""What stands between `"0x` and the closing quote."""
_HANDLE = re.compile(f'(?<="0x){HANDLE}')
_BYTES = re.compile("[0-9a-fA-F]*")
_FEWEST_DIGITS = 256


class Pool:
    def __init__(self) -> None:
        self.attributes: dict[str, Attribute] = {}  # by their text, if that means the same in any dump
        self._handles: dict[str, str] = {}
        self._digits: dict[str, str] = {}
        self._dense: dict[tuple[str, ShapedType], DenseElements] = {}
        self._resources: dict[ResourceElements, ResourceElements] = {}

    def shortened(self, text: str) -> str:
        """With a handle for each long string of hex bytes."""
        pieces, copied_to, start = [], 0, 0
        while (start := text.find('"0x', start)) >= 0:
            start += len('"0x')
            end = text.find('"', start)
            if end - start >= _FEWEST_DIGITS and (handle := self.handle_of(text[start:end])):
                pieces += [text[copied_to:start], handle]
                copied_to = start = end
        return "".join([*pieces, text[copied_to:]])

    def handle_of(self, digits: str) -> str | None:
        """None unless they are hex bytes. Equal bytes get the same handle in any log."""
        if digits not in self._handles:
            if len(digits) % 2 or not _BYTES.fullmatch(digits):
                return None
            digest = hashlib.sha256(digits.encode()).hexdigest()
            handle = f"{digits[:16]}...{len(digits) // 2} bytes, {digest[:16]}"
            self._handles[digits], self._digits[handle] = handle, digits
        return self._handles[digits]

    def digits(self, handle: str) -> str:
        """What is not a handle stands for itself."""
        return self._digits.get(handle, handle)

    def restored(self, text: str) -> str:
        if " bytes, " not in text:
            return text
        return _HANDLE.sub(lambda handle: self.digits(handle[0]), text)

    def dense(self, payload: str, type: ShapedType) -> DenseElements | None:
        """The constant `dense<payload> : type`, if the payload is a handle in quotes."""
        handle = payload.removeprefix('"0x').removesuffix('"')
        if handle not in self._digits:
            return None
        if (handle, type) not in self._dense:
            check_byte_count(len(self._digits[handle]) // 2, type)
            self._dense[handle, type] = DenseElements(type, self._digits[handle])
        return self._dense[handle, type]

    def resource(self, constant: ResourceElements) -> ResourceElements:
        """The first of its equals, which may have decoded its data already."""
        return self._resources.setdefault(constant, constant)
