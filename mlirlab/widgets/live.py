"""The base of every live view.

A view adds its controls, and draws itself as HTML with the controls in it:

    class Squares(LiveView):
        def __init__(self) -> None:
            super().__init__()
            self.side = self.add(Slider("side", value=3, low=1, high=9))
            self.reset = self.add(Button("Reset", lambda: self.side.set(3)))

        def draw(self) -> str:
            return style.panel(row(self.side, self.reset) + style.paragraph(str(self.side.value**2)), "Squares")

An object in api/ shows it by deriving from `api.display.Displayable`; see api/graph.py. When the user works a control,
its `value` is set, its `on_change` is called, and `draw` runs again. If that raises, the control goes back to its old
value and the error is shown. A test works a control with `view.change(control, 4)`, and reads `view.html`.

The browser changes only what differs, so scroll positions, open folds and the focus stay. They are kept by place, so
draw an empty <div> rather than nothing for a part that comes and goes. Until an answer comes, the old content fades and
the view says that it is waiting. Keys never reach the notebook. A saved notebook holds the last `draw`, with each
control as plain words; `inputs.live_only` and `inputs.saved_only` mark whatever else differs, and `saved` replaces it.

Attributes that the browser heeds in what is drawn:

    data-key="k"    the element is left alone while k stays the same, and is replaced (so scrolled back) when k changes
    data-place="k"  the element is updated as usual while k stays the same, and is replaced when k changes
    data-reveal     when a new element has this, the box around it scrolls to show it

A view that needs more names a `script` and a `stylesheet`. The script follows live.js, may use its `element`, and
defines `function mount(view)`, which is called once; live.js lists what `view` offers. Its `view.ask(...)` is
answered by `answer`. The stylesheet follows live.css, and may use its variables.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from anywidget import AnyWidget
from traitlets import Dict

from mlirlab.diagnostics import MLIRError
from mlirlab.views import style
from mlirlab.widgets.inputs import Control, live_form, saved_form

Json = None | bool | int | float | str | Sequence["Json"] | Mapping[str, "Json"]
SomeControl = TypeVar("SomeControl", bound=Control)
_HERE = Path(__file__).parent


def _joined(*files: Path | None) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in files if file)


class LiveView(AnyWidget):
    script: ClassVar[Path | None] = None
    stylesheet: ClassVar[Path | None] = None

    # One trait, so that a picture and the request that it answers arrive together.
    frame = Dict().tag(sync=True)

    def __init__(self) -> None:
        self._esm = _joined(_HERE / "patch.js", _HERE / "live.js", self.script)
        self._css = _joined(_HERE / "live.css", self.stylesheet)
        super().__init__()
        self._controls: dict[str, Control] = {}
        self.on_msg(self._receive)

    def draw(self) -> str:
        """The whole view, for the present values of its controls."""
        raise NotImplementedError

    def saved(self, drawn: str) -> str:
        """What a saved notebook shows, given what `draw` has just returned."""
        return saved_form(drawn)

    def answer(self, question: str, argument: Json) -> Json:
        """The reply to a script's `view.ask(question, argument)`."""
        raise NotImplementedError

    def add(self, control: SomeControl, name: str = "") -> SomeControl:
        """Give a `name` if a script sets the control, or if it replaces an earlier one of that name."""
        control.name = name or f"control{len(self._controls)}"
        self._controls[control.name] = control
        return control

    @property
    def html(self) -> str:
        """What the browser shows."""
        return self._drawn("html")

    @property
    def saved_html(self) -> str:
        return self._drawn("saved")

    def _drawn(self, form: str) -> str:
        if not self.frame:
            self.refresh()
        return str(self.frame[form])

    def _repr_mimebundle_(self, **options: object) -> tuple[dict[str, object], dict[str, object]]:
        """The data and metadata of an output that shows this widget."""
        if not self.frame:
            self.refresh()
        return super()._repr_mimebundle_() or ({}, {})

    def refresh(self, request: str = "") -> None:
        """Draw again. Call it when something other than a control has changed."""
        drawn = self.draw()
        self.frame = {"html": live_form(drawn), "saved": self.saved(drawn), "request": request, "problem": ""}

    def change(self, control: Control, sent: object = None, request: str = "") -> None:
        """Do as the user does. `sent` is what the browser sends: see each control's `receive`."""
        undo = control.undoer()
        try:
            control.receive(sent)
            self.refresh(request)
        except (Exception, KeyboardInterrupt) as error:  # whatever happens, the browser must get its answer
            undo()
            self.frame = {**self.frame, "request": request, "problem": _problem_html(error)}
            if not request and not isinstance(error, MLIRError):
                raise

    def _receive(self, widget: object, message: Mapping[str, Json], buffers: object) -> None:
        request = str(message["request"])
        if "control" in message:
            self.change(self._controls[str(message["control"])], message.get("value"), request)
            return
        try:
            self.send({"request": request, "answer": self.answer(str(message["question"]), message.get("value"))})
        except (Exception, KeyboardInterrupt) as error:
            self.send({"request": request, "problem": _problem_html(error)})


def _problem_html(error: BaseException) -> str:
    if isinstance(error, MLIRError):
        text = f"{error.message}; {error.hint}" if error.hint else error.message
    elif isinstance(error, KeyboardInterrupt):
        text = "Interrupted."
    else:
        text = f"This view failed ({type(error).__name__}: {error})"
    return style.callout(style.escape(text), style.WARN)
