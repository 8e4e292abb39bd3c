import pytest
from samples import MISTAKE, TOTAL

import mlirlab

FORMS = {
    "title": lambda text: "my model.mlir\n\n" + text,
    "title with a dialect's name": lambda text: "linalg.mlir:\n" + text,
    "fence": lambda text: f"Here it is:\n```mlir\n{text}```\nWhat is wrong?\n",
    "fence never closed": lambda text: f"```\n{text}",
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "non-breaking spaces": lambda text: text.replace(" ", "\xa0"),
    "zero-width spaces": lambda text: text.replace("\n", "\n\u200b"),
    "lost indentation": lambda text: text.replace("  ", ""),
    "tabs and trailing blanks": lambda text: text.replace("  ", "\t").replace("\n", " \t\n"),
    "check lines": lambda text: text + "// CHECK: %0 = {{.*}}\nCHECK-NEXT: return %0\n",
    "accents": lambda text: "// déjà vu, 行列\n" + text,
}


@pytest.mark.parametrize("form", FORMS)
def test_pasted_text_gives_the_same_module(form, tmp_path):
    text, path = FORMS[form](TOTAL), tmp_path / "p.mlir"
    path.write_bytes(text.encode())
    assert str(mlirlab.parse(text)) == str(mlirlab.load(path)) == str(mlirlab.parse(TOTAL))


@pytest.mark.parametrize("form", FORMS)
def test_lines_are_those_that_the_user_sees(form):
    text = FORMS[form](MISTAKE)
    with pytest.raises(mlirlab.MLIRError) as caught:
        mlirlab.parse(text)
    assert "%missing" in text.splitlines()[caught.value.line - 1]


@pytest.mark.parametrize("damage", ["unc.func @f() {\n", "%0 = arith.constant\n", "#map = affine_map<(d0\n", "}\n"])
@pytest.mark.parametrize("fence", ["", "```\n"])
def test_what_might_be_damaged_ir_is_never_skipped(damage, fence):
    with pytest.raises(mlirlab.MLIRError):
        mlirlab.parse(damage + fence + TOTAL + fence)
