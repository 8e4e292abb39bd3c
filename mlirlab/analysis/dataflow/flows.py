"""Where values go without being computed on. Both directions of analysis follow these."""

from collections.abc import Sequence

from mlirlab.diagnostics import MLIRError
from mlirlab.ir import CallLike, Function, Op, Value
from mlirlab.ir.symbols import is_private, names_mentioned_by


class Calls:
    """Which function each call inside `root` runs, where its body can be seen."""

    def __init__(self, root: Op) -> None:
        self._root = root
        functions = [op for op in root.walk() if isinstance(op, Function) and not op.is_external]
        self.callers: dict[Function, list[CallLike]] = {function: [] for function in functions}
        self.targets: dict[Op, Function] = {}
        self._named_otherwise: set[str] = set()
        for op in root.walk():
            if isinstance(op, CallLike) and (target := _target(op)) and target in self.callers:
                self.callers[target].append(op)
                self.targets[op] = target
            else:
                self._named_otherwise.update(names_mentioned_by(op))

    def is_entry(self, function: Function) -> bool:
        """Whether it may have callers that cannot be seen. One that nobody calls is examined as if it had."""
        is_visible = function is self._root or not is_private(function) or function.sym_name in self._named_otherwise
        return is_visible or not self.callers[function]


def _target(call: CallLike) -> Function | None:
    try:
        return call.target
    except MLIRError:  # a lone function from a pass log may call one that is not there
        return None


def are_paired(passed: Sequence[Value], received: Sequence[Value]) -> bool:
    """Whether each value arrives as it is. In some dialects a call may cast its arguments."""
    return [value.type for value in passed] == [value.type for value in received]
