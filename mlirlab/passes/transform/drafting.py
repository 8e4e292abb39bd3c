"""A schedule that is being written: its steps are built as ops, from Python values that are checked on the way."""

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral

from mlirlab.diagnostics import MLIRError, Source, did_you_mean
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import (
    UNIT,
    Attribute,
    Block,
    DialectAttr,
    Dictionary,
    FloatAttr,
    FunctionType,
    IntegerAttr,
    Op,
    Region,
    Value,
    rewriter,
)
from mlirlab.ir.kinds import BoolKind, FlagKind, IntKind
from mlirlab.ir.registry import all_ops, find_op
from mlirlab.passes.transform.base import MAIN, NamedSequence, Yield
from mlirlab.passes.transform.dialect import OpHandle
from mlirlab.passes.transform.state import Step
from mlirlab.rewrite import Builder
from mlirlab.syntax import Parser, read_ops, to_text

HOLDS_SCHEDULE = "transform.with_named_sequence"
_LARGEST = 2**31 - 1
Option = bool | int | str | Sequence[int]


class Handle:
    """Stands for some ops of the module that the schedule will be applied to."""

    def __init__(self, value: Value) -> None:
        self._value = value

    def __repr__(self) -> str:
        return f"<the handle {self._value}>"


class Draft:
    def __init__(self) -> None:
        self._body = Block([OpHandle()])
        self._body.args[0].name = "root"
        self._names = {"root"}
        self._build = Builder(self._body, Builder(self._body).op(Yield, ()))
        self.root = Handle(self._body.args[0])
        """The whole module."""

    def __str__(self) -> str:
        (root,) = self._body.args
        is_consumed = any(isinstance(user, Step) and root in user.consumed() for user in root.users)
        mark = Dictionary({"transform.consumed" if is_consumed else "transform.readonly": UNIT})
        module = ModuleOp({"body": Region([Block()])}, attributes={HOLDS_SCHEDULE: UNIT})
        signature, body = FunctionType((root.type,), ()), Region([self._body]).clone()
        Builder(module.body.entry).op(
            NamedSequence, sym_name=MAIN, function_type=signature, arg_attrs=[mark], body=body
        )
        return to_text(module)

    def add_to(self, module: Op) -> None:
        """The steps are read from their text, so that an error can quote a line of it."""
        remove_schedule(module)
        rewriter.set_attribute(module, HOLDS_SCHEDULE, UNIT)
        for op in read_ops(str(self), "schedule").ops[0].regions[0].entry:
            rewriter.insert(op, module.regions[0].entry)

    def _add(
        self, step: str, results: Sequence[str], *operands: Handle | list[Handle], **fields: object
    ) -> tuple[Handle, ...]:
        """`results` names each; a name such as "scf.for" also gives the handle that type."""
        types = [OpHandle(name if "." in name else None) for name in results]
        values = [
            list(map(self._value_of, given)) if isinstance(given, list) else self._value_of(given) for given in operands
        ]
        op = _built(self._build, f"transform.{step}", values, types, fields)
        for result, name in zip(op.results, results):
            result.name = self._fresh_name(name.rpartition(".")[2])
        return tuple(map(Handle, op.results))

    def _one(self, step: str, result: str, *operands: Handle | list[Handle], **fields: object) -> Handle:
        return self._add(step, [result], *operands, **fields)[0]

    def _cast(self, handle: Handle, op_name: str | None) -> Handle:
        """For the steps that insist on a type of handle."""
        return (
            handle if self._value_of(handle).type == OpHandle(op_name) else self._one("cast", op_name or "op", handle)
        )

    def _value_of(self, handle: object) -> Value:
        if not isinstance(handle, Handle):
            hint = (
                "this step gives several: write tile, *loops = ..."
                if isinstance(handle, tuple)
                else "get one from match"
            )
            raise MLIRError(f"expected a handle, found {handle!r}", hint=hint)
        if handle._value.block is not self._body:
            raise MLIRError(f"the handle {handle._value} belongs to another schedule")
        return handle._value

    def _fresh_name(self, wanted: str) -> str:
        stem = wanted if re.fullmatch(r"[a-z]\w*", wanted, re.ASCII) else "found"
        name, number = stem, 1
        while name in self._names:
            number += 1
            name = f"{stem}_{number}"
        self._names.add(name)
        return name


