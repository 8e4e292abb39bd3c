"""The threads of a GPU kernel: what each access costs, who touches which element, and where warps diverge."""

from collections.abc import Sequence

from mlirlab.analysis.warps import BANKS, SECTOR_BYTES, WIDEST_ACCESS, WORD_BYTES, Access, Kernel
from mlirlab.diagnostics import plural
from mlirlab.dialects.gpu import GLOBAL, WORKGROUP
from mlirlab.dialects.gpu.simt.threads import SUBGROUP_SIZE, Geometry, Sizes, position_text
from mlirlab.ir import Op
from mlirlab.views import style, warp_pictures
from mlirlab.views.numbering import NumberedIR

_MOST_PICTURES, _MOST_ROWS = 6, 24
_CARD_WIDTH = 460  # pixels: two fit side by side
_TOLERABLE = 1.5  # times the fewest transactions; rows that start off a sector's edge cost less than this

_MODEL = (
    f"A model of NVIDIA's GPUs, without their caches. A warp is {SUBGROUP_SIZE} consecutive threads, with x fastest. "
    f"A request is one warp's access, of up to {WIDEST_ACCESS} aligned bytes a thread. Global memory takes a "
    f"transaction for each {SECTOR_BYTES}-byte sector that a request touches; a buffer starts on a sector. Workgroup "
    f"(shared) memory has {BANKS} banks of {WORD_BYTES}-byte words, and a transaction gets one word from each. "
    "“Fewest” is for the same bytes side by side. Private memory, and atomics that wait for each other, cost nothing."
)


def buffer_name(access: Access, code: NumberedIR) -> str:
    return code.names.get(access.buffer, str(access.buffer))


def threads_html(name: str, kernels: Sequence[Kernel], code: NumberedIR) -> str:
    body = "".join(_kernel_html(kernel, code) for kernel in kernels) or style.paragraph("This call launched no kernel.")
    body += style.paragraph(style.muted(_MODEL)) + style.details("The IR", code.html())
    return style.panel(body, f"Threads of @{name}", "counted over every warp of one run")


def _times(sizes: Sizes) -> str:
    rank = max((axis + 1 for axis, size in enumerate(sizes) if size != 1), default=1)
    return "×".join(map(str, sizes[:rank]))


def _kernel_html(kernel: Kernel, code: NumberedIR) -> str:
    geometry, accesses = kernel.geometries[0], list(kernel.accesses.values())
    title = f"Line {code.line_of(kernel.op)}: a grid of {_times(geometry.grid)}, "
    title += f"in blocks of {_times(geometry.block)} threads ({plural(geometry.subgroup_count, 'warp')})"
    if len(kernel.geometries) > 1:
        title += f", for the first of {len(kernel.geometries):,} launches; the figures are for all"
    drawn = _worst(accesses, _MOST_PICTURES)
    parts = [style.heading(title), style.paragraph(_badges(kernel)), _access_table(accesses, code)]
    parts.append(_branch_table(kernel, code))
    if drawn:
        which = f", for the {len(drawn)} most wasteful" if len(drawn) < len(accesses) else ""
        parts.append(style.heading(f"Who touches what{which}"))
        legend = "Each op at its most wasteful request, whose lanes are numbered. Warps take the colours in turn."
        parts.append(style.paragraph(style.muted(legend)))
        parts.append(style.beside(*(_card(access, geometry, code) for access in drawn)))
    return "".join(parts)


def _worst(accesses: Sequence[Access], count: int) -> list[Access]:
    """In their own order."""
    by_waste = sorted(range(len(accesses)), key=lambda k: accesses[k].fewest - accesses[k].transactions)
    return [accesses[position] for position in sorted(by_waste[:count])]


def _tone(transactions: int, fewest: int) -> style.Tone:
    if transactions == fewest:
        return style.GOOD
    return style.WARN if transactions <= _TOLERABLE * fewest else style.BAD


def _badges(kernel: Kernel) -> str:
    badges = []
    for space in (GLOBAL, WORKGROUP):
        accesses = [access for access in kernel.accesses.values() if access.space == space]
        count, fewest = sum(access.transactions for access in accesses), sum(access.fewest for access in accesses)
        if space == GLOBAL:
            badges.append(style.badge(f"global transactions: {count:,} (fewest {fewest:,})", _tone(count, fewest)))
        elif accesses:
            badges.append(style.badge(f"bank conflicts: {count - fewest:,}", _tone(count, fewest)))
    divergent = sum(branch.divergent for branch in kernel.branches.values())
    badges.append(style.badge(f"divergent branches: {divergent:,}", style.WARN if divergent else style.GOOD))
    return " ".join(badges)


def _verdict(access: Access) -> str:
    is_global = access.space == GLOBAL
    if access.transactions == access.fewest:
        return style.badge("coalesced" if is_global else "no conflict", style.GOOD)
    ratio = access.transactions / access.fewest
    amount = f"{ratio:.3g}×" if ratio >= 1.01 else "just over"
    return style.badge(
        f"{amount} the fewest" + ("" if is_global else ": bank conflicts"), _tone(access.transactions, access.fewest)
    )


def _quoted(op: Op, code: NumberedIR) -> list[str]:
    return [style.muted(code.line_of(op) or ""), style.code(code.quote(op))]


def _left_out(count: int, noun: str) -> str:
    return style.paragraph(style.muted(f"and {count - _MOST_ROWS:,} more {noun}")) if count > _MOST_ROWS else ""


def _access_table(accesses: Sequence[Access], code: NumberedIR) -> str:
    rows = [
        [
            *_quoted(access.op, code),
            f"{access.kind.verb.split()[-1]} {style.code(buffer_name(access, code))} {style.muted(access.space)}",
            f"{access.requests:,}",
            f"{access.transactions:,}",
            _verdict(access),
        ]
        for access in _worst(accesses, _MOST_ROWS)
    ]
    table = style.table(rows, ["line", "access", "memory", "requests", "transactions", ""], "rllrrl")
    return table + _left_out(len(accesses), "accesses, which waste no more than these") if rows else ""


def _branch_table(kernel: Kernel, code: NumberedIR) -> str:
    divergent = sorted((each for each in kernel.branches.values() if each.divergent), key=lambda each: -each.divergent)
    rows = [[*_quoted(each.op, code), f"{each.decisions:,}", f"{each.divergent:,}"] for each in divergent[:_MOST_ROWS]]
    table = style.table(rows, ["line", "branch", "times a warp decides", "times its threads disagree"], "rlrr")
    return table + _left_out(len(divergent), "branches that diverge") if rows else ""


def _card(access: Access, geometry: Geometry, code: NumberedIR) -> str:
    sample, name = access.sample, buffer_name(access, code)
    title = f"line {code.line_of(access.op)}: block {position_text(sample.block, geometry.grid)} {access.kind.verb} "
    elements, remark = warp_pictures.elements(sample, name)
    request, cost = (warp_pictures.sectors if access.space == GLOBAL else warp_pictures.banks)(sample)
    card = (
        style.paragraph(style.tag("b", style.escape(title) + style.code(name)) + " " + style.muted(remark))
        + style.paragraph(elements)
        + style.paragraph(style.escape(f"Warp {sample.warp}'s request {cost}:"))
        + style.paragraph(request)
    )
    return style.tag("div", card, f"width:{_CARD_WIDTH}px;max-width:100%")
