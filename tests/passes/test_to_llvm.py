"""What `to-llvm` makes runs on NumPy and in mlir-runner, and frees each buffer exactly once."""

import os
import random
import subprocess

import aliasing_programs
import numpy as np
import pytest
from observed_examples import OPS, program_of
from oracles import mlir_runner, tool, without_addresses

import mlirlab
from mlirlab.dialects.llvm import library

ROUNDS = int(os.environ.get("MLIRLAB_RANDOM_ROUNDS", 1))


@pytest.fixture
def live(monkeypatch):
    """The addresses that are allocated and not yet freed. The engine itself objects to a second free, or a late use."""
    addresses = set()

    def allocate(self, run, alignment, size):
        addresses.add(address := library.allocate(run, int(size)))
        return address

    def free(self, run, address):
        addresses.discard(address)
        library._Library.free(self, run, address)

    monkeypatch.setitem(library._FUNCTIONS, "aligned_alloc", ("ii", allocate))
    monkeypatch.setitem(library._FUNCTIONS, "free", ("p", free))
    return addresses


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_only_the_results_of_a_random_tensor_program_stay_allocated(seed, live):
    module, numbers = mlirlab.parse(aliasing_programs.random_program(seed)), np.random.default_rng(seed)
    arguments = [*(numbers.integers(-99, 99, (size, size), np.int32) for size in (4, 4, 2)), True, False]
    np.testing.assert_equal(module.apply("to-llvm").f(*arguments), module.f(*arguments))
    assert len(live) == 3


BUFFER = "memref<2xi32>"


class BufferProgram:
    """Buffers are made, changed, chosen between, carried around loops and passed to a recursive function."""

    def __init__(self, seed):
        self.random, self.lines, self.count = random.Random(seed), [], 0
        last = self.statements(["%given"], 8, depth=0)
        self.text = f"""
        func.func private @either(%a: {BUFFER}, %again: i1) -> {BUFFER} {{
          %false = arith.constant false
          cf.cond_br %again, ^deeper, ^done(%a : {BUFFER})
        ^deeper:
          %copy = bufferization.clone %a : {BUFFER} to {BUFFER}
          %inner = call @either(%copy, %false) : ({BUFFER}, i1) -> {BUFFER}
          cf.br ^done(%inner : {BUFFER})
        ^done(%result: {BUFFER}):
          return %result : {BUFFER}
        }}
        func.func @f(%given: {BUFFER}, %yes: i1, %no: i1, %c0: index, %c1: index, %c3: index) -> i32 {{
          {chr(10).join(self.lines)}
          {chr(10).join(f"%end{k} = memref.load {self.random.choice(last)}[%c0] : {BUFFER}" for k in (0, 1))}
          %sum = arith.addi %end0, %end1 : i32
          return %sum : i32
        }}"""

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def region(self, header, scope, depth, ending):
        self.lines.append(header)
        inner = self.statements(scope, 3, depth + 1)
        self.lines.append(ending.format(*self.random.choices(inner[-4:], k=2)) + f" : {BUFFER}, {BUFFER} }}")

    def statements(self, scope, count, depth):
        scope, pick = list(scope), self.random.choice
        for _ in range(count):
            new, a, b, flag, pair = self.name(), pick(scope), pick(scope), pick(["%yes", "%no"]), f"{BUFFER}, {BUFFER}"
            kind = pick(["new", "new", "select", "call", *(["if", "for", "while"] if depth < 2 else [])])
            x, y, trips = self.name(), self.name(), pick(["%c0", "%c1", "%c3"])
            if kind == "new":
                self.lines += [f"{new} = bufferization.clone {a} : {BUFFER} to {BUFFER}"]
                self.lines += [f"{x} = memref.load {b}[%c1] : {BUFFER}"]
                self.lines += [f"memref.atomic_rmw addi {x}, {pick([new, a])}[%c0] : (i32, {BUFFER}) -> i32"]
            elif kind == "select":
                self.lines += [f"{new} = arith.select {flag}, {a}, {b} : {BUFFER}"]
            elif kind == "call":
                self.lines += [f"{new} = func.call @either({a}, {flag}) : ({BUFFER}, i1) -> {BUFFER}"]
            elif kind == "if":
                self.region(f"{new}:2 = scf.if {flag} -> ({pair}) {{", scope, depth, "scf.yield {}, {}")
                self.region("else {", scope, depth, "scf.yield {}, {}")
            elif kind == "for":
                loop = f"scf.for {self.name()} = %c0 to {trips} step %c1 iter_args({x} = {a}, {y} = {b}) -> ({pair})"
                self.region(f"{new}:2 = {loop} {{", [*scope, x, y], depth, "scf.yield {}, {}")
            else:
                self.while_loop(new, [a, b, flag], scope, depth)
            scope += [f"{new}#0", f"{new}#1"] if kind in ("if", "for", "while") else [new]
        return scope

    def while_loop(self, new, inits, scope, depth):
        x, y, go, p, q = (self.name() for _ in range(5))
        types = f"({BUFFER}, {BUFFER}, i1) -> ({BUFFER}, {BUFFER})"
        header = f"{new}:2 = scf.while ({x} = {inits[0]}, {y} = {inits[1]}, {go} = {inits[2]}) : {types} {{"
        self.region(header, [*scope, x, y], depth, f"scf.condition({go}) {{}}, {{}}")
        self.region(f"do {{ ^bb0({p}: {BUFFER}, {q}: {BUFFER}):", [*scope, p, q], depth, "scf.yield {}, {}, %no")
        self.lines[-1] = self.lines[-1].replace(" }", ", i1 }")


