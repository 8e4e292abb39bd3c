import re
import runpy

import pytest
from paths import ROOT

import mlirlab
from mlirlab.ir.registry import all_ops
from mlirlab.passes.registry import all_passes


def test_every_op_and_pass_has_an_entry():
    for name, definition in (all_ops() | all_passes()).items():
        assert repr(mlirlab.explain(name)).startswith(definition.name)


def test_an_old_spelling_leads_to_todays_op():
    entry = mlirlab.explain("linalg.init_tensor")
    assert repr(entry).startswith("tensor.empty") and "linalg.init_tensor" in entry._repr_html_()


def test_an_op_names_its_source_and_holds_it_in_a_fold():
    entry = mlirlab.explain("scf.while")
    file, line = re.search(r"Source: (\S+), line (\d+)", repr(entry)).groups()
    lines = (ROOT / file).read_text(encoding="utf-8").splitlines()
    declaration = next(text for text in lines[int(line) - 1 :] if not text.startswith("@"))
    assert declaration.startswith("class While(")
    assert declaration in entry._repr_html_().partition("<details")[2]


def test_a_dialect_lists_its_ops():
    assert "scf.while" in repr(mlirlab.explain("scf"))
    assert "stablehlo.add" in repr(mlirlab.explain("mhlo"))
    assert "canonicalize" in repr(mlirlab.explain())


@pytest.mark.parametrize(
    ("name", "meant"), [("linalg.genric", "linalg.generic"), ("divsi", "arith.divsi"), ("csee", "cse")]
)
def test_did_you_mean(name, meant):
    with pytest.raises(mlirlab.MLIRError, match=f"did you mean.* {meant}"):
        mlirlab.explain(name)


def test_the_page_of_ops_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_ops.py"))
    is_current = script["PAGE"].read_text(encoding="utf-8") == script["page"]()
    assert is_current, "run python docs/make_ops.py"
