"""The rewriter and its listeners. tests/passes/test_listeners.py checks that every pass goes through it."""

import pytest

from mlirlab.analysis.entry_points import find_function
from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import arith
from mlirlab.ir import f32, f64, rewriter, verify
from mlirlab.reading import read_module
from mlirlab.rewrite import Builder
from mlirlab.syntax import to_text

TWO_FUNCTIONS = """
func.func @f(%a: f32, %b: f32) -> f32 {
  %c = arith.addf %a, %a : f32
  return %c : f32
}
func.func @g(%a: f32) -> f32 { return %a : f32 }"""


class Log(rewriter.Listener):
    def __init__(self):
        self.heard = []

    def inserted(self, op):
        self.heard.append(f"inserted {op.name}")

    def modified(self, op):
        self.heard.append(f"modified {op.name}")

    def replacing(self, op, values):
        self.heard.append(f"replacing {op.name}")

    def erasing(self, op):
        self.heard.append(f"erasing {op.name}")


def test_listeners_hear_what_happens_inside_their_op_while_they_listen():
    root = read_module(TWO_FUNCTIONS)
    add, whole, other = find_function(root, "f").body.entry.first, Log(), Log()
    with rewriter.listening(root, whole), rewriter.listening(find_function(root, "g"), other):
        product = Builder.before(add)(arith.MulF, add.lhs, add.rhs)
        rewriter.replace(add, [product])
    product.owner.update(rhs=product.block.args[1])
    assert whole.heard == ["inserted arith.mulf", "replacing arith.addf", "modified func.return", "erasing arith.addf"]
    assert other.heard == []


def test_an_update_that_is_refused_changes_nothing():
    root = read_module(TWO_FUNCTIONS)
    add, before = find_function(root, "f").body.entry.first, to_text(root)
    for changes in ({"left": add.lhs}, {"rhs": 2.0}):
        with pytest.raises(MLIRError):
            add.update(**changes)
    assert to_text(root) == before and add.lhs.users == {add: 2}


def test_changing_a_signature():
    root = read_module(TWO_FUNCTIONS)
    find_function(root, "f").change_signature(inputs=[f32])
    find_function(root, "g").change_signature([f64, f32], [f64])
    verify(root)
    assert "@f(%a: f32) -> f32" in to_text(root) and "@g(%a: f64, %arg" in to_text(root)
    with pytest.raises(MLIRError, match="%a is still used"):
        find_function(root, "f").change_signature(inputs=[])
