"""Gives the verdicts, in processes that have run no cell and hold the instructor's definitions."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from pickle import dumps
from queue import Empty, SimpleQueue
from threading import Event
from typing import NamedTuple

from mlirlab.classroom import Exercise
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.job import Job
from mlirlab.classroom.sandbox import Worker
from mlirlab.cli.regrading.replay import Answer
from mlirlab.diagnostics import MLIRError
from mlirlab.ir.registry import all_ops, find_op, find_type
from mlirlab.passes.registry import all_passes

SLACK = 3
"""An answer gets this many times its exercise's seconds, since the student's machine may be the faster."""


class Task(NamedTuple):
    """One variant of an exercise, packed with the instructor's ops and passes."""

    exercise: Exercise
    job: Job

    @staticmethod
    def of(exercise: Exercise) -> "Task":
        patient = copy(exercise)
        patient.seconds *= SLACK
        return Task(patient, Job.pack(patient, None))


class Judge:
    """Text and numbers are checked in processes that all students share. Each student's Python gets its own."""

    def __init__(self, cancelled: Event) -> None:
        all_ops()  # imports them now, rather than in several threads at once
        self._passes = set(all_passes())
        self._cancelled = cancelled
        self._clean: SimpleQueue[Worker] = SimpleQueue()
        self._started: list[Worker] = []
        self._verdicts: dict[tuple[object, ...], Finding | None] = {}  # an untouched starter is checked only once

    def close(self) -> None:
        for worker in list(self._started):
            worker.stop()

    @contextmanager
    def for_student(self) -> Iterator["Hearing"]:
        hearing = Hearing(self)
        try:
            yield hearing
        finally:
            hearing.close()

    def check_plain(self, task: Task, answer: str | tuple[int, ...]) -> Finding | None:
        key = (task.exercise.name, task.exercise.drawn_for, answer)
        if key not in self._verdicts:
            try:
                worker = self.usable(self._clean.get_nowait())
            except Empty:
                worker = self.usable(None)
            self._verdicts[key] = first_failure(worker, task.exercise, replace(task.job, answer=dumps(answer)))
            self._clean.put(worker)
        return self._verdicts[key]

    def usable(self, worker: Worker | None) -> Worker:
        if self._cancelled.is_set():
            raise MLIRError("grading was interrupted")
        if worker and worker.is_usable:
            return worker
        if worker:
            worker.stop()
        worker = Worker()
        self._started.append(worker)
        return worker

    def students_own(self, job: Job) -> Job:
        """Without what would replace an op, a type or a pass of mlirlab's or of the instructor's."""
        ops = {name: data for name, data in job.declarations.items() if not _is_declared(name)}
        passes = {name: data for name, data in job.passes.items() if name not in self._passes}
        return replace(job, declarations=ops, passes=passes)


class Hearing:
    """The checking of one student's answers."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._worker: Worker | None = None
        self._declarations: dict[str, bytes] = {}

    def check(self, task: Task, answer: Answer, folder: Path) -> Finding | None:
        """The first requirement that it fails. `folder` holds the student's own modules."""
        if answer.plain is not None:
            failure = self._judge.check_plain(task, answer.plain)
            may_name_their_own_op_or_pass = answer.job and failure and failure.error
            if not may_name_their_own_op_or_pass:
                return failure
        if answer.job is None:
            return Finding("Is the right kind of answer", False, answer.refusal)
        theirs = self._judge.students_own(answer.job)
        if theirs.declarations != self._declarations:  # a process remembers an op as it first met it
            self.close()
        self._worker, self._declarations = self._judge.usable(self._worker), theirs.declarations
        job = replace(
            theirs,
            search_path=[*task.job.search_path, str(folder)],
            exercise=task.job.exercise,
            declarations=theirs.declarations | task.job.declarations,
            passes=theirs.passes | task.job.passes,
        )
        return first_failure(self._worker, task.exercise, job)

    def close(self) -> None:
        if self._worker:
            self._worker.stop()
        self._worker = None


def first_failure(worker: Worker, exercise: Exercise, job: Job) -> Finding | None:
    try:
        findings = list(worker.run(job, exercise))
    except (MLIRError, OSError) as error:  # as when loading the answer crashes, or never ends
        worker.stop()
        why = error.message if isinstance(error, MLIRError) else str(error)
        return Finding("Can be graded", False, why, was_stopped=True)
    failures = [finding for finding in findings if not finding.passed]
    return next((failure for failure in failures if failure.was_stopped), failures[0] if failures else None)


def _is_declared(name: str) -> bool:
    return bool(find_type(name[1:]) if name.startswith("!") else find_op(name))
