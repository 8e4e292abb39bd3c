"""Dispatches. In every phase they give their kernel ranges of bytes and some numbers."""

from collections.abc import Iterator, Sequence
from typing import Annotated, cast

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects.families.dims import UNTIED, Ties, dynamic_count, require_ties
from mlirlab.dialects.families.executables import EntryPoints, Export, upgrade_entry_point
from mlirlab.dialects.hal.unwritten import report_unwritten
from mlirlab.dialects.stream import memory
from mlirlab.dialects.stream.dialect import ON, VALUE, Placed, stream
from mlirlab.dialects.stream.examples import SCALER, example
from mlirlab.dialects.stream.executables import SCALING
from mlirlab.dialects.stream.kernels import Kernel, Launch
from mlirlab.dialects.stream.memo import memo_in_use
from mlirlab.dialects.stream.syntax import (
    entry_texts,
    parse_entry,
    parse_results,
    require_sizes,
    results_text,
    sizes_in,
    with_encodings,
)
from mlirlab.dialects.stream.types import ResourceType
from mlirlab.ir import (
    SYMBOL_TABLE,
    USES_RUN,
    Evaluator,
    IndexType,
    Op,
    Operands,
    Results,
    ScalarType,
    SymbolRef,
    Type,
    Value,
)
from mlirlab.ir.kinds import InstanceKind, ListKind
from mlirlab.ir.symbols import lookup, symbol_in
from mlirlab.runtime.interfaces import AllocatesUnwritten
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run, RunState
from mlirlab.syntax import OpState, Parser, Printer, Upgradable
from mlirlab.syntax.formats import Directive

KERNEL = "$entry_points{? [$workload] ?}"

Numbers = Sequence[int]
Types = Annotated[tuple[Type, ...], ListKind(InstanceKind(Type, "a type"))]


class _FoundKernels(RunState):
    def __init__(self) -> None:
        self.by_dispatch: dict[Op, Kernel] = {}


class Dispatching(Upgradable, AllocatesUnwritten):
    """Its kernel may allocate, and may be replaced between two runs of the same host program."""

    traits = USES_RUN
    workload: Operands[IndexType]
    entry_points: EntryPoints

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        upgrade_entry_point(state)

    def verify_symbols(self) -> None:
        self.require(self.entry_points, "it needs a kernel to launch")
        for name in self.entry_points:
            lookup(self, SymbolRef(name.path[:1]))

    def launch(self, host: Run, launch: Launch) -> None:
        found = host.state(_FoundKernels).by_dispatch
        if self not in found:
            found[self] = self.find_kernel()
        if memo := memo_in_use.get():
            saw_unwritten = memo.run(host, found[self], launch)
        else:
            device = Run(host.program)
            device.undefined, device.warnings = host.undefined, host.warnings
            saw_unwritten = found[self].run(device, launch)
        if saw_unwritten:
            report_unwritten(host)

    def find_kernel(self) -> Kernel:
        exports = [
            op for name in self.entry_points for op in _named(lookup(self, SymbolRef(name.path[:1])), name.path[1:])
        ]
        if len(exports) > 1:
            raise CannotRun("it has a kernel for each of several targets, and only one could run")
        if not exports or not isinstance(exports[0], Export):
            raise CannotRun(f"{self.entry_points[0]} is not an export of an executable in this module")
        return Kernel(exports[0])


def _named(table: Op, path: Sequence[str]) -> Iterator[Op]:
    """Until late 2023 the path left out the variant."""
    if not path:
        yield table
    elif found := symbol_in(table, path[0]):
        yield from _named(found, path[1:])
    else:
        inside = (op for region in table.regions for block in region.blocks for op in block if op.has(SYMBOL_TABLE))
        yield from (op for variant in inside if (op := symbol_in(variant, path[-1])) and isinstance(op, Export))


class _OnValues(Dispatching, Placed):
    """Its kernel takes each operand, then each result that is not tied."""

    traits = VALUE | USES_RUN
    arguments: Operands[ResourceType | ScalarType]
    sizes: Operands[IndexType]
    tied_operands: Ties | None = None
    outputs: Results[ResourceType]

    def verify(self) -> None:
        require_sizes(self, self.arguments, self.sizes)
        require_ties(self, self.tied_operands, len(self.arguments), len(self.results))
        tied = (self.arguments[tie] for tie in self.tied_operands or () if tie != UNTIED)
        self.require(all(isinstance(value.type, ResourceType) for value in tied), "only a resource can be tied")

    def launcher(self) -> Evaluator:
        ties = self.tied_operands or [UNTIED] * len(self.results)
        resources = [k for k, value in enumerate(self.arguments) if isinstance(value.type, ResourceType)]

        def launch(
            run: Run, workload: Numbers, arguments: Sequence[MemRef], offsets: Numbers, lengths: Numbers, sizes: Numbers
        ) -> list[MemRef]:
            # Results that are tied to the same resource share one copy of it.
            updated = {id(arguments[tie]): memory.to_update(arguments[tie]) for tie in set(ties) - {UNTIED}}
            bindings = []
            for position, offset, length in zip(resources, offsets, lengths):
                given = arguments[position]
                if position in ties:
                    bindings.append(memory.part(updated[id(given)], offset, length))
                else:
                    bindings.append(memory.read_only(memory.part(given, offset, length)))
            results = []
            for tie, size in zip(ties, sizes):
                results.append(memory.unwritten(run, self, size) if tie == UNTIED else updated[id(arguments[tie])])
            bindings += [result.buffer for result, tie in zip(results, ties) if tie == UNTIED]
            constants = [value for value in cast(Numbers, arguments) if not isinstance(value, MemRef)]
            self.launch(run, Launch(workload, bindings, constants))
            return results

        return launch


