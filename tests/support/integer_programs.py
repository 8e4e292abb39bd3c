"""Seeded random programs on i8, with loops, conditionals, branches and calls. None has undefined behaviour."""

import random

BINARY = "addi subi muli andi ori xori minsi maxsi minui maxui".split()
DIVISIONS = "divsi divui remsi remui floordivsi ceildivsi".split()
SHIFTS = "shli shrsi shrui".split()
PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge".split()
NUMBERS = [0, 0, 1, 1, 2, 3, 7, 15, 100, 127, -1, -2, -9, -128]


class IntegerProgram:
    """`text` defines @main(i8, i8) -> (i8, i8). With `probed`, a `probe.see` follows each value."""

    def __init__(self, seed, probed=False):
        self.random, self.probed = random.Random(seed), probed
        self.lines, self.count, self.callable = [], 0, []
        for name in ("inner", "outer"):
            self.function(f"private @{name}")
            self.callable.append(name)
        self.function("@main")
        self.text = "\n".join(self.lines)

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def probe(self, *names, type="i8"):
        if self.probed:
            self.lines += [f"probe.see {name} : {type}" for name in names]
        return list(names)

    def emit(self, text, type="i8"):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return self.probe(name, type=type)[0]

    def constant(self, choices=NUMBERS):
        return self.emit(f"arith.constant {self.random.choice(choices)} : i8")

    def pick(self, scope):
        return self.constant() if self.random.random() < 0.3 else self.random.choice(scope[-4:] + scope)

    def condition(self, scope):
        lhs, rhs = self.pick(scope), self.pick(scope)
        flag = self.emit(f"arith.cmpi {self.random.choice(PREDICATES)}, {lhs}, {rhs} : i8", "i1")
        if self.random.random() < 0.2:
            other = self.condition(scope)
            return self.emit(f"arith.{self.random.choice(['andi', 'ori', 'xori'])} {flag}, {other} : i1", "i1")
        return flag

    def function(self, head):
        a, b, joined = self.name(), self.name(), self.name()
        self.lines.append(f"func.func {head}({a}: i8, {b}: i8) -> (i8, i8) {{")
        scope = self.statements(self.probe(a, b), 0)
        flag, direct = self.condition(scope), self.pick(scope)
        self.lines.append(f"cf.cond_br {flag}, ^side, ^join({direct} : i8)\n^side:")
        other = self.pick(self.statements(scope, 1))
        self.lines.append(f"cf.br ^join({other} : i8)\n^join({joined}: i8):")
        scope = self.statements(scope + self.probe(joined), 0)
        first = self.pick(scope)
        self.lines.append(f"return {first}, {scope[-1]} : i8, i8\n}}")

    def statements(self, scope, depth):
        kinds = [self.binary] * 5 + [self.division, self.shift, self.select, self.cast, self.affine]
        kinds += [self.conditional, self.for_loop, self.while_loop] * (depth < 2) + [self.call] * bool(self.callable)
        for _ in range(self.random.randint(1, 5 - depth)):
            scope = [*scope, self.random.choice(kinds)(scope, depth + 1)]
        return scope

    def binary(self, scope, depth):
        return self.emit(f"arith.{self.random.choice(BINARY)} {self.pick(scope)}, {self.pick(scope)} : i8")

    def small(self, scope, mask):
        return self.emit(f"arith.andi {self.pick(scope)}, {self.constant([mask])} : i8")

    def division(self, scope, depth):
        divisor = self.emit(f"arith.addi {self.small(scope, 7)}, {self.constant([1, 5, -20])} : i8")
        return self.emit(f"arith.{self.random.choice(DIVISIONS)} {self.pick(scope)}, {divisor} : i8")

    def shift(self, scope, depth):
        return self.emit(f"arith.{self.random.choice(SHIFTS)} {self.pick(scope)}, {self.small(scope, 3)} : i8")

    def select(self, scope, depth):
        return self.emit(f"arith.select {self.condition(scope)}, {self.pick(scope)}, {self.pick(scope)} : i8")

    def cast(self, scope, depth):
        extend = self.random.choice(["extsi", "extui"])
        if self.random.random() < 0.3:
            return self.emit(f"arith.{extend} {self.condition(scope)} : i1 to i8")
        wide = self.emit(f"arith.{extend} {self.pick(scope)} : i8 to i16", "i16")
        return self.emit(f"arith.trunci {self.emit(f'arith.muli {wide}, {wide} : i16', 'i16')} : i16 to i8")

    def affine(self, scope, depth):
        cast = self.random.choice(["index_cast", "index_castui"])
        x = self.emit(f"arith.{cast} {self.pick(scope)} : i8 to index", "index")
        op, results = self.random.choice(
            [("apply", "d0 mod 5 - d0 floordiv 3"), ("min", "4, 9 - d0"), ("max", "d0 ceildiv 4, -2 * d0")]
        )
        y = self.emit(f"affine.{op} affine_map<(d0) -> ({results})>({x})", "index")
        return self.emit(f"arith.{cast} {y} : index to i8")

    def call(self, scope, depth):
        a, b, results = self.pick(scope), self.pick(scope), (self.name(), self.name())
        callee = self.random.choice(self.callable)
        self.lines.append(f"{', '.join(results)} = func.call @{callee}({a}, {b}) : (i8, i8) -> (i8, i8)")
        return self.random.choice(self.probe(*results))

    def body(self, scope, depth):
        return self.pick(self.statements(scope, depth))

    def conditional(self, scope, depth):
        flag, result = self.condition(scope), self.name()
        self.lines.append(f"{result} = scf.if {flag} -> i8 {{")
        for ending in ("} else {", "}"):
            value = self.body(scope, depth)
            self.lines.append(f"scf.yield {value} : i8\n{ending}")
        return self.probe(result)[0]

    def for_loop(self, scope, depth):
        lower, upper, step = self.constant([-3, 0, 2]), self.small(scope, 7), self.constant([1, 2, 3])
        inits = self.pick(scope), self.pick(scope)
        i, x, y, first, second = (self.name() for _ in range(5))
        self.lines.append(
            f"{first}, {second} = scf.for {i} = {lower} to {upper} step {step} "
            f"iter_args({x} = {inits[0]}, {y} = {inits[1]}) -> (i8, i8) : i8 {{"
        )
        value = self.body(scope + self.probe(i, x, y), depth)
        self.lines.append(f"scf.yield {value}, {self.random.choice([x, y])} : i8, i8\n}}")
        return self.random.choice(self.probe(first, second))

    def while_loop(self, scope, depth):
        start, init, zero, one = self.small(scope, 3), self.pick(scope), self.constant([0]), self.constant([1])
        left, x, still_left, y, none_left, result = (self.name() for _ in range(6))
        self.lines.append(
            f"{none_left}, {result} = scf.while ({left} = {start}, {x} = {init}) : (i8, i8) -> (i8, i8) {{"
        )
        self.probe(left, x)
        go_on = self.emit(f"arith.cmpi sgt, {left}, {zero} : i8", "i1")
        self.lines.append(f"scf.condition({go_on}) {left}, {x} : i8, i8\n}} do {{\n^bb0({still_left}: i8, {y}: i8):")
        value = self.body(scope + self.probe(still_left, y), depth)
        fewer = self.emit(f"arith.subi {still_left}, {one} : i8")
        self.lines.append(f"scf.yield {fewer}, {value} : i8, i8\n}}")
        return self.probe(none_left, result)[1]
