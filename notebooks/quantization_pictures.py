"""The plots of tutorial 23."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap

BLUE, ORANGE, GREEN = "#1f77b4", "#e8710a", "#2ca02c"


def _panels(count, width, height, **options):
    return plt.subplots(1, count, figsize=(width, height), dpi=80, facecolor="white", layout="constrained", **options)


def show_error(x, restored, scale):
    """What comes back for each x, and how far off that is."""
    _, (left, right) = _panels(2, 9, 2.9)
    left.plot(x, x, color="gray", linestyle=":", label="x")
    left.plot(x, restored, color=BLUE, label="what comes back")
    left.set(xlabel="x", title="Quantized, then dequantized")
    left.legend()
    right.axhspan(-scale / 2, scale / 2, color=GREEN, alpha=0.15, label="within half a step")
    right.plot(x, restored - x, color=ORANGE)
    right.set(xlabel="x", title="The error")
    right.legend()
    plt.show()


def show_levels(x, levels_by_title):
    """A histogram of x, under a line for each number that the integers can stand for."""
    _, panels = _panels(len(levels_by_title), 9, 2.3, sharex=True, sharey=True)
    for panel, (title, levels) in zip(panels, levels_by_title.items()):
        panel.hist(x, bins=40, color=BLUE, log=True)
        for level in levels:
            panel.axvline(level, color=ORANGE, linewidth=1)
        panel.set(title=title, xlabel="x")
    panels[0].set(ylabel="how many")
    plt.show()


def show_integers(matrices_by_title):
    figure, panels = _panels(len(matrices_by_title), 9, 2.9, sharey=True)
    for panel, (title, q) in zip(panels, matrices_by_title.items()):
        image = panel.imshow(q, cmap="RdBu_r", vmin=-127, vmax=127, aspect="auto", interpolation="nearest")
        panel.set(title=title, xlabel="column", xticks=range(0, q.shape[1], 2))
    panels[0].set(ylabel="row")
    figure.colorbar(image, ax=panels, label="stored integer")
    plt.show()


def show_decisions(points, arms, classifiers_by_title):
    """The arm that each classifier names at every place, under the points in their true colours."""
    side = np.linspace(-1.05, 1.05, 120)
    places = np.stack(np.meshgrid(side, side), axis=-1)
    colours = {"cmap": ListedColormap([BLUE, ORANGE, GREEN]), "vmin": 0, "vmax": 2}
    _, panels = _panels(len(classifiers_by_title), 10, 2.8)
    for panel, (title, classify) in zip(panels, classifiers_by_title.items()):
        named = classify(places.reshape(-1, 2)).reshape(places.shape[:2])
        panel.pcolormesh(side, side, named, alpha=0.3, **colours)
        panel.scatter(*points.T, c=arms, s=4, **colours)
        panel.set(title=title, xticks=[], yticks=[], aspect="equal")
    plt.show()
