"""Machine code, against NumPy on one thread, and against what real mlir-opt makes of the same schedule."""

import ctypes
import os
import subprocess
import sys
import time
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np

import mlirlab
from benchmarks.measure import best_of, seconds_of
from benchmarks.peers import LLVM

FAIR_BLAS = {"OPENBLAS_NUM_THREADS": "1", "OPENBLAS_CORETYPE": None, "OPENBLAS_L2_SIZE": None}
MATMULS = [
    ((384, 384, 384), (64, 128, 6, 16)),
    ((768, 512, 640), (64, 128, 6, 16)),
    ((512, 480, 576), (96, 64, 4, 24)),
    ((500, 400, 390), (64, 128, 6, 16)),
]
"""M, N and K; then the cache tile's N and K, and the register tile's M and N. The last sizes do not divide."""
REAL_LOWERING = """
    transform-interpreter, test-transform-dialect-erase-schedule,
    one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},
    canonicalize, cse, canonicalize, func.func(llvm-request-c-wrappers),
    convert-vector-to-scf{full-unroll}, convert-linalg-to-loops, expand-strided-metadata, lower-affine,
    convert-scf-to-cf, convert-vector-to-llvm, convert-to-llvm, reconcile-unrealized-casts
"""
PEEL = """    {name} = transform.cast {loop} : !op to !for
    {name}_parts:2 = transform.loop.peel {name} : (!for) -> (!op, !op)
"""
CANONICALIZE = "    transform.apply_patterns to %function { transform.apply_patterns.canonicalization } : !op\n"
numbers = np.random.default_rng(0)


def floats(*shape):
    return numbers.standard_normal(shape, np.float32)


def against(work, compiled, arguments, baseline, target):
    np.testing.assert_allclose(compiled(*arguments), baseline(*arguments), rtol=1e-3, atol=1e-3)
    return best_of(work, lambda: compiled.seconds(*arguments), lambda: best_seconds(baseline, arguments), target)


def best_seconds(function, arguments):
    """Of as many runs as `.seconds` makes, and by the same clocks."""
    times, start, used = [], time.perf_counter(), time.process_time()
    while len(times) < 3 or time.perf_counter() - start < 0.2:
        before = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - before)
    return min(*times, (time.process_time() - used) / len(times))


def scheduled_matmul(sizes, tiles, edges="peeled"):
    """Tiles that do not divide are "peeled", so that each has a static size, or "masked", or left "dynamic"."""
    (m, n, k), (block_n, block_k, rows, columns) = sizes, tiles
    text = Path(__file__).with_name("fast_matmul.mlir").read_text()
    for name, (height, width) in (("left", (m, k)), ("right", (k, n)), ("result", (m, n))):
        text = text.replace(f"!{name} = tensor<384x384", f"!{name} = tensor<{height}x{width}")
    text = text.replace("[0, 64, 128]", f"[0, {block_n}, {block_k}]").replace("[6, 16, 1]", f"[{rows}, {columns}, 1]")
    rests = {"%inner#1": n % block_n % columns, "%inner#0": m % rows, "%outer#1": k % block_k, "%outer#0": n % block_n}
    peeling = [PEEL.format(loop=loop, name=f"%p{number}") for number, loop in enumerate(rests) if rests[loop]]
    steps = {
        "peeled": "".join([*peeling, CANONICALIZE if peeling else ""]),
        "masked": f"    transform.structured.vectorize %kernel vector_sizes [{rows}, {columns}, 1] : !op\n",
        "dynamic": "",
    }
    return text.replace("    %vectorized =", f"{steps[edges]}    %vectorized =")


def real_llvm_ir(text):
    pipeline = f"--pass-pipeline=builtin.module({' '.join(REAL_LOWERING.split()).replace(', ', ',')})"
    for command in ([LLVM / "bin/mlir-opt", pipeline], [LLVM / "bin/mlir-translate", "--mlir-to-llvmir"]):
        text = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    return text


