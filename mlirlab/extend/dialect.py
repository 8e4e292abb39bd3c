"""A user's dialect: its ops are checked as they are declared, and its types are plain dataclasses."""

import dataclasses
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import TypeVar, get_origin, get_type_hints

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.extend.declarations import check_declaration
from mlirlab.extend.results import check_results_of
from mlirlab.ir import IntegerAttr, Op, Type, registry
from mlirlab.ir.attributes import Attribute, attribute_text
from mlirlab.ir.registry import OpClass, PartReader, TypeReader, adopt, find_op, find_type, is_builtin

TypeClass = TypeVar("TypeClass", bound=type[Type])

_readers: dict[type, tuple[str, TypeReader]] = {}  # by the class of a user's type, its name and how it is read


class Dialect(registry.Dialect):
    """A namespace for your ops and types.

    `constant` names the op, with a `value` attribute, that its pure ops fold to. `cast` names the op that `inline`
    puts between a call's values and the function's, where their types differ.
    """

    def __init__(
        self, name: str, also: Iterable[str] = (), *, constant: str | None = "arith.constant", cast: str | None = None
    ) -> None:
        super().__init__(name, also, constant=constant, cast=cast)

    def op(self, name: str, traits: int = 0, spellings: Iterable[str] = ()) -> Callable[[OpClass], OpClass]:
        """Declare a subclass of `Op` as `dialect.name`. `traits` add to those of its base."""
        if not isinstance(name, str):
            raise MLIRError("an op needs a name", hint=f'write @{self.name}.op("name") above its class')
        register = super().op(name, traits, spellings)

        def declare(cls: OpClass) -> OpClass:
            if not (isinstance(cls, type) and issubclass(cls, Op)):
                raise MLIRError(f"{self.name}.{name} must be a class that derives from Op")
            return register(cls)

        return declare

    def admit(self, cls: type[Op]) -> None:
        """A cell may be run again, so a name of the user's can be taken twice; one of ours cannot."""
        for name in (cls.name, *cls.spellings):
            taken = find_op(name)
            if taken and not isinstance(taken.dialect, Dialect):
                raise MLIRError(f"mlirlab already has an op named {name}", hint="declare yours in another dialect")
        check_declaration(cls)
        check_results_of(cls)

    def member(
        self, family: type[Op], name: str, doc: str, traits: int = 0, spellings: Iterable[str] = (), **members: object
    ) -> type[Op]:
        """Register a subclass of `family` that sets these attributes. Unlike a `class`, it has no source to show."""
        namespace = {key: staticmethod(value) if callable(value) else value for key, value in members.items()}
        class_name = name.title().replace("_", "").replace(".", "")
        cls = type(class_name, (family,), {"__doc__": doc, "__module__": family.__module__, **namespace})
        return self.op(name, traits, spellings)(cls)

    def dataclass_type(self, name: str) -> Callable[[TypeClass], TypeClass]:
        """Make a subclass of `Type` the type `!dialect.name<...>`, with a parameter for each annotated field.

        A field is an `int`, a `str`, a `bool` or a `Type`. The last may be a tuple of such, which takes the rest.
        """
        full_name = f"{self.name}.{name}"
        if is_builtin(self.name) and find_type(full_name):
            raise MLIRError(f"mlirlab already has a type named !{full_name}", hint="declare yours in another dialect")

        def declare(cls: TypeClass) -> TypeClass:
            if not (isinstance(cls, type) and issubclass(cls, Type)):
                raise MLIRError(f"!{full_name} must be a class that derives from Type")
            if "__dataclass_fields__" not in vars(cls):  # its author may have made it one, for a type checker to see
                dataclasses.dataclass(frozen=True, repr=False)(cls)
            if cls.__hash__ is None:
                raise MLIRError(f"!{full_name} must not change once it is made", hint="write @dataclass(frozen=True)")
            parameters = _Parameters(cls, f"!{full_name}")
            setattr(cls, "__str__", lambda self: parameters.text(self))  # noqa: B010
            cls.noun = f"a !{full_name}"
            _readers[cls] = (parameters.name, self.type(name)(parameters.read))
            return cls

        return declare


def declare_again(module: ModuleType) -> None:
    """Give the ops and types of a Python module their names back, should others have taken them since."""
    for cls in (member for member in vars(module).values() if isinstance(member, type)):
        if cls in _readers:
            adopt(*_readers[cls])
        elif issubclass(cls, Op) and isinstance(vars(cls).get("dialect"), Dialect):
            adopt(cls.name, cls)


class _Parameters:
    """Reads and prints what stands between the angle brackets of one type."""

    def __init__(self, cls: type[Type], name: str) -> None:
        self.cls, self.name = cls, name
        self.kinds = {key: kind for key, kind in get_type_hints(cls).items() if key != "noun"}
        self.takes_rest = bool(self.kinds) and get_origin(list(self.kinds.values())[-1]) is tuple
        self.fixed = list(self.kinds)[:-1] if self.takes_rest else list(self.kinds)
        for key in self.fixed:
            kind = self.kinds[key]
            if not (isinstance(kind, type) and issubclass(kind, int | str | Type)):
                hint = "a parameter is an int, a str, a bool or a Type, and the last may be a tuple of them"
                raise MLIRError(f"{name} cannot have the parameter {key}: {kind}", hint=hint)

    def read(self, body: str | None, parts: PartReader) -> Type:
        listed = parts.attribute(f"[{body or ''}]")
        values = [_to_python(item) for item in listed] if isinstance(listed, tuple) else []
        count = len(self.fixed)
        if len(values) < count or (len(values) > count and not self.takes_rest):
            wanted = ", ".join(self.kinds) or "none"
            raise MLIRError(f"{self.name} has the parameters {wanted}, but found {plural(len(values), 'parameter')}")
        for key, value in zip(self.fixed, values):
            if not isinstance(value, self.kinds[key]):
                raise MLIRError(f"the {key} of {self.name} must be of class {self.kinds[key].__name__}, found {value}")
        arguments: list[object] = [*values[:count]]
        if self.takes_rest:
            arguments.append(tuple(values[count:]))
        return self.cls(*arguments)

    def text(self, type: Type) -> str:
        values = [vars(type)[key] for key in self.kinds]
        if self.takes_rest:
            values += values.pop()
        return f"{self.name}<{', '.join(map(attribute_text, values))}>" if self.kinds else self.name


def _to_python(attribute: Attribute) -> Attribute | int:
    return attribute.value if isinstance(attribute, IntegerAttr) else attribute
