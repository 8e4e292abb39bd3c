"""The five kinds of exercise: what each takes as an answer, and what it checks."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from inspect import cleandoc, isfunction
from pathlib import Path
from textwrap import dedent
from traceback import extract_tb
from typing import Any

import numpy as np

from mlirlab.analysis import cache
from mlirlab.analysis.tiling import Nest, Tiling
from mlirlab.api.module import Module, ModuleFunction, entry_of, parse
from mlirlab.classroom.behaviour import Behaviour
from mlirlab.classroom.exercises import Exercise
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.rules import Rule
from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects import linalg
from mlirlab.ir import Function, verify
from mlirlab.rewrite import Pattern, apply_patterns, pattern
from mlirlab.rewrite.driver import erase_dead_ops

_PACKAGE = str(Path(__file__).parent.parent)
_HEADER = re.compile(r"^\s*\w+\.func\s+(?:public\s+)?(@[^{]*)\{", re.MULTILINE)
_NBGRADER_STUB = re.compile(r"^\s*raise NotImplementedError\(\)\s*$", re.MULTILINE)


@dataclass(eq=False, repr=False, kw_only=True)
class WriteFunction(Behaviour, Exercise):
    """The answer is IR. It must keep the signature of the starter's function, and agree with `reference`.

    That is a Python function, which returns the results and writes to the buffers, or else the text of a module.
    """

    starter: str
    reference: Callable[..., Any] | str
    rules: Sequence[Rule] = ()

    @property
    def cell(self) -> str:
        return f"%%mlir --exercise {self.name}\n{_block(self.starter)}"

    def _accept(self, answer: Any) -> str:
        if not isinstance(answer, str | Module | ModuleFunction):
            raise _not_an_answer(answer, "MLIR text or a Module")
        return str(answer._module if isinstance(answer, ModuleFunction) else answer)

    def _check(self, answer: str) -> Iterator[Finding]:
        wanted = self._declaration()
        name, valid = wanted.__name__, Finding("Is valid IR", None)
        if _NBGRADER_STUB.search(answer):
            yield Finding("Is answered", False, "write your MLIR in place of `# YOUR CODE HERE` and the `raise` below")
            return
        yield valid
        try:
            module = parse(answer)
            function = module[name]
        except MLIRError as error:
            yield replace(valid, passed=False, error=error)
            return
        if function._function.function_type != wanted._function.function_type:
            yield Finding(f"Keeps the signature `{wanted!r}`", False, f"found `{function!r}`")
            return
        yield replace(valid, passed=True)
        reference = parse(self.reference)[name] if isinstance(self.reference, str) else self.reference
        yield from self._compare(function, reference, "Gives the right answers")
        if self.rules:
            yield Finding("Has the required structure", None)
            live = _live_part(module, name)
            yield from (rule._finding(live) for rule in self.rules)

    def _declaration(self) -> ModuleFunction:
        """The starter's function. If the starter is broken, the last public header in it."""
        try:
            module = parse(self.starter)
        except MLIRError:
            module = parse(f"func.func private {_HEADER.findall(self.starter)[-1]}")
            return module[next(iter(module._functions))]
        return entry_of(module)


class FixIR(WriteFunction):
    """Like WriteFunction, with a starter that is complete but wrong. It need not parse, except for its signature."""


def _live_part(module: Module, entry: str) -> Module:
    """What a call of `entry` runs, in one function: a rule is neither met by dead code nor dodged by a helper."""
    root = module.apply("inline")._root
    erase_dead_ops(root)
    for op in root.walk():
        if isinstance(op, Function) and op.sym_name != entry:
            op.update(sym_visibility="private")
    return Module(root).apply("symbol-dce")


@dataclass(eq=False, repr=False, kw_only=True)
class _AboutProgram(Exercise):
    source: str

    @property
    def program(self) -> Module:
        """The program that the exercise is about, to experiment on."""
        return parse(_block(self.source))

    @property
    def prompt(self) -> str:
        return f"{super().prompt}\n\n{_fenced(self.source)}"

    def _python_cell(self, variable: str, starter: str, experiment: str) -> str:
        return (
            f'import mlirlab\n\nprogram = mlirlab.exercise("{self.name}").program  # try {experiment} in a new cell\n'
            f'{variable} = {starter}\nmlirlab.grade("{self.name}", {variable})'
        )


