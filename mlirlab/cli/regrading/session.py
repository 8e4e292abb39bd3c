"""One run of `mlirlab grade`: from its flags to its files."""

import os
import re
import sys
import warnings
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from tqdm import tqdm

from mlirlab.classroom import WriteTriton, catalogue, set_student
from mlirlab.classroom.exercises import REGISTERED
from mlirlab.cli.commands.lab import course_files
from mlirlab.cli.inputs import require_writable
from mlirlab.cli.regrading import replay
from mlirlab.cli.regrading.judge import Task
from mlirlab.cli.regrading.marking import STATUSES, Marker, Plan, plans_for
from mlirlab.cli.regrading.sheets import Result, csv_bytes, feedback_rows, grade_rows
from mlirlab.cli.regrading.submissions import Submission, apply_roster, find_submissions
from mlirlab.diagnostics import MLIRError, did_you_mean, plural

_MOST_JOBS = 8


def grade_class(options: Namespace) -> None:
    _check_outputs(options)
    catalogue.everything()
    before = dict(REGISTERED)
    modules = [_load(name) for name in options.exercises]
    own = [name for name, exercise in REGISTERED.items() if exercise is not before.get(name)]
    submissions = _submissions(options)
    helpers = [path for path in course_files() if path.suffix == ".py"]
    with warnings.catch_warnings(action="ignore"):  # of the students' Python
        plans = [list(plans_for(one, helpers)) for one in tqdm(submissions, "reading", unit=" students")]
    handed_in = _note_unknown(submissions, plans)
    names = _listed(options.only) if options.only else _handed_in(handed_in, own)
    names = _gradable(names)
    results = _mark_all(submissions, plans, names, Marker(helpers, modules, options.seconds), options.jobs)
    _write(options.output, grade_rows(results, names))
    if options.feedback:
        _write(options.feedback, feedback_rows(results))
    print(_summary(results, names, options.output), file=sys.stderr)


def _check_outputs(options: Namespace) -> None:
    outputs = [path for path in (options.output, options.feedback) if path]
    inputs = [path for path in (options.folder, options.roster, *options.exercises) if path]
    for position, path in enumerate(outputs):
        require_writable(path)
        others = [*inputs, *outputs[:position]]
        if path.endswith(".ipynb") or os.path.realpath(path) in map(os.path.realpath, others):
            raise MLIRError(f"writing {path} would overwrite another file of this command", hint="choose another name")


def _load(given: str) -> str:
    """Imports a file or a module, and returns the name under which other processes find it too."""
    path = Path(given).resolve() if given.endswith(".py") else None
    if path and not path.is_file():
        raise MLIRError(f"cannot read {given}")
    sys.path.append(str(path.parent) if path else os.getcwd())
    try:
        module = import_module(path.stem if path else given)
    except MLIRError:
        raise
    except Exception as error:
        raise MLIRError(f"cannot import {given}: {type(error).__name__}: {error}") from None
    if path and Path(module.__file__ or "").resolve() != path:
        raise MLIRError(f"Python has another module named {path.stem}", hint=f"rename {given}")
    return module.__name__


def _submissions(options: Namespace) -> list[Submission]:
    try:
        names = re.compile(options.names) if options.names else None
    except re.error as error:
        raise MLIRError(f"--names is not a regular expression: {error}") from None
    found = find_submissions(Path(options.folder), names)
    if not any(submission.notebooks for submission in found):
        raise MLIRError(f"there is no notebook in {options.folder}")
    if options.roster:
        found = apply_roster(found, options.roster)
    return sorted(found, key=lambda submission: submission.student.casefold())


def _note_unknown(submissions: Sequence[Submission], plans: Sequence[Sequence[Plan]]) -> set[str]:
    """Returns the names of all exercises that the class answered."""
    handed_in: set[str] = set()
    for submission, theirs in zip(submissions, plans):
        named = {name for plan in theirs for name in plan.exercises}
        if unknown := sorted(named - REGISTERED.keys()):
            submission.notes.append(f"unknown exercises, which --exercises may define: {', '.join(unknown)}")
        handed_in |= named
    return handed_in


def _handed_in(named: Set[str], own: Sequence[str]) -> list[str]:
    """Every tutorial from which anybody answered an exercise, and the instructor's own."""
    tutorials = ([one.name for one in catalogue.for_tutorial(number)] for number in catalogue.TUTORIALS)
    built_in = [name for names in tutorials if set(names).difference(own) & named for name in names]
    if not built_in and not own:
        raise MLIRError("no notebook answers a known exercise", hint="name your own with --exercises course.py")
    return list(dict.fromkeys([*built_in, *own]))


def _gradable(names: list[str]) -> list[str]:
    """Where Triton is missing, every kernel would fail, so those exercises get no mark at all."""
    left_out = [] if find_spec("triton") else [name for name in names if isinstance(REGISTERED[name], WriteTriton)]
    if left_out:
        print(f"Triton is not installed here, so these are left out: {', '.join(left_out)}", file=sys.stderr)
    return [name for name in names if name not in left_out]


def _listed(text: str) -> list[str]:
    names = []
    for word in text.replace(",", " ").split() or [text]:
        if word in REGISTERED:
            names.append(word)
        elif (span := re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", word)) and int(span[1]) <= int(span[2] or span[1]):
            for number in range(int(span[1]), int(span[2] or span[1]) + 1):
                names += [one.name for one in catalogue.for_tutorial(number)]
        else:
            raise MLIRError(f"--only: there is no exercise named {word}", hint=did_you_mean(word, REGISTERED))
    return list(dict.fromkeys(names))


def _mark_all(
    submissions: Sequence[Submission],
    plans: Sequence[Sequence[Plan]],
    names: Sequence[str],
    marker: Marker,
    jobs: int | None,
) -> list[Result]:
    shared = {name: Task.of(REGISTERED[name]) for name in names}
    tasks = [_drawn_for(submission, shared) for submission in submissions]
    replay.prepare()
    threads = ThreadPoolExecutor(jobs or min(os.cpu_count() or 1, _MOST_JOBS))
    with (
        tqdm(desc="grading", total=sum(map(len, plans)), unit=" notebooks", mininterval=1) as bar,
        threads,
        closing(marker),
    ):
        marks = threads.map(partial(marker.mark, tick=bar.update), submissions, plans, tasks)
        return list(map(Result, submissions, marks))


def _drawn_for(submission: Submission, shared: Mapping[str, Task]) -> dict[str, Task]:
    try:
        set_student(submission.id)
        varied = [name for name in shared if REGISTERED[name].drawn_for is not None]
        return {**shared, **{name: Task.of(REGISTERED[name]) for name in varied}}
    except Exception as error:
        raise MLIRError(f"cannot draw the exercises of {submission.id}: {error}") from None
    finally:
        set_student("")


def _write(path: str, rows: Iterable[Sequence[object]]) -> None:
    try:
        if path == "-":
            sys.stdout.buffer.write(csv_bytes(rows))
        else:
            Path(path).write_bytes(csv_bytes(rows))
    except OSError as error:
        raise MLIRError(f"cannot write {path}: {error.strerror}") from None


def _summary(results: Sequence[Result], names: Sequence[str], output: str) -> str:
    counts = Counter(mark.status for result in results for mark in result.marks.values())
    tally = ", ".join(f"{counts[status]:,} {status}" for status in reversed(STATUSES))
    summary = f"Wrote {output} for {plural(len(results), 'student')} and {plural(len(names), 'exercise')}: {tally}."
    noted = sum(bool(result.submission.notes) for result in results)
    return f"{summary}\nRead the notes in {plural(noted, 'row')}." if noted else summary
