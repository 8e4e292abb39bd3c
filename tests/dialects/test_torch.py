"""The torch dialect: what torch-mlir exports gives PyTorch's answer, and the rest works without PyTorch."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from oracles import iree_tool, package

import mlirlab
from mlirlab.analysis.graph import dataflow_of
from mlirlab.api.module import definition_of

VECTOR, MUTABLE = "!torch.vtensor<[3],f32>", "!torch.tensor<[3],f32>"
X = np.array([1, -2, 3], np.float32)


def zoo():
    package("torch")
    package("torch_mlir")
    import torch_models

    return torch_models


def inputs_for(name, batch=None):
    _, shape, dtype = zoo().models()[name]
    return [package("torch").randn(batch or shape[0], *shape[1:]).to(dtype) for _ in range(2)]


@cache
def text_of(name, output_type="raw", dynamic=False):
    return zoo().exported(zoo().models()[name][0], inputs_for(name), output_type, dynamic)


def as_numpy(tensor):
    if str(tensor.dtype) == "torch.bfloat16":
        return tensor.detach().float().numpy().astype(ml_dtypes.bfloat16)
    return tensor.detach().numpy()


def function(parameters, body, result_type):
    return mlirlab.parse(f"func.func @f({parameters}) -> {result_type} {{\n{body}\nreturn %r : {result_type}\n}}")


@pytest.mark.parametrize(
    "name, output_type, dynamic",
    [
        ("attention", "raw", True),
        ("attention", "torch", False),
        ("bfloat16", "raw", False),
        ("convolutions", "raw", False),
        ("decoder", "torch", False),
        ("einsum", "torch", True),
        ("integers", "raw", False),
        ("lookup", "torch", False),
        ("loss", "torch", False),
        ("recurrent", "raw", False),
        ("resampling", "torch", False),
        ("rotary", "torch", False),
        ("routing", "raw", False),
        ("statistics", "torch", False),
        ("updates", "raw", False),
    ],
)
def test_an_exported_model_gives_pytorchs_answer(name, output_type, dynamic):
    module = mlirlab.parse(text_of(name, output_type, dynamic))
    assert str(mlirlab.parse(module.to_text(generic=True))) == str(module)
    inputs = inputs_for(name, batch=5 if dynamic else None)
    wanted = zoo().models()[name][0](*inputs)
    for variant in (module, module.apply("canonicalize,cse")):
        found = variant.main(*map(as_numpy, inputs))
        for ours, theirs in zip(*(x if isinstance(x, tuple) else [x] for x in (found, wanted)), strict=True):
            assert ours.dtype == as_numpy(theirs).dtype
            np.testing.assert_allclose(ours.astype(float), as_numpy(theirs).astype(float), rtol=1e-4, atol=1e-5)


def lowered(text, pipeline, *flags):
    command = [iree_tool("torch-mlir-opt"), f"--pass-pipeline=builtin.module({pipeline})", *flags]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    "pipeline, passes_through",
    [
        (
            "torchdynamo-export-to-torch-backend-pipeline,torch-backend-to-linalg-on-tensors-backend-pipeline",
            "torch_c.",
        ),
        ("torch-reify-shape-calculations,torch-reify-dtype-calculations,inline", "torch.shape.calculate"),
    ],
)
def test_a_real_log_is_checked_and_a_planted_fault_found(pipeline, passes_through):
    printing = ["--mlir-print-ir-after-all", "--mlir-print-ir-module-scope", "--mlir-disable-threading"]
    log = lowered(text_of("convolutions"), pipeline, *printing).stderr
    dumps = re.split(r"(?m)^(?=// -----// IR Dump )", log)[1:30]
    inputs = list(map(as_numpy, inputs_for("convolutions")))
    assert passes_through in "".join(dumps)
    assert {mark.status for mark in mlirlab.parse_log("".join(dumps)).check("main", *inputs).marks} == {"same"}
    dumps[1] = dumps[1].replace("aten.add.Tensor %", "aten.sub.Tensor %")
    assert mlirlab.parse_log("".join(dumps[:3])).check("main", *inputs).first_divergence == 1


def test_torch_mlir_reads_what_we_print():
    for text in (text_of("attention", "raw", True), text_of("routing")):
        ours = mlirlab.parse(text)
        assert mlirlab.parse(lowered(str(ours), "").stdout).op_counts() == ours.op_counts()


def test_a_graph_has_a_node_for_each_operator_and_none_for_its_settings():
    graph = dataflow_of(definition_of(mlirlab.parse(text_of("convolutions"))["main"]))
    assert not [node.title for node in graph.nodes if re.search("constant|literal|Construct", node.title)]
    [convolution] = [node for node in graph.nodes if node.title.startswith("torch.aten.conv")]
    assert convolution.lines[0] == "with const 6x4x3x3xf32, const 6xf32"
    assert convolution.lines[1].startswith("and [2, 2], [1, 1]")


def test_a_graph_follows_tensors_through_a_list():
    graph = dataflow_of(definition_of(mlirlab.parse(text_of("rotary", "torch"))["main"]))
    assert sum(edge.target.title == "torch.aten.cat" for edge in graph.edges) == 2


def test_without_pytorch_everything_but_a_run_works():
    script = f"""if True:
        import sys, mlirlab
        module = mlirlab.parse('''func.func @f(%x: {VECTOR}) -> {VECTOR} {{
          %r = torch.aten.relu %x : {VECTOR} -> {VECTOR}
          return %r : {VECTOR}
        }}''')
        assert "torch.aten.relu" in module.apply("canonicalize,cse").graph()._repr_html_() + str(module)
        assert "torch" not in sys.modules
        sys.modules["torch"] = None
        module.f([1, 2, 3])"""
    message = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "torch.aten.relu: it is run by PyTorch, which is not installed" in message and "pip install torch" in message


@pytest.mark.parametrize(
    "name",
    [
        "aten.from_file",
        "aten.save",
        "aten._print",
        "debugprims.load_tensor",
        "aten.__class__",
        "aten.relu.__init__",
        "x",
    ],
)
def test_only_tensor_operators_can_be_reached(name, tmp_path):
    package("torch")
    body = f"""%path = torch.constant.str "{tmp_path}/file"
        %r = torch.operator "torch.{name}"(%x, %path) : ({VECTOR}, !torch.str) -> {VECTOR}"""
    with pytest.raises(mlirlab.MLIRError, match="only PyTorch's own operators|has no operator"):
        function(f"%x: {VECTOR}", body, VECTOR).f(X)
    assert not list(tmp_path.iterdir())


def test_an_in_place_operator_writes_through_a_view_to_the_callers_array():
    package("torch")
    body = f"""%zero = torch.constant.int 0
        %one = torch.constant.int 1
        %before = torch.copy.to_vtensor %x : {VECTOR}
        %view = torch.aten.select.int %x, %zero, %one : {MUTABLE}, !torch.int, !torch.int -> !torch.tensor<[],f32>
        %same = torch.aten.neg_ %view : !torch.tensor<[],f32> -> !torch.tensor<[],f32>
        %r = torch.aten.add.Tensor %before, %x, %one : {VECTOR}, {MUTABLE}, !torch.int -> {VECTOR}"""
    x = X.copy()
    assert function(f"%x: {MUTABLE}", body, VECTOR).apply("canonicalize,cse").f(x).tolist() == [2, 0, 6]
    assert x.tolist() == [1, 2, 3]


def test_the_manuals_example_runs():
    package("torch")
    [example] = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/torch.md").read_text(), re.DOTALL)
    exec(example, {})


def test_an_in_place_operator_leaves_a_value_tensor_alone():
    package("torch")
    body = f"""%y = torch.aten.neg %x : {VECTOR} -> {VECTOR}
        %z = torch.operator "torch.aten.relu_"(%y) : ({VECTOR}) -> {VECTOR}
        %r = torch.aten.minimum %y, %z : {VECTOR}, {VECTOR} -> {VECTOR}"""
    assert function(f"%x: {VECTOR}", body, VECTOR).f(X).tolist() == [-1, 2, -3]


def test_lists_that_change_are_not_merged():
    body = """%a = torch.prim.ListConstruct : () -> !torch.list<int>
        %r = torch.prim.ListConstruct : () -> !torch.list<int>
        %true = torch.constant.bool true
        torch.prim.Loop %n, %true, init() {
        ^bb0(%i: !torch.int):
          %0 = torch.aten.append.t %a, %i : !torch.list<int>, !torch.int -> !torch.list<int>
          %length = torch.aten.len.t %a : !torch.list<int> -> !torch.int
          %1 = torch.aten.append.t %r, %length : !torch.list<int>, !torch.int -> !torch.list<int>
          torch.prim.Loop.condition %true, iter()
        } : (!torch.int, !torch.bool) -> ()"""
    module = function("%n: !torch.int", body, "!torch.list<int>")
    assert module.f(3) == module.apply("canonicalize,cse,loop-invariant-code-motion,sccp").f(3) == [1, 2, 3]


@pytest.mark.parametrize("most_trips, wanted", [(0, 1), (1, 2), (3, 8), (100, 32)])
def test_a_loop_stops_at_its_count_or_its_condition(most_trips, wanted):
    body = f"""%true = torch.constant.bool true
        %most = torch.constant.int {most_trips}
        %limit = torch.constant.int 20
        %r = torch.prim.Loop %most, %true, init(%n) {{
        ^bb0(%i: !torch.int, %x: !torch.int):
          %twice = torch.aten.add.int %x, %x : !torch.int, !torch.int -> !torch.int
          %go_on = torch.aten.lt.int %twice, %limit : !torch.int, !torch.int -> !torch.bool
          torch.prim.Loop.condition %go_on, iter(%twice : !torch.int)
        }} : (!torch.int, !torch.bool, !torch.int) -> !torch.int"""
    module = function("%n: !torch.int", body, "!torch.int")
    assert module.f(1) == module.apply("canonicalize,sccp").f(1) == wanted


def test_optionals_and_tuples_pass_both_ways():
    pair = "!torch.tuple<bool, optional<vtensor<[3],f32>>>"
    body = f"""%none = torch.constant.none
        %is = torch.aten.__is__ %x, %none : !torch.optional<vtensor<[3],f32>>, !torch.none -> !torch.bool
        %r = torch.prim.TupleConstruct %is, %x : !torch.bool, !torch.optional<vtensor<[3],f32>> -> {pair}"""
    module = function("%x: !torch.optional<vtensor<[3],f32>>", body, pair)
    assert module.f(None) == (True, None)
    assert not module.f(X)[0] and module.f(X)[1].tolist() == X.tolist()


def test_a_product_is_computed_in_the_dtype_of_its_result():
    package("torch")
    narrow, wide = "!torch.vtensor<[1,1],si8>", "!torch.vtensor<[1,1],si32>"
    body = f"%r = torch.aten.mm %x, %x : {narrow}, {narrow} -> {wide}"
    assert function(f"%x: {narrow}", body, wide).f([[100]]).tolist() == [[10000]]


def test_quantized_tensors_pass_between_operators():
    package("torch")
    quantized = "!torch.vtensor<[3],!torch.qint8>"
    body = f"""%scale = torch.constant.float 2.0
        %zero = torch.constant.int 0
        %qint8 = torch.constant.int 12
        %q = torch.aten.quantize_per_tensor %x, %scale, %zero, %qint8
            : {VECTOR}, !torch.float, !torch.int, !torch.int -> {quantized}
        %r = torch.aten.dequantize.self %q : {quantized} -> {VECTOR}"""
    assert function(f"%x: {VECTOR}", body, VECTOR).f([0.9, -2.2, 3.4]).tolist() == [0, -2, 4]


def test_random_numbers_repeat_warn_and_leave_the_users_generator_alone():
    torch = package("torch")
    body = f"""%half = torch.constant.float 0.5
        %r = torch.aten.dropout %x, %half, %train : {VECTOR}, !torch.float, !torch.bool -> {VECTOR}"""
    module, state = function(f"%x: {VECTOR}, %train: !torch.bool", body, VECTOR), torch.get_rng_state()
    assert module.f(X, False).tolist() == X.tolist()
    with pytest.warns(mlirlab.MLIRWarning, match="draws random numbers"):
        assert module.f(X, True).tolist() == module.f(X, True).tolist() != X.tolist()
    assert torch.equal(state, torch.get_rng_state())


def test_an_element_may_be_typed_as_a_vector_of_one_as_the_onnx_importer_does():
    package("torch")
    one = "!torch.vtensor<[1],f32>"
    module = mlirlab.parse(f"""func.func @f(%x: {VECTOR}, %axis: !torch.int, %at: !torch.int) -> {one} {{
      %r = torch.aten.select.int %x, %axis, %at : {VECTOR}, !torch.int, !torch.int -> {one}
      return %r : {one}
    }}""")
    assert module.f(X, 0, 1).tolist() == [-2]


def test_two_sizes_for_one_symbol_are_an_error():
    x, y = (as_numpy(inputs_for("attention", batch)[0]) for batch in (4, 1))
    with pytest.raises(mlirlab.MLIRError, match="cannot be both 4 and 1"):
        mlirlab.parse(text_of("attention", "raw", True)).main(x, y)


@pytest.mark.parametrize(
    "body, message",
    [
        (f"%r = torch.aten.mm %x, %x : {VECTOR}, {VECTOR} -> {VECTOR}", "torch.aten.mm: PyTorch says: .*matrix"),
        (f"%r = torch.aten.sum %x : {VECTOR} -> {VECTOR}", r"the result has the shape \[\]"),
        (f"%r = torch.aten.rellu %x : {VECTOR} -> {VECTOR}", "has no operator aten.rellu"),
        (f'%r = torch.operator "onnx.Relu"(%x) : ({VECTOR}) -> {VECTOR}', "onnx.Relu can be read, but not run"),
    ],
)
def test_an_error_names_the_op_and_its_line(body, message):
    package("torch")
    with pytest.raises(mlirlab.MLIRError, match=f"line 2.*{message}"):
        function(f"%x: {VECTOR}", body, VECTOR).f(X)
