"""`.native()` is called like the function itself, and survives whatever its code does."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import mlirlab
from mlirlab.native import process

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

PROGRAMS = """
memref.global "private" @count : memref<i32> = dense<5>
func.func @peek(%m: memref<?xf32>, %i: index) -> f32 {
  %x = memref.load %m[%i] : memref<?xf32>
  return %x : f32
}
func.func @spin(%m: memref<i32>) {
  cf.br ^again
^again:
  cf.br ^again
}
func.func @shift(%from: memref<?xi32>, %to: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %to, %c0 : memref<?xi32>
  affine.for %i = 0 to %n {
    %x = affine.load %from[%i] : memref<?xi32>
    %y = arith.addi %x, %x : i32
    affine.store %y, %to[%i] : memref<?xi32>
  }
  return
}
func.func @bump() -> i32 {
  %count = memref.get_global @count : memref<i32>
  %one = arith.constant 1 : i32
  %old = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32
  return %old : i32
}
func.func @tail(%m: memref<4xf32>) -> memref<2xf32, strided<[1], offset: 2>> {
  %tail = memref.subview %m[2] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: 2>>
  return %tail : memref<2xf32, strided<[1], offset: 2>>
}
func.func @add(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %sum = arith.addf %a, %b : tensor<?xf32>
  return %sum : tensor<?xf32>
}
func.func @positive(%ok: i1) {
  cf.assert %ok, "not \\22positive\\22"
  return
}
func.func @random(%a: tensor<f32>, %shape: tensor<1xi64>) -> tensor<2xf32> {
  %r = stablehlo.rng %a, %a, %shape, distribution = UNIFORM
      : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}
func.func private @system(i64)
func.func @outside(%x: i64) {
  call @system(%x) : (i64) -> ()
  return
}"""
ONES = np.ones(4, np.float32)


@pytest.fixture(scope="module")
def module():
    return mlirlab.parse(PROGRAMS)


def line_of(text):
    return PROGRAMS[: PROGRAMS.index(text)].count("\n") + 1


def worker_pid():
    with process.worker() as worker:
        return worker._child.pid


@pytest.mark.parametrize(
    "type, value",
    [
        ("i1", True),
        ("i4", -3),
        ("ui8", 200),
        ("i128", -(2**100)),
        ("index", -7),
        ("f16", 1.5),
        ("bf16", -2.5),
        ("f8E4M3FN", 0.375),
        ("complex<f32>", 1 - 2j),
        ("vector<2x3xi1>", [[True, False, True], [False, False, True]]),
        ("vector<3xbf16>", [1, 2, 3]),
        ("vector<f32>", 2),
        ("tensor<f64>", 0.1),
        ("tensor<?x2xi24>", [[-1, 2**23 - 1]]),
        ("tensor<0x3xf32>", np.zeros((0, 3))),
        ("tensor<2x3xui16>", np.arange(6).reshape(3, 2).T),
        ("tensor<2xcomplex<f64>>", [1j, 2]),
    ],
)
def test_every_type_goes_in_and_comes_out(type, value):
    module = mlirlab.parse(f"func.func @f(%x: {type}, %n: i8) -> (i8, {type}) {{ return %n, %x : i8, {type} }}")
    expected = module.f(value, 3)
    for found in (module.f.native()(value, 3), module.apply("to-llvm").f(value, 3)):
        assert repr(found) == repr(expected)


def test_buffers_that_overlap_do_so_in_machine_code(module):
    ours, reference = np.arange(9, dtype=np.int32) + 1, np.arange(9, dtype=np.int32) + 1
    module.shift.native()(ours[:-1], ours[1:])
    module.shift(reference[:-1], reference[1:])
    assert ours.tolist() == reference.tolist() == [2**k for k in range(9)]


def test_a_column_is_written_in_place_and_a_returned_view_is_one(module):
    matrix = np.ones((3, 2), np.int32)
    module.shift.native()(matrix[:, 0], matrix[:, 1])
    assert matrix.tolist() == [[1, 2]] * 3
    whole = np.arange(4, dtype=np.float32)
    assert np.shares_memory(module.tail.native()(whole), whole[2:])


def test_a_shared_array_is_not_copied_and_timing_changes_no_buffer(module):
    shift = module.shift.native()
    shared = shift.share(np.ones(2**20, np.int32))
    assert shift.seconds(shared, shared) > 0 and (shared == 1).all()
    with process.worker() as worker:
        worker._scratch.clear()
        shift(shared, shared)
        assert worker._scratch["arguments"].size == 0
    assert (shared == 2).all()


def test_a_models_weights_are_shared_as_they_are_nested_and_a_tied_one_once(module):
    tied, bias = np.arange(6, dtype=np.int32), np.ones(3, np.float32)
    shared = module.shift.native().share({"first": tied, "layers": [{"b": bias, "w": tied}]})
    assert shared["first"] is shared["layers"][0]["w"] and shared["first"].tolist() == tied.tolist()
    assert process.shared_arena().offset_of(shared["layers"][0]["b"]) is not None


def test_each_call_starts_from_fresh_globals(module):
    bump = module.bump.native()
    assert [bump(), bump()] == [5, 5]


def test_a_large_constant_stays_out_of_the_text():
    weights = np.random.default_rng(0).standard_normal(100_000).astype(np.float32)
    compiled = mlirlab.parse(f"""func.func @f() -> tensor<100000xf32> {{
      %w = arith.constant dense<"0x{weights.tobytes().hex()}"> : tensor<100000xf32>
      return %w : tensor<100000xf32>
    }}""").f.native()
    assert len(compiled.llvm_ir) < 5000 and (compiled() == weights).all()


def test_wrong_arguments_get_the_same_words_as_on_numpy(module):
    with pytest.raises(mlirlab.MLIRError) as expected:
        module.peek(ONES.astype(np.float64), 0)
    with pytest.raises(mlirlab.MLIRError) as found:
        module.peek.native()(ONES.astype(np.float64), 0)
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("pipeline", ["", "optimize-for-cpu"])
def test_sizes_that_disagree_are_an_error_at_their_op(module, pipeline):
    with pytest.raises(mlirlab.MLIRError, match="differ in the length") as caught:
        module.add.native(pipeline)(ONES, ONES[:3])
    assert caught.value.line == line_of("%sum =")


def test_a_failed_assertion_has_its_message_and_line(module):
    compiled = module.positive.native()
    with pytest.raises(mlirlab.MLIRError, match='not "positive"') as caught:
        compiled(False)
    assert caught.value.line == line_of("cf.assert") and compiled(True) is None


@pytest.mark.parametrize(
    "name, words, place",
    [("random", "no source of random numbers", "%r = stablehlo.rng"), ("outside", "only declared", "private @system")],
)
def test_what_cannot_be_compiled_is_named(module, name, words, place):
    with pytest.raises(mlirlab.MLIRError, match=words) as caught:
        module[name].native()
    assert caught.value.line == line_of(place)


def test_a_crash_is_an_error_and_the_next_call_works(module):
    peek, add = module.peek.native(), module.add.native()
    with pytest.raises(mlirlab.MLIRError, match="crashed"):
        peek(ONES, 2**45)
    assert peek(ONES, 1) == 1 and add(ONES, ONES).tolist() == [2] * 4


def test_an_endless_loop_can_be_interrupted(module):
    spin, pid = module.spin.native(), worker_pid()
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    try:
        with pytest.raises(KeyboardInterrupt):
            spin(np.zeros((), np.int32))
    finally:
        signal.signal(signal.SIGALRM, before)
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert module.peek.native()(ONES, 0) == 1


@linux_only
def test_the_worker_ends_with_a_notebook_that_is_killed_in_an_endless_loop():
    script = f"""
