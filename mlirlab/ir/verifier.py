"""Checks that hold for all ops: types, terminators, dominance and symbols. Each op adds its own."""

from collections.abc import Iterable

from mlirlab.diagnostics import MLIRError, Note, as_mlir_error, plural
from mlirlab.ir.dominance import dominator_tree
from mlirlab.ir.interfaces import Function, RegionBranch, successor_operands
from mlirlab.ir.opaque import OpaqueOp
from mlirlab.ir.operation import Op
from mlirlab.ir.symbols import symbol_name
from mlirlab.ir.traits import (
    ENDS_ANY_FUNCTION,
    GRAPH_REGIONS,
    ISOLATED,
    MANY_BLOCKS,
    NEVER_RETURNS,
    NO_TERMINATOR,
    SYMBOL_TABLE,
    TERMINATOR,
)
from mlirlab.ir.types import UNKNOWN, Type, type_list, types_agree
from mlirlab.ir.values import Block, Region, Value, defined_here


def verify(root: Op, symbols: bool = True) -> None:
    """Raise MLIRError for the first fault in `root` or inside it."""
    scope = object()
    _mark(root.operands, scope)
    _verify_op(root, scope)
    if symbols:
        for op in root.walk():
            try:
                op.verify_symbols()
            except Exception as error:
                raise as_mlir_error(error, op.name, op.location) from error.__cause__


def _verify_op(op: Op, scope: object) -> None:
    for operand in op.operands:
        if operand.visible_in is not scope:
            raise _not_dominated(op, operand)
    for region in op.regions:
        _verify_region(region, object() if op.has(ISOLATED) else scope)
    if op.has(SYMBOL_TABLE):
        _verify_unique_symbols(op)
    if isinstance(op, OpaqueOp) or _touches_unknown_type(op):
        return
    try:
        _verify_types(op)
        op.verify()
        if isinstance(op, RegionBranch):
            _verify_edges(op)
        for position, successor in enumerate(op.successors):
            passed, expected = successor_operands(op, position), (arg.type for arg in successor.args)
            op.require_types(passed, expected, f"the values passed to ^{successor.name or 'the next block'}")
    except Exception as error:
        # An op may need a certain kind of op around it, which one that we did not understand may be.
        if not any(isinstance(outer, OpaqueOp) and outer.reason for outer in op.ancestors()):
            raise as_mlir_error(error, op.name, op.location) from error.__cause__


def _touches_unknown_type(op: Op) -> bool:
    for operand in op.operands:
        if operand.type is UNKNOWN:
            return True
    return False


def _verify_types(op: Op) -> None:
    schema = op.schema
    fixed = schema.single_results
    if len(op.results) < fixed or (fixed == len(schema.results) and len(op.results) > fixed):
        raise op.error(f"expected {plural(fixed, 'result')}, found {len(op.results)}")
    schema.check_operand_types(op)
    schema.check_result_types(op)
    inferred = op.infer()
    if inferred is not None:
        expected = [inferred] if isinstance(inferred, Type) else list(inferred)
        found = [result.type for result in op.results]
        if len(found) != len(expected) or not all(map(types_agree, found, expected)):
            raise op.error(f"expected the result type {type_list(expected) or '()'}, found {type_list(found) or '()'}")


def _verify_edges(op: RegionBranch) -> None:
    if any(isinstance(block.last, OpaqueOp) for region in op.regions for block in region.blocks):
        return  # nobody can tell what an unknown terminator hands on
    for edge in op.edges():
        passed, received = [value.type for value in edge.passed], [value.type for value in edge.received]
        if UNKNOWN in passed or UNKNOWN in received:
            continue
        if len(passed) != len(received) or not all(map(types_agree, passed, received)):
            giver = "a region yields" if edge.source else "it passes"
            taker = "the region takes" if edge.target else "its results are"
            raise op.error(f"{giver} ({type_list(passed)}), but {taker} ({type_list(received)})")


