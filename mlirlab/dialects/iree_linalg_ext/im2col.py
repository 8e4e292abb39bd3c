"""im2col, which turns a convolution into a matrix product."""

from collections.abc import Sequence

import numpy as np

from mlirlab.dialects.families.shapes import grouped
from mlirlab.dialects.iree_linalg_ext.base import INS_OUTS, RESULTS, Arrays, Overwriting
from mlirlab.dialects.iree_linalg_ext.dialect import iree_linalg_ext
from mlirlab.ir import Array, DenseArray, Ints, Mixed, OptionalOperand, Shape, i64
from mlirlab.ir.kinds import IntsKind
from mlirlab.ir.types import is_permutation
from mlirlab.runtime import access
from mlirlab.syntax import OpState, Parser, Printer
from mlirlab.syntax.formats import Directive


class Grouped(Directive["Im2col"]):
    """`Grouped($output_sizes, $group_sizes)`: `[[2], [32, %n]]`, kept flat beside the length of each group."""

    def parse(self, parser: Parser, state: OpState) -> None:
        groups = parser.bracketed("[", lambda: parser.bracketed("[", parser.index_or_operand, "]"), "]")
        state.fields.update(zip(self.names, ([size for group in groups for size in group], list(map(len, groups)))))

    def print(self, printer: Printer, op: "Im2col") -> None:
        groups = grouped(op.output_sizes, op.group_sizes)
        printer.write(f"[{', '.join(f'[{printer.values(group)}]' for group in groups)}]")


def _delinearized(position: Array, sizes: Sequence[int]) -> list[Array]:
    """The outermost coordinate does not wrap, so a position past the end stays out of bounds."""
    coordinates = []
    for size in reversed(sizes[1:]):
        position, coordinate = np.divmod(position, size)
        coordinates.append(coordinate)
    return [position, *reversed(coordinates)] if sizes else []


