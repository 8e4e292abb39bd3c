"""The tiling explorer, laid out for one small screen: sizes beside cache figures, then the pictures, then the IR."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from mlirlab.analysis.graph.formula import formula
from mlirlab.analysis.tiling import Nest, Tiling
from mlirlab.explorer.subject import Outcome, Subject
from mlirlab.passes.transform.writing import Writer
from mlirlab.views import highlight, style, tile_costs, tile_pictures
from mlirlab.views.readable import Readable

DEFAULT_CACHE_BYTES, DEFAULT_WORKGROUPS = 2048, 4
_IR_HEIGHT = 270  # pixels
_LONGEST_FORMULA = 44  # characters, in the list of ops


@dataclass
class Scene:
    """All that the user chooses."""

    subject: Subject
    outcome: Outcome
    step: int = 0
    workgroups: int = DEFAULT_WORKGROUPS
    cache_bytes: int = DEFAULT_CACHE_BYTES
    axes: Mapping[int, tile_pictures.Axes] = field(default_factory=dict)
    insists_on_check: bool = False
    bars_ready: int | None = None  # how many bars of the chart are worked out, if not all


@dataclass
class Controls:
    """The HTML that a live view puts into the layout."""

    op: str = ""
    sizes: Sequence[str] = ()
    order: str = ""
    cache: str = ""
    player: str = ""
    axes: Mapping[int, str] = field(default_factory=dict)
    check: str = ""


def still_html(subject: Subject, outcome: Outcome) -> str:
    """With no controls, a tile in the middle shows the most."""
    count = outcome.tiling.tile_count
    cache = style.paragraph(style.muted(f"cache size {style.bytes_text(DEFAULT_CACHE_BYTES)}"))
    return explorer_html(Scene(subject, outcome, step=min(count // 2 + 1, count - 1)), Controls(cache=cache))


def explorer_html(scene: Scene, controls: Controls) -> str:
    subject, tiling = scene.subject, scene.outcome.tiling
    costs = tile_costs.figures(tiling, scene.cache_bytes)
    bars = tile_costs.bars(subject, tiling.order, scene.cache_bytes)
    chart = tile_costs.chart(bars, tiling, scene.cache_bytes, scene.bars_ready)
    parts = [
        controls.op,
        _column(_loops(scene, controls.sizes) + controls.order, 56) + _column(controls.cache + costs + chart, 42),
        _notes(scene),
        controls.player,
        tile_pictures.caption(tiling, scene.step),
        tile_pictures.pictures(tiling, scene.step, scene.workgroups, scene.axes, controls.axes),
        style.paragraph(f"<b>Tiled IR</b>&nbsp; {_verdict(scene, controls.check)}"),
        _tiled_ir(scene),
        _schedule(subject, tiling),
        tile_costs.assumptions(),
    ]
    body = "".join(style.tag("div", part) for part in parts)  # each keeps its place, even when it is empty
    aside = f"{style.code(formula(subject.op, subject.name_of))} in tiles of {tile_pictures.shape_text(tiling.sizes)}"
    return style.panel(body, subject.op.name, aside)


def _column(body: str, percent: int) -> str:
    return style.tag("div", body, f"display:inline-block;vertical-align:top;width:{percent}%;margin-right:0.9%")


def op_title(subject: Subject) -> str:
    """For a list of the ops, as in `%3: 8×20 = linalg.matmul  out += a * b`."""
    shapes = subject.shapes[len(subject.op.inputs) :]
    outputs = [f"{name}: {tile_pictures.shape_text(shape)}" for name, shape in zip(subject.output_names, shapes)]
    what = formula(subject.op, subject.name_of)
    if len(what) > _LONGEST_FORMULA:
        what = what[:_LONGEST_FORMULA] + "…"
    return f"{', '.join(outputs)} = {subject.op.name} · {what}"


def loop_role(nest: Nest, loop: int) -> str:
    """What a loop indexes, as in `columns of %a; rows of %b`. The outputs come first."""
    names_by_axis: dict[str, list[str]] = {}
    for access in sorted(nest.accesses, key=lambda access: not access.is_written):
        for axis, index in enumerate(access.map.results):
            if loop in index.dims:
                names_by_axis.setdefault(_axis_name(axis, len(access.shape)), []).append(access.name)
    return "; ".join(f"{axis} of {', '.join(dict.fromkeys(names))}" for axis, names in names_by_axis.items())


def _axis_name(axis: int, rank: int) -> str:
    if rank == 1:
        return "elements"
    if rank == 2:
        return "rows" if axis == 0 else "columns"
    return f"axis {axis}"


def _loops(scene: Scene, sliders: Sequence[str]) -> str:
    tiling = scene.outcome.tiling
    lines = []
    for loop, extent in enumerate(tiling.nest.extents):
        size = sliders[loop] if sliders else f"d{loop} {tiling.sizes[loop]} of {extent}"
        role = loop_role(tiling.nest, loop)
        if loop in tiling.nest.reductions:
            role = f"reduces {role}"
        warning = style.badge("stays whole", style.WARN) if loop in scene.outcome.refused else ""
        look = "line-height:22px;white-space:nowrap;overflow:hidden;text-overflow:ellipsis"
        text = f"{size} {style.tag('span', warning)} {style.muted(role)}"
        lines.append(f'<div title="d{loop}: {style.escape(role)}" style="{look}">{text}</div>')
    return style.tag("div", "".join(lines))


def _notes(scene: Scene) -> str:
    notes = []
    if scene.outcome.remarks:
        notes.append(f"The tile pass says: {'; '.join(scene.outcome.remarks)}.")
    if arrays := ", ".join(map(scene.subject.name_of, scene.subject.arrays_in_body)):
        notes.append(f"The pictures, bytes and misses leave out what the body reads at indices of its own: {arrays}.")
    if scene.subject.is_assumed:
        extents = tile_pictures.shape_text(scene.subject.nest.extents)
        notes.append(f"The sizes that are ? are made up, for loops of {extents}. Give arguments to see the real ones.")
    return style.callout(style.escape(" ".join(notes)), style.WARN) if notes else ""


def _verdict(scene: Scene, check_button: str) -> str:
    tiling = scene.outcome.tiling
    if not (scene.insists_on_check or scene.subject.is_quick_to_check(tiling)):
        return f"{style.badge('answer not checked: that would take a while')} {check_button}"
    verdict = scene.subject.verdict(tiling)
    if verdict.is_same is None:
        return f"{style.badge('answer not checked', style.WARN)} {style.muted(f'On random inputs: {verdict.reason}')}"
    if verdict.is_same:
        return style.badge("✓ same answer on random inputs", style.GOOD)
    return style.badge("✗ the answer changed", style.BAD)


@lru_cache(maxsize=8)
def _schedule(subject: Subject, tiling: Tiling) -> str:
    schedule = Writer()
    subject.write_schedule(tiling, schedule)
    return style.details("As a schedule", highlight.listing(str(schedule), numbered=False))


def _tiled_ir(scene: Scene) -> str:
    tiling = scene.outcome.tiling
    return _listing(scene.subject, tiling, tiling.stepped_loop(scene.step))


@lru_cache(maxsize=8)
def _listing(subject: Subject, tiling: Tiling, stepped_loop: int | None) -> str:
    tiled = subject.tiled(tiling)
    readable = Readable(tiled.function)
    marked = [op for loop, op in tiled.loops.items() if loop == stepped_loop]
    lines = {line: style.INFO for op in marked for line in readable.head_of(op)}
    return highlight.listing(readable.text, lines, max_height=_IR_HEIGHT)
