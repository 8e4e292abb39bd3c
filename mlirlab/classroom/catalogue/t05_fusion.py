"""Dynamic shapes and fusion."""

from collections.abc import Iterator

import numpy as np

from mlirlab.api.module import Module
from mlirlab.classroom import FindPipeline, FixIR, WriteFunction, at_most, exactly, sample
from mlirlab.classroom.catalogue.structure import GENERIC_DOES_THE_WORK, VIEWS, is_array, ops_of
from mlirlab.classroom.rules import is_named, none_of
from mlirlab.ir import ELEMENTWISE, Op, ShapedType


def _arithmetic_on_tensors(module: Module) -> Iterator[Op]:
    return (op for op in ops_of(module) if op.has(ELEMENTWISE) and any(map(is_array, op.results)))


def _makers_of_long_tensors(module: Module) -> Iterator[Op]:
    """Only a `?` can be as long as every `x`."""
    for op in ops_of(module):
        has_open_size = any(isinstance(made.type, ShapedType) and not made.type.is_static for made in op.results)
        if has_open_size and not is_named(op.name, VIEWS):
            yield op


def _finite_vectors(rng: np.random.Generator) -> Iterator[tuple[np.ndarray]]:
    for (x,) in sample("Nxf32", sizes=(1, 2, 3, 7, 33), calls=15)(rng):
        yield from [(x,), (x * 100,), (x - 500,), (x + 500,), (-np.abs(x) * 1e30,), (x * 1e30,)]
    yield (np.full(2, np.finfo(np.float32).min),)


EXERCISES = [
    FixIR(
        "outer-sizes",
        title="Sizes at run time",
        difficulty="easy",
        task="This should return the outer product `a[i] * b[j]`. It was only ever tried on vectors of equal length.",
        starter="""
            func.func @outer(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?x?xf32> {
              %c0 = arith.constant 0 : index
              %n = tensor.dim %a, %c0 : tensor<?xf32>
              %empty = tensor.empty(%n, %n) : tensor<?x?xf32>
              %y = linalg.generic {
                  indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
                  iterator_types = ["parallel", "parallel"]}
                  ins(%a, %b : tensor<?xf32>, tensor<?xf32>) outs(%empty : tensor<?x?xf32>) {
              ^bb0(%p: f32, %q: f32, %out: f32):
                %product = arith.mulf %p, %q : f32
                linalg.yield %product : f32
              } -> tensor<?x?xf32>
              return %y : tensor<?x?xf32>
            }""",
        reference=np.outer,
        inputs=sample("Mxf32", "Nxf32"),
        hints=[
            "Two `?` in a type need not be the same number. The verifier cannot check them; only a run can.",
            "`tensor.empty` takes one size for each `?`, in order. Ask `%b` for its own.",
        ],
    ),
    FindPipeline(
        "fuse-softplus",
        title="Five ops, one loop",
        difficulty="easy",
        task="Each op here would make a pass over memory. Find a pipeline that leaves a single `linalg.generic` "
        "in place of all five.",
        source="""
            func.func @mish(%x: tensor<?xf32>, %gain: tensor<?xf32>) -> tensor<?xf32> {
              %exp = math.exp %x : tensor<?xf32>
              %softplus = math.log1p %exp : tensor<?xf32>
              %tanh = math.tanh %softplus : tensor<?xf32>
              %mish = arith.mulf %x, %tanh : tensor<?xf32>
              %y = arith.mulf %mish, %gain : tensor<?xf32>
              return %y : tensor<?xf32>
            }""",
        starter="linalg-fuse-elementwise-ops",
        rules=[exactly(1, "linalg.generic"), none_of("No arithmetic on whole tensors", _arithmetic_on_tensors)],
        hints=[
            "Fusion works on linalg ops, and there are none yet.",
            "`convert-elementwise-to-linalg` makes a generic of each op. Does it go before the fusion, or after?",
        ],
    ),
    WriteFunction(
        "fuse-by-hand",
        title="Be the fusion pass",
        difficulty="medium",
        task="Merge the two generics into one, so that the tensor `%squares` is never stored. Mind the maps.",
        starter="""
            #same = affine_map<(i, j) -> (i, j)>
            #swapped = affine_map<(i, j) -> (j, i)>
            func.func @subtract_squares(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
              %squares = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}
                  ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) {
              ^bb0(%a: f32, %out: f32):
                %square = arith.mulf %a, %a : f32
                linalg.yield %square : f32
              } -> tensor<?x?xf32>
              %y = linalg.generic {indexing_maps = [#same, #swapped, #same], iterator_types = ["parallel", "parallel"]}
                  ins(%x, %squares : tensor<?x?xf32>, tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) {
              ^bb0(%a: f32, %square: f32, %out: f32):
                %difference = arith.subf %a, %square : f32
                linalg.yield %difference : f32
              } -> tensor<?x?xf32>
              return %y : tensor<?x?xf32>
            }""",
        reference=lambda x: x - (x * x).T,
        inputs=sample("NxNxf32"),
        rules=[exactly(1, "linalg.generic"), GENERIC_DOES_THE_WORK],
        hints=[
            "Keep the consumer. Where it read the producer's result, let it read the producer's input.",
            "`%x` then occurs twice among the `ins`, with a different map each time. Square the right one in the body.",
        ],
    ),
    WriteFunction(
        "log-sum-exp",
        title="Where fusion must stop",
        difficulty="hard",
        task="Return `log(sum(exp(x)))` of a vector that is finite and not empty. Elements may be of any size, "
        "and `exp` overflows at 89, so compute `m + log(sum(exp(x - m)))` with `m` the maximum. Use at most two "
        "`linalg.generic`, and store no tensor as long as `x`.",
        starter="""
            #each = affine_map<(i) -> (i)>
            #all = affine_map<(i) -> ()>
            func.func @log_sum_exp(%x: tensor<?xf32>) -> f32 {
              %zero = arith.constant dense<0.0> : tensor<f32>
              %total = linalg.generic {indexing_maps = [#each, #all], iterator_types = ["reduction"]}
                  ins(%x : tensor<?xf32>) outs(%zero : tensor<f32>) {
              ^bb0(%a: f32, %sum: f32):
                %exp = math.exp %a : f32
                %next = arith.addf %sum, %exp : f32
                linalg.yield %next : f32
              } -> tensor<f32>
              %scalar = tensor.extract %total[] : tensor<f32>
              %y = math.log %scalar : f32
              return %y : f32
            }""",
        reference=lambda x: np.logaddexp.reduce(x.astype(float)),
        inputs=_finite_vectors,
        rules=[at_most(2, "linalg.generic"), none_of("Stores no tensor as long as `x`", _makers_of_long_tensors)],
        hints=[
            "The sum needs the finished maximum, so the two reductions cannot share a loop. The rest fuses into them.",
            "A generic's body may use a scalar from outside, such as the maximum after `tensor.extract`.",
            "Start the maximum from minus infinity, `dense<0xFF800000>`: all elements may be very negative.",
        ],
    ),
]
