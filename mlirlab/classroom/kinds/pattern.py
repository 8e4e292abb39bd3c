"""Exercises whose answer is a rewrite pattern."""

import io
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import import_module
from inspect import isfunction

import numpy as np

from mlirlab.api.module import Module, entry_of, ir_of, parse
from mlirlab.classroom.behaviour import SEED, Behaviour
from mlirlab.classroom.findings import Finding, Listing
from mlirlab.classroom.kinds.common import fenced, new_warning, not_an_answer, unindented, unwrapped
from mlirlab.classroom.kinds.python import PythonExercise
from mlirlab.classroom.rules import Rule
from mlirlab.classroom.slips import explained
from mlirlab.diagnostics import plural
from mlirlab.extend.dialect import declare_again
from mlirlab.ir import Op, verify
from mlirlab.rewrite import Pattern, apply_patterns, pattern

Sources = Callable[[np.random.Generator], Iterable[str]]
"""Yields the text of one function after another."""

_PRINTED_CHARACTERS = 2000


class Trial:
    """Functions to try a pattern on, and the rules that must hold afterwards. `about` says what they show.

    `source` is the text of one, or generates many.
    """

    def __init__(self, about: str, source: str | Sources, *rules: Rule) -> None:
        self.about = about
        self.source = source
        self.rules = rules

    def functions(self) -> list[str]:
        texts = [self.source] if isinstance(self.source, str) else self.source(np.random.default_rng(SEED))
        distinct = list(dict.fromkeys(map(unindented, texts)))
        if not distinct:
            raise ValueError(f"the trial “{self.about}” has no function, so every answer would pass")
        return distinct


@dataclass(eq=False, repr=False, kw_only=True)
class WritePattern(Behaviour, PythonExercise[list[Pattern]]):
    """The answer is a pattern, or a list of them. It must keep the meaning of each trial, and meet its rules.

    `starter` is Python whose last function is the pattern. The prompt shows only the first trial.
    `dialect` names the Python module that declares the trials' ops, so that no cell can give them another meaning.
    """

    trials: Sequence[Trial]
    dialect: str = ""

    @property
    def program(self) -> Module:
        """The first trial, to experiment on."""
        self._declare_dialect()
        return parse(self.trials[0].functions()[0])

    @property
    def prompt(self) -> str:
        first, *rest = self.trials[0].functions()
        others = ", and others" if rest or len(self.trials) > 1 else ""
        return f"{super().prompt}\n\nIt is tried on this function{others}:\n\n{fenced(first)}"

    def accept(self, answer: object) -> list[Pattern]:
        if isinstance(answer, list | tuple) and not isinstance(answer, Pattern):
            return list(map(_as_pattern, answer))
        return [_as_pattern(answer)]

    def check(self, answer: list[Pattern]) -> Iterator[Finding]:
        self._declare_dialect()
        for trial in self.trials:
            yield from self._check_trial(trial, answer)

    def rewrite(self, root: Op, patterns: list[Pattern]) -> None:
        apply_patterns(root, patterns)

    def _declare_dialect(self) -> None:
        if self.dialect:
            declare_again(import_module(self.dialect))

    def _check_trial(self, trial: Trial, patterns: list[Pattern]) -> Iterator[Finding]:
        sources = trial.functions()
        for number, source in enumerate(sources):
            before = Listing("before", source)
            yield Finding(trial.about, None, listings=(before,))
            with redirect_stdout(io.StringIO()) as printed:
                failure = yield from self._try(trial, source, patterns, number)
            if failure:
                listings = [before, *failure.listings]
                if printed.getvalue():
                    listings.append(Listing("it printed", printed.getvalue()[:_PRINTED_CHARACTERS]))
                yield replace(failure, listings=tuple(listings))
                return
        yield Finding(trial.about, True, f"in {plural(len(sources), 'function')}" if len(sources) > 1 else "")

    def _try(
        self, trial: Trial, source: str, patterns: list[Pattern], number: int
    ) -> Generator[Finding, None, Finding | None]:
        """Yields the checks that are under way, and returns the failure if there is one."""
        before, text_before = _read(source)
        root = ir_of(before).clone()
        try:
            self.rewrite(root, patterns)
            verify(root)
        except (Exception, SystemExit) as error:
            return explained(trial.about, error)
        after = Module(root)
        text_after = unwrapped(after)
        failure = Finding(trial.about, False, listings=(Listing("after your pattern", text_after),))
        if warning := new_warning(before, after):
            return replace(failure, detail="what it builds draws a warning", error=warning)
        has_changed = text_after != text_before
        if has_changed:
            name = entry_of(before).__name__
            # Many functions each get a few inputs, and not the same ones.
            seed = None if isinstance(trial.source, str) else number
            for finding in self.compare(after[name], before[name], trial.about, few_from=seed):
                if finding.passed is None:
                    yield replace(finding, listings=(Listing("before", source), *failure.listings))
                elif not finding.passed:
                    return replace(finding, listings=failure.listings)
        broken = [found for rule in trial.rules for found in rule.check(after) if found.passed is False]
        if not broken:
            return None
        return replace(failure, detail="; ".join(map(_wanted, broken)) if has_changed else "it changed nothing")


@lru_cache(maxsize=1024)
def _read(source: str) -> tuple[Module, str]:
    """A trial's function and how it prints. A student tries the same ones again and again."""
    module = parse(source)
    return module, unwrapped(module)


def _as_pattern(given: object) -> Pattern:
    if isinstance(given, Pattern):
        return given
    if isfunction(given) and given.__code__.co_argcount >= 2:
        return pattern(given)
    raise not_an_answer(given, "a function of `op` and `build` under `@pattern`")


def _wanted(broken: Finding) -> str:
    if broken.detail:
        return f"wanted “{broken.requirement}”, but {broken.detail}"
    return f"wanted “{broken.requirement}”"
