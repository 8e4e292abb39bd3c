"""Deep networks magnify rounding. A correct pass is not blamed for that, and a wrong one cannot hide behind it."""

import numpy as np
import pytest
from pass_logs import dump, log_of

import mlirlab
from mlirlab.cli import main

WIDTHS = [37, 53, 29, 61, 43, 59, 47, 31, 59, 67, 41, 53, 13]


def network(is_split=False, wrong_layer=None, factor=1.01, activation=np.tanh):
    def forward(x, *weights):
        for layer, w in enumerate(weights):
            sums = x[:, 11:] @ w[11:] + x[:, :11] @ w[:11] if is_split else x @ w
            x = activation(sums) * (factor if layer == wrong_layer else 1.0)
        return x

    return forward


def arguments(dtype=np.float32):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape).astype(dtype) for shape in zip([21, *WIDTHS], WIDTHS)]


def text_of(function, dtype=np.float32):
    return str(mlirlab.from_numpy(function, *arguments(dtype)))


def log_of_functions(functions, *inputs):
    return log_of(*(str(mlirlab.from_numpy(function, *inputs)) for function in functions))


@pytest.fixture(scope="module")
def texts():
    return text_of(network()), text_of(network(is_split=True))


def test_the_network_is_chaotic_enough_to_fool_a_fixed_tolerance(texts, tmp_path):
    exact = network()(*(array.astype(np.float64) for array in arguments()))
    assert np.abs(network()(*arguments()) - exact).max() > 1e-3
    assert log_of(*texts).check("main", *arguments(), rtol=1e-3, reproducer=tmp_path).verdict == "different"


@pytest.mark.parametrize("seed", range(3))
def test_on_random_inputs_another_order_of_sums_is_the_same_and_a_small_fault_is_blamed(texts, seed, tmp_path):
    assert log_of(*texts).check(seed=seed).verdict == "same"
    wrong = text_of(network(is_split=True, wrong_layer=4 * seed, factor=1.003))
    assert log_of(*texts, wrong).check(seed=seed, reproducer=tmp_path).first_divergence == 2


def test_the_verdict_names_the_random_inputs_that_could_not_tell(texts):
    assert "On 1 set of larger inputs the answer changes" in str(log_of(*texts).check())
    assert "larger inputs" not in str(log_of(texts[0], texts[0]).check())


def test_on_given_inputs_that_cannot_tell_the_verdict_is_inconclusive(texts, tmp_path, capsys):
    check = log_of(*texts, texts[1]).check("main", *arguments())
    assert (check.verdict, check.first_divergence) == ("inconclusive", None)
    assert [mark.status for mark in check.marks] == ["same", "inconclusive", "inconclusive"]
    assert str(check).count("P1 (snapshot 1), but on these inputs rounding alone") == 1

    np.savez(tmp_path / "inputs.npz", *arguments())
    (tmp_path / "log").write_text(dump("First", texts[0]) + dump("Second", texts[1]))
    assert main(["log", str(tmp_path / "log"), "--check", "--input", str(tmp_path / "inputs.npz")]) == 2
    assert "rounding alone" in capsys.readouterr().out


def test_a_larger_fault_after_the_doubt_is_blamed_alone_and_its_op_is_named(texts, tmp_path):
    wrong = text_of(network(is_split=True, wrong_layer=11, factor=1.5))
    check = log_of(*texts, wrong).check("main", *arguments(), reproducer=tmp_path)
    assert check.first_divergence == 2 and "may also lie" not in str(check)
    assert "1.5" in check.culprit.text


def test_results_from_a_framework_that_rounds_otherwise_do_not_discredit_the_source(texts):
    expected = network(is_split=True)(*arguments())
    check = log_of(texts[0], texts[0]).check("main", *arguments(), source=mlirlab.parse(texts[0]), expected=expected)
    assert check.verdict == "inconclusive" and "rounding alone" in str(check)


def test_a_network_that_would_overflow_gets_smaller_weights(tmp_path):
    def relu_network(**options):
        return text_of(network(activation=lambda x: np.maximum(x, 0), **options), np.float16)

    log = log_of(relu_network(), relu_network(is_split=True), relu_network(is_split=True, wrong_layer=5, factor=1.1))
    assert log.check(reproducer=tmp_path).first_divergence == 2


@pytest.mark.parametrize("threshold", [lambda x, y: y, lambda x, y: np.float32(0.1)], ids=["input", "constant"])
def test_ties_broken_otherwise_are_blamed_even_behind_a_sum(threshold, tmp_path):
    def counting(compare):
        return lambda x, y, w: np.where(compare(x, threshold(x, y)), 1.0, 0.0).astype(np.float32) @ w

    rng = np.random.default_rng(0)
    x, y = rng.choice(np.float32([0.1, 0.7, 3]), (2, 30, 70))
    inputs = x, y, rng.standard_normal((70, 9), np.float32)
    log = log_of_functions([counting(np.greater), counting(np.greater_equal)], *inputs)
    assert log.check("main", *inputs, reproducer=tmp_path).first_divergence == 1


def test_a_few_wrong_elements_do_not_hide_among_as_many_that_rounding_tips(tmp_path):
    def quantizer(highest):
        return lambda x: np.clip(np.round(x * 33.3), -128, highest)

    x = np.random.default_rng(0).standard_normal((512, 512), np.float32)
    assert 0 < np.count_nonzero(quantizer(127)(x) != quantizer(126)(x)) < 30
    log = log_of_functions([quantizer(127), quantizer(126)], x)
    assert log.check("main", x, reproducer=tmp_path).first_divergence == 1
    assert log.check(reproducer=tmp_path).first_divergence == 1


def test_a_rounding_that_tips_a_few_elements_is_not_blamed():
    x = np.random.default_rng(0).standard_normal((512, 512), np.float32)
    versions = [lambda x: np.round(x * 333.3 * 1.7), lambda x: np.round(x * (333.3 * 1.7))]
    assert np.any(versions[0](x) != versions[1](x))
    assert log_of_functions(versions, x).check("main", x).verdict == "inconclusive"


def test_the_steady_part_of_a_result_is_not_excused_by_the_chaotic_part(tmp_path):
    def with_a_row(factor):
        return lambda x, *weights: np.concatenate([network()(x, *weights), x[:1, :13] * factor])

    log = log_of_functions([with_a_row(0.5), with_a_row(0.501)], *arguments())
    assert log.check("main", *arguments(), reproducer=tmp_path).first_divergence == 1


def test_a_chaotic_model_with_constant_weights_and_integer_inputs_is_not_blamed():
    table, *weights = arguments()

    def on_tokens(forward):
        return lambda ids: forward((ids[:, None] == np.arange(21)).astype(np.float32) @ table, *weights)

    ids = np.arange(21, dtype=np.int32)
    assert (
        log_of_functions([on_tokens(network()), on_tokens(network(is_split=True))], ids).check("main", ids).verdict
        == "inconclusive"
    )


def test_machine_code_is_not_called_wrong_for_magnified_rounding(texts):
    pytest.importorskip("llvmlite")
    function = mlirlab.parse(texts[0])["main"]
    wrong = mlirlab.parse(text_of(network(wrong_layer=11, factor=1.5)))
    versions = {"split": mlirlab.parse(texts[1])["main"], "wrong": wrong["main"]}
    verdicts = function.speed(*arguments(), versions=versions).verdicts
    assert (verdicts["split"], verdicts["wrong"]) == ("not compared", "differs")
