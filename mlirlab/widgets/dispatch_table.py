"""The live table of dispatches: a heading sorts it, and a row opens its Python and its IR."""

from collections.abc import Sequence

from mlirlab.views import style
from mlirlab.views.dispatches import Row, in_order, origin_html, table_panel
from mlirlab.views.highlight import listing
from mlirlab.views.readable import Readable
from mlirlab.widgets.inputs import Pick, live_only
from mlirlab.widgets.live import LiveView

_HELP = "Click a heading to sort, and a dispatch to see its Python and its IR."


class DispatchTable(LiveView):
    def __init__(self, title: str, rows: Sequence[Row], order: str) -> None:
        super().__init__()
        self._title, self._rows = title, {row.number: row for row in rows}
        self.order, self.opened = self.add(Pick()), self.add(Pick())
        self.order.set(order)

    def draw(self) -> str:
        rows = in_order(list(self._rows.values()), self.order.value)
        return table_panel(self._title, rows, self.order.value, self.order.link, self.opened.link, self._details())

    def _details(self) -> str:
        if not self.opened.value:
            return live_only(style.paragraph(style.muted(_HELP)))
        row = self._rows[int(self.opened.value)]
        holder = row.launch.kernel.parent_op if row.launch.kernel else row.launch.op
        ir = listing(Readable(holder).excerpt(holder), max_height=270, numbered=False)
        return f'<div data-place="{row.number}">{origin_html(row)}{ir}</div>'
