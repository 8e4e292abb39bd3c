"""Vectorizing schedules keep their answers, and leave the loops, linalg ops and contractions that mlir-opt leaves."""

import numpy as np
import pytest
from oracles import mlir_opt
from structures import structure

import mlirlab
from mlirlab.api.module import definition_of
from mlirlab.dialects import scf, vector
from mlirlab.ir import DYNAMIC, VectorType, f32
from mlirlab.passes.transform.examples import scheduling


def function(op, *shapes, attributes="", body="", element="f32", kind="tensor", wide=None):
    """@f applies one linalg op to its arguments, of which the last is the destination."""
    elements = [element] * (len(shapes) - 1) + [wide or element]
    types = [f"{kind}<{shape}{'x' * bool(shape)}{held}>" for shape, held in zip(shapes, elements)]
    names = [f"%a{k}" for k in range(len(types))]
    ins = f"ins({', '.join(names[:-1])} : {', '.join(types[:-1])})" if names[:-1] else ""
    text = f"linalg.{op} {attributes} {ins} outs({names[-1]} : {types[-1]}) {body}"
    header = f"func.func @f({', '.join(map('{}: {}'.format, names, types))})"
    if kind == "memref":
        return f"{header} {{\n{text}\nreturn\n}}"
    return f"{header} -> {types[-1]} {{\n%r = {text} -> {types[-1]}\nreturn %r : {types[-1]}\n}}"


def generic(maps, body, *shapes, element="f32"):
    """`maps` is as in `einsum`. The body sees %x0, %x1 and so on, and defines %y."""
    loops = sorted(set(maps) - {","})
    listed = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(own)})>" for own in maps.split(","))
    kinds = ", ".join('"parallel"' if loop in maps.split(",")[-1] else '"reduction"' for loop in loops)
    arguments = ", ".join(f"%x{k}: {element}" for k in range(len(shapes)))
    region = f"{{ ^bb0({arguments}):\n{body}\nlinalg.yield %y : {element} }}"
    header = f"{{indexing_maps = [{listed}], iterator_types = [{kinds}]}}"
    return function("generic", *shapes, attributes=header, body=region, element=element)


def sliding(op, *shapes, stride=1, dilation=1, **options):
    steps = f"{{strides = dense<{stride}> : tensor<1xi64>, dilations = dense<{dilation}> : tensor<1xi64>}}"
    return function(op, *shapes, attributes=steps, **options)


def pad(source, low, high, result):
    return f"""func.func @f(%x: tensor<{source}xf32>) -> tensor<{result}xf32> {{
      %v = arith.constant 7.0 : f32
      %r = tensor.pad %x low{low} high{high} {{ ^bb0(%i: index, %j: index): tensor.yield %v : f32 }}
        : tensor<{source}xf32> to tensor<{result}xf32>
      return %r : tensor<{result}xf32>
    }}"""


def relayout(op, source, dest, layout):
    source, dest = f"tensor<{source}xf32>", f"tensor<{dest}xf32>"
    return f"""func.func @f(%x: {source}, %d: {dest}) -> {dest} {{
      %v = arith.constant 7.0 : f32
      %r = linalg.{op} %x {layout} into %d : {source} -> {dest}
      return %r : {dest}
    }}"""


MULTIPLY_ADD = "%p = arith.mulf %x0, %x1 : f32\n%y = arith.addf %x2, %p : f32"
LOOK_UP = """%i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %k = affine.apply affine_map<(j) -> (3 - j)>(%j)
    %y = tensor.extract %a0[%k, %i] : tensor<4x4xf32>"""
