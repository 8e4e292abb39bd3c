"""Which value or block each name means at the point that the parser has reached."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from mlirlab.diagnostics import Location, MLIRError, Note, did_you_mean
from mlirlab.ir.types import UNKNOWN
from mlirlab.ir.values import Block, Value, defined_here


class Conflict(MLIRError):
    """A value is used against its definition. That is wrong in any version of an op's syntax."""


class _Names(NamedTuple):
    """What is set aside while a region is read."""

    values: dict[str, Value]
    stand_ins: dict[str, Value]
    defined_in_region: list[str]
    blocks: dict[str, Block]
    missing_blocks: dict[str, Location]


class Scopes:
    """A name may be used before the text defines it, as blocks can stand in any order. It gets a stand-in till then."""

    def __init__(self) -> None:
        self.values: dict[str, Value] = {}
        self._stand_ins: dict[str, Value] = {}
        self._defined_in_region: list[str] = []
        self._out_of_scope: dict[str, Value] = {}
        self._blocks: dict[str, Block] = {}
        self._missing_blocks: dict[str, Location] = {}

    def stand_in(self, name: str, location: Location) -> Value:
        group, _, position = name.partition("#")
        if group in self.values:
            if int(position) == 0:
                return self.values[group]
            raise Conflict(f"{group} has no result #{position}", location, notes=[defined_here(self.values[group])])
        if name not in self._stand_ins:
            self._stand_ins[name] = Value(UNKNOWN, name=name[1:])
            self._stand_ins[name].written_at = location
        return self._stand_ins[name]

    def define(self, name: str, value: Value, location: Location | None) -> None:
        if name in self.values:
            first = Note("the first definition", self.values[name].location)
            hint = "a value is assigned only once (that is SSA); give this one a new name"
            raise MLIRError(f"{name} is already defined", location, notes=[first], hint=hint)
        self.values[name] = value
        self._defined_in_region.append(name)
        if self._stand_ins and (stand_in := self._stand_ins.pop(name, None)):
            if value.type is UNKNOWN:
                value.type = stand_in.type
            if stand_in.type not in (UNKNOWN, value.type):
                message = f"{name} is used as {stand_in.type}, but it is {value.type}"
                raise MLIRError(message, stand_in.location, notes=[defined_here(value)])
            stand_in.replace_with(value)

    def block(self, name: str, location: Location) -> Block:
        if name not in self._blocks:
            self._blocks[name] = Block(name=name[1:])
            self._missing_blocks[name] = location
        return self._blocks[name]

    def define_block(self, name: str, location: Location) -> Block:
        block = self.block(name, location)
        if self._missing_blocks.pop(name, None) is None:
            raise MLIRError(f"the block {name} is already defined", location)
        return block

    @contextmanager
    def region(self, isolated: bool) -> Iterator[None]:
        outer = _Names(self.values, self._stand_ins, self._defined_in_region, self._blocks, self._missing_blocks)
        self._defined_in_region = []
        self._blocks = {}
        self._missing_blocks = {}
        if isolated:
            self.values = {}
            self._stand_ins = {}
            self._out_of_scope = {}
        yield
        for name, location in self._missing_blocks.items():
            labels = self._blocks.keys() - self._missing_blocks.keys()
            raise MLIRError(f"there is no block {name} in this region", location, hint=did_you_mean(name, labels))
        if isolated and self._stand_ins:
            name, stand_in = next(iter(self._stand_ins.items()))
            raise self._undefined(name, stand_in, outer.values)
        for name in self._defined_in_region:
            self._out_of_scope[name] = self.values.pop(name)
        self.values, self._stand_ins, self._defined_in_region, self._blocks, self._missing_blocks = outer

    def _undefined(self, name: str, stand_in: Value, outside: dict[str, Value]) -> MLIRError:
        error = MLIRError(f"{name} is not defined", stand_in.location)
        if name in self._out_of_scope:
            error.message += " here"
            error.notes.append(
                Note("it is defined inside this region, and ends with it", self._out_of_scope[name].location)
            )
            error.hint = "to get a value out of a region, yield it and use the op's result"
        elif name in outside:
            error.message += " here: this region is isolated from the values around it"
        else:
            error.hint = did_you_mean(name, [*self.values, *self._out_of_scope])
        return error
