"""A value that MLIR leaves undefined gets a warning, which names its op, exactly when it makes a difference."""

import warnings

import numpy as np
import pytest

import mlirlab


def function(signature, body):
    """If it has a result, that is %r."""
    result = signature.partition(" -> ")[2]
    return mlirlab.parse(f"func.func @f{signature} {{\n{body}\nreturn {result and f'%r : {result}'}\n}}")


def warnings_of(module, *arguments, **keywords):
    with warnings.catch_warnings(record=True, action="always") as seen:
        module.f(*arguments, **keywords)
    return [each.message for each in seen]


def blamed(module, *arguments, **keywords):
    return [warning.message.partition(":")[0] for warning in warnings_of(module, *arguments, **keywords)]


@pytest.mark.parametrize(
    "op, type, defined, undefined",
    [
        ("arith.shrui %a, %b : i32", "i32", (77, 31), (77, 32)),
        ("arith.shrsi %a, %b : i8", "i8", (-77, 7), (-77, -1)),
        ("arith.shli %a, %b : i5", "i5", (1, 4), (1, 5)),
        ("arith.shli %a, %b : i128", "i128", (1, 127), (1, 128)),
        ("arith.shli %a, %b : vector<2xi16>", "vector<2xi16>", ([1, 1], [0, 15]), ([1, 1], [0, 16])),
        ("arith.shrui %a, %b : tensor<2xi64>", "tensor<2xi64>", ([1, 1], [63, 0]), ([1, 1], [64, 0])),
        ("index.shl %a, %b", "index", (1, 63), (1, 64)),
        ("arith.divsi %a, %b : i8", "i8", (-127, -1), (-128, -1)),
        ("arith.addi %a, %b overflow<nsw> : i8", "i8", (100, 27), (100, 28)),
        ("arith.subi %a, %b overflow<nuw> : i32", "i32", (5, 5), (5, 6)),
        ("arith.muli %a, %b overflow<nsw> : tensor<2xi8>", "tensor<2xi8>", ([64, 1], [1, 64]), ([64, 1], [2, 1])),
        ("arith.divui %a, %b exact : i32", "i32", (12, 4), (13, 4)),
    ],
)
def test_an_integer_op_warns_just_past_its_limit(op, type, defined, undefined):
    module = function(f"(%a: {type}, %b: {type}) -> {type}", f"%r = {op}")
    assert blamed(module, *defined) == []
    assert blamed(module, *undefined) == [op.split()[0]]
    assert blamed(module, *defined) == []


@pytest.mark.parametrize(
    "op, source, target, fitting, others",
    [
        ("fptosi", "f32", "i8", [127.9, -128.9], [128, -129, np.nan, np.inf]),
        ("fptoui", "f16", "i8", [255.5, -0.9], [256, -1]),
        ("fptosi", "f32", "i32", [-(2.0**31)], [2.0**31]),
        ("fptoui", "f64", "i64", [2.0**64 - 2048], [2.0**64]),
        ("fptosi", "tensor<2xbf16>", "tensor<2xi8>", [[127, -128]], [[0, 128], [np.nan, 0]]),
    ],
)
def test_a_float_that_does_not_fit_warns(op, source, target, fitting, others):
    module = function(f"(%a: {source}) -> {target}", f"%r = arith.{op} %a : {source} to {target}")
    assert [blamed(module, number) for number in fitting] == [[]] * len(fitting)
    assert [blamed(module, number) for number in others] == [[f"arith.{op}"]] * len(others)


SHIFTED = "%zero = arith.constant 0 : i32\n%width = arith.constant 32 : i32\n%s = arith.shrui %a, %b : i32\n"


@pytest.mark.parametrize(
    "use",
    [
        "%fits = arith.cmpi ult, %b, %width : i32\n%r = arith.select %fits, %s, %zero : i32",
        "%r = arith.andi %s, %zero : i32",
        "%m = memref.alloca() : memref<i32>\nmemref.store %s, %m[] : memref<i32>\n"
        "memref.store %a, %m[] : memref<i32>\n%r = memref.load %m[] : memref<i32>",
    ],
)
def test_a_value_that_is_discarded_is_harmless(use):
    assert blamed(function("(%a: i32, %b: i32) -> i32", SHIFTED + use), 77, 55) == []


@pytest.mark.parametrize(
    "use, place",
    [
        ("vector.print %s : i32", "what is printed"),
        ("memref.store %s, %m[] : memref<i32>", "the buffer %m"),
        ("%c = arith.cmpi slt, %s, %zero : i32\nscf.if %c {\nvector.print %a : i32\n}", "a branch"),
        ("%one = arith.constant 1 : i32\nscf.for %i = %zero to %s step %one : i32 {\n}", "a branch"),
    ],
)
def test_a_warning_says_where_the_value_goes(use, place):
    module = function("(%a: i32, %b: i32, %m: memref<i32>)", SHIFTED + use)
    [warning] = warnings_of(module, 77, 55, np.zeros((), np.int32))
    assert warning.line == 4
    assert warning.message.endswith(f"it reaches {place}")


def test_looking_closer_neither_prints_nor_writes_again(capsys):
    body = f"""{SHIFTED}
    %old = memref.atomic_rmw addi %a, %m[] : (i32, memref<i32>) -> i32
    vector.print %old : i32
    %r = arith.addi %s, %old : i32"""
    cell = np.array(5, np.int32)
    assert blamed(function("(%a: i32, %b: i32, %m: memref<i32>) -> i32", body), 77, 55, cell) == ["arith.shrui"]
    assert (cell, capsys.readouterr().out) == (82, "5\n")


def partly_written(allocation, element, use):
    """Of ten elements, the first %n are written."""
    return f"""
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %m = memref.{allocation}() : memref<10x{element}>
    scf.for %i = %c0 to %n step %c1 {{
      memref.store %x, %m[%i] : memref<10x{element}>
    }}
    {use}"""


