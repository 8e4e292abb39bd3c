"""Every op has an example, which must parse, print stably in both forms, and run."""

import warnings

import pytest
from oracles import mlir_opt

import mlirlab
from mlirlab.ir.examples import example_program
from mlirlab.ir.registry import all_ops
from mlirlab.runtime.random_inputs import random_arguments

OPS = {cls.name: cls for cls in all_ops().values()}
UPSTREAM = "affine arith bufferization builtin cf complex func index linalg math memref ml_program scf".split()
UPSTREAM += ["shape", "tensor", "ub", "vector"]
NOT_IN_LLVM_22 = {
    "arith.convertf",
    "arith.subui_extended",
}


@pytest.mark.parametrize("name", sorted(OPS))
def test_example_prints_stably_and_runs(name):
    assert OPS[name].__doc__
    with warnings.catch_warnings():
        warnings.simplefilter("error", mlirlab.MLIRWarning)
        module = mlirlab.parse(example_program(OPS[name]))
        assert name in module.op_counts() or name in {op.spelling for op in module._root.walk()}
        for generic in (False, True):
            assert str(mlirlab.parse(module.to_text(generic=generic))) == str(module)
        module.run("main", *random_arguments(module._function("main")))


@pytest.mark.parametrize("dialect", sorted({name.partition(".")[0] for name in OPS}.intersection(UPSTREAM)))
@pytest.mark.parametrize(
    "generic, flag",
    [(False, "--mlir-print-debuginfo"), (False, "--mlir-print-op-generic"), (True, "--mlir-print-local-scope")],
)
def test_mlir_opt_and_we_read_each_other(dialect, generic, flag):
    names = [name for name in OPS if name.startswith(f"{dialect}.") and name not in NOT_IN_LLVM_22]
    modules = [mlirlab.parse(example_program(OPS[name])) for name in names]
    ours = "// -----\n".join(module.to_text(generic=generic) for module in modules)
    theirs = mlir_opt(ours, "--split-input-file", flag).split("// -----")
    assert [mlirlab.parse(text).op_counts() for text in theirs] == [module.op_counts() for module in modules]
