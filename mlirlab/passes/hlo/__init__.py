"""From what frameworks export down to linalg, in two conversions.

The patterns, a file for each kind of op: from_chlo, forwarding, elementwise, movement, contractions, reductions,
indexing, linear_algebra and control. leftovers.py says why the other ops stay. What the patterns build with:

    lowering.py                      the decorators that make a function a pattern
    emitter.py, scalars.py           formulas on one element, which become arith, math and complex ops
    terms.py, special_functions.py   formulas on whole tensors, which become StableHLO ops
    operators.py                     Python's operators for both kinds of formula
"""

from collections.abc import Iterable

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import chlo, func, sdy
from mlirlab.dialects import stablehlo as hlo
from mlirlab.dialects.stablehlo.dialect import mhlo
from mlirlab.ir import Op
from mlirlab.passes.hlo import (
    contractions,
    control,
    elementwise,
    forwarding,
    from_chlo,
    indexing,
    leftovers,
    linear_algebra,
    movement,
    reductions,
)
from mlirlab.passes.registry import compiler_pass
from mlirlab.rewrite import ConversionTarget, Journal, Pattern, apply_conversion, apply_patterns, patterns_in
from mlirlab.rewrite.dead_code import erase_dead_ops

_LOWERINGS = patterns_in(elementwise, movement, contractions, reductions, indexing, linear_algebra, control, leftovers)


@compiler_pass("chlo-legalize-to-stablehlo")
def chlo_legalize_to_stablehlo(root: Op, journal: Journal, full: bool = False) -> None:
    """Makes broadcasts explicit, and spells special functions such as lgamma and erf as arithmetic.

    An op that must stay gets a remark, or with `full` is an error.
    """
    erase_dead_ops(root)
    target = ConversionTarget(illegal=[chlo])
    apply_conversion(root, target, [forwarding.name_custom_call, *patterns_in(from_chlo)], journal, required=full)
    erase_dead_ops(root)


@compiler_pass("stablehlo-legalize-to-linalg")
def stablehlo_legalize_to_linalg(root: Op, journal: Journal, full: bool = False) -> None:
    """Turns each StableHLO or MHLO op into linalg and tensor ops, and its control flow into scf. Signatures stay.

    An op that must stay gets a remark, or with `full` is an error.
    """
    legalize_to_linalg(root, journal, full=full)


def legalize_to_linalg(root: Op, journal: Journal, patterns: Iterable[Pattern] = (), *, full: bool = False) -> None:
    """`stablehlo-legalize-to-linalg`, with more patterns, which go before our lowerings and may build StableHLO.

    The op classes that they are for become illegal too, so that one which is left is reported.
    """
    own = list(patterns)
    for given in own:
        if not isinstance(given, Pattern):
            raise MLIRError(f"expected a pattern, found {given!r}", hint="put @conversion_pattern above the function")
    own_classes = [cls for pattern in own for cls in pattern.roots if cls is not Op]
    target = ConversionTarget(
        illegal=[hlo, mhlo, chlo, sdy.Annotation, *own_classes],
        legal_if={hlo.Return: lambda op: not isinstance(op.parent, func.Func)},  # the others go with their parents
    )
    # Tuples are taken apart beforehand, so that they die rather than being reported.
    apply_patterns(root, [forwarding.drop_annotation, forwarding.forward_tuple_member], journal)
    apply_conversion(root, target, [*own, *patterns_in(forwarding), *_LOWERINGS], journal, required=full)
    erase_dead_ops(root)
