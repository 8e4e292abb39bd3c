"""The explorer's geometry and cache model against brute force."""

import random
from itertools import product

import pytest

import mlirlab
from mlirlab.analysis.tiling import Tiling
from mlirlab.widgets.tiling_explorer import TilingWidget


def one_op(name, *types, attributes=""):
    *inputs, output = (f"tensor<{type}xf32>" for type in types)
    return mlirlab.parse(f"""func.func @f(%a: {inputs[0]}, %b: {inputs[1]}, %c: {output}) -> {output} {{
      %r = linalg.{name} {attributes} ins(%a, %b : {", ".join(inputs)}) outs(%c : {output}) -> {output}
      return %r : {output}
    }}""")


MATMUL = one_op("matmul", "10x7", "7x20", "10x20")
CONVOLUTION = one_op("conv_2d", "8x9", "3x3", "6x7")


def nest_of(module):
    return module.tiles()._first.nest


def random_tilings(nest):
    rng = random.Random(0)
    for _ in range(12):
        loops = range(len(nest.extents))
        yield Tiling.of(nest, [rng.randint(0, extent) for extent in nest.extents], rng.sample(loops, len(loops)))


@pytest.mark.parametrize("module", [MATMUL, CONVOLUTION])
def test_tiles_cover_each_point_once_and_touch_what_they_say(module):
    nest = nest_of(module)
    for tiling in random_tilings(nest):
        seen = set()
        for step in range(tiling.tile_count):
            points = set(product(*tiling.box(step)))
            assert {point for box in tiling.visited(step) for point in product(*box)} == seen and not points & seen
            seen |= points
            touched = {(k, access.map.evaluate(point)) for point in points for k, access in enumerate(nest.accesses)}
            assert tiling.bytes_per_tile(step) == 4 * len(touched)
        assert len(seen) == nest.points


def test_a_huge_operand_is_drawn_by_tiles():
    html = one_op("matmul", "4096x4096", "4096x4096", "4096x4096").tiles(sizes=[256, 256, 64])._repr_html_()
    assert len(html) < 150_000 and "16,384" in html and "estimated" in html


def test_sliders_retile_and_the_answer_is_checked():
    widget = TilingWidget(MATMUL.tiles(sizes=[4, 8]))
    widget.sizes[0].value, widget.order.value, widget.player.slider.value = 5, (1, 0, 2), 5
    assert "Tile 6 of 6" in widget._picture.value and "partial" in widget._picture.value
    assert "same answer" in widget._picture.value and "%c5" in widget._picture.value


def test_a_tile_slider_in_the_browser(lab):
    notebook = lab.open(["%load_ext mlirlab", f"%%mlir --tile 4,8\n{MATMUL}"])
    notebook.run_all()
    output = notebook.output(1)
    output.get_by_text("Tile 1 of 9").wait_for()
    output.locator(".noUi-handle").locator("visible=true").first.press("ArrowRight")
    output.get_by_text("Tile 1 of 6").wait_for()
    output.get_by_role("button", name="Step").click()
    output.get_by_text("Tile 2 of 6").wait_for()
    assert "same answer" in output.inner_text()
    notebook.close()
