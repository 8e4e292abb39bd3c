from mlirlab.extend import COMMUTATIVE, PURE, READS, WRITES, Dialect, Op, Operand, Result, f32

layer = Dialect("layer")


class OnTwo(Op):
    syntax = "$lhs, $rhs attr-dict : type($lhs, $rhs, $result)"
    lhs: Operand
    rhs: Operand
    result: Result


class OnCounter(Op):
    syntax = "$counter attr-dict : type($counter)"
    counter: Operand  # a memref<f32>
    result: Result

    def infer(self):
        return f32


@layer.op("midpoint", PURE | COMMUTATIVE)
class Midpoint(OnTwo):
    def semantics(self):
        return lambda a, b: (a + b) / 2


@layer.op("excess", PURE)
class Excess(OnTwo):
    def semantics(self):
        return lambda a, b: max(a - b, 0)


@layer.op("peek", READS)
class Peek(OnCounter):
    def semantics(self):
        return lambda counter: counter.array.item()


@layer.op("bump", WRITES)
class Bump(OnCounter):
    def semantics(self):
        def bump(counter):
            counter.array[()] += 1
            return counter.array.item()

        return bump


ops = [Midpoint, Excess, Peek, Bump]
