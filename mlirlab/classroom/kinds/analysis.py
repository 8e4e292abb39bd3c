"""Exercises whose answer is a forward dataflow analysis."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar, cast

import numpy as np

from mlirlab.analysis.dataflow import ForwardAnalysis
from mlirlab.analysis.dataflow.lattice import Fact
from mlirlab.analysis.entry_points import functions_of
from mlirlab.api.module import Module, definition_of, entry_of, ir_of, parse
from mlirlab.classroom.behaviour import Behaviour
from mlirlab.classroom.findings import Finding, Labelled, Listing
from mlirlab.classroom.inputs import Inputs
from mlirlab.classroom.kinds.common import fenced, not_an_answer, unindented
from mlirlab.classroom.kinds.pattern import Sources, Trial
from mlirlab.classroom.kinds.python import PythonExercise
from mlirlab.classroom.slips import raised
from mlirlab.diagnostics import plural
from mlirlab.ir import Op, Value
from mlirlab.ir.operation import defined_by
from mlirlab.runtime.launch import parameters
from mlirlab.runtime.record import Recorder
from mlirlab.views.facts import AnnotatedIR

Held = TypeVar("Held")

_SOUND = "Is sound: every fact holds in every run"


class _Sighting(NamedTuple):
    """What a value held in a real run."""

    value: Value
    held: object
    arguments: tuple[Labelled, ...]
    operands: dict[Value, object]  # of the op that made it


class _Program(NamedTuple):
    root: Op
    sightings: list[_Sighting]  # from the simplest run, and in the order of that run: a cause before its effects


@dataclass(eq=False, repr=False, kw_only=True)
class WriteAnalysis(PythonExercise[Callable[[], ForwardAnalysis[Fact]]], Generic[Held, Fact]):
    """The answer is a subclass of `ForwardAnalysis`. It must be sound, and find the facts in `goals`.

    `holds(fact, value)` says what a fact means: whether it is true of a Python number, or of a tensor's array.
    It is asked of every value in runs of `programs` and of the goals, on `inputs` or else on awkward ones.
    `goals` has the facts to find, by the text of a function and then by the name of a value.
    `implies(found, wanted)` says whether a fact is precise enough; by default it must be the very one.
    """

    holds: Callable[[Fact, Held], bool]
    programs: Sources
    goals: Mapping[str, Mapping[str, Fact]]
    implies: Callable[[Fact, Fact], bool] = operator.eq
    inputs: Inputs | None = None

    def __post_init__(self) -> None:
        if not self.goals or not all(self.goals.values()):
            raise ValueError(f"{self.name} needs facts in its goals, or an analysis that knows nothing would pass")
        super().__post_init__()

    @property
    def program(self) -> Module:
        """The first goal, to experiment on."""
        return parse(unindented(next(iter(self.goals))))

    @property
    def prompt(self) -> str:
        parts = [super().prompt]
        for source, wanted in self.goals.items():
            facts = ", ".join(f"`{fact!r}` for `{name}`" for name, fact in wanted.items())
            parts += [f"Here it must find {facts}:", fenced(source)]
        return "\n\n".join(parts)

    def accept(self, answer: object) -> Callable[[], ForwardAnalysis[Fact]]:
        if isinstance(answer, ForwardAnalysis):
            return lambda: answer
        if isinstance(answer, type) and issubclass(answer, ForwardAnalysis):
            return answer
        raise not_an_answer(answer, "a class that derives from `ForwardAnalysis`")

    def check(self, answer: Callable[[], ForwardAnalysis[Fact]]) -> Iterator[Finding]:
        goals = {unindented(source): wanted for source, wanted in self.goals.items()}
        yield from self._check_soundness(answer, [*Trial(_SOUND, self.programs).functions(), *goals])
        for source, wanted in goals.items():
            yield from self._check_precision(answer, source, wanted)

    def _check_soundness(self, answer: Callable[[], ForwardAnalysis[Fact]], sources: list[str]) -> Iterator[Finding]:
        for seed, source in enumerate(sources):
            program, listings = _observed(source, self.inputs, seed), (Listing("the program", source),)
            yield Finding(_SOUND, None, listings=listings)
            try:
                facts = _solved(answer(), program.root)
            except (Exception, SystemExit) as error:
                yield replace(raised(_SOUND, error), listings=listings)
                return
            for seen in program.sightings:
                if fault := self._contradiction(facts, seen):
                    yield Finding(_SOUND, False, fault, inputs=seen.arguments, listings=_shown(program.root, facts))
                    return
        yield Finding(_SOUND, True, f"in {plural(len(sources), 'function')}")

    def _contradiction(self, facts: dict[Value, Fact], seen: _Sighting) -> str | None:
        if seen.value not in facts:
            return f"it finds that the code of `{_name(seen.value)}` never runs, but it does"
        fact = facts[seen.value]
        try:
            if self.holds(fact, cast(Held, seen.held)):
                return None
        except Exception:  # an instructor's test need not expect every slip
            return f"it finds `{fact!r}` for `{_name(seen.value)}`, and that is none of the task's facts"
        fault = f"it finds `{fact!r}` for `{_name(seen.value)}`, but in one run its value is {seen.held}"
        operands = " and ".join(f"`{_name(value)}` is {held}" for value, held in seen.operands.items())
        op = seen.value.defining_op
        return f"{fault}. It comes from `{op.name}`, where {operands}" if op and operands else fault

    def _check_precision(
        self, answer: Callable[[], ForwardAnalysis[Fact]], source: str, wanted: Mapping[str, Fact]
    ) -> Iterator[Finding]:
        module = parse(source)
        root, requirement = ir_of(module), f"Is precise enough on `@{entry_of(module).__name__}`"
        values = {_name(value): value for value in _values(root)}
        if missing := wanted.keys() - values.keys():
            raise ValueError(f"a goal has no value named {', '.join(sorted(missing))}")
        yield Finding(requirement, None)
        try:
            facts = _solved(answer(), root)
        except (Exception, SystemExit) as error:
            yield raised(requirement, error)
            return
        for name, goal in wanted.items():
            if values[name] not in facts or not self._meets(facts[values[name]], goal):
                detail = f"it finds `{facts.get(values[name])!r}` for `{name}`, but should find `{goal!r}`"
                yield Finding(requirement, False, detail, listings=_shown(root, facts))
                return
        yield Finding(requirement, True)

    def _meets(self, found: Fact, wanted: Fact) -> bool:
        try:
            return bool(self.implies(found, wanted))
        except Exception:  # it is no fact at all, as the check of soundness has said
            return False


def _solved(analysis: ForwardAnalysis[Fact], root: Op) -> dict[Value, Fact]:
    """It is given a copy without names, so it can neither spoil the program nor recognise a goal by them."""
    copy = root.clone()
    originals = dict(zip(_values(copy), _values(root)))
    for value in originals:
        value.name = None
    return {originals[value]: fact for value, fact in analysis.solve(copy).facts.items()}


@lru_cache(maxsize=1024)
def _observed(source: str, inputs: Inputs | None, seed: int) -> _Program:
    """Runs do not depend on the answer, so a student's second try reuses them."""
    module = parse(source)
    function = definition_of(entry_of(module))
    declared = parameters(function)
    calls = Behaviour(inputs=inputs, extremes=True, wide=True).calls(tuple(one.type for one in declared), seed)
    recorder = Recorder(function, is_shown=lambda op: True)
    sightings: dict[tuple[Value, bytes], _Sighting] = {}
    for call in calls:
        arguments = tuple(Labelled(one.name, np.asarray(given), str(one.type)) for one, given in zip(declared, call))
        recorder.history.clear()
        recorder.events.clear()
        recorder.record(call, None, None)
        if not recorder.history:
            raise ValueError(f"this program cannot be run, so it tests nothing:\n{source}")
        latest: dict[Value, object] = {}
        for value, kept in recorder.history:
            if isinstance(kept, np.generic | np.ndarray):  # and so neither a buffer nor poison
                latest[value] = kept if kept.ndim else kept.item()
                if (value, kept.tobytes()) not in sightings:
                    sightings[value, kept.tobytes()] = _Sighting(value, latest[value], arguments, _read(value, latest))
    return _Program(ir_of(module), list(sightings.values()))


def _read(value: Value, latest: dict[Value, object]) -> dict[Value, object]:
    op = value.defining_op
    return {operand: latest[operand] for operand in op.operands if operand in latest} if op else {}


def _values(root: Op) -> list[Value]:
    return [value for op in root.walk() for value in defined_by(op)]


def _name(value: Value) -> str:
    return f"%{value.name}"


def _shown(root: Op, facts: dict[Value, Fact]) -> tuple[Listing]:
    functions = list(functions_of(root).values())
    descriptions = {value: f"has {fact!r}" for value, fact in facts.items()}
    view = AnnotatedIR(functions[0] if len(functions) == 1 else root, descriptions, ())
    return (Listing("what your analysis finds", view.text()),)
