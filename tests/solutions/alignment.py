from mlirlab.extend import ForwardAnalysis, arith, number_of


class Alignment(ForwardAnalysis):
    def unknown(self, value):
        return 0

    def join(self, first, second):
        return min(first, second)

    def transfer(self, op, operands):
        if isinstance(op, arith.Constant):
            return [max(k for k in range(9) if int(number_of(op.result)) % 2**k == 0)]
        if isinstance(op, arith.AddI):
            return [min(operands)]
        if isinstance(op, arith.MulI):
            return [min(sum(operands), 8)]
        if isinstance(op, arith.AndI):
            return [max(operands)]
