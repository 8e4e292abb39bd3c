"""`Tuning`, which `m["f"].autotune(...)` gives: a search of a schedule's parameters."""

import inspect
import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from numbers import Real

from mlirlab.api.cost import Cost
from mlirlab.api.module import Module, definition_of
from mlirlab.api.progress import status_line
from mlirlab.api.racing import Referee
from mlirlab.api.schedule import Schedule
from mlirlab.api.speed import module_around, seeded_arguments
from mlirlab.diagnostics import MLIRError
from mlirlab.ir import Function
from mlirlab.native import roofs
from mlirlab.native.process import require_llvmlite
from mlirlab.views.tuning import Candidate, Search, tuning_view
from mlirlab.views.verdicts import Verdict

CACHE_BYTES = 32 * 2**10  # of the default model

MakeSchedule = Callable[..., Schedule | str]
Model = Callable[[Cost], float]
Space = Mapping[str, Iterable[object]] | Sequence[Mapping[str, object]]

_WANTED_SPACE = (
    'the space must give some values for each parameter, as in {"rows": [2, 4]}, '
    'or list candidates that have the same parameters, as in [{"rows": 2}, {"rows": 4}]'
)


class Tuning:
    """The candidates that were tried, and the best. Only one whose answer agrees with NumPy's can be that."""

    def __init__(
        self,
        function: Function,
        make_schedule: MakeSchedule,
        space: Space,
        arguments: Sequence[object],
        by: str,
        model: Model | None,
        tries: int,
    ) -> None:
        if by not in ("model", "clock"):
            raise MLIRError(f'by= must be "model" or "clock", not {by!r}')
        if by == "clock":
            require_llvmlite()
        points, size = _points(space, tries)
        _require_parameters(make_schedule, points[0])
        self._function, self._make_schedule = function, make_schedule
        self._model = model or (lambda cost: cost.misses(CACHE_BYTES))
        self._referee = Referee(function, arguments or seeded_arguments(function), None)
        self.candidates: list[Candidate] = []
        """In the order in which they were tried. Each has `parameters`, `verdict`, `score` and `seconds`."""
        measure = "your model" if model else f"misses in {CACHE_BYTES // 2**10} KiB"
        self._search = Search(function.sym_name, by, measure, self.candidates, len(points), size)
        with suppress(KeyboardInterrupt), status_line(lambda: tuning_view(self._search, is_running=True).html) as show:
            for parameters in points:
                show(f"Trying candidate {len(self.candidates) + 1:,} of {len(points):,}")
                self.candidates.append(self._tried(parameters))
        self._search = self._search._replace(is_busy=roofs.is_busy())

    def _tried(self, parameters: dict[str, object]) -> Candidate:
        referee = self._referee
        try:
            scheduled = self._scheduled(parameters)[self._function.sym_name]
            compiled = scheduled.native("") if find_spec("llvmlite") else None
        except MLIRError as error:
            return Candidate(parameters, Verdict("does not apply", error.message))
        call = referee.as_machine_code(compiled) if compiled else referee.on_numpy(definition_of(scheduled))
        verdict = referee.verdict(call)
        if verdict.kind != "agrees":
            return Candidate(parameters, verdict)
        seconds = compiled.seconds(*referee.arguments) if compiled else None
        try:
            return Candidate(parameters, verdict, self._score(scheduled.cost(*referee.arguments)), seconds)
        except MLIRError as error:
            return Candidate(parameters, Verdict("agrees", f"the model has no figure: {error.message}"), None, seconds)

    def _score(self, cost: Cost) -> float:
        score = self._model(cost)
        if not isinstance(score, Real) or not math.isfinite(score):
            raise MLIRError(f"it must return a finite number, and returned {score!r}")
        return score

    def _scheduled(self, parameters: Mapping[str, object]) -> Module:
        made, module = self._make_schedule(**parameters), module_around(self._function)
        if not isinstance(made, Schedule | str):
            raise MLIRError(f"make_schedule must return a Schedule or a pipeline, and returned {made!r}")
        return module.apply(made) if isinstance(made, str) else made.apply(module)

    @property
    def best(self) -> dict[str, object]:
        """The parameters of the best candidate. Of equals, the one that was tried first."""
        if (best := self._search.best(self._search.by)) is None:
            message = f"no candidate applied, gave NumPy's answer and got a figure by the {self._search.by}"
            raise MLIRError(message, hint="display the tuning to see why")
        return dict(best.parameters)

    @property
    def module(self) -> Module:
        """The module after the best schedule."""
        return self._scheduled(self.best)

    def _repr_html_(self) -> str:
        return tuning_view(self._search).html

    def __repr__(self) -> str:
        return tuning_view(self._search).text


def _require_parameters(make_schedule: MakeSchedule, point: Mapping[str, object]) -> None:
    try:
        inspect.signature(make_schedule).bind(**point)
    except TypeError as error:
        raise MLIRError(f"make_schedule must be a function that takes the names in the space: {error}") from None


def _points(space: Space, tries: int) -> tuple[list[dict[str, object]], int]:
    """Those to try, and the size of the space."""
    if not isinstance(tries, int) or tries < 1:
        raise MLIRError(f"tries= must be a whole number from 1 up, not {tries!r}")
    if isinstance(space, Mapping):
        return _drawn(space, tries)
    listed = list(space) if isinstance(space, Iterable) else []
    if not listed or not all(isinstance(point, Mapping) and point.keys() == listed[0].keys() for point in listed):
        raise MLIRError(_WANTED_SPACE)
    return [{name: point[name] for name in listed[0]} for point in listed[:tries]], len(listed)


def _drawn(space: Mapping[str, Iterable[object]], tries: int) -> tuple[list[dict[str, object]], int]:
    """Their order is seeded and random, so that a short search sees all parts of the space."""
    if not all(isinstance(values, Iterable) for values in space.values()):
        raise MLIRError(_WANTED_SPACE)
    choices = {name: [values] if isinstance(values, str) else list(values) for name, values in space.items()}
    size = math.prod(map(len, choices.values()))
    if not size:
        raise MLIRError(_WANTED_SPACE)
    rng, numbers = random.Random(0), dict[int, None]()
    while len(numbers) < min(tries, size):
        numbers[rng.randrange(size)] = None
    points = []
    for number in numbers:
        point = {}
        for name, values in choices.items():
            number, position = divmod(number, len(values))
            point[name] = values[position]
        points.append(point)
    return points, size