TILES = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 4]"
PAYLOADS = {
    "matmul": function("matmul", "4x3", "3x5", "4x5"),
    "matmul on memrefs": function("matmul", "4x3", "3x5", "4x5", kind="memref"),
    "i8 matmul": function("matmul", "4x3", "3x5", "4x5", element="i8", wide="i32"),
    "thin matmul": function("matmul", "1x1", "1x5", "1x5"),
    "batch_matmul": function("batch_matmul", "2x4x3", "2x3x5", "2x4x5"),
    "matvec": function("matvec", "4x3", "3", "4"),
    "vecmat": function("vecmat", "3", "3x4", "4"),
    "dot": function("dot", "5", "5", ""),
    "mmt4d": function("mmt4d", "2x2x3x2", "1x2x4x2", "2x1x3x4"),
    "transposed product": generic("ki,jk,ji", MULTIPLY_ADD, "3x4", "5x3", "5x4"),
    "interchanged product": generic("ij,jk,ik", MULTIPLY_ADD, "4x3", "3x5", "4x5"),
    "row dots": generic("ij,ij,i", MULTIPLY_ADD, "4x3", "4x3", "4"),
    "scaled rows": generic("ij,i,i", MULTIPLY_ADD, "4x3", "4", "4"),
    "outer product": generic("i,j,ij", MULTIPLY_ADD, "4", "3", "4x3"),
    "column maxima": generic("ij,j", "%y = arith.maximumf %x0, %x1 : f32", "4x3", "3"),
    "scalars": generic(",", "%y = arith.negf %x0 : f32", "", ""),
    "look-up": generic("ij,ij", LOOK_UP, "4x4", "4x4"),
    "conv_1d": function("conv_1d", "8", "3", "6"),
    "nwc": sliding("conv_1d_nwc_wcf", "2x9x3", "2x3x4", "2x5x4", dilation=3),
    "ncw": sliding("conv_1d_ncw_fcw", "1x3x8", "4x3x2", "1x4x3", stride=3),
    "i8 nwc": sliding("conv_1d_nwc_wcf", "1x4x3", "1x3x4", "1x4x4", element="i8", wide="i32"),
    "depthwise": sliding("depthwise_conv_1d_nwc_wc", "2x7x3", "3x3", "2x3x3", stride=2),
    "max pooling": sliding("pooling_nwc_max", "2x6x3", "2", "2x3x3", stride=2),
    "sum pooling": sliding("pooling_ncw_sum", "2x3x6", "3", "2x3x4"),
    "conv_2d": function("conv_2d", "5x5", "2x2", "4x4"),
    "pad at the end": pad("3x4", [0, 0], [1, 2], "4x6"),
    "pad all round": pad("3x4", [1, 2], [1, 2], "5x8"),
    "pack": relayout("pack", "7x5", "3x2x2x4", f"padding_value(%v : f32) {TILES}"),
    "unpack": relayout("unpack", "3x2x2x4", "7x5", TILES),
}
CHILDREN = "%g = transform.structured.vectorize_children_and_apply_patterns %f {} : (!op) -> !op\n"
ALL_CHILDREN = CHILDREN.format("{vectorize_padding, vectorize_nd_extract}")


def applying(*sets, to="%g"):
    body = " ".join(f"transform.apply_patterns.vector.{name}" for name in sets)
    return f"transform.apply_patterns to {to} {{ {body} }} : !op\n"


SCHEDULES = {
    "plain": CHILDREN.format(""),
    "outer products": ALL_CHILDREN + applying("lower_contraction"),
    "without unit dims": ALL_CHILDREN
    + applying("cast_away_vector_leading_one_dim", "drop_unit_dims_with_shape_cast", "rank_reducing_subview_patterns")
    + applying('lower_contraction lowering_strategy = "dot"', "lower_multi_reduction", "lower_gather", "sink_ops")
    + applying("transfer_to_scf", 'lower_transpose lowering_strategy = "shuffle_1d"', "lower_shape_cast"),
    "elementwise": CHILDREN.format("{fold_type_extensions_into_contract}")
    + applying("elementwise_to_vector", "drop_inner_most_unit_dims_from_xfer_ops"),
}


def arguments(module, dynamic=()):
    numbers, sizes = np.random.default_rng(0), iter(dynamic)
    types = definition_of(module["f"]).function_type.inputs
    shapes = [[next(sizes) if size == DYNAMIC else size for size in type.shape] for type in types]
    return [numbers.integers(1, 9, shape).astype(type.dtype) for shape, type in zip(shapes, types)]


def require_same_answer(module, scheduled, dynamic=()):
    before, after = arguments(module, dynamic), arguments(module, dynamic)
    np.testing.assert_equal([scheduled.f(*after), after], [module.f(*before), before])


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_vectorizing_a_function(schedule):
    texts = [scheduling(payload, SCHEDULES[schedule], f="func.func") for payload in PAYLOADS.values()]
    flags = ["--split-input-file", "--transform-interpreter", "--canonicalize", "--cse"]
    theirs = mlir_opt("\n// -----\n".join(texts), *flags).split("// -----")
    found, expected, printed = {}, {}, []
    for name, text, left in zip(PAYLOADS, texts, theirs, strict=True):
        module = mlirlab.parse(text)
        scheduled = module.apply("transform-interpreter,canonicalize,cse")
        require_same_answer(module, scheduled)
        found[name], expected[name] = structure(scheduled), structure(mlirlab.parse(left))
        printed.append(str(scheduled))
    assert found == expected
    mlir_opt("// -----\n".join(printed), "--split-input-file")


