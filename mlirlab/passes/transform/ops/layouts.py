"""Steps that change where and how an op's operands are stored."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from mlirlab.dialects import arith, bufferization, gpu, linalg, tensor
from mlirlab.ir import (
    AnyAttr,
    Array,
    Attribute,
    Bool,
    BoolList,
    Flag,
    Int,
    IntList,
    IntLists,
    Ints,
    Op,
    Operand,
    Result,
    ScalarType,
    Str,
    Type,
    Value,
    element_of,
)
from mlirlab.ir.attributes import attribute_text, attribute_type
from mlirlab.ir.kinds import Kind, ListKind
from mlirlab.ir.types import is_permutation
from mlirlab.passes.restructure.hoisting import hoist_pad
from mlirlab.passes.restructure.packing import lower_relayout, pack_matmul_inside, pack_op, transpose_pack
from mlirlab.passes.restructure.padding import pad_op
from mlirlab.passes.restructure.promotion import Room, promote
from mlirlab.passes.tile.exact import require_sizes, sizes_by_loop
from mlirlab.passes.transform.base import Made, OnEach, Sizes, expect
from mlirlab.passes.transform.dialect import OpHandle, Payload, transform
from mlirlab.passes.transform.examples import BUFFERS, on_matmul, scheduling
from mlirlab.passes.transform.gpu_mapping import promotion_space
from mlirlab.passes.transform.state import State, Step
from mlirlab.rewrite import Builder, Decline, replace

_COPIES = ("bufferization.materialize_in_destination", "linalg.copy", "none")
_PADDED = """
    %tile, %i, %j = transform.structured.tile_using_for %mm tile_sizes [3, 3] : (!op) -> (!op, !op, !op)
    %padded, %pads, %copy = transform.structured.pad %tile
        {padding_values = [0.0 : f32, 0.0 : f32, 0.0 : f32], padding_dimensions = [0, 1]} : (!op) -> (!op, !op, !op)
"""
_PACKED = """
    %packed = transform.structured.pack %mm packed_sizes = [3, 2, 2] : (!op) -> !op
