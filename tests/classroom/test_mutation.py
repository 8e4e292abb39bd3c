"""Every small change to a model solution either fails, or is shown to be right without the grader's help.

The proofs use none of the grader's inputs, references or rules. What they cannot show is in ARGUED, with its reason.
"""

import re
import warnings
from collections import OrderedDict
from copy import deepcopy
from functools import cache
from itertools import permutations, product
from math import ceil, prod

import numpy as np
import pytest
from answers import LESSONS, as_answer, first_failure, solution
from mutants import mlir_mutants, pipeline_mutants, python_mutants, size_mutants

import mlirlab
from mlirlab.api.module import Module, definition_of, entry_of, ir_of
from mlirlab.classroom import FindPipeline, PickTiles, WritePattern, catalogue
from mlirlab.classroom.behaviour import Behaviour
from mlirlab.dialects import scf
from mlirlab.extend import ELEMENTWISE, apply_patterns, number_of

ARGUED = {
    "last-tile": {
        "%tile = tensor.extract_slice %out[%i] [%size] [1] : tensor<?xf32> to tensor<?xf32>": (
            "%out starts as %x, and no earlier tile has written here. The task does not count buffers."
        )
    },
    "multiply-to-shift": {
        "if factor > 1 and factor.bit_count() == 1:": "It leaves only x * 1, and the task's powers start at 2."
    },
    "exact-reciprocal": {
        "if divisor is not None and abs(math.frexp(divisor)[0]) == 0.5 and math.isfinite(2 / divisor):": (
            "It also leaves one subnormal divisor. To decline is exact, and only normal ones must be rewritten."
        )
    },
}
METHODS = {}  # by exercise: how to make its mutants, and how to show that one is right
SECONDS_PER_STEP = {}  # where the model solution itself takes too much of the usual 0.15 s
for lesson in LESSONS:
    METHODS |= lesson.METHODS
    ARGUED |= getattr(lesson, "ARGUED", {})
    SECONDS_PER_STEP |= getattr(lesson, "SECONDS_PER_STEP", {})


@pytest.mark.parametrize("exercise", catalogue.everything(), ids=lambda exercise: exercise.name)
def test_each_mutant_fails_or_is_shown_to_be_right(exercise, monkeypatch):
    monkeypatch.setattr(Behaviour, "calls", cache(Behaviour.calls))  # they are seeded, and cost more than most mutants
    model = solution(exercise.name)
    assert first_failure(exercise, model) is None
    mutate, is_right = _method_for(exercise)
    mutants = list(mutate(model))
    seconds = SECONDS_PER_STEP.get(exercise.name, 0.15)
    survivors = [mutant for mutant in mutants if first_failure(exercise, mutant.text, seconds) is None]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        unproven = {mutant.change for mutant in survivors if not is_right(exercise, mutant.text)}
    print(f"{exercise.name}: {len(mutants)} mutants, {len(survivors)} survive, {len(unproven)} of them by argument")
    assert len(survivors) < len(mutants)
    assert unproven <= ARGUED.get(exercise.name, {}).keys()


def _method_for(exercise):
    if exercise.name in METHODS:
        return METHODS[exercise.name]
    if isinstance(exercise, WritePattern):
        return python_mutants, _is_right_pattern
    if isinstance(exercise, FindPipeline):
        return pipeline_mutants, _is_right_pipeline
    if isinstance(exercise, PickTiles):
        return size_mutants, _is_right_tiling
    return mlir_mutants, _is_right_function


# Functions: the model's results on other inputs, and the model's loops, tiles and buffers.

DRAWS = 200


def _floats(rng, *shape, finite=False):
    """Of one scale, from tiny to huge, and sometimes of one sign."""
    values = rng.normal(rng.choice([0, 0, -3, 3]), 1, shape) * 10.0 ** rng.choice([-3, 0, 0, 0, 1, 3, 12])
    if not finite and rng.random() < 0.3:
        values = np.where(rng.random(shape) < rng.choice([0.1, 1]), rng.choice([np.inf, -np.inf, np.nan]), values)
    return np.asarray(values, np.float32)


def _integers(rng, *shape, bits=32):
    return rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), shape) >> rng.integers(bits)


