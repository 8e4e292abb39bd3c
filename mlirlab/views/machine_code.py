"""LLVM IR and assembly, with the hot loop marked."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.native.hot_loop import HotLoop
from mlirlab.views import style
from mlirlab.views.highlight import highlight, numbered_line

_MOST_LINES, _MOST_HOT_LINES = 600, 200
_COMMENT = re.compile(r"\s*(?:#|;|//)(?:\s.*)?$")
METHOD = (
    "The hot loop is the one whose own blocks ran most instructions of the optimized LLVM IR, in one more call with a "
    "counter in each block. A call to a library counts as one instruction, and time spent waiting for memory as none."
)


class Code(NamedTuple):
    llvm_ir: str
    assembly: str
    hot: HotLoop | None
    was_run: bool


def summary(code: Code) -> str:
    if code.hot is None:
        return "no loop runs" if code.was_run else ""
    return f"its hot loop makes {code.hot.trips:,} trips, and runs {code.hot.share:.0%} of the instructions"


def code_html(code: Code) -> str:
    ir_lines, assembly_lines = (code.hot.ir_lines, code.hot.assembly_lines) if code.hot else ([], [])
    html = ""
    if code.hot:
        lost = style.muted("The loop has not kept its name in the assembly, so it is not marked there.")
        html = style.columns(
            style.heading("The hot loop in LLVM IR, at O2") + _excerpt(code.llvm_ir, ir_lines),
            style.heading("In assembly") + (_excerpt(code.assembly, assembly_lines) if assembly_lines else lost),
        )
    html += style.details("All the LLVM IR, at O2", _listing(code.llvm_ir, ir_lines, "optimized_llvm_ir"))
    return html + style.details("All the assembly", _listing(code.assembly, assembly_lines, "assembly"))


def _lines_of(text: str) -> list[str]:
    return text.rstrip("\n").expandtabs(4).split("\n")


def _excerpt(text: str, numbers: Sequence[int]) -> str:
    """Without the comments."""
    lines, width = _lines_of(text), len(str(numbers[-1]))
    shown = [(number, code) for number in numbers if (code := _COMMENT.sub("", lines[number - 1]))]
    html = "".join(numbered_line(f"{number:>{width}} ", highlight(code)) for number, code in shown[:_MOST_HOT_LINES])
    if len(shown) > _MOST_HOT_LINES:
        html += style.muted(f"… {len(shown) - _MOST_HOT_LINES:,} more lines")
    return style.pre(html, max_height=306)


def _listing(text: str, marked: Sequence[int], attribute: str) -> str:
    """A long text is cut to the lines around the marked ones."""
    lines, hot = _lines_of(text), set(marked)
    first = max(1, min(marked[0] - _MOST_LINES // 3 if marked else 1, len(lines) - _MOST_LINES + 1))
    last, width = min(first + _MOST_LINES - 1, len(lines)), len(str(len(lines)))
    html = ""
    for number in range(first, last + 1):
        line = style.escape(lines[number - 1][:240])
        if number in hot:
            html += numbered_line(f"{number:>{width}} ▶ ", line, style.ORANGE)
        else:
            html += f"{number:>{width}}   {line}\n"
    cut = f"Lines {first:,} to {last:,} of {len(lines):,}. The compiled function's .{attribute} has them all."
    return (style.paragraph(style.muted(cut)) if len(lines) > _MOST_LINES else "") + style.pre(html, max_height=420)
