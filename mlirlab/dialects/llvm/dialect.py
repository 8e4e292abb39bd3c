"""The llvm dialect's name, and the flags that many of its ops carry."""

from typing import Annotated

from mlirlab.ir import Attribute, Dialect, DialectAttr, Enum, IntegerAttr, i32
from mlirlab.ir.kinds import AngledKind, KindParser, KindPrinter
from mlirlab.syntax import Directive, OpState, Parser

llvm = Dialect("llvm")
llvm.not_modelled(
    "invoke landingpad resume va_arg call_intrinsic indirectbr blockaddress blocktag comdat comdat_selector "
    "dso_local_equivalent linker_options module_flags mlir.alias mlir.ifunc mlir.none mlir.global_ctors "
    "mlir.global_dtors intr.vastart intr.vacopy intr.vaend intr.vscale intr.dbg.label"
)


class OverflowKind(AngledKind):
    """Such as "nsw, nuw". The generic form has a bit for each word."""

    _BY_BITS = ("none", "nsw", "nuw", "nsw, nuw")

    def read(self, attribute: Attribute) -> str:
        return self._BY_BITS[attribute.value & 3] if isinstance(attribute, IntegerAttr) else super().read(attribute)

    def write(self, value: str) -> Attribute:
        return IntegerAttr(("nsw" in value) + 2 * ("nuw" in value), i32)


class NoWrapKind(Enum):
    """What a getelementptr promises. The generic form has a bit for each promise."""

    _BITS = {"none": 0, "inbounds": 3, "nusw": 2, "nuw": 4}

    def __init__(self) -> None:
        super().__init__("none inbounds_flag nusw inbounds nuw inbounds_flag|nuw nusw|nuw inbounds|nuw", i32)

    def parse(self, parser: KindParser) -> str:
        bits = 0
        while parser.token in self._BITS:
            bits |= self._BITS[parser.advance()]
            if parser.token == "|":
                parser.advance()
        return self.words[bits]


class QuotedEnum(Enum):
    def show(self, value: str, printer: KindPrinter) -> str:
        return f'"{value}"'


class FastMathKeyword(Directive):
    """`fastmath<fast>`, as it is written since LLVM 23. It prints among the attributes."""

    def parse(self, parser: Parser, state: OpState) -> None:
        if parser.accept("fastmath"):
            state.attributes["fastmathFlags"] = DialectAttr("#llvm.fastmath", parser.enclosed("<")[1:-1])


Overflow = Annotated[str, OverflowKind("#llvm.overflow")]
NoWrap = Annotated[str, NoWrapKind()]
FastMath = Annotated[str, AngledKind("#llvm.fastmath")]
Ordering = Annotated[str, Enum("not_atomic unordered monotonic consume acquire release acq_rel seq_cst")]
OVERFLOW = "{? overflow$overflowFlags ?}"
FLAGS = "FastMathKeyword() attr-dict"
SYNCSCOPE = "{? syncscope($syncscope) ?}"


def constants(type: str, **literals: str) -> str:
    """The first lines of an example: a constant of this type for each name."""
    type = _full_type(type)
    if type.startswith("vector"):
        literals = {name: f"dense<[{literal}]>" for name, literal in literals.items()}
    return "".join(f"%{name} = llvm.mlir.constant({literal} : {type}) : {type}\n" for name, literal in literals.items())


def intrinsic_syntax(*operands: str) -> str:
    """`(%a, %b) : (f32, f32) -> f32`. LLVM 22 has only the generic form for some intrinsics that later have this."""
    return f"({', '.join(f'${name}' for name in operands)}) {FLAGS} : functional-type"


def intrinsic_example(type: str, result: str | None = None, attributes: str = "", **literals: str) -> str:
    """Applies the op to a constant for each name. The generic form serves every intrinsic."""
    full = _full_type(type)
    operands, types = ", ".join(f"%{name}" for name in literals), ", ".join([full] * len(literals))
    properties = f" <{{{attributes}}}>" if attributes else ""
    call = f'%result = "$OP"({operands}){properties} : ({types}) -> {_full_type(result or type)}'
    return constants(type, **literals) + call


def both_members(example: str, struct: str) -> str:
    """Ends an example whose `%result` is a pair."""
    return example + "".join(f"\n%member{k} = llvm.extractvalue %result[{k}] : {struct}" for k in (0, 1))


def _full_type(type: str) -> str:
    """`4xf32` is short for `vector<4xf32>`."""
    return f"vector<{type}>" if type[0].isdigit() else type
