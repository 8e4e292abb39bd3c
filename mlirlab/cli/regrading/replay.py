"""Runs a notebook's statements in a process of its own, which hands over the answers and gives no verdict."""

import json
import linecache
import marshal
import multiprocessing
import os
import sys
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Event, Thread
from types import ModuleType
from typing import NamedTuple

import psutil

from mlirlab.api.log import load_log, parse_log
from mlirlab.api.module import parse
from mlirlab.classroom import Grade, catalogue, set_student
from mlirlab.classroom.budget import Budget, kill_with_children
from mlirlab.classroom.exercises import REGISTERED
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.job import Job
from mlirlab.classroom.sandbox import CRASHED
from mlirlab.cli.regrading.steps import HAND_IN, MAGIC, Step
from mlirlab.diagnostics import MLIRError
from mlirlab.files import read_text
from mlirlab.ir.registry import users_declarations
from mlirlab.magics.binding import bind
from mlirlab.magics.mlir import line_parser
from mlirlab.magics.options.exercise import answer_to
from mlirlab.passes.registry import users_passes

MEGABYTES = 2048  # for one statement; Binder gives a whole session no more
_START_SECONDS = 120
_POLL_SECONDS = 0.01
_MESSAGE_BYTES = 2**28
_BYTES = "<base64>"
# Forking a process that has already imported mlirlab saves a second for each notebook, but only Linux does it safely.
_PROCESSES = (
    multiprocessing.get_context("forkserver") if sys.platform == "linux" else multiprocessing.get_context("spawn")
)


class Setting(NamedTuple):
    modules: Sequence[str]  # the instructor's
    student: str
    folder: Path  # a scratch copy of what lies beside the notebook
    seconds: float  # for one statement


class Answer(NamedTuple):
    exercise: str
    step: Step
    refusal: str = ""  # why it cannot be graded
    plain: str | tuple[int, ...] | None = None  # its value, if that holds no code
    job: Job | None = None  # its pickle and the notebook's ops and passes, which only a judge may open


class Mishap(NamedTuple):
    why: str
    was_stopped: bool


@dataclass
class Replayed:
    answers: list[Answer] = field(default_factory=list)
    mishaps: dict[Step, Mishap] = field(default_factory=dict)


def prepare() -> None:
    """Call it once all of mlirlab that grading needs is imported."""
    ours = [name for name in sys.modules if name.startswith("mlirlab.") and not name.endswith("__main__")]
    _PROCESSES.set_forkserver_preload(ours)


def replay(steps: Sequence[Step], setting: Setting, cancelled: Event) -> Replayed:
    """After a step has been stopped, it begins again without that one."""
    done = Replayed(mishaps={step: Mishap(step.error, False) for step in steps if step.error})
    runnable = [step for step in steps if not step.error]
    resume = 0
    while resume < len(runnable) and not cancelled.is_set():
        for position, outcome in _attempt(runnable, setting, cancelled):
            if isinstance(outcome, Answer):
                if position >= resume:  # the earlier ones came before the restart
                    done.answers.append(outcome)
                continue
            done.mishaps[runnable[position]] = outcome
            if outcome.was_stopped:
                break
        else:
            break
        del runnable[position]
        resume = max(resume - 1, position)
    return done


def _attempt(steps: Sequence[Step], setting: Setting, cancelled: Event) -> Iterator[tuple[int, Answer | Mishap]]:
    receiver, sender = _PROCESSES.Pipe(duplex=False)
    go_ahead, giver = _PROCESSES.Pipe(duplex=False)
    child = _PROCESSES.Process(
        target=_run, args=([(step.code, step.source) for step in steps], setting, sender, go_ahead)
    )
    child.start()
    sender.close()
    process = psutil.Process(child.pid)
    budget, position = Budget(process, _START_SECONDS, MEGABYTES), -1
    try:
        while not cancelled.is_set():
            why = budget.excess()
            try:
                if not why and receiver.poll(_POLL_SECONDS):
                    match _decode(receiver.recv_bytes(_MESSAGE_BYTES)):
                        case "next" if position + 1 == len(steps):
                            return
                        case "next":
                            budget, position = Budget(process, setting.seconds, MEGABYTES), position + 1
                            giver.send_bytes(b"")
                        case {"raised": str(error)}:
                            yield position, Mishap(error, False)
                        case message:
                            yield position, _answer_in(message, steps[position])
            except (EOFError, OSError, ValueError, LookupError, TypeError):
                why = CRASHED
            if why and position < 0:
                raise MLIRError(f"the process that runs a notebook's cells did not start: {why}")
            if why:
                kill_with_children(process)
                yield position, Mishap(why, True)
                return
    finally:
        kill_with_children(process)
        child.join()


