"""How a model is joined to its views."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from mlirlab.widgets import is_static

if TYPE_CHECKING:
    from mlirlab.widgets.live import LiveView

VIEW_TYPE = "application/vnd.mlirlab.view+json"
Bundle = dict[str, object]


class Displayable(ABC):
    """An object with a live view. Its output has three forms, and a front end shows the best one that it knows.

    The HTML is for GitHub, nbconvert and untrusted notebooks. The widget is for any front end with a Jupyter kernel.
    `VIEW_TYPE` calls in our JupyterLab extension, which shows the widget while it lives and the HTML after that, and
    which keeps the HTML up with what the user does.
    """

    @abstractmethod
    def _repr_html_(self) -> str:
        """All that is shown in static mode."""

    @abstractmethod
    def _live_view(self) -> "LiveView":
        """A new widget. Import its module in here, since the widget libraries are slow to load."""

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Bundle | tuple[Bundle, Bundle]:
        if is_static():
            return {"text/html": self._repr_html_()}
        view = self._live_view()
        widget, metadata = view._repr_mimebundle_()
        bundle = {**widget, "text/plain": repr(self), "text/html": view.saved_html, VIEW_TYPE: {"version": 1}}
        return (bundle, metadata) if metadata else bundle
