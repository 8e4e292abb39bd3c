"""Each op of the llvm dialect as an instruction of LLVM IR. Mostly its name is the same, and only the commas differ."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from mlirlab.diagnostics import CannotRun
from mlirlab.dialects import llvm
from mlirlab.dialects.families.elementwise import Binary
from mlirlab.dialects.llvm.casts import Cast
from mlirlab.dialects.llvm.functions import AnyCall
from mlirlab.dialects.llvm.masked import Masked
from mlirlab.ir import Op, SymbolRef, Value
from mlirlab.native.spelling import type_text

_INTRINSIC = "llvm.intr."
_IMMEDIATES = {
    "isVolatile": "i1",
    "is_int_min_poison": "i1",
    "is_zero_poison": "i1",
    "rw": "i32",
    "hint": "i32",
    "cache": "i32",
}
"""The attributes that an intrinsic takes as its last arguments."""
_FLAGS = ("fastmathFlags", "overflowFlags")
_PROMISES = "nsw nuw nnan ninf nsz arcp contract afn reassoc fast".split()


@dataclass
class Instructions:
    text: Callable[[Value], str]  # a value's name, or its constant
    symbol: Callable[[Op, SymbolRef], str]

    def typed(self, value: Value) -> str:
        return f"{type_text(value.type)} {self.text(value)}"

    def listed(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.typed, values))

    def of(self, op: Op) -> str:
        """What stands after the `=`. Branches are left to whoever knows the blocks."""
        word = " ".join([op.name.removeprefix("llvm."), *_flags(op)])
        if op.name.startswith(_INTRINSIC):
            return self._call(op, f"@llvm.{op.name.removeprefix(_INTRINSIC)}", self._intrinsic_arguments(op))
        match op:
            case llvm.Call():
                return self._call(op, self.symbol(op, op.callee), [*map(self.typed, op.passed)])
            case AnyCall():
                return self._call(op, self.text(op.arguments[0]), [*map(self.typed, op.passed)])
            case llvm.ICmp() | llvm.FCmp():
                return f"{word} {op.predicate.lstrip('_')} {self.typed(op.lhs)}, {self.text(op.rhs)}"
            case Binary():
                return f"{word} {self.typed(op.lhs)}, {self.text(op.rhs)}"
            case Cast() | llvm.Bitcast():
                return f"{word} {self.typed(op.operand)} to {type_text(op.result.type)}"
            case llvm.FNeg() | llvm.Select() | llvm.Freeze() | llvm.ExtractElement() | llvm.InsertElement():
                return f"{word} {self.listed(op.operands)}"
            case llvm.ExtractValue() | llvm.InsertValue():
                return f"{word} {self.listed(op.operands)}, {', '.join(map(str, op.position))}"
            case llvm.ShuffleVector():
                lanes = ", ".join(f"i32 {lane if lane >= 0 else 'poison'}" for lane in op.mask)
                return f"{word} {self.listed(op.operands)}, <{len(op.mask)} x i32> <{lanes}>"
            case llvm.GEP():
                indices = (self.typed(at) if isinstance(at, Value) else f"i32 {at}" for at in op.indices)
                return ", ".join([f"{word} {type_text(op.elem_type)}", self.typed(op.base), *indices])
            case llvm.Alloca():
                return f"{word} {type_text(op.elem_type)}, {self.typed(op.count)}{_aligned(op.alignment)}"
            case llvm.Load():
                return f"{word} {type_text(op.result.type)}, {self.typed(op.address)}{_aligned(op.alignment)}"
            case llvm.Store():
                return f"{word} {self.typed(op.value)}, {self.typed(op.address)}{_aligned(op.alignment)}"
            case llvm.Return():
                return f"ret {self.listed(op.values) or 'void'}"
            case llvm.Unreachable():
                return word
        raise _untranslated(op)

    def _call(self, op: Op, callee: str, arguments: Sequence[str]) -> str:
        returned = type_text(op.results[0].type) if op.results else "void"
        return " ".join(["call", *_flags(op), returned, f"{callee}({', '.join(arguments)})"])

    def _intrinsic_arguments(self, op: Op) -> list[str]:
        """LLVM works out from their types which form of the intrinsic is meant."""
        attributes = {field.name: field.value_in(op) for field in op.schema.properties if field.name not in _FLAGS}
        arguments = [*map(self.typed, op.operands)]
        if isinstance(op, Masked):
            aligned = f"{type_text(op.address.type)} align {attributes.pop('alignment', 1)} {self.text(op.address)}"
            arguments[op.operands.index(op.address)] = aligned
            attributes.pop("nontemporal", None)
        if not attributes.keys() <= _IMMEDIATES.keys():
            raise _untranslated(op)
        return arguments + [f"{_IMMEDIATES[name]} {value:d}" for name, value in attributes.items()]


def _flags(op: Op) -> list[str]:
    written = [field.value_in(op) for field in op.schema.properties if field.name in _FLAGS]
    words = [word.strip() for flags in written for word in str(flags).split(",")]
    return [word for word in words if word in _PROMISES]


def _aligned(alignment: int | None) -> str:
    return f", align {alignment}" if alignment else ""


def _untranslated(op: Op) -> CannotRun:
    return CannotRun(f"{op.name}: it runs on NumPy, but is not translated to LLVM IR", op.location)
