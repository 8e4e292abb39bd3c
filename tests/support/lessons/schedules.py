"""What the exercises whose answer is a `Schedule` share: small changes to one, and the parts of a proof.

    METHODS = {"my-exercise": (schedule_mutants, is_right)}

    def is_right(exercise, text):
        module = scheduled(exercise, text)
        return computes(module, lambda a, b, c: a @ b + c) and counted_misses(module, 4096) <= 900

Nothing here uses the grader's inputs or rules, or the cost model.
"""

import ast
from collections import OrderedDict
from math import prod

import numpy as np
from mutants import Mutant

from mlirlab.api.module import definition_of, entry_of
from mlirlab.dialects import linalg, memref
from mlirlab.runtime.launch import launch
from mlirlab.runtime.run import Program

# Mutants. A candidate costs 30 to 100 ms to grade, so there are few for each step.

_CONFUSED_WORDS = {
    "fuse": ["tile_using_for"],
    "tile_using_for": ["fuse"],
    "unroll": ["unroll_and_jam"],
    "unroll_and_jam": ["unroll"],
    "apply_cse": ["apply_dce"],
    "apply_licm": ["hoist_loop_invariant_subsets"],
    "hoist_loop_invariant_subsets": ["apply_licm"],
    "lhs": ["rhs"],
    "rhs": ["lhs"],
    "linalg.matmul": ["linalg.fill"],
    "linalg.generic": ["linalg.fill"],
    "#gpu.thread<x>": ["#gpu.thread<y>"],
    "#gpu.thread<y>": ["#gpu.thread<x>"],
    "#gpu.memory_space<workgroup>": ["#gpu.memory_space<private>"],
}


def schedule_mutants(text):
    """Each has a step left out or moved, or another size, order, handle, flag or method. Steps are at the top level."""
    tree = ast.parse(text)
    lines = [ast.unparse(statement) for statement in tree.body]
    mutants = {}
    for position, statement in enumerate(tree.body):
        if isinstance(statement, ast.Import | ast.ImportFrom) or lines[position].endswith("Schedule()"):
            continue
        before, line, after = lines[:position], lines[position], lines[position + 1 :]
        for changed in _changed_lines(line, _handles_in(tree.body[:position])):
            mutants[changed] = [*before, changed, *after]
        mutants[f"without {line}"] = [*before, _left_out(statement), *after]
        if after:
            mutants[f"later {line}"] = [*before, after[0], line, *after[1:]]
    return [Mutant(change, "\n".join(changed)) for change, changed in mutants.items() if changed != lines]


def _handles_in(statements):
    """The variables that steps have set, from the oldest."""
    steps = [one for one in statements if isinstance(one, ast.Assign) and isinstance(one.value, ast.Call)]
    targets = [node for step in steps for target in step.targets for node in ast.walk(target)]
    return [node.id for node in targets if isinstance(node, ast.Name) and node.id not in ("s", "_")]


def _left_out(statement):
    """Its first result is then its target, so that the later steps still have something to work on."""
    match statement:
        case ast.Assign([ast.Tuple([result, *_]) | result], ast.Call(_, [ast.Name() | ast.Call() as target, *_])):
            return f"{ast.unparse(result)} = {ast.unparse(target)}"
    return "pass"


def _changed_lines(line, handles):
    for node in ast.walk(ast.parse(line)):
        for new in _new_texts(node, handles):
            yield line[: node.col_offset] + new + line[node.end_col_offset :]


def _new_texts(node, handles):
    match node:
        case ast.Constant(bool(flag)):
            return [str(not flag)]
        case ast.Constant(0):
            return ["1", "4"]
        case ast.Constant(int(size)):
            return map(str, (size // 2, size + 1, size * 2))
        case ast.Constant(str(word)):
            return map(repr, _CONFUSED_WORDS.get(word, []))
        case ast.List([first, *others], ast.Load()) if others:
            return [ast.unparse(ast.List([*others, first]))]
        case ast.Attribute(value, method):
            return [f"{ast.unparse(value)}.{other}" for other in _CONFUSED_WORDS.get(method, [])]
        case ast.Name(name, ast.Load()) if name in handles:
            return [other for other in handles if other != name][-2:]
    return []


# Proofs. The function's arguments have static shapes.


def scheduled(exercise, text):
    """The exercise's program after the schedule that this Python makes, and after the exercise's `then`."""
    variables = {}
    exec(text, variables)  # answers.py imports the lessons, so this module cannot import it first
    return variables[exercise.variable].apply(exercise.program).apply(exercise.then)


def random_arguments(module, seed=2718):
    rng = np.random.default_rng(seed)
    types = definition_of(entry_of(module)).function_type.inputs
    return [rng.uniform(-2, 2, type.shape).astype(type.element.dtype) for type in types]


def computes(module, formula):
    """Whether it returns what this NumPy function does."""
    expected = formula(*(argument.astype(float) for argument in random_arguments(module)))
    found = entry_of(module)(*random_arguments(module))
    return np.shape(found) == np.shape(expected) and np.allclose(found, expected, rtol=1e-4, atol=1e-4)


def runs(module):
    """Each op that a call runs, in order, with its arguments and its result. A linalg op's body is left out."""
    found = []

    def watched(op, evaluator):
        def evaluate(*arguments):
            result = evaluator(*arguments)
            found.append((op, arguments, result))
            return result

        return evaluator if any(isinstance(outer, linalg.Structured) for outer in op.ancestors()) else evaluate

    launch(Program(watched, fast_paths=False), definition_of(entry_of(module)), random_arguments(module))
    return found


def _nests(module):
    """Each run of a linalg op after bufferization: the op, its loops' lengths, and its operands with their owners."""
    owners = {}  # a buffer that is allocated in a loop lies at the same place on each trip
    for op, arguments, result in runs(module.apply("one-shot-bufferize")):
        if isinstance(op, memref.Alloc):
            owners[result.allocation] = op
        elif isinstance(op, linalg.Structured):
            _, inputs, inits, *_ = arguments
            arrays = [(map, one) for map, one in zip(op.maps, (*inputs, *inits), strict=True) if map.results]
            lengths = {loop: size for map, one in arrays for loop, size in zip(map.plain_dims, one.shape)}
            operands = [(map, one, owners.get(one.allocation, one.allocation)) for map, one in arrays]
            yield op, [lengths[loop] for loop in range(op.loop_count)], operands


def counted_flops(module):
    """Of a program whose arithmetic is all in linalg ops, and all on floats."""
    return sum(prod(lengths) * (len(op.body.entry.ops) - 1) for op, lengths, _ in _nests(module))


def counted_misses(module, cache_bytes):
    """Of a program whose accesses are all in linalg ops. Copies are free, as they are in the cost model."""
    numbers, lines = {}, []
    for _, lengths, operands in _nests(module):
        points = list(np.indices(lengths).reshape(len(lengths), -1))
        touched = []
        for map, array, owner in operands:
            places = array.offset + sum(index * stride for index, stride in zip(map.evaluate(points), array.strides))
            touched.append(numbers.setdefault(owner, len(numbers)) * 2**32 + places * array.buffer.itemsize // 64)
        lines += np.stack(np.broadcast_arrays(*touched), axis=-1).ravel().tolist()
    return misses_of(lines, cache_bytes)


def misses_of(lines, cache_bytes):
    """Of a cache that drops the least recently used line."""
    held, misses = OrderedDict(), 0
    for line in lines:
        misses += held.pop(line, 1)
        held[line] = 0
        if len(held) > cache_bytes // 64:
            held.popitem(last=False)
    return misses
