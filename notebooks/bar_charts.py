"""A small bar chart, for tutorial 20."""

import matplotlib.pyplot as plt


def bars(figures: dict[str, float], title: str) -> None:
    _, panel = plt.subplots(figsize=(6, 0.5 + 0.25 * len(figures)), dpi=90, facecolor="white", layout="constrained")
    panel.bar_label(panel.barh(list(figures), list(figures.values())), fmt="{:.1f}", padding=3)
    panel.set(title=title, xticks=[], xmargin=0.12)
    panel.invert_yaxis()
    plt.show()
