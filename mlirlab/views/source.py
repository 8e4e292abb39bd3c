"""Python beside the IR that it became. A line of Python and its ops share a number and a colour."""

import ast
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import cycle

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.dialects.families.functions import reachable_ops
from mlirlab.frontends.python_lines import PythonLine, PythonSource, python_lines
from mlirlab.ir import TERMINATOR, CallLike, Function, Op
from mlirlab.views import style
from mlirlab.views.highlight import MAX_LINES, wrapping_line
from mlirlab.views.readable import Readable

_IR_WIDTH = 72  # characters
_HEIGHT = 440  # pixels


class SideBySide:
    def __init__(self, function: Function) -> None:
        self._name = function.sym_name
        calls = any(isinstance(op, CallLike) for op in function.walk())
        self._readable = Readable(function.parent_op if calls else function, _IR_WIDTH)
        shown = (op for op in reachable_ops(function) if self._readable.head_of(op))
        self._origins: dict[Op, list[PythonLine]] = {op: lines for op in shown if (lines := python_lines(op))}
        if not self._origins:
            hint = "only from_numpy, from_jax, from_torch and from_triton keep it, and only from a file or a cell"
            raise MLIRError(f"@{self._name} has no Python source", hint=hint)
        counted = (lines for op, lines in self._origins.items() if not op.has(TERMINATOR))
        self._op_counts = Counter(line for lines in counted for line in set(lines))
        used = dict.fromkeys(line for lines in self._origins.values() for line in reversed(lines))
        self._sources = list(dict.fromkeys(line.source for line in used))
        self._python = [line for source in self._sources for line in _with_their_functions(source, used)]
        makers = {lines[0] for lines in self._origins.values()}
        self._tones = dict(zip((line for line in self._python if line in makers), cycle(style.SERIES[:-1])))
        self._op_at = {number: op for op in self._origins for number in self._readable.head_of(op)}

    def _label(self, line: PythonLine) -> str:
        """Where several files or cells take part, "2:14" is line 14 of the second."""
        return f"{self._sources.index(line.source) + 1}:{line.number}" if len(self._sources) > 1 else str(line.number)

    def text(self) -> str:
        counts = (f"{self._op_counts[line] or '':>5}  {self._label(line):>6} | {_text(line)}" for line in self._python)
        return "\n".join(["  ops    line", *counts])

    def html(self, picked: int | None = None, most_lines: int = MAX_LINES, is_live: bool = False) -> str:
        """`picked` counts the lines of Python that are shown. Its ops are marked, with those of what it calls."""
        chosen = None if picked is None else self._python[picked]
        width = max(len(self._label(line)) for line in self._python)
        python = "".join(self._python_rows(chosen, width))
        marked = sorted(number for number, op in self._op_at.items() if chosen in self._origins[op])
        count = len(self._readable.lines)
        first = marked[0] if marked and marked[0] > most_lines else 1
        numbers = range(first, min(first + most_lines, count + 1))
        ir = "".join(self._ir_row(number, chosen, width) for number in numbers)
        body = _column(python, 45) + _column(ir, 53)
        notes = ["Beside each op is the number of the line that made it."]
        if is_live:
            notes.append("Click a line on either side.")
        if len(numbers) < count:
            notes.append(f"Lines {first:,} to {numbers[-1]:,} of the IR's {count:,} are shown.")
        aside = f"@{self._name}"
        if chosen:
            aside += f" · line {self._label(chosen)} makes {plural(self._op_counts[chosen], 'op')}"
        return style.panel(body + style.paragraph(style.muted(" ".join(notes))), "Python and IR", style.escape(aside))

    def _python_rows(self, chosen: PythonLine | None, width: int) -> Iterable[str]:
        previous = None
        for position, line in enumerate(self._python):
            if len(self._sources) > 1 and (previous is None or previous.source is not line.source):
                title = f"{self._sources.index(line.source) + 1}: {line.source.filename or 'a cell'}"
                yield style.tag("div", style.colored(title, style.MUTED, bold=True))
            elif previous and previous.number + 1 < line.number:
                yield style.tag("div", " ")
            previous = line
            tone = self._tones.get(line) if chosen is None else style.WARN if line == chosen else None
            row = wrapping_line(f"{self._label(line):>{width}}  ", _text(line), tone, style.escape)
            yield _linked(row, position, line == chosen) if self._op_counts[line] else row

    def _ir_row(self, number: int, chosen: PythonLine | None, width: int) -> str:
        code, op = self._readable.lines[number - 1], self._op_at.get(number)
        if op is None:
            return wrapping_line(" " * (width + 2), code, None)
        lines = self._origins[op]
        tone = self._tones[lines[0]] if chosen is None else style.WARN if chosen in lines else None
        label = self._label(lines[0]) if number == self._readable.head_of(op).start else ""
        return _linked(wrapping_line(f"{label:>{width}}  ", code, tone), self._python.index(lines[0]), chosen in lines)


def _column(rows: str, percent: int) -> str:
    look = f"display:inline-block;vertical-align:top;width:{percent}%;margin-right:1%"
    return style.tag("div", style.pre(rows, _HEIGHT), look)


def _linked(row: str, position: int, is_marked: bool) -> str:
    """The live view's script reads these attributes."""
    return f'<div data-line="{position}"{" data-marked" if is_marked else ""}>{row}</div>'


def _text(line: PythonLine) -> str:
    starts = line.source.line_starts
    return line.source.text[starts[line.number - 1] : starts[line.number]].rstrip()


def _with_their_functions(source: PythonSource, used: Iterable[PythonLine]) -> list[PythonLine]:
    """The whole of the innermost function around each used line, and nothing else of the file."""
    spans = []
    with suppress(SyntaxError):  # as in a cell that holds a magic
        functions = (node for node in ast.walk(ast.parse(source.text)) if isinstance(node, ast.FunctionDef))
        spans = [range(node.lineno, (node.end_lineno or node.lineno) + 1) for node in functions]
    numbers: set[int] = set()
    for line in used:
        if line.source is source:
            around = [span for span in spans if line.number in span]
            numbers.update(sorted(around, key=len)[0] if around else [line.number])
    return [PythonLine(source, number) for number in sorted(numbers)]
