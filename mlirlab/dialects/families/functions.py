"""Functions and calls, which `func`, `util` and `tt` spell alike."""

from collections.abc import Iterator, Sequence
from typing import Any

from mlirlab.diagnostics import Note, plural
from mlirlab.dialects.families.terminators import require_yields
from mlirlab.ir import PASSES_POISON, USES_RUN, AnyAttr, Function, FunctionType, Kernel, Op, Operands, Results, Symbol


class FunctionDefinition(Function):
    syntax = "Visibility($sym_visibility) $sym_name~Signature($function_type, $arg_attrs, $res_attrs, $body)"

    def verify(self) -> None:
        self.require(isinstance(self.function_type, FunctionType), "its type must be a function type")
        for attributes, types in (
            (self.arg_attrs, self.function_type.inputs),
            (self.res_attrs, self.function_type.results),
        ):
            self.require(attributes is None or len(attributes) == len(types), "there must be one dictionary per type")
        if self.body.blocks:
            self.require_types(self.body.args, self.function_type.inputs, "the arguments of the body")
            require_yields(self.body, self.function_type.results)

    def run_as_batch(self, run: Any, arguments: Sequence[Any]) -> bool:
        if not run.buffers:  # only Triton's kernels take pointers; until 2023 they were `func.func`
            return False
        from mlirlab.dialects.tt.batch import run_in_batches

        return run_in_batches(self, run, arguments)


class Calling(Op):
    traits = USES_RUN | PASSES_POISON
    syntax = "$callee($arguments) attr-dict : functional-type"
    callee: Symbol
    arguments: Operands
    outputs: Results
    arg_attrs: AnyAttr = None
    res_attrs: AnyAttr = None

    @property
    def target(self) -> Function:
        function = self.lookup(self.callee)
        self.require(isinstance(function, Function), f"{self.callee} is not a function that can be called")
        return function

    def verify_symbols(self) -> None:
        found = self.lookup(self.callee)
        if isinstance(found, Function):
            signature, definition = found.function_type, Note(f"{self.callee} is defined here", found.location)
            if len(self.arguments) != len(signature.inputs):
                wanted = plural(len(signature.inputs), "argument")
                raise self.error(f"{self.callee} takes {wanted}, but this passes {len(self.arguments)}", definition)
            self.require_types(self.arguments, signature.inputs, "the arguments", definition)
            self.require_types(self.results, signature.results, "the results", definition)

    def semantics(self) -> Kernel:
        function = self.target
        self.require(not function.is_external, f"{self.callee} is only declared: it has no body to run")

        def call(run: Any, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
            return run.call(function, arguments)

        return call


def reachable_ops(function: Function) -> Iterator[Op]:
    """The ops in a function, and in every function that it may call."""
    pending, seen = [function], {function}
    while pending:
        for op in pending.pop().body.walk():
            yield op
            if isinstance(op, Calling) and op.target not in seen:
                seen.add(op.target)
                pending.append(op.target)
