"""Small changes to an answer. The operators know the language that it is written in, and no exercise."""

import ast
import re
from copy import deepcopy
from typing import NamedTuple

import mlirlab
from mlirlab.api.module import ir_of


class Mutant(NamedTuple):
    change: str  # what was changed, in a few words that do not depend on line numbers
    text: str


def _others(word, groups):
    return [other for group in groups if word in group for other in group if other != word]


def with_slips(mutate, slips):
    """Also replaces each occurrence of the first text of a pair by the second, one at a time."""

    def mutants(text):
        yield from mutate(text)
        for right, wrong in slips:
            for found in re.finditer(re.escape(right), text):
                yield Mutant(f"{wrong} for {right}", _replaced(text, found, wrong))

    return mutants


# MLIR

_CONFUSED_WORDS = [
    words.split()
    for words in (
        "addf subf mulf",
        "divf mulf",
        "maximumf maxnumf minimumf",
        "minimumf minnumf",
        "addi subi muli",
        "divsi divui ceildivsi",
        "remsi remui divsi",
        "sitofp uitofp",
        "index_cast index_castui",
        "exp exp2",
        "log log2 log1p",
        "sqrt rsqrt",
        "logistic tanh",
        "add multiply mul subtract",
        "slt sle ult sgt",
        "sgt sge ugt",
        "eq ne sle",
        "parallel reduction",
        "min max",
    )
]
_INFINITIES = {
    "0x7F800000": ["100.0", "3.4028234e38", "0xFF800000"],
    "0xFF800000": ["-100.0", "-3.4028234e38", "0.0", "0x7F800000"],
}
_NAME = r"%\w+"
_COMMUTES = re.compile(r"arith\.(add|mul|maximum|minimum)|stablehlo\.(add|multiply)")


def mlir_mutants(text):
    types = _types_by_name(text)
    lines = text.splitlines()
    for number, line in enumerate(lines):
        above = "\n".join(lines[:number])
        changed_lines = [*_new_words(line), *_new_numbers(line), *_new_subscripts(line), *_new_shapes_of_line(line)]
        for changed in dict.fromkeys([*changed_lines, *_new_operands(line, above, types)]):
            if changed != line:
                yield Mutant(" ".join(changed.split()), "\n".join([above, changed, *lines[number + 1 :]]))


def _replaced(line, found, new):
    return line[: found.start()] + new + line[found.end() :]


def _new_words(line):
    for found in re.finditer(r"(?<![%@#^\w])\w+", line):
        for word in _others(found[0], _CONFUSED_WORDS) + _INFINITIES.get(found[0], []):
            yield _replaced(line, found, word)


def _new_numbers(line):
    for found in re.finditer(r"(?:(?<=[ \[(,#])|(?<=dense<))\d+(\.\d+)?(?![\w.])", line):
        number = ast.literal_eval(found[0])
        for other in (number + 1, number - 1, number * 2):
            yield _replaced(line, found, str(other))


def _new_subscripts(line):
    for map in re.finditer(r"affine_map<\(([\w, ]*)\)(?:\[(\w*)\])? -> \((.*?)\)>", line):
        names = re.findall(r"\w+", f"{map[1]} {map[2] or ''}")
        for found in re.compile(r"[a-z]|[-+]").finditer(line, *map.span(3)):
            for other in _others(found[0], [names, "+-"]):
                yield _replaced(line, found, other)


def _new_shapes_of_line(line):
    """Two operands change places, the last is left out, or the whole line is."""
    start = line.find(" = ") + 1
    if not _COMMUTES.search(line) and not re.match(r"\s*(\^|\w+\.func)", line):
        for found in re.compile(rf"(?=({_NAME}), ({_NAME}))").finditer(line, start):
            yield f"{line[: found.start()]}{found[2]}, {found[1]}{line[found.end(2) :]}"
    yield re.sub(rf", {_NAME} :", " :", line, count=1)
    if re.match(r"\s*\w+\.store", line):
        yield ""


def _new_operands(line, above, types):
    """Each use of a value becomes a use of the latest, and of the earliest, other one of its type."""
    if re.match(r"\s*(\^|\w+\.func)", line):
        return
    known = list(dict.fromkeys(re.findall(_NAME, above)))
    for found in re.finditer(rf"{_NAME}(?![\w#])(?!(:\d|, {_NAME})? = )", line):
        alike = [name for name in known if name != found[0] and types.get(name) == types.get(found[0])]
        for name in alike[-1:] + alike[:1]:
            yield _replaced(line, found, name)


def _types_by_name(text):
    types = {}
    for op in ir_of(mlirlab.parse(text)).walk():
        arguments = [argument for region in op.regions for block in region.blocks for argument in block.args]
        types |= {f"%{value.name}": value.type for value in (*op.results, *arguments)}
    return types


