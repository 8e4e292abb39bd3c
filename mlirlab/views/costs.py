"""What a call costs by the model: the totals, the misses, and the ops that cost most."""

from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.analysis.cache import LINE_BYTES
from mlirlab.analysis.cost.tally import Tally
from mlirlab.diagnostics import plural
from mlirlab.ir import Op, ShapedType
from mlirlab.views import style

_MOST_OPS = 8
_METHOD = (
    "It is a model, not a measurement. A FLOP is one arithmetic operation on a float, and a fused multiply-add is two. "
    "Each run of an op counts each byte that it reads or writes once, so a loop of scalar loads moves more than one "
    f"linalg op that does the same. The cache is fully associative, has {LINE_BYTES}-byte lines, starts empty and "
    "evicts the least recently used. StableHLO and TOSA touch memory as the linalg ops that they lower to, unfused."
)


class CacheRow(NamedTuple):
    cache_bytes: int
    misses: int
    accesses: int
    caveat: str  # empty if it is exact


def cost_view(name: str, tally: Tally, caches: Sequence[CacheRow], refusal: str, has_lines: bool) -> style.View:
    """`refusal` says why there are no `caches`. `has_lines`: the reader has the text that locations refer to."""
    totals = f"{'at least ' if tally.uncounted else ''}{tally.flops:,} FLOPs, {tally.bytes:,} bytes"
    intensity = f" ({tally.flops / tally.bytes:.3g} FLOPs a byte)" if tally.bytes else ""
    body = style.paragraph(f"<b>{totals}</b>{style.muted(intensity)}")
    if tally.uncounted:
        names = ", ".join(dict.fromkeys(op.spelling or op.name for op in tally.uncounted))
        body += style.callout(style.escape(f"Left out, as there is no rule for their FLOPs: {names}"), style.WARN)
    if refusal:
        body += style.callout(style.escape(refusal), style.WARN)
    body += style.beside(_ops_table(tally, has_lines), _caches_table(caches))
    body += style.details("How it is counted", style.muted(_METHOD))
    return style.View(style.panel(body, f"@{name}", "cost of one call"), totals)


def _caches_table(caches: Sequence[CacheRow]) -> str:
    rows = []
    for size, misses, accesses, caveat in caches:
        kind, _, reason = caveat.partition(": ")
        note = f"{style.badge(kind, style.WARN)} {style.muted(reason)}" if caveat else style.badge("exact")
        count = f"≈{style.short_number(misses)}" if caveat else f"{misses:,}"
        rows.append([style.bytes_text(size), count, f"{accesses:,}", note])
    return style.table(rows, ["cache", "misses", "accesses", ""], "rrr") if rows else ""


def _ops_table(tally: Tally, has_lines: bool) -> str:
    """Ops that would have the same words share a row."""
    figures: dict[str, list[tuple[int, int, int]]] = {}
    for op, share in tally.shares.items():
        figures.setdefault(_op_name(op, has_lines), []).append((share.runs, share.flops, share.bytes))
    totals = {name: _sums(each) for name, each in figures.items()}
    flops, bytes = max(tally.flops, 1), max(tally.bytes, 1)
    ranked = sorted(totals, key=lambda name: totals[name][1] / flops + totals[name][2] / bytes, reverse=True)
    rows = [[name, *(f"{total:,}" for total in totals[name])] for name in ranked[:_MOST_OPS]]
    if rest := [each for name in ranked[_MOST_OPS:] for each in figures[name]]:
        rows.append([style.muted(plural(len(rest), "other op")), *(style.muted(f"{total:,}") for total in _sums(rest))])
    return style.table(rows, ["op", "runs", "FLOPs", "bytes"], "lrrr") if rows else ""


def _sums(rows: Sequence[Sequence[int]]) -> list[int]:
    return [sum(column) for column in zip(*rows)]


def _op_name(op: Op, has_lines: bool) -> str:
    place = f" line {op.location.line}" if has_lines and op.location else ""
    shaped = next((value.type for value in (*op.results, *op.operands) if isinstance(value.type, ShapedType)), "")
    return f"{style.code(op.name)} {style.muted(f'{str(shaped)[:40]}{place}')}"
