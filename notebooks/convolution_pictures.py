"""The image and the diagrams of tutorial 22."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import to_rgb

PALE = plt.get_cmap("Set3").colors
RED, GREEN, BLUE = map(to_rgb, ("#fb9a99", "#b2df8a", "#8ec1e8"))
ORANGE, PURPLE, WHITE = map(to_rgb, ("#fdb462", "#bc80bd", "white"))


def house(side=34):
    """A square grey image of a house under the sun."""
    down, across = np.mgrid[:side, :side] / side
    image = np.full((side, side), 0.2, np.float32)
    image[(abs(across - 0.4) < 0.22) & (down > 0.5) & (down < 0.9)] = 0.7
    image[(abs(across - 0.4) < down - 0.2) & (down <= 0.5)] = 0.5
    image[(abs(across - 0.4) < 0.06) & (down > 0.68) & (down < 0.9)] = 0
    image[np.hypot(down - 0.2, across - 0.8) < 0.12] = 1
    return image


def _panels(rows, columns, width, height, **options):
    figure = plt.figure(figsize=(width, height), dpi=80, facecolor="white", layout="constrained")
    return figure.subplots(rows, columns, squeeze=False, **options).ravel()


def _draw_cells(panel, title, colours, numbers=None):
    """A grid of coloured cells. A negative number is left blank."""
    rows, columns, _ = colours.shape
    panel.pcolormesh(colours, edgecolors="#777777", linewidth=0.4)
    panel.set(title=title, xticks=[], yticks=[], aspect="equal", xlim=(0, columns), ylim=(rows, 0))
    if numbers is not None:
        for (row, column), number in np.ndenumerate(numbers):
            if number >= 0:
                panel.text(column + 0.5, row + 0.5, int(number), ha="center", va="center", fontsize=9)


def show_images(images_by_title):
    for panel, (title, image) in zip(_panels(1, len(images_by_title), 9, 2.9), images_by_title.items()):
        panel.imshow(image, cmap="gray", interpolation="nearest")
        panel.set(title=f"{title}, {image.shape[0]} by {image.shape[1]}", xticks=[], yticks=[])
    plt.show()


def show_windows(convolutions_by_title, side):
    """The pixels that y[0, 0] and y[0, 1] depend on, found by lighting one at a time under 3 by 3 weights of 1."""
    panels = _panels(1, len(convolutions_by_title), 9, 3.1)
    for panel, (title, convolve) in zip(panels, convolutions_by_title.items()):
        lit = np.eye(side * side, dtype=np.float32).reshape(-1, side, side)
        outputs = np.array([convolve(image, np.ones((3, 3), np.float32)) for image in lit])
        first, second = (outputs[:, 0, column].reshape(side, side) > 0 for column in (0, 1))
        colours = np.array([WHITE, BLUE, ORANGE, PURPLE])[first + 2 * second]
        _draw_cells(panel, f"{title}: y is {outputs.shape[1]} by {outputs.shape[2]}", colours)
    panel.figure.supxlabel("read for y[0, 0]: blue      for y[0, 1]: orange      for both: purple", fontsize=11)
    plt.show()


def show_memory(images_by_title):
    """Each image in the order of memory. An element is 10 times its channel, plus the number of its pixel."""
    for panel, (title, image) in zip(_panels(len(images_by_title), 1, 8, 1.7), images_by_title.items()):
        channels, pixels = np.divmod(image.reshape(1, -1), 10)
        _draw_cells(panel, title, np.array([RED, GREEN, BLUE])[channels], pixels)
    plt.show()


def show_patches(image, patches):
    """The image holds 0, 1, 2 and so on. A pixel keeps its colour wherever it is copied to."""
    panels = _panels(1, 2, 7, 3.2, width_ratios=[image.shape[1], patches.shape[1]])
    for panel, (title, numbers) in zip(panels, {"the image": image, "a row for each window": patches}.items()):
        colours = plt.get_cmap("turbo")(numbers / image.max())[..., :3]
        _draw_cells(panel, title, (colours + 1) / 2, numbers)
    plt.show()


def show_packing(matrix, packed):
    """The matrix holds 0, 1, 2 and so on, and padding is negative. Each tile has a colour."""
    tiles = packed.reshape(-1, packed.shape[-2] * packed.shape[-1]).astype(int)
    colour_by_number = np.zeros((matrix.size + 1, 3))
    for position, tile in enumerate(tiles):
        colour_by_number[tile] = PALE[position % len(PALE)]
    colour_by_number[-1] = WHITE
    left, right = _panels(1, 2, 8, 3, width_ratios=[matrix.shape[1], tiles.shape[1]])
    _draw_cells(left, "the matrix", colour_by_number[matrix.astype(int)], matrix)
    _draw_cells(right, "packed: each tile is one run of memory", colour_by_number[tiles], tiles)
    right.set_yticks(np.arange(len(tiles)) + 0.5, [f"tile {list(index)}" for index in np.ndindex(packed.shape[:2])])
    plt.show()
