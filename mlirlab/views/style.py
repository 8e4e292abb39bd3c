"""The look that all views share. It follows the page's theme without a stylesheet.

An untrusted notebook loses <style>, inline <svg> and CSS variables, so every style is inline. Text inherits the page's
colour, every ink is a middle tone that reads on white and on black, and every wash is translucent. So take colours from
here, and write no other into HTML. A picture is drawn for white paper, and `svg_image` makes it darken with the page.
GitHub drops the styles too, so words and spaces must carry the meaning without them.

A parameter called `text`, `title` or `alt` is escaped here. Any other string is HTML, and the caller escapes it.
"""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape as _escape
from typing import NamedTuple


class Tone(NamedTuple):
    """A colour strong enough for text, and a faint one to lay behind it."""

    ink: str
    wash: str


def translucent(ink: str, opacity: float) -> str:
    """`ink` is written #rrggbb."""
    red, green, blue = bytes.fromhex(ink.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity:g})"


def _tone(ink: str) -> Tone:
    return Tone(ink, translucent(ink, 0.14))


INK, PAPER = "currentColor", "Canvas"  # the page's own text and background
MUTED = "#727a87"
RULE, SHADE = translucent(MUTED, 0.35), translucent(MUTED, 0.1)
PLAIN = Tone(INK, SHADE)
INFO = _tone("#3277dd")
GOOD = _tone("#1f8a4c")
WARN = Tone("#a06e00", translucent("#e0a000", 0.18))
BAD = _tone("#d93f35")
ORANGE, VIOLET, TEAL, PINK = _tone("#c25a0a"), _tone("#965bd6"), _tone("#12868f"), _tone("#cc4388")
SERIES = (INFO, ORANGE, GOOD, VIOLET, TEAL, PINK, WARN, _tone(MUTED))
"""For things that only need telling apart, such as fusion groups or workgroups."""

PICTURE_INK, PICTURE_PAPER = "#1f2430", "#ffffff"
# Inside an image, the media query asks for the colour scheme of the page around it.
_DARKEN = "<style>@media (prefers-color-scheme:dark){:root{filter:invert(.933) hue-rotate(180deg)}}</style>"

SANS = "system-ui,Helvetica,Arial,sans-serif"
MONO = "Menlo,Consolas,DejaVu Sans Mono,monospace"
_MONO_STYLE = f"font-family:{MONO};font-size:12px"


class View(NamedTuple):
    """Finished HTML that a notebook can display, with plain text for a terminal."""

    html: str
    text: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.text


def escape(text: object) -> str:
    """Safe in HTML and SVG, between tags and in a quoted attribute."""
    return _escape(str(text))


def tag(name: str, body: str = "", style: str = "") -> str:
    return f'<{name} style="{style}">{body}</{name}>' if style else f"<{name}>{body}</{name}>"


def colored(text: object, color: str, bold: bool = False) -> str:
    if bold:
        return tag("b", escape(text), f"color:{color};font-weight:600")
    return tag("span", escape(text), f"color:{color}")


def muted(text: object) -> str:
    return colored(text, MUTED)


def badge(text: object, tone: Tone = PLAIN) -> str:
    """A short label. Its words must say what its colour says."""
    shape = "padding:1px 7px;border-radius:9px;font-size:11px;font-weight:600;white-space:nowrap"
    return tag("span", escape(text), f"color:{tone.ink};background-color:{tone.wash};{shape}")


def mono(body: str) -> str:
    """Fixed-width HTML within a line."""
    return tag("span", body, f"{_MONO_STYLE};white-space:pre-wrap")


def code(text: object) -> str:
    return mono(escape(text))


def pre(body: str, max_height: int | None = None) -> str:
    """Fixed-width lines, which scroll rather than wrap."""
    box = "margin:0;padding:0;border:0;white-space:pre;overflow:auto"
    if max_height:
        box += f";max-height:{max_height}px"
    return tag("pre", body, f"{_MONO_STYLE};line-height:18px;color:inherit;background-color:transparent;{box}")


def paragraph(body: str) -> str:
    return tag("div", body, "margin:4px 0")


def heading(text: str) -> str:
    return tag("div", escape(text), f"margin:8px 0 2px;font-size:12px;font-weight:600;color:{MUTED}")


def callout(body: str, tone: Tone = INFO) -> str:
    """A remark that stands out inside a panel."""
    edge = f"border-left:3px solid {tone.ink};margin:6px 0;padding:4px 10px"
    return tag("div", body, f"background-color:{tone.wash};{edge}")


