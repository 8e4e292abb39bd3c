"""Starting a kernel, which is a region of the launch or a function that it names."""

from collections.abc import Sequence
from typing import cast

from mlirlab.diagnostics import Note
from mlirlab.dialects.gpu.dialect import AsyncDependencies, Asynchronous, gpu, in_kernel
from mlirlab.dialects.gpu.functions import OUTLINED, WORKGROUP_COUNT, Func, HasAttributions
from mlirlab.dialects.gpu.ids import AxisQuery, BlockDim, BlockId, ClusterDimBlocks, ClusterId, GridDim, ThreadId, held
from mlirlab.dialects.gpu.simt.memory import PRIVATE, WORKGROUP
from mlirlab.dialects.gpu.simt.running import Kernel, run_kernel
from mlirlab.dialects.gpu.simt.threads import Geometry, Threads
from mlirlab.dialects.gpu.simt.values import Held
from mlirlab.ir import (
    MANY_BLOCKS,
    PURE,
    READS,
    TERMINATOR,
    USES_RUN,
    WRITES,
    Evaluator,
    Function,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Region,
    Symbol,
    SymbolRef,
    Value,
    i32,
    index,
)
from mlirlab.ir.symbols import lookup
from mlirlab.runtime.interfaces import InterpretsRegions
from mlirlab.runtime.poison import require_clean
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer

_SIZE_FIELDS = {
    keyword: tuple(f"{stem}_{axis}" for axis in "xyz")
    for keyword, stem in (("clusters", "cluster"), ("blocks", "grid"), ("threads", "block"))
}
_SHARED_SIZE = "dynamic_shared_memory_size"


class Launching(Asynchronous, CustomSyntax):
    traits = READS | WRITES | USES_RUN
    grid_x: Operand[IndexType | IntegerType]
    grid_y: Operand[IndexType | IntegerType]
    grid_z: Operand[IndexType | IntegerType]
    block_x: Operand[IndexType | IntegerType]
    block_y: Operand[IndexType | IntegerType]
    block_z: Operand[IndexType | IntegerType]
    cluster_x: OptionalOperand[IndexType | IntegerType]
    cluster_y: OptionalOperand[IndexType | IntegerType]
    cluster_z: OptionalOperand[IndexType | IntegerType]
    shared_size: OptionalOperand[IntegerType]

    @property
    def sizes(self) -> dict[str, list[Value]]:
        """By keyword. Clusters are optional."""
        found = {keyword: [getattr(self, name) for name in names] for keyword, names in _SIZE_FIELDS.items()}
        return {keyword: values for keyword, values in found.items() if None not in values}

    @staticmethod
    def keywords(parser: Parser) -> list[str]:
        return [keyword for keyword in _SIZE_FIELDS if keyword != "clusters" or parser.token == keyword]

    def verify(self) -> None:
        self.require(len(self.results) == self.is_async, "its only result is an async token")
        cluster = self.cluster_x, self.cluster_y, self.cluster_z
        self.require(cluster.count(None) in (0, 3), "a cluster needs all three sizes")
        if self.shared_size:
            self.require_types([self.shared_size], [i32], f"the {_SHARED_SIZE}")

    def shared_size_text(self, printer: Printer) -> str:
        return f"{_SHARED_SIZE} {printer.value(self.shared_size)}" if self.shared_size else ""

    def start(self, run: Run, kernel: Kernel, numbers: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]:
        """`numbers` are what the fields from `grid_x` to `shared_size` hold."""
        require_clean(kernel.given.values(), "is passed to a kernel", self)
        *sizes, shared_size = cast(Sequence[int | None], numbers)
        counts = tuple(1 if size is None else int(size) for size in sizes)
        run_kernel(run, self, kernel, Geometry(counts[:3], counts[3:6], counts[6:]), int(shared_size or 0))
        return self.tokens


@gpu.op("terminator", PURE | TERMINATOR)
class Terminator(Op):
    """Ends the body of a `gpu.launch`, for the threads that get here."""

    syntax = "attr-dict"
    example = in_kernel("%y = arith.addi %bx, %tx : index", blocks=2, threads=3)


