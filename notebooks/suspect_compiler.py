"""The compiler of tutorial 12. Some of these patterns are wrong on purpose: hunt for them before you read on."""

from mlirlab.extend import arith, number_of, pattern, stablehlo

PIPELINE = "canonicalize,simplify-roots,multiply-by-inverse,absorb-transpose,fold-negation,to-linalg"


def is_matmul(dot):
    """Whether it is a plain product of two matrices."""
    return dot.lhs.type.rank == dot.rhs.type.rank == 2 and not dot.dot_dimension_numbers.rhs_batching_dimensions


@pattern
def simplify_roots(root: stablehlo.Sqrt, build):
    """A square root undoes a square."""
    square = root.operand.owner
    if isinstance(square, stablehlo.Mul) and square.lhs is square.rhs:
        return square.lhs


@pattern
def multiply_by_inverse(division: stablehlo.Div, build):
    """x / c -> x * (1 / c)"""
    if divisor := number_of(division.rhs):
        return build(stablehlo.Mul, division.lhs, arith.constant(build, 1 / divisor, division.rhs.type))


@pattern
def absorb_transpose(dot: stablehlo.DotGeneral, build):
    """x @ transpose(w) -> a product that reads w the other way round"""
    transpose = dot.rhs.owner
    if isinstance(transpose, stablehlo.Transpose) and is_matmul(dot):
        dot.update(rhs=transpose.operand)
        return dot


@pattern
def fold_negation(addition: stablehlo.Add, build):
    """x + (-y) -> x - y"""
    negation = addition.rhs.owner
    if isinstance(negation, stablehlo.Neg):
        return build(stablehlo.Subtract, addition.lhs, negation.operand)
