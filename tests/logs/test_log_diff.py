"""What counts as a change, and what does not."""

import random
import re

import pytest
from pass_logs import function, log_of

PROGRAM = """#map = affine_map<(d0) -> (d0)>
func.func @f(%a: f32, %b: f32, %c: i1, %t: tensor<4xf32>) -> f32 {
  %0 = arith.subf %a, %b : f32
  %1 = arith.mulf %0, %a : f32
  %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%t : T) outs(%t : T) {
  ^bb0(%in: f32, %out: f32):
    %4 = arith.divf %in, %out {note = "%in // loc(x)"} : f32
    linalg.yield %4 : f32
  } -> T
  %3:2 = some.pair %0 : f32
  cf.cond_br %c, ^bb1, ^bb2
^bb1:  // pred: ^bb0
  return %1 : f32
^bb2:
  return %3#0 : f32
}
"""


def marked(old, new):
    diff = log_of(old, new).diff(1)
    return diff.added, diff.removed


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: re.sub(r"%(\d)", lambda found: f"%{7 - int(found[1])}", text),
        lambda text: text.replace("^bb1", "^exit").replace("^bb2", "^bb1"),
        lambda text: text.replace("#map", "#map7"),
        lambda text: text.partition("\n")[2].replace("#map", "affine_map<(d0) -> (d0)>"),
        lambda text: text.replace(" : f32\n", ' : f32 loc(fused["a(":1:2, callsite(#loc1 at "b")])\n'),
        lambda text: re.sub(r"(?m)^ +", "", text),
        lambda text: text.replace("return", "func.return").replace("  // pred: ^bb0", ""),
    ],
)
def test_spelling_is_no_change(respell):
    assert respell(PROGRAM) != PROGRAM
    assert marked(PROGRAM, respell(PROGRAM)) == (0, 0)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("subf %a, %b", "subf %b, %a"),
        ("mulf %0, %a", "mulf %0, %b"),
        ("subf", "addf"),
        ("divf %in, %out", "divf %out, %in"),
        ("yield %4", "yield %in"),
        ("^bb1, ^bb2", "^bb2, ^bb1"),
        ("%3#0", "%3#1"),
        ("-> (d0)>", "-> (3 - d0)>"),
        ('"%in //', '"%out //'),
        ("loc(x)", "loc(y)"),
    ],
)
def test_one_edit_marks_one_line(old, new):
    assert marked(PROGRAM, PROGRAM.replace(old, new)) == (1, 1)


def test_a_swap_shows_even_when_both_definitions_changed():
    old = "func.func @f() {\n%0 = a.x\n%1 = a.y\na.use %0, %1\n}\n"
    assert marked(old, "func.func @f() {\n%0 = b.x\n%1 = b.y\na.use %0, %1\n}\n") == (2, 2)
    assert marked(old, "func.func @f() {\n%0 = b.x\n%1 = b.y\na.use %1, %0\n}\n") == (3, 3)


def chain(ops):
    lines = (f"%{k + 2} = arith.{name} %{a}, %{b} : f32\n" for k, (name, a, b) in enumerate(ops))
    return f"func.func @f(%0: f32, %1: f32) {{\n{''.join(lines)}return\n}}\n"


@pytest.mark.parametrize("seed", range(20))
def test_among_lookalike_lines_only_the_edits_are_marked(seed):
    rng = random.Random(seed)
    ops = [(rng.choice(["addf", "subf"]), k + 1, rng.randrange(k + 1)) for k in range(300)]
    inserted, swapped = sorted(rng.sample(range(300), 2))
    shifted = [(name, a + (a > inserted + 1), b + (b > inserted + 1)) for name, a, b in ops]
    name, a, b = shifted[swapped]
    shifted[swapped] = name, b, a
    shifted.insert(inserted, ("mulf", 0, 0))
    assert marked(chain(ops), chain(shifted)) == (2, 1)


def test_each_function_is_compared_with_its_own_last_version():
    f, g = function("f", "arith.addf"), function("g", "arith.subf")
    log = log_of(f, g, f, g.replace("subf", "mulf"), f"module {{\n{g.replace('subf', 'mulf')}{f}}}\n")
    assert [snapshot.changed for snapshot in log] == [True, True, False, True, False]
    assert "-   %0 = arith.subf %a, %b : f32\n+   %0 = arith.mulf %a, %b : f32" in str(log.diff(3))


def test_any_two_snapshots_compare():
    log = log_of(*(function("f", op) for op in ("arith.addf", "arith.subf", "arith.addf")))
    assert (log.diff(2).added, log.diff(2, against=0).added, log.diff(-1, against=1).added) == (1, 0, 1)
