"""The linalg dialect: named ops against mlir-opt, older spellings, and the ops that decompose."""

import random
import re

import numpy as np
import pytest
from oracles import mlir_opt

import mlirlab
from mlirlab.dialects import linalg
from mlirlab.ir import COMMUTATIVE, CONSTANT, verify
from mlirlab.ir.examples import example_program
from mlirlab.ir.registry import all_ops
from mlirlab.rewrite import Builder, replace

NUMBERS = np.random.default_rng(0)
NAMED = {cls.name: cls for cls in all_ops().values() if issubclass(cls, linalg.Structured)}
del NAMED["linalg.generic"]


def type_of(array):
    element = {"f": "f", "i": "i"}[array.dtype.kind] + str(8 * array.itemsize)
    return f"tensor<{''.join(f'{size}x' for size in array.shape)}{element}>"


def function_of(line, *arrays):
    """A function of %a, %b and %c, of types A, B and C, that returns `line`. Its result is like the last array."""
    types = dict(zip("ABC", map(type_of, arrays)))
    line = re.sub(r"\b[ABC]\b", lambda letter: types[letter[0]], line)
    parameters, result = ", ".join(f"%{name.lower()}: {type}" for name, type in types.items()), type_of(arrays[-1])
    return mlirlab.parse(f"func.func @main({parameters}) -> {result} {{\n%r = {line}\nreturn %r : {result}\n}}")


def ints(*shape, dtype=np.int32):
    return NUMBERS.integers(-9, 9, shape).astype(dtype)


def expression(value):
    """What a body yields, as a formula in which constants have been folded."""
    op = value.owner
    if not hasattr(op, "operands"):
        return value.index
    operands = list(map(expression, op.operands))
    if op.has(CONSTANT) or (operands and all(isinstance(operand, np.generic) for operand in operands)):
        return op.semantics()(*operands)
    operands = list(map(str, operands))
    if op.has(COMMUTATIVE):
        operands.sort()
    return f"{op.name}{getattr(op, 'dim', '')}({', '.join(operands)}) : {value.type}"


def loop_nests(module):
    ops = (op for op in module._root.walk() if isinstance(op, linalg.Structured))
    return [(op.maps, op.iterators, expression(op.body.yielded[0])) for op in ops]


def variants(cls):
    """The op's example, and the same with other types, casts and steps."""
    text = example_program(cls)
    yield text
    text = re.sub(r"dense<[-\[\d][^>]*>(?= : tensor<\w*f32)", "dense<1.0>", text)  # a number that any type can have
    if issubclass(cls, linalg.Contraction | linalg.Convolution | linalg.Pooling | linalg.Copy):
        integers = text.replace("f32", "i32").replace("1.0", "1")
        head, outs, tail = integers.partition("%init = ")
        before, keyword, after = tail.partition("ins(")
        inputs, line_end, rest = after.partition("\n")
        mixed = head.replace("i32", "i8") + outs + before + keyword + inputs.replace("i32", "i8") + line_end + rest
        yield mixed
        if "cast" in cls.schema.fields and cls is not linalg.BatchReduceMatmul:  # where LLVM 22 ignores it
            yield mixed.replace("ins(", "{cast = #linalg.type_fn<cast_unsigned>} ins(")
    if issubclass(cls, linalg.Convolution | linalg.Pooling) and not re.fullmatch(r"linalg.conv_\dd", cls.name):
        rank = sum(loop in "dhw" for loop in cls.loops)
        steps = f"strides = dense<{[2, 3, 4][:rank]}> : tensor<{rank}xi64>, dilations = dense<5> : tensor<{rank}xi64>"
        image = re.search(r"tensor<(\w*)x[fi]32>", text)[1]
        layout = cls.layouts.partition(",")[0]
        roomy = "x".join("12" if letter in "dhw" else size for letter, size in zip(layout, image.split("x")))
        text = re.sub(
            r"%a = arith.constant dense<[^>]*> : tensor<\w*(?=x[fi]32)", f"%a = tensor.empty() : tensor<{roomy}", text
        )
        yield re.sub(rf"(ins\([^:]*: tensor<){image}", rf"{{{steps}}} \g<1>{roomy}", text)
    if cls.name in ("linalg.add", "linalg.sub", "linalg.mul", "linalg.div", "linalg.max", "linalg.min"):
        yield text.replace("f32", "i16").replace("1.0", "1")
    if cls.name in ("linalg.add", "linalg.mul", "linalg.matmul"):
        yield text.replace("f32", "i1").replace("1.0", "true")
        yield text.replace("f32", "complex<f32>").replace("1.0", "(1.0, 2.0)")


