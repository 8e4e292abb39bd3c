"""The dependence analysis against brute force, its caution where it cannot see, and its pictures."""

import itertools
import random
import re
from pathlib import Path

import affine_nests
import numpy as np
import pytest

import mlirlab
from mlirlab.analysis.polyhedral.omega import has_solution
from mlirlab.analysis.polyhedral.planes import planes_of

DIRECTIONS = {(1,): "<", (0,): "=", (-1,): ">", (0, 1): "<=", (-1, 0): ">=", (-1, 1): "!=", (-1, 0, 1): "*"}


def test_the_omega_test_agrees_with_enumeration():
    numbers, answers = np.random.default_rng(0), []
    points = np.array([(*point, 1) for point in itertools.product(range(-5, 6), repeat=3)])
    box = [(*(sign * np.eye(3, dtype=int)[axis]).tolist(), 5) for axis in range(3) for sign in (1, -1)]
    for _ in range(600):
        zeros, bounds = numbers.integers(-7, 8, (numbers.integers(2), 4)), numbers.integers(-9, 10, (5, 4))
        answers.append(bool(((points @ zeros.T == 0).all(1) & (points @ bounds.T >= 0).all(1)).any()))
        assert has_solution(list(map(tuple, zeros.tolist())), box + list(map(tuple, bounds.tolist()))) == answers[-1]
    assert 100 < sum(answers) < 500


def analysed(seed, is_perfect, depth=None):
    chance = random.Random(seed)
    program = affine_nests.Nests(chance).nest(depth or chance.randint(1, 3), is_perfect=is_perfect)
    text, numbers = affine_nests.text_of(program)
    return mlirlab.parse(text)["f"].dependences(), affine_nests.dependent_pairs(program), numbers, program


def key_of(dependence, numbers):
    return numbers[dependence.source.op.location.line], numbers[dependence.target.op.location.line], dependence.level


@pytest.mark.parametrize("seed", range(30))
def test_dependences_are_those_that_a_run_shows(seed):
    found, pairs, numbers, _ = analysed(seed, is_perfect=seed % 2)
    expected = {}
    for key, ends in pairs.items():
        gaps = [{target - source for source, target in loop} for loop in zip(*ends)]
        directions = tuple(DIRECTIONS[tuple(sorted(set(np.sign(list(gap)))))] for gap in gaps)
        expected[key] = directions, tuple(min(gap) if len(gap) == 1 else None for gap in gaps)
    assert {key_of(each, numbers): (each.direction, each.distance) for each in found} == expected
    assert all(each.is_exact for each in found)


