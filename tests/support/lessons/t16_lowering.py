"""Tutorial 16. The proofs run the conversion themselves, and compare with NumPy on every level of brightness."""

from itertools import product

import numpy as np
from answers import as_answer

import mlirlab
from lessons.t15_dialect import after_steps, text_of_steps, with_swaps
from mlirlab.api.module import ir_of
from mlirlab.extend import ConversionTarget, Op, TypeConverter, apply_conversion, i32

MISTAKES = {
    "lower-invert": ("255", "256", "the result is 0, not -1"),
    "lower-brighten": ("ExtUI", "ExtSI", "the result is 39, not -1"),
    "lower-colours": (", convert_signatures]", "]", "func.func: it is illegal"),
    "lower-halve": ("ExtUI", "ExtSI", "in the result, element [0, "),
}

_COLOURS = """
func.func private @same(%c: !pixel.colour) -> !pixel.colour { return %c : !pixel.colour }
func.func @f(%r: i8, %g: i8, %b: i8) -> (i8, i8, i8) {
  %made = pixel.rgb %r, %g, %b : i8
  %c = call @same(%made) : (!pixel.colour) -> !pixel.colour
  %0 = pixel.channel 0 of %c : !pixel.colour
  %1 = pixel.channel 1 of %c : !pixel.colour
  %2 = pixel.channel 2 of %c : !pixel.colour
  return %0, %1, %2 : i8, i8, i8
}"""


def _lowered(exercise, text, source):
    answer = as_answer(exercise, text)
    root = ir_of(mlirlab.parse(source)).clone()
    types = TypeConverter(lambda type: i32 if "colour" in str(type) else None)
    target = ConversionTarget(illegal=["pixel"], legal_if={Op: types.is_legal})
    apply_conversion(root, target, answer if isinstance(answer, list) else [answer], types=types)
    printed = str(mlirlab.Module(root))
    assert "pixel" not in printed and "unrealized" not in printed
    return mlirlab.parse(printed).f


def _is_right_on_steps(*steps):
    def is_right(exercise, text):
        for step in steps:
            function = _lowered(exercise, text, text_of_steps([step]))
            if [int(function(level)) % 256 for level in np.arange(256).astype(np.int8)] != after_steps([step]).tolist():
                return False
        return True

    return is_right


def _is_right_on_colours(exercise, text):
    function = _lowered(exercise, text, _COLOURS)
    return all(function(*levels) == levels for levels in product((0, 1, 85, -86, -128, -1), repeat=3))


def _is_right_halving(exercise, text):
    types = "tensor<41x31xi8>", "tensor<20x15xi8>"
    body = "%y = pixel.halve %x : {0} -> {1}\nreturn %y : {1}".format(*types)
    function = _lowered(exercise, text, f"func.func @f(%x: {types[0]}) -> {types[1]} {{\n{body}\n}}")
    x = np.random.default_rng(2718).integers(0, 256, (41, 31))
    expected = [[x[i : i + 2, j : j + 2].sum() // 4 for j in range(0, 30, 2)] for i in range(0, 40, 2)]
    return function(x.astype(np.int8)).astype(np.uint8).tolist() == expected


_MUTATE = with_swaps(
    "ExtUI ExtSI", "MaxSI MaxUI MinSI", "MinSI MinUI", "DivUI DivSI", "red green blue", "down across", "i j"
)
METHODS = {
    "lower-invert": (_MUTATE, _is_right_on_steps("invert")),
    "lower-brighten": (_MUTATE, _is_right_on_steps(-255, -130, -3, 0, 2, 99, 254)),
    "lower-colours": (_MUTATE, _is_right_on_colours),
    "lower-halve": (_MUTATE, _is_right_halving),
}
