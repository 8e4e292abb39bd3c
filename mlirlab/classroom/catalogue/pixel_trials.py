"""Functions in the pixel dialect, as text. The dialect itself is declared only when an exercise needs it."""

from itertools import product

import numpy as np

DIALECT = "mlirlab.classroom.pixel"
LEVELS = "A *level* of brightness is an `i8` read as unsigned, from 0 to 255. Feedback shows it signed: 255 as -1."
BRIGHTEN = "`pixel.brighten` adds its `amount` (from -255 to 255) to its `input`, a level, and stops at 0 and at 255."
AMOUNTS = (40, -40, 0, 1, -1, 127, -127, 128, -128, 200, -200, 255, -255)
INVERT = None  # as a step of a chain


def chain(*steps: int | None) -> str:
    """Each step brightens the one before by that amount, or inverts it."""
    lines = ["func.func @f(%x0: i8) -> i8 {"]
    for k, amount in enumerate(steps):
        op = f"pixel.invert %x{k}" if amount is INVERT else f"pixel.brighten %x{k} by {amount}"
        lines.append(f"  %x{k + 1} = {op} : i8")
    return "\n".join([*lines, f"  return %x{len(steps)} : i8", "}"])


def with_each_step_returned(first: int | None, second: int | None) -> str:
    return chain(first, second).replace("-> i8", "-> (i8, i8)").replace("return %x2 : i8", "return %x1, %x2 : i8, i8")


def telling_levels(rng: np.random.Generator) -> list[tuple[np.int8]]:
    """Those at which one of the amounts just reaches black or white, and their neighbours."""
    levels = {(beside - amount) % 256 for amount, beside in product(AMOUNTS, (-2, -1, 0, 1))}
    return [(np.uint8(level).astype(np.int8),) for level in sorted(levels)]
