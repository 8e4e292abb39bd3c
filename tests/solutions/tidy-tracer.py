def trace(function, *names):
    ops = []

    def record(symbol, *operands):
        lhs, rhs = (each.name if isinstance(each, Tracer) else each for each in operands)
        if symbol in "+*" and (symbol, rhs, lhs) in ops:
            lhs, rhs = rhs, lhs
        if (symbol, lhs, rhs) not in ops:
            ops.append((symbol, lhs, rhs))
        return Tracer(f"%{ops.index((symbol, lhs, rhs))}")

    class Tracer:
        def __init__(self, name):
            self.name = name

        def __add__(self, other):
            return record("+", self, other)

        def __sub__(self, other):
            return record("-", self, other)

        def __rsub__(self, other):
            return record("-", other, self)

        def __mul__(self, other):
            return record("*", self, other)

        def __truediv__(self, other):
            return record("/", self, other)

        def __rtruediv__(self, other):
            return record("/", other, self)

        def __bool__(self):
            raise TypeError("a tracer has no value to branch on")

        def __eq__(self, other):
            raise TypeError("a tracer has no value to compare")

        __radd__, __rmul__ = __add__, __mul__

    result = function(*map(Tracer, names))
    return ops, result.name
