"""Step 4: loads and stores become copies of strided windows, or else go element by element."""

from collections.abc import Callable, Sequence

from mlirlab.dialects import arith, bufferization, linalg, memref, scf, tensor, tt
from mlirlab.dialects.tensor import Size, size_value
from mlirlab.ir import (
    AffineMap,
    FloatType,
    Function,
    MemRefType,
    Op,
    Region,
    ScalarType,
    Value,
    element_of,
    like,
    scalar_of,
    shape_of,
)
from mlirlab.ir.types import IntegerType
from mlirlab.passes.common.loops import loop_nest
from mlirlab.passes.triton_to_linalg.pointers import parts_of
from mlirlab.passes.triton_to_linalg.strides import Box, SizeArithmetic, Strided, find_strides
from mlirlab.passes.triton_to_linalg.uniform import common_scalar
from mlirlab.rewrite import Builder, Journal, replace

_UNBOUNDED = (1 << 62) - 1  # a pointer does not say how much lies behind it
_ON_FLOATS: dict[str, type[Op]] = {"add": arith.AddF, "fadd": arith.AddF, "max": arith.MaxNumF, "min": arith.MinNumF}
_ON_INTEGERS: dict[str, type[Op]] = {
    "and": arith.AndI,
    "or": arith.OrI,
    "xor": arith.XOrI,
    "add": arith.AddI,
    "max": arith.MaxSI,
    "min": arith.MinSI,
    "umax": arith.MaxUI,
    "umin": arith.MinUI,
}


def lower_accesses(function: Function, journal: Journal) -> None:
    known = find_strides(function)
    for op in [op for op in function.walk() if isinstance(op, tt.PointerAccess)]:
        access = _Lowering(op)
        strided = known.strided.get(access.offsets)
        box = known.boxes.get(access.mask) if access.mask else None
        if op.is_atomic:
            journal.remark(op, "it becomes a plain load and store, which is atomic while programs run one at a time")
            replace(op, access.lane_by_lane())
        elif not access.shape:
            journal.match(op, "access_scalar", "An access to one element goes through a memref of size 1.")
            replace(op, access.lane_by_lane())
        elif strided and (box or not access.mask):
            journal.match(op, "copy_window", "A strided access is a copy, and its mask gives the sizes.")
            if isinstance(op, tt.StoringAccess):
                replace(op, access.store_window(op.value, strided, box))
            else:
                replace(op, access.load_window(strided, box))
        else:
            reason = "its mask is not a box" if strided else "its addresses are not strided"
            journal.remark(op, f"{reason}, so it becomes a {'gather' if op.results else 'scatter'}")
            replace(op, access.gather() if op.results else access.lane_by_lane())


def _reinterpreted(build: Builder, value: Value, element: ScalarType) -> Value:
    """The same bits as another element type, for a pointer that was bitcast. An i1 is stored as a byte."""
    if scalar_of(value.type).width != element.width:
        return arith.convert(build, value, element, is_unsigned=True)
    return value if element_of(value.type) == element else build(arith.Bitcast, value, type=like(value.type, element))


def _where(
    build: Builder, condition: Value | None, then: Callable[[Builder], list[Value]], otherwise: list[Value]
) -> list[Value]:
    """What `then` builds, under an `scf.if` if there is a condition."""
    if condition is None:
        return then(build)
    then_region = build.region([], then, scf.Yield)
    else_region = build.region([], lambda _: otherwise, scf.Yield) if otherwise else Region()
    types = [value.type for value in otherwise]
    return build.op(scf.If, condition, types=types, then_region=then_region, else_region=else_region).results