@gpu.op("launch", MANY_BLOCKS)
class Launch(Launching, HasAttributions, InterpretsRegions):
    """Runs its body in each thread of each block. `workgroup` memory is shared by a block, and `private` is not."""

    example = Terminator.example
    terminator = Terminator
    module: Symbol | None = None
    function: Symbol | None = None
    body: Region

    @property
    def queries(self) -> dict[Value, tuple[type[AxisQuery], int]]:
        """For each of the body's first arguments, the op that gives the same number, and the axis."""
        kinds: list[type[AxisQuery]] = [BlockId, ThreadId, GridDim, BlockDim]
        kinds += [ClusterId, ClusterDimBlocks] if self.cluster_x else []
        return dict(zip(self.body.args, [(kind, axis) for kind in kinds for axis in range(3)]))

    @property
    def attributions(self) -> list[Value]:
        return self.body.args[len(self.queries) :]

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        AsyncDependencies().parse(parser, state)
        ids, counts = {}, {}
        for keyword in cls.keywords(parser):
            parser.expect(keyword)
            ids[keyword] = parser.bracketed("(", lambda: parser.argument(index), ")")
            parser.expect("in")
            counts[keyword], sizes = parser.assignments()
            if len(ids[keyword]) != 3 or len(sizes) != 3:
                raise parser.error(f"expected three names and three sizes for the {keyword}: x, y and z")
            for count in counts[keyword]:
                count.type = index
            parser.check_types(sizes, [index] * 3)
            state.fields.update(zip(_SIZE_FIELDS[keyword], sizes))
        if parser.accept(_SHARED_SIZE):
            state.fields["shared_size"] = parser.operand()
        for name in ("module", "function"):
            if parser.accept(name):
                parser.expect("(")
                state.fields[name] = SymbolRef.to(parser.symbol_name())
                parser.expect(")")
        arguments = ids["blocks"] + ids["threads"] + counts["blocks"] + counts["threads"]
        arguments += ids.get("clusters", []) + counts.get("clusters", [])
        arguments += [parameter.value for group in cls.parse_attributions(parser, state) for parameter in group]
        state.fields["body"] = parser.region(arguments)
        state.attributes.update(parser.dictionary())

    def print(self, printer: Printer) -> None:
        AsyncDependencies().print(printer, self)
        starts = {"blocks": (0, 6), "threads": (3, 9), "clusters": (12, 15)}
        for keyword, sizes in self.sizes.items():
            ids, counts = (self.body.args[start : start + 3] for start in starts[keyword])
            printer.words(f"{keyword}({printer.values(ids)}) in {printer.assignments(counts, sizes)}")
        printer.words(self.shared_size_text(printer))
        printer.words(f"module({self.module})" if self.module else "")
        printer.words(f"function({self.function})" if self.function else "")
        self.print_attributions(printer, WORKGROUP)
        self.print_attributions(printer, PRIVATE)
        printer.region(self.body)
        printer.words(printer.dictionary(self, {"module", "function", WORKGROUP_COUNT}))

    def verify(self) -> None:
        super().verify()
        self.require(self.body.blocks, "it needs a body")
        self.require_types(self.queries, [index] * 6 * len(self.sizes), "the ids and sizes that the body takes")
        self.verify_attributions()

    def semantics(self) -> Evaluator:
        captured = self.body.captured()
        queries = {value: query for value, query in self.queries.items() if value.users}

        def ids(threads: Threads) -> dict[Value, Held]:
            return {value: held(kind.along(threads, axis)) for value, (kind, axis) in queries.items()}

        def launch(run: Run, tokens: RuntimeValue, *arguments: RuntimeValue) -> Sequence[RuntimeValue]:
            *numbers, outside = arguments
            given = dict(zip(captured, cast(Sequence[RuntimeValue], outside)))
            return self.start(run, Kernel(self.body, self.workgroup, self.private, given, ids), numbers)

        return launch


