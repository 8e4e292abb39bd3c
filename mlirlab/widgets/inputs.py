"""The controls of a `LiveView`. `str(control)` is its HTML; `row` sets several side by side.

Change their attributes freely, as in `slider.high = 7` or `button.enabled = False`: the next drawing shows it.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from mlirlab.views import style
from mlirlab.views.style import escape

T = TypeVar("T")
Callback = Callable[[], object]

# Comments mark the two forms. No user's text can hold one, since it is escaped.
_LIVE = re.compile("<!--live-->.*?<!--/live-->", re.DOTALL)
_SAVED = re.compile("<!--saved-->.*?<!--/saved-->", re.DOTALL)
_MARK = re.compile("<!--/?(?:live|saved)-->")


def live_only(html: str) -> str:
    return f"<!--live-->{live_form(html)}<!--/live-->"


def saved_only(html: str) -> str:
    return f"<!--saved-->{saved_form(html)}<!--/saved-->"


def live_form(html: str) -> str:
    return _MARK.sub("", _SAVED.sub("", html))


def saved_form(html: str) -> str:
    return _MARK.sub("", _LIVE.sub("", html))


def row(*parts: "Control | str") -> str:
    """Controls and HTML side by side, wrapping where the page is narrow."""
    htmls = [str(part) for part in parts]
    words = " · ".join(filter(None, map(saved_form, htmls)))
    return live_only(f'<div class="ml-row">{"".join(htmls)}</div>') + saved_only(words and style.paragraph(words))


class Control(ABC):
    name = ""  # the view gives it one
    enabled = True

    def __init__(self, label: str, tooltip: str = "") -> None:
        self.label = label
        self.tooltip = tooltip

    @abstractmethod
    def receive(self, sent: object) -> None:
        """Act on what the browser sent."""

    @abstractmethod
    def live(self) -> str:
        """Its HTML in the browser."""

    def words(self) -> str:
        """Its setting as plain text, for a saved notebook."""
        return ""

    def undoer(self) -> Callback:
        """A function that puts the control back as it is now."""
        return lambda: None

    def __str__(self) -> str:
        words = self.words()
        return live_only(self.live()) + saved_only(style.muted(words) if words else "")

    def _attributes(self) -> str:
        attributes = f'data-control="{escape(self.name)}"'
        if self.tooltip:
            attributes += f' title="{escape(self.tooltip)}"'
        if not self.enabled:
            attributes += ' aria-disabled="true"'  # `disabled` would drop the focus, and so hand keys to the notebook
        return attributes


class Button(Control):
    def __init__(self, label: str, on_click: Callback, tooltip: str = "") -> None:
        super().__init__(label, tooltip)
        self.on_click = on_click

    def receive(self, sent: object) -> None:
        self.on_click()

    def live(self) -> str:
        return f'<button class="ml-control" {self._attributes()}>{escape(self.label)}</button>'


class Setting(Control, Generic[T]):
    """A control with a value. `on_change` is called after the user has set it, and before the view is drawn."""

    def __init__(self, label: str, value: T, on_change: Callback | None = None, tooltip: str = "") -> None:
        super().__init__(label, tooltip)
        self.value = value
        self.on_change = on_change

    @abstractmethod
    def read(self, sent: object) -> T:
        """The value that the browser means."""

    def set(self, value: T) -> None:
        self.value = value

    def receive(self, sent: object) -> None:
        self.set(self.read(sent))
        if self.on_change:
            self.on_change()

    def undoer(self) -> Callback:
        value = self.value
        return lambda: self.set(value)

    def _labelled(self, field: str, kind: str = "") -> str:
        return f'<label class="ml-control {kind}"><span>{escape(self.label)}</span>{field}</label>'


class Slider(Setting[int]):
    """From `low` to `high`, both included. `readout` spells the value, as when that is an exponent."""

    def __init__(
        self,
        label: str,
        value: int,
        low: int,
        high: int,
        on_change: Callback | None = None,
        readout: Callable[[int], str] = str,
        tooltip: str = "",
    ) -> None:
        super().__init__(label, value, on_change, tooltip)
        self.low, self.high = low, high
        self.readout = readout

    def read(self, sent: object) -> int:
        return int(str(sent))

    def set(self, value: int) -> None:
        self.value = max(self.low, min(value, self.high))

    def words(self) -> str:
        return f"{self.label} {self.readout(self.value)}"

    def live(self) -> str:
        readout = escape(self.readout(self.value))
        room = max(len(self.readout(end)) for end in (self.low, self.high))  # or the slider would shift as it moves
        bounds = f'min="{self.low}" max="{self.high}" value="{self.value}"'
        names = f'aria-label="{escape(self.label)}" aria-valuetext="{readout}"'
        field = f'<input type="range" {bounds} {names} {self._attributes()}>'
        return self._labelled(
            f'{field}<span class="ml-readout" style="min-width:{room}ch">{readout}</span>', "ml-slider"
        )


class Player(Slider):
    """A slider with Play, Back and Step. It plays no faster than the answers come."""

    def live(self) -> str:
        buttons = '<button data-play>Play</button><button data-by="-1">Back</button><button data-by="1">Step</button>'
        return f'<span class="ml-control ml-player">{buttons}{super().live()}</span>'


class Select(Setting[T]):
    """One of `options`, each a text and a value. The browser sends the position of the option."""

    def __init__(
        self,
        label: str,
        options: Sequence[tuple[str, T]],
        value: T,
        on_change: Callback | None = None,
        tooltip: str = "",
    ) -> None:
        super().__init__(label, value, on_change, tooltip)
        self.options = options

    def read(self, sent: object) -> T:
        _, value = self.options[int(str(sent))]
        return value

    def words(self) -> str:
        chosen = next((text for text, value in self.options if value == self.value), "")
        return f"{self.label} {chosen}"

    def live(self) -> str:
        options = "".join(
            f'<option value="{position}"{" selected" if value == self.value else ""}>{escape(text)}</option>'
            for position, (text, value) in enumerate(self.options)
        )
        name = escape(self.label or self.tooltip)
        return self._labelled(f'<select aria-label="{name}" {self._attributes()}>{options}</select>')


class Tabs(Select[T]):
    """A `Select` with every option in sight. The label is only for screen readers."""

    def live(self) -> str:
        tabs = []
        for position, (text, value) in enumerate(self.options):
            state = 'aria-selected="true"' if value == self.value else 'aria-selected="false" tabindex="-1"'
            tabs.append(
                f'<button role="tab" {state} data-value="{position}" {self._attributes()}>{escape(text)}</button>'
            )
        return (
            f'<span class="ml-control ml-tabs" role="tablist" aria-label="{escape(self.label)}">{"".join(tabs)}</span>'
        )


class Checkbox(Setting[bool]):
    def read(self, sent: object) -> bool:
        return bool(sent)

    def words(self) -> str:
        return self.label if self.value else ""

    def live(self) -> str:
        field = f'<input type="checkbox"{" checked" if self.value else ""} {self._attributes()}>'
        return f'<label class="ml-control">{field}<span>{escape(self.label)}</span></label>'


class TextInput(Setting[str]):
    """Its text is sent at each Enter, even if it is the same, and when the user leaves it changed."""

    def __init__(
        self,
        label: str,
        value: str = "",
        on_change: Callback | None = None,
        placeholder: str = "",
        suggestions: Iterable[str] = (),
    ) -> None:
        super().__init__(label, value, on_change)
        self.placeholder = placeholder
        self.suggestions = list(suggestions)

    def read(self, sent: object) -> str:
        return str(sent).strip()

    def words(self) -> str:
        return f"{self.label} {self.value}" if self.value else ""

    def live(self) -> str:
        list_name = f"ml-suggestions-{id(self)}"
        texts = (
            f'value="{escape(self.value)}" placeholder="{escape(self.placeholder)}" aria-label="{escape(self.label)}"'
        )
        field = f'<input type="text" {texts} list="{list_name}" spellcheck="false" {self._attributes()}>'
        options = "".join(f'<option value="{escape(text)}"></option>' for text in self.suggestions)
        return self._labelled(f'{field}<datalist id="{list_name}">{options}</datalist>')


class Pick(Setting[str]):
    """Makes parts of the drawing answer to a click, Enter or Space. Its value is the key of the last one picked."""

    def __init__(self, on_change: Callback | None = None) -> None:
        super().__init__("", "", on_change)

    def read(self, sent: object) -> str:
        return str(sent)

    def live(self) -> str:
        return ""

    def attributes(self, key: object) -> str:
        """For the opening tag of any element."""
        return live_only(f'role="button" tabindex="0" data-value="{escape(key)}" {self._attributes()}')

    def link(self, key: object, body: str) -> str:
        return f"<span {self.attributes(key)}>{body}</span>"
