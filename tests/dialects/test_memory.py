"""memref, affine and bufferization: against mlir-runner, in old and new spellings, and misused."""

import numpy as np
import pytest
from oracles import mlir_opt, mlir_runner, without_addresses
from paths import DATA

import mlirlab

SPELLINGS = sorted((DATA / "spellings").glob("*.mlir"))
PRELUDE = """
memref.global "private" @m : memref<3x4xf32> = dense<[[0., 1., 2., 3.], [4., 5., 6., 7.], [8., 9., 1.0e10, -0.125]]>
memref.global "private" constant @shape : memref<3xi32> = dense<[2, 1, 6]>
func.func private @printMemrefF32(memref<*xf32>)
func.func @main() {
  %m = memref.get_global @m : memref<3x4xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
"""


def program(body):
    return f"{PRELUDE}{body}\nreturn\n}}"


def show(name, type):
    return f"""
  {name}.u = memref.cast {name} : {type} to memref<*xf32>
  func.call @printMemrefF32({name}.u) : (memref<*xf32>) -> ()
"""


def view(name, op, type):
    return f"{name} = {op} {type}{show(name, type)}"


def assert_prints_as_mlir_runner(text, capsys, pipeline=None):
    module = mlirlab.parse(text)
    module = module.apply(pipeline) if pipeline else module
    module.run("main")
    assert without_addresses(capsys.readouterr().out) == mlir_runner(str(module))


def test_views_have_the_layouts_that_mlir_gives_them(capsys):
    column, corner = "memref<3xf32, strided<[4], offset: ?>>", "memref<2x2xf32, strided<[4, 2], offset: 5>>"
    views = [
        view("%a", "memref.subview %m[0, %c2] [3, 1] [1, 1] : memref<3x4xf32> to", column),
        view("%b", "memref.subview %m[1, 1] [2, 2] [1, 2] : memref<3x4xf32> to", corner),
        view("%c", "memref.transpose %m (i, j) -> (j, i) : memref<3x4xf32> to", "memref<4x3xf32, strided<[1, 4]>>"),
        view("%d", f"memref.collapse_shape %b [[0, 1]] : {corner} into", "memref<4xf32, strided<[2], offset: 5>>"),
        "%e = memref.cast %m : memref<3x4xf32> to memref<?x?xf32>",
        view("%f", "memref.expand_shape %e [[0], [1, 2, 3]] : memref<?x?xf32> into", "memref<?x2x?x2xf32>"),
        "%s = memref.get_global @shape : memref<3xi32>",
        view("%g", "memref.reshape %m(%s) : (memref<3x4xf32>, memref<3xi32>) ->", "memref<?x?x?xf32>"),
        view(
            "%h",
            f"memref.reinterpret_cast %b to offset: [1], sizes: [], strides: [] : {corner} to",
            "memref<f32, strided<[], offset: 1>>",
        ),
        f"memref.store %one, %a[%c1] : {column}",
        "%old = memref.atomic_rmw addf %one, %m[%c1, %c1] : (f32, memref<3x4xf32>) -> f32",
        "memref.store %old, %m[%c0, %c0] : memref<3x4xf32>",
        show("%m", "memref<3x4xf32>"),
    ]
    assert_prints_as_mlir_runner(program("\n".join(views)), capsys)