"""


@transform.op("structured.pad")
class Pad(OnEach):
    """Pads operands until the loops in `padding_dimensions` have a static length. Gives the op, the pads and the copy.

    `padding_values` has a number for each operand, by default 0. `nofold_flags` asks for pads that add nothing.
    """

    syntax = "$target {? pad_to_multiple_of [$pad_to_multiple_of] ?} attr-dict : functional-type"
    example = on_matmul(_PADDED)
    pad_to_multiple_of: Sizes
    padding_values: Annotated[tuple[Attribute, ...], ListKind(Kind())] = ()
    padding_dimensions: IntList = ()
    nofold_flags: IntList = ()
    transpose_paddings: IntLists = ()  # MLIR does not read it either: hoist_pad transposes
    copy_back_op: Str = _COPIES[0]
    padded: Result[OpHandle]
    pads: Result[OpHandle]
    copies: Result[OpHandle]

    def verify(self) -> None:
        self.require(self.copy_back_op in _COPIES, f"copy_back_op must be one of {', '.join(_COPIES)}")
        has_each = len(self.pad_to_multiple_of) in (0, len(self.padding_dimensions))
        self.require(has_each, "pad_to_multiple_of needs a number for each of padding_dimensions")

    def apply_to(self, op: Op, state: State) -> Made:
        structured, build = expect(op, linalg.Structured, "a linalg op"), Builder.before(op)
        multiples = self.numbers_for(op, self.pad_to_multiple_of, state) or [1] * len(self.padding_dimensions)
        given = [*self.padding_values, *[None] * len(op.operands)]
        numbers = [_number(attribute, element_of(operand.type)) for attribute, operand in zip(given, op.operands)]
        padded = pad_op(build, structured, dict(zip(self.padding_dimensions, multiples)), numbers, self.nofold_flags)
        state.journal.match(op, "pad", "The op works on padded operands, and the padding is cut off its results.")
        copies = [
            self._copy_back(build, *pair)
            for pair in zip(padded.results, structured.inits)
            if self.copy_back_op != "none"
        ]
        replace(op, [copy.result for copy in copies] or padded.results)
        return [padded.op, padded.pads, copies]

    def _copy_back(self, build: Builder, result: Value, dest: Value) -> Op:
        if self.copy_back_op == linalg.Copy.name:
            return build.op(linalg.Copy, [result], [dest])
        return build.op(bufferization.MaterializeInDestination, result, dest)


def _number(attribute: Attribute | None, element: Type) -> Array:
    if not isinstance(element, ScalarType):
        raise Decline(f"an operand of {element} cannot be padded")
    if attribute is None:
        return np.zeros((), element.dtype)[()]
    if attribute_type(attribute) != element:
        raise Decline(f"expected a padding value of type {element}, found {attribute_text(attribute)}")
    return np.asarray(arith.Constant({"value": attribute}).semantics()())[()]


@transform.op("structured.hoist_pad")
class HoistPad(OnEach):
    """Moves a pad out of loops, into loops of its own that store all its tiles one after another."""

    syntax = "$target by $num_loops loops{? , transpose by $transpose ?} attr-dict : functional-type"
    example = on_matmul(f"""{_PADDED}
    %pad = transform.get_producer_of_operand %padded[1] : (!op) -> !op
    %hoisted = transform.structured.hoist_pad %pad by 2 loops : (!op) -> !op
    """)
    num_loops: Int
    transpose: Ints = ()
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        return [hoist_pad(expect(op, tensor.Pad, "tensor.pad"), self.num_loops, self.transpose)]


@transform.op("structured.pack")
class Pack(OnEach):
    """Lays the operands out in tiles of these sizes, one for each loop, and gives the generic that works on those."""

    syntax = "$target packed_sizes = [$packed_sizes] attr-dict : functional-type"
    example = on_matmul(_PACKED)
    packed_sizes: Sizes
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        structured = expect(op, linalg.Structured, "a linalg op")
        if len(self.packed_sizes) != structured.loop_count:
            raise Decline(f"it needs a size for each of the {structured.loop_count} loops; 0 leaves one unpacked")
        return [pack_op(structured, sizes_by_loop(op, self.sizes_for(op, self.packed_sizes, state)), state.journal)]


@transform.op("structured.pack_greedily")
class PackGreedily(OnEach):
    """Finds the loops m, n and k of a matmul in the op, and packs those. The order says where each goes in a tile."""

    syntax = (
        "$target matmul_packed_sizes = [$matmul_packed_sizes] "
        "{? matmul_padded_sizes_next_multiple_of = $matmul_padded_sizes_next_multiple_of ?} "
        "matmul_inner_dims_order = $matmul_inner_dims_order attr-dict : functional-type"
    )
    example = on_matmul("""
        %packed = transform.structured.pack_greedily %mm matmul_packed_sizes = [3, 2, 0]
            matmul_padded_sizes_next_multiple_of = [0, 0, 4] matmul_inner_dims_order = [1, 2, 0] : (!op) -> !op
    """)
    matmul_packed_sizes: Sizes
    matmul_padded_sizes_next_multiple_of: Ints = ()
    matmul_inner_dims_order: Ints
    result: Result[OpHandle]

    def verify(self) -> None:
        multiples = self.matmul_padded_sizes_next_multiple_of or (0, 0, 0)
        self.require(len(self.matmul_packed_sizes) == len(multiples) == 3, "it needs sizes for m, n and k")
        self.require(min(multiples) >= 0, "a multiple cannot be negative")
        self.require(is_permutation(self.matmul_inner_dims_order, 3), "its order must have each of 0, 1 and 2")

    def apply_to(self, op: Op, state: State) -> Made:
        structured, sizes = (
            expect(op, linalg.Structured, "a linalg op"),
            self.sizes_for(op, self.matmul_packed_sizes, state),
        )
        require_sizes(op, sizes)
        multiples, order = self.matmul_padded_sizes_next_multiple_of, self.matmul_inner_dims_order
        return [pack_matmul_inside(structured, sizes, multiples, order, state.journal)]


@transform.op("structured.pack_transpose")
class PackTranspose(Step):
    """Reorders the tiles of one packed operand, or the dimensions inside them. Gives the op, pack and unpack."""

    syntax = (
        "$relayout with_compute_op($compute) {? outer_perm = $outer_perm ?} {? inner_perm = $inner_perm ?} "
        "attr-dict : functional-type"
    )
    example = on_matmul(f"""{_PACKED}
    %rhs = transform.get_producer_of_operand %packed[1] : (!op) -> !op
    %op, %pack, %none = transform.structured.pack_transpose %rhs with_compute_op(%packed)
        outer_perm = [1, 0] inner_perm = [1, 0] : (!op, !op) -> (!op, !op, !op)
    """)
    relayout: Operand[OpHandle]
    compute: Operand[OpHandle]
    outer_perm: Ints = ()
    inner_perm: Ints = ()
    packed: Result[OpHandle]
    pack: Result[OpHandle]
    unpack: Result[OpHandle]

    def verify(self) -> None:
        self.require(self.outer_perm or self.inner_perm, "it needs outer_perm or inner_perm")

    def consumed(self) -> Sequence[Value]:
        return self.operands

    def apply(self, state: State) -> Sequence[Payload]:
        if not state.ops(self.relayout):
            return [(), (), ()]
        target, op = state.one_op(self.relayout), expect(state.one_op(self.compute), linalg.Structured, "a linalg op")
        if not isinstance(target, linalg.Pack | linalg.UnPack):
            raise Decline(f"it applies to linalg.pack or linalg.unpack, not to {target.name}")
        made = transpose_pack(target, op, self.outer_perm, self.inner_perm)
        return [[made.op], [made.pack], [made.unpack] if made.unpack else []]


def _last_of_each(built: Sequence[Op], *kinds: type[Op]) -> Made:
    return [next((op for op in reversed(built) if isinstance(op, kind)), None) for kind in kinds]


@transform.op("structured.lower_pack")
class LowerPack(OnEach):
    """Turns a pack into a pad, an expand_shape and a transpose, and gives those that it needs."""

    example = on_matmul(f"""{_PACKED}
    %pack = transform.get_producer_of_operand %packed[0] : (!op) -> !transform.op<"linalg.pack">
    %pad, %expand, %transpose = transform.structured.lower_pack %pack : (!transform.op<"linalg.pack">)
        -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)
    """)
    lowerPadLikeWithInsertSlice: Bool = True
    pad: Result[OpHandle]
    expand: Result[OpHandle]
    transpose: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        built = lower_relayout(expect(op, linalg.Pack, "linalg.pack"))
        return _last_of_each(built, tensor.Pad, tensor.ExpandShape, linalg.Transpose)


@transform.op("structured.lower_unpack")
class LowerUnPack(OnEach):
    """Turns an unpack into an empty tensor, a transpose, a collapse_shape and a slice. Gives those it needs."""

    example = on_matmul(f"""{_PACKED}
    %unpack = transform.get_consumers_of_result %packed[0] : (!op) -> !transform.op<"linalg.unpack">
    %parts:4 = transform.structured.lower_unpack %unpack : (!transform.op<"linalg.unpack">)
        -> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">,
            !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)
    """)
    lowerUnpadLikeWithExtractSlice: Bool = True
    empty: Result[OpHandle]
    transpose: Result[OpHandle]
    collapse: Result[OpHandle]
    slice: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        built = lower_relayout(expect(op, linalg.UnPack, "linalg.unpack"))
        return _last_of_each(built, tensor.Empty, linalg.Transpose, tensor.CollapseShape, tensor.ExtractSlice)


@transform.op("structured.promote")
class Promote(OnEach):
    """On memrefs: copies the subviews that an op works on into buffers of their own, and the outputs back."""

    example = scheduling(
        BUFFERS,
        """
        %tile, %i = transform.structured.tile_using_for %op tile_sizes [3] : (!op) -> (!op, !op)
        %promoted = transform.structured.promote %tile {operands_to_promote = [0, 1]} : (!op) -> !op
        """,
        op="linalg.square",
    )
    operands_to_promote: IntList = ()
    use_full_tile_buffers: BoolList = ()
    use_full_tiles_by_default: Flag = False
    use_original_subview_size: Flag = False
    use_alloca: Flag = False
    memory_space: AnyAttr | None = None
    mapping: AnyAttr | None = None
    alignment: Int | None = None
    result: Result[OpHandle]

    def apply_to(self, op: Op, state: State) -> Made:
        on_gpu = promotion_space(self.mapping) if self.mapping else None
        positions = range(len(op.operands))
        is_whole = [*self.use_full_tile_buffers, *[self.use_full_tiles_by_default] * len(positions)]
        on_stack = self.use_alloca or on_gpu == gpu.PRIVATE
        room = Room(on_stack, self.memory_space, self.alignment, self.use_original_subview_size, on_gpu)
        whole = [position for position in positions if is_whole[position]]
        promote(expect(op, linalg.Structured, "a linalg op"), self.operands_to_promote or positions, whole, room)
        return [op]
