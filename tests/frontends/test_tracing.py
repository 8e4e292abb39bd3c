"""`from_numpy`, against NumPy itself."""

import math
import pickle
import warnings
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
from numpy_expressions import random_steps
from numpy_models import cnn, gpt, gpt_example, heat

import mlirlab
from mlirlab import MLIRError, from_numpy

X = np.linspace(-2, 3, 21, dtype=np.float32).reshape(3, 7)


def assert_same(found, expected):
    expected = np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "fc":
        tolerance = 20 * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(found, expected)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::mlirlab.MLIRWarning")
@pytest.mark.parametrize("first_seed, pipeline", [(0, None), (100, None), (780, None), (200, "to-dispatch")])
def test_random_expressions(first_seed, pipeline):
    for seed in range(first_seed, first_seed + 50):
        for function, arguments, expected in random_steps(seed):
            module = mlirlab.parse(str(from_numpy(function, *arguments)))
            assert_same((module.apply(pipeline) if pipeline else module).main(*arguments), expected)


@pytest.mark.parametrize("name", "floor_divide remainder logaddexp fmax maximum less arctan2 divide".split())
def test_infinities_nans_and_zeros(name):
    values = np.array([-np.inf, -2.5, -1, -0.0, 0, 0.1, 1, 7, np.inf, np.nan])
    with np.errstate(all="ignore"):
        expected = getattr(np, name).outer(values, values)
    assert_same(from_numpy(getattr(np, name).outer, values, values).main(values, values), expected)


@pytest.mark.parametrize("function", [np.argmax, np.argmin, np.sort, np.max, lambda x: np.argsort(x, stable=True)])
def test_a_nan_has_the_place_that_numpy_gives_it(function):
    values = np.array([3, np.nan, -np.inf, 3, np.nan, np.inf])
    assert_same(from_numpy(function, values).main(values), function(values))


def _cnn_example():
    rng = np.random.default_rng(1)
    return [rng.standard_normal(shape, np.float32) / 4 for shape in [(2, 9, 11, 3), (3, 3, 3, 5), (100, 7)]]


@pytest.mark.parametrize("pipeline", ["cse", "to-dispatch"])
@pytest.mark.parametrize("model, arguments", [(gpt, gpt_example()), (cnn, _cnn_example()), (heat, [X])])
def test_models(model, arguments, pipeline):
    found = from_numpy(model, *arguments).apply(pipeline).main(*arguments)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, model(*arguments), rtol=1e-4, atol=1e-5)


def test_the_examples_values_leave_no_mark():
    module, (params, ids) = from_numpy(gpt, *gpt_example(seed=0)), gpt_example(seed=1)
    np.testing.assert_allclose(module.main(params, ids), gpt(params, ids), rtol=1e-4, atol=1e-5)


def test_a_python_number_takes_the_dtype_beside_it():
    def step(x, rate, count):
        rate /= count + 1
        return x * (1 - rate), x * np.sqrt(rate)

    for found, expected in zip(from_numpy(step, X, 0.5, 1).main(X, 0.25, 3), step(X, 0.25, 3), strict=True):
        assert found.dtype == expected.dtype
        np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_nested_arguments_and_results_survive_passes_and_pickling():
    Pair = namedtuple("Pair", "scale shift")

    def affine(layers, x):
        return {"y": x * layers[0]["pair"].scale + layers[0]["pair"].shift, "norms": [abs(x).sum(), x.max()]}

    layers = [{"pair": Pair(np.float32(2), X)}]
    module = pickle.loads(pickle.dumps(from_numpy(affine, layers, X).apply("to-linalg")))
    for found in (module.main(layers, X), module.main(np.float32(2), X, X)):
        assert_same(found["y"], 3 * X)
        assert found["norms"][1] == 3
    with pytest.raises(MLIRError, match=r"traced with the keys \['pair'\].*got the keys \['pear'\]"):
        module.main([{"pear": layers[0]["pair"]}], X)


