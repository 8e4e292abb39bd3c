"""Intrinsics on whole stretches of memory: copying, filling, and giving stack slots back."""

from mlirlab.dialects.llvm.accesses import BUFFER, RELOAD
from mlirlab.dialects.llvm.dialect import constants, intrinsic_syntax, llvm
from mlirlab.dialects.llvm.memory import Stack, copy_bytes, fill_bytes, move_bytes
from mlirlab.dialects.llvm.types import PointerType
from mlirlab.ir import READS, USES_RUN, WRITES, Bool, Evaluator, Int, IntegerType, Op, Operand, Result
from mlirlab.runtime.addresses import AddressSpace
from mlirlab.runtime.run import Run
from mlirlab.syntax import OpState, Upgradable

_BYTES = constants("i64", bytes="8")
_SECOND_HALF = "%half = llvm.getelementptr %buffer[2] : (!llvm.ptr) -> !llvm.ptr, i32\n"
_COPY = '"$OP"(%half, %buffer, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()'
_INLINE = "<{isVolatile = false, len = 8 : i64}>"


class BlockWrite(Upgradable):
    traits = READS | WRITES | USES_RUN
    destination: Operand[PointerType]
    isVolatile: Bool

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        if len(state.operands) == 4:  # until LLVM 17, isVolatile was an operand
            state.operands.pop()
            state.attributes["isVolatile"] = False


class Copying(BlockWrite):
    other_syntax = (intrinsic_syntax("destination", "source", "size"),)
    example = BUFFER + _BYTES + _SECOND_HALF + _COPY + RELOAD
    source: Operand[PointerType]
    size: Operand[IntegerType]


@llvm.op("intr.memcpy")
class Memcpy(Copying):
    """Copies bytes. It is an error if the two stretches partly overlap."""

    def semantics(self) -> Evaluator:
        return copy_bytes


@llvm.op("intr.memmove")
class Memmove(Copying):
    """Copies bytes between stretches that may overlap."""

    example = Copying.example.replace("%buffer[2]", "%buffer[1]")

    def semantics(self) -> Evaluator:
        return move_bytes


@llvm.op("intr.memcpy.inline")
class MemcpyInline(BlockWrite):
    """Copies a constant number of bytes."""

    other_syntax = (intrinsic_syntax("destination", "source"),)
    example = BUFFER + _SECOND_HALF + f'"$OP"(%half, %buffer) {_INLINE} : (!llvm.ptr, !llvm.ptr) -> ()' + RELOAD
    source: Operand[PointerType]
    len: Int

    def semantics(self) -> Evaluator:
        return lambda run, destination, source: copy_bytes(run, destination, source, self.len)


@llvm.op("intr.memset")
class Memset(BlockWrite):
    """Sets some bytes to one value."""

    other_syntax = (intrinsic_syntax("destination", "byte", "size"),)
    example = (
        BUFFER
        + _BYTES
        + constants("i8", one="1")
        + '"$OP"(%buffer, %one, %bytes) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()'
        + RELOAD
    )
    byte: Operand[IntegerType]
    size: Operand[IntegerType]

    def semantics(self) -> Evaluator:
        return fill_bytes


@llvm.op("intr.memset.inline")
class MemsetInline(BlockWrite):
    """Sets a constant number of bytes to one value."""

    other_syntax = (intrinsic_syntax("destination", "byte"),)
    example = BUFFER + constants("i8", one="1") + f'"$OP"(%buffer, %one) {_INLINE} : (!llvm.ptr, i8) -> ()' + RELOAD
    byte: Operand[IntegerType]
    len: Int

    def semantics(self) -> Evaluator:
        return lambda run, destination, byte: fill_bytes(run, destination, byte, self.len)


@llvm.op("intr.stacksave", USES_RUN)
class StackSave(Op):
    """Marks how high the stack is."""

    syntax = "attr-dict : type($result)"
    example = (
        "%mark = llvm.intr.stacksave : !llvm.ptr\n" + BUFFER + RELOAD[1:] + "\nllvm.intr.stackrestore %mark : !llvm.ptr"
    )
    result: Result[PointerType]

    def semantics(self) -> Evaluator:
        return lambda run: len(run.state(Stack).slots)


@llvm.op("intr.stackrestore", USES_RUN)
class StackRestore(Op):
    """Ends the life of every stack slot that was allocated since the mark."""

    syntax = "$mark attr-dict {? : type($mark) ?}"
    example = StackSave.example
    mark: Operand[PointerType]

    def semantics(self) -> Evaluator:
        return lambda run, mark: run.state(Stack).pop_to(run, int(mark), self)


class Lifetime(Upgradable):
    traits = WRITES | USES_RUN
    syntax = "$address attr-dict : type($address)"
    other_syntax = ("$size, $address attr-dict : type($address)",)  # until LLVM 22
    example = (
        BUFFER.replace("llvm.store", "llvm.intr.lifetime.start %buffer : !llvm.ptr\nllvm.store")
        + RELOAD[1:]
        + "\nllvm.intr.lifetime.end %buffer : !llvm.ptr"
    )
    address: Operand[PointerType]
    size: Int | None = None

    @classmethod
    def upgrade(cls, state: OpState) -> None:
        state.fields.pop("size", None)
        state.attributes.pop("size", None)


@llvm.op("intr.lifetime.start")
class LifetimeStart(Lifetime):
    """Brings a stack slot to life, with nothing in it."""

    def semantics(self) -> Evaluator:
        return lambda run, address: run.state(Stack).revive(run, address)


@llvm.op("intr.lifetime.end")
class LifetimeEnd(Lifetime):
    """From here on, an access to the stack slot is an error, unless it is brought to life again."""

    def semantics(self) -> Evaluator:
        def end(run: Run, address: int) -> None:
            run.state(AddressSpace).allocation_at(address).freed_by = self

        return end
