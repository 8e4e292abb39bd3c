"""The reasons on a graph's edges between dispatches.

Each reason makes a claim about the program as it was before dispatches were formed. `holds` checks the claim there,
by counting reads and comparing places, and shares no code with the rules.
"""

import itertools
import math
from collections import Counter

import pytest

import mlirlab
from mlirlab.api.module import definition_of, ir_of
from mlirlab.dialects import flow, linalg
from mlirlab.ir import TERMINATOR, IntegerAttr, i64
from mlirlab.views.graph import Drawing

BEFORE_FORMING = "to-linalg,linalg-fold-unit-extent-dims,canonicalize,cse,linalg-fuse-elementwise-ops,canonicalize,cse"
COPIED = "linalg.fill tensor.empty tensor.extract_slice tensor.cast tensor.collapse_shape tensor.expand_shape".split()
T, ROW = "tensor<4x4xf32>", "tensor<4xf32>"


def dot(result, lhs, rhs):
    return f"{result} = stablehlo.dot {lhs}, {rhs} : ({T}, {T}) -> {T}\n"


def across_rows(result, op, operand):
    return f"""{result}_row = stablehlo.reduce({operand} init: %zero) applies stablehlo.{op} across dimensions = [1]
        : ({T}, tensor<f32>) -> {ROW}
    {result} = stablehlo.broadcast_in_dim {result}_row, dims = [0] : ({ROW}) -> {T}\n"""


def pointwise(result, op, *operands):
    return f"{result} = stablehlo.{op} {', '.join(operands)} : {T}\n"


PRODUCT = dot("%p", "%x", "%w")
PROGRAMS = {
    "two layers": (PRODUCT + pointwise("%h", "tanh", "%p") + dot("%y", "%h", "%w"), "is a reduction"),
    "scaled input": (pointwise("%e", "exponential", "%x") + dot("%y", "%e", "%w"), "each element many times"),
    "two products": (PRODUCT + dot("%q", "%w", "%x") + pointwise("%y", "add", "%p", "%q"), "joined another root"),
    "softmax": (
        PRODUCT
        + across_rows("%top", "maximum", "%p")
        + pointwise("%shifted", "subtract", "%p", "%top")
        + pointwise("%e", "exponential", "%shifted")
        + across_rows("%sum", "add", "%e")
        + pointwise("%y", "divide", "%e", "%sum"),
        "is a reduction",
    ),
    # The dispatch of %q moves down to %y, so afterwards %q no longer stands before %t.
    "an earlier user": (
        PRODUCT
        + dot("%q", "%p", "%w")
        + pointwise("%t", "tanh", "%p")
        + dot("%r", "%t", "%t")
        + pointwise("%y", "add", "%q", "%r"),
        "needs a result of that dispatch first",
    ),
    "a shared producer": (
        pointwise("%e", "exponential", "%x")
        + across_rows("%a", "add", "%e")
        + across_rows("%b", "maximum", "%e")
        + pointwise("%y", "divide", "%a", "%b"),
        "needed elsewhere too",
    ),
    "symmetrized": (
        PRODUCT + f"%t = stablehlo.transpose %p, dims = [1, 0] : ({T}) -> {T}\n" + pointwise("%y", "add", "%p", "%t"),
        "beyond one tile",
    ),
    "sliced and padded": (
        f"""{PRODUCT} %s = stablehlo.slice %p [0:4, 0:2] : ({T}) -> tensor<4x2xf32>
        %y = stablehlo.pad %s, %zero, low = [0, 2], high = [0, 0], interior = [0, 0]
            : (tensor<4x2xf32>, tensor<f32>) -> {T}""",
        "only a slice",
    ),
    "split heads": (
        f"""{PRODUCT} %heads = stablehlo.reshape %p : ({T}) -> tensor<2x8xf32>
        %y = stablehlo.dot_general %heads, %heads, contracting_dims = [0] x [0]
            : (tensor<2x8xf32>, tensor<2x8xf32>) -> tensor<8x8xf32>""",
        "a reshape stands between",
    ),
    "a branch": (
        f"""{PRODUCT} %y = scf.if %flag -> {T} {{ {pointwise("%t", "tanh", "%p")} scf.yield %t : {T} }}
        else {{ scf.yield %x : {T} }}""",
        "another block",
    ),
}