DIVIDE = "%y = arith.divsi %x0, %x1 : i32"
MASKED = [
    (function("matmul", "?x?", "?x?", "?x?"), "linalg.matmul", [4, 8, 4], [3, 2, 2, 5, 3, 5]),
    (PAYLOADS["transposed product"], "linalg.generic", [4, 8, 4], []),
    (PAYLOADS["matmul on memrefs"], "linalg.matmul", [8, 8, 3], []),
    (PAYLOADS["column maxima"], "linalg.generic", [8, 4], []),
    (PAYLOADS["dot"], "linalg.dot", [8], []),
    (PAYLOADS["look-up"], "linalg.generic", [8, 8], []),
    (generic("i,i,i", DIVIDE, "?", "?", "?", element="i32"), "linalg.generic", [8], [5, 5, 5]),
    (pad("?x4", [0, 0], [1, 2], "?x6"), "tensor.pad", [8, 8], [3]),
    (relayout("pack", "?x?", "?x?x2x4", f"padding_value(%v : f32) {TILES}"), "linalg.pack", [4, 4, 2, 4], [7, 5, 3, 2]),
    (relayout("unpack", "?x?x2x4", "?x?", TILES), "linalg.unpack", [4, 4, 2, 4], [3, 2, 7, 5]),
]


@pytest.mark.parametrize(
    ("payload", "op", "sizes", "dynamic", "options"),
    [(*case, "") for case in MASKED] + [(*MASKED[0], ", create_named_contraction")],
    ids=[case[1] for case in MASKED] + ["named contraction"],
)
def test_vectorizing_with_masks(payload, op, sizes, dynamic, options):
    step = f"transform.structured.vectorize %op vector_sizes {sizes} {{vectorize_nd_extract{options}}} : !op\n"
    step += applying("lower_masked_transfers", "transfer_permutation_patterns", "reduction_to_contract", to="%f")
    module = mlirlab.parse(scheduling(payload, step + applying("lower_contraction", to="%f"), op=op, f="func.func"))
    scheduled = module.apply("transform-interpreter")
    assert op not in scheduled.op_counts() and ("only right if" in str(scheduled.remarks)) == bool(dynamic)
    assert structure(scheduled) == structure(mlirlab.parse(mlir_opt(str(module), "--transform-interpreter")))
    require_same_answer(module, scheduled, dynamic)
    require_same_answer(module, scheduled.apply("one-shot-bufferize,lower-vectors"), dynamic)


@pytest.mark.parametrize(
    ("payload", "sizes", "reason"),
    [
        (function("matmul", "?x3", "3x5", "?x5"), "", "d0 is not static"),
        (PAYLOADS["matmul"], "vector_sizes [4, 4, 4]", "too small for loop d1"),
        (PAYLOADS["matmul"], "vector_sizes [4, 8]", "needs 3 vector sizes"),
        (PAYLOADS["matmul"], "vector_sizes [4, [8], 4]", "scalable"),
        (PAYLOADS["matmul"], "vector_sizes [4096, 4096, 4]", "too many"),
    ],
)
def test_a_step_that_cannot_vectorize_says_why(payload, sizes, reason):
    text = scheduling(payload, f"transform.structured.vectorize %op {sizes} : !op", op="linalg.matmul")
    with pytest.raises(mlirlab.MLIRError, match=reason):
        mlirlab.parse(text).apply("transform-interpreter")


def test_a_register_tile_stays_in_registers():
    steps = f"""
        %block, %outer:2 = transform.structured.tile_using_for %mm tile_sizes [0, 32, 4] : (!op) -> (!op, !op, !op)
        %tile, %inner:3 = transform.structured.tile_using_for %block tile_sizes [6, 16, 1]
          : (!op) -> (!op, !op, !op, !op)
        {CHILDREN.format("")}
        transform.apply_cse to %g : !op
        %loops = transform.structured.match ops{{["scf.for"]}} in %g : (!op) -> !op
        transform.apply_licm to %loops : !op
        transform.loop.hoist_loop_invariant_subsets %loops : !op
        {applying("lower_contraction", "lower_outerproduct")}"""
    module = mlirlab.parse(
        scheduling(function("matmul", "12x8", "8x64", "12x64"), steps, mm="linalg.matmul", f="func.func")
    )
    lowered = module.apply("transform-interpreter,canonicalize,one-shot-bufferize,lower-vectors")
    require_same_answer(module, lowered)
    assert not {"memref.alloca", "vector.shuffle", "vector.from_elements"} & lowered.op_counts().keys()
    innermost = [op for op in definition_of(lowered["f"]).walk() if isinstance(op, scf.For)][-1]
    assert [value.type for value in innermost.inits] == [VectorType((6, 16), f32)]
    kinds = [type(op) for op in innermost.body.walk()]
    assert (kinds.count(vector.FMA), kinds.count(vector.Load), kinds.count(vector.Store)) == (6, 7, 0)


