"""`mlirlab.reduce`, with tests of the user's own."""

import warnings

import buggy_programs
import numpy as np
import pytest

import mlirlab
from mlirlab.api.module import definition_of
from mlirlab.runtime.random_inputs import random_arguments

buggy_programs.plant_faults()


def has(*names):
    return lambda module: all(name in module.op_counts() for name in names)


def lines(module):
    return len(str(module).splitlines())


def test_a_model_comes_down_to_the_op_that_matters():
    small = mlirlab.reduce(buggy_programs.gpt(1), has("stablehlo.tanh"))
    assert small.op_counts()["stablehlo.tanh"] == 1 and lines(small) <= 6 and "tensor<1x1xf32>" in str(small)


def test_a_test_that_passes_fixed_arguments_keeps_the_signature():
    def chain(x):
        for _ in range(8):
            x = np.tanh(x) + x / 2
        return np.exp(x[2:] * 2).sum() + x.max()

    x = np.arange(5, dtype=np.float32)

    def differs(module):
        return not np.allclose(module.main(x), module.apply("slice-from-the-start").main(x))

    small = mlirlab.reduce(mlirlab.from_numpy(chain, x), differs, inputs=[x])
    assert differs(small) and lines(small) <= 7


GUARDED = """
func.func @f(%x: i32, %m: memref<8xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %buffer = memref.alloc() : memref<8xi32>
  scf.for %i = %c0 to %c8 step %c1 { memref.store %one, %buffer[%i] : memref<8xi32> }
  %last = arith.subi %c8, %c1 : index
  %v = memref.load %buffer[%last] : memref<8xi32>
  %divisor = arith.addi %zero, %v : i32
  %q = arith.divsi %x, %divisor : i32
  memref.store %q, %m[%last] : memref<8xi32>
  memref.dealloc %buffer : memref<8xi32>
  return %q : i32
}"""


def test_no_candidate_reads_what_was_never_written_or_out_of_bounds():
    """Dropping the store, the loop or the subtraction would each keep the ops that this asks for."""
    asked, wanted = [], has("memref.alloc", "memref.load", "arith.divsi")

    def is_interesting(module):
        asked.append(str(module))
        return wanted(module) and "return %q" in str(module) and "%x, %v" in str(module).replace("%divisor", "%v")

    small = mlirlab.reduce(mlirlab.parse(GUARDED), is_interesting)
    assert "memref.store" in small.op_counts() and "scf.for" not in small.op_counts() and len(asked) > 20
    for module in map(mlirlab.parse, asked):
        if wanted(module) and repr(module.f) == "@f(%x: i32, %m: memref<8xi32>) -> i32":
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                module.f(*random_arguments(definition_of(module.f)))


SHAPES = {
    "linalg.conv_2d": (
        """func.func @f(%x: tensor<34x34xf32>, %k: tensor<3x3xf32>, %o: tensor<32x32xf32>) -> tensor<32x32xf32> {
          %y = linalg.conv_2d ins(%x, %k : tensor<34x34xf32>, tensor<3x3xf32>) outs(%o : tensor<32x32xf32>)
            -> tensor<32x32xf32>
          return %y : tensor<32x32xf32> }""",
        9,
    ),
    "tensor.collapse_shape": (
        """func.func @f(%x: tensor<12x7x5xf32>) -> tensor<84x5xf32> {
          %y = tensor.collapse_shape %x [[0, 1], [2]] : tensor<12x7x5xf32> into tensor<84x5xf32>
          return %y : tensor<84x5xf32> }""",
        1,
    ),
    "stablehlo.concatenate": (
        """func.func @f(%x: tensor<17x40xf32>, %y: tensor<29x40xf32>) -> tensor<46x40xf32> {
          %z = stablehlo.concatenate %x, %y, dim = 0 : (tensor<17x40xf32>, tensor<29x40xf32>) -> tensor<46x40xf32>
          return %z : tensor<46x40xf32> }""",
        2,
    ),
    "tosa.reshape": (
        """func.func @f(%x: tensor<6x50xf32>) -> tensor<300xf32> {
          %s = tosa.const_shape {values = dense<300> : tensor<1xindex>} : () -> !tosa.shape<1>
          %y = tosa.reshape %x, %s : (tensor<6x50xf32>, !tosa.shape<1>) -> tensor<300xf32>
          return %y : tensor<300xf32> }""",
        1,
    ),
    "memref.subview": (
        """func.func @f(%m: memref<64x64xf32>, %x: f32) {
          %v = memref.subview %m[32, 0] [32, 64] [1, 1]
            : memref<64x64xf32> to memref<32x64xf32, strided<[64, 1], offset: 2048>>
          linalg.fill ins(%x : f32) outs(%v : memref<32x64xf32, strided<[64, 1], offset: 2048>>)
          return }""",
        4,
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_shrink(name):
    text, most_elements = SHAPES[name]
    small = mlirlab.reduce(mlirlab.parse(text), has(name))
    assert max(np.size(given) for given in random_arguments(definition_of(small.f))) <= most_elements, str(small)


def test_a_trip_count_shrinks_to_the_threshold():
    module = mlirlab.parse("""func.func @f() -> index {
      %zero = arith.constant 0 : index
      %n = affine.for %i = 0 to 1000 iter_args(%sum = %zero) -> index {
        %next = arith.addi %sum, %i : index
        affine.yield %next : index
      }
      return %n : index }""")
    small = mlirlab.reduce(module, lambda m: "affine.for" in m.op_counts() and m.f() == sum(range(trips(m))) > 600)
    assert trips(small) == 36


def trips(module):
    return int(str(module).partition(" to ")[2].split()[0])


def test_branches_between_blocks_and_other_functions_go():
    text = buggy_programs.solver(2, 6) + "func.func @other(%x: f32) -> f32 { return %x : f32 }"
    module = mlirlab.parse(text).apply("lower-affine,convert-scf-to-cf")
    small = mlirlab.reduce(module, has("arith.subf"))
    assert lines(small) <= 8 and "cf." not in str(small)


def test_an_interrupt_keeps_the_best_so_far():
    module, found = buggy_programs.gpt(1), []

    def is_interesting(candidate):
        if len(found) == 3:
            raise KeyboardInterrupt
        found.extend([str(candidate)] if "stablehlo.tanh" in candidate.op_counts() else [])
        return "stablehlo.tanh" in candidate.op_counts()

    assert str(mlirlab.reduce(module, is_interesting)) == found[-1] != str(module)


def test_what_cannot_be_reduced_is_refused_and_what_cannot_run_is_only_verified():
    with pytest.raises(mlirlab.MLIRError, match="does not hold for the module itself"):
        mlirlab.reduce(mlirlab.parse(GUARDED), has("math.exp"))
    with pytest.raises(mlirlab.MLIRError, match="expected a Module"):
        mlirlab.reduce(GUARDED, bool)
    foreign = mlirlab.parse(GUARDED.replace("arith.divsi %x, %divisor : i32", '"my.op"(%divisor) : (i32) -> i32'))
    with pytest.warns(mlirlab.MLIRWarning, match="verified but not run"):
        assert lines(mlirlab.reduce(foreign, has("my.op"))) <= 7