import mlirlab, numpy
from mlirlab.native import process
spin = mlirlab.parse({PROGRAMS!r}).spin.native()
print(process._current.process._child.pid, flush=True)
spin(numpy.zeros((), "int32"))"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as notebook:
        status = Path(f"/proc/{int(notebook.stdout.readline())}/status")
        time.sleep(0.3)
        notebook.kill()

    def is_running():
        try:
            return "zombie" not in status.read_text()
        except OSError:
            return False

    deadline = time.monotonic() + 20
    while is_running() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running()


@linux_only
def test_results_are_freed(module):
    add, large = module.add.native(), np.ones(2**20, np.float32)

    def megabytes_after(calls):
        for _ in range(calls):
            add(large, large)
        return int(Path(f"/proc/{worker_pid()}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20

    first = megabytes_after(3)
    assert megabytes_after(30) - first < 30  # a leak would be 120


def test_threads_take_turns(module):
    add = module.add.native()
    with ThreadPoolExecutor(4) as threads:
        sums = list(threads.map(lambda k: add(ONES * k, ONES)[0], range(40)))
    assert sums == list(range(1, 41))


def test_a_users_names_stay_text_and_apart_from_the_c_librarys():
    odd = '"a\\22() {\\0Aunreachable } ; llvm.\\C3\\A9"'
    module = mlirlab.parse(f"""
    func.func private @{odd}(%x: f64) -> f64 attributes {{no_inline}} {{
      %y = math.tanh %x : f64
      return %y : f64
    }}
    func.func private @tanh(%x: f64) -> f64 attributes {{no_inline}} {{
      %y = call @{odd}(%x) : (f64) -> f64
      return %y : f64
    }}
    func.func @erf(%bb0: f64) -> f64 {{
      %y = call @tanh(%bb0) : (f64) -> f64
      %z = math.erf %y : f64
      return %z : f64
    }}""")
    compiled = module.erf.native()
    assert compiled(0.5) == pytest.approx(module.erf(0.5), 1e-14)
    assert "unreachable }" not in compiled.llvm_ir and "erf_mlir:" in compiled.assembly


def test_printing_reaches_the_notebook(capsys):
    module = mlirlab.parse("""
    func.func private @printMemrefF32(tensor<*xf32>)
    func.func @main() {
      %v = arith.constant dense<[[1, -2], [3, 4]]> : vector<2x2xi8>
      vector.print %v : vector<2x2xi8>
      vector.print str "done\\n"
      %t = arith.constant dense<[1.5, 2.5]> : tensor<2xf32>
      %any = tensor.cast %t : tensor<2xf32> to tensor<*xf32>
      call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
      return
    }""")
    module.main.native()()
    printed = capsys.readouterr().out
    assert printed.startswith("( ( 1, -2 ), ( 3, 4 ) )\ndone\n") and printed.endswith("[1.5,  2.5]\n")


def test_without_llvmlite_it_says_what_to_install(module, monkeypatch):
    monkeypatch.setattr(process, "find_spec", lambda name: None)
    with pytest.raises(mlirlab.MLIRError, match=r"mlirlab\[native\]"):
        module.peek.native()
