from mlirlab.extend import ForwardAnalysis, arith, number_of

ALLOWED = {"0": [0], "1": [1], "?": [0, 1]}


def columns(first, second):
    return [[(x, y) for x in ALLOWED[a] for y in ALLOWED[b]] for a, b in zip(first, second)]


def spelled(bits):
    return str(min(bits)) if min(bits) == max(bits) else "?"


class KnownBits(ForwardAnalysis):
    def unknown(self, value):
        return "????????"

    def join(self, first, second):
        return "".join(a if a == b else "?" for a, b in zip(first, second))

    def transfer(self, op, operands):
        if isinstance(op, arith.Constant):
            return [f"{int(number_of(op.result)) % 256:08b}"]
        if isinstance(op, arith.AndI):
            return ["".join(spelled([x & y for x, y in column]) for column in columns(*operands))]
        if isinstance(op, arith.OrI):
            return ["".join(spelled([x | y for x, y in column]) for column in columns(*operands))]
        if isinstance(op, arith.AddI):
            fact, carries = "", {0}
            for column in reversed(columns(*operands)):
                sums = [x + y + carry for x, y in column for carry in carries]
                fact = spelled([total % 2 for total in sums]) + fact
                carries = {total // 2 for total in sums}
            return [fact]
