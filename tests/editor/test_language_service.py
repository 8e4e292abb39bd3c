"""The language service. In a text, ¦ is the cursor."""

import random
import warnings

import pytest
from paths import DATA
from samples import MISTAKE, SCALE, TOTAL

from mlirlab import MLIRError, parse
from mlirlab.editor import complete, describe, describe_nearest, find_problems, occurrences
from mlirlab.editor.outline import Outline
from mlirlab.editor.recovery import MOST_ERRORS
from mlirlab.editor.tokens import LONGEST_TEXT
from mlirlab.ir.examples import example_program
from mlirlab.ir.registry import all_ops
from mlirlab.syntax import read_ops

HALF_TYPED = """%%mlir
#map = affine_map<(i) -> (i)>
func.func private @helper(%hidden: f64) -> (f64, i1)
func.func @f(%a: tensor<4xf32>, %n: index, %d: f64) {
  %broken = arith.addf %n,
  %pair:2 = call @helper(%d) : (f64) -> (f64, i1)
  scf.for %j = %n to %n step %n {
    %gone = arith.constant 1 : i8
  }
  %sum = scf.for %i = %n to %n step %n iter_args(%partial = %d) -> f64 {
    %less = arith.cmpf olt, %d, %d : f64
    """


def ask(question, marked):
    return question(marked.replace("¦", ""), marked.index("¦"))


def offered(marked):
    return {candidate.text: candidate.detail for candidate in ask(complete, marked).candidates}


def underlined(text):
    return [(text.count("\n", 0, start) + 1, text[start:end]) for start, end, _, _ in find_problems(text)]


@pytest.mark.parametrize("below", ["", "\n    %later = arith.constant 1 : i8\n    scf.yield %d : f64\n  }\n return\n}"])
@pytest.mark.parametrize("typed", ["%x = arith.addf %¦", "%x = arith.addf %d, ¦", "%x = call @helper(%¦"])
def test_the_values_in_scope_are_offered_with_their_types(typed, below):
    assert offered(HALF_TYPED + typed + below) == {
        "%less": "i1",
        "%partial": "f64",
        "%i": "index",
        "%pair#0": "f64",
        "%pair#1": "i1",
        "%broken": "value",
        "%d": "f64",
        "%n": "index",
        "%a": "tensor<4xf32>",
    }


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("%x = linalg.matm¦", "linalg.matmul"),
        ("%x = cmpf¦", "arith.cmpf"),
        ("scf.yi¦", "scf.yield"),
        ('%x = "arith.neg¦', "arith.negf"),
        ("call @h¦", "@helper"),
        ("%x = affine.apply #¦", "#map"),
        ("%x = tensor.empty() : ten¦", "tensor<4xf32>"),
        ("%x = tensor.empty() : tensor<4x?xb¦", "bf16"),
        ("// RUN: mlir-opt %s --cse --canon¦", "canonicalize"),
        ('// RUN: mlir-opt %s --tile="siz¦', "sizes="),
        ("// arith.¦", None),
    ],
)
def test_what_is_offered_depends_on_the_place(typed, first):
    assert next(iter(offered(HALF_TYPED + typed)), None) == first


def test_an_op_is_offered_with_its_syntax_and_replaces_what_was_typed():
    start, candidates = complete("%x = arith.sele", 15)
    assert start == 5
    assert candidates[0].detail.count("%") == 3


def test_descriptions():
    value = ask(describe, TOTAL.replace("yield %next", "yield %ne¦xt"))
    assert value[2:] == ("%next : index", "Defined on line 5, with 1 use.", "%next = arith.addi %partial, %i : index")
    assert ask(describe, HALF_TYPED + "scf.yield %pair#1¦").title == "%pair#1 : i1"
    assert "arith.mulf %" in ask(describe_nearest, HALF_TYPED + "%x = arith.mulf %d, ¦").code
    assert "sizes" in ask(describe, "%%mlir --passes cse,ti¦le\n").code
    assert ask(describe, "// arith.ad¦df") is None


def test_uses_are_those_of_one_scope():
    text = TOTAL + TOTAL.replace("@total", "@again")
    spans = occurrences(text, text.rindex("%c0"))
    assert [text.count("\n", 0, start) + 1 for start, _ in spans] == [11, 13, 13]


def test_the_outline_defines_the_values_that_the_parser_does_in_the_example_of_every_op():
    for program in {example_program(op_class) for op_class in all_ops().values()}:
        ops = [op for top in read_ops(program) for op in top.walk()]
        blocks = [block for op in ops for region in op.regions for block in region.blocks]
        values = [value for op in ops for value in op.results] + [value for block in blocks for value in block.args]
        defined = {found.token for found in Outline(program).definitions.values() if found.token.kind == "value"}
        assert {token.start for token in defined} >= {value.written_at.offset for value in values if value.written_at}


@pytest.mark.parametrize("path", sorted((DATA / "mistakes").glob("*.mlir")), ids=lambda path: path.stem)
def test_the_error_of_a_run_is_underlined(path):
    with pytest.raises(MLIRError) as raised:
        parse(path.read_text())
    assert raised.value.message in [problem.message.partition("\n")[0] for problem in find_problems(path.read_text())]


def test_several_problems_at_once_and_none_that_follow_from_them():
    text = """%%mlir
func.func @f(%a: f32, %n: i32) -> f32 {
  %b = arith.addf %a,
  %c = arith.mulff %b, %b : f32
  %d = arith.addi %a, %a : f32
  %e = arith.constant dense<[1, 2
  %f = arith.addf %c, %missing : f32
  return %f : f32
}
func.func @g(%a: f33) { return }
func.func @h(%a: f32) {
  call @g(%a) : (f32) -> ()
  return
}
"""
    assert [line for line, _ in underlined(text)] == [3, 4, 5, 6, 7, 10]
    assert underlined("%%mlir\n" + TOTAL + SCALE) == []


def test_a_warning_is_underlined_beside_an_error_and_is_not_raised():
    suspect = SCALE.replace("outs(%a", "outs(%e")
    suspect = suspect.replace(
        "  %r =", "  %c = arith.constant 2 : index\n  %e = tensor.empty(%c, %c) : tensor<?x?xf32>\n  %r ="
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert [problem.severity for problem in find_problems(suspect + MISTAKE)] == ["warning", "error"]


def test_the_parts_of_a_split_file_are_checked_apart_and_a_log_is_not_checked():
    text = f"// RUN: mlir-opt %s --split-input-file\n{MISTAKE}// -----\n{MISTAKE}"
    assert underlined(text) == [(3, "%missing"), (8, "%missing")]
    assert underlined("%%mlir_log\n" + MISTAKE) == []


def test_limits():
    assert len(find_problems("func.func @f() {\n" + "  arith.oops %x\n" * 50 + "}")) <= MOST_ERRORS
    assert "not checked" in find_problems(" " * (LONGEST_TEXT + 1))[0].message
    assert "nested too deeply" in find_problems("scf.execute_region {\n" * 3000)[0].message


def test_any_damaged_text_gets_answers_that_lie_within_it():
    generator = random.Random(0)
    for _ in range(60):
        text = TOTAL + SCALE
        cursor = generator.randrange(len(text))
        text = text[:cursor] + generator.choice('{}()<"%^#=\n ') + text[cursor + generator.choice([0, 3, 40, 900]) :]
        assert 0 <= complete(text, cursor).start <= cursor
        spans = [*find_problems(text), *occurrences(text, cursor), describe_nearest(text, cursor)]
        assert all(0 <= span.start < span.end <= len(text) for span in spans if span)
        try:
            parse(text)
        except MLIRError:
            assert find_problems(text), text
