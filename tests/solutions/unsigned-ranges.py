from mlirlab.extend import ForwardAnalysis, arith, number_of


class UnsignedRanges(ForwardAnalysis):
    def unknown(self, value):
        return (0, 255)

    def join(self, first, second):
        return (min(first[0], second[0]), max(first[1], second[1]))

    def transfer(self, op, operands):
        if isinstance(op, arith.Constant):
            number = int(number_of(op.result)) % 256
            return [(number, number)]
        if isinstance(op, arith.AddI | arith.SubI | arith.MinUI):
            (a_low, a_high), (b_low, b_high) = operands
            if isinstance(op, arith.AddI):
                low, high = a_low + b_low, a_high + b_high
            elif isinstance(op, arith.SubI):
                low, high = a_low - b_high, a_high - b_low
            else:
                low, high = min(a_low, b_low), min(a_high, b_high)
            if low >= 0 and high <= 255:
                return [(low, high)]
