import mlirlab
from benchmarks.culprits import MODEL
from mlirlab.cli import main

LINALG = mlirlab.parse(MODEL).apply("stablehlo-legalize-to-linalg")


def function(name, number, value="%k"):
    return f"func.func @{name}() -> i32 {{\n  {value} = arith.constant {number} : i32\n  return {value} : i32\n}}"


def text_of(*dumps):
    return "".join(f"// -----// IR Dump After {name} //----- //\n{text}\n\n" for name, text in dumps)


def compare(old, new):
    return mlirlab.compare_logs(mlirlab.parse_log(text_of(*old)), mlirlab.parse_log(text_of(*new)))


def test_other_names_of_values_and_passes_are_no_difference():
    comparison = compare([("CSE", function("f", 1))], [("CSEPass", function("f", 1, "%c1"))])
    assert (comparison.first_difference, comparison.added, comparison.dropped) == (None, [], [])


def test_passes_are_aligned_around_those_that_came_and_went():
    one, two = function("f", 1), function("f", 2)
    comparison = compare(
        [("A", one), ("Gone", one), ("B", one), ("C", one)],
        [("A", one), ("B", one), ("X", one), ("Y", two), ("C", two)],
    )
    assert (comparison.first_difference, comparison.dropped, comparison.added) == ((3, 4), [1], [2, 3])
    assert (comparison.diff.added, comparison.diff.removed) == (1, 1)
    assert "only the new log runs: Y (3)." in repr(comparison)


def test_a_pass_added_at_the_end_counts_if_it_changes_the_program():
    start = [("A", function("f", 1))]
    assert compare(start, [*start, ("B", function("f", 2))]).first_difference == (0, 1)
    assert compare(start, [*start, ("B", function("f", 1))]).first_difference is None


def test_the_order_in_which_threads_print_is_no_difference():
    f, g = function("f", 1), function("g", 2)
    whole = ("Start", f"module {{\n{f}\n{g}\n}}")
    comparison = compare(
        [whole, ("A", f), ("B", f), ("A", g), ("B", g)], [whole, ("A", g), ("A", f), ("B", g), ("B", f)]
    )
    assert (comparison.first_difference, comparison.added, comparison.dropped) == (None, [], [])


def test_a_function_that_only_one_log_has_adds_no_pass():
    f, g = function("f", 1), function("g", 2)
    old, new = ("Start", f"module {{\n{f}\n}}"), ("Start", f"module {{\n{f}\n{g}\n}}")
    comparison = compare([old, ("A", f)], [new, ("A", f), ("B", f), ("A", g)])
    assert (comparison.first_difference, comparison.added) == ((0, 0), [2])


def test_long_logs_part_at_the_right_dump():
    old = [(("Canonicalizer", "CSE", f"Pass{k}")[k % 3], function("f", k // 7)) for k in range(2000)]
    new = [*old[:500], ("Extra", old[499][1]), *old[500:1800], (old[1800][0], function("f", -1)), *old[1801:]]
    comparison = compare(old, new)
    assert (comparison.first_difference, comparison.added) == ((1800, 1801), [500])
    assert len(repr(comparison).splitlines()) < 30


def test_the_change_in_dispatches_is_shown():
    pipelines = "form-dispatch-regions", "linalg-fuse-elementwise-ops,form-dispatch-regions"
    old, new = (len(LINALG.apply(pipeline)["main"].dispatches()) for pipeline in pipelines)
    shown = repr(mlirlab.compare_logs(*map(LINALG.trace, pipelines)))
    assert f"Dispatches: {old} at" in shown and f"now {new} at" in shown and "Dispatches that changed" in shown


def test_the_command_exits_as_diff_does(tmp_path, capsys):
    paths = [str(tmp_path / name) for name in ("old.log", "new.log", "none.log")]
    for number in range(2):
        (tmp_path / paths[number]).write_text(text_of(("A<b>", function("f", number))))
    assert [main(["log", paths[0], other]) for other in paths] == [0, 1, 2]
    assert "arith.constant 1" in capsys.readouterr().out
    assert "A<b>" not in mlirlab.compare_logs(*paths[:2])._repr_html_()