@iree_linalg_ext.op("im2col")
class Im2col(Overwriting):
    """Copies each window of an image into a row, after which a convolution is a matrix product."""

    syntax = (
        "attr-dict strides = $strides dilations = $dilations kernel_size = [$kernel_size]"
        " {? offsets = [$offsets] output_sizes = Grouped($output_sizes, $group_sizes) ?}"
        " {? m_offset = [$m_offset] {? * [$m_strides] ?} k_offset = [$k_offset] {? * [$k_strides] ?} ?}"
        " batch_pos = $batch_pos m_pos = $m_pos k_pos = $k_pos"
        " {? input_k_perm = $input_k_perm ?} {? output_perm = $output_perm ?}"
        " {? input_pad_low = [$input_pad_low] input_pad_high = [$input_pad_high] ?}"
        " {? output_pad_low = [$output_pad_low] output_pad_high = [$output_pad_high] ?}"
        f" {{? pad_value($pad_value : type($pad_value)) ?}} {INS_OUTS} {RESULTS}"
    )
    example = """
        %image = arith.constant dense<[[[1.0], [2.0], [3.0]]]> : tensor<1x3x1xf32>
        %empty = tensor.empty() : tensor<1x2x2xf32>
        %rows = iree_linalg_ext.im2col strides = [1] dilations = [1] kernel_size = [2]
            offsets = [0, 0, 0] output_sizes = [[1], [2], [2, 1]] batch_pos = [0] m_pos = [1] k_pos = [2]
            input_k_perm = [0, 1] output_perm = [0, 1, 2]
            ins(%image : tensor<1x3x1xf32>) outs(%empty : tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
    """
    kernel_size: Mixed
    offsets: Mixed
    output_sizes: Mixed
    input_pad_low: Mixed
    input_pad_high: Mixed
    output_pad_low: Mixed
    output_pad_high: Mixed
    pad_value: OptionalOperand
    m_offset: Mixed  # these four stood in the place of offsets and output_sizes until 2026
    m_strides: Mixed
    k_offset: Mixed
    k_strides: Mixed
    strides: Ints
    dilations: Ints
    group_sizes: Ints = ()
    batch_pos: Ints
    m_pos: Ints
    k_pos: Ints
    input_k_perm: Ints = ()
    output_perm: Ints = ()

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        sizes = IntsKind(tuple).read(state.attributes.get("operandSegmentSizes", ()))
        if isinstance(nested := state.attributes.get("static_output_sizes"), tuple):
            groups = IntsKind(tuple, depth=2).read(nested)
            state.attributes["static_output_sizes"] = DenseArray(i64, sum(groups, ()))
            state.fields["group_sizes"], state.segments = list(map(len, groups)), (*sizes, 0, 0, 0, 0)
        elif len(sizes) == 7:
            state.segments = (*sizes[:3], *[0] * 7, *sizes[3:])

    def check_shapes(self, inputs: Sequence[tuple[int, ...]], inits: Sequence[tuple[int, ...]]) -> None:
        named, spatial = (*self.batch_pos, *self.m_pos, *self.k_pos), len(self.m_pos)
        self.require(is_permutation(named, len(inputs[0])), "batch_pos, m_pos and k_pos must name each dimension once")
        lengths = {len(self.strides), len(self.dilations), len(self.kernel_size)}
        self.require(lengths == {spatial}, "it needs a stride, a dilation and a kernel size for each of m_pos")
        for order, rank in ((self.input_k_perm, spatial + len(self.k_pos)), (self.output_perm, len(inits[0]))):
            self.require(not order or is_permutation(order, rank), f"{list(order)} is no order of {rank} dimensions")
        offsets = len(self.offsets) or len(self.batch_pos) + len(self.m_offset) + len(self.k_offset)
        self.require(offsets == len(inits[0]), "it needs an offset for each dimension of its out")

    def compute(
        self,
        inputs: Arrays,
        inits: Arrays,
        kernel: Shape,
        offsets: Shape,
        sizes: Shape,
        low: Shape,
        high: Shape,
        output_low: Shape,
        output_high: Shape,
        padding: Array | None,
        *older: Shape,
    ) -> Arrays:
        image, shape = inputs[0], inits[0].shape
        grid = np.indices(shape, np.int64, sparse=True)
        positions: Arrays = [grid[axis] for axis in np.argsort(self.output_perm or range(len(shape)))]
        inner = sorted((*self.m_pos, *self.k_pos))
        window_dims = [inner[k] for k in self.input_k_perm or range(len(inner))]
        if offsets:
            shifted = [positions[axis] + offset for axis, offset in enumerate(offsets)]
            groups = zip(shifted, grouped(sizes, self.group_sizes))
            coordinates = [part for position, group in groups for part in _delinearized(position, group)]
        else:
            coordinates = self._older_coordinates(positions, image.shape, kernel, window_dims, *older)
        dims = (*self.batch_pos, *self.m_pos, *window_dims)
        self.require(len(coordinates) == len(dims), "output_sizes must cover the batch, the image and the window")
        ones = [1] * len(self.batch_pos)
        dilation = dict(zip(self.m_pos, self.dilations))
        steps = (*ones, *self.strides, *(dilation.get(axis, 1) for axis in window_dims))
        places: list[Array | int] = [-amount for amount in low or [0] * image.ndim]
        for axis, coordinate, step in zip(dims, coordinates, steps):
            places[axis] = places[axis] + coordinate * step
        outside = access.outside(places, image.shape)
        for axis, (before, after) in enumerate(zip(output_low[: len(shape)], output_high)):
            outside = outside | (grid[axis] < before) | (grid[axis] >= shape[axis] - after)
        self.require(padding is not None or not np.any(outside), f"a window reaches outside {list(image.shape)}")
        rows = image[tuple(np.where(outside, 0, place) for place in places)]
        return [np.broadcast_to(rows if padding is None else np.where(outside, padding, rows), shape)]

    def _older_coordinates(
        self, positions: Arrays, image: Shape, kernel: Shape, window_dims: Sequence[int], *older: Shape
    ) -> list[Array]:
        """The sizes followed from the image, and each part of the position was a sum over strides."""
        m_offset, m_strides, k_offset, k_strides = older
        batch, m, k = grouped(positions, [len(self.batch_pos), len(m_offset), len(k_offset)])
        windows = zip(self.m_pos, kernel, self.strides, self.dilations)
        m_sizes = [(image[axis] - (size - 1) * dilation - 1) // stride + 1 for axis, size, stride, dilation in windows]
        k_sizes = [dict(zip(self.m_pos, kernel)).get(axis, image[axis]) for axis in window_dims]
        coordinates = list(batch)
        for part, offsets, strides, sizes in ((m, m_offset, m_strides, m_sizes), (k, k_offset, k_strides, k_sizes)):
            linear = sum((at + offset) * stride for at, offset, stride in zip(part, offsets, strides or [1]))
            coordinates += _delinearized(np.asarray(linear), sizes)
        return coordinates