def panel(body: str, title: str = "", aside: str = "", tone: Tone = PLAIN) -> str:
    """The frame of every view. `aside` follows the title, in lighter type."""
    bar = ""
    if title or aside:
        labels = tag("span", aside, f"color:{MUTED}")
        if title:
            labels = f"{colored(title, tone.ink, bold=True)} &nbsp; {labels}"
        bar = tag("div", labels, f"padding:5px 12px;background-color:{tone.wash}")
    inside = tag("div", body, "padding:8px 12px;overflow:auto") if body else ""
    font = f"font-family:{SANS};font-size:13px;line-height:19px;text-align:left"
    frame = f"border:1px solid {RULE};border-radius:6px;margin:4px 0;overflow:hidden"
    frame += ";display:grid;grid-template-columns:minmax(0,1fr)"  # or a long line makes a widget wider than the page
    # The classes keep MathJax from typesetting whatever stands between two dollar signs.
    return f'<div class="mlirlab mathjax_ignore tex2jax_ignore" style="{font};{frame}">{bar}{inside}</div>'


def beside(*parts: str) -> str:
    """Side by side, wrapping where the page is narrow."""
    shown = [part for part in parts if part]
    gaps = [18] * (len(shown) - 1) + [0]  # pixels; one after the last would add up where these nest
    style = "display:inline-block;vertical-align:top;max-width:100%"
    return tag("div", "".join(tag("div", part, f"{style};margin:2px {gap}px 2px 0") for part, gap in zip(shown, gaps)))


def columns(*parts: str) -> str:
    """Side by side, in equal widths that fill the page."""
    style = f"display:inline-block;vertical-align:top;width:{100 // len(parts) - 1}%;margin-right:1%;overflow:auto"
    return tag("div", "".join(tag("div", part, style) for part in parts))


def details(summary: str, body: str, is_open: bool = False) -> str:
    label = tag("summary", summary, f"cursor:pointer;color:{MUTED}")
    opening = "details open" if is_open else "details"
    return f'<{opening} style="margin:4px 0">{label}{body}</details>'


def table(rows: Iterable[Sequence[str]], header: Sequence[str] = (), align: str = "") -> str:
    """`align` has an "l" or "r" for each column; the rest are left-aligned."""

    def row(cells: Sequence[str], name: str, style: str) -> str:
        sides = ("right" if align[column : column + 1] == "r" else "left" for column in range(len(cells)))
        box = f"padding:3px 14px 3px 0;vertical-align:top;border:0;max-width:none;{style}"
        parts = (tag(name, cell, f"text-align:{side};{box}") for cell, side in zip(cells, sides))
        return tag("tr", "".join(parts), "background-color:transparent")  # or Jupyter stripes it

    top = row(header, "th", f"color:{MUTED};font-weight:600;border-bottom:1px solid {RULE}") if header else ""
    body = "".join(row(cells, "td", f"border-bottom:1px solid {SHADE}") for cells in rows)
    return tag(
        "table", top + body, "color:inherit;font-size:13px;border-collapse:collapse;table-layout:auto;margin:2px 0"
    )


def image(data: bytes, media_type: str, alt: str, style: str = "max-width:100%") -> str:
    source = f"data:{media_type};base64,{b64encode(data).decode()}"
    return f'<img src="{source}" alt="{escape(alt)}" style="margin:0;background-color:transparent;{style}">'


def svg(body: str, width: float, height: float) -> str:
    """A whole SVG document, on paper."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" '
        f'viewBox="0 0 {width:g} {height:g}" font-family="{SANS}" font-size="11" color="{PICTURE_INK}" fill="{INK}">'
        f'<rect width="100%" height="100%" fill="{PICTURE_PAPER}"/>{body}</svg>'
    )


def svg_image(document: str, alt: str, style: str = "max-width:100%") -> str:
    """A picture that was drawn for white paper. In a dark theme its lightness is turned over, and its hues are kept."""
    drawing, end, _ = document.rpartition("</svg>")
    return image(f"{drawing}{_DARKEN}{end}".encode(errors="replace"), "image/svg+xml", alt, style)


def bytes_text(count: float) -> str:
    for unit in ("bytes", "KiB", "MiB"):
        if count < 1024:
            return f"{count:.4g} {unit}"
        count /= 1024
    return f"{count:.4g} GiB"


def short_number(count: float) -> str:
    """To three digits, as in 2.14M."""
    for suffix in ("", "k", "M", "G"):
        if count < 999.5:
            return f"{count:.3g}{suffix}"
        count /= 1000
    return f"{count:.3g}T"
