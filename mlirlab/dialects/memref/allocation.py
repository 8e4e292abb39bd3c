"""Where buffers come from: the heap, the stack and globals."""

from collections.abc import Sequence

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects.families.globals import Globals
from mlirlab.dialects.families.shapes import filled_in, require_dynamic_sizes
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.memref.dialect import memref
from mlirlab.dialects.memref.layouts import allocate, filled_with
from mlirlab.ir import (
    ALLOCATES,
    DECLARATION,
    PASSES_POISON,
    PURE,
    UNIT,
    USES_RUN,
    WRITES,
    AnyAttr,
    Evaluator,
    Flag,
    IndexType,
    Int,
    MemRefType,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Region,
    Result,
    Results,
    Str,
    Symbol,
    SymbolName,
    TensorType,
    TypeAttr,
    element_of,
    shape_of,
)
from mlirlab.ir.attributes import attribute_data, attribute_type
from mlirlab.ir.symbols import lookup
from mlirlab.rewrite import Bufferizable
from mlirlab.runtime.footprints import TouchesNoElement
from mlirlab.runtime.interfaces import AllocatesUnwritten
from mlirlab.runtime.memory import MemRef
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import Directive, OpState, Parser, Printer

ALIGNED = "alignment = $alignment attr-dict"
"""Releases after LLVM 22 write the alignment outside the braces."""


class Allocating(AllocatesUnwritten):
    traits = ALLOCATES | USES_RUN
    syntax = "($sizes){? [$layout_symbols] ?} attr-dict : type($result)"
    other_syntax = (syntax.replace("attr-dict", ALIGNED),)
    sizes: Operands[IndexType]
    layout_symbols: Operands[IndexType]
    result: Result[MemRefType]
    alignment: Int | None = None

    def verify(self) -> None:
        require_dynamic_sizes(self, self.result.type, self.sizes)

    def semantics(self) -> Evaluator:
        type = self.result.type

        def alloc(run: Run, sizes: Sequence[int], symbols: Sequence[int]) -> MemRef:
            return run.undefined.allocated(self, type, allocate(type, filled_in(type.shape, sizes), symbols))

        return alloc


@memref.op("alloc")
class Alloc(Allocating):
    """A new buffer, with one operand for each `?`. Its contents are undefined until they are written."""

    example = """
        %c3 = arith.constant 3 : index
        %m = memref.alloc(%c3) : memref<?x4xf32>
        memref.dealloc %m : memref<?x4xf32>
    """


@memref.op("alloca")
class Alloca(Allocating):
    """A new buffer on the stack, which needs no `dealloc`."""

    example = "%m = memref.alloca() : memref<4xf32>"


@memref.op("dealloc", WRITES)
class Dealloc(TouchesNoElement):
    """Frees a buffer. Neither it nor any view of it may be used afterwards."""

    syntax = "$memref attr-dict : type($memref)"
    example = Alloc.example
    memref: Operand[MemRefType]

    def semantics(self) -> Evaluator:
        return lambda buffer: buffer.free(self)


@memref.op("realloc", WRITES | USES_RUN)
class Realloc(AllocatesUnwritten):
    """Moves a one-dimensional buffer to a new one of another size, and frees the old one."""

    syntax = "$source{? ($size) ?} attr-dict : type($source) to type($result)"
    other_syntax = (syntax.replace("attr-dict", ALIGNED),)
    example = """
        %small = memref.alloc() : memref<4xf32>
        %large = memref.realloc %small : memref<4xf32> to memref<8xf32>
    """
    source: Operand[MemRefType]
    size: OptionalOperand[IndexType]
    result: Result[MemRefType]
    alignment: Int | None = None

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        self.require(source.rank == result.rank == 1, "both memrefs must have one dimension")
        self.require(source.element == result.element, f"{source} and {result} must hold the same element type")
        require_dynamic_sizes(self, result, self.operands[1:])

    def semantics(self) -> Evaluator:
        type = self.result.type

        def realloc(run: Run, source: MemRef, size: int) -> MemRef:
            moved = run.undefined.allocated(self, type, allocate(type, filled_in(type.shape, [size])))
            kept = (slice(min(source.shape[0], moved.shape[0])),)
            moved.part_to_write(kept)[...] = source.part_to_read(kept)
            source.free(self)
            return moved

        return realloc


@memref.op("alloca_scope.return")
class AllocaScopeReturn(Yielding):
    """Gives the results of `memref.alloca_scope`."""

    example = """
        %zero = memref.alloca_scope -> (f32) {
          %m = memref.alloca() : memref<f32>
          %x = arith.constant 0.0 : f32
          memref.alloca_scope.return %x : f32
        }
    """


