"""Requirements on the shape of a program. An op is named in full or by a wildcard, as in "scf.*"."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from mlirlab.api.module import Module, entry_of
from mlirlab.classroom.findings import Finding
from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Op

_SCAFFOLDING = ("builtin.module", "func.func", "func.return", "arith.constant", "*.yield")


class Rule(NamedTuple):
    """`holds(module)` decides. If it does not hold, `explain(module)` says what was found."""

    text: str
    holds: Callable[[Module], bool]
    explain: Callable[[Module], str] | None = None

    def check(self, module: Module) -> Iterator[Finding]:
        """A rule may run or transform the program, and fails if that does."""
        yield Finding(self.text, None)
        try:
            passed = bool(self.holds(module))
            detail = self.explain(module) if self.explain and not passed else ""
        except MLIRError as error:
            yield Finding(self.text, False, "it fails before this can be told", error)
        else:
            yield Finding(self.text, passed, detail)


def uses(*ops: str) -> Rule:
    """At least one of these ops."""
    return _count(f"Uses {_listed(ops)}", ops, lambda count: count > 0)


def no(*ops: str) -> Rule:
    return _count(f"No {_listed(ops)}", ops, lambda count: count == 0)


def exactly(number: int, *ops: str) -> Rule:
    return _count(f"Exactly {number} {_listed(ops)}", ops, lambda count: count == number)


def at_most(number: int, *ops: str) -> Rule:
    return _count(f"At most {number} {_listed(ops)}", ops, lambda count: count <= number)


def only(*ops: str) -> Rule:
    """No op but these, apart from constants, returns and yields."""

    def others(module: Module) -> Counter[str]:
        return module.op_counts() - _matching(module, (*ops, *_SCAFFOLDING))

    return Rule(f"No ops but {_listed(ops, 'and')}", lambda module: not others(module), lambda m: _found(others(m)))


def measures_at_most(most: int, unit: str, measure: Callable[[Module], int]) -> Rule:
    """A target on a figure that no clock affects, such as FLOPs or memory transactions."""
    return Rule(f"At most {most:,} {unit}", lambda module: measure(module) <= most, lambda m: f"yours: {measure(m):,}")


def misses_at_most(most: int, cache_bytes: int) -> Rule:
    """A target on the cost model's misses, for a function whose sizes are static."""
    unit = f"misses of a cache of {cache_bytes:,} bytes"
    return measures_at_most(most, unit, lambda module: entry_of(module).cost().misses(cache_bytes))


def none_of(text: str, offenders: Callable[[Module], Iterable[Op]]) -> Rule:
    """Holds if `offenders(module)` finds no op, and otherwise names those that it finds."""

    def counts(module: Module) -> Counter[str]:
        return Counter(op.name for op in offenders(module))

    return Rule(text, lambda module: not counts(module), lambda module: _found(counts(module)))


def is_named(name: str, ops: Sequence[str]) -> bool:
    return any(fnmatchcase(name, op) for op in ops)


def _count(text: str, ops: Sequence[str], is_right: Callable[[int], bool]) -> Rule:
    return Rule(text, lambda module: is_right(_matching(module, ops).total()), lambda m: _found(_matching(m, ops)))


def _matching(module: Module, ops: Sequence[str]) -> Counter[str]:
    counts = module.op_counts()
    return Counter({name: count for name, count in counts.items() if is_named(name, ops)})


def _found(counts: Counter[str]) -> str:
    if not counts:
        return "found none"
    # A yield only comes with the op that holds it.
    telling = Counter({name: count for name, count in counts.items() if not is_named(name, ["*.yield"])})
    return "found " + ", ".join(f"{count} `{name}`" for name, count in (telling or counts).most_common(5))


def _listed(ops: Sequence[str], conjunction: str = "or") -> str:
    *first, last = (f"`{op}`" for op in ops)
    return f"{', '.join(first)} {conjunction} {last}" if first else last
