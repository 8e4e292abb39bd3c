"""The data that viewer.js shows, and the report: one page that holds the script and all its data."""

import gzip
import json
from base64 import b64encode
from importlib.resources import files
from typing import Any

from mlirlab.logs.log import Log
from mlirlab.views import style
from mlirlab.views.logs.chart import bands, strip
from mlirlab.views.logs.checks import findings
from mlirlab.views.logs.snapshots import list_entry, page, searched_text
from mlirlab.views.logs.static import title_of


def asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def chart_data(log: Log) -> dict[str, Any]:
    found = bands(log)
    return {"html": strip(found), "bands": [band._asdict() for band in found]}


def check_data(log: Log) -> dict[str, Any]:
    check = log.latest_check
    if check is None:
        return {}
    return {
        "marks": [mark.status for mark in check.marks],
        "divergence": check.first_divergence,
        "verdict": check.verdict,
        "green": check.is_green,
        "headline": check.headline,
        "tally": check.tally,
        "html": findings(check),
    }


def report_html(log: Log) -> str:
    """Pages are stored gzipped, since highlighted IR is many times the size of the log."""

    def packed(text: str) -> str:
        return b64encode(gzip.compress(text.encode(errors="replace"), 6, mtime=0)).decode()

    data = {
        "title": title_of(log),
        "count": len(log),
        "index": log.opening_index(log),
        "passes": [list_entry(snapshot) for snapshot in log],
        "chart": chart_data(log),
        "check": check_data(log),
        "texts": [searched_text(snapshot) for snapshot in log],
        "pages": [packed(page(log, index, everything=True)) for index in range(len(log))],
    }
    payload = json.dumps(data).replace("<", "\\u003c")
    script = asset("viewer.js").replace("export default", "const viewer =") + asset("report.js")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{style.escape(title_of(log))}</title><style>{asset('viewer.css')}</style></head>"
        '<body class="ml-report"><noscript>This report needs JavaScript.</noscript><div id="viewer"></div>'
        f'<script type="application/json" id="log">{payload}</script><script type="module">{script}</script>'
        "</body></html>\n"
    )
