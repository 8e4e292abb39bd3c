"""The outcome of one RUN line."""

from mlirlab.diagnostics import plural
from mlirlab.lit import Outcome
from mlirlab.views import style
from mlirlab.views.highlight import listing

_LINES_AROUND_A_FAILURE = 30


def outcome_view(outcome: Outcome) -> style.View:
    after = f"after {outcome.pipeline}" if outcome.pipeline else "with no pass"
    if outcome.failure:
        return _failure_view(outcome, f"the output {after}")
    aside = f"{plural(outcome.checks, 'check')} matched {after}"
    body = style.details("output", listing(outcome.output))
    return style.View(style.panel(body, "✓ PASS", style.escape(aside), style.GOOD), f"✓ PASS: {aside}")


def _failure_view(outcome: Outcome, aside: str) -> style.View:
    line = outcome.stopped_at
    if line is None:
        body = listing(outcome.output)
    else:
        body = listing(outcome.output, {line: style.BAD}, line - _LINES_AROUND_A_FAILURE // 2, _LINES_AROUND_A_FAILURE)
    html = style.panel(body, "✗ FAIL", style.escape(aside), style.BAD)
    return style.View(html, f"✗ FAIL: {aside}\n{outcome.output}")
