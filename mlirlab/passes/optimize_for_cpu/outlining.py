"""A function for each linalg op. The layers of a model are alike, so far less code is left to lower and to compile."""

from mlirlab.analysis.aliasing import may_alias
from mlirlab.analysis.buffer_flow import buffers_among, viewed
from mlirlab.analysis.dependences import body_writes
from mlirlab.dialects import func, linalg, memref
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import UNIT, Dictionary, Function, LoopLike, MemRefType, Op, SymbolRef, Value, rewriter
from mlirlab.ir.operation import defined_by
from mlirlab.passes.common.outlining import outline
from mlirlab.passes.inline import NO_INLINE
from mlirlab.passes.to_llvm.from_func import NOALIAS
from mlirlab.rewrite import Journal
from mlirlab.syntax import to_text


def outline_structured_ops(module: ModuleOp, journal: Journal) -> None:
    functions: dict[tuple[Op, str], SymbolRef] = {}
    for op in [op for op in module.walk() if isinstance(op, linalg.Structured) and _is_worth_a_call(op)]:
        journal.match(op, "outline_op", "The op becomes a function, unless one that is alike has become one.")
        written: list[Value] = list(op.inits)
        call = outline(op, "sum" if op.carried_loops else "map")
        function = call.target
        rewriter.set_attribute(function, NO_INLINE, UNIT)
        if _are_apart(written, call):
            promises = [{NOALIAS: UNIT} if isinstance(value.type, MemRefType) else {} for value in call.arguments]
            function.update(arg_attrs=list(map(Dictionary, promises)))
        first = functions.setdefault((function.parent_op, _nameless_text(function)), call.callee)
        if first != call.callee:
            call.update(callee=first)
            function.erase()


def _is_worth_a_call(op: linalg.Structured) -> bool:
    """A tile in a loop is too small, and may be part of a schedule that someone has tuned."""
    ancestors = list(op.ancestors())
    is_tile = any(isinstance(outer, linalg.Structured) or _walks_tiles(outer, op) for outer in ancestors)
    return (
        not op.results and op.loop_count > 0 and not is_tile and any(isinstance(each, func.Func) for each in ancestors)
    )


def _walks_tiles(outer: Op, op: linalg.Structured) -> bool:
    return isinstance(outer, LoopLike) and any(isinstance(init.owner, memref.SubView) for init in op.inits)


def _are_apart(written: list[Value], call: func.Call) -> bool:
    """Only a buffer that this function has made is sure to differ from what Python passes."""
    others = buffers_among(call.arguments)
    are_ours = all(isinstance(viewed(buffer).owner, memref.Alloc) for buffer in written)
    writes_elsewhere = any(isinstance(op, linalg.Structured) and body_writes(op) for op in call.target.body.entry)
    overlap = any(may_alias(buffer, other) for buffer in written for other in others if other is not buffer)
    return are_ours and not overlap and not writes_elsewhere


def _nameless_text(function: Function) -> str:
    copy = function.clone()
    copy.update(sym_name="f")
    for op in copy.walk():
        for value in defined_by(op):
            value.name = None
    return to_text(copy)
