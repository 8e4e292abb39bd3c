"""Outlined kernels: functions for the device, in a module of their own."""

from collections.abc import Sequence
from itertools import zip_longest

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.gpu.dialect import gpu
from mlirlab.dialects.gpu.simt.memory import GLOBAL, PRIVATE, WORKGROUP, space_of
from mlirlab.ir import (
    DECLARATION,
    ISOLATED,
    NO_TERMINATOR,
    SYMBOL_TABLE,
    UNIT,
    AnyAttr,
    Dictionaries,
    Dictionary,
    FunctionType,
    IntegerAttr,
    Ints32,
    MemRefType,
    Op,
    Region,
    SymbolName,
    Value,
    i64,
)
from mlirlab.ir.types import result_list
from mlirlab.runtime.launch import Adapter, MayBeAdapted
from mlirlab.runtime.run import Run
from mlirlab.runtime.values import RuntimeValue
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer
from mlirlab.syntax.directives import Parameter, parse_parameter

WORKGROUP_COUNT, KERNEL = "workgroup_attributions", "gpu.kernel"
"""MLIR keeps these two among the attributes that an op does not declare."""

OUTLINED = """
    module attributes {gpu.container_module} {
      gpu.module @kernels {
        gpu.func @number(%out: memref<4xindex>) kernel {
          %i = gpu.thread_id x
          memref.store %i, %out[%i] : memref<4xindex>
          gpu.return
        }
      }
      func.func @main() {
        %c1 = arith.constant 1 : index
        %c4 = arith.constant 4 : index
        %out = memref.alloc() : memref<4xindex>
        gpu.launch_func @kernels::@number blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
            args(%out : memref<4xindex>)
        return
      }
    }
"""


class HasAttributions(Op):
    """The last arguments of its body are buffers that it gets for nothing: one for each block, or for each thread."""

    @property
    def attributions(self) -> list[Value]:
        raise NotImplementedError

    @property
    def workgroup(self) -> list[Value]:
        count = self.attributes.get(WORKGROUP_COUNT)
        return self.attributions[: count.value if isinstance(count, IntegerAttr) else 0]

    @property
    def private(self) -> list[Value]:
        return self.attributions[len(self.workgroup) :]

    def verify_attributions(self) -> None:
        for space, values in ((WORKGROUP, self.workgroup), (PRIVATE, self.private)):
            for value in values:
                self.require(
                    isinstance(value.type, MemRefType), f"its {space} memory must be memrefs, not {value.type}"
                )
                self.require(space_of(value.type) in (space, GLOBAL), f"{value.type} is not in {space} memory")

    @staticmethod
    def parse_attributions(parser: Parser, state: OpState) -> tuple[list[Parameter], list[Parameter]]:
        workgroup, private = (
            parser.bracketed("(", lambda: parse_parameter(parser), ")") if parser.accept(space) else []
            for space in (WORKGROUP, PRIVATE)
        )
        state.attributes[WORKGROUP_COUNT] = IntegerAttr(len(workgroup), i64)
        return workgroup, private

    def print_attributions(self, printer: Printer, space: str, extras: Sequence[Dictionary] | None = None) -> None:
        if values := self.workgroup if space == WORKGROUP else self.private:
            texts = [f"{printer.value(value)} : {value.type}" for value in values]
            printer.words(f"{space}({_decorated(printer, texts, extras)})")


def _decorated(printer: Printer, texts: Sequence[str], extras: Sequence[Dictionary] | None) -> str:
    pairs = zip_longest(texts, extras or ())
    return ", ".join(f"{text} {printer.attribute_text(extra)}" if extra else text for text, extra in pairs)


def _dictionaries(parameters: Sequence[Parameter]) -> tuple[Dictionary, ...] | None:
    found = tuple(parameter.attributes for parameter in parameters)
    return found if any(found) else None


@gpu.op("return")
class Return(Yielding):
    """Ends a `gpu.func`. A kernel returns nothing."""

    example = OUTLINED


class _OnlyLaunched(Adapter):
    def call(self, run: Run, arguments: Sequence[RuntimeValue]) -> Sequence[RuntimeValue]:
        message = f"@{self.function.sym_name} is a GPU kernel, so it runs only when it is launched"
        raise CannotRun(message, self.function.location, hint="call a function that has a gpu.launch_func of it")


