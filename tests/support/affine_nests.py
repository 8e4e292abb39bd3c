"""Seeded random affine loops, as text and as the list of accesses that running them makes."""

import itertools
from collections import defaultdict

import numpy as np

SIDE, MIDDLE = 80, 40  # every subscript is in bounds
BUFFER = f"memref<{SIDE}x{SIDE}xi32>"


def evaluate(expression, counters):
    return eval(expression.replace("floordiv", "//").replace("mod", "%"), {}, dict(counters))


def applied(expressions, names):
    return f"affine_map<({', '.join(names)}) -> ({', '.join(expressions)})>({', '.join(f'%{name}' for name in names)})"


class Nests:
    """A statement is ("for", name, starts, stops, step, body), ("if", condition, then, else) or ("access", ...)."""

    def __init__(self, random):
        self.random, self.numbers = random, itertools.count()

    def subscript(self, names):
        terms = [f"{name} * {self.random.choice([1, 1, 1, -1, 2])}" for name in names if self.random.random() < 0.55]
        total = " + ".join([*terms, str(self.random.randint(-1, 1))])
        return (
            self.random.choice(["{}", "{}", "{}", "{}", "({}) floordiv 2", "({}) mod 3"]).format(total) + f" + {MIDDLE}"
        )

    def statement(self, names, buffers="AB"):
        """Two loads and a store. The store's subscripts are often a load's, shifted."""
        written = [self.subscript(names), self.subscript(names)]
        if self.random.random() < 0.6:
            written = [f"{name} + {MIDDLE}" for name in [*names, "0", "0"][:2]]
        shifted = [f"{index} + {self.random.randint(-1, 1)}" for index in written]
        places = [shifted, [self.subscript(names), self.subscript(names)], written]
        chosen = [self.random.choice(buffers), self.random.choice(buffers + "CCC"), self.random.choice(buffers)]
        return [("access", next(self.numbers), k == 2, chosen[k], places[k]) for k in range(3)]

    def header(self, names):
        starts, stops = [str(self.random.randint(0, 1))], [str(self.random.randint(3, 5))]
        if names and self.random.random() < 0.4:
            outer = self.random.choice(names)
            self.random.choice([starts, stops]).append(
                self.random.choice([outer, f"{outer} + 1", f"4 - {outer}", f"{outer} * 2 - 1"])
            )
        return f"i{next(self.numbers)}", starts, stops, self.random.choice([1, 1, 1, 1, 2])

    def nest(self, depth, names=(), is_perfect=True):
        if depth == 0:
            if names and self.random.random() < 0.2:
                condition = f"{self.subscript(names)} - {MIDDLE} {self.random.choice(['>=', '=='])} 0"
                return [("if", condition, self.statement(names), self.statement(names))]
            return self.statement(names)
        header = self.header(names)
        inner = [*names, header[0]]
        body = self.nest(depth - 1, inner, is_perfect)
        if not is_perfect:
            body += self.nest(self.random.randrange(depth), inner)
        return [("for", *header, body)]

    def neighbours(self):
        """Nests with the same bounds, and perhaps a statement between them."""
        bounds = [self.header(())[1:] for _ in range(self.random.randint(1, 2))]
        program = []
        for _ in range(3):
            names = [f"i{next(self.numbers)}" for _ in bounds]
            body = self.statement(names)
            for name, limits in reversed(list(zip(names, bounds))):
                body = [("for", name, *limits, body)]
            program += body + (self.statement([]) if self.random.random() < 0.3 else [])
        return program


def text_of(program):
    """Also returns, for each line that holds an access, its number."""
    lines, numbers = (
        [f"func.func @f(%A: {BUFFER}, %B: {BUFFER}, %C: {BUFFER}) {{", "%three = arith.constant 3 : i32"],
        {},
    )

    def emit(statements, names):
        for kind, *parts in statements:
            if kind == "for":
                name, starts, stops, step, body = parts
                lines.append(
                    f"affine.for %{name} = max {applied(starts, names)} to min {applied(stops, names)} step {step} {{"
                )
                emit(body, [*names, name])
                lines.append("}")
            elif kind == "if":
                operands = ", ".join(f"%{name}" for name in names)
                lines.append(f"affine.if affine_set<({', '.join(names)}) : ({parts[0]})>({operands}) {{")
                emit(parts[1], names)
                lines.append("} else {")
                emit(parts[2], names)
                lines.append("}")
            else:
                number, writes, buffer, indices = parts
                place = (
                    f"%{buffer}[{', '.join(indices).replace('i', '%i').replace('floord%iv', 'floordiv')}] : {BUFFER}"
                )
                if writes:
                    lines.append(f"%p{number} = arith.muli %v{number - 2}, %three : i32")
                    lines.append(f"%s{number} = arith.addi %p{number}, %v{number - 1} : i32")
                lines.append(f"affine.store %s{number}, {place}" if writes else f"%v{number} = affine.load {place}")
                numbers[len(lines)] = number

    emit(program, [])
    return "\n".join([*lines, "return", "}"]), numbers


def trace(statements, counters=()):
    """Each access in order: its number, whether it writes, the element, and the (name, value) of each counter."""
    for kind, *parts in statements:
        if kind == "for":
            name, starts, stops, step, body = parts
            start, stop = (
                pick(evaluate(each, counters) for each in bounds) for pick, bounds in ((max, starts), (min, stops))
            )
            for value in range(start, stop, step):
                yield from trace(body, (*counters, (name, value)))
        elif kind == "if":
            yield from trace(parts[1] if evaluate(parts[0], counters) else parts[2], counters)
        else:
            number, writes, buffer, indices = parts
            yield number, writes, (buffer, *(evaluate(index, counters) for index in indices)), counters


def dependent_pairs(program):
    """For each (source, target, level), the counters of the common loops at both ends of each pair."""
    by_element, pairs = defaultdict(list), defaultdict(set)
    for number, writes, element, counters in trace(program):
        for source, wrote, earlier in by_element[element]:
            if writes or wrote:
                common = [(a, b) for (name, a), (other, b) in zip(earlier, counters) if name == other]
                level = next((depth for depth, (a, b) in enumerate(common) if a != b), len(common))
                pairs[source, number, level].add(tuple(common))
        by_element[element].append((number, writes, counters))
    return pairs


def memory_after(module):
    buffers = list(np.random.default_rng(0).integers(0, 1000, (3, SIDE, SIDE), dtype=np.int32))
    module.f(*buffers)
    return buffers
