"""Every op has an example, which must parse, print stably in both forms, and give the values expected of it."""

import warnings

import numpy as np
import pytest
from example_compilers import by_mlir_runner
from example_mutants import has_only_splats, mutants, survivors
from expected_values import DERIVED, RENEW, Expected, difference, stored
from observed_examples import OPS, Outcome, fingerprint, program_of, run
from oracles import mlir_opt
from renew_examples import MLIR_RUNNER

import mlirlab
from mlirlab.api.module import ir_of
from mlirlab.ir.examples import example_program

UPSTREAM = "affine arith bufferization builtin cf complex func index linalg math memref ml_program scf".split()
UPSTREAM += ["gpu", "llvm", "quant", "shape", "tensor", "tosa", "ub", "vector"]
NOT_IN_LLVM_22 = {
    "arith.convertf",
    "arith.subui_extended",
    "tosa.fully_connected",
}


@pytest.mark.parametrize("name", sorted(OPS))
def test_example_prints_stably(name):
    assert OPS[name].__doc__
    with warnings.catch_warnings():
        warnings.simplefilter("error", mlirlab.MLIRWarning)
        module = mlirlab.parse(example_program(OPS[name]))
        assert name in module.op_counts() or name in {op.spelling for op in ir_of(module).walk()}
        for generic in (False, True):
            assert str(mlirlab.parse(module.to_text(generic=generic))) == str(module)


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


def expected_of(name):
    assert name in stored(), f"the example of {name} has no expected values; run `{RENEW}`"
    expected = stored()[name]
    assert expected.example == program_of(name).fingerprint, f"the example of {name} has changed; run `{RENEW}`"
    return expected


@pytest.mark.parametrize("name", sorted(OPS))
def test_example_gives_the_expected_values(name):
    expected = expected_of(name)
    with warnings.catch_warnings():
        # An op whose purpose is to give undefined elements warns when they are returned.
        warnings.simplefilter("ignore" if expected.has_undefined_elements else "error", mlirlab.MLIRWarning)
        departure = difference(expected, run(program_of(name).text))
    assert departure is None, f"{departure} ({expected.by}), in\n{program_of(name).text}"


def test_expected_values_belong_to_an_op_and_name_their_source():
    assert set(stored()) <= set(OPS), f"some ops are gone; run `{RENEW}`"
    assert [name for name, expected in stored().items() if expected.by == DERIVED and not expected.why] == []


def test_mlir_runner_still_gives_the_values_stored_from_it():
    names = [name for name in sorted(OPS) if name in stored() and stored()[name].by == MLIR_RUNNER]
    outcomes = by_mlir_runner([program_of(name) for name in names])
    departures = {
        name: difference(expected_of(name), outcome) if isinstance(outcome, Outcome) else outcome
        for name, outcome in outcomes.items()
    }
    assert len(departures) > 300
    assert {name: departure for name, departure in departures.items() if departure} == {}


@pytest.mark.parametrize("dialect", sorted({name.partition(".")[0] for name in OPS}))
def test_example_tells_its_op_from_wrong_ones(dialect):
    weak = {}
    for name in (name for name in OPS if name.startswith(f"{dialect}.")):
        if has_only_splats(name):
            weak[name] = "its inputs have all their elements alike"
        elif alive := survivors(name, expected_of(name)):
            weak[name] = f"these give the same values: {', '.join(alive)}"
    assert weak == {}, "choose other inputs, or list true synonyms in example_mutants.py"


def test_mutants_include_siblings_swaps_and_signedness():
    assert {"index.mins", "index.maxu"} <= set(mutants("index.maxs"))
    assert "swapped operands" in mutants("arith.subi")
    assert "the other signedness" in mutants("arith.cmpi")
    assert "stablehlo.minimum" in mutants("stablehlo.maximum")


@pytest.mark.parametrize(
    "name, wrong",
    [
        ("index.maxs", np.minimum),
        ("arith.subf", lambda lhs, rhs: rhs - lhs),
        ("arith.shrui", np.right_shift),
        ("arith.maxui", np.maximum),
        ("arith.negf", lambda operand: 0 - operand),
        ("math.expm1", np.exp),
        ("complex.conj", np.negative),
        ("stablehlo.atan2", lambda lhs, rhs: np.arctan2(rhs, lhs)),
    ],
)
def test_a_planted_fault_is_caught(name, wrong, monkeypatch):
    monkeypatch.setattr(OPS[name], "semantics", lambda op: wrong)
    assert "value 0 is" in difference(expected_of(name), run(program_of(name).text))


@pytest.mark.parametrize(
    "wanted, found",
    [
        (2**62 + 1, np.int64(2**62)),
        (1.0, np.float32(1.00001)),
        (1.0, np.float16(1.001)),
        (-0.0, np.float32(0.0)),
        (1.0, np.float32("nan")),
        ([1, 1], np.int32(1)),
        (["?", 2], np.array([1, 3])),
        ("1+2j", np.complex64(1 - 2j)),
    ],
)
def test_a_small_difference_counts(wanted, found):
    assert difference(Expected("", DERIVED, [wanted]), Outcome([np.asarray(found)]))


def test_only_a_real_change_outdates_the_values():
    example = "%a = arith.constant 1 : i8\n%b = arith.constant 2 : i8\n%c = arith.subi %a, %b : i8"
    assert fingerprint(example.replace("%a", "%0").replace("\n", "  // a remark\n  ")) == fingerprint(example)
    assert fingerprint(example.replace("%a, %b", "%b, %a")) != fingerprint(example)
