"""`from_jax`, `from_torch` and `from_triton`, with the real packages."""

import sys

import numpy as np
import pytest
from oracles import package

import mlirlab
from mlirlab import MLIRError

RNG = np.random.default_rng(0)
X, W = RNG.standard_normal((5, 7), np.float32), RNG.standard_normal((7, 3), np.float32)


def test_jax():
    jax = package("jax")

    def layer(params, x, unused):
        hidden = jax.nn.relu(x @ params["w"] + params["b"])
        return {"probabilities": jax.nn.softmax(hidden), "total": hidden.sum()}

    arguments = {"w": W, "b": W[0]}, X, X
    module = mlirlab.from_jax(layer, *arguments)
    for name, expected in layer(*arguments).items():
        np.testing.assert_allclose(module.main(*arguments)[name], expected, rtol=1e-5, atol=1e-6)
    assert "hidden = jax.nn.relu" in repr(module["main"].source())
    assert "from_jax" not in repr(module["main"].source())


def test_jax_failure_is_at_the_users_line():
    package("jax")

    def branches(x):
        return x if x.sum() > 0 else -x

    with pytest.raises(MLIRError, match="JAX cannot export") as caught:
        mlirlab.from_jax(branches, X)
    assert caught.value.line == branches.__code__.co_firstlineno + 1


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("dialect, prefix", [("linalg", "linalg."), ("stablehlo", "stablehlo.")])
def test_torch(dialect, prefix):
    torch, _ = package("torch"), package("torch_mlir")

    class Block(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.dense = torch.nn.Linear(7, 3)

        def forward(self, x):
            return torch.softmax(self.dense(x), -1)

    model = Block()
    module = mlirlab.from_torch(model, X, dialect=dialect)
    assert any(name.startswith(prefix) for name in module.op_counts())
    np.testing.assert_allclose(module.main(X), model(torch.tensor(X)).detach(), rtol=1e-5, atol=1e-6)
    assert "torch.softmax(self.dense(x), -1)" in repr(module["main"].source())


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_torch_function():
    torch, _ = package("torch"), package("torch_mlir")
    module = mlirlab.from_torch(lambda x, w: torch.tanh(x @ w), torch.tensor(X), W)
    np.testing.assert_allclose(module.main(X, W), np.tanh(X @ W), rtol=1e-5, atol=1e-6)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_torch_nests_and_builtins():
    torch, _ = package("torch"), package("torch_mlir")
    params = {"z": X, "a": -2 * X, "bias": None}
    found = mlirlab.from_torch(lambda p: {"y": p["z"] - p["a"], "x": p["a"] * 2}, params).main(params)
    np.testing.assert_allclose([found["y"], found["x"]], [3 * X, -4 * X], rtol=1e-6)
    assert np.array_equal(mlirlab.from_torch(torch.relu, X).main(X), np.maximum(X, 0))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_batch_norm_that_is_training_is_told_to_stop():
    torch, _ = package("torch"), package("torch_mlir")
    model = torch.nn.BatchNorm1d(7)
    with pytest.raises(MLIRError, match=r"(?s)writes to \w+, .*model.eval"):
        mlirlab.from_torch(model, X)
    np.testing.assert_allclose(mlirlab.from_torch(model.eval(), X).main(X), X, rtol=1e-4)


def test_jax_with_none_in_a_tree():
    package("jax")
    params = {"w": X, "b": None}
    doubled, nothing = mlirlab.from_jax(lambda p: (2 * p["w"], None), params).main(params)
    assert np.array_equal(doubled, 2 * X) and nothing is None


@pytest.fixture(scope="module")
def scale():
    triton = package("triton")
    global tl  # Triton looks names up among the globals of a kernel's module
    tl = package("triton.language")

    @triton.jit
    def scale(x, y, factor, count, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        inside = offsets < count
        tl.store(y + offsets, tl.load(x + offsets, mask=inside) * factor, mask=inside)

    return scale


def test_triton(scale):
    x, y = X.ravel(), np.zeros(35, np.float32)
    module = mlirlab.from_triton(scale, x, y, 1.0, 1, BLOCK=8)
    module.scale(x, y, 2.5, 33, grid=(5,))
    assert np.array_equal(y, np.where(np.arange(35) < 33, x * np.float32(2.5), 0))
    assert "5 programs" in repr(module.tiles("scale", x, y, 2.5, 33, grid=(5,)))
    assert "inside = offsets < count" in repr(module["scale"].source())


def test_triton_with_layouts(scale):
    x, y = X.ravel(), np.zeros(35, np.float32)
    module = mlirlab.from_triton(scale, x, y, 1.0, 1, BLOCK=256, num_warps=2)
    module.scale(x, y, 2.0, 35, grid=(1,))
    assert np.array_equal(y, 2 * x)
    assert module["scale"].layouts().elements_held("%inside").shape == (64, 4)


def test_triton_through_its_tuners_and_with_none(scale):
    triton = package("triton")

    @triton.autotune([triton.Config({"BLOCK": 8}), triton.Config({"BLOCK": 16})], key=[])
    @triton.heuristics({"SHIFTS": lambda given: given["shift"] is not None})
    @triton.jit
    def copy(x, shift, y, BLOCK: tl.constexpr, SHIFTS: tl.constexpr):
        offsets = tl.arange(0, BLOCK)
        values = tl.load(x + offsets)
        if SHIFTS:
            values += tl.load(shift + offsets)
        tl.store(y + offsets, values)

    x = X.ravel()
    for shift, chosen, expected in [(None, {}, x[:8]), (x, {"BLOCK": 32}, 2 * x[:32])]:
        y = np.zeros(35, np.float32)
        mlirlab.from_triton(copy, x, shift, y, **chosen).copy(x, shift, y, grid=(1,))
        assert np.array_equal(y, np.pad(expected, (0, 35 - len(expected))))


def test_tritons_objection_is_at_the_users_line(scale):
    with pytest.raises(MLIRError) as caught:
        mlirlab.from_triton(scale, X, X, 1.0, 1, BLOCK=7)
    assert caught.value.line == scale.fn.__code__.co_firstlineno + 2
    assert caught.value.message.count("power of 2") == 1


@pytest.mark.parametrize(
    "count, constexprs, words",
    [(4, {}, "BLOCK is a tl.constexpr"), (3, {"BLOCK": 8}, "takes 4 arguments"), (4, {"BLOCK": 7}, "power of 2")],
)
def test_triton_mistakes(scale, count, constexprs, words):
    with pytest.raises(MLIRError, match=words):
        mlirlab.from_triton(scale, *[X, X, 1.0, 1][:count], **constexprs)


@pytest.mark.parametrize("name", ["jax", "torch", "triton"])
def test_a_missing_package_is_named(name, monkeypatch):
    monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(MLIRError, match=f"pip install {name}"):
        getattr(mlirlab, f"from_{name}")(abs, X)
