"""The figures and pictures of `threads`, against counting with sets, warp by warp."""

import base64
import random
import re
from collections import Counter
from itertools import product

import numpy as np
import pytest
from paths import ROOT

import mlirlab
from benchmarks import gpu_kernels
from benchmarks.gpu_kernels import SHARED, launching
from mlirlab.dialects.gpu.simt import running


def transposing(padding, size=64):
    return mlirlab.parse(gpu_kernels.transpose(size, size, 32, padding))


@pytest.mark.parametrize(
    "padding, transactions, conflicts", [(None, 128 * (4 + 32), 0), (0, 128 * 8, 128 * 31), (1, 128 * 8, 0)]
)
def test_transpose_becomes_a_good_one(padding, transactions, conflicts):
    found = transposing(padding)["f"].threads()
    assert (found.transactions, found.bank_conflicts, found.divergent_branches) == (transactions, conflicts, 0)
    assert f"global transactions: {transactions:,}" in found._repr_html_()


def counted(space, requests):
    """Each request is a set of bytes."""
    if space == "global":
        costs = [(len({byte // 32 for byte in wanted}), -(-len(wanted) // 32)) for wanted in requests]
    else:
        words = [{byte // 4 for byte in wanted} for wanted in requests]
        costs = [(max(Counter(word % 32 for word in some).values()), -(-len(some) // 32)) for some in words]
    return len(requests), sum(cost for cost, _ in costs), sum(fewest for _, fewest in costs)


@pytest.mark.filterwarnings("ignore:(?s).*unwritten")
@pytest.mark.parametrize("seed", range(60))
def test_figures_are_those_of_each_warp_alone(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(running, "THREADS_AT_ONCE", rng.choice([100, 1 << 16]))
    (element, size), width = rng.choice([("i8", 1), ("f16", 2), ("f32", 4), ("f64", 8)]), rng.choice([1, 1, 2, 4, 7])
    space, blocks, (across, down) = rng.choice(["global", "workgroup"]), 3, rng.choice([(32, 2), (7, 9), (48, 1)])
    index = f"x * {rng.choice([0, 1, 2, 4, 32, 33])} + y * {rng.choice([0, 5, 64])} + b * 3 + k"
    period = rng.choice([1, 3, 40])
    type = f"memref<2048x{element}{f', {SHARED}' if space == 'workgroup' else ''}>"
    body = f"""%turn = arith.remui %tx, %c{period} : index
    %trips = affine.min affine_map<(t) -> (t, 2)>(%turn)
    scf.for %k = %c0 to %trips step %c1 {{
      %at = affine.apply affine_map<(x, y, b, k) -> ({index})>(%tx, %ty, %bx, %k)
      %v = vector.load %m[%at] : {type}, vector<{width}x{element}>
    }}"""
    parameters, attributions = (f"%m: {type}", "") if space == "global" else ("", f"workgroup(%m : {type})")
    found = mlirlab.parse(launching(parameters, body, (blocks,), (across, down), attributions))["f"].threads()

    requests, decisions = {}, {}
    for b, y, x in product(range(blocks), range(down), range(across)):
        warp, trips = (b, (y * across + x) // 32), min(x % period, 2)
        for k in range(trips + 1):
            decisions.setdefault((warp, k), set()).add(k < trips)
        for k in range(trips):
            start = eval(index, {"x": x, "y": y, "b": b, "k": k}) * size
            for byte in range(start, start + width * size):
                requests.setdefault((warp, k, byte // 16 - start // 16), set()).add(byte)
    expected = [("%m", "read", space, *counted(space, requests.values()))] if requests else []
    assert [access[1:] for access in found.accesses] == expected
    assert [branch[1:] for branch in found.branches] == [(len(decisions), sum(len(w) > 1 for w in decisions.values()))]


def pictures(found):
    return [base64.b64decode(data).decode() for data in re.findall(r"base64,([^\"]+)", found._repr_html_())]


def test_picture_puts_each_lane_on_its_element():
    reading, _, writing, sectors = pictures(transposing(None)["f"].threads())
    for picture, along in ((reading, 0), (writing, 1)):
        labels = re.findall(r'<text x="([\d.]+)" y="([\d.]+)" font-size="7"[^>]*>(\d+)<', picture)
        places = np.array(labels, float)
        assert places[:, 2].tolist() == list(range(32))
        assert set(np.diff(places[:, along])) == {11} and set(np.diff(places[:, 1 - along])) == {0}
    assert sectors.count("<rect x") == 32 * 2


@pytest.mark.filterwarnings("ignore:(?s).*unwritten")
@pytest.mark.parametrize("space, cost", [("", "touches 32 sectors"), (", 3", "8 from the busiest bank")])
def test_picture_is_of_the_most_wasteful_request(space, cost):
    type = f"memref<2048xf32{space}>"
    body = f"""affine.for %k = 0 to 3 {{
      %stride = affine.apply affine_map<(t, b, k) -> (1 + (t floordiv 32 + b + k mod 2) floordiv 3 * 7)>(%tx, %bx, %k)
      %at = arith.muli %tx, %stride : index
      %v = memref.load %m[%at] : {type}
    }}"""
    parameters, attributions = ("", f"workgroup(%m : {type})") if space else (f"%m: {type}", "")
    html = mlirlab.parse(launching(parameters, body, (2,), (64,), attributions))["f"].threads()._repr_html_()
    assert "block 1 reads" in html and "Warp 1" in html and cost in html


def test_accesses_have_their_lines_and_leave_the_arguments_alone():
    text = gpu_kernels.transpose(40, 40, 32, 1)
    x, out = np.ones((40, 40), np.float32), np.zeros((40, 40), np.float32)
    found = mlirlab.parse(text)["f"].threads(x, out)
    assert [f"{access.buffer}[" in text.splitlines()[access.line - 1] for access in found.accesses] == [True] * 4
    assert found.divergent_branches == 2 * 40 and not out.any()


def test_tiles_leads_here_and_outlining_changes_nothing():
    module = transposing(0)
    assert repr(module.apply("gpu-kernel-outlining").tiles()) == repr(module["f"].threads())


def test_the_manual_runs():
    names = {}
    for program in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "gpu.md").read_text("utf-8"), re.DOTALL):
        exec(program, names)
    assert names["kernel"].op_counts()["gpu.launch_func"] == 1


def test_other_tools_follow_a_launch_or_refuse_it():
    module, x = transposing(0), np.ones((64, 64), np.float32)
    assert "failed" not in repr(module.record("f", x, x.copy()))
    with pytest.raises(mlirlab.MLIRError, match="launches a GPU kernel"):
        module["f"].cost(x, x.copy())
    with pytest.raises(mlirlab.MLIRError, match="runs only when it is launched"):
        module.apply("gpu-kernel-outlining").f_kernel(x, x.copy())


def test_function_with_no_launch_is_refused():
    with pytest.raises(mlirlab.MLIRError, match="launches no GPU kernel"):
        mlirlab.parse("func.func @f() { return }")["f"].threads()
