"""The pass viewer: its pages, its static form, its report, and what its widget answers."""

import json
import re
from html import unescape

import pytest
from pass_logs import dump, function, log_of

import mlirlab
from mlirlab.api.log import model_of
from mlirlab.cli import main
from mlirlab.views import style
from mlirlab.views.logs.chart import bands
from mlirlab.views.logs.code import Room
from mlirlab.views.logs.pages import Pages, Selection
from mlirlab.views.logs.static import static_html
from mlirlab.widgets.pass_report import report_html
from mlirlab.widgets.pass_viewer import PassViewer

ADD, SUBTRACT, MULTIPLY = (function("f", f"arith.{op}") for op in ("addf", "subf", "mulf"))
LOG = dump("Start", ADD) + dump("CSE (cse)", SUBTRACT) + dump("Idle", SUBTRACT) + dump("Last", MULTIPLY)
MARKUP = "<img src=x onerror=alert(1)></script>"
MARKED_UP = (
    MARKUP
    + "\n"
    + dump(MARKUP, function(f'"{MARKUP}"', "arith.addf") + MARKUP)
    + dump(f"P: p{{x={MARKUP}}}", function(f'"{MARKUP}"', f'a.b "{MARKUP}"'))
)


def words(html):
    return unescape(re.sub(r"<[^>]*>", "", html))


def page(log, index, tab="diff", **room):
    return "".join(Pages(log).page(Selection(index, tab), Room(**room)))


def state(viewer):
    return json.loads(unescape(re.search('data-state="(.*?)"', viewer.html)[1]))


def choose(viewer, **changes):
    viewer.change(viewer.selection, json.dumps(changes))


def finish_check(viewer):
    while viewer.answer("check", None):
        pass


def underlined(html):
    return [words(found) for found in re.findall(r'underline">(.*?)</span>', html)]


def test_only_the_tokens_that_changed_are_marked():
    renamed = ADD.replace("%0", "%sum").replace("addf %a, %b", "addf %a, %a")
    assert underlined(log_of(ADD, renamed).diff(1)._repr_html_()) == ["%b", "%a"]


def test_a_change_deep_in_a_long_constant_is_quoted():
    text = f"func.func @f() {{\n%0 = arith.constant dense<{list(range(500))}> : tensor<500xi32>\nreturn\n}}\n"
    assert "399, 777, 401" in words(log_of(text, text.replace(" 400,", " 777,")).diff(1)._repr_html_())


def test_a_page_says_what_the_pass_is_for_and_which_counts_changed():
    shown = words(page(model_of(mlirlab.parse_log(LOG)), 1))
    assert "Common subexpression elimination" in shown and "arith.addf 1 → 0" in shown


def test_a_trace_lists_the_patterns_that_fired():
    module = mlirlab.parse("func.func @f(%a: i32) -> i32 {\n%0 = arith.subi %a, %a : i32\nreturn %0 : i32\n}")
    assert "pattern fired" in words(page(model_of(module.trace("canonicalize")), 1))


def test_the_chart_counts_ops_in_the_logs_own_spelling():
    found = bands(model_of(log_of(function("f", "mhlo.add"), ADD)))
    assert [(band.dialect, band.counts) for band in found] == [("mhlo", [1, 0]), ("func", [2, 2]), ("arith", [0, 1])]


def test_markup_stays_text():
    log = mlirlab.parse_log(MARKED_UP, MARKUP)
    check = log.check()
    tabs = [page(model_of(log), index, tab) for index in (0, 1) for tab in ("diff", "text", "ops", "graph")]
    for html in [
        static_html(model_of(log)),
        report_html(model_of(log)),
        check._repr_html_(),
        log.diff(1)._repr_html_(),
        *tabs,
    ]:
        assert "<img src=x" not in html
    assert MARKUP in words(tabs[0])


def test_static_mode_needs_no_widget_or_style_sheet(monkeypatch):
    monkeypatch.setenv("MLIRLAB_STATIC", "1")
    bundle = mlirlab.parse_log(LOG)._repr_mimebundle_()
    assert list(bundle) == ["text/html"] and not re.search("<style|<script|<svg", bundle["text/html"])
    assert "arith.mulf %a, %b" in words(bundle["text/html"])


def test_the_first_screen_of_a_long_log_reads_only_its_start():
    log = log_of(*[ADD, SUBTRACT] * 3000)
    viewer = PassViewer(model_of(log))
    assert len(model_of(log)._placements) < len(log) / 4 and "assembler" not in vars(model_of(log))
    batches = [json.loads(unescape(re.search('data-first="(.*?)"', viewer.html)[1]))]
    while not batches[-1]["strip"]:
        batches.append(json.loads(viewer.answer("passes", sum(len(batch["passes"]) for batch in batches))))
    assert [entry["name"] for batch in batches for entry in batch["passes"]] == [f"P{n}" for n in range(6000)]
    choose(viewer, query="p599")
    assert state(viewer)["hits"] == [599, *range(5990, 6000)]


GENERIC = """#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1, d0)>
func.func @f(%a: tensor<4x4xf32>, %b: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} \
ins(%a : tensor<4x4xf32>) outs(%b : tensor<4x4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}
"""


def rows(html):
    """Each row of code, as its gutter and its text."""
    found = re.findall(r'user-select:none">(.*?)</span><span class="ml-code">(.*?)</div>', html)
    return [(gutter, words(code)) for gutter, code in found]


