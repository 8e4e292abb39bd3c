"""Lowering resize and the Fourier transforms."""

from collections.abc import Callable

from mlirlab.dialects import arith, tosa
from mlirlab.dialects.stablehlo.arithmetic import FLOAT, accumulator_of
from mlirlab.dialects.stablehlo.linear_algebra import half_spectrum
from mlirlab.dialects.tosa.signals import Fourier
from mlirlab.ir import DYNAMIC, ComplexType, Value, f64, i64
from mlirlab.passes.hlo import scalars
from mlirlab.passes.hlo.contractions import einsum, fourier_matrix
from mlirlab.passes.hlo.emitter import Emitter, Number, Size, greater, lesser, refined
from mlirlab.passes.tosa_to_linalg.lowering import entries, lowering
from mlirlab.rewrite import Decline


class _Axis:
    """The height or the width of a resize."""

    def __init__(self, size: Size, numerator: Size, denominator: Size, offset: Size, border: Size) -> None:
        self.size, self.numerator, self.denominator, self.offset = size, numerator, denominator, offset
        self.new_size = ((size - 1) * numerator - offset + border) // denominator + 1

    def locate(self, at: Number) -> tuple[Number, Number, Number]:
        """The elements on either side, and how far beyond the first it lies, in steps of 1 / numerator."""
        position = at * self.denominator + self.offset
        before = position.apply(arith.FloorDivSI, self.numerator)
        first, second = (greater(lesser(place, self.size - 1), 0) for place in (before, before + 1))
        return first, second, position - before * self.numerator

    def nearest(self, at: Number) -> Number:
        first, second, beyond = self.locate(at)
        return (beyond * 2 >= self.numerator).choose(second, first)

    def interpolate(self, at: Number, read: Callable[[Number], Number]) -> Number:
        first, second, beyond = self.locate(at)
        value = read(first)
        weight, unit = (at.like(steps).cast(i64).cast(value.element) for steps in (beyond, self.numerator))
        if value.kind == FLOAT:
            weight, unit = weight / unit, value.like(1)
        return value * unit if self.size == 1 else value * (unit - weight) + read(second) * weight


@lowering
def lower_resize(op: tosa.Resize, emit: Emitter) -> Value:
    """A resize becomes a generic that works out where each element lies in the input, and extracts its neighbours."""
    batches, height, width, channels = emit.sizes(op.input)
    scale, offset, border = (entries(emit, shape) for shape in (op.scale, op.offset, op.border))
    rows, columns = map(_Axis, (height, width), scale[::2], scale[1::2], offset, border)
    element, wide = op.result_element, accumulator_of(op.result_element)

    def sample(at: list[Number]) -> Number:
        def read(row: Number, column: Number) -> Number:
            return emit.extract(op.input, [at[0], row, column, at[3]])

        def along_row(row: Number) -> Number:
            return columns.interpolate(at[2], lambda column: read(row, column).cast(wide))

        if op.mode == "NEAREST_NEIGHBOR":
            return read(rows.nearest(at[1]), columns.nearest(at[2])).cast(element)
        return rows.interpolate(at[1], along_row).cast(element)

    return emit.tabulate(refined([batches, rows.new_size, columns.new_size, channels], op.result.type), element, sample)


@lowering
def lower_fourier(op: Fourier, emit: Emitter) -> list[Value]:
    """Along each dimension, a product with the Fourier matrix: n² steps where a fast transform takes n log n."""
    _, height, width = op.input_real.type.shape
    if DYNAMIC in (height, width):
        raise Decline("its height and width are not known")
    wide, is_inverse = ComplexType(f64), isinstance(op, tosa.FFT2D) and op.inverse

    def join(real: Number, *imag: Number) -> Number:
        return scalars.make_complex(real.cast(f64), imag[0].cast(f64)) if imag else scalars.convert(real, wide)

    signal = emit.map(op.operands, emit.sizes(op.input_real), wide, join)
    columns = width if isinstance(op, tosa.FFT2D) else half_spectrum(width)
    signal = einsum(emit, [signal, fourier_matrix(emit, width, columns, width, is_inverse)], ["nyx", "xv"], "nyv", wide)
    signal = einsum(
        emit, [signal, fourier_matrix(emit, height, height, height, is_inverse)], ["nyv", "yu"], "nuv", wide
    )
    scale = height * width if is_inverse else 1  # the inverse matrices divide, which TOSA does not

    def split(part: Callable[[Number], Number]) -> Value:
        return emit.map([signal], emit.sizes(signal), op.element, lambda z: (part(z) * scale).cast(op.element))

    return [split(scalars.real), split(scalars.imag)]
