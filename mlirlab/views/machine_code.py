"""LLVM IR and assembly, with the hot loop marked."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from mlirlab.diagnostics import plural
from mlirlab.native.hot_loop import HotLoop
from mlirlab.views import style

_MOST_LINES, _MOST_HOT_LINES = 600, 200
_COMMENT = re.compile(r"\s*(?:#|;|//)(?:\s.*)?$")
_FLOAT_ARITHMETIC = re.compile(
    r"(?<![%\w])(v?f(n?m(add|sub|la|ls|a|uladd)|add|sub|mul|div)|v?(add|sub|mul|div)[sp][sd])(\d+[sp][sd])?\b"
)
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


def code_html(code: Code, is_whole: bool = True) -> str:
    """Unless it `is_whole`, a hot loop stands alone."""
    ir_lines, assembly_lines = (code.hot.ir_lines, code.hot.assembly_lines) if code.hot else ([], [])
    html = ""
    if code.hot:
        lost = style.muted("The loop has not kept its name in the assembly, so it is not marked there.")
        html = style.columns(
            style.heading("The hot loop in LLVM IR, at O2") + _excerpt(code.llvm_ir, ir_lines),
            style.heading(f"In assembly{_census(code.assembly, assembly_lines)}")
            + (_excerpt(code.assembly, assembly_lines) if assembly_lines else lost),
        )
    if assembly_lines and not is_whole:
        return html + style.muted("The rest of its code is in .optimized_llvm_ir and .assembly, after native().")
    html += style.details("All the LLVM IR, at O2", _listing(code.llvm_ir, ir_lines, "optimized_llvm_ir"))
    return html + style.details("All the assembly", _listing(code.assembly, assembly_lines, "assembly"))


def _lines_of(text: str) -> list[str]:
    return text.rstrip("\n").expandtabs(4).split("\n")


def _census(assembly: str, numbers: Sequence[int]) -> str:
    """A label ends with a colon, and a directive starts with a dot."""
    lines = _lines_of(assembly)
    statements = (_COMMENT.sub("", lines[number - 1]).strip() for number in numbers)
    names = [each.split()[0] for each in statements if each and not each.endswith(":") and not each.startswith(".")]
    arithmetic = sum(bool(_FLOAT_ARITHMETIC.match(name)) for name in names)
    return f": {plural(len(names), 'instruction')}, {arithmetic} of them + − × ÷ on floats" if names else ""


def _excerpt(text: str, numbers: Sequence[int]) -> str:
    """Without the comments. Arithmetic on floats stands out, so that it can be counted against the rest."""
    lines, width = _lines_of(text), len(str(numbers[-1]))
    shown = [(number, code) for number in numbers if (code := _COMMENT.sub("", lines[number - 1]))]
    html = style.escape("".join(f"{number:>{width}} {code}\n" for number, code in shown[:_MOST_HOT_LINES]))
    html = _FLOAT_ARITHMETIC.sub(lambda found: style.colored(found[0], style.ORANGE.ink, bold=True), html)
    if len(shown) > _MOST_HOT_LINES:
        html += style.muted(f"… {len(shown) - _MOST_HOT_LINES:,} more lines")
    return style.pre(html, max_height=306)


def _listing(text: str, marked: Sequence[int], attribute: str) -> str:
    """A long text is cut to the lines around the marked ones."""
    lines, hot = _lines_of(text), set(marked)
    first = max(1, min(marked[0] - _MOST_LINES // 3 if marked else 1, len(lines) - _MOST_LINES + 1))
    last, width = min(first + _MOST_LINES - 1, len(lines)), len(str(len(lines)))
    html = ""
    for is_hot, numbers in groupby(range(first, last + 1), key=hot.__contains__):
        sign = "▶" if is_hot else " "
        part = style.escape("".join(f"{number:>{width}} {sign} {lines[number - 1][:240]}\n" for number in numbers))
        html += style.tag("div", part, f"background-color:{style.ORANGE.wash}") if is_hot else part
    cut = f"Lines {first:,} to {last:,} of {len(lines):,}. The compiled function's .{attribute} has them all."
    return (style.paragraph(style.muted(cut)) if len(lines) > _MOST_LINES else "") + style.pre(html, max_height=420)
