"""The frame of the pass viewer, for a notebook and for a report alike.

A log may have thousands of passes, too many to draw at each click. So the list and the timeline are left empty here,
under a `data-key`, and widgets/pass_viewer.js fills them from `PassData` and `State`.
"""

import json
from collections.abc import Sequence
from typing import TypedDict

from mlirlab.logs.log import Log
from mlirlab.logs.snapshot import Snapshot
from mlirlab.views.logs.chart import bands, strip
from mlirlab.views.logs.checks import SIGNS, mark_tone, verdict_html
from mlirlab.views.logs.groups import unfolded
from mlirlab.views.logs.pages import TABS, Selection
from mlirlab.views.logs.snapshots import ListEntry, list_entry
from mlirlab.views.logs.static import title_of
from mlirlab.views.style import escape


class PassData(TypedDict):
    """Some rows of the list. With the last of them comes the timeline."""

    passes: list[ListEntry]
    strip: str
    bands: list[tuple[str, str, list[int]]]


class State(TypedDict):
    """What goes with a page."""

    selection: dict[str, object]
    hits: list[int]  # the snapshots that the query finds
    marks: str  # a sign for each snapshot, once they are checked
    inks: dict[str, str]  # the colour of each sign
    divergence: int | None


def pass_data(log: Log, snapshots: Sequence[Snapshot]) -> PassData:
    is_last = bool(snapshots) and snapshots[-1] is log[-1]
    found = bands(unfolded(log)) if is_last else []
    return {"passes": list(map(list_entry, snapshots)), "strip": strip(found) if is_last else "", "bands": list(found)}


def state_of(log: Log, selection: Selection, hits: list[int]) -> State:
    check = log.latest_check
    return {
        "selection": selection._asdict(),
        "hits": hits,
        "marks": "".join(SIGNS[mark.status] for mark in check.marks) if check else "",
        "inks": {sign: mark_tone(check, status).ink for status, sign in SIGNS.items()} if check else {},
        "divergence": check.first_divergence if check else None,
    }


def viewer_html(
    log: Log, first: PassData, state: State, page: str, controls: str = "", options: str = "", notice: str = ""
) -> str:
    """`controls` stand beside the title, and `options` under it. A `notice` takes the place of the verdict."""
    verdict = notice or (verdict_html(log.latest_check) if log.latest_check else "")
    tabs = "".join(f'<button role="tab" value="{name}">{label}</button>' for name, label in TABS.items())
    return f"""<div class="ml-viewer mlirlab mathjax_ignore tex2jax_ignore">
<div class="ml-top">
  <b class="ml-title">{escape(title_of(log))}</b><span class="ml-facts" data-key="facts"></span>{controls}
</div>
<div class="ml-options">{options}</div>
<div class="ml-verdict">{verdict}</div>
<div class="ml-timeline" data-key="timeline">
  <button class="ml-previous" aria-label="Previous pass" title="Previous pass (←)">‹</button>
  <div class="ml-track">
    <div class="ml-stages"></div>
    <div class="ml-chart" title="The share of the ops that each dialect has"></div>
    <div class="ml-marks"></div><div class="ml-needle"></div>
    <input class="ml-scrubber" type="range" min="0" max="{len(log) - 1}" aria-label="Snapshot">
  </div>
  <button class="ml-next" aria-label="Next pass" title="Next pass (→)">›</button>
  <div class="ml-legend"></div>
</div>
<div class="ml-body">
  <div class="ml-side" data-key="side" data-first="{escape(json.dumps(first))}">
    <input class="ml-search" type="search" placeholder="Search passes and changes" aria-label="Search">
    <select class="ml-function" aria-label="Function"><option value="">All functions</option></select>
    <div class="ml-list" role="listbox" aria-label="Passes" tabindex="0"></div>
    <label class="ml-idle"><input type="checkbox"> <span></span></label>
  </div>
  <div class="ml-main">
    <div class="ml-tools" data-key="tools">
      <span class="ml-tabs" role="tablist" aria-label="Tab">{tabs}</span>
      <select class="ml-against" aria-label="Compare with"><option value="">Compare with…</option></select>
      <label class="ml-split"><input type="checkbox"> Side by side</label>
    </div>
    <div class="ml-page" role="tabpanel" tabindex="0" data-state="{escape(json.dumps(state))}">{page}</div>
  </div>
</div>
</div>"""
