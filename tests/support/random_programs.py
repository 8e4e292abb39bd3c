"""Seeded random linalg programs on i32 tensors. Integer arithmetic is exact, so no pass may change any bit."""

import math
import random
from typing import NamedTuple

import numpy as np

SIZES = [1, 2, 2, 3, 4, 6]


class Tensor(NamedTuple):
    name: str
    shape: tuple
    hidden: tuple  # for each dimension, whether its type says `?`

    @property
    def type(self):
        return f"tensor<{''.join('?x' if hide else f'{size}x' for size, hide in zip(self.shape, self.hidden))}i32>"


def listed(items):
    return ", ".join(map(str, items))


def typed(tensors):
    return f"{listed(t.name for t in tensors)} : {listed(t.type for t in tensors)}"


class RandomProgram:
    """`text` defines @main, which takes `arguments`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.share_dynamic = self.random.choice([0, 0, 0.4])
        self.lines, self.tensors, self.parameters, self.count = [], [], [], 0
        self.argument(self.random.choices(SIZES, k=self.random.randint(1, 3)))
        steps = [self.generic] * 8 + [self.reshape] * 4 + [self.named, self.transpose, self.matmul, self.elementwise]
        steps += [self.cast, self.loop, self.pad]
        for _ in range(self.random.randint(2, 9)):
            self.tensors.append(self.random.choice(steps)(self.recent()))
        results = [self.tensors[-1], *(t for t in self.tensors[1:-1] if self.chance(0.15))]
        header = listed(f"{t.name}: {t.type}" for t in self.parameters)
        body = "\n".join([*self.lines, f"return {typed(results)}"])
        self.text = f"func.func @main({header}) -> ({listed(t.type for t in results)}) {{\n{body}\n}}"
        numbers = np.random.default_rng(seed)
        self.arguments = [numbers.integers(-9, 10, t.shape).astype(np.int32) for t in self.parameters]

    def chance(self, probability):
        return self.random.random() < probability

    def recent(self):
        return self.random.choice(self.tensors[-1:] * 4 + self.tensors[-3:])

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def define(self, shape, text, hidden=None):
        """`text` may mention the result's type as TYPE."""
        tensor = Tensor("", tuple(shape), tuple(hidden or [False] * len(shape)))
        return tensor._replace(name=self.emit(text.replace("TYPE", tensor.type)))

    def hide_some(self, shape):
        return tuple(self.chance(self.share_dynamic) for _ in shape)

    def argument(self, shape):
        self.parameters.append(Tensor(self.name(), tuple(shape), self.hide_some(shape)))
        self.tensors.insert(0, self.parameters[-1])
        return self.parameters[-1]

    def size(self, size):
        """An index value, asked of some tensor where one has that size."""
        known = [(t, t.shape.index(size)) for t in self.tensors if size in t.shape]
        if not known:
            return self.emit(f"arith.constant {size} : index")
        tensor, axis = self.random.choice(known)
        return self.emit(f"tensor.dim {tensor.name}, {self.emit(f'arith.constant {axis} : index')} : {tensor.type}")

    def empty(self, shape):
        hidden = self.hide_some(shape)
        sizes = [self.size(size) for size, hide in zip(shape, hidden) if hide]
        return self.define(shape, f"tensor.empty({listed(sizes)}) : TYPE", hidden)

    def scalar(self):
        return self.emit(f"arith.constant {self.random.randint(-3, 3)} : i32")

    def of_shape(self, shape):
        """A tensor with defined contents: an earlier one, a fill, a splat or a new argument."""
        fitting = [t for t in self.tensors if t.shape == tuple(shape)]
        if fitting and self.chance(0.7):
            return self.random.choice(fitting)
        if self.chance(0.3):
            return self.structured(f"linalg.fill ins({self.scalar()} : i32)", self.empty(shape), "-> TYPE")
        if self.chance(0.3):
            return self.define(shape, f"arith.constant dense<{self.random.randint(-3, 3)}> : TYPE")
        return self.argument(shape)

    def structured(self, start, init, end):
        return self.define(init.shape, f"{start} outs({typed([init])}) {end}", init.hidden)

    def generic(self, first):
        extents, indices = self.loops_over(first)
        loops = range(len(extents))

        def some_loops(count):
            chosen = self.random.sample(loops, count)
            return [extents[loop] for loop in chosen], [f"d{loop}" for loop in chosen]

        inputs, maps = [first], [indices]
        for _ in range(self.random.randint(0, 2)):
            shape, indices = some_loops(self.random.choice([len(loops), self.random.randint(0, len(loops))]))
            inputs.append(self.of_shape(shape))
            maps.append(indices)
        bound = {index for indices in maps for index in indices}
        reduced = [f"d{loop}" for loop in loops if f"d{loop}" in bound and self.chance(0.12)]
        inits, reads = [], []
        for _ in range(self.random.choice([1, 1, 1, 2])):
            kept = [pair for pair in zip(*some_loops(len(loops))) if pair[1] not in reduced]
            kept = sorted(kept, key=lambda pair: pair[1]) if self.chance(0.6) else kept
            shape = [size for size, _ in kept]
            reads.append(bool(reduced) or self.chance(0.2))
            inits.append(self.of_shape(shape) if reads[-1] or self.chance(0.2) else self.empty(shape))
            maps.append([index for _, index in kept])
        dims = listed(f"d{loop}" for loop in loops)
        kinds = listed('"reduction"' if f"d{loop}" in reduced else '"parallel"' for loop in loops)
        results = [init._replace(name=self.name()) for init in inits]
        body = self.body(len(inputs), reads, len(loops))
        self.lines.append(
            f"{listed(t.name for t in results)} = linalg.generic {{iterator_types = [{kinds}], indexing_maps = "
            f"[{listed(f'affine_map<({dims}) -> ({listed(indices)})>' for indices in maps)}]}} "
            f"ins({typed(inputs)}) outs({typed(inits)}) {{\n{body}\n}} -> ({listed(t.type for t in results)})"
        )
        self.tensors += results[:-1]
        return results[-1]

    def loops_over(self, tensor):
        """The extents of some loops, and indices into `tensor` in terms of them."""
        extents, indices = [], []
        for size in tensor.shape:
            loop = f"d{len(extents)}"
            if size == 1 and self.chance(0.5):
                indices.append("0")
            elif size in extents and self.chance(0.1):
                indices.append(f"d{extents.index(size)}")
            elif self.chance(0.08):
                window = self.random.randint(1, size)
                indices.append(f"{loop} + d{len(extents) + 1}")
                extents += [self.random.randint(1, size - window + 1), window]
            else:
                indices.append(self.random.choice([loop] * 20 + [f"{size - 1} - {loop}", f"{loop} floordiv 2"]))
                extents.append(size)
        if len(extents) < 4 and self.chance(0.2):
            extents.append(self.random.choice(SIZES))
        return extents, indices

    def body(self, input_count, reads, loop_count):
        outer, self.lines = self.lines, []
        arguments = [self.name() for _ in range(input_count + len(reads))]
        terms = arguments[:input_count]
        if loop_count and self.chance(0.3):
            index = self.emit(f"linalg.index {self.random.randrange(loop_count)} : index")
            terms.insert(self.random.randint(0, 1), self.emit(f"arith.index_cast {index} : index to i32"))
        vectors = [t for t in self.tensors if len(t.shape) == 1]
        if vectors and self.chance(0.1):
            vector = self.random.choice(vectors)
            last = self.emit(f"arith.constant {vector.shape[0] - 1} : index")
            terms.append(self.emit(f"tensor.extract {vector.name}[{last}] : {vector.type}"))
        yielded = []
        for init, is_read in zip(arguments[input_count:], reads):
            value = terms[0]
            for term in [] if self.chance(0.15) else terms[1:] or [self.scalar()]:
                value = self.emit(f"arith.{self.random.choice(['addi', 'subi', 'muli', 'xori'])} {value}, {term} : i32")
            if is_read:  # half of these depend on the order of the iterations
                total = self.emit(f"arith.addi {init}, {init} : i32") if self.chance(0.5) else init
                value = self.emit(f"arith.addi {total}, {value} : i32")
            yielded.append(value)
        lines, self.lines = self.lines, outer
        label = f"^bb0({listed(f'{name}: i32' for name in arguments)}):"
        return "\n".join([label, *lines, f"linalg.yield {listed(yielded)} : {listed(['i32'] * len(yielded))}"])

    def reshape(self, source):
        rank = len(source.shape)
        if not rank:
            return self.define([1], f"tensor.expand_shape {source.name} [] output_shape [1] : {source.type} into TYPE")
        is_collapse = rank > 3 or (rank > 1 and self.chance(0.5))
        axis = self.random.randrange(rank - is_collapse)
        groups = [[k, k + 1] if k == axis else [k + (k > axis)] for k in range(rank - is_collapse)]
        shape, hidden = list(source.shape), list(source.hidden)
        if is_collapse:
            pair = slice(axis, axis + 2)
            shape[pair], hidden[pair] = [math.prod(shape[pair])], [any(hidden[pair])]
            return self.define(shape, f"tensor.collapse_shape {source.name} {groups} : {source.type} into TYPE", hidden)
        factor = self.random.choice([k for k in range(1, shape[axis] + 1) if shape[axis] % k == 0])
        shape[axis : axis + 1], hidden[axis : axis + 1] = [shape[axis] // factor, factor], [hidden[axis], False]
        sizes = listed(self.size(size) if hide else size for size, hide in zip(shape, hidden))
        text = f"tensor.expand_shape {source.name} {groups} output_shape [{sizes}] : {source.type} into TYPE"
        return self.define(shape, text, hidden)

    def cast(self, source, hidden=None):
        hidden = self.hide_some(source.shape) if hidden is None else hidden
        return self.define(source.shape, f"tensor.cast {source.name} : {source.type} to TYPE", hidden)

    def named(self, source):
        other, init = (self.cast(make(source.shape), source.hidden) for make in (self.of_shape, self.empty))
        name = self.random.choice(["add", "sub", "max"])
        return self.structured(f"linalg.{name} ins({typed([source, other])})", init, "-> TYPE")

    def elementwise(self, source):
        other = self.cast(self.of_shape(source.shape), source.hidden)
        return self.define(source.shape, f"arith.subi {source.name}, {other.name} : TYPE", source.hidden)

    def transpose(self, source):
        order = self.random.sample(range(len(source.shape)), len(source.shape))
        init = self.cast(self.empty([source.shape[k] for k in order]), [source.hidden[k] for k in order])
        return self.structured(f"linalg.transpose ins({typed([source])})", init, f"permutation = {order}")

    def matmul(self, source):
        if len(source.shape) != 2:
            return self.generic(source)
        columns = self.random.choice(SIZES)
        other, init = self.of_shape([source.shape[1], columns]), self.of_shape([source.shape[0], columns])
        return self.structured(f"linalg.matmul ins({typed([source, other])})", init, "-> TYPE")

    def pad(self, source):
        if not source.shape:
            return self.generic(source)
        low = [self.random.randint(0, 1) for _ in source.shape]
        body = f"^bb0({listed(f'{self.name()}: index' for _ in low)}): tensor.yield {self.scalar()} : i32"
        text = f"tensor.pad {source.name} low{low} high{[0] * len(low)} {{ {body} }} : {source.type} to TYPE"
        return self.define([size + more for size, more in zip(source.shape, low)], text, source.hidden)

    def loop(self, source):
        zero, two, one = (self.emit(f"arith.constant {k} : index") for k in (0, 2, 1))
        result, carried = source._replace(name=self.name()), source._replace(name=self.name())
        self.lines.append(
            f"{result.name} = scf.for {self.name()} = {zero} to {two} step {one} "
            f"iter_args({carried.name} = {source.name}) -> ({source.type}) {{"
        )
        outside, known = list(self.tensors), len(self.parameters)
        self.lines.append(f"scf.yield {typed([self.named(self.named(carried))])}\n}}")
        self.tensors = self.parameters[known:] + outside
        return result
