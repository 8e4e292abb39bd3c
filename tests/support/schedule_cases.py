"""Payloads, and schedules for them. In a step, `S.` stands for `transform.structured.` and `T.` for `transform.`."""

import re

from mlirlab.passes.transform.examples import scheduling


def spelled_out(steps):
    """A step that ends in `:: 1 3` takes one handle to any op, and gives three."""

    def signature(counts):
        taken, given = (", ".join(["!op"] * int(count)) for count in counts.groups())
        return f": ({taken}) -> {given if counts[2] == '1' else f'({given})'}"

    steps = re.sub(r":: (\d) (\d)", signature, steps)
    return re.sub(r"\bT\.", "transform.", re.sub(r"\bS\.", "transform.structured.", steps))


def schedule(payload, steps, **matched):
    return scheduling(spelled_out(payload), spelled_out(steps), **matched)


def matmul(m=7, n=10, k=6, kind="tensor", element="f32"):
    a, b, c = (f"{kind}<{rows}x{columns}x{element}>" for rows, columns in ((m, k), (k, n), (m, n)))
    name, arrow, returned = ("%r = ", f"-> {c}", f"%r : {c}") if kind == "tensor" else ("", "", "")
    return f"""func.func @f(%a: {a}, %b: {b}, %c: {c}) {arrow} {{
      {name}linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) {arrow}
      return {returned}
    }}"""


def reduction(combiner="arith.addf", shape="5x12", kept="5x"):
    loops = [f"d{loop}" for loop in range(shape.count("x") + 1)]
    kinds = ", ".join('"parallel"' if loop < kept.count("x") else '"reduction"' for loop in range(len(loops)))
    whole, part = (
        f"affine_map<({', '.join(loops)}) -> ({', '.join(some)})>" for some in (loops, loops[: kept.count("x")])
    )
    return f"""func.func @f(%x: tensor<{shape}xf32>, %y: tensor<{kept}f32>) -> tensor<{kept}f32> {{
      %r = linalg.generic {{indexing_maps = [{whole}, {part}], iterator_types = [{kinds}]}}
          ins(%x : tensor<{shape}xf32>) outs(%y : tensor<{kept}f32>) {{
      ^bb0(%term: f32, %total: f32):
        %next = {combiner} %total, %term : f32
        linalg.yield %next : f32
      }} -> tensor<{kept}f32>
      return %r : tensor<{kept}f32>
    }}"""


def sliding(name, image, window, output, stride=1):
    x, w, y = (f"tensor<{shape}xf32>" for shape in (image, window, output))
    return f"""func.func @f(%x: {x}, %w: {w}, %y: {y}) -> {y} {{
      %r = linalg.{name} {{strides = dense<{stride}> : tensor<2xi64>}} ins(%x, %w : {x}, {w}) outs(%y : {y}) -> {y}
      return %r : {y}
    }}"""


LAYER = """func.func @f(%a: !t, %b: !t, %bias: !t) -> !t {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !t
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !t) -> !t
  %product = linalg.matmul ins(%a, %b : !t, !t) outs(%zeros : !t) -> !t
  %sum = linalg.add ins(%product, %bias : !t, !t) outs(%empty : !t) -> !t
  %active = linalg.max ins(%sum, %zeros : !t, !t) outs(%empty : !t) -> !t
  return %active : !t
}""".replace("!t", "tensor<12x12xf32>")

SOFTMAX = """func.func @f(%x: !t) -> !t {
  %empty = tensor.empty() : !t
  %r = linalg.softmax dimension(1) ins(%x : !t) outs(%empty : !t) -> !t
  return %r : !t
}""".replace("!t", "tensor<7x5xf32>")

READ_AFTERWARDS = """func.func @f(%x: !t) -> (!t, !t) {
  %empty = tensor.empty() : !t
  %e = linalg.exp ins(%x : !t) outs(%empty : !t) -> !t
  %s = linalg.square ins(%e : !t) outs(%empty : !t) -> !t
  return %s, %e : !t, !t
}""".replace("!t", "tensor<7x5xf32>")

MATCHERS = f"""{LAYER}
T.named_sequence @sum_of_product(%op: !op {{transform.readonly}}) -> (!op, !op) {{
  T.match.operation_name %op ["linalg.add"] : !op
  %product = T.get_producer_of_operand %op[0] :: 1 1
  T.match.operation_name %product ["linalg.matmul"] : !op
  T.yield %op, %product : !op, !op
}}
T.named_sequence @fuse(%sum: !op {{transform.consumed}}, %product: !op {{transform.consumed}}) {{
  %tile, %loop = S.tile_using_forall %sum tile_sizes [5] :: 1 2
  %fused, %same = S.fuse_into_containing_op %product into %loop :: 2 2
  T.yield
}}"""

_TILED = "%tile, %i, %j, %k = S.tile_using_for %mm tile_sizes [4, 4, 4] :: 1 4\n"
_PADDED = (
    f"{_TILED}%op, %pads, %copy = S.pad %tile {{padding_dimensions = [0, 1, 2], nofold_flags = [1, 1, 0]}} :: 1 3\n"
)
_PACKED = "%packed = S.pack %mm packed_sizes = [4, 3, 2] :: 1 1\n"
_FOR = '!transform.op<"scf.for">'
_MM = {"mm": "linalg.matmul"}