def test_verdicts_are_those_of_enumeration():
    verdicts = []
    for seed in range(40):
        found, pairs, _, program = analysed(seed, is_perfect=True, depth=2)
        (_, outer, (start,), _, step, ((_, inner, starts, stops, inner_step, _),)) = program[0]
        ends = [tuple(zip(*common)) for key in pairs for common in pairs[key]]
        asked = [
            (found.interchange([1, 0]), all(a[::-1] <= b[::-1] for a, b in ends)),
            (found.parallel(outer), all(a[0] == b[0] for a, b in ends)),
            (found.parallel(inner), all(a[0] != b[0] or a[1] == b[1] for a, b in ends)),
        ]
        if len(starts + stops) == 2:
            origin, size = np.array([int(start), int(starts[0])]), np.array([2 * step, 3 * inner_step])
            asked.append(
                (found.tile([2, 3]), all(list((a - origin) // size) <= list((b - origin) // size) for a, b in ends))
            )
        for legality, is_legal in asked:
            assert legality.verdict == ("legal" if is_legal else "illegal"), seed
            verdicts.append(is_legal)
    assert 30 < sum(verdicts) < len(verdicts) - 30


def test_each_arrow_is_a_pair_that_a_run_shows():
    count = 0
    for seed in range(30):
        found, pairs, numbers, _ = analysed(seed, is_perfect=True)
        for plane in planes_of(found, 3):
            for arrow in plane.arrows:
                axes = zip((plane.rows, plane.columns), arrow.source, arrow.target)
                ends = plane.held | {axis.loop.counter: (source, target) for axis, source, target in axes if axis.loop}
                assert (
                    tuple(ends[loop.counter] for loop in arrow.dependence.loops)
                    in pairs[key_of(arrow.dependence, numbers)]
                )
                count += 1
    assert count > 100


def loop(body, before=""):
    return mlirlab.parse(f"""
    func.func private @unknown()
    func.func private @twice(%x: f32) -> f32 {{
      %y = arith.addf %x, %x : f32
      return %y : f32
    }}
    func.func @f(%a: memref<64xf32>, %at: memref<64xindex>, %x: f32, %n: index) {{
      {before}
      affine.for %i = 0 to %n {{
        {body}
      }}
      return
    }}""")["f"].dependences()


STORE = "affine.store %x, %a[%i] : memref<64xf32>\n"
SHIFTED = "memref<8xf32, strided<[2], offset: 1>>"


@pytest.mark.parametrize(
    ("body", "before", "verdict"),
    [
        (STORE, "", "legal"),
        (STORE + "%v = affine.load %a[%i + symbol(%n)] : memref<64xf32>", "", "legal"),
        (STORE + "%v = affine.load %a[%i + symbol(%n) - 1] : memref<64xf32>", "", "illegal"),
        (STORE + "func.call @unknown() : () -> ()", "", "unproven"),
        (STORE + "%y = func.call @twice(%x) : (f32) -> f32", "", "legal"),
        ("%k = affine.load %at[%i] : memref<64xindex>\nmemref.store %x, %a[%k] : memref<64xf32>", "", "unproven"),
        ("%k = arith.muli %i, %i : index\nmemref.store %x, %a[%k] : memref<64xf32>", "", "unproven"),
        ("%t = memref.alloca() : memref<f32>\naffine.store %x, %t[] : memref<f32>", "", "legal"),
        ("affine.store %x, %t[] : memref<f32>", "%t = memref.alloca() : memref<f32>", "illegal"),
        (
            f"affine.store %x, %odd[%i] : {SHIFTED}\n%v = affine.load %a[2 * %i + 4] : memref<64xf32>",
            f"%odd = memref.subview %a[1] [8] [2] : memref<64xf32> to {SHIFTED}",
            "legal",
        ),
        (
            f"affine.store %x, %odd[%i] : {SHIFTED}\n%v = affine.load %a[2 * %i + 3] : memref<64xf32>",
            f"%odd = memref.subview %a[1] [8] [2] : memref<64xf32> to {SHIFTED}",
            "illegal",
        ),
        (
            STORE + "%v = affine.load %square[%i, 0] : memref<8x8xf32>",
            "%square = memref.expand_shape %a [[0, 1]] output_shape [8, 8] : memref<64xf32> into memref<8x8xf32>",
            "unproven",
        ),
        ("linalg.fill ins(%x : f32) outs(%a : memref<64xf32>)", "", "unproven"),
    ],
)
def test_what_cannot_be_followed_is_never_called_legal(body, before, verdict):
    found = loop(body, before)
    assert found.parallel("%i").verdict == verdict
    assert verdict.capitalize() in found.parallel("%i")._repr_html_() and "Dependences" in found._repr_html_()


SKEWED = """func.func @f(%a: memref<?x?xf32>, %n: index) {
  affine.for %i = 1 to %n {
    affine.for %j = 0 to %n {
      %v = affine.load %a[%i - 1, %j + 1] : memref<?x?xf32>
      affine.store %v, %a[%i, %j] : memref<?x?xf32>
    }
  }
  return
}"""


def test_an_illegal_transformation_shows_the_arrows_that_it_reverses():
    found = mlirlab.parse(SKEWED)["f"].dependences()
    (flow,) = found
    assert (flow.kind, flow.distance, flow.direction) == ("flow", (1, -1), ("<", ">"))
    assert found.parallel(3) and not found.parallel(2) and found.tile([1, 8])
    for legality, crosses in (
        (found.interchange(), lambda column: True),
        (found.tile([32, 32]), lambda column: column == 32),
    ):
        (plane,) = legality._planes()
        assert legality.dependence is not None and any(arrow.is_reversed for arrow in plane.arrows)
        assert all(arrow.is_reversed == crosses(arrow.source[1]) for arrow in plane.arrows)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda found: found.parallel("%k"), "no loop"),
        (lambda found: found.interchange([0, 0]), "each loop once"),
        (lambda found: found.interchange([2, 1, 0]), "no perfect nest of 3"),
        (lambda found: found.tile(4), "a positive tile size"),
        (lambda found: found.tile([4, 4], at="%j"), "no perfect nest of 2 loops there"),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(ask, message):
    with pytest.raises(mlirlab.MLIRError, match=message):
        ask(mlirlab.parse(SKEWED)["f"].dependences())


def test_the_examples_of_the_manual():
    page = (Path(__file__).parents[2] / "docs/dependences.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})


def test_too_many_accesses_are_refused():
    with pytest.raises(mlirlab.MLIRError, match="too many to compare"):
        loop(STORE * 101)
