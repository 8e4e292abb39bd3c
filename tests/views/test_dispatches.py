"""The table of dispatches, their layers, and taking one out."""

import subprocess

import numpy as np
import pytest
from oracles import iree_tool, package

import mlirlab
from benchmarks.logs import TARGET
from mlirlab import MLIRError
from mlirlab.cli import main

MODEL = """
func.func @main(%x: tensor<?x6xf32>, %v: tensor<6x5xf32>, %w: tensor<5x3xf32>) -> tensor<?x3xf32> {
  %0 = stablehlo.dot %x, %v : (tensor<?x6xf32>, tensor<6x5xf32>) -> tensor<?x5xf32> loc(#first)
  %1 = stablehlo.tanh %0 : tensor<?x5xf32> loc("jit(f)/one/tanh"("net.py":4:1))
  %2 = stablehlo.dot %1, %w : (tensor<?x5xf32>, tensor<5x3xf32>) -> tensor<?x3xf32> loc(#second)
  return %2 : tensor<?x3xf32>
}
#second = loc("jit(f)/<two>/dot"("net.py":9:1))
#first = loc("jit(f)/one/dot"(callsite("/lib/site-packages/jax/x.py":1:1 at "net.py":3:1)))
"""
STATIC = MODEL.replace("?", "7")
X, V, W = (np.random.default_rng(0).standard_normal(shape).astype(np.float32) for shape in ((7, 6), (6, 5), (5, 3)))


def formed(text, stage):
    if stage.startswith(("to-", "stablehlo")):
        return mlirlab.parse(text).apply(stage)
    command = [iree_tool("iree-compile"), "-", *TARGET, f"--compile-to={stage}", "--mlir-print-debuginfo"]
    return mlirlab.parse(subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout)


STAGES = [
    "stablehlo-legalize-to-linalg,form-dispatch-regions",
    "to-dispatch,outline-dispatch-regions",
    "flow",
    "stream",
]


@pytest.mark.parametrize("stage", STAGES)
def test_figures_layers_and_lines(stage):
    first, second = formed(STATIC, stage)["main"].dispatches()
    assert (first.flops, second.flops) == (2 * 7 * 6 * 5 + 7 * 5, 2 * 7 * 5 * 3)
    assert (first.bytes, second.bytes) == (4 * (42 + 30 + 35), 4 * (35 + 15 + 21))
    assert (first.root, first.layers, second.layers) == ("linalg.matmul", ["one"], ["<two>"])
    assert list(map(str, first.lines)) == ["net.py:3", "net.py:4"]
    assert second.shapes == "7x5xf32, 5x3xf32 → 7x3xf32"


@pytest.mark.parametrize("stage", STAGES)
def test_a_dispatch_is_taken_out_with_its_true_inputs(stage):
    dispatch = formed(MODEL, stage)["main"].dispatches()[-1]
    assert dispatch.flops is None
    module, inputs = dispatch.extract(X, V, W)
    hidden = np.tanh(X @ V)
    np.testing.assert_allclose(next(each for each in inputs if each.shape == (7, 5)), hidden, atol=1e-5)
    np.testing.assert_allclose(mlirlab.parse(str(module)).main(*inputs), hidden @ W, atol=1e-5)


def test_the_table_sorts_and_opens():
    function = formed(STATIC, "to-dispatch")["main"]
    assert [each.number for each in function.dispatches("layer")] == [1, 0]
    with pytest.raises(MLIRError, match="did you mean flops"):
        function.dispatches("flop")
    table = function.dispatches()._live_view()
    table.change(table.order, "layer")
    table.change(table.opened, 0)
    assert table.html.index("&lt;two&gt;") < table.html.index(">one<") and "math.tanh" in table.saved_html
    assert "no dispatch" in repr(mlirlab.parse(STATIC)["main"].dispatches())


@pytest.mark.parametrize("pipeline", ["", "to-dispatch"])
def test_the_graph_groups_by_layer(pipeline):
    module = mlirlab.parse(STATIC).apply(pipeline)
    assert module.graph(layers=True).source.count("cluster_layer") == 2
    assert "cluster_layer" not in module.graph().source


def test_pytorchs_submodules_are_the_layers():
    torch, _ = package("torch"), package("torch_mlir")
    model = torch.nn.Sequential(torch.nn.Linear(6, 5), torch.nn.Sequential(torch.nn.Linear(5, 3)))
    dispatches = mlirlab.from_torch(model, X).apply("to-dispatch")["main"].dispatches()
    assert [each.layers for each in dispatches if each.flops] == [["0"], ["1.0"]]


def test_the_command_lists_and_extracts(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.mlir").write_text(STATIC)
    np.savez("in.npz", X, V, W)
    command = "dispatches net.mlir --passes to-dispatch --input in.npz".split()
    assert main(command) == 0 and "2 dispatches, 665 FLOPs" in capsys.readouterr().out
    assert main([*command, "--extract", "1", "-o", "in.mlir"]) == 1  # in.npz is an input
    assert main([*command, "--extract", "1", "-o", "one.mlir"]) == 0
    np.testing.assert_allclose(mlirlab.load("one.mlir").main("one.npz"), np.tanh(X @ V) @ W, atol=1e-5)