@pytest.mark.parametrize("first", ["", "convert-scf-to-cf"])
@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_no_buffer_outlives_random_loops_branches_and_calls(seed, first, live):
    module = mlirlab.parse(BufferProgram(seed).text)
    ours, reference = np.array([1, 10], np.int32), np.array([1, 10], np.int32)
    found = module.apply(first).apply("to-llvm").f(ours, True, False, 0, 1, 3)
    assert (found, ours.tolist()) == (module.f(reference, True, False, 0, 1, 3), reference.tolist())
    assert live == set()


def test_a_buffer_that_the_program_frees_is_left_to_it(live):
    lowered = mlirlab.parse(f"""func.func @f(%which: i1) {{
      %a = memref.alloc() : {BUFFER}
      %b = memref.alloc() : {BUFFER}
      %first = arith.select %which, %a, %b : {BUFFER}
      %second = arith.select %which, %b, %a : {BUFFER}
      memref.dealloc %first : {BUFFER}
      memref.dealloc %second : {BUFFER}
      return
    }}""").apply("to-llvm")
    lowered.f(True)
    assert lowered.op_counts()["llvm.call"] == 4 and live == set()


def test_a_tensor_keeps_what_its_buffer_held_at_the_time():
    module = mlirlab.parse("""func.func @f(%x: i32, %y: i32) -> (tensor<i32>, tensor<i32>) {
      %m = memref.alloc() : memref<i32>
      memref.store %x, %m[] : memref<i32>
      %before = bufferization.to_tensor %m : memref<i32> to tensor<i32>
      memref.store %y, %m[] : memref<i32>
      %after = bufferization.to_tensor %m : memref<i32> to tensor<i32>
      return %before, %after : tensor<i32>, tensor<i32>
    }""").apply("to-llvm")
    assert module.f(1, 2) == (1, 2)
    assert module.op_counts()["llvm.intr.memmove"] == 1  # the last reader takes the buffer itself


PRINTING = """
func.func private @printMemrefF32(tensor<*xf32>)
func.func @main() {
  %a = stablehlo.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.5]]> : tensor<2x3xbf16>
  %squares = stablehlo.dot_general %a, %a, contracting_dims = [1] x [1]
      : (tensor<2x3xbf16>, tensor<2x3xbf16>) -> tensor<2x2xf32>
  %z = stablehlo.complex %squares, %squares : tensor<2x2xcomplex<f32>>
  %square = stablehlo.multiply %z, %z : tensor<2x2xcomplex<f32>>
  %im = stablehlo.imag %square : (tensor<2x2xcomplex<f32>>) -> tensor<2x2xf32>
  %any = tensor.cast %im : tensor<2x2xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  %m = memref.alloc() : memref<4x3xi1>
  scf.forall (%i, %j) in (4, 3) {
    %below = index.cmp ult(%j, %i)
    memref.store %below, %m[%i, %j] : memref<4x3xi1>
  }
  %c1 = arith.constant 1 : index
  %true = arith.constant true
  cf.assert %true, "never"
  %rows = vector.transfer_read %m[%c1, %c1], %true : memref<4x3xi1>, vector<3x3xi1>
  vector.print %rows : vector<3x3xi1>
  return
}"""


@pytest.mark.parametrize("first", ["", "optimize-for-cpu"])
def test_mlir_runner_and_numpy_run_the_result(first, capsys):
    module = mlirlab.parse(PRINTING)
    lowered = module.apply(first).apply("to-llvm")
    assert {name.partition(".")[0] for name in lowered.op_counts()} == {"builtin", "llvm"}
    printed = []
    for program in (module, mlirlab.parse(str(lowered))):
        program.main()
        printed.append(without_addresses(capsys.readouterr().out))
    assert printed[0] == printed[1] == mlir_runner(str(lowered))


def test_mlir_translate_takes_what_each_example_becomes():
    dialects = ("arith.", "math.", "memref.", "vector.", "cf.", "func.", "complex.")
    names = [name for name in OPS if name.startswith(dialects)][:: 1 if ROUNDS > 1 else 4]
    texts = [str(mlirlab.parse(program_of(name).text).apply("to-llvm")) for name in names]
    command = [tool("mlir-translate"), "--mlir-to-llvmir", "--split-input-file"]
    done = subprocess.run(command, input="// -----\n".join(texts), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_check_of_the_trace_finds_every_step_the_same():
    module = mlirlab.parse("""func.func @f(%x: tensor<3xf32>, %y: tensor<f32>) -> tensor<f32> {
      %sum = stablehlo.reduce(%x init: %y) applies stablehlo.add across dimensions = [0]
          : (tensor<3xf32>, tensor<f32>) -> tensor<f32>
      return %sum : tensor<f32>
    }""")
    assert module.trace("to-llvm").check("f").verdict == "same"