def updating(kind, first, second, bounds="{in_bounds = [true]}"):
    """A loop that reverses and doubles four elements from `first` on, and adds four from `second` on."""
    whole, is_tensor = f"{kind}<10xf32>", kind == "tensor"
    loop = f"""scf.for %i = %c0 to %c3 step %c1 {f"iter_args(%t = %x) -> {whole}" * is_tensor} {{
        %v = vector.transfer_read %t[%first], %pad {bounds} : {whole}, vector<4xf32>
        %w = vector.transfer_read %t[%second], %pad {bounds} : {whole}, vector<4xf32>
        %turned = vector.shuffle %v, %v [3, 2, 1, 0] : vector<4xf32>, vector<4xf32>
        %new = vector.fma %turned, %twos, %w : vector<4xf32>
        {"%u = " * is_tensor}vector.transfer_write %new, %t[%first] {bounds} : vector<4xf32>, {whole}
        scf.yield {f"%u : {whole}" * is_tensor}
      }}"""
    constants = {"c0": 0, "c1": 1, "c3": 3, "first": first, "second": second}
    return f"""func.func @f({"%x" if is_tensor else "%t"}: {whole}) -> {whole} {{
      {" ".join(f"%{name} = arith.constant {number} : index" for name, number in constants.items())}
      %pad = arith.constant 1.0 : f32
      %twos = arith.constant dense<2.0> : vector<4xf32>
      {"%r = " * is_tensor}{loop}
      return {"%r" if is_tensor else "%t"} : {whole}
    }}"""


@pytest.mark.parametrize("kind", ["tensor", "memref"])
@pytest.mark.parametrize(("place", "is_hoisted"), [((0, 4), True), ((0, 3), False), ((8, 1, ""), True)])
def test_a_vector_is_carried_only_if_nothing_else_touches_it(kind, place, is_hoisted):
    steps = "transform.loop.hoist_loop_invariant_subsets %loop : !op\n"
    steps += "%g = transform.structured.hoist_redundant_vector_transfers %f : (!op) -> !op"
    module = mlirlab.parse(scheduling(updating(kind, *place), steps, loop="scf.for", f="func.func"))
    hoisted = module.apply("transform-interpreter")
    require_same_answer(module, hoisted)
    (write,) = (op for op in definition_of(hoisted["f"]).walk() if isinstance(op, vector.TransferWrite))
    assert isinstance(write.parent, scf.For) != is_hoisted


def test_a_transfer_is_split_into_a_fast_path_and_the_rest():
    for first in (2, 8):
        steps = applying("split_transfer_full_partial", "lower_transfer", "materialize_masks", "sink_mem_ops", to="%f")
        module = mlirlab.parse(scheduling(updating("memref", first, 1, ""), steps, f="func.func"))
        split = module.apply("transform-interpreter")
        assert split.op_counts()["vector.store"] == split.op_counts()["vector.maskedstore"] == 1
        require_same_answer(module, split)


def test_a_gather_from_a_slice_counts_through_the_slice():
    module = mlirlab.parse("""func.func @f(%t: tensor<4x4xf32>) -> vector<2xf32> {
      %c0 = arith.constant 0 : index
      %steps = arith.constant dense<[1, 3]> : vector<2xindex>
      %all = arith.constant dense<true> : vector<2xi1>
      %zeros = arith.constant dense<0.0> : vector<2xf32>
      %s = tensor.extract_slice %t[1, 1] [2, 2] [1, 1] : tensor<4x4xf32> to tensor<2x2xf32>
      %v = vector.gather %s[%c0, %c0] [%steps], %all, %zeros
        : tensor<2x2xf32>, vector<2xindex>, vector<2xi1>, vector<2xf32> into vector<2xf32>
      return %v : vector<2xf32>
    }""")
    assert module.apply("one-shot-bufferize").f(np.arange(16.0).reshape(4, 4)).tolist() == [6, 10]