def _size(rng, least=0):
    return int(rng.integers(least, rng.choice([4, 12, 50])))


def _bag(rng):
    table, weights = _floats(rng, _size(rng, 1), _size(rng)), _floats(rng, _size(rng), _size(rng) % 6)
    return table, rng.integers(len(table), size=weights.shape), weights


def _vector_and_output(rng):
    n = _size(rng)
    return _floats(rng, n), _floats(rng, n + _size(rng)), n


def _rows_and_output(rng):
    x = _floats(rng, _size(rng, 1) % 7 + 1, rng.integers(1, 9), finite=True)
    return x, _floats(rng, len(x)), x.shape[1]


def _workgroup(rng):
    count = rng.integers(1, 8)
    return _floats(rng, _size(rng) * 2), rng.integers(count), count


def _points(rng):
    width = _size(rng) % 9
    return _floats(rng, _size(rng), width), _floats(rng, _size(rng), width)


# The inputs that each task allows, where its signature does not say.
DOMAINS = {
    "clamp": lambda rng: (_integers(rng), *sorted([_integers(rng), _integers(rng)])),
    "sum-of-squares": lambda rng: (_integers(rng, bits=9),),
    "fibonacci": lambda rng: (rng.integers(93),),
    "gcd": lambda rng: np.abs(_integers(rng, 2, bits=31)),
    "collatz-blocks": lambda rng: (1 + abs(_integers(rng, bits=40)),),
    "pairwise-distances": _points,
    "weighted-bag": _bag,
    "fuse-by-hand": lambda rng: (_floats(rng, *[_size(rng)] * 2),),
    "log-sum-exp": lambda rng: (_floats(rng, _size(rng, 1), finite=True),),
    "workgroup-stride": _workgroup,
    "mask-the-tail": _vector_and_output,
    "reverse-kernel": _vector_and_output,
    "masked-variance": _rows_and_output,
    "fuse-softplus": lambda rng: _floats(rng, 2, _size(rng)),
    "kernel-to-loops": lambda rng: (_floats(rng, 4 * _size(rng, 1)),),
}


def _any_argument(type, rng):
    *sizes, element = re.sub(r"^\w+<|>$", "", str(type)).split("x")
    shape = [_size(rng) if size == "?" else int(size) for size in sizes]
    return _integers(rng, *shape) if element == "i32" else _floats(rng, *shape).astype(element.replace("f", "float"))


def _outcome(exercise, function, arguments):
    arguments = deepcopy(list(arguments))
    grid = exercise.grid(*arguments) if exercise.grid else None
    results = function(*arguments, grid=grid)
    if results is None:
        return arguments
    return [*arguments, *results] if isinstance(results, tuple) else [*arguments, results]


@cache
def _examples(exercise, text):
    """Arguments, and what this program makes of them."""
    function = entry_of(mlirlab.parse(text))
    types = definition_of(function).function_type.inputs
    rng = np.random.default_rng(2718)
    draw = DOMAINS.get(exercise.name, lambda rng: [_any_argument(type, rng) for type in types])
    calls = [list(draw(rng)) for _ in range(DRAWS)]
    for arguments in calls:
        for position, type in enumerate(types):
            if str(type) == "memref<?xi32>":
                arguments[position] = arguments[position].astype(np.int32)
    return [(arguments, _outcome(exercise, function, arguments)) for arguments in calls]


def _computes_the_same(exercise, module, text):
    function = entry_of(module)
    try:
        with warnings.catch_warnings(action="error", category=mlirlab.MLIRWarning):
            for arguments, expected in _examples(exercise, text):
                if not all(map(_is_close, _outcome(exercise, function, arguments), expected)):
                    return False
    except (mlirlab.MLIRError, mlirlab.MLIRWarning):
        return False
    return True


