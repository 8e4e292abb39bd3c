"""How a compiler failed, and what tells one failure from another."""

import re
from itertools import dropwhile
from traceback import extract_tb

from mlirlab.diagnostics import InternalError, MLIRError
from mlirlab.logs.processes import Finished

_ASSERTION = re.compile(r"^.*(?:Assertion .* failed|Assertion failed|LLVM ERROR|UNREACHABLE executed).*", re.MULTILINE)
_FRAME = re.compile(r"^ *#?\d+ +(?:\S+ +)?0x(?P<address>[0-9a-f]+).*", re.MULTILINE)
_SYSTEM_LIBRARY = re.compile(r"libc\.so|libpthread|libsystem")
_ERROR = re.compile(r"^<stdin>:\d+:\d+: error: (.*)", re.MULTILINE)
_PARTICULARS = re.compile(r"%[\w.#$-]+|@[\w.$]+|<.*>|\[.*\]|-?\d+")
_FRAMES_COMPARED = 3
_PAGE = 4096  # a library is loaded at another page on each run


class Failure(Exception):
    """A compiler gave no program. Two failures with one `key` are taken for the same bug."""

    def __init__(self, is_crash: bool, key: str, summary: str, details: str) -> None:
        super().__init__(summary)
        self.is_crash, self.key, self.summary, self.details = is_crash, key, summary, details


def in_general(message: str) -> str:
    """Without the names, sizes and numbers, which change as a program shrinks."""
    return _PARTICULARS.sub("", message)


def failure_of_tool(name: str, finished: Finished) -> Failure | MLIRError:
    """An error that is not at an op, such as a wrong flag, is the user's and no bug."""
    errors = finished.errors.strip()
    if finished.signal:
        assertion = _ASSERTION.search(errors)
        places = _crash_site(errors)
        key = " ".join([finished.signal, assertion[0] if assertion else "", *places])
        return Failure(True, key, assertion[0].strip() if assertion else finished.signal, errors)
    if error := _ERROR.search(errors):
        return Failure(False, in_general(error[1]), error[1], errors)
    return MLIRError(f"{name} exited with status {finished.status}:\n{errors[:2000]}")


def _crash_site(errors: str) -> list[str]:
    """The innermost frames, below LLVM's handler of the signal and the system's code that called it."""
    frames = list(_FRAME.finditer(errors))
    below = list(dropwhile(_is_in_system, dropwhile(lambda frame: not _is_in_system(frame), frames))) or frames
    return [f"{int(frame['address'], 16) % _PAGE:x}" for frame in below[:_FRAMES_COMPARED]]


def _is_in_system(frame: re.Match[str]) -> bool:
    return _SYSTEM_LIBRARY.search(frame[0]) is not None


def failure_of_pass(error: MLIRError) -> Failure:
    """One of mlirlab's passes, or of the user's."""
    frames = extract_tb(error.__cause__.__traceback__) if error.__cause__ else []
    place = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else (error.hint or "")
    is_raised = isinstance(error, InternalError) or " raised " in error.message
    is_crash = is_raised or "left invalid IR" in error.message
    key = in_general(error.message) + (place if is_raised else "")
    return Failure(is_crash, key, error.message, str(error))
