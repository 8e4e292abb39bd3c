"""Examples for the families of named ops, made from the shapes of their operands."""

import math
from collections.abc import Sequence

# Few repeats and both signs, so that an op which reads the wrong element, or ignores its sign, gives another answer.
_NUMBERS = (3, -1, 4, 2, -5, 9, -2, 6, 5, -3, 7, 1, -4)
_LONGEST_LITERAL = 70


def example_of(shapes: Sequence[Sequence[int] | None], element: str = "f32", header: str = "") -> str:
    """A use of `$OP` on constants, the last of which is its output. None stands for a scalar."""
    names = [*(f"%{letter}" for letter in "abcd"[: len(shapes) - 1]), "%init"]
    suffix = ".0" if element == "f32" else ""
    lines, types = [], []
    for position, (name, shape) in enumerate(zip(names, shapes)):
        numbers = [f"{_NUMBERS[(5 * position + k) % len(_NUMBERS)]}{suffix}" for k in range(math.prod(shape or ()))]
        if shape is None:
            literal, type = numbers[0], element
        else:
            sizes = "".join(f"{size}x" for size in shape)
            literal, type = f"dense<{_nested(numbers, shape)}>", f"tensor<{sizes}{element}>"
        lines.append(f"{name} = arith.constant {literal} : {type}")
        types.append(type)
    lines.append(f"%result = $OP {header}".rstrip())
    lines.append(f"    ins({', '.join(names[:-1])} : {', '.join(types[:-1])})")
    lines.append(f"    outs(%init : {types[-1]}) -> {types[-1]}")
    return "\n".join(lines)


def _nested(items: list[str], shape: Sequence[int]) -> str:
    """Brackets them from the innermost dimension outward, and breaks what grows too long."""
    for size in reversed(shape):
        separator = ", " if size * len(items[0]) <= _LONGEST_LITERAL else ",\n    "
        items = [f"[{separator.join(items[start : start + size])}]" for start in range(0, len(items), size)]
    return items[0]