def _is_close(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    if found.shape != expected.shape or found.tobytes() == expected.tobytes():
        return found.shape == expected.shape
    return found.dtype.kind == "f" and np.allclose(found, expected, rtol=1e-5, atol=0, equal_nan=True)


def _skeleton(module):
    """All but the arithmetic: the other ops with their types, the steps of the loops, and the buffers that it needs."""
    live = ir_of(module.apply("cse"))
    ops = [op for op in live.walk() if not op.has(ELEMENTWISE) and not op.name.startswith("arith.")]
    kinds = {(op.name, *(str(result.type) for result in op.results)) for op in ops}
    steps = [number_of(op.step) for op in ops if isinstance(op, scf.For)]
    return kinds, steps, module.apply("one-shot-bufferize").op_counts()["memref.alloc"]


def _is_right_function(exercise, text):
    model = solution(exercise.name)
    with warnings.catch_warnings(action="error", category=mlirlab.MLIRWarning):
        module = mlirlab.parse(text)
    kinds, steps, buffers = _skeleton(module)
    model_kinds, model_steps, model_buffers = _skeleton(mlirlab.parse(model))
    is_built_alike = kinds <= model_kinds and steps == model_steps and buffers <= model_buffers
    return is_built_alike and _computes_the_same(exercise, module, model)


# Pipelines: the model's results on other inputs, and the task's own words, by a search of the printed text.

# How often each regular expression may match: the least and the most.
NEVER, ONCE, SOMEWHERE = (0, 0), (1, 1), (1, 1000)
PIPELINE_TASKS = {
    "lower-a-gate": {r"stablehlo\.|call ": NEVER, r"linalg\.matmul": ONCE},
    "fuse-softplus": {r"linalg\.generic": ONCE, r"= (arith|math)\..*: tensor": NEVER},
    "two-layers": {r"stablehlo\.|dispatch\.workgroups": NEVER, r"flow\.executable private": (1, 2)},
    "peel-and-vectorize": {r"linalg\.|vector<(9|\d\d)": NEVER, r"vector<8x": SOMEWHERE},
    "down-to-branches": {r"\b(linalg|tensor|vector|scf|affine)\.": NEVER},
    "kernel-to-loops": {r"\b(tt|linalg)\.": NEVER, r"scf\.for": SOMEWHERE},
    "guilty-pass": {r"linalg\.generic": ONCE},
}


def _is_right_pipeline(exercise, pipeline):
    after = exercise.program.apply(pipeline)
    for expression, (least, most) in PIPELINE_TASKS[exercise.name].items():
        if not least <= len(re.findall(expression, str(after))) <= most:
            return False
    return _computes_the_same(exercise, after, str(exercise.program.apply(solution(exercise.name))))


# Tile sizes: the task's own words, by arithmetic and by a simulation of the cache.

MATMUL = ("ik", "kj", "ij")
TASKS = {
    "fit-the-cache": lambda sizes: _bytes(MATMUL, _nest(sizes, 64, 64, 64)) <= 4096 and _tiles(sizes, 64, 64, 64) <= 64,
    "tile-a-transpose": lambda sizes: _misses(("ij", "ji"), sizes, 96, 2048) <= 1200,
    "fewest-misses": lambda sizes: (
        _bytes(MATMUL, _nest(sizes, 48, 48, 48)) <= 4096 and _misses(MATMUL, sizes, 48, 4096) <= 900
    ),
    "whole-vectors": lambda sizes: (
        (_bytes(["ij"] * 3, _nest(sizes, 10, 30)) <= 256 and _tiles(sizes, 10, 30) * prod(_nest(sizes, 10, 30)) == 300)
        and _tiles(sizes, 10, 30) <= 15
    ),
}


def _nest(sizes, *lengths):
    return [min(size or length, length) for size, length in zip(sizes, lengths)]


def _tiles(sizes, *lengths):
    return prod(ceil(length / size) for size, length in zip(_nest(sizes, *lengths), lengths))


def _bytes(operands, sizes):
    size_of = dict(zip("ijk", sizes))
    return 4 * sum(size_of[row] * size_of[column] for row, column in operands)


def _misses(operands, sizes, length, cache_bytes):
    """Of a cache that drops the least recently used line, over square matrices of f32."""
    sizes = _nest(sizes, *[length] * len(sizes))
    axes = [("ijk".index(row), "ijk".index(column)) for row, column in operands]
    lines = OrderedDict()
    misses = 0
    for origin in product(*(range(0, length, size) for size in sizes)):
        for point in product(*(range(start, min(start + size, length)) for start, size in zip(origin, sizes))):
            for operand, (row, column) in enumerate(axes):
                line = operand, (point[row] * length + point[column]) // 16
                misses += lines.pop(line, 1)
                lines[line] = 0
                if len(lines) > cache_bytes // 64:
                    lines.popitem(last=False)
    return misses


def _is_right_tiling(exercise, text):
    return TASKS[exercise.name](list(map(int, text.split(","))))


# Patterns: on a corpus of their own, a mutant removes the op wherever the model does, and changes no bit.


def _binary(op, constant, type):
    for operands in ("%x, %c", "%c, %x", "%x, %x"):
        yield type, f"%c = arith.constant {constant} : {type}\n%y = {op} {operands} : {type}"


def _integer_corpus(op):
    for constant in range(-128, 128):
        yield next(_binary(op, constant, "i8"))
    for exponent, offset in product(range(0, 63, 2), (-1, 0, 1)):
        yield from _binary(op, 2**exponent + offset, "i64")


def _float_corpus(op):
    """Every exponent of f16, of either sign, with the least fractions."""
    for high_bits, fraction in product(range(64), (0, 1, 256, 512)):
        yield next(_binary(op, f"0x{high_bits * 1024 + fraction:04X}", "f16"))
    for constant in (0.0, -0.0, 2.0, 6.0):
        yield from _binary(op, constant, "f64")


def _transpose_corpus():
    type = "tensor<2x2x2x2xf32>"
    for first, second in list(product(permutations(range(4)), repeat=2))[::2]:
        steps = (("%t", "%x", first), ("%y", "%t", second))
        lines = [
            f"{new} = stablehlo.transpose {old}, dims = {list(dims)} : ({type}) -> {type}" for new, old, dims in steps
        ]
        yield type, "\n".join(lines)


CORPORA = {
    "subtract-self": ("arith.subi", _integer_corpus("arith.subi")),
    "multiply-to-shift": ("arith.muli", _integer_corpus("arith.muli")),
    "divide-to-shift": ("arith.divsi", _integer_corpus("arith.divsi")),
    "exact-reciprocal": ("arith.divf", _float_corpus("arith.divf")),
    "add-zero": ("arith.addf", _float_corpus("arith.addf")),
    "merge-transposes": ("stablehlo.transpose", _transpose_corpus()),
}


@cache
def _corpus(exercise):
    functions = [
        f"func.func @f{number}(%x: {type}) -> {type} {{\n{body}\nreturn %y : {type}\n}}"
        for number, (type, body) in enumerate(CORPORA[exercise.name][1])
    ]
    return mlirlab.parse("\n".join(functions))


@cache
def _rewritten(exercise, text):
    """The corpus after this pattern, and the text of each function in it."""
    root = ir_of(_corpus(exercise)).clone()
    apply_patterns(root, [as_answer(exercise, text)])
    module = Module(root)
    return module, str(module).split("func.func")[1:]


def _bit_patterns(type):
    """Of every kind of value, and all of them for the narrowest type."""
    rng = np.random.default_rng(2718)
    if type == "i8":
        return np.arange(-128, 128).astype(np.int8)
    if type == "i64":
        return [_integers(rng, bits=64) for _ in range(DRAWS)]
    if type.startswith("tensor"):
        return [np.arange(16, dtype=np.float32).reshape(2, 2, 2, 2)]
    dtype = np.dtype(type.replace("f", "float"))
    return [*np.array([0.0, -0.0, np.inf], dtype), *np.frombuffer(rng.bytes(DRAWS * dtype.itemsize), dtype)]


def _is_right_pattern(exercise, text):
    op, _ = CORPORA[exercise.name]
    module, functions = _rewritten(exercise, text)
    _, models = _rewritten(exercise, solution(exercise.name))
    for number, (function, model) in enumerate(zip(functions, models, strict=True)):
        if function.count(op) > model.count(op):
            return False
        if function != model:
            original, changed = _corpus(exercise)[f"f{number}"], module[f"f{number}"]
            for x in _bit_patterns(str(definition_of(original).function_type.inputs[0])):
                if repr(original(x)) != repr(changed(x)):
                    return False
    return True
