"""Ten times the input should cost about ten times as much."""

from functools import partial

import numpy as np

import mlirlab
from benchmarks import programs
from benchmarks.measure import Row, best_of, peak_megabytes, race, seconds_of
from mlirlab.ir import verify

TARGET = 13


def tasks(text):
    module = mlirlab.parse(text)
    changed = text.replace("arith.addf", "arith.subf", 1)[::-1].replace("fdda.htira", "fbus.htira", 1)[::-1]
    log = "".join(f"// -----// IR Dump After Pass //----- //\n{dump}" for dump in (text, changed))
    return {
        "parse": lambda: mlirlab.parse(text),
        "print": lambda: str(module),
        "verify": lambda: verify(module._root),
        "diff": lambda: mlirlab.parse_log(log).diff(1).added,
        "canonicalize": lambda: module.apply("canonicalize"),
        "cse": lambda: module.apply("cse"),
        "fusion": lambda: module.apply("linalg-fuse-elementwise-ops"),
    }


def first_run(text):
    """The seconds that it takes, compiling included, on a module that has just been parsed."""
    return seconds_of(partial(mlirlab.parse(text).f, np.zeros((4, 8), np.float32)))


def rows(options):
    few, many = programs.branches(1000), programs.branches(10_000)
    what = "parse: 10,000 blocks that branch to one against 1,000"
    yield race(what, lambda: mlirlab.parse(many), lambda: mlirlab.parse(few), TARGET)
    few, many = programs.chain(3500), programs.chain(35_000)
    yield best_of("first run: 7,000 generics against 700", partial(first_run, many), partial(first_run, few), TARGET)
    for what, make, size in (
        ("20,000 ops against 2,000", programs.chain, 2000),
        ("20 MB of constants against 2", programs.constants, 2),
    ):
        small, large = tasks(make(size)), tasks(make(10 * size))
        for name in small:
            yield race(f"{name}: {what}", large[name], small[name], TARGET)
            yield Row(f"{name}: {what}", peak_megabytes(large[name]), peak_megabytes(small[name]), TARGET, "MB")