def remove_schedule(module: Op) -> None:
    for op in list(module.walk()):
        if isinstance(op, NamedSequence):
            op.erase()
        elif HOLDS_SCHEDULE in op.attributes:
            rewriter.set_attribute(op, HOLDS_SCHEDULE, None)


def _class_named(name: str) -> type[Op]:
    cls = find_op(name)
    if cls is None:
        family = name[: name.index(".", len("transform.")) + 1]
        known = [known.removeprefix(family) for known in all_ops() if known.startswith(family)]
        raise MLIRError(f"mlirlab has no {name}", hint=did_you_mean(name.removeprefix(family), known))
    return cls


def _built(
    build: Builder,
    name: str,
    operands: Sequence[Value | list[Value]],
    types: Sequence[OpHandle],
    fields: Mapping[str, object],
) -> Op:
    cls = _class_named(name)
    checked = {key: _checked(cls, key, value) for key, value in fields.items()}
    op = cls(checked | {field.name: operand for field, operand in zip(cls.schema.operands, operands)}, types)
    try:
        op.verify()
    except MLIRError:
        op.erase()
        raise
    return build.insert(op)


def _checked(cls: type[Op], name: str, value: object) -> object:
    if name not in cls.schema.fields:
        known = [field.name for field in cls.schema.properties]
        raise MLIRError(
            f"{cls.name} has no option {name}", hint=did_you_mean(name, known) or f"it has {', '.join(known)}"
        )
    field = cls.schema.fields[name]
    if field.group != "properties" or value is None:
        return value
    if isinstance(field.kind, IntKind):
        return integers([value])[0]
    if isinstance(field.kind, FlagKind | BoolKind):
        return bool(value)
    try:
        return field.kind.read(as_attribute(value))
    except MLIRError as error:
        raise MLIRError(f"{cls.name}: for {name}, {error.message}", hint=error.hint) from None


def pattern_sets(names: Sequence[str], options: Mapping[str, Option]) -> Region:
    build, unused = Builder(Block()), set(options)
    for name in names:
        cls = _class_named(f"transform.apply_patterns.{name}")
        _built(build, cls.name, (), (), {key: value for key, value in options.items() if key in cls.schema.fields})
        unused -= cls.schema.fields.keys()
    if unused:
        raise MLIRError(f"none of these sets of patterns has the option {min(unused)}")
    return Region([build.block])


def integers(given: Iterable[object]) -> list[int]:
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise MLIRError(f"expected a list of integers, found {given!r}")
    numbers = []
    for item in given:
        if not isinstance(item, Integral) or not -_LARGEST <= int(item) <= _LARGEST:
            raise MLIRError(f"expected an integer up to {_LARGEST}, found {item!r}")
        numbers.append(int(item))
    return numbers


def as_attribute(value: object) -> Attribute:
    if isinstance(value, bool | str | Dictionary | DialectAttr | IntegerAttr | FloatAttr):
        return value
    if isinstance(value, Iterable):
        return tuple(map(as_attribute, value))
    return IntegerAttr(integers([value])[0])


def parsed(texts: Sequence[str]) -> tuple[Attribute, ...] | None:
    """Attributes as MLIR writes them, or None if there are none."""
    if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
        raise MLIRError(f'expected a list of attributes as text, such as ["0.0 : f32"], found {texts!r}')
    attributes = []
    for text in texts:
        parser = Parser(Source(text))
        attributes.append(parser.attribute())
        if parser.token:
            raise parser.expected("the end of the attribute")
    return tuple(attributes) or None
