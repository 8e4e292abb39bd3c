"""From one student's notebooks to a mark for each exercise."""

import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import NamedTuple

from mlirlab.classroom.findings import Finding
from mlirlab.classroom.variants import normal_id
from mlirlab.cli.regrading.judge import Hearing, Judge, Task
from mlirlab.cli.regrading.replay import Replayed, Setting, replay
from mlirlab.cli.regrading.slicing import slices
from mlirlab.cli.regrading.steps import Step, steps_of
from mlirlab.cli.regrading.submissions import Notebook, Submission, code_cells, files_beside, read_bytes
from mlirlab.diagnostics import MLIRError

STATUSES = ("missing", "failed", "stopped", "passed")
"""Of several answers to one exercise, the one whose status comes last here counts."""

_MOST_ANSWERS = 20  # to one exercise in one notebook: a search in a loop may hand in thousands
_STATED_ID = re.compile(r"""^[^#\n]*\bset_student\(\s*["']([^"']*)""", re.MULTILINE)


class Mark(NamedTuple):
    status: str = "missing"
    notebook: str = ""
    cell: int | None = None
    feedback: str = ""


class Plan(NamedTuple):
    notebook: Notebook
    steps: list[Step]
    slices: dict[Step, set[Step]]

    @property
    def exercises(self) -> set[str]:
        return {name for step in self.steps for name in step.exercises}


def plans_for(submission: Submission, helpers: Sequence[Path]) -> Iterator[Plan]:
    """What it finds amiss goes into the submission's notes."""
    if not submission.notebooks:
        submission.notes.append("no notebook was found")
    for notebook in submission.notebooks:
        with _noting_failure(submission, notebook):
            cells = code_cells(notebook)
            for stated in _STATED_ID.findall("\n".join(cells.values())):
                if normal_id(stated) != submission.id:
                    submission.notes.append(f"a notebook sets the id {stated}, but was graded as {submission.id}")
            steps = steps_of(cells)
            modules = {file.name.removesuffix(".py") for file in [*helpers, *files_beside(notebook)]}
            yield Plan(notebook, steps, slices(steps, modules))


@contextmanager
def _noting_failure(submission: Submission, notebook: Notebook) -> Iterator[None]:
    """Whatever goes wrong with one notebook, the rest are graded."""
    try:
        yield
    except Exception as error:
        why = error.message if isinstance(error, MLIRError) else f"{type(error).__name__}: {error}"
        submission.notes.append(f"{notebook.name} was not graded: {why}")


class Marker:
    """`helpers` are the modules that come with the tutorials, and `modules` the instructor's."""

    def __init__(self, helpers: Sequence[Path], modules: Sequence[str], seconds: float) -> None:
        self._helpers = helpers
        self._modules = modules
        self._seconds = seconds
        self._cancelled = Event()
        self._judge = Judge(self._cancelled)

    def close(self) -> None:
        self._cancelled.set()
        self._judge.close()

    def mark(
        self, submission: Submission, plans: Sequence[Plan], tasks: Mapping[str, Task], tick: Callable[[], object]
    ) -> dict[str, Mark]:
        """`tick` is called after each notebook."""
        marks = dict.fromkeys(tasks, Mark())
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, self._judge.for_student() as hearing:
            folders: dict[str, Path] = {}
            for plan in plans:
                with _noting_failure(submission, plan.notebook):
                    origin = plan.notebook.name.rpartition("/")[0]
                    if origin not in folders:
                        folders[origin] = self._furnished(Path(scratch, str(len(folders))), plan.notebook)
                    setting = Setting(self._modules, submission.id, folders[origin], self._seconds)
                    for name, mark in self._marks_in(plan, tasks, setting, hearing):
                        marks[name] = max(mark, marks[name], key=lambda one: STATUSES.index(one.status))
                tick()
        return marks

    def _furnished(self, folder: Path, notebook: Notebook) -> Path:
        """Cells run among copies, so what they write does not land in the submission."""
        folder.mkdir(parents=True)
        for helper in self._helpers:
            shutil.copyfile(helper, folder / helper.name)
        for file in files_beside(notebook):
            with suppress(MLIRError, OSError):  # a cell that needs it will say so
                (folder / Path(file.name).name).write_bytes(read_bytes(file))
        return folder

    def _marks_in(
        self, plan: Plan, tasks: Mapping[str, Task], setting: Setting, hearing: Hearing
    ) -> Iterator[tuple[str, Mark]]:
        wanted = [step for step in plan.slices if not step.exercises or step.exercises & tasks.keys()]
        needed = set[Step]().union(*(plan.slices[step] for step in wanted))
        replayed = replay([step for step in plan.steps if step in needed], setting, self._cancelled)
        for name, task in tasks.items():
            answers = [answer for answer in replayed.answers if answer.exercise == name]
            for step in wanted:
                if name in step.exercises and not any(answer.step is step for answer in answers):
                    yield name, _mark(plan, step, Finding("Is answered", False, "no answer came"), replayed)
            for answer in answers[-_MOST_ANSWERS:]:
                failure = hearing.check(task, answer, setting.folder)
                yield name, _mark(plan, answer.step, failure, replayed)
                if failure is None:
                    break


def _mark(plan: Plan, step: Step, failure: Finding | None, replayed: Replayed) -> Mark:
    if failure is None:
        return Mark("passed", plan.notebook.name, step.cell)
    sliced = plan.slices.get(step, {step})
    mishaps = {one: mishap for one, mishap in replayed.mishaps.items() if one in sliced}
    was_stopped = failure.was_stopped or any(mishap.was_stopped for mishap in mishaps.values())
    verdict = filter(None, [failure.requirement, failure.detail, failure.error.message if failure.error else None])
    lines = [": ".join(verdict), *(f"{one.place}: {mishap.why}" for one, mishap in mishaps.items())]
    return Mark("stopped" if was_stopped else "failed", plan.notebook.name, step.cell, " | ".join(lines))