@pytest.mark.parametrize("allocation", ["alloc", "alloca"])
@pytest.mark.parametrize("element", ["i1", "i8", "index", "f16", "f32", "f8E4M3FN", "complex<f32>"])
def test_an_unwritten_element_warns(allocation, element):
    body = partly_written(allocation, element, f"%r = memref.load %m[%at] : memref<10x{element}>")
    module = function(f"(%x: {element}, %n: index, %at: index) -> {element}", body)
    assert blamed(module, 1, 7, 6) == []
    assert blamed(module, 1, 7, 7) == [f"memref.{allocation}"]


MASK = "%mask = vector.create_mask %seven : vector<10xi1>\n%pad = arith.constant dense<0.0> : vector<10xf32>\n"
SUM = "\n%r = vector.reduction <add>, %v : vector<10xf32> into f32"
WHOLE = "vector.load %m[%c0] : memref<10xf32>, vector<10xf32>"
READS_OF_SEVEN = {
    "masked": f"{MASK}%v = vector.maskedload %m[%c0], %mask, %pad"
    f" : memref<10xf32>, vector<10xi1>, vector<10xf32> into vector<10xf32>{SUM}",
    "selected": f"{MASK}%all = {WHOLE}\n%v = arith.select %mask, %all, %pad : vector<10xi1>, vector<10xf32>{SUM}",
    "extracted": f"%v = {WHOLE}\n%r = vector.extract %v[6] : f32 from vector<10xf32>",
    "through a view": "%s = memref.subview %m[0] [4] [2] : memref<10xf32> to memref<4xf32, strided<[2]>>\n"
    "%c3 = arith.constant 3 : index\n%r = memref.load %s[%c3] : memref<4xf32, strided<[2]>>",
    "copied": "%o = memref.alloc() : memref<10xf32>\nmemref.copy %m, %o : memref<10xf32> to memref<10xf32>\n"
    "%r = affine.load %o[6] : memref<10xf32>",
    "reallocated": "%o = memref.realloc %m : memref<10xf32> to memref<20xf32>\n%r = affine.load %o[6] : memref<20xf32>",
}


@pytest.mark.parametrize("kind", READS_OF_SEVEN)
def test_only_the_elements_that_count_need_be_written(kind):
    body = "%seven = arith.constant 7 : index" + partly_written("alloc", "f32", READS_OF_SEVEN[kind])
    module = function("(%x: f32, %n: index) -> f32", body)
    assert blamed(module, 1.5, 7) == []
    assert [warning.line for warning in warnings_of(module, 1.5, 6)] == [5]


MATMUL = """
    %zero = arith.constant 0.0 : f32
    %empty = tensor.empty() : tensor<5x5xf32>
    %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<5x5xf32>) -> tensor<5x5xf32>
    %r = linalg.matmul ins(%a, %a : tensor<5x5xf32>, tensor<5x5xf32>) outs(%zeros : tensor<5x5xf32>) -> tensor<5x5xf32>
"""


@pytest.mark.parametrize(
    "pipeline", ["cse", "tile{sizes=2,3 fuse=true}", "vectorize", "one-shot-bufferize", "to-loops"]
)
def test_a_matmul_without_its_fill_warns_in_every_form(pipeline):
    signature, a = "(%a: tensor<5x5xf32>) -> tensor<5x5xf32>", np.ones((5, 5), np.float32)
    assert blamed(function(signature, MATMUL).apply(pipeline), a) == []
    with pytest.warns(mlirlab.MLIRWarning, match="it reads its outs %empty"):
        forgetful = function(signature, MATMUL.replace("outs(%zeros", "outs(%empty")).apply(pipeline)
    assert blamed(forgetful, a) in (["tensor.empty"], ["memref.alloc"])


@pytest.mark.parametrize("element", ["i1", "i8", "i16", "f8E5M2", "f64"])
def test_an_empty_tensor_of_any_type_warns(element):
    type = f"tensor<2x{element}>"
    assert blamed(function(f"() -> {type}", f"%r = tensor.empty() : {type}")) == ["tensor.empty"]


def test_the_guilty_allocation_is_told_from_the_others():
    loads = "".join(
        f"%m{k} = memref.alloc() : memref<i32>\n%x{k} = affine.load %m{k}[] : memref<i32>\n" for k in range(5)
    )
    module = function("() -> i32", f"{loads}%r = arith.maxsi %x1, %x3 : i32")
    assert [warning.line for warning in warnings_of(module)] == [4, 8]


def test_a_kernel_may_shift_too_far_in_the_lanes_that_it_does_not_store():
    module = mlirlab.parse("""
    tt.func @f(%p: !tt.ptr<i32>, %n: i32) {
      %i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
      %s = arith.shli %i, %i : tensor<64xi32>
      %ns = tt.splat %n : i32 -> tensor<64xi32>
      %mask = arith.cmpi slt, %i, %ns : tensor<64xi32>
      %ps = tt.splat %p : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>>
      %q = tt.addptr %ps, %i : tensor<64x!tt.ptr<i32>>, tensor<64xi32>
      tt.store %q, %s, %mask : tensor<64x!tt.ptr<i32>>
      tt.return
    }""")
    assert blamed(module, np.zeros(64, np.int32), 32, grid=2) == []
    assert blamed(module, np.zeros(64, np.int32), 33, grid=2) == ["arith.shli"]


def test_folding_does_not_hide_an_undefined_value():
    body = "%a = arith.constant 77 : i32\n%b = arith.constant 55 : i32\n%r = arith.shrui %a, %b : i32"
    assert blamed(function("() -> i32", body).apply("canonicalize")) == ["arith.shrui"]
