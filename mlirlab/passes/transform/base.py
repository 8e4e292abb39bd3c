"""The base classes of steps and of pattern sets, and the sequence that a schedule starts in."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar

from mlirlab.diagnostics import Note, plural
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.ir import (
    ISOLATED,
    Dictionaries,
    Dictionary,
    FunctionTypeAttr,
    IndexType,
    IntegerAttr,
    Op,
    Operand,
    Region,
    Str,
    SymbolName,
    Value,
)
from mlirlab.ir.fields import MIXED, Role
from mlirlab.ir.kinds import InstanceKind
from mlirlab.ir.operation import SomeOp
from mlirlab.passes.transform.dialect import Item, OpHandle, Payload, TransformType, transform
from mlirlab.passes.transform.examples import MATMUL, scheduling
from mlirlab.passes.transform.state import Silenceable, State, Step
from mlirlab.rewrite import Decline, Pattern, integer_of
from mlirlab.syntax import Directive, OpState, Parser, Printer

MAIN = "__transform_main"

Made = Sequence[Item | list[Op] | list[Item] | None]
"""What a step made of one target, for each of its results: one thing, a list of them, or nothing."""

Entries = Annotated[Dictionary, InstanceKind(Dictionary, "a dictionary", "{")]

Sizes = Annotated[tuple[int | Value[TransformType], ...], Role("operands", MIXED)]
"""Numbers, parameters, and handles to ops that compute an index, as in `[4, %size]`. `sizes_for` reads them."""


class OnEach(Step):
    """A step that does the same to each op of its `target`. One that declines does not keep it from the others."""

    syntax = "$target attr-dict : functional-type"
    consumes_target: ClassVar[bool] = True
    target: Operand[OpHandle]

    @abstractmethod
    def apply_to(self, op: Op, state: State) -> Made:
        """Raise `Decline`, before anything is changed, to say why the step cannot apply to this op."""

    def consumed(self) -> Sequence[Value]:
        return [self.target] if self.consumes_target else []

    def apply(self, state: State) -> Sequence[Payload]:
        results: list[list[Item]] = [[] for _ in self.results]
        failures: list[Silenceable] = []
        targets = state.ops(self.target)
        if not targets:
            state.journal.remark(self, f"it did nothing, because {self.target} points to no op")
        for op in targets:
            try:
                if not state.holds(op):
                    raise Decline("the op was destroyed when the step was applied to an earlier target")
                made = self.apply_to(op, state)
            except Decline as reason:
                failures.append(self.failure(str(reason), op))
                continue
            self.require(len(made) == len(results), f"expected {plural(len(made), 'result')}, found {len(results)}")
            for result, part in zip(results, made):
                if part is not None:
                    result += part if isinstance(part, list) else [part]
        if failures:
            failures[0].results = results
            raise failures[0]
        return results

    def sizes_for(self, op: Op, sizes: Sequence[int | Value], state: State) -> list[int | Value]:
        """Numbers and index values of the payload. A handle has one item for all targets, or one for each."""
        return [self._size_for(op, size, state) if isinstance(size, Value) else size for size in sizes]

    def numbers_for(self, op: Op, sizes: Sequence[int | Value], state: State) -> list[int]:
        """For sizes that must be known before the program runs."""
        numbers = [integer_of(size) for size in self.sizes_for(op, sizes, state)]
        if None in numbers:
            raise Decline("its sizes must be numbers, parameters or handles to constants")
        return [number for number in numbers if number is not None]

    def _size_for(self, op: Op, handle: Value, state: State) -> int | Value:
        items = state.payload(handle)
        if len(items) == 1:
            return size_from(items[0], handle)
        targets = state.as_bound(self.target)
        if len(items) != len(targets):
            raise Decline(f"{handle} has {plural(len(items), 'size')}, for {plural(len(targets), 'target')}")
        return size_from(items[targets.index(op)], handle)

    def require_apart(self, op: Op) -> None:
        """For a step that rewrites all that its target holds."""
        if op in self.ancestors():
            hint = 'apply it to a function: transform.structured.match ops{["func.func"]}'
            raise self.error("its target holds the schedule itself", Note("the target", op.location), hint=hint)


def size_from(item: Item, handle: Value) -> int | Value:
    if isinstance(item, IntegerAttr):
        return item.value
    values = item.results if isinstance(item, Op) else [item]
    if len(values) != 1 or not isinstance(values[0], Value) or not isinstance(values[0].type, IndexType):
        raise Decline(f"{handle} must be an integer, or point to an op with one result of type index")
    return values[0]


def expect(op: Op, kind: type[SomeOp] | tuple[type[SomeOp], ...], noun: str) -> SomeOp:
    """The op, if it is of the class that a step works on."""
    if not isinstance(op, kind):
        raise Decline(f"it applies to {noun}, not to {op.name}")
    return op


def post_order(op: Op) -> Iterator[Op]:
    """The order in which MLIR walks: each op after those that it holds, so inner loops come first."""
    for inner in (inner for region in op.regions for block in region.blocks for inner in block):
        yield from post_order(inner)
    yield op


def is_named(op: Op, names: Sequence[str]) -> bool:
    return any(name in names for name in (op.name, *op.spellings))


class SizeList(Directive):
    """`SizeList($sizes, $scalable_sizes)`: `[4, %n, [8]]`, in which the last is scalable."""

    def parse(self, parser: Parser, state: OpState) -> None:
        def size() -> tuple[int | Value, bool]:
            is_scalable = parser.accept("[")
            found = parser.index_or_operand()
            if is_scalable:
                parser.expect("]")
            return found, is_scalable

        sizes = parser.bracketed("[", size, "]")
        state.fields[self.names[0]] = [found for found, _ in sizes]
        state.fields[self.names[1]] = [is_scalable for _, is_scalable in sizes]

    def print(self, printer: Printer, op: Op) -> None:
        sizes, scalable = (getattr(op, name) for name in self.names)
        texts = [f"[{text}]" if flag else text for text, flag in zip(map(printer.value, sizes), scalable)]
        printer.write(f"[{', '.join(texts)}]")


class PatternSetOp(Op):
    """Stands in `transform.apply_patterns`, and names some patterns for it to apply."""

    syntax = "attr-dict"
    members: ClassVar[Sequence[Pattern]] = ()  # for a set that has no options

    def patterns(self) -> Sequence[Pattern]:
        return self.members


@transform.op("yield")
class Yield(Yielding):
    """Ends a sequence of steps, and hands back handles."""

    syntax = "$values attr-dict {? : type($values) ?}"
    example = scheduling(MATMUL, "")

    def verify(self) -> None:
        for value in self.values:
            value.type_as(TransformType)


@transform.op("named_sequence", ISOLATED)
class NamedSequence(Op):
    """Steps under a name. `transform-interpreter` runs `@__transform_main`, with a handle to the module.

    An argument is marked `{transform.readonly}`, or `{transform.consumed}` if the steps may destroy its ops.
    """

    syntax = "Visibility($sym_visibility) $sym_name~Signature($function_type, $arg_attrs, $res_attrs, $body)"
    terminator = Yield
    example = Yield.example
    sym_name: SymbolName
    function_type: FunctionTypeAttr
    sym_visibility: Str | None = None
    arg_attrs: Dictionaries | None = None
    res_attrs: Dictionaries | None = None
    body: Region

    def is_marked(self, position: int, mark: str) -> bool:
        return self.arg_attrs is not None and f"transform.{mark}" in self.arg_attrs[position]

    def verify(self) -> None:
        inputs, results = self.function_type.inputs, self.function_type.results
        for type in (*inputs, *results):
            self.require(isinstance(type, TransformType), f"it takes and gives handles and parameters, not {type}")
        self.require(self.arg_attrs is None or len(self.arg_attrs) == len(inputs), "expected a dictionary per argument")
        if not self.body.blocks:
            return
        self.require_types(self.body.args, inputs, "the arguments of the body")
        require_yields(self.body, results)

    def verify_symbols(self) -> None:
        if self.parent and "transform.with_named_sequence" not in self.parent.attributes:
            hint = "put the functions and the schedule in module attributes {transform.with_named_sequence} { ... }"
            raise self.error("the module around it must say that it holds a schedule", hint=hint)
        for argument in self.body.args if self.body.blocks else ():
            for user in argument.users if self.is_marked(argument.index, "readonly") else ():
                if isinstance(user, Step) and argument in user.consumed():
                    hint = "mark the argument {transform.consumed}"
                    raise user.error(f"it consumes {argument}, which @{self.sym_name} says it only reads", hint=hint)

    def call(self, state: State, arguments: Sequence[Payload], suppress: bool = False) -> list[Payload]:
        self.require(self.body.blocks, f"@{self.sym_name} is only declared: it has no steps to run")
        return state.run_block(self.body.entry, arguments, suppress)
