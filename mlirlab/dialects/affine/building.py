"""Index arithmetic for passes. An index is an int where it is known and a value elsewhere, as in a `Mixed` field."""

from collections.abc import Callable, Sequence
from typing import Any

from mlirlab.dialects.affine.accesses import Load, Store
from mlirlab.dialects.affine.control import For, Yield
from mlirlab.dialects.affine.indices import Apply, Max, Min
from mlirlab.ir import AffineExpr, AffineMap, Value, index
from mlirlab.ir.affine import as_expr, dim, symbol
from mlirlab.rewrite import Builder, constant_of

Index = Value | int
Formulas = AffineMap | AffineExpr | int | Sequence[AffineExpr | int]


def apply(build: Builder, formula: AffineMap | AffineExpr | int, operands: Sequence[Index] = ()) -> Any:
    """`apply(build, dim(0) * 4 + dim(1), [i, 2])`. The operands are the dimensions, then the symbols."""
    return _evaluate(build, Apply, min, formula, operands)


def minimum(build: Builder, formulas: Formulas, operands: Sequence[Index] = ()) -> Any:
    """`minimum(build, [4, dim(1) - dim(0)], [i, size])`"""
    return _evaluate(build, Min, min, formulas, operands)


def maximum(build: Builder, formulas: Formulas, operands: Sequence[Index] = ()) -> Any:
    return _evaluate(build, Max, max, formulas, operands)


def simplified(map: AffineMap, operands: Sequence[Index]) -> tuple[AffineMap, list[Value]]:
    """The same function without constant, repeated or unused operands."""
    known = [item if (number := constant_of(item)) is None else int(number) for item in operands]
    used = {v.position + (v.kind == "s") * map.dim_count for result in map.results for v in result.variables()}
    inputs: list[Any] = [item if position in used else 0 for position, item in enumerate(known)]
    groups = inputs[: map.dim_count], inputs[map.dim_count :]
    dims, symbols = ([*dict.fromkeys(item for item in group if isinstance(item, Value))] for group in groups)
    renamed = [
        [make(values.index(item)) if isinstance(item, Value) else item for item in group]
        for make, values, group in zip((dim, symbol), (dims, symbols), groups)
    ]
    shorter = AffineMap.of(len(dims), (result.substitute(*renamed) for result in map.results), len(symbols))
    # Terms may cancel once two operands turn out to be one, which leaves more to drop.
    return (shorter, dims + symbols) if shorter.input_count == map.input_count else simplified(shorter, dims + symbols)


def _as_map(formulas: Formulas, operand_count: int) -> AffineMap:
    if isinstance(formulas, AffineMap):
        return formulas
    results = [as_expr(formula) for formula in (formulas if isinstance(formulas, Sequence) else [formulas])]
    symbols = max((v.position + 1 for result in results for v in result.variables() if v.kind == "s"), default=0)
    return AffineMap.of(operand_count - symbols, results, symbols)


def _evaluate(build: Builder, cls: Any, pick: Callable[..., Any], formulas: Formulas, operands: Sequence[Index]) -> Any:
    map, inputs = simplified(_as_map(formulas, len(operands)), operands)
    constants: dict[Any, list[int]] = {}  # of results that differ only in their constant, one is enough
    for result in map.results:
        constants.setdefault(result.terms, []).append(result.constant)
    results = [AffineExpr(terms, pick(numbers)) for terms, numbers in constants.items()]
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
