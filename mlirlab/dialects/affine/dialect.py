"""The affine dialect's name, and what most of its ops share: a map, applied to dimensions and symbols."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TypeVar

from mlirlab.diagnostics import MLIRError, plural
from mlirlab.ir import AffineExpr, AffineMap, AffineSet, Array, Dialect, KnownValues, Op, OpaqueOp, Value, index
from mlirlab.ir.affine import dim, symbol
from mlirlab.ir.values import defined_here
from mlirlab.syntax import Directive, OpState, Parser, Printer

affine = Dialect("affine", constant="arith.constant")
affine.not_modelled("dma_start dma_wait")
_KEEP_DIMENSIONS = ("affine.apply", "affine.delinearize_index", "affine.linearize_index")
_LONGEST_SEARCH = 64  # values; past that an index gets the benefit of the doubt, so that verifying stays linear
Applied = TypeVar("Applied", bound=AffineMap | AffineSet)


def _as_map(applied: AffineMap | AffineSet) -> AffineMap:
    return applied.constraints if isinstance(applied, AffineSet) else applied


def parse_application(parser: Parser, expected: type[Applied]) -> tuple[Applied, list[Value]]:
    """`#map(%i, %j)[%n]`"""
    start, applied = parser.at(parser.start), parser.attribute()
    if not isinstance(applied, expected):
        raise MLIRError(f"expected an affine_{'map' if expected is AffineMap else 'set'}, found {applied}", start)
    dims = parser.bracketed("(", parser.operand, ")")
    symbols = parser.bracketed("[", parser.operand, "]") if parser.token == "[" else []
    map = _as_map(applied)
    if (len(dims), len(symbols)) != (map.dim_count, map.symbol_count):
        wanted = f"{plural(map.dim_count, 'dimension')} in (...) and {plural(map.symbol_count, 'symbol')} in [...]"
        raise MLIRError(f"{applied} takes {wanted}, but found {len(dims)} and {len(symbols)}", start)
    parser.check_types(dims + symbols, [index] * map.input_count)
    return applied, dims + symbols


def application_text(printer: Printer, applied: AffineMap | AffineSet, inputs: Sequence[Value]) -> str:
    count = _as_map(applied).dim_count
    symbols = f"[{printer.values(inputs[count:])}]" if inputs[count:] else ""
    return f"{printer.attribute_text(applied)}({printer.values(inputs[:count])}){symbols}"


class AppliedMap(Directive):
    applies: type[AffineMap | AffineSet] = AffineMap

    def parse(self, parser: Parser, state: OpState) -> None:
        state.fields.update(zip(self.names, parse_application(parser, self.applies)))

    def print(self, printer: Printer, op: Op) -> None:
        applied_field, inputs_field = (op.schema.fields[name] for name in self.names)
        applied = applied_field.value_in(op)
        assert isinstance(applied, self.applies)
        printer.write(application_text(printer, applied, inputs_field.values_in(op)))


class AppliedSet(AppliedMap):
    applies = AffineSet


def require_inputs(op: Op, map: AffineMap, inputs: Sequence[Value]) -> None:
    op.require(len(inputs) == map.input_count, f"{map} takes {plural(map.input_count, 'value')}, found {len(inputs)}")


def require_affine_inputs(op: Op, map: AffineMap, inputs: Sequence[Value]) -> None:
    """What lets a compiler reason about a nest: it depends only on its own counters, and on what it cannot change."""
    require_inputs(op, map, inputs)
    for position, value in enumerate(inputs):
        is_dim = position < map.dim_count
        if _is_affine(value, is_dim):
            continue
        if _is_affine(value, True):
            hint = "pass it as a dimension, as in affine_map<(d) -> (d)>(%i)"
            raise op.error(f"{value} cannot be a symbol, since it changes with a loop", defined_here(value), hint=hint)
        raise op.error(
            f"{value} is neither the counter of an affine loop, nor fixed outside all loops",
            defined_here(value),
            hint="compute it with affine.apply, or use the ops of memref and scf, which take any index",
        )


def _is_affine(value: Value, is_dim: bool) -> bool:
    """Whether it is valid as a dimension, or else as a symbol."""
    pending = [(value, is_dim)]
    seen: set[tuple[Value, bool]] = set()
    while pending and len(seen) < _LONGEST_SEARCH:
        value, is_dim = pending.pop()
        owner, around = value.defining_op, value.block.parent if value.block else None
        if (value, is_dim) in seen or around is None or not around.name.startswith(("affine.", "scf.")):
            continue
        seen.add((value, is_dim))
        if owner is None:
            if not (is_dim and around.name.startswith("affine.")):
                return False
        elif not isinstance(owner, OpaqueOp) and not owner.name.endswith(".dim"):
            if owner.effects():
                return False
            pending += [(operand, is_dim and owner.name in _KEEP_DIMENSIONS) for operand in owner.operands]
    return True


def evaluator(map: AffineMap) -> Callable[[Sequence[Array]], tuple[Array, ...]]:
    """`map.evaluate`, made quick for the common map that only picks its inputs."""
    picked = [position for position in map.plain_dims if position is not None]
    if len(picked) < len(map.results):
        return map.evaluate
    if len(picked) > 1:
        return itemgetter(*picked)
    return lambda inputs: tuple([inputs[position] for position in picked])


def known_results(map: AffineMap, inputs: Sequence[Value], known: KnownValues) -> tuple[int, ...] | None:
    """What the map gives, if all its inputs are known."""
    numbers = [int(number) for number in (known(value) for value in inputs) if number is not None]
    if len(numbers) < len(inputs):
        return None
    try:
        return map.evaluate(numbers)
    except MLIRError:  # it divides by zero, which is for the run to report
        return None


def plain_bound(results: Sequence[AffineExpr], inputs: Sequence[Value], dim_count: int) -> Value | int | None:
    """The number or the input that a loop's bound is, if it is no more than that."""
    if len(results) != 1:
        return None
    if results[0].is_constant:
        return results[0].constant
    variables = [*map(dim, range(dim_count)), *map(symbol, range(len(inputs) - dim_count))]
    return dict(zip(variables, inputs)).get(results[0])
