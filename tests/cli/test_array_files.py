"""Arguments from .npz and .safetensors files."""

import sys

import ml_dtypes
import numpy as np
import pytest
from oracles import package

import mlirlab
from mlirlab import MLIRError
from mlirlab.cli import main


def identity(*parameters):
    """Each is written `%name: type`, perhaps with a loc."""
    names, types = zip(*(parameter.partition(" loc")[0].split(": ") for parameter in parameters))
    names, types = ", ".join(names), ", ".join(types)
    return mlirlab.parse(f"func.func @f({', '.join(parameters)}) -> ({types}) {{ return {names} : {types} }}")


@pytest.fixture
def saved(tmp_path):
    def save(**arrays):
        np.savez(tmp_path / "x.npz", **arrays)
        return tmp_path / "x.npz"

    return save


@pytest.mark.parametrize("prefix", ["arg", "arr_", "input", ""])
def test_arg10_comes_after_arg2(saved, prefix):
    path = saved(**{f"{prefix}{k}": np.int32(k) for k in sorted(range(12), key=str)})
    assert identity(*(f"%v{k}: i32" for k in range(12))).f(path) == tuple(range(12))


def test_a_name_outranks_the_order(saved):
    assert identity("%arg1: i32", "%arg0: i32").f(saved(arg0=np.int32(0), arg1=np.int32(1))) == (1, 0)


def test_jaxs_names_are_understood_and_other_inputs_fill_the_rest(saved):
    module = identity("%arg0: i32 loc(\"p['l'][1]\")", '%arg1: i32 loc("x")', "%arg2: i32 loc(\"p['l'][0]\")")
    assert module.f(saved(**{"l.0": np.int32(0), "p.l.1": np.int32(1)}), 7) == (1, 7, 0)


def test_shapes_decide_only_if_they_leave_no_doubt(saved):
    path = saved(first=np.ones(3, np.float32), second=np.zeros(2, np.float32))
    assert [len(each) for each in identity("%a: tensor<2xf32>", "%b: tensor<3xf32>").f(path)] == [2, 3]
    with pytest.raises(MLIRError, match="cannot be told which argument of @f is the array first"):
        identity("%a: tensor<?xf32>", "%b: tensor<?xf32>").f(path)


@pytest.mark.parametrize(
    "names, message",
    [("arg1 arg2", "no argument of @f for the array arg2"), ("a", r"leave 1 argument of @f open \(b\)")],
)
def test_too_many_or_too_few_arrays_are_refused(saved, names, message):
    with pytest.raises(MLIRError, match=message):
        identity("%a: i32", "%b: i32").f(saved(**dict.fromkeys(names.split(), np.int32(1))))


def test_bf16_survives_both_formats(saved, tmp_path):
    package("safetensors")
    from safetensors.numpy import save_file

    array = np.array([1.5, -3.25], ml_dtypes.bfloat16)
    save_file({"a": array}, tmp_path / "x.safetensors")
    for path in saved(a=array), tmp_path / "x.safetensors":
        assert identity("%a: tensor<2xbf16>").f(path).tolist() == [1.5, -3.25]
    with pytest.raises(MLIRError):
        identity("%a: tensor<2xf16>").f(saved(a=array))


@pytest.mark.parametrize("name", ["x.npz", "x.safetensors"])
def test_a_damaged_or_missing_file_is_named(tmp_path, capsys, name):
    (tmp_path / "f.mlir").write_text(str(identity("%a: i32")))
    (tmp_path / name).write_text("not arrays")
    for path in tmp_path / name, tmp_path / f"no{name}":
        assert main(["run", str(tmp_path / "f.mlir"), "--input", str(path)]) == 1
        assert str(path) in capsys.readouterr().err


def test_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    with pytest.raises(MLIRError, match="pip install safetensors"):
        identity("%a: i32").f("x.safetensors")
