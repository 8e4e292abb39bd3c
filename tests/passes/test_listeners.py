"""Every pass makes every change through the rewriter, and what it builds keeps a `loc(...)` of the model."""

import warnings

import pytest
from listening import Mirror
from paths import DATA, TESTS
from random_programs import RandomProgram

from mlirlab.diagnostics import Source
from mlirlab.dialects import arith
from mlirlab.ir import f64, rewriter
from mlirlab.ir.examples import example_program
from mlirlab.ir.registry import all_ops
from mlirlab.lit.run_lines import read_run_lines
from mlirlab.passes.pipeline import parse_pipeline, run_steps
from mlirlab.reading import read_module
from mlirlab.syntax.parts import split_parts

LIT = TESTS / "passes" / "lit"
DOWN_TO_BRANCHES = "to-loops,loop-invariant-code-motion,loop-unroll{factor=2},lower-affine,convert-scf-to-cf"
PIPELINES_FOR_LINALG = [
    "linalg-generalize-named-ops,linalg-interchange{order=1,0},to-dispatch,outline-dispatch-regions,"
    "distribute-workgroups{sizes=3,2},demote-i64-to-i32,demote-f64-to-f32",
    f"tile{{sizes=2,3,2 fuse=true}},scf-for-loop-peeling,canonicalize,vectorize,canonicalize,{DOWN_TO_BRANCHES}",
    "tile{sizes=2,2 forall=true},one-shot-bufferize{bufferize-function-boundaries},convert-scf-to-cf,canonicalize",
]


def faults(text, pipeline):
    """What the passes of the pipeline did in silence, or built without a location."""
    with warnings.catch_warnings(action="ignore"):
        root = read_module(text)
    for op in root.walk():
        op.location = op.location and op.location._replace(origin='"model.py":1:1')
    found = set()
    for step in parse_pipeline(pipeline):
        mirror, old = Mirror(root), set(root.walk())
        with rewriter.listening(root, mirror):
            next(run_steps(root, [step]))
        lost = [op for op in root.walk() if op not in old and not (op.location and op.location.origin)]
        changes = [*mirror.unannounced(), *(f"{op.name} has no loc" for op in lost)]
        found.update(f"{step.definition.name}: {change}" for change in changes)
    return found


@pytest.mark.parametrize("path", sorted(LIT.rglob("*.mlir")), ids=lambda path: path.relative_to(LIT).as_posix())
def test_on_the_programs_of_the_lit_files(path):
    """Each registered pass has such a file, as test_lit_files.py checks."""
    source = Source(path.read_text())
    for run in read_run_lines(source):
        for part in split_parts(source) if run.split_input else [source]:
            if "expected-error" not in part.text:
                assert not faults(part.text, run.pipeline)


@pytest.mark.parametrize("pipeline", PIPELINES_FOR_LINALG, ids=["dispatches", "vectors", "forall"])
def test_on_random_linalg_programs(pipeline):
    assert not set().union(*(faults(RandomProgram(seed).text, pipeline) for seed in range(12)))


@pytest.mark.parametrize("name", ["add", "softmax", "bdot", "welford_unoptimised", "wh"])
def test_on_triton_kernels(name):
    assert not faults((DATA / "triton" / f"{name}.mlir").read_text(), "inline,triton-to-linalg,canonicalize,cse")


@pytest.mark.parametrize("dialect", ["stablehlo", "chlo", "linalg", "tensor", "affine", "scf", "cf", "vector"])
def test_on_the_example_of_each_op(dialect):
    classes = dict.fromkeys(cls for cls in all_ops().values() if cls.dialect.name == dialect)
    pipeline = "stablehlo-legalize-to-linalg,one-shot-bufferize,convert-linalg-to-loops,lower-affine,convert-scf-to-cf"
    pipeline = f"inline,chlo-legalize-to-stablehlo,{pipeline},canonicalize"
    assert not set().union(*(faults(example_program(cls), pipeline) for cls in classes))


SILENT_CHANGES = {
    "arith.addf appeared": lambda add, mul: add.block.insert(add.clone(), mul),
    "arith.mulf vanished": lambda add, mul: add.block.remove(mul),
    "ops changed their order": lambda add, mul: add.block.insert(mul, add),
    "arith.addf changed its operands": lambda add, mul: add.operands.reverse(),
    "arith.addf changed its attributes or result types": lambda add, mul: add.attributes.update(mark=1),
    "func.func changed its blocks or their arguments": lambda add, mul: add.block.add_arg(f64),
}


@pytest.mark.parametrize("expected", SILENT_CHANGES)
def test_the_mirror_notices_a_silent_change(expected):
    root = read_module("""func.func @f(%a: f32, %b: f32) {
      %sum = arith.addf %a, %b : f32
      %product = arith.mulf %a, %b : f32
      return
    }""")
    mirror = Mirror(root)
    SILENT_CHANGES[expected](*(op for op in root.walk() if isinstance(op, arith.AddF | arith.MulF)))
    assert mirror.unannounced() == [expected]