@pytest.mark.parametrize("tab", ["diff", "text"])
@pytest.mark.parametrize("columns", [60, 76, 100])
def test_a_long_op_is_broken_with_its_maps_in_place_and_the_number_that_it_has_in_the_log(tab, columns):
    text = dump("A", GENERIC) + dump("B", GENERIC.replace("[#map,", "[#map1,"))
    shown = rows(page(model_of(mlirlab.parse_log(text)), 1, tab, columns=columns))
    assert max(len(gutter + code) for gutter, code in shown) <= columns
    lines = {}
    for gutter, code in shown:
        if digits := re.search(r"\d+", gutter):
            number = int(digits[0])
        lines[number] = lines.get(number, "") + code
    maps = dict(line.split(" = ") for line in GENERIC.splitlines()[:2])
    assert len(shown) > len(lines) >= 7
    for number, code in lines.items():
        logged = re.sub(r"#map1?", lambda alias: maps[alias[0]], text.splitlines()[number - 1])
        assert code.replace(" ", "") == logged.replace(" ", "")


def test_marks_fall_on_the_right_row_of_a_broken_op():
    assert underlined(log_of(GENERIC, GENERIC.replace("outs(%b", "outs(%a")).diff(1)._repr_html_()) == ["%b", "%a"]


@pytest.mark.parametrize(
    ("pipeline", "is_compact"), [("cse", True), ("canonicalize,cse", True), ("cse,cse,cse", False)]
)
def test_a_trace_of_one_or_two_passes_is_a_compact_diff(pipeline, is_compact):
    bundle = mlirlab.parse(function("f", "arith.addf", dead=True)).trace(pipeline)._repr_mimebundle_()
    assert (list(bundle) == ["text/html"]) == is_compact
    removed = [code for gutter, code in rows(bundle["text/html"]) if "−" in gutter]
    assert removed[0].strip() == "%unused = arith.negf %a : f32"


@pytest.mark.parametrize(("query", "hits"), [("fuse", [2]), ("Elementwise", [2]), ("subexpression", [1]), ("zz", [])])
def test_search_covers_descriptions(query, hits):
    log = mlirlab.parse_log(dump("Start", ADD) + dump("CSE", SUBTRACT) + dump("FusionOfTensorOps", MULTIPLY))
    viewer = PassViewer(model_of(log))
    choose(viewer, query=query)
    assert state(viewer)["hits"] == hits


def test_it_opens_at_a_failed_pass_however_late_and_says_why():
    text = "".join(dump(f"P{n}", [ADD, SUBTRACT][n % 2]) for n in range(300))
    log = model_of(mlirlab.parse_log(text + "a.mlir:2:3: error: no room\n" + dump("Last Failed", ADD)))
    viewer = PassViewer(log)
    assert state(viewer)["selection"]["snapshot"] == 300
    for html in (viewer.html, viewer.saved_html, static_html(log, characters=5000)):
        assert "error: no room" in words(html)
    assert "no room" not in page(log, 299)


def test_a_check_jumps_to_the_guilty_pass_and_clears_what_would_hide_it(tmp_path):
    log = mlirlab.parse_log(LOG)
    viewer = PassViewer(model_of(log))
    choose(viewer, snapshot=3, against=0, query="mulf", function="@g", tab="ops")
    log.check(reproducer=tmp_path)
    assert state(viewer)["selection"] == Selection(1)._asdict()
    assert "The answer first changes here" in words(viewer.saved_html)


def test_with_two_public_functions_the_button_asks_which_and_takes_the_answer():
    modules = (f"module {{\n{ADD}{function('g', op)}}}\n" for op in ("arith.addf", "arith.subf"))
    viewer = PassViewer(model_of(log_of(*modules)))
    viewer.change(viewer.check)
    assert "Choose the one to check" in words(viewer.html)
    for position, headline in (1, "No pass changed the answer"), (2, "P1 changed the answer"):
        viewer.change(viewer.entry, position)
        finish_check(viewer)
        assert headline in words(viewer.html) and "Choose the one" not in words(viewer.html)


@pytest.mark.parametrize(
    ("texts", "tone", "is_same_green"),
    [
        ([ADD, function("f", "arith.addf", dead=True)], style.GOOD, True),
        ([ADD, ADD, function("f", "vendor.op")], style.WARN, True),
        ([ADD, function("f", "vendor.op")], style.WARN, False),
        ([ADD, SUBTRACT], style.BAD, True),
    ],
)
def test_the_verdict_is_green_only_if_all_was_compared_and_equal(texts, tone, is_same_green):
    viewer = PassViewer(model_of(log_of(*texts)))
    viewer.change(viewer.check)
    finish_check(viewer)
    assert re.search('"ml-verdict"><div style="background-color:(.*?);', viewer.html)[1] == tone.wash
    assert (state(viewer)["inks"]["✓"] == style.GOOD.ink) == is_same_green


def test_the_graph_of_a_renamed_function_has_both_sides():
    shown = words(page(model_of(log_of(ADD, ADD.replace("@f", "@g"))), 1, "graph"))
    assert re.search("Before@f.*After@g", shown)


def test_opt_prints_the_result_and_a_log(tmp_path, capsys):
    (tmp_path / "f.mlir").write_text(function("f", "arith.addf", dead=True))
    assert main(["opt", str(tmp_path / "f.mlir"), "canonicalize", "--print-after-all"]) == 0
    printed = capsys.readouterr()
    assert "addf" in printed.out and "negf" not in printed.out
    assert mlirlab.parse_log(printed.err).diff(1).removed == 1
