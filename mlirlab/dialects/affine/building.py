"""Index arithmetic for passes. An index is an int where it is known and a value elsewhere, as in a `Mixed` field."""

from collections.abc import Callable, Sequence

from mlirlab.dialects.affine.accesses import Load, Store
from mlirlab.dialects.affine.control import For, Yield
from mlirlab.dialects.affine.indices import Apply, Evaluating, Max, Min
from mlirlab.ir import AffineExpr, AffineMap, Value, index
from mlirlab.ir.affine import Variable, as_expr, dim, symbol
from mlirlab.rewrite import Builder, constant_of

Index = Value | int
Formulas = AffineMap | AffineExpr | int | Sequence[AffineExpr | int]


def apply(build: Builder, formula: AffineMap | AffineExpr | int, operands: Sequence[Index] = ()) -> Index:
    """`apply(build, dim(0) * 4 + dim(1), [i, 2])`. The operands are the dimensions, then the symbols."""
    return _evaluate(build, Apply, min, formula, operands)


def minimum(build: Builder, formulas: Formulas, operands: Sequence[Index] = ()) -> Index:
    """`minimum(build, [4, dim(1) - dim(0)], [i, size])`"""
    return _evaluate(build, Min, min, formulas, operands)


def maximum(build: Builder, formulas: Formulas, operands: Sequence[Index] = ()) -> Index:
    return _evaluate(build, Max, max, formulas, operands)


def simplified(map: AffineMap, operands: Sequence[Index]) -> tuple[AffineMap, list[Value]]:
    """The same function without constant, repeated or unused operands."""
    used = {variable for result in map.results for variable in result.variables()}
    dim_exprs, dims = _renumbered("d", operands[: map.dim_count], used)
    symbol_exprs, symbols = _renumbered("s", operands[map.dim_count :], used)
    results = [result.substitute(dim_exprs, symbol_exprs) for result in map.results]
    shorter = AffineMap.of(len(dims), results, len(symbols))
    if shorter.input_count == map.input_count:
        return shorter, dims + symbols
    return simplified(shorter, dims + symbols)  # terms may cancel once two operands turn out to be one


def _renumbered(kind: str, operands: Sequence[Index], used: set[Variable]) -> tuple[list[AffineExpr], list[Value]]:
    """What stands for each dimension, or each symbol, and the values that are still needed."""
    variable = dim if kind == "d" else symbol
    replacements: list[AffineExpr] = []
    kept: list[Value] = []
    for position, operand in enumerate(operands):
        number = constant_of(operand) if Variable(kind, position) in used else 0
        if number is not None:
            replacements.append(as_expr(int(number)))
        elif isinstance(operand, Value):
            if operand not in kept:
                kept.append(operand)
            replacements.append(variable(kept.index(operand)))
    return replacements, kept


def _as_map(formulas: Formulas, operand_count: int) -> AffineMap:
    if isinstance(formulas, AffineMap):
        return formulas
    results = [as_expr(formula) for formula in (formulas if isinstance(formulas, Sequence) else [formulas])]
    symbols = max((v.position + 1 for result in results for v in result.variables() if v.kind == "s"), default=0)
    return AffineMap.of(operand_count - symbols, results, symbols)


def _evaluate(
    build: Builder,
    cls: type[Evaluating],
    pick: Callable[[list[int]], int],
    formulas: Formulas,
    operands: Sequence[Index],
) -> Index:
    map, inputs = simplified(_as_map(formulas, len(operands)), operands)
    constants: dict[AffineExpr, list[int]] = {}  # of results that differ only in their constant, one is enough
    for result in map.results:
        constants.setdefault(AffineExpr(result.terms), []).append(result.constant)
    results = [terms + pick(numbers) for terms, numbers in constants.items()]
    if len(results) == 1 and results[0].is_constant:
        return results[0].constant
    if results in ([dim(0)], [symbol(0)]):
        return inputs[0]
    return build(cls if len(results) > 1 else Apply, inputs, map=AffineMap.of(map.dim_count, results, map.symbol_count))


def load(build: Builder, buffer: Value, indices: Sequence[Index]) -> Value:
    map, inputs = simplified(AffineMap.identity(len(indices)), indices)
    return build(Load, buffer, inputs, map=map)


def store(build: Builder, value: Value, buffer: Value, indices: Sequence[Index]) -> None:
    map, inputs = simplified(AffineMap.identity(len(indices)), indices)
    build.op(Store, value, buffer, inputs, map=map)


def loop_nest(build: Builder, sizes: Sequence[Index], body: Callable[[Builder, list[Value]], object]) -> None:
    """An `affine.for` from 0 up to each size, the first outermost. `body(build, indices)` fills the innermost."""

    def nest(build: Builder, indices: list[Value]) -> None:
        if len(indices) == len(sizes):
            body(build, indices)
            return
        upper, inputs = simplified(AffineMap.of(0, [symbol(0)], 1), [sizes[len(indices)]])
        region = build.region([index], lambda inside, position: nest(inside, [*indices, position]), Yield)
        build.op(For, (), inputs, lower_map=AffineMap.of(0, [0]), upper_map=upper, step=1, body=region)

    nest(build, [])
