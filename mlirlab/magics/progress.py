"""Shows how far a long run has come, in whichever cell it runs, and takes that away when it ends."""

from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell
from IPython.display import DisplayHandle, display

from mlirlab.runtime.progress import Progress, Watcher
from mlirlab.views import style
from mlirlab.widgets import is_static


class ProgressDisplay:
    def __init__(self) -> None:
        self._watcher: Watcher | None = None
        self._handle: DisplayHandle | None = None

    def start(self, info: ExecutionInfo) -> None:
        self.stop(None)
        if not is_static():
            self._handle = None
            self._watcher = Watcher(self._show)
            self._watcher.start()

    def stop(self, result: ExecutionResult | None) -> None:
        if self._watcher:
            self._watcher.stop()
            self._watcher = None

    def _show(self, progress: Progress | None) -> None:
        view = _progress_view(progress) if progress else style.View("", "")
        if self._handle:
            self._handle.update(view)
        else:
            self._handle = display(view, display_id=True)


def _progress_view(progress: Progress) -> style.View:
    body = style.paragraph(f"{style.escape(progress)} &nbsp;{style.muted('(interrupt the kernel to stop)')}")
    if progress.share is not None:
        filled = style.tag("div", "", f"height:6px;width:{progress.share:.0%};background-color:{style.INFO.ink}")
        body += style.tag("div", filled, f"background-color:{style.INFO.wash}")
    return style.View(style.panel(body), str(progress))


def register(shell: InteractiveShell) -> None:
    if shell.has_trait("kernel"):  # a terminal cannot take an output back
        progress = ProgressDisplay()
        shell.events.register("pre_run_cell", progress.start)
        shell.events.register("post_run_cell", progress.stop)