@memref.op("alloca_scope", PURE | PASSES_POISON)
class AllocaScope(Bufferizable):
    """Runs its region once. What `memref.alloca` makes inside lasts only until the region ends."""

    syntax = "{? -> (type($outputs)) ?} $body attr-dict"
    other_syntax = ("Arrow($outputs) $body attr-dict",)
    example = AllocaScopeReturn.example
    terminator, implicit_terminator = AllocaScopeReturn, True
    outputs: Results
    body: Region

    def verify(self) -> None:
        self.require(self.body.blocks and not self.body.args, "it needs a body with no arguments")
        require_yields(self.body, (result.type for result in self.results))

    def semantics(self) -> Evaluator:
        return lambda body: body()


def _as_tensor(type: MemRefType) -> TensorType:
    return TensorType(type.shape + shape_of(type.element), element_of(type.element))


class InitialContents(Directive["Global"]):
    """`= uninitialized`, or `= dense<...>` with no type of its own."""

    def parse(self, parser: Parser, state: OpState) -> None:
        type = state.fields["type"]
        if not parser.accept("="):
            return
        if parser.accept("uninitialized"):
            state.fields["initial_value"] = UNIT
            return
        if not isinstance(type, MemRefType) or parser.token not in ("dense", "dense_resource", "sparse", "opaque"):
            raise parser.expected("dense<...> or uninitialized, for a memref")
        location = parser.at(parser.start)
        text = f"{parser.advance()}{parser.enclosed('<')} : {_as_tensor(type)}"
        state.fields["initial_value"] = parser.attributes.attribute(text, location)

    def print(self, printer: Printer, op: "Global") -> None:
        if op.initial_value is UNIT:
            printer.write("= uninitialized")
        elif op.initial_value is not None:
            text = printer.attribute_text(op.initial_value)
            printer.write("= " + text.removesuffix(f" : {attribute_type(op.initial_value)}"))


@memref.op("global", DECLARATION)
class Global(AllocatesUnwritten):
    """A buffer that lasts for the whole run. Each run starts from its initial value."""

    syntax = "{? $sym_visibility ?} {? constant$constant ?} $sym_name : $type InitialContents($initial_value) attr-dict"
    other_syntax = (syntax.replace("attr-dict", ALIGNED),)
    example = """
        memref.global "private" constant @primes : memref<3xi32> = dense<[2, 3, 5]>
        func.func @main() -> memref<3xi32> {
          %primes = memref.get_global @primes : memref<3xi32>
          return %primes : memref<3xi32>
        }
    """
    sym_name: SymbolName
    sym_visibility: Str | None = None
    type: TypeAttr
    initial_value: AnyAttr | None = None
    constant: Flag = False
    alignment: Int | None = None

    @property
    def buffer_type(self) -> MemRefType:
        if not (isinstance(self.type, MemRefType) and self.type.is_static):
            raise self.error(f"expected a memref with a static shape, found {self.type}")
        return self.type

    def verify(self) -> None:
        type = self.buffer_type
        if self.initial_value is not None and self.initial_value is not UNIT:
            wanted, found = _as_tensor(type), attribute_type(self.initial_value)
            self.require(found == wanted, f"expected its initial value to be {wanted}, found {found}")

    def initial_buffer(self, run: Run) -> MemRef:
        type = self.buffer_type
        if self.initial_value is None or self.initial_value is UNIT:
            if self.initial_value is None and self.sym_visibility != "private":
                raise CannotRun(f"@{self.sym_name} is only declared: its contents are not in the text")
            return run.undefined.allocated(self, type, allocate(type, type.shape))
        buffer = filled_with(attribute_data(self.initial_value), type)
        return buffer.read_only() if self.constant else buffer


@memref.op("get_global", PURE | USES_RUN)
class GetGlobal(Op):
    """The buffer of a global."""

    syntax = "$variable : type($result) attr-dict"
    example = Global.example
    ir_names = {"variable": "name"}
    variable: Symbol
    result: Result[MemRefType]

    @property
    def target(self) -> Global:
        found = lookup(self, self.variable)
        if not isinstance(found, Global):
            raise self.error(f"{self.variable} is not a memref.global")
        return found

    def verify_symbols(self) -> None:
        found = self.target
        self.require(found.type == self.result.type, f"{self.variable} is {found.type}, not {self.result.type}")

    def semantics(self) -> Evaluator:
        variable = self.target

        def get(run: Run) -> RuntimeValue:
            buffers = run.state(Globals).values
            if variable not in buffers:
                buffers[variable] = variable.initial_buffer(run)
            return buffers[variable]

        return get
