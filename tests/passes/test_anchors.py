"""A nested pipeline runs where mlir-opt runs it."""

import re

import pytest
from oracles import mlir_opt
from random_programs import RandomProgram

import mlirlab
from mlirlab.extend import compiler_pass
from mlirlab.passes.registry import all_passes
from mlirlab.passes.transform.examples import scheduling


def repeating(name, dialect="func"):
    return f"""{dialect}.func @{name}(%a: i32) -> i32 {{
      %0 = arith.addi %a, %a : i32
      %1 = arith.addi %a, %a : i32
      %2 = arith.muli %0, %1 : i32
      {dialect}.return %2 : i32
    }}
    """


PROGRAM = f"""module attributes {{gpu.container_module}} {{
  {repeating("host")}
  gpu.module @kernels {{
    {repeating("device", "gpu")}
    {repeating("helper")}
  }}
  module @inner {{ {repeating("nested")} module @innermost {{ {repeating("deepest")} }} }}
}}"""
REWRITTEN = {
    "cse": "host device helper nested deepest",
    "func.func(cse)": "host",
    "gpu.module(cse)": "device helper",
    "gpu.module(gpu.func(cse))": "device",
    "gpu.module(func.func(cse)),func.func(cse)": "host helper",
    "gpu.module(any(cse))": "device helper",
    "any(cse)": "host device helper nested deepest",
    "any(any(cse))": "device helper nested deepest",
    "any(func.func(cse))": "helper nested",
    "builtin.module(cse)": "nested deepest",
    "builtin.module(builtin.module(any(cse)))": "deepest",
    "gpu.func(cse)": "",
}


def rewritten(text):
    functions = re.split(r"func @", text)[1:]
    return " ".join(function.partition("(")[0] for function in functions if function.count("arith.addi") == 1)


@pytest.mark.parametrize("nest", REWRITTEN)
def test_only_what_the_anchor_picks_is_rewritten(nest):
    assert rewritten(str(mlirlab.parse(PROGRAM).apply(f"builtin.module({nest})"))) == REWRITTEN[nest]


@pytest.mark.parametrize("nest", REWRITTEN)
def test_mlir_opt_picks_the_same(nest):
    assert rewritten(mlir_opt(PROGRAM, f"--pass-pipeline=builtin.module({nest})")) == REWRITTEN[nest]


def test_the_outer_module_may_be_left_out():
    assert rewritten(str(mlirlab.parse(PROGRAM).apply("gpu.module(cse)"))) == "device helper"


def test_a_named_pipeline_keeps_the_anchor_around_it():
    module = mlirlab.parse(PROGRAM).apply("builtin.module(builtin.module(to-linalg))")
    assert rewritten(str(module)) == "nested deepest"


@pytest.mark.parametrize(
    "pipeline, advice",
    [
        ("gpu.func(cse)", "gpu.module(gpu.func(...))"),
        ("func.fnuc(cse)", "func.func(...)"),
    ],
)
def test_an_anchor_that_matches_nothing_says_what_would(pipeline, advice):
    (remark,) = mlirlab.parse(PROGRAM).apply(pipeline).remarks
    assert "it did not run" in remark and f"write builtin.module({advice})" in remark


@pytest.mark.parametrize("anchor", ["scf.for", "arith.addi"])
def test_an_anchor_must_be_isolated_from_above(anchor):
    with pytest.raises(mlirlab.MLIRError, match=f"on {anchor}, because it is not isolated") as caught:
        mlirlab.parse(PROGRAM).apply(f"func.func({anchor}(cse))")
    assert caught.value.location.column == len("func.func(") + 1


@pytest.mark.parametrize("whole_module, roots", [(False, ["func.func"] * 2), (True, ["builtin.module"])])
def test_a_users_pass_is_given_each_function_unless_it_asks_for_the_module(whole_module, roots):
    given = []

    @compiler_pass("note-roots", whole_module=whole_module)
    def note_roots(root, journal):
        given.append(root.name)

    assert not mlirlab.parse(repeating("f") + repeating("g")).apply("func.func(note-roots)").remarks
    assert given == roots


def test_a_pass_that_needs_a_module_says_when_it_goes_beyond_its_anchor():
    (remark,) = mlirlab.parse(PROGRAM).apply("func.func(symbol-dce)").remarks
    assert "also ran on what its anchor does not match" in remark


def test_a_call_in_a_gpu_module_finds_its_neighbour_and_is_inlined():
    module = mlirlab.parse(f"""gpu.module @kernels {{
      {repeating("helper")}
      func.func @caller(%a: i32) -> i32 {{
        %0 = func.call @helper(%a) : (i32) -> i32
        return %0 : i32
      }}
    }}""").apply("inline,gpu.module(cse)")
    assert rewritten(str(module)) == "helper caller"


def test_an_anchor_with_nothing_inside_says_so():
    (remark,) = mlirlab.parse("vendor.kernel @opaque").apply("vendor.kernel(cse)").remarks
    assert "found no region" in remark


OPTIONS = {"tile": "{sizes=2,3}", "distribute-workgroups": "{sizes=2}", "linalg-interchange": "{order=1,0}"}


@pytest.mark.parametrize("name", [name for name, known in all_passes().items() if known.is_builtin])
def test_a_pass_does_the_same_to_a_function_under_an_anchor(name):
    step = name + OPTIONS.get(name, "")
    for seed, preparation in enumerate(["", "to-dispatch", "tile{sizes=3,2},to-loops"]):
        module = mlirlab.parse(RandomProgram(seed).text).apply(preparation)
        if name == "transform-interpreter":
            steps = "transform.apply_cse to %f : !op"
            module = mlirlab.parse(scheduling(RandomProgram(seed).text, steps, f="func.func"))
        if name == "require-llvm":
            module = module.apply("to-llvm")
        anchor = "any" if name in ("to-llvm", "require-llvm") else "func.func"  # the function becomes an llvm.func
        assert str(module.apply(f"builtin.module({anchor}({step}))")) == str(module.apply(step))