# Pipelines and tile sizes

_CONFUSED_PASSES = [
    ["cse", "canonicalize"],
    ["demote-f64-to-f32", "demote-i64-to-i32"],
    ["to-linalg", "convert-elementwise-to-linalg", "to-loops"],
    ["convert-scf-to-cf", "lower-affine"],
    ["convert-linalg-to-loops", "vectorize"],
    ["scf-for-loop-peeling", "loop-unroll"],
]


def pipeline_mutants(text):
    passes = text.strip().split(",")
    for position, name in enumerate(passes):
        before, after = passes[:position], passes[position + 1 :]
        changed = [[*before, *after], [*before, *after[:1], name, *after[1:]]]
        changed += [[*before, other, *after] for other in _others(name, _CONFUSED_PASSES)]
        if size := re.search(r"=(\d+)", name):
            changed += [[*before, _replaced(name, size, f"={other}"), *after] for other in _near(int(size[1]))]
        yield from (Mutant(",".join(steps), ",".join(steps)) for steps in changed if steps != passes)


def _near(size):
    return (size - 1, size + 1, size // 2, size * 2, 0)


def size_mutants(text):
    sizes = list(map(int, text.split(",")))
    changed = [sizes[::-1], sizes[1:] + sizes[:1]]
    for position, size in enumerate(sizes):
        changed += [[*sizes[:position], other, *sizes[position + 1 :]] for other in _near(size)]
    texts = dict.fromkeys(", ".join(map(str, one)) for one in changed if one != sizes)
    return [Mutant(text, text) for text in texts]


# Python

_CONFUSED_OPERATORS = [
    [ast.Eq, ast.NotEq, ast.GtE, ast.LtE],
    [ast.Gt, ast.GtE],
    [ast.Gt, ast.Lt],
    [ast.Lt, ast.LtE],
    [ast.Is, ast.IsNot],
    [ast.Add, ast.Sub],
    [ast.Div, ast.Mult],
    [ast.And, ast.Or],
]
_CONFUSED_NAMES = [
    words.split()
    for words in (
        "lhs rhs",
        "inner outer",
        "x other",
        "ShLI ShRSI ShRUI",
        "AddI SubI",
        "AndI OrI",
        "MulF AddF",
        "bit_count bit_length",
    )
]


def python_mutants(text):
    tree = ast.parse(text)
    original = ast.unparse(tree).splitlines()
    for position, node in enumerate(ast.walk(tree)):
        for new in _new_nodes(node):
            copy = deepcopy(tree)
            copy = _Replace(list(ast.walk(copy))[position], new).visit(copy)
            changed = ast.unparse(copy)
            differing = [line.strip() for line in changed.splitlines() if line not in original]
            yield Mutant(" ".join(differing), changed)


class _Replace(ast.NodeTransformer):
    def __init__(self, old, new):
        self.old = old
        self.new = new

    def visit(self, node):
        return self.new if node is self.old else self.generic_visit(node)


def _new_nodes(node):
    match node:
        case ast.Compare(left, [operator], comparators):
            for other in _others(type(operator), _CONFUSED_OPERATORS):
                yield ast.Compare(left, [other()], comparators)
        case ast.BinOp(left, operator, right):
            yield from (ast.BinOp(left, other(), right) for other in _others(type(operator), _CONFUSED_OPERATORS))
            yield from (left, right)
        case ast.BoolOp(operator, values):
            yield from (ast.BoolOp(other(), values) for other in _others(type(operator), _CONFUSED_OPERATORS))
            for position in range(len(values)):
                yield ast.BoolOp(operator, values[:position] + values[position + 1 :])
        case ast.If(_, body, otherwise):
            for always in (True, False):
                yield ast.copy_location(ast.If(ast.Constant(always), body, otherwise), node)
        case ast.Constant(int() | float() as number):
            yield from map(ast.Constant, (number + 1, number - 1))
        case ast.Call(ast.Name(), [argument], []):
            yield argument
        case ast.Tuple(elements, ast.Load()) if all(isinstance(element, ast.Tuple) for element in elements):
            yield from (ast.Tuple([element], ast.Load()) for element in elements)
        case ast.Attribute(value, "type", context):
            yield ast.parse("__import__('mlirlab.extend').extend.i32", mode="eval").body
        case ast.Attribute(value, name, context):
            yield from (ast.Attribute(value, other, context) for other in _others(name, _CONFUSED_NAMES))
        case ast.Name(name, ast.Load() as context):
            yield from (ast.Name(other, context) for other in _others(name, _CONFUSED_NAMES))
