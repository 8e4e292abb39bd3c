"""The base of the programs that watch each op run: the recorder, and the access map's tracer."""

from mlirlab.ir import Evaluator, Op
from mlirlab.runtime.evaluators import hands_back_operands
from mlirlab.runtime.poison import tracking
from mlirlab.runtime.run import Program, Run


class Stop(BaseException):
    """Ends a run early. It is not an Exception, which the runtime would blame on an op."""


class Watcher(Program):
    """It sees poisoned operands and results as they are, and sees the op that fails on one."""

    def __init__(self, fast_paths: bool) -> None:
        super().__init__(self._instrumented, fast_paths)
        self.run = Run(self)
        """The one that is under way."""
        self._has_poison = False

    def watched(self, op: Op, evaluator: Evaluator) -> Evaluator:
        """What to call in place of the op's evaluator."""
        raise NotImplementedError

    def new_run(self) -> Run:
        self.run = Run(self)
        return self.run

    def track_poison(self) -> None:
        """A plain program tracks it around the instrument, which then sees only the numbers that stand in for it."""
        self._has_poison = True

    def _instrumented(self, op: Op, evaluator: Evaluator) -> Evaluator:
        tracked = evaluator if hands_back_operands(op) else tracking(op, evaluator)
        if tracked is evaluator:  # as for calls and loops; a wrapper would cost C stack at each level of a recursion
            return self.watched(op, evaluator)
        return self.watched(op, lambda *arguments: (tracked if self._has_poison else evaluator)(*arguments))
