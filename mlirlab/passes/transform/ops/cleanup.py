"""Steps that tidy all that their target holds."""

from mlirlab.ir import NO_TERMINATOR, Flag, Int, LoopLike, Op, OpaqueOp, Region
from mlirlab.passes import canonicalize
from mlirlab.passes.common.greedy import apply_and_fold
from mlirlab.passes.cse import cse
from mlirlab.passes.loop_invariant_code_motion import hoist_from
from mlirlab.passes.transform.base import Made, OnEach, PatternSetOp, expect
from mlirlab.passes.transform.dialect import transform
from mlirlab.passes.transform.examples import MATMUL, TILE, scheduling
from mlirlab.passes.transform.state import State, unknown_step
from mlirlab.rewrite import Pattern, erase_dead_ops


def _after_tiling(step: str) -> str:
    return scheduling(MATMUL, f"{TILE}\n{step}", mm="linalg.matmul", f="func.func")


class _Cleanup(OnEach):
    syntax = "to $target attr-dict : type($target)"
    consumes_target = False


@transform.op("apply_patterns", NO_TERMINATOR)
class ApplyPatterns(_Cleanup):
    """Applies the sets of patterns in its body to the ops inside the target, and folds, until nothing changes."""

    syntax = "to $target $body attr-dict : type($target)"
    example = _after_tiling("transform.apply_patterns to %f { transform.apply_patterns.canonicalization } : !op")
    apply_cse: Flag = False
    max_iterations: Int = -1
    max_num_rewrites: Int = -1
    body: Region

    def verify(self) -> None:
        for op in self.body.walk():
            op.require(isinstance(op, PatternSetOp | OpaqueOp), "only sets of patterns may stand in apply_patterns")

    def apply_to(self, op: Op, state: State) -> Made:
        self.require_apart(op)
        patterns: list[Pattern] = []
        for patterns_op in self.body.walk():
            if not isinstance(patterns_op, PatternSetOp):
                raise unknown_step(patterns_op)
            patterns += patterns_op.patterns()
        if max(self.max_iterations, self.max_num_rewrites) >= 0:
            state.journal.remark(self, "its limit is not observed: the patterns are applied until none matches")
        apply_and_fold(op, patterns, state.journal)
        while self.apply_cse:
            cse(op, state.journal)
            if not apply_and_fold(op, patterns, state.journal):
                break
        return ()


@transform.op("apply_patterns.canonicalization")
class Canonicalization(PatternSetOp):
    """The patterns of the pass `canonicalize`."""

    example = ApplyPatterns.example
    members = canonicalize.PATTERNS


@transform.op("apply_cse")
class ApplyCse(_Cleanup):
    """Inside the target, replaces each op that repeats an earlier one."""

    example = _after_tiling("transform.apply_cse to %f : !op")

    def apply_to(self, op: Op, state: State) -> Made:
        self.require_apart(op)
        cse(op, state.journal)
        return ()


@transform.op("apply_dce")
class ApplyDce(_Cleanup):
    """Inside the target, erases the ops that have no users and no effects."""

    example = _after_tiling("transform.apply_dce to %f : !op")

    def apply_to(self, op: Op, state: State) -> Made:
        self.require_apart(op)
        erase_dead_ops(op)
        return ()


@transform.op("apply_licm")
class ApplyLicm(_Cleanup):
    """Moves what is the same in every iteration of the target loop out of it."""

    example = _after_tiling("transform.apply_licm to %j : !op")

    def apply_to(self, op: Op, state: State) -> Made:
        hoist_from(expect(op, LoopLike, "a loop"), state.journal)
        return ()
