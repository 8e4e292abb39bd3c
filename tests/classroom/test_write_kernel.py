"""`WriteKernel` passes any kernel that does the job, and no answer that leaves the job to one thread or to the host."""

import re

import numpy as np
import pytest
from answers import solution
from paths import ROOT

import mlirlab
from mlirlab.analysis.workload import accesses_by_thread
from mlirlab.api.module import definition_of
from mlirlab.classroom import WriteKernel, sample
from mlirlab.classroom.exercises import REGISTERED

VECTOR = "memref<?xf32>"
COPY = f"%v = memref.load %x[%i] : {VECTOR}\nmemref.store %v, %y[%i] : {VECTOR}"
GUARDED = f"%i = gpu.global_id x\n%inside = arith.cmpi ult, %i, %n : index\nscf.if %inside {{\n{COPY}\n}}"


def host(body, more=""):
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 32))
    sizes = f"%n = memref.dim %x, %c0 : {VECTOR}\n%warps = arith.ceildivui %n, %c32 : index"
    return f"func.func @copy(%x: {VECTOR}, %y: {VECTOR}) {{\n{constants}{sizes}\n{body}\nreturn\n}}\n{more}"


def launch(body, blocks="%warps", threads="%c32"):
    return (
        f"gpu.launch blocks(%bx, %by, %bz) in (%gx = {blocks}, %gy = %c1, %gz = %c1) "
        f"threads(%tx, %ty, %tz) in (%sx = {threads}, %sy = %c1, %sz = %c1) {{\n{body}\ngpu.terminator\n}}"
    )


def each_element(body):
    return f"scf.for %i = %c0 to %n step %c1 {{\n{body}\n}}"


def in_thread_zero(body):
    return f"%first = arith.cmpi eq, %tx, %c0 : index\nscf.if %first {{\n{body}\n}}"


def feedback(answer, **options):
    WriteKernel("copy-kernel", task="Copy.", starter=host(""), reference=lambda x, y: np.copyto(y, x), **options)
    return str(mlirlab.grade("copy-kernel", answer))


@pytest.fixture(autouse=True)
def forget_the_exercises():
    yield
    for name in ("copy-kernel", "double"):
        REGISTERED.pop(name, None)


