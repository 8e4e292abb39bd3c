"""The explorer shows what the tile pass does, under the names of the IR beside it."""

import html
import re
from base64 import b64decode

import numpy as np
import pytest
from nests import copy, matmul, one_op

import mlirlab
from mlirlab import MLIRError
from mlirlab.explorer import subject

MATMUL = matmul(10, 20, 7)
DYNAMIC = matmul("?", "?", "?")
CONVOLUTION = one_op("conv_2d_nhwc_hwcf", "1x30x30x16", "3x3x16x32", "1x28x28x32")
POOLING = one_op("pooling_nchw_sum", "2x3x9x9", "4x4", "2x3x6x6")
TWO_OPS = mlirlab.parse("""
func.func @f(%arg0: tensor<?x6xf32>, %arg1: tensor<6x8xf32>, %arg2: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %0 = linalg.exp ins(%arg2 : tensor<?x8xf32>) outs(%arg2 : tensor<?x8xf32>) -> tensor<?x8xf32>
  %1 = linalg.matmul ins(%arg0, %arg1 : tensor<?x6xf32>, tensor<6x8xf32>) outs(%0 : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %1 : tensor<?x8xf32>
}""")


def text_of(page):
    return html.unescape(re.sub("<[^>]*>", "", page))


def pictures_of(page):
    """The SVG of each picture, by its title."""
    images = re.findall(r'<img src="data:image/svg\+xml;base64,([^"]*)" alt="([^"]+)"', page)
    return {html.unescape(title): b64decode(data).decode() for data, title in images}


def widget_of(module, *arguments, **options):
    return module.tiles("f", *arguments, **options)._live_view()


def test_sliders_retile_and_the_answer_is_checked():
    widget = widget_of(MATMUL, sizes=[4, 8])
    widget.change(widget.sizes[0], 5)
    widget.change(widget.order, 2)
    widget.change(widget.player, 5)
    text = text_of(widget.html)
    assert "Tile 6 of 6" in text and "%c[5:10, 16:20]" in pictures_of(widget.html)
    assert "same answer" in text and re.findall(r"for (%d\d) .*? step (%c\d+)", text)[0] == ("%d1", "%c8")
    assert "rows of %c, %a" in text and "reduces columns of %a; rows of %b" in text


def test_a_wrong_tiling_would_be_told(monkeypatch):
    def tile_and_spoil(op, sizes, order):
        op.update(inputs=op.inputs[::-1])
        return tile_op(op, sizes, order)

    tile_op = subject.tile_op
    monkeypatch.setattr(subject, "tile_op", tile_and_spoil)
    assert "the answer changed" in matmul(8, 8, 8).tiles(sizes=[4, 4])._repr_html_()


def test_a_long_check_waits_for_its_button():
    widget = widget_of(MATMUL, sizes=[1, 1, 4])
    assert "not checked" in widget.html
    widget.change(widget.check)
    assert "same answer" in widget.html
    widget.change(widget.sizes[2], 5)
    assert "not checked" in widget.html


@pytest.mark.parametrize(
    ("module", "sizes", "applied", "reason"),
    [
        (POOLING, [1, 0, 2, 0, 2, 2], [1, 0, 2, 0, 2, 0], "d5 stays whole: tiling it would reorder"),
        (copy("i, j", "i, 8 - j", "6x9", "6x9"), [2, 3], [2, 0], "d1 stays whole: the index"),
    ],
)
def test_a_loop_that_the_pass_leaves_whole_is_drawn_whole(module, sizes, applied, reason):
    asked, legal = module.tiles(sizes=sizes), module.tiles(sizes=applied)
    page = asked._repr_html_()
    assert reason in text_of(page) and "stays whole" not in legal._repr_html_()
    assert pictures_of(page) == pictures_of(legal._repr_html_()) and asked.misses(256) == legal.misses(256)
    real = module.apply(f"tile{{sizes={','.join(map(str, sizes))}}}")
    assert text_of(page).count("scf.for ") == real.op_counts()["scf.for"] == np.count_nonzero(applied)


def test_pictures_and_ir_use_the_names_of_the_program():
    widget = widget_of(TWO_OPS, sizes=[4, 4, 3])
    assert {"%arg0[0:4, 0:3]", "%arg1[0:3, 0:4]", "%0[0:4, 0:4]"} <= pictures_of(widget.html).keys()
    assert "@tiled(%arg0: tensor<?x6xf32>, %arg1: tensor<6x8xf32>, %0: tensor<?x8xf32>)" in text_of(widget.html)
    assert [title.partition(" ·")[0] for title, _ in widget.op.options] == [
        "%0: 12×8 = linalg.exp",
        "%1: 12×8 = linalg.matmul",
    ]
    widget.change(widget.op, 0)
    assert len(widget.sizes) == 2 and "%arg2[0:4, 0:4]" in pictures_of(widget.html)


def test_a_table_that_the_body_reads_is_named_as_in_the_ir_and_said_to_be_left_out():
    module = mlirlab.parse("""
    func.func @f(%x: tensor<9xf32>) -> tensor<9xf32> {
      %0 = stablehlo.negate %x : tensor<9xf32>
      %1 = stablehlo.reverse %0, dims = [0] : tensor<9xf32>
      return %1 : tensor<9xf32>
    }""")
    widget = widget_of(module.apply("stablehlo-legalize-to-linalg"), sizes=[4])
    text = text_of(widget.html)
    (table,) = re.findall(r"tensor\.extract (%\w+)", text)
    assert f"{table}[8 - d0] in tiles" in text and f"at indices of its own: {table}." in text
    assert "indices of its own" not in MATMUL.tiles()._repr_html_()


