"""Affine ops: constants and other affine ops move into their maps."""

from typing import Any

from mlirlab.dialects import arith
from mlirlab.ir import AffineExpr, AffineMap, Op, Value
from mlirlab.ir.affine import as_expr, dim, symbol
from mlirlab.rewrite import Builder, constant_of, pattern

_EXTREMES = {"affine.min": min, "affine.max": max}
_LONGEST_COMPOSED = 120  # characters: composing nested divisions can double an expression at each step


def _composed(op: Any, through_applies: bool) -> tuple[AffineMap, list[Value]]:
    """The op's map over the fewest operands. What the op takes as a symbol stays one."""
    found: dict[Value, int] = {}
    is_dim: dict[Value, bool] = {}

    def expression(value: Value, as_dim: bool, depth: int) -> AffineExpr:
        if (number := constant_of(value)) is not None:
            return as_expr(number)
        if depth and getattr(value.owner, "name", None) == "affine.apply":
            return results_of(value.owner, as_dim, depth - 1)[0]
        is_dim[value] = is_dim.get(value, True) and as_dim
        return symbol(found.setdefault(value, len(found)))  # for now all are symbols, which multiply freely

    def results_of(op: Any, as_dim: bool, depth: int) -> list[AffineExpr]:
        count = op.map.dim_count
        inputs = [expression(value, as_dim and k < count, depth) for k, value in enumerate(op.operands)]
        return [result.substitute(inputs[:count], inputs[count:]) for result in op.map.results]

    results = results_of(op, True, int(through_applies))
    used = {variable.position for result in results for variable in result.variables()}
    dims, symbols = ([v for v in found if found[v] in used and is_dim[v] == wanted] for wanted in (True, False))
    renamed = [dim(dims.index(v)) if v in dims else symbol(symbols.index(v)) if v in symbols else 0 for v in found]
    return AffineMap.of(len(dims), (r.substitute((), renamed) for r in results), len(symbols)), dims + symbols


def _undominated(results: tuple[AffineExpr, ...], extreme: Any) -> tuple[AffineExpr, ...]:
    """Of results that differ by a constant, only one can be the extreme."""
    best: dict[Any, int] = {}
    for result in results:
        best[result.terms] = extreme(best.get(result.terms, result.constant), result.constant)
    return tuple(AffineExpr(terms, constant) for terms, constant in best.items())


@pattern
def simplify_affine_map(op: Op, build: Builder) -> Value | None:
    """Constants, repeated operands and `affine.apply` operands are folded into the map."""
    if op.name != "affine.apply" and op.name not in _EXTREMES:
        return None
    map, operands = _composed(op, through_applies=True)
    if len(str(map)) > _LONGEST_COMPOSED:
        map, operands = _composed(op, through_applies=False)
    if op.name in _EXTREMES:
        map = AffineMap(map.dim_count, map.symbol_count, _undominated(map.results, _EXTREMES[op.name]))
    if len(map.results) == 1 and map.results[0].is_constant:
        return arith.constant(build, map.results[0].constant)
    if map.results in ((dim(0),), (symbol(0),)):
        return operands[0]
    name = "affine.apply" if len(map.results) == 1 else op.name
    return (
        None if (name, map, operands) == (op.name, op.fields()["map"], op.operands) else build(name, operands, map=map)
    )
