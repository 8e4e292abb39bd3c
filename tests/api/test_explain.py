import re
import runpy

import pytest
from paths import ROOT

import mlirlab
from mlirlab.ir.registry import all_ops, is_builtin
from mlirlab.passes.registry import all_passes


def test_every_pass_has_an_entry():
    for name, definition in all_passes().items():
        assert repr(mlirlab.explain(name)).startswith(definition.name)


def test_every_op_has_an_entry_that_links_to_a_class_under_its_own_name():
    """The link is what `inspect.getsourcelines` finds."""
    for name, cls in all_ops().items():
        entry = repr(mlirlab.explain(name))
        assert entry.startswith(cls.name)
        if is_builtin(cls.dialect.name):
            assert declaration_linked_from(entry).startswith(f"class {cls.__name__}("), name


def declaration_linked_from(entry):
    file, line = re.search(r"Source: (\S+), line (\d+)", entry).groups()
    lines = (ROOT / file).read_text(encoding="utf-8").splitlines()
    return next(text for text in lines[int(line) - 1 :] if text.startswith("class "))


def test_an_old_spelling_leads_to_todays_op():
    entry = mlirlab.explain("linalg.init_tensor")
    assert repr(entry).startswith("tensor.empty") and "linalg.init_tensor" in entry._repr_html_()


def test_an_op_names_its_source_and_holds_it_in_a_fold():
    entry = mlirlab.explain("scf.while")
    declaration = declaration_linked_from(repr(entry))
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
