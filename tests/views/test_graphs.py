"""Dataflow graphs: what becomes a node, what fuses, and that any name stays text."""

import re
import shutil
from xml.etree import ElementTree

import pytest

import mlirlab
from mlirlab.api.module import definition_of
from mlirlab.cli import main
from mlirlab.ir.examples import example_program
from mlirlab.ir.registry import all_ops
from mlirlab.views.graph import Drawing

T = "tensor<4x8xf32>"
MAPS = 'indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]'


def unary(result, operand, body):
    return f"""{result} = linalg.generic {{{MAPS}}} ins({operand} : {T}) outs(%e : {T}) {{
      ^bb0(%x: f32, %o: f32):
        {body}
        linalg.yield %y : f32
      }} -> {T}"""


def program(*lines, result="%last", name="@f"):
    return mlirlab.parse(f"""#all = affine_map<(i, j) -> (i, j)>
    func.func {name}(%in: {T}, %w: tensor<8x8xf32>) -> {T} {{
      %half = arith.constant 0.5 : f32
      %e = tensor.empty() : {T}
      {chr(10).join(lines)}
      return {result} : {T}
    }}""")


LAYER = program(
    f"%product = linalg.matmul ins(%in, %w : {T}, tensor<8x8xf32>) outs(%in : {T}) -> {T}",
    unary("%squashed", "%product", "%h = arith.mulf %x, %half : f32\n%y = math.tanh %h : f32"),
    unary("%last", "%squashed", "%s = arith.addf %x, %half : f32\n%y = arith.mulf %s, %x : f32"),
)


def words(graph):
    return " ".join(ElementTree.fromstring(graph.svg()).itertext()).replace("\xa0", " ")


def test_a_generic_is_one_node_that_says_what_it_computes():
    graph = LAYER.graph()
    text = words(graph)
    assert "tanh(a * 0.5)" in text and "(a + 0.5) * a" in text and "4x8xf32" in text
    assert graph.svg().count('class="node"') == 6  # two arguments, three ops, and the return
    assert "fusion group 1" in text and "not fused" in text and "reduction" in text
    assert "3 kernels to 2" in repr(graph) and "256 bytes to 128 bytes" in repr(graph)


@pytest.mark.parametrize("pipeline", ["to-dispatch", "to-dispatch,outline-dispatch-regions"])
def test_dispatches_are_clusters_with_workload_and_operands(pipeline):
    module = LAYER.apply(pipeline)
    graph, counts = module.graph("f"), module.op_counts()
    assert (
        graph.source.count("subgraph cluster_dispatch")
        == counts["flow.dispatch.workgroups"] + counts["flow.dispatch"]
        > 0
    )
    assert all(word in words(graph) for word in ("workload", "read", "write", "tanh(a * 0.5)"))


def test_headings_and_labels_are_drawn_over_every_edge():
    groups = ElementTree.fromstring(LAYER.apply("to-dispatch").graph("f").svg()).findall(".//{*}g[@class]")
    kinds = [group.get("class") for group in groups]
    assert "edge" not in kinds[kinds.index("cluster-label") :]
    assert not any(group.findall("{*}text") for group in groups if group.get("class") in ("cluster", "edge"))


def test_numbered_reasons_are_also_listed_as_text():
    products = [
        f"%p{k + 1} = linalg.matmul ins(%p{k}, %w : {T}, tensor<8x8xf32>) outs(%in : {T}) -> {T}" for k in range(6)
    ]
    module = program(unary("%p0", "%in", "%y = math.tanh %x : f32"), *products, result="%p6").apply("to-dispatch")
    drawing = Drawing(definition_of(module["f"]))
    footnotes = re.findall(r"\(\d\) not fused: ([^<]+)", drawing.source)
    assert footnotes and all(reason in drawing.html() for reason in footnotes)


def test_a_big_graph_is_collapsed_and_can_be_focused():
    chain = program(
        *(unary(f"%v{k + 1}", f"%v{k}" if k else "%in", "%y = math.exp %x : f32") for k in range(400)), result="%v400"
    )
    assert chain.graph().svg().count('class="node"') == 3
    assert chain.graph(focus="%v200").svg().count('class="node"') == 7
    assert "first 300 of 402 nodes" in chain.graph(collapse=False)._repr_html_()
    with pytest.raises(mlirlab.MLIRError, match="did you mean"):
        chain.graph(focus="%v2000")


def test_markup_in_a_name_stays_text():
    name = r"</b><script>\5CN&amp;\22"
    module = mlirlab.parse(f"""func.func private @"{name}"(f32) -> f32
    func.func @f(%x: f32) -> f32 {{
      %y = call @"{name}"(%x) : (f32) -> f32
      return %y : f32
    }}""")
    graph = module.graph("f")
    assert name in words(graph) and "<script" not in graph.svg() + graph._repr_html_()


def test_every_op_example_has_a_graph():
    for cls in set(all_ops().values()):
        assert re.match(r"digraph \{", mlirlab.parse(example_program(cls)).graph("main").source), cls.name


@pytest.mark.parametrize("engine", ["dot", "pygraphviz"])
def test_every_label_is_held_to_its_width(monkeypatch, engine):
    if engine == "pygraphviz":
        monkeypatch.setenv("PATH", "")
    elif not shutil.which("dot"):
        pytest.skip("dot is not on PATH")
    texts = ElementTree.fromstring(LAYER.graph().svg()).findall(".//{*}text")
    assert "tanh(a * 0.5)" in [text.text for text in texts]
    assert all(float(text.get("textLength")) > 0 for text in texts)


@pytest.mark.parametrize("pipeline", ["", "to-dispatch", "to-dispatch,outline-dispatch-regions"])
@pytest.mark.parametrize("collapse", [False, True])
def test_the_ir_of_a_node_is_that_of_its_ops(pipeline, collapse):
    drawing = Drawing(definition_of(LAYER.apply(pipeline)["f"]), collapse=collapse)
    for formula, op_name in [("tanh(a * 0.5)", "math.tanh"), ("linalg.matmul", "linalg.matmul")]:
        labelled = [node for node in drawing.shown.nodes if formula in " ".join([node.title, *node.lines])]
        holding = [node for node in drawing.shown.nodes if f">{op_name}<" in drawing.node_html(node)]
        assert labelled == holding != []


def test_command_line(tmp_path):
    (tmp_path / "layer.mlir").write_text(str(LAYER))
    assert main(["graph", str(tmp_path / "layer.mlir"), "-o", str(tmp_path / "layer.svg")]) == 0
    assert "tanh" in (tmp_path / "layer.svg").read_text()