def with_opaque_ends(module):
    """The text, with inputs and a user that mlir-opt knows nothing of, so that it cannot fold the op away."""
    result = next(op for op in module._root.walk() if isinstance(op, linalg.Structured)).result
    text = re.sub(r"arith.constant dense<.*> : (tensor<.*)", r'"test.make"() : () -> \1', str(module))
    return text.replace("return", f'"test.use"({result}) : ({result.type}) -> ()\nreturn')


def test_named_ops_have_the_maps_and_bodies_that_mlir_gives_them():
    texts = [text for cls in NAMED.values() for text in variants(cls)]
    modules = list(map(mlirlab.parse, texts))
    opaque = "// -----\n".join(map(with_opaque_ends, modules))
    theirs = mlir_opt(opaque, "--split-input-file", "--allow-unregistered-dialect", "--linalg-generalize-named-ops")
    for text, module, generalized in zip(texts, modules, theirs.split("// -----"), strict=True):
        assert "linalg.generic" in generalized
        assert loop_nests(module) == loop_nests(mlirlab.parse(generalized)), text


BINARY = "ins(%a, %b : A, B) outs(%c : C) -> C"
OTHER_SPELLINGS = {
    f"linalg.matmul_transpose_a {BINARY}": lambda a, b, c: c + a.T @ b,
    f"linalg.matmul_transpose_b {BINARY}": lambda a, b, c: c + a @ b.T,
    f"linalg.matmul_unsigned {BINARY}": lambda a, b, c: c + (a & 255) @ (b & 255),
    f"linalg.elemwise_binary {BINARY}": lambda a, b, c: a + b,
    f"linalg.elemwise_binary {{fun = #linalg.binary_fn<max_signed>}} {BINARY}": lambda a, b, c: np.maximum(a, b),
    "linalg.map ins(%c : C) outs(%c : C) (%x: i32) { %y = arith.muli %x, %x : i32 linalg.yield %y : i32 }": (
        lambda a, b, c: c * c
    ),
    "linalg.map { arith.extsi } ins(%a : A) outs(%c : C)": lambda a, b, c: a,
    "linalg.elementwise <mul> ins(%c, %c : C, C) outs(%c : C) -> C": lambda a, b, c: c * c,
}


@pytest.mark.parametrize("line", OTHER_SPELLINGS)
def test_other_spellings_run_and_are_upgraded(line):
    arrays = ints(3, 3, dtype=np.int8), ints(3, 3, dtype=np.int8), ints(3, 3)
    module = function_of(line, *arrays)
    expected = OTHER_SPELLINGS[line](*(array.astype(np.int32) for array in arrays))
    for version in (module, mlirlab.parse(mlir_opt(str(module)))):
        np.testing.assert_array_equal(version.main(*arrays), expected)


def test_fill_as_llvm_14_wrote_it_converts_its_value():
    module = mlirlab.parse("""
        func.func @main(%value: i8, %out: memref<2xf32>, %copy: memref<2xf32>) {
          linalg.fill(%value, %out) : i8, memref<2xf32>
          linalg.copy(%out, %copy) : memref<2xf32>, memref<2xf32>
          return
        }""")
    copy = np.zeros(2, np.float32)
    mlirlab.parse(mlir_opt(str(module))).main(-3, np.zeros(2, np.float32), copy)
    assert copy.tolist() == [-3, -3]


def test_strided_dilated_convolution():
    image, window, out = ints(2, 9, 8, 3), ints(2, 3, 3, 4), ints(2, 3, 6, 4)
    steps = "{strides = dense<[2, 1]> : vector<2xi64>, dilations = dense<[3, 1]> : vector<2xi64>}"
    found = function_of(f"linalg.conv_2d_nhwc_hwcf {steps} {BINARY}", image, window, out).main(image, window, out)
    terms = (image[:, 3 * i : 3 * i + 5 : 2, j : j + 6] @ window[i, j] for i in range(2) for j in range(3))
    np.testing.assert_array_equal(found, out + sum(terms))


