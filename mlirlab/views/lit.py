"""The outcome of one RUN line."""

from mlirlab.diagnostics import plural
from mlirlab.lit import Outcome
from mlirlab.views import style
from mlirlab.views.highlight import listing

_LINES_AROUND_A_FAILURE = 30


def outcome_view(outcome: Outcome) -> style.View:
    after = f"after {outcome.pipeline}" if outcome.pipeline else "with no pass"
    if outcome.failure:
        line, count = outcome.stopped_at, _LINES_AROUND_A_FAILURE
        body = listing(outcome.output, {line: style.BAD}, line - count // 2, count)
        title, aside, tone = "✗ FAIL", f"the output {after}", style.BAD
    else:
        body = style.details("output", listing(outcome.output))
        title, aside, tone = "✓ PASS", f"{plural(outcome.checks, 'check')} matched {after}", style.GOOD
    text = f"{title}: {aside}" + f"\n{outcome.output}" * bool(outcome.failure)
    return style.View(style.panel(body, title, style.escape(aside), tone), text)
