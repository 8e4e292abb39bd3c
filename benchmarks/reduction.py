"""Reducing programs of hundreds of lines, against the aim: under 30 lines, within a minute of processor time."""

import os
import shutil
import sys
from importlib import import_module
from pathlib import Path

import mlirlab
from benchmarks.measure import Row

SECONDS, LINES = 60, 29
REAL = [
    ("mlir-opt's fusion across a call", "solver", "canonicalize,cse,affine-loop-fusion,lower-affine"),
    ("mlir-opt's resize", "upscaler", "func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith),canonicalize"),
    ("mlir-opt's crash in tiling", "solver", "cse,affine-loop-tile{tile-sizes=0},canonicalize"),
]


def processor_seconds():
    """With those of the compilers that it has run."""
    return sum(os.times()[:4])


def reduction(name, module, passes, tool=None):
    start = processor_seconds()
    report = mlirlab.bug_report(module, passes, tool=tool)
    yield Row(f"reduce: {name}", processor_seconds() - start, SECONDS, 1, "s")
    before, after = (len(str(each).splitlines()) for each in (module, report.module))
    yield Row(f"    lines left of {before:,}", after, LINES, 1, "")


def rows(options):
    sys.path.append(str(Path(__file__).parent.parent / "tests" / "support"))
    programs = import_module("buggy_programs")
    programs.plant_faults()
    for name, module, passes in programs.planted():
        yield from reduction(name, module, passes)
    for name, program, passes in REAL if shutil.which("mlir-opt") else ():
        yield from reduction(name, mlirlab.parse(getattr(programs, program)()), passes, "mlir-opt")
