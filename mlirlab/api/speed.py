"""`Speed`, which `m["f"].speed(*args)` and `compiled.speed(*args)` give."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import cast

import numpy as np

from mlirlab.api.cost import Cost
from mlirlab.api.module import Module, ModuleFunction, definition_of
from mlirlab.api.native import NativeFunction, code_of
from mlirlab.api.racing import Referee
from mlirlab.api.schedule import Schedule
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import Function, ShapedType
from mlirlab.native import roofs
from mlirlab.native.harness import SHARE_OUT
from mlirlab.native.hot_loop import hot_loop
from mlirlab.native.process import require_llvmlite
from mlirlab.passes.transform import holds_pending_schedule
from mlirlab.runtime.arguments import is_buffer
from mlirlab.runtime.launch import parameters
from mlirlab.runtime.nesting import leaves, refilled
from mlirlab.runtime.random_inputs import random_arguments
from mlirlab.views import speed as view
from mlirlab.views.machine_code import Code, code_html
from mlirlab.views.roofline import Roofline
from mlirlab.views.speed import Row
from mlirlab.views.style import View
from mlirlab.views.verdicts import Verdict

Version = Schedule | str | ModuleFunction | NativeFunction
"""A schedule or a pipeline for the function, or another function that is meant to give the same answer."""

AS_WRITTEN = "as written"
_MOST_UNSCHEDULED_FLOPS = 10**9  # beyond this, a baseline that nobody asked for would take many seconds


class Speed:
    """The time and the answer of each version of a function as machine code, beside NumPy's."""

    def __init__(
        self,
        function: Function,
        versions: Mapping[str, Version],
        arguments: Sequence[object],
        grid: Sequence[int] | None,
        numpy: Callable[..., object] | None,
        seed: int | None = None,
    ) -> None:
        """With no `arguments`, it takes random ones. If they are random already, give their `seed`."""
        require_llvmlite()
        if not isinstance(versions, Mapping):
            raise MLIRError('the versions need names, as in versions={"tiled": schedule}')
        for label, version in versions.items():
            if not isinstance(version, Version):
                wanted = "a Schedule, a pipeline or a function of a module"
                raise MLIRError(f"the version {label!r} must be {wanted}, not a {type(version).__name__}")
        if not arguments and parameters(function):
            arguments, seed = seeded_arguments(function), 0
        self._function, self._seed, self._grid = function, seed if arguments else None, grid
        self._referee = referee = Referee(function, arguments, grid)
        self._flops = self._counted_flops()
        nesting = arguments if len(list(leaves(arguments, ""))) == len(referee.arguments) else [0] * len(arguments)
        if numpy is None:
            on_numpy = referee.on_numpy(function)
            self._numpy = Row(view.ENGINE, Verdict("agrees"), referee.seconds(lambda flat: partial(on_numpy, flat)))
        else:
            bound = partial(_bound, numpy, nesting)
            verdict = referee.verdict(lambda flat: tuple(np.asarray(each) for _, each in leaves(bound(flat)(), "")))
            self._numpy = Row(view.OWN, verdict, referee.seconds(bound))
        self._compiled: dict[str, NativeFunction] = {}
        is_quick = (self._flops or 0) <= _MOST_UNSCHEDULED_FLOPS
        versions = {AS_WRITTEN: "", **versions} if is_quick or not versions else versions
        self._rows = [self._measured(str(label), version) for label, version in versions.items()]
        self._is_busy = roofs.is_busy()

    @property
    def seconds(self) -> dict[str, float]:
        """The best time of each version that ran, and did not give a wrong answer."""
        return {row.label: row.seconds for row in self._rows if row.seconds is not None and not row.verdict.is_bad}

    @property
    def numpy_seconds(self) -> float:
        """That of `numpy=`, or else of the function on mlirlab's NumPy engine."""
        return self._numpy.seconds or 0.0

    @property
    def is_wrong(self) -> bool:
        """Whether some version failed, or gave another answer than NumPy."""
        return any(row.verdict.is_bad for row in self._rows)

    @property
    def verdicts(self) -> dict[str, str]:
        """For each version: "agrees", "differs", "fails", "does not apply" or "not compared"."""
        return {row.label: row.verdict.kind for row in self._rows}

    def _counted_flops(self) -> int | None:
        with suppress(MLIRError):
            cost = Cost(self._function, self._referee.arguments, self._grid, is_as_written=False)
            return None if cost.uncounted else cost.flops
        return None

    def _measured(self, label: str, version: Version) -> Row:
        try:
            compiled = compiled_version(self._function, version)
        except MLIRError as error:
            return Row(label, Verdict("does not apply", error.message))
        verdict = self._referee.verdict(self._referee.as_machine_code(compiled))
        if verdict.kind == "fails":
            return Row(label, verdict)
        self._compiled[label] = compiled
        cores = roofs.core_count() if SHARE_OUT in compiled.optimized_llvm_ir else 1
        return Row(label, verdict, compiled.seconds(*self._referee.arguments, grid=self._grid), cores)

    # The view.

    def _roofline(self) -> Roofline | None:
        answer = self._referee.answer
        arrays = [np.asarray(each) for each in answer.inputs if isinstance(each, np.ndarray | np.generic)]
        arrays += answer.produced
        least_bytes = sum(array.nbytes for array in arrays)
        if not self._flops or not least_bytes or not self._compiled:
            return None
        doubles = sum(array.nbytes for array in arrays if array.dtype == np.float64)
        element = "f64" if 2 * doubles > least_bytes else "f32"
        cores = sorted({row.cores for row in self._rows})
        return Roofline([roofs.roof(count, element) for count in cores], self._flops, least_bytes)

    def _code(self, compiled: NativeFunction) -> Code:
        hot = hot_loop(code_of(compiled), self._referee.arguments, self._grid)
        return Code(compiled.optimized_llvm_ir, compiled.assembly, hot, was_run=True)

    @cached_property
    def _report(self) -> view.Report:
        return view.Report(
            self._function.sym_name, self._numpy, self._rows, self._flops, self._roofline(), self._seed, self._is_busy
        )

    @cached_property
    def _html(self) -> str:
        return view.speed_html(self._report, {label: self._code(each) for label, each in self._compiled.items()})

    def _repr_html_(self) -> str:
        return self._html

    def __repr__(self) -> str:
        return view.speed_text(self._report)


