"""Draws a lattice of sets, for tutorial 17."""

from itertools import combinations

import matplotlib.pyplot as plt

_PATH_COLOURS = ("#c2410c", "#1d4ed8")


def spelled(fact):
    return "{" + ", ".join(sorted(fact, key="-0+".index)) + "}"


def draw_lattice(elements, **paths):
    """All subsets of `elements`, each below those that hold it. Each of `paths` is a list of the facts of one value."""
    place = {}
    for size in range(len(elements) + 1):
        level = list(map(frozenset, combinations(elements, size)))
        place |= {fact: (position - (len(level) - 1) / 2, size) for position, fact in enumerate(level)}

    count = max(len(paths), 1)
    figure, rows = plt.subplots(1, count, figsize=(4.2 * count, 2.9), dpi=90, facecolor="white", squeeze=False)
    for axes in rows[0]:
        _draw_order(axes, place)
    for axes, (name, facts), colour in zip(rows[0], paths.items(), _PATH_COLOURS):
        axes.set_title(f"the facts about {name}", color=colour, fontsize=11)
        _draw_path(axes, [place[fact] for fact in dict.fromkeys(map(frozenset, facts))], colour)
    if not paths:
        rows[0, 0].text(0.47, len(elements), "top: any value", va="center", color="#555555")
        rows[0, 0].text(0.25, 0, "bottom: no value yet", va="center", color="#555555")
    figure.tight_layout()
    plt.show()


def _draw_order(axes, place):
    box = {"boxstyle": "round,pad=0.3", "facecolor": "#f1f5f9", "edgecolor": "#94a3b8"}
    for fact, (x, y) in place.items():
        axes.text(x, y, spelled(fact), ha="center", va="center", family="monospace", color="black", bbox=box)
        for above in (other for other in place if fact < other and len(other) == len(fact) + 1):
            axes.plot(*zip((x, y), place[above]), color="#cbd5e1", zorder=0)
    axes.set(xlim=(-1.5, 1.7), ylim=(-0.3, max(y for _, y in place.values()) + 0.3))
    axes.axis("off")


def _draw_path(axes, points, colour):
    arrow = {"arrowstyle": "-|>", "color": colour, "linewidth": 2.5, "shrinkA": 12, "shrinkB": 12}
    for start, end in zip(points, points[1:]):
        axes.annotate("", end, start, arrowprops=arrow)
