"""TOSA's numbers, as we run it and as we lower it, against MLIR's lowering and against PyTorch."""

import numpy as np
import pytest
from oracles import FROM_TOSA, mlir_opt, package, runner_results, tool
from pass_logs import log_of
from tosa_programs import FAMILIES, convolutions, pools, random_program, rescales

import mlirlab
from mlirlab.logs.tool import run_tool

pytestmark = pytest.mark.filterwarnings("error::mlirlab.MLIRWarning")
by_family = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)


def assert_same(program, found, expected):
    """Integers exactly. mlir-runner prints six digits of a float."""
    for line, ours, theirs in zip(program.results.values(), found, expected, strict=True):
        assert np.shape(ours) == np.shape(theirs), line
        if ours.dtype.kind in "biu":
            np.testing.assert_array_equal(ours, theirs, line)
        else:
            np.testing.assert_allclose(np.float64(ours), np.float64(theirs), rtol=1e-5, atol=1e-4, err_msg=line)


def rounds_for(family):
    """More for a family of few ops."""
    return max(3, 12 // len(random_program(family, 0, 1).results))


@by_family
def test_we_run_and_lower_as_mlir_does(family):
    program = random_program(family, 0, rounds_for(family))
    module, arguments = mlirlab.parse(program.text), program.arguments.values()
    theirs = mlir_opt(program.text, f"--pass-pipeline=builtin.module({''.join(FROM_TOSA.split())})")
    expected = runner_results(mlirlab.parse(theirs), "f", *arguments)
    assert_same(program, module.f(*arguments), expected)
    lowered = module.apply("tosa-to-linalg{full}")
    assert_same(program, mlirlab.parse(mlir_opt(str(lowered))).f(*arguments), expected)


@by_family
def test_open_sizes_change_nothing(family):
    fixed, open_sizes = (random_program(family, 1, rounds_for(family), dynamic) for dynamic in (False, True))
    arguments, module = fixed.arguments.values(), mlirlab.parse(open_sizes.text)
    expected = mlirlab.parse(fixed.text).f(*arguments)
    assert_same(fixed, module.f(*arguments), expected)
    assert_same(fixed, mlirlab.parse(mlir_opt(str(module.apply("tosa-to-linalg{full}")))).f(*arguments), expected)


@by_family
@pytest.mark.parametrize("pipeline", ["to-dispatch", "to-linalg,to-loops"])
def test_the_later_passes_take_it(family, pipeline):
    program = random_program(family, 2, 1)
    rescales(program)
    module, arguments = mlirlab.parse(program.text), program.arguments.values()
    lowered = module.apply(pipeline)
    assert "tosa." not in str(lowered)
    assert_same(program, lowered.f(*arguments), module.f(*arguments))


def test_a_log_of_mlirs_lowering_runs_whole_and_shows_a_planted_fault():
    program = random_program(convolutions, 3, 1)
    pools(program)
    rescales(program)
    log = mlirlab.PassLog(run_tool(tool("mlir-opt"), "tosa-to-linalg-pipeline", program.text))
    arguments = program.arguments.values()
    assert {mark.status for mark in log.check("f", *arguments).marks} == {"same"}
    start = next(position for position, snapshot in enumerate(log) if "tosa.rescale" not in snapshot.text)
    texts = [s.text.replace("arith.minsi", "arith.maxsi") if k >= start else s.text for k, s in enumerate(log)]
    assert log_of(*texts).check("f", *arguments).first_divergence == start


def resnet(torch):
    nn = torch.nn

    class Block(nn.Module):
        def __init__(self, inputs, outputs, stride):
            super().__init__()
            first, second = nn.Conv2d(inputs, outputs, 3, stride, 1), nn.Conv2d(outputs, outputs, 3, 1, 2, dilation=2)
            self.path = nn.Sequential(first, nn.BatchNorm2d(outputs), nn.ReLU(), second)
            self.shortcut = nn.Conv2d(inputs, outputs, 1, stride)

        def forward(self, x):
            return torch.relu(self.path(x) + self.shortcut(x))

    stem = [nn.Conv2d(3, 6, 7, 2, 3), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(11, 5)]
    return nn.Sequential(*stem, Block(6, 7, 1), Block(7, 11, 2), *head).eval()


def quantized(torch):
    ops = torch.ops.quantized_decomposed
    import torch.ao.quantization.fx._decomposed  # noqa: F401  (which declares those ops)

    def through_i8(x, scale, zero_point):
        parameters = scale, zero_point, -128, 127, torch.int8
        return ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *parameters), *parameters)

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("filters", torch.randint(-127, 128, (4, 3, 3, 3), dtype=torch.int8))

        def forward(self, x):
            filters = ops.dequantize_per_tensor(self.filters, 2.0**-8, 0, -128, 127, torch.int8)
            x = torch.nn.functional.conv2d(through_i8(x, 2.0**-5, 3), filters, stride=2, padding=1)
            return through_i8(torch.relu(x), 2.0**-5, -128)

    return Net()


@pytest.mark.parametrize("make", [resnet, quantized])
def test_a_model_from_torch_mlir_matches_pytorch(make):
    torch, _ = package("torch"), package("torch_mlir")
    from torch_mlir import fx

    torch.manual_seed(0)
    model, x = make(torch), torch.randn(2, 3, 37, 30)
    module = mlirlab.parse(str(fx.export_and_import(model, x, output_type="tosa")))
    for form in (module, module.apply("to-dispatch")):
        np.testing.assert_allclose(form.main(x.numpy()), model(x).detach().numpy(), rtol=1e-5, atol=1e-6)