RIGHT = {
    "a thread for each element": host(launch(GUARDED)),
    "outlined": str(mlirlab.parse(host(launch(GUARDED))).apply("gpu-kernel-outlining")),
    "one warp that strides": host(launch(f"scf.for %i = %tx to %n step %c32 {{\n{COPY}\n}}", "%c1")),
    "after a memset": host(
        f"%zero = arith.constant 0.0 : f32\ngpu.memset %y, %zero : {VECTOR}, f32\n{launch(GUARDED)}"
    ),
    "through a view": host(
        "%view = memref.cast %x : memref<?xf32> to memref<?xf32>\n%spare = memref.alloc(%n) : memref<?xf32>\n"
        f"{launch(GUARDED.replace('%x[', '%view['))}\nmemref.dealloc %spare : memref<?xf32>"
    ),
    "with a helper": host(
        launch(GUARDED.replace(COPY, f"func.call @one(%x, %y, %i) : ({VECTOR}, {VECTOR}, index) -> ()")),
        f"func.func private @one(%x: {VECTOR}, %y: {VECTOR}, %i: index) {{\n{COPY}\nreturn\n}}",
    ),
}
WRONG = {
    "no kernel": (host(each_element(COPY)), "it has no `gpu.launch`"),
    "the host's loop": (host(each_element(COPY) + launch("")), "the host itself"),
    "the host's memcpy": (host(f"gpu.memcpy %y, %x : {VECTOR}, {VECTOR}\n{launch(GUARDED)}"), "the host itself"),
    "the host's helper": (
        host(
            f"call @all(%x, %y) : ({VECTOR}, {VECTOR}) -> ()\n{launch(GUARDED)}",
            f"func.func private @all(%x: {VECTOR}, %y: {VECTOR}) {{\n"
            f"linalg.copy ins(%x : {VECTOR}) outs(%y : {VECTOR})\nreturn\n}}",
        ),
        "the host itself",
    ),
    "one thread": (host(launch(in_thread_zero(each_element(COPY)), "%c1")), "2,062 elements, and the limit is 515"),
    "one thread's copy": (host(launch(f"memref.copy %x, %y : {VECTOR} to {VECTOR}", "%c1", "%c1")), "2,062 elements"),
    "a launch for each element": (host(each_element(launch(COPY, "%c1", "%c1"))), "2,062 elements"),
    "blocks of one thread": (host(launch(GUARDED, "%n", "%c1")), "thread 0 does 100%"),
    "one busy thread in each block": (host(launch(in_thread_zero(COPY.replace("%i", "%bx")), "%n")), "does 100%"),
    "every thread does it all": (host(launch(each_element(COPY), "%c1")), "it is not safe to run"),
    "no guard": (host(launch(f"%i = gpu.global_id x\n{COPY}")), "out of bounds"),
    "only one block": (host(launch(GUARDED, "%c1", "%n")), "at most 1024 threads"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_any_way_of_sharing_the_work_passes(name):
    assert feedback(RIGHT[name]).startswith("Passed")


@pytest.mark.parametrize("name", WRONG)
def test_a_dodge_or_a_mistake_fails_and_is_explained(name):
    answer, explanation = WRONG[name]
    found = feedback(answer)
    assert found.startswith("Not yet") and explanation in found


@pytest.mark.parametrize(
    ("target", "figure"),
    # 1,031 elements take 129 sectors in each buffer, and only the last warp is split by the guard.
    [("most_transactions", 2 * 129), ("most_divergent_branches", 1), ("most_per_thread", 2), ("most_threads", 1031)],
)
def test_a_target_is_met_at_its_figure_and_missed_just_below(target, figure):
    answer = host(launch(GUARDED))
    assert feedback(answer, **{target: figure}).startswith("Passed")
    assert feedback(answer, **{target: figure - 1}).startswith("Not yet")


def test_inputs_too_small_to_share_are_the_exercises_fault():
    assert "give it an input of 1,024 elements" in feedback(host(launch(GUARDED)), inputs=sample("Nxf32", "Nxf32"))


def test_accesses_are_counted_for_each_thread():
    strided = mlirlab.parse(RIGHT["one warp that strides"])["copy"]
    counts = accesses_by_thread(definition_of(strided), list(np.zeros((2, 70), np.float32)))
    assert counts == {(0, thread): 2 * len(range(thread, 70, 32)) for thread in range(32)}


def test_a_missed_target_names_the_line_of_the_cell(cell):
    source = mlirlab.exercise("sums-without-conflicts").cell
    line = int(re.search(r"line (\d+) wastes the most", cell(source).text)[1])
    assert "memref.load %tile" in source.splitlines()[line - 1]


def test_a_thread_for_each_element_dodges_the_loop_that_is_to_be_coalesced():
    starter = mlirlab.exercise("coalesce-the-loop").starter
    dodge = starter.replace("%n, %c512", "%n, %c64").replace("to %c8", "to %c1").replace("512 + t * 8", "64 + t")
    assert re.findall("FAIL ([^:]*)", str(mlirlab.grade("coalesce-the-loop", dodge))) == ["At most 512 threads at work"]


def test_the_cause_of_a_failed_run_stands_above_its_inputs():
    found = feedback(WRONG["no guard"][0])
    assert found.index("out of bounds") < found.index("smallest failing input")


def test_rotating_the_columns_cures_conflicts_as_padding_does():
    starter = mlirlab.exercise("sums-without-conflicts").starter
    assert mlirlab.grade("sums-without-conflicts", starter.replace("+ c)>(%tx", "+ (r + c) mod 32)>(%tx"))


def test_a_maximum_by_shuffles_passes_and_an_interleaved_tree_does_not():
    model = solution("block-maximum")
    tree = model[model.index("    memref.store %own") : model.index("    %is_first")]
    shuffles = "%width = arith.constant 32 : i32\n%m0 = arith.maximumf %own, %own : f32\n" + "".join(
        f"%d{k} = arith.constant {2**k} : i32\n%o{k}, %ok{k} = gpu.shuffle xor %m{k}, %d{k}, %width : f32\n"
        f"%m{k + 1} = arith.maximumf %m{k}, %o{k} : f32\n"
        for k in range(5)
    )
    by_warp = model.replace(tree, f"{shuffles}memref.store %m5, %best[%tx] : !shared\n")
    assert mlirlab.grade("block-maximum", by_warp.replace("constant 128", "constant 32"))
    interleaved = model.replace("arith.shrui %c64,", "arith.shli %c1,").replace(
        "%is_busy = arith.cmpi ult, %tx, %half",
        "%apart = arith.addi %half, %half : index\n%rest = arith.remui %tx, %apart : index\n"
        "%is_busy = arith.cmpi eq, %rest, %c0",
    )
    assert re.findall("FAIL ([^:]*)", str(mlirlab.grade("block-maximum", interleaved))) == [
        "At most 160 divergent branches"
    ]


def test_the_manuals_example_can_be_passed():
    manual = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")
    exec(next(code for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if "WriteKernel(" in code), {})
    doubling = GUARDED.replace("memref.store %v", "%w = arith.addf %v, %v : f32\nmemref.store %w")
    assert mlirlab.grade("double", host(launch(doubling)).replace("@copy", "@double"))
