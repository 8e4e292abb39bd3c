from mlirlab.extend import ForwardAnalysis, arith, number_of


class Parity(ForwardAnalysis):
    def unknown(self, value):
        return "either"

    def join(self, first, second):
        return first if first == second else "either"

    def transfer(self, op, operands):
        if isinstance(op, arith.Constant):
            return ["odd" if number_of(op.result) % 2 else "even"]
        if isinstance(op, arith.SubI) and "either" not in operands:
            return ["even" if operands[0] == operands[1] else "odd"]
        if isinstance(op, arith.MulI):
            return ["even" if "even" in operands else self.join(*operands)]
        if isinstance(op, arith.OrI):
            return ["odd" if "odd" in operands else self.join(*operands)]
