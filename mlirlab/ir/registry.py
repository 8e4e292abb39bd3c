"""Which class each op name and each dialect type stands for. A dialect is imported when its name is first met."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import Protocol, TypeVar

from mlirlab.ir.attributes import Attribute
from mlirlab.ir.operation import Op
from mlirlab.ir.types import Type


class PartReader(Protocol):
    """Reads a part of the body of a dialect's type."""

    def type(self, text: str) -> Type: ...
    def attribute(self, text: str) -> Attribute: ...


OpClass = TypeVar("OpClass", bound=type[Op])
Found = TypeVar("Found")
TypeReader = Callable[[str | None, PartReader], Type]

_ops: dict[str, type[Op]] = {}
_types: dict[str, TypeReader] = {}
_modules: dict[str, list[str]] = {}  # by prefix: the Python modules that declare ops with it
_not_modelled: set[str] = set()
_open_ended: dict[str, type[Op]] = {}  # by the first two parts of a name, such as `torch.aten`


class Dialect:
    """A namespace of ops and types.

    `also` lists prefixes under which every op is known too. `constant` names the op, with a `value` attribute, that
    its ops fold to; without one they are not folded. `cast` names the op that the inliner may put between a call's
    values and the function's, where their types differ. All its ops have the `traits`.
    """

    def __init__(
        self,
        name: str,
        also: Iterable[str] = (),
        *,
        constant: str | None = None,
        cast: str | None = None,
        traits: int = 0,
    ) -> None:
        self.name = name
        self.also = tuple(also)
        self.constant = constant
        self.cast = cast
        self.traits = traits

    def op(self, name: str, traits: int = 0, spellings: Iterable[str] = ()) -> Callable[[OpClass], OpClass]:
        """Register a class as `dialect.name`. `traits` add to those of its base; `spellings` are full names.

        The ops of a family can inherit one example, in which `$OP` stands for the name of each.
        """

        def register(cls: OpClass) -> OpClass:
            cls.name, cls.dialect = f"{self.name}.{name}", self
            cls.traits |= traits | self.traits
            cls.example = cls.example.replace("$OP", cls.name)
            cls.spellings = (*spellings, *(f"{prefix}.{name}" for prefix in self.also))
            self.admit(cls)
            _modules.setdefault(self.name, [])
            _ops.update(dict.fromkeys((cls.name, *cls.spellings), cls))
            return cls

        return register

    def open_ended(self, *groups: str) -> Callable[[OpClass], OpClass]:
        """Register a base class for every `dialect.group.*` that has no class. Each name gets a subclass when met."""

        def register(cls: OpClass) -> OpClass:
            cls.dialect = self
            _open_ended.update((f"{self.name}.{group}", cls) for group in groups)
            return cls

        return register

    def admit(self, cls: type[Op]) -> None:
        """Raise if this op must not be registered. Ours are checked by the tests, which keeps start-up short."""

    def type(self, name: str, spellings: Iterable[str] = ()) -> Callable[[TypeReader], TypeReader]:
        """Register `reader(body, parts)` for `!dialect.name<body>`; `parts.type(text)` reads a type in the body."""

        def register(reader: TypeReader) -> TypeReader:
            _types.update(dict.fromkeys((f"{self.name}.{name}", *spellings), reader))
            return reader

        return register

    def not_modelled(self, names: str) -> None:
        """Name real ops that stay opaque, so that they are not taken for typos."""
        _not_modelled.update(f"{prefix}.{name}" for prefix in (self.name, *self.also) for name in names.split())


def provide(module: str, *prefixes: str) -> None:
    """Say that importing `module` registers the names that start with these prefixes."""
    for prefix in prefixes:
        _modules.setdefault(prefix, []).append(module)


def _find(table: Mapping[str, Found], name: str) -> Found | None:
    for module in _modules.get(name.partition(".")[0], ()):
        if name in table:
            break
        import_module(module)
    return table.get(name)


def find_op(name: str) -> type[Op] | None:
    return _ops.get(name) or _find(_ops, name) or _find_open_ended(name)


def _find_open_ended(name: str) -> type[Op] | None:
    parts = name.split(".")
    group = ".".join(parts[:2])
    return _subclass(group, name) if group in _open_ended and len(parts) > 2 and name not in _not_modelled else None


@cache
def _subclass(group: str, name: str) -> type[Op]:
    base = _open_ended[group]
    return type(base.__name__, (base,), {"name": name, "__doc__": base.__doc__, "__module__": base.__module__})


def find_type(name: str) -> TypeReader | None:
    return _find(_types, name)


def is_not_modelled(name: str) -> bool:
    return name in _not_modelled


def dialect_names() -> set[str]:
    return set(_modules)


def is_builtin(dialect: str) -> bool:
    """Whether the dialect comes with mlirlab, rather than from a user."""
    return bool(_modules.get(dialect))


def all_ops() -> dict[str, type[Op]]:
    """Every op class, under each of its spellings."""
    for modules in list(_modules.values()):
        for module in modules:
            import_module(module)
    return dict(_ops)


def users_declarations() -> dict[str, type[Op] | TypeReader]:
    """The ops and types that were declared outside mlirlab, by name. That of a type starts with "!"."""
    ops = {name: cls for name, cls in _ops.items() if _is_users(name, cls.__module__)}
    types = {f"!{name}": reader for name, reader in _types.items() if _is_users(name, reader.__module__)}
    return {**ops, **types}


def adopt(name: str, declared: type[Op] | TypeReader) -> None:
    """Register one of the `users_declarations` of another process."""
    _modules.setdefault(name.removeprefix("!").partition(".")[0], [])
    if isinstance(declared, type):
        _ops[name] = declared
    else:
        _types[name.removeprefix("!")] = declared


def _is_users(name: str, module: str) -> bool:
    is_in_our_dialect = bool(_modules.get(name.partition(".")[0]))
    return not (is_in_our_dialect and module.startswith("mlirlab."))
