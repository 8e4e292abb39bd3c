"""Programs of a few hundred lines on which a compiler goes wrong, and passes with a fault planted in them."""

import numpy_models

import mlirlab
from mlirlab.extend import Builder, arith, compiler_pass, replace, scf, stablehlo
from mlirlab.rewrite.constants import integer_of


def gpt(layers=3):
    return mlirlab.from_numpy(numpy_models.gpt, *numpy_models.gpt_example(layers))


def _stencil(k, source, target, n):
    return f"""
    affine.for %i = 1 to {n - 1} {{
      affine.for %j = 1 to {n - 1} {{
        %north = affine.load {source}[%i - 1, %j] : memref<{n}x{n}xf32>
        %south = affine.load {source}[%i + 1, %j] : memref<{n}x{n}xf32>
        %west = affine.load {source}[%i, %j - 1] : memref<{n}x{n}xf32>
        %east = affine.load {source}[%i, %j + 1] : memref<{n}x{n}xf32>
        %rows = arith.addf %north, %south : f32
        %columns = arith.subf %west, %east : f32
        %sum = arith.addf %rows, %columns : f32
        %mean = arith.mulf %sum, %quarter : f32
        affine.store %mean, {target}[%i, %j] : memref<{n}x{n}xf32>
      }}
    }}
    scf.for %i = %c0 to %size step %c1 {{
      %total = scf.for %j = %c0 to %size step %c1 iter_args(%so_far = %zero) -> f32 {{
        %entry = memref.load {target}[%i, %j] : memref<{n}x{n}xf32>
        %is_positive = arith.cmpf ogt, %entry, %zero : f32
        %next = scf.if %is_positive -> f32 {{
          %more = arith.addf %so_far, %entry : f32
          scf.yield %more : f32
        }} else {{
          scf.yield %so_far : f32
        }}
        scf.yield %next : f32
      }}
      %scaled = func.call @scale(%total) : (f32) -> f32
      memref.store %scaled, %sums[%c{k % 2}, %i] : memref<2x{n}xf32>
    }}"""


def solver(sweeps=10, n=24):
    """mlir-opt 22's affine-loop-fusion fuses the two loops around the call of @pin, which writes through a cast."""
    grids = ["%grid", "%other"]
    steps = [_stencil(k, grids[k % 2], grids[1 - k % 2], n) for k in range(sweeps)]
    steps.insert(
        sweeps // 2,
        f"""
    %any = memref.cast %edge : memref<{n}xf32> to memref<?xf32>
    affine.for %i = 0 to {n} {{
      %v = affine.load %heat[%i] : memref<{n}xf32>
      %w = arith.mulf %v, %quarter : f32
      affine.store %w, %edge[%i] : memref<{n}xf32>
    }}
    func.call @pin(%any) : (memref<?xf32>) -> ()
    affine.for %i = 0 to {n} {{
      %v = affine.load %edge[%i] : memref<{n}xf32>
      %w = arith.addf %v, %quarter : f32
      affine.store %w, %flux[%i] : memref<{n}xf32>
    }}""",
    )
    row = f"memref<{n}xf32>"
    return f"""
  func.func private @pin(%m: memref<?xf32>) {{
    %zero = arith.constant 0.0 : f32
    affine.store %zero, %m[1] : memref<?xf32>
    return
  }}
  func.func private @scale(%x: f32) -> f32 {{
    %half = arith.constant 0.5 : f32
    %y = arith.mulf %x, %half : f32
    return %y : f32
  }}
  func.func @solve(%grid: memref<{n}x{n}xf32>, %other: memref<{n}x{n}xf32>, %sums: memref<2x{n}xf32>,
                   %heat: {row}, %edge: {row}, %flux: {row}) {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %size = arith.constant {n} : index
    %zero = arith.constant 0.0 : f32
    %quarter = arith.constant 0.25 : f32{"".join(steps)}
    return
  }}
"""


