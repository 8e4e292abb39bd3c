"""For tutorial 21: recorded times of its kernel, and pictures of them."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

Point = tuple[int, int]

ROWS = (1, 2, 3, 4, 6, 8, 12, 16)
COLUMNS = (4, 8, 12, 16, 24, 32, 48, 64)

# Microseconds for 192 x 192 x 192 on one core of an AMD EPYC with AVX2: the least of three calls of `seconds`.
_TABLE = (
    (1654, 789, 724, 478, 382, 295, 332, 325),
    (1020, 503, 392, 275, 208, 157, 330, 432),
    (700, 352, 294, 191, 150, 320, 245, 457),
    (555, 272, 288, 169, 148, 424, 380, 451),
    (379, 196, 409, 146, 222, 313, 413, 462),
    (343, 173, 580, 457, 300, 380, 387, 427),
    (326, 167, 709, 280, 370, 412, 414, 420),
    (757, 439, 754, 366, 379, 378, 421, 430),
)
RECORDED = {(rows, columns): time for rows, times in zip(ROWS, _TABLE) for columns, time in zip(COLUMNS, times)}


def landscapes(titled: Mapping[str, Mapping[Point, float]]) -> None:
    """A map of each, side by side."""
    size = (4.6 * len(titled), 3.4)
    _, (panels,) = plt.subplots(1, len(titled), figsize=size, squeeze=False, facecolor="white", layout="constrained")
    for panel, (title, figures) in zip(panels, titled.items()):
        table = [[figures[rows, columns] for columns in COLUMNS] for rows in ROWS]
        panel.imshow(table, cmap="YlOrRd", norm=LogNorm(140, 8000), aspect="auto")
        panel.set(title=title, xlabel="columns", ylabel="rows")
        panel.set_xticks(range(len(COLUMNS)), map(str, COLUMNS))
        panel.set_yticks(range(len(ROWS)), map(str, ROWS))
        for (rows, columns), figure in figures.items():
            panel.text(COLUMNS.index(columns), ROWS.index(rows), f"{figure:.0f}", ha="center", va="center", size=9)
    plt.show()


def curves(named: Mapping[str, Sequence[float]], across: str, up: str, style: str = "-") -> Axes:
    """Each against 1, 2, 3 and so on."""
    _, panel = plt.subplots(figsize=(7, 2.8), facecolor="white", layout="constrained")
    for name, figures in named.items():
        panel.plot(range(1, len(figures) + 1), figures, style, label=name)
    panel.set(xlabel=across, ylabel=up)
    panel.legend()
    return panel
