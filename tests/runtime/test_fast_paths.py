"""Each fast path of a structured op, against the plain definition and against a loop over single elements."""

import functools
import operator
import random
from collections import Counter
from itertools import product

import ml_dtypes
import numpy as np
import pytest

import mlirlab
from mlirlab.runtime import fast_paths, structured
from mlirlab.runtime.run import Program

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
INTEGERS = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
DTYPES = FLOATS | INTEGERS | {"i1": np.bool_}


def unsigned(value):
    return int(value) % (1 << 8 * value.itemsize)


def ieee(pick, nan_wins):
    def extreme(a, b):
        if np.isnan(a) or np.isnan(b):
            return a if np.isnan(a) == nan_wins else b
        return pick(a, b, key=lambda x: (float(x), not np.signbit(x)))

    return extreme


FLOAT_OPS = {
    "addf": operator.add,
    "mulf": operator.mul,
    "subf": operator.sub,
    "maximumf": ieee(max, True),
    "minimumf": ieee(min, True),
    "maxnumf": ieee(max, False),
    "minnumf": ieee(min, False),
}
BIT_OPS = {"andi": operator.and_, "ori": operator.or_, "xori": operator.xor}
INTEGER_OPS = BIT_OPS | {
    "addi": operator.add,
    "muli": operator.mul,
    "subi": operator.sub,
    "maxsi": max,
    "minsi": min,
    "maxui": functools.partial(max, key=unsigned),
    "minui": functools.partial(min, key=unsigned),
}
I1_OPS = BIT_OPS | {"addi": operator.xor, "muli": operator.and_, "maxsi": operator.and_, "maxui": operator.or_}


class Case:
    """A generic whose body is `out = combine(out, term(a, b))` for each output."""

    def __init__(self, seed, kind):
        choose, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.choose, self.kind = choose, kind
        self.extents = [choose.choice([1, 2, 3, 3, 4, 5]) for _ in range(choose.randint(1, 4))]
        if choose.random() < 0.03:
            self.extents[0] = 0
        self.element = self.source = choose.choice(list(DTYPES))
        self.ops = FLOAT_OPS if self.element in FLOATS else INTEGER_OPS if self.element in INTEGERS else I1_OPS
        self.term, *self.combiners = choose.choices(list(self.ops), k=choose.choice([2, 2, 3]))
        self.uses_index = kind != "contraction" and self.element in INTEGERS and choose.random() < 0.3
        if kind == "contraction":
            self.term, *self.combiners = ("mulf", "addf") if self.element in FLOATS else ("muli", "addi")
            self.source = choose.choice([self.element, {"f32": "f16", "i32": "i8"}.get(self.element, self.element)])
        self.total_is_first = choose.random() < 0.5
        loops = len(self.extents)
        self.indices = [self.picks(loops), self.picks(choose.randint(0, loops))]
        if kind == "contraction":  # the factors share out the loops
            self.indices[0] = [index for index in self.indices[0] if index not in self.indices[1] or self.chance(0.5)]
        if loops > 1 and 0 not in self.extents and self.chance(0.4):
            self.indices[1].append(choose.choice(["d0 * 2 + d1", "d0 + 4 - d1", "d0 // 2 + d1 % 2", "1", "d1"]))
        for _ in self.combiners:
            self.indices.append(self.picks(loops if kind == "map" else choose.randrange(loops)))
        if kind != "map" and loops > 1 and 0 not in self.extents and self.chance(0.1):
            self.indices[-1] = ["d0 + d1"]
        self.elements = [self.source] * 2 + [self.element] * len(self.combiners)
        self.arrays = list(map(self.array, self.indices, self.elements))

    def chance(self, probability):
        return self.choose.random() < probability

    def picks(self, count):
        return [f"d{loop}" for loop in self.choose.sample(range(len(self.extents)), count)]

    def points(self):
        return ({f"d{loop}": at for loop, at in enumerate(point)} for point in product(*map(range, self.extents)))

    def array(self, indices, element):
        sizes = {f"d{loop}": extent for loop, extent in enumerate(self.extents)}
        shape = [sizes[i] if i in sizes else 1 + max(eval(i, point) for point in self.points()) for i in indices]
        if element == "i1":
            return np.array(self.numbers.random(shape) < 0.5)
        if element in INTEGERS:
            limit = self.choose.choice([5, np.iinfo(DTYPES[element]).max])
            return np.array(self.numbers.integers(-limit, limit, shape), DTYPES[element])
        if self.kind == "contraction":  # BLAS adds in another order, which whole numbers do not show
            return np.array(self.numbers.integers(-9, 9, shape)).astype(DTYPES[element])
        special = self.numbers.choice([0.0, -0.0, np.inf, -np.inf, np.nan], shape)
        is_special = self.numbers.random(shape) < self.choose.choice([0, 0.1, 0.9])
        return np.where(is_special, special, self.numbers.normal(size=shape)).astype(DTYPES[element])

    def text(self, container):
        element, names = self.element, ["%a", "%b", "%c", "%d"][: len(self.arrays)]
        types = [f"{container}<{'?x' * array.ndim}{each}>" for array, each in zip(self.arrays, self.elements)]
        dims = ", ".join(f"d{loop}" for loop in range(len(self.extents)))
        maps = ", ".join(f"affine_map<({dims}) -> ({', '.join(indices)})>" for indices in self.indices)
        factors, body = ["%a0", "%b0"], []
        if self.source != element:
            cast = "extf" if element in FLOATS else "extsi"
            body += [f"{name}w = arith.{cast} {name} : {self.source} to {element}" for name in factors]
            factors = [f"{name}w" for name in factors]
        if self.uses_index:
            body += ["%i = linalg.index 0 : index", f"%n = arith.index_cast %i : index to {element}"]
            factors[1] = "%n"
        body.append(f"%term = arith.{self.term} {', '.join(factors)} : {element}")
        for name, combiner in zip(names[2:], self.combiners):
            operands = f"{name}0, %term" if self.total_is_first else f"%term, {name}0"
            body.append(f"{name}1 = arith.{combiner} {operands} : {element}")
        outs, out_types, lines = ", ".join(names[2:]), ", ".join(types[2:]), "\n".join(body)
        results, arrow = (outs.replace("%", "%r"), f"-> ({out_types})") if container == "tensor" else ("", "")
        return f"""
            func.func @main({", ".join(map("{}: {}".format, names, types))}) {arrow} {{
              {results and f"{results} ="} linalg.generic {{
                  indexing_maps = [{maps.replace("//", "floordiv").replace("%", "mod")}],
                  iterator_types = [{", ".join(['"reduction"'] * len(self.extents))}]}}
                  ins(%a, %b : {types[0]}, {types[1]}) outs({outs} : {out_types}) {{
              ^bb0({", ".join(map("{}0: {}".format, names, self.elements))}):
                {lines}
                linalg.yield {", ".join(f"{name}1" for name in names[2:])} : {", ".join(self.elements[2:])}
              }} {arrow}
              return {results and f"{results} : {out_types}"}
            }}"""

    def element_by_element(self, arrays):
        """Updates the outputs in `arrays`."""
        convert = DTYPES[self.element]
        for point in self.points():
            places = [tuple(eval(index, point) for index in indices) for indices in self.indices]
            a, b, *totals = (convert(array[at]) for array, at in zip(arrays, places))
            with np.errstate(all="ignore"):
                term = self.ops[self.term](a, convert(point["d0"]) if self.uses_index else b)
                for output, at, total, combiner in zip(arrays[2:], places[2:], totals, self.combiners):
                    output[at] = self.ops[combiner](*((total, term) if self.total_is_first else (term, total)))
        return arrays[2:]

    def run(self, container, arrays, is_fast):
        module = mlirlab.parse(self.text(container))
        module._program = Program(fast_paths=is_fast)
        results = module.run("main", *arrays)
        return arrays[2:] if results is None else results if isinstance(results, tuple) else [results]

    def copies(self):
        return [array.copy() for array in self.arrays]

    def assert_same(self, found, expected, why):
        for ours, theirs in zip(found, expected, strict=True):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), why
            if self.element in FLOATS:
                ours, theirs = ours.astype(float), theirs.astype(float)
                if self.kind != "contraction":
                    assert (np.signbit(ours) == np.signbit(theirs))[theirs == 0].all(), why
            np.testing.assert_array_equal(ours, theirs, why)