CASES = {
    "two levels of fusion, outlined": schedule(
        LAYER,
        """
        %tile, %loop = S.tile_using_forall %max tile_sizes [8, 6] :: 1 2
        %add2, %loop2 = S.fuse_into_containing_op %add into %loop :: 2 2
        %mm2, %loop3 = S.fuse_into_containing_op %mm into %loop2 :: 2 2
        %add3, %inner = S.tile_using_forall %add2 tile_sizes [4, 4] :: 1 2
        %mm3, %inner2 = S.fuse_into_containing_op %mm2 into %inner :: 2 2
        %add4, %once = S.tile_using_forall %add3 tile_sizes [1] :: 1 2
        %mm4, %once2 = S.fuse_into_containing_op %mm3 into %once :: 2 2
        %function, %call = T.loop.outline %once2 {func_name = "kernel"} :: 1 2
        """,
        max="linalg.max",
        add="linalg.add",
        **_MM,
    ),
    "all producers at once": schedule(
        LAYER,
        """
        %all = S.match ops{["linalg.fill", "linalg.matmul", "linalg.add"]} in %root :: 1 1
        %tile, %loop = S.tile_using_forall %max num_threads [5, 2] :: 1 2
        %fused, %same = S.fuse_into_containing_op %all into %loop :: 2 2
        """,
        max="linalg.max",
    ),
    "a fill, through a shared output": schedule(
        LAYER,
        """
        %tile, %loop = S.tile_using_forall %mm tile_sizes [5, 4] (mapping = [#gpu.block<y>, #gpu.block<x>]) :: 1 2
        %fused, %same = S.fuse_into_containing_op %fill into %loop :: 2 2
        """,
        fill="linalg.fill",
        **_MM,
    ),
    "a producer that is read after the loop": schedule(
        READ_AFTERWARDS,
        """
        %generic = S.generalize %exp :: 1 1
        %tile, %loop = S.tile_using_forall %square tile_sizes [2, 3] :: 1 2
        %fused, %new = S.fuse_into_containing_op %generic into %loop :: 2 2
        """,
        exp="linalg.exp",
        square="linalg.square",
    ),
    "greedy fusion": schedule(
        LAYER, "%t, %l:2 = S.fuse %max tile_sizes [5, 4] interchange [1, 0] :: 1 3", max="linalg.max"
    ),
    "a fused softmax": schedule(
        SOFTMAX,
        "%last = S.decompose_interface %op :: 1 1\n%t, %l = S.fuse %last tile_sizes [2] :: 1 2",
        op="linalg.softmax",
    ),
    "matchers": schedule(MATCHERS, "%new = T.foreach_match in %f @sum_of_product -> @fuse :: 1 1", f="func.func"),
    "tiles as large as their loops": schedule(
        matmul(), "%t, %l:3 = S.tile_using_for %mm tile_sizes [7, 16, 2] :: 1 4", **_MM
    ),
    "one parallel tile": schedule(matmul(), "%t, %l = S.tile_using_forall %mm tile_sizes [7, 10] :: 1 2", **_MM),
    "several tile sizes": schedule(
        matmul(m=13),
        """
        %low, %high, %point = S.multitile_sizes %mm {dimension = 0, target_size = 3} : (!op) -> !T.param<i64>
        %parts = S.split %mm after %point {dimension = 0} : !op, !T.param<i64>
        %first, %second = T.split_handle %parts :: 1 2
        %a, %i = S.tile_using_for %first tile_sizes [%low] : (!op, !T.param<i64>) -> (!op, !op)
        %b, %j = S.tile_using_for %second tile_sizes [%high] : (!op, !T.param<i64>) -> (!op, !op)
        """,
        **_MM,
    ),
    "sizes from the payload": schedule(
        matmul("?", "?", "?"),
        """
        %low, %high, %point = S.multitile_sizes %mm {dimension = 1, target_size = 3} :: 1 1
        %t, %i = S.tile_using_for %mm tile_sizes [0, %low] :: 2 2
        """,
        **_MM,
    ),
    "a row sum in lanes": schedule(
        reduction(), "%r:4 = S.tile_reduction_using_for %op by tile_sizes = [0, 5] :: 1 4", op="linalg.generic"
    ),
    "a maximum in threads": schedule(
        reduction("arith.maximumf", "?x?", "?x"),
        "%r:4 = S.tile_reduction_using_forall %op by num_threads = [0, 3] :: 1 4",
        op="linalg.generic",
    ),
    "a split reduction": schedule(
        matmul(),
        "%r:4 = S.split_reduction %mm {split_factor = 3, insert_split_dimension = 2, inner_parallel} :: 1 4",
        **_MM,
    ),
    "hoisted pads": schedule(
        matmul(),
        f"""{_PADDED}
        %lhs = T.get_producer_of_operand %op[0] :: 1 1
        %rhs = T.get_producer_of_operand %op[1] :: 1 1
        %a = S.hoist_pad %lhs by 2 loops :: 1 1
        %b = S.hoist_pad %rhs by 3 loops, transpose by [1, 0] :: 1 1
        """,
        **_MM,
    ),
    "padded and vectorized": schedule(
        matmul(),
        f"{_PADDED}%g = S.vectorize_children_and_apply_patterns %f {{vectorize_padding}} :: 1 1",
        f="func.func",
        **_MM,
    ),
    "a packed layer": schedule(LAYER, _PACKED, **_MM),
    "packs, transposed and tiled": schedule(
        matmul(8, 12, 6),
        f"""{_PACKED}
        %unpack = T.get_consumers_of_result %packed[0] :: 1 1
        %op, %pack, %new = S.pack_transpose %unpack with_compute_op(%packed)
            outer_perm = [1, 0] inner_perm = [1, 0] :: 2 3
        %p, %i = S.tile_using_for %pack tile_sizes [1] :: 1 2
        %u, %j:2 = S.tile_using_for %new tile_sizes [3, 5] :: 1 3
        """,
        **_MM,
    ),
    "packs, fused": schedule(matmul(), f"{_PACKED}%t, %l:2 = S.fuse %packed tile_sizes [1, 1] :: 1 3", **_MM),
    "promoted": schedule(
        matmul(kind="memref"), f"{_TILED}%op = S.promote %tile {{operands_to_promote = [0, 2]}} :: 1 1", **_MM
    ),
    "promoted to full tiles": schedule(
        matmul(kind="memref"), f"{_TILED}%op = S.promote %tile {{use_full_tiles_by_default}} :: 1 1", **_MM
    ),
    "down to loops": schedule(
        LAYER,
        f"""{_TILED}
        %new = T.bufferization.one_shot_bufferize %f :: 1 1
        %tiles = S.match ops{{["linalg.matmul"]}} in %new :: 1 1
        %loops = S.convert_to_loops %tiles :: 1 1
        """,
        f="func.func",
        **_MM,
    ),
    "peeled in front, and unrolled": schedule(
        matmul(13),
        f"""
        %tile, %i, %j = S.tile_using_for %mm tile_sizes [2, 3] : (!op) -> (!op, {_FOR}, !op)
        T.loop.unroll %j {{factor = 3}} : !op
        %rest, %first = T.loop.peel %i {{peel_front = true}} : ({_FOR}) -> (!op, !op)
        """,
        **_MM,
    ),
    "unrolled by more than its trips": schedule(matmul(), f"{_TILED}T.loop.unroll %j {{factor = 4}} : !op", **_MM),
    "unrolled, of unknown length": schedule(
        matmul("?", "?", "?"), f"{_TILED}T.loop.unroll %k {{factor = 2}} : !op", **_MM
    ),
    "coalesced": schedule(matmul(), f"{_TILED}%one = T.loop.coalesce %i :: 1 1", **_MM),
    "im2col, channels first": schedule(
        sliding("conv_2d_nchw_fchw", "2x3x7x6", "4x3x3x2", "2x4x3x3", 2),
        "%patches, %r = S.convert_conv2d_to_img2col %op :: 1 2",
        op="linalg.conv_2d_nchw_fchw",
    ),
    "im2col, depthwise": schedule(
        sliding("depthwise_conv_2d_nhwc_hwc", "1x5x4x3", "3x2x3", "1x3x3x3"),
        "%patches, %r = S.convert_conv2d_to_img2col %op :: 1 2",
        op="linalg.depthwise_conv_2d_nhwc_hwc",
    ),
    "a pooling, row by row": schedule(
        sliding("pooling_nhwc_max", "1x6x6x2", "2x2", "1x3x3x2", 2),
        "%row, %l:2 = S.tile_using_for %op tile_sizes [0, 1, 0, 0, 1] :: 1 3\n%narrow = S.decompose %row :: 1 1",
        op="linalg.pooling_nhwc_max",
    ),
    "a sum pooling, with its window tiled": schedule(
        sliding("pooling_nchw_sum", "1x2x7x7", "3x3", "1x2x3x3", 2),
        "%t, %l:3 = S.tile_using_for %op tile_sizes [0, 0, 2, 0, 2, 2] :: 1 4",
        op="linalg.pooling_nchw_sum",
    ),
    "depthwise, with masked channels": schedule(
        sliding("depthwise_conv_2d_nhwc_hwc", "1x4x6x11", "2x3x11", "1x3x4x11"),
        """
        %row, %l:3 = S.tile_using_for %op tile_sizes [0, 1, 0, 4, 1] :: 1 4
        %narrow = S.decompose %row :: 1 1
        S.vectorize %narrow vector_sizes [1, 4, 4, 3] : !op
        """,
        op="linalg.depthwise_conv_2d_nhwc_hwc",
    ),
    "a convolution, named again": schedule(
        sliding("conv_2d_nhwc_hwcf", "1x7x6x2", "3x2x2x3", "1x3x3x3", 2),
        "%generic = S.generalize %op :: 1 1\n%named = S.specialize %generic :: 1 1",
        op="linalg.conv_2d_nhwc_hwcf",
    ),
}
