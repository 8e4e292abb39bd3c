"""Convolutions and pooling: ops that slide a window over an image.

Each is a line of layouts for the image, the window and the output, with a letter per loop. `d`, `h` and `w` are
positions in the output, and `D`, `H` and `W` positions in the window. The image is read at `h * stride + H * dilation`.
"""

from functools import cache
from typing import Any, ClassVar

from mlirlab.diagnostics import plural
from mlirlab.dialects.linalg.dialect import linalg
from mlirlab.dialects.linalg.functions import apply, converted, multiply_add
from mlirlab.dialects.linalg.named import Named, example_of
from mlirlab.ir import AffineMap, DenseInts, Value
from mlirlab.ir.affine import dim
from mlirlab.rewrite import Builder

_SPATIAL = "dhw"


@cache
def _maps(layouts: tuple[str, ...], loops: str, strides: tuple[int, ...], dilations: tuple[int, ...]) -> Any:
    image, *others = layouts
    reads = {loop: dim(position) for position, loop in enumerate(loops)}
    for loop, stride, dilation in zip(_SPATIAL[-len(strides) :], strides, dilations):
        reads[loop] = reads[loop] * stride + reads[loop.upper()] * dilation
    plain = (AffineMap.projection(len(loops), map(loops.index, layout)) for layout in others)
    return AffineMap.of(len(loops), map(reads.__getitem__, image)), *plain


class Sliding(Named):
    layouts: ClassVar[tuple[str, ...]]
    loops: ClassVar[str]
    strides: DenseInts | None = None
    dilations: DenseInts | None = None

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
    def compute(self, build: Builder, *elements: Any) -> Value:
        return multiply_add(build, *elements)


class Pooling(Sliding):
    """Only the shape of the window operand matters."""

    function: ClassVar[str]

    def compute(self, build: Builder, *elements: Any) -> Value:
        element, _, total = elements
        cast = "cast_unsigned" if self.function.endswith("unsigned") else "cast_signed"
        return apply(build, self.function, total, converted(build, element, total.type, cast))


def _declare(family: Any, name: str, doc: str, line: str, **more: Any) -> None:
    """The loops are those of the output, then the others of the window, unless a fourth word orders them."""
    image, window, output, *order = line.split()
    loops = order[0] if order else "".join(dict.fromkeys(output + window))
    zero_points = ("", "") if name.endswith("_q") else ()
    shapes = [[3 if loop in _SPATIAL else 2 for loop in image], [2] * len(window), *[None] * len(zero_points)]
    example = example_of(name, [*shapes, [2] * len(output)], "i32" if name.endswith(("_q", "unsigned")) else "f32")
    layouts = (image, window, *zero_points, output)
    linalg.member(
        family, name, doc, layouts=layouts, loops=loops, input_count=len(layouts) - 1, example=example, **more
    )


_CONVOLUTIONS = {
    "conv_1d": "w W w",
    "conv_2d": "hw HW hw",
    "conv_3d": "dhw DHW dhw",
    "conv_1d_nwc_wcf": "nwc Wcf nwf",
    "conv_1d_ncw_fcw": "ncw fcW nfw",
    "conv_2d_nhwc_hwcf": "nhwc HWcf nhwf",
    "conv_2d_nhwc_fhwc": "nhwc fHWc nhwf",
    "conv_2d_nchw_fchw": "nchw fcHW nfhw",
    "conv_2d_ngchw_fgchw": "ngchw fgcHW ngfhw",
    "conv_2d_ngchw_gfchw": "ngchw gfcHW ngfhw",
    "conv_2d_nhwgc_gfhwc": "nhwgc gfHWc nhwgf",
    "conv_3d_ndhwc_dhwcf": "ndhwc DHWcf ndhwf",
    "conv_3d_ncdhw_fcdhw": "ncdhw fcDHW nfdhw",
    "depthwise_conv_1d_nwc_wc": "nwc Wc nwc",
    "depthwise_conv_1d_ncw_cw": "ncw cW ncw nwcW",
    "depthwise_conv_1d_nwc_wcm": "nwc Wcm nwcm",
    "depthwise_conv_2d_nhwc_hwc": "nhwc HWc nhwc",
    "depthwise_conv_2d_nchw_chw": "nchw cHW nchw nhwcHW",
    "depthwise_conv_2d_nhwc_hwcm": "nhwc HWcm nhwcm",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwc DHWc ndhwc ndhwDHWc",
    "depthwise_conv_3d_ncdhw_cdhw": "ncdhw cDHW ncdhw ndhwDHWc",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwc DHWcm ndhwcm ndhwmDHWc",
}
_ALSO_QUANTIZED = """
    conv_2d_nhwc_hwcf conv_2d_nhwc_fhwc conv_2d_nchw_fchw conv_2d_ngchw_gfchw conv_2d_nhwgc_gfhwc conv_3d_ndhwc_dhwcf
    depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwcm
""".split()
_POOLINGS = {
    "nwc W nwc": "sum max min max_unsigned min_unsigned",
    "ncw W ncw": "sum max",
    "nhwc HW nhwc": "sum max min max_unsigned min_unsigned",
    "nchw HW nchw": "sum max",
    "ndhwc DHW ndhwc": "sum max min",
}
_POOLING_FUNCTIONS = {"sum": "add", "max": "max_signed", "min": "min_signed"}
_LEGEND = {"n": "batch", "g": "group", "c": "input channel", "f": "output channel", "m": "channel multiplier"}


def _layout_text(line: str) -> str:
    image, window, output = line.lower().split()[:3]
    legend = ", ".join(f"{letter}: {meaning}" for letter, meaning in _LEGEND.items() if letter in line)
    text = f"The image is laid out as {image}, the window as {window} and the output as {output}"
    return f"{text} ({legend})." if legend else f"{text}."


def _declare_all() -> None:
    for name, line in _CONVOLUTIONS.items():
        what = "a convolution of each channel on its own" if name.startswith("depthwise") else "a convolution"
        _declare(Convolution, name, f"Adds {what} to the output. {_layout_text(line)}", line)
        if name in _ALSO_QUANTIZED:
            _declare(Convolution, f"{name}_q", f"A {name} that first subtracts a zero point from each operand.", line)
    for line, kinds in _POOLINGS.items():
        for kind in kinds.split():
            doc = f"The {' '.join(reversed(kind.split('_')))} of each window and the output. {_layout_text(line)}"
            function = _POOLING_FUNCTIONS.get(kind, kind)
            _declare(Pooling, f"pooling_{line.split()[0]}_{kind}", doc, line, function=function)


_declare_all()