def _answer_in(message: object, step: Step) -> Answer:
    match message:
        case {"exercise": str(name), "refusal": str(why)}:
            return Answer(name, step, why)
        case {"exercise": str(name), "plain": plain, "job": fields} if plain is not None or fields:
            value = plain if plain is None or isinstance(plain, str) else tuple(map(int, plain))
            return Answer(name, step, "", value, Job(**fields) if fields else None)
    raise ValueError("not an answer")


def _encode(message: object) -> bytes:
    """Messages are JSON, since opening a student's pickle would run their code in the instructor's process."""
    return json.dumps(message, default=lambda data: {_BYTES: b64encode(data).decode()}).encode()


def _decode(data: bytes) -> object:
    return json.loads(data, object_hook=lambda fields: b64decode(fields[_BYTES]) if _BYTES in fields else fields)


def _run(steps: Sequence[tuple[bytes, str]], setting: Setting, sender: Connection, go_ahead: Connection) -> None:
    """The other process starts here."""
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    os.environ["MLIRLAB_PROGRESS"] = "off"
    Thread(target=_end_with_parent, daemon=True).start()
    for module in setting.modules:
        import_module(module)
    set_student(setting.student)
    os.chdir(setting.folder)
    sys.path.append(str(setting.folder))  # last, so that a student's copy of the instructor's module is never found
    notebook = _Notebook(sender)
    for code, source in steps:
        notebook.send("next")
        go_ahead.recv_bytes()  # its budget starts before it does
        notebook.run(code, source)
    notebook.send("next")
    go_ahead.recv_bytes()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


class _Notebook:
    """Stands in for the Jupyter kernel."""

    def __init__(self, sender: Connection) -> None:
        self._sender = sender
        catalogue.everything()
        self._exercises = dict(REGISTERED)
        self._declared_at_first = _declared()
        sys.modules["__main__"] = ModuleType("__main__")
        self._variables = vars(sys.modules["__main__"])
        self._variables |= {HAND_IN: self._hand_in, MAGIC: self._magic, "display": lambda *shown, **options: None}

    def send(self, message: object) -> None:
        self._sender.send_bytes(_encode(message))

    def run(self, marshalled: bytes, source: str) -> None:
        code = marshal.loads(marshalled)
        lines = source.splitlines(keepends=True)
        linecache.cache[code.co_filename] = (len(source), None, lines, code.co_filename)  # for inspect.getsource
        try:
            exec(code, self._variables)
        except BaseException as error:
            why = error.message if isinstance(error, MLIRError) else f"{type(error).__name__}: {error}"
            self.send({"raised": why})

    def _hand_in(self, name: str, answer: object) -> Grade | None:
        if name not in self._exercises:
            return None
        try:
            self.send({"exercise": name} | self._packed(self._exercises[name].accept(answer)))
        except MLIRError as error:
            self.send({"exercise": name, "refusal": error.message})
        return Grade(self._exercises[name], [Finding("Is graded later", False)])

    def _packed(self, answer: object) -> dict[str, object]:
        is_plain = type(answer) is str or (type(answer) is tuple and all(type(size) is int for size in answer))
        if is_plain and _declared() == self._declared_at_first:
            return {"plain": answer, "job": None}
        return {"plain": answer if is_plain else None, "job": vars(Job.pack(None, answer))}

    def _magic(self, action: str, line: str, text: str | None) -> None:
        options = line_parser("%mlir", takes_file=text is None).read(line)
        if action == "mlir_log":
            self._variables[options.name] = load_log(options.file) if text is None else parse_log(text)
            return
        text = read_text(options.file) if text is None else text
        if action == "mlir":
            bind(parse(text), options.name, self._variables)
        elif options.exercise in self._exercises:
            self._hand_in(options.exercise, answer_to(self._exercises[options.exercise], options, text))


def _declared() -> object:
    return users_declarations(), users_passes()
