"""Keeps the line numbers of a cell magic's text equal to those beside the cell."""

from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell


class CellLines:
    def __init__(self, shell: InteractiveShell) -> None:
        self._blank_lines = 0
        shell.events.register("pre_run_cell", self._count_blank_lines)

    def whole_text(self, body: str) -> str:
        """`body`, under an empty line for the magic and for each line above it."""
        return "\n" * (self._blank_lines + 1) + body.removeprefix("\ufeff")

    def _count_blank_lines(self, info: ExecutionInfo) -> None:
        """IPython drops those above a cell magic, but the user still sees them."""
        raw = info.raw_cell or ""
        self._blank_lines = raw.removesuffix(raw.lstrip()).count("\n")
