"""Tutorials 15 to 17: right answers that are unlike the model pass, and near misses fail for the right reason."""

import re
from textwrap import dedent

import pytest
from answers import as_answer, first_failure, solution
from paths import ROOT

import mlirlab

HEAD = "from mlirlab.classroom import pixel\nfrom mlirlab.extend import *\n"

INVERT_LAST = """
def cancel(op: pixel.Invert, build):
    if isinstance(op.input.owner, pixel.Invert):
        return op.input.owner.input

def swap(op: pixel.Brighten, build):
    if isinstance(op.input.owner, pixel.Invert):
        return build(pixel.Invert, build(pixel.Brighten, op.input.owner.input, amount=-op.amount))

patterns = [cancel, swap]
"""
IN_EIGHT_BITS = """
def lower_brighten(op: pixel.Brighten, build):
    type = op.input.type
    if op.amount >= 0:
        limited = build(arith.MinUI, op.input, arith.constant(build, 255 - op.amount, type))
    else:
        limited = build(arith.MaxUI, op.input, arith.constant(build, -op.amount, type))
    return build(arith.AddI, limited, arith.constant(build, op.amount, type))
"""
ANOTHER_PIXEL_OP = """
def lower_invert(op: pixel.Invert, build):
    return build(pixel.Brighten, build(arith.XOrI, op.input, arith.constant(build, -1, op.input.type)), amount=0)
"""
LOOKS_THROUGH = """
def lower_rgb(op: pixel.Rgb, build):
    return build("builtin.unrealized_conversion_cast", list(op.operands), type=i32)

def lower_channel(op: pixel.Channel, build):
    return build(arith.TruncI, build.converted(op.colour), type=op.result.type)

patterns = [lower_rgb, lower_channel, convert_signatures]
"""


def edited(name, old, new):
    assert old in solution(name)
    return name, solution(name).replace(old, new)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        edited(
            "op-semantics",
            "np.sign(x) * np.maximum(np.abs(x) - self.amount, 0)",
            "x - x.clip(-self.amount, self.amount)",
        ),
        edited("op-verifier", "(count,)", "[count]"),
        edited("op-traits", '"bump", WRITES', '"bump", READS | WRITES'),
        edited("merge-brightens", "outer.amount > 0", "outer.amount >= 0"),
        ("cancel-inverts", HEAD + INVERT_LAST),
        ("lower-brighten", HEAD + IN_EIGHT_BITS),
        edited("lower-colours", "8 * ", "24 - 12 * "),
        edited(
            "lower-halve", "arith.DivUI, total, arith.constant(build, 4", "arith.ShRUI, total, arith.constant(build, 2"
        ),
        edited("alignment", "if isinstance(op, arith.AddI)", "if isinstance(op, arith.AddI | arith.SubI | arith.OrI)"),
        edited(
            "unsigned-ranges",
            "if low >= 0 and high <= 255:",
            "if low // 256 == high // 256:\n                low, high = low % 256, high % 256",
        ),
    ],
    ids=lambda value: value[:16],
)
def test_another_right_answer_passes(name, text):
    assert first_failure(mlirlab.exercise(name), text) is None


@pytest.mark.parametrize(
    ("name", "text", "feedback"),
    [
        (
            *edited("op-verifier", "self.input.type.element", '__import__("mlirlab.extend").extend.f32'),
            "expected the result type",
        ),
        (*edited("op-semantics", '"shrink"', '"shrunk"'), "the class that is declared for layer.shrink"),
        (*edited("merge-brightens", "max(-255, min(total, 255))", "total"), "must be from -255 to 255"),
        ("lower-invert", HEAD + ANOTHER_PIXEL_OP, "pixel.brighten: it is illegal"),
        ("lower-colours", HEAD + LOOKS_THROUGH, "a cast from i8, i8, i8 to i32 is left"),
        (*edited("lower-colours", "build.converted(op.colour)", "op.colour"), "!pixel.colour"),
        (
            *edited(
                "unsigned-ranges",
                "if low >= 0 and high <= 255:",
                "if True:\n                low, high = max(low, 0), min(high, 255)",
            ),
            "but in one run its value is",
        ),
        ("unsigned-ranges", "from mlirlab.extend import Ranges as UnsignedRanges", "FAIL Is sound"),
    ],
    ids=lambda value: value[:16],
)
def test_a_near_miss_is_explained(name, text, feedback):
    exercise = mlirlab.exercise(name)
    grade = mlirlab.grade(name, as_answer(exercise, text))
    assert not grade and feedback in str(grade)


def test_an_answer_is_graded_as_itself_after_another_cell_has_taken_its_name(cell):
    right = solution("op-semantics") + "right = Shrink\n"
    cell(f"import mlirlab\n{right}")
    assert "Not yet" in cell(mlirlab.exercise("op-semantics").cell).text
    assert "Passed" in cell('print(mlirlab.grade("op-semantics", right))').text


def test_the_manuals_examples_can_be_passed():
    manual = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
    for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        if re.search(r"Write(Lowering|Analysis)\(", code):
            exec(code, {})
    assert mlirlab.grade("my-invert", as_answer(mlirlab.exercise("lower-invert"), solution("lower-invert")))
    never_negative = """
        class NeverNegative(ForwardAnalysis):
            def unknown(self, value):
                return False

            def join(self, first, second):
                return first and second

            def transfer(self, op, operands):
                if isinstance(op, arith.Constant):
                    return [number_of(op.result) >= 0]
                return [any(operands)] if isinstance(op, arith.AndI) else None"""
    exercise, text = mlirlab.exercise("never-negative"), HEAD + dedent(never_negative)
    assert first_failure(exercise, text) is None
    assert "in one run" in first_failure(exercise, text.replace("arith.AndI", "arith.AndI | arith.AddI")).detail
