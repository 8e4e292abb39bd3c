"""A module of the llvm dialect as LLVM IR. The one real difference is that a block's arguments become phi nodes."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import count

import numpy as np

from mlirlab.diagnostics import CannotRun, MLIRError
from mlirlab.dialects import llvm
from mlirlab.dialects.llvm.functions import is_variadic
from mlirlab.dialects.llvm.layout import alignment_of, size_of
from mlirlab.dialects.llvm.values import constant_value
from mlirlab.ir import Block, BranchLike, Dictionary, Op, SymbolRef, Value
from mlirlab.ir.dominance import reverse_postorder
from mlirlab.ir.symbols import lookup, symbols_in
from mlirlab.native.instructions import Instructions
from mlirlab.native.spelling import bytes_text, constant_text, type_text
from mlirlab.passes.inline import NO_INLINE
from mlirlab.passes.to_llvm.from_func import NOALIAS
from mlirlab.runtime.run import Run

ENTRY = "mlirlab_entry"
_MOST_BYTES_AS_TEXT = 256


class _Names:
    """LLVM's names for ours. They hold only letters, digits and `_`, so a user's text is never taken for IR."""

    def __init__(self) -> None:
        self._taken: Counter[str] = Counter()

    def new(self, wish: str) -> str:
        stem = re.sub(r"^(?=\d|$)|\W", "_", wish[:80], flags=re.ASCII)
        self._taken[stem] += 1
        return stem if self._taken[stem] == 1 else f"{stem}.{self._taken[stem] - 1}"


class Translation:
    """`text` is the LLVM IR. It only declares `libraries`, and `data`: large, mutable and string globals."""

    def __init__(self, function: llvm.Func, entry: llvm.Func) -> None:
        self.data: dict[str, tuple[llvm.Global, np.ndarray]] = {}
        self.libraries: dict[str, llvm.Func] = {}
        self._function, names = function, _Names()
        self._symbols: dict[Op, str] = {}
        for name, op in symbols_in(function.parent_op).items():
            if isinstance(op, llvm.Func) and op.is_external:
                self._symbols[op] = re.sub(r"\.\d+$", "", name)
            else:  # the suffix keeps a user's @tanh apart from the C library's, which LLVM may call
                self._symbols[op] = ENTRY if op is entry else names.new(f"{name}_mlir")
        self.text = "\n".join(line for op in self._symbols for line in self._definition(op)) + "\n"

    def symbol(self, user: Op, reference: SymbolRef) -> str:
        return f"@{self._symbols[lookup(user, reference)]}"

    def _definition(self, op: Op) -> Iterator[str]:
        name = self._symbols[op]
        if isinstance(op, llvm.Global):
            yield self._global(op, name)
        elif not isinstance(op, llvm.Func):
            raise CannotRun(f"{op.name}: it is not translated to LLVM IR", op.location)
        elif not op.is_external:
            linkage = "" if op is self._function or name == ENTRY else "internal "
            stays_whole = op is self._function or NO_INLINE in op.attributes
            yield from _Function(op, self).lines(f"\ndefine {linkage}{_returned(op)} @{name}", stays_whole)
        elif name not in self.libraries:
            if is_variadic(op) or not re.fullmatch(r"\w+", name, re.ASCII):
                raise only_declared(op)
            self.libraries[name] = op
            yield f"declare {_returned(op)} @{name}({', '.join(map(type_text, op.function_type.inputs))})"

    def _global(self, op: llvm.Global, name: str) -> str:
        if any(isinstance(inner, llvm.AddressOf) for inner in op.walk()):
            raise CannotRun(f"@{op.sym_name} holds an address, which is not translated to LLVM IR", op.location)
        try:
            given = op.initial_bytes(Run())
        except MLIRError as error:
            raise error.blame("memref.global", op.location) from None
        contents = given if given.size else np.zeros(size_of(op.global_type), np.uint8)
        type, boundary = f"[{contents.size} x i8]", op.alignment or alignment_of(op.global_type)
        if op.constant and contents.size <= _MOST_BYTES_AS_TEXT and not isinstance(op.value, str):
            return f"@{name} = private constant {type} {bytes_text(contents)}, align {boundary}"
        self.data[name] = op, contents
        return f"@{name} = external {'constant' if op.constant else 'global'} {type}, align {boundary}"


def only_declared(function: llvm.Func) -> CannotRun:
    return CannotRun(f"@{function.sym_name} is only declared: it has no body to compile", function.location)


def _returned(function: llvm.Func) -> str:
    return next(map(type_text, function.function_type.results), "void")


class _Function:
    def __init__(self, function: llvm.Func, module: Translation) -> None:
        self.function, self.module = function, module
        self.blocks = reverse_postorder(function.body)
        self._names, self._numbers = _Names(), count()
        self._texts: dict[Value, str] = {}
        self.labels = {block: self._names.new(f"bb{number}") for number, block in enumerate(self.blocks)}
        self.instructions = Instructions(self.text, module.symbol)

    def text(self, value: Value) -> str:
        if value not in self._texts:
            name = value.name if value.name and not value.name[0].isdigit() else None
            self._texts[value] = self._inline(value.defining_op) or "%" + self._names.new(
                name or f"v{next(self._numbers)}"
            )
        return self._texts[value]

    def _inline(self, op: Op | None) -> str | None:
        """A constant is no instruction in LLVM IR: it stands where it is used."""
        match op:
            case llvm.Constant():
                return constant_text(constant_value(op.value, op.result.type), op.result.type)
            case llvm.AddressOf():
                return self.module.symbol(op, op.global_name)
            case llvm.Zero():
                return "zeroinitializer"
            case llvm.Poison() | llvm.Undef():
                return "poison" if isinstance(op, llvm.Poison) else "undef"
        return None

    def lines(self, start: str, stays_whole: bool) -> Iterator[str]:
        promises = self.function.arg_attrs or [Dictionary()] * len(self.blocks[0].args)
        parameters = [
            f"{type_text(value.type)} {'noalias ' if NOALIAS in promised else ''}{self.text(value)}"
            for value, promised in zip(self.blocks[0].args, promises)
        ]
        yield f"{start}({', '.join(parameters)}) nounwind {'noinline ' if stays_whole else ''}{{"
        incoming = self._incoming()
        for block in self.blocks:
            yield f"{self.labels[block]}:"
            for value in block.args if block is not self.blocks[0] else ():
                yield f"  {self.text(value)} = phi {type_text(value.type)} {', '.join(incoming[value])}"
            for op in block:
                yield from self._lines_of(op)
        yield "}"

    def _lines_of(self, op: Op) -> Iterator[str]:
        try:
            if isinstance(op, BranchLike):
                yield from self._branch(op)
            elif not op.results:
                yield f"  {self.instructions.of(op)}"
            elif not isinstance(op, llvm.Constant | llvm.AddressOf | llvm.Zero | llvm.Poison | llvm.Undef):
                yield f"  {self.text(op.result)} = {self.instructions.of(op)}"
        except MLIRError as error:
            raise error.blame(op.name, op.location) from None

    def _detour(self, branch: Op, position: int) -> str | None:
        """A phi tells edges apart only by the block that they leave, so each that passes values gets its own."""
        needs_one = len(branch.successors) > 1 and branch.successors[position].args
        return f"{self.labels[branch.parent_block]}.to{position}" if needs_one else None

    def _incoming(self) -> dict[Value, list[str]]:
        incoming: dict[Value, list[str]] = {}
        for branch in (block.last for block in self.blocks if isinstance(block.last, BranchLike)):
            for position, target in enumerate(branch.successors):
                source = self._detour(branch, position) or self.labels[branch.parent_block]
                for argument, value in zip(target.args, branch.successor_operands(position)):
                    incoming.setdefault(argument, []).append(f"[{self.text(value)}, %{source}]")
        return incoming

    def _branch(self, op: BranchLike) -> Iterator[str]:
        def label(position: int, block: Block) -> str:
            return f"label %{self._detour(op, position) or self.labels[block]}"

        first, *others = (label(*pair) for pair in enumerate(op.successors))
        if isinstance(op, llvm.Switch):
            cases = [] if op.case_values is None else op.case_values.data.tolist()
            arms = " ".join(f"{type_text(op.flag.type)} {int(case)}, {target}" for case, target in zip(cases, others))
            yield f"  switch {self.instructions.typed(op.flag)}, {first} [{arms}]"
        elif isinstance(op, llvm.CondBr):
            yield f"  br {self.instructions.typed(op.condition)}, {first}, {others[0]}"
        else:
            yield f"  br {first}"
        for position, block in enumerate(op.successors):
            if detour := self._detour(op, position):
                yield f"{detour}:\n  br label %{self.labels[block]}"
