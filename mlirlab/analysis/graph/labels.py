"""The words on a graph's nodes, edges and clusters."""

from collections.abc import Callable, Iterable

from mlirlab.analysis.folding import splat_of
from mlirlab.analysis.graph.formula import formula, input_name, number_text
from mlirlab.dialects import flow, linalg, tensor
from mlirlab.dialects.families.slices import Windowed
from mlirlab.dialects.iree_tensor_ext import DispatchTensorType
from mlirlab.ir import (
    BROADCASTS,
    MOVES_DATA,
    REARRANGES,
    REDUCES,
    Captioned,
    DrawnInline,
    LoopLike,
    MemRefType,
    Op,
    ScalarType,
    TensorType,
    Type,
    Value,
    index,
)
from mlirlab.ir.types import UNKNOWN, stored_type
from mlirlab.rewrite import is_constant
from mlirlab.runtime.interfaces import ImportsArgument, MovesElements

Namer = Callable[[Value], str]
_MOST_LISTED = 4
_SHOWN_FIELDS = (
    "callee",
    "predicate",
    "comparison_direction",
    "permutation",
    "dimensions",
    "dimension",
    "axis",
    "kind",
)
_MOVERS = (
    MovesElements,
    Windowed,
    ImportsArgument,
    linalg.Broadcast,
    linalg.Fill,
    tensor.Concat,
    tensor.Pad,
    tensor.Reshape,
)


def type_text(type: Type) -> str:
    """A tensor is just its shape: `4x8xf32`."""
    if isinstance(type, DispatchTensorType):
        type = type.tensor
    if stored_type(type) != type:  # its scales can be thousands
        return f"{type_text(stored_type(type))}, quantized"
    if isinstance(type, TensorType):
        return str(TensorType(type.shape, type.element, type.ranked)).removeprefix("tensor<")[:-1]
    if isinstance(type, MemRefType):
        type = MemRefType(type.shape, type.element, type.ranked)
    return "" if type is UNKNOWN else _shortened(str(type))


def _shortened(text: str, longest: int = 40) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def listed(texts: Iterable[str]) -> str:
    items = list(texts)
    if len(items) > _MOST_LISTED:
        items[_MOST_LISTED - 1 :] = [f"{len(items) - _MOST_LISTED + 1} more"]
    return ", ".join(items)


def constant_text(value: Value) -> str | None:
    """The number, or else the shape, if the value is a constant."""
    if not is_constant(value):
        return None
    number = splat_of(value)
    return f"const {type_text(value.type)}" if number is None else number_text(number)


def operand_text(item: Value | int, name: Namer) -> str:
    if not isinstance(item, Value):
        return str(item)
    if isinstance(item.owner, DrawnInline):
        return item.owner.inline_text([operand_text(part, name) for part in item.owner.operands])
    return constant_text(item) or name(item)


def _is_setting(value: Value) -> bool:
    """Whether it is drawn inline, and says more than the edges do."""
    op = value.owner
    if not isinstance(op, DrawnInline):
        return False
    return not op.operands or any(is_constant(part) or _is_setting(part) for part in op.operands)


def _operand_list(items: Iterable[Value | int], name: Namer) -> str:
    return ", ".join(operand_text(item, name) for item in items)


def node_kind(op: Op) -> str:
    if op.has(MOVES_DATA | REARRANGES | BROADCASTS) or isinstance(op, _MOVERS):
        return "data"
    if isinstance(op, linalg.Structured):
        return "reduce" if op.carried_loops else "compute"
    return "reduce" if op.has(REDUCES) else "other"


def node_text(op: Op, name: Namer) -> tuple[str, list[str]]:
    """A title, and lines of detail."""
    if isinstance(op, linalg.Generic):
        return _generic_text(op, name)
    properties = {field.name: field.value_in(op) for field in op.schema.properties}
    details = [f"{field} {_plain(properties[field])}" for field in _SHOWN_FIELDS if properties.get(field) is not None]
    operands = op.operands
    if isinstance(op, Captioned):
        details, operands = op.caption(), op.data_operands()
    elif isinstance(op, Windowed):
        details.append(f"[{_operand_list(op.offsets, name)}] [{_operand_list(op.sizes, name)}]")
    elif not isinstance(op, linalg.Named):
        inside = [inner for region in op.regions for inner in region.walk() if inner.results]
        if len(inside) == 1:
            details.append(f"by {inside[0].name}")
    computes_index = any(result.type == index for result in op.results)
    data = [value for value in operands if value.type != index or computes_index]
    settings = list(filter(_is_setting, data))
    if constants := list(filter(None, (constant_text(value) for value in data if value not in settings))):
        details.append(f"with {listed(constants)}")
    if settings:
        details.append(f"{'and' if constants else 'with'} {_operand_list(settings, name)}")
    title = op.spelling if op.spelling and "." in op.spelling else op.name
    return title, [_shortened(line, 48) for line in details]


def _generic_text(op: linalg.Generic, name: Namer) -> tuple[str, list[str]]:
    title, summary = formula(op, name), "generic"
    if op.carried_loops:
        summary += " over " + ", ".join(f"d{loop}" for loop in op.carried_loops)
    if "…" in title:
        summary += f" {len(op.body.entry.ops) - 1} scalar ops"
    if title == "a":
        title = f"{_movement(op)} a"
    return title, [summary, *_constant_inputs(op)]


def _movement(op: linalg.Generic) -> str:
    if len(op.maps[0].results) < op.loop_count:
        return "broadcast"
    return "copy" if op.maps[0] == op.maps[-1] else "transpose"


def _constant_inputs(op: linalg.Generic) -> list[str]:
    named = [*((input_name(k), value) for k, value in enumerate(op.inputs)), *(("out", value) for value in op.inits)]
    texts = (
        f"{name} = {text}"
        for position, (name, value) in enumerate(named)
        if op.reads(position) and not isinstance(value.type, ScalarType) and (text := constant_text(value))
    )
    return list(filter(None, [listed(texts)]))


def _plain(value: object) -> str:
    return str(list(value)) if isinstance(value, tuple) else str(value)


def control_title(op: Op, name: Namer) -> str:
    """Such as `scf.for %i = 0 to 8 step 2`. A bound that takes a formula is left out."""
    loops = op.bounds() if isinstance(op, LoopLike) else ()
    ranges = []
    for variable, *limits in loops:
        lower, upper, step = ("…" if limit is None else operand_text(limit, name) for limit in limits)
        ranges.append(f"{name(variable)} = {lower} to {upper} step {step}")
    return f"{op.name} {', '.join(ranges)}".rstrip()


def dispatch_lines(op: flow.Dispatching, name: Namer) -> list[str]:
    workload = _operand_list(op.workload, name)
    lines = [f"workload [{workload}]"] if workload else []
    for mode in ("read", "read-write", "write"):
        tensors = [value for value, how in op.accesses() if how == mode and not isinstance(value.type, ScalarType)]
        if tensors:
            lines.append(f"{mode}: {listed(f'{name(value)} {type_text(value.type)}' for value in tensors)}")
    return lines
