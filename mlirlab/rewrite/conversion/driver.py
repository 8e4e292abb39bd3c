"""Goes through the ops from the top, and has a pattern replace each that is not legal. Nothing is rolled back."""

from collections.abc import Iterable

from mlirlab.diagnostics import MLIRError, Note, plural
from mlirlab.ir import Op, Value, rewriter
from mlirlab.ir.types import UNKNOWN
from mlirlab.rewrite.conversion.builder import ConversionBuilder, passes_values_on
from mlirlab.rewrite.conversion.casts import Casts
from mlirlab.rewrite.conversion.target import ConversionTarget
from mlirlab.rewrite.conversion.types import TypeConverter
from mlirlab.rewrite.driver import RewriteBudget
from mlirlab.rewrite.journal import Journal
from mlirlab.rewrite.patterns import Decline, Pattern, PatternSet

_DID_NOT_MATCH = "it returned None"
_NOT_ENOUGH = "it changed the op, but that did not make it legal"
_UNTYPED = "an operand comes from an unknown op, so its type is unknown"


def apply_conversion(
    root: Op,
    target: ConversionTarget,
    patterns: Iterable[Pattern],
    journal: Journal | None = None,
    *,
    types: TypeConverter | None = None,
    required: bool = True,
) -> None:
    """Convert the ops inside `root`. One that the target does not mention is converted if it can be.

    An illegal op that is left is an error which says why each pattern declined; unless `required`, it is a remark.
    """
    conversion = _Conversion(root, target, PatternSet(patterns), journal or Journal(), Casts(types or TypeConverter()))
    with rewriter.listening(root, conversion):
        conversion.run()
    left = conversion.illegal_ops()
    if left and required:
        raise conversion.failure(left)
    for op in left:
        conversion.journal.remark(op, conversion.excuse(op))
    conversion.casts.settle()


class _Conversion(rewriter.Listener):
    def __init__(
        self, root: Op, target: ConversionTarget, patterns: PatternSet, journal: Journal, casts: Casts
    ) -> None:
        self.root, self.target, self.journal, self.casts = root, target, journal, casts
        self.patterns = patterns
        self.budget = RewriteBudget(root)
        self.declined: dict[Op, dict[Pattern, str]] = {}
        self.new_ops: list[Op] = []

    def inserted(self, op: Op) -> None:
        self.new_ops += op.walk()

    def run(self) -> None:
        """What a pattern builds need not be legal yet, and is taken next."""
        pending = self._inside()[::-1]
        while pending:
            op = pending.pop()
            if op not in self.casts.ops and self.root in op.ancestors() and not self.target.is_legal(op):
                self._legalize(op)
                pending += reversed(dict.fromkeys(self.new_ops))
                self.new_ops.clear()

    def _legalize(self, op: Op) -> None:
        if _has_untyped_operand(op):
            return
        reasons = self.declined.setdefault(op, {})
        for pattern in self.patterns.shown(op):
            if pattern in reasons:
                continue
            try:
                outcome = pattern.attempt(op, ConversionBuilder(op, self.casts))
            except Decline as decline:
                reasons[pattern] = str(decline)
                continue
            except MLIRError as error:
                error.hint = error.hint or self._hint_on_old_type(op, error)
                raise
            if outcome is None:
                reasons[pattern] = _DID_NOT_MATCH
                continue
            self.journal.match(op, pattern.name, pattern.doc)
            self.budget.spend(op, pattern)
            if not isinstance(outcome, Op):
                self._replace(op, list(outcome))
                return
            if self.target.is_legal(op) is not False:
                return
            reasons[pattern] = _NOT_ENOUGH

    def _hint_on_old_type(self, op: Op, error: MLIRError) -> str | None:
        """For a pattern that has handed an operand on as it was."""
        for operand in op.operands:
            new_type = self.casts.types.convert(operand.type)
            if new_type != operand.type and str(operand.type) in error.message:
                return f"{operand} still has its old type; build.converted(operand) gives it as {new_type}"
        return None

    def _replace(self, op: Op, values: list[Value]) -> None:
        for position, (result, value) in enumerate(zip(op.results, values)):
            if value.type != result.type and value.name is None and len(values) == 1:
                value.name = result.name  # or the name would die with the cast
            values[position] = self.casts.stand_in(value, result.type)
        rewriter.replace(op, values)

    def _inside(self) -> list[Op]:
        return [op for region in self.root.regions for op in region.walk()]

    def illegal_ops(self) -> list[Op]:
        return [op for op in self._inside() if op not in self.casts.ops and self.target.is_legal(op) is False]

    def excuse(self, op: Op) -> str:
        """The reasons that patterns gave in their own words."""
        if _has_untyped_operand(op):
            return _UNTYPED
        given = [reason for reason in self.declined.get(op, {}).values() if reason != _DID_NOT_MATCH]
        return "; ".join(dict.fromkeys(given)) or "no pattern converts it"

    def failure(self, left: list[Op]) -> MLIRError:
        op, *others = left
        notes = [Note(f"{pattern.name} declined: {why}") for pattern, why in self.declined.get(op, {}).items()]
        if _has_untyped_operand(op):
            notes.append(Note(_UNTYPED))
        hint = None if notes else self._missing_pattern(op)
        if others:
            names = ", ".join(dict.fromkeys(other.name for other in others))
            notes.append(Note(f"{plural(len(others), 'other illegal op')} left too: {names}"))
        return op.error("it is illegal, and no pattern converted it", *notes, hint=hint)

    def _missing_pattern(self, op: Op) -> str:
        if passes_values_on(op) and not self.casts.types.is_legal(op):
            return "it still has an old type; if that is all, add convert_signatures to the patterns"
        return f"none of the patterns is for {type(op).__name__}; write one, and add it to the list"


def _has_untyped_operand(op: Op) -> bool:
    return any(operand.type is UNKNOWN for operand in op.operands)
