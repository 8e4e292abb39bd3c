"""Which ops a pass runs on, when the pipeline nests it as in `builtin.module(func.func(cse))`."""

from collections.abc import Sequence

from mlirlab.diagnostics import Location, MLIRError
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import ISOLATED, Function, Op, OpaqueOp
from mlirlab.ir.registry import find_op
from mlirlab.rewrite import Journal

ANY = "any"


def check_anchor(name: str, location: Location) -> None:
    """As in MLIR, a pass can be anchored only on an op whose regions use no value from outside."""
    if "." not in name and name != ANY:
        hint = "options go in braces, as in tile{sizes=4,4}"
        raise MLIRError(f"only an op such as func.func can hold passes, not {name}", location, hint=hint)
    known = find_op(name)
    if known and not known.traits & ISOLATED:
        message = f"passes cannot be anchored on {name}, because it is not isolated from above"
        raise MLIRError(message, location, hint="anchor them on the function or the module around it")


def anchored_ops(module: Op, anchors: Sequence[str], journal: Journal) -> list[Op]:
    """Each anchor picks among the ops that stand directly in those that the one before it picked."""
    ops: list[Op] = [module]
    for anchor in anchors:
        ops = [child for op in ops for child in _children(op) if _matches(child, anchor)]
        for op in ops:
            if not op.regions:
                journal.remark(op, "it did not run here, because mlirlab found no region in this unknown op")
    if not ops:
        journal.remark(module, f"it did not run, because nothing matches {_nest(anchors)}{_advice(module, anchors)}")
    return ops


def modules_around(ops: Sequence[Op], journal: Journal) -> list[Op]:
    """For a pass that needs a whole module. Anchored on functions, it runs once on the module that holds them."""
    modules: dict[Op, None] = {}
    for op in ops:
        holder = _holder(op)
        if isinstance(holder, ModuleOp):
            modules[holder] = None
        else:
            journal.remark(holder, "it did not run here, because it needs a builtin.module")
    picked = set(ops)
    for module in modules:
        if module not in picked and any(child.regions and child not in picked for child in _children(module)):
            journal.remark(module, "it needs a whole module, so it also ran on what its anchor does not match")
    return list(modules)


def _holder(op: Op) -> Op:
    """What holds the function that `op` is or stands in. An op that holds functions is its own holder."""
    for outer in (op, *op.ancestors()):
        if isinstance(outer, Function):
            return outer.parent_op
    return op


def _children(op: Op) -> list[Op]:
    return [child for region in op.regions for block in region.blocks for child in block]


def _matches(op: Op, anchor: str) -> bool:
    if anchor == ANY:
        return bool(op.regions) and (op.has(ISOLATED) or isinstance(op, OpaqueOp))
    return anchor == op.name or anchor in op.spellings


def _nest(anchors: Sequence[str]) -> str:
    text = "..."
    for anchor in reversed(anchors):
        text = f"{anchor}({text})"
    return f"{ModuleOp.name}({text})"


def _advice(module: Op, anchors: Sequence[str]) -> str:
    """The anchors that would reach an op of that name, or else a function."""
    inside = list(module.walk())[1:]
    candidates = [op for op in inside if _matches(op, anchors[-1])] or [op for op in inside if isinstance(op, Function)]
    if not candidates:
        return ""
    path = [candidates[0], *candidates[0].ancestors()][:-1]
    return f": write {_nest([op.name for op in reversed(path)])}, or no anchor at all"
