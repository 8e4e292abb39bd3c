"""The pictures and words of the access map."""

import base64
import html
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from nests import matmul

import mlirlab
from mlirlab.views.grids import FILLS

# Program i copies `width` elements of %x, from i * stride on, as a kernel lowered from Triton does.
LOWERED = """func.func @rows(%x: memref<*xf32>, %y: memref<*xf32>, %stride: index, %width: index,
                %nx: i32, %ny: i32, %nz: i32, %id: i32, %idy: i32, %idz: i32) {
  // This comment and the long first line make the printed lines differ from these.
  %i = arith.index_cast %id : i32 to index
  %at = arith.muli %i, %stride : index
  %in = memref.reinterpret_cast %x to offset: [%at], sizes: [%width], strides: [1] : memref<*xf32> to ROW
  %out = memref.reinterpret_cast %y to offset: [%at], sizes: [%width], strides: [1] : memref<*xf32> to ROW
  %own = memref.alloc(%width) : memref<?xf32>
  memref.copy %in, %own : ROW to memref<?xf32>
  memref.copy %own, %out : memref<?xf32> to ROW
  memref.dealloc %own : memref<?xf32>
  return
}""".replace("ROW", "memref<?xf32, strided<[1], offset: ?>>")
CLEAR = """tt.func @clear(%x: !tt.ptr<i32>, %n: i32) {
  %c8 = arith.constant 8 : i32
  %id = tt.get_program_id x : i32
  %first = arith.muli %id, %c8 : i32
  %firsts = tt.splat %first : i32 -> tensor<8xi32>
  %lanes = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
  %at = arith.addi %firsts, %lanes : tensor<8xi32>
  %ns = tt.splat %n : i32 -> tensor<8xi32>
  %live = arith.cmpi slt, %at, %ns : tensor<8xi32>
  %xs = tt.splat %x : !tt.ptr<i32> -> tensor<8x!tt.ptr<i32>>
  %places = tt.addptr %xs, %at : tensor<8x!tt.ptr<i32>>, tensor<8xi32>
  tt.store %places, %at, %live : tensor<8x!tt.ptr<i32>>
  tt.return
}"""


def text_of(page):
    return html.unescape(re.sub("<[^>]*>", "", re.sub("</(div|tr)>", "\n", page).replace("</td>", "|")))


def pictures_of(page):
    found = re.findall(r'base64,([^"]*)" alt="([^"]+)"', page)
    return {html.unescape(alt): base64.b64decode(data).decode() for data, alt in found}


def rows_map(rows, width=24, stride=24, programs=None):
    x, y = np.ones((2, rows, stride), np.float32)
    return mlirlab.parse(LOWERED).tiles("rows", x, y, stride, width, grid=programs or rows)


@pytest.mark.parametrize("rows", [3, 8, 9, 130, 137, 1001])
def test_neighbouring_owners_are_not_a_race(rows):
    page = rows_map(rows)._pictures.overview_html
    text = text_of(page)
    assert "several" not in text and text.count("all touched\neach by one program") == 2
    assert ("a cell stands for" in text) == (rows > 136)
    assert list(pictures_of(page)) == [f"%x: {rows}×24", f"%y: {rows}×24"]
    assert "each program has its own: %own" in text
    assert page.count('alt=""') <= 11  # the swatches of the legend


@pytest.mark.parametrize("rows", [5, 1001])
def test_a_race_on_one_element_of_each_row_shows_at_any_size(rows):
    page = rows_map(rows, width=25, programs=rows - 1)._pictures.overview_html
    read, written = pictures_of(page).values()
    assert FILLS["shared"] in read and FILLS["contended"] not in read and FILLS["contended"] in written
    assert f"{(rows - 1) * 24 + 1:,} of {rows * 24:,} touched\n{rows - 2:,} by several programs" in text_of(page)


def test_each_owner_is_painted_on_its_own_row():
    picture = pictures_of(rows_map(5, width=10, programs=4)._pictures.overview_html)["%y: 5×24"]
    drawing = ElementTree.fromstring(picture).find("{*}g")
    frame, *boxes = [box.attrib for box in drawing.findall("{*}rect") if box.get("fill") != "none"]
    across, down = float(frame["width"]) / 24, float(frame["height"]) / 5
    places = [(round(float(box["y"]) / down), round(float(box["width"]) / across)) for box in boxes]
    assert places == [(row, 10) for row in range(4)] and len({box["fill"] for box in boxes}) == 4
    assert [label.text for label in drawing.findall("{*}text")] == ["0", "1", "2", "3"]


def test_lines_part_the_tiles_of_one_program():
    picture = pictures_of(matmul(10, 20, 7).apply("tile{sizes=4,16}").tiles()._pictures.overview_html)["%c: 10×20"]
    cell = float(ElementTree.fromstring(picture).find("{*}g/{*}rect").get("width")) / 20
    lines = re.findall(r'd="M([\d.]+) ([\d.]+)l([\d.]+) ([\d.]+)"', picture)
    in_cells = [[round(float(number) / cell) for number in line] for line in lines]
    assert in_cells == [[0, 4, 20, 0], [0, 8, 20, 0], [16, 0, 0, 10]]


def test_the_table_and_the_listing_have_the_line_numbers_of_the_users_text():
    text = text_of(rows_map(3)._repr_html_())
    line = LOWERED.split("\n").index(next(line for line in LOWERED.split("\n") if "copy %in" in line)) + 1
    assert re.search(rf"\b{line}\|memref.copy %in, %own[^|]*\|reads %x\|24\|3\|", text)
    assert re.search(rf"\b{line} ▶ +memref.copy %in, %own", text)


def test_after_passes_the_numbers_are_those_of_the_displayed_module():
    tiled = matmul(10, 20, 7).apply("tile{sizes=4,16}")
    line, quoted = re.search(r"(\d+)\|(\S+ = linalg.matmul)", text_of(tiled.tiles()._repr_html_())).groups()
    assert re.search(rf"\b{line} +{quoted}", text_of(tiled._repr_html_()))


def test_the_player_states_index_ranges():
    player = matmul(10, 20, 7).apply("tile{sizes=4,16}").tiles()._live_view()
    player.change(player.player, 11)
    assert re.search(r"Access 12 of 18.*linalg.matmul updates %\w+\[4:8, 16:20\]", text_of(player.html), re.DOTALL)


def test_a_triton_kernel_opens_at_its_masked_lanes():
    x = np.zeros(11, np.int32)
    text = text_of(mlirlab.parse(CLEAR).tiles("clear", x, 11, grid=(2,))._repr_html_())
    assert "program (1, 0, 0) tt.store writes %x[8:11]; lanes: 5 masked off" in text and not x.any()
