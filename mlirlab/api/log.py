"""`PassLog` and its snapshots, as users hold them, and the functions that read one."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from os import PathLike
from os.path import isdir
from pathlib import Path
from typing import TYPE_CHECKING, overload

from mlirlab.api.check import Check, Diff
from mlirlab.api.display import Bundle, Displayable
from mlirlab.api.module import Module, ir_of, load
from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.logs import snapshot as model
from mlirlab.logs.log import Log, read_log, read_log_file, read_log_folder, traced_log
from mlirlab.logs.request import Request, Scope
from mlirlab.logs.tracing import Version, traced

if TYPE_CHECKING:
    from mlirlab.widgets.live import LiveView

_MODULES_KEPT = 4  # a Module remembers its compiled functions, but all of a long log's would fill the memory


def parse_log(text: str, filename: str | None = None) -> "PassLog":
    """Split the output of --mlir-print-ir-after-all, or its kin, into snapshots. Each is parsed when first used."""
    return PassLog(read_log(text, filename))


def load_log(path: str | PathLike[str]) -> "PassLog":
    """Read a pass log from a file, which may be gzipped, or from the folder of --mlir-print-ir-tree-dir."""
    if isdir(path):
        return PassLog(read_log_folder(Path(path)))
    return PassLog(read_log_file(path))


def trace_passes(module: Module, pipeline: str) -> "PassLog":
    return _as_pass_log(module, traced(ir_of(module), pipeline))


def trace_until_failure(module: Module, pipeline: str) -> tuple["PassLog", MLIRError | None]:
    """The snapshots as far as the pipeline got, and the error that stopped it."""
    versions, failure = [], None
    try:
        for version in traced(ir_of(module), pipeline):
            versions.append(version)
    except MLIRError as error:
        failure = error
    return _as_pass_log(module, versions), failure


def _as_pass_log(module: Module, versions: Iterable[Version]) -> "PassLog":
    log = traced_log(versions)
    modules = {ir_of(module): module}
    remarks: list[str] = []
    for snapshot in log[1:]:
        assert snapshot.journal is not None
        remarks += [f"{snapshot.pass_name}: {remark}" for remark in snapshot.journal.remarks]
        modules[snapshot.require_ir()] = Module(snapshot.require_ir(), remarks)
    return PassLog(log, modules.__getitem__)


class Snapshot:
    """The program at one point of a pipeline."""

    def __init__(self, snapshot: model.Snapshot, as_module: Callable[[ModuleOp], Module]) -> None:
        self._snapshot, self._as_module = snapshot, as_module

    @property
    def pass_name(self) -> str:
        """The pass that the dump's header names."""
        return self._snapshot.pass_name

    @property
    def text(self) -> str:
        """The IR as the log has it, which is often one function."""
        return self._snapshot.text

    @property
    def messages(self) -> str:
        """Diagnostics, a crash trace or other text after the dump. A pass that failed also has the reason here."""
        return self._snapshot.log.pool.restored(self._snapshot.messages)

    @property
    def changed(self) -> bool:
        """Whether any function that it shows differs from its last version, or is seen for the first time."""
        return self._snapshot.changed

    @property
    def truncated(self) -> bool:
        """Whether the dump is cut off."""
        return self._snapshot.truncated

    @property
    def module(self) -> Module | None:
        """The whole program at this point, or None if it cannot be read: `error` says why."""
        return None if self.error else self._as_module(self._snapshot.require_ir())

    @property
    def error(self) -> MLIRError | None:
        """Why `module` is None."""
        return self._snapshot.error

    def __repr__(self) -> str:
        when = "before" if self._snapshot.header.before else "after"
        return f"<snapshot {self._snapshot.index}, {when} {self.pass_name}>"


class PassLog(Sequence[Snapshot], Displayable):
    """The snapshots of one run of a compiler. In a notebook it displays as the pass viewer."""

    def __init__(self, log: Log, as_module: Callable[[ModuleOp], Module] | None = None) -> None:
        self._log = log
        as_module = as_module or lru_cache(_MODULES_KEPT)(Module)
        self._snapshots = [Snapshot(snapshot, as_module) for snapshot in log]

    def __len__(self) -> int:
        return len(self._snapshots)

    @overload
    def __getitem__(self, index: int) -> Snapshot: ...
    @overload
    def __getitem__(self, index: slice) -> list[Snapshot]: ...
    def __getitem__(self, index: int | slice) -> Snapshot | list[Snapshot]:
        if isinstance(index, slice):
            return self._snapshots[index]
        return self._snapshots[self._log[index].index]

    def __repr__(self) -> str:
        return f"<mlirlab.PassLog of {plural(len(self), 'snapshot')}>"

    def diff(self, index: int, against: int | None = None) -> Diff:
        """What changed in a snapshot: each function against its last version, or all against another snapshot."""
        return Diff(self._log.diff(index, against))

    def check(
        self,
        entry: str | None = None,
        *args: object,
        grid: Sequence[int] | None = None,
        constants: Sequence[int] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        seed: int = 0,
        reproducer: str | PathLike[str] | None = None,
        snapshots: range | None = None,
        function: str | None = None,
        stop_at_first: bool = False,
        source: Module | str | PathLike[str] | None = None,
        expected: object = None,
    ) -> Check:
        """Run every snapshot, and find the first whose answer differs by more than rounding.

        With no `args` the inputs are random; the path of a .npz or .safetensors file stands for the arrays in it.
        The `source` that the compiler was given, or the `expected` results, let the first pass be checked too.
        The tolerances follow the element type unless they are given.
        A divergence is saved in the folder `reproducer`, or else in a new temporary one.
        To save time, check only the passes in a range of `snapshots`, or those on one `function` or dispatch.
        """
        from mlirlab.api.progress import with_progress
        from mlirlab.logs.check import check_log  # it loads several dialects

        request = Request(
            entry, args, grid, constants, rtol, atol, seed, reproducer, Scope(snapshots, function), stop_at_first
        )
        if isinstance(source, str | PathLike):
            source = load(source)
        if not isinstance(source, Module | None):
            raise MLIRError(f"source must be a Module or the path of a file, but it is a {type(source).__name__}")
        request = request._replace(source=ir_of(source) if source else None, expected=expected)
        return Check(check_log(self._log, request, with_progress))

    def _repr_html_(self) -> str:
        from mlirlab.views.logs.static import compact_html, static_html

        return compact_html(self._log) if self._log.is_short_trace else static_html(self._log)

    def _live_view(self) -> "LiveView":
        from mlirlab.widgets.pass_viewer import PassViewer

        return PassViewer(self._log)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Bundle | tuple[Bundle, Bundle]:
        if self._log.is_short_trace:
            return {"text/html": self._repr_html_()}
        return super()._repr_mimebundle_(include, exclude)


def model_of(log: PassLog) -> Log:
    """For the front ends: what views and widgets take."""
    return log._log
