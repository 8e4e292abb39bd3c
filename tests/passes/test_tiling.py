"""Tiling, peeling, unrolling, vectorizing and distributing: the shape of what they make, and its answers."""

import re

import numpy as np
import pytest
from oracles import mlir_opt, runner_results

import mlirlab
from mlirlab.dialects import linalg
from mlirlab.passes.tile.legality import plan_tiling

STATIC = "scf-for-loop-peeling,canonicalize"
RNG = np.random.default_rng(0)


def floats(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


def generic(maps, ins, outs, body, name="%r"):
    """`maps` is like "ij: i,j; i", and `ins` and `outs` map names to types. The body calls elements %e0, %e1..."""
    loops, _, results = maps.partition(":")
    listed = ", ".join(f"affine_map<({', '.join(loops)}) -> ({part})>" for part in results.split(";"))
    kinds = ", ".join('"parallel"' if loop in results.split(";")[-1] else '"reduction"' for loop in loops)
    types = [*ins.values(), *outs.values()]
    arguments = ", ".join(f"%e{k}: {re.search(r'[fi][0-9]+', type)[0]}" for k, type in enumerate(types))
    operands = [f"{', '.join(group)} : {', '.join(group.values())}" for group in (ins, outs)]
    returned = f"-> ({', '.join(outs.values())})" if "tensor" in types[-1] else ""
    start = f"{name} = linalg.generic" if returned else "linalg.generic"
    return f"""{start} {{indexing_maps = [{listed}], iterator_types = [{kinds}]}}
        ins({operands[0]}) outs({operands[1]}) {{
      ^bb0({arguments}):
        {body}
      }} {returned}"""


def one_op(maps, ins, outs, body):
    arguments = ", ".join(f"{name}: {type}" for name, type in (ins | outs).items())
    results = ", ".join(f"%r#{k}" for k in range(len(outs)))
    types = ", ".join(outs.values())
    op = generic(maps, ins, outs, body, f"%r:{len(outs)}")
    return f"func.func @f({arguments}) -> ({types}) {{\n{op}\n return {results} : {types}\n}}"


def dense(m="7", k="5", n="9"):
    a, b, c = f"tensor<{m}x{k}xf32>", f"tensor<{k}x{n}xf32>", f"tensor<{m}x{n}xf32>"
    relu = "%s = arith.addf %e0, %e1 : f32\n %y = arith.maximumf %s, %zero : f32\n linalg.yield %y : f32"
    return f"""func.func @f(%a: {a}, %b: {b}, %bias: tensor<{n}xf32>, %out: {c}) -> {c} {{
      %zero = arith.constant 0.0 : f32
      %z = linalg.fill ins(%zero : f32) outs(%out : {c}) -> {c}
      %p = linalg.matmul ins(%a, %b : {a}, {b}) outs(%z : {c}) -> {c}
      {generic("ij: i,j; j; i,j", {"%p": c, "%bias": f"tensor<{n}xf32>"}, {"%out": c}, relu)}
      return %r : {c}
    }}"""


ADD = "%s = arith.addf %e1, %e0 : f32\n linalg.yield %s : f32"
CONVOLUTION = """func.func @f(%x: tensor<1x11x9x2xf32>, %w: tensor<3x2x2x3xf32>, %o: tensor<1x5x7x3xf32>)
    -> tensor<1x5x7x3xf32> {
  %e = linalg.exp ins(%x : tensor<1x11x9x2xf32>) outs(%x : tensor<1x11x9x2xf32>) -> tensor<1x11x9x2xf32>
  %r = linalg.conv_2d_nhwc_hwcf {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}
      ins(%e, %w : tensor<1x11x9x2xf32>, tensor<3x2x2x3xf32>) outs(%o : tensor<1x5x7x3xf32>) -> tensor<1x5x7x3xf32>
  return %r : tensor<1x5x7x3xf32>
}"""
ARGMAX = """%j = linalg.index 1 : index
    %at = arith.index_cast %j : index to i32
    %wins = arith.cmpf ogt, %e0, %e1 : f32
    %most = arith.select %wins, %e0, %e1 : f32
    %where = arith.select %wins, %at, %e2 : i32
    linalg.yield %most, %where : f32, i32"""
POSITIONS = """%i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %d = arith.subi %i, %j : index
    %n = arith.index_cast %d : index to i32
    %f = arith.sitofp %n : i32 to f32
    %y = arith.mulf %f, %e0 : f32
    linalg.yield %y : f32"""
BUFFERS = """func.func @f(%a: memref<7x5xf32>, %b: memref<5x9xf32>, %c: memref<7x9xf32>) -> memref<7x9xf32> {
  linalg.matmul ins(%a, %b : memref<7x5xf32>, memref<5x9xf32>) outs(%c : memref<7x9xf32>)
  return %c : memref<7x9xf32>
}"""
SOFTMAX = """func.func @f(%x: tensor<5x7xf32>) -> tensor<5x7xf32> {
  %r = linalg.softmax dimension(1) ins(%x : tensor<5x7xf32>) outs(%x : tensor<5x7xf32>) -> tensor<5x7xf32>
  return %r : tensor<5x7xf32>
}"""
X = {"%x": "tensor<5x7xf32>"}
DENSE_ARGUMENTS = [floats(7, 5), floats(5, 9), floats(9), floats(7, 9)]
TOTAL = one_op("ij: i,j; ", X, {"%o": "tensor<f32>"}, ADD)
REVERSED = one_op("ij: i,6-j; i,j", X, {"%o": "tensor<5x7xf32>"}, ADD)
PROGRAMS = {
    "dense": (dense(), DENSE_ARGUMENTS),
    "dynamic": (dense("?", "?", "?"), DENSE_ARGUMENTS),
    "convolution": (CONVOLUTION, [floats(1, 11, 9, 2), floats(3, 2, 2, 3), floats(1, 5, 7, 3)]),
    "argmax": (
        one_op("ij: i,j; i; i", X, {"%m": "tensor<5xf32>", "%w": "tensor<5xi32>"}, ARGMAX),
        [floats(5, 7).round(), np.full(5, -9, np.float32), np.zeros(5, np.int32)],
    ),
    "positions": (one_op("ij: i,j; j,i", X, {"%o": "tensor<7x5xf32>"}, POSITIONS), [floats(5, 7), floats(7, 5)]),
    "total": (TOTAL, [floats(5, 7), floats()]),
    "reversed": (REVERSED, [floats(5, 7), floats(5, 7)]),
    "buffers": (BUFFERS, [floats(7, 5), floats(5, 9), floats(7, 9)]),
    "softmax": (SOFTMAX, [floats(5, 7)]),
}
PIPELINES = [
    "tile{sizes=2,3,4,2,2,1 order=2,0}",
    "tile{sizes=4,4,2 forall=true fuse=true},canonicalize",
    f"tile{{sizes=4,6 fuse=true}},tile{{sizes=3,2,2,0,1,1}},{STATIC},vectorize,canonicalize",
    "tile{sizes=1,2,1},loop-unroll{factor=3},vectorize",
]


def answers(module, arguments):
    results = module.f(*map(np.copy, arguments))
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_answer_stays_and_mlir_runner_gets_it_too(name, pipeline):
    text, arguments = PROGRAMS[name]
    original = mlirlab.parse(text)
    changed = original.apply(pipeline)
    assert changed.op_counts() != original.op_counts()
    for found in (answers(changed, arguments), runner_results(changed, "f", *arguments)):
        for part, expected in zip(found, answers(original, arguments), strict=True):
            np.testing.assert_allclose(part, expected, rtol=1e-4, atol=1e-5)


def structured_ops(module):
    return [op for op in module._root.walk() if isinstance(op, linalg.Structured)]


def depth(op):
    return sum(outer.name == "scf.for" for outer in op.ancestors())


def test_fusion_makes_one_nest_and_op_picks_what_is_tiled():
    fused = mlirlab.parse(dense()).apply("tile{sizes=2,3 fuse=true}")
    assert fused.op_counts()["scf.for"] == 2
    assert list(map(depth, structured_ops(fused))) == [2, 2, 2]
    picked = mlirlab.parse(dense()).apply("tile{sizes=2,0,4,8 op=linalg.matmul},tile{sizes=0,3 op=matmul}")
    assert list(map(depth, structured_ops(picked))) == [0, 3, 0]


def test_a_fused_fill_stays_outside_the_reduction():
    fused = mlirlab.parse(dense()).apply("tile{sizes=2,3,4 fuse=true op=matmul}")
    assert list(map(depth, structured_ops(fused))) == [2, 3, 0]


@pytest.mark.parametrize(
    "text, sizes, order, legal",
    [
        (TOTAL, (2, 3), (), {0: 2}),
        (TOTAL, (1, 3), (), {0: 1, 1: 3}),
        (TOTAL, (1, 3), (1, 0), {0: 1}),
        (TOTAL.replace("addf", "maximumf"), (2, 3), (1, 0), {1: 3, 0: 2}),
        (REVERSED, (2, 3), (), {0: 2}),
    ],
)
def test_a_loop_that_cannot_be_tiled_stays_with_a_remark(text, sizes, order, legal):
    plan = plan_tiling(structured_ops(mlirlab.parse(text))[0], sizes, order)
    assert list(plan.sizes.items()) == list(legal.items())
    assert len(plan.remarks) == len(sizes) - len(legal)


def test_a_transpose_in_place_keeps_its_order():
    op = generic("ij: j,i; i,j", {"%view": "memref<?x?xf32>"}, {"%m": "memref<4x4xf32>"}, ADD)
    module = mlirlab.parse(f"""func.func @f(%m: memref<4x4xf32>) -> memref<4x4xf32> {{
        %view = memref.cast %m : memref<4x4xf32> to memref<?x?xf32>
        {op}
        return %m : memref<4x4xf32>
    }}""")
    data = [floats(4, 4)]
    np.testing.assert_array_equal(answers(module.apply("tile{sizes=2,2},vectorize"), data), answers(module, data))


def test_peeled_tiles_are_static_and_become_a_contraction():
    module = mlirlab.parse(dense("?", "?", "?")).apply(f"tile{{sizes=2,3,4 op=matmul}},{STATIC},vectorize")
    assert "vector<2x4xf32>, vector<4x3xf32> into vector<2x3xf32>" in str(module)


HISTORY = """func.func @f(%lower: index, %upper: index) -> index {
  %c0 = arith.constant 0 : index
  %step = arith.constant 3 : index
  %r = scf.for %i = %lower to %upper step %step iter_args(%hash = %c0) -> index {
    %size = affine.min affine_map<(i)[n] -> (3, n - i)>(%i)[%upper]
    %next = affine.apply affine_map<(h, i, size) -> (h * 31 + i * 4 + size)>(%hash, %i, %size)
    scf.yield %next : index
  }
  return %r : index
}"""


@pytest.mark.parametrize("pipeline", ["scf-for-loop-peeling", "loop-unroll{factor=3}"])
def test_split_loops_run_the_same_iterations(pipeline):
    module = mlirlab.parse(HISTORY)
    changed = module.apply(pipeline)
    assert changed.op_counts()["scf.for"] == 2
    mlir_opt(str(changed))
    for upper in range(-6, 22):
        assert changed.f(-2, upper) == module.f(-2, upper)
        bounds = f"() -> index {{\n%lower = arith.constant -2 : index\n%upper = arith.constant {upper} : index"
        constant = mlirlab.parse(HISTORY.replace("(%lower: index, %upper: index) -> index {", bounds))
        assert constant.apply(pipeline).f() == module.f(-2, upper)


def kernel(body):
    """A dispatch from a matrix %x, and a vector %y that it may update, to a vector %r."""
    source, target = "!flow.dispatch.tensor<readonly:tensor<?x?xf32>>", "!flow.dispatch.tensor<readwrite:tensor<?xf32>>"
    return f"""func.func @f(%matrix: tensor<?x?xf32>, %start: tensor<?xf32>) -> tensor<?xf32> {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %rows = tensor.dim %matrix, %c0 : tensor<?x?xf32>
      %columns = tensor.dim %matrix, %c1 : tensor<?x?xf32>
      %result = flow.dispatch.workgroups(%matrix, %start, %rows, %columns)
          : (tensor<?x?xf32>{{%rows, %columns}}, tensor<?xf32>{{%rows}}, index, index) -> %start{{%rows}} =
          (%in: {source}, %out: {target}, %m: index, %n: index) {{
        %x = flow.dispatch.tensor.load %in, offsets = [0, 0], sizes = [%m, %n], strides = [1, 1]
            : {source}{{%m, %n}} -> tensor<?x?xf32>
        %y = flow.dispatch.tensor.load %out, offsets = [0], sizes = [%m], strides = [1]
            : {target}{{%m}} -> tensor<?xf32>
        {body}
        flow.dispatch.tensor.store %r, %out, offsets = [0], sizes = [%m], strides = [1]
            : tensor<?xf32> -> {target}{{%m}}
        flow.return
      }}
      return %result : tensor<?xf32>
    }}"""


MATRIX, COLUMN = "tensor<?x?xf32>", "tensor<?xf32>"
DIVIDE = "%q = arith.divf %e0, %count : f32\n linalg.yield %q : f32"
ROW_MEAN = f"""func.func @f(%x: {MATRIX}) -> {COLUMN} {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %m = tensor.dim %x, %c0 : {MATRIX}
    %n = tensor.dim %x, %c1 : {MATRIX}
    %zero = arith.constant 0.0 : f32
    %whole = arith.index_cast %n : index to i64
    %count = arith.sitofp %whole : i64 to f32
    %empty = tensor.empty(%m) : {COLUMN}
    %zeros = linalg.fill ins(%zero : f32) outs(%empty : {COLUMN}) -> {COLUMN}
    {generic("ij: i,j; i", {"%x": MATRIX}, {"%zeros": COLUMN}, ADD, "%sums")}
    {generic("i: i; i", {"%sums": COLUMN}, {"%empty": COLUMN}, DIVIDE)}
    return %r : {COLUMN}
}}"""


def with_count(module, count):
    text = re.sub(
        r"flow\.return %\w+, %\w+, %\w+", "%n = arith.constant {} : index flow.return %n, %n, %n", str(module)
    )
    return mlirlab.parse(text.replace("{} : index", f"{count} : index"))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_an_update_in_place_is_right_for_any_workgroup_count(count):
    module = mlirlab.parse(kernel(generic("ij: i,j; i", {"%x": MATRIX}, {"%y": COLUMN}, ADD)))
    distributed = with_count(module.apply("distribute-workgroups{sizes=4,4}"), count)
    assert "flow.dispatch.workgroup.count" in distributed.op_counts()
    x, y = floats(11, 6), floats(11)
    np.testing.assert_array_equal(distributed.f(x, y), module.f(x, y))


@pytest.mark.parametrize("grid", [(1,), (3, 2)])
def test_a_hal_kernel_is_right_for_any_grid(grid):
    binding, window = "!flow.dispatch.tensor<readwrite:tensor<9xf32>>", "offsets = [0], sizes = [9], strides = [1]"
    module = mlirlab.parse(f"""func.func @f() {{
      %b = hal.interface.binding.subspan set(0) binding(0) type(storage_buffer) : {binding}
      %x = flow.dispatch.tensor.load %b, {window} : {binding} -> tensor<9xf32>
      {generic("i: i; i", {"%x": "tensor<9xf32>"}, {"%x ": "tensor<9xf32>"}, ADD)}
      flow.dispatch.tensor.store %r, %b, {window} : tensor<9xf32> -> {binding}
      return
    }}""").apply("distribute-workgroups{sizes=2}")
    data = np.arange(9, dtype=np.float32)
    module.run("f", data, grid=grid)
    np.testing.assert_array_equal(data, 2 * np.arange(9))


def test_a_kernel_that_would_race_is_left():
    module = mlirlab.parse(kernel(generic("ij: j; i", {"%y": COLUMN}, {"%y ": COLUMN}, ADD)))
    assert str(module.apply("distribute-workgroups{sizes=4}")) == str(module.apply("distribute-workgroups{sizes=0}"))


def test_a_row_mean_becomes_a_kernel_like_irees():
    steps = (
        f"distribute-workgroups{{sizes=32}},tile{{sizes=4 fuse=true}},tile{{sizes=0,1}},{STATIC},vectorize,canonicalize"
    )
    module = mlirlab.parse(ROW_MEAN).apply(f"form-dispatch-regions,{steps}")
    (workgroups,) = [op for op in module._root.walk() if op.name == "scf.for" and not depth(op)]
    assert workgroups.lower.owner.inputs[0].owner.name == "flow.dispatch.workgroup.id"
    assert workgroups.step.owner.inputs[0].owner.name == "flow.dispatch.workgroup.count"
    main, remainder = (op for op in workgroups.body.entry if op.name == "scf.for")
    (reduction,) = (op for op in main.body.entry if op.name == "scf.for")
    assert str(reduction.result.type) == "vector<4xf32>"
    assert [op.name for op in reduction.body.entry] == [
        "vector.transfer_read",
        "vector.shape_cast",
        "arith.addf",
        "scf.yield",
    ]
    assert not any(op.name.startswith("linalg.") for op in main.walk())
    assert "linalg.generic" in {op.name for op in remainder.walk()}
    x = floats(71, 9)
    for count in (1, 3):
        np.testing.assert_allclose(with_count(module, count).f(x), x.mean(axis=1), atol=1e-6)