@gpu.op("func")
class Func(MayBeAdapted, HasAttributions, CustomSyntax):
    """A function for the device. One that is a `kernel` can be launched."""

    example = OUTLINED
    terminator = Return
    not_properties = ("sym_name", "sym_visibility")
    workgroup_attrib_attrs: Dictionaries | None = None
    private_attrib_attrs: Dictionaries | None = None
    known_block_size: Ints32 | None = None
    known_grid_size: Ints32 | None = None
    known_cluster_size: Ints32 | None = None

    @property
    def is_kernel(self) -> bool:
        return KERNEL in self.attributes

    @property
    def parameters(self) -> list[Value]:
        return self.body.args[: len(self.function_type.inputs)]

    @property
    def attributions(self) -> list[Value]:
        return self.body.args[len(self.function_type.inputs) :]

    def adapter(self) -> Adapter | None:
        return _OnlyLaunched(self, self.function_type) if self.is_kernel else None

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        name = parser.symbol_name()
        parameters = parser.bracketed("(", lambda: parse_parameter(parser), ")")
        results = parser.result_types() if parser.accept("->") else []
        workgroup, private = cls.parse_attributions(parser, state)
        if parser.accept("kernel"):
            state.attributes[KERNEL] = UNIT
        if parser.accept("attributes"):
            state.attributes.update(parser.dictionary())
        arguments = [parameter.value for parameter in (*parameters, *workgroup, *private)]
        if not all(argument.name for argument in arguments):
            raise parser.error("a gpu.func must name its arguments, as in %x: f32")
        state.fields.update(
            sym_name=name,
            function_type=FunctionType(tuple(parameter.value.type for parameter in parameters), tuple(results)),
            arg_attrs=_dictionaries(parameters),
            workgroup_attrib_attrs=_dictionaries(workgroup),
            private_attrib_attrs=_dictionaries(private),
            body=parser.region(arguments),
        )

    def print(self, printer: Printer) -> None:
        name = self.schema.fields["sym_name"].kind.show(self.sym_name, printer)
        printer.words(f"{name}({_decorated(printer, list(map(printer.argument, self.parameters)), self.arg_attrs)})")
        printer.words(f"-> {result_list(self.function_type.results)}" if self.function_type.results else "")
        self.print_attributions(printer, WORKGROUP, self.workgroup_attrib_attrs)
        self.print_attributions(printer, PRIVATE, self.private_attrib_attrs)
        shown = {"sym_name", "function_type", "arg_attrs", "workgroup_attrib_attrs", "private_attrib_attrs"}
        extras = printer.dictionary(self, shown | {WORKGROUP_COUNT, KERNEL})
        printer.words("kernel" if self.is_kernel else "", f"attributes {extras}" if extras else "")
        printer.region(self.body)

    def verify(self) -> None:
        self.require(self.body.blocks, "it needs a body")
        self.require(not (self.is_kernel and self.function_type.results), "a kernel cannot return values")
        self.require_types(self.parameters, self.function_type.inputs, "the arguments of the body")
        self.verify_attributions()
        require_yields(self.body, self.function_type.results)


@gpu.op("module", DECLARATION | ISOLATED | SYMBOL_TABLE | NO_TERMINATOR)
class Module(CustomSyntax):
    """Holds the code that is compiled for the device."""

    example = OUTLINED
    sym_name: SymbolName
    targets: AnyAttr | None = None
    offloadingHandler: AnyAttr | None = None
    body: Region

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        state.fields["sym_name"] = parser.symbol_name()
        if parser.accept("<"):
            state.fields["offloadingHandler"] = parser.attribute()
            parser.expect(">")
        if parser.token == "[":
            state.fields["targets"] = parser.attribute()
        if parser.accept("attributes"):
            state.attributes.update(parser.dictionary())
        state.fields["body"] = parser.region()

    def print(self, printer: Printer) -> None:
        extras = printer.dictionary(self, {"sym_name", "targets", "offloadingHandler"})
        printer.words(
            self.schema.fields["sym_name"].kind.show(self.sym_name, printer),
            f"<{printer.attribute_text(self.offloadingHandler)}>" if self.offloadingHandler else "",
            printer.attribute_text(self.targets) if self.targets else "",
            f"attributes {extras}" if extras else "",
        )
        printer.region(self.body)

    def verify(self) -> None:
        self.require(len(self.body.blocks) == 1 and not self.body.args, "its body must be one block with no arguments")