class _Lowering:
    """The ways to build one access. Each returns the values that replace its results."""

    def __init__(self, op: tt.PointerAccess) -> None:
        self.op, self.build = op, Builder.before(op)
        self.base, self.offsets = parts_of(op.pointer)
        self.mask = op.mask if isinstance(op, tt.MaskedAccess) else None
        self.shape, self.element = shape_of(op.accessed), scalar_of(op.accessed)
        self.stored = scalar_of(self.base.type)  # not `element`, if the pointer was bitcast

    def _view(self, build: Builder, offset: Size, sizes: Sequence[Size], strides: Sequence[Size]) -> Value:
        def spelled(number: Size, least: int) -> Size:  # MLIR's types have no room for smaller ones
            return size_value(build, number) if isinstance(number, int) and number < least else number

        strides = [1 if size == 1 else spelled(stride, 1) for size, stride in zip(sizes, strides)]
        return build(memref.ReinterpretCast, self.base, [spelled(offset, 0)], sizes, strides)

    def _window(self, box: Box) -> tuple[Sequence[Size], ...]:
        sizes = SizeArithmetic(self.build)
        counts = [high if low == 0 else sizes.greatest(sizes.subtract(high, low), 0) for low, high in zip(*box)]
        lows = [0 if count == 0 else low for low, count in zip(box.lows, counts)]
        return lows, counts, [1] * len(counts)

    def _other(self) -> Value:
        """What lanes that are masked off give: a scalar if they all give the same."""
        other = self.op.other if isinstance(self.op, tt.Load) else None
        if other is None:
            return arith.constant(self.build, 0, self.element)
        return common_scalar(other) or other

    def _materialize(self, value: Value, destination: Value) -> None:
        self.build.op(bufferization.MaterializeInDestination, value, destination, types=[], writable=True)

    def load_window(self, strided: Strided, box: Box | None) -> list[Value]:
        build = self.build
        source = self._view(build, strided.offset, self.shape, strided.strides)
        target = block = build(memref.Alloc, type=MemRefType(self.shape, self.stored))
        if box:
            other = _reinterpreted(build, self._other(), self.stored)
            if shape_of(other.type):
                self._materialize(other, block)
            else:
                build.op(linalg.Fill, [other], [block])
            window = self._window(box)
            source, target = (build(memref.SubView, whole, *window) for whole in (source, block))
        build.op(memref.Copy, source, target)
        type = like(self.op.accessed, self.stored)
        loaded = build(bufferization.ToTensor, block, type=type, restrict=True, writable=True)
        return [_reinterpreted(build, loaded, self.element)]

    def store_window(self, value: Value, strided: Strided, box: Box | None) -> list[Value]:
        build = self.build
        value = _reinterpreted(build, value, self.stored)
        target = self._view(build, strided.offset, self.shape, strided.strides)
        if box:
            window = self._window(box)
            value, target = build(tensor.ExtractSlice, value, *window), build(memref.SubView, target, *window)
        self._materialize(value, target)
        return []

    def gather(self) -> list[Value]:
        build = self.build
        unbounded = arith.constant(build, _UNBOUNDED)
        unbounded.name = "unbounded"
        flat, other = self._view(build, 0, [unbounded], [1]), self._other()
        inputs = [value for value in (self.offsets, self.mask, other) if value and shape_of(value.type)]

        def body(build: Builder, *elements: Value) -> list[Value]:
            def load(build: Builder) -> list[Value]:
                return [_reinterpreted(build, build(memref.Load, flat, elements[:1]), self.element)]

            lane = dict(zip(inputs, elements))
            return _where(build, lane[self.mask] if self.mask else None, load, [lane.get(other, other)])

        maps = [AffineMap.identity(len(self.shape))] * (len(inputs) + 1)
        return linalg.generic(build, inputs, [tensor.empty(build, self.shape, self.element)], maps, body).results

    def lane_by_lane(self) -> list[Value]:
        """For scalars, scatters and atomics."""
        results = [self._other()] if self.op.results else []
        if results and self.shape:
            results = [linalg.filled(self.build, self.shape, results[0])]
        return list(loop_nest(self.build, [(0, size, 1) for size in self.shape], self._one_lane, results))

    def _one_lane(self, build: Builder, indices: Sequence[Value], results: Sequence[Value]) -> list[Value]:
        def lane(build: Builder, value: Value) -> Value:
            return common_scalar(value) or build(tensor.Extract, value, indices)

        def access(build: Builder) -> list[Value]:
            cell, at = self._view(build, lane(build, self.offsets), [1], [1]), [arith.constant(build, 0)]
            old = _reinterpreted(build, build(memref.Load, cell, at), self.element) if results else None
            if isinstance(self.op, tt.StoringAccess):
                new = lane(build, self.op.value)
                if old and isinstance(self.op, tt.AtomicCAS):
                    new = _swapped_if_same(build, old, lane(build, self.op.expected), new)
                elif old and isinstance(self.op, tt.AtomicRMW):
                    new = _combined(build, self.op, old, new)
                build.op(memref.Store, value=_reinterpreted(build, new, self.stored), memref=cell, indices=at)
            if old is None:
                return []
            return [build(tensor.Insert, old, results[0], indices) if indices else old]

        return _where(build, lane(build, self.mask) if self.mask else None, access, list(results))


def _swapped_if_same(build: Builder, old: Value, expected: Value, new: Value) -> Value:
    bits = IntegerType(scalar_of(new.type).width)
    sides = [_reinterpreted(build, side, bits) for side in (old, expected)]
    return build(arith.Select, build(arith.CmpI, *sides, predicate="eq"), new, old)


def _combined(build: Builder, op: tt.AtomicRMW, old: Value, new: Value) -> Value:
    if op.kind == "exch":
        return new
    combiners = _ON_FLOATS if isinstance(new.type, FloatType) else _ON_INTEGERS
    op.require(op.kind in combiners, f"triton-to-linalg cannot lower an atomic {op.kind}")
    return build(combiners[op.kind], old, new)