def really_compiled(text):
    """By mlir-opt, mlir-translate and llvmlite, with the options that we give LLVM. It adds to `c` in place."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.load_library_permanently(str(next(LLVM.glob("lib/libmlir_c_runner_utils.so*"))))  # for memrefCopy
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    machine = llvm.Target.from_default_triple().create_target_machine(cpu, features, opt=3)
    module, tuning = llvm.parse_assembly(real_llvm_ir(text)), llvm.create_pipeline_tuning_options(3)
    module.triple, module.data_layout, tuning.slp_vectorization = machine.triple, str(machine.target_data), True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()

    def matmul(*matrices):
        fields = [[each.ctypes.data] * 2 + [0, *each.shape, each.shape[1], 1] for each in (matrices[2], *matrices)]
        entry = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)(engine.get_function_address("_mlir_ciface_matmul"))
        entry(*((ctypes.c_int64 * 7)(*descriptor) for descriptor in fields))  # the first is for the result
        return matrices[2]

    return matmul


def matmuls():
    for (m, n, k), tiles in MATMULS:
        text, arguments = scheduled_matmul((m, n, k), tiles), [floats(m, k), floats(k, n), floats(m, n)]
        function, name = mlirlab.parse(text).matmul, f"{m}x{n}x{k}"
        compiled, work = function.native(), f"{name} in tiles of {tiles[2]}x{tiles[3]}"
        yield against(f"{work}, against BLAS", compiled, arguments, lambda a, b, c: c + a @ b, 1.5)
        if (LLVM / "bin/mlir-opt").exists():
            real, copies = really_compiled(text), list(map(compiled.share, arguments))
            np.testing.assert_allclose(real(*copies), compiled(*arguments), rtol=1e-3, atol=1e-3)
            ours, theirs = partial(compiled.seconds, *arguments), partial(best_seconds, real, copies)
            yield best_of(f"{work}, against mlir-opt's code", ours, theirs, 1.15)
            ours, theirs = (
                partial(seconds_of, partial(from_text, text)),
                partial(seconds_of, partial(really_compiled, text)),
            )
            yield best_of(f"{work}, compiling it", ours, theirs, 5)
        compiled = function.native("optimize-for-cpu")
        yield against(f"{name} by optimize-for-cpu, against BLAS", compiled, arguments, lambda a, b, c: c + a @ b, 1.5)


def ragged_matmuls():
    for (m, n, k), edges in product([(250, 250, 250), (500, 400, 390)], ["masked", "dynamic"]):
        text, arguments = scheduled_matmul((m, n, k), MATMULS[0][1], edges), [floats(m, k), floats(k, n), floats(m, n)]
        compiled, work = from_text(text), f"{m}x{n}x{k} in {edges} tiles"
        yield against(f"{work}, against BLAS", compiled, arguments, lambda a, b, c: c + a @ b, 1.5)
        if edges == "dynamic" and (LLVM / "bin/mlir-opt").exists():
            theirs = partial(best_seconds, really_compiled(text), list(map(compiled.share, arguments)))
            yield best_of(f"{work}, against mlir-opt's code", partial(compiled.seconds, *arguments), theirs, 1.15)


def large_matmuls():
    """Rows that are 1,024 floats apart compete for the same places in the caches."""
    for m, n, k in [(1020, 1024, 1024), (1536, 1536, 1536)]:
        compiled = mlirlab.parse(scheduled_matmul((m, n, k), MATMULS[0][1])).matmul.native("optimize-for-cpu")
        arguments, work = [floats(m, k), floats(k, n), floats(m, n)], f"{m}x{n}x{k} by optimize-for-cpu, against BLAS"
        yield against(work, compiled, arguments, lambda a, b, c: c + a @ b, 1.5)


def from_text(text):
    return mlirlab.parse(text).matmul.native()


def unscheduled():
    function, arguments = mlirlab.parse(scheduled_matmul(*MATMULS[0])).matmul, [floats(384, 384) for _ in range(3)]
    fast, plain = (partial(compiled.seconds, *arguments) for compiled in (function.native(), function.native("")))
    return best_of("384x384x384 with its schedule, against none", fast, plain, 1 / 30)


CHAIN = """func.func @f(%a: !t, %b: !t, %c: !t) -> !t {
  %0 = arith.mulf %a, %b : !t
  %1 = arith.addf %0, %c : !t
  %2 = arith.subf %1, %a : !t
  %3 = arith.mulf %2, %2 : !t
  %4 = arith.maximumf %3, %b : !t
  %5 = arith.addf %4, %0 : !t
  %6 = arith.mulf %5, %c : !t
  %7 = arith.subf %6, %b : !t
  return %7 : !t
}"""


def chain(shape):
    def with_numpy(a, b, c):
        product = a * b
        difference = product + c - a
        return (np.maximum(difference * difference, b) + product) * c - b

    sizes = "x".join(map(str, shape))
    compiled = mlirlab.parse(f"!t = tensor<{sizes}xf32>\n{CHAIN}").f.native("optimize-for-cpu")
    return against(f"8 elementwise ops on {sizes}", compiled, [floats(*shape) for _ in range(3)], with_numpy, 0.4)


RECURRENCE = """func.func @f(%start: f64, %n: index) -> f64 {
  %r = arith.constant 3.2 : f64
  %one = arith.constant 1.0 : f64
  %end = affine.for %i = 0 to %n iter_args(%x = %start) -> f64 {
    %grown = arith.mulf %r, %x : f64
    %room = arith.subf %one, %x : f64
    %next = arith.mulf %grown, %room : f64
    affine.yield %next : f64
  }
  return %end : f64
}"""


def recurrence():
    def in_python(x, n):
        for _ in range(n):
            x = 3.2 * x * (1.0 - x)
        return x

    compiled = mlirlab.parse(RECURRENCE).f.native()
    return against("a recurrence of 10 million trips, against Python", compiled, [0.3, 10**7], in_python, 0.1)


def block(xp, x, gain, bias, w_qkv, w_out, w_up, w_down, heads=4):
    """A transformer's, for NumPy and for JAX."""

    def normalized(x):
        centered = x - x.mean(-1, keepdims=True)
        return centered / xp.sqrt((centered * centered).mean(-1, keepdims=True) + 1e-5) * gain + bias

    tokens, features = x.shape
    q, k, v = (each.reshape(tokens, heads, -1).transpose(1, 0, 2) for each in xp.split(normalized(x) @ w_qkv, 3, -1))
    scores = xp.where(xp.tri(tokens, dtype=bool), q @ k.transpose(0, 2, 1) * (features / heads) ** -0.5, -1e9)
    weights = xp.exp(scores - scores.max(-1, keepdims=True))
    x = x + (weights / weights.sum(-1, keepdims=True) @ v).transpose(1, 0, 2).reshape(tokens, features) @ w_out
    h = normalized(x) @ w_up
    return x + 0.5 * h * (1 + xp.tanh(0.7978846 * (h + 0.044715 * h * h * h))) @ w_down


