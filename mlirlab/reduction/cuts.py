"""Edits that take away ops, results, arguments and symbols. Each function here lists those that a case allows."""

from collections.abc import Iterator
from functools import partial

from mlirlab.analysis.folding import can_be_constant
from mlirlab.dialects import memref
from mlirlab.ir import CONSTANT, DECLARATION, CallLike, Function, MemRefType, Op, ShapedType, Value, exits_of, rewriter
from mlirlab.ir.attributes import LONGEST_DECIMAL_LITERAL
from mlirlab.ir.symbols import referenced_names, symbol_name
from mlirlab.reduction.case import Case
from mlirlab.reduction.draft import Draft, Edit, can_be_argument, editable_ops
from mlirlab.rewrite.constants import is_constant


def _removable_ops(case: Case) -> list[Op]:
    """A short constant goes when its last user does."""
    return [op for op in editable_ops(case) if not op.has(DECLARATION) and not _is_short_constant_in_use(op)]


def _is_short_constant_in_use(op: Op) -> bool:
    if not op.has(CONSTANT) or not op.result.users:
        return False
    return not isinstance(op.result.type, ShapedType) or op.result.type.size <= LONGEST_DECIMAL_LITERAL


def cuts_at_the_signature(case: Case) -> Iterator[Edit]:
    """An op goes; what it gave becomes an argument, and what only it used becomes a result.

    So a run of ops can be cut out of a model, and all the others still compute what they did and can still be seen.
    """
    for op in _removable_ops(case):
        if isinstance(op.parent, Function):
            yield partial(_cut_at_the_signature, op)


def _cut_at_the_signature(original: Op, draft: Draft) -> None:
    op = draft.op(original)
    function = draft.open_function_around(op) if op else None
    if op is None or function is None:
        return
    used = [result for result in original.results if draft.values[result].users]
    if not all(can_be_argument(result.type) for result in used):
        return
    ends = exits_of(function.body)
    for result in used:
        value = draft.values[result]
        if len(ends) == 1 and ends[0] in value.users:
            draft.set_results(function, [returned for returned in ends[0].operands if returned is not value])
            ends = exits_of(function.body)
        for user in list(value.users):
            if isinstance(user, memref.Dealloc):  # an argument is for the caller to free
                user.erase()
        value.replace_with(draft.add_argument(function, result))
    needed = dict.fromkeys([*op.operands, *(value for region in op.regions for value in region.captured())])
    op.erase()
    if len(function.body.blocks) == 1 and ends:
        draft.set_results(function, [*function.returned(), *filter(_is_work_unseen, needed)])


def _is_work_unseen(value: Value) -> bool:
    maker = value.defining_op
    if value.users or maker is None or not maker.operands:
        return False
    return can_be_argument(value.type) and not isinstance(value.type, MemRefType)


def cuts_to_constants(case: Case) -> Iterator[Edit]:
    """An op goes, and constants stand for what it gave. This works at any depth, and leaves signatures alone."""
    for op in _removable_ops(case):
        if not (op.has(CONSTANT) and op.result.users):
            yield partial(_cut_to_constants, op)


def _cut_to_constants(original: Op, draft: Draft) -> None:
    if op := draft.op(original):
        for result, value in zip(original.results, op.results):
            if value.users and can_be_constant(value.type):
                value.replace_with(draft.constant(op, draft.held_by(result), value.type) or value)
        if not any(value.users for value in op.results):
            op.erase()


def bypasses(case: Case) -> Iterator[Edit]:
    """An op's users take one of its operands in place of its result."""
    ops = [op for op in editable_ops(case) if len(op.results) == 1]
    for choice in (0, -1):
        for op in ops:
            alike = [position for position, operand in enumerate(op.operands) if operand.type == op.result.type]
            if len(alike) > abs(choice):
                yield partial(_bypass, op, alike[choice])


def _bypass(original: Op, position: int, draft: Draft) -> None:
    if op := draft.op(original):
        rewriter.replace(op, [op.operands[position]])


def early_returns(case: Case) -> Iterator[Edit]:
    """A function returns one value that it computes on the way. Of several such edits, the earliest value wins."""
    for op in case.ops:
        if isinstance(op.parent, Function) and len(op.parent.body.blocks) == 1 and op.parent.returned():
            for result in op.results:
                if can_be_argument(result.type) and not is_constant(result):
                    yield partial(_return_early, result)


def _return_early(original: Value, draft: Draft) -> None:
    value = draft.values[original]
    function = value.parent_block.parent
    if isinstance(function, Function) and draft.is_open(function):
        draft.set_results(function, [value])


def dropped_results(case: Case) -> Iterator[Edit]:
    for function in _defined_functions(case):
        if len(exits_of(function.body)) == 1:
            for position in range(len(function.function_type.results)):
                yield partial(_drop_result, function.sym_name, position)


def _drop_result(name: str, position: int, draft: Draft) -> None:
    function, calls = draft.functions[name], _calls_of(name, draft)
    if any(call.results[position].users for call in calls):
        return
    returned = list(function.returned())
    del returned[position]
    draft.set_results(function, returned)
    for call in calls:
        rewriter.keep_results(call, set(range(len(call.results))) - {position})


def dropped_arguments(case: Case) -> Iterator[Edit]:
    for function in _defined_functions(case):
        for argument in function.body.args:
            if not argument.users:
                yield partial(_drop_argument, function.sym_name, argument)


def _drop_argument(name: str, original: Value, draft: Draft) -> None:
    argument = draft.values[original]
    for call in _calls_of(name, draft):
        call.update(arguments=[value for position, value in enumerate(call.arguments) if position != argument.index])
    draft.drop_arguments(draft.functions[name], [argument])


def _defined_functions(case: Case) -> list[Function]:
    return [op for op in case.root.body.entry if isinstance(op, Function) and not op.is_external]


def _calls_of(name: str, draft: Draft) -> list[CallLike]:
    return [op for op in draft.root.walk() if isinstance(op, CallLike) and op.callee.path == (name,)]


def dropped_symbols(case: Case) -> Iterator[Edit]:
    """A function or a global goes, if nothing else names it."""
    named = {name for op in case.root.body.entry for name in referenced_names(op) if name != symbol_name(op)}
    for op in case.ops:
        if op.has(DECLARATION) and symbol_name(op) not in named:
            yield partial(_drop_symbol, op)


def _drop_symbol(original: Op, draft: Draft) -> None:
    if op := draft.op(original):
        if op.parent is draft.root:
            draft.calls.pop(symbol_name(op) or "", None)
        op.erase()


def dropped_attributes(case: Case) -> Iterator[Edit]:
    """Those that no op declares, such as a front end's notes. They make lines long."""
    for op in (case.root, *case.ops):
        if op.attributes or (isinstance(op, Function) and (op.arg_attrs or op.res_attrs)):
            yield partial(_drop_attributes, op)


def _drop_attributes(original: Op, draft: Draft) -> None:
    if op := draft.op(original):
        for name in list(op.attributes):
            rewriter.set_attribute(op, name, None)
        if isinstance(op, Function):
            op.update(arg_attrs=None, res_attrs=None)