@pytest.fixture
def taken(monkeypatch):
    """Counts the calls of each fast path."""
    calls = Counter()

    def count(kind, owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: calls.update([kind]) or original(*arguments))

    count("map", structured, "chunks")
    count("reduction", fast_paths.Reduction, "__call__")
    count("contraction", fast_paths.Contraction, "__call__")
    return calls


@pytest.mark.parametrize("container", ["tensor", "memref"])
@pytest.mark.parametrize("kind", ["map", "reduction", "contraction"])
def test_fast_path_agrees_with_the_definition(kind, container, taken, monkeypatch):
    for seed in range(100):
        case = Case(seed, kind)
        # Small limits send small tensors down the paths that are meant for large ones.
        monkeypatch.setattr(structured, "CHUNK", case.choose.choice([1, 3, 7, 1000]))
        monkeypatch.setattr(structured, "LARGEST_FACTOR", case.choose.choice([2, 11, 1000]))
        if kind == "contraction":  # another kind may be a sum of products by chance, of numbers that BLAS would round
            monkeypatch.setattr(structured, "SMALL_CONTRACTION", 0)
        expected = case.element_by_element(case.copies())
        for is_fast in (False, True):
            why = f"seed {seed}, fast paths {is_fast}: {case.text(container)}"
            case.assert_same(case.run(container, case.copies(), is_fast), expected, why)
    assert taken[kind] > 30


@pytest.mark.parametrize("kind", ["map", "reduction", "contraction"])
def test_an_output_that_is_also_an_input_is_updated_in_order(kind, monkeypatch):
    if kind == "contraction":
        monkeypatch.setattr(structured, "SMALL_CONTRACTION", 0)
    for seed in range(60):
        case = Case(seed, kind)
        if case.source != case.element:
            continue

        def overlapping(case=case):
            arrays = case.copies()
            buffer = np.concatenate([arrays[0].ravel(), arrays[2].ravel()])
            arrays[0], arrays[2] = (buffer[: arrays[k].size].reshape(arrays[k].shape) for k in (0, 2))
            return arrays

        expected = case.element_by_element(overlapping())
        case.assert_same(case.run("memref", overlapping(), True), expected, f"seed {seed}: {case.text('memref')}")


@pytest.mark.parametrize("element", ["i8", "i32", "i64", "f32"])
def test_a_large_matmul_takes_the_fast_path(element, taken):
    numbers, dtype = np.random.default_rng(0), DTYPES[element]
    limit = np.iinfo(dtype).max if element in INTEGERS else 50
    a, b, c = (numbers.integers(-limit, limit, (40, 40)).astype(dtype) for _ in range(3))
    type = f"tensor<40x40x{element}>"
    module = mlirlab.parse(f"""
        func.func @main(%a: {type}, %b: {type}, %c: {type}) -> {type} {{
          %r = linalg.matmul ins(%a, %b : {type}, {type}) outs(%c : {type}) -> {type}
          return %r : {type}
        }}""")
    np.testing.assert_array_equal(module.main(a, b, c), c + a @ b)
    assert taken["contraction"] == 1
