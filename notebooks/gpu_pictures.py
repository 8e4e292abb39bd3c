"""The diagrams of tutorials 24 and 25."""

from itertools import product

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


def draw_online_steps(scores: np.ndarray) -> None:
    """For each score in turn: the terms of the total, and how far the old ones have just shrunk."""
    size = (1.9 * len(scores), 2.8)
    figure, axes = plt.subplots(1, len(scores), sharey=True, figsize=size, layout="constrained", facecolor="white")
    before = np.zeros(0)
    for step, ax in enumerate(axes):
        seen = scores[: step + 1]
        terms = np.exp(seen - seen.max())
        ax.bar(range(step), before, color="white", edgecolor=BLUE, linestyle=":")
        ax.bar(range(step + 1), terms, color=[BLUE] * step + [ORANGE])
        ax.set_xticks(range(step + 1), [f"{score:g}" for score in seen])
        ax.set_title(f"top {seen.max():g}, total {terms.sum():.2f}", fontsize=10)
        ax.set(xlim=(-0.6, len(scores) - 0.4), xlabel="scores so far")
        before = terms
    axes[0].set_ylabel("exp(score − top)")
    key = [
        Patch(color=ORANGE, label="the new term"),
        Patch(color=BLUE, label="the old terms"),
        Patch(facecolor="white", edgecolor=BLUE, linestyle=":", label="what they were before they shrank"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    plt.show()


def draw_blocks(sees: np.ndarray, block: int) -> None:
    """`sees[i, j]` says whether query i sees key j."""
    figure, ax = plt.subplots(figsize=(6.6, 3.6), layout="constrained", facecolor="white")
    colours = {"a block to skip": GREY, "computed, and then masked": PALE_ORANGE, "seen": BLUE}
    starts = range(0, len(sees), block)
    is_visited = np.zeros_like(sees)
    for i, j in product(starts, starts):
        is_visited[i : i + block, j : j + block] = sees[i : i + block, j : j + block].any()
    ax.pcolormesh(is_visited.astype(int) + sees, cmap=ListedColormap(list(colours.values())), vmin=0, vmax=2)
    ax.vlines(starts, 0, len(sees), color="black", linewidth=0.8)
    ax.hlines(starts, 0, len(sees), color="black", linewidth=0.8)
    edges = [*starts, len(sees)]
    ax.set(xlabel="key", ylabel="query", xticks=edges, yticks=edges, ylim=(len(sees), 0), aspect="equal")
    key = [Patch(color=colour, label=label) for label, colour in colours.items()]
    figure.legend(handles=key, loc="outside right center", frameon=False)
    plt.show()
