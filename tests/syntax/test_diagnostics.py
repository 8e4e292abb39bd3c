"""A mistake is blamed on the right line, in words that teach."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from paths import DATA

import mlirlab
from mlirlab.diagnostics import InternalError
from mlirlab.runtime.random_inputs import random_arguments

MISTAKES = DATA / "mistakes"
EXPECTED = json.loads((MISTAKES / "expected.json").read_text())
PHRASES = {
    "addi_on_floats": "for floats, use arith.addf",
    "integer_literal_for_float": "write 0.0",
    "literal_loop_bound": "arith.constant 8",
    "misspelled_op": "did you mean arith.addf or arith.addi",
    "numpy_type_name": "did you mean f32",
    "operand_type_mismatch": "%b is defined here, as f64",
    "python_comment": "comments in MLIR start with //",
    "redefined_value": "the first definition",
    "slice_end_for_size": "does not hold end positions",
    "smart_quotes": "straight",
    "undefined_value": "did you mean %v",
    "unknown_callee": "did you mean @square",
    "use_outside_loop": "yield it",
    "wrong_cmpi_predicate": "sgt",
}


@pytest.mark.parametrize("name", sorted(EXPECTED))
def test_mistake(name):
    with pytest.raises(mlirlab.MLIRError) as caught:
        mlirlab.load(MISTAKES / name)
    error = caught.value
    assert not isinstance(error, InternalError)
    assert error.line in EXPECTED[name]["lines"]
    assert str(error).splitlines()[2].index("^") == len("   1 | ") + error.column - 1
    assert PHRASES.get(Path(name).stem, "") in str(error)


LOOKUP = """func.func @lookup(%t: tensor<3xf32>, %i: index, %keep: i1) -> f32 {
  %zero = arith.constant 0.0 : f32
  %v = tensor.extract %t[%i] : tensor<3xf32>
  %twice = arith.addf %v, %v : f32
  %r = arith.select %keep, %twice, %zero : f32
  return %r : f32
}"""


@pytest.mark.parametrize("index", [3, -1])
def test_out_of_bounds_read_is_a_warning_if_discarded_and_an_error_if_used(index):
    lookup = mlirlab.parse(LOOKUP).lookup
    with pytest.warns(mlirlab.MLIRWarning, match="discarded"):
        assert lookup([1, 2, 3], index, False) == 0
    with pytest.raises(mlirlab.MLIRError, match=rf"tensor.extract: the index \[{index}\] .* shape \[3\]") as caught:
        lookup([1, 2, 3], index, True)
    assert caught.value.line == 3
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert lookup([1, 2, 3], 2, True) == 6


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("affine.for %j = 0 to %i {}", "%i cannot be a symbol"),
        ("%j = arith.muli %i, %i : index  affine.store %i, %m[%j] : memref<9xindex>", "%j is neither"),
        ("%j = affine.load %m[%i] : memref<9xindex>  affine.store %i, %m[%j] : memref<9xindex>", "%j is neither"),
        ("scf.for %j = %i to %n step %n { affine.store %i, %m[%j] : memref<9xindex> }", "%j is neither"),
    ],
)
def test_what_is_not_affine_is_refused(body, message):
    text = f"func.func @f(%m: memref<9xindex>, %n: index) {{ affine.for %i = 0 to %n {{\n{body} }} return }}"
    with pytest.raises(mlirlab.MLIRError, match=f"line 2.*{message}"):
        mlirlab.parse(text)


def test_inlining_keeps_affine_ops_affine():
    module = mlirlab.parse("""
    func.func private @g(%n: index) { affine.for %j = 0 to %n {} return }
    func.func @f(%n: index) { affine.for %i = 0 to %n { func.call @g(%i) : (index) -> () } return }""").apply("inline")
    assert module.op_counts()["func.call"] == 1 and "may not be affine" in module.remarks[0]


def test_division_by_zero_names_the_op():
    module = mlirlab.parse("func.func @f(%a: i32, %b: i32) -> i32 {\n%q = arith.divsi %a, %b : i32\nreturn %q : i32 }")
    with pytest.raises(mlirlab.MLIRError, match="arith.divsi: it divides 7 by zero") as caught:
        module.f(7, 0)
    assert caught.value.line == 2


@pytest.mark.parametrize("element", ["f32", "f16", "i32"])
def test_result_with_undefined_contents_warns(element):
    module = mlirlab.parse(f"""func.func @f(%x: tensor<2x{element}>, %at: index) -> tensor<4x{element}> {{
      %e = tensor.empty() : tensor<4x{element}>
      %a = tensor.insert_slice %x into %e[0] [2] [1] : tensor<2x{element}> into tensor<4x{element}>
      %b = tensor.insert_slice %x into %a[%at] [2] [1] : tensor<2x{element}> into tensor<4x{element}>
      return %b : tensor<4x{element}>
    }}""")
    with pytest.warns(mlirlab.MLIRWarning, match="tensor.empty"):
        module.f([1, 2], 1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert module.f([1, 2], 2).tolist() == [1, 2, 1, 2]


def test_parallel_loop_that_is_a_reduction_warns_and_still_sums():
    with pytest.warns(mlirlab.MLIRWarning, match='d0 is called "parallel"'):
        module = mlirlab.parse("""func.func @f(%x: tensor<4xi32>, %s: tensor<i32>) -> tensor<i32> {
          %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
              iterator_types = ["parallel"]} ins(%x : tensor<4xi32>) outs(%s : tensor<i32>) {
          ^bb0(%a: i32, %b: i32):
            %c = arith.addi %a, %b : i32
            linalg.yield %c : i32
          } -> tensor<i32>
          return %r : tensor<i32>
        }""")
    assert module.f([1, 2, 3, 4], 0) == 10


@pytest.mark.parametrize(
    "arguments, message",
    [
        (([1, 2], 0, True), r"%t of @lookup is tensor<3xf32>, but got a list of length 2"),
        ((np.zeros((3, 1)), 0, True), r"%t of @lookup is tensor<3xf32>, but got a float64 array of shape \(3, 1\)"),
        (([1, 2, 3], 1.5, True), r"%i of @lookup is index, but got the float 1.5"),
        (([1, 2, 3], 0, 2), r"2 does not fit in i1"),
        (("abc", 0, True), r"but got the str"),
        (([1, 2, 3],), r"takes 3 arguments"),
    ],
)
def test_wrong_argument_names_the_parameter_and_both_types(arguments, message):
    with pytest.raises(mlirlab.MLIRError, match=message):
        mlirlab.parse(LOOKUP).run("lookup", *arguments)


def test_unknown_op_is_kept_and_fails_only_when_run():
    text = "func.func @f(%x: f32) -> f32 {\n  %y = acme.frob %x, mode = 3 : f32\n  return %y : f32\n}"
    module = mlirlab.parse(text)
    assert module.unsupported_ops() == {"acme.frob"}
    assert "%y = acme.frob %x, mode = 3 : f32" in str(module)
    with pytest.raises(mlirlab.MLIRError, match="acme.frob") as caught:
        module.f(1.0)
    assert caught.value.line == 2


@pytest.mark.parametrize(
    "typo, meant", [("memrf.load", "memref.load"), ("arith.sqrt", "math.sqrt"), ("divsi", "arith.divsi")]
)
def test_typo_is_caught_at_parse_time(typo, meant):
    with pytest.raises(mlirlab.MLIRError, match=f"did you mean {meant}"):
        mlirlab.parse(f"func.func @f(%x: f32) {{\n  %y = {typo} %x : f32\n  return\n}}")


@pytest.mark.parametrize(
    "text, op",
    [
        ("emitc.func @f(%a: f32) {\n  emitc.return\n}", "emitc.func"),
        ("func.func @f(%a: !mesh.size) {\n  mesh.print(%a) : !mesh.size\n  return\n}", "mesh"),
    ],
)
def test_a_function_of_an_unknown_dialect_is_refused_by_its_op(text, op):
    with pytest.raises(mlirlab.MLIRError, match=f"error: {op}.* does not know this op"):
        mlirlab.parse(text).run("f", 1)


def test_a_pass_log_given_as_a_program_is_recognised():
    with pytest.raises(mlirlab.MLIRError, match="looks like a pass log"):
        mlirlab.parse(f"// -----// IR Dump After CSE (cse) //----- //\n{LOOKUP}\n" * 2)


def test_random_inputs_do_not_divide_by_zero():
    module = mlirlab.parse("""func.func @f(%a: tensor<50xi32>) -> tensor<50xi32> {
      %q = arith.divsi %a, %a : tensor<50xi32>
      return %q : tensor<50xi32>
    }""")
    assert module.f(*random_arguments(module._function("f"))).tolist() == [1] * 50
