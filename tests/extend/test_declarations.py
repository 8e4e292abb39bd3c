"""What may be declared, and what is refused at the declaration."""

from dataclasses import dataclass

import numpy as np
import pytest

import mlirlab
from mlirlab.extend import (
    ELEMENTWISE,
    PURE,
    Block,
    Dialect,
    Foldable,
    Int,
    MemoryAccess,
    MLIRError,
    Op,
    Operand,
    Result,
    Results,
    TensorType,
    Type,
    f32,
    walk,
)
from mlirlab.extend.declarations import check_declaration
from mlirlab.ir.registry import all_ops

mine = Dialect("mine")


def declare(bases=(Op,), fields=None, **members):
    return mine.op("it")(type("It", bases, {"__annotations__": fields or {}, **members}))


@pytest.mark.parametrize("name", ["name", "block", "next", "parent", "location", "operands", "verify"])
def test_a_reserved_name_is_refused(name):
    with pytest.raises(MLIRError, match=f"declaration of mine.it.*cannot be called {name}"):
        declare(fields={name: Operand})


@pytest.mark.parametrize(
    ("declaration", "complaint"),
    [
        ({"fields": {"axis": int}}, "write Int in place of int"),
        ({"fields": {"weights": np.ndarray}}, "no field can have"),
        ({"fields": {"axis": int}, "axis": 0, "syntax": "$axis"}, "write Int in place of int"),
        ({"fields": {"input": Operand}, "syntax": "$inptu"}, r"did you mean \$input"),
        ({"fields": {"input": Operand}, "syntax": "{? $input"}, "cannot be read"),
        ({"fields": {"input": Operand}, "syntax": "Shown($input)"}, "no directive"),
        ({"fields": {"a": Operand, "b": Operand}, "syntax": "$a : type($a, $b)"}, r"leaves out \$b"),
        ({"fields": {"axis": Int}, "syntax": "here"}, r"leaves out \$axis"),
        ({"fields": {"result": Result}, "syntax": "attr-dict"}, "nothing gives the type of its result"),
        ({"fields": {"target": Block}}, "must derive from BranchLike"),
        ({"input": Operand}, "assigned, not annotated"),
        ({"fields": {"first": Results, "rest": Results}}, "only one field can stand for any number"),
        ({"fields": {"axis": Int}, "syntax": "$axis : type($axis)"}, "axis is an attribute"),
        ({"terminator": "mine.end"}, "cannot end a block"),
        ({"bases": (object,)}, "derives from Op"),
        ({"bases": (MemoryAccess,), "fields": {"input": Operand[TensorType]}}, "must define read_operands"),
        ({"bases": (Foldable,)}, "must define fold"),
    ],
)
def test_a_mistake_is_reported_at_the_declaration(declaration, complaint):
    with pytest.raises(MLIRError, match=complaint):
        declare(**declaration)


@pytest.mark.parametrize(
    ("name", "field", "complaint"),
    [("input", Operand[f32], "f32 is no class of types"), ("result", Operand, "should be called result")],
)
def test_a_slip_that_the_release_allowed_is_only_a_warning(name, field, complaint):
    with pytest.warns(mlirlab.MLIRWarning, match=complaint):
        declare(fields={name: field, "output": Result}, semantics=lambda self: lambda x: x + 1)
    module = mlirlab.parse('func.func @f(%x: f32) -> f32 { %y = "mine.it"(%x) : (f32) -> f32 return %y : f32 }')
    assert module.f(2) == 3


@pytest.mark.filterwarnings("error")
def test_our_own_ops_pass_the_same_checks():
    for cls in set(all_ops().values()):
        if cls.__module__.startswith("mlirlab.dialects"):
            check_declaration(cls)


def test_our_ops_cannot_be_replaced_but_the_users_can():
    with pytest.raises(MLIRError, match="already has an op named arith.addf"):
        Dialect("arith").op("addf")(type("AddF", (Op,), {}))
    first, second = declare(), declare()
    assert first is not second is all_ops()["mine.it"]


def test_one_op_of_a_dialect_does_not_make_its_others_typos():
    Dialect("outside").op("tan")(type("Tan", (Op,), {}))
    module = mlirlab.parse('func.func @f(%x: f32) { %y = "outside.tanh"(%x) : (f32) -> f32 return }')
    assert module.unsupported_ops() == {"outside.tanh"}


@pytest.mark.parametrize("field", ["binding", "imported_type", "callee", "footprints", "monoid", "updates", "owns"])
def test_a_field_opts_into_nothing_by_its_name(field):
    declare(
        fields={field: Operand, "result": Result},
        traits=PURE | ELEMENTWISE,
        syntax=f"${field} : type(${field}, $result)",
        semantics=lambda self: lambda x: x * 3,
    )
    module = mlirlab.parse("""
        func.func @f(%x: f32) -> (f32, f32) {
          %two = arith.constant 2.0 : f32
          %a = mine.it %x : f32
          %b = mine.it %two : f32
          return %a, %b : f32, f32
        }""")
    folded = module.apply("canonicalize,cse")
    assert module.f(1.0) == folded.f(1.0) == (3, 6) and folded.op_counts()["mine.it"] == 1
    assert "mine.it" in module.graph().source


def test_a_type_of_the_users_own():
    @mine.dataclass_type("queue")
    class Queue(Type):
        capacity: int
        label: str
        items: tuple[Type, ...]

    declare(fields={"queue": Operand[Queue]}, syntax="$queue : type($queue)")
    text = "func.func @f(%q: TYPE) { mine.it %q : TYPE return }"
    module = mlirlab.parse(text.replace("TYPE", '!mine.queue<4, "a>b", f32, tensor<2xi8>>'))
    (op,) = (op for op in walk(mlirlab.parse(str(module))) if op.name == "mine.it")
    assert (op.queue.type.capacity, op.queue.type.label, op.queue.type.items[0]) == (4, "a>b", f32)
    for wrong, complaint in [
        ("f32", "expected a !mine.queue"),
        ("!mine.queue<f32, 4>", "capacity"),
        ("!mine.queue", "0"),
    ]:
        with pytest.raises(MLIRError, match=complaint):
            mlirlab.parse(text.replace("TYPE", wrong))


def test_a_type_may_be_a_dataclass_already_if_it_is_frozen():
    def fresh():
        return type("Ring", (Type,), {"__annotations__": {"size": int}})

    ring = mine.dataclass_type("ring")(dataclass(frozen=True)(fresh()))
    assert str(ring(4)) == "!mine.ring<4>"
    with pytest.raises(MLIRError, match="frozen=True"):
        mine.dataclass_type("ring")(dataclass(fresh()))


def test_walking_a_module_cannot_change_it():
    module = mlirlab.parse("func.func @f() -> f32 { %c = arith.constant 2.0 : f32 return %c : f32 }")
    before = str(module)
    for op in walk(module):
        op.attributes["seen"] = True
    assert str(module) == before


def test_a_member_of_a_family_can_be_declared_by_a_call():
    class Mapping(Op):
        syntax = "$operand attr-dict : type($operand) -> type($result)"
        operand: Operand
        result: Result

        def semantics(self):
            return self.function

    mine.member(Mapping, "negated", "Minus its operand.", PURE, function=lambda operand: -operand)
    module = mlirlab.parse("func.func @f(%x: f32) -> f32 {\n%y = mine.negated %x : f32 -> f32\nreturn %y : f32\n}")
    assert module.f(2.5) == -2.5
