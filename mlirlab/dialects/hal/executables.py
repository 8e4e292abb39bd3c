"""An executable as code generation sees it: a variant for each target, whose kernels fetch their own buffers."""

from mlirlab.dialects.families.executables import Count, Ending, Export, KernelHolder
from mlirlab.dialects.families.terminators import Yielding, require_yields
from mlirlab.dialects.hal.dialect import hal
from mlirlab.dialects.hal.interface import parse_short
from mlirlab.ir import MANY_BLOCKS, AnyAttr, DialectAttr, IndexInt, Op, Region, Symbol, i1
from mlirlab.syntax import CustomSyntax, OpState, Parser, Printer, Upgradable
from mlirlab.syntax.formats import Directive

_TRIPLING = """
    #layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>]>
    hal.executable private @tripler {
      hal.executable.variant public @cpu target(<"llvm-cpu", "embedded-elf-x86_64">) {
        hal.executable.export public @triple ordinal(0) layout(#layout)
            count(%device: !hal.device, %n: index) -> (index, index, index) {
          %c1 = arith.constant 1 : index
          hal.return %n, %c1, %c1 : index, index, index
        }
        builtin.module {
          func.func @triple() {
            %data = hal.interface.binding.subspan layout(#layout) binding(0) : memref<4xi32>
            %id = hal.interface.workgroup.id[0] : index
            %x = memref.load %data[%id] : memref<4xi32>
            %three = arith.constant 3 : i32
            %y = arith.muli %x, %three : i32
            memref.store %y, %data[%id] : memref<4xi32>
            return
          }
        }
      }
    }
    func.func @main() { return }  // A stream.cmd.dispatch names it as @tripler::@cpu::@triple
"""


class Condition(Count):
    """`Condition($condition)`: `(%device: !hal.device) -> i1 { ... }`"""

    results = "i1"


class Abbreviated(Directive):
    """`Abbreviated($field)`: an attribute that may be written without its name."""

    full_names = {"layout": "#hal.pipeline.layout", "target": "#hal.executable.target"}

    def parse(self, parser: Parser, state: OpState) -> None:
        state.fields[self.names[0]] = parse_short(parser, self.full_names[self.names[0]])

    def print(self, printer: Printer, op: Op) -> None:
        printer.write(printer.attribute_text(getattr(op, self.names[0])))


@hal.op("return")
class Return(Yielding):
    """Gives an export's workgroup count, or its condition."""

    example = _TRIPLING


@hal.op("executable_end")
class ExecutableEnd(Ending):
    """Ends an executable. Only the generic form shows it."""

    example = _TRIPLING


@hal.op("executable.variant_end")
class ExecutableVariantEnd(Ending):
    """Ends a variant. Only the generic form shows it."""

    example = _TRIPLING


@hal.op("executable")
class Executable(KernelHolder):
    """Code for devices: a variant for each target."""

    example = _TRIPLING
    terminator = ExecutableEnd


@hal.op("executable.variant")
class ExecutableVariant(KernelHolder):
    """The kernels for one target, and the exports that name them."""

    syntax = (
        "Visibility($sym_visibility) $sym_name target(Abbreviated($target)) {? objects($objects) ?}"
        " {? sources($sources) ?} attr-dict-with-keyword $body"
    )
    other_syntax = (
        "Visibility($sym_visibility) $sym_name, target = Abbreviated($target) attr-dict-with-keyword $body",
    )
    example = _TRIPLING
    terminator = ExecutableVariantEnd
    target: AnyAttr
    objects: AnyAttr | None = None
    sources: AnyAttr | None = None


@hal.op("executable.export", MANY_BLOCKS)
class ExecutableExport(Export, CustomSyntax, Upgradable):
    """Makes a kernel callable, and says how many workgroups a workload needs. If its condition does not hold for the
    workload, its fallback runs instead."""

    syntax = (
        "Visibility($sym_visibility) $sym_name {? ordinal($ordinal) ?} layout(Abbreviated($layout))"
        " {? condition~Condition($condition) ?} {? fallback($condition_fallback) ?}"
        " {? count~Count($workgroup_count) ?}"
    )
    example = _TRIPLING
    terminator = Return
    ordinal: IndexInt | None = None
    layout: AnyAttr
    condition_fallback: Symbol | None = None
    workgroup_size: AnyAttr | None = None
    subgroup_size: AnyAttr | None = None
    workgroup_local_memory: IndexInt | None = None
    condition: Region

    @classmethod
    def parse(cls, parser: Parser, state: OpState) -> None:
        parser.follow_formats(cls, state)
        if parser.token == "<":
            state.attributes.update(parser.dictionary())
        if parser.accept("attributes"):
            state.attributes.update(parser.dictionary())
        if parser.token == "{":  # until 2025 the count came last, with no keyword
            state.fields["workgroup_count"] = parser.region()

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.regions += [Region() for _ in range(2 - len(state.regions))]

    def print(self, printer: Printer) -> None:
        printer.follow_format(self)
        extras = printer.dictionary(self, ["sym_visibility", "sym_name", "ordinal", "layout", "condition_fallback"])
        printer.words(extras and f"attributes {extras}")

    def verify(self) -> None:
        super().verify()
        self.require(isinstance(self.layout, DialectAttr), "its layout must be a #hal.pipeline.layout")
        if self.condition.blocks:
            require_yields(self.condition, [i1])
            self.require(self.condition_fallback, "with a condition it needs a fallback")
