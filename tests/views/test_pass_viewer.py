"""The pass viewer: its pages, its static form, its report, and the widget in a real browser."""

import re
from html import unescape

import pytest
from pass_logs import dump, function, log_of
from playwright.sync_api import expect

import mlirlab
from mlirlab.api.log import model_of
from mlirlab.cli import main
from mlirlab.views.logs.chart import bands
from mlirlab.views.logs.snapshots import page
from mlirlab.views.logs.static import static_html
from mlirlab.views.logs.viewer import report_html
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
    while not viewer.chart:
        viewer._answer(viewer, "more", [])
    assert len(viewer.passes) == len(log)


def test_opt_prints_the_result_and_a_log(tmp_path, capsys):
    (tmp_path / "f.mlir").write_text(function("f", "arith.addf", dead=True))
    assert main(["opt", str(tmp_path / "f.mlir"), "canonicalize", "--print-after-all"]) == 0
    printed = capsys.readouterr()
    assert "addf" in printed.out and "negf" not in printed.out
    assert mlirlab.parse_log(printed.err).diff(1).removed == 1


@pytest.fixture
def patient():
    expect.set_options(timeout=60_000)


def test_moving_the_slider_in_jupyterlab_changes_the_diff(lab, patient):
    notebook = lab.open(["%load_ext mlirlab", f"%%mlir_log log\n{LOG}", "log.check(reproducer='saved')"])
    notebook.run(0)
    notebook.run(1)
    viewer = notebook.output(1)
    shown, listed = viewer.locator(".ml-page"), viewer.locator(".ml-pass:visible")
    expect(shown).to_contain_text("arith.addf 1 → 0")
    expect(listed).to_have_count(3)

    slider = viewer.get_by_role("slider")
    slider.hover()
    box = slider.bounding_box()
    notebook.page.mouse.down()
    notebook.page.mouse.move(box["x"] + box["width"], box["y"] + 10, steps=5)
    notebook.page.mouse.up()
    expect(shown).to_contain_text("arith.mulf 0 → 1")
    expect(shown).not_to_contain_text("arith.addf")

    viewer.get_by_label("Compare with").select_option("0")
    expect(shown).to_contain_text("arith.addf 1 → 0")
    viewer.get_by_label("changed nothing").check()
    expect(listed).to_have_count(4)
    viewer.get_by_label("Search").fill("mulf")
    expect(listed).to_have_count(1)

    notebook.run(2)
    expect(viewer.locator(".ml-check")).to_contain_text("CSE changed the answer")
    notebook.close()


def test_the_report_works_with_no_kernel(lab, patient, tmp_path):
    (tmp_path / "log").write_text(LOG + dump(MARKUP, ADD))
    assert main(["log", str(tmp_path / "log"), "-o", str(tmp_path / "report.html")]) == 0
    tab = lab._browser.new_page()
    tab.goto((tmp_path / "report.html").as_uri())
    expect(tab.locator(".ml-page")).to_contain_text("arith.addf 1 → 0")
    tab.get_by_label("Next pass").click()
    expect(tab.locator(".ml-page")).to_contain_text("arith.mulf 0 → 1")
    expect(tab.locator(".ml-pass").last).to_contain_text(MARKUP)
    tab.close()
