"""A module as highlighted IR, with what its passes remarked."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.analysis.entry_points import functions_of
from mlirlab.diagnostics import plural
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.frontends.python_lines import python_lines
from mlirlab.views import style
from mlirlab.views.highlight import MAX_LINES, listing
from mlirlab.views.readable import Readable

_MOST_REMARKS = 20
_REMARK = re.compile(r"(?P<pass_name>\S+): line (?P<line>\d+): (?P<op_name>\S+): (?P<message>.*)", re.DOTALL)


class _PlacedRemark(NamedTuple):
    text: str
    quote: str = ""
    line: int | None = None  # of the listing, if that reaches so far


def module_html(root: ModuleOp, remarks: Sequence[str] = ()) -> str:
    readable = Readable(root, most_lines=MAX_LINES)
    op_count = sum(1 for op in root.walk() if op is not root)
    facts = f"{plural(len(functions_of(root)), 'function')} · {plural(op_count, 'op')}"
    distinct = list(dict.fromkeys(remarks))
    placed = [_place(remark, readable) for remark in distinct[:_MOST_REMARKS]]
    body = listing(readable.text, {remark.line: style.WARN for remark in placed if remark.line})
    if len(readable.lines) > MAX_LINES:
        body += style.paragraph(style.muted("print() it to see every line"))
    if traced := [name for name, function in functions_of(root).items() if any(map(python_lines, function.walk()))]:
        body += style.paragraph(style.muted(f'["{traced[0]}"].source() shows it beside its Python'))
    if placed:
        entries = "".join(map(_remark_html, placed))
        if len(distinct) > _MOST_REMARKS:
            entries += style.muted("… the rest are in .remarks")
        body += style.details(plural(len(distinct), "remark"), entries, is_open=len(distinct) <= 3)
    return style.panel(body, "Module", style.escape(facts))


def _place(remark: str, readable: Readable) -> _PlacedRemark:
    """A remark cites the text that was parsed, but the reader has the listing. Find its op there, if it still is."""
    parts = _REMARK.fullmatch(remark)
    if not parts:
        return _PlacedRemark(remark)
    text = f"{parts['pass_name']}: {parts['op_name']}: {parts['message']}"
    ops = [op for op in readable.ops_from(int(parts["line"])) if op.name == parts["op_name"]]
    if not ops:
        return _PlacedRemark(text)
    line = readable.head_of(ops[0]).start
    return _PlacedRemark(text, readable.lines[line - 1].strip(), line if line <= MAX_LINES else None)


def _remark_html(remark: _PlacedRemark) -> str:
    html = style.escape(remark.text)
    if remark.line:  # our JupyterLab extension makes this scroll the listing
        html = f'<span class="ml-listing-link" role="link" tabindex="0">Line {remark.line} above</span>: {html}'
    if remark.quote:
        html += listing(remark.quote, numbered=False)
    return style.callout(html, style.WARN)
