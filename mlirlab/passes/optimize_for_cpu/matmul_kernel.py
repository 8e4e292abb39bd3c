"""A contraction, `C[m, n] += A[m, k] * B[k, n]`, in the way of a BLAS library (Goto and van de Geijn, 2008).

    for k in steps of `depth`:
      for each block of columns:
        panels = B[k : k + depth, block]            copied, `width` columns side by side, to stay in the second cache
        for m in steps of `rows`:                   these rows of A stay in the first cache
          for each panel, at column n:
            tile = C[m : m + rows, n : n + width]   in vector registers
            for each row of the panel:              one load of it serves `rows` FMAs
              tile += A[m : m + rows, that k] * row
            C[m : m + rows, n : n + width] = tile

A and B are read a scalar at a time, through their maps, so they may be transposed, or the windows of a convolution.
Any other loops, such as those of a batch, go around all this.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from mlirlab.analysis.dependences import has_overlap
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import affine, arith, linalg, memref, scf, tensor, vector
from mlirlab.dialects.linalg.reductions import combiners
from mlirlab.dialects.memref.layouts import is_strided
from mlirlab.ir import DYNAMIC, MemRefType, Value, VectorType, f32, f64, i1, index, scalar_of
from mlirlab.passes.hlo.emitter import Emitter, Number, Size, lesser
from mlirlab.rewrite import Builder, Decline, Pattern, pattern

Point = dict[int, Number]
"""The values of some loops."""
_MOST_ROWS, _MOST_ROW_BYTES, _MOST_DEPTH = 32, 1024, 4096
_BLOCK_BYTES = 128 * 1024  # half of a small second cache


class Blocking(NamedTuple):
    rows: int
    row_bytes: int
    depth: int

    def checked(self) -> "Blocking":
        for name, number, least, most in (
            ("rows", self.rows, 1, _MOST_ROWS),
            ("row-bytes", self.row_bytes, 8, _MOST_ROW_BYTES),
            ("depth", self.depth, 1, _MOST_DEPTH),
        ):
            if not least <= number <= most:
                raise MLIRError(f"{name} must be from {least} to {most}, but it is {number}")
        return self


def kernel_pattern(blocking: Blocking) -> Pattern:
    @pattern
    def contraction_to_kernel(op: linalg.Structured, build: Builder) -> Sequence[Value] | None:
        """Tiles for the caches, around a tile that stays in registers."""
        factors = _factors(op)
        if factors is None:
            return None
        _Kernel(op, factors, Emitter(build), blocking).build()
        return ()

    return contraction_to_kernel


def _factors(op: linalg.Structured) -> list[int] | None:
    """The positions of the two inputs, if the body is just `out + a * b`."""
    body = op.body.entry.ops
    if op.results or len(op.inits) != 1 or len(body) != 3 or not op.carried_loops:
        return None
    product, total, _ = body
    if not isinstance(product, arith.MulF) or combiners(op) != [total] or not isinstance(total, arith.AddF):
        return None
    positions = [value.index for value in product.operands if value in op.body.args[:-1]]
    are_buffers = all(isinstance(op.operands[position].type, MemRefType) for position in positions)
    is_blas_type = product.result.type in (f32, f64) and product.result in total.operands
    return positions if len(positions) == 2 and are_buffers and is_blas_type else None


class _Kernel:
    def __init__(self, op: linalg.Structured, factors: list[int], emit: Emitter, blocking: Blocking) -> None:
        self.op, self.emit, self.c = op, emit, len(op.inputs)
        result, result_map, extents = op.inits[0].type_as(MemRefType), op.maps[self.c], op.extents
        is_consecutive = result.rank and is_strided(result) and result.strided.strides[-1] == 1
        if not is_consecutive or not result_map.is_projected_permutation:
            raise Decline("the rows of its result are not consecutive in memory")
        if has_overlap(op):
            raise Decline("it may write to what it reads")
        self.n = result_map.projected_dims[-1]
        self.a, self.b = sorted(factors, key=lambda position: self.n in self._loops_of(position))
        in_a, in_b = self._loops_of(self.a), self._loops_of(self.b)
        self.only_in_a = [loop for loop in result_map.projected_dims if loop not in in_b]
        if self.n in in_a or not self.only_in_a:
            raise Decline("no row of one operand serves several rows of the result, so a kernel would gain nothing")

        def length(loop: int) -> float:
            return math.inf if extents[loop] == DYNAMIC else extents[loop]

        self.m, self.k = max(self.only_in_a, key=length), max(op.carried_loops, key=length)
        self.sizes = emit.numbers(linalg.loop_sizes(emit.build, op))
        self.rows, self.depth = _evened(extents[self.m], blocking.rows), _evened(extents[self.k], blocking.depth)
        element = scalar_of(result)
        self.width = blocking.row_bytes // element.dtype.itemsize
        self.row_type = VectorType((self.width,), element)
        most_panels = max(_BLOCK_BYTES // (self.depth * blocking.row_bytes), 1)
        panel_count = DYNAMIC if extents[self.n] == DYNAMIC else math.ceil(extents[self.n] / self.width)
        self.block_panels = _evened(panel_count, most_panels)
        block = MemRefType((self.block_panels, self.depth, self.width), element)
        self.panels = emit.build(memref.Alloca, type=block, alignment=64)

    def _loops_of(self, position: int) -> set[int]:
        return {loop for index in self.op.maps[position].results for loop in index.dims}

    def _for(
        self, lower: Size, upper: Size, step: int, body: Callable[..., object], inits: Sequence[Value] = ()
    ) -> list[Value]:
        """`body(i, *carried)` returns what to carry on, if anything."""
        emit = self.emit

        def trip(position: Value, *carried: Value) -> Sequence[Value]:
            onward = body(emit.number(position), *carried)
            return onward if isinstance(onward, list) else ()

        bounds = [emit.index(bound).value for bound in (lower, upper, step)]
        region = emit.region([index, *(value.type for value in inits)], trip)
        return emit.build.op(scf.For, *bounds, inits, body=region).results

    def _nest(self, loops: Sequence[int], at: Point, body: Callable[[Point], object]) -> None:
        if loops:
            self._for(0, self.sizes[loops[0]], 1, lambda i: self._nest(loops[1:], at | {loops[0]: i}, body))
        else:
            body(at)

    def _indices(self, position: int, at: Point) -> list[Value]:
        values = [at[loop].value if loop in at else 0 for loop in range(self.op.loop_count)]
        build = self.emit.build
        return [tensor.size_value(build, affine.apply(build, each, values)) for each in self.op.maps[position].results]

    def _element(self, position: int, at: Point) -> Value:
        return self.emit.build(memref.Load, self.op.operands[position], self._indices(position, at))

    def build(self) -> None:
        around = [loop for loop in range(self.op.loop_count) if loop not in (self.n, self.k, *self.only_in_a)]
        self._nest(
            around, {}, lambda at: self._for(0, self.sizes[self.k], self.depth, lambda k: self._slab(at | {self.k: k}))
        )

    def _slab(self, at: Point) -> None:
        """The panels of full width, and then perhaps a narrower one, whose lanes are masked."""
        total, columns = self.sizes[self.k], self.sizes[self.n]
        divides = isinstance(total, int) and total % self.depth == 0
        depth = self.depth if divides else lesser(total - at[self.k], self.depth)
        whole = columns - columns % self.width

        def block(n: Number) -> None:
            count = lesser((whole - n) // self.width, self.block_panels)
            self._block(at | {self.n: n}, depth, count, None)

        if whole != 0:
            self._for(0, whole, self.width * self.block_panels, block)
        if whole != columns:
            self._for(whole, columns, self.width, lambda n: self._block(at | {self.n: n}, depth, 1, columns - whole))

    def _block(self, at: Point, depth: Size, panel_count: Size, narrow_width: Size | None) -> None:
        emit = self.emit

        def pack(row: Number, panel: Number, lane: Number) -> None:
            column = lane if narrow_width is None else lesser(lane, narrow_width - 1)  # the spare lanes repeat the last
            place = {self.k: at[self.k] + row, self.n: at[self.n] + panel * self.width + column}
            element = self._element(self.b, at | place)
            emit.build.op(memref.Store, element, self.panels, [panel.value, row.value, lane.value])

        def pack_row(row: Number) -> None:
            self._for(0, panel_count, 1, lambda panel: self._for(0, self.width, 1, partial(pack, row, panel)))

        self._for(0, depth, 1, pack_row)
        mask = None
        if narrow_width is not None:
            mask = emit.build(vector.CreateMask, [emit.index(narrow_width).value], type=self.row_type.with_element(i1))

        def row_of_tiles(at: Point) -> None:
            self._for(0, panel_count, 1, lambda panel: self._tile(at, panel, depth, mask))

        def all_tiles(at: Point) -> None:
            self._for(0, self.sizes[self.m], self.rows, lambda m: row_of_tiles(at | {self.m: m}))

        self._nest([loop for loop in self.only_in_a if loop != self.m], at, all_tiles)

    def _tile(self, at: Point, panel: Number, depth: Size, mask: Value | None) -> None:
        """Rows past the end of C repeat its last. They compute the same sums, so they store the same numbers."""
        emit, result, height = self.emit, self.op.operands[self.c], self.sizes[self.m]
        positions = [at[self.m] + row for row in range(self.rows)]
        if not (isinstance(height, int) and height % self.rows == 0):
            positions = [lesser(position, height - 1) for position in positions]
        column = at[self.n] + panel * self.width
        rows = [at | {self.m: position, self.n: column} for position in positions]
        places = [self._indices(self.c, row) for row in rows]

        def step(k: Number, *totals: Value) -> list[Value]:
            build, here = emit.build, {self.k: at[self.k] + k}
            from_b = build(vector.Load, self.panels, [panel.value, k.value, emit.index(0).value], type=self.row_type)
            from_a = [build(vector.Broadcast, self._element(self.a, row | here), type=self.row_type) for row in rows]
            return [build(vector.FMA, scalar, from_b, total) for scalar, total in zip(from_a, totals)]

        if mask is None:
            starts = [emit.build(vector.Load, result, place, type=self.row_type) for place in places]
        else:
            zeros = arith.constant(emit.build, 0.0, self.row_type)
            starts = [emit.build(vector.MaskedLoad, result, place, mask, zeros, type=self.row_type) for place in places]
        for total, place in zip(self._for(0, depth, 1, step, starts), places):
            if mask is None:
                emit.build.op(vector.Store, total, result, place)
            else:
                emit.build.op(vector.MaskedStore, result, place, mask, total)


def _evened(extent: int, most: int) -> int:
    """The size that makes as few tiles as `most` does, with the least waste in the last."""
    if extent in (DYNAMIC, 0):
        return most
    return math.ceil(extent / math.ceil(extent / most))