def transformer(tokens, features):
    import jax

    shapes = [(features, 3 * features), (features, features), (features, 4 * features), (4 * features, features)]
    arguments = [floats(tokens, features), floats(features), floats(features), *(floats(*s) / 16 for s in shapes)]
    text = jax.jit(partial(block, jax.numpy)).lower(*arguments).as_text()
    compiled = mlirlab.parse(text).main.native("optimize-for-cpu")
    work = f"a transformer block from JAX, {tokens} tokens by {features}"
    return against(work, compiled, arguments, partial(block, np), 2)


def all_rows():
    yield from matmuls()
    yield from ragged_matmuls()
    yield from large_matmuls()
    yield from (unscheduled(), chain([2048, 2048]), chain([4_000_037]), recurrence())
    if find_spec("jax"):
        yield from (transformer(*sizes) for sizes in [(256, 256), (197, 300)])
    else:
        print("skipped: pip install jax for the transformer block")


def rows(options):
    """In a new process, since BLAS reads its settings once, when NumPy is imported."""
    if find_spec("llvmlite"):
        variables = {name: value for name, value in (os.environ | FAIR_BLAS).items() if value is not None}
        subprocess.run([sys.executable, "-m", __name__], env=variables, check=True)
    else:
        print('skipped: pip install "mlirlab[native]" for machine code')
    return ()


if __name__ == "__main__":
    for row in all_rows():
        print(row, flush=True)
