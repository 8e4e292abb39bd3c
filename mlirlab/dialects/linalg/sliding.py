"""What convolutions and poolings share: they slide a window over an image.

An op gives the layouts of the image, the window and the output, with a letter per loop; a zero point has none.
`d`, `h` and `w` are positions in the output, and `D`, `H` and `W` positions in the window. The image is read at
`h * stride + H * dilation`.
"""

from functools import cache
from typing import ClassVar

from mlirlab.diagnostics import plural
from mlirlab.dialects.linalg.examples import example_of
from mlirlab.dialects.linalg.functions import apply, converted, multiply_add
from mlirlab.dialects.linalg.named import Named
from mlirlab.ir import AffineMap, DenseInts, Value
from mlirlab.ir.affine import dim
from mlirlab.rewrite import Builder

_SPATIAL = "dhw"


@cache
def _maps(layouts: str, loops: str, strides: tuple[int, ...], dilations: tuple[int, ...]) -> tuple[AffineMap, ...]:
    image, *others = layouts.split(",")
    reads = {loop: dim(position) for position, loop in enumerate(loops)}
    for loop, stride, dilation in zip(_SPATIAL[-len(strides) :], strides, dilations):
        reads[loop] = reads[loop] * stride + reads[loop.upper()] * dilation
    plain = (AffineMap.projection(len(loops), map(loops.index, layout)) for layout in others)
    return AffineMap.of(len(loops), (reads[letter] for letter in image)), *plain


def _example(layouts: str, element: str) -> str:
    """The window is 2 wide along each axis. It takes one step along the last, and none along the others."""
    image, *others = layouts.split(",")
    image_sizes, other_sizes = {"n": 1, "w": 3}, {"n": 1, "d": 1, "h": 1}
    shapes = [[other_sizes.get(letter, 2) for letter in layout] or None for layout in others]
    return example_of([[image_sizes.get(letter, 2) for letter in image], *shapes], element)


class Sliding(Named):
    layouts: ClassVar[str]
    loops: ClassVar[str]  # unless an op orders them: those of the output, then the others of the window
    function: ClassVar[str] = "add"  # what combines the terms
    strides: DenseInts | None = None
    dilations: DenseInts | None = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "layouts" in vars(cls):
            _, window, *zero_points, output = cls.layouts.split(",")
            if "loops" not in vars(cls):
                cls.loops = "".join(dict.fromkeys(output + window))
            cls.input_count = 2 + len(zero_points)
            cls.example = _example(cls.layouts, "i32" if zero_points or cls.function.endswith("unsigned") else "f32")

    @property
    def window_rank(self) -> int:
        return sum(loop in _SPATIAL for loop in self.loops)

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        ones = (1,) * self.window_rank
        return _maps(self.layouts, self.loops, self.strides or ones, self.dilations or ones)

    def verify(self) -> None:
        for name, steps in (("strides", self.strides), ("dilations", self.dilations)):
            if steps is not None and len(steps) != self.window_rank:
                raise self.error(f"expected {plural(self.window_rank, 'number')} in {name}, found {len(steps)}")
        super().verify()


class Convolution(Sliding):
    def compute(self, build: Builder, *elements: Value) -> Value:
        return multiply_add(build, *elements)


class Pooling(Sliding):
    """Only the shape of the window operand matters."""

    def compute(self, build: Builder, *elements: Value) -> Value:
        element, _, total = elements
        cast = "cast_unsigned" if self.function.endswith("unsigned") else "cast_signed"
        return apply(build, self.function, total, converted(build, element, total.type, cast))