@pytest.mark.parametrize("pipeline", [None, "lower-affine", "lower-affine,convert-scf-to-cf"])
def test_affine_ops_compute_what_mlir_does(capsys, pipeline):
    body = """
    affine.for %i = -5 to min affine_map<()[n] -> (n * 3, 9)>()[%c2] step 2 {
      %a = affine.apply affine_map<(i)[n] -> (i floordiv 3 * 100 + i ceildiv 4 * 10 + (i - n) mod 5)>(%i)[%c2]
      %b = affine.max affine_map<(i) -> (-i, i - 2, 0)>(%i)
      %c:3 = affine.delinearize_index %a into (%c2, 7) : index, index, index
      %d = affine.linearize_index [%c#2, %c#1, %b] by (9, 3, 5) : index
      %e = affine.if affine_set<(i) : (i + 3 >= 0, i mod 3 == 0)>(%i) -> index {
        affine.yield %d : index
      } else {
        affine.yield %c#0 : index
      }
      %all = vector.from_elements %a, %b, %d, %e : vector<4xindex>
      %signed = arith.index_cast %all : vector<4xindex> to vector<4xi64>
      vector.print %signed : vector<4xi64>
    }
    %r:2 = affine.parallel (%i, %j) = (max(0, symbol(%c1)), 0) to (3, min(4, symbol(%c2) + 1)) step (1, 2)
        reduce ("addf", "maximumf") -> (f32, f32) {
      %x = affine.load %m[%i - 1, %j + 1] : memref<3x4xf32>
      affine.yield %x, %x : f32, f32
    }
    affine.store %r#0, %m[0, 0] : memref<3x4xf32>
    affine.store %r#1, %m[0, 1] : memref<3x4xf32>
    %v = affine.vector_load %m[0, 3] : memref<3x4xf32>, vector<2xf32>
    affine.vector_store %v, %m[2, symbol(%c1)] : memref<3x4xf32>, vector<2xf32>
    """
    text = program(body + show("%m", "memref<3x4xf32>"))
    module = mlirlab.parse(text).apply(pipeline or "")
    module.run("main")
    assert without_addresses(capsys.readouterr().out) == mlir_runner(text)
    assert not pipeline or not any(name.startswith("affine.") for name in module.op_counts())
    mlir_opt(str(module))


@pytest.mark.parametrize(
    ("suffix", "element", "literal"),
    [
        ("I32", "i32", "[[[1], [-2]], [[3], [4]]]"),
        ("F64", "f64", "[[[1.0e-7], [0xFFF8000000000000]], [[123456789.0], [0x7FF0000000000000]]]"),
        ("Ind", "index", "-1"),
        ("C32", "complex<f32>", "(1.5, -2.0)"),
        ("BF16", "bf16", "0.1"),
        ("I8", "i8", "65"),
    ],
)
def test_library_functions_print_as_mlir_runner_does(capsys, suffix, element, literal):
    text = f"""
    func.func private @printMemref{suffix}(tensor<*x{element}>) attributes {{llvm.emit_c_interface}}
    func.func private @printI64(i64)
    func.func private @printComma()
    func.func private @printNewline()
    func.func @main() {{
      %t = arith.constant dense<{literal}> : tensor<2x2x1x{element}>
      %u = tensor.cast %t : tensor<2x2x1x{element}> to tensor<*x{element}>
      call @printMemref{suffix}(%u) : (tensor<*x{element}>) -> ()
      %n = arith.constant -7 : i64
      call @printI64(%n) : (i64) -> ()
      call @printComma() : () -> ()
      call @printNewline() : () -> ()
      return
    }}"""
    assert_prints_as_mlir_runner(text, capsys)


@pytest.mark.parametrize("generic", [False, True])
def test_mlir_opt_accepts_what_we_print_for_older_and_newer_spellings(generic):
    modules = [mlirlab.load(path) for path in SPELLINGS]
    theirs = mlir_opt("// -----\n".join(module.to_text(generic=generic) for module in modules), "--split-input-file")
    assert len(modules) == 8
    assert [mlirlab.parse(text).op_counts() for text in theirs.split("// -----")] == [m.op_counts() for m in modules]


