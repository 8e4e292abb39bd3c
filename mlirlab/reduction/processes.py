"""Runs a real compiler that is known to misbehave, so with bounds on its time and memory."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mlirlab.caps import limits
from mlirlab.diagnostics import CannotRun
from mlirlab.logs.tool import find_tool

# Names from the libraries' own tables tell crashes apart, and llvm-symbolizer can take seconds for each.
_ENVIRONMENT = {"LLVM_DISABLE_SYMBOLIZATION": "1"}
_BYTES_KEPT = "surrogateescape"  # what one command hands to the next may be a binary


class Finished(NamedTuple):
    status: int
    output: str
    errors: str

    @property
    def signal(self) -> str | None:
        """The one that ended it. A wrapper script, as IREE's tools have, passes that on as 128 + N or 256 - N."""
        number = -self.status if self.status < 0 else min(self.status - 128, 256 - self.status)
        return signal.Signals(number).name if number in list(signal.Signals) else None


def execute(
    command: Sequence[str], given: str = "", seconds: float | None = None, folder: Path | None = None
) -> Finished:
    """No shell is involved. Raises CannotRun if it does not start, or does not end."""
    pipe, environment = subprocess.PIPE, os.environ | _ENVIRONMENT
    try:
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, env=environment, start_new_session=True
        )
    except (OSError, ValueError) as error:
        raise CannotRun(f"cannot run {command[0]}: {error}") from None
    with process:
        try:
            _limit_memory(process.pid)
            output, errors = process.communicate(given.encode(errors=_BYTES_KEPT), seconds or limits.tool_seconds)
        except subprocess.TimeoutExpired:
            raise limits.exceeded("tool_seconds", f"{Path(command[0]).name} does not end") from None
        finally:
            if process.returncode is None:
                _kill(process)
    return Finished(process.returncode, output.decode(errors=_BYTES_KEPT), errors.decode(errors="replace"))


def _limit_memory(pid: int) -> None:
    """A crash may begin with a garbage size, and fill the machine first. It would also leave a core file each time."""
    if sys.platform == "linux":
        import resource

        with suppress(OSError, ValueError):  # it has ended already, or has a lower limit
            resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
            resource.prlimit(pid, resource.RLIMIT_DATA, (limits.tool_bytes, limits.tool_bytes))


def _kill(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # the tool may be a script, with the compiler as its child


def sibling(tool: str, name: str) -> str:
    """The program of that name from the same installation as `tool`, or else any."""
    return shutil.which(name, path=Path(tool).resolve().parent) or find_tool(name)
