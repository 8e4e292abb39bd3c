"""A user's op is drawn and dispatched by its interfaces, whatever it is called."""

import pytest

import mlirlab
from mlirlab.api.module import definition_of
from mlirlab.extend import (
    PURE,
    Bounds,
    Calling,
    Dialect,
    Edge,
    LoopLike,
    Op,
    Operand,
    Operands,
    Region,
    RegionBranch,
    Result,
    Results,
    Yielding,
)
from mlirlab.views.graph import Drawing


@pytest.fixture(autouse=True)
def own_ops():
    own = Dialect("own")

    @own.op("yield")
    class Yield(Yielding):
        pass

    @own.op("repeat", PURE)
    class Repeat(LoopLike, RegionBranch):
        limits: Operands
        outputs: Results
        body: Region

        def bounds(self):
            return [Bounds(self.body.args[0], *self.limits[:3])]

        def edges(self):
            ways = [(None, self.body), (self.body, self.body), (self.body, None)]
            return [Edge(source, target) for source, target in ways]

    @own.op("choose", PURE)
    class Choose(RegionBranch):
        condition: Operand
        outputs: Results
        first: Region
        second: Region

        def edges(self):
            return self.alternative_edges()

        def region_label(self, region):
            return "then" if region is self.first else "else"

    @own.op("call")
    class Call(Calling):
        pass

    @own.op("wait_for", PURE)
    class WaitFor(Op):
        operand: Operand
        result: Result

        def semantics(self):
            return lambda operand: operand


T = "tensor<4xf32>"
TANH = f"%t = math.tanh %a : {T}"
BODIES = {
    ("scf.for", "own.repeat"): f"""%y = "OP"(%c0, %c3, %c1, %x) ({{
        ^bb0(%i: index, %a: {T}): {TANH} "YIELD"(%t) : ({T}) -> ()
        }}) : (index, index, index, {T}) -> {T}""",
    ("scf.if", "own.choose"): f"""%a = math.exp %x : {T}
        %y = "OP"(%flag) ({{ {TANH} "YIELD"(%t) : ({T}) -> () }}, {{ "YIELD"(%x) : ({T}) -> () }}) : (i1) -> {T}""",
    ("func.call", "own.call"): f"""%y = "OP"(%x) {{callee = @other}} : ({T}) -> {T}""",
}


def program(body):
    return mlirlab.parse(f"""func.func private @other({T}) -> {T}
    func.func @main(%x: {T}, %flag: i1) -> {T} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      {body}
      return %y : {T}
    }}""")


@pytest.mark.parametrize("pipeline", ["", "convert-elementwise-to-linalg,form-dispatch-regions"])
@pytest.mark.parametrize("names", BODIES, ids=str)
def test_it_is_drawn_as_ours_is(names, pipeline):
    pictures = []
    for name, terminator in zip(names, ("scf.yield", "own.yield")):
        module = program(BODIES[names].replace("OP", name).replace("YIELD", terminator)).apply(pipeline)
        pictures.append(module.graph("main").source.replace(name, "the op"))
    assert pictures[0] == pictures[1] and "the op" in pictures[0]


def test_a_loop_has_its_bounds_and_a_way_back():
    body = BODIES["scf.for", "own.repeat"].replace("OP", "own.repeat").replace("YIELD", "own.yield")
    graph = Drawing(definition_of(program(body)["main"])).whole
    (back,) = (edge for edge in graph.edges if edge.kind == "back")
    assert (back.source.title, back.target.title) == ("yield", "%a")
    assert back.target.cluster.title == "own.repeat %i = 0 to 3 step 1"


def test_an_op_that_makes_a_tensor_gets_a_dispatch_and_is_named_in_the_reason():
    module = program(f"""%a = "own.wait_for"(%x) : ({T}) -> {T}\n%y = math.tanh %a : {T}""")
    graph = Drawing(definition_of(module.apply("to-dispatch")["main"])).whole
    (reason,) = (edge.unfused for edge in graph.edges if edge.unfused)
    assert reason.startswith("own.wait_for is not a linalg loop nest")
