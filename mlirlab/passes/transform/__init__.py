"""The transform dialect: a schedule is IR whose ops are steps that change the rest of the module, its payload.

dialect.py    the types of handles and parameters
state.py      what each handle points to, while steps replace and consume ops
base.py       the base classes of steps
writing.py    a schedule, written by Python calls; drafting.py builds its ops
examples.py   payloads for the examples of steps
ops/          the steps. Each only reads its arguments and calls a transformation from another file of `passes/`
"""

from mlirlab.diagnostics import MLIRError, did_you_mean
from mlirlab.dialects.builtin import ModuleOp
from mlirlab.ir import UNIT, Op, rewriter
from mlirlab.passes.registry import compiler_pass
from mlirlab.passes.transform.base import MAIN, NamedSequence
from mlirlab.passes.transform.state import State
from mlirlab.rewrite import Journal

APPLIED = "mlirlab.applied"
"""Marks a schedule that has run, so that compiling the result does not run it again."""


@compiler_pass("transform-interpreter", whole_module=True)
def transform_interpreter(
    module: Op,
    journal: Journal,
    entry_point: str = MAIN,
    debug_payload_root_tag: str = "",
    disable_expensive_checks: bool = False,
) -> None:
    """Runs the schedule that the module holds: the `transform.named_sequence` called `@__transform_main`.

    `entry-point` names another sequence. Its argument is the module, or else the op whose `transform.target_tag` is
    `debug-payload-root-tag`. `disable-expensive-checks` changes nothing: handles are always checked.
    """
    entry = _entry(module, entry_point)
    entry.require(len(entry.function_type.inputs) == 1, "the entry point must take one handle, to the payload")
    payload = _tagged(module, debug_payload_root_tag) if debug_payload_root_tag else module
    with State(module, journal).tracking() as state:
        entry.call(state, [[payload]])
    rewriter.set_attribute(entry, APPLIED, UNIT)


@compiler_pass("erase-schedule", whole_module=True)
def erase_schedule(module: Op, journal: Journal) -> None:
    """Erases the transform dialect's sequences, whether they have run or not."""
    for op in [op for op in module.walk() if op.dialect is NamedSequence.dialect and isinstance(op.parent, ModuleOp)]:
        journal.match(op, "erase_schedule", "A schedule is no part of the program that runs.")
        op.erase()


def holds_pending_schedule(module: Op) -> bool:
    main = sequences_in(module).get(MAIN)
    return main is not None and APPLIED not in main.attributes


def holds_schedule(module: Op) -> bool:
    return MAIN in sequences_in(module)


def sequences_in(module: Op) -> dict[str, NamedSequence]:
    return {op.sym_name: op for op in reversed(list(module.walk())) if isinstance(op, NamedSequence)}


def _entry(module: Op, name: str) -> NamedSequence:
    sequences = sequences_in(module)
    if name not in sequences:
        hint = did_you_mean(name, sequences, "@") or f"add transform.named_sequence @{name}(%root: !transform.any_op)"
        raise MLIRError(f"this module has no schedule named @{name}", hint=hint)
    return sequences[name]


def _tagged(module: Op, tag: str) -> Op:
    found = [op for op in module.walk() if op.attributes.get("transform.target_tag") == tag]
    if len(found) != 1:
        raise MLIRError(f'one op must have transform.target_tag = "{tag}", but {len(found)} do')
    return found[0]
