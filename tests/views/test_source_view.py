"""Python beside its IR."""

import re
from html import unescape

import numpy as np
import pytest

import mlirlab


def halve(x):
    return x / 2  # <b>"half"</b> & $x$


def model(x):
    y = np.exp(x)
    z = halve(y)
    return np.tanh(z)


def marked_rows(html):
    return [unescape(re.sub("<[^>]*>", "", row)) for row in re.findall(r"data-marked>(.*?)</div>", html)]


@pytest.mark.parametrize("pipeline, dialect", [("cse", "stablehlo"), ("to-linalg", "(?:arith|math)")])
def test_a_line_marks_its_own_ops_and_those_of_what_it_calls(pipeline, dialect):
    view = mlirlab.from_numpy(model, np.ones(3, np.float32)).apply(pipeline)["main"].source()._live_view()
    for words, wanted in [("np.exp", "exp"), ("halve(y)", "div"), ("x / 2", "div"), ("np.tanh", "tanh")]:
        (position,) = re.findall(rf'data-line="(\d+)"(?:(?!</div>).)*{re.escape(words)}', view.html)
        view.change(view.picked, position)
        python, *ir = marked_rows(view.html)
        assert words in python
        assert set(re.findall(rf"{dialect}\.(exp|div|tanh)", " ".join(ir))) == {wanted}


def test_source_stays_text():
    html = mlirlab.from_numpy(model, np.ones(3))["main"].source()._repr_html_()
    assert "&lt;b&gt;&quot;half&quot;&lt;/b&gt; &amp;" in html


def test_parsed_ir_has_no_python_and_reads_no_file():
    text = mlirlab.from_numpy(model, np.ones(3)).to_text(locations=True)
    with pytest.raises(mlirlab.MLIRError, match="has no Python source"):
        mlirlab.parse(text)["main"].source()