def module_around(function: Function) -> Module:
    *_, outermost = function.ancestors()
    assert isinstance(outermost, ModuleOp), "a program is a module"
    return Module(outermost)


def compiled_version(function: Function, version: Version) -> NativeFunction:
    if isinstance(version, Schedule):
        return NativeFunction(definition_of(version.apply(module_around(function))[function.sym_name]), "")
    if isinstance(version, str):
        return NativeFunction(function, version)
    return version.native() if isinstance(version, ModuleFunction) else version


def own_schedule(function: Function) -> dict[str, Version]:
    *_, outermost = function.ancestors()
    return {"its schedule": "transform-interpreter"} if holds_pending_schedule(outermost) else {}


def versions_of(compiled: NativeFunction, pipeline: str | None) -> dict[str, NativeFunction]:
    """The function alone, under the name of what made it."""
    label = next(iter(own_schedule(code_of(compiled).source)), "") if pipeline is None else pipeline
    return {label or AS_WRITTEN: compiled}


def seeded_arguments(function: Function, seed: int = 0) -> list[object]:
    types = [parameter.type for parameter in parameters(function)]
    if any(not type.is_static or (is_buffer(type) and not isinstance(type, ShapedType)) for type in types):
        raise MLIRError(
            f"the types of @{function.sym_name} do not say how large its arguments are",
            hint="pass those of a call",
        )
    return random_arguments(function, seed)


def seeded_view(function: Function, versions: Mapping[str, NativeFunction], seed: int) -> View:
    """The speed of one version on random inputs. If there are none that it takes, only its code."""
    try:
        speed = Speed(function, versions, seeded_arguments(function, seed), None, None, seed)
        return View(speed._repr_html_(), repr(speed))
    except MLIRError as error:
        (compiled,) = versions.values()
        code = code_html(Code(compiled.optimized_llvm_ir, compiled.assembly, None, was_run=False))
        return View(
            view.untimed_html(function.sym_name, error.message, code), f"{compiled}, not timed: {error.message}"
        )


def _bound(
    python: Callable[..., object], nesting: Sequence[object], arguments: Sequence[object]
) -> Callable[[], object]:
    """The flat `arguments` are passed as those that the user gave were nested."""
    return partial(python, *cast(list[object], refilled(list(nesting), iter(arguments))))