def decomposed(module):
    module = mlirlab.parse(str(module))
    for op in [op for op in module._root.walk() if isinstance(op, linalg.Composite)]:
        replace(op, [op.decompose(Builder.before(op))])
    verify(module._root)
    return module


def test_softmax_is_stable_and_decomposes():
    x = (NUMBERS.normal(size=(3, 5, 2)) + 1000).astype(np.float32)
    module = function_of("linalg.softmax dimension(1) ins(%a : A) outs(%a : A) -> A", x)
    powers = np.exp(x.astype(float) - 1000)
    for version in (module, decomposed(module)):
        np.testing.assert_allclose(version.main(x), powers / powers.sum(1, keepdims=True), rtol=1e-5)


def test_pack_and_unpack_place_each_element_and_decompose():
    texts = []
    for seed in range(40):
        choose = random.Random(seed)
        plain = ints(*choose.choices(range(1, 6), k=choose.randint(1, 3)))
        axes = range(plain.ndim)
        tiles = {axis: choose.randint(1, 3) for axis in choose.sample(axes, choose.randint(1, plain.ndim))}
        outer = choose.sample(axes, plain.ndim)
        packed = np.full([*(-(-plain.shape[k] // tiles.get(k, 1)) for k in outer), *tiles.values()], 99, np.int32)
        for at in np.ndindex(plain.shape):
            packed[*(at[k] // tiles.get(k, 1) for k in outer), *(at[k] % tile for k, tile in tiles.items())] = plain[at]
        small, big, sizes = type_of(plain), type_of(packed), list(map(str, tiles.values()))
        if seed % 3:
            small = re.sub(r"\d+x", "?x", small)
            big = re.sub(r"\d+x", "?x", big, count=plain.ndim + (seed % 3 == 2))
            sizes[0] = "%tile" if seed % 3 == 2 else sizes[0]
        layout = f"outer_dims_perm = {outer} inner_dims_pos = {list(tiles)} inner_tiles = [{', '.join(sizes)}]"
        module = mlirlab.parse(f"""
            func.func @main(%x: {small}, %into: {big}, %pad: i32, %tile: index) -> ({big}, {small}) {{
              %packed = tensor.pack %x padding_value(%pad : i32) {layout} into %into : {small} -> {big}
              %again = tensor.unpack %packed {layout} into %x : {big} -> {small}
              return %packed, %again : {big}, {small}
            }}""")
        for version in (module, decomposed(module)):
            found = version.main(plain, np.zeros_like(packed), 99, next(iter(tiles.values())))
            np.testing.assert_equal(found, (packed, plain))
            texts.append(str(version))
    mlir_opt("// -----\n".join(texts), "--split-input-file")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("linalg.matmul ins(%a : A) outs(%c : C) -> C", "expected 2 values in ins"),
        ("linalg.matmul ins(%a, %a : A, A) outs(%c : C) -> C", "of size 3.*of size 2"),
        (f"linalg.matvec {BINARY}", "expected %b to have rank 1"),
        ("linalg.exp ins(%a : A) outs(%a : A) -> A", "exp is not defined on i32"),
        (f"linalg.add {BINARY}", "one element type"),
        ("linalg.transpose ins(%a : A) outs(%c : C) permutation = [0, 0]", "must name each dimension"),
        ("linalg.broadcast ins(%a : A) outs(%c : C) dimensions = [5]", "different dimensions"),
        ("linalg.map { arith.addf } ins(%c, %c : C, C) outs(%c : C)", "expected a float"),
        ("linalg.fill ins(%a : A) outs(%c : C) -> C", "expected a scalar"),
        (f"linalg.conv_2d {BINARY}", "reaches the index"),
    ],
)
def test_mistakes_are_explained(line, message):
    with pytest.raises(mlirlab.MLIRError, match=message):
        function_of(line, ints(2, 3), ints(3, 2, dtype=np.int8), ints(2, 2))