def test_a_dataclass_and_none_among_the_arguments():
    @dataclass(frozen=True)
    class Layer:
        weight: np.ndarray
        offset: np.ndarray
        bias: np.ndarray | None = None

        def __call__(self, x):
            y = x * self.weight - self.offset
            return y if self.bias is None else y + self.bias

    layer = Layer(X, X[0])
    module = mlirlab.parse(str(from_numpy(lambda layer, x: (layer(x), None), layer, X)))
    found, nothing = module.main(layer, X)
    assert_same(found, layer(X))
    assert nothing is None
    with pytest.raises(MLIRError, match=r"traced with None for .*bias"):
        module.main(Layer(X, X[0], X), X)


def test_a_check_takes_nested_arguments():
    arguments = gpt_example(layers=1)
    assert from_numpy(gpt, *arguments).trace("cse,to-linalg").check("main", *arguments).verdict == "same"


def branches(x):
    y = x + 1
    return y if y.sum() > 0 else -y


def adds_in_place(x):
    y = x + 1
    y += x


def assigns(x):
    y = x + 1
    y[0] = 0


def fills_a_plain_array(x):
    y = np.zeros(3)
    y[0] = x.sum()


def masks(x):
    y = x + 1
    return y[y > 0]


def uses_math(x):
    y = x + 1
    return math.sqrt(y.sum())


def inverts(x):
    y = x @ x.T
    return np.linalg.inv(y)


def passes_an_option(x):
    y = x + 1
    return y.reshape(7, 3, order="A")


def mismatches(x):
    y = x + 1
    return y + x.T


def converts(x):
    y = x + 1
    return np.asarray(y)


@pytest.mark.parametrize(
    "function, words",
    [
        (branches, "branch depends on the data"),
        (adds_in_place, "in place"),
        (assigns, "in place"),
        (fills_a_plain_array, "no elements"),
        (masks, "shape that a boolean mask gives depends on the data"),
        (uses_math, "needs this value as a number"),
        (inverts, "no rule that turns np.linalg.inv"),
        (passes_an_option, "'order'"),
        (mismatches, "broadcast"),
        (converts, "needs a real array"),
    ],
)
def test_what_cannot_be_traced_is_an_error_at_the_users_line(function, words):
    with pytest.raises(MLIRError, match=words) as caught:
        from_numpy(function, X)
    assert caught.value.line == function.__code__.co_firstlineno + 2
    assert caught.value.location.source.filename == __file__


def test_a_tracer_cannot_be_kept_for_later():
    kept = []
    from_numpy(lambda x: kept.append(x) or x, X)
    for function in (lambda x: x + kept[0], lambda x: kept[0] + x, lambda x: kept[0]):
        with pytest.raises(MLIRError, match="another trace"):
            from_numpy(function, X)


@pytest.mark.parametrize("example", ["text", None, True, np.array(["a"])])
def test_an_example_that_is_no_number_is_refused(example):
    with pytest.raises(MLIRError):
        from_numpy(lambda x: x, example)


def test_the_word_none_is_not_none():
    with pytest.raises(MLIRError, match="is a str"):
        from_numpy(lambda x, mode: x, X, "None")


def test_each_op_carries_its_line_and_its_callers():
    def inner(x):
        return np.exp(x)

    def outer(x):
        y = -x
        return inner(y)

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        text = from_numpy(outer, X).to_text(locations=True)
        mlirlab.parse(text)
    first = inner.__code__.co_firstlineno
    (negate,), (exponential,) = ([line for line in text.split("\n") if op in line] for op in ("negate", "exponential"))
    assert f'loc("outer"("{__file__}":{first + 4}:13))' in negate
    assert f'callsite("inner"("{__file__}":{first + 1}:16) at "outer"("{__file__}":{first + 5}:16))' in exponential


@pytest.mark.parametrize("pipeline", [None, "to-dispatch"])
def test_a_traced_gpt_runs_as_machine_code(pipeline):
    pytest.importorskip("llvmlite")
    arguments = gpt_example()
    module = from_numpy(gpt, *arguments)
    compiled = (module.apply(pipeline) if pipeline else module)["main"].native()
    np.testing.assert_allclose(compiled(*arguments), gpt(*arguments), rtol=1e-4, atol=1e-5)