def upscaler(layers=40):
    """mlir-opt 22 lowers the resize in its middle so that it extrapolates."""
    small, large = "tensor<1x12x12x3xi32>", "tensor<1x24x24x3xi32>"

    def layer(k, type):
        return f"""
    %bias{k} = "tosa.const"() <{{values = dense<{k % 7 + 1}> : tensor<1x1x1x1xi32>}}> : () -> tensor<1x1x1x1xi32>
    %sum{k} = tosa.add %x{k}, %bias{k} : ({type}, tensor<1x1x1x1xi32>) -> {type}
    %flip{k} = tosa.reverse %sum{k} {{axis = {1 + k % 2} : i32}} : ({type}) -> {type}
    %top{k} = tosa.maximum %flip{k}, %x{k} : ({type}, {type}) -> {type}
    %x{k + 1} = tosa.sub %top{k}, %bias{k} : ({type}, tensor<1x1x1x1xi32>) -> {type}"""

    half = layers // 2
    return f"""
  func.func @main(%x0: {small}) -> {large} {{{"".join(layer(k, small) for k in range(half))}
    %bytes = tosa.cast %x{half} : ({small}) -> tensor<1x12x12x3xi8>
    %scale = tosa.const_shape {{values = dense<[4, 2, 4, 2]> : tensor<4xindex>}} : () -> !tosa.shape<4>
    %offset = tosa.const_shape {{values = dense<-1> : tensor<2xindex>}} : () -> !tosa.shape<2>
    %border = tosa.const_shape {{values = dense<1> : tensor<2xindex>}} : () -> !tosa.shape<2>
    %x{half + 1} = tosa.resize %bytes, %scale, %offset, %border {{mode = BILINEAR}}
      : (tensor<1x12x12x3xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> {large}
    {"".join(layer(k, large) for k in range(half + 1, layers))}
    return %x{layers} : {large}
  }}
"""


PRECISE_SUM = """
  func.func @precise(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
    %product = stablehlo.multiply %x, %y : tensor<4xf32>
    %wide = stablehlo.convert %product : (tensor<4xf32>) -> tensor<4xf64>
    %huge = stablehlo.constant dense<1.0e9> : tensor<4xf64>
    %sum = stablehlo.add %wide, %huge : tensor<4xf64>
    %again = stablehlo.subtract %sum, %huge : tensor<4xf64>
    %narrow = stablehlo.convert %again : (tensor<4xf64>) -> tensor<4xf32>
    return %narrow : tensor<4xf32>
  }
"""
"""IREE computes f64 in f32 unless it is told not to."""


def _each(module, cls):
    return [op for op in module.walk() if isinstance(op, cls)]


def slice_from_the_start(module, journal):
    """Forgets where a slice starts."""
    for op in _each(module, stablehlo.Slice):
        op.update(start_indices=[0] * len(op.start_indices), limit_indices=op.result.type.shape)


def merge_transposes_backwards(module, journal):
    """Takes a reshape and a transpose for one reshape: it needs two ops, and sizes that are a product."""
    for op in _each(module, stablehlo.Transpose):
        if isinstance(op.operands[0].owner, stablehlo.Reshape):
            replace(op, [Builder.before(op)(stablehlo.Reshape, op.operands[0], type=op.result.type)])


def drop_the_last_tile(module, journal):
    """A loop whose step does not divide its range stops one tile early."""
    for op in _each(module, scf.For):
        (bounds,) = op.bounds()
        lower, upper, step = (integer_of(limit) for limit in bounds[1:])
        if None not in (lower, upper, step) and upper > step and (upper - lower) % step:
            op.set_operand(1, arith.constant(Builder.before(op), upper - (upper - lower) % step))


def swap_a_subtraction(module, journal):
    for op in _each(module, arith.SubF):
        op.update(lhs=op.rhs, rhs=op.lhs)


def overflow_on_batches(module, journal):
    """Crashes on a batched product; and with another error if there is no product at all."""
    products = _each(module, stablehlo.DotGeneral)
    products[0]
    for op in products:
        1 // (3 - op.result.type.rank)


FAULTS = [slice_from_the_start, merge_transposes_backwards, drop_the_last_tile, swap_a_subtraction, overflow_on_batches]


def plant_faults():
    for fault in FAULTS:
        compiler_pass(fault.__name__.replace("_", "-"))(fault)


def planted():
    """A name, a program, and a pipeline with a faulty pass in it."""
    model = gpt()
    loops = model.apply("to-linalg")
    return [
        ("GPT, a slice's start", model, "cse,slice-from-the-start,to-linalg"),
        ("GPT, reshape and transpose", model, "merge-transposes-backwards,to-linalg"),
        ("GPT, a crash", model, "cse,overflow-on-batches,to-linalg"),
        ("GPT in linalg, a last tile", loops, "tile{sizes=8,8},drop-the-last-tile,canonicalize"),
        ("GPT in loops, a subtraction", gpt(1).apply("to-linalg,to-loops"), "cse,swap-a-subtraction,canonicalize"),
        ("stencils, a subtraction", mlirlab.parse(solver(17)), "lower-affine,swap-a-subtraction,cse"),
    ]
