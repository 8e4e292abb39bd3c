"""Whether two memrefs of one function, or two elements of one memref, may share memory.

The calls in the module are followed. Only what comes from outside it, as from Python, is taken to be distinct.
"""

from collections.abc import Callable, Iterator
from itertools import product

from mlirlab.diagnostics import MLIRError
from mlirlab.dialects import memref
from mlirlab.dialects.families.slices import static
from mlirlab.ir import DYNAMIC, CallLike, Function, MemRefType, Op, StridedLayout, Value
from mlirlab.runtime.memory import repeats_elements

Origin = Value | tuple[str, ...]
"""An allocation or a function's argument; or the symbol of a global."""


def may_alias(first: Value, second: Value) -> bool:
    pending: list[tuple[Origin, Origin]] = [(first, second)]
    seen: set[tuple[Origin, Origin]] = set()
    while pending:
        one, other = pending.pop()
        pairs = set(product(_origins(one), _origins(other))) - seen
        if any(left == right for left, right in pairs):
            return True
        seen |= pairs
        for pair in pairs:
            pending += _in_callers(*pair)
    return False


def may_repeat_elements(buffer: Value) -> bool:
    """Whether two indices may name one element, as with a stride of 0. Strides from outside are taken not to."""
    if buffer.type_as(MemRefType).layout is None:
        return False
    return any(map(_has_repeating_strides, _lineage(buffer, _sources_across_calls)))


def _has_repeating_strides(buffer: Value) -> bool:
    type, maker = buffer.type_as(MemRefType), buffer.defining_op
    if isinstance(maker, memref.ReinterpretCast):
        strides = static(maker.strides)
        if DYNAMIC in strides:
            return True
    elif isinstance(type.layout, StridedLayout):
        strides = type.layout.strides
    else:
        return False
    known = [axis for axis, stride in enumerate(strides) if stride != DYNAMIC]
    sizes = [2 if type.shape[axis] == DYNAMIC else type.shape[axis] for axis in known]
    return repeats_elements(sizes, [strides[axis] for axis in known])


def _in_callers(first: Origin, second: Origin) -> Iterator[tuple[Origin, Origin]]:
    """What the two stand for at each call of their function."""
    function = _function_taking(first) or _function_taking(second)
    is_local = any(isinstance(origin, Value) and not _function_taking(origin) for origin in (first, second))
    if function is None or is_local:  # no caller can pass what the function has yet to allocate
        return
    for call in _calls_of(function):
        yield _passed(call, first), _passed(call, second)


def _calls_of(function: Function) -> list[CallLike]:
    *_, module = function, *function.ancestors()
    return [op for op in module.walk() if isinstance(op, CallLike) and _callee(op) is function]


def _callee(call: CallLike) -> Function | None:
    """None in a lone function from a pass log."""
    try:
        return call.target
    except MLIRError:
        return None


def _passed(call: CallLike, origin: Origin) -> Origin:
    return call.arguments[origin.index] if isinstance(origin, Value) else origin


def _function_taking(origin: Origin) -> Function | None:
    """The function whose argument it is."""
    if isinstance(origin, Value) and origin.defining_op is None:
        owner = origin.parent_block.parent
        if isinstance(owner, Function) and origin.owner is owner.body.entry:
            return owner
    return None


def _origins(buffer: Origin) -> set[Origin]:
    """All that a memref may be a view of."""
    if not isinstance(buffer, Value):
        return {buffer}
    origins: set[Origin] = set()
    for value in _lineage(buffer, _sources):
        maker = value.defining_op
        if isinstance(maker, memref.GetGlobal):
            origins.add(maker.variable.path)
        elif not _sources(value):
            origins.add(value)
        if isinstance(maker, CallLike):
            origins |= _globals_within_reach(maker)
    return origins


def _lineage(buffer: Value, sources_of: Callable[[Value], set[Value]]) -> set[Value]:
    """The memref, its sources, theirs, and so on."""
    pending, seen = [buffer], {buffer}
    while pending:
        new = sources_of(pending.pop()) - seen
        pending += new
        seen |= new
    return seen


def _sources(value: Value) -> set[Value]:
    return {each for op in _suppliers(value) for each in op.operands if isinstance(each.type, MemRefType)}


def _sources_across_calls(value: Value) -> set[Value]:
    function = _function_taking(value)
    return {call.arguments[value.index] for call in _calls_of(function)} if function else _sources(value)


def _suppliers(value: Value) -> list[Op]:
    """The ops whose operands may become this value: its maker, and the terminators and branches inside that."""
    if _function_taking(value):
        return []
    maker = value.defining_op or value.parent_block.parent_op
    return [maker, *(block.last for region in maker.regions for block in region.blocks if block.last)]


def _globals_within_reach(call: CallLike) -> set[Origin]:
    """Those that the call might return."""
    found: set[Origin] = set()
    functions = [_callee(call)]
    for function in functions:  # the list grows meanwhile
        for op in function.walk() if function else ():
            if isinstance(op, memref.GetGlobal):
                found.add(op.variable.path)
            elif isinstance(op, CallLike) and _callee(op) not in functions:
                functions.append(_callee(op))
    return found