@dataclass(eq=False, repr=False, kw_only=True)
class FindPipeline(Behaviour, _AboutProgram):
    """The answer is a pipeline of mlirlab's own passes, after which `source` obeys `rules` and means the same."""

    rules: Sequence[Rule]
    starter: str = ""

    @property
    def cell(self) -> str:
        return self._python_cell("pipeline", f'"{self.starter}"', "program.trace(pipeline)")

    def _accept(self, answer: Any) -> str:
        if isinstance(answer, list | tuple) and all(isinstance(step, str) for step in answer):
            answer = ",".join(answer)
        if not isinstance(answer, str):
            raise _not_an_answer(answer, 'a pipeline such as "canonicalize,cse"')
        return re.sub("//.*", "", answer).strip()

    def _check(self, answer: str) -> Iterator[Finding]:
        before, runs = self.program, Finding("The pipeline runs", None)
        yield runs
        try:
            after = before.apply(answer)
        except MLIRError as error:
            yield replace(runs, passed=False, error=error)
            return
        remarks = "".join(f"// {remark}\n" for remark in after.remarks[:5])
        yield replace(runs, passed=True, listings=(("what it gives", remarks + _unwrapped(after)),))
        name = entry_of(before).__name__
        yield from self._compare(after[name], before[name], "The program gives the same answers")
        yield from (rule._finding(after) for rule in self.rules)


@dataclass(eq=False, repr=False, kw_only=True)
class PickTiles(_AboutProgram):
    """The answer is a tile size for each loop of the last linalg op in `source`, whose shapes are static.

    One tile must fit in `cache_bytes`. The cache model may count `most_misses`, and there may be `most_tiles`.
    """

    starter: Sequence[int]
    cache_bytes: int
    most_misses: int | None = None
    most_tiles: int | None = None
    rules: Sequence[Rule] = ()
    then: str = ""  # passes to run after tiling, before the rules are checked

    @property
    def cell(self) -> str:
        return self._python_cell("sizes", str(list(self.starter)), "program.tiles(sizes=sizes)")

    def _accept(self, answer: Any) -> tuple[int, ...]:
        sizes = answer
        if isinstance(answer, str):
            words = re.split(r"[\s,x]+", re.sub("//.*", "", answer).strip().strip("[]()"))
            sizes = [int(word) if word.isdecimal() else word for word in words]
        sizes = list(sizes) if np.iterable(sizes) else [sizes]
        if len(sizes) != len(self.starter) or not all(isinstance(n, int | np.integer) and n >= 0 for n in sizes):
            raise _not_an_answer(
                answer, f"{plural(len(self.starter), 'size')}, none negative, as in {list(self.starter)}"
            )
        return tuple(map(int, sizes))

    def _check(self, answer: tuple[int, ...]) -> Iterator[Finding]:
        before = self.program
        op = [op for op in before._root.walk() if isinstance(op, linalg.Structured)][-1]
        tiling = Tiling.of(Nest.of(op, [""] * len(op.operands)), answer)
        yield _within(f"A tile fits in {self.cache_bytes:,} bytes", tiling.bytes_per_tile(), self.cache_bytes, "bytes")
        if self.most_tiles is not None:
            yield _within(f"At most {self.most_tiles:,} tiles", tiling.tile_count, self.most_tiles, "tiles")
        if self.most_misses is not None:
            misses = cache.misses(tiling, self.cache_bytes).total
            yield _within(f"At most {self.most_misses:,} cache misses", misses, self.most_misses, "misses")
        if self.rules:
            after = before.apply(f"tile{{sizes={','.join(map(str, answer))}}},{self.then}")
            yield from (rule._finding(after) for rule in self.rules)


def _within(requirement: str, found: int, most: int, unit: str) -> Finding:
    return Finding(requirement, found <= most, f"yours: {found:,} {unit}")