def model(name):
    body = PROGRAMS[name][0]
    result = "tensor<8x8xf32>" if "8x8" in body else T
    return mlirlab.parse(f"""func.func @main(%x: {T}, %w: {T}, %flag: i1) -> {result} {{
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      {body}
      return %y : {result}
    }}""")


def dispatch_of(node):
    return next((cluster for cluster in node.clusters if cluster.kind == "dispatch"), None)


def boundaries(module, function="main"):
    """The edges from one dispatch to another, and any others that have a reason."""
    edges = Drawing(definition_of(module[function])).whole.edges
    ends = [(dispatch_of(edge.source), dispatch_of(edge.target)) for edge in edges]
    crosses = [before and after and before is not after for before, after in ends]
    return [edge for edge, is_crossing in zip(edges, crosses) if edge.kind == "value" and (is_crossing or edge.unfused)]


def most_reads(op, value):
    """Of any one element, with no loop run more than three times."""
    loops = [range(3 if extent < 0 else min(extent, 3)) for extent in op.extents]
    maps = [map for operand, map in zip(op.inputs, op.maps) if operand is value]
    counts = [Counter(tuple(map.evaluate(point)) for point in itertools.product(*loops)) for map in maps]
    return max((count for counter in counts for count in counter.values()), default=0)


def accumulates(op):
    """Whether it has more iterations than its results have elements, or is no loop nest at all."""
    if not isinstance(op, linalg.Structured):
        return op.name not in ("tensor.pad", "tensor.concat", "tensor.insert_slice")
    return any(len(map.results) < op.loop_count for map in op.output_maps)


def holds(reason, producer, consumer, together):
    """`together` gives the ops that came to share a dispatch with an op."""
    before, after = together[producer], together[consumer]
    place = {op: position for position, op in enumerate(producer.block.ops)}
    users = {producer.block.ancestor_of(user) for op in before for result in op.results for user in result.users}
    direct = {producer.block.ancestor_of(user) for result in producer.results for user in result.users}
    roots = [op for op in before if accumulates(op)]
    is_free = not roots and isinstance(producer, linalg.Structured)
    captured = {value for region in consumer.regions for value in region.captured()}
    claims = {
        "another block": lambda: producer.block is not consumer.block,
        "has a root already": lambda: roots and accumulates(consumer),
        "each element many times": lambda: is_free and max(most_reads(consumer, r) for r in producer.results) > 1,
        "not a permutation": lambda: is_free and not all(map.is_permutation for map in consumer.maps),
        "needed elsewhere too": lambda: is_free and direct - after,
        "another op of that dispatch": lambda: is_free and direct <= after and len(direct) > 1,
        "joined another root": lambda: roots and any(accumulates(op) and place[op] < place[consumer] for op in after),
        "that dispatch first": lambda: roots and min(place[op] for op in users - before) < place[consumer],
        "more loops": lambda: consumer.loop_count > roots[0].loop_count,
        "beyond one tile": lambda: roots and len(set(consumer.maps)) > 1,
        "indices that it computes": lambda: any(result in captured for op in before for result in op.results),
        "no tiles to share": lambda: producer.name in reason and not isinstance(producer, linalg.Structured),
        "the whole tensor": lambda: consumer.name in reason and not isinstance(consumer, linalg.Structured),
        "into a slice": lambda: any(op.name == "tensor.insert_slice" for op in before),
    }
    (claim,) = (claim for words, claim in claims.items() if words in reason)
    return bool(claim())


