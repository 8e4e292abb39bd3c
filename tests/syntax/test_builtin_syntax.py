"""What a real compiler accepts, we read and print again without changing it."""

import random
import warnings
from pathlib import Path

import numpy as np
import pytest
from oracles import mlir_opt

import mlirlab
from mlirlab.api.module import ir_of
from mlirlab.ir.dominance import dominator_tree

ACCEPTED = sorted((Path(__file__).parent / "accepted").glob("*.mlir"))
ATTRIBUTES = r"""
#foo.bar< = 3>
#foo.bar<a - >
#foo<"a>b">
dense<["a", "b"]> : tensor<2x!foo.string>
"abc" : !foo.string
dense<(1, 2)> : tensor<2xcomplex<i32>>
1.0 : f128
dense<1.0> : vector<[4]xf32>
sparse<[[0, 1]], ["a"]> : tensor<2x2x!foo.s>
distinct[1]<>
[distinct[3]<{a}>]
loc(callsite("a"("f":1:2) at "g)":3:4))
[loc(fused<"m">["f":1:2 to 3:4, "x"])]
affine_map<(d0) -> (d0 * -1 + 0x10)>
{"a b" = 1, loc = 2, dense, distinct}
tensor<4xvector<[2]xf32>>
vector<[2]x3x[4]xindex>
""".strip().split("\n")
FLAGS = ("--allow-unregistered-dialect", "--split-input-file", "--mlir-print-local-scope")


def reprinted(text):
    printed = str(mlirlab.parse(text))
    assert str(mlirlab.parse(printed)) == printed
    return printed


@pytest.mark.parametrize("path", ACCEPTED, ids=lambda path: path.stem)
def test_a_file_prints_stably_in_both_forms(path):
    module = mlirlab.parse(reprinted(path.read_text()))
    assert str(mlirlab.parse(module.to_text(generic=True))) == str(module)
    assert module.apply("cse").op_counts().keys() <= module.op_counts().keys()


def test_mlir_opt_accepts_what_we_print():
    mlir_opt("// -----\n".join(reprinted(path.read_text()) for path in ACCEPTED), *FLAGS)


def test_attributes_mean_the_same_to_mlir_opt_after_we_print_them():
    texts = [f'#a = {attribute}\n"a.b"() {{x = #a, y = {attribute}}} : () -> ()\n' for attribute in ATTRIBUTES]
    ours = mlir_opt("// -----\n".join(map(reprinted, texts)), *FLAGS)
    assert ours == mlir_opt("// -----\n".join(texts), *FLAGS)


@pytest.mark.parametrize("body", ["<= 3", " <= 3", "= 3", " = 3", "<=", "a -"])
def test_a_body_that_could_merge_with_its_brackets(body):
    assert body.strip() in reprinted(
        f"#a = #foo.bar<{body} >\nfunc.func private @f(tensor<2xi8, #a>, !foo.bar<{body} >)"
    )


def constant(literal, type):
    return mlirlab.parse(f"func.func @f() -> {type} {{ %c = arith.constant {literal} : {type} return %c : {type} }}").f


@pytest.mark.parametrize(
    ("payload", "type", "expected"),
    [
        ("1, 2.0", "2x2xf32", [[0, 0], [0, 2]]),
        ("", "2xi8", [0, 0]),
        ("[[0, 2], [1, 0]], 3", "2x3xi32", [[0, 0, 3], [3, 0, 0]]),
        ("[3, 0, 3], [1, 2, 9]", "4xi32", [2, 0, 0, 1]),
        ("[[1]], (1.0, 2.0)", "2xcomplex<f32>", [0, 1 + 2j]),
        ('[[1]], "0x0000803F"', "2xf32", [0, 1]),
        ("[[]], [7]", "i32", 7),
    ],
)
def test_sparse_constants(payload, type, expected):
    assert constant(f"sparse<{payload}>", f"tensor<{type}>")().tolist() == expected


@pytest.mark.parametrize("payload", ["[[2, 0]], 1", "[[-1, 0]], 1", "[[0]], 1", "[[0, 0]], [1, 2]", "[[0, 0]]"])
def test_a_wrong_sparse_constant_is_refused(payload):
    with pytest.raises(mlirlab.MLIRError) as caught:
        constant(f"sparse<{payload}>", "tensor<2x2xi32>")
    assert "cannot handle" not in str(caught.value)


@pytest.mark.parametrize(
    ("word", "element", "bits"),
    [
        ("-inf", "f32", "0xFF800000"),
        ("inf", "f64", "0x7FF0000000000000"),
        ("nan", "f16", "0x7E00"),
        ("-np.inf", "bf16", "0xFF80"),
        ("+Infinity", "f32", "0x7F800000"),
    ],
)
def test_infinity_and_nan_get_their_bits_as_a_hint(word, element, bits):
    for literal, type in ((word, element), (f"dense<[1.0, {word}]>", f"tensor<2x{element}>")):
        with pytest.raises(mlirlab.MLIRError) as caught:
            constant(literal, type)
        assert caught.value.hint.endswith(f"for {element} are {bits}")
    np.testing.assert_equal(float(constant(bits, element)()), float(word.replace("np.", "")))