def test_arguments_give_each_question_mark_its_size():
    arguments = [np.ones(shape, np.float32) for shape in [(33, 5), (5, 70), (33, 70)]]
    explorer = DYNAMIC.tiles("f", *arguments, sizes=[8, 16])
    assert repr(explorer) == "<linalg.matmul in 25 tiles of 8x16x5>"
    assert explorer.misses(512) == matmul(33, 70, 5).tiles(sizes=[8, 16]).misses(512)
    assert "made up" not in explorer._repr_html_() and "same answer" in explorer._repr_html_()
    assert "made up, for loops of 12×40×12" in DYNAMIC.tiles(sizes=[8, 16])._repr_html_()
    with pytest.raises(MLIRError, match="takes 3 arguments"):
        DYNAMIC.tiles("f", arguments[0])


def test_a_diagonal_is_drawn_as_one():
    pictures = pictures_of(widget_of(copy("i", "i, i", "5x5", "5"), sizes=[3]).html)
    painted = re.findall(r'<rect x="(\S+)" y="(\S+)" width="22.0" height="22.0" fill', pictures["%a[0:3, 0:3]"])
    assert painted == [("0.0", "0.0"), ("22.0", "22.0"), ("44.0", "44.0")]


@pytest.mark.parametrize("sizes", ["8,8", b"8", 8, np.int64(8), {8}, [2.5], [4.0], [-1], [True], [[2]], [2] * 4])
def test_bad_sizes_are_refused(sizes):
    with pytest.raises(MLIRError, match=r"size for each loop|whole number|more than 3 loops"):
        MATMUL.tiles(sizes=sizes)


@pytest.mark.parametrize("sizes", [(4, 8), np.array([4, 8]), [np.int32(4), np.uint8(8), 0], [4, 8, 1000]])
def test_sizes_may_be_spelled_in_many_ways(sizes):
    assert repr(MATMUL.tiles(sizes=sizes)) == "<linalg.matmul in 9 tiles of 4x8x7>"


@pytest.mark.parametrize("text", ["2.5", "4,-8", "4,,8", "x", "four", "2,2,2,2"])
def test_bad_sizes_in_a_cell(cell, text):
    done = cell(f"%%mlir --tile {text}\n{MATMUL}")
    assert done.error is not None and "tile sizes" in done.text


@pytest.mark.parametrize("cache_bytes", [0, -64, 63, 2048.0, "2048", None, True])
def test_bad_cache_sizes_are_refused(cache_bytes):
    with pytest.raises(MLIRError, match="whole number of bytes"):
        MATMUL.tiles().misses(cache_bytes)


@pytest.mark.parametrize("flag", ["--tile 2", "--tile"])
def test_tile_with_run_leaves_the_arrays_alone(cell, flag):
    cell("import numpy as np; x = np.zeros(5, np.float32)")
    program = """func.func @f(%x: memref<?xf32>) {
      linalg.exp ins(%x : memref<?xf32>) outs(%x : memref<?xf32>)
      return
    }"""
    assert cell(f'%%mlir {flag} --run "f(x)"\n{program}').error is None
    assert cell("assert not x.any()").error is None


def test_a_huge_op_is_drawn_by_tiles_and_its_misses_are_called_estimates():
    page = matmul(4096, 4096, 4096).tiles(sizes=[256, 256, 64])._repr_html_()
    assert len(page) < 150_000 and "16,384" in page
    assert re.search(r"≈\S+ misses in 206G accesses estimated", text_of(page))
    assert "estimated" not in text_of(MATMUL.tiles()._repr_html_()).partition("About the cache model")[0]


def test_misses_that_cannot_be_worked_out_are_not_shown():
    explorer = copy("i, j", "i floordiv 2, j", "2000x4000", "4000x4000").tiles()
    assert "cache misses unknown" in explorer._repr_html_()


def test_the_explorer_in_the_browser(lab):
    notebook = lab.open(["%load_ext mlirlab", f"%%mlir --tile 0,7,7,8\n{CONVOLUTION}"], width=1280)
    notebook.page.evaluate("jupyterapp.shell.expandLeft()")
    notebook.run_all()
    output = notebook.output(1).locator(".ml-live")
    output.get_by_text("Tile 1 of 64").wait_for()
    legend = output.get_by_text("visited before").bounding_box()
    assert legend["y"] + legend["height"] - output.bounding_box()["y"] < 640  # a notebook's share of 800 px

    listing = output.locator("pre").first
    listing.evaluate("box => box.scrollTop = 60")
    output.get_by_role("slider", name="d3").press("ArrowLeft")
    output.get_by_text("Tile 1 of 80").wait_for()
    output.get_by_role("button", name="Step").press("Enter")
    output.get_by_text("Tile 2 of 80").wait_for()
    assert listing.evaluate("box => box.scrollTop") == 60

    output.get_by_role("slider", name="cache size").press("ArrowRight")
    output.get_by_text("4 KiB").wait_for()
    output.get_by_alt_text("untiled: ").wait_for()  # the chart's last bar
    notebook.close()
