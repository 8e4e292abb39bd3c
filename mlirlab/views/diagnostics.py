"""Errors and warnings as HTML."""

from mlirlab.diagnostics import Diagnostic, Location
from mlirlab.views import style
from mlirlab.views.highlight import highlight, numbered_line


def diagnostic_html(diagnostic: Diagnostic) -> str:
    tone = style.BAD if diagnostic.severity == "error" else style.WARN
    body = style.paragraph(style.escape(diagnostic.message)) + _excerpt(diagnostic.location, tone)
    for message, location in diagnostic.notes:
        body += style.paragraph(f"{style.badge('note')} {style.escape(message)}") + _excerpt(location, style.INFO)
    if diagnostic.hint:
        body += style.paragraph(f"{style.badge('hint', style.INFO)} {style.escape(diagnostic.hint)}")
    return style.panel(body, diagnostic.severity.capitalize(), style.escape(diagnostic.location or ""), tone)


def diagnostic_view(diagnostic: Diagnostic) -> style.View:
    return style.View(diagnostic_html(diagnostic), str(diagnostic))


def _excerpt(location: Location | None, tone: style.Tone) -> str:
    if location is None:
        return ""
    quoted, underline = location.excerpt().split("\n")
    number, _, line = quoted.partition("| ")
    blank, _, caret = underline.partition("| ")
    marker = style.colored(caret, tone.ink, bold=True)
    return style.pre(numbered_line(f"{number}| ", highlight(line)) + numbered_line(f"{blank}| ", marker))
