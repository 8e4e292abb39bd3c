"""Opening a big pass log, against parsing all of it; listing and checking one, against the compiler that printed it."""

import io
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

import mlirlab
from benchmarks import programs
from benchmarks.measure import Row, peak_megabytes, race
from mlirlab.cli import main

TARGET = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]
TARGET += ["--iree-llvmcpu-target-cpu=x86-64-v3"]


def made_up_log():
    """About 15 MB in 1,200 dumps, of which every third differs from the one before."""
    text = programs.chain(205)
    dumps = (text.replace("%e0 = ", f"%k = arith.constant {number // 3} : i32\n%e0 = ") for number in range(1200))
    return "".join(f"// -----// IR Dump After Canonicalizer (canonicalize) //----- //\n{dump}\n" for dump in dumps)


def mlp(batch=8, widths=(64, 96, 64, 10)):
    """StableHLO with its weights baked in. IREE's whole log of it has about 75 MB."""
    rng, lines = np.random.default_rng(0), []
    types = [f"tensor<{batch}x{width}xf32>" for width in widths]
    for k, shape in enumerate(zip(widths, widths[1:])):
        data = (rng.standard_normal(shape) / np.sqrt(shape[0])).astype(np.float32).tobytes().hex()
        weights = f"tensor<{shape[0]}x{shape[1]}xf32>"
        lines += [
            f'%w{k} = stablehlo.constant dense<"0x{data}"> : {weights}',
            f"%y{k} = stablehlo.dot %x{k}, %w{k} : ({types[k]}, {weights}) -> {types[k + 1]}",
            f"%x{k + 1} = stablehlo.tanh %y{k} : {types[k + 1]}",
        ]
    ending = f"return %x{len(widths) - 1} : {types[-1]}"
    return "\n".join([f"func.func @main(%x0: {types[0]}) -> {types[-1]} {{", *lines, ending, "}"])


def print_log(compiler, model, path):
    """Returns the compiler's processor time, in seconds."""
    command = [compiler, model, *TARGET, "--mlir-print-ir-after-all", "--mlir-disable-threading", "-o", os.devnull]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with open(path, "w") as file:
        subprocess.run(command, stderr=file, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def processor_seconds(*arguments):
    """Of one mlirlab command, which must succeed, and what it printed."""
    start = time.process_time()
    with redirect_stdout(io.StringIO()) as printed:
        status = main(list(map(str, arguments)))
    assert status == 0, printed.getvalue()
    return time.process_time() - start, printed.getvalue()


def against_compiler(options):
    compiler = shutil.which("iree-compile", path=Path(sys.executable).parent) or shutil.which("iree-compile")
    if compiler is None:
        print("iree-compile is not installed, so no log is listed or checked")
        return
    with tempfile.TemporaryDirectory() as folder:
        model, path = options.model or Path(folder, "mlp.mlir"), Path(folder, "passes.log")
        if not options.model:
            model.write_text(mlp())
        printing = print_log(compiler, model, path)
        work = f"IREE's log of {path.stat().st_size / 1e6:.0f} MB, against printing it"
        yield Row(f"list {work}", processor_seconds("log", path)[0], printing, 1, "s")
        checking, verdict = processor_seconds("log", path, "--check")
        assert verdict.startswith("No pass changed the answer"), verdict  # or it may be quick for having done little
        yield Row(f"check {work}", checking, printing, 5, "s")


def rows(options):
    yield from opening(options)
    yield from against_compiler(options)


def opening(options):
    with tempfile.TemporaryDirectory() as folder:
        path = options.log or Path(folder) / "made-up.log"
        if not options.log:
            path.write_text(made_up_log())

        def first_screen():
            return mlirlab.load_log(path)._repr_mimebundle_()

        def parse_all():
            return [snapshot.module is None for snapshot in mlirlab.load_log(path)]

        size = path.stat().st_size / 1e6
        work = f"first screen of {len(mlirlab.load_log(path)):,} dumps"
        yield race(f"{work}, against parsing all", first_screen, parse_all, 0.1)
        yield Row(f"{work}, against the file", peak_megabytes(first_screen), size, 10, "MB")
