"""Affine ops: constants and other affine ops move into their maps."""

from collections.abc import Callable

from mlirlab.dialects import affine, arith
from mlirlab.dialects.affine.indices import Evaluating
from mlirlab.ir import AffineExpr, AffineMap, Value
from mlirlab.ir.affine import Atom, as_expr, dim, symbol
from mlirlab.rewrite import Builder, integer_of, pattern

_LONGEST_COMPOSED = 120  # characters: composing nested divisions can double an expression at each step


def _composed(op: Evaluating, through_applies: bool) -> tuple[AffineMap, list[Value]]:
    """The op's map over the fewest operands. What the op takes as a symbol stays one."""
    numbers: dict[Value, int] = {}  # for now each value is a symbol, as symbols multiply freely
    is_dim: dict[Value, bool] = {}

    def expression(value: Value, as_dim: bool, look_through: bool) -> AffineExpr:
        if (number := integer_of(value)) is not None:
            return as_expr(number)
        if look_through and isinstance(value.owner, affine.Apply):
            return results_of(value.owner, as_dim, look_through=False)[0]
        is_dim[value] = is_dim.get(value, True) and as_dim
        return symbol(numbers.setdefault(value, len(numbers)))

    def results_of(op: Evaluating, as_dim: bool, look_through: bool) -> list[AffineExpr]:
        count = op.map.dim_count
        inputs = [expression(value, as_dim and k < count, look_through) for k, value in enumerate(op.operands)]
        return [result.substitute(inputs[:count], inputs[count:]) for result in op.map.results]

    results = results_of(op, True, through_applies)
    used_numbers = {variable.position for result in results for variable in result.variables()}
    used = [value for value, number in numbers.items() if number in used_numbers]
    dims = [value for value in used if is_dim[value]]
    symbols = [value for value in used if not is_dim[value]]
    variables = {value: dim(k) for k, value in enumerate(dims)} | {value: symbol(k) for k, value in enumerate(symbols)}
    renamed = [variables.get(value, 0) for value in numbers]
    return AffineMap.of(len(dims), (result.substitute((), renamed) for result in results), len(symbols)), dims + symbols


def _undominated(results: tuple[AffineExpr, ...], extreme: Callable[[int, int], int]) -> tuple[AffineExpr, ...]:
    """Of results that differ by a constant, only one can be the extreme."""
    best: dict[tuple[tuple[Atom, int], ...], int] = {}
    for result in results:
        best[result.terms] = extreme(best.get(result.terms, result.constant), result.constant)
    return tuple(AffineExpr(terms, constant) for terms, constant in best.items())


@pattern
def simplify_affine_map(op: affine.Apply | affine.Min | affine.Max, build: Builder) -> Value | None:
    """Constants, repeated operands and `affine.apply` operands are folded into the map."""
    map, operands = _composed(op, through_applies=True)
    if len(str(map)) > _LONGEST_COMPOSED:
        map, operands = _composed(op, through_applies=False)
    if not isinstance(op, affine.Apply):
        extreme = min if isinstance(op, affine.Min) else max
        map = AffineMap(map.dim_count, map.symbol_count, _undominated(map.results, extreme))
    if len(map.results) == 1 and map.results[0].is_constant:
        return arith.constant(build, map.results[0].constant)
    if map.results in ((dim(0),), (symbol(0),)):
        return operands[0]
    cls = affine.Apply if len(map.results) == 1 else type(op)
    if (cls, map, operands) == (type(op), op.map, op.operands):
        return None
    return build(cls, operands, map=map)
