"""The manual's entries for ops, dialects and passes, made from their declarations."""

import re
from collections.abc import Mapping, Sequence
from inspect import Parameter, cleandoc, getfile, getsourcelines
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple, get_origin

from mlirlab.diagnostics import plural
from mlirlab.ir import Op
from mlirlab.ir.fields import MANY, MIXED, OPTIONAL, REQUIRED, Field
from mlirlab.passes.registry import Pass
from mlirlab.views import style
from mlirlab.views.highlight import highlight, listing, numbered_line
from mlirlab.views.style import View

_ROLES = {"operands": "operand", "results": "result", "regions": "region", "successors": "successor"}
_ABOVE_PACKAGE = Path(__file__).parents[2]


class _Source(NamedTuple):
    file: Path
    first_line: int
    lines: list[str]

    def __str__(self) -> str:
        return f"Source: {self.file.as_posix()}, line {self.first_line}"


def op_view(cls: type[Op], spelling: str) -> View:
    doc, example = _doc(cls), _example(cls)
    others = f"Also read as {', '.join(cls.spellings)}." if cls.spellings else ""
    rows = [
        [style.code(_field_name(field)), *map(style.escape, _describe(field))] for field in cls.schema.fields.values()
    ]
    body = _prose(doc)
    if example:
        body += style.heading("Example") + listing(example)
    elif cls.syntax:
        body += style.heading("Syntax") + style.code(cls.syntax)
    if rows:
        body += style.heading("Made of") + style.table(rows)
    body += style.paragraph(style.muted(others))
    paragraphs = [cls.name, doc, example or cls.syntax, others]
    if source := _source_of(cls):
        body += _source_html(source)
        paragraphs.append(str(source))
    aside = style.escape(f"today's name for {spelling}") if spelling != cls.name else "op"
    return View(style.panel(body, cls.name, aside), "\n\n".join(filter(None, paragraphs)))


def _source_of(cls: type[Op]) -> _Source | None:
    try:
        lines, first_line = getsourcelines(cls)
    except (OSError, TypeError):  # Python keeps no source for a class of a notebook's cell
        return None
    file = Path(getfile(cls))
    if file.is_relative_to(_ABOVE_PACKAGE):
        file = file.relative_to(_ABOVE_PACKAGE)
    return _Source(file, first_line, lines)


def _source_html(source: _Source) -> str:
    numbered = enumerate(source.lines, source.first_line)
    lines = "".join(numbered_line(f"{number:>4}  ", style.escape(line.rstrip())) for number, line in numbered)
    return style.details(style.escape(source), style.pre(lines, max_height=480))


def op_summary(cls: type[Op]) -> str:
    return _inline_prose(_summary(_doc(cls)))


def dialect_view(name: str, ops: Sequence[type[Op]]) -> View:
    return _list_view(name, plural(len(ops), "op"), {cls.name: _summary(_doc(cls)) for cls in ops})


def pass_view(definition: Pass) -> View:
    rows = [(key, *_describe_option(parameter)) for key, parameter in definition.options.items()]
    body = _prose(definition.doc)
    text = [definition.name, definition.doc]
    if rows:
        cells = ([style.code(key), *map(style.escape, rest)] for key, *rest in rows)
        body += style.table(cells, ["Option", "Takes", "Default"])
        text.append("\n".join(f"{key}: {takes} (default: {default})" for key, takes, default in rows))
    if isinstance(definition.body, str):
        text.append(definition.body.replace(",", ", "))
        body += style.heading("It runs") + style.code(text[-1])
    kind = "pipeline" if isinstance(definition.body, str) else "pass"
    return View(style.panel(body, definition.name, kind), "\n\n".join(text))


def index_view(dialects: Mapping[str, Sequence[type[Op]]], passes: Mapping[str, Pass]) -> View:
    views = (
        _list_view("Dialects", "", {name: plural(len(ops), "op") for name, ops in dialects.items()}),
        _list_view("Passes", "", {name: _summary(passes[name].doc) for name in sorted(passes)}),
    )
    return View("".join(view.html for view in views), "\n\n".join(view.text for view in views))


def ops_markdown(dialects: Mapping[str, Sequence[type[Op]]]) -> str:
    """The sections of docs/ops.md."""
    parts = [" · ".join(f"[{name}](#{name}) ({len(ops)})" for name, ops in dialects.items())]
    for name, ops in dialects.items():
        parts.append(f"## {name}")
        for cls in ops:
            parts += [f"### `{cls.name}`", _doc(cls)]
            if cls.spellings:
                parts.append(f"Also read as {', '.join(f'`{spelling}`' for spelling in cls.spellings)}.")
            parts.append(f"```mlir\n{_example(cls)}\n```")
    return "\n\n".join(parts) + "\n"


def _list_view(title: str, aside: str, entries: Mapping[str, str]) -> View:
    rows = ([style.pre(highlight(name)), _inline_prose(text)] for name, text in entries.items())
    body = style.tag("div", style.table(rows), "max-height:480px;overflow:auto")
    lines = [title, *(f"  {name}: {text}" for name, text in entries.items())]
    return View(style.panel(body, title, aside), "\n".join(lines))


def _doc(cls: type[Op]) -> str:
    return cleandoc(cls.__doc__ or "")


def _example(cls: type[Op]) -> str:
    return dedent(cls.example).strip("\n").rstrip()


def _summary(doc: str) -> str:
    return " ".join(doc.partition("\n\n")[0].split())


def _prose(doc: str) -> str:
    """An indented paragraph of a docstring keeps its lines."""
    parts = doc.split("\n\n")
    return "".join(style.paragraph(style.pre(style.escape(p)) if p[:1] == " " else _inline_prose(p)) for p in parts)


def _inline_prose(text: str) -> str:
    return re.sub("`([^`]+)`", lambda match: style.mono(match[1]), style.escape(text))


def _field_name(field: Field) -> str:
    return field.ir_name if field.group == "properties" else field.name


def _describe(field: Field) -> tuple[str, str]:
    if field.group == "properties":
        return "attribute" if field.default is REQUIRED else "optional attribute", field.kind.noun
    role = _ROLES[field.group]
    if field.arity == MIXED:
        return "list", "integers and index values"
    role = {MANY: f"any number of {role}s", OPTIONAL: f"optional {role}"}.get(field.arity, role)
    return role, " or ".join(cls.noun for cls in field.allowed)


def _describe_option(parameter: Parameter) -> tuple[str, str]:
    kinds = {bool: "true or false", int: "an integer", float: "a number", tuple: "a list, separated by commas"}
    takes = kinds.get(get_origin(parameter.annotation) or parameter.annotation, "text")
    default = parameter.default
    if default is Parameter.empty:
        return takes, "must be given"
    if isinstance(default, bool | None):
        return takes, str(default).lower()
    text = ",".join(map(str, default)) if isinstance(default, tuple) else str(default)
    return takes, text or "none"
