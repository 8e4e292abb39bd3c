"""Answers to the catalogue's exercises. The model solutions are in solutions/, a file for each."""

import linecache
import signal
import warnings
from importlib import import_module
from inspect import cleandoc

from oracles import packages_needed_by
from paths import TESTS

from mlirlab import MLIRError
from mlirlab.classroom import WritePattern
from mlirlab.classroom.findings import Finding
from mlirlab.classroom.kinds.python import PythonExercise
from mlirlab.rewrite import Pattern

SOLUTIONS = TESTS / "solutions"

# A plausible mistake for each: this text of the solution, what a student might write instead, and part of the feedback.
MISTAKES = {
    "multiply-add": ("addf %product, %b", "addf %product, %x", "the result is"),
    "three-errors": ("return %mean", "return %sum", "the result is"),
    "clamp": ("slt", "ult", "the result is"),
    "fifteenth-power": (
        "%x15 = arith.mulf %x12, %x3",
        "%x14 = arith.mulf %x12, %x2 : f64\n%x15 = arith.mulf %x14, %x",
        "found 6",
    ),
    "sum-of-squares": ("muli %k, %k", "muli %i, %i", "is 0, not 1"),
    "fibonacci": ("#0", "#1", "is 1, not 0"),
    "gcd": ("#0", "#1", "is 0, not"),
    "collatz-blocks": ("test(%n, %zero", "test(%n, %one", "is 1, not 0"),
    "add-bias": ("-> (j)", "-> (i)", "differ"),
    "row-max": ("maximumf", "maxnumf", "tensor<1x1xf32> = [[nan]]"),
    "pairwise-distances": ("yield %next", "yield %square", "element [0, 0] is"),
    "weighted-bag": ("outs(%init", "outs(%empty", "undefined contents"),
    "cell-state": ("tanh %g", "logistic %g", "differ"),
    "square-shapes": ("%bias, dims = [1]", "%bias, dims = [0]", "differ"),
    "lower-a-gate": ("inline,cse", "cse,inline", "found 2 `linalg.matmul`"),
    "lower-by-hand": ("dense<1.0>", "dense<0.0>", "5 of 5 differ"),
    "outer-sizes": ("(%n, %m)", "(%m, %n)", "fails when run"),
    "fuse-softplus": (",linalg-fuse-elementwise-ops", "", "found 5"),
    "fuse-by-hand": ("[#same, #swapped,", "[#same, #same,", "differ"),
    "log-sum-exp": ("dense<0xFF800000>", "dense<0.0>", "the result is"),
    "two-layers": ("to-linalg,", "", "FAIL No `stablehlo.*`"),
    "scale-after": ("multiply %product", "add %product", "differ"),
    "one-pass-range": ("outs(%top, %bottom", "outs(%bottom, %top", "result 0"),
    "fit-the-cache": ("16, 16, 16", "18, 18, 8", "FAIL At most 64 tiles"),
    "tile-a-transpose": ("16, 16", "4, 4", "FAIL At most 1,200 cache misses"),
    "last-tile": ("n - i)", "n - i - 1)", "element [0]"),
    "fewest-misses": ("24, 16, 8", "16, 16, 16", "FAIL At most 900 cache misses"),
    "whole-vectors": ("2, 10", "3, 7", "FAIL No `linalg.*`"),
    "workgroup-stride": ("step %stride", "step %c4", "%x after the call"),
    "peel-and-vectorize": ("tile{sizes=8},", "", "it has 21"),
    "vector-mean": ("addf %sums, %chunk", "addf %zeros, %chunk", "memref<9xf32>"),
    "running-sum": ("%i = %c1", "%i = %c0", "fails when run"),
    "down-to-branches": (
        "one-shot-bufferize,convert-linalg-to-loops",
        "convert-linalg-to-loops,one-shot-bufferize",
        "FAIL No `linalg.*`",
    ),
    "shift-in-place": ("%k = %c1", "%k = %c0", "fails when run"),
    "avoid-the-copy": ("outs(%swapped", "outs(%x", "it takes 2"),
    "mask-the-tail": ("load %from, %mask", "load %from", "not safe to run"),
    "kernel-to-loops": ("one-shot-bufferize,", "", "FAIL No `linalg.*`"),
    "reverse-kernel": ("subi %lasts, %offsets", "subi %ns, %offsets", "fails when run"),
    "masked-variance": ("%mask, %centred, %zeros", "%mask, %zeros, %centred", "%out after the call"),
    "subtract-self": ("op.lhs is op.rhs", "op.lhs.type == op.rhs.type", "FAIL Keeps the meaning of `a - b`"),
    "multiply-to-shift": ("factor > 0 and ", "", "FAIL Keeps the meaning of `x * -4`"),
    "exact-reciprocal": ("abs(math.frexp(divisor)[0]) == 0.5", "divisor != 0", "FAIL Keeps every bit of `x / 3`"),
    "merge-transposes": (
        "inner.permutation[axis] for axis in outer",
        "outer.permutation[axis] for axis in inner",
        "FAIL Merges them on a cube",
    ),
    "guilty-pass": ("demote-f64-to-f32", "demote-i64-to-i32", "FAIL The program gives the same answers"),
    "tiled-reduction": ("outs(%sums", "outs(%zeros", "tensor<2x5xf32>"),
    "add-zero": ("< 0", "> 0", "is -0.0, not 0.0"),
    "divide-to-shift": ("constant(divisor - 1)", "constant(divisor)", "FAIL Rewrites `x / 4`"),
}


def solution(name):
    (path,) = SOLUTIONS.glob(f"{name}.*")
    return path.read_text(encoding="utf-8")


def as_answer(exercise, written):
    """What `grade` takes: for an exercise in Python, what this text defines."""
    if not isinstance(exercise, PythonExercise):
        return written
    variables = {"__name__": "__main__"}
    packages_needed_by(exercise.cell)
    source = cleandoc("\n" + written) + "\n"
    filename = f"<answer {hash(source)}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)  # as IPython does, for Triton
    exec(compile(source, filename, "exec"), variables)
    if isinstance(exercise, WritePattern) and exercise.answer_name not in variables:
        return [value for value in variables.values() if isinstance(value, Pattern)][-1]
    return variables[exercise.answer_name]


class _Endless(BaseException):
    """Not an Exception, which the runtime would blame on an op."""


def first_failure(exercise, written, seconds_per_step=20):
    """Grades in this process, which is quicker, and stops at the first finding that fails. None if it passes."""

    def stop(*_):
        raise _Endless

    before = signal.signal(signal.SIGVTALRM, stop)
    try:
        with warnings.catch_warnings(action="ignore"):
            signal.setitimer(signal.ITIMER_VIRTUAL, 20, seconds_per_step)
            try:
                answer = as_answer(exercise, written)
            except Exception as error:
                return Finding("Its cell runs", False, repr(error))
            for finding in exercise.check(exercise.accept(answer)):
                if finding.passed is False:
                    return finding
                # It repeats, since Python drops an exception that is raised while it collects garbage.
                signal.setitimer(signal.ITIMER_VIRTUAL, seconds_per_step, seconds_per_step)
    except _Endless:
        return Finding("Ends", False)
    except MLIRError as error:
        return Finding("Can be graded", False, error=error)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    return None


# From tutorial 13 on, each has a module in lessons/ with its MISTAKES, and what test_mutation.py needs.
# They come last, as they import the functions above.
LESSONS = [import_module(f"lessons.{path.stem}") for path in sorted((TESTS / "support" / "lessons").glob("t*.py"))]
for lesson in LESSONS:
    MISTAKES |= lesson.MISTAKES