class SizedSignature(Directive["TensorDispatch | AsyncDispatch"]):
    """`(!stream.resource<*>{%size}, i32) -> results`. In the tensor phase, each resource has its tensor before it."""

    def parse(self, parser: Parser, state: OpState) -> None:
        arguments = state.fields.get("arguments", ())
        given = parser.bracketed("(", lambda: parse_entry(parser), ")")
        parser.check_types(arguments, [entry.type for entry in given])
        parser.expect("->")
        results = parse_results(parser, arguments)
        state.types = [entry.type for entry in results]
        state.fields.update(
            sizes=sizes_in(given),
            result_sizes=sizes_in(results),
            tied_operands=[entry.tie for entry in results],
            operand_encodings=[entry.encoding or entry.type for entry in given],
            result_encodings=[entry.encoding or entry.type for entry in results],
            operand_dims=[dim for entry in given for dim in entry.dims],
            result_dims=[dim for entry in results for dim in entry.dims],
        )

    def print(self, printer: Printer, op: "TensorDispatch | AsyncDispatch") -> None:
        given = entry_texts(printer, op.arguments, op.sizes)
        results = entry_texts(printer, op.outputs, op.result_sizes, op.tied_operands, op.arguments)
        if isinstance(op, TensorDispatch):
            given = with_encodings(printer, given, op.operand_encodings, op.operand_dims)
            results = with_encodings(printer, results, op.result_encodings, op.result_dims)
        printer.write(f"({', '.join(given)}) -> {results_text(results)}")


@stream.op("tensor.dispatch")
class TensorDispatch(_OnValues):
    """Launches a kernel on tensors."""

    syntax = (
        f"{ON} {KERNEL}($arguments) attr-dict : SizedSignature($tied_operands, $sizes, $result_sizes,"
        " $operand_encodings, $operand_dims, $result_encodings, $result_dims)"
    )
    example = example(
        """
        %out = stream.tensor.dispatch @scaler::@scale(%in, %nine)
            : (tensor<6xi32> in !external{%size}, i32) -> tensor<6xi32> in !external{%size}
        """,
        SCALER,
    )
    operand_dims: Operands[IndexType]
    result_sizes: Operands[IndexType]
    result_dims: Operands[IndexType]
    operand_encodings: Types
    result_encodings: Types

    def verify(self) -> None:
        super().verify()
        require_sizes(self, self.outputs, self.result_sizes)
        for values, encodings, dims in (
            (self.arguments, self.operand_encodings, self.operand_dims),
            (self.outputs, self.result_encodings, self.result_dims),
        ):
            fits = len(values) == len(encodings) and len(dims) == sum(map(dynamic_count, encodings))
            self.require(fits, "each resource needs the type of its tensor, with a size for each ?")

    def semantics(self) -> Evaluator:
        launch = self.launcher()

        def dispatch(
            run: Run,
            workload: Numbers,
            arguments: object,
            sizes: Numbers,
            _: Numbers,
            result_sizes: Numbers,
            __: Numbers,
        ) -> object:
            return launch(run, workload, arguments, [0] * len(sizes), sizes, result_sizes)

        return dispatch


class Ranges(Directive["AsyncDispatch"]):
    """`(%resource[%offset to %end for %length], %number)`. Until 2023 a resource had no range."""

    def parse(self, parser: Parser, state: OpState) -> None:
        ranges: dict[str, list[Value]] = {"offsets": [], "ends": [], "lengths": []}

        def argument() -> Value:
            value = parser.operand()
            if parser.token == "[":
                for word, values in zip(("[", "to", "for"), ranges.values()):
                    parser.expect(word)
                    values.append(parser.operand())
                parser.expect("]")
            return value

        state.fields.update(ranges, arguments=parser.bracketed("(", argument, ")"))

    def print(self, printer: Printer, op: "AsyncDispatch") -> None:
        ranges = zip(*(map(printer.value, values) for values in (op.offsets, op.ends, op.lengths)))
        texts = []
        for value in op.arguments:
            has_range = isinstance(value.type, ResourceType) and op.offsets
            texts.append(printer.value(value) + ("[{} to {} for {}]".format(*next(ranges)) if has_range else ""))
        printer.write(f"({', '.join(texts)})")


@stream.op("async.dispatch")
class AsyncDispatch(_OnValues):
    """Launches a kernel on ranges of resources, and gives it a new one for each result that is not tied."""

    syntax = (
        f"{ON} {KERNEL}~Ranges($arguments, $offsets, $ends, $lengths) attr-dict"
        " : SizedSignature($tied_operands, $sizes, $result_sizes)"
    )
    example = SCALING
    offsets: Operands[IndexType]
    ends: Operands[IndexType]
    lengths: Operands[IndexType]
    result_sizes: Operands[IndexType]

    def verify(self) -> None:
        super().verify()
        require_sizes(self, self.outputs, self.result_sizes)
        counts = {len(self.offsets), len(self.ends), len(self.lengths)}
        self.require(counts in ({0}, {len(self.sizes)}), "each resource needs a range")

    def semantics(self) -> Evaluator:
        launch = self.launcher()

        def dispatch(run: Run, workload: Numbers, arguments: object, sizes: Numbers, *rest: Numbers) -> object:
            offsets, _, lengths, result_sizes = rest
            return launch(run, workload, arguments, offsets or [0] * len(sizes), lengths or sizes, result_sizes)

        return dispatch
