"""The explorer's geometry and cache model against brute force."""

import random
from collections import OrderedDict
from itertools import product

import numpy as np
import pytest

import mlirlab
from mlirlab.analysis import cache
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


@pytest.mark.parametrize("module", [MATMUL, CONVOLUTION])
def test_misses_are_those_of_a_plain_lru_cache(module):
    nest = nest_of(module)
    for tiling in random_tilings(nest):
        held, misses = OrderedDict(), 0
        for point in (point for step in range(tiling.tile_count) for point in product(*tiling.box(step))):
            for k, access in enumerate(nest.accesses):
                line = k, np.ravel_multi_index(access.map.evaluate(point), access.shape) * 4 // cache.LINE_BYTES
                misses += held.pop(line, None) is None
                held[line] = True
                if len(held) > 6:
                    held.popitem(last=False)
        assert cache.simulate(tiling, 6) == misses


@pytest.mark.parametrize("size", [0, 8, 16])
def test_the_estimate_for_long_nests_is_near_the_simulation(size):
    tiling = Tiling.of(nest_of(one_op("matmul", "64x64", "64x64", "64x64")), [size] * 3)
    assert 0.5 < cache.estimate(tiling, 64) / cache.simulate(tiling, 64) < 2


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
