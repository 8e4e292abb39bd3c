"""Intrinsics that only tell the compiler something."""

from typing import Annotated

from mlirlab.dialects.families.lockstep import RunsInLockstep
from mlirlab.dialects.llvm.accesses import BUFFER
from mlirlab.dialects.llvm.dialect import constants, intrinsic_syntax, llvm
from mlirlab.dialects.llvm.types import PointerType
from mlirlab.ir import (
    PURE,
    AnyAttr,
    Attribute,
    DialectAttr,
    Evaluator,
    Int32,
    IntegerType,
    Ints32,
    Op,
    Operand,
    Operands,
    Result,
    Type,
    Value,
    f64,
)
from mlirlab.ir.kinds import AngledKind, FloatKind, InstanceKind, Kind, KindParser, ListKind
from mlirlab.syntax import Directive, OpState, Parser, Printer


class Hint(RunsInLockstep):
    def semantics(self) -> Evaluator:
        return lambda *operands: None

    def lockstep_semantics(self) -> Evaluator:
        return self.semantics()


class Bundles(Directive["Assume"]):
    """`["align"(%p, %n : !llvm.ptr, i64), "cold"()]`, or nothing."""

    def parse(self, parser: Parser, state: OpState) -> None:
        def bundle() -> tuple[str, list[Value]]:
            tag = parser.string()
            parser.expect("(")
            values = parser.typed_operands()
            parser.expect(")")
            return tag, values

        bundles = parser.bracketed("[", bundle, "]") if parser.token == "[" else []
        state.fields["bundles"] = [value for _, values in bundles for value in values]
        state.fields["op_bundle_sizes"] = [len(values) for _, values in bundles]
        state.fields["op_bundle_tags"] = tuple(tag for tag, _ in bundles) or None

    def print(self, printer: Printer, op: "Assume") -> None:
        values, texts = list(op.bundles), []
        for tag, size in zip(op.op_bundle_tags or (), op.op_bundle_sizes or ()):
            texts.append(f"{printer.attribute_text(tag)}({printer.typed_values(values[:size])})")
            del values[:size]
        printer.write(f"[{', '.join(texts)}]" if texts else "")


@llvm.op("intr.assume")
class Assume(Hint):
    """Promises the compiler that a condition holds. Running it does nothing."""

    syntax = "$condition Bundles($bundles, $op_bundle_sizes, $op_bundle_tags) : type($condition) attr-dict"
    example = """
        %true = arith.constant true
        llvm.intr.assume %true : i1
    """
    condition: Operand[IntegerType]
    bundles: Operands
    op_bundle_sizes: Ints32 | None = None
    op_bundle_tags: Annotated[tuple[Attribute, ...], ListKind(Kind())] | None = None

    def complete(self) -> None:
        self.op_bundle_sizes = self.op_bundle_sizes or ()  # the generic form must have them


class Expectation(Op):
    traits = PURE
    value: Operand[IntegerType]
    expected: Operand[IntegerType]
    result: Result

    def infer(self) -> Type:
        return self.value.type

    def semantics(self) -> Evaluator:
        return lambda value, expected: value


@llvm.op("intr.expect")
class Expect(Expectation):
    """Its first operand. The second tells the compiler what that is likely to be."""

    syntax = "$value, $expected attr-dict : type($value, $expected)"
    example = constants("i32", a="9", likely="4") + "%same = llvm.intr.expect %a, %likely : i32"


@llvm.op("intr.expect.with.probability")
class ExpectWithProbability(Expectation):
    """As `llvm.intr.expect`, and says how likely."""

    syntax = "$value, $expected, $prob attr-dict : type($value, $expected)"
    example = constants("i32", a="9", likely="4") + "%same = $OP %a, %likely, 0.75 : i32"
    prob: Annotated[float, FloatKind(f64)]


@llvm.op("intr.prefetch")
class Prefetch(Hint):
    """Asks for an address to be brought into the cache. Running it does nothing."""

    other_syntax = (intrinsic_syntax("address"),)
    example = BUFFER + '"$OP"(%buffer) <{rw = 0 : i32, hint = 3 : i32, cache = 1 : i32}> : (!llvm.ptr) -> ()'
    address: Operand[PointerType]
    rw: Int32
    hint: Int32
    cache: Int32


class DebugInfo(Hint):
    """Its attributes are kept as text."""

    syntax = "$varInfo {? $locationExpr ?} = $operand : type($operand) attr-dict"
    operand: Operand
    varInfo: AnyAttr
    locationExpr: Annotated[Attribute, InstanceKind(DialectAttr, "a #llvm.di_expression", "#")] | None = None


_VARIABLE = '#llvm.di_local_variable<scope = #llvm.di_file<"a.c" in "/">, name = "x">'


@llvm.op("intr.dbg.value")
class DbgValue(DebugInfo):
    """Tells a debugger what a variable of the source holds. Running it does nothing."""

    example = constants("i32", x="3") + f"llvm.intr.dbg.value {_VARIABLE} = %x : i32"


@llvm.op("intr.dbg.declare")
class DbgDeclare(DebugInfo):
    """Tells a debugger where a variable of the source lies. Running it does nothing."""

    example = BUFFER + f"llvm.intr.dbg.declare {_VARIABLE} = %buffer : !llvm.ptr"


class _ScopeKind(AngledKind):
    def parse(self, parser: KindParser) -> str:
        return super().parse(parser) if parser.token == "<" else self.read(parser.attribute())


@llvm.op("intr.experimental.noalias.scope.decl")
class NoAliasScopeDecl(Hint):
    """Marks where a promise that some pointers do not alias begins. Running it does nothing."""

    syntax = "$scope attr-dict"
    example = "$OP <id = distinct[0]<>, domain = <id = distinct[1]<>>>"
    scope: Annotated[str, _ScopeKind("#llvm.alias_scope")]
