"""The diagrams of tutorials 24 and 25."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

WARP = 32
BLUE, ORANGE, PALE_ORANGE, GREY = "#2f6fb5", "#d9730d", "#fbe6d0", "#eeeeee"


def draw_busy_threads(**plans: list[np.ndarray]) -> None:
    """A plan says, for each round, which threads of a block are busy."""
    figure, axes = plt.subplots(len(plans), figsize=(9, 1.9 * len(plans)), layout="constrained", facecolor="white")
    colours = {"idle": GREY, "busy": BLUE, "idle, in a warp that diverges": PALE_ORANGE, "busy, in such a warp": ORANGE}
    for ax, (name, rounds) in zip(np.atleast_1d(axes), plans.items()):
        busy = np.array(rounds)
        warps = busy.reshape(len(busy), -1, WARP)
        diverges = (warps.any(axis=2) & ~warps.all(axis=2)).repeat(WARP, axis=1)
        ax.pcolormesh(busy + 2 * diverges, cmap=ListedColormap(list(colours.values())), vmin=0, vmax=3)
        edges = range(0, busy.shape[1] + 1, WARP)
        ax.vlines(edges, 0, len(busy), color="black", linewidth=0.6)
        ax.hlines(range(len(busy)), 0, busy.shape[1], color="white", linewidth=1.5)
        ax.set_yticks(np.arange(len(busy)) + 0.5, map(str, range(len(busy))), fontsize=8)
        ax.set(title=name, ylabel="round", xticks=edges, ylim=(len(busy), 0))
    ax.set_xlabel("thread (a line stands between two warps)")
    key = [Patch(color=colour, label=label) for label, colour in colours.items()]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    plt.show()
