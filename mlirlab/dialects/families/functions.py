"""Functions and calls, which `func`, `util` and `tt` spell alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from mlirlab.diagnostics import CannotRun, Note, plural
from mlirlab.dialects.families.terminators import require_yields
from mlirlab.ir import PASSES_POISON, USES_RUN, AnyAttr, CallLike, Evaluator, Function, Op, Results
from mlirlab.ir.symbols import lookup
from mlirlab.runtime.poison import require_clean
from mlirlab.runtime.run import Run, RunState
from mlirlab.runtime.values import RuntimeValue


class FunctionDefinition(Function):
    syntax = "Visibility($sym_visibility) $sym_name~Signature($function_type, $arg_attrs, $res_attrs, $body)"

    def verify(self) -> None:
        for attributes, types in (
            (self.arg_attrs, self.function_type.inputs),
            (self.res_attrs, self.function_type.results),
        ):
            self.require(attributes is None or len(attributes) == len(types), "there must be one dictionary per type")
        if self.body.blocks:
            self.require_types(self.body.args, self.function_type.inputs, "the arguments of the body")
            require_yields(self.body, self.function_type.results)


class LinkedFunctions(RunState):
    """What a runtime gives the code that it launches, which only declares them. Each takes the run first."""

    by_name: Mapping[str, Callable[..., Sequence[RuntimeValue]]] = {}


def call_linked(function: Function, run: Run, arguments: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]:
    linked = run.state(LinkedFunctions).by_name.get(function.sym_name)
    if linked is None:
        raise CannotRun(f"@{function.sym_name} is only declared: it has no body to run")
    require_clean(arguments, "is used")
    return linked(run, *arguments)[: len(function.function_type.results)]


class Calling(CallLike):
    traits = USES_RUN | PASSES_POISON
    syntax = "$callee($arguments) attr-dict : functional-type"
    outputs: Results
    arg_attrs: AnyAttr | None = None
    res_attrs: AnyAttr | None = None

    def verify_symbols(self) -> None:
        found = lookup(self, self.callee)
        if isinstance(found, Function):
            signature, definition = found.function_type, Note(f"{self.callee} is defined here", found.location)
            if len(self.arguments) != len(signature.inputs):
                wanted = plural(len(signature.inputs), "argument")
                raise self.error(f"{self.callee} takes {wanted}, but this passes {len(self.arguments)}", definition)
            if self.dialect and self.dialect.cast and len(self.results) == len(signature.results):
                return  # the types may differ, and the inliner will cast between them
            self.require_types(self.arguments, signature.inputs, "the arguments", definition)
            self.require_types(self.results, signature.results, "the results", definition)

    def semantics(self) -> Evaluator:
        function = self.target
        if function.is_external:
            return partial(call_linked, function)

        def call(run: Run, arguments: tuple[RuntimeValue, ...]) -> Sequence[RuntimeValue]:
            return run.call(function, arguments)

        return call


def reachable_ops(function: Function) -> Iterator[Op]:
    """The ops in a function, and in every function that it may call."""
    pending, seen = [function], {function}
    while pending:
        for op in pending.pop().body.walk():
            yield op
            if isinstance(op, CallLike) and op.target not in seen:
                seen.add(op.target)
                pending.append(op.target)
