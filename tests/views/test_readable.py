"""IR laid out for reading is still the same IR, and its line numbers are true."""

import re
from html import unescape

import pytest
from samples import SCALE

import mlirlab
from mlirlab.api.module import ir_of
from mlirlab.ir.examples import example_program
from mlirlab.ir.registry import all_ops
from mlirlab.syntax import Printer
from mlirlab.views.readable import WIDTH, Readable, break_line

MATMUL = """func.func @f(%a: tensor<64x32xf32>, %b: tensor<32x16xf32>, %c: tensor<64x16xf32>) -> tensor<64x16xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<64x32xf32>, tensor<32x16xf32>)
      outs(%c : tensor<64x16xf32>) -> tensor<64x16xf32>
  return %r : tensor<64x16xf32>
}"""


def without_space(text):
    return "".join(text.split())


def test_a_generic_is_broken_as_the_tutorials_write_it():
    readable = Readable(ir_of(mlirlab.parse(SCALE)))
    [generic] = readable.ops_from(2)
    assert readable.excerpt(generic).splitlines()[:5] == [
        "%r = linalg.generic {",
        "    indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>],",
        '    iterator_types = ["parallel", "parallel"]}',
        "    outs(%a : tensor<?x?xf32>) {",
        "^bb0(%x: f32):",
    ]
    assert readable.lines_from(2) == [3, 4, 5, 6]
    assert [readable.lines[number - 1].strip() for number in readable.lines_from(5)] == ["%y = arith.mulf %x, %s : f32"]


def test_only_white_space_changes_and_every_op_is_where_it_is_said_to_be():
    for cls in sorted(set(all_ops().values()), key=lambda cls: cls.name)[::7]:
        root = ir_of(mlirlab.parse(example_program(cls)))
        printer = Printer(aliases=False)
        printed = printer.file(root).splitlines()
        readable = Readable(root, width=50)
        for op, (first, last) in printer.lines.items():
            if "…" not in readable.excerpt(op):
                assert without_space(readable.excerpt(op)) == without_space("".join(printed[first - 1 : last]))


@pytest.mark.parametrize("pipeline", ["linalg-generalize-named-ops", "tile{sizes=5,6,7},vectorize", "to-dispatch"])
def test_it_fits_the_page_and_parses_to_the_same_program(pipeline):
    module = mlirlab.parse(MATMUL).apply(pipeline)
    readable = Readable(ir_of(module))
    assert max(map(len, readable.lines)) <= WIDTH
    assert str(mlirlab.parse(readable.text)) == str(mlirlab.parse(str(module)))


def test_a_string_is_never_broken_and_deep_brackets_are_no_trouble():
    string = '"' + "a, (b) " * 30 + '"'
    assert any(string in line for line in break_line(f"cf.assert %no, {string}"))
    nested = "a.b {c = " + "[" * 2000 + "1" + "]" * 2000 + "}"
    assert without_space("".join(break_line(nested))) == without_space(nested)


@pytest.mark.parametrize("width", [50, 60, 68])
def test_a_short_list_is_never_broken(width):
    line = (
        "        %5 = tensor.extract_slice %arg5[%arg0, %arg2] [%0, %2] [1, 1] : tensor<30x32xf32> to tensor<?x?xf32>"
    )
    for row in break_line(line, width):
        assert row.count("[") == row.count("]") and len(row) <= width


def test_a_remark_names_and_quotes_a_line_of_the_listing_beside_it():
    module = mlirlab.parse("\n" * 40 + SCALE).apply("vectorize")
    assert "line 42" in module.remarks[0]
    shown = unescape(re.sub("<[^>]+>", "", module._repr_html_().replace("</div>", "\n")))
    number, quote = re.search(r"Line (\d+) above: .*?(%\w+ = linalg\.generic.*)", shown).groups()
    assert re.search(rf"^ *{number} ▶ +{re.escape(quote)}$", shown, re.MULTILINE)
    assert "line 42" not in shown
