import base64
import re
import struct
import zlib
from html.parser import HTMLParser

import ml_dtypes
import numpy as np
import pytest
from samples import SCALE

import mlirlab
from mlirlab.ir.types import f32
from mlirlab.runtime.undefined import undefined
from mlirlab.views import style
from mlirlab.views.heatmap import heat_map
from mlirlab.views.highlight import MAX_LINES, highlight, listing, tokens
from mlirlab.views.values import value_html


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


def pixels(html):
    png = base64.b64decode(re.search(r'base64,([^"]+)', html)[1])
    width, height = struct.unpack(">II", png[16:24])
    rows = np.frombuffer(zlib.decompress(png[41:-16]), np.uint8).reshape(height, -1)
    return rows[:, 1:].reshape(height, width, 4).astype(int)


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("value", ["%c-1_i32", "%7#3"]),
        ("type", ["4x?xf32", "0x4xf32", "0xf32", "f8E4M3FN", "index", "!tt.ptr"]),
        ("number", ["0x7F800000", "-1.5e-3", "true"]),
        ("op", ["arith.addf", "return"]),
        ("symbol", ["@f", '@"a b"', "^bb0"]),
        ("word", ["indexing_maps", "i32_value"]),
    ],
)
def test_token_kinds(kind, texts):
    assert [tokens(text) for text in texts] == [[(kind, text)] for text in texts]


def test_any_text_survives_highlighting():
    rng = np.random.default_rng(0)
    for _ in range(300):
        line = "".join(rng.choice(list('%@"\\<>&#!x0f.?/ é'), 30))
        assert Page(highlight(line, marked={1})).text == line


def test_long_constants_fold_and_long_listings_stop():
    line = f"%c = arith.constant dense<{list(range(9999))}> : tensor<9999xi32>"
    shown = Page(highlight(line)).text
    assert len(shown) < 150 and shown.endswith("more characters> : tensor<9999xi32>")
    assert Page(listing("x\n" * (MAX_LINES + 7))).text.endswith("7 more lines")


@pytest.mark.parametrize("shape", [(), (0, 3), (1,), (5000,), (3, 4), (900, 2), (700, 500), (2, 3, 4, 5, 6)])
@pytest.mark.parametrize("dtype", [bool, np.uint64, np.float16, np.complex64, ml_dtypes.bfloat16, object])
def test_any_array_gives_a_small_view(shape, dtype):
    html = value_html(np.random.default_rng(0).integers(0, 9, shape).astype(dtype))
    assert Page(html).text and len(html) < 60_000


def test_numbers_line_up_and_none_is_rounded_to_zero():
    assert Page(value_html(np.float32([[1.5, -2.25], [100, 1e-9]]))).text.split() == [
        "1.50",
        "-2.25",
        "100.00",
        "1.0e-09",
    ]


def test_one_nan_in_a_big_array_shows():
    array = np.ones((9, 400, 300), np.float32)
    array[7, 123, 45] = np.nan
    text = Page(value_html(array)).text
    assert "1 NaN, first at [7, 123, 45]" in text and "[7, :, :]" in text
    has_magenta = [(pixels(heat_map(array[k])) == (230, 0, 160, 255)).all(-1).any() for k in (0, 7)]
    assert has_magenta == [False, True]


def test_the_filler_of_an_empty_tensor_is_not_shown_as_a_number():
    text = Page(value_html(np.array([1, undefined(f32), np.nan], np.float32))).text
    assert text.startswith("1.0  ?  NaN") and "1 NaN, first at [2]" in text and "1 undefined" in text


def test_the_heat_map_is_blue_below_zero_and_orange_above():
    row = pixels(heat_map(np.array([[-1.0, 1.0]])))[5]
    assert row[5, 2] > row[5, 0] and row[-5, 0] > row[-5, 2]


@pytest.mark.parametrize("flags", ["m", "--run", "--step", "--check", "--run nothing"])
def test_markup_in_names_and_strings_stays_text(cell, flags):
    text = r"""// CHECK: <blink>none
    func.func @"<blink onload='x'>\22"() -> tensor<2xf32> attributes {note = "</pre><blink>\\"} {
      %e = tensor.empty() {note = "\22><blink>"} : tensor<2xf32>
      return %e : tensor<2xf32>
    }"""
    done = cell(f"%%mlir {flags}\n{text}")
    page = Page(done.html + mlirlab.parse(text)._repr_html_())
    assert "<blink" in page.text and not page.tags & {"blink", "onload"}


def test_views_use_nothing_that_an_untrusted_notebook_loses(cell):
    html = cell("%%mlir m --run --step\n" + SCALE).html + cell("display(m)").html
    assert not Page(html).tags & {"svg", "script"} and "<style" not in html and "var(" not in html


def contrast(first, second):
    """As WCAG defines it."""

    def luminance(color):
        channels = np.frombuffer(bytes.fromhex(color[1:]), np.uint8) / 255
        linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722]

    darker, lighter = sorted([luminance(first), luminance(second)])
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("paper", ["#ffffff", "#111111"])
def test_every_ink_reads_on_both_of_jupyterlabs_papers(paper):
    assert min(contrast(tone.ink, paper) for tone in (*style.SERIES, style.BAD)) > 4


def test_without_styles_the_words_of_a_view_stay_apart():
    assert Page(mlirlab.parse(SCALE)._repr_html_()).text.split()[:3] == ["Module", "1", "function"]


def test_a_comment_ends_with_its_line():
    assert highlight("// a remark\n%y").endswith(highlight("%y"))
