"""In a log, an op that is written in a way that we do not know stays opaque, and spoils nothing else."""

import pytest

import mlirlab
from mlirlab.api.module import Module
from mlirlab.ir import verify
from mlirlab.reading import as_module
from mlirlab.syntax import read_ops

PROGRAM = """func.func @f(%x: i32, %n: index) -> i32 {
  %c = arith.cmpi slt, %x, %x : i32
  %r = scf.for %i = %n to %n step %n iter_args(%a = %x) -> (i32) {
    %b = arith.addi %a, %x : i32
    scf.yield %b : i32
  }
  %s = "arith.muli"(%r, %x) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
  return %s : i32
}
func.func @g(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}
"""


def from_compiler(text):
    root = as_module(read_ops(text, from_compiler=True))
    verify(root)
    return Module(root), root


@pytest.mark.parametrize(
    ("old", "new", "op", "why"),
    [
        ("cmpi slt", "cmpi samesign slt", "arith.cmpi", "found 'samesign'"),
        ("%x, %x : i32\n  %r", "%x, %x : i32 novel [1, 2]\n  %r", "arith.cmpi", "found 'novel'"),
        ("step %n", "step %n novel", "scf.for", "found 'novel'"),
        ("  }\n  %s", "  } novel(%x)\n  %s", "scf.for", "found 'novel'"),
        ("#arith.overflow<none>", "7", "arith.muli", "overflowFlags"),
        ("return %s", "return novel %s", "return", "found 'novel'"),
    ],
)
def test_a_new_clause(old, new, op, why):
    text = PROGRAM.replace(old, new)
    with pytest.raises(mlirlab.MLIRError):
        mlirlab.parse(text)
    module, root = from_compiler(text)
    assert module.g(2) == 4 and module.unsupported_ops() == {op}
    assert module.op_counts().total() == mlirlab.parse(PROGRAM).op_counts().total()
    assert str(from_compiler(str(module))[0]) == str(module)
    with pytest.raises(mlirlab.MLIRError, match=f"{op}: mlirlab did not understand .*{why}"):
        module.f(1, 1)
    ops = set(root.walk())
    assert all(user in ops for op in ops for value in op.operands for user in value.users)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("%a, %x : i32", "%a, %n : i32", "%n is used as i32"), ("%a, %x", "%a, %gone", "%gone is not defined")],
)
def test_a_misused_value_is_still_an_error(old, new, message):
    with pytest.raises(mlirlab.MLIRError, match=message):
        from_compiler(PROGRAM.replace(old, new))


def test_nested_ops_that_are_not_understood_are_not_read_again_and_again():
    nest = "scf.if %c {\n" * 25 + "} novel\n" * 25
    module, _ = from_compiler(f"func.func @f(%c: i1) {{\n{nest}return\n}}")
    assert module.op_counts()["scf.if"] == 25


@pytest.mark.parametrize(("line", "stores"), [("ro %m[%x] : i8", 0), ("store %x, %m[] : memref<i8>", 1)])
def test_braces_of_an_unknown_op_hold_a_region_only_if_an_op_comes_first(line, stores):
    module, _ = from_compiler(f"func.func @f(%x: i8, %m: memref<i8>) {{\n  a.b {{\n    {line}\n  }}\n  return\n}}")
    assert module.op_counts()["memref.store"] == stores


def test_an_op_with_a_result_opens_a_region_on_the_same_line():
    module, _ = from_compiler("a.b @f(%x: i8) { %y = arith.addi %x, %x : i8\n a.end %y }")
    assert module.op_counts()["arith.addi"] == 1


def test_a_label_opens_a_region_on_the_same_line():
    module, _ = from_compiler("a.b { ^bb0(%x: i8): %y = arith.addi %x, %x : i8 }")
    assert module.op_counts()["arith.addi"] == 1
