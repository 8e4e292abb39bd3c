"""What loops, conditionals and branches tell an analysis, against what they do when they run."""

from itertools import product

import pytest

import mlirlab
from mlirlab.ir import BranchLike, LoopLike, RegionBranch
from mlirlab.ir.examples import example_program
from mlirlab.ir.registry import all_ops
from mlirlab.rewrite import constant_of
from mlirlab.syntax import read_ops

COUNT = """
    %old = memref.load %count[] : memref<index>
    %new = arith.addi %old, %one : index
    memref.store %new, %count[] : memref<index>
"""


def counted(code, interface, type="index", **constants):
    """The first op with this interface, and how often the code passes COUNT."""
    definitions = "\n".join(f"%{name} = arith.constant {number} : {type}" for name, number in constants.items())
    text = f"""
        func.func @main() -> index {{
          %zero = arith.constant 0 : index
          %one = arith.constant 1 : index
          %count = memref.alloca() : memref<index>
          memref.store %zero, %count[] : memref<index>
          {definitions}
          {code.replace("COUNT", COUNT)}
          %total = memref.load %count[] : memref<index>
          return %total : index
        }}"""
    return next(op for op in read_ops(text).first.walk() if isinstance(op, interface)), mlirlab.parse(text).main()


def unknown(value):
    return None


def taken(op):
    return {(edge.source, edge.target) for edge in op.edges() if op.can_take(edge, constant_of)}


@pytest.mark.parametrize(
    "loop, type",
    [
        ("scf.for %i = %a to %b step %c { COUNT }", "index"),
        ("scf.for %i = %a to %b step %c : i16 { COUNT }", "i16"),
        ("scf.for unsigned %i = %a to %b step %c : i8 { COUNT }", "i8"),
        ("scf.parallel (%i, %j) = (%a, %zero) to (%b, %c) step (%c, %one) { COUNT }", "index"),
        ("scf.forall (%i, %j) = (%a, 0) to (%b, 3) step (%c, 2) { COUNT }", "index"),
        ("affine.for %i = %a to %b step 3 { COUNT }", "index"),
        (
            "affine.for %i = max affine_map<(d) -> (d, -1)>(%a) to min affine_map<()[s] -> (s * 2, 9)>()[%b] { COUNT }",
            "index",
        ),
        ("affine.parallel (%i, %j) = (max(%a, -1), 0) to (%b, min(%c + 1, 3)) step (2, 1) { COUNT }", "index"),
    ],
)
def test_a_trip_count_is_how_often_the_body_runs(loop, type):
    for a, b, c in product((-3, 2), (-1, 2, 3, 9), (1, 4)):
        op, runs = counted(loop, LoopLike, type, a=a, b=b, c=c)
        assert op.trip_count(constant_of) == runs, (a, b, c)
        assert op.trip_count(unknown) is None
        if isinstance(op, RegionBranch):
            assert ((None, op.body) in taken(op)) == (runs > 0)
            assert ((None, None) in taken(op)) == (runs == 0)
            assert ((op.body, op.body) in taken(op)) == (runs > 1)


def test_affine_bounds_are_given_where_they_are_plain():
    op, _ = counted("affine.parallel (%i, %j) = (1, %a) to (symbol(%b), %a + 1) step (2, 3) {}", LoopLike, a=2, b=5)
    assert [str(tuple(bounds)) for bounds in op.bounds()] == ["(%i, 1, %b, 2)", "(%j, %a, None, 3)"]


@pytest.mark.parametrize("otherwise", ["", "else { %unused = arith.constant 0 : i8 }"])
@pytest.mark.parametrize(
    "conditional",
    [
        "%no = arith.constant false\nscf.if %no { COUNT }",
        "%yes = arith.constant true\nscf.if %yes { COUNT }",
        "affine.if affine_set<(d) : (d mod 2 == 0, d - 1 >= 0)>(%a) { COUNT }",
    ],
)
def test_a_conditional_enters_only_the_region_that_runs(conditional, otherwise):
    for a in range(-2, 4):
        op, runs = counted(f"{conditional} {otherwise}", RegionBranch, a=a)
        skipped = op.else_region if otherwise else None
        assert [target for source, target in taken(op) if source is None] == [op.then_region if runs else skipped]
        assert all(op.can_take(edge, unknown) for edge in op.edges())


@pytest.mark.parametrize("flag", [-1, 0, 7, 8])
def test_a_switch_names_the_successor_that_runs(flag):
    code = """
          cf.switch %flag : i8, [default: ^none, 255: ^one(%one : index), 7: ^two(%zero, %one : index, index)]
        ^two(%x: index, %y: index):
          memref.store %y, %count[] : memref<index>
          cf.br ^one(%x : index)
        ^one(%z: index):
          COUNT
          cf.br ^none
        ^none:"""
    op, runs = counted(code, BranchLike, "i8", flag=flag)
    assert op.taken_successor(constant_of) == runs
    assert [str(list(op.successor_operands(position))) for position in range(3)] == ["[]", "[%one]", "[%zero, %one]"]


CONTROL_OPS = sorted(
    {cls.name for cls in all_ops().values() if issubclass(cls, RegionBranch) and cls.name.startswith(("scf", "affine"))}
)


@pytest.mark.parametrize("name", CONTROL_OPS)
def test_edges_feed_every_result_and_argument(name):
    op = next(op for op in read_ops(example_program(all_ops()[name])).first.walk() if op.name == name)
    for edge in op.edges():
        assert [value.type for value in edge.passed] == [value.type for value in edge.received]
    counters = {bounds.variable for bounds in op.bounds()} if isinstance(op, LoopLike) else set()
    arguments = {argument for region in op.regions if region.blocks for argument in region.args}
    assert {value for edge in op.edges() for value in edge.received} == {*op.results, *arguments} - counters
