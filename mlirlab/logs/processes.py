"""Finds a real compiler and runs it. It may misbehave, so its time and memory are bounded."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from mlirlab.caps import limits
from mlirlab.diagnostics import CannotRun, MLIRError

_IREE = "pip install iree-base-compiler"
_HOW_TO_INSTALL = {
    "mlir-opt": "apt install mlir-22-tools, brew install llvm, or conda install -c conda-forge mlir",
    "iree-opt": _IREE,
    "iree-compile": _IREE,
    "torch-mlir-opt": "pip install torch-mlir, from the wheels that its README names",
}
# Names from the libraries' own tables tell crashes apart, and llvm-symbolizer can take seconds for each.
_QUICK_CRASHES = {"LLVM_DISABLE_SYMBOLIZATION": "1"}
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
    """As `captured`, for a command that is run many times and prints little."""
    with captured(command, given, seconds, folder, os.environ | _QUICK_CRASHES) as (status, output, errors):
        return Finished(status, output.read().decode(errors=_BYTES_KEPT), errors.read().decode(errors="replace"))


@contextmanager
def captured(
    command: Sequence[str],
    given: str,
    seconds: float | None = None,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> Iterator[tuple[int, BufferedReader, BufferedReader]]:
    """Its status, and files with its output and its errors: a log takes several times as long through a pipe.

    No shell is involved. Raises CannotRun if it does not start, or does not end.
    """
    with TemporaryFile() as output, TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=errors,
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise CannotRun(f"cannot run {command[0]}: {getattr(error, 'strerror', None) or error}") from None
        with process:
            try:
                _limit_space(process.pid)
                process.communicate(given.encode(errors=_BYTES_KEPT), seconds or limits.tool_seconds)
            except subprocess.TimeoutExpired:
                raise limits.exceeded("tool_seconds", f"{Path(command[0]).name} does not end") from None
            finally:
                if process.returncode is None:
                    _kill(process)
        with _from_start(output) as printed, _from_start(errors) as complained:
            yield process.returncode, printed, complained


def _from_start(file: IO[bytes]) -> BufferedReader:
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return open(file.fileno(), "rb", closefd=False)


def _limit_space(pid: int) -> None:
    """A crash may begin with a garbage size, and fill the machine first. It would also leave a core file each time."""
    if sys.platform == "linux":
        import resource

        too_long = max(limits.log_bytes, limits.text_bytes) + 1
        sizes = {resource.RLIMIT_CORE: 0, resource.RLIMIT_DATA: limits.tool_bytes, resource.RLIMIT_FSIZE: too_long}
        for kind, size in sizes.items():
            with suppress(OSError, ValueError):  # it has ended already, or has a lower limit
                resource.prlimit(pid, kind, (size, size))


def _kill(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # the tool may be a script, with the compiler as its child


def find_tool(tool: str) -> str:
    """Also beside this Python, where pip puts tools, and under the versioned names of Debian's LLVM packages."""
    folders = os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.executable).parent)])
    for name in (os.path.expanduser(tool), *(f"{tool}-{version}" for version in range(30, 14, -1))):
        if found := shutil.which(name, path=folders):
            return found
    how = _HOW_TO_INSTALL.get(Path(tool).name)
    hint = f"install it ({how}), or give its full path" if how else "install it, or give its full path"
    raise MLIRError(f"cannot find the program {tool}", hint=f"{hint}; without --tool, mlirlab's own passes run")


def sibling(tool: str, name: str) -> str:
    """The program of that name from the same installation as `tool`, or else any."""
    return shutil.which(name, path=Path(tool).resolve().parent) or find_tool(name)
