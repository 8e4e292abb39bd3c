"""What becomes a kernel."""

from collections.abc import Iterator

from mlirlab.api.module import Module
from mlirlab.classroom import FindPipeline, Rule, WriteFunction, at_most, no, only, uses
from mlirlab.classroom.catalogue.structure import work_outside
from mlirlab.classroom.rules import none_of
from mlirlab.ir import Op


def _dispatches(module: Module) -> int:
    return module.apply("to-dispatch").op_counts()["flow.dispatch.workgroups"]


def _work_on_the_host(module: Module) -> Iterator[Op]:
    return work_outside(module.apply("to-dispatch"), "flow.dispatch.workgroups")


_ONE_DISPATCH = Rule(
    "`to-dispatch` makes one dispatch of it", lambda m: _dispatches(m) == 1, lambda m: f"it makes {_dispatches(m)}"
)

EXERCISES = [
    FindPipeline(
        "two-layers",
        title="Two layers, two kernels",
        difficulty="easy",
        task="Find a pipeline that lowers this to linalg and makes at most two dispatches of it, each outlined into "
        "a `flow.executable` of its own.",
        source="""
            func.func @mlp(%x: tensor<2x4xf32>, %w1: tensor<4x8xf32>, %w2: tensor<8x3xf32>) -> tensor<2x3xf32> {
              %a = stablehlo.dot_general %x, %w1, contracting_dims = [1] x [0]
                  : (tensor<2x4xf32>, tensor<4x8xf32>) -> tensor<2x8xf32>
              %hidden = stablehlo.tanh %a : tensor<2x8xf32>
              %b = stablehlo.dot_general %hidden, %w2, contracting_dims = [1] x [0]
                  : (tensor<2x8xf32>, tensor<8x3xf32>) -> tensor<2x3xf32>
              %y = stablehlo.logistic %b : tensor<2x3xf32>
              return %y : tensor<2x3xf32>
            }""",
        starter="form-dispatch-regions",
        rules=[
            no("stablehlo.*"),
            at_most(2, "flow.dispatch", "flow.dispatch.workgroups"),
            uses("flow.executable"),
            none_of("All the work is in outlined dispatches", lambda module: work_outside(module, "flow.dispatch")),
        ],
        hints=[
            "Only a linalg op says which loops it has, so only linalg ops can share a dispatch. Lower first.",
            "`outline-dispatch-regions` moves each region into an executable. There must be regions by then.",
        ],
    ),
    WriteFunction(
        "scale-after",
        title="Move the scale, save a kernel",
        difficulty="medium",
        task="This scales each row of `x` and then multiplies by `w`, which takes two dispatches. Rewrite it, still in "
        "StableHLO, so that it computes the same in one. Add `--passes to-dispatch` to the first line to see them.",
        starter="""
            func.func @scaled(%x: tensor<4x6xf32>, %scale: tensor<4xf32>, %w: tensor<6x5xf32>) -> tensor<4x5xf32> {
              %wide = stablehlo.broadcast_in_dim %scale, dims = [0] : (tensor<4xf32>) -> tensor<4x6xf32>
              %rows = stablehlo.multiply %x, %wide : tensor<4x6xf32>
              %y = stablehlo.dot_general %rows, %w, contracting_dims = [1] x [0]
                  : (tensor<4x6xf32>, tensor<6x5xf32>) -> tensor<4x5xf32>
              return %y : tensor<4x5xf32>
            }""",
        reference=lambda x, scale, w: (x * scale[:, None]) @ w,
        rules=[_ONE_DISPATCH, only("stablehlo.*")],
        hints=[
            "A matmul reads each input element many times, so a producer would be recomputed. A consumer is not.",
            "`scale[i]` does not depend on the index that is summed over, so it can move out of the sum.",
        ],
    ),
    WriteFunction(
        "one-pass-range",
        title="Two reductions, one kernel",
        difficulty="hard",
        task="This returns the least and the greatest element of each row. Each reduction is the root of its own "
        "dispatch, so `x` is read twice. Rewrite it so that one dispatch does all the work.",
        starter="""
            #each = affine_map<(i, j) -> (i, j)>
            #row = affine_map<(i, j) -> (i)>
            func.func @row_range(%x: tensor<3x5xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
              %top = arith.constant dense<0x7F800000> : tensor<3xf32>
              %bottom = arith.constant dense<0xFF800000> : tensor<3xf32>
              %low = linalg.generic {indexing_maps = [#each, #row], iterator_types = ["parallel", "reduction"]}
                  ins(%x : tensor<3x5xf32>) outs(%top : tensor<3xf32>) {
              ^bb0(%a: f32, %least: f32):
                %min = arith.minimumf %a, %least : f32
                linalg.yield %min : f32
              } -> tensor<3xf32>
              %high = linalg.generic {indexing_maps = [#each, #row], iterator_types = ["parallel", "reduction"]}
                  ins(%x : tensor<3x5xf32>) outs(%bottom : tensor<3xf32>) {
              ^bb0(%a: f32, %greatest: f32):
                %max = arith.maximumf %a, %greatest : f32
                linalg.yield %max : f32
              } -> tensor<3xf32>
              return %low, %high : tensor<3xf32>, tensor<3xf32>
            }""",
        reference=lambda x: (x.min(axis=1), x.max(axis=1)),
        extremes=True,
        wide=True,
        rules=[_ONE_DISPATCH, none_of("No work is left outside it", _work_on_the_host)],
        hints=[
            "A `linalg.generic` may have several `outs`, each with a map, a block argument and a yielded value.",
            "Name its results `%low, %high = linalg.generic ...`, and end it with `-> (tensor<3xf32>, tensor<3xf32>)`.",
        ],
    ),
]