class Trial:
    """A function to try a pattern on, and the rules that must hold afterwards. `about` says what it shows."""

    def __init__(self, about: str, source: str, *rules: Rule) -> None:
        self.about, self.source, self.rules = about, source, rules


@dataclass(eq=False, repr=False, kw_only=True)
class WritePattern(Behaviour, Exercise):
    """The answer is a pattern, or a list of them. It must keep the meaning of each trial, and meet its rules.

    `starter` is Python whose last function is the pattern. The prompt shows only the first trial.
    """

    starter: str
    trials: Sequence[Trial]

    @property
    def program(self) -> Module:
        """The first trial, to experiment on."""
        return parse(_block(self.trials[0].source))

    @property
    def prompt(self) -> str:
        return f"{super().prompt}\n\nIt is tried on this function, and others:\n\n{_fenced(self.trials[0].source)}"

    @property
    def cell(self) -> str:
        name = re.findall(r"^def (\w+)", _block(self.starter), re.MULTILINE)[-1]
        return f'import mlirlab\n{_block(self.starter)}\n\n\nmlirlab.grade("{self.name}", {name})'

    def _accept(self, answer: Any) -> list[Pattern]:
        given = answer if type(answer) in (list, tuple) else [answer]
        if not all(isinstance(one, Pattern) or (isfunction(one) and one.__code__.co_argcount >= 2) for one in given):
            raise _not_an_answer(answer, "a function of `op` and `build` under `@pattern`")
        return [one if isinstance(one, Pattern) else pattern(one) for one in given]

    def _check(self, answer: list[Pattern]) -> Iterator[Finding]:
        for trial in self.trials:
            listings = (("before", _block(trial.source)),)
            yield Finding(trial.about, None, listings=listings)
            with redirect_stdout(io.StringIO()) as printed:
                for finding in self._try(trial, answer):
                    said = (("it printed", printed.getvalue()[:2000]),) if printed.tell() else ()
                    shown = () if finding.passed else (*listings, *finding.listings, *said)
                    yield replace(finding, listings=shown)

    def _try(self, trial: Trial, patterns: list[Pattern]) -> Iterator[Finding]:
        """Of the findings that this yields, one is decided."""
        before = parse(_block(trial.source))
        root, failure = before._root.clone(), Finding(trial.about, False)
        try:
            apply_patterns(root, patterns)
            verify(root)
        except MLIRError as error:
            yield replace(failure, detail="the rewrite fails", error=error)
            return
        except (Exception, SystemExit) as error:
            frames = [frame for frame in extract_tb(error.__traceback__) if not frame.filename.startswith(_PACKAGE)]
            place = (frames[-1].filename, frames[-1].lineno or 0) if frames else None
            yield replace(failure, detail=f"it raises {type(error).__name__}: {error}", python_line=place)
            return
        after, name = Module(root), entry_of(before).__name__
        listings = (("after your pattern", _unwrapped(after)),)
        for finding in self._compare(after[name], before[name], trial.about):
            if not finding.passed:
                yield replace(finding, listings=listings)
        if finding.passed:
            broken = [found for rule in trial.rules if not (found := rule._finding(after)).passed]
            detail = "; ".join(f"wanted {_as_clause(found)}" for found in broken)
            if broken and str(after) == str(before):
                detail = "it changed nothing"
            yield Finding(trial.about, not broken, detail, listings=listings)


def _fenced(text: str) -> str:
    return f"```mlir\n{_block(text)}\n```"


def _as_clause(finding: Finding) -> str:
    return f"“{finding.requirement}”" + f", but {finding.detail}" * bool(finding.detail)


def _unwrapped(module: Module) -> str:
    """Its text without the `module { }` around it, as the student's own has none."""
    return re.sub(r"(?ms)^module \{\n(.*)^\}\s*", lambda found: dedent(found[1]), str(module))


def _block(text: str) -> str:
    return cleandoc("\n" + text)


def _not_an_answer(answer: Any, wanted: str) -> MLIRError:
    return MLIRError(f"expected {wanted}, but got {repr(answer)[:80]}")