@gpu.op("launch_func")
class LaunchFunc(Launching):
    """Runs a kernel of a `gpu.module` in each thread of each block."""

    example = OUTLINED
    arguments: Operands
    queue: OptionalOperand
    kernel: Symbol

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        def typed_operand() -> Value:
            value = parser.operand()
            parser.expect(":")
            parser.check_type(value, parser.type())
            return value

        AsyncDependencies().parse(parser, state)
        if parser.accept("<"):
            state.fields["queue"] = typed_operand()
            parser.expect(">")
        state.fields["kernel"] = cls.schema.fields["kernel"].kind.parse(parser)
        sizes = []
        for keyword in cls.keywords(parser):
            parser.expect(keyword, "in")
            sizes += parser.bracketed("(", parser.operand, ")")
            if len(sizes) % 3 or not sizes:
                raise parser.error(f"expected three sizes for the {keyword}: x, y and z")
            state.fields.update(zip(_SIZE_FIELDS[keyword], sizes[-3:]))
        parser.check_types(sizes, [parser.type() if parser.accept(":") else index] * len(sizes))
        if parser.accept(_SHARED_SIZE):
            state.fields["shared_size"] = parser.operand()
        if parser.accept("args"):
            state.fields["arguments"] = parser.bracketed("(", typed_operand, ")")
        state.attributes.update(parser.dictionary())

    def print(self, printer: Printer) -> None:
        def typed(values: Sequence[Value]) -> str:
            return ", ".join(printer.typed_values([value]) for value in values)

        AsyncDependencies().print(printer, self)
        printer.words(f"<{typed([self.queue])}>" if self.queue else "", str(self.kernel))
        printer.words(*(f"{keyword} in ({printer.values(sizes)})" for keyword, sizes in self.sizes.items()))
        printer.words("" if self.grid_x.type == index else f": {self.grid_x.type}", self.shared_size_text(printer))
        printer.words(f"args({typed(self.arguments)})" if self.arguments else "", printer.dictionary(self, {"kernel"}))

    def verify_symbols(self) -> None:
        if not any("gpu.container_module" in outer.attributes for outer in self.ancestors()):
            hint = "put the host code and the gpu.module in module attributes {gpu.container_module} { ... }"
            raise self.error("the module around it must say that it holds kernels", hint=hint)
        if lookup(self, SymbolRef.to(self.kernel.path[0])).refusal():
            return  # it has been compiled, to a gpu.binary
        found = lookup(self, self.kernel)
        if isinstance(found, Func):
            definition = Note(f"{self.kernel} is defined here", found.location)
            if not found.is_kernel:
                raise self.error(f"{self.kernel} is not a kernel", definition, hint="write kernel after its arguments")
            self.require_types(self.arguments, found.function_type.inputs, "the arguments", definition)

    def semantics(self) -> Evaluator:
        function = lookup(self, self.kernel)
        if not isinstance(function, Function) or len(function.function_type.inputs) != len(self.arguments):
            raise self.error(f"{self.kernel} is not a function that takes these arguments")
        workgroup, private = (function.workgroup, function.private) if isinstance(function, Func) else ((), ())

        def launch(run: Run, tokens: RuntimeValue, *arguments: RuntimeValue) -> Sequence[RuntimeValue]:
            *numbers, passed, _ = arguments
            if isinstance(function, Func):
                self._require_as_known(function, numbers)
            given = dict(zip(function.body.args, cast(Sequence[RuntimeValue], passed)))
            return self.start(run, Kernel(function.body, workgroup, private, given), numbers)

        return launch

    def _require_as_known(self, function: Func, numbers: Sequence[RuntimeValue]) -> None:
        sizes = tuple(map(int, cast(Sequence[int], numbers[:6])))
        for name, known, found in (
            ("known_grid_size", function.known_grid_size, sizes[:3]),
            ("known_block_size", function.known_block_size, sizes[3:]),
        ):
            if known and known != found:
                note = Note("the kernel is defined here", function.location)
                raise self.error(f"the {name} of {self.kernel} is {known}, but it is launched with {found}", note)
