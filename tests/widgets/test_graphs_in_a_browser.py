"""The live graph, laid out by a system `dot` and by the pygraphviz wheel."""

import shutil

import pytest
from playwright.sync_api import expect

expect.set_options(timeout=60_000)
T = "tensor<8x8xf32>"
LAYERS = "\n".join(
    f"%product{k} = linalg.matmul ins(%x{k}, %weights : {T}, {T}) outs(%x{k} : {T}) -> {T}\n"
    f"%x{k + 1} = linalg.tanh ins(%product{k} : {T}) outs(%product{k} : {T}) -> {T}"
    for k in range(12)
)
PROGRAM = f"func.func @f(%x0: {T}, %weights: {T}) -> {T} {{\n{LAYERS}\nreturn %x12 : {T}\n}}"

OUTSIDE_THE_CANVAS = """canvas => {
  const frame = canvas.getBoundingClientRect();
  const boxes = [...canvas.querySelectorAll(".node")].map(node => node.getBoundingClientRect());
  return boxes.filter(b => b.left < frame.left || b.right > frame.right || b.top < frame.top || b.bottom > frame.bottom)
    .length;
}"""
MISPLACED_LABELS = """(canvas, font) => {
  const texts = [...canvas.querySelectorAll(".node text, .edge-label text")];
  for (const text of texts) text.style.fontFamily = font;
  const onEdges = [...canvas.querySelectorAll(".edge > path")].flatMap(edge => {
    const length = edge.getTotalLength();
    return Array.from({ length: 24 }, (_, k) => edge.getPointAtLength((length * k) / 23));
  });
  return texts.filter(text => {
    const { x, width } = text.getBBox();
    const middle = text.y.baseVal[0].value - 3;
    const shape = text.closest(".node")?.querySelector("path, polygon, ellipse");
    if (shape) return [x, x + width].some(end => !shape.isPointInFill(new DOMPoint(end, middle)));
    return onEdges.some(point => point.x > x + 3 && point.x < x + width - 3 && Math.abs(point.y - middle) < 2);
  }).map(text => text.textContent);
}"""


@pytest.fixture(scope="module")
def notebook(lab):
    cells = ["%load_ext mlirlab", "%%mlir m\n" + PROGRAM, "m.graph()", "%env PATH=\nm.graph()"]
    opened = lab.open(cells, width=1280)
    opened.run_all()
    yield opened
    opened.close()


@pytest.fixture(params=["dot", "pygraphviz"])
def view(request, notebook):
    if request.param == "dot" and not shutil.which("dot"):
        pytest.skip("dot is not on PATH")
    return notebook.output(2 if request.param == "dot" else 3).locator(".ml-live")


def test_it_opens_fitted_and_zooms_where_it_is_clicked(notebook, view):
    canvas = view.locator(".ml-graph")
    expect(canvas.locator(".node")).to_have_count(27)
    assert canvas.evaluate(OUTSIDE_THE_CANVAS) == 0
    canvas.scroll_into_view_if_needed()
    arrowhead = canvas.locator(".edge polygon").nth(9)
    before = arrowhead.bounding_box()
    notebook.page.mouse.click(before["x"], before["y"])
    after = arrowhead.bounding_box()
    assert after["width"] > 1.5 * before["width"]
    assert (after["x"], after["y"]) == pytest.approx((before["x"], before["y"]), abs=4)
    assert canvas.evaluate(OUTSIDE_THE_CANVAS) > 0
    view.get_by_role("button", name="Fit").click()
    assert canvas.evaluate(OUTSIDE_THE_CANVAS) == 0


@pytest.mark.parametrize("font", ["DejaVu Sans", "monospace", "serif"])
def test_labels_are_inside_their_nodes_and_off_the_edges(view, font):
    expect(view.locator(".edge-label").first).to_be_attached()
    assert view.locator(".ml-graph").evaluate(MISPLACED_LABELS, font) == []


def test_focus_and_the_ir_of_a_node_from_the_keyboard(notebook, view):
    keys = notebook.page.keyboard
    view.get_by_label("Focus on").fill("%x13")
    keys.press("Enter")
    expect(view).to_contain_text("did you mean")
    view.get_by_label("Focus on").fill("x6")
    keys.press("Enter")
    expect(view).to_contain_text("within 3 steps of %x6")
    expect(view).not_to_contain_text("did you mean")
    assert view.locator(".ml-graph").evaluate(OUTSIDE_THE_CANVAS) == 0
    keys.press("Tab")
    keys.press("ArrowUp")
    keys.press("Enter")
    expect(view.locator("pre")).to_contain_text("%product7 = linalg.matmul ins(%x7, %weights")