def test_fill_with_a_vector():
    module = mlirlab.parse("""func.func @f(%v: vector<4xf32>, %i: index) -> vector<4xf32> {
      %m = memref.alloc() : memref<4xvector<4xf32>>
      linalg.fill ins(%v : vector<4xf32>) outs(%m : memref<4xvector<4xf32>>)
      %a = memref.load %m[%i] : memref<4xvector<4xf32>>
      return %a : vector<4xf32>
    }""")
    for pipeline in ("", "canonicalize"):
        assert module.apply(pipeline).f([1, 2, 3, 4], 3).tolist() == [1, 2, 3, 4]


SCALABLE = """func.func @f(%m: memref<8xf32>, %i: index) -> f32 {
  %ones = arith.constant dense<1.0> : vector<[4]xf32>
  %mask = vector.create_mask %i : vector<[4]xi1>
  %pad = arith.constant 0.0 : f32
  %r = scf.for %j = %i to %i step %i iter_args(%a = %ones) -> (vector<[4]xf32>) {
    %v = vector.mask %mask { vector.transfer_read %m[%j], %pad : memref<8xf32>, vector<[4]xf32> }
        : vector<[4]xi1> -> vector<[4]xf32>
    %b = arith.addf %a, %v : vector<[4]xf32>
    scf.yield %b : vector<[4]xf32>
  }
  %sum = vector.reduction <add>, %r : vector<[4]xf32> into f32
  return %sum : f32
}
func.func @same(%a: vector<[4]xf32>) -> vector<[4]xf32> { return %a : vector<[4]xf32> }
func.func @fixed(%a: f32) -> f32 {
  %b = arith.addf %a, %a : f32
  return %b : f32
}
"""


@pytest.mark.parametrize("pipeline", ["", "canonicalize,cse"])
@pytest.mark.parametrize("flags", [None, (), ("--mlir-print-op-generic",)])
def test_a_scalable_vector_is_printed_but_never_run(pipeline, flags):
    module = mlirlab.parse(SCALABLE if flags is None else mlir_opt(SCALABLE, *flags)).apply(pipeline)
    assert module.fixed(2.0) == 4
    with pytest.raises(mlirlab.MLIRError, match="scalable"):
        module.f(np.ones(8, np.float32), 1)
    with pytest.raises(mlirlab.MLIRError, match="scalable"):
        module.same(np.ones(4, np.float32))
    if flags is not None and not pipeline:
        assert mlir_opt(str(module)) == mlir_opt(SCALABLE)


def test_directed_rounding_is_refused_rather_than_ignored():
    text = "func.func @f(%x: f32) -> f32 {{ %y = {} : f32 return %y : f32 }}"
    for op in ("arith.mulf %x, %x", "math.fma %x, %x, %x"):
        assert mlirlab.parse(text.format(f"{op} to_nearest_even")).f(2.0) in (4, 6)
        with pytest.raises(mlirlab.MLIRError, match="rounding"):
            mlirlab.parse(text.format(f"{op} upward")).f(2.0)


def test_new_ops_keep_the_location_of_the_op_that_they_replace():
    module = mlirlab.parse("""func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %y = stablehlo.tanh %x : tensor<4xf32> loc(#loc1)
      return %y : tensor<4xf32>
    }
    #loc1 = loc("Dense_1"("model.py":12:3))""")
    for pipeline in ("to-linalg", "to-linalg,tile{sizes=2}", "to-linalg,to-loops"):
        (line,) = [line for line in module.apply(pipeline).to_text(locations=True).split("\n") if "math.tanh" in line]
        assert line.endswith('loc("Dense_1"("model.py":12:3))')


def test_dominators_are_those_that_the_definition_gives():
    rng = random.Random(0)
    for _ in range(60):
        count = rng.randint(2, 14)
        targets = [(rng.randrange(1, count), rng.randrange(1, count)) for _ in range(count)]
        blocks = "".join(f"^b{k}: cf.cond_br %c, ^b{a}, ^b{b}\n" for k, (a, b) in enumerate(targets))
        module = mlirlab.parse(f"func.func @f(%c: i1) {{ {blocks.removeprefix('^b0:')} }}")
        region = ir_of(module).body.entry.first.body
        tree = dominator_tree(region)
        for block in tree:
            assert reached([block], tree.get) == set(tree) - reached_without(block, region.entry)


def reached(starts, following):
    seen, pending = set(), list(starts)
    while pending:
        if (block := pending.pop()) not in seen:
            seen.add(block)
            pending += following(block)
    return seen


def reached_without(removed, entry):
    return reached([entry], lambda block: [] if block is removed else block.successors) - {removed}


def test_a_users_op_makes_no_real_op_a_typo(monkeypatch):
    from mlirlab.ir import Dialect, Op, registry

    monkeypatch.setattr(registry, "_ops", registry.all_ops())
    monkeypatch.setattr(registry, "_modules", dict(registry._modules))
    Dialect("mine").op("tan")(type("Tan", (Op,), {}))
    with warnings.catch_warnings(action="error"):
        assert mlirlab.parse('"mine.tanh"() : () -> ()\n"mind.tan"() : () -> ()').op_counts()["mine.tanh"] == 1
