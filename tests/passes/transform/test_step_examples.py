"""The example of each step prints stably, keeps its answer, and leaves the structure that mlir-opt leaves."""

import numpy as np
import pytest
from oracles import mlir_opt
from structures import structure

import mlirlab
from mlirlab.ir.examples import example_program
from mlirlab.ir.registry import all_ops

STEPS = {cls.name: cls for cls in all_ops().values() if cls.dialect.name == "transform"}
EXAMPLES = {name: example_program(STEPS[name]) for name in sorted(STEPS)}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_prints_stably_and_keeps_its_answer(name):
    module = mlirlab.parse(EXAMPLES[name])
    assert STEPS[name].__doc__ and name in module.op_counts() and not module.unsupported_ops()
    for generic in (False, True):
        assert str(mlirlab.parse(module.to_text(generic=generic))) == str(module)
    scheduled = mlirlab.parse(str(module.apply("transform-interpreter")))
    np.testing.assert_allclose(scheduled.main(), module.main(), rtol=1e-6)


@pytest.fixture(scope="module", params=[False, True], ids=["custom", "generic"])
def left_by_mlir_opt(request, tmp_path_factory):
    ours = "// -----\n".join(mlirlab.parse(text).to_text(generic=request.param) for text in EXAMPLES.values())
    flags = ["--mlir-print-op-generic"] if request.param else []
    output = tmp_path_factory.mktemp("steps") / "out.mlir"  # apart from what transform.print prints
    mlir_opt(ours, "--split-input-file", "--transform-interpreter", "--canonicalize", "--cse", *flags, "-o", output)
    return dict(zip(EXAMPLES, output.read_text().split("// -----"), strict=True))


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_leaves_what_mlir_opt_leaves(name, left_by_mlir_opt):
    ours = mlirlab.parse(EXAMPLES[name]).apply("transform-interpreter,canonicalize,cse")
    assert structure(ours) == structure(mlirlab.parse(left_by_mlir_opt[name]))