def checked_reasons(module, function="main"):
    """The reasons for a program, each found true and the same in every form that its dispatches take."""
    plain = mlirlab.parse(str(module.apply(BEFORE_FORMING)))
    ops = list(ir_of(plain).walk())
    for number, op in enumerate(ops):
        if op.name.startswith(("linalg.", "tensor.", "tm_tensor.", "stablehlo.")) and not op.has(TERMINATOR):
            op.attributes["number"] = IntegerAttr(number, i64)
    formed = plain.apply("form-dispatch-regions")

    def original(op):
        return ops[op.attributes["number"].value] if "number" in op.attributes else None

    together = {}
    for dispatch in (op for op in ir_of(formed).walk() if isinstance(op, flow.Dispatching)):
        members = {original(op) for op in dispatch.kernel.entry} - {None}
        members = {op for op in members if op.name not in COPIED}
        together.update(dict.fromkeys(members, members))
    edges = boundaries(formed, function)
    for edge in edges:
        source, target = edge.source.ops[0], edge.target.ops[0]
        assert edge.unfused and "does not say" not in edge.unfused, (source, target, edge.unfused)
        if "only a slice" in edge.unfused:
            assert (
                target.name.endswith("tensor.load") and math.prod(target.result.type.shape) != source.result.type.size
            )
        elif "stands between" in edge.unfused:
            assert dispatch_of(edge.source) is None
        elif original(source) in together and original(target) in together:
            assert holds(edge.unfused, original(source), original(target), together), (source, target, edge.unfused)
    reasons = [edge.unfused for edge in edges]
    outlined = formed.apply("outline-dispatch-regions")
    for form in (outlined, mlirlab.parse(str(formed)), mlirlab.parse(outlined.to_text(generic=True))):
        assert [edge.unfused for edge in boundaries(form, function)] == reasons
    return reasons


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_boundary_has_its_true_reason(name):
    assert any(PROGRAMS[name][1] in reason for reason in checked_reasons(model(name)))


def test_drawing_changes_nothing():
    module = model("softmax").apply("to-dispatch")
    text, users = str(module), [dict(result.users) for op in ir_of(module).walk() for result in op.results]
    assert "not fused" in module.graph().source
    assert (text, users) == (str(module), [result.users for op in ir_of(module).walk() for result in op.results])


def regions(*groups):
    """Dispatches as another compiler chose them. Each op takes the result of the one before."""
    lines, last = [], "%x"
    for number, names in enumerate(groups):
        lines.append(f"%d{number} = flow.dispatch.region -> ({T}) {{")
        for step, name in enumerate(names):
            inputs = f"{last}, %x : {T}, {T}" if name == "matmul" else f"{last} : {T}"
            last = f"%v{number}_{step}"
            lines.append(f"{last} = linalg.{name} ins({inputs}) outs(%x : {T}) -> {T}")
        lines.append(f"flow.return {last} : {T} }}")
        last = f"%d{number}"
    return mlirlab.parse(f"func.func @main(%x: {T}) -> {T} {{ {chr(10).join(lines)}\n return {last} : {T} }}")


def test_no_reason_is_invented_for_a_cut_that_our_rules_would_not_make():
    module = regions(["matmul"], ["tanh"], ["matmul"])
    first, second = (edge.unfused for edge in boundaries(module))
    assert first == "the IR does not say why"
    assert second.startswith("the IR does not say why; by our rules, the consumer reads each element many times")
    assert "not formed by our rules" in module.graph()._repr_html_()


def test_our_rule_is_not_passed_off_as_another_compilers_even_where_they_agree():
    (edge,) = boundaries(regions(["matmul"], ["matmul"]))
    assert edge.unfused.startswith("the IR does not say why; by our rules")


def test_a_tiled_kernel_gets_no_reason():
    module = model("two layers").apply("to-dispatch,distribute-workgroups{sizes=2,2}")
    assert {edge.unfused for edge in boundaries(module)} == {"the IR does not say why"}
    assert "tiled already" in module.graph()._repr_html_()