def test_spellings_of_2022_are_upgraded():
    module = mlirlab.parse("""
    func @f(%t: tensor<2xf32>, %out: memref<2xf32>) -> tensor<2xf32> {
      %m = bufferization.to_memref %t : memref<2xf32>
      memref.assume_alignment %m, 4 : memref<2xf32>
      "memref.assume_alignment"(%m) {alignment = 4 : i32} : (memref<2xf32>) -> ()
      "affine.for"() ({
      ^bb0(%i: index):
        %x = affine.load %m[%i] : memref<2xf32>
        %y = math.abs %x : f32
        %z = memref.atomic_rmw maxf %y, %m[%i] : (f32, memref<2xf32>) -> f32
        "affine.yield"() : () -> ()
      }) {lower_bound = affine_map<() -> (0)>, upper_bound = affine_map<() -> (2)>, step = 1 : index} : () -> ()
      %r = bufferization.to_tensor %m : memref<2xf32>
      memref.tensor_store %t, %out : memref<2xf32>
      return %r : tensor<2xf32>
    }""")
    out = np.zeros(2, np.float32)
    assert module.run("f", [-1, 2], out).tolist() == [1, 2]
    assert out.tolist() == [-1, 2]
    mlir_opt(str(module))


ALLOC = "%a = memref.alloc() : memref<4xf32>\n"
FREE = "memref.dealloc %a : memref<4xf32>\n"
STORE = "memref.store %one, %a[%c1] : memref<4xf32>"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (ALLOC + FREE + STORE, "already been freed"),
        (ALLOC + FREE + FREE.strip(), "already been freed"),
        (
            ALLOC
            + "%v = memref.subview %a[0] [2] [1] : memref<4xf32> to memref<2xf32>\n"
            + FREE
            + "%x = memref.load %v[%c0] : memref<2xf32>",
            "already been freed",
        ),
        ("affine.store %one, %m[0, symbol(%c0) - 1] : memref<3x4xf32>", r"\[0, -1\] is out of bounds"),
        (
            "%s = memref.get_global @shape : memref<3xi32>\n%n = arith.constant 1 : i32\n"
            "memref.store %n, %s[%c0] : memref<3xi32>",
            "constant or read-only",
        ),
        ("%d = memref.alloc(%c2) : memref<?xf32>\n%s = memref.cast %d : memref<?xf32> to memref<3xf32>", "really a"),
        (
            ALLOC + "%d = memref.alloc(%c1) : memref<?xf32>\nmemref.copy %d, %a : memref<?xf32> to memref<4xf32>",
            "shape",
        ),
        ("%v = memref.subview %m[%c1, 0] [2, 4] [1, 1] : memref<3x4xf32> to memref<2x4xf32>", r"offset: \?"),
        ("%x = affine.apply affine_map<(i)[n] -> (i + n)>(%c0, %c1)", "1 dimension in .* and 1 symbol"),
    ],
)
def test_a_mistake_is_blamed_on_its_line(body, message):
    with pytest.raises(mlirlab.MLIRError, match=message) as caught:
        mlirlab.parse(program(body)).run("main")
    assert caught.value.line == (PRELUDE + body).count("\n") + 1


def test_a_load_out_of_bounds_is_an_error_only_if_it_is_used():
    module = mlirlab.parse("""
    func.func @f(%m: memref<2xf32>, %i: index, %keep: i1, %other: f32) -> f32 {
      %x = memref.load %m[%i] : memref<2xf32>
      %y = arith.select %keep, %x, %other : f32
      return %y : f32
    }""")
    with pytest.warns(mlirlab.MLIRWarning, match="discarded"):
        assert module.run("f", np.ones(2, np.float32), -1, False, 5) == 5
    with pytest.raises(mlirlab.MLIRError, match=r"\[-1\] is out of bounds"):
        module.run("f", np.ones(2, np.float32), -1, True, 5)


def test_each_run_starts_from_the_initial_globals():
    module = mlirlab.parse("""
    memref.global "private" @n : memref<i32> = dense<5>
    ml_program.global private mutable @k(2 : i32) : i32
    func.func private @bump() -> i32 {
      %m = memref.get_global @n : memref<i32>
      %k = ml_program.global_load @k : i32
      %old = memref.atomic_rmw addi %k, %m[] : (i32, memref<i32>) -> i32
      ml_program.global_store @k = %old : i32
      return %old : i32
    }
    func.func @main() -> i32 {
      %a = call @bump() : () -> i32
      %b = call @bump() : () -> i32
      %c = call @bump() : () -> i32
      return %c : i32
    }""")
    assert [module.run("main"), module.run("main")] == [12, 12]