def _verify_region(region: Region, scope: object) -> None:
    for block in region.blocks:
        _verify_terminator(block, region.parent_op)
    if len(region.blocks) == 1:
        if region.parent_op.has(GRAPH_REGIONS):
            _mark(_definitions(region.entry), scope)
        _mark(_verify_block(region.entry, scope), None)
    elif region.blocks:
        region.parent_op.require(region.parent_op.has(MANY_BLOCKS), "its region must be a single block")
        _verify_graph(region, scope)


def _verify_graph(region: Region, scope: object) -> None:
    """A block sees what the blocks above it in the dominator tree define."""
    tree = dominator_tree(region)
    pending: list[Block | list[Value]] = [region.entry]
    while pending:
        item = pending.pop()
        if isinstance(item, Block):
            pending += [_verify_block(item, scope), *reversed(tree[item])]
        else:
            _mark(item, None)
    unreachable = [block for block in region.blocks if block not in tree]
    everything = [value for block in region.blocks for value in _definitions(block)] if unreachable else []
    _mark(everything, scope)  # no path leads to those blocks, so every value dominates them
    for block in unreachable:
        _verify_block(block, scope)
    _mark(everything, None)


def _mark(values: Iterable[Value], scope: object) -> None:
    """A value may be used while it carries the mark of the isolated region that is being verified."""
    for value in values:
        value.visible_in = scope


def _definitions(block: Block) -> Iterable[Value]:
    return [*block.args, *(result for op in block.ops for result in op.results)]


def _verify_block(block: Block, scope: object) -> list[Value]:
    defined = list(block.args)
    _mark(defined, scope)
    for op in block.ops:
        if op.next is not None and op.has(TERMINATOR):
            raise op.error("this ends its block, so nothing may follow it", Note("this follows", op.next.location))
        _verify_op(op, scope)
        _mark(op.results, scope)
        defined += op.results
    return defined


def _verify_terminator(block: Block, parent: Op) -> None:
    last, wanted = block.last, parent.terminator
    if isinstance(parent, OpaqueOp) or isinstance(last, OpaqueOp):
        return
    if parent.has(NO_TERMINATOR):
        if last and last.has(TERMINATOR):
            raise last.error(f"this cannot end a block of {parent.name}")
        return
    name = wanted.name if wanted else "a terminator"
    if last is None or not last.has(TERMINATOR):
        message = f"a block of {parent.name} must end with {name}"
        if last is None:
            raise MLIRError(message, parent.location)
        raise MLIRError(f"{message}, but this one ends with {last.name}", last.location)
    if block.parent_region.entry in last.successors:
        raise last.error("nothing may branch to the first block of a region")
    if wanted and not isinstance(last, wanted) and not _can_end_anyway(last, parent):
        opened = Note(f"the block belongs to this {parent.name}", parent.location)
        raise last.error(f"this cannot end a block of {parent.name}", opened, hint=f"use {name}")


def _can_end_anyway(last: Op, parent: Op) -> bool:
    if last.successors or last.has(NEVER_RETURNS):
        return True
    return last.has(ENDS_ANY_FUNCTION) and isinstance(parent, Function)


def _verify_unique_symbols(table: Op) -> None:
    seen: dict[str, Op] = {}
    for op in (op for region in table.regions for block in region.blocks for op in block.ops):
        name = symbol_name(op)
        if name and seen.setdefault(name, op) is not op and not isinstance(op, OpaqueOp):
            raise op.error(f"@{name} is defined twice", Note("the first definition", seen[name].location))


def _not_dominated(op: Op, value: Value) -> MLIRError:
    if value.block is None:
        return op.error(f"it uses {value}, which has no definition here")
    if value.block.ancestor_of(op):
        return op.error(f"{value} is used before it is defined, or inside an isolated region", defined_here(value))
    message = f"{value} does not dominate this use: some path gets here without passing its definition"
    return op.error(message, defined_here(value), hint="pass the value along as a block argument")
