"""A Module as highlighted IR."""

from mlirlab.api.module import Module
from mlirlab.diagnostics import plural
from mlirlab.views import style
from mlirlab.views.highlight import MAX_LINES, listing

_MOST_REMARKS = 20


def module_html(module: Module) -> str:
    text = str(module)
    facts = f"{plural(len(module._functions), 'function')} · {plural(module.op_counts().total() - 1, 'op')}"
    body = listing(text)
    if text.count("\n") > MAX_LINES:
        body += style.paragraph(style.muted("print() it to see every line"))
    remarks = list(dict.fromkeys(module.remarks))
    if remarks:
        lines = "".join(style.paragraph(style.escape(remark)) for remark in remarks[:_MOST_REMARKS])
        rest = style.muted("… the rest are in .remarks") if len(remarks) > _MOST_REMARKS else ""
        body += style.details(plural(len(remarks), "remark"), lines + rest, is_open=len(remarks) <= 3)
    return style.panel(body, "Module", style.escape(facts))
